"""Maxima at a kink, by rounding it off less and less."""

from dataclasses import replace

import numpy as np

from ..kernel import Floats
from .climbs import Climbs, packed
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
    for stage in range(10):
        soft.statistics[:, 0] *= 0.1
        reached = np.maximum(climbs.loglik, climbs.stray_loglik) > -np.inf
        climbs = soft.climb(np.where(reached[:, None], climbs.highest, np.nan))
        # Where the top is flat, as between two middle values, the curvature soon rounds to 0.
        verified = climbs.found if stage < 2 else verified | climbs.found
    theta = climbs.highest
    loglik, _, hessian = problem.jets(theta)
    for sample in np.flatnonzero(verified):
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
