"""Maxima at a kink, by rounding it off less and less."""

from dataclasses import replace

import numpy as np

from ..kernel import Floats
from .climbs import Climbs, margin, packed
from .problem import Problem


def ascend(
    problem: Problem,
    starts: Floats | None = None,
    held: np.ndarray | None = None,
    steps: int | None = None,
    rough: bool = False,
) -> Climbs:
    """Climb, on a smooth likelihood or a kinked one."""
    if not problem.likelihood.is_kinked:
        return problem.climb(starts, held, steps, rough=rough)
    soft = replace(problem, survey=problem.survey.copy())
    soft.statistics[:, 0] *= 0.3
    climbs = soft.climb(starts, held, steps)
    verified = climbs.found
    theta, loglik = climbs.highest, np.full(problem.count, -np.inf)
    hessian = np.zeros((*theta.shape, theta.shape[1]))
    for stage in range(10):
        soft.statistics[:, 0] *= 0.1
        reached = np.maximum(climbs.loglik, climbs.stray_loglik) > -np.inf
        climbs, before = soft.climb(np.where(reached[:, None], climbs.highest, np.nan)), climbs
        lost = np.maximum(climbs.loglik, climbs.stray_loglik) == -np.inf  # as on reaching a bound
        climbs.table[lost] = before.table[lost]
        # Where the top is flat, as between two middle values, the curvature soon rounds to 0,
        # and a later stage may step off it.
        verified = climbs.found if stage < 2 else verified | climbs.found
        if stage in (3, 5, 7, 9):
            value, _, bend = problem.jets(climbs.highest)
            higher = value + 1e-4 * margin(value) >= loglik
            theta[higher], loglik[higher] = climbs.highest[higher], value[higher]
            hessian[higher] = bend[higher]
    climbs.stray[:], climbs.stray_loglik[:], climbs.loglik[:] = theta, loglik, -np.inf
    for sample in np.flatnonzero(verified & (loglik > -np.inf)):
        free = problem.lower[sample] < problem.upper[sample]
        covariance, information = (
            np.zeros_like(hessian[sample]),
            -hessian[sample][np.ix_(free, free)],
        )
        try:
            np.linalg.cholesky(information)
        except np.linalg.LinAlgError:
            continue
        covariance[np.ix_(free, free)] = np.linalg.inv(information)
        climbs.theta[sample], climbs.covariance[sample] = theta[sample], packed(covariance)
        climbs.loglik[sample], climbs.stray_loglik[sample] = loglik[sample], -np.inf
    return climbs
