"""A maximum at a corner, by climbs that round the corners off less and less."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..kernel import Floats
from ..likelihood.kinks import WIDENING, has_tangled_corners
from ..likelihood.row import has_barrier
from .climbs import Climbs, margin, packed
from .problem import Problem
from .scores import score_products

#: Softness, as a share of a row's mean distance from its corner at the start.
BROAD, _RUNGS = 0.3, (3e-2, 3e-3, 3e-4, 1e-5, 3e-7, 3e-9, 3e-11, 3e-13)
#: A strict maximum counts from the first of these on, and its place from the second.
_TELLING, SHARP = 3e-3, 3e-7


class Top(NamedTuple):
    """For each sample, a point with its exact log-likelihood and its expected curvature."""

    theta: Floats
    loglik: Floats
    score: Floats
    hessian: Floats

    @classmethod
    def at(cls, problem: Problem, theta: Floats) -> "Top":
        loglik, score, hessian = problem.jets(theta)
        return cls(theta.copy(), np.fmax(loglik, -np.inf), score, hessian)

    def unless_below(self, other: "Top | None") -> "Top":
        if other and (fell := self.loglik + 1e-4 * margin(self.loglik) < other.loglik).any():
            for own, higher in zip(self, other, strict=True):
                own[fell] = higher[fell]
        return self


def softened(problem: Problem, share: float) -> Problem:
    soft = replace(problem, survey=problem.survey.copy())
    soft.statistics[:, 0] *= share
    return soft


def sharpen(problem: Problem, climbs: Climbs, share: float) -> tuple[Climbs, Top, np.ndarray]:
    """Go on from `climbs`, at each softness below `share`.

    Returns the last climbs, the highest point, and whether a strict maximum was met on the way.
    Each sample ends as it would alone.
    """
    soft, lower, upper = softened(problem, 1), problem.lower, problem.upper
    softness, unit = soft.statistics[:, 0], problem.statistics[:, 0]
    foresees = not has_barrier(problem.model)  # there, a step too far leaves the support
    shares = [x for x in _RUNGS if x < share or x <= SHARP]
    theta = starts = np.where((climbs.height > -np.inf)[:, None], climbs.highest, np.nan)
    top, (verified, is_done) = None, np.zeros((2, problem.count), bool)
    for rung, (share, sharper) in enumerate(zip(shares, [*shares[1:], 0], strict=True)):
        softness[:] = unit * share
        earlier, before = climbs, theta
        climbs = _climb_rung(soft, starts, verified, share <= _TELLING)
        theta, found = climbs.theta, climbs.found
        if np.count_nonzero(found) < problem.count:
            lost = climbs.height == -np.inf  # as on reaching a bound, or with no start
            climbs.table[lost] = earlier.table[lost]
            theta = np.where(lost[:, None], before, climbs.highest)
        verified |= found & (share <= _TELLING)
        starts = theta
        if foresees and rung:  # a top at a corner moves in proportion to the softness
            ahead = theta + (theta - before) * ((share - sharper) / (shares[rung - 1] - share))
            starts = np.where((lower < ahead) & (ahead < upper), ahead, theta)
        if share == SHARP and foresees:
            # Rows on their corners, of which ties make many, here have the slopes that balance.
            softness *= -1 / WIDENING
            balanced = found, soft.jets(theta, soft.statistics)[2]
        if share <= SHARP:
            # Where the top is flat, as between two middle values, the curvature soon rounds to 0,
            # and a climb may step off it.
            top = Top.at(problem, np.where(is_done[:, None], np.nan, starts)).unless_below(top)
            if foresees and share < SHARP:
                is_done |= _is_level(top.loglik, climbs.height)
            if is_done.all():
                break
            starts = np.where(is_done[:, None], np.nan, top.theta)
    assert top is not None
    if foresees:
        np.copyto(top.hessian, balanced[1], where=balanced[0][:, None, None])
    return climbs, top, verified


def _climb_rung(soft: Problem, starts: Floats, verified: np.ndarray, is_close: bool) -> Climbs:
    """Sharp corners dwarf the other curvature, which has nothing more to prove once `verified`."""
    climbs = soft.climb(starts, pivot=1e-14 if verified.any() else 1e-11, is_close=is_close)
    if verified.any() and len(others := np.flatnonzero(~verified)):
        climbs.table[others] = soft.select(others).climb(starts[others], is_close=is_close).table
    return climbs


def _is_level(exact: Floats, rounded: Floats) -> np.ndarray:
    """Whether the rounding makes so little difference that the rest can be foreseen."""
    return ~(np.minimum(exact, rounded) + 0.3 * margin(exact) < np.maximum(exact, rounded))


def ended_at(problem: Problem, climbs: Climbs, top: Top, verified: np.ndarray) -> Climbs:
    """The climbs, moved to `top`. That is a maximum if `verified` and curved as one."""
    climbs.stray[:], climbs.stray_loglik[:], climbs.loglik[:] = top.theta, top.loglik, -np.inf
    free = problem.lower < problem.upper
    for sample in (verified & (top.loglik > -np.inf)).nonzero()[0].tolist():
        hessian = top.hessian[sample]
        if has_tangled_corners(problem.model):
            hessian = -score_products(problem.alone(sample), top.theta[sample])
        if (triangle := covariance_from(hessian, free[sample])) is not None:
            climbs.theta[sample], climbs.covariance[sample] = top.theta[sample], triangle
            climbs.loglik[sample], climbs.stray_loglik[sample] = top.loglik[sample], -np.inf
    return climbs


def covariance_from(hessian: Floats, free: np.ndarray) -> Floats | None:
    """The packed inverse of the information on the free parameters, if it is positive definite."""
    covariance, own = np.zeros(hessian.shape), ... if free.all() else np.ix_(free, free)
    try:
        root = np.linalg.inv(np.linalg.cholesky(-hessian[own]))
    except np.linalg.LinAlgError:
        return None
    covariance[own] = root.T @ root
    return packed(covariance)
