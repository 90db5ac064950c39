"""Samples that share their covariates, as arrays with one sample to a row."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import copy
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from ...expression import Expr, column, substitute, walk
from ...expression.tree import COLUMN
from ...kernel import Floats, evaluate
from ...likelihood import Likelihood, remembered
from ...model import Model
from ...model.leaves import Codes, has_unknowns, is_factor, is_unknown
from ...special.complex import IMAGINARY_UNIT, real_and_imaginary
from ..problem import Problem
from .anatomy.signal import Signal
from .tones.fourier import Sampling

Kept = TypeVar("Kept")
Memory = dict[Hashable, Any]
#: Samples are scanned in groups of about this many rows, which stay in the processor's cache.
_GROUP_ROWS = 1 << 15
#: How many gaps are averaged, so that two rows which are close by chance make no crowd.
_NEIGHBOURS = 6
_ALONE = np.zeros(1, int)
#: A fit asks for its memory several times, and finding it means reading every covariate.
_latest: tuple[Callable[[], Problem | None], Memory] = (lambda: None), {}


def memory_of(problem: Problem) -> Memory:
    """Shared by all problems whose first sample has these covariates, bounds and starts."""
    global _latest
    if problem.rows.spans.item(1) - problem.rows.spans.item(0) > _GROUP_ROWS:
        return {}
    asker, memory = _latest
    if asker() is not problem:
        _latest = weakref.ref(problem), (memory := _looked_up(problem))
    return memory


def _looked_up(problem: Problem) -> Memory:
    first, last = problem.rows.spans[0].tolist()
    given = problem.lower[0], problem.upper[0], problem.request.values
    design = [x.tobytes() for x in (*given, *(x[first:last] for x in _design(problem)))]
    return _memory(problem.model, *design)


class Records:
    def __init__(self, problem: Problem, signal: Signal, memory: Memory | None = None) -> None:
        self.problem, self.signal, self.model = problem, signal, signal.model
        self._first, self._last = problem.rows.spans[0].tolist()
        self.size = self._last - self._first
        #: Whether it is one sample, too long for anything to be remembered after the fit.
        self.is_long = self.size > _GROUP_ROWS
        self._memory = memory_of(problem) if memory is None else memory
        self._given: dict[Expr, Floats] = {}

    def remember(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        """For what depends on the covariates and the bounds alone. It outlasts the fit."""
        if key not in self._memory:
            self._memory[key] = make()
        return self._memory[key]

    def keep_for_now(self) -> None:
        """What is remembered from here on is too large to outlast the fit."""
        self._memory = dict(self._memory)

    def with_rows(self, columns: dict[Expr, Floats]) -> Records:
        """On which to evaluate formulas of these columns alone."""
        other = copy(self)
        other._given, other.size, other._memory = columns, len(next(iter(columns.values()))), {}
        return other

    def covariate(self, formula: Expr) -> Floats:
        # What outlasts the fit must not share the caller's array.
        copied = None if self.is_long else True
        return self.remember(formula, lambda: np.array(self.evaluate(formula)[0], copy=copied))

    def sampling(self, axis: Expr) -> Sampling:
        return self.remember((Sampling, axis), lambda: Sampling.of(self.covariate(axis)))

    def gaps(self, axis: Expr) -> tuple[Floats, Floats]:
        """Rising places on an axis, and the mean gap between the few rows around each."""
        return self.remember(("gaps", axis), lambda: _local_gaps(self.covariate(axis)))

    @property
    def frequencies(self) -> Floats | None:
        weights = self.problem.weights
        return None if weights is None else weights[self._first : self._last]

    def evaluate(self, formula: Expr, theta: Floats | None = None) -> np.ndarray:
        """A row for each sample or each row of `theta`, or one if they make no difference."""
        if formula.op is COLUMN and not is_factor(formula):
            return self._column(formula)
        # One point's parameters stay numbers, which spares the kernel a column for each.
        parts, leaves = _by_row(formula, theta is not None and len(theta) > 1)
        inputs = {key: self._leaf(leaf, theta) for key, leaf in leaves.items()}
        values: Sequence[Floats] | Floats
        if all(part.op is COLUMN and inputs[part].shape[1] == self.size for part in parts):
            values = [inputs[part] for part in parts]
        else:
            numbers = {key: value.item() for key, value in inputs.items() if not key.per_row}
            values = evaluate(parts, inputs | numbers)
            if values.shape[2:] != (self.size,):
                values = values.reshape(len(parts), -1, 1).repeat(self.size, axis=2)
        return values[0] if len(parts) == 1 else _complex(*values)

    def codes(self, factor: Expr) -> np.ndarray:
        codes = self.problem.values.column(Codes(factor.value.column))
        return codes[self._first : self._last].astype(int)

    def _leaf(self, leaf: Expr, theta: Floats | None) -> Floats:
        if not is_unknown(leaf):
            return self._column(leaf)
        assert theta is not None
        position = self.model.positions[leaf]
        return theta[:, position + self.codes(leaf)] if leaf.per_row else theta[:, position, None]

    def _column(self, leaf: Expr) -> Floats:
        if self._given:
            return self._given[leaf][None]
        values = _values(self.problem, leaf)
        if self.problem.count == 1 or leaf in _covariates(self.model):
            return values[None, self._first : self._last]
        return values[self.problem.rows.spans[:, :1] + np.arange(self.size)]


def grouped(problem: Problem, signal: Signal) -> Iterator[tuple[np.ndarray, Records]]:
    """The samples, by their covariates, weights and fixed values."""
    if problem.count == 1:
        yield _ALONE, Records(problem, signal)
        return
    columns, spans = _design(problem), problem.rows.spans.tolist()
    groups: dict[bytes, list[int]] = {}
    held = problem.lower[:, ~signal.is_free]
    for sample, (first, last) in enumerate(spans):
        key = b"".join([held[sample].tobytes(), *(x[first:last].tobytes() for x in columns)])
        groups.setdefault(key, []).append(sample)
    for members in groups.values():
        first, last = spans[members[0]]
        most = 1 + _GROUP_ROWS // (last - first)
        for start in range(0, len(members), most):
            samples = np.array(members[start : start + most])
            part = problem if len(samples) == problem.count else problem.select(samples)
            yield samples, Records(part, signal)


def _design(problem: Problem) -> list[Floats]:
    columns = [_values(problem, leaf) for leaf in _covariates(problem.model)]
    return columns if problem.weights is None else [*columns, problem.weights]


def _local_gaps(values: Floats) -> tuple[Floats, Floats]:
    distinct = np.unique(values)
    if not (count := min(_NEIGHBOURS, len(distinct) - 1)):
        return distinct, np.ones(1)
    low, high = distinct[:-count], distinct[count:]
    return (low + high) / 2, (high - low) / count


def _complex(real: Floats, imaginary: Floats) -> np.ndarray:
    values = real.astype(complex)
    values.imag = imaginary
    return values


def _values(problem: Problem, leaf: Expr) -> Floats:
    if (place := _places(problem.likelihood).get(leaf)) is not None:
        return problem.rows.columns[place]
    return problem.values.column(Codes(leaf.value.column) if is_factor(leaf) else leaf.value)


@remembered
def _places(likelihood: Likelihood) -> dict[Expr, int]:
    """The columns that a problem's rows already hold."""
    return {leaf: k for k, leaf in enumerate(likelihood.columns) if not is_factor(leaf)}


@lru_cache(maxsize=8)
def _memory(*key: Hashable) -> Memory:
    return {}


@lru_cache(maxsize=256)
def _covariates(model: Model) -> Sequence[Expr]:
    arguments = [argument.value for argument in model.distribution.arguments]
    return [node for node in walk(arguments) if node.op is COLUMN]


@lru_cache(maxsize=1024)
def _by_row(formula: Expr, has_many_points: bool) -> tuple[list[Expr], dict[Expr, Expr]]:
    """Its real parts with the parameters that vary as columns, and the leaf behind each input."""
    parts = real_and_imaginary(formula) if IMAGINARY_UNIT in formula.inputs else [formula]
    inputs = formula.inputs - {IMAGINARY_UNIT}
    varying = (x for x in inputs if has_unknowns(x) and (has_many_points or x.per_row))
    columns = {leaf: column(("parameter", leaf.value)) for leaf in varying}
    return substitute(parts, columns), {columns.get(leaf, leaf): leaf for leaf in inputs}
