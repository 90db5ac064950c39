"""Points, bands and legends, drawn alike in every picture of a fit."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..kernel import Floats
from .canvas import BLUE, INK

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_POINTS = 1500
#: How many points make a smooth line.
SMOOTH = 400


def ranks_shown(count: int) -> np.ndarray:
    """Which of so many sorted values to draw: both tails whole, and fewer towards the middle."""
    if count <= MOST_POINTS:
        return np.arange(count)
    tail = np.geomspace(1, count / 2, MOST_POINTS // 3).astype(int) - 1
    middle = np.linspace(0, count - 1, MOST_POINTS // 3).astype(int)
    return np.unique(np.r_[tail, middle, count - 1 - tail])


def rows_shown(*columns: Floats) -> np.ndarray:
    """Which rows to draw: a random part, and the extremes of each column, where outliers are."""
    count = len(columns[0])
    if count <= MOST_POINTS:
        return np.arange(count)
    ends = [np.argpartition(each, [5, count - 6])[np.r_[:5, -5:0]] for each in columns]
    part = np.random.default_rng(0).choice(count, MOST_POINTS - 10 * len(ends), replace=False)
    return np.unique(np.concatenate([part, *ends]))


def note_thinning(ax: Axes, shown: int, count: int) -> None:
    if shown < count:
        ax.set_title(f"{shown:,} of {count:,} rows", loc="right", fontsize=8)


def dots(
    ax: Axes, x: Floats, y: Floats, weights: Floats | None = None, colour: str = INK, **style: Any
) -> None:
    """Observations. The more there are, the smaller and paler; areas follow the weights."""
    crowd = np.clip(len(x) / 100, 1, 9) ** 0.5
    sizes = 18 / crowd * (1 if weights is None else np.clip(weights / weights.mean(), 0.2, 10))
    ax.scatter(x, y, sizes, colour, alpha=0.85 / crowd**0.5, linewidths=0, **style)


def band(
    ax: Axes, x: Floats, ends: Iterable[Floats], name: str | None = None,
    colour: str = BLUE, alpha: float = 0.2, sideways: bool = False,
) -> None:  # fmt: skip
    """Shade a range wherever it is known."""
    low, high = ends
    if (np.isfinite(low) & np.isfinite(high)).any():
        fill = ax.fill_betweenx if sideways else ax.fill_between
        fill(x, low, high, color=colour, alpha=alpha, linewidth=0, label=name, zorder=0)


def padded(low: float, high: float, share: float = 0.05) -> tuple[float, float]:
    margin = share * (high - low or abs(high) or 1)
    return low - margin, high + margin


def finish(ax: Axes, title: str, x: str, y: str, legend: Any = "best") -> None:
    """Name the picture and its axes. Users' text must have been through `label`."""
    ax.set_title(title)
    ax.set(xlabel=x, ylabel=y)
    if not (entries := ax.get_legend_handles_labels()[1]):
        return
    if legend != "above":
        ax.legend(loc=legend)
        return
    # Points may fill the whole frame, so the legend gets a strip of its own.
    columns = int(np.clip(54 // (max(map(len, entries)) + 5), 1, 4))
    scale = ax.yaxis.get_transform()
    low, high = scale.transform(np.array(ax.get_ylim()))
    room = 0.1 * (high - low) * -(-len(entries) // columns)
    ax.set_ylim(top=scale.inverted().transform(np.array([high + room]))[0])
    ax.legend(loc="upper left", ncols=columns, borderaxespad=0.1, columnspacing=1, handlelength=1.4)


def plain_log_ticks(axis: Any) -> None:
    """On a log scale, 20 and 50 rather than powers of ten."""
    from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

    low, high = axis.get_view_interval()
    decades = np.log10(high) - np.log10(low)
    if decades < 6:
        steps = (1, 2, 5) if decades < 3 else (1,)
        axis.set_major_locator(MaxNLocator(6) if decades < 0.7 else LogLocator(subs=steps))
        axis.set_major_formatter(StrMethodFormatter("{x:.10g}"))
        axis.set_minor_formatter(NullFormatter())


def whole_ticks(axis: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
