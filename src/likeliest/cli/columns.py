"""The columns that options name or add."""

from collections.abc import Sequence

import numpy as np

from ..data import Table
from ..data.partitions import Partitions
from ..errors import DataError, Error, listing, suggest
from .console import note

Data = Table | Partitions


def column_of(table: Data, typed: str, role: str) -> str:
    """The table's own spelling of a column that an option names."""
    if (name := table.resolve(typed)) is None:
        raise DataError(f"{role} names `{typed}`, which is no column.{suggest(typed, table.names)}")
    return name


def with_index(table: Table, name: str) -> Table:
    """The table with a column that counts its rows from 0."""
    if table.resolve(name) is not None:
        raise Error(f"--index names `{name}`, which is a column already. Leave it out.")
    return table.with_column(name, np.arange(table.rows, dtype=float))


def written(column: str) -> str:
    """A column's name as a model spells it."""
    return column if column.isidentifier() and column not in ("pi", "inf") else f"`{column}`"


def only_column(table: Data, reserved: Sequence[str]) -> str:
    """The one column that can be meant, when the user has named none."""
    others = [name for name in table.names if name not in reserved]
    if len(others) > 1:
        others = [name for name in table.numeric_names if name in others]
    if len(others) != 1:
        raise Error(f"The file has the columns {listing(table.names)}. Choose one with --column.")
    if unused := [name for name in table.names if name not in (*reserved, *others)]:
        note(
            f"Took `{others[0]}`, the only column of numbers, with no row censored. "
            f"Not used: {listing(unused)}."
        )
    return others[0]
