"""Both tails of the beta distribution, in logs."""

import math

from ..expression import (
    Expr,
    Operand,
    frozen,
    log,
    loop,
    maximum,
    primitive,
    sqrt,
    where,
)
from .gamma import binomial_peak, deviance_from_gap
from .logs import expm1_excess, log1mexp, log1p_ratio
from .quadrature import log_integral
from .tools import when


def log_beta_tails(a: Operand, b: Operand, x: Operand, y: Operand) -> tuple[Expr, Expr]:
    """The logs of I_x(a, b) and of 1 - I_x(a, b), given y = 1 - x as well."""
    return log_beta_below(a, b, x, y), log_beta_above(a, b, x, y)


@primitive()
def log_beta_below(a: Expr, b: Expr, x: Expr, y: Expr) -> Expr:
    tail = _log_tail(a, b, x, y)
    return where(_is_below(a, b, x, y), tail, log1mexp(tail))


@primitive()
def log_beta_above(a: Expr, b: Expr, x: Expr, y: Expr) -> Expr:
    tail = _log_tail(a, b, x, y)
    return where(_is_below(a, b, x, y), log1mexp(tail), tail)


def _is_below(a: Expr, b: Expr, x: Expr, y: Expr) -> Expr:
    """Whether the lower tail is the one to compute."""
    return (b + 1) * x < (a + 1) * y


@primitive()
def _log_tail(a: Expr, b: Expr, x: Expr, y: Expr) -> Expr:
    below = _is_below(a, b, x, y)
    a, b, x, y = (where(below, *pair) for pair in ((a, b), (b, a), (x, y), (y, x)))
    gap = a * y - b * x  # a - (a + b)x, without the rounding of a large shape
    # The log of x^a y^b / B(a, b), over a.
    front = binomial_peak(a, b) + log(b / (a + b))
    for shape, share, own_gap in ((a, x, gap), (b, y, -gap)):
        mean = (a + b) * share
        front -= deviance_from_gap(shape, mean, own_gap, -log(mean / shape))
    # Around the mean the terms needed grow with the root of the smaller shape.
    slow = (a > 1000) & (b > 1000) & (gap * gap * (1 / a + 1 / b) < 4)
    fraction = _by_fraction(a, b, x, gap, ~slow & (x > 0))
    return where(x <= 0, -math.inf, front + when(slow, _by_quadrature, fraction, a, b, x, y))


def _by_fraction(a: Expr, b: Expr, x: Expr, gap: Expr, needed: Expr) -> Expr:
    """DiDonato and Morris's continued fraction, summed by Steed's method."""
    first = (gap + 1) / (a + 1)

    def step(k: Expr, ratio: Expr, term: Expr, total: Expr, bound: Expr) -> list[Expr]:
        m = k + 1
        over, over_next = 1 / (a + (2 * m - 1)), 1 / (a + (2 * m + 1))
        # The first numerator is divided by a, as `first` is.
        weight = where(k < 1, 1, a + k) * over * ((a + b + k) * x) * over * (m * x) * ratio
        pull = weight * (b - m)
        level = m + m * (b - m) * x * over + (a + m) * over_next * (gap + 1 + m * (2 - x))
        following = 1 / (level + pull)
        term = -term * (pull * following)
        # At a whole b the fraction ends, but its derivative by b goes on.
        fall = weight * maximum(abs(b - m), 1) * following
        return [following, term, total + term, frozen(bound * abs(fall))]

    def proceed(k: Expr, *state: Expr) -> Expr:
        return needed & ((state[-1] > 1e-17) | (k < 2)) & (k < 500)

    return log((1 + loop([1 / first, 1, 0, 1], step, proceed)[2]) / first)


def _by_quadrature(a: Expr, b: Expr, x: Expr, y: Expr) -> Expr:
    """The integral over the distance t from logit(x), relative to the integrand at x."""
    gap, spread = a * y - b * x, (a + b) * x * y

    def log_f(t: Expr) -> Expr:
        # log(x exp(-yt) + y exp(xt)) is log1p(xy * bend), in which nothing cancels.
        bend = t * t * (y * expm1_excess(-y * t) + x * expm1_excess(x * t))
        return -gap * t - spread * bend * log1p_ratio(x * y * bend)

    return log(a) + log_integral(log_f, 0, math.inf, 1 / (abs(gap) + sqrt(spread)))
