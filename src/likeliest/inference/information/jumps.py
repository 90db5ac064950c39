"""Whether a written density jumps at a point that moves with its parameters.

One such jump gives the score a mean. Two can cancel, and then only looking at them tells.
"""

from collections.abc import Sequence

import numpy as np

from ...expression import Expr, sign, tree, walk
from ...families import Distribution
from ...kernel import evaluate
from ...model.custom import customs
from ...model.integration import X
from ...model.normalisation import cumulative
from ...model.template import Filling, take

_HALVINGS = 60


def has_moving_jump(distribution: Distribution, moving: Sequence[Expr], filling: Filling) -> bool:
    """Judged in the first row."""
    filling = take(filling, np.zeros(1, int))
    return not distribution.discrete and any(
        _jumps(custom, switch, filling)
        for custom in customs(distribution)
        for switch in walk([custom.log_pdf(X)])
        if switch.op in (tree.LESS, tree.AT_MOST, sign)
        and X in switch.inputs
        and not switch.inputs.isdisjoint(moving)
    )


def _jumps(custom: Distribution, switch: Expr, filling: Filling) -> bool:
    formulas = [switch, custom.log_pdf(X)]

    def at(points: np.ndarray) -> np.ndarray:
        return evaluate(formulas, {**filling, X: points})

    points = cumulative(custom, filling)[0]
    states, logs = at(points)
    if not len(changes := np.flatnonzero(np.diff(states))):
        return False
    left, right = points[changes], points[changes + 1]
    for _ in range(_HALVINGS):
        middle = left / 2 + right / 2
        same = at(middle)[0] == states[changes]
        left, right = np.where(same, middle, left), np.where(same, right, middle)
    top = logs[np.isfinite(logs)].max()
    return bool((abs(np.exp(at(left)[1] - top) - np.exp(at(right)[1] - top)) > 1e-4).any())
