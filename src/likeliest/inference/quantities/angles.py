"""Which parameters are phases or directions, so that an error of a whole turn is no error."""

import math
from functools import lru_cache

from ...expression import Expr, tree, walk
from ...model import Model
from ...special import cos, sin


@lru_cache(maxsize=256)
def periods(model: Model) -> dict[int, float]:
    """The period of each such parameter, by its position."""
    noise, arguments = model.noise, model.distribution.arguments
    formulas, turning = model.formulas[len(model.response.formulas) + len(arguments) :], []
    for each in arguments:
        if noise and noise.is_complex and each.value is noise.values[0]:
            formulas += noise.means()  # a complex exponential is now a sine and a cosine
        elif each.domain.period == math.tau:
            turning.append(each.value)
        else:
            formulas.append(each.value)
    turning += [node.args[0] for node in walk([*formulas, *turning]) if node.op in (sin, cos)]
    parts = [part for angle in turning for part in _terms(angle)]
    products = [part for part in parts if part.args]
    others = walk([*formulas, *products], lambda node: () if node.op in (sin, cos) else node.args)
    phases = set(parts).difference(others)
    return {k: math.tau for k, each in enumerate(model.parameters) if each.leaf in phases}


def _terms(angle: Expr) -> list[Expr]:
    """The terms of a sum, whatever their signs."""
    sums = (tree.ADD, tree.SUBTRACT, tree.NEGATE)
    nodes = walk([angle], lambda node: node.args if node.op in sums else ())
    return [node for node in nodes if node.op not in sums]
