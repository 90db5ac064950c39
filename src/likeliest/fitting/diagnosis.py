"""Why one sample has no verified maximum."""

import numpy as np

from ..errors import DataError, Error, FitError, listing
from ..kernel import Floats
from ..likelihood.row import row_is_valid
from ..model.checks import first_fault
from ..model.leaves import has_unknowns
from ..model.wrappers import Mixture
from ..solver.native.layout import FLAT, STALLED
from .climbs import Climbs
from .problem import Problem
from .scatter import perturbed_starts
from .scores import row_loglik, row_scores


def data_fault(problem: Problem) -> Error:
    """What the survey found wrong."""
    table, weights = problem.table, problem.weights
    if table.rows == 0:
        return DataError(f"The data is empty: {listing(problem.model.columns)} has no rows.")
    if weights is not None and len(bad := np.flatnonzero(~((weights >= 0) & (weights < np.inf)))):
        value = "missing (NaN)" if np.isnan(weights[bad[0]]) else f"{weights[bad[0]]:g}"
        return DataError(
            f"{problem.request.weights_name} is {value} in {table.place(int(bad[0]))}, but a weight "
            "is a frequency: finite, and not negative."
        )
    if fault := first_fault(
        problem.model, problem.values, None if weights is None else weights > 0
    ):
        return fault
    if not problem.sizes[0]:
        return DataError("Every weight is 0, so the data is empty.")
    return DataError(
        "A formula of the columns, such as a log or a ratio, is not finite in every row."
    )


def _counted(problem: Problem) -> np.ndarray | slice:
    return slice(None) if problem.weights is None else problem.weights > 0


def hopeless(problem: Problem) -> FitError | None:
    """A cause that no further search can mend."""
    response, counted = problem.model.response, _counted(problem)
    if problem.model.noise and problem.model.noise.is_complex:
        return unidentified(problem)
    x, censored, *ends = problem.values.formulas(
        [response.typical, response.is_censored, *response.ends]
    )[:, counted]
    if censored.all() and (np.isinf(ends[0]).all() or np.isinf(ends[1]).all()):
        return FitError("Every row is censored on the same side, so the likelihood has no maximum.")
    if len(x) == 1 and problem.sizes[0] <= 1:
        return FitError("A single value is too few for this model: its likelihood has no maximum.")
    if x.min() == x.max() and not problem.model.covariates:
        return FitError(
            f"The data is constant (every value is {x[0]:.15g}), so the likelihood has no maximum."
        )
    return unidentified(problem)


def unidentified(problem: Problem) -> FitError | None:
    """Look for a direction in which no row's likelihood changes, at points in general position."""
    free = np.flatnonzero(problem.lower[0] < problem.upper[0])
    directions = []
    for theta in _general_points(problem):
        scores = row_scores(problem, theta)[_counted(problem)][:, free]
        direction = _null_direction(scores)
        if direction is None:
            return None
        directions.append(direction)
    directions = [each for each in directions if each.any()]
    if not directions:
        return None
    involved = (
        free[np.min(directions, axis=0) > 1e-5]
        if len(directions) > 1
        else free[directions[0] > 1e-5]
    )
    names = listing(problem.model.names[k] for k in involved)
    if problem.sizes[0] < len(free):
        cause = f"{problem.sizes[0]:g} rows are too few for {len(free)} parameters"
    elif len(involved) == 1:
        cause = f"{names} has no smooth effect on the likelihood of any row"
    else:
        cause = f"the data cannot tell {names} apart, as when columns are collinear"
    return FitError(
        f"The parameters are not identifiable: {cause}. Fix one of them, or simplify the model."
    )


def _general_points(problem: Problem) -> Floats:
    """Near the start, where 0 and 1 do not hide a parameter's effect."""
    start, moved = problem.starts[0, 0], perturbed_starts(problem)[0, :2]
    if not problem.likelihood.is_curved and not isinstance(problem.model.family, Mixture):
        moved = np.where(start == 0, 0, moved)  # a slope of any size could saturate a link
    points = np.where(
        problem.lower[0] < problem.upper[0], start + 0.1 * (moved - start), problem.lower[0]
    )
    return points


def _null_direction(scores: Floats) -> Floats | None:
    """Each parameter's share in the null space; all 0 if the scores are not finite; None if there is none."""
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


