"""The top of a long sample with corners: a few rows as they are, and a series for the rest.

A row that stays clear of its corner is smooth, and so is the sum of all such rows. So the ladder
needs only the others, and a last pass over all the rows checks that their score is the same.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from ..expression import ZERO, add_up, pairs, symbol
from ..kernel import Floats, Program
from ..likelihood import Likelihood, remembered
from ..likelihood.kinks import corner_gaps
from ..likelihood.row import has_barrier
from ..solver import Rows
from ..solver.native.layout import FLAT, RAN_OFF
from ..solver.pipeline import Pipeline
from .climbs import Climbs, unpacked
from .ladder import BROAD, SHARP, Top, covariance_from, ended_at, sharpen, softened
from .problem import Problem

#: The series of more parameters would take seconds to compile.
_MOST_PARAMETERS = 40
#: Near rows, for each parameter. At first, that many times the fourth root of all the rows.
_NEAR = 30
#: With so many rows for each parameter, the first series is usually accurate enough.
_VERY_MANY = 100_000
#: How far the series' error may move the top, in spreads of a single row.
_TOLERANCE = 1e-7


def has_dense_corners(problem: Problem, fewest: int) -> bool:
    """Whether each sample is the whole table, of at least so many rows, and they have corners."""
    model = problem.model
    if not problem.has_all_rows or problem.table.rows < fewest or has_barrier(model):
        return False
    likelihood, is_whole = problem.likelihood, (problem.rows.sizes == problem.table.rows).all()
    return bool(is_whole and likelihood.kernel.stages) and likelihood.width <= _MOST_PARAMETERS


def blur(problem: Problem) -> float:
    """A softness that takes in enough corners for a steady curvature, and adds little bias."""
    return (problem.likelihood.width / problem.table.rows) ** 0.5


def come_close(
    problem: Problem, starts: Floats | None, held: np.ndarray | None, steps: int | None
) -> Floats | None:
    """From a start as good as a pilot's, one pass will do, where a climb would take three."""
    soft = softened(problem, blur(problem))
    lower, upper, width = soft.lower, soft.upper, soft.likelihood.width
    if starts is not None and starts.size == width:
        free = lower < upper
        theta = np.where(free, starts.ravel(), lower)
        _, (score,), (hessian,) = soft.jets(theta, soft.statistics)
        if (triangle := covariance_from(hessian, free[0])) is not None:
            theta += (step := unpacked(triangle, width) @ score)
            if score @ step < 100 * width and ((lower < theta) & (theta < upper) == free).all():
                return theta
    climbs = soft.climb(starts, held, steps, rough=True)
    return climbs.theta if climbs.found[0] else None


def climb_by_near_rows(problem: Problem, theta: Floats) -> Climbs | None:
    """One sample's top, from close by: a verified maximum, or a stray against a bound."""
    size, width = problem.table.rows, problem.likelihood.width
    count, is_close = _NEAR * width * size**0.25, size > _VERY_MANY * width
    for attempt in range(5):
        chosen, reach = _nearest_rows(problem, theta, count)
        spacing = max(reach / count / problem.statistics.item(0), SHARP**2)
        if not attempt and spacing * size < 0.1:  # a poor start made the corners seem farther
            problem = softened(problem, max(spacing * size, _least_share(problem)))
            theta = softened(problem, blur(problem)).climb(theta, rough=True).highest
            continue
        near = _around(problem, theta, chosen, min(1e-3 * spacing, BROAD))
        soft = softened(near, min(3 * width * spacing, BROAD))
        climbs = soft.climb(theta, steps=60, is_close=True)
        if not (climbs.found[0] or climbs.stray_ending[0] in (RAN_OFF, FLAT)):  # as at a bound
            count *= 4
            continue
        theta = climbs.highest
        if is_close and (ends := _borne_out(problem, near, climbs, width * spacing)):
            return ends
        count, is_close = 2 * _NEAR * width * 4**attempt, True
    return None


def _least_share(problem: Problem) -> float:
    """Rows that lie on their corners must still be rounded off by more than their last digit."""
    largest = max(abs(x).max(initial=0, where=np.isfinite(x)) for x in problem.rows.columns)
    return min(np.spacing(largest) / SHARP**1.5 / problem.statistics.item(0), 1)


