"""A progress bar for long jobs, on a terminal or in a notebook."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock
from time import monotonic

#: Seconds that a job runs before its bar appears.
PATIENCE = 1.0


@contextmanager
def progress(total: int, description: str) -> Iterator[Callable[[int], None]]:
    """Yield `advance(k)`, which any thread may call. The bar is erased at the end."""
    due, lock, done = monotonic() + PATIENCE, Lock(), 0
    show: Callable[[int], None] | None = None
    watched = _is_watched()

    def advance(steps: int) -> None:
        nonlocal done, show
        with lock:
            done += steps
            if watched and show is None and done < total and monotonic() >= due:
                show = stack.enter_context(_bar(total, description))
            if show is not None:
                show(done)

    with ExitStack() as stack:
        yield advance


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def _bar(total: int, description: str) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    # A notebook redraws a line as a terminal does, whereas Rich's own way there needs ipywidgets.
    console = Console(stderr=True, force_terminal=True, force_jupyter=False)
    # Rich would otherwise send what the caller prints to the bar's own stream.
    with Progress(console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=total)
        yield lambda done: bar.update(task, completed=done)
