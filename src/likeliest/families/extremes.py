"""Families of maxima and of excesses over a level."""

import math

from ..expression import INFINITY, NAN, Expr, exp, log, log1p, maximum, minimum, sqrt, where
from ..special import expm1_ratio, log1p_over, loggamma
from .distribution import Irregularity, Start, Tails
from .domains import POSITIVE, Domain, Support, positive, real
from .family import Family, InScipy
from .forms import EULER, attained, gev_variance, hazard_at, log_failed, log_gamma_bend, log_ratio
from .guesses import beyond, guess_gumbel, guess_weibull
from .sample import Sample

_SHORT_TAIL = "the support ends too abruptly when `shape` is at or below -1/2"
_UNBOUNDED = (
    "the likelihood grows without limit for `shape` below -1, as the end of the support "
    "approaches the largest value, so only a maximum above that counts"
)


def _tail_shape() -> Domain:
    return Domain(typical=(-0.4, 0.8), search_above=-1)


def _bent(y: Expr, shape: Expr) -> Expr:
    """The inverse of `log1p_over`, which takes a family to its member of shape 0."""
    return where(abs(y) < INFINITY, y * expm1_ratio(shape * y), where(shape * y < 0, -1 / shape, y))


class Gumbel(Family):
    """The largest of many values with exponential tails."""

    loc = real(role="location")
    scale = positive(role="scale")
    in_r = "evd::dgumbel(x, loc, scale)"

    def log_pdf(self, x: Expr) -> Expr:
        z = (x - self.loc) / self.scale
        return -z - exp(-z) - log(self.scale)

    def log_tails(self, x: Expr) -> Tails:
        z = (x - self.loc) / self.scale
        return -exp(-z), log_failed(-z)

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return self.loc - self.scale * log(hazard_at(q, p))

    def mean(self) -> Expr:
        return self.loc + EULER * self.scale

    def variance(self) -> Expr:
        return (math.pi * self.scale) ** 2 / 6

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        loc, scale = guess_gumbel(x, sample)
        return [{"loc": loc, "scale": scale}]

    def to_scipy(self, *values: float) -> InScipy:
        return "gumbel_r", (), {"loc": values[0], "scale": values[1]}


class Gev(Family):
    """The largest of many values: heavy-tailed for a positive `shape`, bounded for a negative."""

    loc = real(role="location")
    scale = positive(role="scale")
    shape = _tail_shape()
    rivals_need_two_groups = True
    single_peak = False
    scanned = ("shape",)
    unbounded = _UNBOUNDED
    in_r = "evd::dgev(x, loc, scale, shape)"

    @property
    def support(self) -> Support:
        end = self.loc - self.scale / self.shape
        return Support(where(self.shape > 0, end, -math.inf), where(self.shape < 0, end, math.inf))

    def log_pdf(self, x: Expr) -> Expr:
        y = log1p_over((x - self.loc) / self.scale, self.shape)
        return -(1 + self.shape) * y - exp(-y) - log(self.scale)

    def log_tails(self, x: Expr) -> Tails:
        return Gumbel(0, 1).log_tails(log1p_over((x - self.loc) / self.scale, self.shape))

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return self.loc + self.scale * _bent(Gumbel(0, 1).quantile(p, q), self.shape)

    def mean(self) -> Expr:
        standard = _bent(EULER + self.shape * log_gamma_bend(self.shape), self.shape)
        return where(self.shape < 1, self.loc + self.scale * standard, NAN)

    def variance(self) -> Expr:
        return where(self.shape < 0.5, self.scale**2 * gev_variance(self.shape), NAN)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        def ending_at(end: Expr, side: int, steepest: float) -> Start:
            # The logarithm of the distance from the end is a Gumbel.
            centre, width = guess_gumbel(side * log(side * (x - end)), sample)
            reach, size = exp(side * centre), minimum(width, steepest)
            return {"loc": end + side * reach, "scale": size * reach, "shape": side * size}

        low, mean, high = sample.minimum(x), sample.mean(x), sample.maximum(x)
        # By rough forms of the moments, and widened until both extremes are plausible.
        skewness = maximum(sample.skewness(x), -1)
        shape = (skewness - 1.14) / (4.5 + 2.2 * maximum(skewness, 0))
        offset = EULER + shape / (1 - shape)
        scale = sample.spread(x) / (1.28 * exp(shape * (1.25 + 2 * shape)))
        for extreme, y in ((low, -3), (high, 12)):
            scale = maximum(scale, (extreme - mean) / (expm1_ratio(shape * y) * y - offset))
        return [
            {"loc": mean - offset * scale, "scale": scale, "shape": shape},
            ending_at(beyond(low, -0.2 * sample.typical(x - low)), 1, math.inf),
            ending_at(beyond(high, 0.1 * (high - mean)), -1, 0.8),
        ]

    def irregularities(self) -> list[Irregularity]:
        return [Irregularity(self.shape <= -0.5, tuple(self.domains), _SHORT_TAIL)]

    def to_scipy(self, *values: float) -> InScipy:
        return "genextreme", (-values[2],), {"loc": values[0], "scale": values[1]}


