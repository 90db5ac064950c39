"""Numbers and tables as text, for the results of every layer."""

import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

Row = Sequence[str]
#: Stands in a table for the rows that were left out.
GAP = "..."
_MOST_DIGITS = 17


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(
        each if each.isprintable() or unicodedata.category(each) == "Zs" else ascii(each)[1:-1]
        for each in text
    )


def number(value: float, digits: int = 6) -> str:
    """A number to some significant digits, with a dash for NaN."""
    return "-" if math.isnan(value) else f"{value + 0.0:.{digits}g}"


def count(value: float) -> str:
    """A number of rows, which weights may make a fraction."""
    return f"{value:,.0f}" if float(value).is_integer() and value < 1e15 else f"{value:,.10g}"


def decimals(value: float, places: int = 3) -> str:
    """A log-likelihood or a criterion, of which only differences matter."""
    return f"{value:z.{places}f}" if abs(value) < 1e12 else number(value, 15)


def rounded(value: float, error: float) -> tuple[str, str]:
    """The error to two digits, and the value to the same decimal place."""
    return to_error(value, error), to_error(error, error)


def to_error(value: float, error: float) -> str:
    """A value down to the second digit of its error. Without an error, to six digits."""
    if not (math.isfinite(value) and 0 < error < math.inf):
        return number(value)
    last = _exponent(error, 2) - 1
    first = _exponent(value, _MOST_DIGITS) if value else last - 1
    if first - last >= _MOST_DIGITS:
        return repr(float(value))
    if max(first, last + 1) >= -4 and (last <= 0 or max(first, last + 1) < 7):
        return f"{round(float(value), -last):z.{max(-last, 0)}f}"
    if first < last:
        return "0" if 2 * abs(value) < 10.0**last else f"{math.copysign(10.0**last, value):.0e}"
    return f"{value:.{first - last}e}"


def interval_end(end: float, error: float) -> str:
    """Rounded to the error, but with two digits even if it is much nearer to 0 than that."""
    return to_error(end, min(error, abs(end) or error))


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def settings(values: Mapping[str, float | str]) -> str:
    """Names with their numbers or labels, as in `stress = 40, part = A`."""
    return ", ".join(f"{k} = {v if isinstance(v, str) else number(v)}" for k, v in values.items())


def estimate_header(level: float | None = None) -> Row:
    return ["estimate", "std. error", *([] if level is None else [f"{percent(level)} low", "high"])]


def estimate_cells(value: float, error: float, *ends: float) -> Row:
    return [*rounded(value, error), *(interval_end(end, error) for end in ends)]


def _exponent(value: float, digits: int) -> int:
    return int(f"{value:.{digits - 1}e}".partition("e")[2])


def shown(total: int, most: int) -> list[int | None]:
    """Which of so many rows to show: all, or the first and the last few around a None."""
    if total <= most:
        return [*range(total)]
    return [*range(most // 2), None, *range(total - most // 4, total)]


def names(each: Iterable[str], most: int = 12) -> str:
    """Names with commas between, and a count in place of those beyond `most`."""
    listed = list(each)
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest


def text_table(rows: Sequence[Row], left: Iterable[int] = (0,)) -> str:
    """Aligned columns: those in `left` to the left, and the others to the right."""
    cells, left = [[printable(cell) for cell in row] for row in rows], set(left)
    widths = [
        max(_width(row[k]) for row in cells if k < len(row)) for k in range(max(map(len, cells)))
    ]

    def padded(k: int, cell: str) -> str:
        padding = " " * (widths[k] - _width(cell))
        return cell + padding if k in left else padding + cell

    return "\n".join("  ".join(map(padded, range(len(row)), row)).rstrip() for row in cells)


def html_table(rows: Sequence[Row], left: Iterable[int] = (0,)) -> str:
    """The same table for a notebook or a page. The first row is its header."""
    left = set(left)

    def line(row: Row, tag: str) -> str:
        sides = ("left" if k in left else "right" for k in range(len(row)))
        cells = (
            f'<{tag} style="text-align:{side}">{html_text(cell)}</{tag}>'
            for side, cell in zip(sides, row, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(line(row, "td") for row in rows[1:])
    return f"<table><thead>{line(rows[0], 'th')}</thead><tbody>{body}</tbody></table>"


def html_text(text: str) -> str:
    from html import escape

    return escape(printable(text))


def _width(text: str) -> int:
    """How many cells of a terminal it fills."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
