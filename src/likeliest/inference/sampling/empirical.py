"""What the data say about their distribution with no model, after Kaplan, Meier and Turnbull.

SciPy's `ecdf` takes no weights, truncation or intervals, so these are our own.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...errors import ModelError
from ...expression import MINUS_INFINITY, Expr, floor, lift, where
from ...fitting import Problem, Solution
from ...kernel import Floats
from ...model import Model
from ...model.wrappers import Truncated

#: Turnbull's iteration ends when a cycle adds less than this to the log-likelihood of a row.
_SETTLED = 1e-10
_MOST_CYCLES = 500


@dataclass(frozen=True, eq=False)
class Empirical:
    """A CDF that rises to `cdf[k]` between `low[k]` and `x[k]`, which are equal for a jump.

    It ends below 1 where censoring hides the upper tail. Under truncation it is conditional on
    `window`, which encloses every row's.
    """

    method: str
    low: Floats
    x: Floats
    cdf: Floats
    #: The probability below the first step, which left censoring hides.
    start: float
    window: tuple[float, float]

    def to_dict(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    def __repr__(self) -> str:
        return f"Empirical({self.method}, {len(self.x):,} steps)"


@dataclass(frozen=True, eq=False)
class Records:
    """For each row: the range of its value and its truncation window, with all ends included."""

    low: Floats
    high: Floats
    lower: Floats
    upper: Floats
    weights: Floats
    discrete: bool

    @classmethod
    def of(cls, problem: Problem) -> "Records":
        model, window = problem.model, [-math.inf, math.inf]
        columns = problem.values.formulas(value_range(model))
        layer = model.distribution
        while isinstance(layer, Truncated):
            lower, upper = problem.values.formulas([layer.lower, layer.upper])
            window, layer = [np.maximum(window[0], lower), np.minimum(window[1], upper)], layer.base
        weights = 1.0 if problem.weights is None else problem.weights
        low, high, lower, upper, weights = np.broadcast_arrays(*columns, *window, weights)
        return cls(low, high, lower, upper, weights, model.distribution.discrete)

    def counted(self) -> "Records":
        """Without the rows of weight 0."""
        columns = self.low, self.high, self.lower, self.upper, self.weights
        low, high, lower, upper, weights = (each[self.weights > 0] for each in columns)
        return Records(low, high, lower, upper, weights, self.discrete)

    def mirrored(self) -> "Records":
        return Records(-self.high, -self.low, -self.upper, -self.lower, self.weights, self.discrete)

    @property
    def is_censored(self) -> np.ndarray:
        return self.low < self.high

    @property
    def times(self) -> Floats:
        """The last value at which each row is at risk. A count of c or more has outlived c - 1."""
        return self.low - 0.5 * (self.discrete & self.is_censored)


def value_range(model: Model) -> tuple[Expr, Expr]:
    """The least and the most that a row's value can be. An angle is brought into its turn."""
    response, distribution = model.response, model.distribution
    x = response.recorded
    if period := next((a.domain.period for a in distribution.arguments if a.domain.period), None):
        x = x + period * floor(lift(0.5) - x / period)
    if response.kind == "exact":
        return x, x
    low, high = response.ends
    if distribution.discrete:
        low, high = low if low is MINUS_INFINITY else -floor(-low), floor(high)
    return where(response.is_censored, low, x), where(response.is_censored, high, x)


def empirical_cdf(solution: Solution) -> Empirical:
    """Of the response, with its weights, censoring and truncation. Covariates are ignored."""
    noise = solution.problem.model.noise
    if noise and noise.is_complex:
        raise ModelError("Complex values have no order, and so no CDF. Use the residuals.")
    rows = Records.of(solution.problem).counted()
    window = float(rows.lower.min()), float(rows.upper.max())
    exact = ~rows.is_censored
    if (exact | (rows.high == math.inf)).all() and (rows.upper == window[1]).all():
        x, hazard = hazards(rows, exact)
        plain = exact.all() and (rows.lower == window[0]).all()
        cdf = 1 - np.cumprod(1 - hazard)
        return Empirical("empirical" if plain else "Kaplan-Meier", x, x, cdf, 0.0, window)
    if (exact | (rows.low == -math.inf)).all() and (rows.lower == window[0]).all():
        x, hazard = hazards(rows.mirrored(), exact)
        levels = np.r_[1, np.cumprod(1 - hazard)][::-1]
        return Empirical("Kaplan-Meier", -x[::-1], -x[::-1], levels[1:], float(levels[0]), window)
    low, high, masses = turnbull(rows)
    return Empirical("Turnbull", low, high, np.minimum(masses.cumsum(), 1), 0.0, window)


