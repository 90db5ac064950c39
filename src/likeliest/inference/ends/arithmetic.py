"""What NumPy's operators lack for one calculation to run on arrays of numbers or of formulas.

The first axis counts samples.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...expression import equal, lift, sqrt, where


class Arithmetic(NamedTuple):
    where: Callable[..., np.ndarray]
    less: Callable[..., np.ndarray]
    sqrt: Callable[..., np.ndarray]
    #: Symmetric systems, for several right-hand sides. A singular one gives NaN or infinity.
    solve: Callable[[np.ndarray, np.ndarray], np.ndarray]
    #: Whether just one eigenvalue is negative, in the samples that are flagged as needed.
    has_one_negative: Callable[[np.ndarray, np.ndarray], np.ndarray]


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a * b).sum(axis=1, keepdims=True)


def every(conditions: np.ndarray) -> np.ndarray:
    return np.bitwise_and.reduce(conditions, axis=1, keepdims=True)


def _solve_numbers(system: np.ndarray, sides: np.ndarray) -> np.ndarray:
    try:
        return np.linalg.solve(system, sides)
    except np.linalg.LinAlgError:  # one singular sample must not stop the others
        is_singular = np.linalg.slogdet(system).sign[:, None, None] == 0
        return np.linalg.solve(np.where(is_singular, np.nan, system), sides)


def _has_one_negative_number(system: np.ndarray, needed: np.ndarray) -> np.ndarray:
    found = np.zeros_like(needed)
    found[needed] = (np.linalg.eigvalsh(system[needed[:, 0]]) <= 0).sum(axis=1) == 1
    return found


def _eliminated(system: np.ndarray) -> np.ndarray:
    """Gauss's elimination. Only what is on and above the diagonal holds afterwards."""
    rows = np.frompyfunc(lift, 1, 1)(system)
    for k in range(rows.shape[1]):
        multiples = rows[:, k, k + 1 : rows.shape[1]] * (1 / rows[:, k, k, None])
        rows[:, k + 1 :, k + 1 :] -= multiples[..., None] * rows[:, None, k, k + 1 :]
    return rows


def _solve_formulas(system: np.ndarray, sides: np.ndarray) -> np.ndarray:
    size, rows = system.shape[1], _eliminated(np.concatenate([system, sides], axis=2))
    solved = rows[..., size:]
    for k in reversed(range(size)):
        solved[:, k] *= 1 / rows[:, k, k, None]
        solved[:, :k] -= rows[:, :k, k, None] * solved[:, None, k]
    return solved


def _has_one_negative_formula(system: np.ndarray, _: np.ndarray) -> np.ndarray:
    """As many pivots are negative as eigenvalues."""
    negative = FORMULAS.less(_eliminated(system).diagonal(0, 1, 2), 0)
    return np.frompyfunc(equal, 2, 1)(negative.sum(axis=1, keepdims=True), 1)


NUMBERS = Arithmetic(np.where, np.less, np.sqrt, _solve_numbers, _has_one_negative_number)
FORMULAS = Arithmetic(
    np.frompyfunc(where, 3, 1),
    np.frompyfunc(lambda a, b: lift(a) < b, 2, 1),
    np.frompyfunc(sqrt, 1, 1),
    _solve_formulas,
    _has_one_negative_formula,
)
