"""Building blocks for formulas: primitives, polynomials, loops, substitution."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from . import tree
from .tree import FINAL, LOCAL, LOOP, Expr, Op, Operand, lift, node, walk, where


def primitive(
    partials: Callable[..., Sequence[Operand]] | None = None,
    textbook: Callable[..., Operand] | None = None,
    fold: Callable[..., float] | None = None,
) -> Callable[[Callable[..., Operand]], Op]:
    """Declare a function that stays one node. See `Op` for the arguments."""
    return lambda body: Op(body.__name__, body, partials, textbook, fold)


@primitive(fold=min)
def minimum(a: Expr, b: Expr) -> Expr:
    """The smaller, and NaN if `a` is."""
    return where(b < a, b, a)


@primitive(fold=max)
def maximum(a: Expr, b: Expr) -> Expr:
    """The larger, and NaN if `a` is."""
    return where(b > a, b, a)


@primitive(partials=lambda *_: [0])
def sign(x: Expr) -> Expr:
    return (x > 0) - (x < 0)


def polynomial(x: Expr, coefficients: Sequence[float]) -> Expr:
    """c[0] + c[1]*x + ..., as an even and an odd chain that the processor runs side by side."""
    square = x * x

    def horner(terms: Sequence[float]) -> Expr:
        result = tree.ZERO
        for coefficient in reversed(terms):
            result = result * square + coefficient
        return result

    return horner(coefficients[::2]) + x * horner(coefficients[1::2])


def loop(
    start: Sequence[Operand],
    step: Callable[..., Sequence[Operand]],
    proceed: Callable[..., Expr],
) -> tuple[Expr, ...]:
    """Repeat `state = step(k, *state)` for k = 0, 1, ... while `proceed(k, *state)`.

    Each row stops on its own, and a vector of rows that all stop at once costs nothing.
    Derivatives are carried through the same loop. `proceed` must end, on NaN too.
    """
    counter, *state = (node(LOCAL, value=object()) for _ in range(len(start) + 1))
    updates = zip(start, step(counter, *state), strict=True)
    whole = make_loop(counter, proceed(counter, *state), dict(zip(state, updates, strict=True)))
    return tuple(final(whole, variable) for variable in state)


def make_loop(counter: Expr, proceed: Expr, updates: Mapping[Expr, Sequence[Operand]]) -> Expr:
    """A loop from each variable's start and step."""
    parts = (lift(part) for update in updates.values() for part in update)
    return node(LOOP, (proceed, *parts), (counter, *updates))


def loop_parts(whole: Expr) -> tuple[Expr, Expr, dict[Expr, tuple[Expr, Expr]]]:
    """The inverse of `make_loop`."""
    counter, *state = whole.value
    updates = zip(whole.args[1::2], whole.args[2::2], strict=True)
    return counter, whole.args[0], dict(zip(state, updates, strict=True))


def final(whole: Expr, variable: Expr) -> Expr:
    return node(FINAL, (whole,), whole.value.index(variable))


_SIMPLIFYING: dict[Op, Callable[..., Expr]] = {
    tree.ADD: Expr.__add__,
    tree.SUBTRACT: Expr.__sub__,
    tree.MULTIPLY: Expr.__mul__,
    tree.DIVIDE: Expr.__truediv__,
    tree.NEGATE: Expr.__neg__,
    tree.AND: Expr.__and__,
    tree.OR: Expr.__or__,
    tree.WHERE: where,
}


def rebuild(expr: Expr, args: Sequence[Expr]) -> Expr:
    """The same operation on other arguments."""
    if expr.value is not None:
        return node(expr.op, tuple(args), expr.value)
    return _SIMPLIFYING.get(expr.op, expr.op)(*args)


def substitute(roots: Iterable[Expr], replacements: Mapping[Expr, Operand]) -> list[Expr]:
    """Replace nodes, all at once."""
    roots = list(roots)
    new = {old: lift(replacement) for old, replacement in replacements.items()}
    order = walk(roots, skip=new)
    # Loops that share a counter run as one, so a copy needs variables of its own.
    copy = object()
    for whole in (expr for expr in order if expr.op is LOOP):
        new.update({variable: node(LOCAL, value=(variable, copy)) for variable in whole.value})
    for expr in order:
        args = tuple(new[arg] for arg in expr.args)
        if expr.op is LOOP:
            new[expr] = node(LOOP, args, tuple(new[variable] for variable in expr.value))
        elif expr not in new:
            new[expr] = expr if args == expr.args else rebuild(expr, args)
    return [new[root] for root in roots]


def terms(expr: Expr) -> list[Expr]:
    """The parts of a sum, each with its sign."""
    found, stack = [], [(expr, False)]
    while stack:
        part, negative = stack.pop()
        if part.op is tree.ADD or part.op is tree.SUBTRACT:
            stack.append((part.args[1], negative ^ (part.op is tree.SUBTRACT)))
            stack.append((part.args[0], negative))
        elif part.op is tree.NEGATE:
            stack.append((part.args[0], not negative))
        else:
            found.append(-part if negative else part)
    return found


def factors(expr: Expr, wanted: Callable[[Expr], bool]) -> tuple[Expr, Expr]:
    """Split a product into the factors that are `wanted` and the rest."""
    if wanted(expr):
        return expr, tree.ONE
    if expr.op is tree.NEGATE:
        chosen, rest = factors(expr.args[0], wanted)
        return -chosen, rest
    if expr.op is tree.MULTIPLY or expr.op is tree.DIVIDE:
        (a, b), (c, d) = (factors(arg, wanted) for arg in expr.args)
        return rebuild(expr, (a, c)), rebuild(expr, (b, d))
    return tree.ONE, expr


def written_out(expr: Expr) -> Sequence[Expr]:
    """A node's children, where a primitive's child is its body."""
    return (expr.body,) if expr.op.body else expr.args


def size(roots: Iterable[Expr]) -> int:
    """How many operations they take, with each primitive written out."""
    return len(walk(roots, written_out))


def add_up(parts: Iterable[Operand]) -> Expr:
    return sum(map(lift, parts), tree.ZERO)
