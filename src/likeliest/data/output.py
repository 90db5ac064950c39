"""Writing a result without harming an input or an earlier result."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from ..errors import DataError

AnyPath = str | os.PathLike[str]


def write_atomically(path: AnyPath, content: bytes | str, protect: Iterable[AnyPath] = ()) -> None:
    """Put all of `content` at `path`, or change nothing. Files in `protect` are never replaced."""
    payload = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    try:
        target = Path(os.path.realpath(path))
        mode = _mode_to_keep(path, protect) if os.path.exists(path) else None
        _replace(target, payload, mode)
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror}.") from None


def _mode_to_keep(path: AnyPath, protect: Iterable[AnyPath]) -> int:
    """The permissions of a file that exists, if it may be replaced."""
    if any(os.path.exists(source) and os.path.samefile(path, source) for source in protect):
        raise DataError(f"{path} is an input, and will not be overwritten. Choose another name.")
    mode = os.stat(path).st_mode
    if not stat.S_ISREG(mode):
        raise DataError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    if not os.access(path, os.W_OK):
        raise DataError(f"Cannot write {path}: it is read-only.")
    return stat.S_IMODE(mode)


def _replace(target: Path, payload: bytes, mode: int | None) -> None:
    draft = target.with_name(f".likeliest-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if mode is not None:
                draft.chmod(mode)
            file.write(payload)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
