"""What to put along the x axis when rows differ, and at which other covariates to draw a curve."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..data import Table
from ..errors import Error, listing, suggest
from ..expression import walk
from ..expression.tree import COLUMN
from ..kernel import Floats
from ..model.leaves import Factor, Matches, Part, source
from .canvas import COLOURS, label
from .subject import Subject

MOST_CATEGORIES = 40


@dataclass(frozen=True)
class Design:
    #: The covariate on the x axis, or None for the order of the rows.
    name: str | None
    #: Each counted row's place along it.
    x: Floats
    #: If it is a column of labels, these. The places are then 0, 1, ...
    categories: tuple[str, ...]
    #: A column of a few labels, each of which gets a curve and a colour.
    group: str | None
    #: The covariates that are left, which a curve holds at typical values.
    held: tuple[str, ...]


def trials(subject: Subject) -> str | None:
    """The column that says out of how many each count is. Such counts are drawn as shares."""
    given = [each.value for each in subject.population.arguments if each.domain.given]
    is_column = len(given) == 1 and given[0].op is COLUMN and isinstance(given[0].value, str)
    return given[0].value if is_column else None


def design(subject: Subject, name: str | None = None) -> Design:
    """Along `name`, or else along the numeric covariate that has the most distinct values."""
    table, leaves = subject.problem.table, walk(subject.model.formulas)
    labelled = {source(x) for x in leaves if isinstance(x.value, Factor | Matches)}
    complex_ones = {source(x) for x in leaves if isinstance(x.value, Part)}
    covariates = [each for each in subject.covariates if each != trials(subject)]
    choices = [each for each in covariates if each not in complex_ones]
    if name is None:
        numeric = [each for each in choices if each not in labelled]
        name = max(
            numeric or choices,
            key=lambda each: _variety(table, each, each in labelled),
            default=None,
        )
    elif (name := table.resolve(typed := name)) not in choices:
        hint = suggest(typed, choices) or " The model has none."
        raise Error(f"`{typed}` is not a covariate to plot against.{hint}")
    others = [each for each in covariates if each != name]
    if name is None:
        return Design(None, subject.counted + 1.0, (), None, tuple(others))
    if name in labelled:
        categories, codes = table.levels(name)
        return Design(name, codes[subject.counted] * 1.0, tuple(categories), None, tuple(others))
    groups = (
        each
        for each in others
        if each not in complex_ones
        and _variety(table, each, each in labelled) <= (len(COLOURS) if each in labelled else 2)
    )
    group = None if subject.is_complex else next(groups, None)
    held = tuple(each for each in others if each != group)
    return Design(name, table.numbers(name)[subject.counted], (), group, held)


def _variety(table: Table, name: str, is_labelled: bool) -> int:
    return len(table.levels(name)[0] if is_labelled else np.unique(table.numbers(name)))


def central_row(subject: Subject, plan: Design) -> int:
    """The row whose held covariates are the most typical, by their ranks."""
    table, distance = subject.problem.table, np.zeros(len(subject.counted))
    for name in plan.held:
        if table.is_complex(name):
            raise Error(f"No curve can be drawn, since {listing([name])} is complex.")
        codes = table.levels(name)[1][subject.counted]
        counts = np.bincount(codes)
        distance += ((counts.cumsum() - counts / 2)[codes] / len(codes) - 0.5) ** 2
    return int(subject.counted[distance.argmin()])


def setting(table: Table, name: str, row: int) -> str:
    """What a column holds in a row, for a label."""
    labels, codes = table.take(np.array([row])).levels(name)
    text = f"{table.numbers(name)[row]:.4g}" if name in table.numeric_names else labels[codes[0]]
    return label(f"{name} = {text}")
