"""Corners in the likelihood, rounded off by an amount that the search takes to 0."""

from collections.abc import Sequence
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
from ..expression.tree import ADD, DIVIDE, MULTIPLY, NEGATE, SUBTRACT, WHERE
from ..model import Model
from ..model.custom import VARIABLE, customs
from ..model.leaves import has_unknowns
from ..special import gap_of, kink
from ..special.inverses import solved_for
from ..special.tools import when

#: A statistic of a kinked likelihood. If negative, a corner has its expected curvature.
SOFTNESS = symbol(("softness",))
#: A row that a climb has left within rounding of its corner is on it, and has no slope.
WIDENING = 1e3
_WIDTH = where(SOFTNESS < 0, WIDENING * SOFTNESS, SOFTNESS)
#: The probability between a corner and a point just beside it.
_BESIDE = 1e-3
_ARITHMETIC = (ADD, SUBTRACT, NEGATE, MULTIPLY, DIVIDE, minimum, maximum)


def corners(model: Model, row: Expr, variables: list[Expr]) -> dict[Expr, Expr]:
    """Each `abs`, `min` or `max` that variables move, and the formula that is 0 at its corner."""
    written = set(walk(model.formulas))
    if model.is_custom:  # deeper inside a density, rounding may leave a function's domain
        log_pdf = model.family.log_pdf(model.response.recorded)
        written.update(walk([log_pdf], lambda x: x.args if x.op in _ARITHMETIC else ()))
    return {
        node: gap_of(node)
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
def has_tangled_corners(model: Model) -> bool:
    """Whether a corner's place in a density cannot be solved for, and so has no known curvature.

    That of max(|x - m| - 1, 0), for one, is in two places.
    """
    nodes = walk(each.formula for each in customs(model.distribution))
    gaps = (gap_of(x) for x in nodes if x.op in (kink, minimum, maximum) and has_unknowns(x))
    return any(
        VARIABLE in derivative(z, VARIABLE).inputs and solved_for(VARIABLE, z, ZERO) is None
        for z in gaps
    )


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
    """The formulas, of which the row is one, with their corners rounded off."""
    replacements: dict[Expr, Expr] = {}
    bowl = ZERO
    for node, z in corners(model, row, variables).items():
        bowl += _expected_bowl(model, node, z)
        z, *args = substitute([z, *node.args], replacements)
        replacements[node] = _from_size(node, args, _rounded(z, _WIDTH))
    if bowl is not ZERO:  # each kind of row is summed apart
        is_split = row.op is WHERE
        curved = where(row.args[0], *(x + bowl for x in row.args[1:])) if is_split else row + bowl
        formulas = [curved if each is row else each for each in formulas]
    return substitute(formulas, replacements)


def _from_size(node: Expr, args: Sequence[Expr], size: Expr) -> Expr:
    """A corner's value, given the distance from it."""
    sign = 1 if node.op is maximum else -1
    return size if node.op is kink else (args[0] + args[1] + sign * size) / 2


def _expected_bowl(model: Model, node: Expr, z: Expr) -> Expr:
    """A formula that is 0, and has the curvature that a row expects from the corner at z = 0.

    That is the density of z there, times the jump in the log-density's slope. The jump is taken
    just beside the corner, since that of |z|^1.01 lies between the rows too.
    """
    x, distribution = model.response.recorded, model.distribution
    hole, size = symbol(("response",)), symbol(("distance",))
    (moved,) = substitute([z], {x: hole})
    (log_pdf,) = substitute([distribution.log_pdf(x)], {node: _from_size(node, node.args, size)})
    slope, pull = derivative(moved, hole), derivative(log_pdf, size)
    if slope is ZERO or pull is ZERO or has_tangled_corners(model):
        return ZERO
    if (corner := solved_for(hole, moved, ZERO)) is None:
        # Where z is affine in the response, all rows can share the corner.
        origin = x if hole in slope.inputs else ZERO
        corner = origin - substitute([moved / slope], {hole: origin})[0]
    corner, kind = frozen(corner), model.response.kind
    at_corner, slope = substitute([moved, slope], {hole: corner})

    def curvature(at: Expr) -> Expr:
        density = exp(distribution.log_pdf(at)) / abs(slope)
        (jump,) = substitute([pull], {x: at, size: _BESIDE / density})
        tails = {"right": distribution.log_above, "left": distribution.log_at_most}
        return where(density > 0, density * jump, 0) / exp(tails[kind](at) if kind in tails else 0)

    bend = when((SOFTNESS < 0) & distribution.support.holds(corner), curvature, 0, corner)
    share = model.response.is_exact
    if kind in ("right", "left"):
        # The rows past the corner, over the chance of that, count those that could be seen at it.
        past = (model.response.typical - corner) * abs(slope) * (1 if kind == "right" else -1)
        share = ((past > _WIDTH) + (past > -_WIDTH)) / 2
    return frozen(share) * (frozen(bend) * (at_corner - frozen(at_corner)) ** 2)
