"""The commonest case, in few steps: one record of one tone, with one peak above all others."""

import numpy as np

from ...expression import ZERO
from ...kernel import Floats
from ..climbs import Climbs
from ..problem import Problem
from .anatomy import signal_in
from .plan import plan_of
from .records import Memory, Records, memory_of
from .residuals import noise_of, residuals
from .tones import EXACT, LARGE_GRID, Fitter, grid_of, noise_level, sign_of
from .twins import usual_box


@np.errstate(all="ignore")
def climb_lone_tone(problem: Problem) -> Climbs | None:
    """What the whole search would find, where it would climb just once. Otherwise None."""
    if problem.count > 1 or problem.rows.is_long:
        return None
    if _LoneTone not in (memory := memory_of(problem)):
        memory[_LoneTone] = _prepared(problem)
    return memory[_LoneTone] and memory[_LoneTone].climb(problem, memory)


def is_as_reported(problem: Problem, theta: Floats) -> bool:
    """Whether these are the values of a lone tone, and none of its twins is to be preferred."""
    if problem.count > 1 or not (lone := memory_of(problem).get(_LoneTone)):
        return False
    return all(low < x < high for x, (low, high) in zip(theta[0].tolist(), lone.box, strict=True))


def _prepared(problem: Problem) -> "_LoneTone | None":
    if (signal := signal_in(problem)) is None or problem.model.factors:
        return None
    records, theta = Records(problem, signal), problem.starts[:, 0]
    plan = plan_of(records)
    if not plan.is_exact or plan.is_far or problem.likelihood.is_kinked:
        return None
    (tone,) = signal.tones
    if tone.frequency is None or not tone.is_steady or problem.request.has_start.any():
        return None
    is_small = grid_of(records, tone, theta[0]).count <= LARGE_GRID
    return _LoneTone(records) if is_small and residuals(records, (), theta)[0].is_steady else None


class _LoneTone:
    """All that does not depend on the response."""

    def __init__(self, records: Records) -> None:
        signal, theta = records.signal, records.problem.starts[:, 0]
        (tone,), self.plan = signal.tones, plan_of(records)
        (view,), (line,) = residuals(records, (), theta), tone.lines
        grid, sampling = grid_of(records, tone, theta[0]), records.sampling(tone.time)
        self.fitter = Fitter(records, tone, line, grid, view, theta[0])
        self.place = tone.interpolated
        self.frame = grid.first, grid.step, sampling.first, sampling.span, sign_of(records, line)
        self.scale = noise_of(signal).scale if view.root is None else None
        self.held = None if signal.background is ZERO else self.plan.held
        self.signal, self.box = signal, np.transpose(usual_box(records, tone)).tolist()

    def climb(self, problem: Problem, memory: Memory) -> Climbs | None:
        theta = problem.starts[:, 0]
        values = residuals(Records(problem, self.signal, memory), (), theta)[0].values
        gains, heights = self.fitter(values)
        best = int(heights.argmax())
        if not 0 < best < heights.size - 1:
            return None
        left, top, right = heights[0, best - 1 : best + 2].tolist()
        bar = EXACT[0] * top
        if np.count_nonzero(heights >= bar) != 1 + (left >= bar) + (right >= bar):
            return None
        gain = gains.item(best)
        start = self.place.at(
            *theta[0].tolist(), left, top, right, best, *self.frame, gain.real, gain.imag
        )
        if self.scale is not None:
            start[0, self.scale] = noise_level(np.vdot(values, values).real, top, values.size)
        climbs = self.plan.opening(problem).climb(start, self.held)
        return climbs if climbs.loglik[0] > -np.inf else None
