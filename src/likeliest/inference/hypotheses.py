"""Likelihood-ratio, Wald and score tests."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ..errors import Error, FitError, ModelError, listing
from ..fitting import Solution
from ..fitting.climbs import unpacked
from ..kernel import Floats
from .calibration import chi_square_tail, require_calibrated
from .ends.change import Gaps, moving_change
from .estimates import at_maximum, estimate, quantity_at
from .information.total import expected_information
from .intervals import choose, no_standard_error
from .nulls import nesting
from .nulls.maximum import Null, maximum_under, read_null
from .quantities.angles import periods
from .quantities.reading import Given

_TITLES = {"lr": "Likelihood-ratio", "wald": "Wald", "score": "Score"}


@dataclass(frozen=True, repr=False)
class Test:
    __test__ = False  # for pytest, in a user's test module

    null: str
    method: str
    statistic: float
    #: Of the chi-square. If the null is `on_edge`, the law is an even mixture with one fewer.
    df: int
    on_edge: bool
    pvalue: float

    @property
    def distribution(self) -> str:
        """The statistic's law under the null, in words."""
        if self.on_edge:
            return f"half chi-square({self.df - 1}), half chi-square({self.df})"
        return f"chi-square({self.df})"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"distribution": self.distribution}

    def __repr__(self) -> str:
        return (
            f"{_TITLES[self.method]} test of {self.null!r}: statistic {self.statistic:.5g} "
            f"against {self.distribution}, p = {self.pvalue:.4g}"
        )


def test(
    solution: Solution, null: Mapping[str, float] | Solution, method: str | None = None,
    given: Given = None,
) -> Test:  # fmt: skip
    method = choose(solution, method, tuple(_TITLES))
    if isinstance(null, Solution):
        nesting.require_same_data(solution.problem, null.problem)
        if (values := _further_fixed(solution, null)) is None:
            return _nested(at_maximum(solution), at_maximum(null), method)
        null = values
    stated = read_null(solution, null, given)
    words = ", ".join(f"{text} = {value:g}" for text, value in null.items())
    if stated.edges and method != "lr":
        raise ModelError(
            f"{words!r} is on an edge of the model, where only the likelihood ratio holds."
        )
    if method == "wald":
        return _result(words, method, _wald(solution, null, given), stated.df, 0)
    solution = at_maximum(solution)
    attained = _attained(solution, stated, method)
    restricted = maximum_under(solution, stated)
    if restricted is None:
        return _result(words, method, math.inf, stated.df + attained, stated.edges)
    _require_visible_change(restricted, words)
    if stated.limit and restricted.verdict.irregular:
        raise ModelError(f"No chi-square holds at {words!r}. {restricted.verdict.remarks}")
    statistic = _ratio(solution, restricted) if method == "lr" else _score(solution, restricted)
    others = stated.edges and restricted.verdict.status == "boundary" and statistic > 0
    return _result(words, method, statistic, stated.df + attained, stated.edges + bool(others))


def _require_visible_change(restricted: Solution, null: str) -> None:
    """A null without a step leaves the fit free to pick the best of many places by chance."""
    if (position := moving_change(restricted.problem)) is not None:
        heights = Gaps.of(restricted.problem).solved.loglik
        if len(heights) > 1 and (abs(heights - restricted.loglik) < 1e-6).all():
            raise ModelError(
                f"Under {null!r}, the data say nothing about "
                f"`{restricted.problem.model.names[position]}`, so no chi-square holds. Fix it at "
                "a place chosen beforehand, or compare the models' BIC."
            )


def _result(null: str, method: str, statistic: float, df: int, edges: int) -> Test:
    if edges > 1:
        raise ModelError(
            f"{null!r} lies on several edges of the model at once, where no standard law holds. "
            "Test one at a time, with the other held by `fixed=` or left out of the model."
        )
    tails = [chi_square_tail(statistic, df - k) for k in range(edges + 1)]
    return Test(null, method, statistic, df, bool(edges), sum(tails) / len(tails))


def _further_fixed(larger: Solution, simpler: Solution) -> dict[str, float] | None:
    """If the simpler fit is of the same model with more parameters fixed: those."""
    one, other = larger.problem, simpler.problem
    if one.model.text != other.model.text or one.model.names != other.model.names:
        return None
    shared, more = one.request.is_fixed, other.request.is_fixed & ~one.request.is_fixed
    same = other.request.is_fixed[shared] & (other.request.values == one.request.values)[shared]
    if not (more.any() and same.all()):
        return None
    if not all(map(np.array_equal, one.rows.columns, other.rows.columns)):
        return None
    return {one.model.names[k]: float(other.request.values[k]) for k in np.flatnonzero(more)}


