"""Definite integrals of the terms of a sum."""

from functools import lru_cache

import sympy as sp

from .functions import Formula
from .terms import Terms

#: The variable of integration on the positive half-line.
U = sp.Dummy("u", positive=True)
_ORDER = sp.Dummy("s", positive=True)


class NoClosedForm(NotImplementedError):
    """An expectation that was not found."""


def by_mellin(terms: Terms) -> Formula | None:
    """Over u > 0, where each term is u**(s - 1)·log(u)**m·g(u).

    That is the m-th derivative by s of g's Mellin transform: a gamma function for exp(-bu), and
    a beta function for (1 + u**k)**-b. SymPy finds these too, but in seconds.
    """
    parts = []
    for statistic, coefficient in terms.items():
        rest, logs = (
            statistic.as_coeff_exponent(sp.log(U)) if statistic.has(sp.log(U)) else (statistic, 0)
        )
        powers = sp.powsimp(rest).as_powers_dict()
        order = powers.pop(U, 0) + 1
        transform = _transform(sp.Mul(*(base**power for base, power in powers.items())))
        if (
            transform is None
            or not sp.S(logs).is_Integer
            or logs < 0
            or not sp.S(order).is_positive
        ):
            return None
        parts.append(coefficient * _derivative(transform, logs).xreplace({_ORDER: order}))
    return _finite(sp.expand_func(sp.Add(*parts)))


@lru_cache(maxsize=256)
def _derivative(transform: Formula, times: int) -> Formula:
    return _derivative(transform, times - 1).diff(_ORDER) if times else transform


def _transform(g: Formula) -> Formula | None:
    if isinstance(g, sp.exp):
        rate = sp.cancel(-g.exp / U)
        return sp.gamma(_ORDER) / rate**_ORDER if rate.is_positive and not rate.has(U) else None
    base, power = g.as_base_exp()
    one, rising = base.as_independent(U, as_Add=True)
    size, k = rising.as_coeff_exponent(U)
    if not (one.is_positive and size.is_positive and k.is_positive) or (size + power).has(U):
        return None
    a = _ORDER / k
    return (
        one**power * (one / size) ** a * sp.gamma(a) * sp.gamma(-power - a) / sp.gamma(-power) / k
    )


def by_sympy(terms: Terms, x: Formula, low: Formula, high: Formula) -> Formula:
    # Anything else has a closed form too rarely to be worth the seconds that SymPy spends.
    is_simple = all(each.is_polynomial(x) for t in terms for each in t.atoms(sp.Add)) and all(
        isinstance(each, sp.exp | sp.log) for t in terms for each in t.atoms(sp.Function)
    )
    if not is_simple:
        raise NoClosedForm
    parts = (sp.integrate(t, (x, low, high), conds="none") * each for t, each in terms.items())
    if (value := _finite(sp.Add(*parts))) is None:
        raise NoClosedForm
    return value


def _finite(value: Formula) -> Formula | None:
    unsettled = (sp.Integral, sp.Piecewise, sp.meijerg, sp.nan, sp.zoo, sp.oo, -sp.oo, sp.I)
    return None if value.has(*unsettled) else value
