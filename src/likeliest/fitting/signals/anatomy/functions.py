"""Formulas of a model's parameters, computed for many points at once."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ....expression import Expr, symbol, where
from ....kernel import Floats, Program
from ....model import Model
from ....solver import Rows

TARGET = symbol(("target",))


class Function:
    """Formulas of a model's parameters and of further symbols, with one point to a row."""

    def __init__(self, model: Model, outputs: Sequence[Expr], extra: Sequence[Expr] = ()) -> None:
        inputs = [
            symbol(("level", k)) if each.leaf.per_row else each.leaf
            for k, each in enumerate(model.parameters)
        ]
        self._program = Program(outputs, [*inputs, *extra], [])

    def __call__(self, theta: Floats, *extra: np.ndarray | float) -> Floats:
        count, width = theta.shape
        inputs = np.empty((count, width + len(extra)))
        inputs[:, :width] = theta
        for k, values in enumerate(extra, width):
            inputs[:, k] = values
        return _no_rows(count).run(self._program, inputs)


_no_rows = lru_cache(maxsize=16)(Rows.none)


@lru_cache(maxsize=1024)
def _function(model: Model, formulas: tuple[Expr, ...]) -> Function:
    return Function(model, formulas)


def values_at(model: Model, theta: Floats, *formulas: Expr) -> Floats:
    """By formula and point."""
    return _function(model, formulas)(theta).T


def with_values(model: Model, values: dict[Expr, Expr]) -> tuple[Expr, ...]:
    """Every parameter as it is, but for those given a value that is a number."""
    return tuple(
        symbol(("level", k)) if (leaf := each.leaf).per_row
        else where(abs(values[leaf]) >= 0, values[leaf], leaf) if leaf in values
        else leaf
        for k, each in enumerate(model.parameters)
    )  # fmt: skip
