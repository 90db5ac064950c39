"""The rows that kernels run on: one sample or many, and the calls into the solver."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ..kernel import KERNEL, Floats, address, pointers
from .callbacks import through_python
from .compiled import batch_loops
from .native.layout import ESTIMATES
from .threads import available, in_parallel, stop_if_abandoned

Indices = NDArray[np.int64]

#: A sample with more rows than this is summed in blocks, on threads.
LONG = 1 << 15
_BLOCK = 1 << 14
#: The most numbers that a climb on a long sample keeps from pass to pass: 32 MB.
_LARGEST_MEMO = 1 << 22
#: The last climb's room for them. New pages can cost more than a memo saves.
_spare_room: list[Floats] = []


class Kernel(Protocol):
    """Compiled code that reduces rows: a `Program`, or a wide likelihood."""

    inputs: int
    outputs: int
    context: int
    #: The addresses of the whole, of each pass over the rows, and of the last step, if any.
    entry: int
    stages: list[int]
    finish: int | None
    #: For each pass, how each of its results combines across blocks: 0 adds, ∓1 keep an extreme.
    combinations: list[Indices]

    @property
    def sorted_width(self) -> int:
        """If its first pass sorts the rows by kind: the numbers a memo takes for each. Else 0."""


class Rows:
    """Samples laid end to end in float64 columns. Each span is one's first row and its end."""

    def __init__(self, columns: Sequence[Floats], spans: Indices) -> None:
        self.columns, self.spans = columns, spans
        self._table = pointers(columns)
        self.count = len(spans)
        #: The number of rows of a lone sample; 0 if there are several.
        self.length: int = spans.item(1) - spans.item(0) if self.count == 1 else 0
        self.is_long = self.length > LONG

    @staticmethod
    def none(count: int) -> Rows:
        """So many samples with no rows, on which to run a kernel that reads no data."""
        return Rows([], np.zeros((count, 2), np.int64))

    @property
    def sizes(self) -> Indices:
        return self.spans[:, 1] - self.spans[:, 0]

    def select(self, samples: NDArray[np.integer] | slice) -> Rows:
        """Some of the samples, in any order and as often as wanted. No data is copied."""
        return Rows(self.columns, np.ascontiguousarray(self.spans[samples]))

    def run(self, kernel: Kernel, inputs: Floats) -> Floats:
        """The kernel's outputs for each sample, given one row of inputs each, or one for all."""
        inputs = np.ascontiguousarray(inputs, float)
        if self.is_long and kernel.stages:
            return self._in_stages(kernel, None)(inputs.ravel())[None]
        out = np.empty((self.count, kernel.outputs))
        self._each(batch_loops()[0], kernel.entry, kernel.context, self.spans, inputs, out, 0)
        return out

    def climb(
        self, kernel: Kernel, briefs: Floats, settings: Floats, width: int,
        earlier: Floats | None = None,
    ) -> Floats:  # fmt: skip
        """Maximise the kernel on each sample. `native.layout` describes the arrays.

        The results of `earlier` climbs stand unless these beat them.
        """
        size = ESTIMATES + 2 * width + width * (width + 1) // 2
        results = np.zeros((self.count, size)) if earlier is None else earlier.copy()

        def solve(entry: int) -> None:
            loop, extra = batch_loops()[1], address(settings)
            self._each(loop, entry, kernel.context, self.spans, briefs, results, extra)

        self._solve_with(kernel, solve)
        return results

    def _solve_with(self, kernel: Kernel, solve: Callable[[int], None]) -> None:
        """Hand the solver the address at which to evaluate the kernel."""
        if self.is_long and kernel.stages:
            room = _take_room() if kernel.sorted_width else None
            through_python(self._in_stages(kernel, room), kernel.inputs, solve)
            if room is not None:
                _spare_room[:] = [room]
        else:
            solve(kernel.entry)

    def _pass(self, kernel: Kernel, stage: int, room: Floats | None) -> Callable[[Floats], Floats]:
        """One pass over a long sample. Fixed blocks are combined in order."""
        (first, last), how = self.spans[0], kernel.combinations[stage]
        # Many results call for few blocks, since each block keeps its own.
        size, count = max(_BLOCK, (last - first) * len(how) >> 22), len(how)
        edges = np.append(np.arange(first, last, size), last)
        blocks = np.stack([edges[:-1], edges[1:]], axis=1)
        memo = 0 if room is None else 64 + kernel.sorted_width * size
        if room is None or (cells := len(blocks) * (count + memo)) > len(room):
            memo, parts = 0, np.empty((len(blocks), count))
        else:
            parts = room[:cells].reshape(len(blocks), -1)
            parts.view(np.int64)[:, count : count + 2] = memo, 0  # as `kernel.sweeps` lays it out
        loop, entry = batch_loops()[0], kernel.stages[stage]

        def run(registers: Floats) -> Floats:
            self._each(loop, entry, kernel.context, blocks, registers, parts, memo and count)
            return combine(parts[:, :count], how)

        return run

    def _in_stages(self, kernel: Kernel, room: Floats | None) -> Callable[[Floats], Floats]:
        passes = [self._pass(kernel, k, None if k else room) for k in range(len(kernel.stages))]

        def run(registers: Floats) -> Floats:
            for each in passes:
                results = each(registers)
                registers = np.concatenate([registers, results])
            if kernel.finish is None:
                return results
            out, finish = np.empty(kernel.outputs), KERNEL(kernel.finish)
            finish(kernel.context, address(registers), None, 0, 0, address(out), None)
            return out

        return run

    def _each(
        self, loop: Callable[..., None], entry: int, context: int, spans: Indices,
        inputs: Floats, out: Floats, extra: int,
    ) -> None:  # fmt: skip
        stop_if_abandoned()
        stride, size, count = inputs.shape[1] if inputs.ndim == 2 else 0, out.shape[1], len(spans)
        at_spans, at_inputs, at_out = address(spans), address(inputs), address(out)
        if count <= 1 or (rows := int((spans[:, 1] - spans[:, 0]).sum())) <= LONG:
            table = self._table
            return loop(
                entry, context, table, at_spans, count, at_inputs, stride, at_out, size, extra
            )

        def part(first: int, length: int) -> None:
            stop_if_abandoned()
            given, target = at_inputs + 8 * first * stride, at_out + 8 * first * size
            own = at_spans + 16 * first
            loop(entry, context, self._table, own, length, given, stride, target, size, extra)

        # A share for each thread, unless that would keep Ctrl-C waiting.
        step = -(-count // max(available(), rows >> (22 if loop is batch_loops()[0] else 16)))
        in_parallel(lambda first: part(first, min(step, count - first)), range(0, count, step))
        return None


def _take_room() -> Floats:
    try:
        return _spare_room.pop()
    except IndexError:  # the first climb, or another thread has it
        return np.empty(_LARGEST_MEMO)


def combine(parts: Floats, how: Indices) -> Floats:
    """Reduce the results of blocks, one to a row, to those of all their rows."""
    with np.errstate(all="ignore"):
        sums = parts.sum(axis=0)
    if not how.any():
        return sums
    return np.choose(how + 1, [parts.min(axis=0), sums, parts.max(axis=0)])
