"""Least squares at every width and place: the broadest on cells of rows, the rest as needed."""

import math
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from ....kernel import Floats
from ..anatomy.components import Pulse
from ..knobs import Knobs, Rungs
from ..records import Records
from ..residuals import Residuals
from .cells import Cells
from .scores import BUDGET, luck, scores

#: The first lattice has 2**6 cells, and each later one 2**3 times as many.
_FIRST_OCTAVES, _FURTHER_OCTAVES = 6, 3
#: A pulse too narrow for a lattice leaves more than this share of its gain within one cell.
_HIDDEN_SHARE = 1 / 8


class Fits(NamedTuple):
    """The last axis of each runs over the shapes that were tried."""

    #: By parameter.
    points: Floats
    widths: Floats
    #: By axis.
    places: Floats
    #: By sample: the best height, and what it takes from the sum of squares.
    heights: Floats
    gains: Floats


class Ladder:
    def __init__(self, knobs: Knobs, pulse: Pulse, view: Residuals, theta: Floats) -> None:
        self.records, self.knobs, self.pulse = knobs.records, knobs, pulse
        self.view, self.theta = view, theta
        self.found: list[Fits] = []
        #: Tells the places at which narrower widths are still to be tried. At first, all are.
        self.are_wanted: Callable[[Floats], np.ndarray] | None = None

    def fits(self, share: float) -> Fits:
        """All that may explain this share of what the best does, and some more."""
        knobs, widths = self.knobs, self.knobs.ladder
        for octaves in count(_FIRST_OCTAVES, _FURTHER_OCTAVES):
            side = max(16, 1 << math.ceil(octaves / max(len(knobs.places), 1)))
            is_broad = widths * knobs.stride * side >= 1
            if not knobs.places or side >= knobs.finest or is_broad.all():
                rungs = self._rungs(widths, knobs.shares(), self.view.values, self.records.size)
                self._try(rungs, self.records, self.view)
                break
            if is_broad.any() and self._are_enough(widths[is_broad], side, share):
                break
            widths = widths[~is_broad]
        if len(self.found) == 1:
            return self.found[0]
        return Fits(*map(np.hstack, zip(*self.found, strict=True)))

    def _are_enough(self, widths: Floats, side: int, share: float) -> bool:
        """Try these widths on a lattice, and mark where narrower ones could do as well."""
        records, view, key = self.records, self.view, (self.pulse, side, *self.knobs.positions)
        make_cells = partial(Cells, self.knobs, self.pulse, view.root, side)
        cells = records.remember((Cells, key), make_cells) if view.is_steady else make_cells()
        merged = cells.merged(view.values)
        rows, coarse = cells.standing_for(records, view, merged)
        if self.found:
            rungs = self._rungs(widths, cells.where, merged, rows.size)
        else:
            everywhere = partial(self.knobs.rungs, widths, cells.where, merged, BUDGET)
            rungs = records.remember((Rungs, key), everywhere)
        fits = self._try(rungs, rows, coarse)
        best = np.max([each.gains.max(axis=1, keepdims=True) for each in self.found], axis=0)
        bar = best - luck(view, best)
        is_close = (fits.gains >= bar).any(axis=0) & (fits.widths == widths[-1])
        is_hiding = cells.hidden(view.values, merged) >= _HIDDEN_SHARE * share * bar
        marks = np.hstack([fits.places[:, is_close], cells.where[:, is_hiding.any(axis=0)]])
        self.are_wanted = partial(cells.are_beside, marks=marks)
        return not marks.size

    def _rungs(self, widths: Floats, where: Floats, values: np.ndarray, size: int) -> Rungs:
        """For rows or cells at `where`. Scoring a shape will take a pass over `size` of them."""
        if self.are_wanted is not None:
            wanted = self.are_wanted(where)
            where, values = where[:, wanted], values[:, wanted]
        return self.knobs.rungs(widths, where, values, max(8, BUDGET // size))

    def _try(self, rungs: Rungs, rows: Records, view: Residuals) -> Fits:
        points, rungs = self.knobs.settings(self.theta, rungs)
        self.found.append(Fits(points.T, *rungs, *scores(rows, self.pulse, view, points)))
        return self.found[-1]
