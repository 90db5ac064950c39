"""One sample in partitions, as a problem for the usual search.

The likelihood always covers every row. A subsample supplies starts and diagnoses, and is on hand
only during a search: afterwards, whatever asks for rows is refused.
"""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn

import numpy as np

from ..data import Table
from ..data.partitions import Partitions
from ..errors import DataError, FitError
from ..fitting import Problem
from ..fitting.climbs import Climbs
from ..fitting.problem import StandIn, pose
from ..fitting.request import Request
from ..fitting.smoothing import ascend
from ..kernel import Floats
from ..likelihood import Likelihood
from ..solver import Indices
from . import tasks
from .kernel import ExcerptRows, PartitionedKernel
from .recipe import Descent, Recipe, descent

Surveys = list[Floats | None]


class Sample:
    """What the first reading of the partitions found."""

    def __init__(
        self, source: Partitions, recipe: Recipe, lengths: list[int], subsample: Table,
        surveys: Surveys | None,
    ) -> None:  # fmt: skip
        self.source, self.recipe, self.lengths, self.subsample = source, recipe, lengths, subsample
        self.weights = None if recipe.weights is None else subsample.numbers(recipe.weights)
        self.excerpt, self.absent = _Excerpt(self), _Absent(self)
        self._surveys: dict[Descent, Surveys] = {} if surveys is None else {(): surveys}
        self._prepared: dict[Descent, tuple[Likelihood, PartitionedKernel, Floats]] = {}

    def _prepare(self, way: Descent) -> tuple[Likelihood, PartitionedKernel, Floats]:
        """A model's likelihood over all partitions, and the surveys of those that count."""
        recipe = replace(self.recipe, way=way)
        surveys = self._surveys.get(way) or self.source.map(
            partial(tasks.survey, recipe), recipe.names, self.lengths
        )
        if len(surveys) != len(self.lengths):
            raise DataError(tasks.CHANGED)
        if not (found := [each for each in surveys if each is not None]):
            raise DataError("Every weight is 0, so the data is empty.")
        likelihood = copy(recipe.likelihood)
        likelihood.kernel = kernel = PartitionedKernel(self.source, recipe, self.lengths, surveys)
        return likelihood, kernel, np.array(found)

    def pose(self, table: Table, likelihood: Likelihood, request: Request, count: int) -> Problem:
        if (way := descent(self.recipe.model, likelihood.model)) is None:
            raise FitError("No maximum was verified inside the model's range. Try another `start`.")
        if way not in self._prepared:
            self._prepared[way] = self._prepare(way)
        whole, kernel, surveys = self._prepared[way]
        pilot = self.pilot(way, request).with_starts()
        rows = ExcerptRows(pilot.rows.columns, pilot.rows.spans)
        problem = PartitionedProblem(
            whole, request, table, self.weights, rows, pilot.survey.copy(), self, way, kernel
        )
        first, width = len(whole.statistics), whole.width
        problem.lower[:] = surveys[:, first : first + width].max(axis=0)
        problem.upper[:] = surveys[:, first + width : first + 2 * width].min(axis=0)
        problem.survey[:, -2:] = surveys[:, -2].sum(), 0
        # The search takes no pilot of a model with factors, but this subsample has every level.
        if whole.model.factors and not whole.is_curved and (climbs := ascend(pilot)).found[0]:
            problem.starts[:, 0] = climbs.theta
        held = problem.holding(request.is_fixed, request.values)
        return held if count == 1 else held.select([0] * count)

    def pilot(self, way: Descent, request: Request) -> Problem:
        """The subsample, as a problem in memory."""
        return pose(replace(self.recipe, way=way).likelihood, request, self.subsample, self.weights)


class _Excerpt(StandIn):
    """The subsample, on which any problem that is posed covers the whole sample."""

    def __init__(self, sample: Sample) -> None:
        for name in Table.__slots__:
            setattr(self, name, getattr(sample.subsample, name))
        self._sample = sample

    def pose(self, likelihood: Likelihood, request: Request, count: int) -> Problem:
        return self._sample.pose(self, likelihood, request, count)


class Elsewhere(StandIn):
    """A table that refuses every question about its rows."""

    def __init__(self) -> None:
        pass

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):
            raise AttributeError(name)
        raise DataError(
            "This needs every row in memory, but the data was read in partitions. Estimates, "
            "profile and Wald intervals, likelihood-ratio and Wald tests of values, and `to_dict` "
            "work as usual. For the rest, fit a subsample, or read the data into memory first."
        )

    def __repr__(self) -> str:
        return "Table(in partitions)"


class _Absent(Elsewhere):
    def __init__(self, sample: Sample) -> None:
        self._sample = sample

    def pose(self, likelihood: Likelihood, request: Request, count: int) -> Problem:
        return self._sample.pose(self, likelihood, request, count)


@dataclass(frozen=True, eq=False)
class PartitionedProblem(Problem):
    sample: Sample
    way: Descent
    #: The likelihood's kernel, or the one inside it if a profile has tied a spring to it.
    kernel: PartitionedKernel

    def searchable(self) -> Problem:
        excerpt = self.sample.excerpt
        return self if self.table is excerpt else replace(self, table=excerpt)

    def alone(
        self, sample: int, likelihood: Likelihood | None = None, rows: Indices | None = None
    ) -> Problem:
        """Asked for some of the rows, it gives the whole subsample: a better pilot saves passes."""
        assert likelihood is None
        if rows is None:
            return self.select([sample])
        pilot, held = (
            self.sample.pilot(self.way, self.request),
            self.lower[sample] == self.upper[sample],
        )
        return pilot.holding(held, self.lower[sample])

    def jets(self, *arguments: Any, **options: Any) -> tuple[Floats, Floats, Floats]:
        with self.kernel.raising():
            return super().jets(*arguments, **options)

    def climb(self, *arguments: Any, **options: Any) -> Climbs:
        with self.kernel.raising():
            return super().climb(*arguments, **options)
