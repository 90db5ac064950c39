"""The arguments and options that several commands share, and their values."""

import re
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from typing import Annotated, Any

import typer

from ..errors import Error

DATA, QUESTIONS, OUTPUT = "Data", "Questions", "Output"


def option(metavar: str | None, text: str, panel: str | None = None, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel)


def flag(name: str, text: str, panel: str | None = None) -> Any:
    return option(None, text, panel, name)


class MissingRows(StrEnum):
    error = "error"
    drop = "drop"


Several = list[str] | None

Model = Annotated[
    str,
    typer.Argument(metavar="MODEL", help="A family, or a line such as 'y ~ normal(a + b*x, s)'."),
]
File = Annotated[
    str,
    typer.Argument(metavar="FILE", help="CSV or other text, Excel, Parquet or .npy; - for a pipe."),
]
Weights = Annotated[str | None, option("NAME", "The column of how often each row occurred.", DATA)]
Missing = Annotated[MissingRows, option(None, "What to do about rows with missing values.", DATA)]
Sheet = Annotated[str | None, option("NAME", "A workbook's sheet, by name or position.", DATA)]
At = Annotated[Several, option("NAME=VALUE", "The true value of a parameter. Give each one.")]
Size = Annotated[int | None, option("N", "The sample size, unless there is a design.", None, "-n")]
Design = Annotated[str | None, option("FILE", "A table of covariates, with one row a value.")]
Index = Annotated[
    str | None, option("NAME", "A covariate that counts the rows from 0, such as a signal's t.")
]
Estimate = Annotated[
    Several,
    option(
        "EXPR",
        "A function of the parameters, mean(), std(), quantile(p), cdf(x) or sf(x).",
        QUESTIONS,
    ),
]
Ci = Annotated[
    Several,
    option(
        "EXPR",
        "The same, with an interval. 'quantile(0.1)' is the B10 life, and 'quantile(0.99)' the "
        "100-year level.",
        QUESTIONS,
    ),
]
Level = Annotated[float, option("L", "The confidence of intervals.", QUESTIONS)]
Known = Annotated[Several, option("NAME", "A parameter that is known, and so not estimated.")]
Of = Annotated[Several, option("EXPR", "A function of the parameters, such as 'quantile(0.1)'.")]
Given = Annotated[Several, option("NAME=VALUE", "A covariate's value, for --of.")]
Seed = Annotated[int, typer.Option(metavar="S", min=0, help="The seed of the random numbers.")]
Threads = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="The most threads. No result depends on it.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on the Dask cluster at this address.")
]
Json = Annotated[bool, flag("--json", "Print the result as JSON.", OUTPUT)]
Plot = Annotated[str | None, option("FILE", "Draw the result: .png, .svg or .pdf.", OUTPUT)]

# A value runs to the end, or to a comma before the next name. A level's name may hold `,` or `=`.
_LEVEL = r"(?:\[.*?\][^=\[]*)?"
_SETTING = re.compile(rf"([^=\[]+{_LEVEL})=([^=]*?)(?:,(?=[^,=\[]+{_LEVEL}=)|$)")


def refuse_together(exclusive: Mapping[str, object]) -> None:
    chosen = [name for name, value in exclusive.items() if value]
    if len(chosen) > 1:
        raise Error(f"{chosen[0]} and {chosen[1]} do not go together. Give one in each run.")


def refuse_idle(name: str, value: object, served: Mapping[str, object]) -> None:
    if value and not any(served.values()):
        raise Error(f"{name} has no effect without {' or '.join(served)}.")


def numbers(typed: Several, role: str) -> dict[str, float]:
    return {name: _number(text, name, role) for name, text in _settings(typed, role).items()}


def sweeps(typed: Several, role: str) -> dict[str, Any]:
    """Like `numbers`, but a name may have several, with commas between."""
    found = {
        name: [_number(each, name, role) for each in text.split(",")]
        for name, text in _settings(typed, role).items()
    }
    return {name: values if len(values) > 1 else values[0] for name, values in found.items()}


def covariates(typed: Several) -> dict[str, float | str]:
    """The numbers and labels of `--given`."""
    from ..data.files.spelling import SERIAL_NUMBER

    def value(text: str) -> float | str:
        try:
            return text if re.match(SERIAL_NUMBER, text) else float(text)
        except ValueError:
            return text

    return {name: value(text) for name, text in _settings(typed, "--given").items()}


def listed(typed: Several) -> list[str]:
    """The items of a repeated option, also split at commas that are outside any brackets."""
    items = []
    for each in typed or ():
        depth = start = 0
        for mark in re.finditer(r"[][(),]", each):
            depth += (mark[0] in "[(") - (mark[0] in "])")
            if mark[0] == "," and not depth:
                items.append(each[start : mark.start()])
                start = mark.end()
        items.append(each[start:])
    return [item.strip() for item in items if item.strip()]


def _settings(typed: Several, role: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, text in _pairs(typed or (), role):
        if name in found:
            raise Error(f"{role} gives `{name}` twice.")
        found[name] = text
    return found


def _pairs(typed: Iterable[str], role: str) -> Iterator[tuple[str, str]]:
    for each in typed:
        position = 0
        while position < len(each) or not each:
            if not (match := _SETTING.match(each, position)):
                raise Error(f"{role} takes NAME=VALUE, not `{each}`.")
            yield match[1].strip(), match[2].strip()
            position = match.end()


def _number(text: str, name: str, role: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise Error(f"{role} gives `{name}` the value `{text}`, which is not a number.") from None
