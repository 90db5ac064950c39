"""Both tails of the gamma distribution, in logs."""

import math

from ..expression import Expr, Operand, add_up, log, log1p, loop, minimum, primitive, sqrt, where
from .equations import solves
from .gamma import LOG_ROOT_TAU, deviance, positive_loggamma, stirling_series
from .logs import expm1_excess, expm1_ratio, log1mexp
from .normal import erfcx
from .tools import continued_fraction, when

#: The expansion about the normal serves for 1/√a and |log(x/a)| below these.
_SKEW, _REACH = 0.15, 0.6


def _temme(count: int) -> list[float]:
    """The power series of z/m, where z²/2 = m - log1p(m)."""
    m = [0.0, 1.0]
    for k in range(2, count + 1):
        m.append((m[k - 1] - sum(j * m[j] * m[k + 1 - j] for j in range(2, k))) / (k + 1))
    return [(n + 1) * m[n + 1] - (n == 1) for n in range(count)]


_TEMME = _temme(21)


def log_gamma_tails(a: Operand, x: Operand) -> tuple[Expr, Expr]:
    """log P(a, x) and log Q(a, x): the shares of Γ(a) below and above x."""
    return log_gamma_below(a, x), log_gamma_above(a, x)


@primitive()
def log_gamma_below(a: Expr, x: Expr) -> Expr:
    return where(_is_below(a, x), _log_tail(a, x), log1mexp(_log_tail(a, x)))


@primitive()
def log_gamma_above(a: Expr, x: Expr) -> Expr:
    return where(_is_below(a, x), log1mexp(_log_tail(a, x)), _log_tail(a, x))


def _is_below(a: Expr, x: Expr) -> Expr:
    """Whether the lower tail is the one to compute. The fraction is slow for a small x."""
    return x < a + 1 + minimum(4 * a, 3)


def _is_slow(a: Expr, x: Expr) -> Expr:
    """Around the mean, the terms needed grow as √a."""
    return (a > _SKEW**-2) & (x > math.exp(-_REACH) * a) & (x < math.exp(_REACH) * a)


@primitive()
def _log_tail(a: Expr, x: Expr) -> Expr:
    below, slow, ended = _is_below(a, x), _is_slow(a, x), (x <= 0) | (x >= math.inf)
    quick = ~(slow | ended)
    series = 1 + _series(log(x), a, x, quick & below)
    fraction = a / (x - a + 1 + _fraction(x, a, x, quick & ~below))
    summed = a * log(x) - x - positive_loggamma(a + 1) + log(where(below, series, fraction))
    return where(ended, -math.inf, when(slow, _by_expansion, summed, a, x))


@solves(lambda f, a, x, _: x + (x - a) * f, shapes=1)
def _series(a: Expr, x: Expr, needed: Expr) -> Expr:
    """x/(a + 1) + x²/((a + 1)(a + 2)) + ..., placed by log x."""

    def step(k: Expr, term: Expr, total: Expr) -> list[Expr]:
        for j in range(1, 5):
            term = term * (x * (1 / (a + (4 * k + j))))
            total += term
        return [term, total]

    return loop([1, 0], step, lambda _, term, __: needed & (term > 1e-17))[1]


@solves(lambda f, a, x, _: (1 - a + f * (x - a + 2 + f)) * (1 / x), shapes=1)
def _fraction(a: Expr, x: Expr, needed: Expr) -> Expr:
    """Legendre's 1(a - 1)/(x + 3 - a + 2(a - 2)/(x + 5 - a + ...)), placed by x."""

    def level(n: Expr) -> tuple[Expr, Expr, Expr]:
        return n + 1, a - (n + 1), (x - a) + (2 * n + 3)

    return (a - 1) / (x - a + 3) * (1 + continued_fraction(x - a + 3, level, needed))


def _by_expansion(a: Expr, x: Expr) -> Expr:
    w = log1p((x - a) / a) * sqrt(a)
    ratio = gamma_mills_ratio(w, 1 / sqrt(a), w, where(_is_below(a, x), -1, 1))
    return log(ratio) - deviance(a, x) - stirling_series(a) - LOG_ROOT_TAU


def is_nearly_normal(q: Expr, w: Expr) -> Expr:
    """Whether `gamma_mills_ratio` holds."""
    return (abs(q) < _SKEW) & (abs(q * w) < _REACH)


@solves(lambda ratio, q, w, side: ratio * w * expm1_ratio(q * w) - side, shapes=1)
def gamma_mills_ratio(q: Expr, w: Expr, side: Expr) -> Expr:
    """The tail on one side of w over the density there, for log(q² Y)/q with Y of shape 1/q².

    Temme's variable z makes the density a normal one times a power series, whose terms integrate
    to the moments of a normal tail.
    """
    z = side * w * sqrt(2 * expm1_excess(q * w))
    skew, power = side * q, side * q
    moments = [math.sqrt(math.pi / 2) * erfcx(z * math.sqrt(0.5)), skew]  # each times skew^n
    for n in range(2, len(_TEMME)):
        power *= skew * z
        moments.append(power + (n - 1) * (q * q) * moments[-2])
    return add_up(each * moment for each, moment in zip(_TEMME, moments, strict=True))
