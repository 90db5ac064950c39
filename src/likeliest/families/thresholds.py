"""Families that begin at an unknown threshold."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np
from numpy import ndarray

from ..expression import Expr, Operand, log
from .distribution import Edge, Irregularity, Size, Start, Tails
from .domains import Support, positive, real
from .extremes import Gumbel
from .family import Family, InScipy
from .guesses import beyond, guess_gumbel
from .lifetimes import Weibull
from .positive import Gamma, Lognormal
from .real import Normal
from .sample import Sample

#: Distances from the threshold to the smallest value, in widths of the sample.
_GAPS = (0.1, 0.6, 4, 30, 0.01, 1e-3)


class Threshold(Family, listed=False):
    """A family of positive values, moved to start at its last argument, `loc`."""

    base: ClassVar[type[Family]]
    single_peak = False
    scanned = ("loc",)
    unbounded = (
        "the likelihood grows without limit as `loc` approaches the smallest value, so only an "
        "interior maximum of the threshold counts"
    )

    def __init__(self, *values: Operand) -> None:
        super().__init__(*values)
        self._excess, self._start = self.base(*values[:-1]), self.values[-1]

    @property
    def support(self) -> Support:
        return Support(self._start)

    def log_pdf(self, x: Expr) -> Expr:
        return self._excess.log_pdf(x - self._start)

    def log_tails(self, x: Expr) -> Tails:
        return self._excess.log_tails(x - self._start)

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return self._start + self._excess.quantile(p, q)

    def mean(self) -> Expr | None:
        mean = self._excess.mean()
        return None if mean is None else self._start + mean

    def variance(self) -> Expr | None:
        return self._excess.variance()

    def draw(self, rng: np.random.Generator, size: Size, *values: ndarray) -> ndarray | None:
        excess = self._excess.draw(rng, size, *values[:-1])
        return None if excess is None else values[-1] + excess

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        low = sample.minimum(x)
        thresholds = [beyond(low, -gap * sample.typical(x - low)) for gap in _GAPS]
        return [{**self._excess.starts(x - loc, sample)[0], "loc": loc} for loc in thresholds]

    def to_scipy(self, *values: float) -> InScipy | None:
        excess = self._excess.to_scipy(*values[:-1])
        return excess and (*excess[:2], excess[2] | {"loc": values[-1]})


def _abrupt(shape: Expr) -> list[Irregularity]:
    reason = "the density rises too abruptly from the threshold when `shape` is at or below 2"
    return [Irregularity(shape <= 2, ("loc",), reason)]


class ReflectedGumbel(Family, listed=False):
    """The smallest of many values with exponential tails."""

    loc = real(role="location")
    scale = positive(role="scale")

    def log_pdf(self, x: Expr) -> Expr:
        return Gumbel(-self.loc, self.scale).log_pdf(-x)

    def log_tails(self, x: Expr) -> Tails:
        return Gumbel(-self.loc, self.scale).log_tails(-x)[::-1]

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return -Gumbel(-self.loc, self.scale).quantile(q, p)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        loc, scale = guess_gumbel(-x, sample)
        return [{"loc": -loc, "scale": scale}]


class Weibull3(Threshold):
    """A Weibull that starts at `loc`."""

    shape = positive(typical=(1.5, 8))
    scale = positive(role="scale")
    loc = real(role="location")
    base = Weibull
    in_r = "dweibull(x - loc, shape, scale)"

    def edges(self) -> list[Edge]:
        def inside(d: Expr) -> Start:
            return {"shape": 1 / d, "scale": self.scale / d, "loc": self.loc - self.scale / d}

        limits = {"shape": math.inf, "scale": math.inf, "loc": -math.inf}
        limit = ReflectedGumbel(self.loc, self.scale)
        return [Edge(limits, limit, "the gumbel, reflected to describe minima", inside)]

    def irregularities(self) -> list[Irregularity]:
        return _abrupt(self.shape)


class Gamma3(Threshold):
    """A gamma that starts at `loc`: Pearson's type III."""

    shape = positive(typical=(1.5, 20))
    scale = positive(role="scale")
    loc = real(role="location")
    base = Gamma
    in_r = "dgamma(x - loc, shape, scale = scale)"

    def edges(self) -> list[Edge]:
        def inside(d: Expr) -> Start:
            return {"shape": 1 / d**2, "scale": self.scale * d, "loc": self.loc - self.scale / d}

        limits = {"shape": math.inf, "scale": 0, "loc": -math.inf}
        return [Edge(limits, Normal(self.loc, self.scale), "the normal", inside)]

    def irregularities(self) -> list[Irregularity]:
        return _abrupt(self.shape)


class Lognormal3(Threshold):
    """A lognormal that starts at `loc`."""

    mu = real(typical=(-2, 4), role="log_scale")
    sigma = positive(typical=(0.1, 1.5))
    loc = real(role="location")
    base = Lognormal
    in_r = "dlnorm(x - loc, mu, sigma)"

    def edges(self) -> list[Edge]:
        def inside(d: Expr) -> Start:
            return {"mu": log(self.sigma / d), "sigma": d, "loc": self.loc - self.sigma / d}

        limits = {"mu": math.inf, "sigma": 0, "loc": -math.inf}
        return [Edge(limits, Normal(self.loc, self.sigma), "the normal", inside)]
