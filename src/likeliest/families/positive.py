"""Families of positive values that are built on the gamma or the normal."""

from __future__ import annotations

import math

import numpy as np
from numpy import errstate, ndarray

from ..expression import NAN, Expr, exp, expm1, log, polynomial, sqrt, where
from ..special import LOG_ROOT_TAU, erfcx, log_both_tails, log_gamma_tails, normal_quantile
from .distribution import Edge, Size, Start, Tails
from .domains import FROM_ZERO, POSITIVE, positive, real
from .family import Family, InScipy
from .forms import LOG_2, hazard_at, log_gamma_density, mirrored
from .guesses import guess_gamma
from .numerical import from_tail
from .real import Normal
from .sample import Sample


class Exponential(Family):
    """Waiting times at a constant hazard."""

    rate = positive(role="rate")
    support = FROM_ZERO
    in_r = "dexp(x, rate)"

    def log_pdf(self, x: Expr) -> Expr:
        return log(self.rate) - self.rate * x

    def log_sf(self, x: Expr) -> Expr:
        return -self.rate * x

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return hazard_at(p, q) / self.rate

    def mean(self) -> Expr:
        return 1 / self.rate

    def variance(self) -> Expr:
        return 1 / self.rate**2

    def draw(self, rng: np.random.Generator, size: Size, *values: ndarray) -> ndarray:
        return rng.standard_exponential(size) / values[0]

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        return [{"rate": 1 / sample.mean(x)}]

    def to_scipy(self, *values: float) -> InScipy:
        return "expon", (), {"scale": 1 / values[0]}


class Gamma(Family):
    """The sum of `shape` exponential waiting times, for any positive `shape`."""

    shape = positive(typical=(0.3, 50))
    scale = positive(typical=(1e-3, 1e3), role="scale")
    support = POSITIVE
    in_r = "dgamma(x, shape, scale = scale)"

    def log_pdf(self, x: Expr) -> Expr:
        return log_gamma_density(self.shape, x / self.scale) - log(x)

    def log_tails(self, x: Expr) -> Tails:
        return log_gamma_tails(self.shape, x / self.scale)

    def mean(self) -> Expr:
        return self.shape * self.scale

    def variance(self) -> Expr:
        return self.shape * self.scale**2

    def bulk(self) -> tuple[Expr, Expr]:
        return self.mean(), sqrt(self.shape) * self.scale

    def draw(self, rng: np.random.Generator, size: Size, *values: ndarray) -> ndarray:
        return rng.standard_gamma(values[0], size) * values[1]

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        mean, shape = guess_gamma(x, sample)
        return [{"shape": shape, "scale": mean / shape}]

    def to_scipy(self, *values: float) -> InScipy:
        return "gamma", values[:1], {"scale": values[1]}


class InverseGamma(Family):
    """The reciprocal of a gamma, with a tail that falls as a power."""

    shape = positive(typical=(0.5, 50))
    scale = positive(typical=(1e-3, 1e3), role="scale")
    support = POSITIVE
    in_r = "actuar::dinvgamma(x, shape, scale = scale)"

    def log_pdf(self, x: Expr) -> Expr:
        return log_gamma_density(self.shape, self.scale * (1 / x)) - log(x)

    def log_tails(self, x: Expr) -> Tails:
        upper, lower = log_gamma_tails(self.shape, self.scale / x)
        return lower, upper

    def mean(self) -> Expr:
        return where(self.shape > 1, self.scale / (self.shape - 1), NAN)

    def variance(self) -> Expr:
        return where(self.shape > 2, self.mean() ** 2 / (self.shape - 2), NAN)

    def bulk(self) -> tuple[Expr, Expr]:
        return self.scale / self.shape, self.scale / self.shape**1.5

    def draw(self, rng: np.random.Generator, size: Size, *values: ndarray) -> ndarray:
        with errstate(divide="ignore", over="ignore"):  # a gamma of tiny shape underflows
            return values[1] / rng.standard_gamma(values[0], size)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        mean, shape = guess_gamma(1 / x, sample)
        return [{"shape": shape, "scale": shape / mean}]

    def to_scipy(self, *values: float) -> InScipy:
        return "invgamma", values[:1], {"scale": values[1]}


class Lognormal(Family):
    """Values whose logarithm is normal, with mean `mu` and standard deviation `sigma`."""

    mu = real(role="log_scale")
    sigma = positive(typical=(0.05, 2))
    support = POSITIVE
    in_r = "dlnorm(x, mu, sigma)"

    def log_pdf(self, x: Expr) -> Expr:
        return Normal(*self.values).log_pdf(log(x)) - log(x)

    def log_tails(self, x: Expr) -> Tails:
        return Normal(*self.values).log_tails(log(x))

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return exp(Normal(*self.values).quantile(p, q))

    def mean(self) -> Expr:
        return exp(self.mu + self.sigma**2 / 2)

    def variance(self) -> Expr:
        return self.mean() ** 2 * expm1(self.sigma**2)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        return Normal(*self.values).starts(log(x), sample)

    def to_scipy(self, *values: float) -> InScipy:
        return "lognorm", values[1:], {"scale": math.exp(values[0])}


