"""The work on one partition. What comes back is small, however long the partition is.

The log-likelihood is a sum over the partitions. Each has statistics of its own, about its own
means, so one reading finds them all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..data import Table
from ..data.partitions import CHANGED, Arrays
from ..errors import DataError
from ..fitting import Problem
from ..fitting.problem import Turn, turned_rows
from ..fitting.request import request_for
from ..fitting.trouble.diagnosis import data_fault
from ..kernel import Floats
from ..model import Values
from ..model.wrappers import Mixture
from ..solver import Rows
from .recipe import Recipe

#: Beside the columns of some rows: where in their partition, and later in the data, they lie.
ROW = "\0row"
#: So many of the lowest and of the highest values may be a mixture's component.
_FAR_VALUES = 8


@dataclass(frozen=True)
class Scan:
    rows: int
    kept: int
    #: Rows drawn at random, in no order; and the extremes, with a row of each label.
    drawn: Arrays
    landmarks: Arrays
    survey: Floats | None


def scan(recipe: Recipe, quota: int, partition: Table, _: None) -> Scan:
    """The first reading. With factors, the survey has to wait for the levels of all partitions."""
    table, weights, kept = recipe.usable(partition)
    found = None if recipe.factors else _survey(recipe, table, weights)
    counted = None if weights is None else np.flatnonzero(weights > 0)
    size = table.rows if counted is None else len(counted)
    drawn = np.random.default_rng(size).choice(size, min(size, quota), replace=False)

    def copied(rows: np.ndarray) -> Arrays:
        return recipe.arrays(table, rows) | {ROW: rows if kept is None else kept[rows]}

    drawn = drawn if counted is None else counted[drawn]
    return Scan(partition.rows, table.rows, copied(drawn), copied(landmarks(recipe, table)), found)


def landmarks(recipe: Recipe, table: Table) -> np.ndarray:
    """The rows that bound the support, and that show a column not to be constant."""
    rows = [label_rows(table, recipe.labelled)]
    if not table.rows:
        return rows[0]
    model = recipe.model
    if recipe.factors:
        _ = recipe.with_levels_of(table).model.parameters  # refuses too many levels at once
    keys: list[object] = [
        x for x in model.columns if x not in (*recipe.labelled, *recipe.complex_columns)
    ]
    if not recipe.complex_columns:
        ends = (model.response.typical, *model.response.ends)
        keys += [each for each in dict.fromkeys(ends) if each.args and each.per_row]
    counted = True if recipe.weights is None else table.numbers(recipe.weights) > 0
    for numbers in map(Values(model, table).column, keys):
        ends_at = [numbers.argmin(), numbers.argmax()]
        if counted is not True or not np.isfinite(numbers[ends_at]).all():
            eligible = np.isfinite(numbers) & counted
            lowest, highest = (np.where(eligible, numbers, far) for far in (np.inf, -np.inf))
            ends_at = [lowest.argmin(), highest.argmax()]
        rows.append(np.array(ends_at))
    if isinstance(model.family, Mixture):
        x = Values(model, table).column(model.response.typical)
        usable = np.flatnonzero(np.isfinite(x) & counted)
        if len(usable) > 2 * _FAR_VALUES:
            order = np.argpartition(x[usable], [_FAR_VALUES, -_FAR_VALUES])
            usable = usable[np.r_[order[:_FAR_VALUES], order[-_FAR_VALUES:]]]
        rows.append(usable)
    return np.unique(np.concatenate(rows))


def label_rows(table: Table, names: list[str]) -> np.ndarray:
    """One row for each label in each of these columns."""
    rows = [np.zeros(0, np.int64)]
    for labels, codes in map(table.levels, names):
        last = np.full(len(labels) + 1, -1)
        last[codes] = np.arange(len(codes))
        rows.append(last[:-1][last[:-1] >= 0])
    return np.concatenate(rows)


def survey(recipe: Recipe, partition: Table, rows: int | None) -> Floats | None:
    if partition.rows != rows:
        raise DataError(CHANGED)
    return _survey(recipe, *recipe.usable(partition)[:2])


def _survey(recipe: Recipe, table: Table, weights: Floats | None) -> Floats | None:
    """As `Likelihood` describes it, without starts. None if no row counts."""
    if not table.rows:
        return None
    likelihood, rows = recipe.likelihood, _rows(recipe, table, weights)
    found = likelihood.survey(rows, np.full(likelihood.width, np.nan), with_starts=False)
    size, faults = found[0, -2:]
    if faults > (size <= 0):  # having no weight counts as one fault, but only in the whole data
        request = replace(request_for(recipe.model, None, None), weights_name=f"`{recipe.weights}`")
        raise data_fault(Problem(likelihood, request, table, weights, rows, found))
    return found[0] if size > 0 else None


def jets(
    recipe: Recipe, turns: Sequence[Turn], points: Floats,
    partition: Table, item: tuple[int, Floats | None] | None,
) -> Floats | None:  # fmt: skip
    """The value, score and Hessian at each point. `item` is its length and its statistics."""
    if item is None or partition.rows != item[0]:
        raise DataError(CHANGED)
    if (statistics := item[1]) is None:
        return None
    rows = turned_rows(_rows(recipe, *recipe.usable(partition)[:2]), turns)
    kernel = recipe.likelihood.kernel
    return np.concatenate([rows.run(kernel, np.append(each, statistics)) for each in points])


def _rows(recipe: Recipe, table: Table, weights: Floats | None) -> Rows:
    return recipe.likelihood.rows(Values(recipe.model, table), weights, np.array([(0, table.rows)]))
