"""A log-likelihood that is a Python function, in the place of a compiled one."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from ..errors import ModelError
from ..expression import Expr, column, symbol
from ..families import Argument, Distribution, Domain, Sample, Start
from ..kernel import Floats, Program
from ..model import Model, Response, Values
from ..solver import Indices, Kernel, Rows, capped
from ..solver.callbacks import through_python
from .compiled import Likelihood
from .differences import Differences


class Opaque(Distribution):
    """Known only through the log-likelihood of the whole sample."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names

    @property
    def arguments(self) -> list[Argument]:
        return [Argument(name, symbol(name), Domain()) for name in self._names]

    def _refuse(self) -> NoReturn:
        raise ModelError(
            "This needs the distribution of a row, and a `Likelihood` gives only a total. Write "
            "the model as text, with `density(...)` if no family fits."
        )

    def map(self, change: Callable[[Expr], Expr]) -> Self:
        self._refuse()

    def log_pdf(self, x: Expr) -> Expr:
        self._refuse()

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        self._refuse()


class FunctionLikelihood(Likelihood):
    roughness = 1e-7

    def __init__(
        self, function: Callable[[dict[str, float]], Any], name: str, names: Sequence[str],
        bounds: Mapping[str, tuple[float, float]],
    ) -> None:  # fmt: skip
        response = Response("exact", column(("unseen",)))
        self.model = self.scalar_model = Model(name, response, Opaque(names), bounds)
        self.weighted = self.is_kinked = False
        self.width, self.statistics, self.columns = len(names), {}, []
        self.kernel = Program([], [], [])  # stands for the function, which the rows call
        self._function, self._has_worked = function, False
        self._limits = np.array([(each.low, each.high) for each in self.model.parameters]).T
        self.differences = Differences(self._value, *self._limits)

    def _value(self, point: Floats) -> float:
        try:
            with np.errstate(all="ignore"):
                result = self._function(dict(zip(self.model.names, point.tolist(), strict=True)))
        except (ArithmeticError, ValueError):
            # Away from a point that worked, this is `math` leaving its domain.
            if not self._has_worked:
                raise
            return math.nan
        self._has_worked = True
        if np.asarray(result).dtype.kind not in "fiu":
            raise ModelError(f"A log-likelihood must return a real number, not {result!r:.60}.")
        return float(np.sum(result))

    def rows(self, values: Values, weights: Floats | None, spans: Indices) -> Rows:
        return _FunctionRows(self, spans)

    def survey(self, rows: Rows, values: Floats, with_starts: bool) -> Floats:
        low, high = self._limits
        gap = np.minimum(1e-3 * np.maximum(abs(values), 1), (high - low) / 4)
        start = np.where(values <= low, low + gap, np.where(values >= high, high - gap, values))
        brief = np.tile([*low, *high, *start, 0, 0], (rows.count, 1))
        brief[:, -2] = rows.sizes
        return brief


class _FunctionRows(Rows):
    def __init__(self, likelihood: FunctionLikelihood, spans: Indices) -> None:
        super().__init__([], spans)
        self._likelihood, self.is_long = likelihood, False

    def select(self, samples: NDArray[np.integer] | slice) -> Rows:
        return _FunctionRows(self._likelihood, np.ascontiguousarray(self.spans[samples]))

    def _jet(self, inputs: Floats) -> Floats:
        return self._likelihood.differences.jet(inputs[: self._likelihood.width])

    def run(self, kernel: Kernel, inputs: Floats) -> Floats:
        if kernel is not self._likelihood.kernel:
            return super().run(kernel, inputs)
        return np.array([self._jet(each) for each in np.atleast_2d(inputs)])

    def _solve_with(self, kernel: Kernel, solve: Callable[[int], None]) -> None:
        with capped(1):
            through_python(self._jet, self._likelihood.width, solve)
