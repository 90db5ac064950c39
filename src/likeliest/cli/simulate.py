"""`likeliest simulate`."""

from typing import Annotated, Any

import typer

from ..errors import Error
from . import options
from .console import show_json
from .files import Files
from .options import OUTPUT, option


def simulate(
    model: options.Model,
    at: options.At = None,
    n: options.Size = None,
    design: options.Design = None,
    index: options.Index = None,
    sheet: options.Sheet = None,
    replications: Annotated[
        int | None, option("R", "Draw so many samples, numbered in a column `sample`.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="S", min=0, help="Draw the same data on every run.")
    ] = None,
    json: options.Json = False,
    output: Annotated[
        str | None, option("FILE", "Write .csv, .parquet or .json, and print nothing.", OUTPUT)
    ] = None,
    threads: options.Threads = None,
) -> None:
    """Draw random data from a model, as CSV that `fit` reads.

    \b
    Examples:
      likeliest simulate weibull --at shape=2,scale=100 -n 20 --seed 1
      likeliest simulate poisson --at rate=3 -n 50 | likeliest fit poisson -
    """
    import numpy as np

    from ..inference.simulate import Simulator
    from ..inference.simulate import simulate as draw
    from ..inference.truth import truth
    from ..report.tables import as_csv, frame

    files, values = Files(output), options.numbers(at, "--at")
    table = files.design(design, sheet, index, n)
    drawn = draw(model, values, n, table, replications, seed, threads)
    if not isinstance(drawn, dict):
        drawn = {Simulator(truth(model, values, n, table)).name: drawn}
    columns = dict(zip(drawn, np.broadcast_arrays(*drawn.values()), strict=True))
    if replications is not None:
        if "sample" in columns:
            raise Error("The samples are numbered in a column `sample`. Rename yours.")
        columns = {"sample": np.indices(next(iter(columns.values())).shape)[0] + 1, **columns}
    columns = {name: cells.ravel() for name, cells in columns.items()}
    if files.writes_parquet and any(map(np.iscomplexobj, columns.values())):
        raise Error("Parquet has no complex numbers. Write a .csv file.")

    def rows() -> Any:
        return frame((name, _cells(each)) for name, each in columns.items())

    files.write_output(rows, lambda: columns)
    if json:
        show_json(columns)
    elif output is None:
        typer.echo(as_csv(rows()), nl=False)


def _cells(values: Any) -> Any:
    """Complex numbers as text, since no table holds them, and whole numbers without a `.0`."""
    if values.dtype.kind == "c":
        return values.astype(str)
    is_whole = (
        values.dtype.kind == "f" and ((values.round() == values) & (abs(values) < 1e15)).all()
    )
    return values.astype(int) if is_whole else values
