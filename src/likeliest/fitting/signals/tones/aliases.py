"""The other parameters that give a tone the same values, and which of them are preferred."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ....expression import Expr, derivative
from ....kernel import Floats
from ..anatomy.functions import values_at
from ..anatomy.tone import Line, Tone
from ..records import Records
from .band import rate_bounds


def usual_box(records: Records, tone: Tone) -> tuple[Floats, Floats]:
    """The corners of a box in which a tone is already as it should be reported."""
    problem, positions = records.problem, records.model.positions
    own = records.signal.flags([*tone.leaves])
    low, high = np.where(own, problem.lower[0], -np.inf), np.where(own, problem.upper[0], np.inf)
    is_delayed = any(x.phase is not None and not x.turn_rate for x in tone.lines)
    if is_delayed or len(tone.rate.inputs) > 1:
        return high, low
    starts, ranges = problem.request.values, list[tuple[Expr, Any, Any]]()
    for line in tone.lines:
        if line.phase is None or not line.turn_rate:
            continue
        half, k = np.pi / abs(line.turn_rate), positions[line.phase]
        middle = _middle_of_turn(np.nan_to_num(starts[k]), half, low[k], high[k])
        ranges.append((line.phase, middle - half, middle + half))
        if line.size is None:
            continue
        if np.isnan(size := starts[positions[line.size]]) and not np.isnan(starts[k]):
            ranges.append((line.phase, starts[k] - half / 2, starts[k] + half / 2))
        else:
            ranges.append((line.size, -np.inf, 0) if size < 0 else (line.size, 0, np.inf))
    if tone.frequency is not None:
        nyquist, k = records.sampling(tone.time).nyquist, positions[tone.frequency]
        goal = np.nan_to_num(tone.rates(starts[None])[0])
        if records.signal.is_complex:
            rates = goal + np.array([-nyquist, nyquist])
        else:
            rates = (goal // nyquist + np.arange(2)) * nyquist
        gains = [1.0, 1.0, 0.0] * len(tone.lines)
        ends = tone.placed(np.ones((2, len(own))), rates, 0.0, *gains)[:, k]
        ranges.append((tone.frequency, ends.min(), ends.max()))
    for leaf, bottom, top in ranges:
        k = positions[leaf]
        low[k], high[k] = max(low[k], bottom), min(high[k], top)
    return low, high


def _middle_of_turn(start: ArrayLike, half: ArrayLike, low: Floats, high: Floats) -> Floats:
    """That of the turn in which a phase is reported: within its bounds, and around its start."""
    half = np.minimum(half, (high - low) / 2)
    return np.clip(start, low + half, high - half)


class Aliases:
    def __init__(self, records: Records) -> None:
        self.records, self.model, self.problem = records, records.model, records.problem
        self.starts = np.where(self.problem.request.is_fixed, np.nan, self.problem.request.values)

    def maps(self, tone: Tone, theta: Floats, rate: Floats) -> list[tuple[Floats, Floats]]:
        """The maps ±rate + shift that may give the same signal, the best for each sample first."""
        same = np.ones_like(rate), np.zeros_like(rate)
        if tone.frequency is None:
            return [same]
        records, theta = self.records, np.nan_to_num(theta[0], nan=1)
        sampling, position = records.sampling(tone.time), self.model.positions[tone.frequency]
        low, high = rate_bounds(records, tone, theta)
        goal = 0 if records.signal.is_complex else sampling.nyquist / 2
        if not np.isnan(self.starts[position]):
            theta[position] = self.starts[position]
            goal = tone.rates(theta[None])[0]
        elif not records.signal.is_complex:
            theta[position] = 1
            goal *= np.sign(tone.rates(theta[None])[0])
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

    def with_gains(self, tone: Tone, theta: Floats, rate: Floats, gains: np.ndarray) -> Floats:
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

    def jacobian(
        self, tone: Tone, theta: Floats, twin: Floats, mirror: Floats, turns: np.ndarray
    ) -> Floats:
        """How the twin moves with the estimate, given that their rates and gains are tied."""
        leaves, width = [each.leaf for each in self.model.parameters], theta.shape[1]
        slopes = [derivative(x, leaf) for x in tone.coordinates for leaf in leaves]
        before, after = (
            np.nan_to_num(values_at(self.model, x, *slopes).T.reshape(len(theta), -1, width))
            for x in (theta, twin)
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
