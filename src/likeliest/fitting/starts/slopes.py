"""Further starts for a regression whose likelihood has several maxima in its slopes."""

from functools import lru_cache

import numpy as np

from ...expression import Expr, terms
from ...kernel import Floats
from ...likelihood.predictors import as_term
from ...model import Model
from ..problem import Problem, pose

#: With a third of the rows astray, some of these small subsets are all but sure to be clean.
_SUBSETS, _KEPT = 24, 3
_MOST_SLOPES = 8
#: The rows on which the slope of an angle is scanned.
_SCANNED_ROWS = 400


def subset_starts(problem: Problem) -> Floats | None:
    """Curves through a few rows each. Heavy tails may prefer one that ignores the outliers."""
    model, count = problem.model, problem.count
    curve = problem.likelihood.in_curve
    if not 0 < curve.sum() <= _MOST_SLOPES or model.factors:
        return None
    size = int(curve.sum()) + 1
    shares = np.random.default_rng(0).random((_SUBSETS, size))
    places = problem.rows.spans[:, :1, None] + shares * problem.rows.sizes[:, None, None]
    rows = places.astype(np.int64).ravel()
    firsts = np.arange(0, len(rows), size)
    weights = None if problem.weights is None else problem.weights[rows]
    spans = np.stack([firsts, firsts + size], axis=1)
    subsets = pose(problem.likelihood, problem.request, problem.table.take(rows), weights, spans)
    each = problem.select(np.arange(count).repeat(_SUBSETS))
    subsets.lower[:], subsets.upper[:], start = each.lower, each.upper, each.starts[:, 0]
    noise = ~curve & (each.lower[0] < each.upper[0])
    through = subsets.holding(noise, start).climb(start, steps=30, rough=True).highest
    # A few steps in the noise alone tell which curves suit most of the rows.
    tried = each.holding(curve, through).climb(start, steps=4, rough=True)
    heights = tried.height.reshape(count, _SUBSETS)
    best = np.argsort(-heights, axis=1, kind="stable")[:, :_KEPT, None]
    return np.take_along_axis(tried.highest.reshape(count, _SUBSETS, -1), best, axis=1)


@lru_cache(maxsize=256)
def turning_slopes(model: Model) -> dict[int, Expr]:
    """By position: what each slope inside an angle multiplies. Such a slope is a frequency."""
    angles = [each.value for each in model.distribution.arguments if each.domain.period]
    found = [as_term(part) for angle in angles for part in terms(angle)]
    return {
        model.positions[term.leaf]: term.multiplier
        for term in found
        if term and term.codes is None and term.multiplier.per_row
    }


def turning_starts(problem: Problem, position: int, best: Floats) -> Floats:
    """`best`, with one slope at the highest peaks of the periodogram of the residual angles."""
    slopes = turning_slopes(problem.model)
    columns = {k: problem.values.column(multiplier) for k, multiplier in slopes.items()}
    angles = problem.values.column(problem.model.response.typical)
    starts = best[:, None].repeat(_KEPT, axis=1)
    for sample, (first, last) in enumerate(problem.rows.spans.tolist()):
        rows = np.linspace(first, last - 1, min(last - first, _SCANNED_ROWS)).astype(int)
        others = sum(best[sample, k] * x[rows] for k, x in columns.items() if k != position)
        x = columns[position][rows]
        if not len(gaps := np.diff(np.unique(x))):
            continue
        reach = min(2 * np.ptp(x) / np.median(gaps), 4 * len(rows))
        grid = np.arange(-np.floor(reach), reach) * (np.pi / 2 / np.ptp(x))
        power = abs(np.exp(1j * (angles[rows] - others - grid[:, None] * (x - x[0]))).sum(axis=1))
        power[(power < np.roll(power, 1)) | (power < np.roll(power, -1))] = 0
        starts[sample, :, position] = np.resize(grid[np.argsort(-power)[:_KEPT]], _KEPT)
    return starts
