"""Both tails of the gamma distribution, in logs."""

import math

from ..expression import (
    Expr,
    Operand,
    log,
    loop,
    minimum,
    primitive,
    sqrt,
    where,
)
from .gamma import deviance, positive_loggamma, stirling_series
from .logs import expm1_excess, log1mexp
from .quadrature import COARSE, log_integral
from .tools import continued_fraction, when


def log_gamma_tails(a: Operand, x: Operand) -> tuple[Expr, Expr]:
    """log P(a, x) and log Q(a, x): the shares of Γ(a) below and above x."""
    return log_gamma_below(a, x), log_gamma_above(a, x)


@primitive()
def log_gamma_below(a: Expr, x: Expr) -> Expr:
    return where(_is_below(a, x), _log_tail(a, x), log1mexp(_log_tail(a, x)))


@primitive()
def log_gamma_above(a: Expr, x: Expr) -> Expr:
    return where(_is_below(a, x), log1mexp(_log_tail(a, x)), _log_tail(a, x))


def _is_below(a: Expr, x: Expr) -> Expr:
    """Whether the lower tail is the one to compute. The fraction is slow for a small x."""
    return x < a + 1 + minimum(4 * a, 3)


def _is_slow(a: Expr, x: Expr) -> Expr:
    """Around the mean, the terms needed grow as √a."""
    return (a > 100) & (abs(x - a) < 0.3 * a)


@primitive()
def _log_tail(a: Expr, x: Expr) -> Expr:
    below, slow, ended = _is_below(a, x), _is_slow(a, x), (x <= 0) | (x >= math.inf)
    quick = ~(slow | ended)
    ratio = where(below, _series(a, x, quick & below), a * _fraction(a, x, quick & ~below))
    summed = a * log(x) - x - positive_loggamma(a + 1) + log(ratio)
    return where(ended, -math.inf, when(slow, _by_quadrature, summed, a, x))


def _series(a: Expr, x: Expr, needed: Expr) -> Expr:
    """1 + x/(a + 1) + x²/((a + 1)(a + 2)) + ..."""

    def step(k: Expr, term: Expr, total: Expr) -> list[Expr]:
        term = term * (x * (1 / (a + (k + 1))))
        return [term, total + term]

    # At a tiny x, the first terms are nothing to the value and everything to its derivatives.
    return loop([1, 1], step, lambda k, term, _: needed & ((term > 1e-17) | (k < 3)))[1]


def _fraction(a: Expr, x: Expr, needed: Expr) -> Expr:
    """Legendre's 1/(x + 1 - a - 1(1 - a)/(x + 3 - a - 2(2 - a)/(...)))."""

    def level(n: Expr) -> tuple[Expr, Expr, Expr]:
        return n, a - n, (x - a) + (2 * n + 1)

    return continued_fraction(x - a + 1, level, needed)


def _by_quadrature(a: Expr, x: Expr) -> Expr:
    """The integral over t = |log(u/x)|, relative to the integrand at x."""
    side = where(_is_below(a, x), -1, 1)

    def log_f(t: Expr) -> Expr:
        return t * (side * (a - x) - x * t * expm1_excess(side * t))

    area = log_integral(log_f, 0, math.inf, 1 / (abs(a - x) + sqrt(x)), _is_slow(a, x), COARSE)
    return area - deviance(a, x) - stirling_series(a) + 0.5 * log(a / math.tau)
