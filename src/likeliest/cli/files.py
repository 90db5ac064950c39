"""The files that one run of a command reads and writes."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ..errors import DataError, Error
from .console import note

if TYPE_CHECKING:
    from ..api.fit import Fit
    from ..api.fits import Fits
    from ..data import Table
    from ..data.partitions import Partitions

Data = TypeVar("Data", bound="Table | Partitions")

_ENDINGS = {
    "output": (".csv", ".parquet", ".json"),
    "plot": (".png", ".svg", ".pdf"),
    "report": (".html", ".htm"),
}


class Files:
    """Checks the names of the outputs before any work, and keeps them off the inputs."""

    def __init__(
        self, output: str | None = None, plot: str | None = None, report: str | None = None
    ) -> None:
        self.output, self.plot, self.report = output, plot, report
        self._inputs: list[str] = []
        for role, endings in _ENDINGS.items():
            if (path := getattr(self, role)) is None:
                continue
            if _ending(path) not in endings:
                choices = f"{', '.join(endings[:-1])} or {endings[-1]}"
                raise Error(
                    f"The name after --{role} must end in {choices}, and `{path}` does not."
                )
            if not os.path.isdir(Path(path).parent):
                raise DataError(f"Cannot write {path}: there is no folder {Path(path).parent}.")

    @property
    def writes_parquet(self) -> bool:
        return _ending(self.output or "") == ".parquet"

    @property
    def writes_json(self) -> bool:
        return _ending(self.output or "") == ".json"

    def read(self, path: str, sheet: str | None = None) -> Table:
        from ..data import read

        return self._input(path, lambda: read(path, sheet))

    def open(self, path: str, sheet: str | None, on_cluster: bool) -> Table | Partitions:
        """As `read`, but a long file is left to be read in partitions."""
        from ..scale.sources import open_path

        return self._input(path, lambda: open_path(path, sheet, on_cluster))

    def load(self, path: str) -> Fit | Fits:
        from ..api.storage import load

        self._inputs.append(path)
        return load(path)

    def design(self, path: str | None, sheet: str | None, index: str | None, n: int | None) -> Any:
        """The covariates of `--design` and `--index`, or None if there are none."""
        from ..data import Table
        from .columns import with_index

        table = None if path is None else self.read(path, sheet)
        if index is None:
            return table
        if table is not None:
            return with_index(table, index)
        if n is None:
            raise Error("--index needs the sample size -n.")
        from ..inference.truth import MOST_ROWS

        if not 0 < n <= MOST_ROWS:
            raise Error(f"-n must be from 1 to {MOST_ROWS:,}, not {n}.")
        return with_index(Table({}, n), index)

    def _input(self, path: str, load: Callable[[], Data]) -> Data:
        if path == "-" and sys.stdin is None:
            raise DataError("Cannot read standard input. It is closed.")
        if _ending(path) == ".json":
            raise DataError(f"{path} is no table. `likeliest show` opens a stored result.")
        # Standard input may be a file too.
        self._inputs.append("/dev/stdin" if path == "-" else path)
        table = load()
        for sentence in table.notes:
            note(sentence)
        return table

    def write_output(self, table: Callable[[], Any], record: Callable[[], Any]) -> None:
        """The Polars `table` for CSV and Parquet, or the `record` for JSON."""
        if self.output is None:
            return
        from ..report.strict_json import dumps
        from ..report.tables import as_csv, as_parquet

        if self.writes_json:
            self._write(self.output, dumps(record()) + "\n")
        else:
            self._write(self.output, (as_parquet if self.writes_parquet else as_csv)(table()))

    def write_plot(self, figure: Callable[[], Any]) -> None:
        if self.plot is not None:
            from ..plots import figure_bytes

            self._write(self.plot, figure_bytes(figure(), _ending(self.plot)))

    def write_report(self, page: Callable[[], str]) -> None:
        if self.report is not None:
            self._write(self.report, page())

    def _write(self, path: str, content: bytes | str) -> None:
        from ..data import write_atomically

        write_atomically(path, content, protect=self._inputs)
        note(f"Wrote {path}.")


def _ending(path: str) -> str:
    return Path(path).suffix.lower()
