"""Among equivalent maxima, the one to report; and where standard errors do not hold."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from ...errors import listing
from ...expression import ONE, Expr, walk
from ...kernel import Floats, Program
from ...model import Model
from ..climbs import packed, unpacked
from ..problem import Problem
from ..solutions import Solutions, Verdict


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


def mark_irregular(solutions: Solutions) -> None:
    problem, model = solutions.problem, solutions.problem.model
    if not _conditions(model):
        return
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
