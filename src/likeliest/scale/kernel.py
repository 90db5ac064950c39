"""A likelihood's kernel that sums over partitions, in the place of one that sums over rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from ..data.partitions import CHANGED, Partitions
from ..errors import DataError
from ..fitting.problem import Turn
from ..kernel import Floats
from ..solver import Indices, Kernel, Rows
from ..solver.callbacks import PythonKernel
from . import tasks
from .recipe import Recipe

#: How many numbers of past results are kept, lest the same point cost a second pass.
_MOST_REMEMBERED = 1 << 16


class PartitionedKernel(PythonKernel):
    """It ignores the columns that it is handed, so no caller can get the sums of a subsample."""

    sorted_width = 0

    def __init__(
        self, source: Partitions, recipe: Recipe, lengths: list[int],
        surveys: Sequence[Floats | None], turns: Sequence[Turn] = (),
    ) -> None:  # fmt: skip
        likelihood = recipe.likelihood
        self._source, self._recipe, self._own = source, recipe, likelihood.kernel
        self._turns = turns
        # The parameters, `EXACT` and a kink's softness are common to the partitions.
        self._common = likelihood.width + 1 + likelihood.is_kinked
        own = slice(likelihood.is_kinked, len(likelihood.statistics))
        statistics = [None if each is None else each[own] for each in surveys]
        self._items = list(zip(lengths, statistics, strict=True))
        self._statistics = np.array([each for each in statistics if each is not None])
        self._remembered: dict[bytes, Floats] = {}
        self._lock = Lock()

        super().__init__(lambda point: self(point[None]), self._common)
        self.inputs, self.outputs, self.context = self._own.inputs, self._own.outputs, 0
        self.stages = [self.entry] if self._own.stages else []
        self.finish: int | None = None
        self.combinations: list[Indices] = []

    def __call__(self, inputs: Floats) -> Floats:
        """The outputs for each row of inputs, in one pass at most."""
        points = np.ascontiguousarray(inputs[:, : self._common])
        if not self.stages:
            return np.array([self._from_statistics(each) for each in points])
        keys, known = [each.tobytes() for each in points], self._remembered
        with self._lock:
            if len(known) * self.outputs > _MOST_REMEMBERED:
                known.clear()
            if new := {key: k for k, key in enumerate(keys) if key not in known}:
                known.update(zip(new, self._from_rows(points[list(new.values())]), strict=True))
            return np.array([known[key] for key in keys])

    def _from_statistics(self, point: Floats) -> Floats:
        count = len(self._statistics)
        inputs = np.column_stack([np.tile(point, (count, 1)), self._statistics])
        return _total(Rows.none(count).run(self._own, inputs))

    def _from_rows(self, points: Floats) -> Floats:
        work = partial(tasks.jets, self._recipe, self._turns, points)
        parts = self._source.map(work, self._recipe.names, self._items)
        if len(parts) != len(self._items):
            raise DataError(CHANGED)
        return _total(np.array([each for each in parts if each is not None]))


def _total(parts: Floats) -> Floats:
    """In the order of the partitions, whichever finished first."""
    with np.errstate(all="ignore"):
        return parts.sum(axis=0)


class ExcerptRows(Rows):
    """The rows of a subsample. Programs that make starts read them; the likelihood does not."""

    def __init__(self, columns: Sequence[Floats], spans: Indices) -> None:
        super().__init__(columns, spans)
        self.is_long = self.count == 1

    def select(self, samples: NDArray[np.integer] | slice) -> Rows:
        return ExcerptRows(self.columns, np.ascontiguousarray(self.spans[samples]))

    def run(self, kernel: Kernel, inputs: Floats) -> Floats:
        if isinstance(kernel, PartitionedKernel):
            return kernel(np.broadcast_to(inputs, (self.count, kernel.inputs)))
        return Rows(self.columns, self.spans).run(kernel, inputs)

    def _solve_with(self, kernel: Kernel, solve: Callable[[int], None]) -> None:
        solve(kernel.entry)
