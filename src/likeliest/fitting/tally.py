"""A long sample as a few rows with frequencies, where those give the same maximum."""

import numpy as np

from ..data import Table
from ..expression import symbol
from ..kernel import Floats, Program
from ..likelihood import Likelihood, likelihood_of, remembered
from ..likelihood.kinks import median_parameter
from .problem import Problem, pose
from .smoothing import is_at_the_median, median

_FEWEST_COUNTS, _FEWEST_VALUES = 2000, 5000


@remembered
def most_without_tally(likelihood: Likelihood) -> float:
    model = likelihood.model
    if model.covariates or not likelihood.kernel.stages:
        return np.inf
    if model.distribution.discrete:
        limit = model.response.limit
        return np.inf if limit is not None and limit.per_row else _FEWEST_COUNTS
    return np.inf if median_parameter(model) is None else _FEWEST_VALUES


def tallied(problem: Problem) -> Problem | None:
    """The problem on those few rows, if that saves much."""
    size = problem.rows.length
    if size <= _FEWEST_COUNTS or size <= most_without_tally(problem.likelihood):
        return None
    if not problem.has_all_rows or size != problem.table.rows:
        return None
    tally = _distinct_counts if problem.model.distribution.discrete else _about_the_median
    if (found := tally(problem)) is None:
        return None
    short = pose(likelihood_of(problem.model, True), problem.request, *found).with_starts()
    short.lower[:], short.upper[:] = problem.lower, problem.upper
    return short


def _about_the_median(problem: Problem) -> tuple[Table, Floats] | None:
    """Three rows with the same median, and the same sum of distances from it."""
    name, weights = problem.model.response.recorded.value, problem.weights
    if not (isinstance(name, str) and is_at_the_median(problem)):
        return None
    x, size = problem.values.column(name), problem.sizes[0]
    middle = median(x, weights)
    distance = problem.rows.run(_distances(problem.likelihood), np.array([middle])).item()
    rows = middle + 2 * distance / size * np.array([-1, 0, 1])
    if not 0 < distance < 0.4 * size * (rows[2] - rows[0]) < np.inf:
        return None
    outer = distance / (rows[2] - rows[0])
    table = problem.table.take(np.arange(3)).with_column(name, rows)
    return table, np.array([outer, size - 2 * outer, outer])


@remembered
def _distances(likelihood: Likelihood) -> Program:
    middle = symbol(("median",))
    distance = abs(likelihood.model.response.recorded - middle)
    return Program([likelihood.sample.total(distance)], [middle], likelihood.columns)


def _distinct_counts(problem: Problem) -> tuple[Table, Floats] | None:
    size, response = problem.rows.length, problem.model.response
    x = problem.values.column(response.recorded)
    low = x.min()
    if not x.max() - low < size / 8 or (x != np.floor(x)).any():
        return None
    keys = (x - low).astype(np.intp)
    if response.flag is not None:
        keys = 2 * keys + (problem.values.column(response.flag) == 1)
    frequencies = np.bincount(keys, problem.weights).astype(float)
    examples = np.empty(len(frequencies), np.intp)
    counted = np.arange(size) if problem.weights is None else np.flatnonzero(problem.weights)
    examples[keys[counted]] = counted
    seen = frequencies > 0
    return problem.table.take(examples[seen]), frequencies[seen]
