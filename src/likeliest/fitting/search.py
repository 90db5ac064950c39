"""From a problem to its verdicts: a quick path, and a careful one for what it leaves in doubt."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from ..errors import FitError
from ..likelihood import Likelihood, remembered
from ..model.wrappers import Mixture
from ..solver.native.layout import FLAT
from .boundaries.edges import Candidate, limit_candidates, limits_of
from .boundaries.jumps import change_points, free_change_points, scan_change_point
from .boundaries.pins import at_the_data, pinned_candidates
from .climbs import Climbs, margin
from .equals.canonical import wrap_angles
from .equals.components import order_components
from .explore import explore
from .problem import Problem, wants_pilot
from .smoothing import ascend
from .solutions import Solutions
from .standard_errors import settle_errors
from .starts.scatter import perturbed_starts, scattered_starts
from .tally import tallied
from .trouble.conditioning import climb_orthogonalised
from .trouble.diagnosis import data_fault, explain, hopeless
from .trouble.identifiability import unidentified
from .trouble.rounding import climb_on_rounding, is_exact_fit


def solve(problem: Problem, thorough: bool = True) -> Solutions:
    """Every sample's solution. One that fails has the reason in its verdict.

    Unless `thorough`, a sample with no maximum inside or on an edge fails at once, unexplained.
    """
    if (searchable := problem.searchable()) is not problem:
        return replace(solve(searchable, thorough), problem=problem)
    if not problem.has_faults:
        return _solve(problem, thorough)
    solutions, sound = Solutions.blank(problem), problem.survey[:, -1] == 0
    if sound.any():
        solutions.put(sound, _solve(problem.select(sound), thorough))
    for sample in np.flatnonzero(~sound).tolist():
        solutions.fail(sample, data_fault(problem.alone(sample)) if thorough else FitError())
    return solutions


def _solve_edge(problem: Problem) -> Solutions:
    return solve(problem, thorough=False)


def _solve(problem: Problem, thorough: bool) -> Solutions:
    if short := tallied(problem):
        return replace(_solve(short, thorough), problem=problem)
    if problem.likelihood.is_curved and thorough:
        from . import signals  # a large package, which only a curve should wait for

        if error := signals.beyond_search(problem):
            solutions = Solutions.blank(problem)
            for sample in range(problem.count):
                solutions.fail(sample, error)
            return solutions
    if change_points(problem.model) and free_change_points(problem):
        return scan_change_point(problem, partial(solve, thorough=thorough))
    solutions = at_the_data(problem, partial(_search, thorough=thorough))
    choose_among_equals(solutions)
    settle_errors(solutions)
    return solutions


def _search(problem: Problem, thorough: bool) -> Solutions:
    model, climbs = problem.model, explore(problem)
    # A family with several maxima may be higher at an edge that no climb went near.
    if not model.distribution.single_peak and limits_of(model):
        return _careful(problem, climbs, thorough)
    solutions = Solutions.of(problem, climbs)
    if len(doubtful := climbs.doubtful):
        part = problem.select(doubtful)
        solutions.put(doubtful, _careful(part, climbs.select(doubtful), thorough))
    return solutions


def choose_among_equals(solutions: Solutions) -> None:
    """Where several values give the same distribution, move to the one that is reported."""
    for choose in _choices(solutions.problem.likelihood):
        choose(solutions)


@remembered
def _choices(likelihood: Likelihood) -> list[Callable[[Solutions], None]]:
    """Most models need none, and a small fit has no time to ask each."""
    model = likelihood.model
    applies = {
        wrap_angles: any(each.period for each in model.parameters),
        order_components: isinstance(model.family, Mixture),
    }
    if likelihood.is_curved:
        from . import signals
        from .equals.terms import order_terms

        applies |= {signals.settle: True, order_terms: True}
    return [choose for choose, wanted in applies.items() if wanted]


def _careful(problem: Problem, climbs: Climbs, thorough: bool) -> Solutions:
    solutions, unsettled = _judge(problem, climbs)
    # A level ridge reaches an edge too, but is no higher there.
    for sample in (climbs.stray_ending == FLAT).nonzero()[0].tolist() if thorough else ():
        is_level = abs(climbs.stray_loglik[sample] - solutions.loglik[sample]) < 1e-11
        is_limit = solutions.verdicts[sample].limit is not None
        if is_level and is_limit and (flat := unidentified(problem.alone(sample).with_starts())):
            solutions.fail(sample, flat)
    for sample in unsettled:
        if not thorough:
            solutions.fail(sample, FitError())
            continue
        alone, own = problem.alone(sample).with_starts(), climbs.select([sample])
        if (error := hopeless(alone)) is None:
            _rescue(alone, own)
            rescued, still_unsettled = _judge(alone, own)
            if not still_unsettled:
                solutions.put([sample], rescued)
                continue
        solutions.fail(sample, error or explain(alone, own))
    return solutions


def _judge(problem: Problem, climbs: Climbs) -> tuple[Solutions, list[int]]:
    """The higher of the interior and the edges; and the samples where a stray is higher still."""
    winners: list[tuple[Candidate, np.ndarray]] = []
    edges = chain(
        limit_candidates(problem, climbs, _solve_edge),
        pinned_candidates(problem, climbs, _solve_edge),
    )
    for edge in edges:
        height = edge.solutions.loglik
        if len(chosen := np.flatnonzero(height + margin(height) > climbs.loglik[edge.samples])):
            # An edge counts only if the likelihood does not rise on leaving it.
            samples, height = edge.samples[chosen], height[chosen]
            probe = ascend(problem.select(samples), edge.inside(chosen), edge.held, steps=60)
            climbs.absorb(probe, samples)
            is_seen = climbs.height[samples] > -np.inf  # or else the interior has overflowed
            holds = is_seen & (probe.stray_loglik <= height + 10 * margin(height))
            winners.append((edge, chosen[holds]))

    solutions = Solutions.of(problem, Climbs(climbs.table.copy(), climbs.width))
    for edge, chosen in winners:
        height, samples = edge.solutions.loglik[chosen], edge.samples[chosen]
        wins = height + 0.01 * margin(height) > solutions.loglik[samples]
        solutions.put(samples[wins], edge.solutions, chosen[wins])
    if problem.likelihood.is_curved:
        from . import signals

        signals.judge_strays(solutions, climbs)
    if problem.model.distribution.unbounded:
        unsettled = solutions.loglik == -np.inf
    else:
        unsettled = solutions.loglik <= climbs.stray_loglik - 10 * margin(climbs.stray_loglik)
    return solutions, unsettled.nonzero()[0].tolist()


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
    if can_go_on and is_exact_fit(problem, climbs.stray[0]):
        if rounded := climb_on_rounding(problem, climbs.stray[0]):
            climbs.table[:] = rounded.table
        return
    steps = 30 if problem.model.distribution.unbounded else 1000
    if can_go_on and is_done(problem.climb(climbs.stray, steps=steps, pivot=1e-14)):
        return
    if can_go_on and wants_pilot(problem.likelihood, problem.rows):
        return
    if is_done(ascend(problem, perturbed_starts(problem))):
        return
    drawn = problem.likelihood.nonlinear if problem.likelihood.is_curved else free
    for round_number in range(6 if problem.likelihood.is_curved or not can_go_on else 0):
        climbs.absorb(
            ascend(problem, scattered_starts(problem, drawn, round_number), drawn, steps=300)
        )
