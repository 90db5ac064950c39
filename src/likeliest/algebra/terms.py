"""Taking a formula apart into terms h(θ)·T(x)."""

from collections.abc import Collection
from functools import reduce

import sympy as sp

from .functions import Equal, Formula

#: The coefficient of each function of the row.
Terms = dict[Formula, Formula]

_HIGHEST_POWER = 8


def separate(
    formula: Formula, row: Collection[Formula], fully: bool = True, phases: Collection[Formula] = ()
) -> Terms:
    """Terms whose coefficients are free of the symbols in `row`.

    Unless `fully`, powers of sums stay whole, as in a textbook's Σ(x - μ)². A sine or a
    cosine is opened only to bring out one of the `phases`.
    """

    def is_constant(part: Formula) -> bool:
        return not any(symbol in row for symbol in part.free_symbols)

    def halves(parts: Collection[Formula], join: type) -> tuple[Formula, Formula]:
        constant, varying = sp.sift(parts, is_constant, binary=True)
        return join(*constant), join(*varying)

    def addends(part: Formula) -> tuple[Formula, Formula]:
        return halves(sp.Add.make_args(sp.expand_mul(part)), sp.Add)

    def split(part: Formula) -> Terms:
        if is_constant(part):
            return {sp.S.One: part}
        if part.is_Add:
            return _added([pair for arg in part.args for pair in split(arg).items()])
        if part.is_Mul:
            constant, varying = halves(part.args, sp.Mul)
            if varying.is_Mul and not fully:
                return {varying: constant}
            factors = map(split, sp.Mul.make_args(varying))
            return reduce(_multiplied, factors, {sp.S.One: constant})
        if not fully:
            return {part: sp.S.One}
        if part.is_Pow and part.exp.is_Integer and 1 < part.exp <= _HIGHEST_POWER:
            return reduce(_multiplied, [split(part.base)] * int(part.exp))
        opened = rewritten(part)
        return {part: sp.S.One} if opened == part else split(opened)

    def rewritten(part: Formula) -> Formula:
        """The same value as a sum or a product with more of the constants outside."""
        if isinstance(part, sp.exp):
            constant, varying = addends(part.exp)
            return sp.exp(constant) * sp.exp(varying) if constant else part
        if part.is_Pow and part.base.is_Mul:
            constant, varying = halves(part.base.args, sp.Mul)
            if constant.is_positive or varying.is_positive:
                return constant**part.exp * varying**part.exp
        if isinstance(part, sp.log):
            return sp.expand_log(part, deep=False)
        if isinstance(part, sp.sin | sp.cos):
            a, b = addends(part.args[0])
            if a.has(*phases) and isinstance(part, sp.sin):
                return sp.sin(a) * sp.cos(b) + sp.cos(a) * sp.sin(b)
            if a.has(*phases):
                return sp.cos(a) * sp.cos(b) - sp.sin(a) * sp.sin(b)
        return part

    return split(formula)


def _added(pairs: list[tuple[Formula, Formula]]) -> Terms:
    parts: dict[Formula, list[Formula]] = {}
    for statistic, coefficient in pairs:
        number, statistic = _where_marked(statistic).as_coeff_Mul()
        parts.setdefault(statistic, []).append(number * coefficient)
    totals = {statistic: sp.Add(*each) for statistic, each in parts.items()}
    return {statistic: total for statistic, total in totals.items() if total != 0}


def _where_marked(statistic: Formula) -> Formula:
    """[x = c]·g(x) as [x = c]·g(c)."""
    for mark in sp.Mul.make_args(statistic):
        if isinstance(mark, Equal) and mark.args[0].is_Symbol and mark.args[1].is_Integer:
            rest = (statistic / mark).xreplace({mark.args[0]: mark.args[1]})
            if rest.is_Rational:
                return mark * rest
    return statistic


def _multiplied(a: Terms, b: Terms) -> Terms:
    return _added([(s * t, c * d) for s, c in a.items() for t, d in b.items()])
