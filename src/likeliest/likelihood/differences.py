"""Derivatives of a Python function by central differences, in steps that follow its curvature."""

import math
from collections.abc import Callable

import numpy as np

from ..expression import pairs
from ..kernel import Floats


class Differences:
    def __init__(self, function: Callable[[Floats], float], low: Floats, high: Floats) -> None:
        self._function, self._low, self._high = function, low, high
        self._steps = np.zeros(len(low))  # each point begins with the last one's

    def jet(self, point: Floats) -> Floats:
        """The value, the gradient and the Hessian's lower triangle, good to the fourth order."""
        value, width = self._function(point), len(point)
        if not math.isfinite(value):
            return np.full(1 + width + len(pairs(width)), math.nan)
        steps = np.array([self._step(point, value, k) for k in range(width)])
        with np.errstate(all="ignore"):
            coarse, fine = (self._estimate(point, value, each) for each in (steps, steps / 2))
            return np.array([value, *(fine + (fine - coarse) / 3)])

    def has_corner(self, point: Floats, free: np.ndarray) -> bool:
        """Whether the curvature depends on the step, as it does at a kink or in noise."""
        value = self._function(point)
        steps = np.array([self._step(point, value, k) for k in range(len(point))])
        steps *= free
        own = [len(point) + k * (k + 3) // 2 for k in np.flatnonzero(steps)]
        with np.errstate(all="ignore"):
            coarse, fine = (self._estimate(point, value, x)[own] for x in (steps, steps / 4))
            return bool((abs(coarse - fine) * steps[steps > 0] ** 2 > 1e-4).any())

    def _both_sides(self, point: Floats, move: Floats) -> tuple[float, float]:
        return self._function(point + move), self._function(point - move)

    def _step(self, point: Floats, value: float, k: int) -> float:
        """About a twentieth of a standard error, within the bounds. 0 on a bound."""
        room = min(point[k] - self._low[k], self._high[k] - point[k]) / 20
        step = min(room, self._steps[k] or 1e-4 * abs(point[k]) or 1e-4)
        wanted, axis = max(2e-3, 1e-9 * abs(value)), np.arange(len(point)) == k
        for _ in range(12 if room else 0):
            bend = abs(sum(self._both_sides(point, step * axis)) - 2 * value)
            if wanted / 10 < bend < wanted * 10 or (step == room and bend < wanted):
                break
            growth = math.sqrt(wanted / bend) if bend else 100.0
            step = min(room, step * (min(growth, 100.0) if growth > 1e-3 else 1e-2))
        self._steps[k] = step
        return (point[k] + 2 * step) - point[k]

    def _estimate(self, point: Floats, value: float, steps: Floats) -> Floats:
        moves = np.diag(steps)
        up, down = np.array([self._both_sides(point, move) for move in moves]).reshape(-1, 2).T
        bends = (up - value) + (down - value)

        def mixed(i: int, j: int) -> float:
            if i == j:
                return bends[i]
            both = sum(self._both_sides(point, moves[i] + moves[j])) - 2 * value
            return (both - bends[i] - bends[j]) / 2

        hessian = [mixed(i, j) / steps[i] / steps[j] for i, j in pairs(len(point))]
        return np.array([*((up - down) / steps / 2), *hessian])
