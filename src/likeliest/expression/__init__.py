"""Formulas: a small hashable graph, its derivatives, and the parser of the model language."""

from .build import (
    add_up,
    factors,
    loop,
    maximum,
    minimum,
    polynomial,
    primitive,
    rebuild,
    sign,
    size,
    substitute,
    terms,
)
from .calculus import Derivative, derivative, differentiator, jet, pairs, product, total
from .elementary import exp, expm1, log, log1p, nearest_whole, power
from .tree import (
    INFINITY,
    MINUS_INFINITY,
    NAN,
    ONE,
    ZERO,
    Expr,
    Op,
    Operand,
    column,
    equal,
    floor,
    fma,
    frozen,
    is_finite,
    lift,
    number,
    sqrt,
    symbol,
    walk,
    where,
)

__all__ = [
    "INFINITY", "MINUS_INFINITY", "NAN", "ONE", "ZERO", "Derivative", "Expr", "Op", "Operand",
    "add_up", "column", "derivative", "differentiator", "equal", "exp", "expm1", "factors",
    "floor", "fma", "frozen", "is_finite", "jet", "lift", "log", "log1p", "loop", "maximum",
    "minimum", "nearest_whole", "number", "pairs", "polynomial", "power", "primitive", "product",
    "rebuild", "sign", "size", "sqrt", "substitute", "symbol", "terms", "total", "walk", "where",
]  # fmt: skip
