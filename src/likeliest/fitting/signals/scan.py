"""Which problems are scanned, and the scan of all their samples."""

from functools import lru_cache, partial

import numpy as np

from ...errors import FitError
from ...likelihood import Likelihood, remembered
from ...model import Model
from ..climbs import Climbs
from ..problem import Problem
from ..request import Request
from ..smoothing import ascend
from .anatomy.reader import free_in, signal_in, signal_of, winding
from .knobs import unsearchable
from .levels import Levels, split_of
from .records import grouped
from .search import search
from .strong import climb_strong_signal
from .tones.limits import judge_near_limits
from .tones.lone import climb_lone_tone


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


@lru_cache(maxsize=256)
def _covered(model: Model, is_free: bytes) -> np.ndarray:
    """For each parameter, whether a scan tries its whole range."""
    signal = signal_of(model, is_free)
    flags = signal.covered.copy() if signal else np.zeros(len(is_free), bool)
    if split := split_of(model, is_free):
        flags[split.places[:, split.signal.covered]] = True
    return flags


@lru_cache(maxsize=256)
def _kept(request: Request, ignore_starts: bool) -> np.ndarray:
    return request.has_start & (not ignore_starts)


def scan(problem: Problem, ignore_starts: bool = False) -> Climbs:
    """Climb from every frequency and location that may hold the highest maximum.

    One that has a start keeps it, unless that leads to no maximum.
    """
    climbs = climb_lone_tone(problem) or climb_strong_signal(
        problem, partial(scan, ignore_starts=ignore_starts)
    )
    if climbs:
        return climbs
    problem, kept = problem.with_starts(), _kept(problem.request, ignore_starts)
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
