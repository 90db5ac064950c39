"""Data that is read a partition at a time, as often as needed, and never held whole."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ..errors import DataError
from .columns import join
from .table import Table, place_among, place_in_memory

Result = TypeVar("Result")
Arrays = dict[str, np.ndarray]

#: Data with up to this many rows and cells is held in memory.
MOST_ROWS_HELD, MOST_CELLS_HELD = 1 << 23, 1 << 26
CHANGED = "The data changed while it was being read. Fit it again once it is complete."


class Partitions(ABC):
    """`head` has every column, and a few rows that show its type."""

    def __init__(self, head: Table, count: int, rows: int | None) -> None:
        self.head = head
        #: Roughly how many partitions and rows there are. Only a pass can count a cluster's rows.
        self.count, self.rows = count, rows

    @property
    def names(self) -> tuple[str, ...]:
        return self.head.names

    @property
    def numeric_names(self) -> tuple[str, ...]:
        return self.head.numeric_names

    @property
    def notes(self) -> tuple[str, ...]:
        return self.head.notes

    def resolve(self, name: str) -> str | None:
        return self.head.resolve(name)

    @abstractmethod
    def map(
        self,
        work: Callable[[Table, Any], Result],
        names: Sequence[str],
        items: Sequence[Any] | None = None,
    ) -> list[Result]:
        """One pass: `work` on the named columns of each partition, and on that partition's item."""

    def expect_passes(self, names: Sequence[str], labelled: Collection[str]) -> None:  # noqa: B027
        """Say that these columns will be read again and again, in case it pays to keep them."""

    def is_small(self, columns: int) -> bool:
        return self.rows is not None and is_small(self.rows, columns)

    def collect(self, names: Sequence[str], labelled: Collection[str]) -> Table:
        """The named columns in memory. Those that are `labelled` are to be read as labels."""
        parts = self.map(partial(_arrays, names, labelled), names)
        return table_of(joined(parts), self.head.bare)

    def aliased(self, name: str, alias: str) -> Partitions:
        """The data with one of its columns under a second name too."""
        return _Aliased(self, name, alias)


def is_small(rows: int, columns: int) -> bool:
    return rows <= MOST_ROWS_HELD and rows * columns <= MOST_CELLS_HELD


def _arrays(names: Sequence[str], labelled: Collection[str], table: Table, _: None) -> Arrays:
    return table.arrays(names, labelled)


def joined(parts: Sequence[Arrays]) -> Arrays:
    """End to end. An empty part has no say in the types of the columns."""
    if not parts:
        raise DataError("The data is empty: it has no rows.")
    filled = [part for part in parts if len(next(iter(part.values())))] or parts
    return {name: join([part[name] for part in filled]) for name in parts[0]}


def table_of(arrays: Arrays, bare: bool) -> Table:
    return Table({**arrays}, len(next(iter(arrays.values()))), bare)


def following(rows: int, table: Table) -> Table:
    """A partition, whose messages count the rows before it."""
    return table.placed(partial(place_among, place_in_memory, range(rows, rows + table.rows)))


class _Aliased(Partitions):
    def __init__(self, source: Partitions, name: str, alias: str) -> None:
        super().__init__(source.head.aliased(name, alias), source.count, source.rows)
        self._source, self._name, self._alias = source, name, alias

    def map(
        self,
        work: Callable[[Table, Any], Result],
        names: Sequence[str],
        items: Sequence[Any] | None = None,
    ) -> list[Result]:
        aliased = partial(_with_alias, work, self._name, self._alias)
        return self._source.map(aliased, self._stored([*names, self._name]), items)

    def expect_passes(self, names: Sequence[str], labelled: Collection[str]) -> None:
        self._source.expect_passes(self._stored([*names, self._name]), self._stored(labelled))

    def _stored(self, names: Collection[str]) -> list[str]:
        return list(dict.fromkeys(self._name if x == self._alias else x for x in names))


def _with_alias(
    work: Callable[[Table, Any], Result], name: str, alias: str, table: Table, item: Any
) -> Result:
    return work(table.aliased(name, alias), item)
