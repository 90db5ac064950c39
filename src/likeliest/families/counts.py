"""Families of whole numbers."""

from __future__ import annotations

import math

import numpy as np
from numpy import asarray, ndarray

from ..expression import Expr, Operand, floor, log, log1p, maximum, minimum, where
from ..special import (
    LOG_ROOT_TAU,
    SIGMOIDS,
    binomial_peak,
    complement,
    deviance,
    log_beta_peak,
    log_beta_tails,
    log_binomial,
    log_complement,
    log_gamma_tails,
    log_of,
    stirling_error,
    xlogy,
)
from .distribution import Edge, Size, Start, Tails
from .domains import FROM_ZERO, Domain, Support, positive, probability
from .family import Family, InScipy
from .forms import hazard_at
from .sample import Sample


def _trials() -> Domain:
    return Domain(0, typical=(2, 60), closed=True, given=True)


def _up_to(n: Operand) -> Support:
    return Support(0, n, includes_low=True, includes_high=True)


def _log_peak(k: Expr) -> Expr:
    """The log of the Poisson mass at k, when the rate is k."""
    return where(k > 0, -stirling_error(k) - log(k) / 2 - LOG_ROOT_TAU, 0)


class Bernoulli(Family):
    """1 with probability `p`, and otherwise 0."""

    p = probability()
    discrete = linear_score = True
    support = _up_to(1)
    in_r = "dbinom(x, 1, p)"

    def log_pdf(self, x: Expr) -> Expr:
        if self.p.op in SIGMOIDS:  # one tail a row, in place of two
            return log_of(self.p.op((2 * x - 1) * self.p.args[0]))
        return xlogy(x, log_of(self.p)) + xlogy(1 - x, log_complement(self.p))

    def log_tails(self, x: Expr) -> Tails:
        return log_complement(self.p), log_of(self.p)

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return where(where(p < q, p > complement(self.p), q < self.p), 1, 0)

    def mean(self) -> Expr:
        return self.p

    def variance(self) -> Expr:
        return self.p * complement(self.p)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        return [{"p": sample.mean(x)}]

    def to_scipy(self, *values: float) -> InScipy:
        return "bernoulli", values, {}


class Binomial(Family):
    """The successes in `n` trials, each with probability `p`."""

    n = _trials()
    p = probability()
    discrete = linear_score = True
    in_r = "dbinom(x, n, p)"

    @property
    def support(self) -> Support:
        return _up_to(self.n)

    def log_pdf(self, x: Expr) -> Expr:
        return log_binomial(x, self.n, self.p)

    def log_tails(self, x: Expr) -> Tails:
        return log_beta_tails(self.n - x, x + 1, complement(self.p), self.p)

    def mean(self) -> Expr:
        return self.n * self.p

    def variance(self) -> Expr:
        return self.n * self.p * complement(self.p)

    def draw(self, rng: np.random.Generator, size: Size, *values: ndarray) -> ndarray:
        return rng.binomial(asarray(values[0], int), values[1], size).astype(float)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        return [{"p": sample.mean(x) / sample.mean(self.n)}]

    def to_scipy(self, *values: float) -> InScipy:
        return "binom", (round(values[0]), values[1]), {}


class AllOrNone(Family, listed=False):
    """`n` with probability `p`, and otherwise 0."""

    n = _trials()
    p = probability()
    discrete = True

    @property
    def support(self) -> Support:
        return _up_to(self.n)

    def log_pdf(self, x: Expr) -> Expr:
        ends = xlogy(x > 0, log_of(self.p)) + xlogy(x < self.n, log_complement(self.p))
        return ends + where((x > 0) & (x < self.n), -math.inf, 0)

    def log_tails(self, x: Expr) -> Tails:
        return Bernoulli(self.p).log_tails(x)

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return self.n * Bernoulli(self.p).quantile(p, q)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        return [{"p": sample.total(x > 0) / sample.total(self.n > 0)}]


