"""A study as plain values, as a table and as text."""

from __future__ import annotations

import math
import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from ..formatting import GAP, Row, count, names, number, printable, shown, text_table, to_error
from .fit import reading

if TYPE_CHECKING:
    import polars as pl

    from ..api.study import Study

MOST_ROWS = 60
MOST_VERDICTS = 12


def summary(study: Study) -> dict[str, Any]:
    options = study.options
    return {
        "model": options.model,
        "at": _true_values(study),
        "n": sorted({each.case.n for each in study.outcomes}),
        "known": list(options.known),
        "replications": options.replications,
        "seed": options.seed,
        "epsilon": None if options.epsilon is None else float(options.epsilon),
        "interval": options.interval,
        "level": float(options.level),
        "rows": [row | {"at": dict(row["at"])} for row in study.rows],
        "verdicts": dict(study.verdicts),
    }


def as_frame(study: Study) -> pl.DataFrame:
    import polars as pl

    columns = {key: [row[key] for row in study.rows] for key in study.rows[0]}
    if (swept := study.options.swept) is None:
        return pl.DataFrame({key: each for key, each in columns.items() if key != "at"})
    columns["at"] = [setting[swept] for setting in columns["at"]]
    return pl.DataFrame(columns).rename({"at": f"at_{swept}"})


def as_text(study: Study) -> str:
    options, truth = study.options, study.outcomes[-1].case.truth()
    values = (
        f"{name} = {', '.join(map(number, np.atleast_1d(value)))}"
        + " (known)" * (name in truth.fixed)
        for name, value in _true_values(study).items()
    )
    head = [f"Study of {options.model}", f"at {names(values)}"]
    head[1] += f"; {options.replications:,} replications, seed {options.seed}"
    verdicts = [
        textwrap.fill(printable(f"{target}: {line}"), 100, subsequent_indent="  ")
        for target, lines in list(study.verdicts.items())[:MOST_VERDICTS]
        for line in lines.split("\n")
    ]
    if (more := len(study.verdicts) - MOST_VERDICTS) > 0:
        verdicts.append(f"{more:,} more targets have a verdict in `verdicts`.")
    foot = ["Figures end at the second digit of their Monte Carlo error."]
    foot.append(reading(truth.model.columns, list(truth.model.names)))
    table = text_table(_table(study), left=(0, 1))
    return "\n".join([*map(printable, head), "", table, "", *verdicts, "", *map(printable, foot)])


def _true_values(study: Study) -> dict[str, Any]:
    cases, swept = [each.case for each in study.outcomes], study.options.swept
    values: dict[str, Any] = {name: float(value) for name, value in cases[0].at.items()}
    if swept is not None:
        values[swept] = list(dict.fromkeys(case.setting[swept] for case in cases))
    return values


def _table(study: Study) -> list[Row]:
    """By target, then estimator. The counts have a column only if one is not 0."""
    order = {
        key: {name: k for k, name in enumerate(dict.fromkeys(row[key] for row in study.rows))}
        for key in ("target", "estimator")
    }
    rows = sorted(study.rows, key=lambda row: [order[key][row[key]] for key in order])
    figures = ["bias", "variance", "mse", "crlb", "efficiency", "coverage", "normality"]
    figures += ["exceeds", "chebyshev"] * (study.options.epsilon is not None)
    counts = [key for key in ("boundary", "failures") if any(row[key] for row in rows)]

    def cells(row: dict[str, Any]) -> Row:
        where = [row["target"], row["estimator"], *map(number, row["at"].values()), count(row["n"])]
        found = (_figure(row[key], row.get(f"{key}_se", math.nan)) for key in figures)
        return [*where, *found, *(count(row[key]) for key in counts)]

    header = ["target", "estimator", *rows[0]["at"], "n", *figures, *counts]
    return [header, *([GAP] if k is None else cells(rows[k]) for k in shown(len(rows), MOST_ROWS))]


def _figure(value: float, error: float) -> str:
    return to_error(value, error) if 0 < error < math.inf else number(value, 4)
