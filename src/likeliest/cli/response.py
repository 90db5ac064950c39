"""Which column of a file a model is fitted to."""

from collections.abc import Sequence

from ..data import Table
from ..data.partitions import Partitions
from ..errors import Error, ModelError, listing
from ..expression.parser import Statement
from ..model.binding import DEFAULT_RESPONSE, response_names, statement
from .columns import Data, column_of, only_column, with_index, written


def with_response(
    model: str, table: Data, column: str | None, reserved: Sequence[str], index: str | None
) -> tuple[str, Data]:
    """The model and the table, so that the one reads `column` of the other.

    The `reserved` columns, such as those of groups and weights, are never taken for the response.
    """
    parsed = parsed_model(model, table)
    if index is not None:
        assert isinstance(table, Table)
        if column is None and len(table.names) == 1:
            column = table.names[0]
        table, reserved = with_index(table, index), [*reserved, index]
    if parsed.response is not None:
        return model, table if column is None else _standing_in(model, table, column)
    used = {name.text for name in parsed.distribution.names()}
    is_custom = parsed.distribution.text in ("density", "mass")
    means_response = DEFAULT_RESPONSE in used and (is_custom or DEFAULT_RESPONSE not in table.names)
    if column is None:
        if len(table.names) == 1:
            return model, table
        column = only_column(
            table, [*reserved, *(used - {DEFAULT_RESPONSE} if means_response else used)]
        )
    column = column_of(table, column, "--column")
    if means_response:
        return f"{DEFAULT_RESPONSE} ~ {model}", _copied(table, column, DEFAULT_RESPONSE)
    return f"{written(column)} ~ {model}", table


def parsed_model(text: str, table: Data) -> Statement:
    """If it cannot be parsed and some columns need quoting, that is the likely cause."""
    try:
        return statement(text)
    except ModelError as error:
        awkward = [name for name in table.names if written(name) != name]
        if "`" in text or not awkward:
            raise
        raise ModelError(
            f"{error}\nWrite {listing(awkward)} with the back-quotes, and put the whole model in "
            "single quotes, since a shell runs back-quotes between double ones."
        ) from None


def _standing_in(model: str, table: Data, typed: str) -> Data:
    """For a model such as `x ~ ...`, in which `x` is no column's name."""
    column, names = column_of(table, typed, "--column"), response_names(model)
    if column in map(table.resolve, names):
        return table
    unknown = [name for name in names if table.resolve(name) is None]
    if len(unknown) != 1:
        raise Error(f"The model reads {listing(names)}, but --column says `{typed}`. Leave it out.")
    return _copied(table, column, unknown[0])


def _copied(table: Data, column: str, name: str) -> Data:
    if isinstance(table, Partitions):
        return table.aliased(column, name)
    read = table.complex_numbers if table.is_complex(column) else table.numbers
    return table.with_column(name, read(column))
