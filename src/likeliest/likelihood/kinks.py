"""Corners in the likelihood, rounded off by an amount that the search takes to 0."""

from ..expression import (
    ZERO,
    Expr,
    derivative,
    exp,
    frozen,
    maximum,
    minimum,
    primitive,
    sqrt,
    substitute,
    symbol,
    walk,
    where,
)
from ..model import Model
from ..special import kink

#: A statistic of a kinked likelihood. If negative, a corner has its expected curvature.
SOFTNESS = symbol(("softness",))


@primitive(lambda _, *args: [_soft_sign(*args), 0, 0, 0])
def _soft_abs(z: Expr, softness: Expr, *_: Expr) -> Expr:
    return sqrt(z**2 + softness**2)


def _curvature(_: Expr, z: Expr, softness: Expr, __: Expr, expected: Expr) -> list[Expr]:
    rounded = softness**2 / (z**2 + softness**2) ** 1.5
    return [where(softness < 0, 0, rounded), ZERO, where(softness < 0, expected, 0), ZERO]


@primitive(_curvature)
def _soft_sign(z: Expr, softness: Expr, *_: Expr) -> Expr:
    return z / sqrt(z**2 + softness**2)


def corners(model: Model, row: Expr, variables: list[Expr]) -> dict[Expr, Expr]:
    """Each `abs`, `min` or `max` that parameters move, and the formula that is 0 at its corner."""
    written = set(walk(model.formulas))
    return {
        node: node.args[0] if node.op is kink else node.args[0] - node.args[1]
        for node in walk([row])
        if node.per_row
        and not node.inputs.isdisjoint(variables)
        and (node.op is kink or (node.op in (minimum, maximum) and node in written))
    }


def softened(model: Model, formulas: list[Expr], row: Expr, variables: list[Expr]) -> list[Expr]:
    replacements: dict[Expr, Expr] = {}
    for node, z in corners(model, row, variables).items():
        expected = _expected_curvature(model, z)
        z, *args = substitute([z, *node.args], replacements)
        size = _soft_abs(z, SOFTNESS, *expected)
        sign = 1 if node.op is maximum else -1
        replacements[node] = size if node.op is kink else (args[0] + args[1] + sign * size) / 2
    return substitute(formulas, replacements)


def _expected_curvature(model: Model, z: Expr) -> tuple[Expr, Expr]:
    """z for a value at the corner, and the mean of |z|'s curvature: twice z's density at 0."""
    x, hole = model.response.recorded, symbol(("response",))
    (moved,) = substitute([z], {x: hole})
    (slope,) = substitute([derivative(moved, hole)], {hole: x})
    if slope is ZERO:
        return ZERO, ZERO
    corner, distribution = x - z / slope, model.distribution
    density = where(distribution.support.holds(corner), exp(distribution.log_pdf(corner)), 0)
    return substitute([z], {x: frozen(corner)})[0], 2 * density / abs(slope)
