"""Summaries of the data as formulas, from which starts are made."""

import math
from dataclasses import dataclass

from ..expression import ONE, ZERO, Expr, log, sqrt, total, where
from ..expression.tree import LARGEST, NEGATE, SMALLEST


@dataclass(frozen=True)
class Sample:
    """The rows with their weights. Each level of nesting costs one pass over them."""

    weight: Expr = ONE

    def total(self, x: Expr) -> Expr:
        if self.weight is ONE:
            return total(x)
        if not x.per_row:
            return x * total(self.weight)
        if x.op is NEGATE:
            return -self.total(x.args[0])
        return total(where(self.weight > 0, self.weight * x, ZERO))

    @property
    def size(self) -> Expr:
        return self.total(ONE)

    def mean(self, x: Expr) -> Expr:
        return self.total(x) / self.size if x.per_row else x

    def variance(self, x: Expr) -> Expr:
        return self.mean((x - self.mean(x)) ** 2)

    def spread(self, x: Expr) -> Expr:
        return sqrt(self.variance(x))

    def relative(self, x: Expr) -> Expr:
        return x * (1 / self.mean(x))

    def log_gap(self, x: Expr) -> Expr:
        """How far log x lies below its tangent at the mean. Its mean is log(mean) - mean(log)."""
        return (self.relative(x) - 1) - log(self.relative(x))

    def skewness(self, x: Expr) -> Expr:
        # In units of the range, which is known a pass earlier than the spread. Cubes overflow.
        z = (x - self.mean(x)) * (1 / (self.maximum(x) - self.minimum(x)))
        return self.mean(z**3) / self.mean(z**2) ** 1.5

    def typical(self, distance: Expr) -> Expr:
        """A mean of sizes that outliers hardly move, and that zeros do not pull to nothing."""
        return self.mean(sqrt(sqrt(abs(distance)))) ** 4

    def minimum(self, x: Expr) -> Expr:
        return SMALLEST(where(self.weight > 0, x, math.inf))

    def maximum(self, x: Expr) -> Expr:
        return LARGEST(where(self.weight > 0, x, -math.inf))

    def weighted(self, factor: Expr) -> "Sample":
        return Sample(self.weight * factor)
