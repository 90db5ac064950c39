"""Newton's method, compiled once, and the loops and threads that run kernels over samples."""

from .rows import LONG, Indices, Kernel, Rows
from .threads import capped, in_parallel

__all__ = ["LONG", "Indices", "Kernel", "Rows", "capped", "in_parallel"]
