"""Columns of pandas, Polars and Arrow.

Narwhals gives them one interface. The commonest types of column pass it by, because wrapping a
frame takes longer than a small fit.
"""

import sys
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import DataError
from .cells import Levels, array_of, may_be_rounded
from .columns import Coded, LazyColumn


def is_a(data: object, library: str, kind: str) -> bool:
    # Nothing can come from a library that has not been imported.
    return library in sys.modules and isinstance(data, getattr(sys.modules[library], kind))


def as_series(data: Any) -> "SeriesColumn | None":
    """The column of a series or an Arrow array, or None for anything else."""
    kinds = ("pandas", "Series"), ("polars", "Series"), ("pyarrow", "ChunkedArray")
    if any(is_a(data, *kind) for kind in kinds):
        return SeriesColumn(data)
    if is_a(data, "pyarrow", "Array"):
        return SeriesColumn(sys.modules["pyarrow"].chunked_array([data]))
    if "pandas" in sys.modules:
        pandas = sys.modules["pandas"]
        if isinstance(data, pandas.Index | pandas.api.extensions.ExtensionArray):
            return SeriesColumn(pandas.Series(data))
    return None


def as_frame(data: Any) -> tuple[Any, list[Any]] | None:
    """A frame in memory and the labels of its columns, or None for anything else."""
    if is_a(data, "pandas", "DataFrame"):
        return data, data.columns.tolist()
    if is_a(data, "polars", "DataFrame"):
        return data, data.columns
    if is_a(data, "pyarrow", "Table"):
        return data, data.column_names
    if is_a(data, "pyarrow", "RecordBatch"):
        return as_frame(sys.modules["pyarrow"].table(data))
    if not hasattr(type(data), "columns"):
        return None
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise DataError("The data is a lazy frame. Collect or compute it first.")
    return (frame, frame.columns) if isinstance(frame, nw.DataFrame) else None


class SeriesColumn(LazyColumn):
    def __init__(self, series: Any) -> None:
        self._source = series

    def _series(self) -> Any:
        return self._source

    @cached_property
    def values(self) -> np.ndarray:
        series = self._series()
        dtype = getattr(series, "dtype", None)
        if isinstance(dtype, np.dtype):
            return np.asarray(series.values)
        if is_a(series, "pyarrow", "ChunkedArray") and series.type in ("double", "int64"):
            return series.to_numpy()
        if is_a(dtype, "polars", "Float64") or is_a(dtype, "polars", "Int64"):
            return series.to_numpy()
        if is_a(dtype, "polars", "Boolean") and not series.has_nulls():
            return series.to_numpy()
        return _to_array(series) if self._coded is None else self._coded.values

    @cached_property
    def _coded(self) -> Coded | None:
        dtype = getattr(series := self._series(), "dtype", None)
        is_text = is_a(dtype, "polars", "String") or is_a(dtype, "polars", "Categorical")
        return coded_strings(series) if is_text else None

    def levels(self) -> Levels:
        return super().levels() if self._coded is None else self._coded.levels()

    @cached_property
    def keys(self) -> np.ndarray:
        if may_be_rounded(self.values):
            return np.array(_wrap(self._series()).to_list(), object)
        return self.values


class FrameColumn(SeriesColumn):
    def __init__(self, frame: Any, label: Any) -> None:
        self._source, self._label = frame, label

    def _series(self) -> Any:
        return self._source[self._label]


def coded_strings(series: Any) -> Coded:
    """A Polars series of text, with one string for each distinct value."""
    import polars as pl

    text = series.cast(pl.String)
    distinct = text.drop_nulls().unique()
    codes = text.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).fill_null(len(distinct))
    return Coded(np.array([*distinct.to_list(), None], object), codes.to_numpy())


def _wrap(series: Any) -> Any:
    import narwhals as nw

    return nw.from_native(series, series_only=True)


def _to_array(native: Any) -> np.ndarray:
    import narwhals as nw

    series = _wrap(native)
    dtype = series.dtype
    if dtype == nw.Boolean:
        flags = series.fill_null(False).to_numpy().astype(bool, copy=False)
        return np.ma.array(flags, mask=series.is_null().to_numpy())
    if dtype.is_float() or dtype in (nw.String, nw.Date, nw.Datetime, nw.Duration):
        return series.to_numpy()
    if dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128):
        return series.to_numpy()
    return array_of(series.to_list())
