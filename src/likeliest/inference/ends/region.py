"""The least and the greatest value of a quantity where the likelihood is above a cut-off.

That region includes the simpler models at the family's edges, wherever they fit well enough.
"""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from ...errors import ModelError
from ...fitting import Problem, Solutions, solve
from ...fitting.boundaries.edges import Limit, limits_of, way_back
from ...kernel import Floats
from ...model import Model
from ..estimates import positions
from ..quantities.quantity import Quantity
from .interior import SIDES, interior_ends

#: The quantity in a model, given the limits to which the parameters that it lacks have run.
Read = Callable[[Model, Mapping[str, float]], Quantity]


def region_ends(solved: Solutions, read: Read, cut: Floats, limits: Mapping[str, float]) -> Floats:
    """An array of (samples, 2), with NaN for an end that was not verified."""
    problem, model = solved.problem, solved.problem.model
    quantity = read(model, limits)
    if not limits_of(model):
        return interior_ends(solved, quantity, solved.theta, cut, None, bool(limits))
    ends = np.tile(-np.inf * SIDES, (problem.count, 1))
    simpler = list(limit_solutions(problem))
    for limit, edge in simpler:
        if len(near := np.flatnonzero(edge.loglik > cut)):
            try:
                own = region_ends(subset(edge, near), read, cut[near], {**limits, **limit.values})
            except ModelError:  # the quantity does not exist there; the walk finds its limit
                continue
            ends[near] = _hull(ends[near], own)
    anchors = anchors_of(solved, cut, simpler)
    return _hull(ends, interior_ends(solved, quantity, anchors, cut, ends, bool(limits)))


def subset(solved: Solutions, samples: np.ndarray) -> Solutions:
    if np.array_equal(samples, np.arange(solved.problem.count)):
        return solved
    parts = solved.theta, solved.loglik, solved.triangle, solved.verdicts
    return Solutions(solved.problem.select(samples), *(each[samples] for each in parts))


def anchors_of(
    solved: Solutions, cut: Floats, simpler: list[tuple[Limit, Solutions]] | None = None
) -> Floats:
    """Points well above the cut-off: the estimates, or if at a limit, a point just off it."""
    problem, anchors = solved.problem, solved.theta.copy()
    lacking = np.array([each.limit is not None for each in solved.verdicts])
    if not lacking.any():
        return anchors
    anchors[lacking] = np.nan
    for limit, edge in limit_solutions(problem) if simpler is None else simpler:
        moved, program, read = way_back(problem.model, limit)
        for distance in 10.0 ** -np.arange(1, 10):
            if not len(samples := np.flatnonzero(lacking & (edge.loglik > cut))):
                break
            part, theta = problem.select(samples), solved.theta[samples]
            theta[:, positions(problem.model, limit.model)] = edge.theta[samples]
            inputs = np.column_stack([np.full(len(samples), distance), theta[:, read]])
            theta[:, moved] = part.rows.run(program, inputs)
            high = part.jets(theta)[0] > (solved.loglik + cut)[samples] / 2
            anchors[samples[high]], lacking[samples[high]] = theta[high], False
    return anchors


def limit_solutions(problem: Problem) -> Iterator[tuple[Limit, Solutions]]:
    """The fits of the simpler models that no fixed parameter rules out."""
    for limit in limits_of(problem.model):
        if not problem.request.is_fixed[[problem.model.names.index(x) for x in limit.values]].any():
            yield limit, solve(problem.for_model(limit.model))


def _hull(one: Floats, other: Floats) -> Floats:
    """An infinite end stands even beside one that is unknown."""
    one, other = one * SIDES, other * SIDES
    return np.where(np.fmax(one, other) == np.inf, np.inf, np.maximum(one, other)) * SIDES
