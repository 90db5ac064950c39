"""A distribution's density and tails as a textbook writes them, in its own arguments."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from ..expression import Expr, column, symbol
from ..families import Distribution, Domain, Family
from .forms import neat, shortest, with_powers
from .functions import Choice, Formula, blended
from .numeric import value_at
from .terms import separate
from .translate import exact, has_closed_form, translate

_PROBES = 64


def argument_symbol(name: str, domain: Domain, kind: type = sp.Dummy) -> Formula:
    if domain.given:
        return kind(name, integer=True, nonnegative=True)
    return kind(name, positive=True) if domain.low >= 0 else kind(name, real=True)


def variable_for(distribution: Distribution, name: str, kind: type = sp.Dummy) -> Formula:
    """A symbol for the values, with what is known of their sign."""
    low = distribution.support.low
    from_zero = not low.inputs and not low.args and low.value >= 0
    if distribution.discrete:
        return kind(name, integer=True, nonnegative=from_zero or None)
    bounded_below = any(
        each.value is low and each.domain.low >= 0 for each in distribution.arguments
    )
    return kind(name, real=True, positive=from_zero or bounded_below or None)


@dataclass(frozen=True)
class Textbook:
    """A family with a plain symbol for each argument, so that no constant is rounded."""

    family: Family
    x: Formula
    arguments: tuple[Formula, ...]

    @classmethod
    def of(cls, family: type[Family], kind: type = sp.Dummy) -> "Textbook":
        plain = family(*map(symbol, family.domains))
        arguments = (argument_symbol(*each, kind) for each in family.domains.items())
        return cls(plain, variable_for(plain, "x", kind), tuple(arguments))

    def log_pdf(self) -> Formula:
        return _tidy(self.read(self.family.log_pdf(X)))

    def log_tail(self, upper: bool) -> Formula:
        tail = self.family.log_sf(X) if upper else self.family.log_cdf(X)
        if not has_closed_form(tail):
            name = f"{self.family.name}_{'sf' if upper else 'cdf'}"
            return sp.log(sp.Function(name, positive=True)(self.x, *self.arguments))
        return with_powers(self.read(tail))

    def read(self, expr: Expr, more: dict[Expr, Formula] | None = None) -> Formula:
        """One of the family's formulas, less the branches that only keep rounding errors down."""
        leaves = {X: self.x, **dict(zip(self.family.values, self.arguments, strict=True))}
        formula = translate(expr, leaves | (more or {}))
        if not formula.has(Choice, sp.Min, sp.Max):
            return formula
        probes = self._probes(formula)
        wanted = value_at(formula, probes)

        def is_same(other: Formula) -> bool:
            values, known = value_at(other, probes), np.isfinite(wanted)
            # 0 log 0 is NaN in the textbook's form, and its limit is meant.
            same = np.isclose(values, wanted, rtol=1e-9, atol=1e-9) | np.isnan(values)
            return bool(np.all(same | ~known) and np.mean(np.isfinite(values) | ~known) > 0.5)

        kept: set[Formula] = set()
        while forks := formula.atoms(Choice, sp.Min, sp.Max) - kept:
            fork = max(sp.ordered(forks), key=sp.count_ops)
            branches = fork.args[1:] if isinstance(fork, Choice) else fork.args
            simpler = (formula.xreplace({fork: branch}) for branch in branches)
            formula = next(filter(is_same, simpler), formula)
            kept.add(fork)
        return blended(formula)

    def _probes(self, formula: Formula) -> dict[Formula, Any]:
        rng = np.random.default_rng(0)

        def draws(symbol: Formula, low: float, high: float) -> np.ndarray:
            values = rng.uniform(low, high, _PROBES)
            return np.floor(values) if symbol.is_integer else values

        probes = {each: draws(each, 0.1, 3) for each in sp.ordered(formula.free_symbols)}
        for each, domain in zip(self.arguments, self.family.domains.values(), strict=True):
            low, high = max(domain.typical[0], -2), min(domain.typical[1], 4)
            probes[each] = draws(each, *((5, 9) if domain.given else (low, high)))
        probes[self.x] = draws(self.x, 0 if self.x.is_nonnegative else -4, 5)
        return probes


X = column(("x",))


def _tidy(formula: Formula) -> Formula:
    """Let the terms cancel that a stable form adds and takes away again."""

    def factorial(a: Formula) -> Formula:
        lacks_one = a.is_integer and a.as_coeff_Add()[0] < 1
        return sp.loggamma(a + 1) - sp.log(a) if lacks_one else sp.loggamma(a)

    def factored(inner: Formula) -> Formula:
        has_square = any(each.base.is_Add and each.exp != -1 for each in inner.atoms(sp.Pow))
        return sp.log(inner if has_square or inner.atoms(sp.Function) else sp.factor(inner))

    def of_size(inner: Formula) -> Formula:
        return sp.log(abs(inner) if inner.is_Symbol else inner)

    formula = with_powers(formula).replace(sp.loggamma, factorial)
    halves = {wave**2: (1 - sp.cos(2 * wave.args[0])) / 2 for wave in formula.atoms(sp.sin)}
    formula = formula.xreplace(halves)
    forms = [formula, formula.replace(sp.log, factored)]
    # In a density every factor under a logarithm is positive, unless factoring moved a sign.
    opened = [sp.expand_log(each, force=True).replace(sp.log, of_size) for each in forms]
    return shortest(*map(_collected, [each for each in opened if not each.has(sp.I)] or forms))


def _collected(formula: Formula) -> Formula:
    constants = [each for each in formula.atoms(sp.log) if each.is_number]
    logs = {each: sp.Dummy() for each in formula.atoms(sp.log, sp.loggamma) - {*constants}}
    back = {mark: each for each, mark in logs.items()}
    terms = separate(formula.xreplace(logs), back, fully=False)
    rest = terms.pop(sp.S.One, sp.S.Zero)
    if rest.is_rational_function() and sp.cancel(rest).is_number:
        rest = sp.cancel(rest)
    constant, rest = rest.as_independent(*rest.free_symbols, as_Add=True)
    parts = (statistic * neat(coefficient) for statistic, coefficient in terms.items())
    whole = shortest(rest, sp.expand_mul(rest)) + sp.Add(*parts)
    return whole.xreplace(back) + exact(float(constant))
