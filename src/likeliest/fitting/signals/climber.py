"""Climbs from a scan's starts, which know a signal's shape but not its background or noise."""

from dataclasses import replace

import numpy as np

from ...expression import ZERO
from ...kernel import Floats
from ..climbs import Climbs, margin
from ..ladder import softened
from ..problem import Problem
from ..smoothing import ascend
from .knobs import inside
from .plan import Plan
from .records import Records

STEPS = 400


class Climber:
    """Starts are by sample, rank and parameter."""

    def __init__(self, records: Records, plan: Plan) -> None:
        self.records, self.plan, self.problem = records, plan, plan.opening(records.problem)

    def climb(self, starts: Floats, earlier: Climbs | None = None) -> Climbs:
        plan, problem = self.plan, self.problem
        if plan.is_bounded:
            starts = inside(starts, problem.lower[:, None], problem.upper[:, None])
        if plan.corners:
            return self._to_corners(starts)
        is_placed = plan.is_exact and self.records.signal.background is ZERO
        return ascend(problem, starts, None if is_placed else plan.held, STEPS, earlier=earlier)

    def add_to(self, climbs: Climbs, starts: Floats) -> None:
        climbs.absorb(self.climb(starts, climbs))

    def _to_corners(self, starts: Floats) -> Climbs:
        """Rounded corners can rank maxima wrongly, so each start is followed to its own end."""
        (count, ranks, _), held = starts.shape, self.plan.held
        is_tried = np.isfinite(starts).all(axis=2) | (np.arange(ranks) == 0)
        samples, points = is_tried.nonzero()[0], starts[is_tried]
        sharp = self._sharpened(self.problem.select(samples), points)
        ends = ascend(sharp, points, held, STEPS)
        # A narrow pulse can slip between the rows, and fit them with its rounding alone.
        begun = sharp.jets(points)[0]
        if len(fallen := (ends.height < begun - margin(begun)).nonzero()[0]):
            sharper = softened(sharp.select(fallen), 1e-4)
            ends.absorb(ascend(sharper, points[fallen], held, STEPS), fallen)
        firsts = samples.searchsorted(np.arange(count))
        climbs = ends.select(np.lexsort((-ends.loglik, samples))[firsts])
        climbs.absorb(ends.select(np.lexsort((-ends.stray_loglik, samples))[firsts]))
        if not climbs.found.all():
            climbs.absorb(ascend(self.problem, starts, held, STEPS))
        return climbs

    def _sharpened(self, problem: Problem, theta: Floats) -> Problem:
        """With corners rounded off over much less than a row, at each sample's `theta`."""
        sharp = replace(problem, survey=problem.survey.copy())
        distances = np.hstack([abs(self.records.evaluate(z, theta)) for z in self.plan.corners])
        rank = min(3, distances.shape[1] - 1)
        softness = 0.1 * np.partition(distances, rank, axis=1)[:, rank]
        np.copyto(sharp.statistics[:, 0], softness, where=softness > 0)
        return sharp
