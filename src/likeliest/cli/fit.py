"""`likeliest fit`."""

import os
from typing import Annotated, Any

from ..errors import Error
from . import options
from .options import DATA, Several, option, refuse_together
from .questions import Questions, refuse_for_groups, with_questions

MODEL = "Parameters"


@with_questions
def fit(
    model: options.Model,
    file: options.File,
    column: Annotated[str | None, option("NAME", "The column to fit.", DATA)] = None,
    by: Annotated[Several, option("NAME", "Fit each group of this column alone.", DATA)] = None,
    weights: options.Weights = None,
    missing: options.Missing = options.MissingRows.error,
    sheet: options.Sheet = None,
    start: Annotated[Several, option("NAME=VALUE", "Start the search here.", MODEL)] = None,
    fixed: Annotated[Several, option("NAME=VALUE", "Hold a parameter here.", MODEL)] = None,
    index: options.Index = None,
    scheduler: options.Scheduler = None,
    **asked: Any,
) -> None:
    """Fit a model to the data in a file.

    \b
    Examples:
      likeliest fit weibull examples/bearings.csv
      likeliest fit gev examples/floods.csv --column flow --ci 'quantile(0.99)'
      likeliest fit 'right(hours, observed=state == "failed") ~ weibull' \\
          examples/fans.csv --by part --ci 'quantile(0.1)' --output parts.csv

    Put the model in single quotes, and in it, a name with spaces in back-quotes:
    'right(`Hours to failure`, observed=State == "Failed") ~ weibull'.
    """
    questions = Questions(**asked)
    if by:
        refuse_for_groups(questions)
        refuse_together({"--by": by, "--index": index})
    refuse_together({"--scheduler": scheduler, "--sheet": sheet})
    refuse_together({"--scheduler": scheduler, "--index": index})
    if os.path.isfile(model) and file != "-" and not os.path.exists(file):
        raise Error(f"The model comes first, and then the file: fit MODEL {model}.")

    from ..api import fitting
    from ..data.partitions import Partitions
    from ..scale.cluster import connected
    from ..solver import capped
    from .columns import column_of
    from .response import with_response

    files = questions.files
    table = files.read(file, sheet) if index else files.open(file, sheet, scheduler is not None)
    if isinstance(table, Partitions) and (scheduler or not (by or table.is_small(1))):
        for name in questions.needing_rows:
            raise Error(f"{name} needs every row in memory, and {file} is read in partitions.")
    groups = [column_of(table, name, "--by") for name in by or ()]
    weights = weights and column_of(table, weights, "--weights")
    questions.cluster = questions.cluster and column_of(table, questions.cluster, "--cluster")
    reserved = [*groups, *filter(None, [weights, questions.cluster])]
    model, table = with_response(model, table, column, reserved, index)
    starts, held = options.numbers(start, "--start"), options.numbers(fixed, "--fixed")

    with capped(questions.threads), connected(scheduler):
        if groups:
            questions.answer(fitting.fit_many(model, table, groups, starts, held, weights, missing))
        else:
            questions.answer(fitting.fit(model, table, starts, held, weights, missing))
