"""A row's derivatives in two stages: by the family's arguments, then by what is inside them."""

from collections.abc import Sequence

from ..expression import (
    ZERO,
    Expr,
    add_up,
    column,
    differentiator,
    factors,
    pairs,
    product,
    substitute,
    symbol,
    terms,
    where,
)
from ..model import Model
from ..model.links import levels_off, under_link, under_scaled_links

#: An input of every likelihood kernel. At 0, a curve's Hessian gives way to Gauss-Newton's.
EXACT = symbol(("exact",))
#: In a regression with more parameters than this, scattered starts cost much and cover little.
_MOST_SEARCHED = 30


def inner_formulas(model: Model, variables: Sequence[Expr]) -> list[Expr]:
    """The parts of the arguments that vary by row. A link stays with the family, to be undone."""
    arguments = model.distribution.arguments
    values, found = [argument.value for argument in arguments], []
    for value in [*model.noise.means(), *values[1:]] if model.noise else values:
        parts = [] if model.noise else under_scaled_links(value, arguments)
        if not parts or nonlinear_variables(parts, variables):
            parts = [_inside(model, value, variables)]
        found += [x for x in parts if x.per_row and x.args and not x.inputs.isdisjoint(variables)]
    return list(dict.fromkeys(found))


def _inside(model: Model, value: Expr, variables: Sequence[Expr]) -> Expr:
    """What is under the argument's link, unless the link itself makes a curve of a line."""
    link = factors(value, lambda x: x.inputs.isdisjoint(variables))[1]
    if (inner := under_link(link)) is None:
        return value
    if len(model.parameters) > _MOST_SEARCHED or nonlinear_variables([inner], variables):
        return inner
    return value if levels_off(value, link, model.distribution.arguments) else inner


def nonlinear_variables(formulas: Sequence[Expr], variables: Sequence[Expr]) -> list[Expr]:
    """The variables that, once they are held, leave the formulas linear in the others."""
    held: list[Expr] = []

    def degree(expr: Expr, moving: set[Expr]) -> int:
        if expr.inputs.isdisjoint(moving) or expr in moving:
            return int(expr in moving)
        if len(parts := terms(expr)) > 1:
            return max(degree(part, moving) for part in parts)
        rest = factors(expr, lambda factor: factor.inputs.isdisjoint(moving))[1]
        return 2 if rest is expr else degree(rest, moving)

    linear: set[Expr] = set()
    if all(degree(formula, set(variables)) < 2 for formula in formulas):
        return held
    for variable in variables:
        if all(degree(formula, linear | {variable}) < 2 for formula in formulas):
            linear.add(variable)
        else:
            held.append(variable)
    return held


def row_jet(row: Expr, variables: Sequence[Expr], inner: Sequence[Expr]) -> list[Expr]:
    """The value, gradient and Hessian of one row's log-likelihood."""
    holes = [column(("inner", k)) for k in range(len(inner))]
    (outer,) = substitute([row], dict(zip(inner, holes, strict=True)))
    direct = [variable for variable in variables if variable in outer.inputs]
    gradient, hessian = differentiator([*holes, *direct])(outer)
    count = len(gradient)
    filled = substitute([outer, *gradient, *hessian], dict(zip(holes, inner, strict=True)))
    value, slopes, bends = (
        filled[0],
        filled[1 : 1 + count],
        dict(zip(pairs(count), filled[1 + count :], strict=True)),
    )

    jets = list(map(differentiator(variables), [*inner, *direct]))
    scoring = bool(nonlinear_variables(inner, variables))

    def bend(a: int, b: int) -> Expr:
        exact = bends[max(a, b), min(a, b)]
        if not scoring or min(a, b) >= len(inner):
            return exact
        return where(EXACT, exact, -abs(exact)) if a == b else product(EXACT, exact)

    def through(weights: Sequence[Expr], i: int) -> Expr:
        return add_up(product(weight, jet[0][i]) for weight, jet in zip(weights, jets, strict=True))

    size = len(variables)
    half = [
        [through([bend(a, b) for a in range(count)], i) for b in range(count)] for i in range(size)
    ]
    seconds = [
        through(half[i], j)
        + add_up(
            product(product(EXACT, slope), jet[1][k])
            for slope, jet in zip(slopes, jets, strict=True)
            if jet[1][k] is not ZERO
        )
        for k, (i, j) in enumerate(pairs(size))
    ]
    return [value, *(through(slopes, i) for i in range(size)), *seconds]
