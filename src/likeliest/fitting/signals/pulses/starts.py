"""Where a peak or a step may be: least squares at every place and width."""

from functools import lru_cache

import numpy as np

from ....expression import Expr, column, total
from ....kernel import Floats, Program, inputs_of
from ....model import Model
from ....solver import Rows
from ..anatomy.components import Pulse
from ..anatomy.formulas import function, probe
from ..knobs import settings
from ..records import Records
from ..residuals import Residuals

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
    """For each sample and shape: the best height, and what it takes from the sum of squares.

    A height of a sign that the pulse cannot have gains hardly anything.
    """
    is_plain = not (records.signal.is_complex or records.model.factors)
    products = _summed if is_plain and len(view.values) == 1 else _multiplied
    whole, overlap, *along = products(records, pulse, view, points)
    energy = whole - sum(abs(each) ** 2 for each in along)
    heights = np.where(energy > 1e-9 * whole, overlap / energy, np.nan)
    heights, gains = heights.real, (heights.conj() * overlap).real
    if pulse.size is None or records.problem.lower[0, records.model.positions[pulse.size]] >= 0:
        gains = np.where(heights * probe(pulse.height) > 0, gains, 1e-9 * gains)
    return heights, np.nan_to_num(gains, nan=-1, posinf=-1)


def _multiplied(records: Records, pulse: Pulse, view: Residuals, points: Floats) -> list[Floats]:
    """Each shape's product with itself, the residuals and the basis, by sample."""
    blocks = []
    for part in np.array_split(points, min(len(points), 1 + len(points) * records.size // _BLOCK)):
        shapes = np.broadcast_to(records.evaluate(pulse.shape, part), (len(part), records.size))
        shapes = shapes if view.root is None else shapes * view.root
        others = (each @ shapes.conj().T for each in (view.values, *view.basis))
        blocks.append([np.vecdot(shapes, shapes).real[None], *others])
    return [np.hstack(each) for each in zip(*blocks, strict=True)]


def _summed(records: Records, pulse: Pulse, view: Residuals, points: Floats) -> list[Floats]:
    """The same for one sample, in a kernel that never writes the shapes down."""
    program, leaves = _products(records.model, pulse.shape, 1 + len(view.basis))
    root = np.ones(records.size) if view.root is None else view.root
    columns = [*map(records.evaluate, leaves), root, view.values, *view.basis]
    spans = np.tile([0, records.size], (len(points), 1))
    rows = Rows([np.ascontiguousarray(np.ravel(each), float) for each in columns], spans)
    return list(rows.run(program, points).T[:, None])


@lru_cache(maxsize=64)
def _products(model: Model, shape: Expr, count: int) -> tuple[Program, list[Expr]]:
    leaves, (root, *others) = inputs_of([shape])[1], (column(("by", k)) for k in range(1 + count))
    sums = [total(shape * root * each) for each in (shape * root, *others)]
    return Program(sums, list(model.positions), [*leaves, root, *others]), leaves
