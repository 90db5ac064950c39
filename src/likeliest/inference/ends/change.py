"""Intervals in a model with a change point, such as `b*(t > c)`, which no climb can move.

The likelihood is constant in each gap between values of the data. The region above a cut-off is
the union of those of the models that hold the change point in each gap.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...fitting import Problem, Solutions, solve
from ...fitting.jumps import change_points, gap_edges
from ...kernel import Floats
from ..calibration import normal_point
from ..quantities import Quantity
from .region import region_ends, subset


def moving_change(problem: Problem) -> int | None:
    """The position of the change point, if there is one and it is estimated."""
    return next((k for k in change_points(problem.model) if not problem.request.is_fixed[k]), None)


def change_fall(level: float) -> float:
    """On each side of the truth the log-likelihood is a random walk, whose highest point passes
    h with a chance of at most exp(-h)."""
    return -math.log1p(-math.sqrt(level))


@dataclass(frozen=True)
class Gaps:
    """One sample's maximum with the change point in each gap."""

    position: int
    #: The gaps' ends, one more than there are gaps.
    edges: Floats
    solved: Solutions

    @classmethod
    def of(cls, problem: Problem, sample: int = 0) -> "Gaps":
        k, problem = moving_change(problem), problem.alone(sample).with_starts()
        assert k is not None
        edges = gap_edges(problem, k, 0)
        held, places = np.arange(problem.likelihood.width) == k, (edges[:-1] + edges[1:]) / 2
        request = replace(problem.request, is_fixed=problem.request.is_fixed | held)
        each = replace(problem, request=request).select([0] * len(places))
        return cls(k, edges, solve(each.holding(held, places[:, None] * held), thorough=False))

    def above(self, cut: float) -> np.ndarray:
        return np.flatnonzero(self.solved.loglik > cut)

    def fall(self, quantity: Quantity, level: float) -> float:
        """The change point's own, if the quantity changes across the gaps in which that may lie."""
        top = np.nanargmax(self.solved.loglik)
        near = self.above(self.solved.loglik[top] - change_fall(level))
        thetas = np.tile(self.solved.theta[top], (2, 1))
        thetas[:, self.position] = self._span(near[0], near[-1])
        first, last = quantity.values(thetas)
        return normal_point(level) ** 2 / 2 if first == last else change_fall(level)

    def ends(self, quantity: Quantity, cut: float) -> Floats:
        near = self.above(cut)
        if quantity.used.tolist() == [self.position]:
            thetas = self.solved.theta[np.tile(near, 2)]
            thetas[:, self.position] = np.concatenate([self.edges[near], self.edges[near + 1]])
            found = quantity.values(thetas)
        else:
            found = region_ends(
                self._at_both_ends(near), lambda *_: quantity, np.full(2 * len(near), cut), {}
            )
        return np.array([found.min(), found.max()])

    def _span(self, first: np.ndarray, last: np.ndarray) -> Floats:
        """Just inside the far ends of these gaps."""
        low, high = self.edges[first], self.edges[last + 1]
        return np.hstack([np.nextafter(low, math.inf), np.nextafter(high, -math.inf)])

    def _at_both_ends(self, gaps: np.ndarray) -> Solutions:
        """A quantity may step inside a gap, as the mean does at a covariate that is given."""
        twice = np.tile(gaps, 2)
        solved = subset(self.solved, twice)
        solved.theta[:, self.position] = self._span(gaps, gaps)
        held = np.arange(solved.theta.shape[1]) == self.position
        return replace(solved, problem=solved.problem.holding(held, solved.theta))


def change_ends(solved: Solutions, quantity: Quantity, level: float) -> Floats:
    """An array of (samples, 2), with NaN for an end that was not verified."""
    ends = np.empty((solved.problem.count, 2))
    for sample, top in enumerate(solved.loglik):
        gaps = Gaps.of(solved.problem, sample)
        ends[sample] = gaps.ends(quantity, top - gaps.fall(quantity, level))
    return ends
