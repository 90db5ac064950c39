"""The commonest case, in few steps: one record of one tone, with one peak above all others."""

import math
from functools import lru_cache

import numpy as np

from ....expression import ZERO, Expr, column, equal, is_finite, symbol, total, where
from ....expression.tree import LARGEST
from ....kernel import Floats, Program
from ....special.complex import times
from ...climbs import Climbs
from ...problem import Problem
from ..anatomy.reader import signal_in
from ..anatomy.signal import Signal
from ..anatomy.tone import Peak
from ..plan import plan_of
from ..records import Memory, Records, memory_of
from ..residuals import noise_of, residuals
from .aliases import usual_box
from .band import LARGE_GRID, grid_of
from .periodogram import Fitter
from .starts import EXACT, noise_level, sign_of

#: A peak within so many steps of an end of the grid may lead to a supremum there.
_MARGIN = 4


@np.errstate(all="ignore")
def climb_lone_tone(problem: Problem) -> Climbs | None:
    """What the whole search would find, where it would climb just once. Otherwise None."""
    if problem.count > 1 or problem.rows.is_long:
        return None
    if _LoneTone not in (memory := memory_of(problem)):
        memory[_LoneTone] = _prepared(problem.with_starts())
    return memory[_LoneTone] and memory[_LoneTone].climb(problem.with_starts(), memory)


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
        (tone,), self.signal, self.plan = signal.tones, signal, plan_of(records)
        (view,), (line,) = residuals(records, (), theta), tone.lines
        grid, sampling = grid_of(records, tone, theta[0]), records.sampling(tone.time)
        self.fitter = Fitter(records, tone, line, grid, view, theta[0])
        direct, mirrored = self.fitter.inverse
        images = [] if mirrored is None else [mirrored.real, mirrored.imag]
        shared = np.arange(grid.count, dtype=float), direct.real, *images
        self.columns = [each.flatten() for each in shared]
        self.frame = [grid.first, grid.step, sampling.first, sampling.span]
        self.frame += [sign_of(records, line), records.size]
        self.start = _start(signal, noise_of(signal).scale if view.root is None else None)
        self.held = None if signal.background is ZERO else self.plan.held
        self.box = np.transpose(usual_box(records, tone)).tolist()
        # A phase is placed within half a turn of its present value.
        places = [] if line.phase is None else [signal.model.positions[line.phase]]
        self.aims = {k: sum(self.box[k]) / 2 for k in places if line.turn_rate}

    def climb(self, problem: Problem, memory: Memory) -> Climbs | None:
        theta = problem.starts[:, 0]
        values = residuals(Records(problem, self.signal, memory), (), theta)[0].values
        sums, squares = self.fitter.sums(values)[0], np.vdot(values, values).real
        given = [self.aims.get(k, value) for k, value in enumerate(theta[0].tolist())]
        start = self.start([*given, *self.frame, squares], [sums.real, sums.imag, *self.columns])
        climbs = self.plan.opening(problem).climb(start, self.held)
        return climbs if climbs.loglik[0] > -np.inf else None


@lru_cache(maxsize=256)
def _start(signal: Signal, scale: int | None) -> Program:
    """From the Fourier sums to the parameters at the highest peak, or NaN if it is in doubt."""
    *frame, sign, rows, squares = given = [symbol(("record", k)) for k in range(7)]
    columns = [column(("grid", k)) for k in range(4 if signal.is_complex else 6)]
    real, imaginary, place, direct, *mirrored = columns
    gain = direct * real, direct * imaginary
    if mirrored:  # as in the periodogram
        image = times((mirrored[0], mirrored[1]), (real, -imaginary))
        gain = gain[0] - image[0], gain[1] - image[1]
    height = gain[0] * real + gain[1] * imaginary
    top = LARGEST(height)
    best = LARGEST(where(height >= (1 - 1e-12) * top, place, -1))
    rivals = total((height >= EXACT[0] * top) & (abs(place - best) > 1))

    def at(steps: int, formula: Expr) -> Expr:
        return total(where(equal(place, best + steps), formula, 0))

    peak = Peak(at(-1, height), top, at(1, height), best, *frame)
    start = [*signal.tones[0].at_peak(peak, [(sign, at(0, gain[0]), at(0, gain[1]))])]
    if scale is not None:
        start[scale] = noise_level(squares, top, rows)
    is_inside = (best >= _MARGIN) & (best <= LARGEST(place) - _MARGIN)
    is_clear = equal(rivals, 0) & is_finite(top) & is_inside
    outputs = [where(is_clear, each, math.nan) for each in start]
    return Program(outputs, [*signal.model.positions, *given], columns)
