"""Solving a formula for one of its inputs, by undoing its operations from the outside in."""

import math
from collections.abc import Callable

from ..expression import Expr, Op, exp, expm1, log, log1p, sqrt, tree, where
from ..expression.elementary import LOG, POWER
from .logs import expit, log10, logit
from .normal import normal_cdf, normal_quantile

INVERSES: dict[Op, Callable[[Expr], Expr]] = {
    tree.NEGATE: Expr.__neg__,
    LOG: exp,
    exp: log,
    log1p: expm1,
    expm1: log1p,
    sqrt: lambda y: where(y >= 0, y * y, math.nan),
    log10: lambda y: 10**y,
    logit: expit,
    expit: logit,
    normal_cdf: lambda p: normal_quantile(p, 1 - p),
}


def solved_for(unknown: Expr, formula: Expr, value: Expr) -> Expr | None:
    """What gives the formula this value. None unless the unknown occurs once, invertibly."""
    while formula is not unknown:
        sides = [k for k, arg in enumerate(formula.args) if unknown in arg.inputs]
        if len(sides) != 1 or (undone := _undo(formula, sides[0], value)) is None:
            return None
        formula, value = formula.args[sides[0]], undone
    return value


def _undo(whole: Expr, side: int, value: Expr) -> Expr | None:
    """The argument on this side that gives the operation this value."""
    if whole.op in INVERSES:
        return INVERSES[whole.op](value)
    other = whole.args[side - 1]
    return {
        tree.ADD: value - other,
        tree.SUBTRACT: other - value if side else value + other,
        tree.MULTIPLY: value / other,
        tree.DIVIDE: other / value if side else value * other,
        POWER: log(value) / log(other) if side else value ** (1 / other),
    }.get(whole.op)
