"""Fitting tables and batches as users bring them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..data import Table, as_table
from ..errors import DataError, Error, ModelError
from ..kernel import Floats
from ..likelihood import likelihood_of
from ..model import Model, Values, model_for
from ..model.checks import missing_rows
from ..model.normalisation import check_normalised
from ..solver import Indices
from .problem import Problem, pose
from .request import request_for
from .search import solve
from .solutions import Solution, Solutions
from .starts.scatter import perturbed_starts

Numbers = Mapping[str, float] | None


def fit_table(
    text: str, table: Table, start: Numbers = None, fixed: Numbers = None,
    weights: Any = None, missing: str = "error",
) -> Solution:  # fmt: skip
    """One fit. A failure raises its error."""
    return solve_one(problem_for(text, table, None, start, fixed, weights, missing))


def solve_one(problem: Problem) -> Solution:
    solution = checked(solve(problem))[0]
    if (error := solution.verdict.error) is not None:
        raise error(solution.verdict.message + problem.model.near_misses())
    return solution


def checked(solutions: Solutions) -> Solutions:
    """A user's density must add up to 1 at the estimate; with none, that may be why."""
    problem = solutions.problem
    if not problem.model.is_custom:
        return solutions
    if problem.rows.length == problem.table.rows and solutions.loglik[0] > -np.inf:
        check_normalised(problem.model, solutions.theta[0], _counted_rows(problem))
    elif len(sound := np.flatnonzero(problem.survey[:, -1] == 0)):
        sample = max(sound[:100], key=lambda k: np.isfinite(solutions.loglik[k]))
        alone, theta = problem.alone(sample), solutions.theta[sample]
        if not np.isfinite(solutions.loglik[sample]):
            alone = alone.with_starts()
            theta = np.where(alone.request.is_fixed, alone.lower[0], perturbed_starts(alone)[0, 0])
            if not np.isfinite(alone.jets(theta[None])[0][0]):
                return solutions
        check_normalised(problem.model, theta, _counted_rows(alone))
    return solutions


def problem_for(
    text: str, table: Table, offsets: Indices | None, start: Numbers, fixed: Numbers,
    weights: Any, missing: str,
) -> Problem:  # fmt: skip
    """`offsets` divide the table into samples. `weights` is a column's name or its values."""
    check_missing(missing)
    weights_column = weights if isinstance(weights, str) else None
    model = model_for(text, table, weights_column)
    frequencies = None if weights is None else _frequencies(table, weights)
    dropped = 0
    if missing == "drop" and (gone := incomplete(model, table, frequencies)).any():
        dropped, kept = int(gone.sum()), np.flatnonzero(~gone)
        table, offsets = table.take(kept), None if offsets is None else kept.searchsorted(offsets)
        frequencies = None if frequencies is None else frequencies[kept]
        model = model_for(text, table, weights_column) if table.rows else model
    for name in (name for name, labels in model.levels.items() if not labels):
        raise DataError(f"The data is empty: `{name}` has no labels.")
    if model.noise and model.noise.is_series and (dropped or weights is not None):
        what = "weights" if weights is not None else "rows to be dropped"
        raise ModelError(f"`{model.noise.name}` reads the rows in order, so it allows no {what}.")
    request = request_for(model, start, fixed)
    if dropped or weights_column:
        name = f"`{weights_column}`" if weights_column else request.weights_name
        request = replace(request, dropped=dropped, weights_name=name)
    spans = None if offsets is None else np.stack([offsets[:-1], offsets[1:]], axis=1)
    return pose(likelihood_of(model, weights is not None), request, table, frequencies, spans)


def check_missing(missing: str) -> None:
    if missing not in ("error", "drop"):
        raise Error(f'`missing` is "error" or "drop", not {missing!r}.')


def _frequencies(table: Table, weights: Any) -> Floats:
    if isinstance(weights, str):
        return table.numbers(table.resolve(weights) or weights)
    given = as_table(weights)
    if len(given.names) != 1 or given.rows != table.rows:
        raise DataError(
            f"`weights` has {given.rows:,} values, but the data has {table.rows:,} rows."
        )
    return given.renamed("weights").numbers("weights")


def incomplete(model: Model, table: Table, weights: Floats | None) -> np.ndarray:
    gone = missing_rows(model, Values(model, table))
    return gone if weights is None else gone | np.isnan(weights)


def _counted_rows(problem: Problem) -> Table:
    is_whole = problem.weights is None or problem.counted.all()
    return problem.table if is_whole else problem.table.take(np.flatnonzero(problem.counted))
