"""The place of a corner in a curve, as in `b*max(0, t - c)`. Each gap in t can hold a maximum."""

from functools import lru_cache

import numpy as np

from ...expression import ZERO, Expr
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
    sharp = softened(problem, 1e-3)
    for position, place in _hinges(problem.model).items():
        held, column = np.arange(climbs.width) == position, problem.values.column(place)
        is_free = (
            problem.request.is_unknown[position] & (problem.lower < problem.upper)[:, position]
        )
        for sample in np.flatnonzero(is_free & climbs.found).tolist():
            best, values = (
                climbs.theta[sample],
                np.unique(column[slice(*problem.rows.spans[sample])]),
            )
            values = np.concatenate([values, (values[1:] + values[:-1]) / 2])
            values = np.sort(
                values[
                    (values > problem.lower[sample, position])
                    & (values < problem.upper[sample, position])
                ]
            )
            near = values[np.argsort(abs(values - best[position]))[:_PLACES]]
            if len(places := np.union1d(values[:: 1 + len(values) // _PLACES], near)):
                starts = np.where(held, places[:, None], best)
                each = softened(sharp.select([sample] * len(places)), 1e-3).holding(held, starts)
                tried = each.climb(starts, rough=True)
                for start in tried.theta[np.argsort(-tried.loglik)[:3]]:
                    climbs.absorb(ascend(sharp.select([sample]), start), [sample])
