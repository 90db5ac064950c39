"""The profile likelihood of two parameters, as the outlines of their joint confidence regions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import Error, listing
from ..fitting import Problem, Solution
from ..fitting.smoothing import ascend
from ..formatting import percent
from ..inference.estimates import at_maximum
from ..kernel import Floats
from .canvas import BLUE, INK, label
from .marks import finish, padded
from .subject import Subject

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LEVELS = (0.5, 0.9, 0.95, 0.99)
#: How far the mesh goes, as the root of twice the fall in log-likelihood. 99% is at 3.03.
REACH = 3.4
#: So many steps each way make a smooth outline.
STEPS = 20


def draw_contour(subject: Subject, ax: Axes, *names: str) -> None:
    from matplotlib.lines import Line2D

    subject.require_trusted_likelihood()
    first, second = _pair(subject, names)
    solution = at_maximum(subject.solution).simplest
    pair = [solution.problem.model.names.index(name) for name in (first, second)]
    x, y, fall = surface(solution, pair, 3 if subject.is_large else STEPS)
    falls = -np.log1p(-np.array(LEVELS))  # half of a chi-square with two degrees of freedom
    ax.contourf(x, y, fall, [-1, *falls], colors=[(BLUE, a) for a in (0.4, 0.26, 0.16, 0.07)])
    styles: list[Any] = ["dotted", "dashed", "solid", "dashdot"]
    ax.contour(x, y, fall, falls, colors=BLUE, linewidths=1, linestyles=styles)
    for level, style in zip(LEVELS, styles, strict=True):
        ax.add_line(Line2D([], [], color=BLUE, linewidth=1, linestyle=style, label=percent(level)))
    ax.plot(*solution.theta[pair], "+", color=INK, markersize=9)
    inside = fall <= falls[-1]
    ax.set_xlim(padded(x[inside].min(), x[inside].max(), 0.1))
    ax.set_ylim(padded(y[inside].min(), y[inside].max(), 0.1))
    ax.locator_params(nbins=5)
    finish(ax, "Joint confidence regions", label(first), label(second), "above")


def _pair(subject: Subject, names: tuple[str, ...]) -> tuple[str, ...]:
    solution = subject.solution
    model, errors = solution.problem.model, solution.covariance.diagonal()
    usable = [name for name, variance in zip(model.names, errors, strict=True) if variance > 0]
    for name in names:
        if errors[model.position(name, "`contour`")] == 0:
            raise Error(f"`{name}` is fixed, so it has no contours.")
        if name not in usable:
            raise Error(
                f"The usual confidence regions do not hold for `{name}`. "
                f"{solution.verdict.remarks} Its `profile` plot shows what the data say."
            )
    if len(usable) < 2:
        raise Error("Contours need two parameters with standard errors. Use the `profile` plot.")
    if not names and len(usable) == 2:
        return tuple(usable)
    if len(set(names)) != 2:
        raise Error(f"Name two parameters for the contours, out of {listing(usable)}.")
    return names


def surface(solution: Solution, pair: list[int], steps: int) -> list[Floats]:
    """A mesh of the two parameters, and the fall of the profile log-likelihood on it.

    It follows the first one's profile, and spreads in the second from there. So it fits a thin
    or a bent ridge as well as a round hill.
    """
    problem, covariance = solution.problem, np.nan_to_num(solution.covariance)
    first, second = pair
    along = covariance[first] / np.sqrt(covariance[first, first])
    conditional = covariance[second] - along * along[second]
    across = conditional / np.sqrt(conditional[second])
    peak = solution.theta[None], np.array([solution.loglik])
    ridge, heights = _march(problem, [first], *peak, along, steps)
    thetas, heights = _march(problem, pair, ridge[:, 0], heights[:, 0], across, steps)
    mesh = np.stack([thetas[..., first], thetas[..., second], solution.loglik - heights])
    return list(mesh if steps >= STEPS else _refined(mesh))


def _refined(mesh: Floats) -> Floats:
    from scipy.interpolate import Akima1DInterpolator

    nodes, finer = (np.linspace(0, 1, count) for count in (mesh.shape[1], 121))
    for axis in (1, 2):
        mesh = Akima1DInterpolator(nodes, mesh, axis)(finer)
    return mesh


def _march(
    problem: Problem, held: list[int], origins: Floats, tops: Floats, direction: Floats, steps: int
) -> tuple[Floats, Floats]:
    """Walk both ways from each origin, in strides over which the root of the fall grows evenly.

    `direction` should add 1 to that root. Gives the points and their log-likelihoods, in arrays
    that have the steps first and the origins second.
    """
    count, rise = len(origins), REACH / steps
    theta, top = np.tile(origins, (2, 1)), np.tile(tops, 2)
    stride = np.repeat([-direction, direction], count, axis=0) * rise
    path, heights, root = [theta], [top], np.zeros(2 * count)
    for step in range(1, steps + 1):
        before, theta, height = theta, theta.copy(), heights[-1].copy()
        waiting = np.arange(2 * count)
        for _ in range(12):
            found, loglik = _best(problem, held, theta[waiting], stride[waiting])
            # A stride that leaves the support, or goes over a cliff, is tried again at half.
            fair = top[waiting] - loglik < ((step + 1) * rise) ** 2 / 2
            theta[waiting[fair]], height[waiting[fair]] = found[fair], loglik[fair]
            if not len(waiting := waiting[~fair]):
                break
            stride[waiting] /= 2
        gained = np.sqrt(2 * np.maximum(top - height, 0)) - root
        root = root + gained
        growth = np.clip(((step + 1) * rise - root) / np.maximum(gained, 1e-9), 0.3, 1.8)
        stride = (theta - before) * growth[:, None]
        path.append(theta)
        heights.append(height)

    def joined(walk: list[Floats]) -> Floats:
        return np.concatenate([np.array(walk)[:0:-1, :count], np.array(walk)[:, count:]])

    return joined(path), joined(heights)


def _best(
    problem: Problem, held: list[int], theta: Floats, stride: Floats
) -> tuple[Floats, Floats]:
    """The maximum over the other parameters, one stride on. A stride stops short of a bound."""
    room_below, room_above = theta - problem.lower[0], problem.upper[0] - theta
    starts = theta + stride.clip(-0.8 * room_below, 0.8 * room_above)
    copies = problem.select(np.zeros(len(theta), int))
    climbs = ascend(copies.holding(np.isin(np.arange(theta.shape[1]), held), starts), starts)
    # Where another parameter runs to an edge no maximum is verified, but the height is reached.
    found = climbs.found
    return (
        np.where(found[:, None], climbs.theta, climbs.stray),
        np.where(found, climbs.loglik, climbs.stray_loglik),
    )
