"""A result as a page that needs nothing else: no scripts, no fonts, no network."""

from __future__ import annotations

from functools import partial
from importlib.metadata import version
from importlib.resources import files
from typing import TYPE_CHECKING

from ...errors import Error
from ...formatting import html_text, number, shown
from ...inference.calibration import normal_point
from ...inference.distances import STATISTICS
from ...plots.fit import MOST_PANELS, check_kind
from .. import fits as batch
from ..censoring import censoring
from ..fit import verdict
from . import markup
from .contents import MOST_ROWS, SIMULATED_UP_TO, Contents, work_of
from .estimates import parameters, quantities
from .markup import Parts
from .pictures import plots

if TYPE_CHECKING:
    from ...api.fit import Fit
    from ...api.fits import Fits

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_FINDINGS = {"test": "Test", "check": "Do the errors hold at this size?"}


def report_page(result: Fit | Fits, contents: Contents) -> str:
    normal_point(contents.level)
    if contents.picture:
        check_kind(contents.picture[0], contents.picture[1:])
    if isinstance(result.status, str):
        lead, parts = markup.lead(result.status, verdict(result)), _of_fit(result, contents)
    else:
        status, *others = set(result.status.tolist())
        lead = markup.lead("boundary" if others else status, batch.tally(result))
        parts = _of_groups(result, contents)
    made = markup.note(f"Made with likeliest {version('likeliest')}.")
    parts["To reproduce"] = lambda: markup.code(contents.command) + made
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
{markup.code(result.model)}
{lead}
{markup.sections(parts, "h2")}
</main></body>
</html>
"""


def _of_fit(fit: Fit, contents: Contents, group: int | None = None) -> Parts:
    parts: Parts = {"Estimates": lambda: parameters(fit, contents)}
    if contents.expressions and group is None:
        asked = [(each, fit, each) for each in contents.expressions]
        parts["Derived quantities"] = lambda: quantities("quantity", asked, contents)
    parts["Plots"] = lambda: plots(fit, contents, group)
    parts["Goodness of fit"] = lambda: _goodness(fit, contents)
    for key, title in _FINDINGS.items():
        if key in contents.findings:
            parts[title] = partial(markup.code, repr(contents.findings[key]))
    return parts


def _of_groups(fits: Fits, contents: Contents) -> Parts:
    """Tables across the groups, and if these are few, a section for each."""
    header = batch.label_header(fits)

    def summary() -> str:
        notes = filter(None, [*batch.remarks(fits), censoring(fits)])
        rows = batch.fit_rows(fits, MOST_ROWS)
        return markup.table(rows, range(len(header) + 1)) + "".join(map(markup.note, notes))

    def across(expression: str) -> str:
        places = [k for k in shown(len(fits), MOST_ROWS) if k is not None]
        asked = [(", ".join(batch.labels(fits, k)), fits[k], expression) for k in places]
        rest = markup.note("The same groups are left out as above.") * (len(places) < len(fits))
        return quantities(", ".join(header), asked, contents) + rest

    def alone(k: int) -> str:
        fit = fits[k]
        parts = {} if fit.status == "failed" else _of_fit(fit, contents, k)
        return markup.lead(fit.status, verdict(fit)) + markup.sections(parts, "h3")

    parts: Parts = {"Groups": summary}
    parts |= {f"{each} in each group": partial(across, each) for each in contents.expressions}
    if len(fits) > MOST_PANELS:
        return parts | {
            "Plots": lambda: markup.note(f"They are drawn for up to {MOST_PANELS} groups.")
        }
    return parts | {batch.title(fits, k): partial(alone, k) for k in range(len(fits))}


def _goodness(fit: Fit, contents: Contents) -> str:
    work, found = work_of(fit), contents.findings.get("gof")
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
    return f"<p><strong>{html_text(result)}</strong> {finding}</p>{markup.note(found.message)}"
