"""The profile log-likelihood of a quantity, as a curve."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import Error, FitError, ModelError
from ..fitting import Solution
from ..kernel import Floats
from .calibration import falls
from .ends.change import Gaps, moving_change
from .ends.held import hold, off_bounds, rival_starts, spreads
from .ends.region import anchors_of
from .estimates import as_batch, at_maximum, estimate, quantity_at
from .intervals import interval
from .quantities.quantity import Given, Quantity, compiled

MOST_POINTS = 10_001
#: Toward an infinite end, the curve goes this many times as far as toward the other.
_OPEN_REACH = 5.0
#: With one arm of the interval so many times the other, even steps would miss the peak.
_LOPSIDED = 1e3


@dataclass(frozen=True, eq=False, repr=False)
class Profile:
    """The highest log-likelihood at each of the rising `values`. NaN where none was verified."""

    expression: str
    values: Floats
    loglik: Floats
    estimate: float
    maximum: float
    level: float
    #: The interval at `level`: where `loglik` is above `cutoff`.
    interval: tuple[float, float]
    cutoff: float

    @property
    def deviance(self) -> Floats:
        """The likelihood-ratio statistic of each value."""
        return 2 * (self.maximum - self.loglik)

    def to_dict(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"Profile of {self.expression!r} at {len(self.values):,} points: highest at "
            f"{self.estimate:.6g}, {100 * self.level:g}% interval {low:.6g} to {high:.6g}"
        )


def profile_curve(
    solution: Solution, expression: str, level: float = 0.99, points: int = 41, given: Given = None
) -> Profile:
    if not isinstance(points, int | np.integer) or not 3 <= points <= MOST_POINTS:
        raise Error(f"`points` is a whole number from 3 to {MOST_POINTS:,}, not {points!r}.")
    ends = interval(solution, expression, level, "profile", given)
    if ends[0] == ends[1]:
        raise ModelError(f"`{expression}` is fixed at {ends[0]:g}, so it has no profile.")
    solution = at_maximum(solution)
    model, solved, verdict = solution.problem.model, as_batch(solution), solution.verdict
    quantity = compiled(model, expression, given)
    with np.errstate(all="ignore"):
        if moving_change(solution.problem) is None:
            fall = falls(solved, verdict, quantity_at(model, verdict, expression, given), level)
            cutoff = solution.loglik - float(fall[0])
            anchor = anchors_of(solved, solved.loglik - fall)
            values, loglik = _curve(solution, quantity, anchor, np.array(ends), int(points))
        else:
            gaps = Gaps.of(solution.problem)
            cutoff = solution.loglik - gaps.fall(quantity, level)
            values, loglik = _across_gaps(gaps, quantity, cutoff, np.linspace(*ends, points))
    value = estimate(solution, expression, given).value
    return Profile(expression, values, loglik, value, solution.loglik, level, ends, cutoff)


def _across_gaps(
    gaps: Gaps, quantity: Quantity, cut: float, values: Floats
) -> tuple[Floats, Floats]:
    """The highest of the profiles in each gap. A change point's own has one value a gap."""
    solved, near = gaps.solved, gaps.above(cut)
    if quantity.used.tolist() == [gaps.position]:
        own = np.arange(max(near[0] - 1, 0), min(near[-1] + 2, solved.problem.count))
        values = quantity.values(solved.theta[own])
        return np.sort(values), solved.loglik[own][values.argsort()]
    if not np.isfinite(values).all():
        raise FitError(f"The interval of `{quantity.text}` is open, so no curve spans it.")
    problem, theta = solved.problem.select(near), solved.theta[near]
    give, loglik = np.full(len(near), 1e-8 * np.ptp(values) ** 2), []
    for value in values:
        point = hold(problem, quantity, np.full(len(near), value), give, theta, solved.loglik[near])
        loglik.append(point.loglik[point.is_top].max() if point.is_top.any() else np.nan)
    return values, np.array(loglik)


def _curve(
    solution: Solution, quantity: Quantity, anchor: Floats, ends: Floats, points: int
) -> tuple[Floats, Floats]:
    """A far tail is traced in its core, as far as the values are distinct from 0 or 1."""
    problem, reach = solution.problem, abs(ends - quantity.values(anchor))
    is_even = reach.max() < _LOPSIDED * reach.min() and reach.min() > 1e-100
    if quantity.core is None or is_even:
        return _trace(solution, quantity, anchor, ends, points)
    core, link = quantity.core
    (centre,) = core.values(anchor)
    inside = off_bounds(problem, anchor, spreads(problem, anchor))
    if np.isinf(centre) and np.isfinite(core.values(inside)[0]):  # the estimate is on a bound
        return _trace(solution, quantity, anchor, ends, points)
    distinct = np.where(
        np.isinf(link.range), link.range, np.nextafter(link.range, link.range[::-1])
    )
    ((low, high),) = link.core_ends(np.clip(ends, *distinct)[None])
    values, loglik = _trace(
        solution, core, anchor, np.array([min(low, centre), max(high, centre)]), points
    )
    return link(values)[:: link.sign], loglik[:: link.sign]


def _trace(
    solution: Solution, quantity: Quantity, anchor: Floats, ends: Floats, points: int
) -> tuple[Floats, Floats]:
    """Each side in even steps outward, every climb starting from the one before."""
    problem, (centre,) = solution.problem, quantity.jets(anchor)[0]
    if not np.isfinite(centre):
        raise FitError(f"No profile of `{quantity.text}` could be traced from this fit.")
    spread, reach = spreads(problem, anchor), abs(ends - centre)
    anchor = off_bounds(problem, anchor, spread)
    known = reach[np.isfinite(reach)].max(
        initial=np.vecdot(abs(quantity.jets(anchor)[1]), spread)[0]
    )
    ends = np.where(np.isfinite(reach), ends, centre + np.sign(ends) * _OPEN_REACH * known)
    sides, top = ends[ends != centre], np.array([solution.loglik])
    middle = hold(problem, quantity, np.array([centre]), np.array([1e-4 * known**2]), anchor, top)
    rivals = rival_starts(problem, anchor)
    found = [(centre, solution.loglik if solution.verdict.limit is None else middle.loglik[0])]
    for end, shares in zip(sides, np.array_split(range(points - 1), len(sides)), strict=True):
        here = before = anchor
        stride = (end - centre) / len(shares)
        for value in np.linspace(centre, end, len(shares) + 1)[1:, None]:
            starts = np.stack([2 * here - before, 3 * here - 2 * before, here, anchor], axis=1)
            starts = np.concatenate([starts, rivals], axis=1)
            point = hold(problem, quantity, value, np.array([1e-3 * stride**2]), starts, top)
            if point.is_top[0]:
                here, before = off_bounds(problem, point.theta, spread), here
            found.append(
                (point.value[0], point.loglik[0]) if point.is_top[0] else (value[0], np.nan)
            )
    values, loglik = np.array(sorted(found)).T
    return values, loglik
