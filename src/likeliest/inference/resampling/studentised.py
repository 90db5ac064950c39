"""The studentised bootstrap interval, on a scale that keeps it within the quantity's range."""

import math
from dataclasses import dataclass

import numpy as np

from ...fitting import Solution
from ...kernel import Floats
from ..estimates import quantity_at
from ..quantities.reading import Given

_PROBES = 200


def studentised_ends(
    scale: "Scale", value: float, error: float, values: Floats, errors: Floats, tail: float
) -> Floats:
    """From the estimate and its error, and those of the refits. Without errors, the percentiles."""
    with np.errstate(all="ignore"):
        centre, unit = scale.to(value), error * scale.slope(value)
        moves = scale.to(values) - centre
        pivots = moves / (errors * scale.slope(values))
        # A refit on a boundary has no error, and counts as beyond all others on its side.
        lost = ~np.isfinite(pivots)
        if not 0 < unit < math.inf or lost.mean() > tail / 2:
            return order_statistics(values, tail)
        pivots[lost] = np.copysign(math.inf, moves[lost])
        return scale.back(centre - unit * order_statistics(pivots, tail))[::-1]


def order_statistics(values: Floats, tail: float) -> Floats:
    """The order statistics that leave at most this probability outside each of them."""
    rank = max(1, math.floor((len(values) + 1) * tail + 1e-9))
    return np.sort(values)[[rank - 1, -rank]]


@dataclass(frozen=True)
class Scale:
    """Takes a range to the whole line: by a logarithm for one finite end, a logit for two."""

    low: float
    high: float

    @classmethod
    def of(cls, solution: Solution, expression: str, given: Given, seen: Floats) -> "Scale":
        """A parameter's own range. Any other quantity is tried far and wide, for 0 and ±1."""
        model = solution.problem.model
        if expression in model.names:
            parameter = model.parameters[model.names.index(expression)]
            return cls(parameter.low, parameter.high)
        quantity = quantity_at(model, solution.verdict, expression, given)
        seen = np.append(seen, quantity.values(_far_and_wide(solution.simplest)))
        least, most = np.nanmin(seen), np.nanmax(seen)
        low = 0 if least >= 0 else -1 if least >= -1 and most <= 1 else -math.inf
        return cls(low, 0 if most <= 0 else 1 if most <= 1 and low > -math.inf else math.inf)

    def _distances(self, x: Floats | float) -> list[tuple[int, Floats]]:
        ends = (1, self.low), (-1, self.high)
        return [(sign, sign * np.subtract(x, end)) for sign, end in ends if math.isfinite(end)]

    def to(self, x: Floats | float) -> Floats:
        parts = [sign * np.log(distance) for sign, distance in self._distances(x)]
        return np.sum(parts, axis=0) if parts else np.asarray(x)

    def slope(self, x: Floats | float) -> Floats:
        parts = [1 / distance for _, distance in self._distances(x)]
        return np.sum(parts, axis=0) if parts else np.ones(())

    def back(self, y: Floats) -> Floats:
        if self.high == math.inf:
            return y if self.low == -math.inf else self.low + np.exp(y)
        if self.low == -math.inf:
            return self.high - np.exp(-y)
        return self.low + (self.high - self.low) / (1 + np.exp(-y))


def _far_and_wide(solution: Solution) -> Floats:
    """Values of the parameters, inside their ranges and up to many errors from the estimate."""
    problem, rng = solution.problem, np.random.default_rng(0)
    thetas = np.tile(solution.theta, (_PROBES, 1))
    errors = solution.errors
    for k in np.flatnonzero(~problem.request.is_fixed):
        each, value = problem.model.parameters[k], solution.theta[k]
        scale, steps = Scale(each.low, each.high), rng.standard_normal(_PROBES)
        with np.errstate(all="ignore"):
            reach = np.fmax(10 * errors[k] * scale.slope(value), abs(value * scale.slope(value)))
            thetas[:, k] = scale.back(scale.to(value) + reach * steps)
    return thetas
