"""Families of amplitudes and phases."""

from __future__ import annotations

import math

import numpy as np
from numpy import hypot, ndarray

from ..expression import (
    Expr,
    exp,
    expm1,
    floor,
    lift,
    log,
    loop,
    maximum,
    minimum,
    nearest_whole,
    polynomial,
    sqrt,
    where,
)
from ..special import (
    atan2,
    bessel_ratio,
    cos,
    log_gamma_tails,
    log_i0e,
    log_integral,
    log_marcum_tail,
    logaddexp,
    sin,
    solves,
    when,
)
from .distribution import Edge, Size, Start, Tails
from .domains import POSITIVE, Domain, Support, positive
from .family import Family, InScipy
from .forms import (
    LOG_2,
    hazard_at,
    log_failed,
    log_gamma_density,
    log_half_step,
    log_ratio,
    mirrored,
)
from .guesses import guess_gamma
from .numerical import from_tail
from .positive import Gamma
from .sample import Sample


class Rayleigh(Family):
    """The amplitude of complex noise, with standard deviation `sigma` in each part."""

    sigma = positive(role="scale")
    support = POSITIVE
    in_r = "extraDistr::drayleigh(x, sigma)"

    def log_pdf(self, x: Expr) -> Expr:
        return self.log_sf(x) + log(x) - 2 * log(self.sigma)

    def log_cdf(self, x: Expr) -> Expr:
        return log_failed(2 * log_ratio(x, self.sigma) - LOG_2)

    def log_sf(self, x: Expr) -> Expr:
        return -0.5 * (x / self.sigma) ** 2

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return self.sigma * sqrt(2 * hazard_at(p, q))

    def mean(self) -> Expr:
        return math.sqrt(math.pi / 2) * self.sigma

    def variance(self) -> Expr:
        return (2 - math.pi / 2) * self.sigma**2

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        return [{"sigma": sqrt(sample.mean(x**2) / 2)}]

    def to_scipy(self, *values: float) -> InScipy:
        return "rayleigh", (), {"scale": values[0]}


class Rice(Family):
    """The amplitude of a signal `nu` in complex noise, with `sigma` in each part."""

    nu = Domain(0, typical=(1, 10), closed=True, role="scale")
    sigma = positive(typical=(0.3, 3), role="scale")
    support = POSITIVE
    single_peak = False
    scanned = ("nu",)
    in_r = "VGAM::drice(x, sigma, nu)"

    def log_pdf(self, x: Expr) -> Expr:
        nu, sigma = self.values
        bessel = log_i0e(nu / sigma * (x / sigma))
        return -0.5 * ((x - nu) / sigma) ** 2 + bessel + log(x) - 2 * log(sigma)

    def log_tails(self, x: Expr) -> Tails:
        nu, sigma = self.values
        return from_tail(*log_marcum_tail(nu / sigma, x / sigma, (x - nu) / sigma))

    def _standard_mean(self) -> Expr:
        t = (self.nu / self.sigma) ** 2 / 4
        return math.sqrt(math.pi / 2) * exp(log_i0e(t)) * (1 + 2 * t * (1 + bessel_ratio(t)))

    def mean(self) -> Expr:
        return self.sigma * self._standard_mean()

    def variance(self) -> Expr:
        power = (self.nu / self.sigma) ** 2
        strong = polynomial(1 / power, [1, -1 / 2, -1 / 2, -11 / 8])  # the difference cancels
        return self.sigma**2 * where(power > 2000, strong, 2 + power - self._standard_mean() ** 2)

    def bulk(self) -> tuple[Expr, Expr]:
        return self.nu + self.sigma, self.sigma

    def draw(self, rng: np.random.Generator, size: Size, *values: ndarray) -> ndarray:
        nu, sigma = values
        return hypot(nu + sigma * rng.standard_normal(size), sigma * rng.standard_normal(size))

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        # The variance of x² tells which share of the power is the signal's.
        power = sample.mean(x**2)
        variation = minimum(sample.mean((x**2 / power - 1) ** 2), 0.85)
        share = sqrt(1 - variation)
        return [
            {"nu": sqrt(power * share), "sigma": sqrt(power * variation / (1 + share) / 2)},
            {"nu": sample.mean(x), "sigma": sample.spread(x)},
        ]

    def edges(self) -> list[Edge]:
        def inside(d: Expr) -> Start:
            # At a fixed power, the density changes as nu⁴.
            return {"nu": self.sigma * sqrt(2 * sqrt(d)), "sigma": self.sigma * sqrt(1 - sqrt(d))}

        return [Edge({"nu": 0}, Rayleigh(self.sigma), "the rayleigh", inside)]

    def to_scipy(self, *values: float) -> InScipy:
        nu, sigma = values
        return "rice", (nu / sigma,), {"scale": sigma}


