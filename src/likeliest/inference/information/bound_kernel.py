"""The bound of a small model in one kernel, from the checks of the design to the inverse.

It answers only where nothing is amiss. `Information` takes the other cases, and explains them.
"""

import math
from functools import lru_cache
from itertools import chain

import numpy as np

from ...errors import ModelError
from ...expression import ONE, ZERO, Expr, add_up, column, sqrt, symbol, total, where
from ...fitting.boundaries.jumps import change_points
from ...kernel import Floats, Program, inputs_of
from ...model import Model, Values
from ..truth import Truth, check_rows, has_distribution
from .channels import LONGEST_SERIES, Channel
from .total import Structure, is_observable, structure_of

Matrix = list[list[Expr]]
#: The entries of the integrated roots: those that all rows share, and the others.
_Roots = tuple[list[float], list[Floats]]

#: The kernel's size grows as the cube of the unknowns.
_MOST_UNKNOWNS = 8
#: The inverse loses as many digits as the sum of the variances' inflation factors has.
_MOST_INFLATION = 1e6
_ROWS = symbol(("rows",))


@lru_cache(maxsize=256)
def bound_kernel(model: Model, is_free: bytes) -> "BoundKernel | None":
    free = np.flatnonzero(np.frombuffer(is_free, bool)).tolist()
    if not (0 < len(free) <= _MOST_UNKNOWNS and is_observable(model)):
        return None
    if model.factors or change_points(model):
        return None
    structure = structure_of(model, free)
    if not all(each.is_plain or each.closed_root for each in structure.channels):
        return None
    return BoundKernel(model, free, structure)


class BoundKernel:
    def __init__(self, model: Model, free: list[int], structure: Structure) -> None:
        self.names = tuple(model.names[k] for k in free)
        self._integrated = [each for each in structure.channels if each.closed_root is None]
        self._is_constant = all(each.is_constant for each in self._integrated)
        self._is_uniform = all(each.is_uniform for each in self._integrated)
        self._constants: _Roots | None = None
        information = _information(structure, [model.parameters[k].leaf for k in free])
        root = _inverse_root(information)
        cov = [[_dot(a, b) for b in root] for a in root]
        diagonals = [(cov[k][k], information[k][k]) for k in range(len(free))]
        inflation = add_up(where(own > 0, variance * own, math.inf) for variance, own in diagonals)
        faults = [~has_distribution(model), *(each.when for each, _ in structure.irregularities)]
        is_sound = (add_up(map(_over_rows, faults)) < 1) & (inflation < _MOST_INFLATION)
        outputs = [is_sound, *chain(*information, *root, *cov)]
        roots = [x for each in self._integrated for x in chain(*_root(each)) if x is not ZERO]
        symbols = [*(x.leaf for x in model.parameters), _ROWS, *(x for x in roots if not x.per_row)]
        self._columns = [each for each in inputs_of(outputs)[1] if each not in roots]
        by_row = [each for each in roots if each.per_row]
        self._program = Program(outputs, symbols, [*self._columns, *by_row])
        self._most_rows = LONGEST_SERIES if model.noise and model.noise.is_series else math.inf

    def __call__(self, truth: Truth) -> Floats | None:
        """The information, a root F of its inverse, and that inverse FFᵀ."""
        values, rows = Values(truth.model, truth.table), truth.table.rows
        if rows > self._most_rows:
            return None
        if not self._is_uniform:  # rows that have no distribution are slow to integrate
            check_rows(truth.model, truth.theta, truth.table)
        columns = [values.column(leaf.value) for leaf in self._columns]
        if (roots := self._constants or self._roots(values, truth.theta)) is None:
            return None
        self._constants = roots if self._is_constant else None
        out = self._program([*truth.theta.tolist(), rows, *roots[0]], columns + roots[1])
        return out[1:].reshape(3, len(self.names), -1) if out[0] else None

    def _roots(self, values: Values, theta: Floats) -> _Roots | None:
        shared: list[float] = []
        by_row: list[Floats] = []
        for channel in self._integrated:
            try:
                with np.errstate(all="ignore"):
                    root, drift = channel.root(values, theta)
            except ModelError:
                return None
            if drift is not None:
                return None
            if channel.is_uniform:
                shared += [x for i, row in enumerate(root[0].tolist()) for x in row[i:]]
                continue
            if len(root) == 1:
                root = root.repeat(values.table.rows, axis=0)
            size = root.shape[1]
            by_row += [root[:, i, j] for i in range(size) for j in range(i, size)]
        return shared, by_row


def _root(channel: Channel) -> Matrix:
    """In closed form, or as a triangle of inputs for which an integral gives the numbers."""
    if channel.closed_root is not None:
        return channel.closed_root
    size, entry = range(len(channel.formulas)), symbol if channel.is_uniform else column
    return [[ZERO if j < i else entry(("root", channel, i, j)) for j in size] for i in size]


def _information(structure: Structure, unknowns: list[Expr]) -> Matrix:
    #: For each unknown, its column of a matrix A whose AᵀA is one row's information.
    columns: dict[Expr, list[Expr]] = {leaf: [] for leaf in unknowns}
    for channel, slopes in zip(structure.channels, structure.jacobians, strict=True):
        for k, leaf in enumerate(structure.leaves):
            jacobian = [slopes.get((k, j), ZERO) for j in range(len(channel.formulas))]
            columns[leaf] += [_dot(row, jacobian) for row in _root(channel)]
    parts = list(columns.values())
    size = range(len(parts))
    return [[_over_rows(_dot(parts[max(i, j)], parts[min(i, j)])) for j in size] for i in size]


def _inverse_root(matrix: Matrix) -> Matrix:
    """An upper triangle F with FFᵀ the inverse, by Gram-Schmidt in the matrix's inner product."""
    directions: Matrix = []
    for k, row in enumerate(matrix):
        overlaps = [_dot(row, each) for each in directions]
        length = sqrt(row[k] - _dot(overlaps, overlaps))
        rest = [-_dot(overlaps, [each[j] for each in directions]) for j in range(k)]
        directions.append([x / length for x in (*rest, ONE)] + [ZERO] * (len(matrix) - k - 1))
    return [list(row) for row in zip(*directions, strict=True)]


def _dot(a: list[Expr], b: list[Expr]) -> Expr:
    return add_up(x * y for x, y in zip(a, b, strict=False))


def _over_rows(term: Expr) -> Expr:
    return total(term) if term.per_row else term * _ROWS
