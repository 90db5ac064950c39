"""The maximum under a null hypothesis that gives values to parameters or expressions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from ...errors import FitError, ModelError, listing
from ...fitting import Problem, Solution, Verdict, solve
from ...fitting.boundaries.edges import Limit, limits_of
from ...fitting.problem import pose
from ...fitting.smoothing import ascend
from ...kernel import Floats
from ...solver.native.layout import FLAT, RAN_OFF
from ..ends.held import off_bounds, spreads
from ..ends.region import anchors_of
from ..ends.springs import Spring, ascend_tied
from ..estimates import as_batch, require_existing
from ..intervals import require_smooth
from ..quantities.quantity import Quantity, compiled
from ..quantities.reading import Given

#: The springs of expressions tighten tenfold in each round.
_FEWEST_ROUNDS, _MOST_ROUNDS = 7, 80


@dataclass(frozen=True)
class Null:
    """Checked values of parameters and of other expressions."""

    parameters: dict[str, float]
    expressions: dict[str, float]
    given: Given
    #: The family's simpler model, if some parameters are at the limits that lead to it.
    limit: Limit | None
    #: How many of the values lie on an edge of the model.
    edges: int

    @property
    def df(self) -> int:
        at_limit = len(self.parameters.keys() & self.limit.values) - 1 if self.limit else 0
        return len(self.parameters) + len(self.expressions) - at_limit


def read_null(solution: Solution, values: Mapping[str, float], given: Given) -> Null:
    if not isinstance(values, Mapping) or not values:
        raise ModelError('`test` takes a simpler fit, or a dict of values such as {"shape": 1}.')
    model, is_fixed = solution.problem.model, solution.problem.request.is_fixed
    for text, value in values.items():
        quantity = compiled(model, text, given)
        require_smooth(quantity)
        require_existing(solution, text, given)
        if is_fixed[quantity.used].all():
            raise ModelError(f"`{text}` is fixed in this fit, so there is nothing to test.")
        if not isinstance(value, Real) or math.isnan(value):
            raise ModelError(f"The null gives `{text}` the value {value!r}, which is not a number.")
    parameters = {name: float(x) for name, x in values.items() if name in model.names}
    expressions = {text: float(x) for text, x in values.items() if text not in parameters}
    leads = [(next(iter(each.values.items())), each) for each in limits_of(model)]
    limit = next((each for lead, each in leads if lead in parameters.items()), None)
    edges = int(limit is not None)
    for name, value in parameters.items():
        parameter = model.parameters[model.names.index(name)]
        if limit and limit.values.get(name) == value:
            continue
        if limit and name in limit.values:
            raise ModelError(
                f"In {limit.edge.name}, `{name}` is not {value:g}: it has no such role."
            )
        if not parameter.allows(value) or value < parameter.search_above:
            allowed = replace(parameter, low=max(parameter.low, parameter.search_above)).range
            raise ModelError(f"The null gives `{name}` the value {value:g}; it must be {allowed}.")
        edges += value in (parameter.low, parameter.high)
    if expressions and (limit or not np.isfinite([*expressions.values()]).all()):
        raise ModelError(f"Test a limit by its parameters alone, not with {listing(expressions)}.")
    return Null(parameters, expressions, given, limit, edges)


def maximum_under(solution: Solution, null: Null) -> Solution | None:
    """None if the null makes the data impossible."""
    problem = solution.problem
    held = {x: y for x, y in null.parameters.items() if not (null.limit and x in null.limit.values)}
    if null.limit:
        problem = problem.for_model(null.limit.model)
    elif _rules_out_data(solution, held):
        return None
    names = problem.model.names
    values = np.array([held.get(name, np.nan) for name in names])
    request = replace(
        problem.request,
        values=np.where(np.isnan(values), problem.request.values, values),
        is_fixed=problem.request.is_fixed | ~np.isnan(values),
    )
    restricted = solution
    if held or null.limit:
        restricted = solve(pose(problem.likelihood, request, problem.table, problem.weights))[0]
    if not null.limit and held and solution.verdict.limit is None:
        restricted = _or_from_estimate(restricted, solution)
    if restricted.verdict.status == "failed":
        raise FitError(
            f"The test needs a unique maximum under the null. {restricted.verdict.message}"
        )
    with np.errstate(all="ignore"):
        return _pulled(restricted, null.expressions, null.given) if null.expressions else restricted


def _rules_out_data(solution: Solution, held: Mapping[str, float]) -> bool:
    """An end of the support that passes the data does, and so may a probability of 0."""
    problem, theta, is_on_bound = solution.problem, solution.theta.copy(), False
    for name, value in held.items():
        k = problem.model.names.index(name)
        if not problem.lower[0, k] <= value <= problem.upper[0, k]:
            return True
        if value in (problem.lower[0, k], problem.upper[0, k]):
            theta[k], is_on_bound = value, True
    return is_on_bound and problem.jets(theta[None])[0][0] == -np.inf


def _or_from_estimate(restricted: Solution, solution: Solution) -> Solution:
    """The family's starts may miss a maximum that lies near the fit's own."""
    problem = restricted.problem
    climbs = ascend(problem, solution.theta[None])
    height = float(climbs.stray_loglik[0])
    if climbs.stray_ending[0] == FLAT and restricted.loglik + 1e-6 < height <= solution.loglik:
        # It levelled off on an edge of the search, as at a GEV shape of -1.
        edge = Verdict("boundary", irregular=problem.model.names)
        return Solution(problem, climbs.stray[0], height, climbs.covariance[0], edge)
    if not climbs.found[0] or climbs.loglik[0] <= restricted.loglik + 1e-6:
        return restricted
    verdict = solution.verdict if restricted.verdict.status != "ok" else restricted.verdict
    return Solution(
        problem, climbs.theta[0], float(climbs.loglik[0]), climbs.covariance[0], verdict
    )


def _pulled(start: Solution, expressions: Mapping[str, float], given: Given) -> Solution:
    """Tie each expression to its value by a spring, and tighten those until they give no more."""
    problem, model, goals = start.problem, start.problem.model, np.array([*expressions.values()])
    quantities = [compiled(model, text, given) for text in expressions]
    anchor = anchors_of(as_batch(start), np.array([start.loglik - 1]))
    spread = spreads(problem, anchor)
    theta = anchor = off_bounds(problem, anchor, spread)
    values, slopes = _jets(quantities, theta, spread)
    lengths = np.linalg.norm(slopes, axis=1)
    if not lengths.all():
        raise ModelError(
            f"`{list(expressions)[lengths.argmin()]}` has no slope at the estimate, or one too "
            "small to work with, so it cannot be tested. See whether `ci` holds the value."
        )
    if np.linalg.matrix_rank(slopes / lengths[:, None], 1e-9) < len(goals):
        raise ModelError(
            f"The null restricts {listing(expressions)} in ways that are not distinct."
        )
    give = lengths * np.maximum(lengths, abs(values - goals))
    for round_number in range(_MOST_ROUNDS):
        springs = list(map(Spring, quantities, goals[:, None], give[:, None]))
        climbs = ascend_tied(problem, springs, np.stack([theta, anchor], axis=1))
        theta, height = climbs.highest, max(climbs.loglik[0], climbs.stray_loglik[0])
        strain = float(((_jets(quantities, theta, spread)[0] - goals) ** 2 / give).sum())
        if round_number >= _FEWEST_ROUNDS and strain < 1e-5 * (1 + start.loglik - height):
            # Others may run to an edge. If the expressions' own do, the null lies on that edge.
            ran_off = climbs.stray_ending[0] == RAN_OFF and not _only_of_edges(problem, quantities)
            if climbs.found[0] or ran_off:
                return replace(start, theta=theta[0], loglik=float(height) - strain / 2)
            break
        give = give / 10
    raise FitError(
        f"No unique maximum was found with {listing(expressions)} at the null: the model cannot "
        "reach it, or only on an edge. An edge is tested by the values of its parameters."
    )


def _jets(quantities: list[Quantity], theta: Floats, spread: Floats) -> tuple[Floats, Floats]:
    values, gradients, _ = zip(*(each.jets(theta) for each in quantities), strict=True)
    return np.concatenate(values), np.nan_to_num(np.concatenate(gradients) * spread)


def _only_of_edges(problem: Problem, quantities: list[Quantity]) -> bool:
    model = problem.model
    names = {name for limit in limits_of(model) for name in limit.values}
    names |= {each.name for each in model.parameters if any(each.closed)}
    return any(all(model.names[k] in names for k in each.used) for each in quantities)
