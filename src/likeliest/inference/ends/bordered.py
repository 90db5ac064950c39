"""The linear system of a step toward an end: the curvature, bordered by the quantity's gradient."""

from typing import NamedTuple

import numpy as np

from ...fitting.problem import Entries
from ...kernel import Floats
from .arithmetic import Arithmetic


class Levels(NamedTuple):
    """Levels of a factor that the quantity does not use. They leave the system one by one."""

    kept: np.ndarray
    gone: np.ndarray
    hessian: Entries


def solve_bordered(
    by: Arithmetic, curvature: np.ndarray, errors: np.ndarray, score: np.ndarray,
    border: np.ndarray, levels: Levels | None,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """The system, and its solutions for the score and for a unit move, in standard errors.

    With `levels`, the curvature and the system are those of the parameters that are kept.
    """
    if levels is None:
        return _solve(by, _scaled(by, curvature, errors, errors), errors, score, border)
    kept, gone, hessian = levels
    own = np.where(errors[:, gone] > 0, -hessian(gone, gone) * errors[:, gone] ** 2, 1)
    own[own <= 0] = np.nan
    cross = _scaled(by, -hessian(kept[:, None], gone), errors[:, kept], errors[:, gone])
    following, settling = (cross / own[:, None]).mT, score[:, gone] / own
    reduced = _scaled(by, curvature, errors[:, kept], errors[:, kept]) - cross @ following
    rest = score[:, kept] - np.vecdot(cross, settling[:, None])
    system, solved = _solve(by, reduced, errors[:, kept], rest, border[:, kept])
    whole: Floats = np.empty((len(score), score.shape[1] + 1, 2))
    whole[:, np.append(kept, -1)], whole[:, gone] = solved, -following @ solved[:, :-1]
    whole[:, gone, 0] += settling
    return system, whole


def _scaled(by: Arithmetic, matrix: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """In units of these errors, and 0 where a parameter is fixed."""
    is_free = by.less(0, down)[..., None] & by.less(0, across)[:, None]
    return by.where(is_free, matrix * (down[..., None] * across[:, None]), 0)


def _solve(
    by: Arithmetic, curvature: np.ndarray, errors: np.ndarray, score: np.ndarray, border: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    count, size = score.shape
    system, each = np.zeros((count, size + 1, size + 1), score.dtype), np.arange(size)
    system[:, :size, :size] = curvature
    system[:, each, each] = by.where(by.less(0, errors), curvature[:, each, each], 1)
    system[:, size, :size] = system[:, :size, size] = border
    sides = np.zeros((count, size + 1, 2), score.dtype)
    sides[:, :size, 0], sides[:, size, 1] = score, 1
    return system, by.solve(system, sides)
