"""Symbolic derivatives."""

from collections.abc import Callable, Sequence

from . import tree
from .build import add_up, final, loop_parts, make_loop
from .elementary import LOG, exp
from .tree import FINAL, LOCAL, LOOP, ONE, ZERO, Expr, lift, node, walk, where

_ARITHMETIC = (tree.ADD, tree.SUBTRACT, tree.NEGATE, tree.MULTIPLY, tree.DIVIDE)


class Derivative:
    """Differentiates by one symbol or column, and remembers what it has done."""

    def __init__(self, variable: Expr) -> None:
        self._variable = variable
        self._known = {variable: ONE}
        self._moving: set[Expr] = set()  # loop variables that depend on ours

    def __call__(self, expr: Expr) -> Expr:
        for part in walk([expr], self._needs, self._known):
            self._known[part] = self._differentiate(part) if self._moves(part) else ZERO
        return self._known[expr]

    def _moves(self, expr: Expr) -> bool:
        return self._variable in expr.inputs or not self._moving.isdisjoint(expr.locals)

    def _needs(self, expr: Expr) -> Sequence[Expr]:
        if not self._moves(expr) or expr.op is LOOP or expr.op in tree.CONDITIONS:
            return ()
        if expr.op.partials is None and expr.op.body:
            return (expr.body,)
        return expr.args[1:] if expr.op is tree.WHERE else expr.args

    def _differentiate(self, expr: Expr) -> Expr:
        op, args, d = expr.op, expr.args, self._known
        if op in tree.CONDITIONS:
            return ZERO
        if op is tree.ADD:
            return d[args[0]] + d[args[1]]
        if op is tree.SUBTRACT:
            return d[args[0]] - d[args[1]]
        if op is tree.NEGATE:
            return -d[args[0]]
        if op is tree.MULTIPLY:
            return product(d[args[0]], args[1]) + product(args[0], d[args[1]])
        if op is tree.DIVIDE:
            # Rows are spared a division. Elsewhere it keeps powers of a unit from piling up.
            slope = d[args[0]]
            share = product(slope, 1 / args[1]) if expr.per_row or expr.locals else slope / args[1]
            return share - product(expr, self._of_log(args[1]))
        if op is tree.WHERE:
            return where(args[0], d[args[1]], d[args[2]])
        if op is tree.TOTAL:
            return total(d[args[0]], *args[1:])
        if op is LOG:
            return self._of_log(args[0])
        if op is exp and _is_exponential(args[0]):
            # Where it has vanished, its exponent's slope may have overflowed.
            shared, rest = _split(product(expr, d[args[0]]))
            return product(shared, where(tree.equal(expr, 0), 0, rest))
        if op is LOOP:
            return self._of_loop(expr)
        if op is FINAL:
            variable = args[0].value[expr.value]
            return final(d[args[0]], d[variable]) if variable in self._moving else ZERO
        if op.partials is None:
            return d[expr.body]
        if all(d[arg] is ZERO for arg in args):
            return ZERO
        partials = zip(op.partials(expr, *args), args, strict=True)
        return add_up(product(lift(partial), d[arg]) for partial, arg in partials)

    def _of_log(self, expr: Expr) -> Expr:
        """The derivative of log(expr), factor by factor, which spares divisions by row."""
        if self(expr) is ZERO:
            return ZERO
        if expr.op is tree.MULTIPLY:
            return self._of_log(expr.args[0]) + self._of_log(expr.args[1])
        if expr.op is tree.DIVIDE:
            return self._of_log(expr.args[0]) - self._of_log(expr.args[1])
        return self(expr.args[0]) if expr.op is exp else product(self(expr), 1 / expr)

    def _of_loop(self, whole: Expr) -> Expr:
        """The same loop, carrying its variables' derivatives too."""
        counter, proceed, updates = loop_parts(whole)
        while found := [
            variable
            for variable, update in updates.items()
            if variable not in self._moving and any(map(self._moves, update))
        ]:
            self._moving.update(found)
            self._known.update({each: node(LOCAL, value=(each, self)) for each in found})
        carried = {
            self._known[variable]: (self(start), self(step))
            for variable, (start, step) in updates.items()
            if variable in self._moving
        }
        return make_loop(counter, proceed, updates | carried)


def _is_exponential(expr: Expr) -> bool:
    """Whether it is arithmetic on an exponential that varies by row."""
    parts = walk([expr], lambda part: part.args if part.op in _ARITHMETIC else ())
    return any(part.op is exp and part.per_row for part in parts)


def _split(expr: Expr) -> tuple[Expr, Expr]:
    """A leading factor that all rows share, and the rest."""
    if not expr.per_row and not expr.locals:
        return expr, ONE
    if expr.op is tree.NEGATE:
        shared, rest = _split(expr.args[0])
        return -shared, rest
    if expr.op is tree.MULTIPLY and not expr.args[0].per_row and not expr.args[0].locals:
        return expr.args[0], expr.args[1]
    return ONE, expr


def product(a: Expr, b: Expr) -> Expr:
    """a*b, with the factors that all rows share gathered in front, where they are computed once."""
    if a is ZERO or b is ZERO:
        return ZERO
    (shared_a, rest_a), (shared_b, rest_b) = _split(a), _split(b)
    return (shared_a * shared_b) * (rest_a * rest_b)


def total(expr: Expr, among: Expr = ONE) -> Expr:
    """The sum over the rows, or over those that meet a condition. The others cost no work."""
    if expr is ZERO:
        return ZERO
    shared, rest = _split(expr)
    return shared * (tree.TOTAL(rest) if among is ONE else tree.TOTAL(rest, among))


def derivative(expr: Expr, variable: Expr) -> Expr:
    return Derivative(variable)(expr)


def pairs(size: int) -> list[tuple[int, int]]:
    """The positions of a lower triangle, row by row: how symmetric matrices are stored."""
    return [(i, j) for i in range(size) for j in range(i + 1)]


def differentiator(variables: Sequence[Expr]) -> Callable[[Expr], tuple[list[Expr], list[Expr]]]:
    """A function from a formula to its gradient and the lower triangle of its Hessian."""
    by = [Derivative(variable) for variable in variables]

    def differentiate(expr: Expr) -> tuple[list[Expr], list[Expr]]:
        gradient = [d(expr) for d in by]
        return gradient, [by[j](gradient[i]) for i, j in pairs(len(by))]

    return differentiate


def jet(expr: Expr, variables: Sequence[Expr]) -> list[Expr]:
    """The value, the gradient and the lower triangle of the Hessian, in one list."""
    gradient, hessian = differentiator(variables)(expr)
    return [expr, *gradient, *hessian]
