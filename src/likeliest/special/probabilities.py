"""Logarithms and complements that look at how a probability was made."""

from ..expression import ONE, ZERO, Expr, Operand, exp, expm1, factors, lift, log, log1p
from ..expression.tree import ADD, DIVIDE, MULTIPLY, SUBTRACT
from .logs import expit, log1mexp, softplus
from .normal import log_normal_cdf, normal_cdf

_LOGS = {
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
    if not has_link(p):
        return log(p)
    links, rest = factors(p, lambda part: part.op in _LOGS)
    return _log_of_links(links) + log(rest)


def _log_of_links(links: Expr) -> Expr:
    if links.op is MULTIPLY or links.op is DIVIDE:
        a, b = map(_log_of_links, links.args)
        return a + b if links.op is MULTIPLY else a - b
    return ZERO if links is ONE else _LOGS[links.op](*links.args)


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
    if p.op is expit or p.op is normal_cdf:
        return p.op(-p.args[0])
    if p.op is exp:
        return -expm1(p.args[0])
    if p.op is SUBTRACT and p.args[0] is ONE:
        return p.args[1]
    if p.op is DIVIDE and p.args[1].op is ADD and p.args[0] in p.args[1].args:
        part, whole = p.args
        return whole.args[whole.args[0] is part] / whole
    return 1 - p
