"""Whatever the user passes as data, as a table."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..errors import DataError
from .columns import Column
from .frames import FrameColumn, as_frame
from .shapes import as_array, as_column
from .table import BARE_NAME, Table


def as_table(data: Any) -> Table:
    """An array-like, a dict of them, an array of records or a data frame, as a table."""
    if isinstance(data, np.ndarray):
        if fields := data.dtype.names:
            return _from_mapping({field: as_array(data)[field] for field in fields})
        if type(data) is np.ndarray and data.ndim == 1:
            return Table({BARE_NAME: data}, len(data), True)
    elif isinstance(data, (dict, Mapping)):
        return _from_mapping(data)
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
    if not columns or len(columns) < len(labelled):
        raise _bad_labels(label for label, _ in labelled)
    return columns


def _from_mapping(data: Mapping[Any, Any]) -> Table:
    columns: dict[str, Column] = {}
    rows = None
    for label, values in data.items():
        name = str(label)
        columns[name], length = as_column(values, name)
        if rows is None:
            rows = length
        elif length != rows:
            raise DataError(
                f"Columns must be equally long, but `{next(iter(columns))}` has {rows} rows "
                f"and `{name}` has {length}."
            )
    if rows is None or len(columns) < len(data):
        raise _bad_labels(data)
    return Table(columns, rows)


def _bad_labels(labels: Iterable[Any]) -> DataError:
    for name, _ in Counter(map(str, labels)).most_common(1):
        return DataError(f"More than one column is named `{name}`. Rename one.")
    return DataError("The data has no columns.")
