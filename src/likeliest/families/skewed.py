"""The skew normal, and the half normals at its edges."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np
from numpy import ndarray

from ..expression import Expr, Operand, exp, log, maximum, minimum, sqrt, where
from ..special import erf, log_both_tails, log_normal_cdf, log_owen_complement
from .distribution import Edge, Irregularity, Size, Start, Tails
from .domains import Support, positive, real
from .family import Family, InScipy
from .forms import LOG_2, attained, mirrored
from .numerical import from_tail
from .positive import HalfNormal
from .real import Normal
from .sample import Sample


class _HalfNormalAt(Family, listed=False):
    """A half normal on one side of `loc`."""

    side: ClassVar[int]

    def __init__(self, loc: Operand, scale: Operand) -> None:
        super().__init__(loc, scale)
        self._end, self._distance = self.values[0], HalfNormal(scale)

    @property
    def support(self) -> Support:
        low, high = (self._end, self.side * math.inf)[:: self.side]
        return Support(low, high, includes_low=True, includes_high=True)

    def log_pdf(self, x: Expr) -> Expr:
        return self._distance.log_pdf(self.side * (x - self._end))

    def log_tails(self, x: Expr) -> Tails:
        lower, upper = self._distance.log_tails(self.side * (x - self._end))[:: self.side]
        return lower, upper

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return self._end + self.side * self._distance.quantile(*(p, q)[:: self.side])

    def mean(self) -> Expr:
        return self._end + self.side * self._distance.mean()

    def variance(self) -> Expr:
        return self._distance.variance()

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        loc = sample.minimum(x) if self.side > 0 else sample.maximum(x)
        return [{"loc": loc, "scale": sqrt(sample.mean((x - loc) ** 2))}]

    def irregularities(self) -> list[Irregularity]:
        return attained("loc")


class HalfNormalFrom(_HalfNormalAt, listed=False):
    loc = real(role="location")
    scale = positive(role="scale")
    side = 1


class HalfNormalUpTo(_HalfNormalAt, listed=False):
    loc = real(role="location")
    scale = positive(role="scale")
    side = -1


class SkewNormal(Family):
    """A bell curve that leans to the right for a positive `shape`, and is normal at 0."""

    loc = real(role="location")
    scale = positive(role="scale")
    shape = real()
    single_peak = False
    scanned = ("shape",)
    in_r = "sn::dsn(x, loc, scale, shape)"

    def log_pdf(self, x: Expr) -> Expr:
        lean = log_normal_cdf(self.shape * ((x - self.loc) / self.scale))
        return Normal(self.loc, self.scale).log_pdf(x) + lean + LOG_2

    def log_tails(self, x: Expr) -> Tails:
        # Mirrored to lean right, every tail follows from the short one, which is smooth.
        flip = self.shape < 0
        shape, z = mirrored(flip, self.shape), mirrored(flip, (x - self.loc) / self.scale)
        size = mirrored(z < 0, z)
        short, half = log_owen_complement(size, shape), log_both_tails(size)
        # The lower tail is the smaller one up to a point between 0 and the half normal's median.
        central = erf(size / math.sqrt(2)) + exp(short)
        is_lower = (z < 0) | (central < 0.5)
        tail = where(is_lower, 0, half) + log(where(is_lower, central, 1 - exp(short - half)))
        lower, upper = from_tail(is_lower, where(z < 0, short, tail))
        return where(flip, upper, lower), where(flip, lower, upper)

    def _lean(self) -> Expr:
        return math.sqrt(2 / math.pi) * self.shape / sqrt(1 + self.shape**2)

    def mean(self) -> Expr:
        return self.loc + self.scale * self._lean()

    def variance(self) -> Expr:
        return self.scale**2 * (1 - self._lean() ** 2)

    def draw(self, rng: np.random.Generator, size: Size, *values: ndarray) -> ndarray:
        loc, scale, shape = values
        leaning = shape * abs(rng.standard_normal(size)) + rng.standard_normal(size)
        return loc + scale * leaning / (1 + shape**2) ** 0.5

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        mean, spread, skewness = sample.mean(x), sample.spread(x), sample.skewness(x)
        # The squared distance from `loc` to the mean, in spreads.
        reach = (minimum(maximum(abs(skewness), 0.02), 0.85) / (2 - math.pi / 2)) ** (2 / 3)
        matched = sqrt(reach / (2 / math.pi * (1 + reach) - reach))

        def start(size: Expr | float) -> Start:
            shape = where(skewness < 0, -size, size)
            lean = SkewNormal(0, 1, shape).mean()
            scale = spread / sqrt(1 - lean**2)
            return {"loc": mean - scale * lean, "scale": scale, "shape": shape}

        # The likelihood is stationary at 0 for any data, so Newton's method does not cross it.
        return [start(matched), start(-2), start(10)]

    def edges(self) -> list[Edge]:
        def edge(side: int, limit: Family, name: str) -> Edge:
            def inside(d: Expr) -> Start:
                margin = self.scale * d * sqrt(-2 * log(d))
                return {"shape": side / d, "loc": self.loc - side * margin}

            return Edge({"shape": side * math.inf}, limit, f"the half_normal, {name}", inside)

        return [
            edge(1, HalfNormalFrom(self.loc, self.scale), "shifted to start at `loc`"),
            edge(-1, HalfNormalUpTo(self.loc, self.scale), "reflected to end at `loc`"),
        ]

    def to_scipy(self, *values: float) -> InScipy:
        return "skewnorm", values[2:], {"loc": values[0], "scale": values[1]}
