"""The maxima that side lobes and corners give a pulse, closer together than the scan's steps."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ....kernel import Floats
from ..anatomy.components import Pulse
from ..anatomy.functions import values_at
from ..knobs import turned
from ..records import Records
from ..residuals import Residuals
from .scores import BUDGET, luck, scores

#: A grid has so many places, and up to so many widths.
_PLACES, _MOST_WIDTHS = np.linspace(-1, 1, 9), 129
#: How far it reaches, in widths and in e-folds of the width: around a fit of the scan, and at most
#: around a maximum.
_BETWEEN_RUNGS, _FARTHEST = 0.4, 1.0
#: The grids for corners have up to so many steps each way, of these shares of a row.
_MOST_STEPS, _ZOOMS = 12, (1, 1 / 4, 1 / 16)
_CANDIDATES = 6

#: Shifts of the place, in widths, and factors on the width.
_Grid = tuple[Floats, Floats]


def by_sample(
    look: Callable[[Records, Pulse, Residuals, Floats], Floats],
    records: Records, pulse: Pulse, view: Residuals, points: Floats,
) -> Floats:  # fmt: skip
    """By sample, rank and parameter: the starts near each sample's points, or else NaN."""
    found = [look(records, pulse, view.select(slice(k, k + 1)), x) for k, x in enumerate(points)]
    starts = np.full((len(found), max(1, *map(len, found)), points.shape[-1]), np.nan)
    for own, each in zip(starts, found, strict=True):
        own[: len(each)] = each
    return starts


def refined_starts(records: Records, pulse: Pulse, view: Residuals, starts: Floats) -> Floats:
    """The best fits near one sample's starts. Far lobes fit only at nearly the right width."""
    starts = starts[np.isfinite(starts).all(axis=1)]
    found = [
        _tops(records, pulse, view, each, _lobe_grid(records, pulse, each, _BETWEEN_RUNGS))
        for each in (starts if len(starts) > 1 else ())
    ]
    return _best(view, found, len(starts)) if found else starts


def nearby_starts(records: Records, pulse: Pulse, view: Residuals, theta: Floats) -> Floats:
    """The best fits on fine grids around one sample's maximum."""
    gain = scores(records, pulse, view, theta[None])[1]
    # A gain falls about in proportion as the width is missed, and noise can make up only so much.
    reach = np.fmin(abs(luck(view, gain) / gain).item(), _FARTHEST)
    grids = [_lobe_grid(records, pulse, theta, reach)]
    if pulse.rings and len(grids[0][1]) == _MOST_WIDTHS:  # too few for the farthest lobes
        grids.append(_lobe_grid(records, pulse, theta, reach / 8))
    if pulse.has_corners:
        spacing = records.sampling(pulse.places[0].axis).spacing
        row = spacing / np.fmax(pulse.extent(theta[None])[0, 1], 4 * spacing)
        most = np.clip(int((BUDGET / records.size) ** 0.5 / 8), 3, _MOST_STEPS)
        steps = np.arange(-most, most + 1) * row
        grids += [(steps * zoom, np.exp(steps * zoom)) for zoom in _ZOOMS]
    found = (_tops(records, pulse, view, theta, grid) for grid in grids)
    return np.concatenate([_best(view, [each], _CANDIDATES) for each in found])


def _lobe_grid(records: Records, pulse: Pulse, theta: Floats, reach: float) -> _Grid:
    """Each step in width moves the lobes at the far end of the record by a third of one."""
    sampling, width = records.sampling(pulse.places[0].axis), pulse.extent(theta[None])[0, 1]
    least, greatest = np.exp(-reach), np.exp(reach)
    if pulse.rings:
        greatest = np.fmax(np.fmin(greatest, width / sampling.spacing), 1)
    most = min(_MOST_WIDTHS, 2 * BUDGET // len(_PLACES) // records.size)
    count = int(np.fmax(np.fmin(3 * (greatest - least) * sampling.span / width, most), 9))
    return reach * _PLACES, 1 / np.linspace(least, greatest, count)


def _tops(
    records: Records, pulse: Pulse, view: Residuals, theta: Floats, grid: _Grid
) -> tuple[Floats, Floats]:
    """The local maxima on a grid around `theta`, and their gains."""
    model, (centre, width) = records.model, pulse.extent(theta[None])[0]
    scales, shifts = (x.ravel() for x in np.meshgrid(grid[1], grid[0]))
    points = np.tile(theta, (len(scales), 1))
    for knob in pulse.widths:
        quantity = values_at(model, theta[None], knob.quantity)[0, 0]
        points = turned(model, knob, points, quantity / scales**knob.degree)
    points = turned(model, pulse.places[0], points, centre + shifts * width)
    (heights,), (gains,) = scores(records, pulse, view, points)
    padded = np.pad(gains.reshape(len(grid[0]), -1), 1, constant_values=-1)
    is_top = gains >= sliding_window_view(padded, (3, 3)).max(axis=(2, 3)).ravel()
    return pulse.sized(points[is_top], heights[is_top]), gains[is_top]


def _best(view: Residuals, found: list[tuple[Floats, Floats]], most: int) -> Floats:
    starts, gains = map(np.concatenate, zip(*found, strict=True))
    best = np.argsort(-gains, kind="stable")[:most]
    highest = gains[best[:1]][None]
    return starts[best[gains[best] >= (highest - luck(view, highest) / 4).item()]]
