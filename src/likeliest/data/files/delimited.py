"""CSV, TSV and columns of numbers aligned by spaces."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import BinaryIO

import numpy as np
import polars as pl

from ...errors import DataError
from ..table import Table
from .grid import Grid, to_table, too_many_cells
from .header import SAMPLE_ROWS
from .separator import SPACES, Layout, find_layout
from .spelling import EITHER_MARK, evident_mark

_SAMPLE_BYTES = 2**18
_MOST_LINES_IN_CELL = 10_000


def read_text(content: bytes) -> Table:
    return next(read_blocks([content]))


def read_blocks(blocks: Iterable[bytes]) -> Iterator[Table]:
    """A table for each block of whole records. The first block shows the layout of them all."""
    layout, line, row = None, 1, 0
    for block, following in pairwise(chain(blocks, [None])):
        assert block is not None
        _check_text(block, line)
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        try:
            if layout is None:
                layout, block = _split_heading(block.removeprefix(codecs.BOM_UTF8))
                line += layout.lines_above[layout.heading.start]
            cells = _read_cells(block, layout, line)
        except csv.Error as error:
            cause = f"It is not a table, or a quotation mark is left open ({error})."
            raise DataError(cause) from None
        grid = Grid(cells, layout.heading, line, _decimal_mark(layout), first_row=row)
        table = to_table(grid, layout.separator == SPACES, is_last=following is None)
        yield table
        line, row = line + _count(block, "\n"), row + table.rows


def split_records(file: BinaryIO, size: int) -> Iterator[bytes]:
    """Blocks of about `size` bytes, which end where a line does outside quotation marks."""
    while block := file.read(size):
        parts, marks = [block], _count(block, '"')
        # A mark that stands for inches never closes, so the search has a limit.
        while len(parts) < _MOST_LINES_IN_CELL and (line := file.readline(size)):
            if len(line) == size:
                raise DataError(f"It has a line of more than {size:,} bytes.")
            parts.append(line)
            if not (marks := marks + line.count(b'"')) % 2:
                break
        yield b"".join(parts)


def _count(block: bytes, character: str) -> int:
    """Several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def _split_heading(content: bytes) -> tuple[Layout, bytes]:
    """The layout, and the lines below the header."""
    if not content or content.isspace():
        raise DataError("It is empty.")
    lines = _first_lines(content)
    layout = find_layout([line.decode().removesuffix("\n") for line in lines])
    return layout, content[sum(map(len, lines[: layout.lines_above[layout.heading.start]])) :]


def _check_text(content: bytes, first_line: int) -> None:
    advice = 'Save it as UTF-8 text (in a spreadsheet, "CSV UTF-8").'
    try:
        text = content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + first_line
        raise DataError(f"Line {line} is not in the UTF-8 encoding. {advice}") from None
    if "\0" in text:
        raise DataError(f"It holds zero bytes, so it is not text in the UTF-8 encoding. {advice}")


def _first_lines(content: bytes) -> list[bytes]:
    lines: list[bytes] = []
    present = size = 0
    for line in io.BytesIO(content):
        lines.append(line)
        if not line.isspace():
            present, size = present + 1, size + len(line)
        if present == SAMPLE_ROWS or (present > 8 and size > _SAMPLE_BYTES):
            break
    return lines


def _decimal_mark(layout: Layout) -> str | None:
    mark = evident_mark(cell for row in layout.body for cell in row)
    # A mark that is unusual with the separator is too weak a reason to read thousands.
    doubts: dict[tuple[str, str | None], str | None]
    doubts = {(";", None): EITHER_MARK, (";", "."): None, (",", ","): EITHER_MARK}
    return doubts.get((layout.separator, mark), mark)


def _read_cells(body: bytes, layout: Layout, first_line: int) -> pl.DataFrame:
    """Every cell as text, with a row of nulls for a blank line."""
    separator = layout.separator
    if separator == SPACES:
        body = _single_spaced(body)
    width = max(map(len, [layout.heading.names or [""], *layout.body]))
    # A header of our own fixes the width, whatever the first line holds.
    header = separator.join(map(str, range(width))).encode() + b"\n"
    try:
        return pl.read_csv(
            header + body,
            separator=separator,
            infer_schema=False,
            quote_char='"' if _has_quoted_cells(body, separator) else None,
        )
    except pl.exceptions.PolarsError as error:
        raise DataError(_diagnose(body, separator, width, first_line) or str(error)) from None


def _single_spaced(body: bytes) -> bytes:
    body = body.replace(b"\t", b" ")
    while b"  " in body:
        body = body.replace(b"  ", b" ")
    return body.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")


def _has_quoted_cells(body: bytes, separator: str) -> bool:
    """If no cell starts with a quotation mark, then those in the file are inches or seconds."""
    if b'"' not in body:
        return False
    return body.startswith(b'"') or b'\n"' in body or f'{separator}"'.encode() in body


def _diagnose(body: bytes, separator: str, width: int, first_line: int) -> str | None:
    """Which line Polars refused, since its own message does not say."""
    cell = rf'(?:"(?:[^"]|"")*+"|[^"\n{separator}]*+)'
    record = re.compile(rf"{cell}(?:[{separator}]{cell})*+(?:\n|\Z)")
    text, position, line = body.decode(), 0, first_line
    while position < len(text):
        match = record.match(text, position)
        if match is None:
            return (
                f"Line {line} has a quotation mark that does not enclose a cell. "
                "Remove it, or enclose the cell and double the mark."
            )
        row = next(csv.reader([match[0]], delimiter=separator), [])
        if len(row) > width:
            return too_many_cells(line, width)
        position, line = match.end(), line + match[0].count("\n")
    return None
