"""Functions that level off or overflow, such as a tail, and the scale that lies beneath them.

A tail of 1e-200 has no slope that can be squared, and one of 1 - 1e-20 has none at all. Their
log-odds are ordinary numbers, and a profile interval is the same on any monotone scale.
"""

import math
from functools import lru_cache

import numpy as np

from ...expression import (
    ONE,
    Expr,
    exp,
    expm1,
    log,
    log1p,
    primitive,
    sqrt,
    substitute,
    symbol,
    where,
)
from ...expression.elementary import LOG, POWER
from ...expression.tree import ADD, DIVIDE, MULTIPLY, NEGATE, NUMBER, SUBTRACT, walk
from ...kernel import Floats
from ...special import erf, erfc, expit, log10, logit, normal_cdf, softplus, tanh
from .routines import linked

#: Beyond these log-odds, the derivatives of the smaller tail may overflow.
_CERTAIN = 300
_MILD_POWER = 4
_CORE = symbol(("core",))
_GRID = np.concatenate([[-np.inf], np.sinh(np.linspace(-8, 8, 4001)), [np.inf]])


@primitive()
def tail(odds: Expr) -> Expr:
    """The probability that has these log-odds."""
    return where(odds > _CERTAIN, 1, expit(odds))


@primitive()
def log_tail(odds: Expr) -> Expr:
    return where(odds > _CERTAIN, 0, -softplus(-odds))


@primitive(lambda *_: [1, 0])
def supported(odds: Expr, margin: Expr) -> Expr:
    """The log-odds of a value that lies so far inside the support. Outside, they are infinite."""
    return odds


@primitive(lambda _, x: [where(abs(x) > 1e8, 1 / abs(x), 1 / sqrt(1 + x * x))])
def _asinh(x: Expr) -> Expr:
    size = where(abs(x) > 1e8, log(abs(x)) + math.log(2), log(abs(x) + sqrt(1 + x * x)))
    return where(x < 0, -size, size)


_SATURATING = {tail, log_tail, expit, normal_cdf, exp, expm1, erf, erfc, tanh}
_SIMPLE = {ADD, SUBTRACT, MULTIPLY, DIVIDE, NEGATE, POWER, LOG, log1p, log10, logit, sqrt}


def keeping_digits(formula: Expr) -> Expr:
    """A tail's complement, logarithm or logit, straight from its log-odds."""
    if not formula.args or (last := formula.args[-1]).op not in (tail, expit):
        return formula
    (odds,) = last.args
    if formula.op is SUBTRACT and formula.args[0] is ONE:
        return last.op(-odds)
    forms = {LOG: log_tail(odds), log10: log_tail(odds) / math.log(10), logit: odds}
    return forms.get(formula.op, formula)


def margin_of(formula: Expr) -> Expr | None:
    """If the formula is just a tail's log-odds, how far inside the support its value lies."""
    while formula.op in (_asinh, NEGATE):
        formula = formula.args[0]
    return formula.args[1] if formula.op is supported else None


def saturates(formula: Expr) -> bool:
    return any(each.inputs and _saturates(each) for each in walk([formula]))


def _saturates(node: Expr) -> bool:
    if node.op is POWER:
        return node.args[1].op is not NUMBER or abs(node.args[1].value) > _MILD_POWER
    return node.op in _SATURATING


class Link:
    """A function of one number, the core. It is of use only if it `is_monotone`."""

    def __init__(self, formula: Expr) -> None:
        self._kernel = linked([formula], [_CORE])
        values = self(_GRID)
        #: 1 if it rises with the core, and -1 if it falls.
        self.sign = 1 if values[0] < values[-1] else -1
        self.is_monotone = bool((self.sign * values[1:] >= self.sign * values[:-1]).all())
        self.range = values[[0, -1]][:: self.sign]

    def __call__(self, core: Floats) -> Floats:
        return self._kernel(core.reshape(-1, 1))[:, 0].reshape(core.shape)

    def ends(self, core: Floats) -> Floats:
        """From the core's intervals. One that would round to a point is rounded outward."""
        ends = self(core)[:, :: self.sign]
        is_point = (ends[:, 0] == ends[:, 1]) & (core[:, 0] < core[:, 1])
        ends[is_point] = np.nextafter(ends[is_point], self.range)
        return np.where(np.isnan(core[:, :: self.sign]), np.nan, ends)

    def core_ends(self, ends: Floats) -> Floats:
        """The inverse, by bisection."""
        ends = ends[:, :: self.sign]
        place = np.zeros(ends.shape)
        for step in 355 * 0.5 ** np.arange(60):
            place += step * self.sign * np.sign(ends - self(np.sinh(place)))
        least, most = self.sign * self.range[:: self.sign]
        beyond = [self.sign * ends <= least, self.sign * ends >= most]
        return np.select(beyond, [-np.inf, np.inf], np.sinh(place))


_link = lru_cache(maxsize=256)(Link)


def unwrapped(formula: Expr) -> tuple[Expr, Link] | None:
    """The core and the link, if the formula is a monotone function of one that saturates."""
    chain, node = [], formula
    while node.op in _SIMPLE or node.op in _SATURATING:
        if len(varying := [each for each in node.args if each.inputs]) != 1:
            break
        chain.append((node, varying[0]))
        node = varying[0]
    for node, inner in reversed(chain):
        if _saturates(node):
            # Far log-odds grow as a power or an exponential, which this straightens.
            is_odds = node.op in (tail, log_tail)
            back = (exp(_CORE) - exp(-_CORE)) / 2 if is_odds else _CORE
            if (link := _link(substitute([formula], {inner: back})[0])).is_monotone:
                return _asinh(inner) if is_odds else inner, link
    return None
