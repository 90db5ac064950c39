"""Named columns of equal length, which remember where each row came from."""

import unicodedata
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any

import numpy as np

from ..errors import DataError, suggest
from .cells import BadCell, Levels, fold_label, holds_complex, to_numbers
from .columns import Coded, Column, Taken, is_numeric, keys_of, levels_of, values_of, whole_of
from .shapes import as_column

BARE_NAME = "x"
_FLOAT64 = np.dtype(np.float64)


def place_in_memory(row: int) -> str:
    return f"row {row + 1} (index {row})"


def place_among(place: Callable[[int], str], rows: np.ndarray | range, row: int) -> str:
    """The place of a row that was one of these `rows` of a longer table."""
    return place(int(rows[row]))


class Table:
    """Data for one fit. Columns are converted when first used, and share the caller's memory.

    `bare` is true when the data had no name of its own, as with a plain array. `notes` are
    sentences for the user on what a file held besides the table.
    """

    __slots__ = ("_columns", "_levels", "_numbers", "_place", "bare", "names", "notes", "rows")

    def __init__(
        self,
        columns: dict[str, Column],
        rows: int,
        bare: bool = False,
        place: Callable[[int], str] = place_in_memory,
        notes: tuple[str, ...] = (),
    ) -> None:
        self.names: tuple[str, ...] = tuple(columns)
        self.rows = rows
        self.bare = bare
        self.notes = notes
        self._columns = columns
        self._place = place
        self._numbers: dict[str, np.ndarray] = {}
        self._levels: dict[str, Levels] = {}

    def __repr__(self) -> str:
        return f"Table(names={self.names}, rows={self.rows})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self._columns, self.rows, self.bare, self._place, self.notes)

    def __getitem__(self, name: str) -> np.ndarray:
        """A column's values, numbers or labels."""
        return self.numbers(name) if name in self.numeric_names else values_of(self._column(name))

    def numbers(self, name: str) -> np.ndarray:
        """The column as contiguous float64, NaN where missing. Do not write to it."""
        column = self._columns.get(name)
        if type(column) is np.ndarray and _is_ready(column):
            return column
        numbers = self._numbers.get(name)
        if numbers is None:
            numbers = values_of(self._column(name))
            if type(numbers) is not np.ndarray or not _is_ready(numbers):
                numbers = self._convert(name, numbers, np.float64)
            self._numbers[name] = numbers
        return numbers

    def is_complex(self, name: str) -> bool:
        return holds_complex(values_of(self._column(name)))

    def complex_numbers(self, name: str) -> np.ndarray:
        """The column, real or complex, as contiguous complex128."""
        return self._convert(name, values_of(self._column(name)), np.complex128)

    def levels(self, name: str) -> Levels:
        """The labels of the distinct values, sorted, and each row's code (-1 if missing)."""
        if name not in self._levels:
            try:
                self._levels[name] = levels_of(self._column(name))
            except BadCell as cell:
                raise self._refusal(name, cell, "a label") from None
        return self._levels[name]

    def label_counts(self, name: str) -> dict[str, int]:
        """How often each label occurs in the whole data, of which this table may be a part."""
        labels, codes = levels_of(whole_of(self._column(name)))
        return dict(zip(labels, np.bincount(codes[codes >= 0]).tolist(), strict=True))

    def expect(self, name: str, label: str) -> None:
        """Count this among a column's labels, since rows that are held elsewhere may have it."""
        labels, codes = self.levels(name)
        if fold_label(label) not in map(fold_label, labels):
            self._levels[name] = (*labels, label), codes

    @property
    def numeric_names(self) -> tuple[str, ...]:
        """The columns that hold mostly numbers. Boolean and empty columns are left out."""
        return tuple(name for name, column in self._columns.items() if is_numeric(column))

    def resolve(self, name: str) -> str | None:
        """The column with this name, else the only one that differs just in case or spacing."""
        if name in self._columns:
            return name
        matches = [known for known in self.names if _fold(known) == _fold(name)]
        return matches[0] if len(matches) == 1 else None

    def place(self, row: int) -> str:
        """Where the user will find this row, for a message."""
        return self._place(row)

    def take(self, rows: np.ndarray) -> "Table":
        """The rows with these indices."""
        return self.part(rows, relabelled=self.names)

    def part(self, rows: np.ndarray | range, relabelled: Collection[str] = ()) -> "Table":
        """As `take`, but labels that have been read stay, even if none of these rows has them.

        Only the `relabelled` columns have just their own. A range of rows is not copied.
        """
        chosen = slice(rows.start, rows.stop) if isinstance(rows, range) else rows
        columns: dict[str, Column] = {
            name: Taken(column, chosen) for name, column in self._columns.items()
        }
        place = partial(place_among, self._place, rows)
        part = Table(columns, len(rows), self.bare, place, self.notes)
        for name, (labels, codes) in list(self._levels.items()):
            if name not in relabelled:
                part._levels[name] = labels, codes[chosen]
        return part

    def arrays(self, names: Iterable[str], labelled: Collection[str]) -> dict[str, np.ndarray]:
        """Columns as plain arrays, of which those that are `labelled` are to be read as labels."""
        return {x: (keys_of if x in labelled else values_of)(self._column(x)) for x in names}

    def compact(self, names: Iterable[str], labelled: Collection[str]) -> "Table":
        """Just these columns, in a form that is quick to pickle and to read again."""
        columns: dict[str, Column] = {**self.arrays(names, labelled)}
        for name in labelled:
            codes = self.levels(name)[1]
            # A row of each label, and last a missing one, if any.
            rows = np.full(codes.max(initial=-1) + 2, -1)
            rows[codes] = np.arange(self.rows)
            columns[name] = Coded(keys_of(columns[name])[rows[rows >= 0]], codes.astype(np.int32))
        return Table(columns, self.rows, self.bare)

    def placed(self, place: Callable[[int], str]) -> "Table":
        """The same rows, which the user will find elsewhere."""
        return Table(self._columns, self.rows, self.bare, place, self.notes)

    def aliased(self, name: str, alias: str) -> "Table":
        """The table with one of its columns under a second name too."""
        return self._with(alias, self._column(name))

    def renamed(self, name: str) -> "Table":
        """A bare table with its column under another name."""
        (column,) = self._columns.values()
        return Table({name: column}, self.rows, self.bare, self._place, self.notes)

    def with_column(self, name: str, values: Any) -> "Table":
        """The table with a column added or replaced. It is bare only if it still has one."""
        column, rows = as_column(values, name)
        if rows != self.rows:
            raise DataError(f"`{name}` has {rows} values, but the data has {self.rows} rows.")
        return self._with(name, column)

    def _with(self, name: str, column: Column) -> "Table":
        columns = {**self._columns, name: column}
        table = Table(columns, self.rows, self.bare and len(columns) == 1, self._place, self.notes)
        table._numbers = {known: array for known, array in self._numbers.items() if known != name}
        return table

    def _column(self, name: str) -> Column:
        if name not in self._columns:
            raise DataError(f"The data has no column `{name}`.{suggest(name, self.names)}")
        return self._columns[name]

    def _convert(self, name: str, array: np.ndarray, dtype: type) -> np.ndarray:
        try:
            return to_numbers(array, dtype)
        except BadCell as cell:
            needed = "a real number" if holds_complex(array) else "a number"
            raise self._refusal(name, cell, needed) from None

    def _refusal(self, name: str, cell: BadCell, needed: str) -> DataError:
        found = f"`{name}` has {cell.content} in {self.place(cell.row)}, where {needed} is needed."
        return DataError(f"{found} {cell.advice}".rstrip())


def _is_ready(array: np.ndarray) -> bool:
    if array.dtype is not _FLOAT64:
        return False
    flags = array.flags
    return flags.c_contiguous and flags.aligned


def _fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
