"""Whatever the user passes as data, as a table."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from likeliest.data.columns import Column
from likeliest.data.frames import FrameColumn, as_frame
from likeliest.data.shapes import as_array, as_column
from likeliest.data.table import BARE_NAME, Table
from likeliest.errors import DataError


def as_table(data: Any) -> Table:
    """An array-like, a dict of them, an array of records or a data frame, as a table."""
    if isinstance(data, np.ndarray):
        if fields := data.dtype.names:
            return _from_items((field, as_array(data)[field]) for field in fields)
    elif isinstance(data, (dict, Mapping)):
        return _from_items(data.items())
    elif isinstance(data, Table):
        return data
    elif found := as_frame(data):
        frame, labels = found
        return Table(named([(label, FrameColumn(frame, label)) for label in labels]), len(frame))
    column, rows = as_column(data)
    return Table({BARE_NAME: column}, rows, True)


def named(labelled: list[tuple[Any, Column]]) -> dict[str, Column]:
    """Columns by name. There must be some, and no name may occur twice."""
    columns = {str(label): column for label, column in labelled}
    if not columns:
        raise DataError("The data has no columns.")
    if len(columns) < len(labelled):
        seen = set()
        for name in (str(label) for label, _ in labelled):
            if name in seen:
                raise DataError(f"More than one column is named `{name}`. Rename one.")
            seen.add(name)
    return columns


def _from_items(items: Iterable[tuple[Any, Any]]) -> Table:
    labelled: list[tuple[Any, Column]] = []
    rows = 0
    for label, values in items:
        column, length = as_column(values, str(label))
        if labelled and length != rows:
            raise DataError(
                f"Columns must be equally long, but `{labelled[0][0]}` has {rows} rows "
                f"and `{label}` has {length}."
            )
        labelled.append((label, column))
        rows = length
    return Table(named(labelled), rows)
