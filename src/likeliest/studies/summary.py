"""From estimates to a study's rows: each figure, and its Monte Carlo error."""

import math
from typing import Any

import numpy as np

from ..expression import column
from ..kernel import Floats, evaluate
from ..special import normal_cdf
from .plan import CORRECTED, MLE, Target
from .run import Outcome

Row = dict[str, Any]
_Z = column(("standardised",))
_CDF = normal_cdf(_Z)


def rows_of(outcome: Outcome) -> list[Row]:
    case, found, rows = outcome.case, outcome.estimates, []
    for (estimator, name), values in found.values.items():
        target, usable = outcome.targets[name], ~np.isnan(values)
        errors = errors_of(values, target)
        covered = found.covered[name][usable] if estimator == MLE else np.empty(0)
        row: Row = {"estimator": estimator, "target": name, "n": case.n, "at": case.setting}
        with np.errstate(all="ignore"):
            figures = _figures(errors, target, covered, case.options.epsilon)
        row |= {"truth": target.truth, **{key: float(value) for key, value in figures.items()}}
        row["boundary"] = int(found.on_boundary.sum()) if estimator in (MLE, CORRECTED) else 0
        row["failures"], row["replications"] = len(values) - len(errors), len(values)
        rows.append(row)
    return rows


def errors_of(values: Floats, target: Target) -> Floats:
    """Estimate less truth, in rising order, without the failures."""
    errors = values[~np.isnan(values)] - target.truth
    errors.sort()
    return errors


def standardised(errors: Floats, target: Target) -> Floats:
    """By the bound, or with none, by the errors' own mean and spread."""
    if target.crlb > 0:
        return errors / math.sqrt(target.crlb)
    with np.errstate(all="ignore"):
        return (errors - _mean(errors)[0]) / np.sqrt(_variance(errors)[0])


def misses(errors: Floats, epsilon: float) -> tuple[float, float]:
    """The share of errors of at least epsilon, and its Monte Carlo error."""
    # Estimates from counts land exactly on epsilon, but for rounding.
    return _mean(abs(errors) >= epsilon * (1 - 1e-6))


def _figures(
    errors: Floats, target: Target, covered: np.ndarray, epsilon: float | None
) -> dict[str, float]:
    mse, mse_se = np.array(_mean(errors**2))
    pairs = {
        "bias": _mean(errors),
        "variance": _variance(errors),
        "mse": (mse, mse_se),
        "crlb": (target.crlb,),
        "efficiency": (target.crlb / mse, target.crlb / mse * (mse_se / mse)),
        # A fit that gives no interval has not caught the truth.
        "coverage": _mean(covered == 1) if (covered >= 0).any() else (math.nan, math.nan),
        "normality": _distance_from_normal(standardised(errors, target)),
        "median_bias": _median(errors),
    }
    if epsilon is not None:
        pairs["exceeds"] = misses(errors, epsilon)
        pairs["chebyshev"] = mse / epsilon / epsilon, mse_se / epsilon / epsilon
    return {
        name + suffix: value
        for name, pair in pairs.items()
        for suffix, value in zip(("", "_se"), pair, strict=False)
    }


def _mean(values: np.ndarray) -> tuple[float, float]:
    if not len(values):
        return math.nan, math.nan
    return values.mean(), np.sqrt(values.var() / np.float64(len(values) - 1))


def _variance(errors: Floats) -> tuple[float, float]:
    if np.isinf(errors).any():
        return math.inf, math.nan
    return _mean((errors - _mean(errors)[0]) ** 2)


def _median(ordered: Floats) -> tuple[float, float]:
    """Its error is read off the order statistics that lie two binomial errors to each side."""
    if not (count := len(ordered)):
        return math.nan, math.nan
    low, high, reach = (count - 1) // 2, count // 2, math.isqrt(count)
    spread = ordered[min(high + reach, count - 1)] - ordered[max(low - reach, 0)]
    return (ordered[low] + ordered[high]) / 2, spread / 4 if count > 1 else math.nan


def _distance_from_normal(ordered: Floats) -> tuple[float, float]:
    """Kolmogorov's. Its error is the largest that an empirical CDF has at any point."""
    if not (count := len(ordered)) or np.isnan(ordered).any():
        return math.nan, math.nan
    middles = (np.arange(count) + 0.5) / count
    gaps = abs(evaluate([_CDF], {_Z: ordered})[0] - middles)
    return gaps.max() + 0.5 / count, 0.5 / math.sqrt(count)
