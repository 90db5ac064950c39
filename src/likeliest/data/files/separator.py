"""Finding what separates the columns of a text file."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from ...errors import DataError
from ..cells import quote
from . import check_width
from .header import Heading, Row, filled, find_heading
from .spelling import is_number

# For one column: ASCII's unit separator, which ordinary text does not hold.
NONE = "\x1f"
SPACES = " "
_CANDIDATES = ("\t", ";", "|", ",", SPACES)


@dataclass(frozen=True)
class Layout:
    """A file's first rows as one separator splits them. Row i follows `lines_above[i]` lines."""

    separator: str
    rows: list[Row]
    lines_above: list[int]
    heading: Heading

    @property
    def body(self) -> list[Row]:
        return [row for row in self.rows[self.heading.start :] if filled(row)]


def find_layout(lines: list[str]) -> Layout:
    """The way to split the first lines of a file that makes most sense of them."""
    # NumPy's savetxt writes its header as a comment.
    lines = [re.sub(r"^# +(?=[^\W\d])", "", line) for line in lines]
    present = [line for line in lines if line.strip()]
    lower = present[len(present) // 2 :]
    numbers = [line for line in lower if "\t" not in line and is_number(line.strip(' "'))]
    if 2 * len(numbers) > len(lower):
        return _numbers_or_pairs(lines, numbers)
    layouts = [_split(lines, mark) for mark in _CANDIDATES if _splits_most(lower, mark)]
    if len(layouts) > 1 and layouts[-1].separator == SPACES and _is_not_spaced(layouts):
        layouts.pop()
    best = max(layouts, key=_merit, default=None)
    if best is None or (best.separator == SPACES and not _digits_read(best)):
        return _split(lines, NONE)
    return best


def _splits_most(lines: list[str], separator: str) -> bool:
    return 2 * sum(separator in line.strip(" ") for line in lines) >= len(lines)


def _split(lines: list[str], separator: str) -> Layout:
    aligned = separator == SPACES
    if aligned:
        lines = [line.replace("\t", " ").strip(" ") for line in lines]
    reader = csv.reader(
        (line + "\n" for line in lines), delimiter=separator, skipinitialspace=aligned
    )
    rows, lines_above = [], [0]
    for row in reader:
        check_width(len(row))
        rows.append(row)
        lines_above.append(reader.line_num)
    return Layout(separator, rows, lines_above, find_heading(rows, aligned))


def _is_not_spaced(layouts: list[Layout]) -> bool:
    """Whether tabs make a table already, or the spaces follow a separator, as in "1951, 721"."""
    first, rows = layouts[0], layouts[-1].body
    if first.separator == "\t" and all(_merit(first)):
        return True
    return 2 * sum(any(cell.endswith(_CANDIDATES) for cell in row[:-1]) for row in rows) > len(rows)


def _digits_read(layout: Layout) -> int:
    return sum(len(cell.strip(" \t,")) for row in layout.body for cell in row if is_number(cell))


def _merit(layout: Layout) -> tuple[int, ...]:
    digits = _digits_read(layout)
    widths = Counter(map(len, layout.body)).most_common(1)
    names = layout.heading.names or []
    return digits > 0, bool(widths) and len(names) >= widths[0][0] > 1, digits


def _numbers_or_pairs(lines: list[str], numbers: list[str]) -> Layout:
    """Lines such as "1,5" and "1 234" are one number or two. Only a header can say which."""
    single = _split(lines, NONE)
    unquoted = [line.strip() for line in numbers if '"' not in line]
    separator = next((mark for mark in " ," if any(mark in line for line in unquoted)), None)
    if separator is None:
        return single
    header = single.heading.names[0] if single.heading.names else None
    if header and len(next(csv.reader([lines[_header_line(single)]], delimiter=separator))) == 1:
        return single
    split = _split(lines, separator)
    if separator == SPACES:
        return split if split.heading.names or not header else single
    whole = all(is_number(",".join(row)) for row in split.body)
    ragged = len(set(map(len, split.body))) > 1
    if whole and (header is None or ragged or ", " in header):
        example = next(line for line in unquoted if "," in line)
        raise DataError(
            f"{quote(example)} on line {[line.strip() for line in lines].index(example) + 1} "
            "could be one number or two. Put a header above the data: one name with no comma "
            "for one column, or two names as in `a,b` over two cells in every line."
        )
    return split


def _header_line(layout: Layout) -> int:
    return layout.lines_above[layout.heading.start - 1]
