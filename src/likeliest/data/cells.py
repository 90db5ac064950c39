"""What the cells of a 1-D NumPy array mean as numbers, and as the levels of a factor."""

import unicodedata
from collections.abc import Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from numbers import Complex, Number, Real
from typing import Any

import numpy as np

Levels = tuple[tuple[str, ...], np.ndarray]

_EXACT_INTEGERS = 2**53

# pandas' and NumPy's markers, by name so that neither pandas nor numpy.ma is imported.
_MISSING_TYPES = frozenset({"NoneType", "NAType", "NaTType", "MaskedConstant"})


class BadCell(Exception):
    """A cell is not a number. The table adds the column's name and the row's place."""

    def __init__(self, row: int, content: str, advice: str = "") -> None:
        super().__init__(row, content, advice)
        self.row, self.content, self.advice = row, content, advice


def array_of(cells: Sequence[Any]) -> np.ndarray:
    """A list as an array in which numbers stay numbers, even beside text."""
    types = set(map(type, cells))
    if types == {float}:
        return np.fromiter(cells, np.float64, len(cells))
    if all(issubclass(kind, int | float | complex | np.number | np.bool_) for kind in types):
        return np.array(cells)
    return np.fromiter(cells, object, len(cells))


def to_numbers(array: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """A contiguous, aligned array of float64 or complex128, with NaN where a cell is missing."""
    array, masked = _unmask(array)
    kind = array.dtype.kind
    if kind in "biuf" or (kind == "c" and dtype is np.complex128):
        flags = array.flags
        usable = masked is None and flags.c_contiguous and flags.aligned
        numbers: np.ndarray = array.astype(dtype, copy=not usable)
        if masked is not None:
            numbers[masked] = np.nan
        return numbers
    cells = list(array) if kind in "mM" else array.tolist()
    if masked is not None:
        for row in np.flatnonzero(masked):
            cells[row] = None
    return _cells_to_numbers(cells, dtype)


def holds_complex(array: np.ndarray) -> bool:
    if array.dtype.kind == "O":
        return any(map(_is_complex, set(map(type, array.tolist()))))
    return array.dtype.kind == "c"


def holds_numbers(array: np.ndarray) -> bool:
    """Whether numbers outnumber the other cells. Booleans are flags, and do not count."""
    array, masked = _unmask(array)
    if masked is not None:
        array = array[~masked]
    if array.dtype.kind == "O":
        present = [cell for cell in array.tolist() if not _is_missing(cell)]
        numbers = sum(isinstance(cell, Number) and not isinstance(cell, bool) for cell in present)
        return 2 * numbers > len(present)
    return array.dtype.kind in "iufc" and not np.isnan(array).all()


def may_be_rounded(array: np.ndarray) -> bool:
    """Whether the array holds floats so large that distinct integers may have merged in it."""
    return array.dtype.kind == "f" and bool((abs(array) >= np.float64(_EXACT_INTEGERS)).any())


def to_levels(array: np.ndarray) -> Levels:
    """The labels of the distinct values in sorted order, and each row's code (-1 if missing)."""
    array, missing = _unmask(array)
    if array.dtype.kind in "fcmM":
        missing = np.isnan(array) if missing is None else missing | np.isnan(array)
    if missing is None or not missing.any():
        return _levels_of_present(array)
    codes = np.full(len(array), -1, np.int64)
    labels, codes[~missing] = _levels_of_present(array[~missing])
    return labels, codes


def fold_label(label: str) -> str:
    """What a comparison sees of a label."""
    return label.strip().casefold()


def _unmask(array: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    if type(array) is not np.ndarray and np.ma.is_masked(array):
        return np.asarray(array), np.ma.getmaskarray(array)
    return np.asarray(array), None


def _is_missing(cell: Any) -> bool:
    if type(cell).__name__ in _MISSING_TYPES:
        return True
    return isinstance(cell, Number | np.datetime64) and bool(cell != cell)


def _is_complex(kind: type) -> bool:
    return issubclass(kind, Complex) and not issubclass(kind, Real)


def _cells_to_numbers(cells: list[Any], dtype: type) -> np.ndarray:
    types = set(map(type, cells))
    missing = {kind for kind in types if kind.__name__ in _MISSING_TYPES}
    refused = {
        kind
        for kind in types - missing
        if not issubclass(kind, Number | np.bool_)
        or issubclass(kind, np.timedelta64)
        or (_is_complex(kind) and dtype is np.float64)
    }
    if refused:
        raise _worst_cell(cells, refused)
    if missing:
        cells = [np.nan if type(cell) in missing else cell for cell in cells]
    try:
        return np.array(cells, dtype)
    except OverflowError:
        row = next(row for row, cell in enumerate(cells) if abs(cell) >= 2**1024 - 2**970)
        raise BadCell(row, "a number above 1.8e308", "Use a larger unit.") from None


def _worst_cell(cells: list[Any], refused: set[type]) -> BadCell:
    """The first refused cell, passing over text like "1.5" if there is text like "broken"."""
    rows = [row for row, cell in enumerate(cells) if type(cell) in refused]
    row = next((row for row in rows if not _spells_number(cells[row])), rows[0])
    cell = cells[row]
    if isinstance(cell, str | bytes):
        advice = "Convert the column to numbers." if _spells_number(cell) else ""
        return BadCell(row, f"the text {quote(_label(cell))}", advice)
    if isinstance(cell, timedelta | np.timedelta64):
        return BadCell(row, f"the duration {cell}", "Divide by a unit of time, such as an hour.")
    if isinstance(cell, date | time | np.datetime64):
        advice = "Convert it to the time since a start, such as a number of days."
        return BadCell(row, f"the date or time {_label(cell)}", advice)
    if _is_complex(type(cell)):
        advice = "Take its real part or its magnitude, or use a model of complex data."
        return BadCell(row, f"the complex value {cell}", advice)
    return BadCell(row, f"a value of type {type(cell).__name__}")


def _spells_number(cell: Any) -> bool:
    if not isinstance(cell, str | bytes):
        return False
    try:
        float(cell)
    except ValueError:
        return False
    return True


def quote(text: str, most: int = 40) -> str:
    """Users' text for a message: short, and with control characters spelled out."""
    return repr(text if len(text) <= most else text[:most] + "...")


def _levels_of_present(array: np.ndarray) -> Levels:
    kind = array.dtype.kind
    if kind not in "biufcmM":
        return _levels_of_objects(array.tolist())
    if kind in "iu" and len(array) and int(array.max()) - int(lowest := array.min()) <= len(array):
        # Integers in a narrow range need no sort.
        steps = np.subtract(array, lowest, dtype=np.int64, casting="unsafe")
        used = np.bincount(steps) > 0
        first = int(lowest)
        labels = tuple([str(first + step) for step in np.flatnonzero(used).tolist()])
        return labels, steps if used.all() else (np.cumsum(used, dtype=np.int64) - 1)[steps]
    distinct, codes = np.unique(array, return_inverse=True)
    return tuple(map(_label, distinct)), codes.astype(np.int64, copy=False)


def _levels_of_objects(cells: list[Any]) -> Levels:
    try:
        code_of = dict.fromkeys(cells, -1)
    except TypeError:
        row = next(row for row, cell in enumerate(cells) if cell.__hash__ is None)
        raise BadCell(row, f"a value of type {type(cells[row]).__name__}") from None
    labels: dict[str, int] = {}
    for cell in sorted((cell for cell in code_of if not _is_missing(cell)), key=_order):
        code_of[cell] = labels.setdefault(_label(cell), len(labels))
    return tuple(labels), np.fromiter(map(code_of.__getitem__, cells), np.int64, len(cells))


def _order(cell: Any) -> tuple[int, Any]:
    if isinstance(cell, str):
        return 2, _label(cell)
    if isinstance(cell, Number) and not _is_complex(type(cell)):
        return 0, cell
    return (1, cell) if isinstance(cell, timedelta) else (2, _label(cell))


def _label(cell: Any) -> str:
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", str(cell))  # é has two encodings.
    if isinstance(cell, int | np.integer):
        return str(cell)
    if isinstance(cell, bytes):
        return _label(cell.decode(errors="backslashreplace"))
    if isinstance(cell, np.datetime64):
        return str(np.datetime_as_string(cell, unit="auto"))
    if isinstance(cell, float | np.floating | Decimal) and abs(float(cell)) < _EXACT_INTEGERS:
        return str(int(cell) if float(cell).is_integer() else cell)
    return str(cell)
