"""Integrals and sums of positive terms that are given by their logs."""

import math
import sys
from collections.abc import Callable

from numpy.polynomial.chebyshev import cheb2poly

from ..expression import (
    ONE,
    Expr,
    Operand,
    equal,
    exp,
    expm1,
    floor,
    frozen,
    is_finite,
    lift,
    log,
    loop,
    maximum,
    minimum,
    polynomial,
    primitive,
    substitute,
    symbol,
    walk,
    where,
)
from ..expression.tree import RARELY
from .logs import VANISHING, gap_of, kink
from .trigonometry import cos_pi

#: A panel's rule is Clenshaw and Curtis's. Its nodes include both ends, so no corner goes unseen.
_DEGREE = 16
#: The weight of a node, as a polynomial in the square of its place from -1 to 1.
_WEIGHT = cheb2poly(
    [0 if k % 2 else (2 if k % _DEGREE else 1) / (1 - k * k) for k in range(_DEGREE + 1)]
)[::2].tolist()
#: The share of the area in a panel's last two Chebyshev coefficients.
_RESOLVED = 1e-10
_MOST_PANELS = 400
#: The log of the farthest that an integral goes, in widths.
_FARTHEST = 690
_MOST_TERMS = 10_000_000
#: So many terms of 0 at the start mean that all are 0.
_MOST_ZEROS = 1000
_NEGLIGIBLE = 4e-18
_NO_UNIT = -sys.float_info.max
#: How much of an absolute value each of these holds.
_CORNERS = {kink: 1, maximum: 0.5, minimum: -0.5}

#: Takes a node, the one before it, and the distance between them over the node's weight.
_Integrand = Callable[..., Expr]


@primitive(lambda *_: [0, 0])
def _shrinkage(unit: Expr, raised: Expr) -> Expr:
    return RARELY(raised > unit, exp(unit - raised), 1)


def _in_units(logarithm: Expr, unit: Expr) -> tuple[Expr, Expr]:
    """A term, and the log of its unit: that of an early term, until a much larger one comes."""
    raised = frozen(where(logarithm > unit + 50, logarithm, unit))
    # A term of 0 adds nothing to the derivatives either.
    return where(logarithm - raised < VANISHING, 0, exp(logarithm - raised)), raised


def log_integral(
    log_f: Callable[[Expr], Operand],
    start: Operand,
    end: Operand,
    width: Operand,
    needed: Expr = ONE,
) -> Expr:
    """The log of the area under exp(log_f) between `start` and `end`, in either order.

    The integrand is of some size at `start`, and `width` is a guess at the distance over which it
    changes. The end may be infinite, or hold an integrable singularity. Rows that are not
    `needed` get -inf.
    """
    start, end = lift(start), lift(end)
    bounded, side = is_finite(end), where(end < start, -1, 1)
    length = side * (end - start)
    # A node lies at a distance v = scale * expm1(s) from the start, or at
    # length * (1 - exp(-v/length)) if that is finite, so that a singular end fades too.
    rate = where(bounded, frozen(width / (width + length)), 0)
    scale = where(bounded, rate * length, frozen(width))
    last_float = frozen(minimum(sys.float_info.epsilon * abs(end) / length, 0.5))

    def place(s: Expr) -> Expr:
        reach = expm1(s)
        left = exp(-rate * reach)
        from_end = end - (end - start) * maximum(left, last_float)
        inside = where(left < 0.5, from_end, start - (end - start) * expm1(-rate * reach))
        return where(bounded, inside, start + side * scale * reach)

    def stretched(s: Expr, before: Expr, spread: Expr) -> Expr:
        height = _with_corners(log_f, place(s), place(before), spread)
        fall = rate * expm1(s)
        # Closer to the end than this, the second derivatives of a singularity overflow.
        return where(exp(-fall) < 1e-150, -math.inf, height + (s - fall))

    needed &= ~equal(start, end)
    return where(needed, _log_area(stretched, needed) + log(scale), -math.inf)


def _with_corners(log_f: Callable[[Expr], Operand], t: Expr, before: Expr, spread: Expr) -> Expr:
    """log_f(t), with the curvature of any corner that lies between `before` and t.

    A corner that moves bends the integral, though the integrand is straight at every node.
    """
    hole = symbol(object())
    formula, bent = lift(log_f(hole)), {hole: t}
    for node in walk([formula]):
        if node.op in _CORNERS and hole in node.inputs:
            z, earlier = (substitute([gap_of(node)], {hole: each})[0] for each in (t, before))
            sharpness = where(equal(z < 0, earlier < 0), 0, spread / abs(z - earlier))
            bowl = frozen(_CORNERS[node.op] * sharpness) * (z - frozen(z)) ** 2
            bent[node] = substitute([node], bent)[0] + bowl
    return substitute([formula], bent)[0]


