"""How people and spreadsheets spell numbers, flags and missing values.

The patterns serve both Python's `re` and Polars.
"""

import re
from collections.abc import Iterable

MISSING = ("", "na", "nan", "null", "n/a", "#n/a", "<na>")
FLAGS = {"true": 1.0, "false": 0.0}
GROUPING_SPACES = " \u00a0\u2009\u202f'’"


def _number(decimal: str, grouping: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping}{GROUPING_SPACES}][0-9]{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return rf"^[-+−]?(?:{digits}(?:[eE][-+−]?[0-9]+)?|(?i:inf|infinity))$"


# By decimal mark. "1,234" and "1.234" match both.
NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
OTHER_MARK = {".": ",", ",": "."}
# In place of a file's decimal mark: None puts "1,234" in doubt, and this "1.234" too.
EITHER_MARK = "?"

# Digits that name something: a leading zero, or more than a float64 holds.
SERIAL_NUMBER = r"^(?:0[0-9]+|[0-9]{16,})$"

_UNSIGNED = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_COMPLEX = rf"[-+]?(?:{_UNSIGNED} ?[-+] ?)?{_UNSIGNED}[ij]"
COMPLEX = rf"^(?:{_COMPLEX}|\({_COMPLEX}\))$"


def decimal_marks(cell: str) -> list[str]:
    """The decimal marks with which this cell is a number."""
    return [mark for mark, pattern in NUMBER.items() if re.match(pattern, cell.strip())]


def is_number(cell: str) -> bool:
    return bool(decimal_marks(cell))


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_value(cell: str) -> bool:
    """Whether a cell is data rather than a name: a number, a flag, or the like of "<0.5"."""
    cell = cell.strip()
    if not any(map(str.isalpha, cell)):
        return any(map(str.isdigit, cell))
    return is_number(cell) or cell.lower() in FLAGS or bool(re.match(COMPLEX, cell))


def evident_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that some cells demand, unless others demand the opposite."""
    demanded = {marks[0] for marks in map(decimal_marks, cells) if len(marks) == 1}
    return demanded.pop() if len(demanded) == 1 else None
