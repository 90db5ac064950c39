"""Why one sample has no verified maximum."""

import numpy as np

from ...errors import DataError, Error, FitError, listing
from ...expression import INFINITY, ONE, column, floor, is_finite, sign, walk
from ...expression.tree import CONDITIONS
from ...families import Support
from ...kernel import Floats
from ...likelihood.function import Opaque
from ...likelihood.row import attained_ends, row_is_valid
from ...model.checks import first_fault
from ...model.leaves import is_unknown
from ...model.wrappers import Mixture
from ...solver.native.layout import FLAT, RAN_OFF, STALLED
from ..climbs import Climbs
from ..problem import Problem
from ..scores import row_loglik
from ..standard_errors import out_of_range
from .identifiability import unidentified
from .rounding import is_exact_fit
from .windows import slipped_window

_LARGEST = 1e140


def data_fault(problem: Problem) -> Error:
    """What the survey found wrong."""
    table, weights = problem.table, problem.weights
    if table.rows == 0:
        return DataError(f"The data is empty: {listing(problem.model.columns)} has no rows.")
    if weights is not None and len(bad := np.flatnonzero(~((weights >= 0) & (weights < np.inf)))):
        value = "missing (NaN)" if np.isnan(weights[bad[0]]) else f"{weights[bad[0]]:g}"
        return DataError(
            f"{problem.request.weights_name} is {value} in {table.place(int(bad[0]))}, but a "
            "weight is a frequency: finite, and not negative."
        )
    if fault := first_fault(problem.model, problem.values, problem.counted):
        return fault
    if not problem.sizes[0]:
        return DataError("Every weight is 0, so the data is empty.")
    return DataError(
        "A formula of the columns, such as a log or a ratio, is not finite in every row."
    )


def hopeless(problem: Problem) -> Error | None:
    """A cause that no further search can mend."""
    model, response = problem.model, problem.model.response
    if isinstance(model.distribution, Opaque):
        return None
    if stepped := _piecewise_constant(problem):
        return FitError(
            f"The likelihood is piecewise constant in {listing(stepped)}: it changes only in "
            "jumps, so it has no slope to climb. Use `fixed`, or a smooth edge such as `expit`."
        )
    if model.noise and model.noise.is_complex:
        return unidentified(problem)
    formulas = [response.typical, response.is_censored, *response.ends]
    x, censored, *ends = problem.values.formulas(formulas)[:, problem.counted]
    if censored.all() and (np.isinf(ends[0]).all() or np.isinf(ends[1]).all()):
        return FitError("Every row is censored on the same side, so the likelihood has no maximum.")
    if response.kind == "interval" and not model.covariates and ends[0].max() < ends[1].min():
        return FitError("All the intervals share a point, so the likelihood has no maximum.")
    if isinstance(model.family, Mixture) and any(map(attained_ends, model.family.parts)):
        return FitError("An end of a component's support cannot be estimated. Give it as a number.")
    if len(x) == 1 and problem.sizes[0] <= 1:
        return FitError("A single value is too few for this model: its likelihood has no maximum.")
    size = abs(x).max()
    if error := _beyond_floats(problem, size):
        return error
    if x.max() - x.min() <= 1e-15 * size and not model.covariates:
        return FitError(
            f"The data is constant (every value is {x[0]:.15g}), so the likelihood has no maximum."
        )
    return unidentified(problem)


def _beyond_floats(problem: Problem, response_size: float) -> Error | None:
    """A column or a parameter whose square overflows or underflows."""
    model = problem.model
    sizes = {model.columns[0]: response_size}
    for name in (name for name in model.covariates if column(name) in model.leaves):
        values = abs(problem.values.column(name))
        sizes[name] = values[values < np.inf].max(initial=0)
    for name, size in sizes.items():
        if size and not 1 / _LARGEST < size < _LARGEST:
            return DataError(
                f"The largest value of `{name}` is {size:.3g}, and its square is out of range. "
                f"Change the unit, to between {1 / _LARGEST:g} and {_LARGEST:g}."
            )
    for name, start in zip(model.names, problem.starts[0, 0].tolist(), strict=True):
        if 0 < abs(start) < 1 / _LARGEST or _LARGEST < abs(start) < np.inf:
            return out_of_range(name, start)
    return None


def _piecewise_constant(problem: Problem) -> list[str]:
    """The free parameters that act only through comparisons and signs."""
    model, jumps = problem.model, (*CONDITIONS, sign, floor)
    smooth = walk(model.formulas, lambda node: () if node.op in jumps else node.args)
    stepped = set(walk(model.formulas)).difference(smooth)
    free = problem.lower[0] < problem.upper[0]
    return [x.name for k, x in enumerate(model.parameters) if free[k] and x.leaf in stepped]


