"""Modified Bessel functions of orders 0 and 1, in the forms that likelihoods use."""

import math

from ..expression import Expr, log, primitive, sqrt, where
from .tools import series, slope_of

#: The power series serves below this, and the asymptotic series above.
_LARGE = 20
#: I0(x) and 2 I1(x)/x, in x²/4.
_I0 = tuple(1 / math.factorial(j) ** 2 for j in range(35))
_I1 = slope_of(_I0)
#: √(2πx) exp(-x) I0(x), in 1/x, and its derivative.
_FAR = tuple(math.comb(2 * j, j) ** 2 * math.factorial(j) / 32**j for j in range(26))
_FAR_SLOPE = slope_of(_FAR)


def _side(x: Expr) -> Expr:
    """The sign, with 0 on the positive side: that is where a concentration lives."""
    return where(x < 0, -1, 1)


def _near_ratio(x: Expr) -> Expr:
    return 0.5 * x * series(0.25 * x * x, _I1) / series(0.25 * x * x, _I0)


def _far_shortfall(x: Expr) -> Expr:
    """1 - I1/I0 at |x|."""
    t = 1 / abs(x)
    return t * (0.5 + t * series(t, _FAR_SLOPE) / series(t, _FAR))


@primitive(lambda _, x: [log_i0e_slope(x)])
def log_i0e(x: Expr) -> Expr:
    """log I0(x) - |x|."""
    near, t = abs(x) < _LARGE, 1 / abs(x)
    far = series(t, _FAR) * sqrt(t * (1 / math.tau))
    return log(where(near, series(0.25 * x * x, _I0), far)) - where(near, abs(x), 0)


@primitive(textbook=lambda x: bessel_ratio(x) - _side(x))
def log_i0e_slope(x: Expr) -> Expr:
    return where(abs(x) < _LARGE, _near_ratio(x) - _side(x), -_side(x) * _far_shortfall(x))


@primitive()
def bessel_ratio(x: Expr) -> Expr:
    """I1(x)/I0(x)."""
    return where(abs(x) < _LARGE, _near_ratio(x), _side(x) * (1 - _far_shortfall(x)))
