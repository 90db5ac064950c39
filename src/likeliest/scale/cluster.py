"""Dask's frames and arrays as partitions. Tasks run wherever the user has told Dask to."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from ..data import Table, as_table
from ..data.files import PARQUET, reading
from ..data.frames import is_a
from ..data.partitions import Partitions, Result, following
from ..errors import DataError, Error
from ..solver import capped

_SECONDS_TO_CONNECT = 10


def is_dask_frame(data: Any) -> bool:
    return is_a(data, "dask.dataframe", "DataFrame")


def is_dask_array(data: Any) -> bool:
    return is_a(data, "dask.array", "Array")


def is_dask_column(data: Any) -> bool:
    return is_a(data, "dask.dataframe", "Series") or (is_dask_array(data) and data.ndim == 1)


def _require_dask() -> None:
    if not all(map(find_spec, ("distributed", "pandas", "pyarrow"))):
        raise Error('A scheduler needs Dask: pip install "likeliest[dask]".')


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """A client of the Dask scheduler at this address. With no address, None."""
    if address is None:
        yield None
        return
    _require_dask()
    from distributed import Client

    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise Error(f"No Dask scheduler answers at {address!r}. {error}") from None
    with client:
        yield client


def open_on_cluster(path: str) -> "DaskPartitions":
    """A Parquet file, or a folder of them, which every worker must find at the same path."""
    _require_dask()
    import dask.dataframe

    with reading(path):
        place = Path(path).resolve(strict=True)
        if not place.is_dir() and place.suffix.lower() not in PARQUET:
            raise DataError("A scheduler's workers read Parquet: one file, or a folder of them.")
        if "*" in str(place):
            raise DataError("Dask would take the `*` in its path for a pattern. Rename it.")
        try:
            return DaskPartitions(dask.dataframe.read_parquet(str(place)))
        except ValueError as error:
            raise DataError(f"It is damaged, or is not Parquet ({error}).") from None


def compute(calls: Sequence[tuple[Callable[[Any], Result], Any]]) -> list[Result]:
    """Each function on its delayed partition, as one graph."""
    import dask

    tasks = [dask.delayed(partial(_on_one_thread, work), pure=False)(part) for work, part in calls]
    return list(dask.compute(*tasks))


def _on_one_thread(work: Callable[[Any], Result], part: Any) -> Result:
    with capped(1):  # Dask already runs a task on each core
        return work(part)


def columns_of(frame: Any, names: Sequence[str]) -> Any:
    return frame[[label for label in frame.columns if str(label) in names]]


class DaskPartitions(Partitions):
    def __init__(self, data: Any) -> None:
        head = as_table(np.ones(1, data.dtype) if is_dask_array(data) else data._meta_nonempty)
        super().__init__(head, data.npartitions, None)
        self.data = data
        self._delayed: dict[tuple[str, ...], list[Any]] = {}

    def map(
        self,
        work: Callable[[Table, Any], Result],
        names: Sequence[str],
        items: Sequence[Any] | None = None,
    ) -> list[Result]:
        if (key := tuple(names)) not in self._delayed:
            used = columns_of(self.data, names) if is_dask_frame(self.data) else self.data
            self._delayed[key] = list(used.to_delayed())
        parts = self._delayed[key]
        given = [None] * len(parts) if items is None else items
        found = compute(
            [(partial(_attempt, work, x, 0), y) for x, y in zip(given, parts, strict=True)]
        )
        before = 0
        for item, part, (rows, result) in zip(given, parts, found, strict=True):
            if isinstance(result, Error):
                # Only now is it known how many rows lie before the one at fault.
                ((_, placed),) = compute([(partial(_attempt, work, item, before), part)])
                raise placed if isinstance(placed, Error) else result
            before += rows
        return [result for _, result in found]


def _attempt(
    work: Callable[[Table, Any], Any], item: Any, before: int, part: Any
) -> tuple[int, Any]:
    table = following(before, as_table(part))
    try:
        return table.rows, work(table, item)
    except Error as error:
        return table.rows, error
