"""A density's corner on rounded data. Each value that is repeated can hold a maximum."""

from functools import lru_cache

import numpy as np

from ...expression import ZERO, Expr, factors
from ...kernel import Floats
from ...likelihood.kinks import corners
from ...model import Model
from ...model.leaves import is_unknown
from ...special.inverses import solved_for
from ..climbs import Climbs, margin
from ..ladder import softened
from ..problem import Problem
from ..scores import row_loglik
from ..smoothing import ascend, has_ties, is_truncated
from .hinges import best_places

#: How many values to try across the data, and as many again next to the best so far.
_PLACES = 12
_MOST_MOVES = 5
#: A truncated tail is level beyond the data. So many ranges out, a climb's height is rounding.
_FAR = 1e4


@lru_cache(maxsize=256)
def _locations(model: Model) -> dict[int, Expr]:
    """By position: each parameter that alone puts a corner on a response, and its value there."""
    found = {}
    for z in corners(model, row_loglik(model), list(model.positions)).values():
        _, z = factors(z, lambda factor: not factor.per_row)
        leaves = [*filter(is_unknown, z.inputs)]
        if len(leaves) == 1 and (place := solved_for(leaves[0], z, ZERO)) is not None:
            found[model.positions[leaves[0]]] = place
    return found


def try_ties(problem: Problem, climbs: Climbs) -> None:
    """Hold each corner at values of the data and then let go, until that leads no higher."""
    model = problem.model
    can_sag = is_truncated(model) or not model.distribution.single_peak
    if model.covariates or not (problem.has_all_rows and can_sag):
        return
    for position, place in _locations(model).items():
        column, counted = problem.values.column(place), problem.counted
        is_free = problem.lower[:, position] < problem.upper[:, position]
        for sample in np.flatnonzero(is_free).tolist():
            alone, best = problem.select([sample]), climbs.select([sample])
            if has_ties(alone) if best.found[0] else is_truncated(model):
                own = slice(*problem.rows.spans[sample])
                _scan(alone, best, position, column[own][counted[own]])
                climbs.table[sample] = best.table[0]


def _scan(problem: Problem, best: Climbs, position: int, column: Floats) -> None:
    column = column[(problem.lower[0, position] < column) & (column < problem.upper[0, position])]
    if len(values := np.unique(column)) < 2:
        return
    sharp = softened(problem, 1e-3)
    across = np.quantile(column, np.linspace(0, 1, _PLACES), method="lower")
    if abs(best.stray[0, position] - values[0]) > _FAR * np.ptp(values):
        best.stray_loglik[:] = -np.inf
    for _ in range(_MOST_MOVES):
        before = best.loglik[0]
        theta = best.theta[0] if best.found[0] else problem.with_starts().starts[0, 0]
        places = np.union1d(across, values[np.argsort(abs(values - theta[position]))[:_PLACES]])
        tried = best_places(softened(sharp, 1e-6), position, places, theta)
        for k in range(len(tried.table)):
            if not (ends := ascend(sharp, tried.highest[k])).found[0]:
                ends.stray[:], ends.stray_loglik[:] = tried.highest[k], tried.height[k]
            best.absorb(ends)
        if not best.loglik[0] > before + margin(before):
            return
