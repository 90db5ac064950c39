"""Long files and lazy frames, read in blocks."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from ..errors import DataError
from .files import NOT_TEXT, PARQUET, read, reading
from .partitions import CHANGED, Partitions, Result, following, is_small
from .sources import as_table
from .table import Table

if TYPE_CHECKING:
    import polars as pl

    from .spill import Spill

Name = str | os.PathLike[str]

BLOCK_ROWS, BLOCK_BYTES = 1 << 20, 1 << 23
#: A text file up to this size is read whole.
MOST_TEXT_HELD = 1 << 27
#: Beyond this, Parquet is decoded in each pass, since a spill might outgrow the disk's cache.
MOST_CELLS_SPILLED = 1 << 27
_HEAD_ROWS = 1000


def open_file(path: Name, sheet: str | int | None = None) -> Table | Stream:
    """As `read`, but a long text or Parquet file is left to be read in blocks."""
    suffix = Path(path).suffix.lower()
    if sheet is None and path != "-" and os.path.isfile(path):
        if suffix in PARQUET:
            return open_parquet([path])
        if suffix not in NOT_TEXT and os.path.getsize(path) > MOST_TEXT_HELD:
            return TextStream(path)
    return read(path, sheet)


def open_parquet(paths: Sequence[Name]) -> Table | Stream:
    """The rows of one file or several, in the order given."""
    import polars as pl

    for path in paths:
        with reading(os.fspath(path)):
            if Path(path).suffix.lower() not in PARQUET:
                raise DataError("Only Parquet files can be read as a list.")
            open(path, "rb").close()
    # An absolute path is never taken for a URL.
    files = [Path(path).resolve() for path in paths]
    frame = pl.scan_parquet(files, glob=False, hive_partitioning=False)
    return open_lazy(frame, os.fspath(paths[0]) if len(paths) == 1 else "the Parquet files", files)


def open_lazy(
    frame: pl.LazyFrame, title: str = "the lazy frame", files: Sequence[Path] = ()
) -> Table | Stream:
    import polars as pl

    with _querying(title):
        rows = frame.select(pl.len()).collect(engine="streaming").item()
        if not rows:
            raise DataError("It has no rows of data.")
        if is_small(rows, len(frame.collect_schema())):
            return as_table(frame.collect(engine="streaming"))
        return LazyStream(frame, rows, title, files)


@contextmanager
def _querying(title: str) -> Iterator[None]:
    from polars.exceptions import PanicException, PolarsError

    with reading(title):
        try:
            yield
        except (PolarsError, PanicException) as error:
            raise DataError(f"Polars reports: {error}") from None


#: Only the stream that was last parsed has one, however many fits the user holds.
_spills: WeakKeyDictionary[Stream, Spill] = WeakKeyDictionary()


class Stream(Partitions):
    """Partitions that this process reads, one after the other, from `files` if those are known."""

    def __init__(self, head: Table, count: int, rows: int, files: Sequence[Path]) -> None:
        super().__init__(head, count, rows)
        self._files = files
        self._first_stamps = self._stamps()
        #: The columns to spill, and those of them that are labels.
        self._spilled: Sequence[str] | None = None
        self._labelled: Collection[str] = ()

    @abstractmethod
    def _tables(self, names: Sequence[str]) -> Iterator[Table]: ...

    def expect_passes(self, names: Sequence[str], labelled: Collection[str]) -> None:
        if self._files:  # nothing would tell that a query's source has changed
            _spills.pop(self, None)
            self._spilled, self._labelled = names, labelled

    def map(
        self,
        work: Callable[[Table, Any], Result],
        names: Sequence[str],
        items: Sequence[Any] | None = None,
    ) -> list[Result]:
        if names != self._spilled:
            return self._pass(work, self._tables(names), items)
        if (spill := _spills.get(self)) is not None:
            with suppress(DataError):  # the file itself can name the line at fault
                return self._pass(work, spill, items)
        return self._pass(work, self._spilling(names), items)

    def _pass(
        self,
        work: Callable[[Table, Any], Result],
        tables: Iterable[Table],
        items: Sequence[Any] | None,
    ) -> list[Result]:
        from ..progress import progress

        self._require_same_files()
        results, given = [], repeat(None) if items is None else iter(items)
        with progress(self.count, "Reading") as advance:
            for table in tables:
                results.append(work(table, next(given, None)))
                advance(1)
        self._require_same_files()
        return results

    def _spilling(self, names: Sequence[str]) -> Iterator[Table]:
        """With no room for a spill, every pass parses the files."""
        from .spill import Spill

        _spills.clear()
        tables = self._tables(names)
        try:
            spill = Spill()
            for table in tables:
                yield table
                spill.append(table.compact(names, self._labelled))
            _spills[self] = spill
        except OSError:
            self._spilled = spill = None
        yield from tables

    def _stamps(self) -> list[tuple[int, int]]:
        stamps = []
        for path in self._files:
            with reading(os.fspath(path)):
                status = path.stat()
            stamps.append((status.st_size, status.st_mtime_ns))
        return stamps

    def _require_same_files(self) -> None:
        if self._stamps() != self._first_stamps:
            raise DataError(CHANGED)


class LazyStream(Stream):
    def __init__(self, frame: pl.LazyFrame, rows: int, title: str, files: Sequence[Path]) -> None:
        head = as_table(frame.head(_HEAD_ROWS).collect(engine="streaming"))
        super().__init__(head, -(-rows // BLOCK_ROWS), rows, files)
        self._frame, self._title, self._length = frame, title, rows

    def expect_passes(self, names: Sequence[str], labelled: Collection[str]) -> None:
        if self._length * len(names) <= MOST_CELLS_SPILLED:
            super().expect_passes(names, labelled)

    def _tables(self, names: Sequence[str]) -> Iterator[Table]:
        import polars as pl

        before = 0
        # By position, since Polars takes some names for patterns.
        columns = self._frame.select([pl.nth(self.head.names.index(name)) for name in names])
        with _querying(self._title):
            for block in columns.collect_batches(chunk_size=BLOCK_ROWS, engine="streaming"):
                yield following(before, as_table(block))
                before += len(block)


class TextStream(Stream):
    def __init__(self, path: Name) -> None:
        self._title, self._path = os.fspath(path), Path(path).resolve()
        first, count = next(self._tables(())), -(-os.path.getsize(path) // BLOCK_BYTES)
        super().__init__(first, count, count * first.rows, [self._path])

    def _tables(self, names: Sequence[str]) -> Iterator[Table]:
        """Every cell is split off, but only those that are used become numbers."""
        from .files.delimited import read_blocks, split_records

        with reading(self._title), self._path.open("rb") as file:
            yield from read_blocks(split_records(file, BLOCK_BYTES))
