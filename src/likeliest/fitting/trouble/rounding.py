"""A curve through data with no noise: residuals at the level of rounding are still a fit."""

import numpy as np

from ...kernel import Floats
from ..climbs import Climbs
from ..ladder import covariance_from
from ..problem import Problem
from ..scores import row_loglik


def is_exact_fit(problem: Problem, theta: Floats) -> bool:
    """Whether one sample's density is that of noise as small as the response's last digits."""
    model = problem.model
    if model.distribution.discrete or not model.covariates:
        return False
    size = max(
        abs(problem.values.column(x)).max() for x in model.response.recorded.inputs if x.per_row
    )
    parts = 2 if model.noise and model.noise.is_complex else 1
    typical = np.median(problem.values.formulas([row_loglik(model)], theta))
    return bool(typical > -parts * np.log(1e-13 * size + 1e-300))


def climb_on_rounding(problem: Problem, theta: Floats) -> Climbs | None:
    """Hold the curve, which no step can improve, and fit the noise that rounding leaves."""
    curve = problem.likelihood.in_curve
    # If round numbers leave no residual at all, there is no maximum.
    sizes = np.where(abs(theta) > 1e-12 * abs(theta[curve]).max(), theta, 0)
    for point in (np.array([float(f"{value:.12g}") for value in sizes]), theta):
        climbs = problem.holding(curve, point[None]).climb()
        if not climbs.found[0]:
            return None
    free = problem.lower[0] < problem.upper[0]
    hessian = problem.jets(climbs.theta)[2][0] * (curve == curve[:, None])
    if (triangle := covariance_from(hessian, free)) is None:
        return None
    climbs.covariance[0] = triangle
    return climbs
