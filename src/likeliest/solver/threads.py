"""Threads for compiled code. Work is cut up by its size alone, so they never change a result."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

from ..errors import Error

Item = TypeVar("Item")
Result = TypeVar("Result")

_cap: ContextVar[int | None] = ContextVar("threads", default=None)
#: What has gone wrong in the threads that share this one's job.
_failures: ContextVar[Sequence[BaseException]] = ContextVar("failures", default=())


def available() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _cap.get() or cores or 1)


@contextmanager
def capped(threads: int | None) -> Iterator[None]:
    """Use at most this many threads within the block."""
    if threads is not None and not (hasattr(threads, "__index__") and threads >= 1):
        raise Error(f"`threads` must be a whole number from 1 up, not {threads!r}.")
    token = _cap.set(threads or _cap.get())
    try:
        yield
    finally:
        _cap.reset(token)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), "likeliest")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def stop_if_abandoned() -> None:
    """Only the main thread hears Ctrl-C, so the others ask before each piece of compiled work."""
    if _failures.get():
        raise CancelledError


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` on each item, in order. An error or Ctrl-C stops all threads."""
    threads = min(available(), len(items))
    if threads <= 1:
        return [work(item) for item in items]
    results: dict[int, Result] = {}
    failures: list[BaseException] = []
    waiting = iter(range(len(items)))

    def take_turns() -> None:
        _cap.set(1)
        _failures.set(failures)
        try:
            for index in waiting:
                stop_if_abandoned()
                results[index] = work(items[index])
        except BaseException as error:
            failures.append(error)

    try:
        helpers = [_pool().submit(copy_context().run, take_turns) for _ in range(threads - 1)]
        copy_context().run(take_turns)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    except BaseException as error:
        failures.append(error)
    if failures:
        raise failures[0]
    return [results[index] for index in range(len(items))]
