"""Families of positive values."""

import math

from ..expression import Expr, exp, log
from .distribution import Start
from .domains import POSITIVE, positive
from .family import Family
from .sample import Sample

EULER = 0.5772156649015329


class Weibull(Family):
    """Lifetimes whose hazard is a power of age."""

    shape = positive(typical=(0.3, 20))
    scale = positive(typical=(1e-3, 1e3))
    support = POSITIVE

    def log_pdf(self, x: Expr) -> Expr:
        z = log(x / self.scale)
        return log(self.shape / self.scale) + (self.shape - 1) * z - exp(self.shape * z)

    def log_sf(self, x: Expr) -> Expr:
        return -exp(self.shape * log(x / self.scale))

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        # log x is a reflected Gumbel, whose moments invert exactly.
        shape = math.pi / math.sqrt(6) / sample.spread(log(x))
        return [{"shape": shape, "scale": exp(sample.mean(log(x)) + EULER / shape)}]
