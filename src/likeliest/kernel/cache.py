"""Machine code on disk. The cache is disposable: whatever is wrong with it, we compile again."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

_DIGEST = hashlib.sha256().digest_size


def folder() -> Path:
    if chosen := os.environ.get("LIKELIEST_CACHE"):
        return Path(chosen)
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(base, "likeliest")


def source_hash(package: Path) -> str:
    """A hash of a package's sources."""
    sources = b"\0".join(path.read_bytes() for path in sorted(package.glob("*.py")))
    return hashlib.sha256(sources).hexdigest()


def cached(key: str, make: Callable[[], bytes]) -> bytes:
    path = folder() / f"{hashlib.sha256(key.encode()).hexdigest()[:40]}.o"
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[_DIGEST:]).digest() == stored[:_DIGEST]:
            return stored[_DIGEST:]
    content = make()
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".part", delete=False) as part:
            part.write(hashlib.sha256(content).digest() + content)
        os.replace(part.name, path)
    return content
