"""The left side of a model's text: the response, and how it is censored."""

from dataclasses import replace

from ..expression.parser import Syntax
from .formulas import Reader
from .response import Response

CENSORING = ("right", "left", "interval")


def read_response(reader: Reader, syntax: Syntax) -> Response:
    if syntax.kind != "call" or syntax.text not in CENSORING:
        response = Response("exact", reader.data(syntax))
    elif syntax.text == "interval":
        ends = reader.arguments(syntax, ("lower", "upper"))
        if len(ends) < 2:
            raise reader.error(syntax, "`interval` takes a lower and an upper end.")
        response = Response(
            "interval", reader.data(ends["lower"]), limit=reader.data(ends["upper"])
        )
    else:
        response = _one_sided(reader, syntax)
    if not response.recorded.per_row and not (
        response.kind == "interval" and response.formulas[1].per_row
    ):
        raise reader.error(syntax, "The response must hold a column of the data.")
    return response


def _one_sided(reader: Reader, syntax: Syntax) -> Response:
    given = reader.arguments(syntax, ("value", "observed", "censored", "at"))
    if len(syntax.args) != 1 or len(given) != 2:
        raise reader.error(
            syntax,
            f"`{syntax.text}` takes the values and one of `observed=`, `censored=` and `at=`, "
            f"as in `{syntax.text}(hours, observed=failed)`. Tools disagree on what a flag of "
            "1 means, so there is no default.",
        )
    (_, value), (how, other) = ((key, reader.data(each)) for key, each in given.items())
    response = Response("right" if syntax.text == "right" else "left", value)
    if how == "at":
        return replace(response, limit=other)
    return replace(response, flag=other, censored_when=int(how == "censored"))
