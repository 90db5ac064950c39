"""A result as a page that needs nothing else: no scripts, no fonts, no network."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from ..errors import Error
from ..formatting import (
    GAP,
    Row,
    estimate_header,
    html_table,
    html_text,
    interval_end,
    number,
    rounded,
    settings,
    shown,
)
from ..inference.calibration import normal_point
from ..inference.distances import STATISTICS
from ..plots.canvas import figure_bytes, release
from ..plots.fit import MOST_PANELS, check_kind, draw, overview, panels_of, profiles
from ..plots.subject import Subject
from . import fits as batch
from .censoring import censoring
from .fit import footnotes, parameter_rows, verdict

if TYPE_CHECKING:
    from ..api.fit import Fit
    from ..api.fits import Fits

MOST_ROWS = 200
MOST_PROFILES = 4
#: Limits on rows times parameters, so that a page takes seconds.
PROFILED_UP_TO, SIMULATED_UP_TO = 2_000_000, 200_000
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_METHODS = {
    "profile": "are from the profile likelihood",
    "wald": "are Wald's, from the standard errors",
    "bootstrap": "are from the parametric bootstrap",
}
_FINDINGS = {"test": "Test", "check": "Do the errors hold at this size?"}

#: By title, what writes each section.
Parts = dict[str, Callable[[], str]]


@dataclass(frozen=True)
class Contents:
    """What was asked of a result."""

    #: Shown as the way to reproduce it.
    command: str
    #: Estimated at `given`.
    expressions: Sequence[str] = ()
    level: float = 0.95
    given: Mapping[str, Any] | None = None
    method: str | None = None
    #: The `seed` and `replications` of the bootstrap and the goodness of fit.
    simulation: Mapping[str, Any] = field(default_factory=dict)
    #: A kind of plot and its names, to come before the usual ones.
    picture: Sequence[str] = ()
    #: Results that are at hand: "gof", "test" and "check".
    findings: Mapping[str, Any] = field(default_factory=dict)


def report_page(result: Fit | Fits, contents: Contents) -> str:
    normal_point(contents.level)
    if contents.picture:
        check_kind(contents.picture[0], contents.picture[1:])
    if isinstance(result.status, str):
        lead, parts = _verdict(result.status, verdict(result)), _of_fit(result, contents)
    else:
        status, *others = set(result.status.tolist())
        lead = _verdict("boundary" if others else status, batch.tally(result))
        parts = _of_groups(result, contents)
    made = _note(f"Made with likeliest {version('likeliest')}.")
    parts["To reproduce"] = lambda: _code(contents.command) + made
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<link rel="icon" href="data:,">
<title>{html_text(result.model)}</title>
<style>
{files(__package__).joinpath("page.css").read_text("utf-8")}</style>
</head>
<body><main>
<h1>Maximum-likelihood fit</h1>
{_code(result.model)}
{lead}
{_sections(parts, "h2")}
</main></body>
</html>
"""


def _of_fit(fit: Fit, contents: Contents, group: int | None = None) -> Parts:
    parts: Parts = {"Estimates": lambda: _parameters(fit, contents)}
    if contents.expressions and group is None:
        asked = [(each, fit, each) for each in contents.expressions]
        parts["Derived quantities"] = lambda: _quantities("quantity", asked, contents)
    parts["Plots"] = lambda: _plots(fit, contents, group)
    parts["Goodness of fit"] = lambda: _goodness(fit, contents)
    for key, title in _FINDINGS.items():
        if key in contents.findings:
            parts[title] = partial(_code, repr(contents.findings[key]))
    return parts


def _of_groups(fits: Fits, contents: Contents) -> Parts:
    """Tables across the groups, and if these are few, a section for each."""
    header = batch.label_header(fits)

    def summary() -> str:
        notes = filter(None, [*batch.remarks(fits), censoring(fits)])
        rows = batch.fit_rows(fits, MOST_ROWS)
        return _table(rows, range(len(header) + 1)) + "".join(map(_note, notes))

    def across(expression: str) -> str:
        places = [k for k in shown(len(fits), MOST_ROWS) if k is not None]
        asked = [(", ".join(batch.labels(fits, k)), fits[k], expression) for k in places]
        rest = _note("The same groups are left out as above.") * (len(places) < len(fits))
        return _quantities(", ".join(header), asked, contents) + rest

    def alone(k: int) -> str:
        fit = fits[k]
        parts = {} if fit.status == "failed" else _of_fit(fit, contents, k)
        return _verdict(fit.status, verdict(fit)) + _sections(parts, "h3")

    parts: Parts = {"Groups": summary}
    parts |= {f"{each} in each group": partial(across, each) for each in contents.expressions}
    if len(fits) > MOST_PANELS:
        return parts | {"Plots": lambda: _note(f"They are drawn for up to {MOST_PANELS} groups.")}
    return parts | {batch.title(fits, k): partial(alone, k) for k in range(len(fits))}


