"""The part of a normal tail that Owen's T function leaves: Φ(-z) - 2T(z, a)."""

import math

from numpy.polynomial.laguerre import laggauss
from numpy.polynomial.legendre import leggauss

from ..expression import Expr, add_up, exp, log, primitive, sqrt, where
from .normal import erf, erfcx
from .tools import when

#: Beyond this az, the difference cancels.
_FAR = 3


def _scaled_tail(z: Expr) -> Expr:
    """π exp(z²/2) Φ(-z)."""
    return math.pi / 2 * erfcx(z * math.sqrt(0.5))


def _falls(z: Expr, a: Expr) -> list[Expr]:
    """Minus the derivatives by z and by a, in the units of `_scaled`."""
    return [math.sqrt(2 / math.pi) * _scaled_tail(a * z), 1 / (1 + a * a)]


@primitive(lambda _, z, a: [-fall * (1 / _scaled(z, a)) for fall in _falls(z, a)])
def log_owen_complement(z: Expr, a: Expr) -> Expr:
    """The log of the integral of exp(-z²(1 + t²)/2)/(1 + t²)/π over t > a, for z, a ≥ 0."""
    return log(_scaled(z, a) * (1 / math.pi)) - (1 + a * a) / 2 * (z * z)


def _scaled_partials(result: Expr, z: Expr, a: Expr) -> list[Expr]:
    by_z, by_a = _falls(z, a)
    return [(1 + a * a) * z * result - by_z, a * z * z * result - by_a]


@primitive(_scaled_partials)
def _scaled(z: Expr, a: Expr) -> Expr:
    """The integral of exp(-z²(t² - a²)/2)/(1 + t²) over t > a."""
    return when(a * z > _FAR, _directly, _by_difference(z, a), z, a)


def _by_difference(z: Expr, a: Expr) -> Expr:
    """T comes from Gauss and Legendre's rule, for a above 1 by way of T(az, 1/a)."""
    steep = a > 1
    end, height = where(steep, 1 / a, a), where(steep, z, a * z)
    area = add_up(
        (weight * end / (1 + (u * end) ** 2)) * exp(-u * u / 2 * (height * height))
        for u, weight in zip(*leggauss(24), strict=True)
        if u > 0
    )
    steeply = area - _scaled_tail(a * z) * erf(z * math.sqrt(0.5))
    return exp(height * height / 2) * where(steep, steeply, _scaled_tail(z) - area)


def _directly(z: Expr, a: Expr) -> Expr:
    """By Gauss and Laguerre's rule in the exponent v."""
    height, square = a * z, z * z
    return z * add_up(
        weight / (sqrt(height * height + 2 * v) * (square + height * height + 2 * v))
        for v, weight in zip(*laggauss(18), strict=True)
    )