class Gpd(Family):
    """Excesses over a high level: heavy-tailed for a positive `shape`, bounded for a negative."""

    scale = positive(role="scale")
    shape = _tail_shape()
    single_peak = False
    scanned = ("shape",)
    unbounded = _UNBOUNDED
    in_r = "evd::dgpd(x, 0, scale, shape)"

    @property
    def support(self) -> Support:
        end = where(self.shape < 0, -self.scale / self.shape, math.inf)
        return Support(0, end, includes_low=True)

    def log_pdf(self, x: Expr) -> Expr:
        return (1 + self.shape) * self.log_sf(x) - log(self.scale)

    def log_sf(self, x: Expr) -> Expr:
        return -log1p_over(x / self.scale, self.shape)

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return self.scale * _bent(hazard_at(p, q), self.shape)

    def mean(self) -> Expr:
        return where(self.shape < 1, self.scale / (1 - self.shape), NAN)

    def variance(self) -> Expr:
        return where(self.shape < 0.5, self.mean() ** 2 / (1 - 2 * self.shape), NAN)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        def best_at(ratio: Expr) -> Start:
            # Given shape/scale, the maximum has a closed form.
            scale = sample.mean(log1p_over(x, ratio))
            scale = where(ratio * scale < -0.8, -0.8 / ratio, scale)
            return {"scale": scale, "shape": ratio * scale}

        mean, high = sample.mean(x), sample.maximum(x)
        by_moments = (sample.variance(x) - mean**2) / (sample.variance(x) + mean**2) / mean
        smallest = sample.weighted(x > 0).minimum(x)
        heavy = 1 / sqrt(smallest * sample.typical(x))
        return [best_at(maximum(by_moments, -0.9 / high)), best_at(heavy), best_at(-0.97 / high)]

    def irregularities(self) -> list[Irregularity]:
        return [Irregularity(self.shape <= -0.5, tuple(self.domains), _SHORT_TAIL)]

    def to_scipy(self, *values: float) -> InScipy:
        return "genpareto", values[1:], {"scale": values[0]}


class Pareto(Family):
    """A power law from `scale` upward."""

    shape = positive(typical=(0.5, 10))
    scale = positive(role="scale")
    in_r = "actuar::dpareto1(x, shape, scale)"

    @property
    def support(self) -> Support:
        return Support(self.scale, includes_low=True)

    def log_pdf(self, x: Expr) -> Expr:
        return log(self.shape) - log(self.scale) - (self.shape + 1) * log_ratio(x, self.scale)

    def log_sf(self, x: Expr) -> Expr:
        return -self.shape * log1p((x - self.scale) / self.scale)

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return self.scale * exp(hazard_at(p, q) / self.shape)

    def mean(self) -> Expr:
        return where(self.shape > 1, self.scale * self.shape / (self.shape - 1), NAN)

    def variance(self) -> Expr:
        return where(self.shape > 2, self.mean() ** 2 / (self.shape * (self.shape - 2)), NAN)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        scale = sample.minimum(x)
        return [{"shape": 1 / sample.mean(log(x / scale)), "scale": scale}]

    def irregularities(self) -> list[Irregularity]:
        return attained("scale")

    def to_scipy(self, *values: float) -> InScipy:
        return "pareto", values[:1], {"scale": values[1]}


class Frechet(Family):
    """The largest of many values whose tail falls as a power."""

    shape = positive(typical=(0.5, 20))
    scale = positive(typical=(1e-3, 1e3), role="scale")
    support = POSITIVE
    in_r = "evd::dfrechet(x, 0, scale, shape)"

    def log_pdf(self, x: Expr) -> Expr:
        y = log_ratio(x, self.scale)
        return log(self.shape) - log(self.scale) - (self.shape + 1) * y - exp(-self.shape * y)

    def log_tails(self, x: Expr) -> Tails:
        return Gumbel(0, 1).log_tails(self.shape * log_ratio(x, self.scale))

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return self.scale * exp(Gumbel(0, 1).quantile(p, q) / self.shape)

    def mean(self) -> Expr:
        return where(self.shape > 1, self.scale * exp(loggamma(1 - 1 / self.shape)), NAN)

    def variance(self) -> Expr:
        variance = (self.scale / self.shape) ** 2 * gev_variance(1 / self.shape)
        return where(self.shape > 2, variance, NAN)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        shape, scale = guess_weibull(1 / x, sample)
        return [{"shape": shape, "scale": 1 / scale}]

    def to_scipy(self, *values: float) -> InScipy:
        return "invweibull", values[:1], {"scale": values[1]}
