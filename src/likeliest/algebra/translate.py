"""Our formulas as SymPy's, with exact constants and the textbook's functions."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import count
from typing import Any

import sympy as sp

from ..expression import Expr, lift, tree, walk
from ..special.complex import IMAGINARY_UNIT
from .functions import LARGEST_EXACT, AtMost, Choice, Equal, Formula, Indicator, Less, normal_cdf


def _power(base: Formula, exponent: Formula) -> Formula:
    return base ** bounded(exponent)


def bounded(formula: Formula) -> Formula:
    """Large whole numbers as floats, for use in an exponent or a factorial."""
    large = (each for each in formula.atoms(sp.Rational) if abs(each) > LARGEST_EXACT)
    return formula.xreplace({each: sp.Float(each) for each in large})


def _truth(condition: Formula) -> Formula:
    """1 where a value is not 0."""
    parts = sp.Mul.make_args(condition)
    if all(isinstance(part, Indicator) or isinstance(1 - part, Indicator) for part in parts):
        return condition
    return 1 - Equal(condition, 0)


_SAME_NAME = "sqrt floor sign sin cos tan asin acos atan atan2 sinh cosh tanh erf erfc digamma"
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(sp, name) for name in _SAME_NAME.split()},
    "add": operator.add, "subtract": operator.sub, "multiply": operator.mul,
    "divide": operator.truediv, "negate": operator.neg, "power": _power, "log": sp.log,
    "abs": sp.Abs, "minimum": sp.Min, "maximum": sp.Max,
    "less": Less, "at_most": AtMost, "equal": Equal,
    "and": lambda a, b: _truth(a) * _truth(b),
    "or": lambda a, b: 1 - (1 - _truth(a)) * (1 - _truth(b)),
    "not": lambda a: 1 - _truth(a),
    "where": lambda condition, a, b: Choice(_truth(condition), a, b),
    "fma": lambda a, b, c: a * b + c,
    "exp": lambda x: sp.exp(bounded(x)),
    "loggamma": lambda x: sp.loggamma(bounded(x)),
    "nearest_whole": lambda x: sp.floor(x + sp.S.Half),
    "log10": lambda x: sp.log(x) / sp.log(10),
    "expit": lambda x: 1 / (1 + sp.exp(-x)),
    "logit": lambda p: sp.log(p / (1 - p)),
    "sinc": lambda x: sp.sin(sp.pi * x) / (sp.pi * x),
    "normal_cdf": normal_cdf,
    "log_i0e": lambda x: sp.log(sp.besseli(0, x)) - abs(x),
    "bessel_ratio": lambda x: sp.besseli(1, x) / sp.besseli(0, x),
}  # fmt: skip


def _written_out(expr: Expr) -> Expr | None:
    op = expr.op
    if op.name in _FUNCTIONS:
        return None
    return lift(op.textbook(*expr.args)) if op.textbook else expr.body if op.body else None


def _children(expr: Expr) -> tuple[Expr, ...]:
    plain = _written_out(expr)
    return expr.args if plain is None else (plain,)


def has_closed_form(expr: Expr) -> bool:
    """False for what is computed by a loop: a quadrature, a series or a search."""
    return not any(each.op is tree.LOOP for each in walk([expr], _children))


def _loop_inputs(expr: Expr) -> list[Expr]:
    return sorted(expr.inputs, key=lambda leaf: str(leaf.value))


def translate(expr: Expr, leaves: Mapping[Expr, Formula]) -> Formula:
    """`leaves` gives the formula for each input, or for any node above some. Loops stay opaque."""
    done = {IMAGINARY_UNIT: sp.I, **leaves}
    names = (f"F{k}" for k in count(1))

    def children(each: Expr) -> Sequence[Expr]:
        return _loop_inputs(each) if each.op is tree.FINAL else _children(each)

    for each in walk([expr], children, skip=done):
        args = [done[child] for child in children(each)]
        if each.op is tree.NUMBER:
            done[each] = exact(each.value)
        elif each.op is tree.FINAL:
            done[each] = sp.Function(next(names), real=True)(*args)
        else:
            done[each] = _FUNCTIONS[each.op.name](*args) if each.op.name in _FUNCTIONS else args[0]
    return done[expr]


@lru_cache(maxsize=1024)
def exact(value: float) -> Formula:
    """The constant that was rounded to this float: 1/2, 2π, √2, log(2π)/2."""
    if not math.isfinite(value):
        return sp.nan if math.isnan(value) else sp.oo if value > 0 else -sp.oo
    if float(f"{value:.12g}") == value and (value == 0 or 1e-12 < abs(value) < 1e15):
        return sp.Rational(Fraction(repr(value)))
    size, sign = abs(value), 1 if value > 0 else -1
    if size < 100:
        for constant in (sp.EulerGamma, sp.E):
            if math.isclose(size, float(constant), rel_tol=1e-15):
                return sign * constant
        for image, back in (
            (size, lambda c: c),
            (size**2, sp.sqrt),
            (math.exp(size), sp.log),
            (math.exp(2 * size), lambda c: sp.log(c) / 2),
        ):
            if (found := _multiple_of_pi(image)) is not None and back(found) != 0:
                return sign * back(found)
    return (size < 1e6 and sign * (_multiple_of_pi(size) or 0)) or sp.Float(value)


def _multiple_of_pi(value: float) -> Formula | None:
    for power in (0, 1, -1, 2):
        ratio = value / math.pi**power
        near = Fraction(ratio).limit_denominator(1000)
        if 0 < near.numerator < 10**5 and math.isclose(near, ratio, rel_tol=4e-15):
            return sp.Rational(near) * sp.pi**power
    return None
