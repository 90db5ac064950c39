"""Both tails of the beta distribution, in logs."""

import math

from ..expression import Expr, Operand, log, primitive, sqrt, where
from .equations import solves
from .gamma import binomial_peak, deviance_from_gap
from .logs import expm1_excess, log1mexp, log1p_ratio
from .quadrature import log_integral
from .tools import continued_fraction, when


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


def _is_slow(a: Expr, b: Expr, gap: Expr) -> Expr:
    """Around the mean, the terms needed grow with the smaller shape."""
    return (a > 1000) & (b > 1000) & (gap * gap * (1 / a + 1 / b) < 4)


@primitive()
def _log_tail(a: Expr, b: Expr, x: Expr, y: Expr) -> Expr:
    gap = a * y - b * x  # a - (a + b)x, without the rounding of a large shape
    # The log of x^a y^b / B(a, b), over ab/(a + b).
    front = binomial_peak(a, b)
    for shape, share, own_gap in ((a, x, gap), (b, y, -gap)):
        mean = (a + b) * share
        front -= deviance_from_gap(shape, mean, own_gap, -log(mean / shape))
    slow, below = _is_slow(a, b, gap), _is_below(a, b, x, y)
    fraction = _fraction(log(x) - log(y), a, b, x, y, below, ~slow & (x > 0) & (y > 0))
    a, b, x, y = _facing(below, a, b, x, y)
    ratio = log(b / (a + b) * (1 + fraction))
    return where(x <= 0, -math.inf, front + when(slow, _by_quadrature, ratio, a, b, x, y))


def _facing(below: Expr, a: Expr, b: Expr, x: Expr, y: Expr) -> list[Expr]:
    """The arguments for which the tail to compute is the lower."""
    return [where(below, *sides) for sides in ((a, b), (b, a), (x, y), (y, x))]


def _fraction_slope(f: Expr, a: Expr, b: Expr, x: Expr, y: Expr, below: Expr, _: Expr) -> Expr:
    return (a + b) * where(below, x, -y) - f * (a * y - b * x)


@solves(_fraction_slope, shapes=2)
def _fraction(a: Expr, b: Expr, x: Expr, y: Expr, below: Expr, needed: Expr) -> Expr:
    """DiDonato and Morris's fraction for I_x(a, b) a B(a, b)/(x^a y^b) - 1, placed by logit(x)."""
    a, b, x, y = _facing(below, a, b, x, y)
    gap = a * y - b * x

    def level(m: Expr) -> tuple[Expr, Expr, Expr]:
        over, over_next = 1 / (a + (2 * m - 1)), 1 / (a + (2 * m + 1))
        # The first level is divided by a.
        weight = where(m < 2, 1, a + (m - 1)) * over * ((a + b + (m - 1)) * x) * over * (m * x)
        base = m + m * (b - m) * x * over + (a + m) * over_next * (gap + 1 + m * (2 - x))
        return weight, b - m, base

    excess = continued_fraction((gap + 1) / (a + 1), level, needed)
    return ((a + 1) * excess + (a + b) * x) / (gap + 1)


def _by_quadrature(a: Expr, b: Expr, x: Expr, y: Expr) -> Expr:
    """The integral over the distance t from logit(x), relative to the integrand at x."""
    gap, spread = a * y - b * x, (a + b) * x * y

    def log_f(t: Expr) -> Expr:
        # log(x exp(-yt) + y exp(xt)) is log1p(xy * bend), in which nothing cancels.
        bend = t * t * (y * expm1_excess(-y * t) + x * expm1_excess(x * t))
        return -gap * t - spread * bend * log1p_ratio(x * y * bend)

    width = 1 / (abs(gap) + sqrt(spread))
    area = log_integral(log_f, 0, math.inf, width, _is_slow(a, b, gap))
    return area + log(a * b / (a + b))
