"""Local files as tables. Readers get bytes, so no name is ever taken for a URL or a pattern."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ...errors import DataError
from ..sources import as_table
from ..table import Table

MAX_COLUMNS = 16_384
PARQUET = {".parquet", ".pq"}
_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
NOT_TEXT = {*PARQUET, *_WORKBOOKS, ".npy"}


def read(path: str | os.PathLike[str], sheet: str | int | None = None) -> Table:
    """The table in a text, Parquet, Excel or .npy file, or in the text on standard input ("-").

    `sheet` is the name of a workbook's sheet, or its position counted from 1.
    """
    source = "standard input" if path == "-" else os.fspath(path)
    suffix = Path(path).suffix.lower()
    with reading(source):
        if sheet is not None and suffix not in _WORKBOOKS:
            raise DataError("Only a workbook has sheets.")
        content = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
        table = _parse(content, suffix, sheet)
        if not table.rows:
            raise DataError("It has no rows of data.")
    return table


@contextmanager
def reading(source: str) -> Iterator[None]:
    """Name the source in any error."""
    try:
        yield
    except OSError as error:
        raise DataError(f"Cannot read {source}. {error.strerror or error}.") from None
    except DataError as error:
        raise DataError(f"Cannot read {source}. {error}") from None


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise DataError(
            f"It has {columns} columns, and the limit is {MAX_COLUMNS}. "
            "Put each observation in a row of its own."
        )


def _parse(content: bytes, suffix: str, sheet: str | int | None) -> Table:
    if suffix in _WORKBOOKS:
        from .workbook import read_workbook

        return read_workbook(content, sheet)
    if suffix in PARQUET:
        return _read_parquet(content)
    if suffix == ".npy":
        return _read_npy(content)
    from .delimited import read_text

    return read_text(content)


def _read_parquet(content: bytes) -> Table:
    import polars as pl

    try:
        return as_table(pl.read_parquet(io.BytesIO(content)))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise DataError(f"It is damaged, or is not Parquet ({error}).") from None


def _read_npy(content: bytes) -> Table:
    try:
        array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    except (ValueError, MemoryError) as error:
        raise DataError(f"It is not a plain NumPy array ({error}).") from None
    if array.ndim == 2 and array.shape[1] > 1:
        check_width(array.shape[1])
        return as_table({f"x{index + 1}": column for index, column in enumerate(array.T)})
    return as_table(array)
