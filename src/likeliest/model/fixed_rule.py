"""Expectations in one kernel, by the trapezoidal rule on a range stretched over the whole line.

It is far quicker than the adaptive integral, which takes over wherever it is in doubt.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import islice

import numpy as np

from ..expression import (
    ONE,
    ZERO,
    Expr,
    exp,
    floor,
    is_finite,
    log,
    loop,
    maximum,
    minimum,
    substitute,
    symbol,
    where,
)
from ..families import Distribution, Support
from .integration import X
from .stretching import bounded, unbounded

#: The nodes lie at the sinh of each multiple of a step, out to so many spreads on either side.
_STEP, _REACH = symbol(("rule's step",)), symbol(("rule's reach",))
#: Those to try in turn. The second is for heavy tails, and for a poor guess at the bulk.
GRIDS = [{_STEP: np.array(h), _REACH: np.array(far)} for h, far in ((1 / 18, 45), (1 / 32, 1e11))]
#: On a smooth integrand, twice the nodes cut a small error by more than this. A kink, which gains
#: less, shows in the total.
_GAIN = 1e-4
_MOST_COUNTS = 4096
#: A count that adds less than this share to every sum of squares is the last.
_FADED = 1e-14

Products = Sequence[tuple[Expr, Expr]]


def expectations(
    distribution: Distribution, window: Support, products: Products
) -> tuple[list[Expr], list[Expr]]:
    """E[u v] within the window for each pair of formulas of `X`, and an estimate of its error.

    The estimate cannot know of a peak that the nodes miss, so the caller must check the total.
    """
    return (_summed if distribution.discrete else _integrated)(distribution, window, products)


def _terms(
    distribution: Distribution, products: Products, x: Expr, width: Expr
) -> tuple[Expr, list[Expr]]:
    """The probability that a node stands for, and its part of each expectation."""
    factors = [each for pair in products for each in pair]
    log_pdf, *found = substitute([distribution.log_pdf(X), *factors], {X: x})
    mass = exp(log_pdf) * width
    counts = mass > 1e-290  # far out, formulas overflow to NaN
    terms = [where(counts, mass * u * v, 0) for u, v in zip(found[::2], found[1::2], strict=True)]
    return where(counts, mass, 0), terms


def _integrated(
    distribution: Distribution, window: Support, products: Products
) -> tuple[list[Expr], list[Expr]]:
    """The error is judged by the gap between even and odd nodes, and by the outermost terms."""
    low, high, size = window.low, window.high, len(products)
    mean, spread = distribution.bulk()
    spread = minimum(spread, (high - low) / 2)
    inside = minimum(maximum(where(is_finite(mean), mean, 0), low + spread), high - spread)
    centre = unbounded(inside, low, high)
    unit, growth = spread / bounded(centre, low, high)[1] / 2, exp(_STEP)
    # However narrow the peak, a density that does not vanish at an end fades only as exp(-|u|).
    steps = floor(log(_REACH * minimum(maximum(2.5, 0.75 / unit), 100)) / _STEP)
    # With an even number of nodes, the two sums of a symmetric density would always agree.
    last = 2 * steps
    first_apart = where(is_finite(low), low + 1e-12 * abs(low), low)
    last_apart = where(is_finite(high), high - 1e-12 * abs(high), high)

    def step(k: Expr, rising: Expr, *sums: Expr) -> list[Expr]:
        falling = 1 / rising
        x, slope = bounded(centre + unit * (rising - falling), low, high)
        width = where((low < x) & (x < high), slope * (unit * _STEP) * (rising + falling), 0)
        mass, terms = _terms(distribution, products, x, width)
        # The nodes end at the rule's reach, or sooner where floats do.
        is_inner = (k > 1) & (k < last - 1) & (first_apart < x) & (x < last_apart) & (mass > 1e-200)
        outer = (where(is_inner, 0, abs(each)) for each in terms)
        # The sums of the even and the odd nodes take turns.
        added = map(Expr.__add__, sums[size:], [*terms, *outer])
        return [rising * growth, *islice(added, size), *sums[:size], *added]

    _, *sums = loop([exp(-steps * _STEP), *[ZERO] * (3 * size)], step, lambda k, *_: k <= last)
    parts = list(zip(sums[:size], sums[size : 2 * size], sums[2 * size :], strict=True))
    return [a + b for a, b, _ in parts], [_GAIN * abs(a - b) + outer for a, b, outer in parts]


def _summed(
    distribution: Distribution, window: Support, products: Products
) -> tuple[list[Expr], list[Expr]]:
    first, (mean, spread) = -floor(-window.low), distribution.bulk()
    tail = spread * (8 + 20 * spread / mean)  # roughly, whether it is normal or geometric
    is_far = minimum(mean + tail, window.high) > first + _MOST_COUNTS

    def step(k: Expr, _: Expr, *sums: Expr) -> list[Expr]:
        _, terms = _terms(distribution, products, first + k, ONE)
        parts = zip(products, terms, sums, strict=True)
        faded = (term < _FADED * so_far for (u, v), term, so_far in parts if u is v)
        is_last = reduce(Expr.__and__, faded) | (first + k + 1 > window.high)
        return [is_last, *map(Expr.__add__, sums, terms)]

    start = [first > window.high, *[ZERO] * len(products)]
    ended, *sums = loop(start, step, lambda k, ended, *_: ~ended & ~is_far & (k < _MOST_COUNTS))
    return sums, [where(ended, 0, np.inf)] * len(sums)
