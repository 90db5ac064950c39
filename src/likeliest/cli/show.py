"""`likeliest show`."""

from typing import Annotated, Any

import typer

from .questions import Questions, refuse_for_groups, with_questions


@with_questions
def show(
    file: Annotated[
        str, typer.Argument(metavar="RESULT", help="The .json file that `fit --output` wrote.")
    ],
    **asked: Any,
) -> None:
    """Open a stored result, and answer the same questions as `fit`.

    \b
    Examples:
      likeliest fit weibull examples/bearings.csv --output life.json
      likeliest show life.json --ci 'quantile(0.1)' --gof
    """
    questions = Questions(**asked)

    from ..api.fits import Fits
    from ..solver import capped

    with capped(questions.threads):
        result = questions.files.load(file)
        if isinstance(result, Fits):
            refuse_for_groups(questions)
        questions.answer(result)
