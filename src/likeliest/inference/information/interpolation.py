"""A costly smooth function of one or two columns, from its Chebyshev series over their range."""

from collections import deque
from collections.abc import Callable, Collection
from functools import lru_cache, reduce

import numpy as np
from numpy.polynomial import chebyshev

from ...errors import ModelError
from ...expression import ONE, Expr, column, symbol, where
from ...kernel import Floats, Program
from ...model.template import Filling, distinct, take

#: Given so many rows: values with the rows on the last axis, and the sizes that their errors are
#: measured against, which broadcast with them.
Function = Callable[[Filling, int], tuple[Floats, Floats]]

_ORDER, _MOST_COLUMNS, _MOST_BOXES = 24, 2, 128
#: The nodes include both ends, so that a step anywhere in the range lies between two of them.
_NODES = chebyshev.chebpts2(_ORDER)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, _ORDER - 1)).T
#: A series is resolved if its last few coefficients add up to less than this.
_LAST, _RESOLVED = 3, 1e-9
#: So many rows' polynomials stay in the processor's cache.
_BLOCK = 4096


def in_each_row(function: Function, filling: Filling) -> Floats:
    """Computed once for each distinct row. The last axis has length 1 if all are alike."""
    filling, count, which = distinct(filling)
    return function(filling, count)[0].take(which, axis=-1)


def interpolated(function: Function, filling: Filling, in_logs: Collection[Expr]) -> Floats:
    """The same, for a function with no feature so narrow that it could hide between the nodes.

    The box around the rows is halved until its series is resolved. Rows are computed one by one
    where that is cheaper, or the halving does not end. The slots `in_logs` are scales.
    """
    ranges = {slot: (x.min(), x.max()) for slot, x in filling.items() if slot.per_row}
    varying = [slot for slot, (low, high) in ranges.items() if low != high]
    if not 0 < len(varying) <= _MOST_COLUMNS:
        return in_each_row(function, filling)
    rows, nodes = len(filling[varying[0]]), _ORDER ** len(varying)
    logs = [slot for slot in varying if slot in in_logs and ranges[slot][0] > 0]
    points = np.array([np.log(filling[x]) if x in logs else filling[x] for x in varying])
    steady = {x: np.full(nodes, ranges[x][0]) for x in ranges if x not in varying}

    def at_nodes(grid: Floats) -> tuple[Floats, Floats]:
        own = {x: np.exp(y) if x in logs else y for x, y in zip(varying, grid, strict=True)}
        return function({**filling, **steady, **own}, nodes)

    is_finite = np.asarray(np.isfinite(points).all(0))
    boxes, left = deque([is_finite.nonzero()[0]]), [(~is_finite).nonzero()[0]]
    found: list[tuple[np.ndarray, Floats]] = []
    for _ in range(min(_MOST_BOXES, rows // nodes // 2)):
        if len(chosen := boxes.popleft()) < 2 * nodes:
            left.append(chosen)
        else:
            inside = points if len(chosen) == rows else points.take(chosen, axis=1)
            try:
                box = _Box(at_nodes, inside)
            except ModelError:  # a corner that no row is near may have no distribution
                left.append(chosen)
                break
            if box.is_resolved:
                found.append((chosen, box.at(inside)))
            elif box.is_hopeless:
                left.append(chosen)
            else:
                is_lower = box.in_lower_half(inside)
                boxes += [chosen[is_lower], chosen[~is_lower]]
        if not boxes:
            break
    if len(rest := np.concatenate([*left, *boxes])):
        found.append((rest, in_each_row(function, take(filling, rest))))
    if len(found) == 1 and not len(rest):
        return found[0][1]
    whole = np.empty((*found[0][1].shape[:-1], rows))
    for chosen, values in found:
        whole[..., chosen] = values
    return whole


class _Box:
    """Series over the least box that holds these points, of which each axis has a row.

    They are of the logs of the sizes, and of the values over those, so that errors are relative.
    """

    def __init__(self, function: Callable[[Floats], tuple[Floats, Floats]], points: Floats) -> None:
        low, high, axes = points.min(1), points.max(1), len(points)
        self._middle, self._half = (high + low) / 2, (high - low) / 2
        values, sizes = function(self._middle[:, None] + self._half[:, None] * _grid(axes))
        self._shapes, nodes = (values.shape[:-1], sizes.shape[:-1]), values.shape[-1]
        parts = (values / sizes).reshape(-1, nodes), np.log(sizes).reshape(-1, nodes)
        self._values, (to_series, is_last) = len(parts[0]), _transform(axes)
        self._at_nodes = np.concatenate(parts)
        self._series = self._at_nodes @ to_series
        errors = abs(self._series) @ is_last
        errors[: self._values] /= abs(parts[0]).min(1, keepdims=True).clip(1)
        self._errors = errors.max(0)
        self.is_resolved = bool(self._errors.max() < _RESOLVED)

    @property
    def is_hopeless(self) -> bool:
        """Whether every node has a size of 0, or a value that could not be found."""
        return not np.isfinite(self._at_nodes).all(0).any()

    def in_lower_half(self, points: Floats) -> np.ndarray:
        """Along the axis that is least resolved."""
        axis = np.where(self._half > 0, self._errors, 0).argmax()
        return points[axis] < self._middle[axis]

    def at(self, points: Floats) -> Floats:
        series = self._series.reshape(-1, _ORDER)
        (of_values, of_sizes), count = self._shapes, self._values
        values = np.empty((*of_values, points.shape[1]))
        for first in range(0, points.shape[1], _BLOCK):
            block = slice(first, first + _BLOCK)
            axes = zip(self._middle, self._half, points[:, block], strict=True)
            *others, last = (_polynomials()([middle, half], [x]) for middle, half, x in axes)
            summed = series @ last
            for each in others:
                summed = np.einsum("vkn,kn->vn", summed.reshape(-1, *each.shape), each)
            sizes = np.exp(summed[count:]).reshape(*of_sizes, -1)
            np.multiply(summed[:count].reshape(*of_values, -1), sizes, out=values[..., block])
        return values


@lru_cache
def _grid(axes: int) -> Floats:
    return _NODES[np.indices([_ORDER] * axes).reshape(axes, -1)]


@lru_cache
def _transform(axes: int) -> tuple[Floats, Floats]:
    """From values on the grid to coefficients; and for each axis, which of those are its last."""
    is_last = np.indices([_ORDER] * axes).reshape(axes, -1).T >= _ORDER - _LAST
    return np.array(reduce(np.kron, [_TO_SERIES] * axes), float), is_last.astype(float)


@lru_cache
def _polynomials() -> Program:
    point, middle, half = column(("point",)), symbol(("middle",)), symbol(("half",))
    x = where(half > 0, (point - middle) / half, 0)
    found = [ONE, x]
    while len(found) < _ORDER:
        k = len(found)
        found.append(2 * found[k // 2] * found[k - k // 2] - found[k % 2])
    return Program(found, [middle, half], [point])
