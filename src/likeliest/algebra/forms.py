"""Other forms of the same formula."""

from collections.abc import Callable
from functools import cache

import sympy as sp

from .functions import Formula, N

#: Beyond this size, multiplying out and factoring cost more than they can gain.
_SMALL = 120


def size(formula: Formula, of_symbol: Callable[[Formula], int] = lambda _: 1) -> int:
    """The nodes in a formula when it is written out, found without writing it out."""

    @cache
    def nodes(part: Formula) -> int:
        return of_symbol(part) if part.is_Symbol else 1 + sum(map(nodes, part.args))

    return nodes(formula)


def shortest(*forms: Formula) -> Formula:
    return min(forms, key=sp.count_ops)


def without_shared_factor(matrix: sp.Matrix) -> tuple[Formula, sp.Matrix]:
    """What all entries have in common, such as 1/σ², and the matrix that is left."""
    factors = [set(sp.Mul.make_args(each)) for each in matrix if each != 0]
    shared = sp.Mul(*set.intersection(*factors))
    return shared, matrix / shared


def without_unit_circles(formula: Formula) -> Formula:
    """With sin² + cos² = 1 applied, where that takes every square of a sine or cosine away."""
    if not (formula.has(sp.sin) and formula.has(sp.cos)):
        return formula

    def is_square(part: Formula) -> bool:
        return bool(part.is_Pow and isinstance(part.base, sp.sin | sp.cos) and part.exp == 2)

    def opened(part: Formula) -> Formula:
        waves = {wave: sp.Dummy(real=True) for wave in part.atoms(sp.sin, sp.cos)}
        return sp.expand(part.xreplace(waves), log=False).xreplace({v: k for k, v in waves.items()})

    squares = {wave**2: 1 - sp.cos(*wave.args) ** 2 for wave in formula.atoms(sp.sin)}
    closed = opened(opened(formula).xreplace(squares))
    return formula if closed.find(is_square) else closed


def as_power(formula: Formula, x: Formula) -> tuple[Formula, Formula] | None:
    """c and p of c·x**p."""
    power = sp.cancel(sp.powsimp(x * formula.diff(x) / formula))
    return None if power.has(x) else (formula.xreplace({x: sp.S.One}), power)


def with_powers(formula: Formula) -> Formula:
    """exp(k log u) as u**k."""

    def power(exponent: Formula) -> Formula:
        logs = [each for each in sp.Mul.make_args(exponent) if isinstance(each, sp.log)]
        return logs[0].args[0] ** (exponent / logs[0]) if len(logs) == 1 else sp.exp(exponent)

    return formula.replace(sp.exp, power)


def with_fewer_logs(formula: Formula) -> Formula:
    """y·z - log(1 + e^z) for y·log p + (1 - y)·log(1 - p) with a logistic p, and the like."""

    def turned(inner: Formula) -> Formula:
        rest = inner - 1
        if isinstance(rest, sp.exp) and rest.exp.could_extract_minus_sign():
            return rest.exp + sp.log(1 + 1 / rest)
        return sp.log(inner)

    def opened(inner: Formula) -> Formula:
        return sp.expand_log(sp.log(sp.together(inner))).replace(sp.log, turned)

    other = formula.replace(sp.log, opened)
    logs = [*sp.ordered(other.atoms(sp.log))]
    if len(logs) >= len(formula.atoms(sp.log)):
        return formula
    return sp.collect(sp.expand_mul(other), logs)


def _ends_negative(total: Formula) -> bool:
    """Whether turning it round reads better: for p - 1, and not for N - 1."""
    return total.free_symbols != {N} and any(each.could_extract_minus_sign() for each in total.args)


def _without_minus(product: Formula) -> Formula:
    """p(1 - p) in place of -p(p - 1)."""
    number, factors = product.as_coeff_mul()
    for factor in factors if number < 0 else ():
        base, power = factor.as_base_exp()
        if base.is_Add and power.is_odd and _ends_negative(base):
            return -product / factor * (-base) ** power
    return product


def _is_unit_circle(part: Formula) -> bool:
    return bool(part.is_Add and len(part.args) == 2 and without_unit_circles(part) == 1)


def neat(formula: Formula) -> Formula:
    """Factored or multiplied out, if that is much shorter, under roots and logarithms too."""

    def rational(part: Formula) -> Formula:
        if size(part) > _SMALL:
            part = _cancelled(part)
        if size(part) > 5 * _SMALL:
            return sp.factor_terms(part)
        factored = _without_minus(sp.factor(part).replace(_is_unit_circle, lambda _: sp.S.One))
        if size(factored) > _SMALL:
            return factored
        other = shortest(sp.expand(part, power_exp=False, log=False), part)
        return other if sp.count_ops(other) < 0.85 * sp.count_ops(factored) else factored

    def is_root(part: Formula) -> bool:
        return bool(part.is_Pow and not part.exp.is_Integer and not part.base.is_Atom)

    formula = formula.replace(is_root, lambda root: rational(root.base) ** root.exp)
    return rational(formula.replace(sp.log, lambda inner: sp.log(rational(inner))))


def _cancelled(formula: Formula) -> Formula:
    """One fraction in its lowest terms. SymPy's `cancel` multiplies everything out first."""

    def is_arithmetic(part: Formula) -> bool:
        return bool(part.is_Add or part.is_Mul or (part.is_Pow and part.exp.is_Integer))

    def generators(part: Formula) -> set[Formula]:
        if is_arithmetic(part):
            return set().union(*map(generators, part.args))
        return set() if part.is_Rational else {part}

    marks = {each: sp.Dummy() for each in sp.ordered(generators(formula))}
    field = sp.ZZ.frac_field(*marks.values())
    fraction = field.to_sympy(field.from_sympy(formula.xreplace(marks)))
    return fraction.xreplace({mark: each for each, mark in marks.items()})
