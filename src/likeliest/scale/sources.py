"""Whatever the user passes as data: in memory, or in partitions."""

import os
from typing import Any

from ..data import Table
from ..data.frames import is_a
from ..data.partitions import Partitions
from ..data.streams import open_file, open_lazy, open_parquet
from .cluster import DaskPartitions, is_dask_column, is_dask_frame, open_on_cluster


def open_path(path: str, sheet: str | None, on_cluster: bool) -> Table | Partitions:
    return open_on_cluster(path) if on_cluster else open_file(path, sheet)


def opened(data: Any) -> Table | Partitions | Any:
    """Paths and lazy frames as a table or as partitions. Anything else stays as it is."""
    if isinstance(data, str | os.PathLike):
        return open_file(data)
    if isinstance(data, list | tuple) and data and isinstance(data[0], str | os.PathLike):
        is_paths = all(isinstance(each, str | os.PathLike) for each in data)
        # A list of words is a column with the wrong content, and gets that message.
        if is_paths and (
            not isinstance(data[0], str) or os.path.splitext(data[0])[1][1:].isalpha()
        ):
            return open_parquet(data)
    if is_a(data, "polars", "LazyFrame"):
        return open_lazy(data)
    return DaskPartitions(data) if is_dask_frame(data) or is_dask_column(data) else data
