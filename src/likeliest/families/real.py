"""Families on the real line."""

from __future__ import annotations

import math

import numpy as np
from numpy import ndarray

from ..expression import NAN, Expr, exp, log, log1p, maximum, minimum, where
from ..special import (
    LOG_ROOT_TAU,
    atan2,
    kink,
    log_beta_tails,
    log_normal_cdf,
    normal_quantile,
    softplus,
    tan,
)
from .distribution import Edge, Size, Start, Tails
from .domains import positive, real
from .family import Family, InScipy
from .forms import LOG_2, log_half_step, mirrored
from .guesses import guess_centre
from .numerical import from_tail
from .sample import Sample


class Normal(Family):
    """The bell curve."""

    mu = real(role="location")
    sigma = positive(role="scale")
    in_r = "dnorm(x, mu, sigma)"

    def log_pdf(self, x: Expr) -> Expr:
        return -0.5 * ((x - self.mu) / self.sigma) ** 2 - log(self.sigma) - LOG_ROOT_TAU

    def log_tails(self, x: Expr) -> Tails:
        z = (x - self.mu) / self.sigma
        return log_normal_cdf(z), log_normal_cdf(-z)

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return self.mu + self.sigma * normal_quantile(p, q)

    def mean(self) -> Expr:
        return self.mu

    def variance(self) -> Expr:
        return self.sigma**2

    def draw(self, rng: np.random.Generator, size: Size, *values: ndarray) -> ndarray:
        mu, sigma = values
        return mu + sigma * rng.standard_normal(size)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        return [{"mu": sample.mean(x), "sigma": sample.spread(x)}]

    def to_scipy(self, *values: float) -> InScipy:
        return "norm", (), {"loc": values[0], "scale": values[1]}


class StudentT(Family):
    """A bell curve with tails that fall as a power, more slowly the smaller `df` is."""

    df = positive(typical=(1, 30))
    loc = real(role="location")
    scale = positive(role="scale")
    single_peak = False
    scanned = ("df",)
    unbounded = (
        "the likelihood grows without limit as `df` and `scale` approach 0 with `loc` at a data "
        "value, so only an interior maximum counts"
    )
    in_r = "dt((x - loc)/scale, df)/scale"

    def _log_peak(self) -> Expr:
        return log_half_step(self.df / 2) - LOG_ROOT_TAU

    def log_pdf(self, x: Expr) -> Expr:
        z = (x - self.loc) / self.scale
        fall = (self.df + 1) / 2 * log1p(z**2 * (1 / self.df))
        return self._log_peak() - log(self.scale) - fall

    def log_tails(self, x: Expr) -> Tails:
        df, z = self.df, (x - self.loc) / self.scale
        both, _ = log_beta_tails(df / 2, 0.5, df / (df + z**2), z**2 / (df + z**2))
        size, bend = mirrored(z < 0, z), z**2 * (1 + 1 / df)
        # At the centre the beta's derivatives are infinite, and far out z² overflows.
        central = log(0.5 - exp(self._log_peak()) * size * (1 - bend / 6))
        far = self._log_peak() + (df - 1) / 2 * log(df) - df * log(size)
        outer = where(size > 1e10 * (1 + df), far, both - LOG_2)
        return from_tail(z < 0, where(bend < 1e-7, central, outer))

    def bulk(self) -> tuple[Expr, Expr]:
        return self.loc, self.scale

    def mean(self) -> Expr:
        return where(self.df > 1, self.loc, NAN)

    def variance(self) -> Expr:
        return where(self.df > 2, self.scale**2 / (1 - 2 / self.df), NAN)

    def draw(self, rng: np.random.Generator, size: Size, *values: ndarray) -> ndarray:
        df, loc, scale = values
        return loc + scale * rng.standard_t(df, size)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        centre, width, distance = guess_centre(x, sample)
        # distance/width is 1.31 for a normal, and rises with 1/df.
        heaviness = minimum(maximum(2 * (distance / width - 1.29), 0.05), 0.9)
        return [
            {"df": 1 / heaviness, "loc": centre, "scale": 1.65 * width * exp(-0.8 * heaviness)},
            {"df": 0.6, "loc": centre, "scale": 0.3 * width},
        ]

    def edges(self) -> list[Edge]:
        limit = Normal(self.loc, self.scale)
        return [Edge({"df": math.inf}, limit, "the normal", lambda d: {"df": 1 / d})]

    def to_scipy(self, *values: float) -> InScipy:
        return "t", values[:1], {"loc": values[1], "scale": values[2]}


