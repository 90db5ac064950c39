"""Numerical fits and bounds on simulated samples, against which closed forms are tried."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from ..data import Table
from ..errors import Error, FitError
from ..fitting import fit_table
from ..inference.bound import Bound, crlb
from ..inference.information.bias import first_order_bias
from ..model import Values
from ..model.binding import statement
from ..model.template import compute
from .functions import Formula, Greatest, Least, N
from .numeric import evaluator
from .samples import ROWS, WANTED, sample_for
from .sums import Sums

_MOST_TRIES = 24
_REDUCTIONS: dict[Any, Callable[..., Any]] = {Least: np.min, Greatest: np.max, None: np.sum}
Point = Mapping[Formula, float]


@dataclass(frozen=True)
class Trial:
    sums: Sums
    table: Table
    design: dict[str, np.ndarray]
    truth: Point
    fitted: Point

    @cached_property
    def _values(self) -> Values:
        return Values(self.sums.problem.model, self.table)

    def at(self, point: Point) -> Callable[[Formula], Any]:
        """The values of formulas on this sample, with the parameters at this point."""

        def given(symbol: Formula) -> Any:
            if symbol == N or symbol in point:
                return point.get(symbol, ROWS)
            if column := self.sums.problem.columns.get(symbol):
                return compute([column.source], self._values, np.empty(0))[0]
            statistic = self.sums.statistics[symbol]
            first, last = (int(value(each)) for each in statistic.rows)
            rows = np.broadcast_to(value(statistic.term), ROWS)[first : last + 1]
            return _REDUCTIONS[statistic.extreme](rows)

        value = evaluator(given)
        return value


class Trials:
    def __init__(self, sums: Sums, loglik: Formula) -> None:
        self.sums, self.problem, self.loglik = sums, sums.problem, loglik
        model = self.problem.model
        unnamed = statement(model.text).response is None
        self.text = f"{model.columns[0]} ~ {model.text}" if unnamed else model.text
        self.known = [p.name for p in self.problem.parameters if p not in self.problem.unknowns]
        #: Why the first sample that failed was of no use.
        self.failure: Error | None = None

    @cached_property
    def all(self) -> list[Trial]:
        """Their true values differ in size and sign, so that a root has to hold everywhere."""
        found: list[Trial] = []
        for attempt in range(_MOST_TRIES):
            try:
                found.append(self._trial(attempt))
            except Error as error:
                self.failure = self.failure or error
            if len(found) == WANTED:
                break
        return found if len(found) > 1 else []

    def estimates(self, roots: Mapping[Formula, Formula]) -> bool:
        """Whether these formulas give the numerical fit, or a twin of it that is as likely."""

        def holds(trial: Trial) -> bool:
            at_fit = trial.at(trial.fitted)
            values = {unknown: float(at_fit(root)) for unknown, root in roots.items()}
            if all(math.isclose(x, trial.fitted[u], rel_tol=1e-6) for u, x in values.items()):
                return True
            if not all(self.problem.parameters[u].allows(x) for u, x in values.items()):
                return False
            moved = trial.at({**trial.fitted, **values})
            return bool(abs(moved(self.loglik) - at_fit(self.loglik)) < 1e-7)

        return bool(self.all) and all(map(holds, self.all))

    def is_constant(self, formula: Formula) -> bool | None:
        """Whether a formula stays the same as the unknowns move from the truth to the fit."""
        pairs = [[each.at(p)(formula) for p in (each.truth, each.fitted)] for each in self.all]
        if not pairs or not np.isfinite(pairs).all():
            return None
        return all(math.isclose(*pair, rel_tol=1e-9, abs_tol=1e-11) for pair in pairs)

    @cached_property
    def _bounds(self) -> list[tuple[Callable[[Formula], Any], Bound]]:
        """The numerical bound at the first trials' true values, each with an evaluator there."""

        def bound(trial: Trial) -> Bound:
            at = {symbol.name: value for symbol, value in trial.truth.items()}
            return crlb(self.text, at, n=ROWS, design=trial.design or None, known=self.known)

        try:
            return [(trial.at(trial.truth), bound(trial)) for trial in self.all[:2]]
        except Error:
            return []

    @property
    def has_bound(self) -> bool:
        return bool(self._bounds)

    def is_information(self, matrix: sp.Matrix) -> bool:
        return all(_is_close(value, matrix, bound.information) for value, bound in self._bounds)

    def is_bound(self, matrix: sp.Matrix) -> bool:
        return all(_is_close(value, matrix, bound.cov) for value, bound in self._bounds)

    @cached_property
    def _biases(self) -> list[np.ndarray | None]:
        truths = (bound.truth for _, bound in self._bounds)
        return [first_order_bias(t.model, t.theta, t.table, t.free) for t in truths]

    def is_bias(self, unknown: Formula, bias: Formula, exact: bool) -> bool:
        """Whether it is the numerical first-order bias, or if exact, within higher orders of it."""
        k = self.problem.unknowns.index(unknown)
        return all(
            math.isclose(
                value(bias), biases[k], rel_tol=10 / ROWS if exact else 1e-4,
                abs_tol=math.sqrt(bound.cov[k, k]) * (1 / ROWS if exact else 1e-6),
            )
            for (value, bound), biases in zip(self._bounds, self._biases, strict=True)
            if biases is not None
        )  # fmt: skip

    def _trial(self, attempt: int) -> Trial:
        theta, design, table = sample_for(self.problem, attempt)
        truth = dict(zip(self.problem.parameters, map(float, theta), strict=True))
        fixed = {symbol.name: value for symbol, value in truth.items() if symbol.name in self.known}
        solution = fit_table(self.text, table, fixed=fixed or None)
        fitted = truth | {u: solution.params[u.name] for u in self.problem.unknowns}
        if not np.isfinite(list(fitted.values())).all():
            raise FitError("The maximum is at infinity.")
        trial = Trial(self.sums, table, design, truth, fitted)
        if abs(trial.at(fitted)(self.loglik) - solution.loglik) > 1e-6 * (1 + abs(solution.loglik)):
            raise FitError("The textbook's log-likelihood differs from the numerical one.")
        return trial


def _is_close(value: Callable[[Formula], Any], matrix: sp.Matrix, numbers: np.ndarray) -> bool:
    sizes = np.sqrt(np.diag(numbers))
    gaps = np.reshape([*map(value, matrix)], numbers.shape) - numbers
    return bool(np.all(abs(gaps) <= 1e-5 * np.outer(sizes, sizes)))
