"""The working, told step by step."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import sympy as sp

from ..errors import listing
from .functions import Formula
from .printing import Hat, as_latex, as_text
from .working import Working

#: A formula with more nodes than this is of no use to a reader, unless it is a result.
_READABLE = 300


@dataclass(frozen=True)
class Equation:
    """`left` is a template, in which {} stands for each of `symbols`."""

    left: tuple[str, str]
    symbols: tuple[Formula, ...]
    right: Any

    def text(self) -> str:
        left = self.left[0].format(*map(as_text, self.symbols)) + " = "
        return left + as_text(self.right).replace("\n", "\n" + " " * len(left))

    def latex(self) -> str:
        return f"{self.left[1].format(*map(as_latex, self.symbols))} = {as_latex(self.right)}"


Line = str | Equation


@dataclass(frozen=True)
class Step:
    title: str
    lines: tuple[Line, ...]


_PLAIN = ("{}", "{}")
_LOGLIK = ("l", r"\ell")
_SCORE = ("dl/d{}", r"\frac{{\partial \ell}}{{\partial {}}}")
_CRLB = ("crlb({})", r"\operatorname{{crlb}}({})")
_BIAS = ("bias({})", r"\operatorname{{bias}}({})")


def _hat(unknown: Formula) -> Formula:
    return Hat(unknown.name, **unknown.assumptions0)


def _names(symbols: Iterable[Formula]) -> str:
    return listing(each.name for each in symbols)


class Story:
    def __init__(self, working: Working) -> None:
        self.working, self.unknowns, self.estimates = working, working.unknowns, working.estimates

    def steps(self) -> tuple[Step, ...]:
        parts = {
            "The model": self._model(),
            "The log-likelihood": self._loglik(),
            "The score": self._score(),
            "Sufficient statistics": self._sufficient(),
            "The maximum-likelihood estimate": self._estimate(),
            "The second-order check": self._second_order(),
            "Fisher information and the Cramér-Rao bound": self._bound(),
            "Efficiency": self._efficiency(),
            "Bias": self._bias(),
            "Limits of this derivation": self._limits(),
        }
        steps = (Step(title, tuple(lines)) for title, lines in parts.items())
        return tuple(step for step in steps if step.lines)

    def _equation(
        self, left: tuple[str, str], right: Any, *symbols: Formula, hats: bool = False
    ) -> Equation:
        shown = self.working.sums.shown(right)
        return Equation(left, symbols, shown.xreplace({u: _hat(u) for u in self.unknowns if hats}))

    def _model(self) -> Iterator[Line]:
        problem = self.working.problem
        held = problem.references
        known = [x for x in problem.parameters if x not in self.unknowns and x.name not in held]
        yield (
            f"Unknown: {_names(self.unknowns)}. "
            + (f"Known: {_names(known)}. " if known else "")
            + (f"Held at 0, as the reference: {listing(held)}. " if held else "")
            + f"Data: {listing(problem.model.columns)}, in rows 0 to N - 1."
        )
        yield self.working.regularity.reason

    def _loglik(self) -> Iterator[Line]:
        if self.working.regularity.holds is False:
            yield "Where every value lies in the support (elsewhere the likelihood is 0):"
        yield self._equation(_LOGLIK, self.working.loglik)

    def _score(self) -> Iterator[Line]:
        for unknown, score in self.working.score.items():
            yield self._equation(_SCORE, score, unknown)

    def _sufficient(self) -> Iterator[Line]:
        if (statistics := self.working.sufficient) is None:
            yield "No fixed set of sums was found that holds all that the data say."
            return
        yield "The data bear on the unknowns only through:"
        for k, statistic in enumerate(statistics, 1):
            yield self._equation((f"T{k}", f"T_{{{{{k}}}}}"), statistic)

    def _estimate(self) -> Iterator[Line]:
        estimates = self.estimates
        for unknown, root in estimates.compact.items():
            if unknown in estimates.attained:
                yield (
                    f"The likelihood rises as `{unknown.name}` moves the end of the support "
                    "towards the data, until it meets them:"
                )
            else:
                cut = ", held within its bounds" * (unknown in estimates.clipped)
                yield f"The root of the score of `{unknown.name}` that is the maximum{cut}:"
            yield self._equation(_PLAIN, root, _hat(unknown), hats=True)
        later = {u: x for u, x in estimates.closed.items() if x != estimates.compact[u]}
        if later:
            yield "Substituting back:"
        for unknown, value in later.items():
            yield self._equation(_PLAIN, value, _hat(unknown))
        if estimates.relations:
            count = len(self.working.trials.all)
            yield (
                f"This agrees with the numerical fit on {count} simulated samples. A root holds "
                "where it is real and in the parameter's range."
            )
        if estimates.conditional:
            yield f"If {_names(estimates.conditional)} falls out of bounds, the maximum is on one."
        if estimates.remaining:
            yield from self._remaining()

    def _remaining(self) -> Iterator[Line]:
        working, remaining = self.working, self.estimates.remaining
        missing = f"No closed form was found for {_names(remaining)}."
        if working.regularity.holds is False:
            yield f"{missing} The maximum need not be where the score is 0."
            return
        yield f"{missing} What is left to solve, as `fit` does numerically:"
        if not working.precision.is_smooth:
            yield "(At a corner it is enough that the right side changes sign.)"
        for unknown, equation in remaining.items():
            is_reduced = equation != working.separated.get(unknown, equation)
            is_short = working.sums.size(equation) <= _READABLE
            reduced = working.polished(equation) if is_reduced and is_short else None
            yield self._equation(("0", "0"), working.score[unknown] if reduced is None else reduced)

    def _second_order(self) -> Iterator[Line]:
        hessian = self.working.hessian
        if hessian is None or not self.working.is_negative_definite(hessian):
            return
        if sum(map(self.working.sums.size, hessian)) <= _READABLE:
            yield "Where the score is 0, the Hessian is"
            yield self._equation(("H", "H"), _entry(hessian), hats=True)
        kind = "negative" if hessian.rows == 1 else "negative definite"
        if hessian.is_diagonal() and all(each.is_negative for each in hessian.diagonal()):
            yield f"It is {kind}, so this is a maximum."
        else:
            yield f"The Hessian is {kind} at the estimate in every simulated sample: a maximum."

    def _bound(self) -> Iterator[Line]:
        working = self.working
        if not working.regularity.holds:
            return
        if working.information is None:
            yield "No closed form was found. `crlb` computes the bound at given values."
            return
        if working.precision.is_smooth:
            yield "The information of the whole sample is minus the expected Hessian:"
        else:
            yield "The log-likelihood has corners, so the information is the score's variance:"
        yield self._equation(("I", "I"), _entry(working.information))
        if working.bound is not None:
            yield "No unbiased estimator has a variance below the diagonal of its inverse:"
            for k, unknown in enumerate(self.unknowns):
                yield self._equation(_CRLB, working.bound[k, k], unknown)

    def _efficiency(self) -> Iterator[Line]:
        working = self.working
        for unknown, efficient in working.efficient.items():
            stepped = working.stepped.get(unknown)
            if efficient and stepped is not None:
                yield f"An unbiased estimator of `{unknown.name}` attains the bound:"
                yield self._equation(("T", "T"), stepped)
                yield from self._factorised(unknown, stepped)
            elif efficient:
                yield f"An unbiased estimator of `{unknown.name}` attains the bound."
            elif efficient is False:
                yield (
                    f"No unbiased estimator of `{unknown.name}` attains the bound. It would have "
                    "to be T, the parameter plus inverse(I) times the score, but that depends on "
                    "the unknowns."
                )
                if stepped is not None and working.sums.size(stepped) <= _READABLE / 6:
                    yield self._equation(("T", "T"), stepped)

    def _factorised(self, unknown: Formula, estimator: Formula) -> Iterator[Line]:
        information, k = self.working.information, self.unknowns.index(unknown)
        assert information is not None
        shown = self.working.sums.shown
        if all(each == 0 for j, each in enumerate(information.row(k)) if j != k):
            yield "The score factorises as the information times the estimator's error:"
            factors = shown(information[k, k]), shown(estimator) - unknown
            yield Equation(_SCORE, (unknown,), sp.Mul(*map(sp.UnevaluatedExpr, factors)))
        else:
            yield f"Its row of inverse(I) times the score is T - `{unknown.name}`."

    def _bias(self) -> Iterator[Line]:
        exact = self.working.exact_bias
        rough = {u: bias for u, bias in self.working.bias.items() if u not in exact}
        for how, biases in (
            ("Exactly, where the mean exists:", exact),
            ("To first order in 1/N (Cox-Snell):", rough),
        ):
            yield from [how] * bool(biases)
            yield from (self._equation(_BIAS, bias, _hat(u)) for u, bias in biases.items())

    def _limits(self) -> Iterator[Line]:
        trials = self.working.trials
        if not trials.all:
            yield f"No closed form could be checked, so none is shown. {trials.failure}"
        if self.working.clock.ran_out:
            yield "Some of the algebra was stopped at its time limit."


def _entry(matrix: sp.Matrix) -> Any:
    return matrix[0, 0] if matrix.rows == 1 else matrix
