"""Putting in order the parts of a model that can change places."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...kernel import Floats
from ..climbs import on_diagonal
from ..problem import Problem
from ..solutions import OK, Solutions
from .canonical import transform


@dataclass(frozen=True)
class Swaps:
    """Exchanges of two parts, each an affine map of the parameters. Arrays have a row for each."""

    #: The two parts, the earlier first.
    pairs: np.ndarray
    #: The positions of the parameters that change, and their new values: rows @ theta + shifts.
    moved: np.ndarray
    rows: Floats
    shifts: Floats


def put_in_order(
    solutions: Solutions,
    swaps: Swaps,
    is_told: np.ndarray,
    ranks: Callable[[Floats], Floats] | None,
    are_alike: Callable[[Problem, Floats, Floats], np.ndarray] | None = None,
) -> bool:
    """Swap parts until each is nearest its starts, or else by rising rank. True if any moved.

    `is_told` flags the parameters whose starts count. `ranks` takes estimates to a number for
    each sample and part. `are_alike` vets a swap that the formulas do not prove harmless.
    """
    is_open = (solutions.verdicts == OK)[:, None].repeat(len(swaps.pairs), axis=1)
    has_moved = False
    for _ in range((swaps.pairs.max() + 1) ** 3):
        crossed = is_open & _crossed(solutions, swaps, is_told, ranks)
        if not np.count_nonzero(crossed):
            break
        k = crossed.any(axis=0).argmax()
        matrix, shift = np.eye(len(is_told)), np.zeros(len(is_told))
        matrix[swaps.moved[k]], shift[swaps.moved[k]] = swaps.rows[k], swaps.shifts[k]
        samples = np.flatnonzero(crossed[:, k])
        part, theta = solutions.problem.select(samples), solutions.theta[samples]
        swapped = theta @ matrix.T + shift
        allowed = ((part.lower <= swapped) & (swapped <= part.upper)).all(axis=1)
        if are_alike:
            allowed &= are_alike(part, theta, swapped)
        transform(solutions, samples[allowed], matrix, shift)
        is_open[samples[~allowed], k] = False
        has_moved |= bool(allowed.any())
    return has_moved


@np.errstate(all="ignore")
def _crossed(
    solutions: Solutions, swaps: Swaps, is_told: np.ndarray,
    ranks: Callable[[Floats], Floats] | None,
) -> np.ndarray:  # fmt: skip
    """By sample and swap: whether to make it."""
    theta, moved = solutions.theta, swaps.moved
    loss = np.zeros((len(theta), len(moved)))
    if np.count_nonzero(is_told):
        starts = solutions.problem.request.values[moved]
        swapped = np.tensordot(theta, swaps.rows, (1, 2)) + swaps.shifts
        changes = (swapped - starts) ** 2 - (theta[:, moved] - starts) ** 2
        # In standard errors, so that what tells the two apart best counts most.
        variances = solutions.triangle[:, on_diagonal(np.arange(len(is_told)))]
        both = variances[:, moved] + np.tensordot(variances, swaps.rows**2, (1, 2))
        loss = np.where(is_told[moved] & (both > 0), changes / both, 0).sum(axis=-1)
    if ranks is None or loss.all():
        return loss < 0
    ranked = ranks(theta)[:, swaps.pairs]
    return np.where(loss == 0, ranked[..., 0] > ranked[..., 1], loss < 0)
