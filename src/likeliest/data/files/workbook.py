"""Excel and OpenDocument workbooks."""

import fastexcel
import polars as pl

from ...errors import DataError, listing, suggest
from ..table import Table
from .grid import Grid, to_table
from .header import SAMPLE_ROWS, find_heading
from .spelling import EITHER_MARK, evident_mark


def read_workbook(content: bytes, sheet: str | int | None) -> Table:
    try:
        book = fastexcel.read_excel(content)
        name = _only_sheet(book) if sheet is None else _named_sheet(book.sheet_names, sheet)
        text, stored = _load(book, name, "string"), _stored_numbers(book, name)
    except fastexcel.FastExcelError as error:
        reason = str(error).partition("\n")[0]
        raise DataError(f"It is damaged, locked, or not a workbook ({reason}).") from None
    if text.is_empty():
        raise DataError(f"The sheet `{name}` is empty.")
    blank = text.select(pl.all_horizontal(pl.all().is_null())).to_series()
    top = text.head((blank.arg_min() or 0) + SAMPLE_ROWS).fill_null("")
    heading = find_heading([list(row) for row in top.rows()])
    start = heading.start
    text, stored = text[start:], stored[start:]
    return to_table(Grid(text, heading, start + 1, _decimal_mark(text, stored), stored))


def _decimal_mark(text: pl.DataFrame, stored: pl.DataFrame) -> str:
    """The mark of the numbers that were typed as text. Stored numbers have none."""
    pairs = zip(text.head(SAMPLE_ROWS), stored.head(SAMPLE_ROWS), strict=True)
    typed = (cell for cells, numbers in pairs for cell in cells.filter(numbers.is_null()))
    return evident_mark(filter(None, typed)) or EITHER_MARK


def _load(book: fastexcel.ExcelReader, name: str, dtype: fastexcel.DType) -> pl.DataFrame:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


def _stored_numbers(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    """The cells that the sheet keeps as numbers, which as text come rounded to nine decimals."""
    # Read as floats, the text "7.000" would be 7 unasked. Read as booleans, all text is null.
    numbers, flags = _load(book, name, "float"), _load(book, name, "boolean")
    return pl.DataFrame(
        [column.set(flag.is_null(), None) for column, flag in zip(numbers, flags, strict=True)]
    )


def _named_sheet(names: list[str], sheet: str | int) -> str:
    if isinstance(sheet, str) and sheet in names:
        return sheet
    by_position = {str(position): name for position, name in enumerate(names, 1)}
    if str(sheet) not in by_position:
        raise DataError(f"It has no sheet `{sheet}`.{suggest(str(sheet), names)}")
    return by_position[str(sheet)]


def _only_sheet(book: fastexcel.ExcelReader) -> str:
    """The one visible sheet that holds a column of numbers; covers and notes hold none."""
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    found = []
    for name in book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, dtypes="float")
        if sheet.visible == "visible" and any(column.count() > 1 for column in sheet.to_polars()):
            found.append(name)
    if len(found) > 1:
        raise DataError(f"The sheets {listing(found)} each hold numbers. Name the sheet to read.")
    return (found or book.sheet_names)[0]