def _nested(larger: Solution, simpler: Solution, method: str) -> Test:
    if method != "lr":
        raise Error(
            "Fits of two models are compared by the likelihood ratio. Else name the values."
        )
    sizes = [int((~each.problem.request.is_fixed).sum()) for each in (larger, simpler)]
    if sizes[0] <= sizes[1]:
        raise ModelError(
            f"The simpler fit must have fewer free parameters, but has {sizes[1]} to this one's "
            f"{sizes[0]}. Call `test` on the larger fit, or compare their AIC."
        )
    if irregular := simpler.verdict.irregular:
        raise ModelError(
            f"No chi-square holds: the simpler model is not regular in {listing(irregular)}."
        )
    edges, text = nesting.edges_of_null(larger, simpler), simpler.problem.model.text
    return _result(text, method, _ratio(larger, simpler), sizes[0] - sizes[1], edges)


def _attained(solution: Solution, null: Null, method: str) -> int:
    """The ends of the support among the null's parameters. Each has 2 degrees of freedom."""
    verdict, model = solution.verdict, solution.problem.model
    if not verdict.irregular:
        return 0
    names = (verdict.limit or model).names
    quantities = (quantity_at(model, verdict, text, null.given) for text in null.expressions)
    used = [names[k] for each in quantities for k in each.used]
    require_calibrated(verdict, [*null.parameters, *used], "test")
    attained = [name for name in null.parameters if name in verdict.irregular]
    within = [name for name in used if name in verdict.irregular]
    if within or (attained and (method != "lr" or null.edges or verdict.limit)):
        raise ModelError(
            f"{listing(within or attained)} is an end of the support. Test it by the likelihood "
            "ratio, as a parameter alone, or see whether `ci` holds the value."
        )
    return len(attained)


def _ratio(solution: Solution, restricted: Solution) -> float:
    gain = solution.loglik - restricted.loglik
    if gain < -1e-5 - 1e-11 * abs(solution.loglik):
        raise FitError(
            "The likelihood is higher under the null than at this fit, which is so only a local "
            "maximum. Fit again, with a `start` near the null."
        )
    return 2 * gain if gain > 1e-9 + 1e-14 * abs(solution.loglik) else 0.0


def _wald(solution: Solution, null: Mapping[str, float], given: Given) -> float:
    model, simplest, gaps, slopes = solution.problem.model, solution.simplest, [], []
    for text, value in null.items():
        if not (found := estimate(solution, text, given)).se > 0:
            raise no_standard_error(solution, text, given, "Wald test")
        gap = found.value - value
        if text in model.names and (period := periods(model).get(model.names.index(text))):
            gap = math.remainder(gap, period)
        gaps.append(gap)
        slopes.append(quantity_at(model, solution.verdict, text, given).at(simplest.theta)[1])
    covariance = unpacked(simplest.triangle, len(simplest.theta))
    jacobian = np.where(covariance.any(axis=0), slopes, 0)
    complaint = f"The estimates of {listing(null)} do not vary independently, so test fewer."
    return _quadratic(np.array(gaps), jacobian @ covariance @ jacobian.T, complaint)


def _score(solution: Solution, restricted: Solution) -> float:
    """With the expected information, or where the model has none, the observed."""
    null = restricted.simplest
    if set(null.verdict.irregular) - set(null.verdict.pinned):
        raise ModelError("Under the null the model is not regular. Use the likelihood ratio.")
    problem, theta, model = null.problem, null.theta, null.problem.model
    fixed = np.compress(solution.problem.request.is_fixed, solution.problem.model.names)
    free = ~np.isin(model.names, [*fixed, *restricted.verdict.pinned])
    _, (score,), (hessian,) = problem.jets(theta[None])
    try:
        information = expected_information(model, theta, problem.table, free, problem.weights)
    except ModelError:
        information = -hessian[np.ix_(free, free)]
    complaint = "The information under the null is not positive definite. Use the likelihood ratio."
    return _quadratic(score[free], information, complaint)


def _quadratic(vector: Floats, matrix: Floats, complaint: str) -> float:
    """The vector's squared length in the metric of the matrix's inverse."""
    if np.isfinite(matrix).all() and (matrix.diagonal() > 0).all():
        scale = np.sqrt(matrix.diagonal())
        sizes, directions = np.linalg.eigh(matrix / scale / scale[:, None])
        if sizes[0] > 1e-13:
            return float((((vector / scale) @ directions) ** 2 / sizes).sum())
    raise ModelError(complaint)
