"""Many samples on Dask's workers. Each partition holds whole samples, and only results travel."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..data import Batch, as_batch, as_table
from ..data.batches import NO_SAMPLES, group_names
from ..data.partitions import Arrays, Partitions, joined, table_of
from ..data.table import place_among, place_in_memory
from ..errors import DataError, suggest
from ..fitting import Problem, Solution, Solutions
from ..fitting.entry import Numbers
from ..fitting.request import request_for
from ..kernel import Floats
from ..likelihood import likelihood_of
from ..solver import Rows
from .batches import Job, Solved
from .cluster import DaskPartitions, columns_of, compute, is_dask_array, is_dask_frame
from .levels import Outcomes
from .problem import Elsewhere
from .recipe import Recipe
from .tasks import ROW, label_rows

if TYPE_CHECKING:
    from ..inference.quantities.quantity import Given

By = str | Sequence[str] | None


def is_scattered(data: Any) -> bool:
    if isinstance(data, DaskPartitions):
        return True
    columns = data.values() if isinstance(data, Mapping) else [data]
    return any(is_dask_array(each) and each.ndim == 2 for each in columns)


def batch_of(job: Job, data: Any, by: By, weights: Any) -> Batch:
    """The samples in memory. Of a long file, only the columns that are used."""
    if isinstance(data, Partitions):
        recipe, groups = _reading(job, data, by, weights if isinstance(weights, str) else None)
        data = data.collect(list(dict.fromkeys(recipe.names + groups)), recipe.labelled + groups)
    return as_batch(data, by, weights)


def _reading(job: Job, source: Partitions, by: By, weights: Any) -> tuple[Recipe, list[str]]:
    if by is None:
        raise DataError(NO_SAMPLES)
    for name in (groups := group_names(by)):
        if name not in source.head.names:
            raise DataError(f"The data has no column `{name}`.{suggest(name, source.head.names)}")
    return Recipe.of(job.text, source.head, weights, job.missing), groups


@dataclass(frozen=True)
class _Report:
    outcomes: Outcomes
    sizes: Floats
    dropped: int
    #: Each sample's cells in the columns of groups, and a row for each label that the model reads.
    keys: Arrays
    labels: Arrays


@dataclass(frozen=True)
class _Task:
    """What a worker does with a partition. None stands for one that has no samples."""

    job: Job
    recipe: Recipe
    groups: list[str]
    as_batch: Callable[[Any], Batch]

    def solved(self, batch: Batch) -> Solved:
        self.recipe.expect_labels(batch.table)
        if not self.recipe.factors:
            return self.job.solve(batch)
        table = self.recipe.usable(batch.table)[0]
        names = self.recipe.with_levels_of(table if table.rows else batch.table).model.names

        def own(values: Numbers) -> Numbers:
            return values and {name: value for name, value in values.items() if name in names}

        return replace(self.job, start=own(self.job.start), fixed=own(self.job.fixed)).solve(batch)

    def report(self, part: Any) -> _Report | None:
        if len((batch := self.as_batch(part)).offsets) == 1:
            return None
        solutions = self.solved(batch).solutions
        problem, recipe = solutions.problem, self.recipe
        firsts = batch.table.take(batch.offsets[:-1] if self.groups else np.zeros(0, int))
        labels = recipe.arrays(problem.table, label_rows(problem.table, recipe.labelled))
        keys = firsts.arrays(self.groups, self.groups)
        return _Report(Outcomes.of(solutions), problem.sizes, problem.request.dropped, keys, labels)

    def intervals(self, question: tuple[Any, ...], part: Any) -> Floats:
        return self.solved(self.as_batch(part)).intervals(*question)


class Scattered:
    """A question that needs the rows goes back to the workers, which solve their samples anew."""

    def __init__(self, job: Job, data: Any, by: By, weights: Any) -> None:
        cut = _groups if isinstance(data, DaskPartitions) else _blocks
        self._task, parts = cut(job, data, by, weights)
        found = compute([(self._task.report, part) for part in parts])
        self._parts = [part for part, each in zip(parts, found, strict=True) if each]
        if not (reports := [each for each in found if each]):
            raise DataError("The data is empty: it has no samples.")
        self._offsets = np.append(0, np.cumsum([len(each.sizes) for each in reports]))
        #: For each sample, its position among those of the partitions laid end to end.
        self._order, self.keys = np.arange(self._offsets[-1]), None
        if groups := self._task.groups:
            cells = joined([each.keys for each in reports]) | {ROW: self._order}
            batch = as_batch(table_of(cells, False), groups)
            self._order, self.keys = batch.table.numbers(ROW).astype(int), batch.keys
        self.solutions = Solutions.blank(self._problem(reports, weights is not None))
        places = np.split(self._order.argsort(), self._offsets[1:-1])
        for report, samples in zip(reports, places, strict=True):
            report.outcomes.put(self.solutions, samples)
        self._fetched: tuple[int, Solved] | None = None

    def _problem(self, reports: list[_Report], weighted: bool) -> Problem:
        """It has the model with the levels of all partitions, and the samples' sizes."""
        recipe, job = self._task.recipe, self._task.job
        labels = table_of(joined([each.labels for each in reports]), False)
        model = recipe.with_levels_of(labels).model
        recipe.require_labels(labels)
        dropped = sum(each.dropped for each in reports)
        request = replace(request_for(model, job.start, job.fixed), dropped=dropped)
        sizes = np.concatenate([each.sizes for each in reports])[self._order]
        rows = Rows.none(len(sizes))
        survey = np.column_stack([sizes, np.zeros(len(sizes))])
        return Problem(likelihood_of(model, weighted), request, Elsewhere(), None, rows, survey)

    def intervals(self, expression: str, level: float, method: str, given: Given) -> Floats:
        work = partial(self._task.intervals, (expression, level, method, given))
        return np.hstack(compute([(work, part) for part in self._parts]))[:, self._order]

    def solution(self, sample: int) -> Solution:
        """Its partition is brought here."""
        position = self._order[sample]
        part = int(self._offsets.searchsorted(position, "right")) - 1
        if self._fetched is None or self._fetched[0] != part:
            batch = self._task.as_batch(self._parts[part].compute())
            self._fetched = part, self._task.solved(batch)
        return self._fetched[1].solution(position - self._offsets[part])


