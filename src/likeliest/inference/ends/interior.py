"""The ends within one model. Each sample makes two jobs, one for each end."""

import numpy as np

from ...fitting import Problem, Solutions
from ...fitting.climbs import diagonal, rows_of
from ...kernel import Floats
from ..quantities.quantity import Quantity
from .held import Point, farthest, hold, off_bounds, rival_starts, spreads
from .newton import Course, solve_ends
from .walk import Walk

SIDES = np.array([-1.0, 1.0])
#: Rival maxima arise in samples up to this size, and in families with simpler models at an edge.
_FEW_ROWS = 60
_PROBES = 50


def interior_ends(
    solved: Solutions, quantity: Quantity, anchors: Floats, cut: Floats,
    known: Floats | None, is_limit: bool,
) -> Floats:  # fmt: skip
    """An array of (samples, 2). `known` are the ends among simpler models.

    An end at the opposite infinity adds nothing to those.
    """
    if quantity.core is None:
        return _ends(solved, quantity, anchors, cut, known, is_limit)
    core, link = quantity.core
    known = None if known is None else link.core_ends(known)
    return link.ends(_ends(solved, core, anchors, cut, known, is_limit))


def _ends(
    solved: Solutions, quantity: Quantity, anchors: Floats, cut: Floats,
    known: Floats | None, is_limit: bool,
) -> Floats:  # fmt: skip
    samples = np.arange(2 * len(cut)) >> 1
    course = _wald_course(solved, quantity, anchors, cut, samples)
    jobs = _Jobs(solved.problem.select(samples), quantity, course, solved.loglik[samples])
    jobs.solve(np.isfinite(course.shift.sum(axis=1)).nonzero()[0], course)
    if known is not None:
        jobs.go_beyond(known.ravel())
    if known is not None or solved.problem.sizes.min() <= _FEW_ROWS:
        jobs.drop_outdone()
    if len(jobs.open):
        jobs.settle_trivial()
        jobs.walk(is_limit)
        jobs.settle_constant()
    return jobs.ends.reshape(-1, 2)


def _wald_course(
    solved: Solutions, quantity: Quantity, anchors: Floats, cut: Floats, samples: np.ndarray
) -> Course:
    """The first step goes to the Wald end. It is NaN where that does not hold."""
    (count, width), (centre, gradient, _) = anchors.shape, quantity.jets(anchors)
    if solved.problem.request.fixes_any:
        gradient[:, solved.problem.request.is_fixed] = 0
    used = quantity.used
    direction = (gradient[:, None, used] @ rows_of(solved.triangle, used, width))[:, 0]
    stride = np.sqrt(2 * (solved.loglik - cut) / np.vecdot(direction, gradient))
    if odd := [k for k, each in enumerate(solved.verdicts) if each.without_errors]:
        stride[odd] = np.nan
    shift = (direction * stride[:, None])[:, None] * SIDES[:, None]
    errors, side = (
        np.sqrt(solved.triangle[:, diagonal(width)]),
        SIDES[None].repeat(count, 0).ravel(),
    )
    anchor, errors, centre, cut = (each.take(samples, 0) for each in (anchors, errors, centre, cut))
    return Course(anchor, shift.reshape(-1, width), errors, centre, side, cut)


