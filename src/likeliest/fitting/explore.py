"""The search of the interior: from the family's starts, and from more where they may not do."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..kernel import Floats
from ..model.wrappers import Mixture
from ..solver import in_parallel
from .climbs import Climbs, margin
from .problem import Problem, most_without_pilot, wants_pilot
from .smoothing import ascend
from .starts.hinges import try_hinges
from .starts.mixtures import climb_mixture, mixture_starts
from .starts.pilot import handicaps, pilot_of
from .starts.rivals import FEW_ROWS, can_rule_out_rivals, may_have_rivals
from .starts.scatter import PROMISING, ranked_starts, scattered_starts
from .starts.slopes import subset_starts, turning_slopes, turning_starts
from .starts.ties import try_ties
from .starts.windows import cluster_starts

#: A climb from the user's start that takes more steps than this has wandered.
_DIRECT_STEPS = 30
#: A maximum this far below the best on the pilot's rows is not tried on all of them.
_PILOT_REACH = 10.0
#: Rough climbs that end closer in height than this have found the same maximum.
_ROUGHNESS = 0.02


class _Round(NamedTuple):
    samples: np.ndarray
    starts: Floats
    #: The parameters to hold at first.
    held: np.ndarray | None


def explore(problem: Problem) -> Climbs:
    if problem.count > 1 and not _needs_one_start(problem):
        is_long = problem.rows.sizes > most_without_pilot(problem.likelihood)
        if np.count_nonzero(is_long):
            return _explore_apart(problem, is_long)
    climbs = _climb(problem)
    if problem.likelihood.is_kinked:
        try_ties(problem, climbs)
        if not problem.rows.is_long:
            try_hinges(problem, climbs)
    return climbs


def _explore_apart(problem: Problem, is_long: np.ndarray) -> Climbs:
    """A pilot saves a long sample more than a batch does."""
    long, short = np.flatnonzero(is_long), np.flatnonzero(~is_long)
    found = in_parallel(lambda sample: explore(problem.alone(sample)).table, long.tolist())
    if len(short):
        found.append(explore(problem.select(short)).table)
    table = np.concatenate(found)[np.append(long, short).argsort()]
    return Climbs(table, problem.likelihood.width)


def _climb(problem: Problem) -> Climbs:
    likelihood, request = problem.likelihood, problem.request
    if likelihood.is_curved:
        from . import signals

        if signals.scanned(likelihood, request):
            return signals.scan(problem)
    if wants_pilot(likelihood, problem.rows):
        starts = _pilot_maxima(problem)
        if starts.size and (climbs := ascend(problem, starts, is_close=True)).found[0]:
            return climbs
        problem = problem.with_starts()
        if problem.model.distribution.unbounded and not isinstance(problem.model.family, Mixture):
            return ascend(problem, steps=_DIRECT_STEPS)  # the way to infinity is long
    if _needs_one_start(problem):
        return ascend(problem)
    if can_rule_out_rivals(problem):
        climbs = ascend(problem, problem.starts[:, :1])
        if len(samples := may_have_rivals(problem, climbs)):
            others = ascend(problem.select(samples), earlier=climbs.select(samples))
            climbs.absorb(others, samples)
        return climbs
    if isinstance(family := problem.model.family, Mixture):
        return _search(problem, climb_mixture(problem, family), request.is_unknown)
    if likelihood.is_curved and not np.count_nonzero(request.is_unknown & likelihood.nonlinear):
        return _search(problem, _from_the_users_start(problem), request.is_unknown)
    steps = 2 * _DIRECT_STEPS if likelihood.is_curved else None  # better starts are to come
    return _search(problem, ascend(problem, steps=steps), request.is_unknown)


def _needs_one_start(problem: Problem) -> bool:
    model = problem.model
    is_curved = problem.likelihood.is_curved or turning_slopes(model)
    return model.distribution.single_peak and not is_curved


def _from_the_users_start(problem: Problem) -> Climbs:
    """The start chooses the maximum of a curve, unless the way from it is long or leads nowhere."""
    climbs = ascend(problem, steps=_DIRECT_STEPS)
    if not len(wandering := (climbs.loglik == -np.inf).nonzero()[0]):
        return climbs
    from . import signals

    part = problem.select(wandering)
    further = ascend(part)
    if not signals.scanned(problem.likelihood, problem.request, ignore_starts=True):
        _search(part, further, ~problem.request.is_fixed)
    elif len(lost := np.flatnonzero(~further.found)):
        further.absorb(signals.scan(part.select(lost), ignore_starts=True), lost)
    climbs.absorb(further, wandering)
    return climbs


def _search(problem: Problem, climbs: Climbs, unknown: np.ndarray) -> Climbs:
    for samples, starts, held in _further_rounds(problem, climbs, unknown):
        part, earlier = problem.part(samples), climbs.select(samples)
        climbs.absorb(ascend(part, starts, held, steps=200, earlier=earlier), samples)
    return climbs


def _further_rounds(
    problem: Problem, climbs: Climbs, unknown: np.ndarray, roughness: float = 0
) -> Iterator[_Round]:
    """More starts for the `unknown` parameters. The caller updates `climbs` between rounds."""
    model, everyone = problem.model, np.arange(problem.count)
    drawn, family = unknown & problem.likelihood.nonlinear, model.family
    if isinstance(family, Mixture):
        drawn = unknown if model.covariates else drawn
    elif not (family.single_peak or model.has_moving_support or model.is_custom):
        few = everyone if problem.request.fixes_any else everyone[problem.sizes <= FEW_ROWS]
        if len(few):
            yield _Round(few, cluster_starts(problem.select(few)), problem.likelihood.scanned)
        if (
            model.covariates
            and problem.has_all_rows
            and (through := subset_starts(problem)) is not None
        ):
            yield _Round(everyone, through, None)
    for position in filter(unknown.__getitem__, turning_slopes(model)):
        slopes = np.isin(np.arange(len(unknown)), list(turning_slopes(model)))
        best = np.where(slopes, climbs.highest, problem.starts[:, 0])
        yield _Round(everyone, turning_starts(problem, position, best), slopes)
    drawn = unknown if model.is_custom else drawn
    if np.count_nonzero(drawn):
        yield from _scattered_rounds(problem, climbs, drawn, roughness)


def _scattered_rounds(
    problem: Problem, climbs: Climbs, drawn: np.ndarray, roughness: float
) -> Iterator[_Round]:
    """Several rounds at a time, until they find nothing higher than the very best starts did."""
    samples, is_custom = np.arange(problem.count), problem.model.is_custom
    together = 1 if is_custom else 2 + int(drawn.sum())
    for first in range(0, max(12, 5 * together), together):
        part = problem.part(samples)
        if is_custom:
            starts = scattered_starts(part, drawn, first)
        else:
            starts = ranked_starts(part, drawn, range(first, first + together))
            if best := 0 if first else PROMISING:
                yield _Round(samples, starts[:, :best], None)
            # Only a sample with no maximum yet tries those that promise little.
            starts[climbs.found[samples], PROMISING * together :] = np.nan
            starts = starts[:, best : PROMISING * together if climbs.found.all() else None]
        before = climbs.loglik + roughness
        yield _Round(samples, starts, None)
        if not len(samples := np.flatnonzero(~(climbs.loglik < before + margin(before)))):
            return


def _pilot_maxima(problem: Problem) -> Floats:
    """The best few maxima on a part of one sample's rows, whose order may differ on all."""
    pilot = pilot_of(problem)
    if _needs_one_start(pilot) and not wants_pilot(pilot.likelihood, pilot.rows):
        climbs = ascend(pilot, steps=60, rough=True)
        return climbs.theta[climbs.found][None]
    ends: list[Floats] = []

    def climb_each(starts: Floats, held: np.ndarray | None) -> Climbs:
        each = ascend(pilot.select([0] * starts.shape[1]), starts[0], held, steps=60, rough=True)
        ends.extend(each.table[each.found])
        return each.select([int(each.loglik.argmax())])

    if wants_pilot(pilot.likelihood, pilot.rows):
        if (starts := _pilot_maxima(pilot)).size:
            climb_each(starts, None)
    elif not can_rule_out_rivals(pilot) or len(
        may_have_rivals(pilot, climb_each(pilot.starts[:, :1], None))
    ):
        best = climb_each(pilot.starts, pilot.likelihood.scanned)
        if isinstance(family := pilot.model.family, Mixture):
            best.absorb(climb_each(mixture_starts(pilot, family), None))
        for _, starts, held in _further_rounds(pilot, best, pilot.request.is_unknown, _ROUGHNESS):
            best.absorb(climb_each(starts, held))
    if not ends:
        return np.empty(0)
    found = Climbs(np.array(ends), pilot.likelihood.width)
    heights = found.loglik.tolist()
    first, *others = sorted(range(len(heights)), key=lambda k: -heights[k])
    kept, reach = [first], _PILOT_REACH + handicaps(pilot, found.theta, first)
    for k in others:
        is_rival = heights[first] - reach[k] < heights[k] < heights[kept[-1]] - _ROUGHNESS
        if is_rival and len(kept) < 3:
            kept.append(k)
    return found.theta[kept][None]
