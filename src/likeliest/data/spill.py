"""The parsed columns of a long file, in a temporary file, so that only one pass has to parse."""

import pickle
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from threading import Lock

from .table import Table


class Spill:
    """Tables. The file has no name, so nothing else writes it, and none is left over."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.raw.close)
        self._most_bytes = shutil.disk_usage(tempfile.gettempdir()).free // 2
        self._starts: list[int] = []
        self._lock = Lock()

    def append(self, table: Table) -> None:
        """Raises OSError once it has taken half of the disk's free space."""
        self._starts.append(self._file.tell())
        pickle.dump(table, self._file, protocol=5)
        self._file.flush()
        if self._file.tell() > self._most_bytes:
            raise OSError("no room")

    def __iter__(self) -> Iterator[Table]:
        for start in self._starts:
            with self._lock:
                self._file.seek(start)
                table = pickle.load(self._file)
            yield table
