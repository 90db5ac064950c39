"""The sure way to an end: step outward along the profile, then close in on the crossing.

A point above the cut-off is inside the interval however it was found. One below counts only if
its climb reached the top. Values are signed so that outward is upward.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...fitting import Problem
from ...kernel import Floats
from ..quantities.angles import periods
from ..quantities.quantity import Quantity
from .held import Point, farthest, hold, off_bounds, rival_starts, spreads
from .newton import Course

_ROUNDS = 300
_FEW_FAILURES, _MOST_FAILURES, _MOST_SPIKES = 5, 40, 8
#: Log-likelihoods this close are level, and close enough to interpolate.
_LEVEL, _CLOSE = 1e-6, 5e-4
#: No spring can be made for a smaller step, whose square underflows.
_TINY = 1e-140


@dataclass
class _Marks:
    """A point of the profile for each sample."""

    theta: Floats
    value: Floats
    loglik: Floats

    def put(self, jobs: np.ndarray, other: "_Marks | Point", chosen: np.ndarray) -> None:
        self.theta[jobs], self.value[jobs] = other.theta[chosen], other.value[chosen]
        self.loglik[jobs] = other.loglik[chosen]


class Walk:
    """Along each sample's course, whose first step may be NaN. `top` is the highest likelihood."""

    def __init__(self, problem: Problem, quantity: Quantity, course: Course, top: Floats) -> None:
        anchor, shift, _, value, side, cut = course
        self.problem, self.quantity = problem, quantity
        self.side, self.top, self.cut = side, top, cut
        spread = spreads(problem, anchor)
        self.anchor = off_bounds(problem, anchor, spread)
        self.rivals = rival_starts(problem, self.anchor)
        gradient = np.nan_to_num(quantity.jets(self.anchor)[1])
        self.origin, shift = side * value, np.nan_to_num(shift)
        guesses = abs(np.vecdot(gradient, shift)), np.vecdot(abs(gradient), spread)
        self.unit = np.select([each > 0 for each in guesses], guesses, 1e-3 * abs(value) + 1e-6)
        is_lost = quantity.saturates & (guesses[1] <= 1e-13 * abs(value))
        #: Whether rounding has taken the slope, so that a failure to move shows no edge.
        self.is_blind = is_lost | ((guesses[1] > 0) & (guesses[1] < _TINY))
        self.inner = _Marks(self.anchor.copy(), self.origin.copy(), problem.jets(anchor)[0].copy())
        #: The nearest point outside, if `is_bracketed`. Until then, the inner point before.
        self.other = _Marks(self.anchor - shift, self.origin - self.unit, top.copy())
        self.is_bracketed = np.zeros(len(side), bool)
        #: The next stride, and the distance in which the log-likelihood falls by about 1.
        self.stride, self.scale = self.unit.copy(), self.unit.copy()
        #: The share of a step to dare after a failure, and a lean against one-sided progress.
        self.reach, self.lean = np.ones((2, len(side)))
        #: The spring's last pull, which is the profile's slope. Aiming beyond makes up for it.
        self.pull = np.zeros(len(side))
        self.spikes = np.zeros(len(side))
        #: Whether every step so far, however short, has put data outside the support.
        self.is_walled = np.ones(len(side), bool)
        self.failures, self.was_inside = np.zeros(len(side)), np.zeros(len(side), bool)
        self.edge, self.ends = farthest(problem, quantity, side), np.full(len(side), np.nan)
        #: An end that is all but exact, for when the spring gets too stiff to do better.
        self.close_end = np.full(len(side), np.nan)
        if (k := quantity.position) is not None and (period := periods(problem.model).get(k)):
            self.edge = np.minimum(self.edge, self.origin + period / 2)

    def run(self, enough: float = np.inf) -> Floats:
        """The ends, or NaN where none was verified. A walk stops once it has passed `enough`."""
        self.ends[self.origin >= self.edge] = self.edge[self.origin >= self.edge]
        for _ in range(_ROUNDS):
            is_going = (self.failures < _MOST_FAILURES) & ~(self.inner.value > enough)
            if not len(jobs := np.flatnonzero(np.isnan(self.ends) & is_going)):
                break
            self._step(jobs)
            if self.quantity.margin is not None:
                self._note_infinities(jobs)
        if (is_open := np.isnan(self.ends)).any():
            self.ends[is_open & self._ceases_to_exist()] = np.inf
        is_stuck = abs(self.ends - self.origin) <= 1e-11 * abs(self.origin) + _TINY
        self.ends[self.is_blind & is_stuck] = np.nan
        return self.side * self.ends

    def passes_pole(self) -> np.ndarray:
        """Whether the quantity comes back from the other infinity, as a ratio does."""
        value, is_inside = self._just_beyond()
        return (self.ends == np.inf) & is_inside & (value < self.origin)

    def _ceases_to_exist(self) -> np.ndarray:
        """Whether it has soared and is about to be no number, as a moment of a heavy tail is."""
        value, is_inside = self._just_beyond()
        return is_inside & np.isnan(value) & (self.inner.value - self.origin > 30 * self.unit)

    def _just_beyond(self) -> tuple[Floats, np.ndarray]:
        """The quantity a little past the last point inside, and whether that is inside too."""
        here, lower, upper = self.inner.theta, self.problem.lower, self.problem.upper
        beyond = here + 1e-3 * (here - self.anchor)
        beyond = np.where((lower <= beyond) & (beyond <= upper), beyond, here)
        return self.side * self.quantity.jets(beyond)[0], self.problem.jets(beyond)[0] > self.cut

    def _depth(self, jobs: np.ndarray, loglik: Floats) -> Floats:
        """The root of the likelihood ratio, in which a profile is nearly straight."""
        return np.sqrt(np.maximum(self.top[jobs] - loglik, 0))

    def _crossing(self, jobs: np.ndarray, lean: Floats | float) -> Floats:
        inner, outer, cut = (
            self._depth(jobs, each[jobs])
            for each in (self.inner.loglik, self.other.loglik, self.cut)
        )
        share = lean * (cut - inner) / (lean * (cut - inner) + outer - cut)
        return self.inner.value[jobs] + share * (self.other.value - self.inner.value)[jobs]

    def _is_narrow(self, jobs: np.ndarray) -> np.ndarray:
        inner, outer = self.inner.value[jobs], self.other.value[jobs]
        least = np.maximum(1e-9 * self.scale[jobs], 8 * np.spacing(abs(inner)))
        return self.is_bracketed[jobs] & (outer - inner <= least)

    def _aim(self, jobs: np.ndarray) -> Floats:
        here, edge = self.inner.value[jobs], self.edge[jobs]
        onward = np.fmin(here + self.stride[jobs], edge - 0.03 * (edge - here))
        aim = np.where(self.is_bracketed[jobs], self._crossing(jobs, self.lean[jobs]), onward)
        # A jump across the cut-off may be a climb that missed the top, so try again from close by.
        aim = np.where(self._is_narrow(jobs), self.other.value[jobs], aim)
        return here + self.reach[jobs] * (aim - here)

    def _starts(self, jobs: np.ndarray, problem: Problem, aim: Floats) -> Floats:
        here, there, value = self.inner.theta[jobs], self.other.theta[jobs], self.inner.value[jobs]
        line = ((aim - value) / (self.other.value[jobs] - value))[:, None] * (there - here)
        lower, upper = problem.lower, problem.upper
        near = lower + 0.03 * (here - lower), upper - 0.03 * (upper - here)
        # The longer line gets past a support that closes in. The anchor recalls what has run off.
        ahead = [np.fmin(np.fmax(here + k * line, near[0]), near[1]) for k in (1, 2)]
        own = np.stack([*ahead, here, self.anchor[jobs]], axis=1)
        return np.concatenate([own, self.rivals[jobs]], axis=1)

    def _step(self, jobs: np.ndarray) -> None:
        aim, was_narrow = self._aim(jobs), self._is_narrow(jobs)
        point, pull = self._climb(jobs, aim)
        asked, moved = (each - self.inner.value[jobs] for each in (aim, point.value))
        fall = self.inner.loglik[jobs] - point.loglik
        inside, outside = self._judge(jobs, point, asked, moved)

        passed = inside & (point.value >= self.other.value[jobs] - 0.5 * was_narrow * asked)
        self.is_bracketed[jobs] = outside | (self.is_bracketed[jobs] & ~passed)
        onward = inside & ~self.is_bracketed[jobs]
        self.other.put(jobs[onward], self.inner, jobs[onward])
        self.other.put(jobs[outside], point, outside)
        self.inner.put(jobs[inside], point, inside)

        slope = np.fmax(np.where(moved > 0, fall / moved, 0), pull)
        needed = (1.2 * (point.loglik - self.cut[jobs]) + 0.01) / np.maximum(slope, 0)
        stride = np.fmin(4 * np.maximum(moved, 1e-3 * asked), needed)
        self.stride[jobs[onward]] = stride[onward]
        scale = np.fmin(np.where(onward, stride, self.scale[jobs]), 1 / np.maximum(slope, 0))
        self.scale[jobs[inside]] = scale[inside]

        self._note_crossings(jobs, point, was_narrow & outside, ~(inside | outside))
        share = np.where(point.is_top, moved / asked, 1)
        self._note_edges(jobs[onward], (abs(fall) < _LEVEL)[onward], share[onward])

    def _climb(self, jobs: np.ndarray, aim: Floats) -> tuple[Point, Floats]:
        """The highest point near the aim, and the spring's pull there."""
        problem, side, scale = self.problem.select(jobs), self.side[jobs], self.scale[jobs]
        give = 0.01 * np.maximum(aim - self.inner.value[jobs], 0.01 * scale) * scale
        centre = aim + give * self.pull[jobs] * self.is_bracketed[jobs]
        starts = self._starts(jobs, problem, aim)
        point = hold(problem, self.quantity, side * centre, give, starts, self.top[jobs])
        # No climb is verified at a corner, such as that of |x| at 0.
        gone = side * point.value - self.origin[jobs]
        is_cornered = abs(point.value - np.round(point.value)) < 1e-10 * np.minimum(gone, 1)
        is_cornered &= (point.loglik > self.cut[jobs]) & (self.quantity.position is None)
        point = replace(point, value=side * point.value, is_top=point.is_top | is_cornered)
        pull = (centre - point.value) / give
        self.pull[jobs] = np.where(point.is_top, pull, self.pull[jobs])
        return point, pull

    def _judge(
        self, jobs: np.ndarray, point: Point, asked: Floats, moved: Floats
    ) -> tuple[np.ndarray, np.ndarray]:
        """Which points are inside, and which outside. The rest fail, which shortens the step."""
        gone, is_above = point.value - self.origin[jobs], point.loglik > self.top[jobs] + 1e-3
        inside = (point.loglik >= self.cut[jobs]) & (point.is_top | (moved > 0.01 * asked))
        # A soft spring lets a climb slide back to the peak, which says nothing new.
        inside &= ~is_above & (gone >= -moved - 1e-9 * self.unit[jobs])
        outside = (point.loglik < self.cut[jobs]) & point.is_top
        failed, reach = ~(inside | outside), self.reach[jobs]
        self.failures[jobs] += failed
        is_here = gone <= 1e-9 * self.unit[jobs] + 1e-12 * abs(self.origin[jobs])
        self.is_walled[jobs] &= (point.loglik == -np.inf) | is_here
        self._note_spikes(jobs[is_above])
        self.reach[jobs] = np.where(failed, reach / 4, np.minimum(reach * 4, 1))
        again = self.is_bracketed[jobs] & (inside == self.was_inside[jobs])
        leaning = np.where(again, self.lean[jobs] * np.where(inside, 2, 0.5), 1)
        self.lean[jobs], self.was_inside[jobs] = np.where(failed, self.lean[jobs], leaning), inside
        return inside, outside

    def _note_crossings(
        self, jobs: np.ndarray, point: Point, has_jumped: np.ndarray, failed: np.ndarray
    ) -> None:
        miss = np.where(point.is_top, abs(point.loglik - self.cut[jobs]), np.inf)
        crossing = np.where(self.is_bracketed[jobs], self._crossing(jobs, 1), point.value)
        is_close = self.is_bracketed[jobs] & (miss < _CLOSE)
        self.close_end[jobs[is_close]] = crossing[is_close]
        stuck = jobs[failed & (self.failures[jobs] > _FEW_FAILURES)]
        self.ends[stuck] = np.fmax(self.ends[stuck], self.close_end[stuck])
        crossed = (miss < _LEVEL) | has_jumped
        self.ends[jobs[crossed]] = crossing[crossed]

    def _note_infinities(self, jobs: np.ndarray) -> None:
        """No spring holds an infinite value, as log-odds have beyond the support. So look ahead."""
        here = self.inner.theta[jobs]
        for share in (1e-3, 0.03, 0.3):
            ahead = here + share * (here - self.anchor[jobs])
            ahead = np.clip(ahead, self.problem.lower[jobs], self.problem.upper[jobs])
            is_infinite = self.side[jobs] * self.quantity.jets(ahead)[0] == np.inf
            if len(found := jobs[is_infinite]):
                loglik = self.problem.select(found).jets(ahead[is_infinite])[0]
                self.ends[found[loglik > self.cut[found]]] = np.inf

    def _note_spikes(self, jobs: np.ndarray) -> None:
        """These passed the fit's maximum. If shorter steps do too, the profile never falls."""
        self.spikes[jobs] += 1
        lost = jobs[self.spikes[jobs] >= _MOST_SPIKES]
        self.failures[lost] = _MOST_FAILURES
        if self.problem.model.distribution.unbounded:
            low, high = self.quantity.reading.range
            self.ends[lost] = np.minimum(self.edge[lost], np.where(self.side[lost] > 0, high, -low))

    def _note_edges(self, jobs: np.ndarray, is_level: np.ndarray, share: Floats) -> None:
        """Where the profile stays above the cut-off to the last value that the quantity can take.

        `share` is the part of the last step that was made.
        """
        here, edge, unit = self.inner.value[jobs], self.edge[jobs], self.unit[jobs]
        gone, gap = here - self.origin[jobs], edge - here
        is_far = (gone > 1e60 * unit) | (is_level & (gone > 1e5 * unit) & (share > 0.5))
        is_close = (gap <= 40 * np.spacing(abs(edge)) + 1e-280) | (is_level & (gap < 1e-7 * gone))
        reached = np.where(edge == np.inf, is_far, is_close)
        self.ends[jobs[reached]] = edge[reached]
        # The range of any other quantity shows only in that no pull moves it further.
        if self.quantity.position is None:
            whole, span = np.round(here), np.minimum(gone + unit, 1)
            is_rounded = abs(here - whole) < 1e-11 * abs(whole) * span + 1e-120 * span
            is_rounded &= whole >= here  # a number that it is leaving is no edge
            is_last = (is_level & (share < 1e-3)) | (is_rounded & (share < 0.5))
            last = np.where(abs(here - whole) < 1e-7 * span, whole, here)
            self.ends[jobs[is_last]] = last[is_last]
