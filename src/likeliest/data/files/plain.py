"""A short CSV file of nothing but names and numbers, read without Polars.

Importing Polars takes longer than all else in a command on such a file.
"""

import re

import numpy as np

from ..sources import named
from ..table import Table
from .spelling import is_missing, is_value

_MOST_BYTES, _MOST_COLUMNS = 1 << 19, 1000
_HEADER = re.compile(rb"([A-Za-z_]\w*(?:,[A-Za-z_]\w*)*)\r?\n")
# No serial number, which would be a label: no leading zero, and no more digits than a float holds.
_NUMBER = rb"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][-+]?\d+)?"


def read_plain(content: bytes) -> Table | None:
    """None for any other file."""
    if len(content) > _MOST_BYTES or not (header := _HEADER.match(content)):
        return None
    names, body = header[1].decode().split(","), content[header.end() :]
    if len(names) > _MOST_COLUMNS or any(is_value(name) or is_missing(name) for name in names):
        return None
    row = rb"%b(?:,%b){%d}(?:\r?\n|\Z)" % (_NUMBER, _NUMBER, len(names) - 1)
    if not re.fullmatch(rb"(?:%b)++" % row, body):
        return None
    columns = np.array(body.replace(b",", b" ").split(), float).reshape(-1, len(names)).T.copy()
    return Table(named(list(zip(names, columns, strict=True))), columns.shape[1], place=_place)


def _place(row: int) -> str:
    return f"row {row + 1} (line {row + 2} of the file)"
