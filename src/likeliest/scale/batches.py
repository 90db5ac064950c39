"""Many samples, solved a chunk at a time on all cores."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np

from ..data import Batch
from ..errors import Error
from ..fitting import Problem, Solution, Solutions, solve
from ..fitting.entry import Numbers, checked, problem_for
from ..fitting.problem import most_without_pilot
from ..fitting.smoothing import most_without_narrowing
from ..fitting.tally import most_without_tally
from ..kernel import Floats
from ..likelihood import Likelihood
from ..progress import progress
from ..solver import LONG, Rows, in_parallel
from ..solver.threads import available, stop_if_abandoned
from .levels import Outcomes, by_levels

if TYPE_CHECKING:
    from ..inference.quantities.quantity import Given

# A chunk's cost is counted in rows. After a thread's first, each is cut to take about `_SECONDS`,
# so that Ctrl-C is prompt for slow models, and Python's share of the time is small for quick ones.
_COST_OF_A_SAMPLE, _LEAST_COST, _MOST_COST, _SECONDS = 30, 1 << 12, 1 << 20, 0.15
#: So many operations in a pass make a plain climb worth another chunk, or another thread.
_LEAST_WORK = 1 << 21


@dataclass(frozen=True)
class Job:
    text: str
    start: Numbers
    fixed: Numbers
    missing: str

    def solve(self, batch: Batch) -> Solved:
        problem = problem_for(
            self.text, batch.table, batch.offsets, self.start, self.fixed, batch.weights,
            self.missing,
        )  # fmt: skip
        with progress(problem.count, "Fitting") as advance:
            pieces = [(k, checked(_solve_in_chunks(x, advance))) for k, x in by_levels(problem)]
        if len(pieces) == 1 and pieces[0][1].problem is problem:
            solutions = pieces[0][1]
        else:
            solutions = Solutions.blank(problem)
            for samples, found in pieces:
                Outcomes.of(found).put(solutions, samples)
        dropped = np.diff(batch.offsets) - problem.rows.sizes if problem.request.dropped else None
        return Solved(solutions, dropped)


def _solve_in_chunks(problem: Problem, advance: Callable[[int], None]) -> Solutions:
    """No sample's solution depends on which others share its chunk."""
    likelihood, sizes = problem.likelihood, problem.rows.sizes
    costs = sizes + _COST_OF_A_SAMPLE
    # A long sample takes short cuts when it is alone, so it always gets its own chunk.
    limits = most_without_pilot, most_without_tally, most_without_narrowing
    costs[sizes > min(LONG, *(most(likelihood) for most in limits))] = _MOST_COST
    ends, least = costs.cumsum(), _least_cost(likelihood)
    if problem.count > 1 and ends[-1] <= least:
        solutions = solve(problem)
        advance(problem.count)
        return solutions
    solutions = Solutions.blank(problem)

    def work(first: int, last: int) -> None:
        solutions.put(slice(first, last), solve(_chunk(problem, first, last)))
        advance(last - first)

    if problem.count:
        _in_chunks(work, ends, least)
    return solutions


def _least_cost(likelihood: Likelihood) -> float:
    """Of a first chunk. Nothing tells beforehand how long a search among several maxima takes."""
    single_peak = likelihood.model.distribution.single_peak
    if likelihood.is_curved or likelihood.is_kinked or not single_peak:
        return _LEAST_COST
    return min(max(_LEAST_WORK / likelihood.work, _LEAST_COST), _MOST_COST / 2)


def _in_chunks(work: Callable[[int, int], None], ends: np.ndarray, least: float) -> None:
    """Call `work(first, last)` until every sample is done. `ends` add up the samples' costs."""
    count, total = len(ends), ends.item(-1)
    threads = min(available(), count, 1 + int(total // least))
    lock, taken = Lock(), 0

    def claim(budget: float) -> tuple[int, int]:
        nonlocal taken
        with lock:
            first, spent = taken, ends.item(taken - 1) if taken else 0
            # Chunks shrink towards the end, so that the threads finish together.
            budget = min(budget, max((total - spent) / threads, 4 * _LEAST_COST))
            last = int(ends.searchsorted(spent + int(budget), "right"))
            taken = min(max(last, first + 1), count)
            return first, taken

    def take_turns(_: int) -> None:
        budget = least
        while (chunk := claim(budget))[0] < chunk[1]:
            stop_if_abandoned()
            began = perf_counter()
            work(*chunk)
            growth = _SECONDS / (perf_counter() - began + 1e-6)
            budget = min(max(budget * growth, _COST_OF_A_SAMPLE), _MOST_COST)

    in_parallel(take_turns, range(threads))


def _chunk(problem: Problem, first: int, last: int) -> Problem:
    """Consecutive samples with a table of their own, which shares the batch's memory."""
    spans = problem.rows.spans[first:last]
    low, high = int(spans[0, 0]), int(spans[-1, 1])
    return replace(
        problem,
        table=problem.table.part(range(low, high)),
        weights=None if problem.weights is None else problem.weights[low:high],
        rows=Rows([column[low:high] for column in problem.rows.columns], spans - low),
        survey=problem.survey[first:last],
    )


@dataclass(frozen=True, eq=False)
class Solved:
    """A batch's solutions. Those of a sample have NaN for the levels that it lacks."""

    solutions: Solutions
    #: How many rows of each sample were left out, if any.
    dropped: np.ndarray | None

    @cached_property
    def _pieces(self) -> list[tuple[np.ndarray, Solutions]]:
        whole, pieces = self.solutions, []
        for samples, problem in by_levels(whole.problem):
            own = whole
            if problem is not whole.problem:
                own = Solutions.blank(problem)
                Outcomes.of(whole, samples).put(own, np.arange(len(samples)))
            pieces.append((samples, own))
        return pieces

    @cached_property
    def _piece_of(self) -> np.ndarray:
        found = np.empty(self.solutions.problem.count, int)
        for position, (samples, _) in enumerate(self._pieces):
            found[samples] = position
        return found

    def solution(self, sample: int) -> Solution:
        samples, piece = self._pieces[self._piece_of[sample]]
        solution = piece[int(samples.searchsorted(sample))]
        if self.dropped is None or self.dropped[sample] == solution.problem.request.dropped:
            return solution
        request = replace(solution.problem.request, dropped=int(self.dropped[sample]))
        return replace(solution, problem=replace(solution.problem, request=request))

    def intervals(self, expression: str, level: float, method: str, given: Given) -> Floats:
        """The lower and the upper ends: NaN for a sample that lacks a level which they need."""
        from ..inference.intervals import intervals
        from ..inference.quantities.quantity import compiled

        ends = np.full((2, self.solutions.problem.count), np.nan)
        for samples, piece in self._pieces:
            try:
                compiled(piece.problem.model, expression, given)
            except Error:
                continue
            ends[:, samples] = intervals(piece, expression, level, method, given)
        return ends
