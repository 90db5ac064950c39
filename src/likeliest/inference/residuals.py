"""Residuals that are standard normal if the model is right, whatever the model."""

import numpy as np

from ..expression import ONE
from ..fitting import Solution
from ..kernel import Floats
from .sampling.draws import blocks
from .sampling.empirical import value_range


def residuals(solution: Solution, seed: int | None = 0) -> Floats:
    """One for each row, whatever its weight; for complex data, a real and an imaginary column.

    They are Dunn and Smyth's: the normal quantile of the CDF at the value. A count or a censored
    row spans a range of the CDF, from which one point is drawn.
    """
    simplest = solution.simplest
    model, values, theta = simplest.problem.model, simplest.problem.values, simplest.theta
    rng = blocks(seed, values.table.rows, 1)[0].generator()
    if model.noise:
        parts = values.formulas(model.noise.innovations(model.response.recorded), theta)
        return parts.T if model.noise.is_complex else parts[0]
    from scipy.special import ndtri_exp

    distribution, (low, high) = model.distribution, value_range(model)
    is_point = model.response.is_exact is ONE and not distribution.discrete
    ends = [high] if is_point else [low - 1 if distribution.discrete else low, high]
    tails = [*map(distribution.log_at_most, ends), *map(distribution.log_above, ends)]
    logs = values.formulas(tails, theta).reshape(2, len(ends), -1)
    below, above = logs[:, 0]
    if not is_point:
        share = rng.uniform(2.0**-53, 1, values.table.rows)
        with np.errstate(invalid="ignore"):
            below, above = np.logaddexp(logs[:, 0] + np.log1p(-share), logs[:, 1] + np.log(share))
    # A value that the fit puts on the very end of its support is as far out as the n-th should be.
    outermost = -np.log(simplest.problem.sizes[0] + 1)
    smaller = np.minimum(below, above)
    depth = ndtri_exp(np.where(smaller == -np.inf, outermost, smaller))
    return np.where(below < above, depth, -depth)
