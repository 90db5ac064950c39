"""What follows from a density by integration, summation and search, for any distribution."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

from ..expression import (
    NAN,
    Expr,
    exp,
    floor,
    frozen,
    is_finite,
    jet,
    log,
    loop,
    minimum,
    size,
    sqrt,
    substitute,
    symbol,
    where,
)
from ..special import invert, log1mexp, log_integral, log_sum, logaddexp, sum_of_products, when

if TYPE_CHECKING:
    from .distribution import Distribution, Tails

#: A difference that keeps less than this share of its terms is found another way.
_CANCELS = 1e-4
#: The most masses that are added in place of a difference of tails.
_MOST_MASSES = 1000
#: Beyond this, the log of a tail has no digits left to set against the log of the density.
_DEEPEST = 1e10


def from_tail(is_lower: Expr, tail: Expr) -> Tails:
    """Both tails from the smaller one."""
    other = log1mexp(tail)
    return where(is_lower, tail, other), where(is_lower, other, tail)


def log_tails(distribution: Distribution, x: Expr) -> Tails:
    """From the tail in which the density falls away from x, unless that is nearly everything."""
    log_pdf, extent = distribution.log_pdf, distribution.extent
    if distribution.discrete:
        ratio = distribution.mass_ratio(x)
        rising = log_pdf(x) < log_pdf(x + 1) if ratio is None else ratio > 1
    else:
        rising, width = _trend(distribution, x)

    def tail(lower: Expr) -> Expr:
        end = where(lower, extent.low, extent.high)
        if distribution.discrete:
            end = where(x + 1 > x, end, x)  # floats this large cannot count
            return _log_masses(distribution, where(lower, x, x + 1), end, lower)
        return log_integral(log_pdf, x, end, width)

    def step(_: Expr, lower: Expr, __: Expr) -> list[Expr]:
        return [~lower, tail(~lower)]

    def proceed(k: Expr, _: Expr, found: Expr) -> Expr:
        return (k < 2) & (found > -0.01) & extent.holds(x)

    return from_tail(*loop([~rising, 0], step, proceed))


def _log_masses(distribution: Distribution, first: Expr, last: Expr, downward: Expr) -> Expr:
    if distribution.mass_ratio(first) is None:
        return log_sum(distribution.log_pdf, first, last, where(downward, -1, 1))
    return distribution.log_pdf(first) + log(relative_masses(distribution, first, last, downward))


def relative_masses(distribution: Distribution, first: Expr, last: Expr, downward: Expr) -> Expr:
    """The sum of the masses from `first` to `last`, over the first, from their ratios."""

    def ratio(k: Expr) -> Expr:
        upward = distribution.mass_ratio(where(downward, first - 1 - k, first + k))
        assert upward is not None
        return where(downward, 1 / upward, upward)

    return sum_of_products(ratio, where(downward, first - last, last - first))


def _trend(distribution: Distribution, x: Expr) -> tuple[Expr, Expr]:
    """Whether the density rises at x, and the distance over which it changes."""
    point = symbol(object())
    derivatives = jet(distribution.log_pdf(point), [point])[1:]
    slope, curvature = map(frozen, substitute(derivatives, {point: x}))
    width = 1 / (abs(slope) + sqrt(abs(curvature)))
    # Where the density is flat, or its derivatives overflow, the nearer end sets the scale.
    room = minimum(x - distribution.extent.low, distribution.extent.high - x)
    otherwise = where(is_finite(room), room, 1)
    return slope > 0, where(is_finite(width) & (width > 0), width, otherwise)


def bulk(distribution: Distribution) -> tuple[Expr, Expr]:
    """The mean and the spread where they are known. The search copes without them."""
    mean, variance = distribution.mean(), distribution.variance()
    spread = NAN if variance is None else sqrt(variance)
    return NAN if mean is None else mean, where(is_finite(spread) & (spread > 0), spread, 1)


def log_odds(distribution: Distribution, x: Expr) -> Expr:
    """The logit of the CDF, which keeps the digits of both tails."""
    return distribution.log_at_most(x) - distribution.log_above(x)


def quantile(distribution: Distribution, p: Expr, q: Expr) -> Expr:
    """By a search on the log of the odds."""

    def slope(x: Expr) -> Expr:
        tails = distribution.log_at_most(x) + distribution.log_above(x)
        return where(tails > -_DEEPEST, exp(distribution.log_pdf(x) - tails), NAN)

    target, extent = log(p) - log(q), distribution.extent
    if distribution.discrete:  # so that rounding does not pass over a step that p equals
        target += 1e-13 * (log(p) + log(q))
    target = where(q <= 0, NAN, target)  # or the search would run through all the floats
    rising, whole = partial(log_odds, distribution), distribution.discrete
    found = invert(rising, target, *distribution.bulk(), extent.low, extent.high, whole, slope)
    return where(q <= 0, extent.high, found)


def log_between(distribution: Distribution, a: Expr, b: Expr) -> Expr:
    """A difference of tails, or the density's own integral where that cancels."""
    above_a, above_b = distribution.log_above(a), distribution.log_above(b)
    below_b = distribution.log_at_most(b)
    if size([above_b]) < 0.7 * size([above_b, below_b]):
        # The lower tail is dear, and the upper one's logarithm holds its digits until it is tiny.
        lower = above_b > -1e-100
        outer = when(lower, distribution.log_at_most, above_a, b)
        inner = when(lower, distribution.log_at_most, above_b, a)
        narrow = outer - inner < _CANCELS * where(lower, 1, minimum(-inner, 1))
    else:
        lower = below_b < above_a
        outer = where(lower, below_b, above_a)
        inner = where(lower, distribution.log_at_most(a), above_b)
        narrow = outer - inner < _CANCELS
    difference = where(outer > -math.inf, outer + log1mexp(minimum(inner - outer, 0)), outer)
    if distribution.discrete:
        narrow &= b - a <= _MOST_MASSES
        direct = log_sum(distribution.log_pdf, floor(a) + 1, floor(b), 1, needed=narrow)
    else:
        direct, narrow = _log_narrow(distribution, a, b, narrow)
    return where(narrow, direct, difference)


def _log_narrow(distribution: Distribution, a: Expr, b: Expr, needed: Expr) -> tuple[Expr, Expr]:
    """Gauss's rule of three points, and whether the density was level enough for it."""

    def step(k: Expr, total: Expr, previous: Expr, level: Expr) -> list[Expr]:
        value = distribution.log_pdf(a + (b - a) * (0.5 + (k - 1) * math.sqrt(0.15)))
        weight = math.log(8 / 18) + abs(k - 1) * math.log(5 / 8)
        level &= (k < 1) | (abs(value - previous) < 0.02)
        return [logaddexp(total, value + weight), frozen(value), level]

    total, _, level = loop([-math.inf, 0, needed], step, lambda k, *state: state[-1] & (k < 3))
    return total + log(b - a), level
