"""Where a peak or a step may be: least squares at every place and width."""

import numpy as np

from ...kernel import Floats
from .components import Pulse
from .formulas import function, probe
from .knobs import settings
from .records import Records
from .residuals import Residuals

#: How many shapes times rows are computed at once, and at most for each width.
_BLOCK, BUDGET = 1 << 17, 1 << 21
_CANDIDATES = 6
#: A lone pulse is not climbed from fits that explain less than this share of what the best does.
LEAST_SHARE = 0.5


def pulse_starts(
    records: Records, pulse: Pulse, view: Residuals, theta: Floats, kept: np.ndarray, is_alone: bool
) -> Floats:
    """By sample, rank and parameter: the best fits at places apart from each other."""
    model, most = records.model, max(8, BUDGET // records.size)
    points, shares = settings(records, pulse, theta[0], kept, view.values, most)
    heights, gains = scores(records, pulse, view, points)
    spans = np.array([records.sampling(knob.axis).span for knob in pulse.places])
    where = function(model, tuple(knob.quantity for knob in pulse.places))(points) / spans
    moved = [model.positions[x.leaf] for x in pulse.knobs if not kept[model.positions[x.leaf]]]
    starts, everyone = np.empty((len(theta), _CANDIDATES, theta.shape[1])), np.arange(len(theta))
    share = LEAST_SHARE if is_alone else 0
    least = np.maximum(share * gains.max(axis=1), 0)
    for rank in range(_CANDIDATES):
        # Of two fits that are equal but for rounding, the first is taken.
        best = (gains >= (1 - 1e-9) * gains.max(axis=1, keepdims=True)).argmax(axis=1)
        starts[:, rank] = theta
        starts[:, rank, moved] = points[best][:, moved]
        starts[:, rank] = pulse.sized(starts[:, rank], heights[everyone, best])
        starts[gains[everyone, best] < least, rank] = np.nan
        taken, members = np.unique(best, return_inverse=True)
        is_near = abs(where - where[taken, None]).max(axis=2) <= 1.01 * shares[taken, None]
        gains[(is_near & (abs(np.log2(shares / shares[taken, None])) < 1.5))[members]] = -1
    return starts


def scores(
    records: Records, pulse: Pulse, view: Residuals, points: Floats
) -> tuple[Floats, Floats]:
    """As `_fits`, with hardly any gain for a height of a sign that the pulse cannot have."""
    step = 1 + _BLOCK // records.size
    blocks = [
        _fits(records, pulse, view, points[k : k + step]) for k in range(0, len(points), step)
    ]
    heights, gains = np.concatenate(blocks, axis=2)
    if pulse.size is None or records.problem.lower[0, records.model.positions[pulse.size]] >= 0:
        gains = np.where(heights * probe(pulse.height) > 0, gains, 1e-9 * gains)
    return heights, np.nan_to_num(gains, nan=-1, posinf=-1)


def _fits(records: Records, pulse: Pulse, view: Residuals, points: Floats) -> Floats:
    """For each sample and shape: the best height, and what it takes from the sum of squares."""
    shapes = np.broadcast_to(records.evaluate(pulse.shape, points), (len(points), records.size))
    shapes = (shapes if view.root is None else shapes * view.root).conj().T
    whole = (abs(shapes) ** 2).sum(axis=0)
    energy = whole - sum(abs(direction @ shapes) ** 2 for direction in view.basis)
    overlap = view.values @ shapes
    heights = np.where(energy > 1e-9 * whole, overlap / energy, np.nan)
    return np.array([heights.real, (heights.conj() * overlap).real])
