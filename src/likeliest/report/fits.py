"""Many fits as a table, with one row for each sample."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from ..formatting import (
    GAP,
    Row,
    count,
    decimals,
    number,
    printable,
    rounded,
    settings,
    shown,
    text_table,
)
from .fit import reading
from .tables import Columns, frame

if TYPE_CHECKING:
    import polars as pl

    from ..api.fit import Fit
    from ..api.fits import Fits

MOST_ROWS = 20
MOST_PARAMETERS = 6
MOST_REASONS = 5


def summary(fits: Fits) -> dict[str, Any]:
    """As for one fit, with a list in place of each value."""
    return {
        "status": fits.status.tolist(),
        "message": fits.message,
        "model": fits.model,
        "columns": list(fits.solutions.problem.model.columns),
        "groups": fits.keys,
        "params": {name: values.tolist() for name, values in fits.params.items()},
        "se": {name: values.tolist() for name, values in fits.se.items()},
        "fixed": _fixed(fits),
        "n": fits.n.tolist(),
        "dropped": fits.solutions.problem.request.dropped,
        "loglik": fits.loglik.tolist(),
    }


def as_frame(fits: Fits | Fit, further: Columns = ()) -> pl.DataFrame:
    """Labels, estimates, their errors as `name_se`, `further` columns, and the verdicts."""
    params, errors = fits.params, fits.se
    estimates = [
        each for name in params for each in ((name, params[name]), (f"{name}_se", errors[name]))
    ]
    verdicts = {"loglik": fits.loglik, "n": fits.n, "status": fits.status, "message": fits.message}
    return frame([*getattr(fits, "keys", {}).items(), *estimates, *further], verdicts)


def as_text(fits: Fits, most: int = MOST_ROWS) -> str:
    model, head = fits.solutions.problem.model, [tally(fits), fits.model]
    foot = [*remarks(fits), reading(model.columns, list(model.names))]
    table = text_table(fit_rows(fits, most), left=range(len(label_header(fits)) + 1))
    return "\n".join([*map(printable, head), "", table, "", *map(printable, foot)])


def label_header(fits: Fits) -> list[str]:
    return list(fits.keys) or ["sample"]


def labels(fits: Fits, sample: int) -> list[str]:
    return [each[sample] for each in fits.keys.values()] or [str(sample)]


def title(fits: Fits, sample: int) -> str:
    return settings(dict(zip(label_header(fits), labels(fits, sample), strict=True)))


def tally(fits: Fits) -> str:
    counts = Counter(fits.status.tolist())
    outcomes = ", ".join(f"{counts[x]:,} {x}" for x in ("ok", "boundary", "failed") if counts[x])
    return f"{len(fits):,} fit{'s' * (len(fits) != 1)}: {outcomes or 'none'}."


def plus_minus(value: float, error: float) -> str:
    return " ± ".join(rounded(value, error)) if error > 0 else number(value)


def _fixed(fits: Fits) -> list[str]:
    problem = fits.solutions.problem
    return np.compress(problem.request.is_fixed, problem.model.names).tolist()


def fit_rows(fits: Fits, most: int) -> list[Row]:
    names, sizes, loglik = list(fits.params)[:MOST_PARAMETERS], fits.n, fits.loglik
    gap, fixed = [GAP] * (len(fits.params) > len(names)), _fixed(fits)

    def row(k: int) -> Row:
        estimates = (plus_minus(fits.params[name][k], fits.se[name][k]) for name in names)
        totals = count(sizes[k]), decimals(loglik[k])
        return [*labels(fits, k), str(fits.status[k]), *estimates, *gap, *totals]

    titles = (name + " (fixed)" * (name in fixed) for name in names)
    header = [*label_header(fits), "status", *titles, *gap, "n", "loglik"]
    return [header, *([GAP] if k is None else row(k) for k in shown(len(fits), most))]


def remarks(fits: Fits) -> list[str]:
    """Each distinct reason once, under the first sample that has it."""
    samples: dict[str, list[int]] = {}
    for verdict, those in fits.solutions.by_verdict().items():
        if verdict.remarks:
            samples.setdefault(verdict.remarks, []).extend(those.tolist())
    lines = []
    for reason, alike in list(samples.items())[:MOST_REASONS]:
        others = f" and {len(alike) - 1:,} more" if len(alike) > 1 else ""
        first = ", ".join(labels(fits, min(alike)))
        lines.append(f"{'' if fits.keys else 'Sample '}{first}{others}: {reason}")
    if len(samples) > MOST_REASONS:
        lines.append(f"{len(samples) - MOST_REASONS:,} more reasons are in the column `message`.")
    if dropped := fits.solutions.problem.request.dropped:
        lines.append(f"Rows dropped for their missing values: {dropped:,}.")
    return lines
