"""How the data were censored, so that drawn values can be recorded in the same way."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ...errors import ModelError
from ...kernel import Floats
from .empirical import Records, hazards

#: Takes drawn values to the columns of the response.
Recorder = Callable[[Generator, Floats], list[Floats]]


def at_random_limits(rows: Records, side: str) -> Recorder:
    """A censored row keeps its limit. Any other draws a later one, by reverse Kaplan-Meier.

    The columns are the values, and 1 where they are censored.
    """
    sign = 1 if side == "right" else -1
    rows = rows if side == "right" else rows.mirrored()
    censored = rows.is_censored
    times, hazard = hazards(rows, censored, reverse=True)
    # A hazard of 1 stays finite, for the rows that enter after it.
    cumulative = np.r_[0, -np.log(np.maximum(1 - hazard, 1e-18)).cumsum()]
    passed = cumulative[times.searchsorted(rows.low)]
    limits = np.r_[times + 0.5 * rows.discrete, math.inf]

    def record(rng: Generator, drawn: Floats) -> list[Floats]:
        hazard, limit = passed + rng.standard_exponential(drawn.shape), np.empty(drawn.shape)
        limit[:] = np.where(censored, rows.low, math.inf)
        # The search is most of the work, and a value below the row's own needs no limit.
        late = np.flatnonzero(~censored & (sign * drawn >= rows.low))
        limit.put(late, limits[cumulative[1:].searchsorted(hazard.take(late))])
        return [sign * np.minimum(sign * drawn, limit), (sign * drawn >= limit).astype(float)]

    return record


@dataclass(frozen=True, eq=False)
class Schedule:
    """Bins that all rows share. Bin k holds the values above `edges[k]`, up to `edges[k + 1]`."""

    edges: Floats
    #: For each bin, whether no row of the data has it as its interval.
    is_gap: np.ndarray
    #: In a gap, values are exact (0), or on a grid of this width, or just in the gap (None).
    width: float | None
    discrete: bool

    @classmethod
    def of(cls, rows: Records) -> "Schedule":
        rows = rows.counted()
        binned, exact = rows.is_censored, rows.low[~rows.is_censored]
        low, high = rows.low[binned] - rows.discrete, rows.high[binned]
        edges = np.unique(np.r_[-math.inf, low, high, math.inf])
        # Ends that were computed, such as x + 0.05 and the next x - 0.05, differ by rounding.
        widths = (high - low)[np.isfinite(high - low)]
        if len(widths):
            edges = edges[np.r_[True, np.diff(edges) > 1e-6 * widths.min()]]
        first, last = (edges.searchsorted(each, "right") - 1 for each in (low, high))
        is_gap = np.bincount(first, minlength=len(edges) - 1) == 0
        bins = edges.searchsorted(exact) - 1
        inside = ~is_gap[bins] & (rows.discrete | (exact < edges[bins + 1]))
        if (last != first + 1).any() or inside.any():
            raise ModelError(
                "The rows' intervals overlap, so they share no schedule of ends by which to bin "
                "simulated values. The profile interval, which is the default of `ci`, needs no "
                "simulation. If every interval is open on the same side, write `right(...)` or "
                "`left(...)`."
            )
        width = 0.0 if len(exact) else _grid_width(edges[1:-1], widths)
        return cls(edges, is_gap, width, rows.discrete)

    def bins(self, values: Floats) -> list[Floats]:
        """The lower and upper ends that are recorded for these values."""
        place = (self.edges.searchsorted(values) - 1).clip(0, len(self.is_gap) - 1)
        low, high, in_gap = self.edges[place], self.edges[place + 1], self.is_gap[place]
        if self.width == 0:
            low, high = (
                np.where(in_gap, values - self.discrete, low),
                np.where(in_gap, values, high),
            )
        elif self.width is not None:
            top = self.edges[1] + self.width * np.ceil((values - self.edges[1]) / self.width)
            low, high = np.where(in_gap, top - self.width, low), np.where(in_gap, top, high)
        return [low + self.discrete, high]


def _grid_width(edges: Floats, widths: Floats) -> float | None:
    """The width of the bins, if they are cells of one even grid, as rounding makes them."""
    if len(widths) and np.ptp(widths) <= 1e-6 * (width := float(widths.mean())):
        steps = (edges - edges[0]) / width
        if abs(steps - steps.round()).max() < 1e-3:
            return width
    return None
