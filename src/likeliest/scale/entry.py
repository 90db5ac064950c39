"""One fit over partitions: the first reading, and then the usual search."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..data import Table
from ..data.partitions import Arrays, Partitions, joined, table_of
from ..data.table import place_among, place_in_memory
from ..errors import DataError, FitError, ModelError
from ..fitting import Solution, fit_table, signals, solve_one
from ..fitting.boundaries.jumps import change_points
from ..fitting.entry import Numbers
from ..fitting.request import Request, request_for
from . import tasks
from .problem import Sample
from .recipe import Recipe
from .tasks import ROW, Scan

#: About this many rows stay in memory. Data that has no more is simply fitted there.
SUBSAMPLE = 1 << 18


def fit_partitions(
    text: str, source: Partitions, start: Numbers, fixed: Numbers, weights: object, missing: str
) -> Solution:
    recipe = Recipe.of(text, source.head, weights, missing)

    def in_memory() -> Solution:
        table = source.collect(recipe.names, recipe.labelled)
        return fit_table(text, table, start, fixed, recipe.weights, missing)

    if source.is_small(len(recipe.names)):
        return in_memory()
    if (noise := recipe.model.noise) and noise.is_series:
        raise ModelError(
            f"`{noise.name}` reads the rows in order, so it allows no partitions. Read the data "
            "into memory first."
        )
    if not recipe.factors:
        request_for(recipe.model, start, fixed)  # a slip should not cost a pass
    if recipe.factors or recipe.likelihood.kernel.stages:
        source.expect_passes(recipe.names, recipe.labelled)
    quota = 1 + 2 * SUBSAMPLE // source.count
    scans = source.map(partial(tasks.scan, recipe, quota), recipe.names)
    lengths, kept = [each.rows for each in scans], sum(each.kept for each in scans)
    if sum(lengths) <= SUBSAMPLE:
        return in_memory()
    if not kept:
        raise DataError("The data is empty: every row has a missing value.")

    subsample = _subsample(recipe, scans, source.head.bare)
    recipe.require_labels(subsample)
    surveys = None if recipe.factors else [each.survey for each in scans]
    recipe = recipe.with_levels_of(subsample)
    request = replace(request_for(recipe.model, start, fixed), dropped=sum(lengths) - kept)
    sample = Sample(source, recipe, lengths, subsample, surveys)
    problem = sample.pose(sample.excerpt, recipe.likelihood, _without_scans(sample, request), 1)
    try:
        solution = solve_one(problem)
    except FitError as error:
        raise FitError(
            f"{error} (The search used all {kept:,} rows, and this diagnosis "
            f"{subsample.rows:,} of them.)"
        ) from None
    return replace(solution, problem=replace(solution.problem, table=sample.absent))


def _without_scans(sample: Sample, request: Request) -> Request:
    """A scan needs every row, so the user has to say which maximum is wanted."""
    likelihood, names = sample.recipe.likelihood, sample.recipe.model.names
    if free := [k for k in change_points(likelihood.model) if not request.is_fixed[k]]:
        raise ModelError(
            f"The search for `{names[free[0]]}` needs every row in memory, and this data is read "
            "in partitions. Hold it with `fixed`, such as at its fit to a subsample."
        )
    if not signals.scanned(likelihood, request):
        return request
    if not (request.has_start & likelihood.nonlinear).any():
        raise ModelError(
            "The scan for a frequency or a peak's location needs every row in memory, and this "
            "data is read in partitions. Give a `start` for it, such as its fit to a subsample."
        )
    rough = solve_one(sample.pilot(sample.recipe, request)).theta
    return replace(request, values=np.where(request.is_unknown, rough, request.values))


def _subsample(recipe: Recipe, scans: list[Scan], bare: bool) -> Table:
    """Rows from each partition in proportion to its length, and the landmarks of them all."""
    total, before, drawn, marks = max(sum(each.kept for each in scans), 1), 0, [], []
    for each in scans:
        share = -(-SUBSAMPLE * each.kept // total)
        drawn.append(_moved(_taken(each.drawn, slice(share)), before))
        marks.append(_moved(each.landmarks, before))
        before += each.rows
    # The extremes of every partition would give the subsample heavier tails than the data has.
    candidates = joined(marks)
    table = table_of(candidates, bare)
    recipe.expect_labels(table)
    arrays = joined([*drawn, _taken(candidates, tasks.landmarks(recipe, table))])
    rows, distinct = np.unique(arrays.pop(ROW), return_index=True)
    subsample = table_of(_taken(arrays, distinct), bare)
    return subsample.placed(partial(place_among, place_in_memory, rows))


def _taken(arrays: Arrays, rows: np.ndarray | slice) -> Arrays:
    return {name: array[rows] for name, array in arrays.items()}


def _moved(arrays: Arrays, before: int) -> Arrays:
    return arrays | {ROW: arrays[ROW] + before}
