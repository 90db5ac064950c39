"""Samples drawn from a fit as its own data were observed, and each fitted as those were."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from ...errors import DataError, Error, FitError
from ...expression import column, exp
from ...fitting import Problem, Solution, Solutions, solve
from ...fitting.problem import pose
from ...kernel import Floats, evaluate
from ...likelihood import likelihood_of
from ...model import Model, Response, Values
from ...model.leaves import Part
from ...model.wrappers import log_within
from ...progress import progress
from ...solver import in_parallel
from ...special.complex import IMAGINARY_UNIT
from ..estimates import at_maximum
from ..quantities.angles import periods
from ..truth import whole_number
from .draws import Block, Sampler, blocks
from .empirical import Records
from .schemes import Recorder, Schedule, at_random_limits

Result = TypeVar("Result")

MOST_REPLICATIONS = 10**7
#: The most rows that weights are expanded to, and the most values in all replicates together.
MOST_EXPANDED, MOST_VALUES = 10**7, 10**11
_MOST_CELLS = 10**6
_LOW, _HIGH = column(("cell", "low")), column(("cell", "high"))


class Replicates:
    """Each replicate has the rows of `table`, with a new response.

    A row with a weight is repeated that often. Where that would be many rows with few possible
    values, a replicate has one row for each such value instead, and it is the weights that are
    drawn.
    """

    def __init__(self, solution: Solution) -> None:
        solution = at_maximum(solution)
        self.solution, problem = solution, solution.problem
        self.model, self._names = _with_plain_response(problem.model)
        response = problem.model.response
        self._schedule = Schedule.of(Records.of(problem)) if response.kind == "interval" else None
        self._cells = None
        #: The data, in the form that the replicates have: with weights only if those have them.
        self.observed = problem
        if problem.weights is not None:
            _require_whole(problem)
            self._cells = _Cells.of(solution, self._schedule)
            if self._cells is None:
                self.observed = _expanded(problem)
        self.table = self.observed.table
        if self._cells:
            self.table = self.table.take(self._cells.rows.repeat(len(self._cells.ends[0])))
        else:
            simplest = solution.simplest
            self._sampler = Sampler(simplest.problem.model, simplest.theta, self.table)
            self._record = self._recorder()

    def _recorder(self) -> Recorder:
        response, schedule = self.observed.model.response, self._schedule
        if schedule:
            return lambda _, drawn: schedule.bins(drawn)
        if response.flag is not None:
            return at_random_limits(Records.of(self.observed), response.kind)
        if response.limit is not None:
            (limit,) = self.observed.values.formulas([response.limit])
            cut = np.minimum if response.kind == "right" else np.maximum
            return lambda _, drawn: [cut(drawn, limit)]
        return lambda _, drawn: [drawn]

    def draw(self, rng: Generator, count: int) -> Problem:
        """So many replicates, laid end to end."""
        rows, weights = self.table.rows, None
        if self._cells:
            weights = self._cells.draw(rng, count)
            columns = [np.resize(end, len(weights)) for end in self._cells.ends]
        else:
            columns = self._record(rng, self._sampler.draw(rng, count))
        table = self.table.take(np.tile(np.arange(rows), count))
        for name, values in zip(self._names, columns, strict=True):
            table = table.with_column(name, values.reshape(-1))
        spans = rows * (np.arange(count)[:, None] + np.arange(2))
        likelihood = likelihood_of(self.model, weights is not None)
        return pose(likelihood, self.observed.request, table, weights, spans)

    def measure(
        self, what: Callable[[Solutions], Floats], replications: int, seed: int | None
    ) -> tuple[Floats, int]:
        """`what` of each refitted block, joined along the first axis; and how many fits failed.

        The replicates that failed are left out, as the data are a sample whose fit did not.
        """
        count = whole_number(replications, "replications", MOST_REPLICATIONS)
        if (values := count * self.table.rows) > MOST_VALUES:
            raise Error(f"That is {values:,} values to refit; the limit is {MOST_VALUES:,}.")
        centre, turns = self.solution.theta, self._turns()

        def refit(block: Block) -> Floats:
            solutions = solve(self.draw(block.generator(), block.count))
            for k, turn in turns.items():
                angles = solutions.theta[:, k]
                angles -= turn * np.round((angles - centre[k]) / turn)
            found = what(solutions)[_succeeded(solutions)]
            advance(block.count)
            return found

        with progress(count, "Refitting") as advance:
            found = np.concatenate(in_parallel(refit, blocks(seed, self.table.rows, count)))
        if not len(found):
            raise FitError(f"None of the {count:,} samples simulated from this fit has a maximum.")
        return found, count - len(found)

    def _turns(self) -> dict[int, float]:
        """The period of each unbounded angle. Refits are kept within half of it."""
        model = self.solution.problem.model
        return {
            k: period
            for k, period in periods(model).items()
            if (model.parameters[k].low, model.parameters[k].high) == (-math.inf, math.inf)
        }


def _succeeded(solutions: Solutions) -> np.ndarray:
    return np.array([verdict.status != "failed" for verdict in solutions.verdicts])


@lru_cache(maxsize=256)
def _with_plain_response(model: Model) -> tuple[Model, tuple[str, ...]]:
    """The model on new columns, which spares solving the response's formula for the old ones."""
    response, name = model.response, "simulated"
    while any(each.startswith(name) for each in model.columns):
        name += "_"
    value, other = column(name), name + " too"
    if response.kind == "interval":
        return replace(model, response=Response("interval", value, limit=column(other))), (
            name,
            other,
        )
    if response.flag is not None:
        return replace(model, response=Response(response.kind, value, column(other))), (name, other)
    if model.noise and model.noise.is_complex:
        value = column(Part(name, False)) + IMAGINARY_UNIT * column(Part(name, True))
    return replace(model, response=replace(response, recorded=value)), (name,)


