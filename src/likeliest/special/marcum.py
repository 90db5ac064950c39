"""Both tails of the length of a shifted pair of standard normals: Marcum's Q and its complement."""

import math

from numpy.polynomial.hermite_e import hermegauss

from ..expression import Expr, add_up, exp, floor, log, loop, primitive, sqrt, where
from .bessel import bessel_ratio, log_i0e, log_i0e_slope
from .normal import erfcx
from .tools import when

#: From this product of the shift and the length on, an integral takes over from the series.
_STRONG = 50


def log_marcum_tail(a: Expr, b: Expr, gap: Expr) -> tuple[Expr, Expr]:
    """Whether the smaller tail at length b and shift a is the lower, and its log. gap is b - a."""
    lower = gap * (a + b) < 1.4
    return lower, _log_tail(a, b, gap, where(lower, -1, 1))


def _by_arguments(a: Expr, b: Expr, along: Expr, across: Expr, both: Expr) -> list[Expr | float]:
    """Slopes by a, by b and by the two together. At a large shift the first two would cancel."""
    strong = a * b >= _STRONG
    return [where(strong, both, along), where(strong, 0, across), where(strong, across, 0), 0]


def _tail_partials(_: Expr, a: Expr, b: Expr, gap: Expr, side: Expr) -> list[Expr | float]:
    rate = side * b / _ratio(a, b, gap, side)
    return _by_arguments(a, b, rate * bessel_ratio(a * b), -rate, rate * log_i0e_slope(a * b))


@primitive(_tail_partials)
def _log_tail(a: Expr, b: Expr, gap: Expr, side: Expr) -> Expr:
    return log(_ratio(a, b, gap, side)) + log_i0e(a * b) - gap * gap / 2


def _ratio_partials(ratio: Expr, a: Expr, b: Expr, gap: Expr, side: Expr) -> list[Expr | float]:
    slope = log_i0e_slope(a * b)
    along = side * b * bessel_ratio(a * b) - ratio * (b * slope + gap)
    across = -side * b - ratio * (a * slope - gap)
    return _by_arguments(a, b, along, across, slope * (side * b - ratio * (a + b)))


@primitive(_ratio_partials)
def _ratio(a: Expr, b: Expr, gap: Expr, side: Expr) -> Expr:
    """The tail, over exp(-(a² + b²)/2) I0(ab)."""
    return when(a * b >= _STRONG, _by_integral, _by_series(a, b, side), a, b, gap, side)


def _by_series(a: Expr, b: Expr, side: Expr) -> Expr:
    """Σ (a/b)^k I_k(ab)/I0(ab) from 0, or Σ (b/a)^k I_k(ab)/I0(ab) from 1, by Miller's method."""
    product, square = a * b, where(side < 0, b * b, a * a)
    last = where(product < _STRONG, floor(18 + 8 * sqrt(product)), 0)

    def step(k: Expr, current: Expr, higher: Expr, total: Expr) -> list[Expr]:
        # The terms are I_k(ab)/(ab)^k, up to a factor.
        lower = 2 * (last - k) * current + product * product * higher
        return [lower, current, square * (current + total)]

    first, _, total = loop([1, 0, 0], step, lambda k, *_: k < last)
    return total / first + (side > 0)


def _by_integral(a: Expr, b: Expr, gap: Expr, side: Expr) -> Expr:
    """Over the angle. The pole gives a normal tail, and Gauss and Hermite's rule does the rest."""

    def smooth(u: float) -> Expr:
        root = sqrt(a * b - u * u / 4)
        return 1 / (root * (root + (a + b) / 2))

    rest = add_up(weight * smooth(u) for u, weight in zip(*hermegauss(10), strict=True) if u > 0)
    scaled = erfcx(side * gap / math.sqrt(2)) / 2 + side * gap * rest / (4 * math.pi)
    # Where that cancels, the series' first term is enough.
    remote = b < 1e-8 * a
    return where(remote, b / a * bessel_ratio(a * b), side / 2 + scaled * exp(-log_i0e(a * b)))
