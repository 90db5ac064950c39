"""Tables as the content of a file."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from io import BytesIO
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

Columns = Iterable[tuple[str, Any]]

# A spreadsheet runs a cell that starts like this, unless it is just a number with a sign.
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"
_NUMBER = r"^[+-]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"


def frame(columns: Columns, last: Mapping[str, Any] | None = None) -> pl.DataFrame:
    """A name that is taken already, or is one of the `last` columns', gains an underscore."""
    import polars as pl

    named: dict[str, Any] = {}
    last = last or {}
    for name, values in columns:
        while name in named or name in last:
            name += "_"
        named[name] = values
    return pl.DataFrame({**named, **last})


def as_parquet(table: pl.DataFrame) -> bytes:
    content = BytesIO()
    table.write_parquet(content)
    return content.getvalue()


def as_csv(table: pl.DataFrame) -> str:
    """NaN is an empty cell, and an apostrophe keeps text from being run as a formula."""
    import polars as pl

    def guarded(cells: pl.Series) -> pl.Series:
        if cells.dtype != pl.String:
            return cells.fill_nan(None) if cells.dtype.is_float() else cells
        runs = cells.str.contains(_FORMULA) & ~cells.str.contains(_NUMBER)
        return ("'" + cells).zip_with(runs, cells)

    header = guarded(pl.Series(table.columns, dtype=pl.String))
    return frame(zip(header, map(guarded, table.get_columns()), strict=True)).write_csv()