class _Jobs:
    """Each method fills in some of the `ends`, which are NaN until they are verified."""

    def __init__(self, problem: Problem, quantity: Quantity, course: Course, top: Floats) -> None:
        self.problem, self.quantity, self.course, self.top = problem, quantity, course, top
        self.ends = top + np.nan

    @property
    def open(self) -> np.ndarray:
        """The jobs that have an anchor, and no end yet."""
        (jobs,) = np.isnan(self.ends).nonzero()
        return jobs[~np.isnan(self.course.anchor[jobs]).any(axis=1)] if len(jobs) else jobs

    def solve(self, jobs: np.ndarray, course: Course) -> None:
        if self.problem.likelihood.is_kinked or not len(jobs):
            return
        if len(jobs) == len(self.ends):
            self.ends = solve_ends(self.problem, self.quantity, course)
        else:
            part = self.problem.select(jobs)
            self.ends[jobs] = solve_ends(part, self.quantity, course.select(jobs))

    def go_beyond(self, known: Floats) -> None:
        """The profile at a simpler model's end tells whether this model goes further."""
        anchor, _, _, centre, side, cut = self.course
        nothing, jobs = -np.inf * side, self.open
        is_last = (side * known >= farthest(self.problem, self.quantity, side))[jobs]
        self.ends[jobs[is_last]] = nothing[jobs[is_last]]
        reach = (side * (known - centre))[jobs]
        if not len(jobs := jobs[~is_last & (reach > 0) & (reach < np.inf)]):
            return
        problem = self.problem.select(jobs)
        starts = off_bounds(problem, anchor[jobs], spreads(problem, anchor[jobs]))[:, None]
        starts = np.concatenate([starts, rival_starts(problem, starts[:, 0])], axis=1)
        point = self._hold(jobs, known[jobs], starts, 1e-4)
        is_outside = point.is_top & (point.extended < cut[jobs] + 1e-5)
        self.ends[jobs[is_outside]] = nothing[jobs[is_outside]]
        nearer = Course(*map(np.copy, self.course))
        nearer.anchor[jobs], nearer.shift[jobs] = point.theta, 0.01 * (point.theta - anchor[jobs])
        nearer.errors[jobs] = spreads(problem, point.theta)
        self.solve(jobs[point.is_top & ~is_outside & (point.extended < self.top[jobs])], nearer)

    def drop_outdone(self) -> None:
        """Forget the ends at which another of the family's maxima is still above the cut-off."""
        rivals = rival_starts(self.problem, self.course.anchor)
        if rivals.size and len(jobs := np.flatnonzero(np.isfinite(self.ends))):
            point = self._hold(jobs, self.ends[jobs], rivals[jobs], 1e-3)
            is_inside = point.is_top & (point.extended > self.course.cut[jobs] + 1e-3)
            self.ends[jobs[is_inside]] = np.nan

    def _hold(self, jobs: np.ndarray, values: Floats, starts: Floats, softness: float) -> Point:
        give = softness * (values - self.course.centre[jobs]) ** 2
        return hold(self.problem.select(jobs), self.quantity, values, give, starts, self.top[jobs])

    def settle_trivial(self) -> None:
        """The ends that need no search. The others get anchors at which the quantity is finite."""
        problem, ends, (anchor, _, _, value, side, _) = self.problem, self.ends, self.course
        if (is_infinite := np.isinf(value)).any():
            ends[side * value == np.inf] = value[side * value == np.inf]
            inside = off_bounds(problem, anchor, spreads(problem, anchor))
            anchor = np.where(is_infinite[:, None], inside, anchor)
            value = self.quantity.jets(anchor)[0]
            self.course = self.course._replace(anchor=anchor, centre=value)
        is_empty = np.isnan(value) & ~np.isnan(anchor).any(axis=1)
        if problem.request.is_fixed[self.quantity.used].all():
            ends[:] = value
        elif self.quantity.margin is None:
            ends[np.isinf(value)] = value[np.isinf(value)]
        elif len(jobs := np.flatnonzero(side * value == -np.inf)):
            self._enter_support(jobs, self.quantity.margin)
        ends[is_empty] = -np.inf * side[is_empty]

    def _enter_support(self, jobs: np.ndarray, margin: Quantity) -> None:
        """Anchor these tails of 0 where the support takes their value in, if the data allow it."""
        problem, course = self.problem.select(jobs), self.course.select(jobs)
        theta, most = course.anchor, margin.values(course.anchor)
        if not problem.request.is_fixed[margin.used].all():
            inward = course._replace(shift=np.nan * theta, centre=most, side=np.ones(len(jobs)))
            walk = Walk(problem, margin, inward, self.top[jobs])
            most, theta = walk.run(enough=0), walk.inner.theta
        self.ends[jobs[most <= 0]] = course.centre[most <= 0]
        anchor, shift, centre = map(np.copy, (*self.course[:2], self.course.centre))
        centre[jobs], shift[jobs] = self.quantity.jets(theta)[0], np.nan
        anchor[jobs] = np.where(np.isfinite(centre[jobs, None]), theta, np.nan)
        self.course = self.course._replace(anchor=anchor, shift=shift, centre=centre)

    def walk(self, is_limit: bool) -> None:
        if not len(jobs := self.open):
            return
        ends, course = self.ends, self.course
        walk = Walk(self.problem.select(jobs), self.quantity, course.select(jobs), self.top[jobs])
        ends[jobs] = walk.run()
        if is_limit:  # its support ends at the data; the whole model's search goes past that
            walled = jobs[walk.is_walled & np.isnan(ends[jobs])]
            ends[walled] = course.centre[walled]
        opposite = jobs[walk.passes_pole()] ^ 1
        ends[opposite] = np.inf * course.side[opposite]

    def settle_constant(self) -> None:
        """No walk moves a quantity whose parameters cancel, as an exponential's std()/mean()."""
        for job in self.open:
            problem, anchor = self.problem.select([job]), self.course.anchor[job, None]
            steps = np.random.default_rng(0).standard_cauchy((_PROBES, anchor.size))
            probes = anchor + 10 * spreads(problem, anchor) * steps
            allowed = (problem.lower < probes) & (probes < problem.upper)
            values = self.quantity.jets(np.where(allowed, probes, anchor))[0]
            centre, is_odds = self.course.centre[job], self.quantity.margin is not None
            has_levelled = not is_odds and self.quantity.has_levelled(
                centre, problem.request.is_fixed
            )
            if (abs(values - centre) < 1e-11 * (abs(centre) + is_odds)).all() and not has_levelled:
                self.ends[job] = centre
