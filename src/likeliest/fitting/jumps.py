"""A change point: a parameter that is only compared with data, as in `b*(t > c)`."""

from functools import lru_cache

import numpy as np

from ..errors import FitError
from ..expression import Expr, walk
from ..expression.tree import AT_MOST, LESS
from ..model import Model
from ..model.leaves import has_unknowns
from .problem import Problem
from .smoothing import ascend
from .solutions import Solutions, Verdict

#: The most rows times places to try.
_MOST_WORK = 4 * 10**8


@lru_cache(maxsize=256)
def change_point(model: Model) -> tuple[int, Expr] | None:
    """Its position among the parameters and what it is compared with, if there is just one."""
    found: dict[Expr, set[Expr]] = {}

    def below(node: Expr) -> tuple[Expr, ...]:
        if node.op in (LESS, AT_MOST):
            for leaf, data in (node.args, node.args[::-1]):
                if leaf in model.positions and not leaf.per_row and not has_unknowns(data):
                    found.setdefault(leaf, set()).add(data)
                    return ()
        return node.args

    smooth = walk(model.formulas, below)
    points = [
        (leaf, *data) for leaf, data in found.items() if leaf not in smooth and len(data) == 1
    ]
    return (model.positions[points[0][0]], points[0][1]) if len(points) == 1 else None


def scan_change_point(problem: Problem, position: int, compared: Expr) -> Solutions:
    """The likelihood is constant between neighbouring values, so every gap is tried."""
    problem, name = problem.with_starts(), problem.model.names[position]
    solutions, column = Solutions.blank(problem), problem.values.column(compared)
    remark = (
        f"Any `{name}` between the same two values of the data is as likely, so it has no "
        "standard error, and the others' take it as known."
    )
    verdict = Verdict("ok", remark, irregular=(name,))
    for sample, (first, last) in enumerate(problem.rows.spans.tolist()):
        low, high = problem.lower[sample, position], problem.upper[sample, position]
        values = np.unique(column[first:last].clip(low, high))
        places = (values[:-1] + values[1:]) / 2
        if len(places) * (last - first) > _MOST_WORK or not problem.has_all_rows:
            complaint = f"`{name}` has too many places to try. Bound it more narrowly, or fix it."
            solutions.fail(sample, FitError(complaint))
            continue
        held = np.arange(problem.likelihood.width) == position
        each = problem.select([sample] * len(places)).holding(held, places[:, None] * held)
        if not len(places) or not (climbs := ascend(each)).found.any():
            solutions.fail(sample, FitError(f"No value of `{name}` has a verified maximum."))
            continue
        solutions.put([sample], Solutions.of(each, climbs), np.array([climbs.loglik.argmax()]))
        solutions.verdicts[sample] = verdict
    return solutions
