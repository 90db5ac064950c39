"""Venzon and Moolgavkar's iteration: Newton's method on an end itself, from the Wald end.

Each step finds the height, slope and curvature of the profile in the local quadratic model, and
goes to where that model meets the cut-off.
"""

import numpy as np

from ...fitting import Problem
from ...kernel import Floats
from .held import Target

_STEPS = 14
#: The last step is taken unseen. Below this change in log-likelihood, it is good to about 1e-6.
_LAST_STEP = 1e-2
_LAST_DECREMENT = 3e-5


def solve_ends(
    problem: Problem, target: Target, peak: Floats, shift: Floats, errors: Floats, cut: Floats
) -> Floats:
    """For each sample, the end in the direction of `shift`; or NaN, if it was not verified.

    `peak + shift` is the Wald end, and `errors` are the standard errors, 0 for fixed parameters.
    """
    size, ends = peak.shape[1], np.full(len(peak), np.nan)
    jobs, theta, safe = np.arange(len(peak)), peak + shift, peak
    fixed = np.flatnonzero(errors[0] == 0)
    # In units of standard errors: the curvature, bordered by the quantity's gradient.
    system, sides = np.zeros((len(peak), size + 1, size + 1)), np.zeros((len(peak), size + 1, 2))
    sides[:, size, 1] = 1
    scales, lower, upper = errors[:, None] * -errors[:, :, None], problem.lower, problem.upper
    for _ in range(_STEPS):
        loglik, score, hessian = problem.jets(theta)
        value, gradient, bend = target.jets(theta)
        sides[:, :size, 0] = score = score * errors
        system[:, size, :size] = system[:, :size, size] = gradient = gradient * errors
        if bend is not None:
            multiplier = np.vecdot(score, gradient) / np.vecdot(gradient, gradient)
            hessian[:, target.used[:, None], target.used] -= multiplier[:, None, None] * bend
        np.multiply(hessian, scales, out=system[:, :size, :size])
        if len(fixed):
            system[:, fixed] = system[:, :, fixed] = sides[:, fixed] = score[:, fixed] = 0
            system[:, fixed, fixed] = 1
        solved = _solve(system, sides)
        settle, along = solved[:, :size, 0], solved[:, :size, 1]
        slope, curvature = solved[:, size, 0], solved[:, size, 1]
        decrement = np.vecdot(score, settle)
        excess = 2 * (loglik - cut) + decrement
        root = np.sqrt(np.maximum(slope * slope - curvature * excess, 0))
        move = -excess / (slope + np.copysign(root, slope))
        step = (settle + move[:, None] * along) * errors
        is_sound = ((lower <= theta) & (theta <= upper) & np.isfinite(step)).all(axis=1)
        done = is_sound & (abs(excess) < _LAST_STEP) & (abs(decrement) < _LAST_DECREMENT)
        if is_sound.all():
            theta, safe = theta + step, theta
        else:
            safe = np.where(is_sound[:, None], theta, safe)
            theta = np.where(is_sound[:, None], theta + step, (theta + safe) / 2)
        if not done.any():
            continue
        # The profile must fall outward, near the Wald end, at a maximum over all else.
        wald = np.vecdot(gradient, np.where(errors > 0, shift / errors, 0))
        is_near = ((theta - peak) ** 2 <= 400 * errors**2).all(axis=1)
        good = (
            done & is_near & (slope * wald < 0) & (lower <= theta).all(1) & (theta <= upper).all(1)
        )
        good[good] = _is_maximum(system[good])
        ends[jobs[good]] = (value + move)[good]
        if done.all():
            break
        problem, left = problem.select(np.flatnonzero(~done)), ~done
        jobs, theta, safe, peak, shift, errors, cut, system, sides, scales, lower, upper = (
            each[left]
            for each in (jobs, theta, safe, peak, shift, errors, cut, system, sides, scales, lower, upper)
        )  # fmt: skip
    return ends


def _solve(system: Floats, sides: Floats) -> Floats:
    try:
        return np.linalg.solve(system, sides)
    except np.linalg.LinAlgError:  # one singular sample must not stop the others
        system[np.linalg.slogdet(system).sign == 0] = np.nan
        return np.linalg.solve(system, sides)


def _is_maximum(system: Floats) -> np.ndarray:
    """The border brings one negative eigenvalue. A second is a direction in which to rise."""
    border = system[:, -1] / np.sqrt(np.vecdot(system[:, -1], system[:, -1]))[:, None]
    system[:, -1] = system[:, :, -1] = border
    return np.linalg.eigvalsh(system)[:, 1] > 0
