"""Where the curvature at a maximum does not give its standard errors."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..errors import DataError, listing
from ..expression import ONE, Expr, walk
from ..kernel import Floats, Program
from ..model import Model
from .climbs import unpacked
from .problem import Problem
from .solutions import Solutions, Verdict


def settle_errors(solutions: Solutions) -> None:
    if _conditions(solutions.problem.model):
        _mark_irregular(solutions)
    entries = solutions.triangle  # a few are searched sooner in a list
    if math.inf in (entries.ravel().tolist() if entries.size < 100 else entries):
        _refuse_overflow(solutions)


def _refuse_overflow(solutions: Solutions) -> None:
    names = solutions.problem.model.names
    for sample in np.flatnonzero(np.isinf(solutions.triangle).any(axis=1)).tolist():
        k = np.isinf(unpacked(solutions.triangle[sample], len(names))).sum(axis=1).argmax()
        solutions.fail(sample, out_of_range(names[k], solutions.theta[sample, k]))


def out_of_range(name: str, value: float) -> DataError:
    return DataError(
        f"`{name}` is about {value:.1g}, and its variance is out of the range of floats. Change "
        "the unit of the data."
    )


@lru_cache(maxsize=128)
def _conditions(model: Model) -> list[Expr]:
    return [each.when for each in model.distribution.irregularities()]


@lru_cache(maxsize=128)
def _condition_program(model: Model) -> tuple[Program, list[int]]:
    read = [leaf for leaf in walk(_conditions(model)) if leaf in model.positions]
    return Program(_conditions(model), read, []), [model.positions[leaf] for leaf in read]


def _irregular(problem: Problem, theta: Floats) -> np.ndarray:
    """By sample and irregularity: whether it holds in any row."""
    conditions = _conditions(problem.model)
    if all(each is ONE for each in conditions):
        return np.ones((problem.count, len(conditions)), bool)
    if any(each.per_row for each in conditions):
        by_row = (problem.alone(k).values.formulas(conditions, own) for k, own in enumerate(theta))
        return np.array([each.any(axis=1) for each in by_row])
    program, read = _condition_program(problem.model)
    return problem.rows.run(program, theta[:, read]) > 0


def _mark_irregular(solutions: Solutions) -> None:
    problem, model = solutions.problem, solutions.problem.model
    samples, kinds = _irregular(problem, solutions.theta).nonzero()
    fixed, verdicts = tuple(problem.request.is_fixed.tolist()), solutions.verdicts
    for sample, kind in zip(samples.tolist(), kinds.tolist(), strict=True):
        verdicts[sample] = _irregular_verdict(model, kind, fixed, verdicts[sample])


@lru_cache(maxsize=1024)
def _irregular_verdict(
    model: Model, kind: int, fixed: tuple[bool, ...], verdict: Verdict
) -> Verdict:
    irregularity = model.distribution.irregularities()[kind]
    values = [
        each.value for each in model.distribution.arguments if each.name in irregularity.arguments
    ]
    moving = {leaf for value in values for leaf in value.inputs}
    names = [
        each.name
        for each, is_fixed in zip(model.parameters, fixed, strict=True)
        if each.leaf in moving and not is_fixed and each.name not in verdict.irregular
    ]
    if not names or verdict.status == "failed" or verdict.limit:
        return verdict
    reason = irregularity.reason.rstrip(".")
    remarks = (
        f"{verdict.remarks} There is no standard error for {listing(names)}, since the model is "
        f"not regular: {reason}."
    )
    return replace(verdict, remarks=remarks.strip(), irregular=(*verdict.irregular, *names))