class BetaBinomial(Family):
    """The successes in `n` trials that share a probability drawn from beta(a, b)."""

    n = _trials()
    a = positive(typical=(0.5, 10))
    b = positive(typical=(0.5, 10))
    discrete = True
    single_peak = False
    in_r = "extraDistr::dbbinom(x, n, a, b)"

    @property
    def support(self) -> Support:
        return _up_to(self.n)

    def log_pdf(self, x: Expr) -> Expr:
        # Bayes' rule holds at any probability. At the posterior's mean, no term is large.
        n, a, b = self.values
        p, q = (a + x) / (a + b + n), (b + (n - x)) / (a + b + n)
        prior = a * deviance(1, p * ((a + b) / a)) + b * deviance(1, q * ((a + b) / b))
        peaks = log_beta_peak(a, b) - log_beta_peak(a + x, b + (n - x))
        binomial = binomial_peak(x, n - x) - deviance(x, n * p) - deviance(n - x, n * q)
        return binomial - prior + peaks

    def mass_ratio(self, x: Expr) -> Expr:
        n, a, b = self.values
        return (n - x) / (x + 1) * ((a + x) / (b + (n - x - 1)))

    def mean(self) -> Expr:
        return self.n * self.a / (self.a + self.b)

    def variance(self) -> Expr:
        both = self.a + self.b
        return self.mean() * self.b / both * (both + self.n) / (both + 1)

    def draw(self, rng: np.random.Generator, size: Size, *values: ndarray) -> ndarray:
        n, a, b = values
        return Binomial(0, 0).draw(rng, size, n, rng.beta(a, b, size))

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        n = self.n
        p, q = sample.mean(x) / sample.mean(n), sample.mean(n - x) / sample.mean(n)
        excess = sample.mean((x - n * p) ** 2) / (p * q) - sample.mean(n)
        pairs = maximum(sample.mean(n * (n - 1)), 1e-9)
        correlation = minimum(maximum(excess / pairs, 0.1 / (1 + sample.mean(n))), 0.9)
        return [{"a": p * (1 / correlation - 1), "b": q * (1 / correlation - 1)}]

    def edges(self) -> list[Edge]:
        n, p = self.n, self.a

        def with_sum(both: Expr) -> Start:
            return {"a": p * both, "b": (1 - p) * both}

        apart, together = {"a": math.inf, "b": math.inf}, {"a": 0, "b": 0}
        return [
            Edge(apart, Binomial(n, p), "the binomial", lambda d: with_sum(1 / d)),
            Edge(together, AllOrNone(n, p), "trials that all succeed or all fail", with_sum),
        ]

    def to_scipy(self, *values: float) -> InScipy:
        return "betabinom", (round(values[0]), *values[1:]), {}


class Poisson(Family):
    """The number of independent events, `rate` of them on average."""

    rate = Domain(0, typical=(0.3, 100), closed=True)
    discrete = linear_score = True
    support = FROM_ZERO
    in_r = "dpois(x, rate)"

    def log_pdf(self, x: Expr) -> Expr:
        return _log_peak(x) - deviance(x, self.rate)

    def log_tails(self, x: Expr) -> Tails:
        return log_gamma_tails(x + 1, self.rate)[::-1]

    def mean(self) -> Expr:
        return self.rate

    def variance(self) -> Expr:
        return self.rate

    def draw(self, rng: np.random.Generator, size: Size, *values: ndarray) -> ndarray:
        return rng.poisson(values[0], size).astype(float)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        return [{"rate": sample.mean(x)}]

    def to_scipy(self, *values: float) -> InScipy:
        return "poisson", values, {}


class Geometric(Family):
    """The number of trials up to and including the first success: 1, 2, ..."""

    p = probability()
    discrete = linear_score = True
    support = Support(1, includes_low=True)
    in_r = "dgeom(x - 1, p)"

    def log_pdf(self, x: Expr) -> Expr:
        return log_of(self.p) + xlogy(x - 1, log_complement(self.p))

    def log_sf(self, x: Expr) -> Expr:
        return x * log_complement(self.p)

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return maximum(-floor(hazard_at(p, q) / log_complement(self.p)), 1)

    def mean(self) -> Expr:
        return 1 / self.p

    def variance(self) -> Expr:
        return complement(self.p) / self.p**2

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        return [{"p": 1 / sample.mean(x)}]

    def to_scipy(self, *values: float) -> InScipy:
        return "geom", values, {}


class NegativeBinomial(Family):
    """Counts that vary more than a Poisson's, with mean `mu` and variance mu + mu²/size."""

    mu = positive(typical=(0.5, 50))
    size = positive(typical=(0.3, 20))
    discrete = True
    support = FROM_ZERO
    in_r = "dnbinom(x, size, mu = mu)"

    def log_pdf(self, x: Expr) -> Expr:
        # Written so that the score of a huge size, of order 1/size², keeps its digits.
        mu, size = self.values
        ratio = (x + size) / (mu + size)
        deviances = deviance(x, mu * ratio) + size * deviance(1, ratio)
        errors = stirling_error(x + size) - stirling_error(size)
        return _log_peak(x) - deviances + errors - log1p(x / size) / 2

    def log_tails(self, x: Expr) -> Tails:
        mu, size = self.values
        return log_beta_tails(size, x + 1, size / (mu + size), mu / (mu + size))

    def mean(self) -> Expr:
        return self.mu

    def variance(self) -> Expr:
        return self.mu + self.mu**2 / self.size

    def draw(self, rng: np.random.Generator, size: Size, *values: ndarray) -> ndarray:
        mu, shape = values
        return rng.poisson(mu / shape * rng.standard_gamma(shape, size)).astype(float)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        mu = sample.mean(x)
        return [{"mu": mu, "size": mu / maximum(sample.variance(x) / mu - 1, 0.05)}]

    def edges(self) -> list[Edge]:
        def inside(d: Expr) -> Start:
            return {"size": (1 + self.mu) / d}

        return [Edge({"size": math.inf}, Poisson(self.mu), "the poisson", inside)]

    def to_scipy(self, *values: float) -> InScipy:
        mu, size = values
        return "nbinom", (size, size / (mu + size)), {}
