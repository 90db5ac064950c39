"""Columns that become NumPy arrays only when they are used."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .cells import Levels, array_of, holds_numbers, may_be_rounded, to_levels


class LazyColumn(ABC):
    @property
    @abstractmethod
    def values(self) -> np.ndarray:
        """The cells, to be read as numbers."""

    @property
    def keys(self) -> np.ndarray:
        """The cells, to be read as labels: long serial numbers must not merge by rounding."""
        return self.values

    def levels(self) -> Levels:
        return to_levels(self.keys)

    def is_numeric(self) -> bool:
        return holds_numbers(self.values)


# A 1-D array, masked or not, stands for itself: wrapping it would cost more than a small fit.
Column = np.ndarray | LazyColumn


def values_of(column: Column) -> np.ndarray:
    return column if isinstance(column, np.ndarray) else column.values


def keys_of(column: Column) -> np.ndarray:
    return column if isinstance(column, np.ndarray) else column.keys


def levels_of(column: Column) -> Levels:
    return to_levels(column) if isinstance(column, np.ndarray) else column.levels()


def is_numeric(column: Column) -> bool:
    return holds_numbers(column) if isinstance(column, np.ndarray) else column.is_numeric()


class Listed(LazyColumn):
    """A list, tuple or range."""

    def __init__(self, cells: Sequence[Any]) -> None:
        self._cells = cells

    @cached_property
    def values(self) -> np.ndarray:
        return array_of(self._cells)

    @cached_property
    def keys(self) -> np.ndarray:
        return np.array(self._cells, object) if may_be_rounded(self.values) else self.values


class Coded(LazyColumn):
    """A few cells, and which of them each row has. Only a missing cell may go unused."""

    def __init__(self, cells: np.ndarray, codes: np.ndarray) -> None:
        self._cells, self._codes = cells, codes

    @cached_property
    def values(self) -> np.ndarray:
        return self._cells[self._codes]

    def levels(self) -> Levels:
        labels, codes = to_levels(self._cells)
        return labels, codes[self._codes]


class Rearranged(LazyColumn):
    """A column whose cells come from another's."""

    def __init__(self, source: Column) -> None:
        self._source = source

    @abstractmethod
    def _arrange(self, array: np.ndarray) -> np.ndarray: ...

    @cached_property
    def values(self) -> np.ndarray:
        return self._arrange(values_of(self._source))

    @cached_property
    def keys(self) -> np.ndarray:
        return self._arrange(keys_of(self._source))

    def is_numeric(self) -> bool:
        return is_numeric(self._source)


class Taken(Rearranged):
    def __init__(self, source: Column, rows: np.ndarray | slice) -> None:
        super().__init__(source)
        self._rows = rows

    def _arrange(self, array: np.ndarray) -> np.ndarray:
        return array[self._rows]


def whole_of(column: Column) -> Column:
    """The column from which these rows were taken."""
    return whole_of(column._source) if isinstance(column, Taken) else column


class Tiled(Rearranged):
    def __init__(self, source: Column, times: int) -> None:
        super().__init__(source)
        self._times = times

    def _arrange(self, array: np.ndarray) -> np.ndarray:
        return np.tile(array, self._times)


class Flattened(Rearranged):
    """The rows of a 2-D array, end to end."""

    def _arrange(self, array: np.ndarray) -> np.ndarray:
        return array.reshape(-1)


class Joined(LazyColumn):
    """Several columns, end to end."""

    def __init__(self, parts: list[Column]) -> None:
        self._parts = parts

    @cached_property
    def values(self) -> np.ndarray:
        return join([values_of(part) for part in self._parts])

    @cached_property
    def keys(self) -> np.ndarray:
        return join([keys_of(part) for part in self._parts])


def join(arrays: list[np.ndarray]) -> np.ndarray:
    kinds = {array.dtype.kind for array in arrays}
    if len(kinds) > 1 and not kinds <= set("biufc"):
        # NumPy would turn the numbers of every part into text.
        arrays = [array.astype(object) for array in arrays]
    if all(type(array) is np.ndarray for array in arrays):
        return np.concatenate(arrays)
    return np.ma.concatenate(arrays)
