"""A formula's value and derivatives at many points at once."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..expression import ZERO, Derivative, Expr, column, pairs, substitute
from ..kernel import Floats, evaluate


class Jets:
    """Called with an array of (points, variables), it gives the value and `order` derivatives."""

    def __init__(self, formula: Expr, variables: Sequence[Expr]) -> None:
        self._columns = [column(("variable", k)) for k in range(len(variables))]
        (self._value,) = substitute([formula], dict(zip(variables, self._columns, strict=True)))
        self._by = [Derivative(each) for each in self._columns]

    @cached_property
    def _gradient(self) -> list[Expr]:
        return [by(self._value) for by in self._by]

    @cached_property
    def _hessian(self) -> dict[tuple[int, int], Expr]:
        every = {(i, j): self._by[j](self._gradient[i]) for i, j in pairs(len(self._by))}
        return {place: each for place, each in every.items() if each is not ZERO}

    def __call__(self, points: Floats, order: int) -> list[Floats]:
        count, size = points.shape
        formulas = [self._value, *(self._gradient if order else ())]
        formulas += self._hessian.values() if order > 1 else ()
        out = evaluate(formulas, dict(zip(self._columns, points.T, strict=True)))
        if out.ndim == 1:
            out = np.repeat(out[:, None], count, axis=1)
        if order < 2:
            return [out[0], out[1:].T][: order + 1]
        hessian = np.zeros((count, size, size))
        for (i, j), entry in zip(self._hessian, out[1 + size :], strict=True):
            hessian[:, i, j] = hessian[:, j, i] = entry
        return [out[0], out[1 : 1 + size].T, hessian]
