"""The pictures of a study, one for each promise of large-sample theory."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import Error, listing, suggest
from ..formatting import percent
from ..inference.calibration import normal_point
from ..kernel import Floats
from ..studies import MLE, Outcome, Row
from ..studies.growth import average_logliks, paths
from ..studies.summary import errors_of, misses, standardised
from .canvas import COLOURS, GREY, INK, canvas, label
from .marks import SMOOTH, band, finish, padded, plain_log_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PANELS, _MOST_CURVES = 6, 6
#: A sample this long shows the log-likelihood close to its expectation.
_LONG = 10_000

#: One case of a study with its rows.
Point = tuple[Outcome, list[Row]]


@dataclass(frozen=True)
class _View:
    """The cases in which one target was studied."""

    target: str
    points: Sequence[Point]

    @property
    def swept(self) -> str | None:
        """The parameter along the horizontal axis, if that is not n."""
        settings = {tuple(outcome.case.setting.items()) for outcome, _ in self.points}
        return self.points[0][0].case.options.swept if len(settings) > 1 else None

    @property
    def growing(self) -> list[Outcome]:
        """The cases at the first swept value, by rising n."""
        first = self.points[0][0].case.setting
        return [outcome for outcome, _ in self.points if outcome.case.setting == first]

    def series(self) -> Iterator[tuple[str, list[float], list[tuple[Outcome, Row]]]]:
        """A line for each estimator, and in a sweep for each n: its name, places and points."""
        swept, lines = self.swept, dict[str, list[tuple[Outcome, Row]]]()
        by_size = swept is not None and len(self.growing) > 1
        for outcome, rows in self.points:
            for row in (row for row in rows if row["target"] == self.target):
                name = label(row["estimator"]) + f", n = {row['n']:,}" * by_size
                lines.setdefault(name, []).append((outcome, row))
        for name, line in lines.items():
            yield name, [row["at"][swept] if swept else row["n"] for _, row in line], line

    def errors(self, outcome: Outcome, estimator: str = MLE) -> Floats:
        values = outcome.estimates.values[estimator, self.target]
        return errors_of(values, outcome.targets[self.target])


def plot_study(
    points: Sequence[Point], kind: str | None, target: str | None, ax: Any, at: float | None
) -> Any:
    if at is not None:
        swept = dict.fromkeys(f"{x:g}" for each, _ in points for x in each.case.setting.values())
        if not (points := [each for each in points if at in each[0].case.setting.values()]):
            values = f"The values are {listing(swept)}." if swept else "Nothing was swept."
            raise Error(f"`at` is {at!r}, which is not a value of the sweep. {values}")
    targets = list(dict.fromkeys(name for outcome, _ in points for name in outcome.targets))
    if target is not None and target not in targets:
        raise Error(f"`{target}` is not a target of this study.{suggest(str(target), targets)}")
    if kind is not None and kind not in KINDS:
        raise Error(f"A study has no picture `{kind}`. The pictures are {listing(KINDS)}.")
    parameters = points[-1][0].case.truth().model.names
    panels = 1 if kind is None else _MOST_PANELS if ax is None else np.size(ax)
    chosen = targets[:panels] if target is None else [target]
    kinds = [kind] if kind else list(KINDS)[: None if ax is None else np.size(ax)]
    pairs = [(k, name) for k in kinds for name in chosen if k != "likelihood" or name in parameters]
    if not pairs:
        raise Error(f"The likelihood is drawn along a parameter, and `{target}` is not one.")
    with canvas(ax, len(pairs), columns=3 if len(pairs) > 4 else 2) as (figure, axes):
        for each, (picture, name) in zip(axes, pairs, strict=True):
            KINDS[picture](each, _View(name, [x for x in points if name in x[0].targets]))
    return figure


def _draw_mse(ax: Axes, view: _View) -> None:
    bound = "bound"
    for colour, (name, x, line) in zip(cycle(COLOURS), view.series()):
        mse, se, variance, crlb = (
            _positive([row[key] for _, row in line])
            for key in ("mse", "mse_se", "variance", "crlb")
        )
        bars = np.nan_to_num([np.minimum(2 * se, 0.9 * mse), 2 * se])
        ax.errorbar(x, mse, bars, fmt="none", color=colour, elinewidth=1)
        ax.plot(x, mse, "o-", color=colour, label=f"{name}: mse")
        ax.plot(x, variance, "x:", color=colour, label=f"{name}: variance")
        if line[0][1]["estimator"] == MLE and np.isfinite(crlb).any():
            ax.plot(x, crlb, "_--", color=INK, linewidth=1.2, markersize=8, label=bound, zorder=3)
            bound = "_repeated"
    _against(ax, view, f"Error of {label(view.target)}", "squared error")


def _draw_misses(ax: Axes, view: _View) -> None:
    middle = view.points[len(view.points) // 2][0]
    epsilon = middle.case.options.epsilon or float(f"{_reach(view.errors(middle), 0.9):.1g}")
    for colour, (name, x, line) in zip(cycle(COLOURS), view.series()):
        shares = [misses(view.errors(each, row["estimator"]), epsilon)[0] for each, row in line]
        limits = [min(row["mse"] / epsilon / epsilon, 1) for _, row in line]
        ax.plot(x, shares, "o-", color=colour, label=name, clip_on=False)
        ax.plot(x, limits, "_--", color=colour, linewidth=1.2, label=f"{name}: Chebyshev's limit")
    ax.set_ylim(0, 1.04)
    title = f"Chance of missing {label(view.target)} by {epsilon:g}"
    _against(ax, view, title, "share of replications", log=False)


def _against(ax: Axes, view: _View, title: str, y: str, log: bool = True) -> None:
    """Finish a picture whose horizontal axis is n, or the swept value."""
    x = [place for _, places, _ in view.series() for place in places]
    if min(x) > 0 and max(x) >= 4 * min(x):
        ax.set_xscale("log")
        plain_log_ticks(ax.xaxis)
    elif len(set(x)) == 1:
        ax.set_xticks(x[:1])
    if log and any(np.isfinite(line.get_ydata()).any() for line in ax.lines):
        ax.set_yscale("log")
        plain_log_ticks(ax.yaxis)
    finish(ax, title, f"true {label(view.swept)}" if view.swept else "n", y)


def _draw_normality(ax: Axes, view: _View) -> None:
    shown = _spread_out([outcome for outcome, _ in view.points])
    scores = {x: standardised(view.errors(x), x.targets[view.target]) for x in shown}
    scores = {outcome: z for outcome, z in scores.items() if len(z) and not np.isnan(z).any()}
    # Estimates from counts lie on a lattice. They have a CDF, but no density.
    has_density = all(len(np.unique(z.round(4))) > min(len(z), 10_000) / 2 for z in scores.values())
    grid, normal = np.linspace(-4, 4, SMOOTH), NormalDist()
    for colour, (outcome, z) in zip(_shades(len(scores)), scores.items(), strict=True):
        names = [_setting(outcome)] if view.swept else []
        names += [f"n = {outcome.case.n:,}"] if len(view.growing) > 1 or not names else []
        if has_density:
            edges = np.linspace(-4, 4, min(max(round(1.5 * len(z) ** (1 / 3)), 12), 80))
            heights = np.diff(z.searchsorted(edges)) / np.diff(edges) / len(z)
            ax.plot((edges[1:] + edges[:-1]) / 2, heights, color=colour, label=", ".join(names))
        else:
            shares = z.searchsorted(grid, "right") / len(z)
            ax.plot(grid, shares, color=colour, label=", ".join(names))
    curve = list(map(normal.pdf if has_density else normal.cdf, grid))
    ax.plot(grid, curve, "--", color=INK, linewidth=1.2, label="N(0, 1)")
    is_bounded = all(outcome.targets[view.target].crlb > 0 for outcome in shown)
    x = "(estimate − truth) / √bound" if is_bounded else "standardised estimate"
    y = "density" if has_density else "share at or below"
    finish(ax, f"Distribution of {label(view.target)}", x, y, "upper left")


def _draw_paths(ax: Axes, view: _View) -> None:
    first, last = view.growing[0], view.growing[-1]
    case, smallest = last.case, first.case.n
    # The user's estimators may be written for a design, or for just the sizes of the study.
    if case.design is not None or first is last or not case.options.estimators:
        case = replace(case, options=replace(case.options, estimators={}))
        smallest = min(smallest, max(case.n // 10, 2))
    found = paths(case, smallest)
    truth, level = last.targets[view.target].truth, last.case.options.level
    half = normal_point(level) * np.sqrt(found.bounds[view.target])
    band(
        ax, found.sizes, (truth - half, truth + half), f"{percent(level)} band from the bound", GREY
    )
    own = {key[0]: each for key, each in found.estimates.items() if key[1] == view.target}
    for colour, (name, estimates) in zip(cycle(COLOURS), own.items()):
        shown, height = (estimates, 2) if name == MLE else (estimates[:, :_MOST_CURVES], 1)
        lines = ax.plot(found.sizes, shown, color=colour, linewidth=0.8, alpha=0.7, zorder=height)
        lines[0].set_label(label(name))
    ax.axhline(truth, color=INK, linestyle="--", linewidth=1.2, label="truth")
    # A few wild early estimates must not flatten the rest.
    errors = np.concatenate([each.ravel() for each in own.values()]) - truth
    reach = max(1.5 * _reach(own[MLE].ravel() - truth, 0.97), _reach(errors, 0.85))
    ax.set_ylim(*padded(truth - reach, truth + reach))
    ax.set_xscale("log")
    plain_log_ticks(ax.xaxis)
    finish(ax, _titled("Estimates along growing samples", last), "n", label(view.target), None)
    ax.legend(loc="upper right", frameon=True, edgecolor="none", framealpha=0.85)


def _draw_likelihood(ax: Axes, view: _View) -> None:
    last, name = view.growing[-1], view.target
    sizes = sorted({each.case.n for each in _spread_out(view.growing)})
    if len(sizes) == 1:
        sizes = sorted({max(1, last.case.n // k) for k in (16, 4, 1)})
    truth, model = last.targets[name].truth, last.case.truth().model
    parameter = model.parameters[model.names.index(name)]
    reach = (
        1.5
        * _reach(view.errors(view.growing[0]), 0.9)
        * math.sqrt(view.growing[0].case.n / sizes[0])
    )
    # Towards an end of its range the log-likelihood plunges, so stop short of that.
    low = max(truth - reach, truth - 0.7 * (truth - parameter.low))
    high = min(truth + reach, truth + 0.7 * (parameter.high - truth))
    grid = np.unique(np.r_[np.linspace(low, truth, 40), np.linspace(truth, high, 40)])
    case = last.case
    if case.design is None and 10 * case.n <= _LONG:
        case, sizes = replace(case, n=_LONG), [*sizes, _LONG]
    curves, expected = average_logliks(case, name, grid, sizes)
    for colour, (size, curve) in zip(_shades(len(sizes)), curves.items(), strict=True):
        ax.plot(grid, curve, color=colour, label=f"n = {size:,}")
        if np.isfinite(curve).any() and 0 < (peak := int(np.nanargmax(curve))) < len(grid) - 1:
            ax.plot(grid[peak], curve[peak], "o", color=colour)
    # With covariates, the expectation depends on which rows there are.
    legend = "expectation" + f", n = {case.n:,}" * (case.design is not None)
    ax.plot(grid, expected, "--", color=INK, linewidth=1.2, label=legend)
    ax.locator_params("x", nbins=6)
    ax.axvline(truth, color=GREY, linewidth=0.8, zorder=0)
    finish(ax, _titled("Average log-likelihood", last), label(name), "log-likelihood / n")


def _positive(values: Sequence[float]) -> Floats:
    """NaN for whatever a log scale cannot show."""
    return np.array([value if 0 < value < math.inf else math.nan for value in values])


def _reach(errors: Floats, share: float) -> float:
    """The size that this share of the errors stays within; 1 if none has a size."""
    sizes = abs(errors[np.isfinite(errors) & (errors != 0)])
    return float(np.quantile(sizes, share)) if len(sizes) else 1.0


def _spread_out(outcomes: list[Outcome]) -> list[Outcome]:
    places = np.linspace(0, len(outcomes) - 1, _MOST_CURVES).round().astype(int)
    return [outcomes[k] for k in np.unique(places)]


def _shades(count: int) -> Any:
    """Colours in an order that the eye can follow, the last darkest."""
    from matplotlib import colormaps

    return colormaps["viridis"](np.linspace(0.3, 0.85, count)[::-1])


def _setting(outcome: Outcome) -> str:
    return "".join(f"{label(name)} = {value:g}" for name, value in outcome.case.setting.items())


def _titled(title: str, outcome: Outcome) -> str:
    return ", ".join(filter(None, [title, _setting(outcome)]))


KINDS: dict[str, Callable[[Axes, _View], None]] = {
    "mse": _draw_mse,
    "normality": _draw_normality,
    "misses": _draw_misses,
    "paths": _draw_paths,
    "likelihood": _draw_likelihood,
}