class Cauchy(Family):
    """A peak with tails so heavy that it has no mean: the Lorentzian line."""

    loc = real(role="location")
    scale = positive(role="scale")
    # With both arguments free there is one maximum, but a known scale can leave many.
    single_peak = False
    rivals_need_constraints = True
    scanned = ("loc",)
    in_r = "dcauchy(x, loc, scale)"

    def log_pdf(self, x: Expr) -> Expr:
        return -log1p(((x - self.loc) / self.scale) ** 2) - log(self.scale) - math.log(math.pi)

    def log_tails(self, x: Expr) -> Tails:
        z = (x - self.loc) / self.scale
        return from_tail(z < 0, log(atan2(1, mirrored(z < 0, z)) / math.pi))

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return self.loc + self.scale * mirrored(p < q, 1 / tan(math.pi * minimum(p, q)))

    def mean(self) -> Expr:
        return NAN

    def variance(self) -> Expr:
        return NAN

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        centre, width, _ = guess_centre(x, sample)
        return [{"loc": centre + step * width, "scale": 0.7 * width} for step in (0, -1, 1)]

    def to_scipy(self, *values: float) -> InScipy:
        return "cauchy", (), {"loc": values[0], "scale": values[1]}


class Laplace(Family):
    """Two exponential tails back to back. Its location is estimated by the median."""

    loc = real(role="location")
    scale = positive(role="scale")
    in_r = "extraDistr::dlaplace(x, loc, scale)"

    def log_pdf(self, x: Expr) -> Expr:
        return -kink((x - self.loc) / self.scale) - log(self.scale) - LOG_2

    def log_tails(self, x: Expr) -> Tails:
        z = (x - self.loc) / self.scale
        return from_tail(z < 0, -mirrored(z < 0, z) - LOG_2)

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return self.loc + self.scale * mirrored(q < p, log(2 * minimum(p, q)))

    def mean(self) -> Expr:
        return self.loc

    def variance(self) -> Expr:
        return 2 * self.scale**2

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        return [{"loc": sample.mean(x), "scale": sample.mean(abs(x - sample.mean(x)))}]

    def to_scipy(self, *values: float) -> InScipy:
        return "laplace", (), {"loc": values[0], "scale": values[1]}


class Logistic(Family):
    """A bell curve with exponential tails, whose CDF is the logistic function."""

    loc = real(role="location")
    scale = positive(role="scale")
    in_r = "dlogis(x, loc, scale)"

    def log_pdf(self, x: Expr) -> Expr:
        z = (x - self.loc) / self.scale
        return z - 2 * softplus(z) - log(self.scale)

    def log_tails(self, x: Expr) -> Tails:
        z = (x - self.loc) / self.scale
        return -softplus(-z), -softplus(z)

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return self.loc + self.scale * log(p / q)

    def mean(self) -> Expr:
        return self.loc

    def variance(self) -> Expr:
        return (math.pi * self.scale) ** 2 / 3

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        distance = sample.mean(abs(x - sample.mean(x)))
        return [{"loc": sample.mean(x), "scale": distance / (2 * LOG_2)}]

    def to_scipy(self, *values: float) -> InScipy:
        return "logistic", (), {"loc": values[0], "scale": values[1]}
