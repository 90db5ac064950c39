"""A change point: a parameter that is only compared with data, as in `b*(t > c)`."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from ...errors import FitError
from ...expression import ZERO, Expr, walk
from ...expression.tree import AT_MOST, LESS
from ...kernel import Floats
from ...model import Model
from ...model.leaves import is_unknown
from ...solver.native.layout import FLAT, RAN_OFF
from ...special.inverses import solved_for
from ..problem import Problem
from ..smoothing import ascend
from ..solutions import Solutions, Verdict
from .edges import Solve

#: The most rows times places to try.
_MOST_WORK = 4 * 10**8
#: The best places by a plain climb, which then get the whole search.
_FINALISTS = 3


@lru_cache(maxsize=256)
def change_points(model: Model) -> dict[int, list[Expr]]:
    """By position among the parameters: the values in each row at which it makes a jump."""
    found: dict[Expr, list[Expr]] = {}

    def below(node: Expr) -> tuple[Expr, ...]:
        unknowns = [leaf for leaf in node.inputs if is_unknown(leaf)]
        if node.op in (LESS, AT_MOST) and len(unknowns) == 1 and not unknowns[0].per_row:
            jump = solved_for(unknowns[0], node.args[0] - node.args[1], ZERO)
            if jump is not None and jump.per_row:
                found.setdefault(unknowns[0], []).append(jump)
                return ()
        return node.args

    smooth = set(walk(model.formulas, below))
    return {model.positions[leaf]: jumps for leaf, jumps in found.items() if leaf not in smooth}


def free_change_points(problem: Problem) -> list[int]:
    return [k for k in change_points(problem.model) if problem.lower[0, k] < problem.upper[0, k]]


def gap_edges(problem: Problem, position: int, sample: int) -> Floats:
    """The values of a change point at which one sample's likelihood jumps, in order."""
    alone = problem.alone(sample)
    jumps = alone.values.formulas(change_points(problem.model)[position])[:, alone.counted]
    return np.unique(jumps.clip(problem.lower[sample, position], problem.upper[sample, position]))


def scan_change_point(problem: Problem, solve: Solve) -> Solutions:
    """The likelihood is constant between neighbouring jumps, so every gap is tried."""
    problem, (position, *others) = problem.with_starts(), free_change_points(problem)
    solutions, name = Solutions.blank(problem), problem.model.names[position]
    held = np.arange(problem.likelihood.width) == position
    for sample, (first, last) in enumerate(problem.rows.spans.tolist()):
        values = gap_edges(problem, position, sample)
        places = (values[:-1] + values[1:]) / 2
        if others:
            solutions.fail(
                sample, FitError("Only one change point can be estimated. Fix the others.")
            )
        elif not len(places):
            solutions.fail(
                sample, FitError(f"`{name}` is not identifiable: it never splits the rows.")
            )
        elif len(places) * (last - first) > _MOST_WORK or not problem.has_all_rows:
            complaint = f"`{name}` has too many places to try. Bound it more narrowly, or fix it."
            solutions.fail(sample, FitError(complaint))
        else:
            each = problem.select([sample] * len(places)).holding(held, places[:, None] * held)
            solutions.put([sample], *_best_place(each, solve))
            solutions.verdicts[sample] = _with_change_point(solutions.verdicts[sample], name)
    return solutions


def _best_place(each: Problem, solve: Solve) -> tuple[Solutions, np.ndarray]:
    climbs = ascend(each)
    heights = climbs.height
    if each.model.distribution.unbounded:  # a climb that has not levelled off may be degenerate
        heights = np.where(np.isin(climbs.stray_ending, (RAN_OFF, FLAT)), heights, climbs.loglik)
    finalists = np.argsort(-heights, kind="stable")[:_FINALISTS]
    solved = solve(each.select(finalists))
    # Where the highest place has no maximum, neither has the model.
    return solved, np.array([np.fmax(solved.loglik, heights[finalists]).argmax()])


@lru_cache(maxsize=256)
def _with_change_point(verdict: Verdict, name: str) -> Verdict:
    if verdict.status == "failed":
        return verdict
    remarks = (
        f"{verdict.remarks} Any `{name}` between the same two values of the data is as likely, so "
        "it has no standard error, and the others' take it as known."
    )
    return replace(verdict, remarks=remarks.strip(), irregular=(*verdict.irregular, name))
