"""Finding the header, and the first row of data, below any title."""

from collections import Counter
from dataclasses import dataclass, replace

from .spelling import is_missing, is_value

SAMPLE_ROWS = 100

Row = list[str]


@dataclass(frozen=True)
class Heading:
    """`names` is None if there is no header. Data begins at the row `start`.

    If the next row has words above all the numbers too, `second` is that row and one such word.
    """

    names: Row | None
    start: int
    titles: list[str]
    second: tuple[Row, str] | None = None


def filled(row: Row) -> set[int]:
    return {index for index, cell in enumerate(row) if cell.strip()}


def find_heading(rows: list[Row], aligned: bool = False) -> Heading:
    """The heading of a table, from its first rows.

    Where cells are `aligned` by spaces, any sentence splits into cells, so a header must have
    exactly one for each column.
    """
    occupied = [index for index, row in enumerate(rows) if filled(row)]
    numeric = _numeric_columns([rows[index] for index in occupied])
    data = [index for index in occupied if _is_data(rows[index], numeric)]
    if not data:
        widest = max(occupied, key=lambda index: len(filled(rows[index])), default=None)
        return _heading(rows, widest, 0)
    # Lines such as "Station,1234" above a wider table are not yet its data.
    usual = Counter(len(filled(rows[index])) for index in data).most_common(1)[0][0]
    first = next(index for index in data if 2 * len(filled(rows[index])) > usual)
    candidates = [
        index
        for index in occupied
        if index < first
        and index not in data
        and (len(rows[index]) == usual if aligned else _spans(rows[index], numeric, usual))
    ]

    header = max(candidates, key=lambda index: _likeness(rows, index, aligned), default=None)
    if usual == 1 and header is not None:
        while header - 1 in candidates and _is_stray(rows[header], above=rows[header - 1]):
            header -= 1
    heading = _heading(rows, header, data[0])
    below = rows[next(index for index in occupied if index >= heading.start)]
    if header is not None and numeric <= filled(below):
        cells = [below[index].strip() for index in sorted(numeric)]
        if all(map(_could_be_name, cells)):
            return replace(heading, second=(below, cells[0]))
    return heading


def _could_be_name(cell: str) -> bool:
    return (cell[0].isalpha() or cell[0] in "([") and not (is_value(cell) or is_missing(cell))


def _likeness(rows: list[Row], index: int, aligned: bool) -> tuple[int, ...]:
    """How much a row above the data looks like its header, weightiest sign first."""
    row = rows[index]
    several = len(filled(row)) > 1 and not aligned
    return (
        not any(cell.lstrip()[:1].isdigit() for cell in row),
        len(filled(row)),
        not any(cell.startswith(" ") for cell in row[1:]),
        several and index > 0 and not filled(rows[index - 1]),
        # Of two full rows of words, the second is units or bad data, and must be reported.
        -index if several else index,
    )


def _is_stray(row: Row, above: Row) -> bool:
    """In one column, whether this is a bad value below a header, not a header below a title."""
    text, text_above = "".join(row).strip(), "".join(above).strip()
    if len(filled(row)) > 1:
        return False
    is_name = text[0].isalpha() and not is_value(text.split()[-1])
    return not is_name or (text_above.isidentifier() and " " not in text)


def _numeric_columns(rows: list[Row]) -> set[int]:
    """The columns with mostly values in their lower half, which is clear of the heading."""
    balance: Counter[int] = Counter()
    for row in rows[len(rows) // 2 :]:
        for index, cell in enumerate(row):
            if not is_missing(cell):
                balance[index] += 1 if is_value(cell) else -1
    return {index for index, lead in balance.items() if lead >= 0}


def _is_data(row: Row, numeric: set[int]) -> bool:
    if len(row) > 1 and row == ["", *map(str, range(len(row) - 1))]:
        return False  # The header that pandas writes for columns without names.
    cells = [row[index] for index in filled(row) & numeric]
    return bool(cells) and all(is_value(cell) or is_missing(cell) for cell in cells)


def _spans(row: Row, numeric: set[int], usual: int) -> bool:
    """Whether a row could name the columns. A title has one cell, at the left."""
    cells = filled(row)
    return len(cells) > 1 or usual == 1 or (usual == 2 and cells == {max(numeric)} != {0})


def _heading(rows: list[Row], header: int | None, first_data: int) -> Heading:
    above = rows[: first_data if header is None else header]
    titles = [" ".join(" ".join(row).split()) for row in above if filled(row)]
    if header is None:
        return Heading(None, first_data, titles)
    return Heading([" ".join(cell.split()) for cell in rows[header]], header + 1, titles)
