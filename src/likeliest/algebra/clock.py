"""A time limit on symbolic work, for any thread on any system."""

import ctypes
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from ..errors import Error

Result = TypeVar("Result")

#: Seconds for all the algebra of a derivation, and for any one piece of it.
WHOLE, PIECE = 20.0, 4.0


class _Stopped(BaseException):
    """Not an Exception, so that SymPy's own handlers let it pass."""


def _stopwatch() -> Callable[[], float]:
    """Processor time, so that a busy machine settles as much, but at least a third of real time."""
    processor, wall = time.process_time(), time.monotonic()
    return lambda: max(time.process_time() - processor, (time.monotonic() - wall) / 3)


class Clock:
    def __init__(self) -> None:
        self.left = WHOLE
        #: Whether any piece of work was given up for lack of time.
        self.ran_out = False

    def attempt(self, work: Callable[[], Result], share: float = 1) -> Result | None:
        """The result, or None if SymPy cannot get it in this share of a piece's time.

        Signals reach only the main thread, and only on Unix. So the work has a thread of its
        own, in which an exception is raised from outside, and the caller's thread is never hit.
        """
        results: list[Result] = []
        faults: list[Exception] = []

        def run() -> None:
            try:
                results.append(work())
            except Error as fault:
                faults.append(fault)
            except (_Stopped, Exception):  # SymPy gives up with errors of every kind
                pass

        if self.left <= 0:
            self.ran_out = True
            return None
        worker, spent = threading.Thread(target=run, daemon=True), _stopwatch()
        allowed = min(share * PIECE, self.left)
        worker.start()
        try:
            while worker.is_alive() and spent() < allowed:
                worker.join(0.05)
        finally:
            stopped = worker.is_alive()
            while worker.is_alive():  # an exception that lands in a finaliser is lost
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(worker.ident or 0), ctypes.py_object(_Stopped)
                )
                worker.join(0.2)
        self.left -= spent()
        self.ran_out |= stopped
        if faults and not stopped:
            raise faults[0]
        return results[0] if results else None
