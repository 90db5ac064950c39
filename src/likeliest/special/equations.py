"""Functions that a loop computes, and whose slope a differential equation gives."""

from collections.abc import Callable
from functools import cache, lru_cache

from ..expression import Expr, Op, Operand, column, derivative, jet, lift, pairs, substitute


def solves(slope: Callable[..., Operand], shapes: int) -> Callable[[Callable[..., Operand]], Op]:
    """Declare f(*shapes, *rest), whose loops then carry derivatives by the shapes alone.

    It is called with one more argument in front: a position that determines the rest, such as
    their logarithm. `slope(f, *shapes, *rest)` is the derivative by that position.
    """

    def declare(body: Callable[..., Operand]) -> Op:
        holes = [column((body, k)) for k in range(1 + body.__code__.co_argcount)]
        moving, still = holes[1 : 1 + shapes], [0] * (len(holes) - 1 - shapes)

        @cache
        def template() -> list[Expr]:
            return jet(lift(body(*holes[1:])), moving)

        @lru_cache(maxsize=256)
        def filled(*arguments: Expr) -> list[Expr]:
            """All at once, so that the value and its derivatives share their loops."""
            return substitute(template(), dict(zip(holes[1:], arguments, strict=True)))

        def part(k: int, partials: Callable[..., list[Operand]] | None = None) -> Op:
            return Op(f"{body.__name__}{k}", lambda _, *rest: filled(*rest)[k], partials)

        def of_value(result: Expr, *arguments: Expr) -> list[Operand]:
            return [slope(result, *arguments[1:]), *(each(*arguments) for each in firsts), *still]

        def of_first(i: int) -> Callable[..., list[Operand]]:
            def partials(_: Expr, *arguments: Expr) -> list[Operand]:
                mixed = derivative(lift(slope(value(*holes), *holes[1:])), moving[i])
                bends = (seconds[max(i, j), min(i, j)](*arguments) for j in range(shapes))
                given = dict(zip(holes, arguments, strict=True))
                return [*substitute([mixed], given), *bends, *still]

            return partials

        value = part(0, of_value)
        firsts = [part(1 + i, of_first(i)) for i in range(shapes)]
        seconds = {pair: part(k) for k, pair in enumerate(pairs(shapes), 1 + shapes)}
        return value

    return declare
