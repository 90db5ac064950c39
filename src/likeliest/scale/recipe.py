"""A model as plain values, from which any process builds the same one and its kernels."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ..data import Table
from ..data.partitions import Arrays
from ..errors import DataError, suggest
from ..fitting.boundaries.edges import limits_of
from ..fitting.entry import check_missing, incomplete
from ..kernel import Floats
from ..likelihood import Likelihood, likelihood_of, wide_likelihood_of
from ..model import Model, Values, model_for
from ..model.leaves import Matches, unshifted
from ..model.matching import _bound, _columns, _with_levels

#: The way from a model to a simpler one: at each step, the position of one of its limits.
Descent = tuple[int, ...]


def descent(model: Model, simpler: Model) -> Descent | None:
    if model is simpler:
        return ()
    for position, limit in enumerate(limits_of(model)):
        if (rest := descent(limit.model, simpler)) is not None:
            return position, *rest
    return None


def descend(model: Model, way: Descent) -> Model:
    return descend(limits_of(model)[way[0]].model, way[1:]) if way else model


@dataclass(frozen=True)
class Recipe:
    text: str
    #: What `bind` takes.
    columns: tuple[tuple[str, str], ...]
    response: str | None
    complex_columns: tuple[str, ...]
    #: The column of weights.
    weights: str | None
    drops: bool
    levels: tuple[tuple[str, tuple[str, ...]], ...] = ()
    way: Descent = ()
    #: Whether to take the wide likelihood, even if the model is narrow.
    is_wide: bool = False

    @classmethod
    def of(cls, text: str, head: Table, weights: object, missing: str) -> Recipe:
        """Without the levels of factors, which only a pass over the data can find."""
        check_missing(missing)
        if not isinstance(weights, str | None):
            raise DataError("For data that is read in partitions, `weights` names a column.")
        name = None if weights is None else head.resolve(weights)
        if weights is not None and name is None:
            raise DataError(f"The data has no column `{weights}`.{suggest(weights, head.names)}")
        model = model_for(text, head, name)
        is_complex = model.noise and model.noise.is_complex
        complex_columns = tuple(filter(head.is_complex, model.columns)) if is_complex else ()
        return cls(text, *_columns(text, head, name), complex_columns, name, missing == "drop")

    @property
    def model(self) -> Model:
        return _model(self)

    @property
    def likelihood(self) -> Likelihood:
        make = wide_likelihood_of if self.is_wide else likelihood_of
        return make(self.model, self.weights is not None)

    @property
    def _whole(self) -> Model:
        return _bound(self.text, self.columns, self.response, self.complex_columns)

    @property
    def names(self) -> list[str]:
        """The columns to read."""
        return list(dict.fromkeys([*self._whole.columns, *filter(None, [self.weights])]))

    @property
    def factors(self) -> list[str]:
        """The columns whose levels have parameters."""
        return list(dict.fromkeys(factor.column for factor in self._whole.factors))

    @property
    def matches(self) -> list[Matches]:
        keys = (unshifted(leaf.value) for leaf in self._whole.leaves)
        return [key for key in keys if isinstance(key, Matches)]

    @property
    def labelled(self) -> list[str]:
        """The columns that are read as labels."""
        return list(dict.fromkeys([*self.factors, *(each.column for each in self.matches)]))

    def with_levels_of(self, table: Table) -> Recipe:
        return replace(self, levels=tuple((x, table.levels(x)[0]) for x in self.factors))

    def expect_labels(self, table: Table) -> None:
        """One partition need not hold every label that the model names."""
        for each in self.matches:
            table.expect(each.column, each.label)

    def require_labels(self, table: Table) -> None:
        """But some partition must. `table` has a row for each label of them all."""
        values = Values(self.with_levels_of(table).model, table)
        for each in self.matches:
            values.column(each)

    def usable(self, table: Table) -> tuple[Table, Floats | None, np.ndarray | None]:
        """A partition's rows to fit, their weights, and which they are if any were dropped."""
        self.expect_labels(table)
        weights = None if self.weights is None else table.numbers(self.weights)
        if self.drops:
            whole = self._whole
            if self.factors:
                whole = replace(whole, levels={x: table.levels(x)[0] for x in self.factors})
            if (gone := incomplete(whole, table, weights)).any():
                kept = np.flatnonzero(~gone)
                table = table.part(kept, relabelled=self.factors)
                return table, None if weights is None else weights[kept], kept
        return table, weights, None

    def arrays(self, table: Table, rows: np.ndarray) -> Arrays:
        """A copy of some rows, of just the columns that are read."""
        return table.take(rows).arrays(self.names, self.labelled)


@lru_cache(maxsize=64)
def _model(recipe: Recipe) -> Model:
    whole = recipe._whole
    return descend(_with_levels(whole, recipe.levels) if recipe.levels else whole, recipe.way)
