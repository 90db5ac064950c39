"""Whether one fit is a special case of another, whatever the two call their parameters.

It is if some parameters of the larger model give every row the simpler fit's log-likelihood.
Where those lie tells whether the null is on an edge, and whether it leaves some unidentified.
"""

import numpy as np

from ...errors import DataError, ModelError, listing
from ...fitting import Problem, Solution
from ...fitting.scores import row_loglik, row_scores
from ...kernel import Floats
from ...special.complex import real_and_imaginary
from ..ends.region import limit_solutions
from ..sampling.empirical import value_range

_STEPS = 200


def require_same_data(larger: Problem, simpler: Problem) -> None:
    one, other = _records(larger), _records(simpler)
    if one.shape != other.shape or not np.allclose(one, other, rtol=1e-12, atol=0, equal_nan=True):
        rows = larger.table.rows, simpler.table.rows
        how = "responses, censoring or weights" if rows[0] == rows[1] else "numbers of rows"
        raise DataError(f"The two fits are not of the same data: their {how} differ.")
    if larger.model.distribution.discrete != simpler.model.distribution.discrete:
        raise ModelError("A model of counts and a density are not nested.")


def _records(problem: Problem) -> Floats:
    parts = [part for end in value_range(problem.model) for part in real_and_imaginary(end)]
    weights = np.ones(problem.table.rows) if problem.weights is None else problem.weights
    return np.vstack([problem.values.formulas(parts), weights])[:, weights > 0]


def edges_of_null(larger: Solution, simpler: Solution) -> int:
    """How many of the restrictions that lead to the simpler model lie on an edge."""
    null = simpler.simplest
    with np.errstate(all="ignore"):
        found = _edges_to(larger, _logliks(null.problem, null.theta))
    if found is None:
        raise ModelError(
            f"`{simpler.problem.model.text}` is not a regular special case of "
            f"`{larger.problem.model.text}`, so no chi-square holds for their ratio. Compare their "
            "AIC, or if some values of the parameters lead to it, test those."
        )
    return max(found - len(simpler.verdict.pinned) - (simpler.verdict.limit is not None), 0)


def _edges_to(larger: Solution, wanted: Floats) -> int | None:
    problem = larger.problem
    for _, solved in limit_solutions(problem):
        edge = solved[0]
        is_regular = edge.verdict.status != "failed" and not edge.verdict.irregular
        if is_regular and (found := _edges_to(edge, wanted)) is not None:
            return found + 1
    starts = [larger.theta] if larger.verdict.limit is None else []
    for start in [*starts, *problem.with_starts().starts[0, :3]]:
        if (theta := _match(problem, start, wanted)) is not None:
            free = ~problem.request.is_fixed
            _require_identified(problem, theta, start, free)
            near = 1e-7 * abs(start - theta)
            on_bound = (theta - problem.lower[0] <= near) | (problem.upper[0] - theta <= near)
            return int((on_bound & free).sum())
    return None


def _logliks(problem: Problem, theta: Floats) -> Floats:
    return problem.values.formulas([row_loglik(problem.model)], theta)[0][problem.counted]


def _normal_equations(problem: Problem, theta: Floats, gaps: Floats) -> tuple[Floats, Floats]:
    scores = row_scores(problem, theta)[np.flatnonzero(problem.counted)]
    square = scores.T @ scores
    return square if isinstance(square, np.ndarray) else square.toarray(), scores.T @ gaps


def _match(problem: Problem, theta: Floats, wanted: Floats) -> Floats | None:
    """Levenberg and Marquardt's least squares on the rows' log-likelihoods, within the bounds."""
    lower, upper = problem.lower[0], problem.upper[0]
    theta, damping = theta.clip(lower, upper), 1e-3
    gaps = wanted - _logliks(problem, theta)
    for _ in range(_STEPS):
        if (abs(gaps) <= 1e-11 * (1 + abs(wanted))).all() or not np.isfinite(gaps).all():
            break
        square, pull = _normal_equations(problem, theta, gaps)
        blocked = ((theta <= lower) & (pull <= 0)) | ((theta >= upper) & (pull >= 0))
        moving = np.flatnonzero(~blocked & (square.diagonal() > 0))
        square, before = square[np.ix_(moving, moving)], gaps @ gaps
        while damping < 1e8:
            trial, damped = theta.copy(), square + damping * np.diag(square.diagonal())
            trial[moving] += np.linalg.solve(damped, pull[moving])
            trial = trial.clip(lower, upper)
            if (left := wanted - _logliks(problem, trial)) @ left < before:
                theta, gaps, damping = trial, left, max(damping / 10, 1e-15)
                break
            damping *= 10
        if gaps @ gaps > (1 - 1e-6) * before:
            break
    return theta if (abs(gaps) <= 1e-7 * (1 + abs(wanted))).all() else None


def _require_identified(problem: Problem, theta: Floats, start: Floats, free: np.ndarray) -> None:
    """Beside the start, the null must not have lost all the information in some direction."""
    nothing = np.zeros(problem.counted.sum())
    here, there = (
        _normal_equations(problem, x, nothing)[0][np.ix_(free, free)] for x in (theta, start)
    )
    scale = np.sqrt(there.diagonal() + here.diagonal())
    here, there = (np.nan_to_num(each / scale / scale[:, None]) for each in (here, there))
    sizes, directions = np.linalg.eigh(here)
    if sizes[0] < max(1e-7 * np.linalg.eigvalsh(there)[0], 1e-15):
        names = np.array(problem.model.names)[free][abs(directions[:, 0]) > 0.05]
        raise ModelError(
            f"Under the simpler model, the data say nothing about {listing(names)} to first order, "
            "so no chi-square holds for the ratio. Compare their AIC or BIC."
        )
