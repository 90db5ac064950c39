"""Samples of a batch that lack some levels of a factor, and so have fewer parameters."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..errors import listing
from ..fitting import Problem, Solutions, Verdict
from ..fitting.climbs import diagonal
from ..fitting.problem import pose
from ..fitting.request import request_for
from ..fitting.solutions import OK
from ..kernel import Floats
from ..likelihood import likelihood_of
from .recipe import Descent, descend, descent


def by_levels(problem: Problem) -> Iterator[tuple[np.ndarray, Problem]]:
    """The samples that have the same levels, under the model that they would have alone."""
    model, everyone = problem.model, np.arange(problem.count)
    if not model.factors or not problem.count:
        yield everyone, problem
        return
    rows, sample_of = _rows_of(problem, everyone), everyone.repeat(problem.rows.sizes)
    flags = []
    for name in model.levels:
        labels, codes = problem.table.levels(name)
        flags.append(np.zeros((problem.count, len(labels) + 1), bool))
        flags[-1][sample_of, codes[rows]] = True
    present = np.hstack([each[:, :-1] for each in flags])
    present[problem.survey[:, -1] != 0] = True  # bad data fails under any model
    patterns, which = np.unique(present, axis=0, return_inverse=True)
    order = np.argsort(which.ravel(), kind="stable")
    groups = np.split(order, np.bincount(which.ravel()).cumsum()[:-1])
    for pattern, samples in zip(patterns, groups, strict=True):
        yield samples, problem.select(samples) if pattern.all() else _narrowed(problem, samples)


def _rows_of(problem: Problem, samples: np.ndarray) -> np.ndarray:
    firsts, sizes = problem.rows.spans[samples, 0], problem.rows.sizes[samples]
    return np.arange(sizes.sum()) + (firsts - (sizes.cumsum() - sizes)).repeat(sizes)


def _narrowed(problem: Problem, samples: np.ndarray) -> Problem:
    wide, asked, rows = problem.model, problem.request, _rows_of(problem, samples)
    table = problem.table.part(rows, relabelled=wide.levels)
    model = replace(wide, levels={name: table.levels(name)[0] for name in wide.levels})
    kept = set(model.names) - set(asked.references)
    start, fixed = (
        {
            x: float(y)
            for x, y, z in zip(wide.names, asked.values, flags, strict=True)
            if z and x in kept
        }
        for flags in (asked.has_start, asked.is_fixed)
    )
    request = replace(request_for(model, start, fixed), weights_name=asked.weights_name)
    weights = None if problem.weights is None else problem.weights[rows]
    ends = problem.rows.sizes[samples].cumsum()
    spans = np.stack([ends - problem.rows.sizes[samples], ends], axis=1)
    return pose(likelihood_of(model, weights is not None), request, table, weights, spans)


@dataclass(frozen=True)
class Outcomes:
    """Solutions as plain values, which can travel, and move to a model with other levels."""

    names: tuple[str, ...]
    theta: Floats
    loglik: Floats
    triangle: Floats
    #: Each verdict but the plain one, the way to its simpler model, and the samples that have it.
    verdicts: list[tuple[Verdict, Descent | None, np.ndarray]]

    @classmethod
    def of(cls, solutions: Solutions, samples: np.ndarray | slice = slice(None)) -> Outcomes:
        model = solutions.problem.model
        arrays = [x[samples] for x in (solutions.theta, solutions.loglik, solutions.triangle)]
        chosen = replace(solutions, verdicts=solutions.verdicts[samples])
        verdicts = [
            (replace(each, limit=None), descent(model, each.limit) if each.limit else None, those)
            for each, those in chosen.by_verdict().items()
            if each is not OK
        ]
        return cls(model.names, arrays[0], arrays[1], arrays[2], verdicts)

    def put(self, solutions: Solutions, samples: np.ndarray) -> None:
        """Fill in some samples of blank solutions. Parameters are matched by name."""
        model = solutions.problem.model
        places = {name: k for k, name in enumerate(model.names)}
        own = np.array([k for k, name in enumerate(self.names) if name in places], int)
        theirs = np.array([places[self.names[k]] for k in own], int)
        solutions.theta[samples[:, None], theirs] = self.theta[:, own]
        solutions.triangle[samples[:, None], _pairs(theirs)] = self.triangle[:, _pairs(own)]
        solutions.loglik[samples] = self.loglik
        for verdict, way, those in self.verdicts:
            limit = None if way is None else descend(model, way)
            solutions.verdicts[samples[those]] = replace(verdict, limit=limit)


def _pairs(positions: np.ndarray) -> np.ndarray:
    """Where each pair of these parameters stands in a packed triangle."""
    one, other = (positions[each] for each in np.tril_indices(len(positions)))
    high = np.maximum(one, other)
    return high * (high + 1) // 2 + np.minimum(one, other)


def with_absences(solutions: Solutions, messages: list[str]) -> list[str]:
    """The messages, with the levels that a sample lacks and the reference that it takes instead."""
    problem = solutions.problem
    if not problem.model.factors:
        return messages
    names = np.array(problem.model.names)
    is_level = np.array([each.leaf.per_row for each in problem.model.parameters])
    absent = np.isnan(solutions.theta) & is_level & np.isfinite(solutions.loglik)[:, None]
    variances = solutions.triangle[:, diagonal(len(names))]
    held = (variances == 0) & (solutions.theta == 0) & is_level & ~problem.request.is_fixed
    for sample in np.flatnonzero(absent.any(axis=1)).tolist():
        messages[sample] += f" No row has the level of {listing(names[absent[sample]].tolist())}."
        pinned = solutions.verdicts[sample].pinned
        if instead := [x for x in names[held[sample]].tolist() if x not in pinned]:
            messages[sample] += f" Held at 0, as this sample's reference: {listing(instead)}."
    return messages
