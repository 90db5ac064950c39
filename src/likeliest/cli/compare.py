"""`likeliest compare`."""

from typing import Annotated

from . import options
from .advice import as_options
from .console import show, show_json
from .files import Files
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
    estimate: options.Estimate = None,
    ci: options.Ci = None,
    level: options.Level = 0.95,
    json: options.Json = False,
    threads: options.Threads = None,
) -> None:
    """Rank the families that suit a column of data.

    \b
    Examples:
      likeliest compare examples/bearings.csv
      likeliest compare examples/floods.csv --column flow \\
          --families gev,gumbel,lognormal --ci 'quantile(0.99)'
      likeliest compare examples/fans.csv --families weibull,lognormal \\
          --response 'right(hours, observed=state == "failed")'
    """
    from ..api.comparison import compare as ranked
    from ..solver import capped
    from .across import Across
    from .columns import column_of, only_column, written
    from .response import parsed_model

    options.refuse_together({"--column": column, "--response": response})
    table = Files().read(file, sheet)
    weights = weights and column_of(table, weights, "--weights")
    if column is not None:
        response = written(column_of(table, column, "--column"))
    elif response is not None:
        parsed_model(
            f"{written(response) if table.resolve(response) else response} ~ normal", table
        )
    elif len(table.names) > 1:
        response = written(only_column(table, [weights or ""]))
    names = options.listed(families)
    chosen = names[0] if len(names) == 1 else names or None
    with capped(threads):
        result = ranked(table, response, chosen, weights, missing=missing)
        across = Across(result, estimate or (), ci or (), level)
    if json:
        show_json(result.to_dict() | across.to_dict())
    else:
        show(as_options("\n\n".join([repr(result), *across.tables()])))