def explain(problem: Problem, climbs: Climbs) -> Error:
    """The cause, from where the highest climb went."""
    model, ending = problem.model, climbs.stray_ending[0]
    if climbs.stray_loglik[0] == -np.inf:
        return _infeasible(problem)
    theta, free = climbs.stray[0], problem.lower[0] < problem.upper[0]
    drift, point = _drift(problem, theta, free), _point(problem, theta, free)
    if ending != STALLED and (separation := _separation(problem, theta)):
        return FitError(f"{separation}, so the likelihood has no maximum{drift}.")
    if is_exact_fit(problem, theta):
        return FitError(
            "The model fits the data exactly, so the likelihood grows without limit as the noise "
            "goes to 0."
        )
    from .. import signals

    if error := signals.collapse(problem, theta):
        return error
    if (
        isinstance(model.family, Mixture)
        and ending in (FLAT, RAN_OFF)
        and not _collapses(problem, theta)
    ):
        return FitError(
            f"The mixture is not identifiable: components coincide or vanish, at {point}. The data "
            "support fewer components."
        )
    if (drift or ending != STALLED) and (advice := slipped_window(problem, theta)):
        return FitError(f"The likelihood has no maximum: it keeps rising{drift}. {advice}")
    if reason := model.distribution.unbounded:
        went = f" The likelihood kept rising{drift}." if drift else ""
        return FitError(f"No maximum was found: {reason}.{went}")
    if isinstance(model.distribution, Opaque) and not drift:
        return FitError(
            f"No maximum was verified: at {point}, the log-likelihood has a corner, or is flat in "
            "some direction, as when parameters are not identifiable."
        )
    if ending == STALLED and not drift:
        return FitError(
            "No maximum was verified: the search stopped against a corner, a jump or the edge of "
            f"an argument's range, at {point}. Bound the parameters, or give a `start`."
        )
    if drift:
        return FitError(f"The likelihood has no maximum: it keeps rising{drift}.")
    state = "is flat in some direction" if ending == FLAT else "was still rising"
    return FitError(f"No maximum was verified: the likelihood {state} at {point}. Try a `start`.")


def _collapses(problem: Problem, theta: Floats) -> bool:
    """Whether some row's density is far beyond what the spread of the data allows."""
    rows, x = problem.values.formulas(
        [row_loglik(problem.model), problem.model.response.typical], theta
    )
    return not problem.model.distribution.discrete and bool(rows.max() + np.log(np.ptp(x)) > 15)


def _separation(problem: Problem, theta: Floats) -> str | None:
    """A climb that has made some rows certain has found a direction that separates them."""
    model = problem.model
    if not model.covariates or not (model.distribution.discrete or model.response.kind != "exact"):
        return None
    rows = problem.values.formulas([row_loglik(model)], theta)[0][problem.counted]
    if not (certain := int((abs(rows) < 1e-7).sum())):
        return None
    kind = "complete" if certain == len(rows) else "partial"
    share = f"{certain:,} of {len(rows):,} rows"
    return f"There is {kind} separation: the covariates predict {share} perfectly"


def _drift(problem: Problem, theta: Floats, free: np.ndarray) -> str:
    """A clause on the parameters that have run far from their starts."""
    from .. import signals

    start, lower, upper = problem.starts[0, 0], problem.lower[0], problem.upper[0]
    runs = {}
    for k in np.flatnonzero(free & ~signals.within_record(problem, theta)):
        name, rising = problem.model.names[k], theta[k] > start[k]
        end = upper[k] if rising else lower[k]
        if np.isfinite(end):
            run = np.inf if abs(end - theta[k]) < 1e-3 * abs(end - start[k]) else 0
        else:
            run = abs(theta[k]) / max(abs(start[k]), 0.1)
        if run > 10 and not problem.model.parameters[k].period:
            runs[f"`{name}` goes to {end:g}"] = run
    # Beside one that has run very far, a slope that has only left its start of 0 has settled.
    farthest = max(filter(np.isfinite, runs.values()), default=0)
    clauses = [clause for clause, run in runs.items() if run > farthest**0.3]
    return " as " + ", ".join(clauses[:6]) if clauses else ""


def _point(problem: Problem, theta: Floats, free: np.ndarray) -> str:
    return ", ".join(f"{problem.model.names[k]} = {theta[k]:.4g}" for k in np.flatnonzero(free)[:8])


def _infeasible(problem: Problem) -> Error:
    """No start had a finite log-likelihood."""
    model, fixed = problem.model, problem.lower[0] == problem.upper[0]
    if isinstance(model.distribution, Opaque):
        return FitError("The log-likelihood is not finite at the start, or near it.")
    if (crossed := problem.lower[0] > problem.upper[0]).any():
        name = model.names[crossed.argmax()]
        return DataError(f"Within its bounds, `{name}` leaves some values outside the support.")
    theta = np.where(fixed, problem.lower[0], problem.starts[0, 0])
    support, response = model.family.support, model.response
    x, held = response.recorded, {leaf for leaf, k in model.positions.items() if fixed[k]}
    # The ends of the support that no free parameter moves.
    low, high = (
        end if all(leaf in held or not is_unknown(leaf) for leaf in end.inputs) else open_end
        for end, open_end in ((support.low, -INFINITY), (support.high, INFINITY))
    )
    settled = Support(low, high, support.includes_low, support.includes_high)
    inside = ONE if model.noise else response.is_censored | settled.holds(x)
    sound = is_finite(row_loglik(model)) & row_is_valid(model) & inside
    outside, bad = (problem.values.formulas([inside, sound], theta) == 0) & problem.counted
    bad = outside if outside.any() else bad
    place = problem.table.place(int(bad.argmax())) if bad.any() else "the whole sample"
    if fixed.all() or outside.any():
        return DataError(
            f"With the fixed values, {listing(model.columns[:1])} in {place} is outside the "
            "support, or has likelihood 0."
        )
    return FitError(
        f"No start was found: the log-likelihood of {place} is not finite at "
        f"{_point(problem, theta, ~fixed)}, nor at any other point tried. Give a `start`."
    )
