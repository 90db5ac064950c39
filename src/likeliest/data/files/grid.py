"""The cells below a heading, from a text file or a sheet, as a table."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from ...errors import DataError
from ..cells import quote
from ..columns import Column
from ..sources import named
from ..table import BARE_NAME, Table
from .header import Heading
from .text_column import TextColumn

_SUMMARY = r"(?i)(grand )?(totals?|sum|mean|average):?"


@dataclass(frozen=True)
class Grid:
    """Cells as text, one row for each record, blank or not. The first is on `first_line`.

    A sheet also has `stored`, its numbers at full precision. A block of a long file follows
    `first_row` rows of data.
    """

    cells: pl.DataFrame
    heading: Heading
    first_line: int
    decimal_mark: str | None = None
    stored: pl.DataFrame | None = None
    first_row: int = 0

    def line(self, record: int) -> int:
        if self.stored is not None:
            return self.first_line + record
        breaks = self.cells.head(record).select(pl.all().str.count_matches("\n").sum())
        return self.first_line + record + sum(breaks.row(0))

    def where(self, record: int) -> str:
        kind = "line {} of the file" if self.stored is None else "row {} of the sheet"
        return kind.format(self.line(record))


def too_many_cells(line: int, width: int) -> str:
    return (
        f"Line {line} has more cells than the table has columns ({width}). If a cell holds the "
        "separator, as a decimal comma may, enclose it in quotation marks."
    )


def to_table(grid: Grid, aligned: bool = False, is_last: bool = True) -> Table:
    """The grid without its blank rows. Where spaces separate, rows must be `aligned`: full."""
    is_filled = [_filled(column) for column in grid.cells]
    kept = np.logical_or.reduce(is_filled)
    if grid.cells.width == 1 and grid.stored is None:
        # Alone on a line, "" is how pandas and others write a missing value.
        kept |= (grid.cells.to_series() == "").fill_null(False).to_numpy()
    records = range(len(kept)) if kept.all() else np.flatnonzero(kept)
    chosen = slice(None) if isinstance(records, range) else records
    names = _names(grid, is_filled)
    if aligned and (short := kept & ~is_filled[-1]).any():
        raise DataError(
            f"Line {grid.line(int(short.argmax()))} has fewer than {len(is_filled)} cells, and "
            "spaces cannot show which is missing. Write NA in its place."
        )
    if len(records) and is_last:
        _check_last_row(grid, int(records[-1]))
    place = partial(_place, grid, records)
    _check_heading(grid.heading, place)
    columns: list[tuple[str, Column]] = []
    for index, name in names.items():
        text = grid.cells.to_series(index)[chosen]
        stored = None if grid.stored is None else grid.stored.to_series(index)[chosen]
        columns.append((name, TextColumn(text.alias(name), stored, grid.decimal_mark, place)))
    bare = grid.heading.names is None and len(names) == 1
    return Table(named(columns), len(records), bare, place, _notes(grid, kept, len(names)))


def _place(grid: Grid, records: range | np.ndarray, row: int) -> str:
    return f"row {grid.first_row + row + 1} ({grid.where(int(records[row]))})"


def _filled(column: pl.Series) -> np.ndarray:
    filled = column >= "!"  # Quick, and settles every cell that does not start with a space.
    if not filled.all():
        filled = column.str.strip_chars_start() != ""
    return filled.fill_null(False).to_numpy()


def _names(grid: Grid, is_filled: list[np.ndarray]) -> dict[int, str]:
    """Names by position. Columns with neither a name nor a value are left out."""
    used = [index for index, cells in enumerate(is_filled) if cells.any()]
    header = grid.heading.names
    if header is None:
        if len(used) == 1:
            return {used[0]: BARE_NAME}
        return {index: f"x{index - used[0] + 1}" for index in used}
    if beyond := [int(is_filled[index].argmax()) for index in used if index >= len(header)]:
        raise DataError(too_many_cells(grid.line(min(beyond)), len(header)))
    return {
        index: name or f"x{index + 1}" for index, name in enumerate(header) if name or index in used
    }


def _check_heading(heading: Heading, place: Callable[[int], str]) -> None:
    """Names below a title look just like units below names, so neither row can be chosen."""
    if heading.names and heading.second:
        below, word = heading.second
        upper, lower = (", ".join(filter(None, map(str.strip, x))) for x in (heading.names, below))
        raise DataError(
            f"The header seems to have two rows, {quote(upper)} and {quote(lower)}. Keep the one "
            f"with the columns' names and delete the other. If the second is data, {quote(word)} "
            f"in {place(0)} must be a number."
        )


def _check_last_row(grid: Grid, record: int) -> None:
    """Refuse a row of totals, which would pass for one more observation."""
    for column, cell in zip(grid.cells, grid.cells.row(record), strict=True):
        if cell and re.fullmatch(_SUMMARY, cell.strip()) and (column == cell).sum() == 1:
            raise DataError(
                f"The last row ({grid.where(record)}) is labelled {quote(cell)}, so it looks "
                "like a summary of the others. Remove it, or relabel it if it is data."
            )


def _notes(grid: Grid, kept: np.ndarray, columns: int) -> tuple[str, ...]:
    notes = []
    if titles := grid.heading.titles:
        notes.append(f"Skipped above the table: {', '.join(map(quote, titles))}.")
    if grid.stored is not None:
        # The reader of workbooks gives #DIV/0! and its kin as empty cells.
        gaps, what = np.flatnonzero(~kept), "rows that are empty or hold only errors"
    else:
        # In one column, a blank line between values may have been a missing value.
        inside = (
            kept[: len(kept) - kept[::-1].argmax()] if columns == 1 and kept.any() else kept[:0]
        )
        gaps, what = np.flatnonzero(~inside), "blank lines"
    if len(gaps):
        notes.append(f"Skipped {what}: {len(gaps)}, the first at {grid.where(int(gaps[0]))}.")
    return tuple(notes)
