"""Circular and hyperbolic functions."""

import math

from ..expression import (
    Expr,
    exp,
    expm1,
    fma,
    maximum,
    minimum,
    nearest_whole,
    polynomial,
    primitive,
    sqrt,
    where,
)
from .coefficients import ARCTANGENT, COSINE, SINE
from .tools import series

_HALF_PI = (1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33)
#: Past this, neighbouring floats are a good part of a turn apart, and the result is NaN.
_LARGEST_ANGLE = 1e14
_SINC = tuple((-(math.pi**2)) ** j / math.factorial(2 * j + 1) for j in range(10))


def _turned(r: Expr, quarters: Expr) -> tuple[Expr, Expr]:
    """The sine and cosine of a small angle r plus some quarter turns."""
    sine = r + r * (r * r) * polynomial(r * r, SINE)
    cosine = 1 + (r * r) * polynomial(r * r, COSINE)
    turn = quarters - 4 * nearest_whole(quarters / 4)
    across, up = 1 - abs(turn), turn * (2 - abs(turn))
    return sine * across + cosine * up, cosine * across - sine * up


def _sine_and_cosine(x: Expr) -> tuple[Expr, Expr]:
    quarters = nearest_whole(x * (2 / math.pi))
    r = where(abs(x) <= _LARGEST_ANGLE, x, math.nan)
    for part in _HALF_PI:
        r = fma(quarters, -part, r)
    return _turned(r, quarters)


def _of_half_turns(x: Expr) -> tuple[Expr, Expr]:
    quarters = nearest_whole(2 * x)
    return _turned(math.pi * (x - quarters / 2), quarters)


@primitive(lambda _, x: [cos(x)], fold=math.sin)
def sin(x: Expr) -> Expr:
    return _sine_and_cosine(x)[0]


@primitive(lambda _, x: [-sin(x)], fold=math.cos)
def cos(x: Expr) -> Expr:
    return _sine_and_cosine(x)[1]


@primitive(lambda result, _: [1 + result * result], fold=math.tan)
def tan(x: Expr) -> Expr:
    return sin(x) / cos(x)


@primitive(lambda _, x: [math.pi * cos_pi(x)], textbook=lambda x: sin(math.pi * x))
def sin_pi(x: Expr) -> Expr:
    """sin(πx), exactly 0 at whole numbers."""
    return _of_half_turns(x)[0]


@primitive(lambda _, x: [-math.pi * sin_pi(x)], textbook=lambda x: cos(math.pi * x))
def cos_pi(x: Expr) -> Expr:
    return _of_half_turns(x)[1]


@primitive()
def sinc(x: Expr) -> Expr:
    """sin(πx)/(πx)."""
    return where(abs(x) < 0.25, series(x * x, _SINC), sin_pi(x) * ((1 / math.pi) / x))


@primitive(lambda _, y, x: [x / (x * x + y * y), -y / (x * x + y * y)], fold=math.atan2)
def atan2(y: Expr, x: Expr) -> Expr:
    steep = abs(y) > abs(x)
    short, long = where(steep, abs(x), abs(y)), where(steep, abs(y), abs(x))
    upper = short > math.tan(math.pi / 8) * long
    t = where(upper, short - long, short) / where(upper, short + long, maximum(long, 5e-324))
    angle = where(upper, math.pi / 4, 0) + (t + t * (t * t) * polynomial(t * t, ARCTANGENT))
    angle = where(steep, math.pi / 2 - angle, angle)
    angle = where(x < 0, math.pi - angle, angle)
    return where(y < 0, -angle, angle)


@primitive(lambda _, x: [1 / (1 + x * x)], fold=math.atan)
def atan(x: Expr) -> Expr:
    return atan2(x, 1)


def _other_leg(x: Expr) -> Expr:
    return sqrt(fma(-x, x, 1))


@primitive(lambda _, x: [1 / _other_leg(x)], fold=math.asin)
def asin(x: Expr) -> Expr:
    return atan2(x, _other_leg(x))


@primitive(lambda _, x: [-1 / _other_leg(x)], fold=math.acos)
def acos(x: Expr) -> Expr:
    return atan2(_other_leg(x), x)


@primitive(lambda _, x: [cosh(x)], fold=math.sinh)
def sinh(x: Expr) -> Expr:
    grown = expm1(abs(x))
    size = 0.5 * (grown + minimum(grown, 1e300) * (1 / exp(abs(x))))
    return where(x < 0, -size, size)


@primitive(lambda _, x: [sinh(x)], fold=math.cosh)
def cosh(x: Expr) -> Expr:
    return 0.5 * (exp(abs(x)) + 1 / exp(abs(x)))


@primitive(
    lambda result, x: [-result * tanh(x)],
    textbook=lambda x: 1 / cosh(x),
    fold=lambda x: 1 / math.cosh(x),
)
def sech(x: Expr) -> Expr:
    return 2 * exp(-abs(x)) * (1 / (1 + exp(-abs(x)) ** 2))


@primitive(lambda _, x: [_sech_squared(x)], fold=math.tanh)
def tanh(x: Expr) -> Expr:
    fallen = expm1(-2 * abs(x))
    return where(x < 0, fallen, -fallen) * (1 / (2 + fallen))


@primitive(lambda result, x: [-2 * result * tanh(x)], textbook=lambda x: 1 / cosh(x) ** 2)
def _sech_squared(x: Expr) -> Expr:
    return 4 * exp(-2 * abs(x)) * (1 / (2 + expm1(-2 * abs(x)))) ** 2