class Nakagami(Family):
    """A fading amplitude, whose square is a gamma of shape `m` and mean `omega`."""

    m = positive(typical=(0.5, 20))
    omega = positive(role="squared_scale")
    support = POSITIVE
    in_r = "nakagami::dnaka(x, m, omega)"

    def log_pdf(self, x: Expr) -> Expr:
        return log_gamma_density(self.m, self.m * (x**2 / self.omega)) - log(x) + LOG_2

    def log_tails(self, x: Expr) -> Tails:
        return log_gamma_tails(self.m, self.m * (x**2 / self.omega))

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return sqrt(self.omega / self.m * Gamma(self.m, 1).quantile(p, q))

    def mean(self) -> Expr:
        return sqrt(self.omega) * exp(log_half_step(self.m))

    def variance(self) -> Expr:
        return -self.omega * expm1(2 * log_half_step(self.m))

    def draw(self, rng: np.random.Generator, size: Size, *values: ndarray) -> ndarray:
        m, omega = values
        return (omega / m * rng.standard_gamma(m, size)) ** 0.5

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        omega, m = guess_gamma(x**2, sample)
        return [{"m": m, "omega": omega}]

    def to_scipy(self, *values: float) -> InScipy:
        return "nakagami", values[:1], {"scale": math.sqrt(values[1])}


#: Up to this concentration, tails of an angle come from a Fourier series.
_FOURIER = 1000


@solves(lambda _, kappa, angle: exp(VonMises(0, kappa).log_pdf(angle)) - 1 / math.tau, shapes=1)
def _waves(kappa: Expr, angle: Expr) -> Expr:
    """Σ I_j(kappa)/I0(kappa) sin(j*angle)/(πj), by Clenshaw's recurrence."""
    last = where(kappa < _FOURIER, floor(9 + 8.5 * sqrt(kappa)), 0)

    def step(k: Expr, ratio: Expr, current: Expr, higher: Expr) -> list[Expr]:
        ratio = kappa / (2 * (last - k) + kappa * ratio)
        return [
            ratio,
            ratio * (1 / (last - k) + 2 * cos(angle) * current - higher),
            ratio * current,
        ]

    return loop([0, 0, 0], step, lambda k, *_: k < last)[1] * sin(angle) * (1 / math.pi)


class VonMises(Family):
    """Angles in radians around the direction `mu`, closer to it the larger `kappa` is."""

    mu = Domain(typical=(-3, 3), period=math.tau, role="direction")
    kappa = Domain(0, typical=(0.3, 50), closed=True)
    extent = Support(-math.pi, math.pi, includes_high=True)
    in_r = "circular::dvonmises(x, mu, kappa)"

    def log_pdf(self, x: Expr) -> Expr:
        fall = 2 * self.kappa * sin((x - self.mu) / 2) ** 2
        return -fall - log_i0e(self.kappa) - math.log(math.tau)

    def _mode(self) -> Expr:
        return self.mu - math.tau * nearest_whole(self.mu / math.tau)

    def log_tails(self, x: Expr) -> Tails:
        mode, kappa = self._mode(), self.kappa
        here, first = (_waves(each - mode, kappa, each - mode) for each in (x, lift(-math.pi)))
        # The series is good to a rounding of 1, which is not enough for a small tail.
        lower = x < mode
        tail = (math.pi + mirrored(~lower, x)) * (1 / math.tau) + mirrored(~lower, here - first)
        slow = (tail < 1e-4) | (tail > 1 - 1e-4) | (kappa >= _FOURIER)
        mirror = mirrored(~lower, x), mirrored(~lower, mode)
        return from_tail(lower, when(slow, self._log_below, log(tail), *mirror))

    def _log_below(self, x: Expr, mode: Expr) -> Expr:
        """Going down from x, the density falls to the point opposite the mode, and then rises."""

        def falling(start: Expr, end: Expr, needed: Expr) -> Expr:
            width = 1 / (1 + sqrt(self.kappa) + self.kappa * abs(sin(start - mode)))
            return log_integral(VonMises(mode, self.kappa).log_pdf, start, end, width, needed)

        first, opposite = lift(-math.pi), mode - math.pi
        near = falling(x, maximum(first, opposite), x > opposite)
        far = falling(first, minimum(x, opposite), opposite > first)
        return logaddexp(near, far)

    def bulk(self) -> tuple[Expr, Expr]:
        return self._mode(), 1 / sqrt(1 + self.kappa)

    def draw(self, rng: np.random.Generator, size: Size, *values: ndarray) -> ndarray:
        angle = values[0] + rng.vonmises(0, values[1], size)
        return angle - math.tau * (angle / math.tau).round()

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        mu = atan2(sample.mean(sin(x)), sample.mean(cos(x)))
        scatter = minimum(2 * sample.mean(sin((x - mu) / 2) ** 2), 0.999)
        length = 1 - scatter  # of the mean unit vector
        return [{"mu": mu, "kappa": length * (2 - length**2) / (scatter * (1 + length))}]

    def to_scipy(self, *values: float) -> InScipy:
        return "vonmises", values[1:], {"loc": values[0]}
