"""The global search for models with tones, peaks or steps, whose likelihoods have many maxima."""

from functools import lru_cache

import numpy as np

from ...errors import FitError
from ...likelihood import Likelihood, remembered
from ...model import Model
from ..climbs import Climbs
from ..problem import Problem
from ..request import Request
from ..smoothing import ascend
from ..solutions import Solutions
from .anatomy.reader import free_in, signal_in, signal_of, winding
from .knobs import unsearchable
from .levels import Levels, split_of
from .pulses.failures import collapse, spread_out, within_record
from .records import grouped
from .search import search
from .tones.limits import approached, judge_near_limits
from .tones.lone import climb_lone_tone, is_as_reported
from .twins import Twins

__all__ = [
    "beyond_search",
    "collapse",
    "edge",
    "scan",
    "scanned",
    "settle",
    "spread_out",
    "within_record",
]


@remembered
def scanned(likelihood: Likelihood, request: Request, ignore_starts: bool = False) -> bool:
    """Whether the model has tones or pulses, and something that shapes it has no start."""
    if not likelihood.is_curved:
        return False
    model, is_free = likelihood.model, (~request.is_fixed).tobytes()
    unknown = ~request.is_fixed if ignore_starts else request.is_unknown
    if not (signal_of(model, is_free) or split_of(model, is_free)):
        return False
    return bool(((_covered(model, is_free) | likelihood.nonlinear) & unknown).any())


def beyond_search(problem: Problem) -> FitError | None:
    """A parameter that gives the likelihood many maxima, with neither a scan nor a start."""
    return _beyond_search(problem.model, problem.request, free_in(problem))


@lru_cache(maxsize=256)
def _beyond_search(model: Model, request: Request, is_free: bytes) -> FitError | None:
    missed = winding(model) & request.is_unknown & np.frombuffer(is_free, bool)
    names = [model.names[k] for k in np.flatnonzero(missed & ~_covered(model, is_free))]
    why = "the likelihood has many maxima, and no scan covers this form of a periodic term"
    return unsearchable(names, why) if names else None


def _covered(model: Model, is_free: bytes) -> np.ndarray:
    signal = signal_of(model, is_free)
    covered = signal.covered.copy() if signal else np.zeros(len(is_free), bool)
    if split := split_of(model, is_free):
        covered[split.places[:, split.signal.covered]] = True
    return covered


@lru_cache(maxsize=256)
def _kept(request: Request, ignore_starts: bool) -> np.ndarray:
    return request.has_start & (not ignore_starts)


def scan(problem: Problem, ignore_starts: bool = False) -> Climbs:
    """Climb from every frequency and location that may hold the highest maximum.

    One that has a start keeps it, unless that leads to no maximum.
    """
    problem, kept = problem.with_starts(), _kept(problem.request, ignore_starts)
    if climbs := climb_lone_tone(problem):
        return climbs
    climbs = _scan_all_rows(problem, kept)
    if problem.model.factors and (split := split_of(problem.model, free_in(problem))):
        for sample in range(problem.count):
            levels = Levels(problem.alone(sample).with_starts(), split, kept, scan)
            found = levels.search()  # its signs and phases are the usual ones, so it wins a tie
            found.absorb(climbs.select([sample]))
            climbs.table[sample] = found.table[0]
    if np.count_nonzero(kept) and len(lost := np.flatnonzero(~climbs.found)):
        climbs.absorb(scan(problem.select(lost), ignore_starts=True), lost)
    return climbs


def _scan_all_rows(problem: Problem, kept: np.ndarray) -> Climbs:
    if (signal := signal_in(problem)) is None:
        return ascend(problem)
    with np.errstate(all="ignore"):
        found = []
        for samples, records in grouped(problem, signal):
            found.append((samples, climbs := search(records, kept)))
            judge_near_limits(records, climbs, scan)
    if len(found) == 1:
        return found[0][1]
    order = np.concatenate([samples for samples, _ in found]).argsort()
    return Climbs(np.concatenate([x.table for _, x in found])[order], problem.likelihood.width)


def settle(solutions: Solutions) -> None:
    """Among equal maxima, report the one nearest the user's start, or else the usual one."""
    problem = solutions.problem
    if not problem.likelihood.is_curved or is_as_reported(problem, solutions.theta):
        return
    if (signal := signal_in(problem)) is None:
        return
    # A pulse has a twin only in the sign of its width.
    is_negative = np.fmin(solutions.theta, problem.request.values) < 0
    if signal.tones or np.count_nonzero(is_negative & signal.is_width):
        with np.errstate(all="ignore"):
            for samples, records in grouped(problem, signal):
                Twins(solutions, samples, records).settle()


def edge(problem: Problem, climbs: Climbs) -> Solutions | None:
    """The suprema that strays were heading for. Other samples have a log-likelihood of -inf."""
    signal = signal_in(problem)
    if signal is None or not signal.tones:
        return None
    solutions = Solutions.blank(problem)
    solutions.loglik[:] = -np.inf
    with np.errstate(all="ignore"):
        for sample in np.flatnonzero(climbs.stray_loglik > -np.inf).tolist():
            ((_, records),) = grouped(problem.select([sample]), signal)
            solutions.put([sample], approached(records, climbs.stray[sample], scan))
    return solutions
