"""The jet of a formula that holds long linear predictors, without a kernel as large as its Hessian.

The formula is differentiated by each predictor as a whole, and one small kernel spreads those
derivatives over the coefficients, entry by entry.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product

from ...expression import ONE, ZERO, Expr, derivative, jet, pairs, substitute, symbol, tree, walk
from ...kernel import Program
from ...solver.pipeline import Pipeline
from .routines import linked

#: A sum of up to so many variables is differentiated like any other formula.
_SHORT = 5


def jet_kernel(formula: Expr, variables: Sequence[Expr], symbols: Sequence[Expr]) -> Pipeline:
    """From the symbols to the value, the gradient and the Hessian's lower triangle."""
    parts = _linear_parts(formula)
    if set(parts) <= set(variables):
        return linked(jet(formula, variables), symbols)
    names = [symbol(("sum", k)) for k in range(len(parts))]
    (outer,) = substitute([formula], dict(zip(parts, names, strict=True)))
    slopes = {
        (variable, k): derivative(part, variable)
        for k, part in enumerate(parts)
        for variable in variables
        if variable in part.inputs
    }
    pipeline = Pipeline(len(symbols), 1 + len(variables) + len(pairs(len(variables))))
    inner = linked([ZERO, ONE, *parts, *slopes.values()], symbols)
    zero, one, *found = pipeline.call(inner, pipeline.input_places)
    value, *by_parts = pipeline.call(linked(jet(outer, names), names), found[: len(parts)])
    bends = dict(zip(pairs(len(parts)), by_parts[len(parts) :], strict=True))
    #: For each variable, the parts that it is in, and the places of its coefficients there.
    shares: dict[Expr, list[tuple[int, int]]] = {variable: [] for variable in variables}
    for (variable, k), place in zip(slopes, found[len(parts) :], strict=True):
        shares[variable].append((k, place))

    entries = [[(value, one, one)]]
    entries += ([(by_parts[k], x, one) for k, x in shares[variable]] for variable in variables)
    for a, b in pairs(len(variables)):
        both = product(shares[variables[a]], shares[variables[b]])
        entries.append([(bends[max(j, k), min(j, k)], x, y) for (j, x), (k, y) in both])
    for index, products in enumerate(entries):
        total, target = zero, pipeline.output_places[index : index + 1]
        for factors in products:
            (total,) = pipeline.call(_add_product(), [total, *factors], target)
    return pipeline.seal()


def _linear_parts(formula: Expr) -> list[Expr]:
    """The long linear sums, and the variables that occur outside them."""
    linear: set[Expr] = set()
    for node in walk([formula]):
        is_sum = node.op in (tree.SYMBOL, tree.ADD, tree.SUBTRACT, tree.NEGATE)
        is_scaled = node.op is tree.MULTIPLY and not (node.args[0].inputs and node.args[1].inputs)
        is_scaled |= node.op is tree.DIVIDE and not node.args[1].inputs
        if not node.inputs or ((is_sum or is_scaled) and linear.issuperset(node.args)):
            linear.add(node)
    whole = {x for x in linear if x.op is tree.SYMBOL or len(x.inputs) > _SHORT}
    return [x for x in walk([formula], lambda x: () if x in whole else x.args) if x in whole]


@cache
def _add_product() -> Program:
    total, a, b, c = inputs = [symbol(("product", k)) for k in range(4)]
    return Program([total + a * b * c], inputs, [])