class InverseGaussian(Family):
    """The time at which a drifting Brownian motion first reaches a level."""

    mu = positive(role="scale")
    lam = positive(typical=(0.5, 50), role="scale")
    support = POSITIVE
    in_r = "statmod::dinvgauss(x, mu, lam)"

    def log_pdf(self, x: Expr) -> Expr:
        fall = (sqrt(self.lam / 2) * ((x - self.mu) / self.mu)) ** 2 / x
        return log(self.lam) / 2 - fall - 1.5 * log(x) - LOG_ROOT_TAU

    def log_tails(self, x: Expr) -> Tails:
        early, root = x < self.mu, sqrt(self.lam / x / 2) / self.mu
        near, far = root * mirrored(early, x - self.mu), root * (x + self.mu)
        return from_tail(early, log(erfcx(near) - mirrored(early, erfcx(far))) - near**2 - LOG_2)

    def mean(self) -> Expr:
        return self.mu

    def variance(self) -> Expr:
        return self.mu**2 * (self.mu / self.lam)

    def draw(self, rng: np.random.Generator, size: Size, *values: ndarray) -> ndarray:
        mu, lam = values
        return mu * rng.wald(1, lam / mu, size)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        mean = sample.mean(x)
        return [{"mu": mean, "lam": 1 / sample.mean(((x - mean) / mean) ** 2 / x)}]

    def edges(self) -> list[Edge]:
        # Without drift. Only censored or truncated data lead here.
        limit, name = InverseGamma(0.5, self.lam / 2), "the inverse_gamma of shape 1/2"
        return [Edge({"mu": math.inf}, limit, name, lambda d: {"mu": self.lam / d})]

    def to_scipy(self, *values: float) -> InScipy:
        mu, lam = values
        return "invgauss", (mu / lam,), {"scale": lam}


class BirnbaumSaunders(Family):
    """Fatigue life: the time until a crack that grows by random steps becomes critical."""

    shape = positive(typical=(0.1, 3))
    scale = positive(typical=(1e-3, 1e3), role="scale")
    support = POSITIVE
    in_r = "extraDistr::dfatigue(x, shape, scale)"

    def log_pdf(self, x: Expr) -> Expr:
        spread = self.shape * sqrt(self.scale)
        fall = 0.5 * ((x - self.scale) / spread) ** 2 / x
        return log(x + self.scale) - fall - log(spread) - 1.5 * log(x) - (LOG_2 + LOG_ROOT_TAU)

    def log_tails(self, x: Expr) -> Tails:
        return Normal(self.scale, self.shape * sqrt(self.scale) * sqrt(x)).log_tails(x)

    def quantile(self, p: Expr, q: Expr) -> Expr:
        w = self.shape * mirrored(p < q, normal_quantile(p, q)) / 2
        ratio = (w + sqrt(w**2 + 1)) ** 2
        return self.scale * where(p < q, 1 / ratio, ratio)

    def mean(self) -> Expr:
        return self.scale * (1 + self.shape**2 / 2)

    def variance(self) -> Expr:
        return (self.shape * self.scale) ** 2 * (1 + 1.25 * self.shape**2)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        scale = sqrt(sample.mean(x) / sample.mean(1 / x))
        return [{"shape": sqrt(sample.mean((x - scale) / scale * (x - scale) / x)), "scale": scale}]

    def to_scipy(self, *values: float) -> InScipy:
        return "fatiguelife", values[:1], {"scale": values[1]}


class HalfNormal(Family):
    """The size of a normal error with mean 0."""

    sigma = positive(role="scale")
    support = FROM_ZERO
    in_r = "2*dnorm(x, 0, sigma)"

    def log_pdf(self, x: Expr) -> Expr:
        return Normal(0, self.sigma).log_pdf(x) + LOG_2

    def log_sf(self, x: Expr) -> Expr:
        return log_both_tails(x / self.sigma)

    def quantile(self, p: Expr, q: Expr) -> Expr:
        u = math.sqrt(math.pi / 2) * p
        series = u * polynomial(u**2, [1, 1 / 6, 7 / 120, 127 / 5040])
        return self.sigma * where(p < 0.01, series, normal_quantile((1 + p) / 2, q / 2))

    def mean(self) -> Expr:
        return math.sqrt(2 / math.pi) * self.sigma

    def variance(self) -> Expr:
        return (1 - 2 / math.pi) * self.sigma**2

    def draw(self, rng: np.random.Generator, size: Size, *values: ndarray) -> ndarray:
        return values[0] * abs(rng.standard_normal(size))

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        return [{"sigma": sqrt(sample.mean(x**2))}]

    def to_scipy(self, *values: float) -> InScipy:
        return "halfnorm", (), {"scale": values[0]}
