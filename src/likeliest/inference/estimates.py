"""The estimate of any function of the parameters, by invariance, with its delta-method error."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ..errors import FitError, ModelError, listing
from ..expression import number, substitute, symbol
from ..fitting import Solution, Solutions, Verdict
from ..fitting.climbs import unpacked
from ..model import Model
from .quantities import Given, Quantity, compiled

_OF_POPULATION = re.compile(r"\b(mean|std|quantile|cdf|sf)\s*\(")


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
        return f"Estimate of {self.expression!r}: {self.value:.7g} (se {self.se:.5g})"


def estimate(solution: Solution, expression: str, given: Given = None) -> Estimate:
    if solution.verdict.status == "failed":
        raise FitError(solution.verdict.message)
    found = estimate_many(as_batch(solution), expression, given)
    value, verdict = float(found.value[0]), solution.verdict
    if math.isnan(value):
        quantity = quantity_at(solution.problem.model, verdict, expression, given)
        quantity.at(solution.simplest.theta)  # raises the reason
    return Estimate(expression, value, float(found.se[0]))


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
            covariance = unpacked(solutions.triangle[samples], len(model.names))
            covariance = covariance[:, used[:, None], used]
            with np.errstate(all="ignore"):
                slopes = np.where(covariance.any(axis=2), slopes, 0)
                se[samples] = np.sqrt(np.einsum("ni,nij,nj->n", slopes, covariance, slopes))
    return Estimate(expression, value, np.where(np.isfinite(value), se, np.nan))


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
    return [*_named(text, verdict.limits), *(name for name in edges if name in used)]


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
    if not _OF_POPULATION.search(text):
        return _with_values(whole, simpler, tuple(limits.items()))
    if named := _named(text, limits):
        raise ModelError(
            f"`{text}` mixes the population with {listing(named)}, which the data allow to run "
            "to a limit. Ask for the parts one by one."
        )
    kept = {name: value for name, value in (given or {}).items() if name in simpler.covariates}
    return compiled(simpler, text, kept)


@lru_cache(maxsize=256)
def _with_values(whole: Quantity, model: Model, values: tuple[tuple[str, float], ...]) -> Quantity:
    (formula,) = substitute([whole.formula], {symbol(name): number(x) for name, x in values})
    return Quantity(model, whole.text, formula)


def _named(text: str, names: Mapping[str, float]) -> list[str]:
    return [name for name in names if re.search(rf"(?<![\w.]){re.escape(name)}(?![\w(])", text)]
