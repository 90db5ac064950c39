"""The parametric bootstrap: intervals, and the bias where no formula gives it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...errors import Error, FitError, ModelError, listing
from ...fitting import Solution, Solutions
from ...kernel import Floats
from ..calibration import delta_errors, normal_point
from ..ends.change import moving_change
from ..ends.held import hold, off_bounds, spreads
from ..ends.levels import ends_at_fall, ends_at_level
from ..ends.region import anchors_of
from ..estimates import Estimate, as_batch, estimate, estimate_many, lacking_errors
from ..quantities.quantity import Quantity, compiled
from ..quantities.reading import Given
from ..sampling.replicates import MOST_REPLICATIONS, Replicates
from ..truth import whole_number
from .studentised import Scale, order_statistics, studentised_ends

#: With more failed refits than this share, those that remain no longer stand for the rest.
_MOST_FAILED = 0.1
_SPREAD = "quantile(0.75) - quantile(0.25)"
_BIAS_REPLICATIONS = 2000
#: A regular model's bias fades beside its error as rows are added, so these many rows are enough.
_BIAS_ROWS, _FEWEST_FOR_BIAS = 4_000_000, 100
#: The share by which each arm of a nearly quadratic profile's interval may differ from Wald's.
_NEARLY_WALD = 0.03


def bootstrap_interval(
    solution: Solution, expression: str, level: float = 0.95, given: Given = None,
    replications: int = 1999, seed: int | None = 0,
) -> tuple[float, float]:  # fmt: skip
    """The profile interval, cut where the simulated law of the likelihood ratio's root says.

    If that is not needed or cannot be had, it is the studentised interval. Where the model is not
    regular, the population's spread stands in for the standard error.
    """
    tail, found = _tail(level, replications), estimate(solution, expression, given)
    model, verdict = solution.problem.model, solution.verdict
    lacking = lacking_errors(model, verdict, expression, given)
    if lacking and verdict.status == "boundary":
        raise ModelError(
            f"No bootstrap interval holds for `{expression}`, since the estimate of "
            f"{listing(lacking)} is on a boundary. Use the profile interval, the default of `ci`."
        )
    quantity = compiled(model, expression, given)
    if _allows_all(solution, quantity, level, given):
        return _whole_range(quantity)
    by_spread = bool(lacking) and set(model.covariates) <= set(given or ())
    by_root = _needs_root(solution, quantity, found, given, normal_point(level))
    tie = _tie(solution, quantity, found) if by_root else None
    error = estimate(solution, _SPREAD, given).value if by_spread else 1 if lacking else found.se

    def measure(solutions: Solutions) -> Floats:
        each = estimate_many(solutions, expression, given)
        errors = np.ones_like(each.se) if lacking else each.se
        errors = estimate_many(solutions, _SPREAD, given).value if by_spread else errors
        with np.errstate(invalid="ignore"):
            moves = each.value - found.value
        roots = _roots(solution, tie, solutions, moves) if tie else each.se * np.nan
        return np.column_stack([each.value, errors, roots])

    values, errors, roots = _measured(solution, measure, replications, seed).T
    if absent := int(np.isnan(values).sum()):
        raise ModelError(
            f"`{expression}` does not exist in {absent:,} of the refitted samples, so it has no "
            "bootstrap interval. Use the profile interval, the default of `ci`."
        )
    if not np.isnan(roots).any():
        cuts = order_statistics(roots, tail)[::-1]
        low, high = _ends_at(solution, quantity, given, cuts).tolist()
        if low <= high:
            return low, high
    scale = Scale.of(solution, expression, given, np.append(values, found.value))
    low, high = studentised_ends(scale, found.value, error, values, errors, tail).tolist()
    if low == high and quantity.has_levelled(low, solution.problem.request.is_fixed):
        raise ModelError(
            f"`{expression}` has levelled off at {low:g} in nearly all refitted samples, so it has "
            "no bootstrap interval. Use the profile interval, the default of `ci`."
        )
    return low, high


def _allows_all(solution: Solution, quantity: Quantity, level: float, given: Given) -> bool:
    """Whether the data allow a denominator to be 0. No spread of refits can stand for that."""
    if quantity.is_stepped or not quantity.reading.divides:
        return False
    try:
        (ends,) = ends_at_level(as_batch(solution), solution.verdict, quantity.text, level, given)
    except ModelError:  # no calibration holds for an irregular fit
        return False
    return tuple(ends) == _whole_range(quantity)


def _whole_range(quantity: Quantity) -> tuple[float, float]:
    low, high = quantity.core[1].range.tolist() if quantity.core else (-math.inf, math.inf)
    return low, high


def _needs_root(
    solution: Solution, quantity: Quantity, found: Estimate, given: Given, z: float
) -> bool:
    """It costs a second climb in each replicate, which a nearly quadratic profile can spare."""
    if quantity.is_costly or solution.verdict.irregular:
        return False
    if moving_change(solution.problem) is not None:
        return False
    if not found.value + found.se > found.value:  # a far tail has a slope only in its core
        is_smooth = quantity.core and not quantity.is_stepped and not solution.verdict.limit
        return bool(is_smooth and _tie(solution, quantity, found).give > 0)
    (ends,) = ends_at_fall(as_batch(solution), found.expression, given, np.array([z * z / 2]))
    return bool((abs(abs(ends - found.value) / (z * found.se) - 1) > _NEARLY_WALD).any())


class _Tie(NamedTuple):
    """The spring that holds a quantity, or its core, at its true value."""

    held: Quantity
    value: float
    give: float
    #: 1 if the quantity rises with what is held, and -1 if it falls.
    sign: int


def _tie(truth: Solution, quantity: Quantity, found: Estimate) -> _Tie:
    if quantity.core is None or truth.verdict.limit:
        return _Tie(quantity, found.value, 1e-3 * found.se * found.se, 1)
    core, link = quantity.core
    (value,), slopes, _ = core.jets(truth.theta[None])
    (error,) = delta_errors(slopes, truth.covariance).tolist()
    return _Tie(core, value, 1e-3 * error * error if math.isfinite(value) else 0, link.sign)


def _roots(truth: Solution, tie: _Tie, refits: Solutions, errors: Floats) -> Floats:
    """For each refit, the signed root of the likelihood-ratio statistic at the true value.

    Its sign is the way that the likelihood pulls the spring, since a pole may lie between the
    truth and the estimate. A parameter is held without a spring, and takes its error's sign.
    """
    problem, start = refits.problem, anchors_of(as_batch(truth), np.array([truth.loglik - 0.1]))
    values, give = (np.full(problem.count, x) for x in (tie.value, tie.give))
    with np.errstate(all="ignore"):
        starts = off_bounds(truth.problem, start, spreads(truth.problem, start))
        point = hold(
            problem, tie.held, values, give, starts.repeat(problem.count, 0), refits.loglik
        )
        fall = np.maximum(refits.loglik - point.extended, 0)
        pull = tie.sign * (point.value - values) * (tie.held.position is None)
        return np.sign(np.where(abs(pull) > 0, pull, errors)) * np.sqrt(2 * fall)


def _ends_at(solution: Solution, quantity: Quantity, given: Given, roots: Floats) -> Floats:
    """Where the signed root of the likelihood ratio, which falls from left to right, has each."""
    ends = np.full(2, np.nan)
    for k in np.flatnonzero(np.isfinite(roots)):
        fall = np.array([max(roots[k] ** 2 / 2, 1e-8)])
        (both,) = ends_at_fall(as_batch(solution), quantity.text, given, fall)
        if quantity.reading.divides and tuple(both) == _whole_range(quantity):
            return both  # what passes a pole comes back from the other side
        ends[k] = both[int(roots[k] < 0)]
    return ends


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

    enough = max(_BIAS_ROWS // solution.problem.table.rows, _FEWEST_FOR_BIAS)
    replications = min(enough, _BIAS_REPLICATIONS) if is_regular else _BIAS_REPLICATIONS
    found = _measured(solution, errors, replications, seed)
    if not (finite := np.isfinite(found[:, 0]).all(0)).all():
        names = listing(np.compress(~finite, solution.problem.model.names))
        raise FitError(
            f"The estimate of {names} is infinite in some samples from this fit, so it has no "
            "bias to subtract. `check` shows its median bias."
        )
    # Without the samples that failed, the first-order part no longer has mean 0.
    return found[:, -1 if len(found) == replications else 0].mean(0)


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
        advice = "The profile interval needs no refits."
        if irregular := solution.verdict.irregular:
            advice = f"Hold some of {listing(irregular)} with `fixed=`, or fit a simpler family."
        raise FitError(
            f"{failures:,} of {replications:,} samples simulated from this fit have no maximum, "
            f"which is too many for the bootstrap to hold. {advice}"
        )
    return found
