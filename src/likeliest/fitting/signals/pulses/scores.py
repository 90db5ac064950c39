"""The least-squares fit of a pulse's height, for many shapes at once."""

from functools import lru_cache

import numpy as np

from ....expression import Expr, column, total
from ....kernel import Floats, Program, inputs_of
from ....model import Model
from ....solver import Rows
from ..anatomy.components import Pulse
from ..records import Records
from ..residuals import Residuals

#: How many shapes times rows are computed at once, and at most for each width.
_BLOCK, BUDGET = 1 << 17, 1 << 21
_LUCK = 20


def luck(view: Residuals, gains: Floats) -> Floats:
    """How much noise may add to a rival's gain, given each sample's best in a column."""
    return _LUCK * abs(view.squares[:, None] - gains) / view.values.shape[1]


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
        gains = np.where(heights * pulse.sign > 0, gains, 1e-9 * gains)
    return heights, np.where(gains < np.inf, gains, -1)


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
    spans = np.full((len(points), 2), (0, records.size))
    rows = Rows([np.ascontiguousarray(np.ravel(each), float) for each in columns], spans)
    return list(rows.run(program, points).T[:, None])


@lru_cache(maxsize=64)
def _products(model: Model, shape: Expr, count: int) -> tuple[Program, list[Expr]]:
    leaves, (root, *others) = inputs_of([shape])[1], (column(("by", k)) for k in range(1 + count))
    sums = [total(shape * root * each) for each in (shape * root, *others)]
    return Program(sums, list(model.positions), [*leaves, root, *others]), leaves
