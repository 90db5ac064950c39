"""Newton's method in a trust region, with the proof that it ended on a maximum.

It knows no statistics: a kernel gives the value, the gradient and the Hessian. A bounded
parameter moves in the log, or the logit, of its distance from its bounds. Steps are measured
against the curvature, so no change of units affects them.
"""

import math
from typing import NamedTuple

from .compiler import native
from .layout import (
    BY_SCORING,
    ESTIMATES,
    EXHAUSTED,
    FLAT,
    INFEASIBLE,
    LOGLIK,
    MERGED,
    RAN_OFF,
    ROUGH,
    SMALLEST_PIVOT,
    STALLED,
    STEP_LIMIT,
    VERIFIED,
)
from .linear import Factor, backward, cholesky, copy, dot, place, row_of, solve, stored
from .memory import Reals, Wholes, call
from .trust import bounded_step

EPSILON = 2.0**-52
#: A step changes the distance from a bound by at most the exponential of this.
LONGEST_LOG_STEP = 4.0


class Climb(NamedTuple):
    """One problem, and room to work on it."""

    kernel: int
    context: int
    columns: int
    first: int
    last: int
    #: Where the kernel keeps what it need not work out twice.
    memo: int
    width: int
    #: As in the settings.
    leading: int
    apart: int
    settings: Reals
    lower: Reals
    upper: Reals
    #: The row of results, which holds the best maximum so far.
    best: Reals
    #: The kernel's inputs: a trial point, whether the Hessian is to be exact, the statistics.
    #: The second is NaN until the kernel has been called at a start.
    inputs: Reals
    point: Reals
    #: The kernel's outputs at the point, and at the trial.
    jet: Reals
    trial_jet: Reals
    #: The indices of the parameters that move. What follows has one entry for each.
    free: Wholes
    #: The parameter's change for a unit step.
    slope: Reals
    scale: Reals
    score: Reals
    step: Reals
    pivots: Reals
    spare: Reals
    information: Reals
    factor: Factor


@native
def _evaluate(c: Climb) -> None:
    c.trial_jet[0] = math.nan  # stands if a kernel in Python is interrupted
    call(c.kernel, c.context, c.inputs, c.columns, c.first, c.last, c.trial_jet, c.memo)


@native
def _bend(c: Climb, jet: Reals, i: int, j: int) -> float:
    """An entry of the Hessian."""
    return jet[1 + c.width + place(i, j, c.leading, c.apart)]


@native
def _checked(c: Climb, jet: Reals) -> float:
    """The value, or NaN if it or a derivative that matters is not finite."""
    check = 0 * jet[0]
    for a in range(c.width):
        if c.free[a] >= 0:
            j = c.free[a]
            check += 0 * jet[1 + j] + 0 * _bend(c, jet, j, j)
    return jet[0] + check


@native
def _accept(c: Climb) -> None:
    copy(c.inputs, c.point, c.width)
    copy(c.trial_jet, c.jet, 1 + c.width + stored(c.width, c.apart))


@native
def _linearise(c: Climb, size: int) -> float:
    """Fill in the scaled score and information. Returns the decrement that rounding leaves."""
    apart, floor = c.factor.apart[0], 0.0
    for a in range(size):
        j = c.free[a]
        below, above = c.point[j] - c.lower[j], c.upper[j] - c.point[j]
        if below < math.inf and above < math.inf:
            slope, bend = below * above / (below + above), (above - below) / (below + above)
        elif below < math.inf or above < math.inf:
            slope, bend = min(below, above), 1.0 if below < above else -1.0
        else:
            slope, bend = 1.0, 0.0
        own, gradient = _bend(c, c.jet, j, j), c.jet[1 + j] * slope
        curvature = -own * slope * slope - gradient * bend
        floor += (4 * EPSILON * c.point[j]) ** 2 * abs(own)
        # The scale remembers past curvature, lest a flat spot invite a wild step.
        scale = max(math.sqrt(abs(curvature)), 0.5 * c.scale[a])
        c.scale[a] = scale = scale if scale > 0 else 1.0
        unit = 1 / scale
        c.slope[a], c.score[a] = slope * unit, gradient * unit
        information = row_of(c.information, a, apart)
        for b in range(0 if a < apart else a):
            information[b] = -_bend(c, c.jet, j, c.free[b]) * c.slope[a] * c.slope[b]
        information[a] = curvature * unit * unit
    return floor


