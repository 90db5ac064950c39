"""Moving estimates to others that give the same distribution."""

import numpy as np

from ...kernel import Floats
from ..climbs import packed, unpacked
from ..solutions import Solutions


def wrap_angles(solutions: Solutions) -> None:
    """Into (-π, π], for a period of 2π."""
    problem = solutions.problem
    for k, each in enumerate(problem.model.parameters):
        if (
            each.period
            and each.low == -np.inf
            and each.high == np.inf
            and not problem.request.is_fixed[k]
        ):
            angles = solutions.theta[:, k]
            angles -= each.period * np.ceil(angles / each.period - 0.5)


def transform(
    solutions: Solutions, samples: np.ndarray, matrix: Floats, shift: Floats | float = 0.0
) -> None:
    """Move some samples' estimates to `matrix @ theta + shift`, and their covariances with them."""
    solutions.theta[samples] = solutions.theta[samples] @ matrix.T + shift
    covariance = unpacked(solutions.triangle[samples], len(matrix))
    solutions.triangle[samples] = packed(matrix @ covariance @ matrix.T)
