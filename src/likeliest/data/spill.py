"""The parsed columns of a long file, in a temporary file, so that only one pass has to parse."""

import pickle
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from threading import Lock

from .partitions import Arrays


class Spill:
    """Blocks of arrays. The file has no name, so nothing else writes it, and none is left over."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.raw.close)
        self._most_bytes = shutil.disk_usage(tempfile.gettempdir()).free // 2
        self._starts: list[int] = []
        self._lock = Lock()

    def append(self, block: Arrays) -> None:
        """Raises OSError rather than take more than half of the disk's free space."""
        self._starts.append(start := self._file.tell())
        if start + sum(each.nbytes for each in block.values()) > self._most_bytes:
            raise OSError("no room")
        pickle.dump(block, self._file, protocol=5)
        self._file.flush()

    def __iter__(self) -> Iterator[Arrays]:
        for start in self._starts:
            with self._lock:
                self._file.seek(start)
                block = pickle.load(self._file)
            yield block
