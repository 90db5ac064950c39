"""Families on the real line."""

import math

from ..expression import Expr, log
from .distribution import Start
from .domains import positive, real
from .family import Family
from .sample import Sample


class Normal(Family):
    """The bell curve."""

    mu = real()
    sigma = positive()

    def log_pdf(self, x: Expr) -> Expr:
        return -0.5 * ((x - self.mu) / self.sigma) ** 2 - log(self.sigma) - math.log(math.tau) / 2

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        return [{"mu": sample.mean(x), "sigma": sample.spread(x)}]
