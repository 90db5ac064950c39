"""Climbs on a log-likelihood less the strain of springs: (quantity - centre)² / (2 give)."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ...expression import ZERO, pairs, symbol
from ...fitting import Problem
from ...fitting.climbs import Climbs
from ...fitting.smoothing import ascend
from ...kernel import Floats, Program
from ...likelihood import Likelihood, remembered
from ...likelihood.function import FunctionLikelihood
from ...solver import Rows
from ...solver.callbacks import through_python
from ...solver.pipeline import Pipeline
from ..quantities.quantity import Quantity


class Spring(NamedTuple):
    quantity: Quantity
    #: For each sample, the value to which it pulls.
    centre: Floats
    #: For each sample, the variance of an observation that would pull as hard.
    give: Floats


def ascend_tied(problem: Problem, springs: Sequence[Spring], starts: Floats) -> Climbs:
    likelihood, known = problem.likelihood, len(problem.likelihood.statistics)
    quantities, found = tuple(each.quantity for each in springs), []
    settings = [x for each in springs for x in (each.centre, 1 / each.give)]
    survey = np.column_stack([problem.statistics, *settings, problem.survey[:, known:]])
    rows = Rows(problem.rows.columns, problem.rows.spans)
    rows.is_long = False  # this kernel does not come in stages

    def climb(entry: int) -> None:
        tied = _tied(likelihood, entry, quantities)
        found.append(ascend(replace(problem, likelihood=tied, rows=rows, survey=survey), starts))

    def python_jet(point: Floats) -> Floats:
        return problem.rows.run(likelihood.kernel, point)[0]

    if isinstance(likelihood, FunctionLikelihood):
        through_python(python_jet, likelihood.width, climb)
    else:
        climb(likelihood.kernel.entry)
    return found[0]


@remembered
def _tied(likelihood: Likelihood, entry: int, quantities: tuple[Quantity, ...]) -> Likelihood:
    """`entry` computes the likelihood. Each centre and stiffness follows its statistics."""
    width, kernel = likelihood.width, copy(likelihood.kernel)
    kernel.entry = entry
    extras = [symbol(("spring", k)) for k in range(2 * len(quantities))]
    statistics = likelihood.statistics | dict.fromkeys(extras, ZERO)
    pipeline = Pipeline(width + 1 + len(statistics), (width + 1) * (width + 2) // 2)
    inputs, out = pipeline.input_places, pipeline.output_places
    pipeline.call(kernel, inputs, out)
    strain, strain_slope, strain_bend = _strains()

    def subtract(program: Program, index: int, *sources: int) -> None:
        pipeline.call(program, [out[index], *sources], out[index : index + 1])

    for k, quantity in enumerate(quantities):
        used, jet = quantity.used.tolist(), pipeline.call(quantity.kernel, inputs)
        spring = [jet[0], *inputs[-len(extras) :][2 * k : 2 * k + 2]]
        slopes, bends = jet[1 : 1 + len(used)], jet[1 + len(used) :]
        subtract(strain, 0, *spring)
        for position, slope in zip(used, slopes, strict=True):
            subtract(strain_slope, 1 + position, *spring, slope)
        for (a, b), bend in zip(pairs(len(used)), bends, strict=True):
            index = 1 + width + used[a] * (used[a] + 1) // 2 + used[b]
            subtract(strain_bend, index, *spring, slopes[a], slopes[b], bend, inputs[width])
    tied = likelihood.with_kernel(pipeline.seal())
    tied.statistics = statistics
    return tied


@cache
def _strains() -> list[Program]:
    """Each takes a spring's part from one entry of a jet: the value, a slope or a bend."""
    inputs = [symbol(("strain", k)) for k in range(8)]
    entry, value, centre, stiffness, slope, other_slope, bend, is_exact = inputs
    pull = stiffness * (value - centre)
    return [
        Program([entry - pull * (value - centre) / 2], inputs[:4], []),
        Program([entry - pull * slope], inputs[:5], []),
        Program([entry - (stiffness * slope * other_slope + is_exact * pull * bend)], inputs, []),
    ]
