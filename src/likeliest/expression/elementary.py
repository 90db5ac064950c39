"""exp, log and powers without branches or library calls, so that they run on whole vectors."""

import math

from .build import polynomial, primitive
from .coefficients import EXPONENTIAL, LOGARITHM
from .tree import (
    NUMBER,
    ONE,
    RARELY,
    ZERO,
    Expr,
    Op,
    Operand,
    equal,
    floor,
    is_finite,
    lift,
    sqrt,
    where,
)

#: 2**k for a whole k from -1022 to 1023, given k + `_BIAS`, whose low bits are that exponent's.
POWER_OF_TWO = Op("power_of_two")
#: e and m of a normal number m * 2**e, with m from √½ to √2.
EXPONENT, MANTISSA = Op("exponent"), Op("mantissa")

# The high part has 32 bits, so its product with any exponent is exact.
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_ROUNDER = 1.5 * 2.0**52
_BIAS = _ROUNDER + 1023


@primitive(partials=lambda *_: [0])
def nearest_whole(x: Expr) -> Expr:
    """For |x| below 2**51."""
    return (x + _ROUNDER) - _ROUNDER


def _reduce(x: Expr) -> tuple[Expr, Expr]:
    """k and q with exp(x) = 2**k * (1 + q). k has `_BIAS` added, which also rounds it."""
    biased = x * (1 / math.log(2)) + _BIAS
    k = biased - _BIAS
    r = x - k * _LN2_HIGH - k * _LN2_LOW
    return biased, r + (r * r) * polynomial(r, EXPONENTIAL)


@primitive(partials=lambda result, _: [result], fold=math.exp)
def exp(x: Expr) -> Expr:
    biased, q = _reduce(x)
    step = where(x > 0, 64, -64)  # in two steps, to reach the subnormals and infinity
    extreme = (1 + q) * POWER_OF_TWO(biased - step) * POWER_OF_TWO(_BIAS + step)
    extreme = where(x > 710, math.inf, where(x < -746, 0, extreme))
    return RARELY(abs(x) > 700, extreme, POWER_OF_TWO(biased) * q + POWER_OF_TWO(biased))


@primitive(lambda _, x: [exp(x)], textbook=lambda x: exp(x) - 1, fold=math.expm1)
def expm1(x: Expr) -> Expr:
    biased, q = _reduce(x)
    scale = POWER_OF_TWO(biased)
    return RARELY(abs(x) > 40, exp(x) - 1, scale * q + (scale - 1))


def _log(x: Expr) -> Expr:
    odd = ~((x >= 2.0**-1022) & (x < math.inf))
    normal = RARELY(odd, x * 2.0**54, x)
    e = EXPONENT(normal)
    # log(1 + f) = 2 atanh(s), arranged so that rounding touches only the small terms.
    f = MANTISSA(normal) - 1
    s = f / (2 + f)
    series = (s * s) * polynomial(s * s, LOGARITHM)
    result = e * _LN2_HIGH + (f - (s * (f - series) - e * _LN2_LOW))
    special = where(x < 0, math.nan, where(equal(x, 0), -math.inf, x))
    subnormal = result - 54 * math.log(2)
    return RARELY(odd, where((x > 0) & (x < 1), subnormal, special), result)


LOG = Op("log", _log, partials=lambda _, x: [1 / x], fold=math.log)


def log(x: Operand) -> Expr:
    x = lift(x)
    return x.args[0] if x.op is exp else LOG(x)


@primitive(lambda _, x: [1 / (1 + x)], textbook=lambda x: log(1 + x), fold=math.log1p)
def log1p(x: Expr) -> Expr:
    rounded = 1 + x
    lost = (x - (rounded - 1)) * (1 / rounded)
    return LOG(rounded) + RARELY(~(abs(lost) < 1), 0, lost)


def _power(base: Expr, exponent: Expr) -> Expr:
    if exponent.op is NUMBER and (2 * exponent.value).is_integer() and abs(exponent.value) <= 32:
        if exponent.value < 0:
            return 1 / power(base, -exponent)
        half, rest = divmod(exponent.value, 2)
        squared = power(base, half) * power(base, half)
        return squared * (base if rest >= 1 else ONE) * (sqrt(base) if rest % 1 else ONE)
    size = where(equal(exponent, 0), 1, exp(exponent * log(abs(base))))
    odd = exponent - 2 * floor(exponent / 2)
    signed = where(equal(odd, 0), size, where(equal(odd, 1), -size, math.nan))
    is_positive = is_finite(log(base))
    return RARELY(~is_positive, where(base < 0, signed, size), exp(exponent * log(base)))


def power_partials(result: Expr, base: Expr, exponent: Expr) -> list[Expr]:
    is_given = exponent.op is NUMBER
    by_base = exponent * (base ** (exponent - 1) if is_given else result * (1 / base))
    if not is_given or 0 < exponent.value < 1:
        # A base of 0, such as a dose, stays 0 as its scale moves. The slope there may be infinite.
        by_base = where(equal(base, 0), equal(exponent, 1), by_base)
    return [by_base, where(equal(base, 0), 0, result * log(base))]


POWER = Op("power", _power, power_partials, fold=math.pow)


def power(base: Operand, exponent: Operand) -> Expr:
    exponent = lift(exponent)
    return ONE if exponent is ZERO else lift(base) if exponent is ONE else POWER(base, exponent)
