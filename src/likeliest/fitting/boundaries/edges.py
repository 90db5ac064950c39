"""The simpler models that a family approaches at its edges."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from ...expression import Expr, lift, symbol, walk
from ...expression.tree import NUMBER
from ...families import Edge, Start
from ...kernel import Floats, Program, evaluate
from ...likelihood import likelihood_of
from ...likelihood.row import has_barrier
from ...model import Model
from ...special.inverses import solved_for
from ..climbs import Climbs, packed, unpacked
from ..problem import Problem, wants_pilot
from ..solutions import Solutions, Verdict
from ..starts.pilot import pilot_of

_DISTANCE = symbol(("distance",))
#: How close to a simpler model the search looks for a way up from it.
_DISTANCES = (0.1, 0.003)

#: A lead in log-likelihood that chance does not explain.
_DECISIVE = 25.0

Solve = Callable[[Problem], Solutions]


@dataclass(frozen=True)
class Candidate:
    """The best point on one edge, for some samples, and starts just inside it."""

    samples: np.ndarray
    solutions: Solutions
    inside: Callable[[np.ndarray], Floats]
    #: The parameters to hold at first when climbing from there.
    held: np.ndarray


@dataclass(frozen=True, eq=False)
class Limit:
    model: Model
    values: dict[str, float]
    edge: Edge


@lru_cache(maxsize=256)
def limits_of(model: Model) -> list[Limit]:
    """The family's edges that this model can reach by parameters which do nothing else."""
    arguments = {each.name: each.value for each in model.distribution.arguments}
    found = []
    for edge in model.distribution.edges():
        moves = _by_parameter(model, edge.limits)
        others = walk(value for name, value in arguments.items() if name not in edge.limits)
        if len(moves) < len(edge.limits) or not moves.keys().isdisjoint(others):
            continue
        values = {leaf.value: _number(limit) for leaf, limit in moves.items()}
        ends = {name: model.bounds.get(name, (-np.inf, np.inf)) for name in values}
        if all(ends[name][0] <= value <= ends[name][1] for name, value in values.items()):
            # A parameter that is a whole argument takes a new role there, and a new domain.
            whole = [name for name in values if symbol(name) in arguments.values()]
            bounds = {name: each for name, each in model.bounds.items() if name not in whole}
            found.append(
                Limit(replace(model, distribution=edge.becomes, bounds=bounds), values, edge)
            )
    return found


def _number(formula: Expr) -> float:
    return formula.value if formula.op is NUMBER else evaluate([formula], {}).item()


def _by_parameter(model: Model, targets: Start) -> dict[Expr, Expr]:
    """For each argument that one parameter alone decides, its value that meets the target."""
    solved = {}
    for argument in model.distribution.arguments:
        inputs, target = argument.value.inputs, lift(targets.get(argument.name, 0))
        if (
            argument.name in targets
            and len(inputs) == 1
            and not (argument.value.per_row or target.per_row)
        ):
            (leaf,) = inputs
            if (value := solved_for(leaf, argument.value, target)) is not None:
                solved[leaf] = value
    return solved


@lru_cache(maxsize=256)
def way_back(model: Model, limit: Limit) -> tuple[list[int], Program, list[int]]:
    """The parameters that leave a limit, a kernel for their values, and those that it reads."""
    moved = _by_parameter(model, limit.edge.inside(_DISTANCE))
    read = [leaf for leaf in walk(moved.values()) if leaf in model.positions]
    program = Program(list(moved.values()), [_DISTANCE, *read], [])
    return [model.positions[x] for x in moved], program, [model.positions[x] for x in read]


def limit_candidates(problem: Problem, climbs: Climbs, solve: Solve) -> Iterator[Candidate]:
    """The simpler models that are as high as the interior for some sample."""
    model, width = problem.model, problem.likelihood.width
    held = problem.lower[0] == problem.upper[0]
    for limit in limits_of(model):
        if any(held[model.names.index(name)] for name in limit.values):
            continue
        if _is_far_below(problem, climbs, limit, solve):
            continue
        own = np.array([model.names.index(name) for name in limit.model.names], int)
        simpler = problem.for_model(limit.model)
        if np.count_nonzero(held):
            simpler = simpler.holding(held[own], problem.lower[:, own])
        solved = solve(simpler)
        if not np.count_nonzero(solved.loglik + 1 > climbs.loglik):
            continue
        solutions = Solutions.blank(problem)
        solutions.theta[:, own], solutions.loglik[:] = solved.theta, solved.loglik
        covariance = np.zeros((problem.count, width, width))
        covariance[:, own[:, None], own] = unpacked(solved.triangle, len(own))
        solutions.triangle[:] = packed(covariance)
        for verdict, samples in solved.by_verdict().items():
            solutions.verdicts[samples] = _limit_verdict(limit, verdict)

        first = np.arange(width) == model.names.index(next(iter(limit.values)))
        inside = partial(_just_inside, problem, limit, solutions.theta)
        yield Candidate(np.arange(problem.count), solutions, inside, first)


def _is_far_below(problem: Problem, climbs: Climbs, limit: Limit, solve: Solve) -> bool:
    """Whether a cheaper problem already shows that a costly simpler model cannot win."""
    if not problem.request.fixes_any and problem.has_all_rows and (wider := _relaxed(limit.model)):
        return not np.count_nonzero(~(solve(problem.for_model(wider)).loglik + 1 < climbs.loglik))
    if not wants_pilot(problem.likelihood, problem.rows) or not climbs.found[0]:
        return False
    if not likelihood_of(limit.model, problem.likelihood.weighted).kernel.stages:
        return False
    pilot = pilot_of(problem)
    # With frequencies, the pilot's rows are fewer and noisier than their weights say.
    row_weight = 1.0 if pilot.weights is None else pilot.weights.max()
    gap = pilot.jets(climbs.theta)[0] - solve(pilot.for_model(limit.model)).loglik
    return bool(gap[0] > _DECISIVE * row_weight)


@lru_cache(maxsize=256)
def _relaxed(model: Model) -> Model | None:
    """For a model that needs a barrier, one that contains it: each argument is a parameter."""

    if not has_barrier(model) or model.covariates:
        return None
    plain = {x.value: leaf for x in model.distribution.arguments for leaf in x.value.inputs}
    distribution = model.distribution.map(lambda value: plain.get(value, value))
    relaxed = replace(model, distribution=distribution, bounds={})
    return relaxed if relaxed.has_plain_arguments else None


def _just_inside(problem: Problem, limit: Limit, theta: Floats, chosen: np.ndarray) -> Floats:
    moved, program, read = way_back(problem.model, limit)
    repeated = chosen.repeat(len(_DISTANCES))
    starts = theta[repeated]
    inputs = np.column_stack([np.tile(_DISTANCES, len(chosen)), starts[:, read]])
    starts[:, moved] = problem.rows.select(repeated).run(program, inputs)
    return starts.reshape(len(chosen), len(_DISTANCES), -1)


@lru_cache(maxsize=1024)
def _limit_verdict(limit: Limit, inner: Verdict) -> Verdict:
    moves = " and ".join(f"`{name}` goes to {value:g}" for name, value in limit.values.items())
    remarks = f"The likelihood is highest as {moves}, where the model becomes {limit.edge.name}."
    limits = {**inner.limits, **limit.values}
    return replace(
        inner,
        status="boundary",
        remarks=f"{remarks} {inner.remarks}".strip(),
        limit=inner.limit or limit.model,
        limits=limits,
    )
