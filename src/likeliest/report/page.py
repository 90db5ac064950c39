"""One fit as a page that needs nothing else: no scripts, no fonts, no network."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from ..errors import Error
from ..formatting import GAP, Row, html_table, html_text, number, rounded
from ..inference.calibration import normal_point
from ..inference.distances import STATISTICS
from ..plots.canvas import figure_bytes, release
from ..plots.fit import draw, overview, profiles
from ..plots.marks import interval_end, percent
from ..plots.subject import Subject
from .fit import footnotes, parameter_rows, verdict

if TYPE_CHECKING:
    from ..api.fit import Fit

MOST_ROWS = 200
MOST_PROFILES = 4
#: Limits on rows times parameters, so that a page takes seconds.
PROFILED_UP_TO, SIMULATED_UP_TO = 2_000_000, 200_000
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def report_page(
    fit: Fit, command: str, expressions: Sequence[str] = (), level: float = 0.95,
    given: Mapping[str, Any] | None = None,
) -> str:  # fmt: skip
    """`command` is shown as the way to reproduce it. `expressions` are estimated at `given`."""
    normal_point(level)
    parts: dict[str, Callable[[], str] | None] = {
        "Estimates": lambda: _parameters(fit, level),
        "Derived quantities": (lambda: _quantities(fit, expressions, level, given))
        if expressions
        else None,
        "Plots": lambda: _plots(fit, level),
        "Goodness of fit": lambda: _goodness(fit),
        "To reproduce": lambda: (
            _code(command) + _note(f"Made with likeliest {version('likeliest')}.")
        ),
    }
    sections = "\n".join(
        f"<section><h2>{title}</h2>\n{_or_reason(part)}</section>"
        for title, part in parts.items()
        if part
    )
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<link rel="icon" href="data:,">
<title>{html_text(fit.model)}</title>
<style>
{files(__package__).joinpath("page.css").read_text("utf-8")}</style>
</head>
<body><main>
<h1>Maximum-likelihood fit</h1>
{_code(fit.model)}
<p class="verdict {fit.status}">{_prose(verdict(fit))}</p>
{sections}
</main></body>
</html>
"""


def _or_reason(part: Callable[[], str]) -> str:
    try:
        return part()
    except Error as error:
        return _note(f"Not available. {error}")


def _work(fit: Fit) -> int:
    return fit.solution.problem.table.rows * max(len(fit.params) - len(fit.fixed), 1)


def _parameters(fit: Fit, level: float) -> str:
    intervals = _Intervals(fit, level, None)
    _, *rows = parameter_rows(fit, MOST_ROWS) or [()]
    errors, skipped = fit.se, {GAP, *fit.fixed}
    rows = [
        [*row, *(("", "") if row[0] in skipped else intervals.ends(row[0], errors[row[0]]))]
        for row in rows
    ]
    return intervals.table("parameter", rows) + "".join(map(_note, footnotes(fit)))


def _quantities(
    fit: Fit, expressions: Sequence[str], level: float, given: Mapping[str, Any] | None
) -> str:
    intervals, rows = _Intervals(fit, level, given), []
    for expression in expressions:
        try:
            found = fit.estimate(expression, given)
        except Error as error:
            intervals.reasons.append(f"No estimate of `{expression}`. {error}")
        else:
            ends = intervals.ends(expression, found.se)
            rows.append([expression, *rounded(found.value, found.se), *ends])
    settings = (f"{k} = {v if isinstance(v, str) else number(v)}" for k, v in (given or {}).items())
    where = f"<p>At {html_text(', '.join(settings))}.</p>" if given else ""
    return where + intervals.table("quantity", rows)


class _Intervals:
    """The interval columns of one table, and the reasons for those that stay empty."""

    def __init__(self, fit: Fit, level: float, given: Mapping[str, Any] | None) -> None:
        self.fit, self.level, self.given = fit, level, given
        is_large = _work(fit) > PROFILED_UP_TO or len(fit.params) > 40
        self.is_wald = is_large or fit.solution.basis == "sandwich"
        self.reasons: list[str] = []

    def ends(self, expression: str, error: float) -> Row:
        method = "wald" if self.is_wald else "profile"
        try:
            ends = self.fit.ci(expression, self.level, method, self.given)
        except Error as reason:
            self.reasons.append(f"No interval for `{expression}`. {reason}")
            return "-", "-"
        return [interval_end(end, error) for end in ends]

    def table(self, first: str, rows: Sequence[Row]) -> str:
        header = first, "estimate", "std. error", f"{percent(self.level)} low", "high"
        basis = (
            "are Wald's, from the standard errors"
            if self.is_wald
            else "are from the profile likelihood"
        )
        table = f'<div class="scroll" tabindex="0">{html_table([header, *rows])}</div>'
        notes = "".join(map(_note, self.reasons))
        return table + _note(f"Intervals {basis}.") + notes if rows else notes


def _plots(fit: Fit, level: float) -> str:
    subject = Subject(fit.solution, level)
    panels: list[tuple[str, ...]] = [(kind,) for kind in overview(subject)]
    if panels == [("density",), ("qq",)]:
        panels += [("cdf",), ("probability",)]
    if fit.solution.basis != "sandwich" and _work(fit) <= PROFILED_UP_TO:
        curves = profiles(fit.solution)
        panels += curves[:MOST_PROFILES]
        if len(curves) == 2 and all(fit.se[name] > 0 for _, name in curves):
            panels.append(("contour",))

    def picture(place: int) -> str:
        figure = draw(subject, [panels[place]])
        release(figure)
        svg = figure_bytes(figure, ".svg").decode()
        return _inline(svg, f"plot{place}-", figure.axes[0].get_title("left"))

    figures = (f"<figure>{_or_reason(lambda k=k: picture(k))}</figure>" for k in range(len(panels)))  # type: ignore[misc]
    return '<div class="plots">\n' + "\n".join(figures) + "\n</div>"


def _inline(svg: str, prefix: str, title: str) -> str:
    """An SVG file as an element of a page, where ids must differ from those of its neighbours."""

    def renamed(tag: re.Match[str]) -> str:
        return re.sub(r'( id="|href="#|url\(#)', rf"\1{prefix}", tag[0])

    # Users' text lies between tags, with its angle brackets escaped, so it is left as it is.
    element = re.sub(r"<[^>]*>", renamed, svg[svg.index("<svg") + len("<svg") :])
    return f'<svg role="img" aria-label="{html_text(" ".join(title.split()))}"{element}'


def _goodness(fit: Fit) -> str:
    work = _work(fit)
    if work > SIMULATED_UP_TO:
        raise Error(
            "The test refits hundreds of simulated samples, which takes long at this size. Ask "
            "for it with `--gof` or `fit.gof()`."
        )
    found = fit.gof(999 if work <= SIMULATED_UP_TO // 10 else 199)
    finding = (
        "The data are unlike samples from this model."
        if found.pvalue <= 0.05
        else "The test finds no clear departure from this model, which does not prove it right."
    )
    result = (
        f"{STATISTICS[found.method]} = {number(found.statistic, 4)}, p = {number(found.pvalue, 3)}."
    )
    return f"<p><strong>{html_text(result)}</strong> {finding}</p>{_note(found.message)}"


def _prose(text: str) -> str:
    """Sentences, with what they have in back-quotes set as code."""
    return re.sub("`([^`]+)`", r"<code>\1</code>", html_text(" ".join(text.splitlines())))


def _note(text: str) -> str:
    return f'<p class="note">{_prose(text)}</p>'


def _code(text: str) -> str:
    return "<pre>" + "\n".join(map(html_text, text.split("\n"))) + "</pre>"
