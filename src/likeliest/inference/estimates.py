"""The estimate of any function of the parameters, by invariance, with its delta-method error."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from ..errors import FitError, ModelError, listing
from ..fitting import Solution, Solutions, Verdict, solve
from ..fitting.climbs import place
from ..fitting.smoothing import ascend
from ..formatting import rounded
from ..model import Model
from .calibration import delta_errors
from .quantities.quantity import Quantity, compiled, compiled_at_limit
from .quantities.reading import Given, Reading, read


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """Numbers for one fit, and arrays for many. `se` is NaN where no standard error holds."""

    expression: str
    value: Any
    se: Any

    def to_dict(self) -> dict[str, Any]:
        value, se = np.asarray(self.value).tolist(), np.asarray(self.se).tolist()
        return {"expression": self.expression, "value": value, "se": se}

    def __repr__(self) -> str:
        if np.ndim(self.value):
            return f"Estimates of {self.expression!r} in {len(self.value):,} samples"
        value, error = rounded(self.value, self.se)
        return f"Estimate of {self.expression!r}: {value} (se {error})"


def estimate(solution: Solution, expression: str, given: Given = None) -> Estimate:
    if solution.verdict.status == "failed":
        raise FitError(solution.verdict.message)
    require_existing(solution, expression, given)
    found = estimate_many(as_batch(solution), expression, given)
    return Estimate(expression, float(found.value[0]), float(found.se[0]))


def require_existing(solution: Solution, expression: str, given: Given) -> None:
    model = solution.problem.model
    if not (isinstance(expression, str) and expression in model.names):
        quantity_at(model, solution.verdict, expression, given).at(solution.simplest.theta)


def estimate_many(solutions: Solutions, expression: str, given: Given = None) -> Estimate:
    """NaN for a sample that failed, or in which the quantity does not exist."""
    model = solutions.problem.model
    compiled(model, expression, given)  # a fault in the text is an error even if all failed
    value, se = np.full((2, solutions.problem.count), np.nan)
    for verdict, samples in solutions.by_verdict().items():
        if verdict.status == "failed":
            continue
        quantity = quantity_at(model, verdict, expression, given)
        own = positions(model, verdict.limit or model)
        value[samples], slopes = quantity.gradients(solutions.theta[samples][:, own])
        if not (quantity.is_stepped or lacking_errors(model, verdict, expression, given)):
            used = own[quantity.used]
            covariance = solutions.triangle[samples[:, None, None], place(used[:, None], used)]
            se[samples] = delta_errors(slopes, covariance)
    return Estimate(expression, value, np.where(np.isfinite(value), se, np.nan))


def at_maximum(solution: Solution) -> Solution:
    """The fit from before any correction of its bias."""
    if solution.basis != "corrected":
        return solution
    climbs = ascend(solution.problem, solution.theta[None])
    if not abs(climbs.loglik[0] - solution.loglik) < 1e-5 + 1e-11 * abs(solution.loglik):
        return solve(solution.problem)[0]  # no climb ends on an edge of the support
    return replace(solution, theta=climbs.theta[0], triangle=climbs.covariance[0], basis="observed")


def as_batch(solution: Solution) -> Solutions:
    theta, triangle, loglik = solution.theta[None], solution.triangle[None], [solution.loglik]
    verdicts = np.full(1, solution.verdict, object)
    return Solutions(solution.problem, theta, np.array(loglik), triangle, verdicts)


@lru_cache(maxsize=256)
def positions(model: Model, simpler: Model) -> np.ndarray:
    """Where the simpler model's parameters stand among the model's."""
    return np.array([model.names.index(name) for name in simpler.names], int)


def lacking_errors(model: Model, verdict: Verdict, text: str, given: Given) -> list[str]:
    """The parameters without a standard error on which a quantity depends."""
    if not verdict.without_errors:
        return []
    names = (verdict.limit or model).names
    used = {names[k] for k in quantity_at(model, verdict, text, given).used}
    edges = dict.fromkeys((*verdict.pinned, *verdict.irregular))
    return [
        *named_limits(read(model, text), verdict.limits),
        *(name for name in edges if name in used),
    ]


def quantity_at(model: Model, verdict: Verdict, text: str, given: Given) -> Quantity:
    """The quantity in the parameters of the model that a fit came down to."""
    if verdict.limit is None:
        return compiled(model, text, given)
    return quantity_in_limit(model, verdict.limit, verdict.limits, text, given)


def quantity_in_limit(
    model: Model, simpler: Model, limits: Mapping[str, float], text: str, given: Given
) -> Quantity:
    """A parameter that runs to a limit has that value, whatever role its name has in `simpler`."""
    whole = compiled(model, text, given)
    if not whole.reading.calls:
        return compiled_at_limit(whole, simpler, limits)
    if named := named_limits(whole.reading, limits):
        raise ModelError(
            f"`{text}` mixes the population with {listing(named)}, which the data allow to run "
            "to a limit. Ask for the parts one by one."
        )
    kept = {name: value for name, value in (given or {}).items() if name in simpler.covariates}
    return compiled(simpler, text, kept)


def named_limits(reading: Reading, limits: Mapping[str, float]) -> list[str]:
    return [name for name in limits if name in reading.names]
