"""Logarithms and exponentials in the forms that do not cancel."""

import math
from functools import cache

from ..expression import (
    Expr,
    Op,
    equal,
    exp,
    expm1,
    is_finite,
    log,
    log1p,
    maximum,
    primitive,
    sign,
    where,
)
from ..expression.tree import RARELY
from .tools import magnitude, series

#: Below this exp is 0, and so is its product with a derivative that has overflowed.
VANISHING = -746
_LOG1P_RATIO = tuple((-1) ** j / (j + 1) for j in range(13))
_EXPM1_RATIO = tuple(1 / math.factorial(j + 1) for j in range(16))

#: abs, where the fitter has to expect a maximum at the corner.
kink = Op("kink", abs, partials=lambda _, x: [sign(x)], textbook=abs, fold=abs)


def gap_of(corner: Expr) -> Expr:
    """What is 0 at the corner of a `kink`, a `minimum` or a `maximum`."""
    return corner.args[0] if corner.op is kink else corner.args[0] - corner.args[1]


@primitive(textbook=lambda d: log(1 - exp(d)))
def log1mexp(d: Expr) -> Expr:
    """log(1 - exp(d))."""
    return where(d < VANISHING, 0, _log1mexp(d))


@primitive(lambda _, d: [-exp(d) / abs(expm1(d))])
def _log1mexp(d: Expr) -> Expr:
    near = d > -math.log(2)
    rest = where(near, -expm1(d), 1 - exp(d))
    lost = (1 - rest) - exp(d)
    return log(rest) + where(near, 0, lost / rest)


@primitive(lambda _, x: [expit(x)], textbook=lambda x: log(1 + exp(x)))
def softplus(x: Expr) -> Expr:
    """log(1 + exp(x))."""
    return maximum(x, 0) + log1p(exp(-magnitude(x)))


@primitive(lambda result, x: [result * expit(-x)])
def expit(x: Expr) -> Expr:
    small = exp(-magnitude(x))
    return where(x < 0, small, 1) * (1 / (1 + small))


@primitive(lambda _, p: [1 / (p * (1 - p))])
def logit(p: Expr) -> Expr:
    return sign(p - 0.5) * log1p(abs(2 * p - 1) / where(p < 0.5, p, 1 - p))


@primitive(lambda _, x: [(1 / math.log(10)) / x], fold=math.log10)
def log10(x: Expr) -> Expr:
    return log(x) / math.log(10)


@primitive(textbook=lambda a, b: log(exp(a) + exp(b)))
def logaddexp(a: Expr, b: Expr) -> Expr:
    """log(exp(a) + exp(b)). A side that is -inf adds nothing to the derivatives either."""
    high, low = where(a < b, b, a), where(a < b, a, b)
    alone = (low - high < VANISHING) | (abs(low) >= math.inf)
    return where(alone, high, high + softplus(low - high))


@primitive(textbook=lambda u: log(1 + u) / u)
def log1p_ratio(u: Expr) -> Expr:
    """log1p(u)/u."""
    return where(abs(u) < 0.04, series(u, _LOG1P_RATIO), _over(log1p(u), u))


@primitive(lambda result, _, u: [1 / u, -result * (1 / u)])
def _over(numerator: Expr, u: Expr) -> Expr:
    return numerator * (1 / u)


def log1p_over(z: Expr, c: Expr) -> Expr:
    """log1p(c*z)/c. Faster than by `log1p_ratio`, but its derivatives by c lose up to 4 digits."""
    return _log1p_over(0)(z, c)


@cache
def _log1p_over(order: int) -> Op:
    """The derivative of this order by c."""

    def direct(z: Expr, c: Expr) -> Expr:
        if not order:
            return log1p(c * z) * (1 / c)
        turned = -math.factorial(order - 1) * (-z * (1 / (1 + c * z))) ** order
        return (turned - order * _log1p_over(order - 1)(z, c)) * (1 / c)

    def body(z: Expr, c: Expr) -> Expr:
        slopes = tuple(math.perm(j, order) * each for j, each in enumerate(_LOG1P_RATIO))[order:]
        near = z ** (order + 1) * series(c * z, slopes)
        return RARELY((abs(c) < 0.01) & (abs(c * z) < 0.04), near, direct(z, c))

    def partials(_: Expr, z: Expr, c: Expr) -> list[Expr]:
        inverse = 1 / (1 + c * z)
        by_z = math.factorial(order) * ((-z * inverse) ** order * inverse)
        return [by_z, _log1p_over(order + 1)(z, c)]

    return Op(
        "log1p_over", body, partials, direct if order else lambda z, c: z * log1p_ratio(c * z)
    )


@primitive(textbook=lambda u: (exp(u) - 1) / u)
def expm1_ratio(u: Expr) -> Expr:
    """expm1(u)/u."""
    return where(abs(u) < 0.5, series(u, _EXPM1_RATIO), expm1(u) * (1 / u))


@primitive(textbook=lambda u: (exp(u) - 1 - u) / u**2)
def expm1_excess(u: Expr) -> Expr:
    """(exp(u) - 1 - u)/u²."""
    return where(abs(u) < 0.5, series(u, _EXPM1_RATIO[1:]), (expm1(u) * (1 / u) - 1) * (1 / u))


@primitive(textbook=lambda k, log_y: k * log_y)
def xlogy(k: Expr, log_y: Expr) -> Expr:
    """k * log_y, and 0 where k is."""
    return k * where(equal(k, 0) & ~is_finite(log_y), 0, log_y)