@native
def _growth(step: float) -> float:
    """exp(step) - 1. Newton's method needs it right only to the second order."""
    if abs(step) < 0.25:
        return step + step * step * (0.5 + step * (1 / 6))
    return math.expm1(step)


@native
def _move(c: Climb, size: int) -> float:
    """Put the step's end in the trial point. Returns the longest step of a bounded parameter."""
    longest = 0.0
    for a in range(size):
        j = c.free[a]
        below, above = c.point[j] - c.lower[j], c.upper[j] - c.point[j]
        change = step = c.step[a] / c.scale[a]
        if below < math.inf or above < math.inf:
            longest = max(longest, abs(step))
            # The nearer bound's distance is multiplied; the farther one only tempers that.
            near, side = (below, 1.0) if below < above else (above, -1.0)
            growth = _growth(side * step)
            if below + above < math.inf:
                share = near / (below + above)
                growth *= (1 - share) / (1 + growth * share)
            change = side * near * growth
        c.inputs[j] = c.point[j] + change
    return longest


@native
def _curvature_is_steady(c: Climb, size: int) -> bool:
    """Whether no pivot has changed since the last call. On the way to infinity, one always does."""
    steady = True
    for a in range(size):
        pivot = row_of(c.factor.rows, a, c.factor.apart[0])[a] / c.scale[a]
        steady &= abs(pivot - c.pivots[a]) < 0.02 * pivot
        c.pivots[a] = pivot
    return steady


@native
def _is_merging(c: Climb, gain: float) -> bool:
    """Whether Newton's step foretells both the place and the height of the best maximum."""
    if not abs(c.jet[0] + gain - c.best[LOGLIK]) < 0.2 * gain < 0.5:
        return False
    before = after = 0.0
    for a in range(c.width):
        j = c.free[a]
        if j >= 0:
            before += ((c.best[ESTIMATES + j] - c.point[j]) / c.slope[a]) ** 2
            after += ((c.best[ESTIMATES + j] - c.inputs[j]) / c.slope[a]) ** 2
    return after < 0.2**2 * before


