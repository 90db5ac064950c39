"""The order of a mixture's components, where they can be exchanged."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np

from ...expression import Expr, column, derivative, lift, substitute, walk
from ...expression.tree import SYMBOL
from ...kernel import Floats, evaluate
from ...model import Model
from ...model.leaves import is_unknown
from ...model.wrappers import Mixture, layers
from ...special import complement, expit
from ..climbs import unpacked
from ..problem import Problem
from ..solutions import Solutions
from .canonical import transform


@dataclass(frozen=True)
class _Swap:
    """Exchanging two components, as an affine map of the parameters."""

    first: int
    second: int
    matrix: Floats
    shift: Floats


def order_components(solutions: Solutions) -> None:
    """As their starts are ordered, if the user gave any; otherwise by rising mean."""
    problem, model = solutions.problem, solutions.problem.model
    if not (swaps := _swaps(model)):
        return
    fixed, started = problem.request.is_fixed, problem.request.has_start
    plain = np.array(
        [each.status == "ok" and not each.without_errors for each in solutions.verdicts]
    )
    for swap in swaps * (1 + len(swaps)):
        moved = (swap.matrix != np.eye(len(swap.shift))).any(axis=1)
        if fixed[moved].any():
            continue
        theta = solutions.theta
        swapped = theta @ swap.matrix.T + swap.shift
        if (told := started & moved).any():
            # In standard errors, so that what tells the components apart best counts most.
            covariance = unpacked(solutions.triangle, len(moved))
            both = covariance + swap.matrix @ covariance @ swap.matrix.T
            wanted, scale = problem.request.values[told], both.diagonal(0, 1, 2)[:, told] ** 0.5
            scale = np.where(scale > 0, scale, np.inf)
            distances = [
                (((x[:, told] - wanted) / scale) ** 2).sum(axis=1) for x in (theta, swapped)
            ]
            better = distances[1] < distances[0]
        else:
            centres = _centres(problem, theta)
            better = centres[swap.first] > centres[swap.second]
        if not np.count_nonzero(better):
            continue
        allowed = ((problem.lower < swapped) & (swapped < problem.upper))[:, moved].all(axis=1)
        transform(solutions, np.flatnonzero(plain & better & allowed), swap.matrix, swap.shift)


def _centres(problem: Problem, theta: Floats) -> Floats:
    """By component and sample: the mean, or the median where there is none."""
    formulas = _centre_formulas(problem.model)
    if problem.model.covariates:
        each = (
            problem.alone(k).values.formulas(formulas, own).mean(axis=1)
            for k, own in enumerate(theta)
        )
        centres = np.array(list(each)).T
    else:
        by_sample = {leaf: column(("by sample", k)) for leaf, k in problem.model.positions.items()}
        centres = evaluate(
            substitute(formulas, by_sample),
            dict(
                zip(
                    by_sample.values(), theta.T[list(problem.model.positions.values())], strict=True
                )
            ),
        )
    means, medians = centres[::2], centres[1::2]
    return np.where(np.isfinite(means).all(axis=0), means, medians)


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
def _swaps(model: Model) -> list[_Swap]:
    mixture = model.family
    if not isinstance(mixture, Mixture) or model.factors:
        return []
    pairs = combinations(range(len(mixture.parts)), 2)
    return [swap for pair in pairs if (swap := _swap(model, mixture, *pair))]


def _swap(model: Model, mixture: Mixture, first: int, second: int) -> _Swap | None:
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
    if a.op is expit and b is complement(a):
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
    return _Swap(
        first,
        second,
        np.array([[x.value for x in row] for row in matrix]),
        np.array([x.value for x in shift]),
    )
