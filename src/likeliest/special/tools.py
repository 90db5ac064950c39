"""What the special functions are built with."""

import math
from collections.abc import Callable
from functools import cache

from ..expression import ZERO, Expr, Op, Operand, frozen, lift, loop, maximum, polynomial, where
from ..expression.tree import NEGATE

_MOST_LEVELS = 1000


def when(
    condition: Expr, compute: Callable[..., Operand], otherwise: Operand, *arguments: Operand
) -> Expr:
    """`where(condition, compute(*arguments), otherwise)`, skipped by vectors that do not need it.

    Only the work that depends on `arguments` is skipped.
    """
    if condition is ZERO:
        return lift(otherwise)
    # The counter is 0. Adding it keeps the work from being lifted out of the loop.
    return loop(
        [otherwise],
        lambda k, _: [compute(*(lift(each) + k for each in arguments))],
        lambda k, _: condition & (k < 1),
    )[0]


def continued_fraction(
    first: Expr, level: Callable[[Expr], tuple[Expr, Expr, Expr]], needed: Expr
) -> Expr:
    """first/(first + w₁g₁/(b₁ + w₂g₂/(b₂ + ...))) - 1 by Steed's method. `level(n)` is (w, g, b).

    Where g is 0 the fraction ends but its derivatives go on, so g does not count for stopping.
    """

    def step(k: Expr, ratio: Expr, term: Expr, total: Expr, bound: Expr) -> list[Expr]:
        weight, vanishing, base = level(k + 1)
        pull = weight * vanishing * ratio
        following = 1 / (base + pull)
        term = -term * (pull * following)
        fall = abs(weight * maximum(abs(vanishing), 1) * ratio * following)
        return [following, term, total + term, frozen(bound * fall)]

    def proceed(k: Expr, *state: Expr) -> Expr:
        return needed & ((state[-1] > 1e-17) | (k < 2)) & (k < _MOST_LEVELS)

    _, _, total, bound = loop([1 / first, 1, 0, 1], step, proceed)
    return where(bound > 1e-15, math.nan, total)


def series(x: Expr, coefficients: tuple[float, ...]) -> Expr:
    """A polynomial whose derivatives are polynomials too, which halves their cost."""
    return _series(coefficients)(x)


@cache
def _series(coefficients: tuple[float, ...]) -> Op:
    slope = slope_of(coefficients)
    return Op("series", lambda x: polynomial(x, coefficients), lambda _, x: [series(x, slope)])


def slope_of(coefficients: tuple[float, ...]) -> tuple[float, ...]:
    """Those of a polynomial's derivative."""
    return tuple(j * each for j, each in enumerate(coefficients))[1:]


def magnitude(x: Expr) -> Expr:
    """|x|, as the same node for x and -x, so that the two tails share their work."""
    return abs(x.args[0] if x.op is NEGATE else x)
