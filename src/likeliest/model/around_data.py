"""The probability of a written density, by a fixed rule around the data.

It takes microseconds, and may vouch for a total of 1 but never deny one. A rule can step over a
peak, so this one looks wherever the adaptive integral would: along its nodes, at the data, and at
the formula's own numbers. If the density leaps up at any of them, the total is NaN.
"""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from ..expression import (
    Expr,
    column,
    exp,
    floor,
    log,
    maximum,
    sqrt,
    substitute,
    symbol,
    total,
    where,
)
from ..kernel import Floats, Program
from .custom import Custom
from .stretching import bounded, unbounded

#: The number of nodes. A smooth density needs the fewer, and one with a kink the more.
COUNTS = (256, 8192)
#: They reach the sinh of this, in units of `_UNIT` of the data's spread.
_REACH, _UNIT = 18, 1 / 15
#: Over one step outward, the log of a node's probability rises by less if the rule resolves it.
_LEAP = 1.5
#: The share of each neighbour's mass that a running sum lacks at a node, by Euler and Maclaurin.
_AT_NODE = np.array([11 / 1440, -41 / 720, -1 / 2, 41 / 720, -11 / 1440])

_CENTRE, _LOW, _HIGH, _COUNT = _GIVEN = [symbol(("around data", k)) for k in range(4)]
#: In the first rows, a node's offset from the centre. In the others, a place to look at.
_INDEX, _ENTRY = column(("index",)), column(("offset or place",))


class AroundData:
    """For a density whose arguments are these slots.

    A method takes `numbers`: the slots' values in one row, a response that is likely there, and a
    low and a high one.
    """

    def __init__(self, custom: Custom, slots: Sequence[Expr]) -> None:
        self._is_discrete = custom.discrete
        in_row = {slot: symbol(("in one row", k)) for k, slot in enumerate(slots)}
        formulas = (_of_counts if custom.discrete else _of_density)(custom, _INDEX < _COUNT)
        self._point, self._mass = substitute(formulas, in_row)
        self._inputs = [*in_row.values(), *_GIVEN], [_INDEX, _ENTRY]
        self._total = Program([total(self._mass)], *self._inputs)

    @cached_property
    def _nodes(self) -> Program:
        return Program([self._point, self._mass], *self._inputs)

    def total(self, numbers: list[float], places: list[float], count: int) -> float:
        entries = np.concatenate([_offsets(count, self._is_discrete), places])
        return self._total([*numbers, count], [_indices(len(entries)), entries]).item()

    def cdf(self, numbers: list[float], count: int) -> tuple[Floats, Floats]:
        """Rising points, and the probability up to each."""
        columns = [_indices(count), _offsets(count, self._is_discrete)]
        points, masses = self._nodes([*numbers, count], columns)
        lacking = 0 if self._is_discrete else np.convolve(masses, _AT_NODE, "same")
        return points, masses.cumsum() + lacking


@lru_cache
def _indices(count: int) -> Floats:
    return np.arange(count, dtype=float)


@lru_cache
def _offsets(count: int, is_discrete: bool) -> Floats:
    steps = _indices(count) - count // 2
    return steps if is_discrete else np.sinh(2 * _REACH / count * steps)


def _log_pdf(custom: Custom, x: Expr, is_inside: Expr) -> Expr:
    found = custom.log_pdf(x)  # far out, formulas overflow
    return where(is_inside & (found < math.inf), found, -math.inf)


def _of_counts(custom: Custom, is_node: Expr) -> list[Expr]:
    """The nodes are all the counts in a window. A place beyond it adds its own mass."""
    x = floor(where(is_node, _CENTRE + _ENTRY, _ENTRY))
    is_new = is_node | (abs(x - floor(_CENTRE) + 0.5) > _COUNT / 2)
    return [x, exp(_log_pdf(custom, x, is_new & custom.extent.holds(x)))]


def _of_density(custom: Custom, is_node: Expr) -> list[Expr]:
    low, high, step = custom.extent.low, custom.extent.high, 2 * _REACH / _COUNT
    centre, first, last = (unbounded(each, low, high) for each in (_CENTRE, _LOW, _HIGH))
    unit = _UNIT * maximum(last - first, 1e-6 * abs(centre))
    offset = where(is_node, _ENTRY, (unbounded(_ENTRY, low, high) - centre) / unit)
    stride = step * sqrt(1 + offset**2)

    def at(offset: Expr) -> tuple[Expr, Expr]:
        x, slope = bounded(centre + unit * offset, low, high)
        return x, _log_pdf(custom, x, (low < x) & (x < high)) + log(slope)

    (x, height), (_, inner) = at(offset), at(offset - where(offset < 0, -stride, stride))
    mass = where(is_node & (height < math.inf), exp(height) * (unit * stride), 0)
    return [x, where(height - inner > _LEAP, math.nan, mass)]
