"""Taking formulas apart, and turning them round."""

import math
from collections.abc import Iterable
from functools import lru_cache, reduce

import numpy as np

from ....expression import ONE, ZERO, Expr, add_up, exp, log, sqrt, terms, tree, walk
from ....expression.elementary import LOG, POWER
from ....model.leaves import has_unknowns

#: For each product of factors that vary by row, its coefficient, which does not.
Expansion = dict[tuple[Expr, ...], Expr]
_MOST_TERMS = 200


@lru_cache(maxsize=4096)
def expand(expr: Expr) -> Expansion:
    """Multiply out a formula. A sum of columns alone stays whole."""
    if not expr.per_row:
        return {(): expr}
    if has_unknowns(expr) and len(parts := terms(expr)) > 1:
        return _collected(pair for part in parts for pair in expand(part).items())
    if expr.op is tree.NEGATE:
        return {key: -value for key, value in expand(expr.args[0]).items()}
    if expr.op is tree.MULTIPLY:
        left, right = map(expand, expr.args)
        if len(left) * len(right) <= _MOST_TERMS:
            return _collected((a + b, left[a] * right[b]) for a in left for b in right)
    if expr.op is tree.DIVIDE:
        top, below = expand(expr.args[0]), expr.args[1]
        if below.per_row:
            return {(*key, 1 / below): value for key, value in top.items()}
        return {key: value / below for key, value in top.items()}
    if expr.op is exp:
        parts = terms(expr.args[0])
        if shared := [part for part in parts if not part.per_row]:
            return {(exp(add_up(part for part in parts if part.per_row)),): exp(add_up(shared))}
    return {(expr,): ONE}


def _collected(pairs: Iterable[tuple[tuple[Expr, ...], Expr]]) -> Expansion:
    found: Expansion = {}
    for key, value in pairs:
        found[key] = found.get(key, ZERO) + value
    return found


def multiplied(factors: Iterable[Expr]) -> Expr:
    return reduce(Expr.__mul__, factors, ONE)


def invert(expr: Expr, leaf: Expr, target: Expr) -> Expr | None:
    """The value of the leaf that brings the formula to the target, if it can be peeled out."""
    while expr is not leaf:
        sides = [k for k, arg in enumerate(expr.args) if leaf in arg.inputs]
        if len(sides) != 1:
            return None
        op, is_first, other = expr.op, sides[0] == 0, expr.args[-1 - sides[0]]
        if op is tree.ADD:
            target = target - other
        elif op is tree.SUBTRACT:
            target = target + other if is_first else other - target
        elif op is tree.MULTIPLY:
            target = target / other
        elif op is tree.DIVIDE:
            target = target * other if is_first else other / target
        elif op is POWER:
            target = target ** (1 / other) if is_first else log(target) / log(other)
        elif op in (tree.NEGATE, exp, LOG, sqrt):
            target = {exp: log(target), LOG: exp(target), sqrt: target**2}.get(op, -target)
        else:
            return None
        expr = expr.args[sides[0]]
    return target


def inverse(expr: Expr, leaf: Expr, target: Expr) -> Expr:
    """The same, where it is known to succeed."""
    value = invert(expr, leaf, target)
    assert value is not None
    return value


def probe(expr: Expr, trial: int = 0) -> float:
    """A formula's value where each input has some unremarkable value between 0 and 1."""
    values: dict[Expr, float] = {}
    for node in walk([expr]):
        if node.op is tree.NUMBER:
            values[node] = node.value
        elif not node.args:
            seed = [trial, *str(node.value).encode()]
            values[node] = np.random.default_rng(seed).uniform(0.2, 0.8)
        else:
            try:
                fold = node.op.fold
                values[node] = fold(*(values[arg] for arg in node.args)) if fold else math.nan
            except (ArithmeticError, ValueError):
                values[node] = math.nan
    return values[expr]


def constant(expr: Expr) -> float | None:
    """The formula's value, if that does not depend on its inputs."""
    first, second = probe(expr), probe(expr, 1)
    return first if math.isclose(first, second, rel_tol=1e-9, abs_tol=1e-12) else None
