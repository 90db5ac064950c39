"""Tones on times far from 0, where frequency and phase are too nearly parallel to climb on."""

from functools import lru_cache

import numpy as np

from ....expression import ONE, ZERO, Expr, derivative, substitute, symbol, tree
from ...climbs import Climbs, packed, unpacked
from ...problem import pose
from ..anatomy.functions import Function, with_values
from ..anatomy.signal import Signal
from ..records import Records, grouped

#: Times count as far beyond this many times their own span.
_FAR = 30
_ORIGIN = symbol(("origin of time",))


def is_far(records: Records) -> bool:
    """Whether the times are far from 0, and the model allows for centring them."""
    signal = records.signal
    if not signal.tones:
        return False
    sampling = records.sampling(signal.tones[0].time)
    return abs(sampling.middle) > _FAR * sampling.span and _way_back(signal) is not None


def centred(records: Records) -> Records:
    problem, time = records.problem, records.signal.tones[0].time
    rows = (problem.rows.spans[:, :1] + np.arange(records.size)).ravel()
    times = np.tile(records.covariate(time) - records.sampling(time).middle, problem.count)
    table = problem.table.take(rows).with_column(time.value, times)
    weights = None if problem.weights is None else problem.weights[rows]
    spans = (np.arange(problem.count)[:, None] + [0, 1]) * records.size
    moved = pose(problem.likelihood, problem.request, table, weights, spans).with_starts()
    moved = moved.holding(~records.signal.is_free, problem.lower)
    return next(grouped(moved, records.signal))[1]


def carry_back(records: Records, climbs: Climbs) -> None:
    """Turn climbs on the centred times into those on the records' own."""
    way_back, width = _way_back(records.signal), climbs.width
    assert way_back is not None
    origin = records.sampling(records.signal.tones[0].time).middle
    values = way_back(climbs.theta, origin)
    jacobian = values[:, width:].reshape(-1, width, width)
    covariance = jacobian @ unpacked(climbs.covariance, width) @ jacobian.swapaxes(1, 2)
    climbs.theta[:], climbs.covariance[:] = values[:, :width], packed(covariance)
    climbs.stray[:] = way_back(climbs.stray, origin)[:, :width]


@lru_cache(maxsize=256)
def _way_back(signal: Signal) -> Function | None:
    """The parameters and their Jacobian, if the model is the same for any origin of time."""
    model, time = signal.model, signal.tones[0].time
    elsewhere = substitute(model.formulas, {signal.formula: ZERO})
    outside = {leaf for formula in elsewhere for leaf in formula.inputs}
    if time.op is not tree.COLUMN or not isinstance(time.value, str) or model.factors:
        return None
    if len(signal.tones) < len(signal.components) or time in outside:
        return None
    values: dict[Expr, Expr] = {}
    for tone in signal.tones:
        is_plain = not any(time in (x.envelope + x.bend).inputs for x in tone.lines)
        if not (tone.is_free and tone.time is time and is_plain):
            return None
        values |= tone.solved(tone.rate, _ORIGIN, [(ONE, *line.gain) for line in tone.lines], {})
    if (slope := derivative(signal.background, time)) is not ZERO:
        intercept = next((x for x in signal.free if derivative(signal.formula, x) is ONE), None)
        if intercept is None or slope.per_row:
            return None
        values[intercept] = intercept - slope * _ORIGIN
    if not outside.isdisjoint(values):
        return None
    moved, leaves = with_values(model, values), [each.leaf for each in model.parameters]
    return Function(model, [*moved, *(derivative(x, y) for x in moved for y in leaves)], [_ORIGIN])
