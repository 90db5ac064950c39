"""From a problem to its verdicts: a quick path, and a careful one for whatever that leaves in doubt."""

from itertools import chain

import numpy as np

from ..errors import Error, FitError
from .canonical import mark_irregular, wrap_angles
from .climbs import Climbs, margin
from .conditioning import climb_orthogonalised
from .diagnosis import data_fault, explain, hopeless
from .edges import bound_candidates, limit_candidates, limits_of
from .explore import explore
from .labels import order_components
from .problem import Problem
from .scatter import perturbed_starts, scattered_starts
from .smoothing import ascend
from .solutions import Solutions


def solve(problem: Problem) -> Solutions:
    """Every sample's solution. One that fails has the reason in its verdict."""
    sound = (problem.survey[:, -1] == 0) & (problem.sizes > 0)
    if sound.all():
        return _solve(problem, explaining=True)
    solutions = Solutions.blank(problem)
    if sound.any():
        solutions.put(sound, _solve(problem.select(sound), explaining=True))
    for sample in np.flatnonzero(~sound).tolist():
        solutions.fail(sample, data_fault(problem.alone(sample)))
    return solutions


def _solve_edge(problem: Problem) -> Solutions:
    return _solve(problem, explaining=False)


def _solve(problem: Problem, explaining: bool) -> Solutions:
    model, climbs = problem.model, explore(problem)
    solutions = Solutions.of(problem, climbs)
    # A family with several maxima may be higher at an edge that no climb went near.
    if not model.distribution.single_peak and limits_of(model):
        doubtful = np.arange(problem.count)
    else:
        doubtful = (climbs.loglik <= climbs.stray_loglik).nonzero()[0]
    if len(doubtful):
        part = problem if len(doubtful) == problem.count else problem.select(doubtful)
        solutions.put(doubtful, _careful(part, climbs.select(doubtful), explaining))
    wrap_angles(solutions)
    order_components(solutions)
    mark_irregular(solutions)
    return solutions


def _careful(problem: Problem, climbs: Climbs, explaining: bool) -> Solutions:
    solutions, settled = _judge(problem, climbs)
    for sample in np.flatnonzero(~settled).tolist():
        alone, own = problem.alone(sample).with_starts(), climbs.select([sample])
        error: Error | None = hopeless(alone) if explaining else None
        if error is None:
            _rescue(alone, own)
            rescued, (is_settled,) = _judge(alone, own)
            if is_settled:
                solutions.put([sample], rescued)
                continue
            error = explain(alone, own) if explaining else FitError()
        solutions.fail(sample, error)
    return solutions


def _judge(problem: Problem, climbs: Climbs) -> tuple[Solutions, np.ndarray]:
    """The higher of the interior and the edges, and whether nothing seen is higher still."""
    on_edge = Solutions.blank(problem)
    on_edge.loglik[:] = -np.inf
    edges = chain(
        limit_candidates(problem, _solve_edge), bound_candidates(problem, climbs, _solve_edge)
    )
    for edge in edges:
        height = edge.solutions.loglik
        rival = np.maximum(
            climbs.loglik[edge.samples] - margin(height),
            on_edge.loglik[edge.samples] + margin(height),
        )
        if not len(chosen := np.flatnonzero(height > rival)):
            continue
        # An edge counts only if the likelihood does not rise on leaving it.
        samples = edge.samples[chosen]
        probe = ascend(problem.select(samples), edge.inside(chosen), edge.held, steps=60)
        climbs.absorb(probe, samples)
        stands = probe.stray_loglik <= height[chosen] + 10 * margin(height[chosen])
        on_edge.put(samples[stands], edge.solutions, chosen[stands])

    solutions = Solutions.of(problem, Climbs(climbs.table.copy(), climbs.width))
    wins = on_edge.loglik + 0.01 * margin(on_edge.loglik) > climbs.loglik
    solutions.put(wins, on_edge, wins)
    settled = solutions.loglik > -np.inf
    if not problem.model.distribution.unbounded:
        settled &= climbs.stray_loglik <= solutions.loglik + 10 * margin(solutions.loglik)
    return solutions, settled


def _rescue(problem: Problem, climbs: Climbs) -> None:
    """Try harder on one sample: better coordinates, more steps, other starts."""

    def is_done(attempt: Climbs | None) -> bool:
        if attempt is not None:
            climbs.absorb(attempt)
        return bool(
            climbs.found[0]
            and climbs.loglik[0] + 10 * margin(climbs.loglik[0]) >= climbs.stray_loglik[0]
        )

    free = problem.lower[0] < problem.upper[0]
    if not free.any() or is_done(climb_orthogonalised(problem)):
        return
    if problem.request.has_start.any() and is_done(
        ascend(problem, problem.starts, problem.request.has_start)
    ):
        return
    can_go_on = climbs.stray_loglik[0] > -np.inf and not problem.likelihood.is_kinked
    if can_go_on and is_done(problem.climb(climbs.stray, steps=1000, pivot=1e-14)):
        return
    if problem.rows.is_long and can_go_on:
        return
    if is_done(ascend(problem, perturbed_starts(problem))):
        return
    drawn = problem.likelihood.nonlinear if problem.likelihood.is_curved else free
    for round_number in range(6 if problem.likelihood.is_curved or not can_go_on else 0):
        climbs.absorb(
            ascend(problem, scattered_starts(problem, drawn, round_number), drawn, steps=300)
        )
