"""The parametric bootstrap: intervals, and the bias where no formula gives it."""

import math
from collections.abc import Callable

import numpy as np

from ...errors import Error, FitError, ModelError, listing
from ...fitting import Solution, Solutions
from ...kernel import Floats
from ..calibration import normal_point
from ..ends.change import moving_change
from ..ends.held import hold, off_bounds, spreads
from ..ends.levels import ends_at_fall
from ..ends.region import anchors_of
from ..estimates import Estimate, as_batch, estimate, estimate_many, lacking_errors
from ..quantities.quantity import compiled
from ..quantities.reading import Given
from ..sampling.replicates import MOST_REPLICATIONS, Replicates
from ..truth import whole_number
from .studentised import Scale, order_statistics, studentised_ends

#: With more failed refits than this share, those that remain no longer stand for the rest.
_MOST_FAILED = 0.1
_SPREAD = "quantile(0.75) - quantile(0.25)"
_BIAS_REPLICATIONS = 2000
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
    by_spread = bool(lacking) and set(model.covariates) <= set(given or ())
    by_root = _needs_root(solution, found, given, normal_point(level))
    error = estimate(solution, _SPREAD, given).value if by_spread else 1 if lacking else found.se

    def measure(solutions: Solutions) -> Floats:
        each = estimate_many(solutions, expression, given)
        errors = np.ones_like(each.se) if lacking else each.se
        errors = estimate_many(solutions, _SPREAD, given).value if by_spread else errors
        roots = _roots(solution, found, solutions, each, given) if by_root else each.se * np.nan
        return np.column_stack([each.value, errors, roots])

    values, errors, roots = _measured(solution, measure, replications, seed).T
    if absent := int(np.isnan(values).sum()):
        raise ModelError(
            f"`{expression}` does not exist in {absent:,} of the refitted samples, so it has no "
            "bootstrap interval. Use the profile interval, the default of `ci`."
        )
    if not np.isnan(roots).any():
        high, low = (
            _end_at(solution, expression, given, root) for root in order_statistics(roots, tail)
        )
        if low <= high:
            return low, high
    scale = Scale.of(solution, expression, given, np.append(values, found.value))
    low, high = studentised_ends(scale, found.value, error, values, errors, tail).tolist()
    return low, high


def _needs_root(solution: Solution, found: Estimate, given: Given, z: float) -> bool:
    """It costs a second climb in each replicate, which a nearly quadratic profile can spare."""
    is_regular = not solution.verdict.irregular and moving_change(solution.problem) is None
    is_costly = compiled(solution.problem.model, found.expression, given).is_costly
    if is_costly or not (found.se > 0 and is_regular):
        return False
    (ends,) = ends_at_fall(as_batch(solution), found.expression, given, np.array([z * z / 2]))
    return bool((abs(abs(ends - found.value) / (z * found.se) - 1) > _NEARLY_WALD).any())


def _roots(
    truth: Solution, found: Estimate, refits: Solutions, each: Estimate, given: Given
) -> Floats:
    """For each refit, the signed root of the likelihood-ratio statistic at the true value."""
    problem, start = refits.problem, anchors_of(as_batch(truth), np.array([truth.loglik - 0.1]))
    quantity = compiled(problem.model, found.expression, given)
    values, give = (np.full(problem.count, x) for x in (found.value, 1e-3 * found.se**2))
    with np.errstate(all="ignore"):
        starts = off_bounds(truth.problem, start, spreads(truth.problem, start))
        point = hold(
            problem, quantity, values, give, starts.repeat(problem.count, 0), refits.loglik
        )
        fall = np.maximum(refits.loglik - point.extended, 0)
        return np.sign(each.value - found.value) * np.sqrt(2 * fall)


def _end_at(solution: Solution, expression: str, given: Given, root: float) -> float:
    """Where the signed root of the likelihood ratio, which falls from left to right, is `root`."""
    if not math.isfinite(root):
        return math.nan
    fall = np.array([max(root**2 / 2, 1e-8)])
    return float(ends_at_fall(as_batch(solution), expression, given, fall)[0, int(root < 0)])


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
        advice = "The profile interval needs no refits."
        if irregular := solution.verdict.irregular:
            advice = f"Hold some of {listing(irregular)} with `fixed=`, or fit a simpler family."
        raise FitError(
            f"{failures:,} of {replications:,} samples simulated from this fit have no maximum, "
            f"which is too many for the bootstrap to hold. {advice}"
        )
    return found
