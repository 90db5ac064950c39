"""Maxima at a kink: by rounding it off less and less, or where it is a median, directly."""

from dataclasses import replace

import numpy as np

from ..kernel import Floats
from ..likelihood.kinks import median_parameter
from .climbs import Climbs, margin, on_diagonal, packed
from .problem import Problem

#: The softness of each climb after the first, as a share of the last one's.
_SHRINKING = (0.1, 0.1, 0.1, 0.03, 0.03, 0.01, 0.01, 0.01)


def ascend(
    problem: Problem,
    starts: Floats | None = None,
    held: np.ndarray | None = None,
    steps: int | None = None,
    rough: bool = False,
    earlier: Climbs | None = None,
) -> Climbs:
    """Climb, on a smooth likelihood or a kinked one."""
    if not problem.likelihood.is_kinked:
        return problem.climb(starts, held, steps, rough=rough, earlier=earlier)
    if is_at_the_median(problem):
        return _at_the_median(problem, starts)
    climbs = softened(problem, 0.3).climb(starts, held, steps)
    if rough:
        return climbs
    verified, share = climbs.found, 0.3
    theta, loglik = climbs.highest, np.full(problem.count, -np.inf)
    hessian = np.zeros((*theta.shape, theta.shape[1]))
    for stage, shrinking in enumerate(_SHRINKING):
        share *= shrinking
        reached = climbs.height > -np.inf
        onward = np.where(reached[:, None], climbs.highest, np.nan)
        climbs, before = softened(problem, share).climb(onward), climbs
        lost = climbs.height == -np.inf  # as on reaching a bound
        climbs.table[lost] = before.table[lost]
        # Where the top is flat, as between two middle values, the curvature soon rounds to 0,
        # and a later stage may step off it.
        verified = climbs.found if stage < 2 else verified | climbs.found
        if stage >= 4:
            value, _, bend = problem.jets(climbs.highest)
            higher = value + 1e-4 * margin(value) >= loglik
            theta[higher], loglik[higher] = climbs.highest[higher], value[higher]
            hessian[higher] = bend[higher]
    climbs.stray[:], climbs.stray_loglik[:], climbs.loglik[:] = theta, loglik, -np.inf
    for sample in np.flatnonzero(verified & (loglik > -np.inf)):
        free = problem.lower[sample] < problem.upper[sample]
        if (triangle := covariance_from(hessian[sample], free)) is not None:
            climbs.theta[sample], climbs.covariance[sample] = theta[sample], triangle
            climbs.loglik[sample], climbs.stray_loglik[sample] = loglik[sample], -np.inf
    return climbs


def covariance_from(hessian: Floats, free: np.ndarray) -> Floats | None:
    """The packed inverse of the information on the free parameters, if it is positive definite."""
    covariance, own = np.zeros_like(hessian), np.ix_(free, free)
    try:
        root = np.linalg.inv(np.linalg.cholesky(-hessian[own]))
    except np.linalg.LinAlgError:
        return None
    covariance[own] = root.T @ root
    return packed(covariance)


def softened(problem: Problem, share: float) -> Problem:
    soft = replace(problem, survey=problem.survey.copy())
    soft.statistics[:, 0] *= share
    return soft


def is_at_the_median(problem: Problem) -> bool:
    """Whether one parameter's estimate is the median, whatever the others are."""
    if (position := median_parameter(problem.model)) is None or not problem.has_all_rows:
        return False
    return bool(problem.upper[0, position] == np.inf and problem.lower[0, position] == -np.inf)


def _at_the_median(problem: Problem, starts: Floats | None) -> Climbs:
    position = median_parameter(problem.model)
    assert position is not None
    x, weights = problem.values.column(problem.model.response.recorded), problem.weights
    medians = [
        median(x[first:last], None if weights is None else weights[first:last])
        for first, last in problem.rows.spans.tolist()
    ]
    held = np.arange(problem.likelihood.width) == position
    climbs = softened(problem, 1e-13).holding(held, np.outer(medians, held)).climb(starts)
    curvature = problem.jets(climbs.highest)[2][:, position, position]
    with np.errstate(divide="ignore"):
        climbs.covariance[:, on_diagonal(position)] = -1 / curvature
    return climbs


def median(x: Floats, weights: Floats | None) -> float:
    """Midway between the two middle values, where the weight is evenly split."""
    if weights is None:
        middle = len(x) // 2
        x = np.partition(x, middle)
        return x[middle] if len(x) % 2 else (x[:middle].max() + x[middle]) / 2
    order = np.argsort(x)
    mass = weights[order].cumsum()
    return (
        x[order[mass.searchsorted(mass[-1] / 2)]]
        + x[order[mass.searchsorted(mass[-1] / 2, "right")]]
    ) / 2
