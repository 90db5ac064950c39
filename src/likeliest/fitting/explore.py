"""The search of the interior: from the family's starts, and from more where they may not do."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..kernel import Floats
from ..model.wrappers import Mixture
from . import signals
from .climbs import Climbs, margin
from .mixtures import climb_mixture, mixture_starts
from .problem import Problem, wants_pilot
from .scatter import scattered_starts
from .smoothing import ascend
from .windows import cluster_starts

#: Up to this many rows, a few close values can make a maximum of their own.
_FEW_ROWS = 60
#: A climb from the user's start that takes more steps than this has wandered.
_DIRECT_STEPS = 30
#: A maximum this far below the best on the pilot's rows is not tried on all of them.
_PILOT_REACH = 10.0


class _Round(NamedTuple):
    samples: np.ndarray
    starts: Floats
    #: The parameters to hold at first.
    held: np.ndarray | None


def explore(problem: Problem) -> Climbs:
    likelihood, request = problem.likelihood, problem.request
    if likelihood.is_curved and signals.scanned(likelihood, request):
        return signals.scan(problem)
    if wants_pilot(likelihood, problem.rows):
        if (starts := _pilot_maxima(problem)).size and (climbs := ascend(problem, starts)).found[0]:
            return climbs
        problem = problem.with_starts()
    if not likelihood.is_curved and problem.model.distribution.single_peak:
        return ascend(problem)
    if isinstance(family := problem.model.family, Mixture):
        return _search(problem, climb_mixture(problem, family), request.is_unknown)
    if likelihood.is_curved and not np.count_nonzero(request.is_unknown & likelihood.nonlinear):
        return _search(problem, _from_the_users_start(problem), request.is_unknown)
    return _search(problem, ascend(problem), request.is_unknown)


def _from_the_users_start(problem: Problem) -> Climbs:
    """The start chooses the maximum of a curve, unless the way from it is long or leads nowhere."""
    climbs = ascend(problem, steps=_DIRECT_STEPS)
    if not len(wandering := (climbs.loglik == -np.inf).nonzero()[0]):
        return climbs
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
        climbs.absorb(ascend(problem.select(samples), starts, held, steps=200), samples)
    return climbs


def _further_rounds(problem: Problem, climbs: Climbs, unknown: np.ndarray) -> Iterator[_Round]:
    """More starts for the `unknown` parameters. The caller updates `climbs` between rounds."""
    model, everyone = problem.model, np.arange(problem.count)
    drawn, family = unknown & problem.likelihood.nonlinear, model.family
    if isinstance(family, Mixture):
        drawn = unknown if model.covariates else drawn
    elif not (family.single_peak or model.has_moving_support or model.is_custom):
        few = everyone if problem.request.fixes_any else everyone[problem.sizes <= _FEW_ROWS]
        if len(few):
            yield _Round(few, cluster_starts(problem.select(few)), problem.likelihood.scanned)
    drawn = unknown if model.is_custom else drawn
    if not np.count_nonzero(drawn):
        return
    # Go on until some rounds in a row have found nothing higher.
    patience, idle = 1 if model.is_custom else 1 + int(drawn.sum()), np.zeros(problem.count)
    for round_number in range(8 + 4 * patience):
        if not len(samples := everyone[idle < patience]):
            return
        before = climbs.loglik[samples]
        starts = scattered_starts(problem.select(samples), drawn, round_number)
        yield _Round(samples, starts, None if model.is_custom else drawn)
        after = climbs.loglik[samples]
        no_better = (after > -np.inf) & (after <= before + margin(after))
        idle[samples] = np.where(no_better, idle[samples] + 1, 0)


def _pilot_maxima(problem: Problem) -> Floats:
    """The best few maxima on a part of one sample's rows, whose order may differ on all."""
    pilot = problem.alone(0, rows=_pilot_rows(problem))
    ends: list[Floats] = []

    def climb_each(starts: Floats, held: np.ndarray | None) -> Climbs:
        each = ascend(pilot.select([0] * starts.shape[1]), starts[0], held, steps=60, rough=True)
        ends.extend(each.table[each.found])
        return each.select([int(each.loglik.argmax())])

    if wants_pilot(pilot.likelihood, pilot.rows):
        if (starts := _pilot_maxima(pilot)).size:
            climb_each(starts, None)
    else:
        best = climb_each(pilot.starts, pilot.likelihood.scanned)
        if isinstance(family := pilot.model.family, Mixture):
            best.absorb(climb_each(mixture_starts(pilot, family), None))
        for _, starts, held in _further_rounds(pilot, best, pilot.request.is_unknown):
            best.absorb(climb_each(starts, held))
    if not ends:
        return np.empty(0)
    found = Climbs(np.array(ends), pilot.likelihood.width)
    heights = found.loglik.tolist()
    first, *others = sorted(range(len(heights)), key=lambda k: -heights[k])
    kept = [first]
    for k in others:
        if heights[first] - _PILOT_REACH < heights[k] < heights[kept[-1]] - 0.02 and len(kept) < 3:
            kept.append(k)
    return found.theta[kept][None]


def _pilot_rows(problem: Problem) -> np.ndarray:
    """Rows spread evenly but in no regular pattern. A support that moves needs the extremes too."""
    size = problem.rows.length
    count = max(size // 16, 600, 50 * problem.likelihood.width)
    steps = np.arange(count, dtype=float)
    jitter = steps * 0.6180339887498949
    rows = ((steps + jitter - np.floor(jitter)) * (size / count)).astype(np.int64)
    if problem.model.has_moving_support:
        first, last = problem.rows.spans[0]
        x = problem.values.column(problem.model.response.typical)[first:last]
        rows = np.append(rows, [x.argmin(), x.argmax()])
    return rows
