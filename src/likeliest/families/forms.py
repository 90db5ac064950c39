"""Pieces of formulas that several families share."""

import math

from ..expression import ONE, Expr, exp, expm1, log, log1p, polynomial, primitive, where
from ..special import (
    LOG_ROOT_TAU,
    VANISHING,
    deviance,
    expm1_ratio,
    log1mexp,
    log1p_ratio,
    loggamma,
    stirling_error,
)
from .distribution import Irregularity

EULER = 0.5772156649015329
LOG_2 = math.log(2)


def log_ratio(x: Expr, scale: Expr) -> Expr:
    """log(x/scale), with no exponential to undo when the scale is that of a regression."""
    return log(x) - log(scale) if scale.op is exp else log(x / scale)


def mirrored(condition: Expr, x: Expr) -> Expr:
    """-x where the condition holds. Unlike `abs`, it keeps its slope at 0."""
    return where(condition, -x, x)


@primitive(
    lambda slope, h: [where(slope > 0, slope * (1 - slope - exp(h)), 0)],
    textbook=lambda h: exp(h) / (exp(exp(h)) - 1),
)
def _log_failed_slope(log_hazard: Expr) -> Expr:
    hazard = exp(log_hazard)
    usual = where(-hazard < VANISHING, 0, -hazard * exp(-hazard) / expm1(-hazard))
    return where(log_hazard < -20, 1 - hazard / 2, usual)


@primitive(lambda _, h: [_log_failed_slope(h)], textbook=lambda h: log(1 - exp(-exp(h))))
def log_failed(log_hazard: Expr) -> Expr:
    """log(1 - exp(-H)) from log H, even where H is out of the range of floats."""
    hazard = exp(log_hazard)
    return where(log_hazard < -20, log_hazard - hazard / 2, log1mexp(-hazard))


def hazard_at(p: Expr, q: Expr) -> Expr:
    """-log(q), from whichever of p and q = 1 - p holds more digits."""
    return -where(p < q, log1p(-p), log(q))


def log_gamma_density(shape: Expr, y: Expr) -> Expr:
    """The log-density of log Y at y, where Y is a gamma of scale 1."""
    return -deviance(shape, y) - stirling_error(shape) + log(shape) / 2 - LOG_ROOT_TAU


def attained(*ends: str) -> list[Irregularity]:
    """For arguments that are included ends of the support."""
    reason = "an end of the support is estimated by the most extreme value"
    return [Irregularity(ONE, ends, reason)]


def log_gamma_bend(u: Expr) -> Expr:
    """(log Γ(1 - u) - γu)/u², from which moments of extremes follow without cancelling."""
    zeta = [1.6449340668482264, 1.2020569031595942, 1.0823232337111381, 1.03692775514337]
    zeta += [1.0173430619844492, 1.008349277381923, 1.0040773561979444, 1.0020083928260821]
    series = polynomial(u, [value / k for k, value in enumerate(zeta, 2)])
    return where(abs(u) < 0.03, series, (loggamma(1 - u) - EULER * u) / u**2)


def gev_variance(u: Expr) -> Expr:
    """The variance of (E**-u - 1)/u, for a standard exponential E and u below 1/2."""
    excess = 4 * log_gamma_bend(2 * u) - 2 * log_gamma_bend(u)
    return exp(2 * loggamma(1 - u)) * excess * expm1_ratio(u**2 * excess)


def log_half_step(a: Expr) -> Expr:
    """log(Γ(a + ½)/(Γ(a)√a)), which tends to 0."""
    return stirling_error(a + 0.5) - stirling_error(a) + (log1p_ratio(0.5 / a) - 1) / 2