def explain(problem: Problem, climbs: Climbs) -> Error:
    """The cause, from where the highest climb went."""
    model = problem.model
    if climbs.stray_loglik[0] == -np.inf:
        return _infeasible(problem)
    theta, free = climbs.stray[0], problem.lower[0] < problem.upper[0]
    drift = _drift(problem, theta, free)
    rows = problem.values.formulas([row_loglik(model)], theta)[0][_counted(problem)]
    can_be_certain = model.distribution.discrete or model.response.kind != "exact"
    if can_be_certain and (certain := int((abs(rows) < 1e-7).sum())) and model.covariates:
        kind = "complete" if certain == len(rows) else "partial"
        return FitError(
            f"There is {kind} separation: the covariates predict {certain:,} of {len(rows):,} rows "
            f"perfectly, so the likelihood has no maximum{drift}."
        )
    if reason := model.distribution.unbounded:
        return FitError(f"No maximum was found: {reason}, and these data have none.")
    if (
        not model.distribution.discrete
        and model.covariates
        and np.median(rows) > _exact_fit_level(problem)
    ):
        return FitError(
            "The model fits the data exactly, so the likelihood grows without limit as the noise goes to 0."
        )
    if climbs.stray_ending[0] == STALLED:
        return FitError(
            "No maximum was verified: the search stopped against a corner, a jump or the edge of an "
            f"argument's range, at {_point(problem, theta, free)}. Bound the parameters, or give a `start`."
        )
    if drift:
        return FitError(f"The likelihood has no maximum: it keeps rising{drift}.")
    flat = "is flat in some direction" if climbs.stray_ending[0] == FLAT else "was still rising"
    return FitError(
        f"No maximum was verified: the likelihood {flat} at {_point(problem, theta, free)}. Try a `start`."
    )


def _exact_fit_level(problem: Problem) -> float:
    """The log-density of noise at the rounding of the response."""
    if problem.model.noise and problem.model.noise.is_complex:
        return 50.0
    return -np.log(
        1e-13 * abs(problem.values.column(problem.model.response.typical)).max() + 1e-300
    )


def _drift(problem: Problem, theta: Floats, free: np.ndarray) -> str:
    """A clause on the parameters that have run far from their starts."""
    start, lower, upper = problem.starts[0, 0], problem.lower[0], problem.upper[0]
    clauses = []
    for k in np.flatnonzero(free):
        name, rising = problem.model.names[k], theta[k] > start[k]
        end = upper[k] if rising else lower[k]
        if (np.isfinite(end) and abs(end - theta[k]) < 1e-3 * abs(end - start[k])) or (
            np.isinf(end) and abs(theta[k]) > 10 * max(abs(start[k]), 0.1)
        ):
            clauses.append(f"`{name}` goes to {end:g}")
    return " as " + ", ".join(clauses[:6]) if clauses else ""


def _point(problem: Problem, theta: Floats, free: np.ndarray) -> str:
    return ", ".join(f"{problem.model.names[k]} = {theta[k]:.4g}" for k in np.flatnonzero(free)[:8])


def _infeasible(problem: Problem) -> Error:
    model, fixed = problem.model, problem.lower[0] == problem.upper[0]
    if (crossed := problem.lower[0] > problem.upper[0]).any():
        return DataError(
            f"Within its bounds, `{model.names[crossed.argmax()]}` leaves some of the data outside the support."
        )
    theta = np.where(fixed, problem.lower[0], problem.starts[0, 0])
    support, response = model.family.support, model.response
    inside = response.is_censored | support.holds(response.recorded)
    if model.noise:
        inside = row_is_valid(model)
    rows, valid, possible = problem.values.formulas(
        [row_loglik(model), row_is_valid(model), inside], theta
    )
    bad = (~np.isfinite(rows) | (valid == 0) | (possible == 0)) & (
        True if problem.weights is None else problem.weights > 0
    )
    place = problem.table.place(int(bad.argmax())) if bad.any() else "the whole sample"
    ends = [
        leaf
        for end in (support.low, support.high)
        if has_unknowns(end)
        for leaf in end.inputs
        if leaf in model.positions
    ]
    if fixed.all() or (not possible.all() and all(fixed[model.positions[leaf]] for leaf in ends)):
        return DataError(
            f"With the fixed values, {listing(model.columns[:1])} in {place} is outside the support, or has likelihood 0."
        )
    return FitError(
        f"No start was found: the log-likelihood of {place} is not finite at "
        f"{_point(problem, theta, ~fixed)}, nor at any other point tried. Give a `start`."
    )