def _borne_out(problem: Problem, near: Problem, first: Climbs, share: float) -> Climbs | None:
    """The top of the near rows' problem, if all the rows have the same score there."""
    climbs, foreseen, verified = sharpen(near, first, share)
    top = Top.at(problem, foreseen.theta)
    with np.errstate(invalid="ignore"):  # a component that collapses has infinite curvature
        top.hessian[:] += foreseen.hessian - near.jets(foreseen.theta)[2]  # as near rows balance
    covariance = covariance_from(top.hessian[0], problem.lower[0] < problem.upper[0])
    if covariance is None:
        return None
    miss = (top.score - foreseen.score)[0]
    if not miss @ unpacked(covariance, len(miss)) @ miss < _TOLERANCE**2 * problem.sizes[0]:
        return None
    # The first climb rounded off only a few rows, so it is telling too.
    return ended_at(problem, climbs, top, verified | first.found)


def _nearest_rows(problem: Problem, theta: Floats, count: float) -> tuple[np.ndarray, float]:
    """About so many rows for each kind of corner, and how far they reach from it."""
    gaps = problem.values.formulas(corner_gaps(problem.model), theta[0])
    stride = 1 + 2 * int(count // 100)
    rank = int(min(count, gaps.shape[1] - 1) / stride)
    reach = np.partition(gaps[:, ::stride], rank)[:, rank, None]
    return np.flatnonzero((gaps <= reach).any(axis=0)), float(reach.sum())


def _around(problem: Problem, theta: Floats, chosen: np.ndarray, share: float) -> Problem:
    """With the chosen rows, and the others' Taylor series about `theta` among the statistics."""
    likelihood, known = problem.likelihood, len(problem.likelihood.statistics)
    columns = [column.take(chosen) for column in problem.rows.columns]
    rows = Rows(columns, np.array([(0, len(chosen))]))
    own = likelihood.survey(rows, problem.request.values, False)[:, :known]
    own[:, 0] = problem.statistics[:, 0]

    def jet(rows: Rows, statistics: Floats) -> Floats:
        inputs = np.concatenate([theta[0], [1, share * statistics[0, 0]], statistics[0, 1:]])
        return rows.run(likelihood.kernel, inputs)

    far = jet(problem.rows, problem.statistics) - jet(rows, own)
    survey = np.concatenate([own, theta, far, problem.survey[:, known:]], axis=1)
    return replace(problem, likelihood=_with_series(likelihood), rows=rows, survey=survey)


@remembered
def _with_series(likelihood: Likelihood) -> Likelihood:
    width, kernel = likelihood.width, likelihood.kernel
    extras = [symbol(("far rows", k)) for k in range(width + kernel.outputs)]
    pipeline = Pipeline(kernel.inputs + len(extras), kernel.outputs)
    inputs = pipeline.input_places
    own = pipeline.call(kernel, inputs)
    sources = [*inputs[:width], *inputs[kernel.inputs :], *own]
    pipeline.call(_series(width), sources, pipeline.output_places)
    joined = likelihood.with_kernel(pipeline.seal())
    joined.statistics = likelihood.statistics | dict.fromkeys(extras, ZERO)
    return joined


@cache
def _series(width: int) -> Program:
    """Given a point, a centre, the jet at the centre and another jet: their sum at the point."""
    size = (width + 1) * (width + 2) // 2
    point, centre, far, own = (
        [symbol((part, k)) for k in range(count)]
        for part, count in (("point", width), ("centre", width), ("far", size), ("own", size))
    )
    steps = [a - b for a, b in zip(point, centre, strict=True)]
    slopes, bends = far[1 : 1 + width], dict(zip(pairs(width), far[1 + width :], strict=True))
    turns = [
        add_up(bends[max(a, b), min(a, b)] * steps[b] for b in range(width)) for a in range(width)
    ]
    rise = add_up((slopes[a] + turns[a] / 2) * steps[a] for a in range(width))
    jet = [far[0] + rise, *(slopes[a] + turns[a] for a in range(width)), *bends.values()]
    return Program([a + b for a, b in zip(jet, own, strict=True)], point + centre + far + own, [])
