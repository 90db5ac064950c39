"""Compiled kernels joined into one, with nothing more to compile."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from ..kernel import KERNEL, Floats, address, machine
from ..solver import Indices, Kernel, Rows

#: So many points are run from Python, which needs no solver to be loaded.
_FEW = 4
# A place is 4 times an index into the inputs, the outputs or the scratch, plus which of those.
_INPUTS, _OUTPUTS, _SCRATCH = range(3)
# In the place of a kernel's entry: copy a number; or if it is not 0, go to the step at the target.
_COPY, _JUMP = range(2)
# The context is the size of the scratch, the number of steps, and the steps.
_INTERPRETER = """
define void @run(ptr %context, ptr %inputs, ptr %columns, i64 %first, i64 %last, ptr %out,
                 ptr %memo) {
begin:
  %size = load i64, ptr %context
  %scratch = alloca double, i64 %size
  %at_count = getelementptr i64, ptr %context, i64 1
  %count = load i64, ptr %at_count
  %steps = getelementptr i64, ptr %context, i64 2
  br label %test
test:
  %k = phi i64 [0, %begin], [%following, %copy], [%following, %call], [%chosen, %jump]
  %more = icmp slt i64 %k, %count
  br i1 %more, label %read, label %end
read:
  %following = add i64 %k, 1
  %at_step = getelementptr {ptr, ptr, i64, i64}, ptr %steps, i64 %k
  %step = load {ptr, ptr, i64, i64}, ptr %at_step
  %entry = extractvalue {ptr, ptr, i64, i64} %step, 0
  %own = extractvalue {ptr, ptr, i64, i64} %step, 1
  %from = extractvalue {ptr, ptr, i64, i64} %step, 2
  %to = extractvalue {ptr, ptr, i64, i64} %step, 3
  %source = call ptr @locate(i64 %from, ptr %inputs, ptr %out, ptr %scratch)
  %target = call ptr @locate(i64 %to, ptr %inputs, ptr %out, ptr %scratch)
  %kind = ptrtoint ptr %entry to i64
  switch i64 %kind, label %call [i64 0, label %copy  i64 1, label %jump]
jump:
  %flag = load double, ptr %source
  %is_set = fcmp one double %flag, 0.0
  %chosen = select i1 %is_set, i64 %to, i64 %following
  br label %test
copy:
  %number = load double, ptr %source
  store double %number, ptr %target
  br label %test
call:
  call void %entry(ptr %own, ptr %source, ptr %columns, i64 %first, i64 %last, ptr %target,
                   ptr %memo)
  br label %test
end:
  ret void
}

define ptr @locate(i64 %place, ptr %inputs, ptr %out, ptr %scratch) {
  %which = and i64 %place, 3
  %index = lshr i64 %place, 2
  %is_input = icmp eq i64 %which, 0
  %is_output = icmp eq i64 %which, 1
  %written = select i1 %is_output, ptr %out, ptr %scratch
  %start = select i1 %is_input, ptr %inputs, ptr %written
  %found = getelementptr double, ptr %start, i64 %index
  ret ptr %found
}
"""


class _Step(NamedTuple):
    """Calls a kernel on what lies at `source`."""

    entry: int
    context: int
    source: int
    target: int


class Pipeline:
    """A kernel that calls others in turn."""

    context: int

    def __init__(self, inputs: int, outputs: int) -> None:
        self.inputs, self.outputs, self.entry = inputs, outputs, _interpreter()
        self.stages: list[int] = []
        self.finish: int | None = None
        self.combinations: list[Indices] = []
        self.input_places = _places(_INPUTS, 0, inputs)
        self.output_places = _places(_OUTPUTS, 0, outputs)
        self._steps: list[_Step] = []
        self._kernels: list[Kernel] = []  # they own their contexts
        self._run = KERNEL(self.entry)
        #: The scratch that holds results, and all of it.
        self._kept = self._size = 0

    def call(self, kernel: Kernel, sources: Sequence[int], targets: range | None = None) -> range:
        """Call a kernel on the numbers at these places, and return those of its results."""
        if targets is None:
            targets = _places(_SCRATCH, self._kept, kernel.outputs)
            self._kept += kernel.outputs
        if not isinstance(sources, range):
            sources, scattered = _places(_SCRATCH, self._kept, len(sources)), sources
            self.copy(scattered, sources)
        self._size = max(self._size, self._kept + len(sources))
        self._steps.append(_Step(kernel.entry, kernel.context, sources.start, targets.start))
        self._kernels.append(kernel)
        return targets

    def copy(self, sources: Sequence[int], targets: Sequence[int]) -> None:
        self._steps += (_Step(_COPY, 0, *pair) for pair in zip(sources, targets, strict=True))

    @contextmanager
    def repeated_while(self, place: int) -> Iterator[None]:
        """The steps that are added inside run again until the number at this place is 0."""
        first = len(self._steps)
        yield
        self._steps.append(_Step(_JUMP, 0, place, first))

    def seal(self) -> Self:
        """Make it ready to run, once all the steps are in."""
        self._table = np.append([self._size, len(self._steps)], self._steps).astype(np.int64)
        self.context = address(self._table)
        return self

    def __call__(self, points: Floats) -> Floats:
        """The outputs for each row of inputs, if no step reads any data."""
        if len(points) > _FEW:
            return Rows([], np.zeros((len(points), 2), np.int64)).run(self, points)
        points, out = np.ascontiguousarray(points, float), np.empty((len(points), self.outputs))
        run, context, given, found = self._run, self.context, address(points), address(out)
        for k in range(len(points)):
            run(
                context, given + 8 * k * self.inputs, None, 0, 0, found + 8 * k * self.outputs, None
            )
        return out


def _places(which: int, first: int, count: int) -> range:
    return range(4 * first + which, 4 * (first + count) + which, 4)


@cache
def _interpreter() -> int:
    return machine.load(_INTERPRETER, ["run"], lambda: [_INTERPRETER])[0]
