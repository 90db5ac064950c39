"""Simulated data, in the shape that `fit` and `fit_many` take."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from ..data import Table, as_table
from ..errors import DataError, Error, ModelError, listing
from ..expression import Expr, column, walk
from ..kernel import Floats, evaluate
from ..model import Model, Values
from ..model.leaves import Part, source, sources
from ..model.template import compute
from ..solver.threads import capped, in_parallel
from ..special.complex import IMAGINARY_UNIT
from ..special.inverses import solved_for
from .sampling.draws import Block, Sampler, blocks
from .truth import Truth, truth, whole_number

MOST_VALUES = 10**9
_DRAWN = column(("drawn",))


def simulate(
    model: str,
    at: Mapping[str, float],
    n: int | None = None,
    design: Any = None,
    replications: int | None = None,
    seed: int | None = None,
    threads: int | None = None,
) -> np.ndarray | dict[str, np.ndarray]:
    """Random data from `model` with its parameters `at` these values.

    The result is an array if the model reads only its response, and else a dict of columns.
    With `replications`, the response has one sample a row. A seed gives the same data on any
    number of threads.
    """
    simulator = _simulator(model, at, n, design)
    rows = simulator.truth.table.rows
    count = 1 if replications is None else whole_number(replications, "replications", MOST_VALUES)
    if count * rows > MOST_VALUES:
        raise Error(f"That is {count * rows:,} values; the limit is {MOST_VALUES:,} a call.")
    work = blocks(seed, rows, count)
    with capped(threads):
        drawn = simulator.draw(work[0].generator(), work[0].count)
        if len(work) > 1:
            first, drawn = drawn, np.empty((count, rows), drawn.dtype)
            drawn[: len(first)] = first

            def fill(block: Block) -> None:
                part = simulator.draw(block.generator(), block.count)
                drawn[block.first : block.first + block.count] = part

            in_parallel(fill, work[1:])
    return simulator.as_data(drawn[0] if replications is None else drawn)


class Simulator:
    """Draws the response's column as it would be recorded: censored, and in its own units."""

    def __init__(self, truth: Truth) -> None:
        self.truth, model, response = truth, truth.model, truth.model.response
        if response.kind == "interval" or response.flag is not None:
            raise ModelError(
                "This response does not say how its rows come to be censored, so it cannot be "
                "simulated. Censor at a known limit, as in `right(hours, at=500)`."
            )
        values = Values(model, truth.table)
        self.name, self._undone = _solved(model, truth.unobserved)
        self._limit = None
        if response.limit is not None:
            (self._limit,) = compute([response.limit], values, truth.theta)
            if self._undone is not _DRAWN:  # so that rounding on the way back keeps it censored
                slack = 1e-12 * (1 + abs(np.nan_to_num(self._limit, posinf=0, neginf=0)))
                self._limit = self._limit + (slack if response.kind == "right" else -slack)
        others = [leaf for leaf in self._undone.inputs if leaf is not _DRAWN]
        self._inputs = values.inputs(others)
        self._sampler = Sampler(model, truth.theta, truth.table)

    def draw(self, rng: np.random.Generator, replications: int) -> Floats:
        """An array of (replications, rows). Threads may call this at the same time."""
        drawn = self._sampler.draw(rng, replications)
        if self._limit is not None:
            cut = np.minimum if self.truth.model.response.kind == "right" else np.maximum
            cut(drawn, self._limit, out=drawn)
        if self._undone is _DRAWN:
            return drawn
        recorded = evaluate([self._undone], {**self._inputs, _DRAWN: drawn})[0]
        if not np.isfinite(recorded).all():
            value = drawn[~np.isfinite(recorded)][0]
            raise ModelError(
                f"The model drew {value:g} for the response, which no finite `{self.name}` gives."
            )
        return recorded

    def as_data(self, drawn: Floats) -> np.ndarray | dict[str, np.ndarray]:
        """The drawn column, with the columns of the design that the model reads."""
        model, table = self.truth.model, self.truth.table
        if model.columns == (self.name,):
            return drawn
        return {
            name: drawn if name == self.name else _cells(model, table, name)
            for name in model.columns
        }


def _simulator(text: str, at: Mapping[str, float], n: int | None, design: Any) -> Simulator:
    """Setting up takes longer than a small draw, so a loop over seeds does it once."""
    is_plain = design is None and type(text) is str and type(n) is int and type(at) is dict
    if is_plain and all(isinstance(value, (float, int)) for value in at.values()):
        return _without_design(text, tuple(at.items()), n)
    return Simulator(truth(text, at, n, design))


@lru_cache(maxsize=16)
def _without_design(text: str, at: tuple[tuple[str, float], ...], n: int) -> Simulator:
    return Simulator(truth(text, dict(at), n))


def _cells(model: Model, table: Table, name: str) -> np.ndarray:
    """A copy of a column of the design: its labels, unless the model reads it as numbers."""
    keys = [leaf.value for leaf in model.leaves if source(leaf) == name]
    if any(isinstance(key, Part) for key in keys):
        return table.complex_numbers(name).copy()
    if name in keys:
        return table.numbers(name).copy()
    labels, codes = table.levels(name)
    if name in table.numeric_names:
        with suppress(DataError):
            numbers = table.numbers(name).copy()
            if as_table({name: numbers}).levels(name)[0] == labels:
                return numbers
    return np.array(labels)[codes]


@lru_cache(maxsize=256)
def _solved(model: Model, unobserved: tuple[str, ...]) -> tuple[str, Expr]:
    """The column to simulate, and its formula given the response's value."""
    recorded = model.response.recorded
    names = sources(walk([recorded]))
    unknown = [name for name in names if name in unobserved]
    unknown = unknown or [name for name in names if name not in model.covariates]
    if len(unknown) != 1:
        raise ModelError(
            f"The response is made from {listing(names)}, and just one column can be simulated. "
            "Give the others, and only those, in `design`."
        )
    (name,) = unknown

    if recorded is column(Part(name, False)) + IMAGINARY_UNIT * column(Part(name, True)):
        return name, _DRAWN
    if (value := solved_for(column(name), recorded, _DRAWN)) is None:
        raise ModelError(
            f"The response cannot be solved for `{name}`, so it cannot be simulated. Give it a "
            "name of its own, as in `y ~ ...`."
        )
    return name, value
