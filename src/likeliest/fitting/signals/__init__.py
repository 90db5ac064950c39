"""The global search for models with tones, peaks or steps, whose likelihoods have many maxima."""

from functools import lru_cache

import numpy as np

from ...likelihood import Likelihood
from ..climbs import Climbs
from ..problem import Problem
from ..request import Request
from ..smoothing import ascend
from ..solutions import Solutions
from .anatomy import Signal, signal_of
from .limits import approached
from .records import grouped
from .search import search
from .twins import Twins

__all__ = ["edge", "scan", "scanned", "settle"]


@lru_cache(maxsize=256)
def scanned(likelihood: Likelihood, request: Request, ignore_starts: bool = False) -> bool:
    """Whether the model has tones or pulses, and something that shapes it has no start."""
    if not likelihood.is_curved:
        return False
    signal = signal_of(likelihood.model, (~request.is_fixed).tobytes())
    unknown = ~request.is_fixed if ignore_starts else request.is_unknown
    return bool(signal and ((signal.sought | likelihood.nonlinear) & unknown).any())


@lru_cache(maxsize=256)
def _kept(request: Request, ignore_starts: bool) -> np.ndarray:
    return request.has_start & (not ignore_starts)


def _signal(problem: Problem) -> Signal | None:
    if not problem.likelihood.is_curved:
        return None
    return signal_of(problem.model, (problem.lower[0] < problem.upper[0]).tobytes())


def scan(problem: Problem, ignore_starts: bool = False) -> Climbs:
    """Climb from every frequency and location that may hold the highest maximum.

    One that has a start keeps it, unless that leads to no maximum.
    """
    problem, signal = problem.with_starts(), _signal(problem)
    if signal is None:
        return ascend(problem)
    kept = _kept(problem.request, ignore_starts)
    with np.errstate(all="ignore"):
        found = [(x, search(records, kept)) for x, records in grouped(problem, signal)]
    climbs = found[0][1]
    if len(found) > 1:
        order = np.concatenate([samples for samples, _ in found]).argsort()
        climbs = Climbs(np.concatenate([x.table for _, x in found])[order], climbs.width)
    if np.count_nonzero(kept) and len(lost := np.flatnonzero(~climbs.found)):
        climbs.absorb(scan(problem.select(lost), ignore_starts=True), lost)
    return climbs


def settle(solutions: Solutions) -> None:
    """Among equal maxima, report the one nearest the user's start, or else the usual one."""
    if signal := _signal(solutions.problem):
        with np.errstate(all="ignore"):
            for samples, records in grouped(solutions.problem, signal):
                Twins(solutions, samples, records).settle()


def edge(problem: Problem, climbs: Climbs) -> Solutions | None:
    """The suprema that strays were heading for. Other samples have a log-likelihood of -inf."""
    signal = _signal(problem)
    if signal is None or not signal.tones:
        return None
    solutions = Solutions.blank(problem)
    solutions.loglik[:] = -np.inf
    with np.errstate(all="ignore"):
        for sample in np.flatnonzero(climbs.stray_loglik > -np.inf).tolist():
            ((_, records),) = grouped(problem.select([sample]), signal)
            solutions.put([sample], approached(records, climbs.stray[sample], scan))
    return solutions
