"""The gamma function, and Loader's pieces of the densities that are made from it."""

import math

from ..expression import (
    ONE,
    ZERO,
    Expr,
    Operand,
    equal,
    lift,
    log,
    nearest_whole,
    polynomial,
    primitive,
    where,
)
from .coefficients import LOGGAMMA
from .probabilities import complement, has_link, log_of
from .tools import series, slope_of, when
from .trigonometry import cos_pi, sin_pi

LOG_ROOT_TAU = math.log(math.tau) / 2
#: Stirling's series holds from here on, and smaller arguments are moved up by this much.
_LARGE = 8
_STIRLING = (
    1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156, -3617 / 122400,
    43867 / 244188, -174611 / 125400,
)  # fmt: skip
_STIRLING_SLOPE = tuple(-(2 * j + 1) * each for j, each in enumerate(_STIRLING))
#: (a + 1)(a + 2)...(a + 7), and its derivative.
_RISING = (5040, 13068, 13132, 6769, 1960, 322, 28, 1)
_RISING_SLOPE = slope_of(_RISING)
_ATANH = tuple(1 / (2 * j + 3) for j in range(9))


def stirling_series(a: Expr) -> Expr:
    """`stirling_error` for a large a."""
    return (1 / a) * polynomial((1 / a) * (1 / a), _STIRLING)


def _stirling_slope(a: Expr) -> Expr:
    square = (1 / a) * (1 / a)
    return square * series(square, _STIRLING_SLOPE)


def _raised(a: Expr) -> Expr:
    return a + where(a < _LARGE, _LARGE, 0)


def _log_rising_slope(a: Expr) -> Expr:
    return series(a, _RISING_SLOPE) / series(a, _RISING)


@primitive(lambda _, a: [_positive_digamma(a)], lambda a: loggamma(a), fold=math.lgamma)
def positive_loggamma(a: Expr) -> Expr:
    """loggamma without the test for a negative argument."""
    small, whole = a < _LARGE, nearest_whole(a)
    f = a - whole
    steps = where(whole < 1, a * (a + 1), where(whole < 2, a, ONE))
    for j in range(2, _LARGE):
        steps = steps * where(whole > j, f + j, 1)
    logged = log(where(small, steps, a))
    near_two = f * polynomial(f, LOGGAMMA) + where(whole < 2, -logged, logged)
    large = (a - 0.5) * (logged - 1) + (LOG_ROOT_TAU - 0.5) + stirling_series(a)
    return where(small, near_two, large)


@primitive(textbook=lambda a: digamma(a))
def _positive_digamma(a: Expr) -> Expr:
    raised = _raised(a)
    steps = where(a < _LARGE, 1 / a + _log_rising_slope(a), 0)
    return log(raised) - 0.5 * (1 / raised) + _stirling_slope(raised) - steps


@primitive(lambda _, a: [digamma(a)], fold=math.lgamma)
def loggamma(a: Expr) -> Expr:
    """log |Γ(a)|."""
    mirrored = positive_loggamma(where(a < 0, 1 - a, a))
    return when(a < 0, lambda a: log(math.pi / abs(sin_pi(a))) - mirrored, mirrored, a)


@primitive()
def digamma(a: Expr) -> Expr:
    mirrored = _positive_digamma(where(a < 0, 1 - a, a))
    return mirrored - when(a < 0, lambda a: math.pi * cos_pi(a) / sin_pi(a), 0, a)


@primitive(
    lambda _, a: [_stirling_error_slope(a)],
    textbook=lambda a: loggamma(a) - (a - 0.5) * log(a) + a - log(math.tau) / 2,
)
def stirling_error(a: Expr) -> Expr:
    """What Stirling's formula leaves out of loggamma(a)."""
    raised = _raised(a)
    steps = (a + 0.5) * log(raised / a) - _LARGE + log(raised**7 / series(a, _RISING))
    return stirling_series(raised) + where(a < _LARGE, steps, 0)


