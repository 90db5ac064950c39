"""A formula's value and derivatives at many points at once."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..expression import ZERO, Derivative, Expr, column, pairs, substitute, symbol, walk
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


class StagedJets:
    """The same, with some costly parts compiled on their own and joined by the chain rule.

    Their machine code then serves every formula in which they appear.
    """

    def __init__(self, formula: Expr, variables: Sequence[Expr], parts: Sequence[Expr]) -> None:
        outermost = walk([formula], lambda node: () if node in parts else node.args)
        names = {part: symbol(("part", k)) for k, part in enumerate(parts) if part in outermost}
        self._parts = [Jets(part, variables) for part in names]
        self._outer = Jets(substitute([formula], names)[0], [*variables, *names.values()])

    def __call__(self, points: Floats, order: int) -> list[Floats]:
        size, inner = points.shape[1], [part(points, order) for part in self._parts]
        value, *outer = self._outer(np.column_stack([points, *(each[0] for each in inner)]), order)
        if not order:
            return [value]
        identity = np.broadcast_to(np.eye(size), (len(points), size, size))
        slopes = np.concatenate([identity, *(each[1][:, None] for each in inner)], axis=1)
        with np.errstate(invalid="ignore", over="ignore"):
            found = [value, (outer[0][:, None] @ slopes)[:, 0]]
            if order > 1:
                found.append(slopes.transpose(0, 2, 1) @ outer[1] @ slopes)
                for k, each in enumerate(inner, size):
                    found[2] += outer[0][:, k, None, None] * each[2]
        return found
