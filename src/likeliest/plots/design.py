"""What to put along the x axis when rows differ, and at which other covariates to draw a curve."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..errors import Error, suggest
from ..expression.tree import COLUMN
from ..formatting import number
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


def _read_as(subject: Subject, *kinds: type) -> set[str | None]:
    return {source(leaf) for leaf in subject.model.leaves if isinstance(leaf.value, kinds)}


def _is_labelled(subject: Subject, name: str) -> bool:
    return name in _read_as(subject, Factor, Matches)


def design(subject: Subject, name: str | None = None) -> Design:
    """Along `name`, or else along the numeric covariate that has the most distinct values."""
    table = subject.problem.table
    covariates = [each for each in subject.covariates if each != trials(subject)]
    choices = [each for each in covariates if each not in _read_as(subject, Part)]
    numeric = [each for each in choices if not _is_labelled(subject, each)]

    def variety(each: str) -> int:
        return len(np.unique(table.numbers(each)) if each in numeric else table.levels(each)[0])

    if name is None:
        name = max(numeric or choices, key=variety, default=None)
    elif (resolved := table.resolve(name)) is not None and resolved in choices:
        name = resolved
    else:
        hint = suggest(name, choices) or " The model has none."
        raise Error(f"`{name}` is not a covariate to plot against.{hint}")
    others = [each for each in covariates if each != name]
    if name is None:
        return Design(None, subject.counted + 1.0, (), None, tuple(others))
    if name not in numeric:
        categories, codes = table.levels(name)
        return Design(name, codes[subject.counted] * 1.0, tuple(categories), None, tuple(others))
    candidates = [] if subject.is_complex else others
    few = (each for each in candidates if variety(each) <= (2 if each in numeric else len(COLOURS)))
    group = next(few, None)
    held = tuple(each for each in others if each != group)
    return Design(name, table.numbers(name)[subject.counted], (), group, held)


def central_row(subject: Subject, plan: Design) -> int:
    """The row whose held covariates are the most typical, by their ranks."""
    distance = np.zeros(len(subject.counted))
    for name in plan.held:
        if name in _read_as(subject, Part):
            raise Error(f"No curve can be drawn, since `{name}` is complex.")
        _, codes, counts = np.unique(
            values_in(subject, name, subject.counted), return_inverse=True, return_counts=True
        )
        distance += ((counts.cumsum() - counts / 2)[codes] / len(codes) - 0.5) ** 2
    return int(subject.counted[distance.argmin()])


def values_in(subject: Subject, name: str, rows: np.ndarray) -> np.ndarray:
    """A covariate in some rows, as the model reads it: labels or numbers."""
    table = subject.problem.table
    if not _is_labelled(subject, name):
        return table.numbers(name)[rows]
    labels, codes = table.levels(name)
    return np.array(labels, object)[codes[rows]]


def setting(subject: Subject, name: str, row: int) -> str:
    """What a covariate is in a row, for a label."""
    (value,) = values_in(subject, name, np.array([row]))
    return label(f"{name} = {value if isinstance(value, str) else number(value, 4)}")
