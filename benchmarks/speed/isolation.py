"""A call in a process of its own, and the memory that it takes."""

import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch


def in_a_new_process(function, *arguments, environment=()):
    with patch.dict(os.environ, environment), ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def megabytes(field):
    """Linux's figure for now (`VmRSS`) or the peak (`VmHWM`). `ru_maxrss` includes the parent's."""
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1000
