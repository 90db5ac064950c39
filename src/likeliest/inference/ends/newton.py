"""Venzon and Moolgavkar's iteration: Newton's method on an end itself, from the Wald end.

Each step finds the height, slope and curvature of the profile in the local quadratic model, and
goes to where that model meets the cut-off.
"""

import math

import numpy as np

from ...fitting import Problem
from ...kernel import Floats
from ..quantities import Quantity

_STEPS = 14
#: The last step is taken unseen. Below this change in log-likelihood, it is good to about 1e-6.
_LAST_STEP = 1e-2
#: What the other parameters have left to gain counts so many times as much.
_DECREMENT_WEIGHT = 100
#: In standard errors. Farther off, the iteration may have jumped to another peak.
_FARTHEST = 20


def solve_ends(
    problem: Problem, quantity: Quantity, centre: Floats, peak: Floats,
    shift: Floats, errors: Floats, side: Floats, cut: Floats,
) -> Floats:  # fmt: skip
    """For each sample, the end on its `side`, -1 or 1; or NaN, if it was not verified.

    The quantity is `centre` at the `peak`, and `peak + shift` is the Wald end. `errors` are the
    standard errors, 0 for fixed parameters.
    """
    (count, size), (fixed,) = peak.shape, problem.request.is_fixed.nonzero()
    jobs, ends, theta, safe = np.arange(count), np.full(count, np.nan), peak + shift, peak
    # In units of standard errors: the curvature, bordered by the quantity's gradient.
    system, sides = np.zeros((count, size + 1, size + 1)), np.zeros((count, size + 1, 2))
    sides[:, size, 1], scales = 1, errors[:, None] * -errors[:, :, None]
    for step_number in range(_STEPS):
        loglik, score, hessian = problem.jets(theta)
        sides[:, :size, 0] = score = score * errors
        if quantity.position is None or not step_number:
            value, gradient, bend = quantity.jets(theta)
            system[:, size, :size] = system[:, :size, size] = border = gradient * errors
        if bend is not None:
            multiplier = np.vecdot(score, border) / np.vecdot(border, border)
            hessian[:, quantity.used[:, None], quantity.used] -= multiplier[:, None, None] * bend
        np.multiply(hessian, scales, out=system[:, :size, :size])
        if len(fixed):
            system[:, fixed] = system[:, :, fixed] = sides[:, fixed] = score[:, fixed] = 0
            system[:, fixed, fixed] = 1
        solved = _solve(system, sides)
        settle, along, (slope, curvature) = solved[:, :-1, 0], solved[:, :-1, 1], solved[:, -1].T
        decrement = np.vecdot(score, settle)
        excess = 2 * (loglik - cut) + decrement
        move = excess / (side * np.sqrt(np.maximum(slope * slope - curvature * excess, 0)) - slope)
        after = theta + (settle + move[:, None] * along) * errors
        if math.isfinite(move.sum()):
            theta, safe = after, theta
        else:  # back toward the last point that had a likelihood
            sound = np.isfinite(move)[:, None]
            theta, safe = np.where(sound, after, (theta + safe) / 2), np.where(sound, theta, safe)
        done = np.maximum(abs(excess), _DECREMENT_WEIGHT * abs(decrement)) < _LAST_STEP
        if not (finished := np.count_nonzero(done)) or (finished < count == 2 and step_number < 5):
            continue
        # The profile must fall outward, not far from the Wald end, at a maximum over all else.
        room = np.minimum(theta - problem.lower, problem.upper - theta)
        good = done & (np.minimum(room, _FARTHEST * errors - abs(theta - peak)).min(axis=1) >= 0)
        good &= slope * side < 0
        reached = value + move if quantity.position is None else theta[:, quantity.position]
        if quantity.position is None:  # not beyond a fold or a pole of the quantity
            outward = np.minimum(np.vecdot(gradient, shift) * side, (reached - centre[jobs]) * side)
            good &= outward > 0
        good[good] = _is_maximum(system[good])
        ends[jobs[good]] = reached[good]
        if finished == len(jobs):
            break
        (left,) = (~done).nonzero()
        problem, state = problem.select(left), (theta, safe, peak, shift, errors, side, cut, scales)
        theta, safe, peak, shift, errors, side, cut, scales = (each[left] for each in state)
        jobs, system, sides = jobs[left], system[left], sides[left]
    return ends


def _solve(system: Floats, sides: Floats) -> np.ndarray:
    try:
        return np.linalg.solve(system, sides)
    except np.linalg.LinAlgError:  # one singular sample must not stop the others
        system[np.linalg.slogdet(system).sign == 0] = np.nan
        return np.linalg.solve(system, sides)


def _is_maximum(system: Floats) -> np.ndarray:
    """The border brings one negative eigenvalue. A second is a direction in which to rise."""
    border = system[:, -1]
    system[:, -1] = border / np.sqrt(np.vecdot(border, border))[:, None]
    return np.linalg.eigvalsh(system, "L")[:, 1] > 0
