"""Logarithms and complements that look at how a probability was made."""

from collections.abc import Callable

from ..expression import ONE, ZERO, Expr, Op, Operand, exp, expm1, lift, log, log1p
from ..expression.tree import ADD, DIVIDE, MULTIPLY, SUBTRACT
from .logs import expit, log1mexp, softplus
from .normal import log_normal_cdf, normal_cdf

#: Each takes -z to the complement of what it takes z to.
SIGMOIDS = (expit, normal_cdf)
_LOGS: dict[Op, Callable[[Expr], Expr]] = {
    exp: lambda z: z,
    expit: lambda z: -softplus(-z),
    normal_cdf: log_normal_cdf,
}


def has_link(p: Expr) -> bool:
    """Whether a factor of p has a logarithm that is known where p itself underflows."""
    if p.op is MULTIPLY or p.op is DIVIDE:
        return any(map(has_link, p.args))
    return p.op in _LOGS


def log_of(p: Operand) -> Expr:
    """log(p)."""
    p = lift(p)
    if p.op is SUBTRACT and p.args[0] is ONE:
        return log_complement(p.args[1])
    logs, rest = _without_links(p)
    return logs + log(rest)


def _without_links(p: Expr) -> tuple[Expr, Expr]:
    """The log of the links among the factors of p, and the other factors."""
    if p.op in _LOGS:
        return _LOGS[p.op](*p.args), ONE
    if not has_link(p):
        return ZERO, p
    (a, first), (b, second) = map(_without_links, p.args)
    return (a + b, first * second) if p.op is MULTIPLY else (a - b, first / second)


def log_complement(p: Operand) -> Expr:
    """log(1 - p)."""
    p = lift(p)
    if p.op is exp:
        return log1mexp(p.args[0])
    if p.op in _LOGS or (p.op is SUBTRACT and p.args[0] is ONE):
        return log_of(complement(p))
    return log1p(-p)


def complement(p: Operand) -> Expr:
    """1 - p."""
    p = lift(p)
    if p.op in SIGMOIDS:
        return p.op(-p.args[0])
    if p.op is exp:
        return -expm1(p.args[0])
    if p.op is SUBTRACT and p.args[0] is ONE:
        return p.args[1]
    if p.op is DIVIDE and p.args[1].op is ADD and p.args[0] in p.args[1].args:
        part, whole = p.args
        return whole.args[whole.args[0] is part] / whole
    return 1 - p
