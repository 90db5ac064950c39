"""Signals that differ between the levels of a factor: each level is searched on its own rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...expression import substitute, symbol
from ...kernel import Floats
from ...likelihood import likelihood_of
from ...model import Model
from ...model.leaves import Codes, is_factor
from ..climbs import Climbs
from ..problem import Problem, pose
from ..request import Request
from ..smoothing import ascend
from .anatomy.reader import signal_of
from .anatomy.signal import Signal
from .search import while_rising

#: How many levels, the largest first, propose values for the shared parameters.
_PROPOSERS = 4
_MOST_ROUNDS = 4


class Split(NamedTuple):
    column: str
    #: That of a single level, in a model where the column's factors are plain parameters.
    signal: Signal
    #: By level, where that model's parameters stand in the whole one.
    places: np.ndarray


@lru_cache(maxsize=256)
def split_of(model: Model, is_free: bytes) -> Split | None:
    """By a column whose factors are in a tone or a pulse; if possible, in what is sought."""
    columns = dict.fromkeys(factor.column for factor in model.factors)
    splits = filter(None, (_split(model, is_free, column) for column in columns))
    return max(splits, key=lambda x: len(np.unique(x.places[:, x.signal.sought])), default=None)


def _split(model: Model, is_free: bytes, column: str) -> Split | None:
    factors = [x for x in model.leaves if is_factor(x) and x.value.column == column]
    leaves = {x: symbol(f"{x.value.name}[]") for x in factors}
    distribution = model.distribution.map(lambda formula: substitute([formula], leaves)[0])
    single = replace(model, distribution=distribution, bounds={})
    origins = {new: model.positions[old] for old, new in leaves.items()}
    levels = np.arange(len(model.levels[column]))
    places = np.column_stack(
        [
            origins[x.leaf] + levels
            if x.leaf in origins
            else np.full_like(levels, model.names.index(x.name))
            for x in single.parameters
        ]
    )
    signal = signal_of(single, np.frombuffer(is_free, bool)[places].any(axis=0).tobytes())
    if signal is None or all(x.formula.inputs.isdisjoint(origins) for x in signal.components):
        return None
    return Split(column, signal, places)


class Levels:
    """One sample, and the problem of each level that has rows in it."""

    def __init__(
        self, problem: Problem, split: Split, kept: np.ndarray, solve: Callable[[Problem], Climbs]
    ) -> None:
        self.problem, self.solve, places = problem, solve, split.places
        self.is_shared = np.bincount(places.ravel(), minlength=len(kept)) > 1
        likelihood = likelihood_of(split.signal.model, problem.likelihood.weighted)
        codes = problem.values.column(Codes(split.column)).astype(int)
        rows = np.flatnonzero(problem.counted)
        rows = rows[np.argsort(codes[rows], kind="stable")]
        is_fixed = problem.lower[0] == problem.upper[0]
        given = np.where(is_fixed, problem.lower[0], np.where(kept, problem.request.values, np.nan))
        self.parts = []
        groups = np.split(rows, np.flatnonzero(np.diff(codes[rows])) + 1)
        for group in sorted(groups, key=len, reverse=True):
            own = places[codes[group[0]]]
            weights = None if problem.weights is None else problem.weights[group]
            request = Request(given[own], is_fixed[own])
            part = pose(likelihood, request, problem.table.part(group), weights).with_starts()
            part.lower[:], part.upper[:] = problem.lower[:, own], problem.upper[:, own]
            self.parts.append((own, part))

    def search(self) -> Climbs:
        """Each level alone, then again with the shared parameters that one or all have found."""
        theta, proposals = self.problem.starts[0, 0].copy(), []
        for own, part in self.parts:
            theta[own] = _highest(self.solve(part), theta[own])
            proposals.append(theta.copy())
        starts = np.where(self.is_shared, proposals[:_PROPOSERS], theta)
        climbs = self._climb(starts)
        climbs.absorb(self._climb(np.array([self._given_shared(each) for each in starts])))
        for _ in while_rising(climbs, _MOST_ROUNDS):
            climbs.absorb(self._climb(self._given_shared(_highest(climbs, theta))[None]))
        return climbs

    def _given_shared(self, theta: Floats) -> Floats:
        theta = theta.copy()
        for own, part in self.parts:
            held = part.holding(self.is_shared[own], theta[own])
            theta[own] = _highest(self.solve(held), theta[own])
        return theta

    def _climb(self, starts: Floats) -> Climbs:
        return ascend(self.problem, starts[None], steps=400)


def _highest(climbs: Climbs, otherwise: Floats) -> Floats:
    is_reached = max(climbs.loglik[0], climbs.stray_loglik[0]) > -np.inf
    return climbs.highest[0] if is_reached else otherwise
