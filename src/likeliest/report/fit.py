"""One fit as plain values, as text and as HTML."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..formatting import (
    GAP,
    Row,
    count,
    decimals,
    html_table,
    html_text,
    names,
    number,
    printable,
    rounded,
    shown,
    text_table,
)

if TYPE_CHECKING:
    from ..api.fit import Fit

MOST_ROWS = 40
_LEADS = {"ok": "", "boundary": "Boundary. ", "failed": "Failed. "}
_BASES = {
    "observed": None,
    "expected": "Standard errors are from the expected information.",
    "sandwich": "Standard errors are robust, from the sandwich estimate.",
    "corrected": "Estimates have had their bias subtracted.",
}


def summary(fit: Fit) -> dict[str, Any]:
    return {
        "status": fit.status,
        "message": fit.message,
        "model": fit.model,
        "columns": list(fit.columns),
        "params": fit.params,
        "se": fit.se,
        "fixed": list(fit.fixed),
        "cov": fit.cov.tolist(),
        "basis": fit.basis,
        "n": fit.n,
        "dropped": fit.dropped,
        "loglik": fit.loglik,
        "aic": fit.aic,
        "aicc": fit.aicc,
        "bic": fit.bic,
    }


def as_text(fit: Fit) -> str:
    lines = [printable(verdict(fit)), printable(fit.model), ""]
    if rows := parameter_rows(fit):
        lines += [text_table(rows), ""]
    return "\n".join([*lines, *map(printable, footnotes(fit))])


def as_html(fit: Fit) -> str:
    rows = parameter_rows(fit)
    # The classes keep MathJax from reading a name with dollar signs as a formula.
    return (
        '<div class="likeliest tex2jax_ignore mathjax_ignore">'
        f"<p><strong>{html_text(verdict(fit))}</strong><br><code>{html_text(fit.model)}</code></p>"
        f"{html_table(rows) if rows else ''}"
        f"<p>{'<br>'.join(map(html_text, footnotes(fit)))}</p></div>"
    )


def verdict(fit: Fit) -> str:
    return _LEADS[fit.status] + fit.message


def parameter_rows(fit: Fit, most: int = MOST_ROWS) -> list[Row]:
    """A header, then each parameter rounded to its error. Nothing if there is no estimate."""
    estimates, errors, fixed = list(fit.params.items()), fit.se, set(fit.fixed)
    if fit.status == "failed" or not estimates:
        return []

    def row(name: str, value: float) -> Row:
        if name in fixed:
            return name, number(value, 12), "fixed"
        return name, *rounded(value, errors[name])

    gap = (GAP, "", "")
    body = [gap if k is None else row(*estimates[k]) for k in shown(len(estimates), most)]
    return [("parameter", "estimate", "std. error"), *body]


def footnotes(fit: Fit) -> list[str]:
    sizes = f"n = {count(fit.n)}"
    if fit.status != "failed":
        sizes += f", log-likelihood = {decimals(fit.loglik)}, AIC = {decimals(fit.aic)}"
    return [*filter(None, [sizes, _BASES[fit.basis], reading(fit.columns, list(fit.params))])]


def reading(columns: tuple[str, ...], parameters: list[str]) -> str:
    """Which names were read as what."""
    return f"Columns: {names(columns) or 'none'}. Parameters: {names(parameters) or 'none'}."
