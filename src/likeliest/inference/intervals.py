"""Confidence intervals for any function of the parameters."""

import math

import numpy as np

from ..errors import Error, FitError, ModelError, listing, suggest
from ..fitting import Problem, Solution, Solutions
from ..kernel import Floats
from .calibration import normal_point
from .ends.levels import ends_at_level
from .ends.region import subset
from .estimates import (
    Estimate,
    as_batch,
    at_maximum,
    estimate,
    estimate_many,
    lacking_errors,
    require_existing,
)
from .quantities.quantity import Given, Quantity, compiled
from .resampling.bootstrap import bootstrap_interval


def interval(
    solution: Solution, expression: str, level: float = 0.95, method: str | None = None,
    given: Given = None, replications: int = 1999, seed: int | None = 0,
) -> tuple[float, float]:  # fmt: skip
    normal_point(level)
    method = choose(solution, method, ("profile", "wald", "bootstrap"))
    if method == "profile":
        return _profile_interval(at_maximum(solution), expression, level, given)
    found = estimate(solution, expression, given)
    if method == "bootstrap":
        peak = at_maximum(solution)
        return bootstrap_interval(peak, expression, level, given, replications, seed)
    if math.isnan(found.se):
        raise no_standard_error(solution, expression, given, "Wald interval")
    half = normal_point(level) * found.se
    if _has_levelled(solution.problem, found, given):
        raise ModelError(
            f"No Wald interval holds for `{expression}`, which has levelled off at "
            f"{found.value:g} and has no slope to speak of. Use the profile interval."
        )
    return found.value - half, found.value + half


def intervals(
    solutions: Solutions, expression: str, level: float = 0.95, method: str | None = "profile",
    given: Given = None,
) -> tuple[Floats, Floats]:  # fmt: skip
    """Each sample's ends. They are NaN wherever `interval` would refuse that sample."""
    z, method = normal_point(level), _known(method or "profile", ("profile", "wald"))
    found = estimate_many(solutions, expression, given)
    if method == "wald":
        half = np.where(_has_levelled(solutions.problem, found, given), np.nan, z * found.se)
        return found.value - half, found.value + half
    require_smooth(compiled(solutions.problem.model, expression, given))
    ends = np.full((solutions.problem.count, 2), np.nan)
    for verdict, samples in solutions.by_verdict().items():
        if len(samples := samples[~np.isnan(found.value[samples])]):
            try:
                ends[samples] = ends_at_level(
                    subset(solutions, samples), verdict, expression, level, given
                )
            except ModelError:  # no calibration holds under this verdict
                continue
    return ends[:, 0], ends[:, 1]


def choose(solution: Solution, method: str | None, methods: tuple[str, ...]) -> str:
    """The first method by default. With sandwich errors, only Wald's holds."""
    if solution.basis != "sandwich":
        return methods[0] if method is None else _known(method, methods)
    if method is not None and _known(method, methods) != "wald":
        raise Error(
            f'method="{method}" takes the model to be true, so it cannot use sandwich errors. '
            'Use method="wald", or ask the fit from before `robust()`.'
        )
    return "wald"


def require_smooth(quantity: Quantity) -> None:
    if quantity.is_stepped:
        raise ModelError(
            f"`{quantity.text}` moves in steps for counts, so it has no profile or standard error. "
            'Use `ci` with method="bootstrap", or ask for `cdf(x)`.'
        )


def no_standard_error(solution: Solution, expression: str, given: Given, what: str) -> ModelError:
    model, verdict = solution.problem.model, solution.verdict
    require_smooth(compiled(model, expression, given))
    names = lacking_errors(model, verdict, expression, given)
    cause = f"it depends on {listing(names)}. {verdict.remarks}" if names else "it has no slope."
    return ModelError(
        f"No {what} holds for `{expression}`, which has no standard error: {cause} Use the "
        "likelihood ratio, as `ci` and `test` do by default."
    )


def _has_levelled(problem: Problem, found: Estimate, given: Given) -> np.ndarray:
    """Whether a tail or the like is so close to 0 or 1 that rounding takes all of its error."""
    is_point = np.equal(found.value + found.se, found.value)
    if not is_point.any():
        return is_point
    quantity = compiled(problem.model, found.expression, given)
    return is_point & quantity.has_levelled(found.value, problem.request.is_fixed)


def _known(method: str, methods: tuple[str, ...]) -> str:
    if method not in methods:
        raise Error(f"{method!r} is not a method here.{suggest(str(method), methods)}")
    return method


def _require_slope(solution: Solution, expression: str, given: Given) -> None:
    found = estimate(solution, expression, given)
    if found.se <= 1e-13 * abs(found.value) + 1e-140 or found.se > 1e140 or math.isinf(found.value):
        raise FitError(
            f"The profile interval for `{expression}` could not be verified: at {found.value:g}, "
            "its slope is too small or too large for floating point. Ask for each `cdf` or `sf` "
            "alone, or for the quantity's logarithm, or in other units."
        )


def _profile_interval(
    solution: Solution, expression: str, level: float, given: Given
) -> tuple[float, float]:
    require_smooth(compiled(solution.problem.model, expression, given))
    require_existing(solution, expression, given)
    ends = ends_at_level(as_batch(solution), solution.verdict, expression, level, given)
    ((low, high),) = ends.tolist()
    if not low <= high:
        _require_slope(solution, expression, given)
        raise FitError(
            f"The {'lower' if math.isnan(low) else 'upper'} end of the profile interval for "
            f"`{expression}` could not be verified: on the way there, the likelihood has no clear "
            'maximum, or a higher one than the fit\'s. Use method="bootstrap".'
        )
    return low, high
