"""The value of a SymPy formula, without generating any source."""

import math
import operator
from collections.abc import Callable, Mapping
from functools import cache, partial, reduce
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from .functions import AtMost, Choice, Det, Equal, Formula, Less, normal_cdf

_ON_ARRAYS: dict[type, Callable[..., Any]] = {
    sp.Add: lambda *args: reduce(operator.add, args),
    sp.Mul: lambda *args: reduce(operator.mul, args),
    sp.Max: lambda *args: reduce(np.maximum, args),
    sp.Min: lambda *args: reduce(np.minimum, args),
    sp.Pow: np.power, sp.exp: np.exp, sp.log: np.log, sp.Abs: np.abs, sp.sign: np.sign,
    sp.sin: np.sin, sp.cos: np.cos, sp.floor: np.floor,
    Less: lambda a, b: 1.0 * (a < b),
    AtMost: lambda a, b: 1.0 * (a <= b),
    Equal: lambda a, b: 1.0 * (a == b),
    Choice: np.where,
    Det: lambda *args: np.linalg.det(np.reshape(args, (math.isqrt(len(args)), -1))),
    normal_cdf: np.vectorize(lambda z: math.erfc(-z / math.sqrt(2)) / 2),
}  # fmt: skip


def _precisely(function: Callable[..., Any], *args: float) -> float:
    try:
        return float(function(*map(float, args)))
    except (TypeError, ValueError, ArithmeticError):  # complex, or at a pole
        return np.nan


def evaluator(given: Callable[[Formula], Any]) -> Callable[[Formula], Any]:
    """A function from formulas to numbers or arrays. NaN stands for anything not real."""

    @cache
    def value(formula: Formula) -> Any:
        if formula.is_Symbol:
            return np.asarray(given(formula), float)
        if formula.is_Atom:
            return np.float64(float(formula) if formula.is_extended_real else np.nan)
        if formula.func is sp.log and formula.args[0].func is sp.gamma:  # which overflows
            return value(sp.loggamma(*formula.args[0].args, evaluate=False))
        if formula.func in _ON_ARRAYS:
            return _ON_ARRAYS[formula.func](*map(value, formula.args))
        if formula.is_Function and (function := getattr(mpmath, formula.func.__name__, None)):
            each = np.vectorize(partial(_precisely, function), otypes=[float])
            return each(*map(value, formula.args))
        return np.float64(np.nan)

    def quietly(formula: Formula) -> Any:
        with np.errstate(all="ignore"):
            return value(formula)

    return quietly


def value_at(formula: Formula, values: Mapping[Formula, Any]) -> Any:
    return evaluator(values.__getitem__)(formula)
