"""What a command writes: its result on standard output, and all else on standard error."""

import io
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import typer

from ..errors import Error, FitError
from ..formatting import printable
from .advice import as_options


def show(text: str, colour: str | None = None) -> None:
    """Print a result. On a terminal, its first line stands out."""
    first, newline, rest = _plain(text).partition("\n")
    typer.echo(typer.style(first, fg=colour, bold=True) + newline + rest)


def show_json(value: Any) -> None:
    from ..report.strict_json import dumps

    typer.echo(dumps(value, indent=2))


def note(text: str) -> None:
    typer.secho(_plain(text), dim=True, err=True)


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    """The command, with each error as a message and an exit code."""

    @wraps(command)
    def run(*arguments: Any, **options: Any) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with _library_notes():
                command(*arguments, **options)
        except (Error, MemoryError) as error:
            is_failure = isinstance(error, FitError)
            lead = typer.style("No fit:" if is_failure else "Error:", fg="red", bold=True)
            cause = "There is not enough memory." if isinstance(error, MemoryError) else str(error)
            typer.echo(f"{lead} {_plain(as_options(cause))}", err=True)
            raise typer.Exit(1 if is_failure else 2) from None

    return run


def _plain(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


class _Once(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._seen: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._seen:
            self._seen.add(message)
            note(message)


@contextmanager
def _library_notes() -> Iterator[None]:
    log, handler = logging.getLogger("likeliest"), _Once()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.setLevel(level)
        log.removeHandler(handler)