def hazards(rows: Records, ended: np.ndarray, reverse: bool = False) -> tuple[Floats, Floats]:
    """The times at which the flagged rows end, and the share of those at risk that end at each.

    At a tie, failures come before censoring. So in `reverse`, where censoring is the event, the
    rows that fail at a time are no longer at risk at it.
    """
    times, which = np.unique(rows.times, return_inverse=True)
    leaving, ending = (np.bincount(which, w) for w in (rows.weights, rows.weights * ended))
    # A row is at risk only after it enters, unless it is a count or ends on entry.
    entered = np.searchsorted(times, rows.lower, "left" if rows.discrete else "right")
    entering = np.bincount(np.minimum(entered, which), rows.weights, len(times))
    staying = np.maximum((entering - leaving).cumsum(), 0)
    at_risk, kept = staying + (ending if reverse else leaving), ending > 0
    return times[kept], ending[kept] / at_risk[kept]


def turnbull(rows: Records) -> tuple[Floats, Floats, Floats]:
    """The innermost intervals of the rows, and the masses on them that are most likely."""
    low, high = np.maximum(rows.low, rows.lower), np.minimum(rows.high, rows.upper)
    # A continuous value lies above its interval's lower end, so bins that touch do not overlap.
    first = low if rows.discrete else np.where(low < high, np.nextafter(low, math.inf), low)
    # Mass just above a window is not divided among its rows, so a cell may begin there too.
    starts = np.unique(np.r_[first, np.nextafter(rows.upper[rows.upper < high.max()], math.inf)])
    ends = np.unique(np.r_[high, np.nextafter(rows.lower[rows.lower > low.min()], -math.inf)])
    ends = np.unique(ends[ends.searchsorted(starts)])
    starts = starts[starts.searchsorted(ends, "right") - 1]
    spans = np.stack([
        starts.searchsorted(first), ends.searchsorted(high, "right"),
        starts.searchsorted(rows.lower), ends.searchsorted(rows.upper, "right"),
    ])  # fmt: skip
    spans, which = np.unique(spans, axis=1, return_inverse=True)
    masses = _self_consistent(spans, np.bincount(which.ravel(), rows.weights), len(ends))
    shown = np.where(np.isin(starts, low), starts, np.nextafter(starts, -math.inf))
    return shown, ends, masses


def _self_consistent(spans: np.ndarray, weights: np.ndarray, cells: int) -> Floats:
    """Steps of EM and of the iterative convex minorant, in turn, after Wellner and Zhan.

    A row's value and its window each cover a span of cells. `levels` is the CDF between cells.
    """
    from scipy.optimize import isotonic_regression

    shares = weights / weights.sum()

    def chances(levels: Floats) -> Floats:
        return np.maximum(levels[spans[1::2]] - levels[spans[::2]], 1e-100)

    def height(levels: Floats) -> float:
        value, window = chances(levels)
        return float(shares @ np.log(value / window)) if value.min() > 1e-100 else -math.inf

    def at_ends(span: np.ndarray, amounts: Floats, sign: int) -> np.ndarray:
        opening, closing = (np.bincount(end, amounts, cells + 1) for end in span)
        return closing + sign * opening

    def slopes(value: Floats, window: Floats) -> Floats:
        return at_ends(spans[:2], shares / value, -1) - at_ends(spans[2:], shares / window, -1)

    levels, before = np.linspace(0, 1, cells + 1), -math.inf
    for _ in range(_MOST_CYCLES):
        value, window = chances(levels)
        growth = (shares / window).sum() - slopes(value, window).cumsum()[:-1]
        levels = np.r_[0, (np.diff(levels) * np.maximum(growth, 0)).cumsum()]
        levels /= levels[-1]
        if (now := height(levels)) - before < _SETTLED or cells == 1:
            break
        before, (value, window) = now, chances(levels)
        bends = at_ends(spans[:2], shares / value**2, 1)[1:-1] + 1e-12
        aims = levels[1:-1] + slopes(value, window)[1:-1] / bends
        move = np.r_[0, isotonic_regression(aims, weights=bends).x.clip(0, 1), 1] - levels
        trials = (levels + move / 2**halvings for halvings in range(8))
        levels = next((trial for trial in trials if height(trial) > now), levels)
    return np.diff(levels)
