"""The order of a mixture's components, where they can be exchanged."""

import math
from functools import lru_cache, partial
from itertools import combinations

import numpy as np

from ...expression import Expr, derivative, lift, substitute, walk
from ...expression.tree import ADD, DIVIDE, MULTIPLY, NEGATE, NUMBER, SUBTRACT
from ...families import Distribution
from ...kernel import Floats, Program
from ...model import Model
from ...model.custom import customs
from ...model.wrappers import Mixture, layers
from ...solver import Rows
from ...special import SIGMOIDS
from ..problem import Problem
from ..solutions import Solutions
from .order import Swaps, put_in_order

#: Formulas of these that agree at one arbitrary point agree everywhere.
_SMOOTH = (ADD, SUBTRACT, MULTIPLY, DIVIDE, NEGATE, *SIGMOIDS)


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
    own = [[x for x in walk(_formulas(part)) if x in model.positions] for part in parts]
    if len(own[0]) != len(own[1]):
        return None
    renamed = dict(zip([*own[0], *own[1]], [*own[1], *own[0]], strict=True))
    order = list(range(len(mixture.parts)))
    order[first], order[second] = second, first
    a, b = mixture.weights[first], mixture.weights[second]
    tried = (renamed | each for each in _reweightings(model, a, b))
    if (change := next((each for each in tried if _permutes(mixture, each, order)), None)) is None:
        return None
    around = [each.value for each in model.distribution.arguments[len(mixture.arguments) :]]
    if substitute(around, change) != around:
        return None
    leaves = list(model.positions)
    images = [change.get(leaf, leaf) for leaf in leaves]
    matrix = [[derivative(image, leaf) for leaf in leaves] for image in images]
    shift = substitute(images, dict.fromkeys(leaves, 0))
    if any(each.inputs for each in (*shift, *(entry for row in matrix for entry in row))):
        return None
    return [[x.value for x in row] for row in matrix], [x.value for x in shift]


def _formulas(part: Distribution) -> list[Expr]:
    """All that tells a component from another of its kind."""
    ends = [end for each in layers(part) for end in (each.support.low, each.support.high)]
    return [*(x.value for x in part.arguments), *ends, *(x.formula for x in customs(part))]


def _reweightings(model: Model, a: Expr, b: Expr) -> list[dict[Expr, Expr]]:
    """Changes of the parameters that may exchange two weights."""
    lone = {x: other for x, other in ((a, b), (b, a)) if x in model.positions}
    negated = {leaf: -leaf for leaf in model.positions if leaf in a.inputs}
    return [lone, negated, *({leaf: image} for leaf, image in negated.items())]


def _permutes(mixture: Mixture, change: dict[Expr, Expr], order: list[int]) -> bool:
    """Whether the change puts the components and their weights in this order, and does no more."""
    formulas = list(map(_formulas, mixture.parts))
    if [substitute(each, change) for each in formulas] != [formulas[k] for k in order]:
        return False
    # Equal weights may be spelled differently, so they are compared at arbitrary values.
    weights = [*substitute(mixture.weights, change), *(mixture.weights[k] for k in order)]
    nodes = walk(weights, lambda node: node.args if node.op in _SMOOTH else ())
    atoms = (node for node in nodes if node.op not in _SMOOTH and node.op is not NUMBER)
    at = substitute(weights, {each: 0.1 / math.sqrt(k + 2) for k, each in enumerate(atoms)})
    return all(
        x is y or (x.op is y.op is NUMBER and math.isclose(x.value, y.value))
        for x, y in zip(at[: len(order)], at[len(order) :], strict=True)
    )
