"""What the special functions are built with."""

from collections.abc import Callable
from functools import cache

from ..expression import Expr, Op, Operand, lift, loop, polynomial
from ..expression.tree import NEGATE


def when(
    condition: Expr, compute: Callable[..., Operand], otherwise: Operand, *arguments: Operand
) -> Expr:
    """`where(condition, compute(*arguments), otherwise)`, skipped by vectors that do not need it.

    Only the work that depends on `arguments` is skipped.
    """
    # The counter is 0. Adding it keeps the work from being lifted out of the loop.
    return loop(
        [otherwise],
        lambda k, _: [compute(*(lift(each) + k for each in arguments))],
        lambda k, _: condition & (k < 1),
    )[0]


def series(x: Expr, coefficients: tuple[float, ...]) -> Expr:
    """A polynomial whose derivatives are polynomials too, which halves their cost."""
    return _series(coefficients)(x)


@cache
def _series(coefficients: tuple[float, ...]) -> Op:
    slope = tuple(j * each for j, each in enumerate(coefficients))[1:]
    return Op("series", lambda x: polynomial(x, coefficients), lambda _, x: [series(x, slope)])


def magnitude(x: Expr) -> Expr:
    """|x|, as the same node for x and -x, so that the two tails share their work."""
    return abs(x.args[0] if x.op is NEGATE else x)