@native
def _ascend(c: Climb, size: int, exact: bool, tolerance: float, verify: bool, holding: bool) -> int:
    copy(c.point, c.inputs, c.width)
    if c.inputs[c.width] != exact:  # or else the last climb has left the jet at this point
        c.inputs[c.width] = exact
        _evaluate(c)
        _accept(c)
    if math.isnan(_checked(c, c.jet)):
        c.jet[0] = -math.inf
        return INFEASIBLE
    for a in range(size):
        c.scale[a] = 0.0
    radius, rise, was_newton, small, idle, lagging = math.inf, 0.0, False, 0, 0, 0
    for steps_left in range(int(c.settings[STEP_LIMIT]), 0, -1):
        floor = _linearise(c, size)
        newton = cholesky(c.information, 0.0, c.settings[SMALLEST_PIVOT], c.factor, size)
        gain = math.inf
        if newton:
            solve(c.factor, c.score, c.step, size)
            gain = dot(c.score, c.step, size) / 2
            steady = _curvature_is_steady(c, size) and (was_newton or size == 0)
            small = small + 1 if gain < max(tolerance, 1e-9, floor) else 0
            if small and not verify:
                return VERIFIED
            # Small gains that go on are rounding, unless they come true: then they follow a valley.
            is_rounding = small > 1 and not 0.3 * gain < rise < 10 * gain
            if steady and (gain < max(tolerance, floor) or is_rounding) and _move(c, size) < 0.01:
                copy(c.inputs, c.point, c.width)
                c.jet[0] += gain if gain > floor else 0.0
                return VERIFIED
            if small > 5:
                return RAN_OFF
        elif radius == math.inf:
            radius = max(1.0, math.sqrt(dot(c.score, c.score, size)))

        noise = 1e-12 * abs(c.jet[0]) + math.sqrt(floor)
        for attempt in range(101):
            if attempt == 100:
                return STALLED
            length = math.sqrt(dot(c.step, c.step, size))
            newton = newton and length <= radius
            if not newton:
                gain = bounded_step(c.information, c.score, radius, c.step, c.factor, c.spare, size)
                length = math.sqrt(dot(c.step, c.step, size))
                if not gain > 1e-11 + 1e-3 * noise:
                    return STALLED if dot(c.score, c.score, size) > 1e-4 else FLAT
            if _move(c, size) > LONGEST_LOG_STEP:
                radius = 0.5 * length
                continue
            if newton and not holding and _is_merging(c, gain):
                return MERGED
            _evaluate(c)
            rise = _checked(c, c.trial_jet) - c.jet[0]
            if newton and gain < 1e-6 + noise and rise > -1e-6 - noise:
                break  # too small a gain for the value to judge
            if not rise > 0.25 * gain:
                radius = (0.5 if rise > 0 else 0.25) * length
            elif rise > 0.75 * gain:
                radius = max(radius, 2.5 * length)
            if rise > 1e-4 * gain:
                break
        idle = idle + 1 if gain < 1e-9 and not newton else 0
        is_slow = 5 * steps_left * max(rise, gain) < c.best[LOGLIK] - c.jet[0]
        lagging = lagging + 1 if is_slow else 0
        was_newton = newton
        _accept(c)
        if idle > 5:
            return FLAT
        if lagging > 15:
            break
    return EXHAUSTED


@native
def climb(c: Climb, held: Reals, holding: bool) -> int:
    """Go uphill from `c.point`, and say how that ended. Equal bounds fix a parameter.

    While `holding`, the flagged parameters stay too, and a rough maximum will do.
    """
    size = c.factor.apart[0] = 0
    for k in range(c.width):
        j = k + c.leading
        j -= c.width if j >= c.width else 0
        c.free[k] = -1
        if c.lower[j] < c.upper[j] and not (holding and held[j] > 0):
            c.free[size] = j
            c.factor.apart[0] += k < c.apart
            size += 1
    if c.settings[BY_SCORING] > 0 and _ascend(c, size, False, 1e-3, False, holding) == MERGED:
        return MERGED
    if holding or c.settings[ROUGH] > 0:
        return _ascend(c, size, True, 0.5 if holding else 1e-3, False, holding)
    # The covariance comes from before the last step, and is off by √(tolerance / rows).
    return _ascend(c, size, True, min(3e-14 * (c.last - c.first), 1e-7), True, False)


@native
def covariance(c: Climb, result: Reals) -> None:
    """After a verified climb: the inverse of the information, with 0 for fixed parameters."""
    size, apart = 0, c.factor.apart[0]
    for j in range(c.width):
        size += c.free[j] >= 0
    # The rows of L's inverse take the information's place. Their outer products add up to it.
    for r in range(apart, size):
        row = row_of(c.information, r, apart)
        for b in range(r + 1):
            row[b] = b == r
        backward(c.factor, row, r + 1)
    for a in range(size):
        for b in range(a + 1):
            c.step[b] = 0.0
        c.step[a] = c.factor.rows[a] ** 2 if a < apart else 0.0
        for r in range(max(a, apart), size):
            row = row_of(c.information, r, apart)
            weight = row[a]
            for b in range(a + 1 if weight != 0 else 0):
                c.step[b] += weight * row[b]
        j, slope = c.free[a], c.slope[a]
        for b in range(a + 1):
            result[place(j, c.free[b], 0, 0)] = c.step[b] * slope * c.slope[b]
