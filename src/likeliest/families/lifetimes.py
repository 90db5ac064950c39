"""Families of positive values that are given by their hazard."""

import math

from ..expression import NAN, Expr, exp, expm1, log, log1p, minimum, primitive, where
from ..special import expm1_ratio, log1mexp, loggamma, softplus
from .distribution import Edge, Start, Tails
from .domains import FROM_ZERO, POSITIVE, positive
from .extremes import Pareto
from .family import Family, InScipy
from .forms import gev_variance, hazard_at, log_failed, log_ratio
from .guesses import guess_weibull
from .positive import Exponential
from .sample import Sample


class Weibull(Family):
    """Lifetimes whose hazard is a power of age."""

    shape = positive(typical=(0.3, 20))
    scale = positive(typical=(1e-3, 1e3), role="scale")
    support = POSITIVE
    in_r = "dweibull(x, shape, scale)"

    def log_pdf(self, x: Expr) -> Expr:
        y = log_ratio(x, self.scale)
        return log(self.shape) - log(self.scale) + (self.shape - 1) * y - exp(self.shape * y)

    def log_tails(self, x: Expr) -> Tails:
        z = self.shape * log_ratio(x, self.scale)
        return log_failed(z), -exp(z)

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return self.scale * exp(log(hazard_at(p, q)) / self.shape)

    def mean(self) -> Expr:
        return self.scale * exp(loggamma(1 + 1 / self.shape))

    def variance(self) -> Expr:
        return (self.scale / self.shape) ** 2 * gev_variance(-1 / self.shape)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        shape, scale = guess_weibull(x, sample)
        return [{"shape": shape, "scale": scale}]

    def to_scipy(self, *values: float) -> InScipy:
        return "weibull_min", values[:1], {"scale": values[1]}


class Loglogistic(Family):
    """Lifetimes whose odds of failure are a power of age. `scale` is the median."""

    shape = positive(typical=(0.5, 20))
    scale = positive(typical=(1e-3, 1e3), role="scale")
    support = POSITIVE
    in_r = "actuar::dllogis(x, shape, scale = scale)"

    def log_pdf(self, x: Expr) -> Expr:
        return Burr(self.shape, 1, self.scale).log_pdf(x)

    def log_tails(self, x: Expr) -> Tails:
        z = self.shape * log_ratio(x, self.scale)
        return -softplus(-z), -softplus(z)

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return self.scale * exp(log(p / q) / self.shape)

    def mean(self) -> Expr:
        return Burr(self.shape, 1, self.scale).mean()

    def variance(self) -> Expr:
        return Burr(self.shape, 1, self.scale).variance()

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        shape = math.pi / math.sqrt(3) / sample.spread(log(x))
        return [{"shape": shape, "scale": exp(sample.mean(log(x)))}]

    def to_scipy(self, *values: float) -> InScipy:
        return "fisk", values[:1], {"scale": values[1]}


class Burr(Family):
    """Burr's type XII, with survival (1 + (x/scale)^c)^-k: a power law at both ends."""

    c = positive(typical=(0.7, 10))
    k = positive(typical=(0.3, 5))
    scale = positive(typical=(1e-3, 1e3), role="scale")
    support = POSITIVE
    single_peak = False
    scanned = ("k",)
    in_r = "actuar::dburr(x, k, c, scale = scale)"

    def log_pdf(self, x: Expr) -> Expr:
        c, k, y = self.c, self.k, log_ratio(x, self.scale)
        return log(c * k) - log(self.scale) - y - softplus(-(c * y)) - k * softplus(c * y)

    def log_tails(self, x: Expr) -> Tails:
        z = self.c * log_ratio(x, self.scale)
        log_hazard = log(self.k) + where(z < -40, z, log(softplus(z)))
        return log_failed(log_hazard), -self.k * softplus(z)

    def quantile(self, p: Expr, q: Expr) -> Expr:
        hazard = hazard_at(p, q) / self.k
        return self.scale * exp((hazard + log1mexp(-hazard)) / self.c)

    def _log_moment(self, order: int) -> Expr:
        power = order / self.c
        value = loggamma(1 + power) + loggamma(self.k - power) - loggamma(self.k)
        return where(power < self.k, value, NAN)

    def mean(self) -> Expr:
        return self.scale * exp(self._log_moment(1))

    def variance(self) -> Expr:
        return self.mean() ** 2 * expm1(self._log_moment(2) - 2 * self._log_moment(1))

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        def matched(k: float, mean: float, spread: float) -> Start:
            c = spread / sample.spread(log(x))
            return {"c": c, "k": k, "scale": exp(sample.mean(log(x)) - mean / c)}

        # c*log(x/scale) has mean ψ(1) - ψ(k) and variance ψ'(1) + ψ'(k).
        return [matched(1, 0, 1.814), matched(0.15, 6.44, 6.88), matched(6, -2.283, 1.351)]

    def edges(self) -> list[Edge]:
        def off_weibull(d: Expr) -> Start:
            return {"k": 1 / d, "scale": self.scale * exp(-log(d) / self.c)}

        def off_pareto(d: Expr) -> Start:
            c = self.k / d
            return {"c": c, "k": d, "scale": self.scale * exp(log(d) / c)}

        weibull, pareto = Weibull(self.c, self.scale), Pareto(self.k, self.scale)
        return [
            Edge({"k": math.inf, "scale": math.inf}, weibull, "the weibull", off_weibull),
            Edge({"c": math.inf, "k": 0}, pareto, "the pareto", off_pareto),
        ]

    def to_scipy(self, *values: float) -> InScipy:
        return "burr12", values[:2], {"scale": values[2]}


@primitive()
def _in_one_piece(product: Expr) -> Expr:
    """Keeps a kernel from summing the factors apart, when a third power of the unit overflows."""
    return product


class Gompertz(Family):
    """Lifetimes whose hazard is rate*exp(shape*x), as in adult mortality."""

    shape = positive(typical=(0.1, 3), role="rate")
    rate = positive(typical=(1e-3, 1), role="rate")
    support = FROM_ZERO
    in_r = "flexsurv::dgompertz(x, shape, rate)"

    def log_pdf(self, x: Expr) -> Expr:
        return log(self.rate) + self.shape * x + self.log_sf(x)

    def log_sf(self, x: Expr) -> Expr:
        return -_in_one_piece(self.rate * x) * expm1_ratio(self.shape * x)

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return log1p(self.shape / self.rate * hazard_at(p, q)) / self.shape

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        # Between the reflected Gumbel of a narrow sample and the exponential of a wide one.
        variation = minimum(sample.spread(x) / sample.mean(x), 0.95)
        shape = (1 - variation**2) * (1.28 - 0.4 * variation) / sample.spread(x)
        shape = minimum(shape, 100 / sample.maximum(x))  # or the rate would underflow
        return [{"shape": shape, "rate": -1 / sample.mean(Gompertz(shape, 1).log_sf(x))}]

    def edges(self) -> list[Edge]:
        limit = Exponential(self.rate)
        return [Edge({"shape": 0}, limit, "the exponential", lambda d: {"shape": d * self.rate})]

    def to_scipy(self, *values: float) -> InScipy:
        shape, rate = values
        return "gompertz", (rate / shape,), {"scale": 1 / shape}
