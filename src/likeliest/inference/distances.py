"""How far samples lie from the uniform distribution. Each sample is one row of the arrays."""

import math

import numpy as np

from ..kernel import Floats

STATISTICS = {"ad": "Anderson-Darling", "ks": "Kolmogorov-Smirnov", "cvm": "Cramér-von Mises"}
#: The narrowest range of probability that sums of slopes resolve.
_NARROWEST = 1e-10


def of_points(statistic: str, below: Floats, above: Floats, censored: Floats | None) -> Floats:
    """The distance of the Kaplan-Meier estimate, as far as that reaches.

    `below` and `above` are the logs of the two tails at each value, and are overwritten. With no
    censoring these are the classical statistics.
    """
    n = below.shape[1]
    # A value on an end of the support, as the one that estimates that end is, would make
    # Anderson-Darling infinite. It stands half a step inside.
    for tail, other in ((below, above), (above, below)):
        if statistic == "ad" and tail.min() == -math.inf:
            on_end = tail == -math.inf
            tail[on_end], other[on_end] = math.log(0.5 / n), math.log1p(-0.5 / n)
    if censored is None:
        if (below[:, 1:] < below[:, :-1]).any() or (above[:, 1:] > above[:, :-1]).any():
            below.sort()
            above.sort()
            above = above[:, ::-1]
        after = np.arange(1, n + 1)[None] / n
    else:
        odds = below - above
        order = np.where(censored, np.nextafter(odds, math.inf), odds).argsort()
        below, above, censored = (np.take_along_axis(x, order, 1) for x in (below, above, censored))
        after = 1 - np.cumprod(1 - (1 - censored) / np.arange(n, 0, -1), axis=1)
    before, last = np.pad(after[:, :-1], [(0, 0), (1, 0)]), after[:, -1]
    end = np.where(last == 1, 0, below[:, -1])
    if statistic == "ad":
        steps = _dot(below, before**2 - after**2) + _dot(
            above, (1 - after) ** 2 - (1 - before) ** 2
        )
        return n * (steps + last**2 * end - (1 - last) ** 2 * above[:, -1] - np.exp(end))
    u = np.exp(below)
    rising, falling = u - before, u - after
    if statistic == "ks":
        return np.maximum(rising, -falling).max(1)
    steps = _dot(rising * rising, rising) - _dot(falling * falling, falling)
    return n * (steps + (np.exp(end) - last) ** 3) / 3


def _dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("...k,...k", a, b)


def of_ranges(statistic: str, low: Floats, high: Floats, weights: Floats | None) -> Floats:
    """The distance when each value is spread evenly over a range of probability.

    That is how counts and bins come. The CDF is compared at the ends of the ranges, so rows with
    one distribution give the statistics of Choulakian, Lockhart and Stephens for discrete data.
    """
    weights = np.ones(low.shape) if weights is None else weights
    n = weights.sum(1)
    low = np.where(weights > 0, np.minimum(low, 1 - _NARROWEST), 0)
    high = np.where(weights > 0, np.maximum(high, low + _NARROWEST), _NARROWEST)
    density = weights / n[:, None] / (high - low)
    knots = np.concatenate([low, high], axis=1)
    order = knots.argsort()
    knots = np.take_along_axis(knots, order, 1)
    slopes = np.take_along_axis(np.concatenate([density, -density], axis=1), order, 1).cumsum(1)
    cdf = np.pad((slopes[:, :-1] * np.diff(knots)).cumsum(1), [(0, 0), (1, 0)])
    gaps = cdf / cdf[:, -1:] - knots
    if statistic == "ks":
        return abs(gaps).max(1)
    around = np.pad(knots, [(0, 0), (1, 1)], constant_values=[(0, 0), (0, 1)])
    widths = (around[:, 2:] - around[:, :-2]) / 2
    if statistic == "ad":
        widths /= np.maximum(knots * (1 - knots), _NARROWEST)
    return n * _dot(gaps * gaps, widths)
