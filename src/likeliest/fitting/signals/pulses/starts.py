"""Where a peak or a step may be: least squares on a ladder of widths, the broadest first."""

import math
from collections.abc import Iterator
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

#: No climb starts from a fit that explains less than this share of what the best does: for a lone
#: pulse, and for one whose neighbours or background may still move.
_LEAST_ALONE, _LEAST_AMONG_OTHERS = 0.5, 0.2
#: The most starts; and the most of them that are narrower than a row, which noise has plenty of.
_MOST, _MOST_NARROW = 8, 4
#: How many of the best fits at their own width are compared with those at the next.
_COMPARED = 64
#: The first lattice has 2**6 cells, and each later one 2**3 times as many.
_FIRST_OCTAVES, _FURTHER_OCTAVES = 6, 3
#: A pulse too narrow for a lattice leaves more than this share of its gain within one cell.
_HIDDEN_SHARE = 1 / 16


class _Fits(NamedTuple):
    """The last axis of each runs over the shapes that were tried."""

    #: By parameter.
    points: Floats
    widths: Floats
    #: By axis.
    places: Floats
    #: By sample: the best height, and what it takes from the sum of squares.
    heights: Floats
    gains: Floats


def pulse_starts(
    records: Records, pulse: Pulse, view: Residuals, theta: Floats, kept: np.ndarray, is_alone: bool
) -> Floats:
    """By sample, rank and parameter: the best fits that beat their neighbours, or else NaN."""
    knobs, share = Knobs(records, pulse, kept), _LEAST_ALONE if is_alone else _LEAST_AMONG_OTHERS
    fits, *finer = _broad_to_narrow(knobs, pulse, view, theta[0], share)
    if finer:
        fits = _Fits(*map(np.hstack, zip(fits, *finer, strict=True)))
    best, is_taken = _tops(fits, knobs, view, share)
    starts = theta.repeat(best.shape[1], axis=0)
    starts[:, knobs.positions] = fits.points[knobs.positions].T[best.ravel()]
    heights = fits.heights[np.arange(len(theta))[:, None], best]
    starts = pulse.sized(starts, heights.ravel()).reshape(*best.shape, -1)
    starts[~is_taken] = np.nan
    return starts


def _broad_to_narrow(
    knobs: Knobs, pulse: Pulse, view: Residuals, theta: Floats, share: float
) -> Iterator[_Fits]:
    """A few widths at a time, on cells of rows. Narrower ones are tried where they may matter."""
    records, ladder = knobs.records, knobs.ladder
    best = np.zeros((len(view.values), 1))

    def fits_on(rows: Records, view: Residuals, rungs: Rungs) -> _Fits:
        points, rungs = knobs.settings(theta, rungs)
        return _Fits(points.T, *rungs, *scores(rows, pulse, view, points))

    def rungs_at(widths: Floats, where: Floats, values: np.ndarray, size: int) -> Rungs:
        wanted = slice(None) if is_wanted is None else is_wanted(where)
        return knobs.rungs(widths, where[:, wanted], values[:, wanted], max(8, BUDGET // size))

    is_wanted = None
    for octaves in count(_FIRST_OCTAVES, _FURTHER_OCTAVES):
        side = max(16, 1 << math.ceil(octaves / max(len(knobs.places), 1)))
        is_broad = ladder * knobs.stride * side >= 1
        if not knobs.places or side >= knobs.finest or is_broad.all():
            break
        if not is_broad.any():
            continue
        widths, ladder = ladder[is_broad], ladder[~is_broad]
        make, key = partial(Cells, knobs, pulse, view.root, side), (pulse, side, *knobs.positions)
        cells = records.remember((Cells, key), make) if view.is_steady else make()
        merged = cells.merged(view.values)
        rows, coarse = cells.standing_for(records, view, merged)
        if is_wanted is None:
            everywhere = partial(knobs.rungs, widths, cells.where, merged, BUDGET)
            rungs = records.remember((Rungs, key), everywhere)
        else:
            rungs = rungs_at(widths, cells.where, merged, rows.size)
        yield (fits := fits_on(rows, coarse, rungs))
        best = np.maximum(best, fits.gains.max(axis=1, keepdims=True))
        bar = best - luck(view, best)
        is_close = (fits.gains >= bar).any(axis=0) & (fits.widths == widths[-1])
        is_hiding = (cells.hidden(view.values, merged) >= 2 * share * _HIDDEN_SHARE * bar).any(
            axis=0
        )
        if not (is_close.any() or is_hiding.any()):
            return
        marks = np.hstack([fits.places[:, is_close], cells.where[:, is_hiding]])
        is_wanted = partial(cells.are_beside, marks=marks)
    yield fits_on(records, view, rungs_at(ladder, knobs.shares(records), view.values, records.size))


def _tops(
    fits: _Fits, knobs: Knobs, view: Residuals, share: float
) -> tuple[np.ndarray, np.ndarray]:
    """By sample and rank: the fits that no neighbour beats, and which ranks a sample has."""
    widths, places, gains = fits.widths, fits.places, fits.gains
    highest, samples = gains.max(axis=1, keepdims=True), np.arange(len(gains))[:, None]
    # Of two fits that are equal but for rounding, the first is taken.
    gains = (gains / np.where(highest > 0, highest, np.inf)).round(9)
    is_top = gains >= share * (highest > 0)
    is_next = abs(places[:, 1:] - places[:, :-1]).max(axis=0, initial=0) <= widths[1:]
    is_next &= widths[1:] == widths[:-1]
    is_top[:, 1:] &= ~is_next | (gains[:, 1:] > gains[:, :-1])
    is_top[:, :-1] &= ~is_next | (gains[:, :-1] >= gains[:, 1:])
    most = min(_COMPARED, max(1, is_top.sum(axis=1).max()))
    best = np.where(is_top, -gains, 1).argsort(axis=1, kind="stable")[:, :most]
    is_top, widths, places = is_top[samples, best], widths[best], places[:, best]
    wider = np.maximum(widths[:, :, None], widths[:, None])
    is_near = abs(places[..., None] - places[:, :, None]).max(axis=0, initial=0) <= 0.51 * wider
    if knobs.widths:  # in noise, each of two adjacent widths may have a maximum of its own
        is_close = fits.gains[samples, best] > highest - luck(view, highest) / 4
        ratios = wider / np.minimum(widths[:, :, None], widths[:, None])
        is_near &= ratios < np.where(is_close, 1.1, 2.5)[..., None]
    is_top &= is_near.argmax(axis=2) == np.arange(most)
    is_narrow = widths * knobs.finest < 1
    is_top &= ~is_narrow | ((is_top & is_narrow).cumsum(axis=1) <= _MOST_NARROW)
    ranks = (~is_top).argsort(axis=1, kind="stable")[
        :, : np.clip(is_top.sum(axis=1).max(), 1, _MOST)
    ]
    return best[samples, ranks], is_top[samples, ranks]
