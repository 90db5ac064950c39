"""Each row's own log-likelihood and score, for one sample."""

from functools import lru_cache
from typing import Any

import numpy as np

from ..expression import Expr, derivative, walk
from ..kernel import Floats
from ..model import Model
from ..model.leaves import is_factor, is_unknown
from .problem import Problem


@lru_cache(maxsize=64)
def row_loglik(model: Model) -> Expr:
    return model.response.log_likelihood(model.distribution)


@lru_cache(maxsize=64)
def _slopes(model: Model) -> dict[Expr, Expr]:
    row = row_loglik(model)
    leaves = [leaf for leaf in walk([row]) if leaf in row.inputs and is_unknown(leaf)]
    return {leaf: derivative(row, leaf) for leaf in leaves}


def row_scores(problem: Problem, theta: Floats) -> Any:
    """Rows by parameters, without the weights. With factors, a SciPy sparse array."""
    model, rows = problem.model, problem.table.rows
    slopes = _slopes(model)
    values = problem.values.formulas(list(slopes.values()), theta)
    if not model.factors:
        scores = np.zeros((rows, len(model.names)))
        scores[:, [model.positions[leaf] for leaf in slopes]] = values.T
        return scores
    from scipy.sparse import coo_array

    places = np.zeros((len(slopes), rows), int)
    for place, leaf in zip(places, slopes, strict=True):
        if is_factor(leaf):
            place[:] = problem.values.level_positions(leaf)
        else:
            place[:] = model.positions[leaf]
    coordinates = np.tile(np.arange(rows), len(slopes)), places.ravel()
    return coo_array((values.ravel(), coordinates), (rows, len(model.names))).tocsr()


def score_products(problem: Problem, theta: Floats) -> Floats:
    """The sum over the rows of the score times its transpose: an estimate of the information."""
    rows = np.flatnonzero(problem.counted)
    weights = np.ones(len(rows)) if problem.weights is None else problem.weights[rows]
    scores = row_scores(problem, theta)[rows]
    # Of data in partitions, the rows at hand are only a part.
    products = scores.T @ (scores * (weights * problem.sizes[0] / weights.sum())[:, None])
    return products.toarray() if problem.model.factors else products
