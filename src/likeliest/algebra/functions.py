"""The symbols and functions that derivations need beyond SymPy's own."""

import math
from typing import Any, TypeAlias

import mpmath
import sympy as sp

Formula: TypeAlias = sp.Expr

N = sp.Symbol("N", positive=True, integer=True)
#: SymPy would work out a power or a factorial beyond this in one step that nothing interrupts.
LARGEST_EXACT = 1000
#: From this many equations, a linear system's solution is left in determinants.
WIDE = 4


class Indicator(sp.Function):
    """1 where a comparison of its two arguments holds, and otherwise 0."""

    relation: type[sp.Rel]
    is_integer = is_nonnegative = True

    @classmethod
    def eval(cls, a: Formula, b: Formula) -> Formula | None:
        if a.has(sp.nan) or b.has(sp.nan):
            return sp.S.Zero
        if cls is Equal and isinstance(a, Indicator) and b in (0, 1):
            return a if b else 1 - a
        gap = a - b
        verdict = None if gap.is_extended_real is False else cls.relation(gap, 0)
        return sp.Integer(bool(verdict)) if verdict in (sp.true, sp.false) else None

    def _eval_derivative(self, _: sp.Symbol) -> Formula:
        return sp.S.Zero

    def _eval_power(self, exponent: Formula) -> Formula | None:
        return self if exponent.is_positive else None


class Less(Indicator):
    relation = sp.Lt


class AtMost(Indicator):
    relation = sp.Le


class Equal(Indicator):
    relation = sp.Eq


class Choice(sp.Function):
    """The second argument where the first is not 0, and otherwise the third."""

    @classmethod
    def eval(cls, condition: Formula, then: Formula, otherwise: Formula) -> Formula | None:
        if condition.is_Number:
            return otherwise if condition.is_zero else then
        return then if then == otherwise else None


def blended(formula: Formula) -> Formula:
    """Each choice as a sum over indicators, which the algebra of sums can take apart."""
    return formula.replace(Choice, lambda c, then, otherwise: c * then + (1 - c) * otherwise)


class normal_cdf(sp.Function):
    """Φ, which SymPy would write as 1 - erfc/2, losing its lower tail."""

    is_positive = True

    def fdiff(self, _: int = 1) -> Formula:
        return sp.exp(-(self.args[0] ** 2) / 2) / sp.sqrt(2 * sp.pi)

    def _eval_mpmath(self) -> tuple[Any, Any]:
        return mpmath.ncdf, self.args


class Det(sp.Function):
    """Of a square matrix, given row by row. Written out, its terms would grow as a factorial."""

    is_real = True

    @classmethod
    def eval(cls, *entries: Formula) -> Formula | None:
        if not all(each.is_number for each in entries):
            return None
        side = math.isqrt(len(entries))
        return sp.Matrix(side, side, entries).det()

    @property
    def matrix(self) -> sp.Matrix:
        side = math.isqrt(len(self.args))
        return sp.Matrix(side, side, self.args)


class Extreme(sp.Function):
    """The least or the greatest of a term, as an index runs from 0 to N - 1."""

    pick: Any
    is_real = True

    @classmethod
    def eval(cls, term: Formula, index: sp.Symbol, count: Formula) -> Formula | None:
        if count.is_Integer:
            return cls.pick(*(term.xreplace({index: k}) for k in range(count)), evaluate=False)
        return None


class Least(Extreme):
    pick = sp.Min


class Greatest(Extreme):
    pick = sp.Max
