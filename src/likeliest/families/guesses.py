"""Rough estimates from a sample's moments, which the starts of several families share."""

import math

from ..expression import Expr, exp, log, log1p, maximum, polynomial, sqrt, where
from .forms import EULER, mirrored
from .sample import Sample


def guess_centre(x: Expr, sample: Sample) -> tuple[Expr, Expr, Expr]:
    """A centre and a width that outliers hardly move, and the mean distance, which they do."""
    centre = sample.mean(x)
    for _ in range(2):
        width, distance = sample.typical(x - centre), sample.mean(abs(x - centre))
        centre += sample.weighted(1 / (1 + ((x - centre) / width) ** 2)).mean(x - centre)
    return centre, width, distance


def guess_gumbel(y: Expr, sample: Sample) -> tuple[Expr, Expr]:
    """A location and a scale by moments, wide enough that the lowest value does not dominate."""
    mean = sample.mean(y)
    scale = maximum(math.sqrt(6) / math.pi * sample.spread(y), (mean - sample.minimum(y)) / 8)
    return mean - EULER * scale, scale


def guess_weibull(x: Expr, sample: Sample) -> tuple[Expr, Expr]:
    """A shape and a scale from the means of log x, x and x², which need no logarithm by row."""
    mean = sample.mean(x)
    gap, square = log(mean) - sample.mean(log(x)), sample.mean((sample.relative(x) - 1) ** 2)
    # Two estimates of 1/shape, each by a rough inverse of its moment, and their best blend.
    narrow = polynomial(sqrt(log1p(square)), [0, 0.7797, 0.4443, 0.0872, -0.0155])
    wide = 1.10266 * sqrt(gap) + 0.2962 * gap / (1 + 0.07 * sqrt(gap))
    blend = narrow + (1.05 - 0.38 / wide) * (wide - narrow)
    width = where((narrow > 1e-3) & (blend > narrow / 2), blend, narrow)
    log_gamma = width * (width - 1) * polynomial(width, [EULER, -0.222, 0.068])
    shift = where(width < 1.4, -log_gamma, EULER * width - gap)
    reach = log(sample.maximum(x) / mean) - shift
    return 1 / maximum(width, reach / 7.5), mean * exp(shift)


def guess_gamma(y: Expr, sample: Sample) -> tuple[Expr, Expr]:
    """The mean, and a shape within 1.5% of the best."""
    mean = sample.mean(y)
    s = sample.mean(sample.log_gap(y))
    return mean, (3 - s + sqrt((s - 3) ** 2 + 24 * s)) / (12 * s)


def beyond(end: Expr, gap: Expr) -> Expr:
    """end + gap, and far enough from the end that rounding keeps the two apart."""
    return end + mirrored(gap < 0, maximum(abs(gap), 1e-13 * abs(end)))
