"""A call in a process of its own, and the memory that it takes."""

import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch


def in_a_new_process(function, *arguments, environment=None):
    """With no `environment` of its own, it is forked from one that has done the imports."""
    context = get_context("forkserver" if environment is None else "spawn")
    context.set_forkserver_preload([function.__module__])
    with patch.dict(os.environ, environment or {}), ProcessPoolExecutor(1, context) as pool:
        return pool.submit(function, *arguments).result()


def megabytes(field):
    """Linux's figure for now (`VmRSS`) or the peak (`VmHWM`). `ru_maxrss` includes the parent's."""
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1000
