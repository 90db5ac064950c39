"""Among equal maxima, the one to report: aliases, and twins in sign or phase."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...expression import Expr, derivative
from ...kernel import Floats
from ..climbs import margin, packed, unpacked
from ..problem import Problem
from ..smoothing import ascend
from ..solutions import OK, Solutions
from .components import Component, Line, Pulse, Tone
from .formulas import function
from .records import Records
from .tones import rate_bounds


def usual_box(records: Records, tone: Tone) -> tuple[Floats, Floats]:
    """The corners of a box in which a tone is already as it should be reported."""
    problem, positions = records.problem, records.model.positions
    own = records.signal.flags([*tone.leaves])
    low, high = np.where(own, problem.lower[0], -np.inf), np.where(own, problem.upper[0], np.inf)
    is_delayed = any(x.phase is not None and not x.turn_rate for x in tone.lines)
    if is_delayed or len(tone.rate.inputs) > 1 or problem.request.has_start[own].any():
        return high, low
    ranges: dict[Expr, tuple[Any, Any]] = {}
    for line in tone.lines:
        if line.phase is not None and line.turn_rate:
            half = np.pi / abs(line.turn_rate)
            k = positions[line.phase]
            middle = _middle_of_turn(0.0, half, low[k], high[k])
            ranges[line.phase] = middle - half, middle + half
            if line.size is not None:
                ranges[line.size] = 0, np.inf
    if tone.frequency is not None:
        nyquist = records.sampling(tone.time).nyquist
        rates = np.array([-nyquist if records.signal.is_complex else 0, nyquist])
        gains = [1.0, 1.0, 0.0] * len(tone.lines)
        ends = tone.placed(np.ones((2, len(own))), rates, 0.0, *gains)[:, positions[tone.frequency]]
        ranges[tone.frequency] = ends.min(), ends.max()
    for leaf, (bottom, top) in ranges.items():
        k = positions[leaf]
        low[k], high[k] = max(low[k], bottom), min(high[k], top)
    return low, high


def _middle_of_turn(start: ArrayLike, half: ArrayLike, low: Floats, high: Floats) -> Floats:
    """That of the turn in which a phase is reported: within its bounds, and around its start."""
    half = np.minimum(half, (high - low) / 2)
    return np.clip(start, low + half, high - half)


def are_as_likely(problem: Problem, theta: Floats, other: Floats) -> np.ndarray:
    """For each sample, whether two points differ in likelihood by no more than rounding."""
    (before, _, hessian), after = problem.jets(theta), problem.jets(other)[0]
    rounding = 1e-14 * (abs(theta) * np.sqrt(abs(hessian.diagonal(0, 1, 2)))).sum(axis=1)
    return abs(after - before) <= margin(before) + rounding


class Twins:
    """Moves the solutions of some samples, where the likelihood confirms that nothing changes."""

    def __init__(self, solutions: Solutions, samples: np.ndarray, records: Records) -> None:
        self.solutions, self.samples, self.records = solutions, samples, records
        self.model, self.problem = records.model, records.problem

    @cached_property
    def starts(self) -> Floats:
        return np.where(self.problem.request.is_fixed, np.nan, self.problem.request.values)

    @property
    def theta(self) -> Floats:
        return self.solutions.theta.take(self.samples, axis=0)

    def settle(self) -> None:
        for component in self.records.signal.components:
            self._choose_signs(component)
            if isinstance(component, Tone):
                self._choose_alias(component)

    def _outside(self, theta: Floats) -> np.ndarray:
        """How many bounds each point breaks."""
        return ((theta < self.problem.lower) | (theta > self.problem.upper)).sum(axis=1)

    def _move(self, wanted: np.ndarray, theta: Floats, jacobian: Floats) -> np.ndarray:
        """Take the wanted points if they are as likely, and say which were taken."""
        solutions = self.solutions
        wanted = wanted & (self._outside(theta) <= self._outside(self.theta))
        wanted &= np.isfinite(theta).all(axis=1)
        wanted &= [each.limit is None for each in solutions.verdicts[self.samples]]
        if wanted.any():
            part = self.problem.select(wanted)
            wanted[wanted] = are_as_likely(part, self.theta[wanted], theta[wanted])
            samples, width = self.samples[wanted], theta.shape[1]
            matrix = np.broadcast_to(jacobian, (len(theta), width, width))[wanted]
            covariance = (
                matrix @ unpacked(solutions.triangle[samples], width) @ matrix.swapaxes(1, 2)
            )
            solutions.theta[samples], solutions.triangle[samples] = (
                theta[wanted],
                packed(covariance),
            )
        return wanted

    def _choose_signs(self, component: Component) -> None:
        """A width takes the sign of its start, or is positive. The height may turn with it."""
        for knob in component.widths:
            position = self.model.positions[knob.leaf]
            size = component.size if isinstance(component, Pulse) else None
            for leaves in ([knob.leaf], [knob.leaf, size]):
                signs = np.where(self.records.signal.flags([*leaves]), -1.0, 1.0)
                wrong = (self.theta[:, position] < 0) != (self.starts[position] < 0)
                if not wrong.any():
                    break
                wrong &= ~self._move(wrong, self.theta * signs, np.diag(signs))
            if knob.kind == "slope" and wrong.any():
                self._climb_again(wrong, self.theta * signs, component)

    def _climb_again(self, wanted: np.ndarray, theta: Floats, component: Component) -> None:
        """For a twin in which other parameters move too, as the baseline of a reversed step."""
        solutions, samples = self.solutions, self.samples[wanted]
        held = self.records.signal.flags([knob.leaf for knob in component.knobs])
        climbs = ascend(self.problem.select(wanted), theta[wanted], held, steps=50)
        same = abs(climbs.loglik - solutions.loglik[samples]) <= margin(climbs.loglik)
        same &= solutions.verdicts[samples] == OK
        solutions.theta[samples[same]] = climbs.theta[same]
        solutions.triangle[samples[same]] = climbs.covariance[same]

    def _choose_alias(self, tone: Tone) -> None:
        records, theta = self.records, self.theta
        low, high = records.remember((usual_box, tone), lambda: usual_box(records, tone))
        if not tone.leaves or np.count_nonzero((theta > low) & (theta < high)) == theta.size:
            return
        rate, *parts = function(self.model, tone.coordinates)(theta).T
        gains = np.array(parts[::2]) + 1j * np.array(parts[1::2])
        pending, origin = np.isfinite(rate), records.sampling(tone.time).first
        for mirror, shift in self._aliases(tone, rate):
            # An alias agrees with the tone at the first time, and so at all of them.
            turns = np.exp(-1j * origin * np.outer([line.ratio for line in tone.lines], shift))
            moved = np.where(mirror < 0, gains.conj(), gains) * turns
            twin = self._with_gains(tone, theta, mirror * rate + shift, moved)
            stays = (
                (abs(twin - theta) <= 1e-9 * abs(theta)).all(axis=1) & (shift == 0) & (mirror > 0)
            )
            pending &= ~stays
            if not pending.any():
                return
            jacobian = self._jacobian(tone, theta, twin, mirror, turns)
            pending &= ~self._move(pending, twin, jacobian)

    def _aliases(self, tone: Tone, rate: Floats) -> list[tuple[Floats, Floats]]:
        """The maps ±rate + shift that may give the same signal, the best for each sample first."""
        same = np.ones_like(rate), np.zeros_like(rate)
        if tone.frequency is None:
            return [same]
        records, theta = self.records, np.nan_to_num(self.theta[0], nan=1)
        sampling, position = records.sampling(tone.time), self.model.positions[tone.frequency]
        low, high = rate_bounds(records, tone, theta)
        goal = 0 if records.signal.is_complex else sampling.nyquist / 2
        if not np.isnan(self.starts[position]):
            theta[position] = self.starts[position]
            goal = function(self.model, (tone.rate,))(theta[None])[0, 0]
        elif not records.signal.is_complex:
            theta[position] = 1
            goal *= np.sign(function(self.model, (tone.rate,))(theta[None])[0, 0])
        goal, period = min(max(goal, low), high), 2 * sampling.nyquist * sampling.is_even
        options = [same]
        for mirror in (1,) if records.signal.is_complex else (1, -1):
            nearest = np.round((goal - mirror * rate) / (period or 1))
            options += [
                (mirror * same[0], (nearest + k) * period) for k in ((0, -1, 1) if period else (0,))
            ]
        mirrors, shifts = np.array(options).swapaxes(0, 1)
        rates = mirrors * rate + shifts
        misses = np.where((rates < low) | (rates > high), np.inf, abs(rates - goal))
        order = misses.argsort(axis=0, kind="stable")
        return list(zip(*(np.take_along_axis(x, order, 0) for x in (mirrors, shifts)), strict=True))

    def _with_gains(self, tone: Tone, theta: Floats, rate: Floats, gains: np.ndarray) -> Floats:
        """The parameters of a tone, with each line's sign and phase chosen."""
        aims = theta.copy()
        for line in tone.lines:
            if line.phase is not None:
                aims[:, self.model.positions[line.phase]] = self._phase_aim(line, rate)
        twins = [
            tone.placed(
                aims, rate, 0.0, *(x for gain in gains for x in (sign, gain.real, gain.imag))
            )
            for sign in (1.0, -1.0)
        ]
        for line in tone.lines:
            own = [self.model.positions[leaf] for leaf in line.leaves]
            lower, upper, starts = (
                self.problem.lower[:, own],
                self.problem.upper[:, own],
                self.starts[own],
            )
            broken = [((x[:, own] < lower) | (x[:, own] > upper)).sum(axis=1) for x in twins]
            # The start of the size decides, or else that of the phase.
            given = np.flatnonzero(~np.isnan(starts))[:1]
            misses = [abs(x[:, own] - starts)[:, given].sum(axis=1) for x in twins]
            flipped = np.where(broken[0] == broken[1], misses[1] < misses[0], broken[1] < broken[0])
            twins[0][:, own] = np.where(flipped[:, None], twins[1][:, own], twins[0][:, own])
        return twins[0]

    def _phase_aim(self, line: Line, rate: Floats) -> Floats:
        assert line.phase is not None
        k = self.model.positions[line.phase]
        low, high = self.problem.lower[:, k], self.problem.upper[:, k]
        turning = line.turn_rate if line.turn_rate else line.ratio * rate
        return _middle_of_turn(np.nan_to_num(self.starts[k]), np.pi / np.abs(turning), low, high)

    def _jacobian(
        self, tone: Tone, theta: Floats, twin: Floats, mirror: Floats, turns: np.ndarray
    ) -> Floats:
        """How the twin moves with the estimate, given that their rates and gains are tied."""
        leaves, width = [each.leaf for each in self.model.parameters], theta.shape[1]
        slopes = function(
            self.model, tuple(derivative(x, leaf) for x in tone.coordinates for leaf in leaves)
        )
        before, after = (
            np.nan_to_num(slopes(x).reshape(len(theta), -1, width)) for x in (theta, twin)
        )
        before[:, ::2] *= mirror[:, None, None]
        gains = (before[:, 1::2] + 1j * before[:, 2::2]) * turns.T[..., None]
        before[:, 1::2], before[:, 2::2] = gains.real, gains.imag
        own = self.records.signal.flags([*tone.leaves])
        # Rates and gains have different units, as have the parameters.
        rows = np.ones(after.shape[:2])
        rows[:, 1:] = np.linalg.norm(after[:, 1:, own], axis=2).max(axis=1, keepdims=True)
        columns = np.linalg.norm(after[..., own] / rows[..., None], axis=1, keepdims=True)
        scaled = np.nan_to_num(after[..., own] / rows[..., None] / columns)
        jacobian = np.tile(np.eye(width), (len(theta), 1, 1))
        change = np.linalg.pinv(scaled) @ ((before - after * ~own) / rows[..., None])
        jacobian[:, own] = change / columns.swapaxes(1, 2)
        return jacobian
