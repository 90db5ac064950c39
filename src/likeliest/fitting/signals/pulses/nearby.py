"""The maxima that side lobes and corners give a pulse, closer together than the scan's steps."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ....expression import Expr
from ....kernel import Floats
from ...problem import Problem
from ..anatomy.components import Pulse
from ..anatomy.formulas import function
from ..knobs import turned
from ..records import Records
from ..residuals import Residuals
from .starts import BUDGET, LEAST_SHARE, scores

#: The widest grid: its places in units of the pulse's width, and the most widths.
_SHIFTS, _MOST_WIDTHS = np.linspace(-2, 2, 17), 129
#: Closer grids have these steps each way, which move a corner by these shares of a row.
_STEPS, _ZOOMS = np.arange(-12.0, 13.0), (1, 1 / 4, 1 / 16)
_CANDIDATES = 6


def nearby_starts(records: Records, pulse: Pulse, view: Residuals, theta: Floats) -> Floats:
    """By rank and parameter: the best fits on fine grids around one sample's `theta`."""
    sampling, width = records.sampling(pulse.places[0].axis), pulse.extent(theta[None])[0, 1]
    # Each step moves the lobes at the far end of the record by half their width.
    most = min(_MOST_WIDTHS, 4 * BUDGET // len(_SHIFTS) // records.size)
    count = int(np.fmax(np.fmin(3 * sampling.span / width, most), 9))
    least = np.fmax(0.5, pulse.rings * sampling.spacing / width)
    found = [_tops(records, pulse, view, theta, _SHIFTS, np.geomspace(least, 4 * least, count))]
    step = sampling.spacing / np.fmax(width, 4 * sampling.spacing)
    for zoom in _ZOOMS if pulse.has_corners else ():
        steps = _STEPS * step * zoom
        found.append(_tops(records, pulse, view, theta, steps, np.exp(steps)))
    return np.concatenate(found)


def _tops(
    records: Records, pulse: Pulse, view: Residuals, theta: Floats, shifts: Floats, scales: Floats
) -> Floats:
    """The best local maxima on a grid of shifts, in widths, and of factors on the width."""
    model, shape = records.model, (len(shifts), len(scales))
    centre, width = pulse.extent(theta[None])[0]
    scales, shifts = (x.ravel() for x in np.meshgrid(scales, shifts))
    points = np.tile(theta, (len(scales), 1))
    for knob in pulse.widths:
        quantity = function(model, (knob.quantity,))(theta[None])[0, 0]
        points = turned(model, knob, points, quantity / scales**knob.degree)
    points = turned(model, pulse.places[0], points, centre + shifts * width)
    (heights,), (gains,) = scores(records, pulse, view, points)
    grid = np.pad(gains.reshape(shape), 1, constant_values=-1)
    around = sliding_window_view(grid, (3, 3)).max(axis=(2, 3)).ravel()
    best = np.argsort(-np.where(gains >= around, gains, -1), kind="stable")[:_CANDIDATES]
    starts = pulse.sized(points[best], heights[best])
    starts[gains[best] < LEAST_SHARE * gains.max()] = np.nan
    return starts


def sharpened(records: Records, problem: Problem, corners: list[Expr], theta: Floats) -> Problem:
    """With corners rounded off over much less than a row, at each sample's `theta`."""
    sharp = replace(problem, survey=problem.survey.copy())
    distances = np.concatenate([abs(records.evaluate(z, theta)) for z in corners], axis=1)
    rank = min(3, distances.shape[1] - 1)
    softness = 0.1 * np.partition(distances, rank, axis=1)[:, rank]
    np.copyto(sharp.statistics[:, 0], softness, where=softness > 0)
    return sharp
