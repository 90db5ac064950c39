"""Families on an interval."""

from __future__ import annotations

import numpy as np
from numpy import ndarray

from ..expression import Expr, log, log1p, where
from ..special import deviance, log_beta_peak, log_beta_tails
from .distribution import Irregularity, Size, Start, Tails
from .domains import Support, positive, real
from .family import Family, InScipy
from .forms import attained
from .sample import Sample


class Beta(Family):
    """Proportions between 0 and 1, with mean a/(a + b)."""

    a = positive(typical=(0.5, 30))
    b = positive(typical=(0.5, 30))
    support = Support(0, 1)
    in_r = "dbeta(x, a, b)"

    def log_pdf(self, x: Expr) -> Expr:
        a, b = self.values
        deviances = deviance(a, (a + b) * x) + deviance(b, (a + b) * (1 - x))
        return log_beta_peak(a, b) - deviances - log(x * (1 - x))

    def log_tails(self, x: Expr) -> Tails:
        return log_beta_tails(self.a, self.b, x, 1 - x)

    def mean(self) -> Expr:
        return self.a / (self.a + self.b)

    def variance(self) -> Expr:
        return self.mean() * self.b / (self.a + self.b) / (self.a + self.b + 1)

    def draw(self, rng: np.random.Generator, size: Size, *values: ndarray) -> ndarray:
        return rng.beta(values[0], values[1], size)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        both = sample.mean(x * (1 - x)) / sample.variance(x)
        return [{"a": both * sample.mean(x), "b": both * sample.mean(1 - x)}]

    def to_scipy(self, *values: float) -> InScipy:
        return "beta", values, {}


class Uniform(Family):
    """Every value from `low` to `high` is equally likely."""

    low = real(typical=(-5, 0), role="location")
    high = real(typical=(1, 5), role="location")
    in_r = "dunif(x, low, high)"

    @property
    def support(self) -> Support:
        return Support(self.low, self.high, includes_low=True, includes_high=True)

    def log_pdf(self, x: Expr) -> Expr:
        return -log(self.high - self.low)

    def log_tails(self, x: Expr) -> Tails:
        below, above = x - self.low, self.high - x
        return -log1p(above / below), -log1p(below / above)

    def quantile(self, p: Expr, q: Expr) -> Expr:
        width = self.high - self.low
        return where(p < q, self.low + p * width, self.high - q * width)

    def mean(self) -> Expr:
        return (self.low + self.high) / 2

    def variance(self) -> Expr:
        return (self.high - self.low) ** 2 / 12

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        return [{"low": sample.minimum(x), "high": sample.maximum(x)}]

    def irregularities(self) -> list[Irregularity]:
        return attained("low", "high")

    def to_scipy(self, *values: float) -> InScipy:
        low, high = values
        return "uniform", (), {"loc": low, "scale": high - low}
