"""One array-like as one column, with a message for each shape that is not one."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from typing import Any

import numpy as np

from ..errors import DataError
from .columns import Column, Listed
from .frames import as_series


def as_column(data: Any, name: str | None = None) -> tuple[Column, int]:
    """A 1-D array-like and its length. `name` is None for data that has no name."""
    if type(data) is np.ndarray and data.ndim == 1 and data.dtype.names is None:
        return data, len(data)
    subject = "The data" if name is None else f"`{name}`"
    if isinstance(data, str | bytes | os.PathLike):
        advice = " To use a file, pass likeliest.read(path)." if name is None else ""
        raise DataError(f"{subject} is text or a path, not a column of values.{advice}")
    if isinstance(data, Sequence):
        if not (len(data) and is_array_like(data[0])):
            return Listed(data), len(data)
        if not all(is_array_like(row) and len(row) == 1 for row in data):
            raise _several_samples(subject, f"a list of {len(data)} sequences")
        return Listed([next(iter(row)) for row in data]), len(data)
    if series := as_series(data):
        return series, len(data)
    if hasattr(data, "__array__"):
        array = _one_dimensional(as_array(data), subject)
        return array, len(array)
    if isinstance(data, Collection | Iterator) and not isinstance(data, Mapping | Set):
        return as_column(list(data), name)
    kind = type(data).__name__
    raise DataError(f"{subject} is a single {kind}, not a column. Pass a list or an array.")


def is_array_like(data: Any) -> bool:
    if isinstance(data, float | int | str | bytes | Mapping):
        return False
    return hasattr(data, "__len__") and getattr(data, "ndim", 1) > 0


def as_array(data: Any) -> np.ndarray:
    """A plain array or a masked one. Other subclasses change what indexing means."""
    if type(data) is np.ndarray or isinstance(data, np.ma.MaskedArray):
        return data
    return np.asarray(data)


def _one_dimensional(array: np.ndarray, subject: str) -> np.ndarray:
    if array.dtype.names:
        raise DataError(f"{subject} is an array of records, not a column. Pick one field.")
    if array.ndim == 0:
        raise DataError(f"{subject} is a single value, not a column. Pass a list or an array.")
    if array.shape[1:] == (1,):
        return array[:, 0]
    if array.ndim > 1:
        raise _several_samples(subject, f"an array of shape {array.shape}")
    return array


def _several_samples(subject: str, shape: str) -> DataError:
    return DataError(
        f"{subject} is {shape}, not one column. Use fit_many to fit each row as a sample, "
        "or pass a dict of named columns."
    )
