"""Neighbouring rows, merged. A pulse that is some cells wide fits them as it fits the rows."""

import numpy as np

from ....kernel import Floats, inputs_of
from ..anatomy.components import Pulse
from ..knobs import Knobs
from ..records import Records
from ..residuals import Residuals


class Cells:
    """The rows nearest to each point of a lattice, which has `side` steps along every axis."""

    def __init__(self, knobs: Knobs, pulse: Pulse, root: Floats | None, side: int) -> None:
        records, where = knobs.records, knobs.shares()
        self.side, self._root = side, root
        codes = self._codes(where)
        self._order = None if (codes[1:] >= codes[:-1]).all() else codes.argsort(kind="stable")
        codes = codes if self._order is None else codes[self._order]
        self._firsts = np.append(0, np.flatnonzero(codes[1:] != codes[:-1]) + 1)
        counts = np.diff(self._firsts, append=len(codes))
        #: By axis and cell, as shares of the span.
        self.where = self._summed(where) / counts
        self.root = np.sqrt(counts if root is None else self._summed(root**2))
        self._scale = np.where(self.root > 0, 1 / self.root, 0)
        leaves, axes = inputs_of([pulse.shape])[1], [knob.axis.inputs for knob in knobs.places]
        self._columns = None
        if all({leaf} in axes for leaf in leaves):  # or else the shape differs within a cell
            self._columns = {x: self._summed(records.evaluate(x)[0]) / counts for x in leaves}

    def _codes(self, where: Floats) -> np.ndarray:
        steps = (where * self.side + 0.5).astype(int)
        return steps[0] if len(steps) == 1 else np.ravel_multi_index(steps, self._shape(where))

    def _shape(self, where: Floats) -> tuple[int, ...]:
        return (self.side + 2,) * len(where)

    def _summed(self, values: np.ndarray) -> np.ndarray:
        ordered = values if self._order is None else values.take(self._order, axis=-1)
        return np.add.reduceat(ordered, self._firsts, axis=-1)

    def merged(self, values: np.ndarray) -> np.ndarray:
        """Residuals by cell. They keep the scale of those by row."""
        return self._summed(values if self._root is None else values * self._root) * self._scale

    def standing_for(
        self, records: Records, view: Residuals, merged: np.ndarray
    ) -> tuple[Records, Residuals]:
        """The fewest rows on which a pulse can be scored."""
        if self._columns is None:
            return records, view
        basis = [self.merged(direction) for direction in view.basis]
        return records.with_rows(self._columns), Residuals(merged, self.root, basis, False)

    def hidden(self, values: np.ndarray, merged: np.ndarray) -> Floats:
        """The sum of squares within each cell, beyond what noise gives a quiet one."""
        within = self._summed((values * values.conj()).real) - abs(merged) ** 2
        quiet = within.shape[1] // 4
        return within - np.partition(within, quiet)[:, quiet, None]

    def are_beside(self, where: Floats, marks: Floats) -> np.ndarray:
        """For each place, whether its cell or the next one has a mark."""
        is_marked = np.zeros(self._shape(marks), bool)
        is_marked.flat[self._codes(marks)] = True
        for axis in range(len(marks)):
            is_marked |= np.roll(is_marked, 1, axis) | np.roll(is_marked, -1, axis)
        return is_marked.take(self._codes(where))
