"""One sample in partitions, as a problem for the usual search.

The likelihood always covers every row. A subsample supplies starts and diagnoses, and is on hand
only during a search: afterwards, whatever asks for rows is refused.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn

import numpy as np

from ..data import Table
from ..data.partitions import CHANGED, Partitions
from ..errors import DataError, FitError
from ..fitting import Problem
from ..fitting.climbs import Climbs
from ..fitting.problem import StandIn, Turn, pose, wants_pilot
from ..fitting.request import Request
from ..fitting.smoothing import ascend
from ..kernel import Floats
from ..likelihood import Likelihood
from ..solver import Indices, Kernel
from . import tasks
from .kernel import ExcerptRows, PartitionedKernel
from .recipe import Recipe, descent

Surveys = list[Floats | None]

#: Every step costs a pass, so a climb that is getting nowhere yields early to the other remedies.
_USUAL_STEPS, _MOST_STEPS = 40, 200


class Sample:
    """What the first reading of the partitions found."""

    def __init__(
        self, source: Partitions, recipe: Recipe, lengths: list[int], subsample: Table,
        surveys: Surveys | None,
    ) -> None:  # fmt: skip
        self.source, self.recipe, self.lengths, self.subsample = source, recipe, lengths, subsample
        self.weights = None if recipe.weights is None else subsample.numbers(recipe.weights)
        self.excerpt, self.absent = _Excerpt(self), _Absent(self)
        self._surveys: dict[Recipe, Surveys] = {} if surveys is None else {recipe: surveys}
        self._likelihoods: dict[Recipe, Likelihood] = {}

    def _surveyed(self, recipe: Recipe) -> Surveys:
        if recipe not in self._surveys:
            work = partial(tasks.survey, recipe)
            self._surveys[recipe] = self.source.map(work, recipe.names, self.lengths)
        if len(surveys := self._surveys[recipe]) != len(self.lengths):
            raise DataError(CHANGED)
        if all(each is None for each in surveys):
            raise DataError("Every weight is 0, so the data is empty.")
        return surveys

    def likelihood(self, recipe: Recipe, turns: Sequence[Turn] = ()) -> Likelihood:
        """The recipe's, with a kernel that covers all partitions."""
        kernel = PartitionedKernel(self.source, recipe, self.lengths, self._surveyed(recipe), turns)
        return recipe.likelihood.with_kernel(kernel)

    def pose(self, table: Table, likelihood: Likelihood, request: Request, count: int) -> Problem:
        if (way := descent(self.recipe.model, likelihood.model)) is None:
            raise FitError("No maximum was verified inside the model's range. Try another `start`.")
        is_wide = type(likelihood) is not type(replace(self.recipe, way=way).likelihood)
        recipe = replace(self.recipe, way=way, is_wide=is_wide)
        surveys = np.array([each for each in self._surveyed(recipe) if each is not None])
        pilot = self.pilot(recipe, request).with_starts()
        if recipe not in self._likelihoods:
            self._likelihoods[recipe] = self.likelihood(recipe)
        whole, rows = self._likelihoods[recipe], ExcerptRows(pilot.rows.columns, pilot.rows.spans)
        problem = PartitionedProblem(
            whole, request, table, self.weights, rows, pilot.survey.copy(), self, recipe,
            whole.kernel,
        )  # fmt: skip
        first, width = len(whole.statistics), whole.width
        problem.lower[:] = surveys[:, first : first + width].max(axis=0)
        problem.upper[:] = surveys[:, first + width : first + 2 * width].min(axis=0)
        problem.survey[:, -2:] = surveys[:, -2].sum(), 0
        # A pilot saves passes even where the search would take none: this one has every level.
        lacks_pilot = whole.kernel.stages and not wants_pilot(whole, rows)
        if lacks_pilot and not whole.is_curved and (climbs := ascend(pilot)).found[0]:
            problem.starts[:, 0] = climbs.theta
        held = problem.holding(request.is_fixed, request.values)
        return held if count == 1 else held.select([0] * count)

    def pilot(self, recipe: Recipe, request: Request) -> Problem:
        """The subsample, as a problem in memory."""
        return pose(recipe.likelihood, request, self.subsample, self.weights)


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


@dataclass(eq=False)
class PartitionedProblem(Problem):
    sample: Sample
    recipe: Recipe
    #: The likelihood's kernel, or the one inside it if a profile has tied a spring to it.
    kernel: Kernel

    def searchable(self) -> Problem:
        excerpt = self.sample.excerpt
        return self if self.table is excerpt else replace(self, table=excerpt)

    def alone(
        self, sample: int, likelihood: Likelihood | None = None, rows: Indices | None = None
    ) -> Problem:
        """Asked for some of the rows, it gives the whole subsample: a better pilot saves passes."""
        if rows is not None:
            problem = self.sample.pilot(self.recipe, self.request)
        elif likelihood is not None:
            problem = self.sample.pose(self.table, likelihood, self.request, 1)
        else:
            return self.select([sample])
        return problem.holding(self.lower[sample] == self.upper[sample], self.lower[sample])

    def turned(self, turns: Sequence[Turn]) -> Problem:
        likelihood = self.sample.likelihood(self.recipe, turns)
        return replace(self, likelihood=likelihood, kernel=likelihood.kernel)

    def _jets(self, *arguments: Any) -> tuple[Floats, Floats, Floats]:
        assert isinstance(self.kernel, PartitionedKernel)
        with self.kernel.raising():
            return super()._jets(*arguments)

    def climb(
        self, starts: Floats | None = None, held: np.ndarray | None = None,
        steps: int | None = None, *arguments: Any, **options: Any,
    ) -> Climbs:  # fmt: skip
        assert isinstance(self.kernel, PartitionedKernel)
        if self.kernel.stages:
            steps = min(steps or _USUAL_STEPS, _MOST_STEPS)
        with self.kernel.raising():
            return super().climb(starts, held, steps, *arguments, **options)
