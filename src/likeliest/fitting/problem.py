"""A model on data, ready to be maximised. It holds one sample, or many that are solved alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from ..data import Table
from ..kernel import Floats
from ..likelihood import Likelihood, likelihood_of, remembered
from ..likelihood.kinks import corner_gaps
from ..model import Model, Values
from ..solver import LONG, Indices, Kernel, Rows
from .climbs import Climbs, place, unpacked
from .request import Request

_FEWEST_FOR_A_PILOT = 5000
#: With one start, a pilot saves two or three passes. It costs about as much as they do at this.
_LEAST_WORK_FOR_A_PILOT = 2_000_000


#: The positions of some columns, the centres to subtract from them, and a matrix to mix them.
Turn = tuple[list[int], Floats, Floats]
#: From rows and columns, which broadcast, to each sample's entries there.
Entries = Callable[[np.ndarray, np.ndarray], Floats]


def turned_rows(rows: Rows, turns: Sequence[Turn]) -> Rows:
    columns = list(rows.columns)
    for places, centres, matrix in turns:
        design = np.column_stack([columns[k] for k in places])
        for k, values in zip(places, ((design - centres) @ matrix).T, strict=True):
            columns[k] = np.ascontiguousarray(values)
    return Rows(columns, rows.spans)


class StandIn(Table):
    """Takes the place of a table whose rows are not all in memory, and poses its problems."""

    def pose(self, likelihood: Likelihood, request: Request, count: int) -> Problem:
        raise NotImplementedError


@dataclass(eq=False)
class Problem:
    likelihood: Likelihood
    request: Request
    table: Table
    weights: Floats | None
    rows: Rows
    #: One row for each sample, as `Likelihood` describes. Equal bounds fix a parameter.
    survey: Floats

    def __post_init__(self) -> None:
        self.model, self.count = self.likelihood.model, self.rows.count

    @property
    def has_all_rows(self) -> bool:
        """Whether `table` and `values` hold every row, and not a part that stands in for them."""
        return not isinstance(self.table, StandIn)

    @property
    def counted(self) -> np.ndarray:
        """For each row of the table, whether its weight is above 0."""
        return np.ones(self.table.rows, bool) if self.weights is None else self.weights > 0

    @property
    def sizes(self) -> Floats:
        """The sum of each sample's weights."""
        return self.survey[:, -2]

    @property
    def has_faults(self) -> bool:
        """Whether any sample has a row at fault. NumPy would add a twentieth to a small fit."""
        return bool(self.survey.item(-1) if self.count == 1 else self.survey[:, -1].any())

    @property
    def statistics(self) -> Floats:
        return self.survey[:, : len(self.likelihood.statistics)]

    @property
    def lower(self) -> Floats:
        first = len(self.likelihood.statistics)
        return self.survey[:, first : first + self.likelihood.width]

    @property
    def upper(self) -> Floats:
        first = len(self.likelihood.statistics) + self.likelihood.width
        return self.survey[:, first : first + self.likelihood.width]

    @property
    def starts(self) -> Floats:
        """By sample, start and parameter. A long sample has none until `with_starts`."""
        width = self.likelihood.width
        flat = self.survey[:, len(self.likelihood.statistics) + 2 * width : -2]
        return flat.reshape(self.count, flat.shape[1] // width if width else 1, width)

    @cached_property
    def values(self) -> Values:
        return Values(self.model, self.table, self.rows.spans[:, 0])

    def searchable(self) -> Problem:
        """With rows in its table from which to make starts and diagnoses."""
        return self

    def with_starts(self) -> Problem:
        if self.starts.shape[1]:
            return self
        full = replace(self, survey=self.likelihood.survey(self.rows, self.request.values, True))
        full.lower[:], full.upper[:] = self.lower, self.upper
        return full

    def select(self, samples: np.ndarray | list[int]) -> Problem:
        """Some of the samples, each as often as it is listed."""
        chosen = np.asarray(samples)
        return replace(self, rows=self.rows.select(chosen), survey=self.survey[chosen])

    def part(self, samples: np.ndarray) -> Problem:
        """The same, for samples that are in order and not repeated."""
        return self if len(samples) == self.count else self.select(samples)

    def holding(self, parameters: np.ndarray, theta: Floats) -> Problem:
        """With the flagged parameters fixed at each sample's `theta`."""
        held = replace(self, survey=self.survey.copy())
        for bound in (held.lower, held.upper):
            np.copyto(bound, theta, where=parameters)
        return held

    def alone(
        self, sample: int, likelihood: Likelihood | None = None, rows: Indices | None = None
    ) -> Problem:
        """One sample, or some of its rows, with a table of its own."""
        first, last = self.rows.spans[sample].tolist()
        whole = rows is None and last - first == self.table.rows
        chosen = first + (np.arange(0 if whole else last - first) if rows is None else rows)
        table = self.table if whole else self.table.part(chosen)
        weights = self.weights if whole or self.weights is None else self.weights[chosen]
        if likelihood is None and rows is not None:
            columns = [column.take(chosen) for column in self.rows.columns]
            own = Rows(columns, _whole(len(chosen))[0])
            problem = _surveyed(self.likelihood, self.request, table, weights, own)
        else:
            problem = pose(likelihood or self.likelihood, self.request, table, weights)
        lower = self.lower[sample]
        held = lower == self.upper[sample]
        return problem.holding(held, lower) if np.count_nonzero(held) else problem

    def turned(self, turns: Sequence[Turn]) -> Problem:
        return replace(self, rows=turned_rows(self.rows, turns))

    def for_model(self, other: Model) -> Problem:
        """The same samples under a model that has some of this one's parameters."""
        likelihood = likelihood_of(other, self.likelihood.weighted)
        request = self.request.for_model(self.model, other)
        return pose(likelihood, request, self.table, self.weights, self.rows.spans)

    def jets(
        self, theta: Floats, statistics: Floats | None = None
    ) -> tuple[Floats, Floats, Floats]:
        """The log-likelihood, score and Hessian of each sample at its row of `theta`."""
        loglik, score, triangle = self._jets(self.likelihood.kernel, theta, statistics)
        return loglik, score, unpacked(triangle, self.likelihood.width)

    def sparse_jets(self, theta: Floats) -> tuple[Floats, Floats, Entries]:
        """The same, with a function that gives entries of the Hessians. It may be vast."""
        first, apart = self.likelihood.widest_factor, self.likelihood.apart
        loglik, score, triangle = self._jets(self.likelihood.climbing_kernel, theta, None)

        def entries(i: np.ndarray, j: np.ndarray) -> Floats:
            found = triangle[:, place(i, j, first, apart)]
            if apart:
                are_levels = (first <= np.minimum(i, j)) & (np.maximum(i, j) < first + apart)
                found[:, are_levels & (i != j)] = 0
            return found

        return loglik, score, entries

    def _jets(
        self, kernel: Kernel, theta: Floats, statistics: Floats | None
    ) -> tuple[Floats, Floats, Floats]:
        width = self.likelihood.width
        inputs = np.empty((self.count, width + 1 + len(self.likelihood.statistics)))
        inputs[:, :width], inputs[:, width] = theta, 1
        inputs[:, width + 1 :] = self.statistics if statistics is None else statistics
        if statistics is None and self.likelihood.is_kinked:
            inputs[:, width + 1] *= -1e-11
        out = self.rows.run(kernel, inputs)
        return out[:, 0], out[:, 1 : 1 + width], out[:, 1 + width :]

    def climb(
        self, starts: Floats | None = None, held: np.ndarray | None = None,
        steps: int | None = None, pivot: float = 1e-11, rough: bool = False,
        earlier: Climbs | None = None, is_close: bool = False,
    ) -> Climbs:  # fmt: skip
        """Run the solver from each sample's starts, with the `held` parameters still at first.

        A `rough` climb stops near the top, and proves nothing. One that is heading for
        an `earlier` maximum, or cannot catch up with it, stops early. A curve that `is_close`
        to its top has the exact Hessian from the first step.
        """
        likelihood, briefs = self.likelihood, self.survey
        extras, width = len(likelihood.statistics), likelihood.width
        if starts is None:
            count = (briefs.shape[1] - extras - 2) // width - 2 if width else 1
            held = likelihood.scanned if count > 1 else None
        else:
            starts = starts.reshape(self.count, -1)
            count = starts.shape[1] // width if width else 1
            briefs = np.concatenate([briefs[:, : extras + 2 * width], starts], axis=1)
        flags = None if held is None else np.asarray(held, bool).tobytes()
        settings = _settings(likelihood, count, steps, pivot, rough, flags, is_close)
        known = earlier.table if earlier else None
        ends = self.rows.climb(likelihood.climbing_kernel, briefs, settings, width, known)
        return Climbs(ends, width)


@remembered
def _settings(
    likelihood: Likelihood,
    starts: int,
    steps: int | None,
    pivot: float,
    rough: bool,
    held: bytes | None,
    is_close: bool,
) -> Floats:
    """In the order of `solver.native.layout`."""
    scoring = likelihood.is_curved and not is_close
    sizes = (likelihood.width, len(likelihood.statistics), starts)
    options = steps or (3000 if scoring else 200), scoring, max(pivot, likelihood.roughness), rough
    flags = held or bytes(likelihood.width)
    return np.array([*sizes, *options, likelihood.widest_factor, likelihood.apart, *flags], float)


@lru_cache(maxsize=64)
def _whole(rows: int) -> tuple[Indices, Indices]:
    """The span of a table that is one sample, and where it begins."""
    return np.array([(0, rows)]), np.zeros(1, np.int64)


def pose(
    likelihood: Likelihood, request: Request, table: Table, weights: Floats | None,
    spans: Indices | None = None,
) -> Problem:  # fmt: skip
    """Survey the samples at `spans`, or the whole table as one."""
    if isinstance(table, StandIn):
        return table.pose(likelihood, request, 1 if spans is None else len(spans))
    spans, firsts = _whole(table.rows) if spans is None else (spans, spans[:, 0])
    rows = likelihood.rows(Values(likelihood.model, table, firsts), weights, spans)
    return _surveyed(likelihood, request, table, weights, rows)


def _surveyed(
    likelihood: Likelihood, request: Request, table: Table, weights: Floats | None, rows: Rows
) -> Problem:
    survey = likelihood.survey(rows, request.values, not wants_pilot(likelihood, rows))
    problem = Problem(likelihood, request, table, weights, rows, survey)
    return problem.holding(request.is_fixed, request.values) if request.fixes_any else problem


def wants_pilot(likelihood: Likelihood, rows: Rows) -> bool:
    """Whether to search a part of one sample's rows first."""
    size = rows.length
    return size > _FEWEST_FOR_A_PILOT and size > most_without_pilot(likelihood, rows.is_long)


@remembered
def most_without_pilot(likelihood: Likelihood, is_long: bool = False) -> float:
    model = likelihood.model
    if model.noise and model.noise.is_series:  # a part would break it
        return np.inf
    if not likelihood.kernel.stages:  # steps cost nothing, but a censored sample's starts do
        return np.inf if model.response.kind == "exact" or model.has_moving_support else 4 * LONG
    rows = max(_FEWEST_FOR_A_PILOT, 200 * likelihood.width)
    if model.factors and model.distribution.single_peak and not likelihood.is_curved:
        rows *= 4  # the part must be large enough for each level, and small beside the whole
    if is_long or likelihood.is_curved or not model.distribution.single_peak or corner_gaps(model):
        return rows
    return max(rows, _LEAST_WORK_FOR_A_PILOT / likelihood.work)
