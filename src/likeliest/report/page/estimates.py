"""The page's tables of estimates, with their intervals."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ...errors import Error
from ...formatting import GAP, Row, estimate_header, html_text, interval_end, rounded, settings
from ..censoring import censoring
from ..fit import footnotes, parameter_rows
from . import markup
from .contents import MOST_ROWS, PROFILED_UP_TO, Contents, work_of

if TYPE_CHECKING:
    from ...api.fit import Fit

_METHODS = {
    "profile": "are from the profile likelihood",
    "wald": "are Wald's, from the standard errors",
    "bootstrap": "are from the parametric bootstrap",
}


def parameters(fit: Fit, contents: Contents) -> str:
    intervals = _Intervals(contents, None)
    _, *rows = parameter_rows(fit, MOST_ROWS) or [()]
    errors, skipped = fit.se, {GAP, *fit.fixed}
    rows = [
        [*row, *(("", "") if row[0] in skipped else intervals.ends(fit, row[0], errors[row[0]]))]
        for row in rows
    ]
    notes = filter(None, [*footnotes(fit), censoring(fit)])
    return intervals.table("parameter", rows) + "".join(map(markup.note, notes))


def quantities(first: str, asked: Sequence[tuple[str, Fit, str]], contents: Contents) -> str:
    """`asked` has each row's name, its fit and its expression."""
    given = contents.given
    intervals, rows = _Intervals(contents, given), []
    for name, fit, expression in asked:
        try:
            found = fit.estimate(expression, given)
        except Error as error:
            intervals.reasons.append(f"No estimate for `{name}`. {error}")
        else:
            ends = intervals.ends(fit, expression, found.se, name)
            rows.append([name, *rounded(found.value, found.se), *ends])
    where = f"<p>At {html_text(settings(given))}.</p>" if given else ""
    return where + intervals.table(first, rows)


class _Intervals:
    """The interval columns of one table, and the reasons for those that stay empty."""

    def __init__(self, contents: Contents, given: Mapping[str, Any] | None) -> None:
        self.contents, self.given = contents, given
        self.methods: set[str] = set()
        self.reasons: list[str] = []

    def ends(self, fit: Fit, expression: str, error: float, name: str | None = None) -> Row:
        contents = self.contents
        is_large = work_of(fit) > PROFILED_UP_TO or len(fit.params) > 40
        method = contents.method or ("wald" if is_large or fit.basis == "sandwich" else "profile")
        try:
            ends = fit.ci(expression, contents.level, method, self.given, **contents.simulation)
        except Error as reason:
            self.reasons.append(f"No interval for `{name or expression}`. {reason}")
            return "-", "-"
        self.methods.add(method)
        return [interval_end(end, error) for end in ends]

    def table(self, first: str, rows: Sequence[Row]) -> str:
        basis = " or, in the largest samples, ".join(_METHODS[x] for x in sorted(self.methods))
        notes = "".join(map(markup.note, [f"Intervals {basis}."] * bool(basis) + self.reasons))
        header = first, *estimate_header(self.contents.level)
        return markup.table([header, *rows]) + notes if rows else notes
