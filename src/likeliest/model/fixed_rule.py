"""The total of a written density in one kernel, by the trapezoidal rule around the data."""

from functools import lru_cache

import numpy as np

from ..expression import (
    INFINITY,
    MINUS_INFINITY,
    ONE,
    Expr,
    column,
    exp,
    floor,
    log,
    maximum,
    substitute,
    symbol,
    total,
    where,
)
from ..kernel import Floats, Program
from .custom import Custom
from .model import Model
from .values import Values

#: Whole numbers around 0, and the sinh and its step on an even grid, for each node.
_INDEX, _OFFSET, _WEIGHT = (column(("node", k)) for k in range(3))
#: The response in the row that is checked, and in another.
_NEAR, _OTHER = symbol(("near",)), symbol(("other",))
#: A smooth density needs the fewer nodes, and one with a kink the more.
_NODES = (256, 8192)
#: The rule reaches the sinh of this, in units of a tenth of the gap between the two responses.
_REACH = 18


class FixedRule:
    """It has no estimate of its error. A total other than 1 is no proof of anything."""

    def __init__(self, model: Model, custom: Custom) -> None:
        term = _term(custom)
        leaves = [leaf for leaf in model.leaves if leaf in term.inputs]
        self._response, self._by_row = model.response.typical, [x for x in leaves if x.per_row]
        shared = [leaf for leaf in leaves if not leaf.per_row]
        self._positions = [model.positions[leaf] for leaf in shared]
        in_row = {leaf: symbol(("in row", k)) for k, leaf in enumerate(self._by_row)}
        symbols = [*shared, _NEAR, _OTHER, *in_row.values()]
        whole = total(substitute([term], in_row)[0])
        self._program = Program([whole], symbols, [_INDEX, _OFFSET, _WEIGHT])

    def finds_one(self, values: Values, theta: Floats, rows: list[int], tolerance: float) -> bool:
        """Whether the total is 1 in each of these rows."""
        response, point = values.column(self._response), theta.take(self._positions).tolist()
        inputs = values.inputs(self._by_row, theta)
        for k, row in enumerate(rows if inputs else rows[:1]):
            given = [response[row], response[rows[k - 1]], *(inputs[x][row] for x in self._by_row)]
            totals = (self._program(point + given, _nodes(count))[0] for count in _NODES)
            if not any(abs(each - 1) < tolerance for each in totals):
                return False
        return True


fixed_rule = lru_cache(maxsize=256)(FixedRule)


@lru_cache
def _nodes(count: int) -> list[Floats]:
    index, step = np.arange(count, dtype=float) - count // 2, 2 * _REACH / count
    return [index, np.sinh(step * index), step * np.cosh(step * index)]


def _term(custom: Custom) -> Expr:
    """The probability that a node stands for."""
    low, high = custom.extent.low, custom.extent.high
    if custom.discrete:
        x, width = floor(_NEAR) + _INDEX, ONE
        is_inside = (low <= x) & (x <= high)
    else:
        centre = _unbounded(_NEAR, low, high)
        unit = maximum(abs(_unbounded(_OTHER, low, high) - centre), 1e-6 * abs(centre)) / 10
        x, slope = _bounded(centre + unit * _OFFSET, low, high)
        width, is_inside = slope * unit * _WEIGHT, (low < x) & (x < high)
    part = exp(custom.log_pdf(x)) * width
    return where(is_inside & (part > 0), part, 0)  # far out, formulas overflow to NaN


def _unbounded(x: Expr, low: Expr, high: Expr) -> Expr:
    """The support, stretched over the whole line."""
    if high is INFINITY:
        return x if low is MINUS_INFINITY else log(x - low)
    return log(high - x) if low is MINUS_INFINITY else log((x - low) / (high - x))


def _bounded(u: Expr, low: Expr, high: Expr) -> tuple[Expr, Expr]:
    """The inverse of that, and the size of its slope."""
    if high is INFINITY:
        return (u, ONE) if low is MINUS_INFINITY else (low + exp(u), exp(u))
    if low is MINUS_INFINITY:
        return high - exp(u), exp(u)
    share = 1 / (1 + exp(-u))
    return low + (high - low) * share, (high - low) * share * share * exp(-u)
