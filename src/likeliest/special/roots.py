"""The inverse of an increasing function."""

import math
import sys
from collections.abc import Callable

from ..expression import (
    Expr,
    Operand,
    derivative,
    equal,
    floor,
    frozen,
    is_finite,
    lift,
    loop,
    maximum,
    minimum,
    primitive,
    sqrt,
    substitute,
    symbol,
    walk,
    where,
)

Function = Callable[[Expr], Expr]
_HUGE, _EPSILON = sys.float_info.max, sys.float_info.epsilon
#: Enough to double a step across all the floats and halve it back.
_MOST_STEPS = 2200
#: Derivatives are right up to this order.
_ORDERS = 3


def invert(
    f: Function,
    target: Operand,
    guess: Operand,
    width: Operand,
    low: Operand,
    high: Operand,
    whole: bool = False,
    slope: Function | None = None,
) -> Expr:
    """The x between `low` and `high` at which the increasing f(x) is `target`.

    The search starts at `guess`, in steps of about `width`. With `whole`, the result is the
    smallest whole number from `low` to `high`, both included, with f(x) >= target.
    `slope` is the derivative of f, if there is a shorter formula than differentiation gives.
    """
    given = [frozen(each) for each in (target, guess, width, low, high)]
    if whole:
        return frozen(_search_whole(f, *given))
    unknown = symbol(object())
    formula = f(unknown)
    formulas = [formula, slope(unknown) if slope else derivative(formula, unknown)]
    root, rise = map(frozen, _search(lambda x: substitute(formulas, {unknown: x}), *given))
    # Each step of Newton's method from the root makes one more order of derivatives right.
    return loop(
        [root], lambda _, x: [_corrected(x, f(x) - target, 1 / rise)], lambda k, _: k < _ORDERS
    )[0]


def has_search(formula: Expr) -> bool:
    """Whether it holds a root that moves smoothly."""
    return any(each.op is _corrected for each in walk([formula]))


@primitive(lambda _, x, residual, inverse_slope: [1, -inverse_slope, 0])
def _corrected(x: Expr, residual: Expr, inverse_slope: Expr) -> Expr:
    """x - residual * inverse_slope, where the residual is known to be 0."""
    return x


def _search(
    with_slope: Callable[[Expr], list[Expr]],
    target: Expr, guess: Expr, width: Expr, low: Expr, high: Expr,
) -> tuple[Expr, Expr]:  # fmt: skip
    """The root and the slope there: Newton while it gains speed, else a stride or a bisection."""

    def step(k: Expr, x: Expr, _: Expr, *state: Expr) -> list[Expr]:
        left, right, growth, allowed, patience, _ = state
        value, slope = with_slope(x)
        short = value < target
        left, right = where(short, x, left), where(short, right, x)
        move = (target - value) / slope
        sound = (slope > 0) & (slope < math.inf)
        newton = sound & _inside(x + move, left, right)
        newton &= abs(move) <= minimum(allowed, 4 * width * growth)
        stride = x + where(short, width, -width) * growth
        middle = _middle(left, right, low, high, growth)
        other = where(_inside(stride, left, right), stride, middle)
        scale = minimum(width, minimum(x - low, high - x))
        close = sound & (abs(move) <= 1e-12 * scale + 2 * _EPSILON * abs(x))
        done = close | equal(value, target) | ~_inside(other, left, right)
        failed = ~(short | (value >= target)) | (k >= _MOST_STEPS)
        following = where(newton & (close | ~done), x + move, where(done, x, other))
        return [
            where(failed, math.nan, following),
            slope,
            left,
            right,
            where(newton, growth, growth * growth),
            where(newton, abs(move) * patience, math.inf),
            where(newton, patience / 2, 1),
            ~(done | failed),
        ]

    left, right = maximum(low, -_HUGE), minimum(high, _HUGE)
    within = where(is_finite(low), low + width, where(is_finite(high), high - width, 0))
    within = where(_inside(within, left, right), within, left / 2 + right / 2)
    first = where(_inside(guess, left, right), guess, within)
    start: list[Operand] = [first, math.nan, left, right, 2, math.inf, 1, is_finite(target)]
    root, slope, *_ = loop(start, step, lambda _, *state: state[-1])
    end = where(target < 0, low, where(target > 0, high, math.nan))
    return where(is_finite(target), root, end), slope


def _inside(x: Expr, left: Expr, right: Expr) -> Expr:
    return (left < x) & (x < right)


def _middle(left: Expr, right: Expr, low: Expr, high: Expr, growth: Expr) -> Expr:
    """Halves a bracket's orders of magnitude, as seen from the nearer finite end or from 0."""
    end = where(left - low <= high - right, low, high)
    origin = where(is_finite(end), end, 0)
    a, b = abs(left - origin), abs(right - origin)
    far = maximum(a, b)
    near = maximum(maximum(minimum(a, b), far / growth / growth), 5e-324 + _EPSILON * abs(origin))
    geometric = origin + where(left < origin, -1, 1) * sqrt(near) * sqrt(far)
    plain = where(_inside(geometric, left, right), geometric, left / 2 + right / 2)
    return where(_inside(origin, left, right), origin, plain)


def _search_whole(
    f: Function, target: Expr, guess: Expr, width: Expr, low: Expr, high: Expr
) -> Expr:
    def step(k: Expr, x: Expr, left: Expr, right: Expr, reach: Expr, _: Expr) -> list[Expr]:
        value = lift(f(x))
        short = value < target
        left, right = where(short, x, left), where(short, right, x)
        stride = x + where(short, reach, -reach)
        # Beyond 2**53 a stride may be too short to move, and then it only grows.
        unbounded = ~is_finite(right - left) & is_finite(stride)
        x = where(_inside(stride, left, right) | unbounded, stride, floor(left / 2 + right / 2))
        failed = ~(short | (value >= target)) | (k >= _MOST_STEPS)
        going = (_inside(x, left, right) | unbounded) & ~failed
        return [x, left, where(failed, math.nan, right), 2 * reach, going]

    first = minimum(maximum(where(is_finite(guess), floor(guess), 0), low), high)
    reach = where(is_finite(width), maximum(floor(width / 2), 1), 1)
    return loop([first, low - 1, high, reach, 1], step, lambda _, *state: state[-1])[2]
