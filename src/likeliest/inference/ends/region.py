"""The least and the greatest value of a quantity where the likelihood is above a cut-off.

That region includes the simpler models at the family's edges, wherever they fit well enough.
"""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from ...errors import ModelError
from ...fitting import Problem, Solutions, solve
from ...fitting.climbs import unpacked
from ...fitting.edges import Limit, limits_of, way_back
from ...kernel import Floats
from ...model import Model
from ..estimates import positions
from ..quantities import Quantity
from .held import farthest, hold, off_bounds, rival_starts, spreads
from .newton import solve_ends
from .walk import Walk

#: The quantity in a model, given the limits to which the parameters that it lacks have run.
Read = Callable[[Model, Mapping[str, float]], Quantity]
_SIDES = np.array([-1.0, 1.0])
#: Rival maxima arise in samples up to this size, and in families with simpler models at an edge.
_FEW_ROWS = 60


def region_ends(solved: Solutions, read: Read, cut: Floats, limits: Mapping[str, float]) -> Floats:
    """An array of (samples, 2), with NaN for an end that was not verified."""
    problem, model = solved.problem, solved.problem.model
    quantity = read(model, limits)
    if not limits_of(model):
        return _interior_ends(solved, quantity, solved.theta, cut, None, bool(limits))
    ends = np.tile(-np.inf * _SIDES, (problem.count, 1))
    simpler = list(_limit_solutions(problem))
    for limit, edge in simpler:
        if len(near := np.flatnonzero(edge.loglik > cut)):
            try:
                own = region_ends(subset(edge, near), read, cut[near], {**limits, **limit.values})
            except ModelError:  # the quantity does not exist there; the walk finds its limit
                continue
            ends[near] = _hull(ends[near], own)
    anchors = anchors_of(solved, cut, simpler)
    return _hull(ends, _interior_ends(solved, quantity, anchors, cut, ends, bool(limits)))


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
    for limit, edge in _limit_solutions(problem) if simpler is None else simpler:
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


def _limit_solutions(problem: Problem) -> Iterator[tuple[Limit, Solutions]]:
    for limit in limits_of(problem.model):
        if not problem.request.is_fixed[[problem.model.names.index(x) for x in limit.values]].any():
            yield limit, solve(problem.for_model(limit.model))


def _hull(one: Floats, other: Floats) -> Floats:
    """An infinite end stands even beside one that is unknown."""
    one, other = one * _SIDES, other * _SIDES
    return np.where(np.fmax(one, other) == np.inf, np.inf, np.maximum(one, other)) * _SIDES


def _interior_ends(
    solved: Solutions, quantity: Quantity, anchors: Floats, cut: Floats,
    known: Floats | None, is_limit: bool,
) -> Floats:  # fmt: skip
    """Each sample makes two jobs, one for each end. `known` are the ends among simpler models."""
    count, width = anchors.shape
    samples = np.arange(2 * count) >> 1
    problem, anchors, cut = solved.problem.select(samples), anchors[samples], cut[samples]
    covariance, top = unpacked(solved.triangle[samples], width), solved.loglik[samples]
    (centre, gradient, _), side = quantity.jets(anchors), _SIDES[np.arange(2 * count) & 1]
    gradient[:, problem.request.is_fixed] = 0
    direction = np.vecdot(covariance, gradient[:, None])
    stride = side * np.sqrt(2 * (top - cut) / np.vecdot(direction, gradient))
    if odd := [k for k, each in enumerate(solved.verdicts) if each.without_errors]:
        stride.reshape(count, 2)[odd] = np.nan
    shift, errors = direction * stride[:, None], np.sqrt(covariance.diagonal(0, 1, 2))
    (jobs,) = np.isfinite(stride).nonzero()
    ends, given = np.full(2 * count, np.nan), (centre, anchors, shift, errors, side, cut)
    if len(jobs) and not problem.likelihood.is_kinked:
        if len(jobs) == len(ends):
            ends = solve_ends(problem, quantity, *given)
        else:
            ends[jobs] = solve_ends(problem.select(jobs), quantity, *(each[jobs] for each in given))
    if known is not None or problem.sizes.min() <= _FEW_ROWS:
        ends[_outdone(problem, quantity, centre, ends, top, cut)] = np.nan
    if np.isnan(ends).any():
        anchors = _settle_trivial(problem, quantity, anchors, side, ends, known)
        if len(jobs := np.flatnonzero(np.isnan(ends) & ~np.isnan(anchors).any(axis=1))):
            chosen = (each[jobs] for each in (anchors, shift, side, top, cut))
            walk = Walk(problem.select(jobs), quantity, *chosen)
            ends[jobs] = walk.run()
            if is_limit:  # its support ends at the data; the whole model's search goes past that
                walled = jobs[walk.is_walled & np.isnan(ends[jobs])]
                ends[walled] = centre[walled]
            opposite = jobs[walk.passes_pole()] ^ 1
            ends[opposite] = np.inf * side[opposite]
    return ends.reshape(count, 2)


def _outdone(
    problem: Problem, quantity: Quantity, centre: Floats, ends: Floats, top: Floats, cut: Floats
) -> np.ndarray:
    """The jobs at whose ends another of the family's maxima is still above the cut-off."""
    jobs, rivals = np.flatnonzero(~np.isnan(ends)), rival_starts(problem)
    if not (rivals.size and len(jobs)):
        return jobs[:0]
    give = 1e-3 * (ends - centre)[jobs] ** 2
    rival = hold(problem.select(jobs), quantity, ends[jobs], give, rivals[jobs], top[jobs])
    height = rival.loglik - (rival.value - ends[jobs]) ** 2 / give
    return jobs[rival.is_top & (height > cut[jobs] + 1e-3)]


def _settle_trivial(
    problem: Problem, quantity: Quantity, anchors: Floats, side: Floats,
    ends: Floats, known: Floats | None,
) -> Floats:  # fmt: skip
    """Fill in the ends that need no search. Returns anchors at which the quantity is finite.

    An end at the opposite infinity adds nothing to the known ones.
    """
    value = quantity.jets(anchors)[0]
    if (is_infinite := np.isinf(value)).any():
        ends[side * value == np.inf] = value[side * value == np.inf]
        inside = off_bounds(problem, anchors, spreads(problem, anchors))
        anchors = np.where(is_infinite[:, None], inside, anchors)
        value = quantity.jets(anchors)[0]
    is_constant = np.isinf(value) | problem.request.is_fixed[quantity.used].all()
    ends[is_constant] = value[is_constant]
    is_empty = np.isnan(value) & ~np.isnan(anchors).any(axis=1)
    if known is not None:
        is_empty |= side * known.ravel() >= farthest(problem, quantity, side)
    ends[is_empty] = -np.inf * side[is_empty]
    return anchors
