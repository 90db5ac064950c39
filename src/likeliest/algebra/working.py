"""The stages of a derivation, each under the time limit and each tried on simulated samples."""

from collections.abc import Collection, Mapping
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
import sympy as sp

from ..errors import ModelError
from ..model import Model
from .clock import Clock
from .estimates import Solver
from .forms import neat, size
from .functions import Det, Formula
from .precision import Precision, inverse, regularity
from .problem import Problem
from .sums import LARGEST_SHOWN, Sums
from .trials import Trials

Formulas = dict[Formula, Formula]


class Working:
    """Every formula here holds its sums as plain symbols."""

    def __init__(self, model: Model, known: Collection[str]) -> None:
        self.clock = Clock()
        self.attempt = self.clock.attempt
        if not self.attempt(lambda: self._write_down(model, known), share=2):
            raise ModelError(
                "This model is too large to write out and differentiate. `fit` and `crlb` treat "
                "it numerically."
            )
        self.trials = Trials(self.sums, self.loglik)
        #: The score with every sum split as far as it goes.
        self.separated: Formulas = self.attempt(self._separate) or {}
        if model.is_custom and not self.trials.all and isinstance(self.trials.failure, ModelError):
            raise self.trials.failure  # it is a density for none of the values tried
        self.precision = Precision(self.sums)
        self.information = self._information() if self.regularity.holds else None
        self.bound = None if self.information is None else self._inverse(self.information)
        self.estimates = Solver(self.sums, self.trials, self.clock).solve(
            self.separated or self.score, self.score
        )
        #: θ + I⁻¹s, and whether that is free of the unknowns.
        self.stepped: Formulas = {}
        self.efficient: dict[Formula, bool | None] = dict.fromkeys(self.unknowns)
        if self.bound is not None and self.separated:
            self._efficiency(self.bound)
        self.exact_bias = self._exact_bias()
        self.bias = self._first_order_bias() | self.exact_bias
        self.hessian = self._hessian()

    def _write_down(self, model: Model, known: Collection[str]) -> bool:
        self.problem = Problem(model, known)
        self.sums, self.unknowns = Sums(self.problem), self.problem.unknowns
        self.regularity = regularity(self.sums)
        self._slopes = {each: self.problem.row.diff(each) for each in self.unknowns}
        self.loglik = self.sums.total(self.problem.row, fully=False)
        self.score = {u: self._compact(slope) for u, slope in self._slopes.items()}
        return max(map(self.sums.size, [self.loglik, *self.score.values()])) <= LARGEST_SHOWN

    def _compact(self, row: Formula) -> Formula:
        terms = map(sp.factor_terms, sp.Add.make_args(row))
        return self.sums.total(sp.Add(*terms), fully=False)

    def _separate(self) -> Formulas:
        def collected(slope: Formula) -> Formula:
            total = self.sums.total(slope, phases=self.unknowns)
            return sp.collect(total, self.sums.within(total), sp.factor)

        return {unknown: collected(slope) for unknown, slope in self._slopes.items()}

    @property
    def sufficient(self) -> list[Formula] | None:
        """By the factorisation theorem: the data reach the score only through these."""
        scores = self.separated.values()
        random = self.sums.of_response(scores)
        if not scores or any(self.sums.trapped(each) & {*self.unknowns} for each in random):
            return None
        if self.regularity.holds or (self.regularity.holds is False and self.estimates.limits):
            return self.sums.of_response([*scores, *self.estimates.limits])
        return None

    def _information(self) -> sp.Matrix | None:
        found = self.attempt(self.precision.information) if self.trials.has_bound else None
        if found is None or max(map(self.sums.size, found)) > LARGEST_SHOWN:
            return None
        return found if self.trials.is_information(found) else None

    def polished(self, formula: Formula) -> Formula | None:
        """Simplified if that is quick, and None if it is too large to show."""
        if self.sums.size(formula) > 50 * LARGEST_SHOWN:
            return None
        simple = None if formula.has(Det) else self.attempt(partial(neat, formula), 0.15)
        simple = formula if simple is None else simple
        return simple if self.sums.size(simple) <= LARGEST_SHOWN else None

    def _inverse(self, information: sp.Matrix) -> sp.Matrix | None:
        if (bound := self.attempt(partial(inverse, information), 0.5)) is None:
            return None
        for j, k in combinations_with_replacement(range(bound.rows), 2):
            if (entry := self.polished(bound[j, k])) is None:
                return None
            bound[j, k] = bound[k, j] = entry
        return bound if self.trials.is_bound(bound) else None

    def _efficiency(self, bound: sp.Matrix) -> None:
        steps = bound * sp.Matrix(list(self.separated.values()))
        for unknown, step in zip(self.unknowns, steps, strict=True):
            self.efficient[unknown] = self.trials.is_constant(unknown + step)
            if self.efficient[unknown] and unknown in self._unconstrained:
                # It is the same at every point, and at the maximum the score is 0.
                self.stepped[unknown] = self.estimates.closed[unknown]
            elif size(step) < 150 and (simple := self.polished(unknown + step)) is not None:
                self.stepped[unknown] = simple

    @property
    def _unconstrained(self) -> Formulas:
        estimates = self.estimates
        return {} if estimates.clipped else estimates.closed

    def _exact_bias(self) -> Formulas:
        found = {
            unknown: sp.S.Zero
            if self.efficient[unknown]
            else self.attempt(partial(self.precision.exact_bias, unknown, estimate), 0.5)
            for unknown, estimate in self._unconstrained.items()
        }
        return self._confirmed(found, exact=True)

    def _first_order_bias(self) -> Formulas:
        if self.bound is None or len(self.exact_bias) == len(self.unknowns):
            return {}
        work = partial(self.precision.first_order_bias, self.information, self.bound)
        biases = self.attempt(work, 0.75)
        pairs = zip(self.unknowns, biases or (), strict=False)
        shown = {u: self.polished(bias) for u, bias in pairs if u not in self.exact_bias}
        return self._confirmed(shown, exact=False)

    def _confirmed(self, biases: Mapping[Formula, Formula | None], exact: bool) -> Formulas:
        found = ((u, bias) for u in self.unknowns if (bias := biases.get(u)) is not None)
        return {u: bias for u, bias in found if self.trials.is_bias(u, bias, exact)}

    def _hessian(self) -> sp.Matrix | None:
        """At a stationary point, where the score equations replace the sums that they can."""
        if not self.regularity.holds or not self.precision.is_smooth or not self.estimates.closed:
            return None

        def work() -> sp.Matrix:
            scores = list(self.separated.values())
            matrix = sp.Matrix(list(self._slopes.values())).jacobian(self.unknowns)
            matrix = matrix.applyfunc(partial(self.sums.total, phases=self.unknowns))
            random = self.sums.of_response(scores)
            if self.sufficient is not None:
                for solution in sp.linsolve(scores, random[::-1]):
                    matrix = matrix.xreplace(dict(zip(random[::-1], solution, strict=True)))
            return matrix.applyfunc(neat)

        return self.attempt(work, 0.5)

    def is_negative_definite(self, hessian: sp.Matrix) -> bool:
        """At the fit of every simulated sample."""
        values = [[*map(each.at(each.fitted), hessian)] for each in self.trials.all]
        matrices = np.reshape(values, (-1, *hessian.shape))
        return bool(np.isfinite(matrices).all() and (np.linalg.eigvalsh(matrices) < 0).all())
