"""Any family's density in mpmath: as a book gives it, or else as its declaration does.

A declaration is read with mpmath's own functions, so none of the package's numerics come into
it. That shows whether kernels, tails and derivatives follow from the formula; only a book, or
SciPy, can show that the formula is the one that bears the name.
"""

import operator
from contextlib import suppress
from functools import cache, lru_cache

import mpmath
from families.textbook import DENSITIES
from mpmath import mpf

from likeliest.expression import column, lift, tree
from likeliest.expression.build import loop_parts
from likeliest.families import FAMILIES

_SAME_NAME = """sqrt floor sign exp log log10 sin cos tan asin acos atan atan2 sinh cosh tanh erf
    erfc loggamma digamma"""
FUNCTIONS = {
    **{name: getattr(mpmath, name) for name in _SAME_NAME.split()},
    "add": operator.add, "subtract": operator.sub, "multiply": operator.mul,
    "divide": operator.truediv, "negate": operator.neg, "power": operator.pow, "abs": abs,
    "less": operator.lt, "at_most": operator.le, "equal": operator.eq, "not": operator.not_,
    "and": lambda a, b: bool(a and b), "or": lambda a, b: bool(a or b),
    "fma": lambda a, b, c: a * b + c, "nearest_whole": mpmath.nint, "normal_cdf": mpmath.ncdf,
    "log_i0e": lambda x: mpmath.log(mpmath.besseli(0, x)) - abs(x),
}  # fmt: skip


def _value(expr, known):
    """`known` has the inputs, and gains each node on the way."""
    if expr not in known:
        known[expr] = mpmath.mpmathify(_compute(expr, known))
    return known[expr]


def _compute(expr, known):
    if expr.op is tree.NUMBER:
        return expr.value
    if expr.op in (tree.WHERE, tree.RARELY):
        return _value(expr.args[1 if _value(expr.args[0], known) else 2], known)
    if expr.op is tree.FINAL:
        (whole,) = expr.args
        inputs = frozenset((leaf, known[leaf]) for leaf in whole.inputs | whole.locals)
        return _last_state(whole, inputs, mpmath.mp.prec)[whole.value[expr.value]]
    if expr.op.name in FUNCTIONS:
        return FUNCTIONS[expr.op.name](*(_value(each, known) for each in expr.args))
    # A textbook's form may have a gap, such as 0/0 or 0 log 0, which the body fills.
    with suppress(ZeroDivisionError):
        if expr.op.textbook and not mpmath.isnan(value := _value(_textbook(expr), known)):
            return value
    return _value(expr.body, known)


@cache
def _textbook(expr):
    return lift(expr.op.textbook(*expr.args))


@lru_cache(maxsize=64)
def _last_state(whole, inputs, _precision):
    counter, proceed, updates = loop_parts(whole)
    state = {counter: mpf(0)} | {
        x: _value(start, dict(inputs)) for x, (start, _) in updates.items()
    }
    while _value(proceed, known := dict(inputs) | state):
        state = {x: _value(step, known) for x, (_, step) in updates.items()}
        state[counter] = known[counter] + 1
    return state


@cache
def declared_density(name):
    leaves = [column(each) for each in range(1 + len(FAMILIES[name].domains))]
    log_pdf = FAMILIES[name](*leaves[1:]).log_pdf(leaves[0])
    return lambda *values: mpmath.exp(_value(log_pdf, dict(zip(leaves, values, strict=True))))


def exact_density(name, values, x):
    return (DENSITIES.get(name) or declared_density(name))(mpf(x), *map(mpf, values))
