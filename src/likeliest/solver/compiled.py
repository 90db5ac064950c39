"""The compiled solver's entry points, from the cache or from Numba."""

import ctypes
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path

from ..kernel import machine
from ..kernel.cache import source_hash


def _load(module: str, *names: str) -> list[int]:
    def write_modules() -> list[str]:
        from .native.compiler import export

        source = import_module(f".native.{module}", __package__)
        return export(*(getattr(source, name) for name in names))

    key = module + source_hash(Path(__file__).with_name("native"))
    return machine.load(key, names, write_modules, optimise=True)


@cache
def batch_loops() -> tuple[Callable[..., None], Callable[..., None]]:
    """`run_each` and `climb_each`, which take every argument as a whole number."""
    loop = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 10)
    run_each, climb_each = map(loop, _load("batch", "run_each", "climb_each"))
    return run_each, climb_each


@cache
def wide_kernel() -> int:
    return _load("wide", "wide_kernel")[0]
