"""The order of a curve's like terms, such as two decays or two peaks, which can be exchanged."""

from functools import lru_cache

import numpy as np

from ...expression import Expr, substitute, symbol, terms, walk
from ...likelihood.chain import inner_formulas
from ...model import Model
from ..solutions import OK, Solutions
from .canonical import transform


def order_terms(solutions: Solutions) -> None:
    """A climb may pass one term over another. Each goes back to the start that it is nearest."""
    problem, request = solutions.problem, solutions.problem.request
    for group in _like_terms(problem.model):
        group = group[~request.is_fixed[group].any(axis=1)]
        telling = group[:, problem.likelihood.nonlinear[group].any(axis=0)]
        apart = np.nan_to_num(_differences(request.values[telling]))
        for _ in range(len(group) ** 2 if np.count_nonzero(apart) else 0):
            crossed = _agreement(solutions, telling, apart) < 0
            if not np.count_nonzero(crossed):
                break
            first, second = np.argwhere(crossed.any(axis=0))[0]
            order = np.arange(problem.likelihood.width)
            order[group[[first, second]]] = group[[second, first]]
            samples = np.flatnonzero(crossed[:, first, second] & (solutions.verdicts == OK))
            transform(solutions, samples, np.eye(len(order))[order])


def _differences(values: np.ndarray) -> np.ndarray:
    """Between each two terms, for values by term and parameter."""
    return values[..., :, None, :] - values[..., None, :, :]


def _agreement(solutions: Solutions, places: np.ndarray, apart: np.ndarray) -> np.ndarray:
    """By sample and pair of terms. The parameters that tell the two apart best count most."""
    variances = solutions.triangle[:, places * (places + 3) // 2]
    with np.errstate(all="ignore"):
        weights = 1 / (variances[:, :, None] + variances[:, None])
        return (apart * _differences(solutions.theta[:, places]) * weights).sum(axis=-1)


@lru_cache(maxsize=256)
def _like_terms(model: Model) -> list[np.ndarray]:
    """For each set of terms that differ only in their own parameters: the positions of those."""
    groups: dict[object, list[list[int]]] = {}
    for formula in () if model.factors else inner_formulas(model, list(model.positions)):
        for term in terms(formula):
            if own := _own_parameters(model, term):
                roles = {leaf: symbol(("role", k)) for k, leaf in enumerate(own)}
                places = [model.positions[leaf] for leaf in own]
                limits = tuple((model.parameters[k].low, model.parameters[k].high) for k in places)
                key = formula, substitute([term], roles)[0], limits
                groups.setdefault(key, []).append(places)
    return [np.array(group) for group in groups.values() if len(group) > 1]


def _own_parameters(model: Model, term: Expr) -> list[Expr]:
    without = substitute(model.formulas, dict.fromkeys([term, -term], symbol(("hole",))))
    elsewhere = {leaf for formula in without for leaf in formula.inputs}
    return [leaf for leaf in walk([term]) if leaf in model.positions and leaf not in elsewhere]
