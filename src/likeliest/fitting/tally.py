"""Many counts are few distinct ones, each with its frequency."""

from dataclasses import replace

import numpy as np

from ..likelihood import likelihood_of
from .problem import Problem, pose

_FEWEST_ROWS = 2000


def tallied(problem: Problem) -> Problem | None:
    """The same likelihood on one row for each distinct count, if that saves much."""
    size, model = problem.rows.length, problem.model
    if (
        size < _FEWEST_ROWS
        or not model.distribution.discrete
        or not problem.likelihood.kernel.stages
    ):
        return None
    response = model.response
    has_own_limits = response.limit is not None and response.limit.per_row
    if model.covariates or has_own_limits or not problem.has_all_rows or size != problem.table.rows:
        return None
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
    table = problem.table.take(examples[seen])
    short = pose(
        likelihood_of(model, True), problem.request, table, frequencies[seen]
    ).with_starts()
    short = replace(short, survey=short.survey.copy())
    short.lower[:], short.upper[:] = problem.lower, problem.upper
    return short