def _require_whole(problem: Problem) -> None:
    assert problem.weights is not None
    if len(broken := np.flatnonzero(problem.weights % 1)):
        raise DataError(
            f"{problem.request.weights_name} is {problem.weights[broken[0]]:g} in "
            f"{problem.table.place(int(broken[0]))}, but to simulate a sample like this one, each "
            "row must have occurred a whole number of times. The profile interval, which is the "
            "default of `ci`, needs no simulation."
        )


def _expanded(problem: Problem) -> Problem:
    assert problem.weights is not None
    if problem.sizes[0] > max(MOST_EXPANDED, problem.table.rows):
        raise DataError(
            f"The weights add up to {problem.sizes[0]:,.0f}, and the limit for simulating that "
            f"many separate rows is {MOST_EXPANDED:,}. If the values were rounded, give their bins "
            "as `interval(lower, upper)`. The profile interval needs no simulation."
        )
    table = problem.table.take(np.arange(problem.table.rows).repeat(problem.weights.astype(int)))
    return pose(likelihood_of(problem.model, False), problem.request, table, None)


class _Cells:
    """Every value that can be recorded, and for each kind of row, their multinomial law."""

    def __init__(self, rows: np.ndarray, sizes: Floats, ends: list[Floats], shares: Floats) -> None:
        self.rows, self.ends = rows, ends
        self._sizes, self._shares = sizes.astype(np.int64), shares / shares.sum(1, keepdims=True)

    @classmethod
    def of(cls, solution: Solution, schedule: Schedule | None) -> "_Cells | None":
        """None if the values are not discrete, or if separate rows would be as few."""
        problem, theta = solution.simplest.problem, solution.simplest.theta
        model, weights, n = problem.model, problem.weights, problem.sizes[0]
        assert weights is not None
        if not (schedule or (model.distribution.discrete and model.response.kind == "exact")):
            return None
        rows = np.flatnonzero(weights)
        rows, sizes = (rows, weights[rows]) if model.covariates else (rows[:1], problem.sizes)
        values = Values(model, problem.table.take(rows))
        most = min(n / 4, _MOST_CELLS) / len(rows) if n < 2**62 else 0
        points = _possible_values(values, theta, schedule, most)
        if points is None:
            return None
        ends = list(np.unique(schedule.bins(points), axis=1)) if schedule else [points]
        share = exp(log_within(model.distribution, _LOW, _HIGH))
        inputs = values.inputs([leaf for leaf in share.inputs if leaf not in (_LOW, _HIGH)], theta)
        inputs |= {_LOW: ends[0][:, None], _HIGH: ends[-1][:, None]}
        return cls(rows, sizes, ends, np.nan_to_num(evaluate([share], inputs)[0].T))

    def draw(self, rng: Generator, count: int) -> Floats:
        drawn = rng.multinomial(self._sizes, self._shares, (count, len(self.rows)))
        return drawn.reshape(-1).astype(float)


def _possible_values(
    values: Values, theta: Floats, schedule: Schedule | None, most: float
) -> Floats | None:
    """A value in every cell that has any chance to speak of. None if there are too many."""
    distribution = values.model.distribution
    if schedule and schedule.width is None:
        return schedule.edges[1:] if len(schedule.edges) <= most else None
    step = 1.0 if distribution.discrete else schedule and schedule.width
    if not step or most < 1:
        return None
    rare = column(("rare",))
    tails = [distribution.quantile(rare, 1 - rare), distribution.quantile(1 - rare, rare)]
    inputs = values.inputs([leaf for leaf in tails[0].inputs if leaf is not rare], theta)
    lows, highs = evaluate(tails, inputs | {rare: np.array([1e-18])})
    low, high = float(lows.min()), float(highs.max())
    if schedule:  # an open bin of the data takes in a whole tail
        low = low if schedule.is_gap[0] else max(low, schedule.edges[1] - step)
        high = high if schedule.is_gap[-1] else min(high, schedule.edges[-2] + step)
    if not (high - low) / step <= most:
        return None
    return np.arange(low, high + step, step if distribution.discrete else step / 2)