def _groups(job: Job, source: DaskPartitions, by: By, weights: Any) -> tuple[_Task, list[Any]]:
    """A frame, shuffled so that each group lies in one partition."""
    recipe, groups = _reading(job, source, by if is_dask_frame(source.data) else None, weights)
    frame = columns_of(source.data, recipe.names + groups).rename(columns=str)
    # A shuffle keeps no order, so each row takes its number along.
    firsts = np.append(0, np.cumsum(compute([(len, part) for part in frame.to_delayed()])))
    numbered = frame.map_partitions(_numbered, firsts, meta=frame._meta.assign(**{_NUMBER: 0}))
    task = _Task(job, recipe, groups, partial(_grouped, groups, recipe.weights))
    return task, list(numbered.shuffle(groups).to_delayed())


_NUMBER = "likeliest row number"


def _numbered(part: Any, firsts: np.ndarray, partition_info: Any = None) -> Any:
    return part.assign(**{_NUMBER: firsts[partition_info["number"]] + np.arange(len(part))})


def _grouped(groups: list[str], weights: str | None, part: Any) -> Batch:
    part = part.sort_values(_NUMBER)
    place = partial(place_among, place_in_memory, part[_NUMBER].to_numpy())
    return as_batch(as_table(part.drop(columns=_NUMBER)).placed(place), groups, weights)


def _blocks(job: Job, data: Any, by: By, weights: Any) -> tuple[_Task, list[Any]]:
    """Arrays with a sample a row, cut into the same blocks of whole rows."""
    import dask
    import dask.array

    if by is not None:
        raise DataError("The rows of a 2-D array are the samples, so there is no `by`.")
    is_bare = not isinstance(data, Mapping)
    given: dict[Any, Any] = {**({None: data} if is_bare else data), ROW: weights}
    stacks = {key: value for key, value in given.items() if getattr(value, "ndim", 1) == 2}
    leader = next(filter(is_dask_array, stacks.values()))
    if np.isnan(leader.shape).any():
        raise DataError("The Dask array's shape is unknown. Call its `compute_chunk_sizes()`.")
    if unequal := [each.shape for each in stacks.values() if each.shape != leader.shape]:
        raise DataError(f"The arrays must have one shape, not {leader.shape} and {unequal[0]}.")
    chunks = leader.rechunk({1: -1}).chunks
    shared = {
        x: y.compute() if is_dask_array(y) else y for x, y in given.items() if x not in stacks
    }
    cut = [dask.array.asarray(x).rechunk(chunks).to_delayed().ravel() for x in stacks.values()]
    make = partial(_stacked, list(stacks), shared)
    head = make([np.ones((1, leader.shape[1]), each.dtype) for each in stacks.values()]).table
    recipe = Recipe.of(job.text, head, weights if isinstance(weights, str) else None, job.missing)
    return _Task(job, recipe, [], make), [dask.delayed(list(x)) for x in zip(*cut, strict=True)]


def _stacked(keys: list[Any], shared: Mapping[Any, Any], blocks: list[np.ndarray]) -> Batch:
    columns = {**dict(zip(keys, blocks, strict=True)), **shared}
    weights = columns.pop(ROW)
    return as_batch(columns.get(None, columns), None, weights)
