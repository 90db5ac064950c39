"""A part of a long sample, on which most of the search is done."""

from functools import lru_cache

import numpy as np

from ...kernel import Floats
from ...model.wrappers import Mixture
from ..problem import Problem

_FEWEST_OF_A_LEVEL = 15


def pilot_of(problem: Problem) -> Problem:
    return problem.alone(0, rows=_pilot_rows(problem))


def extremes_kept(problem: Problem) -> int:
    """How many of the lowest and of the highest values a pilot needs.

    A support that moves must hold them all, and a few far values may be a component.
    """
    return 8 if isinstance(problem.model.family, Mixture) else int(problem.model.has_moving_support)


def handicaps(pilot: Problem, theta: Floats, best: int) -> Floats:
    """How far each maximum may lag only because the extremes count for too much in the pilot."""
    if (extremes := extremes_kept(pilot)) <= 1 or len(theta) == 1:
        return np.full(len(theta), 4.0 * extremes)
    order = pilot.values.column(pilot.model.response.typical).argsort()
    ends = pilot.alone(0, rows=np.concatenate([order[:extremes], order[-extremes:]]))
    heights = ends.select([0] * len(theta)).jets(theta)[0]
    return np.fmin(2 * np.maximum(heights[best] - heights, 0), 4.0 * extremes)


@lru_cache(maxsize=2)
def _spread(size: int, count: int) -> np.ndarray:
    steps = np.arange(count, dtype=float)
    jitter = steps * 0.6180339887498949
    return ((steps + jitter - np.floor(jitter)) * (size / count)).astype(np.int64)


def _pilot_rows(problem: Problem) -> np.ndarray:
    """Rows spread evenly but in no regular pattern, those of rare levels, and the extremes."""
    size = problem.rows.length
    rows = _spread(size, max(size // 16, 600, 50 * problem.likelihood.width))
    first, last = problem.rows.spans[0]
    for name, labels in problem.model.levels.items():
        codes = problem.table.levels(name)[1][first:last]
        if (is_rare := np.bincount(codes[rows], minlength=len(labels)) < _FEWEST_OF_A_LEVEL).any():
            rows = np.union1d(rows, np.flatnonzero(is_rare[codes])[: size // 4])
    if not (extremes := extremes_kept(problem)):
        return rows
    x = problem.values.column(problem.model.response.typical)[first:last]
    if extremes == 1:
        return np.concatenate([rows, [x.argmin(), x.argmax()]])
    order = np.argpartition(x, [extremes, -extremes])
    return np.union1d(rows, [order[:extremes], order[-extremes:]])
