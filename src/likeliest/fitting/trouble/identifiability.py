"""Parameters that the data cannot tell apart."""

import numpy as np

from ...errors import FitError, listing
from ...kernel import Floats
from ...likelihood.row import attained_ends
from ...model.leaves import is_factor
from ...model.wrappers import Mixture
from ..problem import Problem
from ..scores import row_scores
from ..starts.scatter import perturbed_starts


def unidentified(problem: Problem) -> FitError | None:
    """Look for a direction in which no row's likelihood changes, at points in general position."""
    free = np.flatnonzero(problem.lower[0] < problem.upper[0])
    # Scores do not see an end of the support that the data pin.
    if not len(free) or attained_ends(problem.model.family):
        return None
    directions = []
    for theta in _general_points(problem):
        direction = _null_direction(row_scores(problem, theta)[problem.counted][:, free])
        if direction is None:
            return None
        directions += [direction] if direction.any() else []
    if not directions:
        return None
    involved = free[np.min(directions, axis=0) > 1e-5]
    names = listing(problem.model.names[k] for k in involved)
    if problem.model.factors and (thin := _thin_level(problem, involved)):
        cause = f"the level of `{thin}` has too few rows, so the data cannot tell {names} apart"
    elif problem.sizes[0] < len(free):
        cause = f"{problem.sizes[0]:g} rows are too few for {len(free)} parameters"
    elif len(involved) == 1:
        cause = f"a small change in {names} changes the likelihood of no row"
    else:
        cause = f"the data cannot tell {names} apart"
        if problem.model.covariates:
            cause += ", as when columns are collinear or share a huge offset"
    return FitError(
        f"The parameters are not identifiable: {cause}. Fix one of them, or simplify the model."
    )


def _thin_level(problem: Problem, positions: np.ndarray) -> str | None:
    """One of these parameters whose level has at most one row that counts."""
    for leaf in filter(is_factor, problem.model.positions):
        rows = np.bincount(
            problem.values.level_positions(leaf)[problem.counted],
            minlength=len(problem.model.names),
        )
        for k, parameter in enumerate(problem.model.parameters):
            if parameter.leaf is leaf and (rows[k] == 0 or (rows[k] == 1 and k in positions)):
                return parameter.name
    return None


def _general_points(problem: Problem) -> Floats:
    """Near the start, where 0 and 1 do not hide a parameter's effect."""
    from .. import signals

    start, moved = problem.starts[0, 0], perturbed_starts(problem)[0, :2]
    if not problem.likelihood.is_curved and not isinstance(problem.model.family, Mixture):
        moved = np.where(start == 0, 0, moved)  # a slope of any size could saturate a link
    lower, upper = problem.lower[0], problem.upper[0]
    with np.errstate(invalid="ignore"):
        points = signals.spread_out(problem, start + 0.1 * (moved - start))
    return np.where(lower < upper, points, lower)


def _null_direction(scores: Floats) -> Floats | None:
    """Each parameter's share in the null space, if any. All 0 where the scores are not finite."""
    if isinstance(scores, np.ndarray):
        if not np.isfinite(scores).all():
            return np.zeros(scores.shape[1])
        scores = scores / np.maximum(abs(scores).max(axis=0), 1e-300)
        # Rows count alike, however well the point happens to fit them.
        scores /= np.maximum(abs(scores).max(axis=1, keepdims=True), 1e-300)
        padded = np.pad(scores, ((0, max(0, scores.shape[1] - len(scores))), (0, 0)))
        _, sizes, directions = np.linalg.svd(np.linalg.qr(padded, mode="r"))
        null = directions[sizes <= 1e-13 * sizes[0]]
    else:
        gram = (scores.T @ scores).toarray()
        if not np.isfinite(gram).all():
            return np.zeros(len(gram))
        scale = np.maximum(np.sqrt(np.diag(gram)), 1e-150)
        sizes, directions = np.linalg.eigh(gram / scale / scale[:, None])
        null = directions.T[sizes <= 1e-14 * sizes[-1]]
    return np.linalg.norm(null, axis=0) if len(null) else None