@primitive(textbook=lambda a: digamma(a) - log(a) + 0.5 / a)
def _stirling_error_slope(a: Expr) -> Expr:
    raised = _raised(a)
    steps = log(raised / a) - 0.5 * (1 / raised + 1 / a) - _log_rising_slope(a)
    return _stirling_slope(raised) + where(a < _LARGE, steps, 0)


def _near(x: Expr, m: Expr, gap: Expr) -> tuple[Expr, Expr, Expr]:
    """Whether x is near m; then v = gap/(x + m), and atanh(v) - v."""
    v = gap / (x + m)
    return abs(v) < 0.1, v, v * (v * v) * series(v * v, _ATANH)


def deviance_from_gap(x: Expr, m: Expr, gap: Expr, log_ratio: Expr) -> Expr:
    """The deviance, given x - m and log(x/m). Only the gap has to be good where x is near m."""
    near, v, excess = _near(x, m, gap)
    return where(near, gap * v + 2 * x * excess, where(equal(x, 0), m, x * log_ratio - gap))


def _rough_log_ratio(x: Expr, m: Expr) -> Expr:
    if has_link(m):
        return log(x) - log_of(m)
    return log(where(equal(x / m, 0), 1e-300, x / m))  # beside such an m, the term is nothing


@primitive(textbook=lambda x, m: x * log(x) - x * log(m) + m - x)
def deviance(x: Expr, m: Expr) -> Expr:
    """x log(x/m) + m - x."""
    # An m that is data is never 0, but may be too small to square.
    linked = has_link(m) or (m.per_row and not x.per_row and x is not ZERO)
    return _linked_deviance(x, m, log_of(m)) if linked else _deviance(x, m)


@primitive(lambda _, x, m: [_log_ratio(x, m), _shortfall(x, m)])
def _deviance(x: Expr, m: Expr) -> Expr:
    return deviance_from_gap(x, m, x - m, _rough_log_ratio(x, m))


@primitive(lambda _, x, m, __: [_log_ratio(x, m), 0, m - x])
def _linked_deviance(x: Expr, m: Expr, _: Expr) -> Expr:
    """Differentiated through log(m), its last argument, so that nothing is divided by m."""
    return _deviance(x, m)


@primitive()
def _log_ratio(x: Expr, m: Expr) -> Expr:
    return _log_ratio_through(x, m, log(x) - log_of(m))


@primitive(lambda *_: [0, 0, 1])
def _log_ratio_through(x: Expr, m: Expr, _: Expr) -> Expr:
    near, v, excess = _near(x, m, x - m)
    return where(near, 2 * (v + excess), _rough_log_ratio(x, m))


@primitive(lambda _, x, m: [-(1 / m), where(equal(x, 0), 0, x * (1 / m) * (1 / m))])
def _shortfall(x: Expr, m: Expr) -> Expr:
    """1 - x/m."""
    return where(equal(x, 0), 1, (m - x) * (1 / m))


@primitive(
    textbook=lambda k, j: (
        (loggamma(k + j + 1) - loggamma(k + 1) - loggamma(j + 1))
        + (k * log(k) + j * log(j) - (k + j) * log(k + j))
    )
)
def binomial_peak(k: Expr, j: Expr) -> Expr:
    """`log_binomial` at its best p, which is k/(k + j)."""
    return where(equal(k, 0) | equal(j, 0), 0, _peak(k, j, 1 / k + 1 / j))


def log_beta_peak(a: Expr, b: Expr) -> Expr:
    """The log-density of a beta's log-odds at its mode."""
    return _peak(a, b, a * (b / (a + b)))


def _peak(a: Expr, b: Expr, precision: Expr) -> Expr:
    """The log of a normal density's peak, with Stirling's errors in 1/B(a, b) put back."""
    errors = stirling_error(a + b) - stirling_error(a) - stirling_error(b)
    return errors + log(precision) / 2 - LOG_ROOT_TAU


def log_binomial(k: Operand, n: Operand, p: Operand) -> Expr:
    """The log of the probability of k successes in n trials, which need not be whole."""
    n = lift(n)
    return binomial_peak(k, n - k) - deviance(k, n * p) - deviance(n - k, n * complement(p))
