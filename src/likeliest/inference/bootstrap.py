"""The parametric bootstrap: intervals, and the bias where no formula gives it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..errors import Error, FitError, ModelError, listing
from ..fitting import Solution, Solutions
from ..kernel import Floats
from .calibration import normal_point
from .estimates import estimate, estimate_many, lacking_errors, quantity_at
from .quantities import Given
from .replicates import MOST_REPLICATIONS, Replicates
from .truth import whole_number

#: With more failed refits than this share, those that remain no longer stand for the rest.
_MOST_FAILED = 0.1
_SPREAD = "quantile(0.75) - quantile(0.25)"
_BIAS_REPLICATIONS = 2000
_PROBES = 200


def bootstrap_interval(
    solution: Solution, expression: str, level: float = 0.95, given: Given = None,
    replications: int = 1999, seed: int | None = 0,
) -> tuple[float, float]:  # fmt: skip
    """The studentised interval, on a scale that keeps it within the quantity's range.

    Where the model is not regular, the population's spread stands in for the standard error.
    Where neither serves, as for a quantile of counts, it is the percentile interval.
    """
    tail, found = _tail(level, replications), estimate(solution, expression, given)
    model, verdict = solution.problem.model, solution.verdict
    lacking = lacking_errors(model, verdict, expression, given)
    if lacking and verdict.status == "boundary":
        raise ModelError(
            f"No bootstrap interval holds for `{expression}`, since the estimate of "
            f"{listing(lacking)} is on a boundary. Use the profile interval, the default of `ci`."
        )
    by_spread = bool(lacking) and set(model.covariates) <= set(given or ())
    error = estimate(solution, _SPREAD, given).value if by_spread else 1 if lacking else found.se

    def measure(solutions: Solutions) -> Floats:
        each = estimate_many(solutions, expression, given)
        if by_spread:
            return np.column_stack([each.value, estimate_many(solutions, _SPREAD, given).value])
        return np.column_stack([each.value, np.ones_like(each.se) if lacking else each.se])

    values, errors = _measured(solution, measure, replications, seed).T
    if absent := int(np.isnan(values).sum()):
        raise ModelError(
            f"`{expression}` does not exist in {absent:,} of the refitted samples, so it has no "
            "bootstrap interval. Use the profile interval, the default of `ci`."
        )
    scale = _Scale.of(solution, expression, given, np.append(values, found.value))
    with np.errstate(all="ignore"):
        centre, unit = scale.to(found.value), error * scale.slope(found.value)
        moves = scale.to(values) - centre
        pivots = moves / (errors * scale.slope(values))
        # A refit on a boundary has no error, and counts as beyond all others on its side.
        lost = ~np.isfinite(pivots)
        if not 0 < unit < math.inf or lost.mean() > tail / 2:
            low, high = _points(values, tail)
        else:
            pivots[lost] = np.copysign(math.inf, moves[lost])
            high, low = scale.back(centre - unit * _points(pivots, tail))
    return float(low), float(high)


def simulated_bias(solution: Solution, seed: int | None = 0) -> Floats:
    """E[estimate] - truth for each parameter, with the fit taken as the truth."""
    is_regular = not solution.verdict.without_errors

    def errors(solutions: Solutions) -> Floats:
        found = solutions.reported()[0] - solution.theta
        if is_regular:
            # The error's first-order part has mean 0, and nearly all of its variance.
            scores = solutions.problem.jets(np.tile(solution.theta, (len(found), 1)))[1]
            linear = np.nan_to_num(scores) @ solution.covariance
            return np.stack([found, found - linear], axis=1)
        return found[:, None]

    found = _measured(solution, errors, _BIAS_REPLICATIONS, seed)
    if not (finite := np.isfinite(found[:, 0]).all(0)).all():
        names = listing(np.compress(~finite, solution.problem.model.names))
        raise FitError(
            f"The estimate of {names} is infinite in some samples from this fit, so it has no "
            "bias to subtract. `check` shows its median bias."
        )
    # Without the samples that failed, the first-order part no longer has mean 0.
    return found[:, -1 if len(found) == _BIAS_REPLICATIONS else 0].mean(0)


def _tail(level: float, replications: int) -> float:
    normal_point(level)
    tail = (1 - level) / 2
    least = math.ceil(1 / tail - 1 - 1e-9)
    if whole_number(replications, "replications", MOST_REPLICATIONS) < least:
        raise Error(f"At level {level:g}, the bootstrap needs {least:,} `replications` or more.")
    return tail


def _measured(
    solution: Solution, what: Callable[[Solutions], Floats], replications: int, seed: int | None
) -> Floats:
    found, failures = Replicates(solution).measure(what, replications, seed)
    if failures > _MOST_FAILED * replications:
        raise FitError(
            f"{failures:,} of {replications:,} samples simulated from this fit have no maximum, "
            "which is too many for the bootstrap to hold. The profile interval needs no refits."
        )
    return found


def _points(values: Floats, tail: float) -> Floats:
    """The order statistics that leave at most this probability outside each of them."""
    rank = max(1, math.floor((len(values) + 1) * tail + 1e-9))
    return np.sort(values)[[rank - 1, -rank]]


@dataclass(frozen=True)
class _Scale:
    """Takes a range to the whole line: by a logarithm for one finite end, a logit for two."""

    low: float
    high: float

    @classmethod
    def of(cls, solution: Solution, expression: str, given: Given, seen: Floats) -> "_Scale":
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
    errors = np.sqrt(solution.covariance.diagonal())
    for k in np.flatnonzero(~problem.request.is_fixed):
        each, value = problem.model.parameters[k], solution.theta[k]
        scale, steps = _Scale(each.low, each.high), rng.standard_normal(_PROBES)
        with np.errstate(all="ignore"):
            reach = np.fmax(10 * errors[k] * scale.slope(value), abs(value * scale.slope(value)))
            thetas[:, k] = scale.back(scale.to(value) + reach * steps)
    return thetas
