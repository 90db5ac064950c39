"""The place of a corner in a curve, as in `b*max(0, t - c)`. Each gap in t can hold a maximum."""

from functools import lru_cache

import numpy as np

from ...expression import ZERO, Expr
from ...kernel import Floats
from ...likelihood.kinks import corners
from ...model import Model
from ...model.leaves import is_unknown
from ...special.inverses import solved_for
from ..climbs import Climbs
from ..ladder import softened
from ..problem import Problem
from ..scores import row_loglik
from ..smoothing import ascend

#: How many values to try across the whole range, and as many again next to the best so far.
_PLACES = 60


@lru_cache(maxsize=256)
def _hinges(model: Model) -> dict[int, Expr]:
    """By position: each parameter that alone places a corner, and where that is in each row."""
    found = {}
    for z in corners(model, row_loglik(model), list(model.positions)).values():
        leaf, *others = filter(is_unknown, z.inputs)
        is_alone = not (others or leaf.per_row or model.response.recorded in z.inputs)
        if is_alone and (place := solved_for(leaf, z, ZERO)) is not None:
            found[model.positions[leaf]] = place
    return found


def try_hinges(problem: Problem, climbs: Climbs) -> None:
    """Hold each corner that has no start at values of the data and between them, then let go."""
    if not (problem.model.covariates and problem.has_all_rows):
        return
    sharp, is_free = softened(problem, 1e-3), problem.lower < problem.upper
    for position, place in _hinges(problem.model).items():
        column = problem.values.column(place)
        is_sought = problem.request.is_unknown[position] & is_free[:, position]
        for sample in np.flatnonzero(is_sought & climbs.found).tolist():
            best, alone = climbs.theta[sample], sharp.select([sample])
            values = _values_and_gaps(column[slice(*problem.rows.spans[sample])])
            values = values[
                (values > alone.lower[0, position]) & (values < alone.upper[0, position])
            ]
            near = values[np.argsort(abs(values - best[position]))[:_PLACES]]
            if len(places := np.union1d(values[:: 1 + len(values) // _PLACES], near)):
                starts = best_places(softened(alone, 1e-3), position, places, best).highest
                ends = ascend(alone.select([0] * len(starts)), starts)
                for k in range(len(starts)):
                    climbs.absorb(ends.select([k]), [sample])


def best_places(problem: Problem, position: int, places: Floats, theta: Floats) -> Climbs:
    """Of one sample's rough climbs with a parameter held at each place, the three highest."""
    held = np.arange(len(theta)) == position
    starts = np.where(held, places[:, None], theta)
    tried = problem.select([0] * len(places)).holding(held, starts).climb(starts, rough=True)
    return tried.select(np.argsort(-tried.height)[:3])


def _values_and_gaps(column: Floats) -> Floats:
    values = np.unique(column)
    return np.sort(np.concatenate([values, (values[1:] + values[:-1]) / 2]))
