"""Integrals and sums of positive terms that are given by their logs."""

import math
import sys
from collections.abc import Callable

from ..expression import (
    ONE,
    Expr,
    Operand,
    equal,
    exp,
    expm1,
    frozen,
    is_finite,
    lift,
    log,
    loop,
    maximum,
    minimum,
    primitive,
    where,
)
from ..expression.tree import RARELY
from .logs import VANISHING

#: The range of the rule: from 1e-16 widths to 1e300.
_FIRST, _LAST = -3.5, 690
#: A spacing of nodes that is enough for an integrand close to a normal density.
COARSE = 1 / 8
_MOST_TERMS = 10_000_000
#: So many terms of 0 at the start mean that all are 0.
_MOST_ZEROS = 1000
_NEGLIGIBLE = 4e-18


@primitive(lambda *_: [0, 0])
def _shrinkage(unit: Expr, raised: Expr) -> Expr:
    return RARELY(raised > unit, exp(unit - raised), 1)


def _accumulate(
    term: Callable[[Expr], tuple[Expr, Operand]], more: Callable[[Expr], Expr], limit: int
) -> Expr:
    """The log of the sum over k = 0, 1, ... while there are `more` that matter. NaN past the limit.

    A term is a logarithm and a factor. They are added in units of an early one, which gives way
    to a much larger one.
    """

    def step(k: Expr, total: Expr, unit: Expr, previous: Expr, _: Expr) -> list[Expr]:
        logarithm, factor = term(k)
        raised = frozen(where(logarithm > unit + 50, logarithm, unit))
        # A term of 0 adds nothing to the derivatives either.
        part = where(logarithm - raised < VANISHING, 0, factor * exp(logarithm - raised))
        total = where(k < limit, total * _shrinkage(unit, raised) + part, math.nan)
        faded = (part < _NEGLIGIBLE * total) & (logarithm <= previous)
        empty = equal(total, 0) & (k >= _MOST_ZEROS)
        return [total, raised, frozen(logarithm), (total < math.inf) & ~(faded | empty)]

    start = [0, -sys.float_info.max, -math.inf, 1]
    total, unit, *_ = loop(start, step, lambda k, *state: state[-1] & more(k))
    return where(equal(total, 0), -math.inf, unit + log(total))


def log_integral(
    log_f: Callable[[Expr], Operand],
    start: Operand,
    end: Operand,
    width: Operand,
    needed: Expr = ONE,
    spacing: float = COARSE / 2,
) -> Expr:
    """The log of the area under exp(log_f) between `start` and `end`, in either order.

    The integrand is largest near `start` and falls off over about `width`. The end may be
    infinite, or hold an integrable singularity. Rows that are not `needed` get -inf.
    """
    start, end = lift(start), lift(end)
    bounded, side = is_finite(end), where(end < start, -1, 1)
    length = side * (end - start)
    # Nodes lie at a distance v from the start, or at length * (1 - exp(-v/length)) if that
    # is finite, with v = scale * exp(s - exp(-s)): both ends fade double-exponentially.
    rate = where(bounded, frozen(width / (width + length)), 0)
    scale = where(bounded, rate * length, frozen(width))
    last_float = frozen(minimum(sys.float_info.epsilon * abs(end) / length, 0.5))

    def term(k: Expr) -> tuple[Expr, Expr]:
        s = _FIRST + spacing * k
        reach = exp(s - exp(-s))
        left = exp(-rate * reach)
        from_end = end - (end - start) * maximum(left, last_float)
        inside = where(left < 0.5, from_end, start - (end - start) * expm1(-rate * reach))
        t = where(bounded, inside, start + side * scale * reach)
        log_weight = s - exp(-s) - rate * reach
        # Closer to the end than this, the second derivatives of a singularity overflow.
        return where(left < 1e-150, -math.inf, log_f(t) + log_weight), 1 + exp(-s)

    empty = equal(start, end)
    total = _accumulate(term, lambda _: needed & ~empty, round((_LAST - _FIRST) / spacing))
    return where(needed & ~empty, total + log(spacing * scale), -math.inf)


def log_sum(
    log_f: Callable[[Expr], Operand],
    first: Operand,
    last: Operand,
    step: Operand,
    needed: Expr = ONE,
) -> Expr:
    """The log of the sum of exp(log_f(k)) for k = first, first + step, ... up to `last`.

    It stops early once the terms are negligible and falling, so `last` may be infinite. Rows
    that are not `needed` get -inf, and a sum of more than ten million terms is NaN.
    """
    steps = (lift(last) - first) / step
    return _accumulate(
        lambda k: (lift(log_f(first + k * step)), 1), lambda k: needed & ~(k > steps), _MOST_TERMS
    )


def sum_of_products(ratio: Callable[[Expr], Expr], count: Operand) -> Expr:
    """1 + r(0) + r(0)r(1) + ..., with up to `count` ratios. It stops early as `log_sum` does."""

    def step(k: Expr, term: Expr, total: Expr) -> list[Expr]:
        term = term * ratio(k)
        return [term, where(k < _MOST_TERMS, total + term, math.nan)]

    return loop([1, 1], step, lambda k, term, total: (k < count) & (term > _NEGLIGIBLE * total))[1]
