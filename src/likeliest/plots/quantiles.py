"""Sorted values against the fit: QQ, PP, probability and return-level plots."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from ..errors import Error
from ..expression import Expr, column, exp
from ..families.bounded import Beta
from ..formatting import percent
from ..inference.intervals import interval
from ..kernel import Floats, evaluate
from ..model.wrappers import log_within
from .canvas import BLUE
from .marks import SMOOTH, band, dots, finish, padded, plain_log_ticks, ranks_shown
from .subject import Subject

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_A, _B, _P = (column(("plotted", name)) for name in "abp")
_TAIL_TICKS = (0.1, 0.01, 1e-3, 1e-4, 1e-5, 1e-6)
#: For probability paper, in the order in which they are given room.
_TICKS = (0.5, *(p for tail in _TAIL_TICKS for p in (tail, 1 - tail)), 0.25, 0.75, 0.05, 0.02, 0.95)


@dataclass(frozen=True)
class Positions:
    """Sorted values, and the probability at which each is plotted."""

    x: Floats
    p: Floats
    #: The size of a sample whose order statistics these are. None under censoring.
    size: float | None

    @classmethod
    def ranked(
        cls, x: Floats, before: Floats, after: Floats, size: float, plain: bool
    ) -> Positions:
        """At Benard's median rank of the middle of each step of an empirical CDF."""
        shown = ranks_shown(len(x))
        rank = size * (before[shown] + after[shown]) / 2 + 0.5
        return cls(x[shown], (rank - 0.3) / (size + 0.4), size if plain else None)

    def ranges(self, level: float) -> Floats:
        """Between which probabilities each point falls, if the model is right."""
        assert self.size is not None
        rank = self.p * (self.size + 0.4) + 0.3
        ends = [[(1 - level) / 2], [(1 + level) / 2]]
        return evaluate([_beta_quantile()], {_A: rank, _B: self.size + 1 - rank, _P: ends})[0]


@cache
def _beta_quantile() -> Expr:
    """Ours, since importing SciPy's takes longer than drawing the picture."""
    return Beta(_A, _B).quantile(_P, 1 - _P)


def of_sample(subject: Subject) -> Positions:
    steps, known = subject.empirical, subject.known_steps
    if not len(known):
        raise Error("Censoring leaves no value with a known rank. The `cdf` plot shows this fit.")
    if steps.method == "Turnbull":
        shown = known[ranks_shown(len(known))]
        return Positions(steps.x[shown], steps.cdf[shown], None)
    before, plain = np.r_[steps.start, steps.cdf[:-1]], steps.method == "empirical"
    return Positions.ranked(steps.x, before, steps.cdf, subject.size, plain)


def of_residuals(subject: Subject) -> Positions:
    values = subject.residuals.ravel()
    weights = np.resize(1.0 if subject.weights is None else subject.weights, len(values))
    order = np.argsort(values)
    after = weights[order].cumsum() / weights.sum()
    # A row has one residual, however often it occurred, so the size is Kish's effective one.
    size = weights.sum() ** 2 / (weights @ weights)
    return Positions.ranked(values[order], np.r_[0, after[:-1]], after, size, True)


def draw_qq(subject: Subject, ax: Axes) -> None:
    if not subject.is_one_sample:
        from scipy.special import ndtri

        points = of_residuals(subject)
        expected = ndtri(points.p)
        band(ax, expected, ndtri(points.ranges(subject.level)), _range_name(subject))
        _draw_diagonal(ax, expected, points.x)
        finish(ax, "QQ plot of residuals", "normal quantile", "quantile residual", "upper left")
        return
    points = of_sample(subject)
    expected = subject.quantile(points.p)
    if points.size is None:
        x = np.union1d(expected, points.x)
        ends = map(subject.quantile, subject.cdf_band(x))
        band(ax, x, ends, name=_interval_name(subject), sideways=True)
    else:
        band(ax, expected, subject.quantile(points.ranges(subject.level)), _range_name(subject))
    _draw_diagonal(ax, expected, points.x)
    finish(ax, "QQ plot", "fitted quantile", subject.response, "upper left")


def draw_pp(subject: Subject, ax: Axes) -> None:
    if subject.is_one_sample:
        points = of_sample(subject)
        fitted = subject.cdf(points.x)
        if subject.model.distribution.discrete and subject.empirical.method != "Turnbull":
            fitted = (fitted + subject.cdf(points.x - 1)) / 2
    else:
        from scipy.special import ndtr

        points = of_residuals(subject)
        fitted = ndtr(points.x)
    if points.size is None:
        x = np.union1d(subject.quantile(points.p), points.x)
        band(ax, subject.cdf(x), subject.cdf_band(x), _interval_name(subject), sideways=True)
    else:
        band(ax, points.p, points.ranges(subject.level), _range_name(subject))
    _draw_diagonal(ax, points.p, fitted)
    finish(ax, "PP plot", "probability in the data", "fitted probability", "upper left")


