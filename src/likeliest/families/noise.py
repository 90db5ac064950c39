"""Gaussian noise whose values have no order, or depend on the row before. Neither has a CDF."""

import math
from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass

from ..expression import Expr, add_up, column, log, log1p, maximum, minimum, sqrt, substitute, where
from ..special import LOG_ROOT_TAU
from ..special.complex import real_and_imaginary
from .distribution import Start
from .domains import Domain, positive, real
from .family import Family
from .sample import Sample


@dataclass(frozen=True)
class Previous:
    """The name of a column moved down by one row. A sample's first row repeats itself."""

    of: Hashable


FIRST_ROW = column(("first row",))


def previous(expr: Expr) -> Expr:
    moved = {each: column(Previous(each.value)) for each in expr.inputs if each.per_row}
    return substitute([expr], moved)[0]


class GaussianNoise(Family, listed=False):
    """Each row comes down to independent standard normal innovations."""

    is_complex = False
    #: Whether the order of the rows matters.
    is_series = False

    @abstractmethod
    def innovations(self, x: Expr) -> list[Expr]: ...

    @abstractmethod
    def means(self) -> list[Expr]:
        """The real formulas through which `mu` enters a row."""


class Ar1Normal(GaussianNoise):
    """Stationary first-order autoregressive noise around a mean; sigma is the innovation's."""

    mu = real()
    sigma = positive()
    rho = Domain(-1, 1, typical=(-0.9, 0.9))
    is_series = True
    in_r = "arima(order = c(1, 0, 0), method = 'ML')"

    def means(self) -> list[Expr]:
        return [self.mu, previous(self.mu)]

    def innovations(self, x: Expr) -> list[Expr]:
        residual, before = x - self.mu, previous(x) - previous(self.mu)
        stationary = residual * sqrt((1 - self.rho) * (1 + self.rho))
        return [where(FIRST_ROW, stationary, residual - self.rho * before) / self.sigma]

    def log_pdf(self, x: Expr) -> Expr:
        stationary = FIRST_ROW * (log1p(-self.rho) + log1p(self.rho)) / 2
        (z,) = self.innovations(x)
        return stationary - 0.5 * z**2 - log(self.sigma) - LOG_ROOT_TAU

    def mean(self) -> Expr:
        return self.mu

    def variance(self) -> Expr:
        return self.sigma**2 / (1 - self.rho**2)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        rho = 1 - sample.mean((x - previous(x)) ** 2) / sample.variance(x) / 2
        rho = minimum(maximum(rho, -0.99), 0.99)
        return [{"mu": sample.mean(x), "sigma": sample.spread(x) * sqrt(1 - rho**2), "rho": rho}]


class ComplexNormal(GaussianNoise):
    """Circular complex noise around a complex mean, with E|noise|² = sigma²."""

    mu = real()
    sigma = positive()
    is_complex = True

    def means(self) -> list[Expr]:
        return list(real_and_imaginary(self.mu))

    def _residuals(self, x: Expr) -> list[Expr]:
        pairs = zip(real_and_imaginary(x), self.means(), strict=True)
        return [(part - mean) / self.sigma for part, mean in pairs]

    def innovations(self, x: Expr) -> list[Expr]:
        return [math.sqrt(2) * z for z in self._residuals(x)]

    def log_pdf(self, x: Expr) -> Expr:
        power = add_up(z**2 for z in self._residuals(x))
        return -power - 2 * log(self.sigma) - math.log(math.pi)

    def variance(self) -> Expr:
        return self.sigma**2

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        return [{"sigma": sqrt(add_up(map(sample.variance, real_and_imaginary(x))))}]
