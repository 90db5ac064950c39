"""Models for tables: which column each name means, and the levels of the factors."""

import unicodedata
from dataclasses import replace
from functools import lru_cache

from ..data import Table
from ..errors import DataError, listing, suggest
from ..expression.parser import as_typed, require_text
from .binding import DEFAULT_RESPONSE, bind, response_names, statement
from .formulas import Reader
from .model import Model

_Pairs = tuple[tuple[str, str], ...]


@lru_cache(maxsize=256)
def _bound(
    text: str, columns: _Pairs, response: str | None, complex_columns: tuple[str, ...]
) -> Model:
    return bind(text, dict(columns), response, complex_columns)


@lru_cache(maxsize=64)
def _with_levels(model: Model, levels: tuple[tuple[str, tuple[str, ...]], ...]) -> Model:
    return replace(model, levels=dict(levels))


def _columns(text: str, table: Table, weights: str | None) -> tuple[_Pairs, str | None]:
    """The columns by their typed names, and the response if the text names none."""
    # The parser composes accents, and a column's name may come with them apart.
    columns = {unicodedata.normalize("NFC", name): name for name in table.names}
    columns |= {name: name for name in table.names}
    if (written := statement(text).response) is None:
        response = _only_column(text, table, weights)
        return () if table.bare else tuple(columns.items()), response
    needed = response_names(text)
    if table.bare and len(needed) == 1:
        return ((needed[0], table.names[0]),), None
    for name in needed:
        if (found := table.resolve(name)) is None:
            Reader(text, columns).check_labels(written)
            hint = suggest(name, table.names)
            if table.bare:
                hint = f" The model reads {listing(needed)}, so pass a table with those columns."
            raise DataError(f"The data has no column `{name}`.{hint}")
        columns[name] = found
    return tuple(columns.items()), None


def _only_column(text: str, table: Table, weights: str | None) -> str:
    if len(table.names) == 1:
        return table.names[0]
    if not table.names:
        raise DataError("The data is empty: it has no columns.")
    used = {name.text for name in statement(text).distribution.names()} - {DEFAULT_RESPONSE}
    others = [name for name in table.names if name not in used and name != weights]
    numeric = others if len(others) == 1 else [x for x in others if x in table.numeric_names]
    if len(numeric) != 1:
        name = (numeric or table.names)[-1]
        raise DataError(
            f"The data has the columns {listing(table.names)}. Say which one to fit, as in "
            f'"{as_typed(name)} ~ {text}".'
        )
    return numeric[0]


_recent: dict[tuple[str, tuple[str, ...], bool], Model] = {}


def model_for(text: str, table: Table, weights: str | None = None) -> Model:
    """The model as it reads on this table. The same text and columns give the same object."""
    require_text(text)
    key = (text, table.names, table.bare)
    if model := _recent.get(key):
        return model
    columns, response = _columns(text, table, weights)
    model = _bound(text, columns, response, ())
    if model.noise and model.noise.is_complex:
        model = _bound(text, columns, response, tuple(filter(table.is_complex, model.columns)))
    elif not model.factors and (response is None or len(table.names) == 1):
        if len(_recent) > 1000:
            _recent.clear()
        _recent[key] = model  # nothing but the names decided it
    if model.factors:
        levels = {factor.column: table.levels(factor.column)[0] for factor in model.factors}
        model = _with_levels(model, tuple(levels.items()))
    return model
