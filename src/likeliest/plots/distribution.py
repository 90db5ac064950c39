"""One sample against its fitted density, CDF or survival function."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..expression import Expr, exp, where
from ..families import Distribution
from ..formatting import percent
from ..kernel import Floats
from ..model.wrappers import Mixture
from .canvas import BLUE, GREY, INK, PALE
from .marks import SMOOTH, band, finish, padded, ranks_shown, whole_ticks
from .subject import Subject

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_BARS = 80
#: Values this many interquartile ranges beyond the quartiles would squeeze the rest into a line.
FAR_OUT = 10


def draw_density(subject: Subject, ax: Axes) -> None:
    """A histogram, or a bar for each count, of the masses of the empirical CDF."""
    subject.require_one_sample("density")
    edges, discrete = _bin_edges(subject), subject.model.distribution.discrete
    edges_inclusive = np.r_[np.nextafter(edges[0], -math.inf), edges[1:]]
    heights = np.diff(_empirical_at(subject, edges_inclusive)) / np.diff(edges)
    # One outline with lines across it. Separate bars take Matplotlib a millisecond each.
    ax.stairs(heights, edges, fill=True, color=PALE, label=_data_name(subject))
    ax.vlines(edges[1:-1], 0, np.minimum(heights[:-1], heights[1:]), "white", lw=0.5, zorder=1)
    if discrete:
        fitted = np.diff(subject.cdf(edges)) / np.diff(edges)
        ax.plot(
            edges[:-1] + np.diff(edges) / 2, fitted, "o-", color=BLUE, linewidth=0.8, label="fit"
        )
        whole_ticks(ax.xaxis)
    else:
        x = np.linspace(*padded(edges[0], edges[-1]), SMOOTH)
        fitted = subject.at(lambda x: _density(subject.seen, x), x)
        ax.plot(x, fitted, color=BLUE, label="fit")
        _draw_components(subject, ax, x)
        # A density may be infinite at an end, so it gets only so much room above the bars.
        tallest = max(heights.max(), np.diff(subject.cdf(edges)).max() / np.diff(edges).max())
        ax.set_ylim(0, 1.08 * np.clip(np.nanmax(fitted), tallest, 1.6 * tallest))
    _note_hidden(subject, ax, edges[0], edges[-1])
    title, height = ("Counts", "probability") if discrete else ("Density", "density")
    finish(ax, title, subject.response, height)


def draw_cdf(subject: Subject, ax: Axes) -> None:
    subject.require_one_sample("cdf")
    _draw_cumulative(subject, ax, falling=False)
    finish(ax, "Distribution function", subject.response, "share at or below")


def draw_survival(subject: Subject, ax: Axes) -> None:
    subject.require_one_sample("survival")
    _draw_cumulative(subject, ax, falling=True)
    finish(ax, "Survival", subject.response, "share above")


def _draw_cumulative(subject: Subject, ax: Axes, falling: bool) -> None:
    def height(p: Floats) -> Floats:
        return 1 - p if falling else p

    steps, (first, last) = subject.empirical, subject.span
    left, right = padded(*_bulk(subject))
    x = np.linspace(left, right, SMOOTH)
    if subject.model.distribution.discrete:
        x = np.unique([np.ceil(x) - 1e-6, np.floor(x), x]).clip(left, right)
    if (lowest := subject.at(lambda _: subject.seen.extent.low, x)[0]) > left:
        x = np.r_[lowest, x[x > lowest]]
    interval = f"{percent(subject.level)} interval"
    band(ax, x, map(height, subject.cdf_band(x)), interval)
    shown = ranks_shown(len(steps.x))
    levels = np.r_[steps.start, steps.cdf[shown]]
    # Within one of Turnbull's intervals the data do not say where the rise is, so it is a slope.
    corners = np.column_stack([steps.low[shown], steps.x[shown]]).ravel()
    path_x = np.r_[first if steps.start else min(x[0], first), corners, last]
    path_x = np.where(np.isfinite(path_x), path_x, np.nan)
    ax.plot(path_x, height(np.repeat(levels, 2)), color=INK, lw=1.1, label=_data_name(subject))
    ax.plot(x, height(subject.cdf(x)), color=BLUE, label="fit")
    if subject.model.response.kind in ("right", "left"):
        _mark_censored(subject, ax, falling)
    if subject.model.distribution.discrete:
        whole_ticks(ax.xaxis)
    ax.set_xlim(min(x[0], first) if first > left else left, right)
    _note_hidden(subject, ax, left, right)


def _mark_censored(subject: Subject, ax: Axes, falling: bool) -> None:
    response = subject.model.response
    values, flags = subject.by_row(response.typical, response.is_censored)
    if 0 < len(limits := np.unique(values[flags > 0])) <= 200:
        p = _empirical_at(subject, limits)
        ax.plot(limits, 1 - p if falling else p, "|", color=INK, markersize=7, label="censored")


def _data_name(subject: Subject) -> str:
    return "data" if subject.empirical.method == "empirical" else subject.empirical.method


def _empirical_at(subject: Subject, x: Floats) -> Floats:
    steps = subject.empirical
    levels, passed = np.r_[steps.start, steps.cdf], steps.x.searchsorted(x, "right")
    if steps.method != "Turnbull":
        return levels[passed]
    within = np.minimum(passed, len(steps.x) - 1)
    with np.errstate(all="ignore"):
        part = (x - steps.low[within]) / (steps.x[within] - steps.low[within])
    part = np.where(passed == within, np.nan_to_num(part).clip(0, 1), 0)
    return levels[passed] + part * np.diff(levels)[within]


def _quartiles(subject: Subject) -> Floats:
    steps = subject.empirical
    if not len(steps.x):
        return np.array(subject.span)
    shares = steps.start + (steps.cdf[-1] - steps.start) * np.array([0.25, 0.75])
    return steps.x[steps.cdf.searchsorted(shares)].clip(*subject.span)


def _bulk(subject: Subject) -> tuple[float, float]:
    """The span of the data, without a few values that lie far out."""
    (first, last), (lower, upper) = subject.span, _quartiles(subject)
    if upper == lower:
        return first, last
    low, high = lower - FAR_OUT * (upper - lower), upper + FAR_OUT * (upper - lower)
    below, within = _empirical_at(subject, np.array([low, high]))
    return max(first, low) if below < 0.1 else first, min(last, high) if within > 0.9 else last


def _note_hidden(subject: Subject, ax: Axes, left: float, right: float) -> None:
    first, last = subject.span
    hidden = [f"{end:.3g}" for end in (first, last) if not left <= end <= right]
    if hidden:
        ax.set_title(f"data go on to {' and '.join(hidden)}", loc="right", fontsize=8)


def _bin_edges(subject: Subject) -> Floats:
    """Freedman and Diaconis's bins, but at least the root of n, which shows a second peak."""
    (low, high), (lower, upper) = _bulk(subject), _quartiles(subject)
    if subject.model.distribution.discrete:
        low, high = math.floor(low), math.ceil(high)
        width = math.ceil((high - low + 1) / MOST_BARS)
        return low - 0.5 + width * np.arange((high - low) // width + 2.0)
    if low == high:
        return np.array(padded(low, high, 0.5))
    width = 2 * (upper - lower) / subject.size ** (1 / 3)
    count = int(np.clip(max((high - low) / (width or high - low), subject.size**0.5), 6, MOST_BARS))
    values = subject.empirical.x
    values = values[(low <= values) & (values <= high)]
    gaps = np.diff(values)
    gap = gaps.min() if len(gaps) > 1 else 0
    if gap * 10 * MOST_BARS > high - low and np.allclose(gaps / gap, (gaps / gap).round()):
        # Rounded values would otherwise fall now two and now three to a bin.
        width = gap * max(1, round((high - low) / count / gap))
        first = low if subject.empirical.method == "Turnbull" else low - gap / 2
        steps = math.ceil((high - first) / width)
        return np.linspace(first, first + steps * width, steps + 1)
    return np.linspace(low, high, count + 1)


def _density(distribution: Distribution, x: Expr) -> Expr:
    return where(distribution.support.holds(x), exp(distribution.log_pdf(x)), 0)


def _draw_components(subject: Subject, ax: Axes, x: Floats) -> None:
    if not isinstance(mixture := subject.seen, Mixture):
        return
    for k, (weight, part) in enumerate(zip(mixture.weights, mixture.parts, strict=True)):
        share = subject.at(lambda x, w=weight, part=part: w * _density(part, x), x)  # type: ignore[misc]
        ax.plot(x, share, "--", color=GREY, linewidth=1, label=None if k else "components")
