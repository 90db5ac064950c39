"""The columns of a stored result: just those that its model reads, and just as it reads them."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ..data import Table
from ..data.columns import LazyColumn
from ..kernel import Floats
from ..model import Model
from ..model.leaves import Part, source, unshifted

Record = dict[str, Any]


def columns_of(model: Model, table: Table) -> dict[str, Record]:
    columns: dict[str, Record] = {name: {} for name in model.columns}
    for leaf in model.leaves:
        if (name := source(leaf)) is None:
            continue
        key, column = unshifted(leaf.value), columns[name]
        if isinstance(key, Part):
            values = table.complex_numbers(name)
            column["numbers"], column["imaginary"] = values.real, values.imag
        elif isinstance(key, str):
            column["numbers"] = table.numbers(name)
        elif "labels" not in column:
            labels, codes = table.levels(name)
            column["labels"], column["codes"] = list(labels), codes
    return columns


def table_of(data: Mapping[str, Any]) -> Table:
    rows = data["rows"]
    require(type(rows) is int and data["columns"], "it has no data")
    columns = {name: _Stored(column, rows) for name, column in data["columns"].items()}
    return Table({**columns}, rows, bool(data["unnamed"]))


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def floats(values: Any, *shape: int) -> Floats:
    """NumPy reads null as NaN, and "inf" and "-inf" as the infinities."""
    array = np.array(values, float)
    require(array.shape == shape or array.size == 0 in shape, "a list has the wrong length")
    return array.reshape(shape)


def indices(values: Any, low: int, high: int, *shape: int) -> np.ndarray:
    """Whole numbers from `low` to `high`. Compiled code trusts them, so each is checked."""
    array = floats(values, *shape)
    require(
        ((low <= array) & (array <= high) & (array == array.round())).all(), "an index is wrong"
    )
    return array.astype(np.int64)


def texts(values: Any) -> tuple[str, ...]:
    is_text = isinstance(values, list) and all(isinstance(each, str) for each in values)
    require(is_text, "a list of names holds something else")
    return tuple(values)


class _Level(int):
    """Sorts by its position and prints as its label, so that `2` stays before `10`."""

    label: str

    def __str__(self) -> str:
        return self.label


class _Stored(LazyColumn):
    def __init__(self, column: Mapping[str, Any], rows: int) -> None:
        self._numbers: np.ndarray | None = None
        self._labels = texts(column["labels"]) if "labels" in column else None
        if self._labels is not None:
            self._codes = indices(column["codes"], -1, len(self._labels) - 1, rows)
        if self._labels is None or "numbers" in column:
            self._numbers = floats(column["numbers"], rows)
            if "imaginary" in column:
                self._numbers = self._numbers.astype(complex)
                self._numbers.imag = floats(column["imaginary"], rows)

    @cached_property
    def values(self) -> np.ndarray:
        if self._numbers is not None:
            return self._numbers
        return np.array([*(self._labels or ()), None], object)[self._codes]

    @cached_property
    def keys(self) -> np.ndarray:
        if self._labels is None:
            return self.values
        levels = np.full(len(self._labels) + 1, None)
        for position, label in enumerate(self._labels):
            levels[position] = _Level(position)
            levels[position].label = label
        return levels[self._codes]
