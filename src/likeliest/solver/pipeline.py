"""Compiled kernels joined into one, with nothing more to compile."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Self

import numpy as np

from ..kernel import KERNEL, Floats, address, relay
from .rows import Indices, Kernel, Rows

#: So many points are run from Python, which needs no solver to be loaded.
_FEW = 4


class _Step(NamedTuple):
    """Calls a kernel on what lies at `source`."""

    entry: int
    context: int
    source: int
    target: int


class Pipeline:
    """A kernel that calls others in turn."""

    context: int
    sorted_width = 0

    def __init__(self, inputs: int, outputs: int) -> None:
        self.inputs, self.outputs, self.entry = inputs, outputs, relay.entry()
        self.stages: list[int] = []
        self.finish: int | None = None
        self.combinations: list[Indices] = []
        self.input_places = relay.places(relay.INPUTS, 0, inputs)
        self.output_places = relay.places(relay.OUTPUTS, 0, outputs)
        self._steps: list[_Step] = []
        self._kernels: list[Kernel] = []  # they own their contexts
        self._run = KERNEL(self.entry)
        #: The scratch that holds results, and all of it.
        self._kept = self._size = 0

    def call(self, kernel: Kernel, sources: Sequence[int], targets: range | None = None) -> range:
        """Call a kernel on the numbers at these places, and return those of its results."""
        if targets is None:
            targets = relay.places(relay.SCRATCH, self._kept, kernel.outputs)
            self._kept += kernel.outputs
        if not isinstance(sources, range):
            sources, scattered = relay.places(relay.SCRATCH, self._kept, len(sources)), sources
            self.copy(scattered, sources)
        self._size = max(self._size, self._kept + len(sources))
        self._steps.append(_Step(kernel.entry, kernel.context, sources.start, targets.start))
        self._kernels.append(kernel)
        return targets

    def copy(self, sources: Sequence[int], targets: Sequence[int]) -> None:
        self._steps += (_Step(relay.COPY, 0, *pair) for pair in zip(sources, targets, strict=True))

    @contextmanager
    def repeated_while(self, place: int) -> Iterator[None]:
        """The steps that are added inside run again until the number at this place is 0."""
        first = len(self._steps)
        yield
        self._steps.append(_Step(relay.JUMP, 0, place, first))

    def seal(self) -> Self:
        """Make it ready to run, once all the steps are in."""
        self._table = np.append([self._size, len(self._steps)], self._steps).astype(np.int64)
        self.context = address(self._table)
        return self

    def __call__(self, points: Floats) -> Floats:
        """The outputs for each row of inputs, if no step reads any data."""
        if len(points) > _FEW:
            return Rows.none(len(points)).run(self, points)
        points, out = np.ascontiguousarray(points, float), np.empty((len(points), self.outputs))
        run, context, given, found = self._run, self.context, address(points), address(out)
        for k in range(len(points)):
            run(
                context, given + 8 * k * self.inputs, None, 0, 0, found + 8 * k * self.outputs, None
            )
        return out
