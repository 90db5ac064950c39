"""The loops over samples. A span is a sample's first row and the row after its last."""

import math

from .compiler import native
from .layout import (
    APART,
    ESTIMATES,
    HELD,
    INFEASIBLE,
    LEADING,
    LOGLIK,
    MERGED,
    PARAMETERS,
    STARTS,
    STATISTICS,
    STRAY_ENDING,
    STRAY_LOGLIK,
    VERIFIED,
)
from .linear import Factor, copy, stored
from .memory import (
    Reals,
    Wholes,
    address_of,
    allocate,
    call,
    reals_at,
    release,
    reserve,
    skip,
    wholes_at,
)
from .newton import Climb, climb, covariance

_LARGEST_MEMO = 1 << 18


def run_each(
    kernel: int, context: int, columns: int, spans: Wholes, count: int,
    inputs: Reals, input_stride: int, out: Reals, out_stride: int, memo_at: int,
) -> None:  # fmt: skip
    """Call a kernel on each span. Unless `memo_at` is 0, a row of `out` has a memo from there."""
    for i in range(count):
        given, target = skip(inputs, i * input_stride), skip(out, i * out_stride)
        memo = address_of(skip(target, memo_at)) if memo_at else 0
        call(kernel, context, given, columns, spans[2 * i], spans[2 * i + 1], target, memo)


@native
def _best_of(c: Climb, starts: Reals) -> None:
    """Climb from each start. Keep the highest verified end, and the highest of the others."""
    width, held, result = c.width, skip(c.settings, HELD), c.best
    holds = False
    for j in range(width):
        holds |= held[j] > 0
    for k in range(int(c.settings[STARTS])):
        usable = True
        for j in range(width):
            fixed = c.lower[j] == c.upper[j]
            c.point[j] = c.lower[j] if fixed else starts[k * width + j]
            usable &= fixed or c.lower[j] < c.point[j] < c.upper[j]
        if not usable:
            continue
        c.inputs[width] = math.nan
        if holds:
            climb(c, held, True)
        ending, value = climb(c, held, False), c.jet[0]
        # Among equal maxima, the earlier start's stands.
        if ending == VERIFIED and value - 1e-9 - 1e-13 * abs(value) > result[LOGLIK]:
            result[LOGLIK] = value
            copy(c.point, skip(result, ESTIMATES), width)
            covariance(c, skip(result, ESTIMATES + 2 * width))
        elif ending != VERIFIED and ending != MERGED and value > result[STRAY_LOGLIK]:
            result[STRAY_LOGLIK], result[STRAY_ENDING] = value, ending
            copy(c.point, skip(result, ESTIMATES + width), width)


@native
def _memo_for(spans: Wholes, count: int) -> int:
    """Room for a few columns of the longest sample, as `kernel.sweeps` lays it out."""
    rows = 0
    for i in range(count):
        rows = max(rows, spans[2 * i + 1] - spans[2 * i])
    size = min(64 + 8 * rows, _LARGEST_MEMO)
    memo = reserve(8 * size)
    if memo != 0:
        wholes_at(memo)[0] = size
    return memo


def climb_each(
    kernel: int, context: int, columns: int, spans: Wholes, count: int,
    briefs: Reals, brief_stride: int, results: Reals, result_stride: int, settings: Reals,
) -> None:  # fmt: skip
    """Maximise on each span. A brief holds the statistics, the bounds, and the starts."""
    width, statistics = int(settings[PARAMETERS]), int(settings[STATISTICS])
    leading, apart = int(settings[LEADING]), int(settings[APART])
    jet = 1 + width + stored(width, apart)
    memory = allocate(10 * width + 2 + statistics + 4 * jet, 8)
    memo = _memo_for(spans, count)
    vectors, wholes = reals_at(memory), wholes_at(memory)
    matrices = skip(vectors, 10 * width + 2 + statistics)
    for i in range(count):
        brief, result = skip(briefs, i * brief_stride), skip(results, i * result_stride)
        if result[STRAY_ENDING] == VERIFIED:  # a row of zeros, and not one of earlier climbs
            result[LOGLIK] = result[STRAY_LOGLIK] = -math.inf
            result[STRAY_ENDING] = INFEASIBLE
        if memory == 0 or memo == 0:
            continue
        wholes_at(memo)[1] = 0  # no kernel has filled it
        lower = skip(brief, statistics)
        c = Climb(
            kernel, context, columns, spans[2 * i], spans[2 * i + 1], memo, width, leading, apart,
            settings, lower, skip(lower, width), result, skip(vectors, 9 * width + 1),
            skip(vectors, width), matrices, skip(matrices, jet), wholes,
            skip(vectors, 2 * width), skip(vectors, 3 * width), skip(vectors, 4 * width),
            skip(vectors, 5 * width), skip(vectors, 6 * width), skip(vectors, 7 * width),
            skip(matrices, 2 * jet),
            Factor(skip(matrices, 3 * jet), skip(wholes, 8 * width), skip(wholes, 9 * width)),
        )  # fmt: skip
        copy(brief, skip(c.inputs, width + 1), statistics)
        _best_of(c, skip(lower, 2 * width))
    release(memo)
    release(memory)