def _log_area(log_f: _Integrand, needed: Expr) -> Expr:
    """From 0 until the integrand has faded, in panels that are each as long as it allows."""

    def step(k: Expr, total: Expr, unit: Expr, s: Expr, length: Expr, _: Expr) -> list[Expr]:
        unit, s, length = map(frozen, (unit, s, length))  # or derivatives would carry their zeros
        area, error, last, raised = _panel(log_f, s, length, unit)
        grown = total * _shrinkage(unit, raised) + area
        # An integrand with rounding noise is never resolved, so ever less is asked of it.
        excess = frozen(where(equal(error, 0), 0, error / grown) / exp((k / 70) ** 2) / _RESOLVED)
        is_kept = excess <= 1
        growth = minimum(maximum(0.85 * exp(-log(excess) / _DEGREE), 0.25), 4)
        growth = where(is_kept, growth, where(growth < 0.5, growth, 0.5))
        has_faded = is_kept & (last < _NEGLIGIBLE * grown)
        is_undefined = ~is_finite(grown) & (length < 1e-12)
        is_lost = ~has_faded & ((s > _FARTHEST) | (k >= _MOST_PANELS) | is_undefined)
        return [
            where(is_lost & ~equal(grown, 0), math.nan, where(is_kept, grown, total)),
            where(is_kept, raised, unit),
            where(is_kept, s + length, s),
            minimum(length * growth, maximum((_FARTHEST - s) / 8, 1)),
            ~(has_faded | is_lost),
        ]

    total, unit, *_ = loop([0, _NO_UNIT, 1e-300, 1, needed], step, lambda _, *state: state[-1])
    return where(equal(total, 0), -math.inf, unit + log(total))


def _panel(log_f: _Integrand, first: Expr, length: Expr, unit: Expr) -> list[Expr]:
    """The area, a measure of its error, the integrand at the far end, and the log of their unit."""

    def step(k: Expr, unit: Expr, _: Expr, *sums: Expr) -> list[Expr]:
        place, before = cos_pi(k / _DEGREE), cos_pi(maximum(k - 1, 0) / _DEGREE)
        share = where((k > 0) & (k < _DEGREE), 1, 0.5) / _DEGREE
        weight = share * polynomial(place * place, _WEIGHT)
        nodes = (first + length * ((1 - each) / 2) for each in (place, before))
        term, raised = _in_units(log_f(*nodes, (before - place) / 2 / weight), unit)
        wave = (share * (1 - 2 * k + 4 * floor(k / 2))) * frozen(term)
        parts = weight * term, wave, wave * place
        kept = _shrinkage(unit, raised)
        return [raised, frozen(term), *(x * kept + y for x, y in zip(sums, parts, strict=True))]

    unit, last, area, even, odd = loop([unit, 0, 0, 0, 0], step, lambda k, *_: k <= _DEGREE)
    return [length * area, *map(frozen, (length * (abs(even) + abs(odd)), last, unit))]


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

    def add(k: Expr, total: Expr, unit: Expr, previous: Expr, _: Expr) -> list[Expr]:
        logarithm = lift(log_f(first + k * step))
        term, raised = _in_units(logarithm, unit)
        total = where(k < _MOST_TERMS, total * _shrinkage(unit, raised) + term, math.nan)
        faded = (term < _NEGLIGIBLE * total) & (logarithm <= previous)
        empty = equal(total, 0) & (k >= _MOST_ZEROS)
        return [total, raised, frozen(logarithm), (total < math.inf) & ~(faded | empty)]

    steps = (lift(last) - first) / step
    start: list[Operand] = [0, _NO_UNIT, -math.inf, needed]
    total, unit, *_ = loop(start, add, lambda k, *state: state[-1] & ~(k > steps))
    return where(equal(total, 0), -math.inf, unit + log(total))


def sum_of_products(ratio: Callable[[Expr], Expr], count: Operand) -> Expr:
    """1 + r(0) + r(0)r(1) + ..., with up to `count` ratios. It stops early as `log_sum` does."""

    def step(k: Expr, term: Expr, total: Expr) -> list[Expr]:
        term = term * ratio(k)
        return [term, where(k < _MOST_TERMS, total + term, math.nan)]

    return loop([1, 1], step, lambda k, term, total: (k < count) & (term > _NEGLIGIBLE * total))[1]
