"""Corners in the likelihood, rounded off by an amount that the search takes to 0."""

from functools import lru_cache

from ..expression import (
    ZERO,
    Expr,
    derivative,
    exp,
    factors,
    frozen,
    maximum,
    minimum,
    primitive,
    sqrt,
    substitute,
    symbol,
    terms,
    walk,
    where,
)
from ..model import Model
from ..special import kink
from ..special.tools import when

#: A statistic of a kinked likelihood. If negative, a corner has its expected curvature.
SOFTNESS = symbol(("softness",))


def corners(model: Model, row: Expr, variables: list[Expr]) -> dict[Expr, Expr]:
    """Each `abs`, `min` or `max` that variables move, and the formula that is 0 at its corner."""
    written = set(walk(model.formulas))
    return {
        node: node.args[0] if node.op is kink else node.args[0] - node.args[1]
        for node in walk([row])
        if node.per_row
        and not node.locals
        and not node.inputs.isdisjoint(variables)
        and (node.op is kink or (node.op in (minimum, maximum) and node in written))
    }


@lru_cache(maxsize=256)
def corner_gaps(model: Model) -> list[Expr]:
    """A row's distance from each of its corners."""
    row = model.response.log_likelihood(model.distribution)
    return [abs(z) for z in corners(model, row, list(model.positions)).values()]


@lru_cache(maxsize=256)
def median_parameter(model: Model) -> int | None:
    """The position of a parameter m, if m and x enter a row only as a multiple of |x - m|."""
    if model.covariates or model.response.kind != "exact" or model.noise:
        return None
    x = model.response.recorded
    parts = terms(model.distribution.log_pdf(x))
    for leaf, position in model.positions.items():
        if len(own := [part for part in parts if leaf in part.inputs or part.per_row]) == 1:
            shared, rest = factors(own[0], lambda factor: not factor.per_row)
            if rest.op is kink and leaf not in shared.inputs and not model.has_moving_support:
                scale, distance = factors(rest.args[0], lambda factor: not factor.per_row)
                if distance is x - leaf and leaf not in scale.inputs:
                    return position
    return None


def _bend(_: Expr, z: Expr, softness: Expr) -> list[Expr]:
    inverse = 1 / sqrt(z**2 + softness**2)
    return [(maximum(softness, 0) * inverse) ** 2 * inverse, ZERO]


@primitive(_bend)
def _slope(z: Expr, softness: Expr) -> Expr:
    return z * (1 / sqrt(z**2 + softness**2))


@primitive(lambda _, z, softness: [_slope(z, softness), ZERO])
def _rounded(z: Expr, softness: Expr) -> Expr:
    """|z|, rounded off. With a negative softness only its slope is, and it has no curvature."""
    return where(softness < 0, abs(z), sqrt(z**2 + softness**2))


def softened(model: Model, formulas: list[Expr], row: Expr, variables: list[Expr]) -> list[Expr]:
    replacements: dict[Expr, Expr] = {}
    # A row that a climb has left within rounding of its corner is on it, and has no slope.
    width = where(SOFTNESS < 0, 1e3 * SOFTNESS, SOFTNESS)
    for node, z in corners(model, row, variables).items():
        bowl = _expected_bowl(model, z)
        z, *args = substitute([z, *node.args], replacements)
        size = _rounded(z, width) + where(SOFTNESS < 0, bowl, 0)
        sign = 1 if node.op is maximum else -1
        replacements[node] = size if node.op is kink else (args[0] + args[1] + sign * size) / 2
    return substitute(formulas, replacements)


def _expected_bowl(model: Model, z: Expr) -> Expr:
    """A formula that is 0, and has the mean curvature of |z|: twice the density of z at 0."""
    x, hole = model.response.recorded, symbol(("response",))
    (moved,) = substitute([z], {x: hole})
    slope = derivative(moved, hole)
    if slope is ZERO:
        return ZERO
    # Where z is affine in the response, all rows can share the corner.
    origin = x if hole in slope.inputs else ZERO
    value, slope = substitute([moved, slope], {hole: origin})
    corner, distribution = frozen(origin - value / slope), model.distribution
    is_needed = (SOFTNESS < 0) & distribution.support.holds(corner)
    density = when(is_needed, lambda at: exp(distribution.log_pdf(at)), 0, corner)
    (at_corner,) = substitute([moved], {hole: corner})
    return frozen(density / abs(slope)) * (at_corner - frozen(at_corner)) ** 2
