"""Intervals in a model with a change point, such as `b*(t > c)`, which no climb can move.

The likelihood is constant in each gap between values of the data. The region above a cut-off is
the union of those of the models that hold the change point in each gap.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...fitting import Problem, Solutions, solve
from ...fitting.boundaries.edges import limits_of
from ...fitting.boundaries.jumps import change_points, gap_edges
from ...fitting.problem import pose
from ...kernel import Floats
from ..calibration import normal_point
from ..quantities.quantity import Quantity
from .region import Read, region_ends

#: The share of a gap that keeps a place clear of its ends, whatever a comparison rounds.
_INSIDE = 1e-4
#: Stands in for a parameter that has run to its limit.
_FAR = 1e6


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

    problem: Problem
    position: int
    #: The gaps' ends, one more than there are gaps.
    edges: Floats
    solved: Solutions

    @classmethod
    def of(cls, problem: Problem, sample: int = 0) -> "Gaps":
        k, problem = moving_change(problem), problem.alone(sample).with_starts()
        assert k is not None
        edges = gap_edges(problem, k, 0)
        places = (edges[:-1] + edges[1:]) / 2
        solved = Solutions.blank(_held(problem, k, places))
        for chosen, part in _solved_at(problem, k, places):
            solved.put(chosen, part)
        return cls(problem, k, edges, solved)

    def above(self, cut: float) -> np.ndarray:
        return np.flatnonzero(self.solved.loglik > cut)

    def fall(self, quantity: Quantity, level: float) -> float:
        """The change point's own, if the quantity changes across the gaps in which that may lie."""
        top = np.nanargmax(self.solved.loglik)
        near = self.above(self.solved.loglik[top] - change_fall(level))
        thetas = np.tile(np.nan_to_num(self.solved.theta[top], nan=_FAR), (2, 1))
        thetas[:, self.position] = self._span(near[0], near[-1])
        first, last = quantity.values(thetas)
        return change_fall(level) if abs(first - last) > 0 else normal_point(level) ** 2 / 2

    def ends(self, quantity: Quantity, read: Read, cut: float) -> Floats:
        near = self.above(cut)
        if quantity.used.tolist() == [self.position]:
            thetas = self.solved.theta[np.tile(near, 2)]
            thetas[:, self.position] = np.concatenate([self.edges[near], self.edges[near + 1]])
            found = quantity.values(thetas)
        else:
            # A quantity may step inside a gap, as the mean does at a covariate that is given.
            parts = _solved_at(self.problem, self.position, self._span(near, near))
            found = np.vstack([region_ends(x, read, np.full(len(k), cut), {}) for k, x in parts])
        return np.array([found.min(), found.max()])

    def _span(self, first: np.ndarray, last: np.ndarray) -> Floats:
        """Just inside the far ends of these gaps."""
        low, high = self.edges[first], self.edges[last + 1]
        return np.hstack([low + _INSIDE * (high - low), high - _INSIDE * (high - low)])


def _held(problem: Problem, position: int, places: Floats) -> Problem:
    """A copy of the sample for each place. Its request names the first."""
    held, request = np.arange(problem.likelihood.width) == position, problem.request
    values = np.where(held, places[0], request.values)
    request = replace(request, values=values, is_fixed=request.is_fixed | held)
    each = pose(problem.likelihood, request, problem.table, problem.weights).with_starts()
    return each.select([0] * len(places)).holding(held, places[:, None] * held)


def _solved_at(
    problem: Problem, position: int, places: Floats
) -> Iterator[tuple[np.ndarray, Solutions]]:
    """All at once; or one by one if there are simpler models, which read the request."""
    every = np.arange(len(places))
    for chosen in every[:, None] if limits_of(problem.model) else [every]:
        yield chosen, solve(_held(problem, position, places[chosen]), thorough=False)


def change_ends(solved: Solutions, read: Read, level: float) -> Floats:
    """An array of (samples, 2), with NaN for an end that was not verified."""
    quantity, ends = read(solved.problem.model, {}), np.empty((solved.problem.count, 2))
    for sample, top in enumerate(solved.loglik):
        gaps = Gaps.of(solved.problem, sample)
        ends[sample] = gaps.ends(quantity, read, top - gaps.fall(quantity, level))
    return ends
