"""How far the log-likelihood falls by chance: chi-square laws, and which of them holds."""

from numbers import Real
from statistics import NormalDist

import numpy as np

from ..errors import Error, ModelError, listing
from ..fitting import Solutions, Verdict
from ..fitting.climbs import unpacked
from ..kernel import Floats
from .quantities.quantity import Quantity

#: An edge's error counts for nothing beside a regular one that is this many times as large.
_DWARFED = 5.0
_NORMAL = NormalDist()


def normal_point(level: float) -> float:
    """The z with P(|Z| <= z) = level."""
    if isinstance(level, bool) or not isinstance(level, float | Real) or not 0 < level < 1:
        raise Error(f"`level` is a probability between 0 and 1, such as 0.95, not {level!r}.")
    return -_NORMAL.inv_cdf((1 - level) / 2)


def delta_errors(slopes: Floats, covariance: Floats) -> Floats:
    """The standard error for each row of slopes, which may be too small or large to square."""
    with np.errstate(all="ignore"):
        slopes = np.where(covariance.any(axis=-1), slopes, 0)
        size = abs(slopes).max(axis=1, initial=1e-300)
        slopes = slopes / size[:, None]
        is_shared = covariance.ndim == 2
        moves = slopes @ covariance if is_shared else np.einsum("nij,nj->ni", covariance, slopes)
        return size * np.sqrt(np.einsum("ni,ni->n", moves, slopes))


def chi_square_tail(statistic: float, df: int) -> float:
    from scipy.special import chdtrc

    return float(chdtrc(df, statistic)) if df else float(statistic <= 0)


def require_calibrated(verdict: Verdict, names: list[str], what: str) -> None:
    """Refuse irregular parameters, other than ends of the support that the data attain.

    Those are the only kind that the simpler models at an edge have.
    """
    attained = verdict.irregular if verdict.limit else verdict.pinned
    if lost := [name for name in names if name in verdict.irregular and name not in attained]:
        other = "" if verdict.status == "boundary" else 'try `ci` with method="bootstrap", or '
        raise ModelError(
            f"No {what} holds, because the model is not regular in {listing(lost)} at this fit. "
            f"Instead, {other}hold the irregular part with `fixed=`."
        )


def falls(solved: Solutions, verdict: Verdict, quantity: Quantity, level: float) -> Floats:
    """For each sample, how far below its maximum the profile is at the ends of the interval.

    An end of the support that the data attain costs an exponential amount of log-likelihood,
    which is a chi-square with 2 degrees of freedom. Two ends that err the same way add up.
    """
    problem, regular = solved.problem, normal_point(level) ** 2 / 2
    if not verdict.irregular:
        return np.full(problem.count, regular)
    names = [(verdict.limit or problem.model).names[k] for k in quantity.used]
    require_calibrated(verdict, names, f"profile interval for `{quantity.text}`")
    if not (attained := np.isin(names, verdict.irregular)).any():
        return np.full(problem.count, regular)
    from scipy.special import chdtri

    if verdict.limit:  # the truth may as well lie inside, where the fall is less
        return np.full(problem.count, chdtri(2 * attained.sum(), 1 - level) / 2)
    quantity = quantity.core[0] if quantity.core else quantity
    used, (values, slopes) = quantity.used, quantity.gradients(solved.theta)
    if quantity.margin and (is_outside := np.isinf(values)).any():
        slopes[is_outside] = quantity.margin.jets(solved.theta[is_outside])[1][:, used]
    covariance = unpacked(solved.triangle, solved.theta.shape[1])[:, used[:, None], used]
    with np.errstate(all="ignore"):
        errors = (slopes / problem.jets(solved.theta)[1][:, used])[:, attained]
        spread = delta_errors(slopes, covariance)
    alike = np.maximum((errors > 0).sum(axis=1), (errors < 0).sum(axis=1))
    is_regular = spread > _DWARFED * abs(errors).sum(axis=1)
    return np.where(is_regular | (alike == 0), regular, chdtri(2 * alike, 1 - level) / 2)
