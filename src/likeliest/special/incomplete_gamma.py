"""Both tails of the gamma distribution, in logs."""

import math

from ..expression import (
    Expr,
    Operand,
    frozen,
    log,
    loop,
    maximum,
    minimum,
    primitive,
    sqrt,
    where,
)
from .gamma import deviance, positive_loggamma, stirling_error
from .logs import expm1_excess, log1mexp
from .quadrature import log_integral
from .tools import when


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


@primitive()
def _log_tail(a: Expr, x: Expr) -> Expr:
    # Around the mean the terms needed grow as √a.
    slow = (a > 100) & (abs(x - a) < 0.3 * a)
    ended = (x <= 0) | (x >= math.inf)
    summed = _by_terms(a, x, ~(slow | ended))
    return where(ended, -math.inf, when(slow, _by_quadrature, summed, a, x))


def _by_terms(a: Expr, x: Expr, needed: Expr) -> Expr:
    """The series for P, or Legendre's fraction for Q summed by Steed's method, in one loop."""
    below = _is_below(a, x)
    base, stride = where(below, a, x + 1 - a), where(below, 1, 2)

    def step(k: Expr, ratio: Expr, term: Expr, total: Expr, bound: Expr) -> list[Expr]:
        n = k + 1
        pull = where(below, 0, n * (n - a) * ratio)
        following = 1 / (base + stride * n - pull)
        term = term * (following * where(below, x, pull))
        # At a whole a the fraction ends, but its derivative by a goes on.
        fall = following * where(below, x, n * maximum(abs(n - a), 1) * ratio)
        return [following, term, total + term, frozen(bound * abs(fall))]

    def proceed(k: Expr, *state: Expr) -> Expr:
        return needed & ((state[-1] > 1e-17) | (k < 3)) & (k < 500)

    rest = loop([1 / base, 1, 0, 1], step, proceed)[2]
    front = a * log(x) - x - positive_loggamma(a + where(below, 1, 0))
    return front + log((1 + rest) * where(below, 1, 1 / base))


def _by_quadrature(a: Expr, x: Expr) -> Expr:
    """The integral over t = log(u/x), relative to the integrand at x."""
    end = where(_is_below(a, x), -math.inf, math.inf)
    width = 1 / (abs(a - x) + sqrt(x))
    area = log_integral(lambda t: t * ((a - x) - x * t * expm1_excess(t)), 0, end, width)
    return area - deviance(a, x) - stirling_error(a) + 0.5 * log(a / math.tau)
