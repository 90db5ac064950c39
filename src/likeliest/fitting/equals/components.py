"""The order of a mixture's components, where they can be exchanged."""

from functools import lru_cache, partial
from itertools import combinations

import numpy as np

from ...expression import Expr, derivative, lift, substitute, terms, walk
from ...expression.tree import SYMBOL
from ...kernel import Floats, Program
from ...likelihood.predictors import as_term
from ...model import Model
from ...model.leaves import is_unknown
from ...model.wrappers import Mixture, layers
from ...solver import Rows
from ...special import SIGMOIDS, complement
from ..problem import Problem
from ..solutions import Solutions
from .order import Swaps, put_in_order


def order_components(solutions: Solutions) -> None:
    """As their starts are ordered, if the user gave any; otherwise by rising mean."""
    problem = solutions.problem
    if swaps := _swaps(problem.model):
        put_in_order(solutions, swaps, problem.request.has_start, partial(_centres, problem))


def _centres(problem: Problem, theta: Floats) -> Floats:
    """By sample and component: the mean, or the median where there is none."""
    if problem.model.covariates:
        formulas = _centre_formulas(problem.model)
        by_row = (problem.alone(k).values.formulas(formulas, own) for k, own in enumerate(theta))
        centres = np.array([each.mean(axis=1) for each in by_row])
    else:
        centres = Rows.none(len(theta)).run(_centre_program(problem.model), theta)
    means, medians = centres[:, ::2], centres[:, 1::2]
    return np.where(np.isfinite(means).all(axis=1, keepdims=True), means, medians)


@lru_cache(maxsize=64)
def _centre_program(model: Model) -> Program:
    return Program(_centre_formulas(model), list(model.positions), [])


@lru_cache(maxsize=64)
def _centre_formulas(model: Model) -> list[Expr]:
    mixture, half = model.family, lift(0.5)
    assert isinstance(mixture, Mixture)
    pairs = [
        (part.mean(), part.bulk()[0] if part.mean() is not None else part.quantile(half, half))
        for part in mixture.parts
    ]
    return [each for mean, median in pairs for each in (median if mean is None else mean, median)]


@lru_cache(maxsize=256)
def _swaps(model: Model) -> Swaps | None:
    mixture = model.family
    if not isinstance(mixture, Mixture) or model.factors:
        return None
    pairs = combinations(range(len(mixture.parts)), 2)
    maps = {pair: found for pair in pairs if (found := _swap(model, mixture, *pair))}
    if not maps:
        return None
    matrices, shifts = map(np.array, zip(*maps.values(), strict=True))
    every = np.broadcast_to(np.arange(len(model.names)), shifts.shape)
    return Swaps(np.array(list(maps)), every, matrices, shifts)


def _swap(
    model: Model, mixture: Mixture, first: int, second: int
) -> tuple[list[list[float]], list[float]] | None:
    """The matrix and the shift that exchange two components, if any do."""
    parts = mixture.parts[first], mixture.parts[second]
    if [type(each) for each in layers(parts[0])] != [type(each) for each in layers(parts[1])]:
        return None
    values = [[each.value for each in part.arguments] for part in parts]
    own = [[x for x in walk(each) if x.op is SYMBOL and is_unknown(x)] for each in values]
    if len(own[0]) != len(own[1]):
        return None
    renamed = dict(zip([*own[0], *own[1]], [*own[1], *own[0]], strict=True))
    if substitute([*values[0], *values[1]], renamed) != [*values[1], *values[0]]:
        return None
    a, b = mixture.weights[first], mixture.weights[second]
    if a.op in SIGMOIDS and b is complement(a) and all(map(as_term, terms(a.args[0]))):
        renamed |= {leaf: -leaf for leaf in a.inputs if leaf in model.positions}
    elif a is not b:
        lone = {x: other for x, other in ((a, b), (b, a)) if x in model.positions}
        if not lone:
            return None
        renamed |= lone
    leaves = list(model.positions)
    images = [renamed.get(leaf, leaf) for leaf in leaves]
    matrix = [[derivative(image, leaf) for leaf in leaves] for image in images]
    shift = substitute(images, dict.fromkeys(leaves, 0))
    if any(each.inputs for each in (*shift, *(entry for row in matrix for entry in row))):
        return None
    return [[x.value for x in row] for row in matrix], [x.value for x in shift]
