"""The search of the interior: from the family's starts, and from more where there may be several maxima."""

from collections.abc import Iterator

import numpy as np

from ..kernel import Floats
from ..likelihood.starts import population
from ..model.custom import Custom
from ..model.leaves import has_unknowns
from ..model.wrappers import Mixture, layers
from .climbs import Climbs, margin
from .problem import Problem, wants_pilot
from .scatter import scattered_starts
from .smoothing import ascend
from .windows import cluster_starts, mixture_starts

#: Up to this many rows, a few close values can make a maximum of their own.
_FEW_ROWS = 60
#: A maximum this far below the best on the pilot's rows is not tried on all of them.
_PILOT_REACH = 10.0


def explore(problem: Problem) -> Climbs:
    if wants_pilot(problem.likelihood, problem.rows):
        climbs = ascend(problem, _pilot_maxima(problem))
        if climbs.found[0] or (climbs.stray_loglik[0] > -np.inf and problem.rows.is_long):
            return climbs
        problem = problem.with_starts()
    climbs = ascend(problem)
    if problem.likelihood.is_curved or not problem.model.distribution.single_peak:
        for samples, part, starts, held in _further_starts(problem, climbs):
            climbs.absorb(ascend(part, starts, held, steps=200), samples)
    return climbs


def _further_starts(
    problem: Problem, climbs: Climbs
) -> Iterator[tuple[np.ndarray, Problem, Floats, np.ndarray | None]]:
    """Rounds of starts, each with its samples and the parameters to hold at first.

    `climbs` is kept up to date between rounds.
    """
    model, request, everyone = problem.model, problem.request, np.arange(problem.count)
    family, support = population(model.distribution), population(model.distribution).support
    unknown = np.isnan(request.values)
    if isinstance(family, Mixture):
        yield everyone, problem, mixture_starts(problem, family), None
    elif not (
        family.single_peak
        or has_unknowns(support.low)
        or has_unknowns(support.high)
        or isinstance(family, Custom)
    ):
        few = everyone if request.is_fixed.any() else everyone[problem.sizes <= _FEW_ROWS]
        if len(few):
            part = problem.select(few)
            yield few, part, cluster_starts(part), problem.likelihood.scanned

    is_custom = any(isinstance(layer, Custom) for layer in layers(model.distribution))
    drawn = unknown if is_custom else unknown & problem.likelihood.nonlinear
    if isinstance(family, Mixture) and model.covariates:
        drawn = unknown
    if not drawn.any():
        return
    # Go on until some rounds in a row have found nothing higher.
    patience, idle = 1 if is_custom else 1 + int(drawn.sum()), np.zeros(problem.count)
    for round_number in range(8 + 4 * patience):
        if not len(samples := everyone[idle < patience]):
            return
        part, before = problem.select(samples), climbs.loglik[samples]
        yield (
            samples,
            part,
            scattered_starts(part, drawn, round_number),
            None if is_custom else drawn,
        )
        after = climbs.loglik[samples]
        idle[samples] = np.where(
            (after > -np.inf) & (after <= before + margin(after)), idle[samples] + 1, 0
        )


def _pilot_maxima(problem: Problem) -> Floats:
    """The best maxima of a long sample's pilot: a sixteenth of its rows."""
    pilot = problem.alone(0, rows=_pilot_rows(problem)).with_starts()
    if (
        isinstance(family := population(problem.model.distribution), Mixture)
        or not family.single_peak
    ):
        return _distinct_maxima(pilot)
    return explore(pilot).highest[:, None]


def _distinct_maxima(pilot: Problem) -> Floats:
    """Each start's own maximum, since the order of close ones may differ on all the rows."""
    family = population(pilot.model.distribution)
    if wants_pilot(pilot.likelihood, pilot.rows):
        starts, held = _pilot_maxima(pilot), None
    elif isinstance(family, Mixture):
        starts, held = np.concatenate([pilot.starts, mixture_starts(pilot, family)], axis=1), None
    else:
        starts, held = pilot.starts, pilot.likelihood.scanned
    each = ascend(pilot.select([0] * starts.shape[1]), starts[0], held, steps=60)
    if pilot.likelihood.is_curved or pilot.request.is_fixed.any() or isinstance(family, Custom):
        each = Climbs(np.concatenate([each.table, explore(pilot).table]), each.width)
    heights = (
        each.loglik
        if each.found.any() and family.unbounded
        else np.maximum(each.loglik, each.stray_loglik)
    )
    order = np.argsort(-heights, kind="stable")
    kept = [order[0]]
    for k in order[1:]:
        if (
            heights[order[0]] - _PILOT_REACH < heights[k] < heights[kept[-1]] - 1e-3
            and len(kept) < 3
        ):
            kept.append(k)
    return each.highest[kept][None]


def _pilot_rows(problem: Problem) -> np.ndarray:
    """Rows spread evenly but in no regular pattern. A support that moves needs the extremes too."""
    size = int(problem.rows.sizes[0])
    count = max(size // 16, 1000, 50 * problem.likelihood.width)
    steps = np.arange(count)
    rows = ((steps + steps * 0.6180339887498949 % 1) * (size / count)).astype(np.int64)
    model = problem.model
    support = population(model.distribution).support
    if has_unknowns(support.low) or has_unknowns(support.high):
        first, last = problem.rows.spans[0]
        x = problem.values.column(model.response.typical)[first:last]
        rows = np.append(rows, [x.argmin(), x.argmax()])
    return rows
