"""The Conway-Maxwell-Poisson family, whose normalising sum has no closed form."""

import math

from ..expression import (
    NAN,
    ONE,
    ZERO,
    Expr,
    exp,
    floor,
    log,
    log1p,
    minimum,
    primitive,
    sqrt,
    where,
)
from ..special import loggamma
from .counts import Bernoulli, Geometric
from .distribution import Edge, Start
from .domains import FROM_ZERO, Domain, positive
from .family import Family
from .numerical import relative_masses
from .sample import Sample

#: Beyond this the normalising sum takes too long, and the mass is NaN.
_LARGEST_VARIANCE = 1e8


def _log_term(k: Expr, rate: Expr, nu: Expr) -> Expr:
    return k * log(rate) - nu * loggamma(k + 1)


@primitive()
def log_com_poisson_sum(rate: Expr, nu: Expr) -> Expr:
    """Summed outward from the largest term."""
    mode = floor(exp(log(rate) / nu))
    needed, family = mode < _LARGEST_VARIANCE * nu, ComPoisson(rate, nu)
    below = relative_masses(family, mode, where(needed, 0, mode), ONE)
    above = relative_masses(family, mode, where(needed, math.inf, mode), ZERO)
    return where(needed, _log_term(mode, rate, nu) + log(below - 1 + above), NAN)


class GeometricFromZero(Family, listed=False):
    """Each count is `rate` times as likely as the one before."""

    rate = Domain(0, 1, typical=(0.05, 0.95))
    discrete = True
    support = FROM_ZERO

    def log_pdf(self, x: Expr) -> Expr:
        return x * log(self.rate) + log1p(-self.rate)

    def log_sf(self, x: Expr) -> Expr:
        return (x + 1) * log(self.rate)

    def quantile(self, p: Expr, q: Expr) -> Expr:
        return Geometric(1 - self.rate).quantile(p, q) - 1

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        return [{"rate": sample.mean(x) / (1 + sample.mean(x))}]


class ComPoisson(Family):
    """Counts with mass proportional to rate^x/x!^nu: steadier than a Poisson's for `nu` above 1."""

    rate = positive(typical=(0.5, 8))
    nu = positive(typical=(0.5, 3))
    discrete = True
    support = FROM_ZERO
    in_r = "COMPoissonReg::dcmp(x, rate, nu)"

    def log_pdf(self, x: Expr) -> Expr:
        return _log_term(x, *self.values) - log_com_poisson_sum(*self.values)

    def mass_ratio(self, x: Expr) -> Expr:
        return exp(log(self.rate) - self.nu * log(x + 1))

    def bulk(self) -> tuple[Expr, Expr]:
        mode = exp(log(self.rate) / self.nu)
        return mode, 1 + sqrt(mode / self.nu)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        # The variance is about mean/nu, and the mean of x^nu is exactly the rate.
        nu = sample.mean(x) / sample.variance(x)
        nu = minimum(nu, 300 / log(2 + sample.maximum(x)))  # or the rate would overflow
        return [{"rate": sample.mean(x**nu), "nu": nu}]

    def edges(self) -> list[Edge]:
        wide, narrow = GeometricFromZero(self.rate), Bernoulli(self.rate / (1 + self.rate))
        return [
            Edge({"nu": 0}, wide, "the geometric, counted from 0", lambda d: {"nu": d}),
            Edge({"nu": math.inf}, narrow, "the bernoulli", lambda d: {"nu": -2 * log(d)}),
        ]
