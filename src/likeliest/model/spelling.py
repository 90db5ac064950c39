"""What users write with 1 and exp, as the functions that keep its digits."""

from ..expression import ONE, Expr, exp, expm1, factors, substitute, walk
from ..expression.tree import ADD, SUBTRACT
from ..special import SIGMOIDS, expit
from ..special.complex import IMAGINARY_UNIT


def difference(a: Expr, b: Expr) -> Expr:
    """a - b, with the complement of a link as a link."""
    return b.op(-b.args[0]) if a is ONE and b.op in SIGMOIDS else a - b


def quotient(a: Expr, b: Expr) -> Expr:
    """a/b, with the logistic function as `expit`, which does not overflow."""
    odds = b.args[b.args[0] is ONE] if b.op is ADD and ONE in b.args else b
    if odds is b or odds.op is not exp or IMAGINARY_UNIT in odds.inputs:
        return a / b
    cancelled, rest = factors(a, lambda factor: factor is odds)
    return rest * expit(odds.args[0]) if cancelled is odds else a * expit(-odds.args[0])


def with_expm1(formula: Expr) -> Expr:
    """Next to an end of a density's support, 1 - exp(u) as it is written rounds to 0."""
    new: dict[Expr, Expr] = {}
    for node in walk([formula]):
        if node.op is SUBTRACT and ONE in node.args and any(x.op is exp for x in node.args):
            is_first = node.args[0] is ONE
            (exponent,) = substitute(node.args[is_first].args, new)
            new[node] = -expm1(exponent) if is_first else expm1(exponent)
    return substitute([formula], new)[0]