def draw_probability(subject: Subject, ax: Axes) -> None:
    """On the fitted family's own paper, whose probability scale makes the fit a straight line."""
    subject.require_one_sample("probability")
    if subject.model.distribution.discrete:
        raise Error("Counts have no probability paper. Their plots include `qq`, `pp` and `cdf`.")
    points = of_sample(subject)
    is_log = subject.is_positive and points.x[0] > 0

    def height(p: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(subject.quantile(p)) if is_log else subject.quantile(p)

    logits = np.log(points.p / (1 - points.p))
    least, most = padded(logits[0], logits[-1], 0.08)
    p = 1 / (1 + np.exp(-np.linspace(min(least, most - 1), max(most, least + 1), SMOOTH)))
    x, y = subject.quantile(p), height(p)
    wider = np.union1d(x, points.x)
    low, high = (height(end).clip(y[0], y[-1]) for end in subject.cdf_band(wider))
    band(ax, wider, (low, high), _interval_name(subject))
    ax.plot(x, y, color=BLUE, label="fit")
    dots(ax, points.x, height(points.p), zorder=3)
    if is_log:
        ax.set_xscale("log")
        plain_log_ticks(ax.xaxis)
    ticks: dict[float, str] = {}
    for share, place in zip(_TICKS, height(np.array(_TICKS)).tolist(), strict=True):
        if y[0] <= place <= y[-1] and all(abs(place - t) > (y[-1] - y[0]) / 16 for t in ticks):
            ticks[place] = percent(share)
    ax.set_yticks(list(ticks), list(ticks.values()))
    ax.set_ylim(y[0], y[-1])
    ax.grid(alpha=0.3, linewidth=0.6)
    finish(ax, "Probability plot", subject.response, "share at or below", "upper left")


def draw_return(subject: Subject, ax: Axes) -> None:
    """The level that one value in so many exceeds. It describes the population, untruncated."""
    from scipy.interpolate import PchipInterpolator

    subject.require_one_sample("return")
    population, points = subject.population, of_sample(subject)
    observed = 1 / _population_above(subject, points.p)
    longest = 10 ** np.ceil(np.log10(max(2 * observed[-1], 100)))

    def level_of(periods: Floats) -> Floats:
        return subject.at(lambda period: population.quantile(1 - 1 / period, 1 / period), periods)

    periods = 1 + np.geomspace(0.1, longest - 1, SMOOTH)
    knots = 1 + np.geomspace(0.1, longest - 1, 9)
    offsets = np.array([_level_interval(subject, period) for period in knots]).T - level_of(knots)
    if (known := np.isfinite(offsets).all(axis=0)).sum() > 1:
        between = PchipInterpolator(np.log(knots[known] - 1), offsets[:, known], 1, False)
        band(
            ax,
            periods,
            level_of(periods) + between(np.log(periods - 1)),
            _interval_name(subject),
        )
    ax.plot(periods, level_of(periods), color=BLUE, label="fit")
    dots(ax, observed, points.x, zorder=3)
    ax.set(xscale="log", xlim=(1, longest))
    plain_log_ticks(ax.xaxis)
    ax.grid(alpha=0.3, linewidth=0.6)
    finish(ax, "Return levels", "return period, in observations", subject.response, "upper left")


def _level_interval(subject: Subject, period: float) -> tuple[float, float]:
    method = "wald" if subject.is_large else None
    try:
        return interval(subject.solution, f"quantile({1 - 1 / period:.17g})", subject.level, method)
    except Error:
        return np.nan, np.nan


def _population_above(subject: Subject, p: Floats) -> Floats:
    """The share of the population above the value that has probability `p` within the window."""
    if (seen := subject.seen) is subject.population:
        return 1 - p
    whole, window = subject.population, seen.extent
    kept, beyond = log_within(whole, window.low, window.high), whole.log_above(window.high)
    return subject.at(lambda p: (1 - p) * exp(kept) + exp(beyond), p)


def _draw_diagonal(ax: Axes, x: Floats, y: Floats) -> None:
    """Points that should lie on y = x, with room for them but not for all of a wide band."""
    ends = np.r_[x, y][np.isfinite(np.r_[x, y])]
    low, high = ends.min(), ends.max()
    ax.plot([low, high], [low, high], color=BLUE, linewidth=1.2)
    dots(ax, x, y, zorder=3)
    if low > 0 and high > 30 * np.median(ends) and high > 1000 * low:
        ax.set(xscale="log", yscale="log", xlim=(low / 2, high * 2), ylim=(low / 2, high * 2))
    else:
        ax.set(xlim=padded(x.min(), x.max()), ylim=padded(low, high, 0.08))


def _range_name(subject: Subject) -> str:
    return f"{percent(subject.level)} range of each point"


def _interval_name(subject: Subject) -> str:
    return f"{percent(subject.level)} interval of the fit"
