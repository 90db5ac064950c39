"""Summaries of the data as formulas, from which starts are made."""

import math
from dataclasses import dataclass

from ..expression import ONE, ZERO, Expr, log, sqrt, total, where
from ..expression.elementary import LOG
from ..expression.tree import CONDITIONS, LARGEST, NEGATE, SMALLEST


@dataclass(frozen=True)
class Sample:
    """The rows with their weights. Each level of nesting costs one pass over them."""

    weight: Expr = ONE

    @property
    def _is_subset(self) -> bool:
        return self.weight.op in CONDITIONS

    @property
    def counts(self) -> Expr:
        """Whether a row has any weight."""
        return self.weight if self._is_subset else self.weight > 0

    def total(self, x: Expr, among: Expr = ONE) -> Expr:
        if self.weight is ONE:
            return total(x, among)
        if not x.per_row:
            return x * total(self.weight, among)
        if x.op is NEGATE:
            return -self.total(x.args[0], among)
        if x.op is LOG and self._is_subset:  # a bare sum of logarithms is cheap
            return total(log(where(self.counts, x.args[0], ONE)), among)
        return total(where(self.counts, x if self._is_subset else self.weight * x, ZERO), among)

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
        return SMALLEST(where(self.counts, x, math.inf))

    def maximum(self, x: Expr) -> Expr:
        return LARGEST(where(self.counts, x, -math.inf))

    def weighted(self, factor: Expr) -> "Sample":
        are_subsets = self._is_subset and factor.op in CONDITIONS
        return Sample(self.weight & factor if are_subsets else self.weight * factor)