def _sections(parts: Parts, tag: str) -> str:
    return "\n".join(
        f"<section><{tag}>{html_text(title)}</{tag}>\n{_or_reason(part)}</section>"
        for title, part in parts.items()
    )


def _or_reason(part: Callable[[], str]) -> str:
    try:
        return part()
    except Error as error:
        return _note(f"Not available. {error}")


def _work(fit: Fit) -> int:
    return fit.solution.problem.table.rows * max(len(fit.params) - len(fit.fixed), 1)


def _parameters(fit: Fit, contents: Contents) -> str:
    intervals = _Intervals(contents, None)
    _, *rows = parameter_rows(fit, MOST_ROWS) or [()]
    errors, skipped = fit.se, {GAP, *fit.fixed}
    rows = [
        [*row, *(("", "") if row[0] in skipped else intervals.ends(fit, row[0], errors[row[0]]))]
        for row in rows
    ]
    notes = filter(None, [*footnotes(fit), censoring(fit)])
    return intervals.table("parameter", rows) + "".join(map(_note, notes))


def _quantities(first: str, asked: Sequence[tuple[str, Fit, str]], contents: Contents) -> str:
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
        is_large = _work(fit) > PROFILED_UP_TO or len(fit.params) > 40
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
        notes = "".join(map(_note, [f"Intervals {basis}."] * bool(basis) + self.reasons))
        header = first, *estimate_header(self.contents.level)
        return _table([header, *rows]) + notes if rows else notes


def _plots(fit: Fit, contents: Contents, group: int | None) -> str:
    """A group gets the overview alone."""
    subject = Subject(fit.solution, contents.level)
    panels: list[tuple[str, ...]] = [(kind,) for kind in overview(subject)]
    if group is None and panels == [("density",), ("qq",)]:
        panels += [("cdf",), ("probability",)]
    if group is None and fit.basis != "sandwich" and _work(fit) <= PROFILED_UP_TO:
        curves = profiles(fit.solution)
        panels += curves[:MOST_PROFILES]
        if len(curves) == 2 and all(fit.se[name] > 0 for _, name in curves):
            panels.append(("contour",))
    if contents.picture:
        kind, *names = contents.picture
        panels = [*dict.fromkeys([*panels_of(subject, kind, names), *panels])]

    def picture(place: int) -> str:
        figure = draw(subject, [panels[place]])
        release(figure)
        svg = figure_bytes(figure, ".svg").decode()
        return _inline(svg, f"plot{group or 0}-{place}-", figure.axes[0].get_title("left"))

    figures = (f"<figure>{_or_reason(partial(picture, k))}</figure>" for k in range(len(panels)))
    return '<div class="plots">\n' + "\n".join(figures) + "\n</div>"


def _inline(svg: str, prefix: str, title: str) -> str:
    """An SVG file as an element of a page, where ids must differ from those of its neighbours."""

    def renamed(tag: re.Match[str]) -> str:
        return re.sub(r'( id="|href="#|url\(#)', rf"\1{prefix}", tag[0])

    # Users' text lies between tags, with its angle brackets escaped, so it is left as it is.
    element = re.sub(r"<[^>]*>", renamed, svg[svg.index("<svg") + len("<svg") :])
    return f'<svg role="img" aria-label="{html_text(" ".join(title.split()))}"{element}'


def _goodness(fit: Fit, contents: Contents) -> str:
    work, found = _work(fit), contents.findings.get("gof")
    if found is None and work > SIMULATED_UP_TO:
        raise Error(
            "The test refits hundreds of simulated samples, which takes long at this size. Ask "
            "for it with `--gof`."
        )
    if found is None:
        usual = {"replications": 999 if work <= SIMULATED_UP_TO // 10 else 199}
        found = fit.gof(**{**usual, **contents.simulation})
    finding = (
        "The data are unlike samples from this model."
        if found.pvalue <= 0.05
        else "The test finds no clear departure from this model, which does not prove it right."
    )
    result = (
        f"{STATISTICS[found.method]} = {number(found.statistic, 4)}, p = {number(found.pvalue, 3)}."
    )
    return f"<p><strong>{html_text(result)}</strong> {finding}</p>{_note(found.message)}"


def _verdict(status: str, text: str) -> str:
    return f'<p class="verdict {status}">{_prose(text)}</p>'


def _table(rows: Sequence[Row], left: Sequence[int] = (0,)) -> str:
    return f'<div class="scroll" tabindex="0">{html_table(rows, left)}</div>'


def _prose(text: str) -> str:
    """Sentences, with what they have in back-quotes set as code."""
    return re.sub("`([^`]+)`", r"<code>\1</code>", html_text(" ".join(text.splitlines())))


def _note(text: str) -> str:
    return f'<p class="note">{_prose(text)}</p>'


def _code(text: str) -> str:
    return "<pre>" + "\n".join(map(html_text, text.split("\n"))) + "</pre>"
