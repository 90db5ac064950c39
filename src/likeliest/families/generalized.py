"""The generalized gamma, and the power law at one of its edges."""

from __future__ import annotations

import math

import numpy as np
from numpy import ndarray

from ..expression import (
    NAN,
    Expr,
    equal,
    exp,
    expm1,
    lift,
    log,
    log1p,
    maximum,
    minimum,
    polynomial,
    primitive,
    sqrt,
    where,
)
from ..special import (
    LOG_ROOT_TAU,
    expm1_excess,
    gamma_mills_ratio,
    is_nearly_normal,
    log1p_ratio,
    log_gamma_tails,
    loggamma,
    stirling_error,
    when,
)
from .distribution import Edge, Irregularity, Size, Start, Tails
from .domains import POSITIVE, Support, positive, real
from .extremes import Pareto
from .family import Family, InScipy
from .forms import attained, hazard_at, log_ratio
from .numerical import from_tail
from .sample import Sample


class PowerLaw(Family, listed=False):
    """A CDF of (x/scale)^shape."""

    shape = positive()
    scale = positive(role="scale")

    @property
    def support(self) -> Support:
        return Support(0, self.scale, includes_high=True)

    def log_pdf(self, x: Expr) -> Expr:
        return log(self.shape) - log(self.scale) + (self.shape - 1) * log_ratio(x, self.scale)

    def log_cdf(self, x: Expr) -> Expr:
        return -self.shape * log1p((self.scale - x) / x)

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return self.scale * exp(-hazard_at(q, p) / self.shape)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        scale = sample.maximum(x)
        return [{"shape": -1 / sample.mean(log(x / scale)), "scale": scale}]

    def irregularities(self) -> list[Irregularity]:
        return attained("scale")


def _error(q: Expr) -> Expr:
    """Stirling's error at 1/q², which is smooth through q = 0."""
    series = q**2 * polynomial(q**4, [1 / 12, -1 / 360, 1 / 1260, -1 / 1680])
    return where(abs(q) < 0.2, series, stirling_error(1 / q**2))


@primitive(textbook=lambda q, w: w**2 * expm1_excess(q * w))
def _fall(q: Expr, w: Expr) -> Expr:
    plain = (expm1(q * w) - q * w) * (1 / q**2)
    return when(abs(q) < 0.05, lambda w: w**2 * expm1_excess(q * w), plain, w)


def _log_standard(q: Expr, w: Expr) -> Expr:
    return -_fall(q, w) - _error(q) - LOG_ROOT_TAU


class GeneralizedGamma(Family):
    """Prentice's form: lognormal at q = 0, Weibull at q = 1 and gamma at q = sigma."""

    mu = real(role="log_scale")
    sigma = positive(typical=(0.1, 1.5))
    q = real(typical=(-2, 2))
    support = POSITIVE
    single_peak = False
    scanned = ("q",)
    in_r = "flexsurv::dgengamma(x, mu, sigma, q)"

    def log_pdf(self, x: Expr) -> Expr:
        w = (log(x) - self.mu) / self.sigma
        return _log_standard(self.q, w) - log(self.sigma) - log(x)

    def log_tails(self, x: Expr) -> Tails:
        q, w = self.q, (log(x) - self.mu) / self.sigma
        # Near q = 0 the gamma's shape is huge, and derivatives through it cancel.
        near = is_nearly_normal(q, w)
        ratio = when(near, lambda w: gamma_mills_ratio(w, q, w, where(w < 0, -1, 1)), 1, w)
        shape = 1 / q**2
        log_y = log(shape) + q * w
        below, above = log_gamma_tails(shape, where(near, 0, exp(maximum(log_y, -50))))
        below = where(log_y < -50, shape * log_y - loggamma(shape + 1), below)
        short = (below < above) | (log_y < -50)
        is_lower = where(near, w < 0, equal(short, q > 0))
        return from_tail(
            is_lower, where(near, _log_standard(q, w) + log(ratio), where(short, below, above))
        )

    def bulk(self) -> tuple[Expr, Expr]:
        return exp(self.mu), exp(self.mu) * self.sigma

    def _log_moment(self, order: int) -> Expr:
        """Of x/exp(mu). Stirling's form keeps it accurate through q = 0."""
        q, s = self.q, order * self.sigma
        u = s * q
        y = s * log1p_ratio(u)
        errors = _error(q / sqrt(1 + u)) - _error(q)
        value = (1 + u) * y**2 * expm1_excess(-q * y) - log1p(u) / 2 + errors
        return where(u > -1, value, NAN)

    def mean(self) -> Expr:
        return exp(self.mu + self._log_moment(1))

    def variance(self) -> Expr:
        return self.mean() ** 2 * expm1(self._log_moment(2) - 2 * self._log_moment(1))

    def draw(self, rng: np.random.Generator, size: Size, *values: ndarray) -> ndarray:
        mu, sigma, q = values
        near = abs(q) < 1e-8
        q = np.where(near, 1, q)
        # A gamma of small shape underflows, but it is one of larger shape times a uniform's power.
        boosted = np.log(q**2 * rng.standard_gamma(1 + q**-2, size)) / q
        w = np.where(near, rng.standard_normal(size), boosted - q * rng.standard_exponential(size))
        with np.errstate(over="ignore"):
            return np.exp(mu + sigma * w)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        y = log(x)
        centre = sample.mean(y)

        def matched(q: Expr) -> Start:
            # By rough forms of the moments, and widened until the short tail reaches the data.
            offset = -q / 2 * sqrt(1 + 0.27 * q**2)
            sigma = sample.spread(y) / sqrt(polynomial(q**2, [1, 0.6, 0.055]))
            reach = where(q > 0, sample.maximum(y) - centre, centre - sample.minimum(y))
            rise = 6 + 15 * abs(q)
            room = rise * log1p_ratio(rise * abs(q)) + abs(offset)
            sigma = maximum(sigma, reach / room)
            return {"mu": centre - offset * sigma, "sigma": sigma, "q": q}

        likeliest = minimum(maximum(-0.9 * sample.skewness(y), -1.5), 1.5)
        return [matched(q) for q in (likeliest, lift(2.5), lift(-2.5))]

    def edges(self) -> list[Edge]:
        def edge(side: int, limit: Family, name: str) -> Edge:
            def inside(d: Expr) -> Start:
                # `sigma` stands for the power, and exp(mu) for the end.
                return {"q": side / sqrt(d), "sigma": sqrt(d) / self.sigma}

            return Edge({"q": side * math.inf, "sigma": 0}, limit, name, inside)

        return [
            edge(1, PowerLaw(self.sigma, exp(self.mu)), "a power law that ends at exp(mu)"),
            edge(-1, Pareto(self.sigma, exp(self.mu)), "the pareto, starting at exp(mu)"),
        ]

    def to_scipy(self, *values: float) -> InScipy | None:
        mu, sigma, q = values
        if q == 0:
            return "lognorm", (sigma,), {"scale": math.exp(mu)}
        log_scale = mu + sigma * math.log(q**2) / q
        if abs(log_scale) > 700:
            return None  # SciPy's form is Stacy's, whose scale is then out of range
        return "gengamma", (q**-2, q / sigma), {"scale": math.exp(log_scale)}
