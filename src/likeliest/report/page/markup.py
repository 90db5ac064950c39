"""The pieces of HTML that a page is made of. They escape the text that they are given."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from ...errors import Error
from ...formatting import Row, html_table, html_text

#: By title, what writes each section.
Parts = dict[str, Callable[[], str]]


def sections(parts: Parts, tag: str) -> str:
    return "\n".join(
        f"<section><{tag}>{html_text(title)}</{tag}>\n{or_reason(part)}</section>"
        for title, part in parts.items()
    )


def or_reason(part: Callable[[], str]) -> str:
    try:
        return part()
    except Error as error:
        return note(f"Not available. {error}")


def lead(status: str, text: str) -> str:
    return f'<p class="verdict {status}">{prose(text)}</p>'


def table(rows: Sequence[Row], left: Sequence[int] = (0,)) -> str:
    return f'<div class="scroll" tabindex="0">{html_table(rows, left)}</div>'


def prose(text: str) -> str:
    """Sentences, with what they have in back-quotes set as code."""
    return re.sub("`([^`]+)`", r"<code>\1</code>", html_text(" ".join(text.splitlines())))


def note(text: str) -> str:
    return f'<p class="note">{prose(text)}</p>'


def code(text: str) -> str:
    return "<pre>" + "\n".join(map(html_text, text.split("\n"))) + "</pre>"
