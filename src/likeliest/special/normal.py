"""The normal distribution function and its relatives.

All come from the continued fraction of the hazard at z ≥ 0: z + 1/(z + 2/(z + 3/(z + ...))).
Its inner levels are the differences that would otherwise cancel in the derivatives.
"""

import math

from ..expression import (
    Expr,
    exp,
    expm1,
    fma,
    log,
    log1p,
    loop,
    maximum,
    minimum,
    polynomial,
    primitive,
    sqrt,
    where,
)
from ..expression.tree import RARELY
from .coefficients import MILLS_BOTTOM, MILLS_TOP, QUANTILE
from .tools import magnitude

_ROOT_TWO, _ROOT_PI, _ROOT_TAU = math.sqrt(2), math.sqrt(math.pi), math.sqrt(math.tau)
_ERF = tuple(2 / _ROOT_PI * (-1) ** j / (math.factorial(j) * (2 * j + 1)) for j in range(12))
#: Beyond this the polynomials overflow, and a fraction's first level is all of it.
_HUGE = 1e20


@primitive(lambda result, z: [result * (z + result) - 2])
def _remainder(z: Expr) -> Expr:
    """2/(z + 3/(z + ...))."""
    return RARELY(z > _HUGE, 2 / z, polynomial(z, MILLS_TOP) / polynomial(z, MILLS_BOTTOM))


@primitive(lambda result, z: [result * (result - _remainder(z))])
def _excess(z: Expr) -> Expr:
    """The hazard minus z."""
    top, bottom = polynomial(z, MILLS_TOP), polynomial(z, MILLS_BOTTOM)
    return RARELY(z > _HUGE, 1 / z, bottom / (z * bottom + top))


def _exp_of_square(x: Expr, factor: float) -> Expr:
    """exp(factor * x²), with the rounding of the square put back."""
    x = minimum(magnitude(x), 40)
    return exp(factor * (x * x)) * (1 + factor * fma(x, x, -(x * x)))


@primitive(lambda result, z: [-_bounded(z) * result], lambda z: exp(-(z**2) / 2) / _ROOT_TAU)
def _density(z: Expr) -> Expr:
    return _exp_of_square(z, -0.5) * (1 / _ROOT_TAU)


@primitive(lambda result, x: [-2 * _bounded(x) * result], lambda x: exp(-(x**2)))
def _bell(x: Expr) -> Expr:
    return _exp_of_square(x, -1)


def _bounded(z: Expr) -> Expr:
    """Keeps an infinite z from turning a density of 0 into NaN."""
    return minimum(maximum(z, -40), 40)


def _far_hazard(z: Expr) -> Expr:
    return _hazard(magnitude(z))


def _far_tail(z: Expr) -> Expr:
    return _density(magnitude(z)) / _far_hazard(z)


@primitive(lambda _, z: [_density(z)])
def normal_cdf(z: Expr) -> Expr:
    return where(z < 0, _far_tail(z), 1 - _far_tail(z))


def _far_odds(z: Expr) -> Expr:
    """The smaller tail over the larger."""
    density = _density(magnitude(z))
    return density / (_far_hazard(z) - density)


@primitive(lambda _, z: [_log_slope(z)], textbook=lambda z: log(normal_cdf(z)))
def log_normal_cdf(z: Expr) -> Expr:
    # One logarithm of a factor above 1, which a sum over rows turns into a running product.
    excess = where(z < 0, _ROOT_TAU * _far_hazard(z) - 1, _far_odds(z))
    return where(z < 0, -0.5 * z * z, 0) - log1p(excess)


@primitive(
    lambda result, z: [-result * where(z < 0, _excess(magnitude(z)), result + _bounded(z))],
    textbook=lambda z: _density(z) / normal_cdf(z),
)
def _log_slope(z: Expr) -> Expr:
    return where(z < 0, _far_hazard(z), _density(magnitude(z)) * (1 + _far_odds(z)))


@primitive(lambda _, z: [-_hazard(z)], textbook=lambda z: log(2 * normal_cdf(-z)))
def log_both_tails(z: Expr) -> Expr:
    """log P(|Z| > z) for z ≥ 0, which needs no exponential."""
    excess, inside = _ROOT_TAU / 2 * _hazard(z) - 1, erf(z / _ROOT_TWO)
    next_to_zero = (expm1(-0.5 * z * z) + inside) / (1 - inside)
    return -0.5 * z * z - log1p(RARELY(z < 0.002, next_to_zero, excess))


@primitive(lambda result, z: [result * _excess(z)], lambda z: _density(z) / normal_cdf(-z))
def _hazard(z: Expr) -> Expr:
    """For z ≥ 0."""
    return z + _excess(z)


def _far_erfcx(x: Expr) -> Expr:
    return (_ROOT_TWO / _ROOT_PI) / _far_hazard(_ROOT_TWO * x)


def _erfcx_partials(result: Expr, x: Expr) -> list[Expr]:
    falling = -_ROOT_TWO * _excess(magnitude(_ROOT_TWO * x)) * result
    return [where(x > 0, falling, 2 * x * result - 2 / _ROOT_PI)]


@primitive(_erfcx_partials, textbook=lambda x: exp(x**2) * erfc(x))
def erfcx(x: Expr) -> Expr:
    """exp(x²) * erfc(x)."""
    return RARELY(x < 0, 2 * _exp_of_square(x, 1) - _far_erfcx(x), _far_erfcx(x))


@primitive(lambda _, x: [(-2 / _ROOT_PI) * _bell(x)], fold=math.erfc)
def erfc(x: Expr) -> Expr:
    tail = _bell(x) * _far_erfcx(x)
    return where(x < 0, 2 - tail, tail)


@primitive(lambda _, x: [(2 / _ROOT_PI) * _bell(x)], fold=math.erf)
def erf(x: Expr) -> Expr:
    tail = _bell(x) * _far_erfcx(x)
    return where(abs(x) < 0.5, x * polynomial(x * x, _ERF), where(x < 0, tail - 1, 1 - tail))


@primitive(lambda z, *_: [_ROOT_TAU * exp(0.5 * z * z), 0])
def normal_quantile(p: Expr, q: Expr) -> Expr:
    """The z with p below it and q = 1 - p above. The derivative is taken through p alone."""
    depth = -log(4 * p * q)

    def newton(_: Expr, z: Expr) -> list[Expr]:
        hazard = _hazard(z)
        scaled = (_ROOT_TAU / 4) * hazard / maximum(p, q)
        return [z - (0.5 * z * z + log(scaled) - depth) / hazard]

    far = (depth > 6) & (depth < math.inf)
    [size] = loop([sqrt(2 * depth)], newton, lambda k, _: far & (k < 4))
    central = (p - q) * polynomial(depth - 3, QUANTILE)
    return where(depth > 6, where(p < q, -size, size), central)
