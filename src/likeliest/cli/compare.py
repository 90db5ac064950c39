"""`likeliest compare`."""

from typing import Annotated

from . import options
from .console import as_options, show, show_json
from .files import Files, column_of
from .options import DATA, Several, option


def compare(
    file: options.File,
    column: Annotated[str | None, option("NAME", "The column to fit.", DATA)] = None,
    response: Annotated[
        str | None, option("TEXT", "In place of a column: the left of a model's ~.", DATA)
    ] = None,
    weights: options.Weights = None,
    missing: options.Missing = options.MissingRows.error,
    sheet: options.Sheet = None,
    families: Annotated[
        Several, option("NAMES", "Try only these; or all for counts, or for continuous data.")
    ] = None,
    json: options.Json = False,
    threads: options.Threads = None,
) -> None:
    """Rank the families that suit a column of data.

    \b
    Examples:
      likeliest compare examples/bearings.csv
      likeliest compare examples/floods.csv --column flow --families gev,gumbel
      likeliest compare examples/fans.csv --families weibull,lognormal \\
          --response 'right(hours, observed=state == "failed")'
    """
    from ..api.comparison import compare as ranked
    from .response import only_column, written

    options.refuse_together({"--column": column, "--response": response})
    table = Files().read(file, sheet)
    weights = weights and column_of(table, weights, "--weights")
    if column is not None:
        response = written(column_of(table, column, "--column"))
    elif response is None and len(table.names) > 1:
        response = written(only_column(table, [weights or ""]))
    names = options.listed(families)
    chosen = names[0] if len(names) == 1 else names or None
    result = ranked(table, response, chosen, weights, missing=missing, threads=threads)
    if json:
        show_json(result.to_dict())
    else:
        show(as_options(repr(result)))
