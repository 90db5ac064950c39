"""Formulas as a graph in which equal subexpressions are one object.

`==` is identity, so nodes can be dictionary keys; `equal` builds the comparison. Comparisons
are worth 0 or 1. Nothing here reorders arithmetic, so a formula is computed as it is written.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

Operand: TypeAlias = "Expr | float"


@dataclass(frozen=True, eq=False)
class Op:
    """An operation: a machine instruction, or a primitive with a `body` made of others."""

    name: str
    body: Callable[..., Operand] | None = None
    #: (result, *arguments) -> the derivative by each argument. Without it, the body's is taken.
    partials: Callable[..., Sequence[Operand]] | None = None
    #: The same function as a textbook writes it, for display and algebra.
    textbook: Callable[..., Operand] | None = None
    #: The same function on floats, for arguments that are all numbers.
    fold: Callable[..., float] | None = None

    def __call__(self, *operands: Operand) -> Expr:
        args = tuple(map(lift, operands))
        if self.fold and args[0].op is NUMBER and all(arg.op is NUMBER for arg in args):
            try:
                return number(self.fold(*(arg.value for arg in args)))
            except (ArithmeticError, ValueError):
                pass  # the kernel gives the infinity or NaN
        return node(self, args)


NUMBER, SYMBOL, COLUMN, LOCAL = Op("number"), Op("symbol"), Op("column"), Op("local")
ADD = Op("add", fold=lambda a, b: a + b)
SUBTRACT = Op("subtract", fold=lambda a, b: a - b)
MULTIPLY = Op("multiply", fold=lambda a, b: a * b)
DIVIDE = Op("divide", fold=lambda a, b: a / b)
NEGATE = Op("negate", fold=lambda a: -a)
LESS = Op("less", fold=lambda a, b: a < b)
AT_MOST = Op("at_most", fold=lambda a, b: a <= b)
EQUAL = Op("equal", fold=lambda a, b: a == b)
AND = Op("and", fold=lambda a, b: bool(a and b))
OR = Op("or", fold=lambda a, b: bool(a or b))
NOT = Op("not", fold=lambda a: not a)
WHERE = Op("where")
#: As `where`, but the first choice is computed only for vectors in which some row needs it.
RARELY = Op("rarely")
TOTAL, SMALLEST, LARGEST = REDUCTIONS = Op("total"), Op("smallest"), Op("largest")
LOOP, FINAL = Op("loop"), Op("final")
CONDITIONS = (LESS, AT_MOST, EQUAL, AND, OR, NOT)


class Expr:
    """One node. Build it with operators and the functions of this package."""

    __slots__ = ("__weakref__", "_body", "args", "inputs", "locals", "op", "per_row", "value")
    __array_ufunc__ = None  # makes `np.float64(2) * expr` ours

    op: Op
    args: tuple[Expr, ...]
    value: Any
    #: The symbols and columns below this node.
    inputs: frozenset[Expr]
    #: The variables of enclosing loops that it uses.
    locals: frozenset[Expr]
    #: Whether it differs from row to row.
    per_row: bool
    _body: Expr | None

    @property
    def body(self) -> Expr:
        """A primitive, written out one level down."""
        if self._body is None:
            assert self.op.body
            with _lock:  # a body with a loop is a new graph each time, and all must see one
                if self._body is None:
                    self._body = lift(self.op.body(*self.args))
        return self._body

    def __repr__(self) -> str:
        return f"{self.op.name}({len(self.args)} arguments)" if self.args else repr(self.value)

    def __bool__(self) -> bool:
        raise TypeError("a formula has no truth value; use where, & and |")

    def __add__(self, operand: Operand) -> Expr:
        other = lift(operand)
        if self is ZERO or other is ZERO:
            return other if self is ZERO else self
        return self - other.args[0] if other.op is NEGATE else ADD(self, other)

    def __sub__(self, operand: Operand) -> Expr:
        other = lift(operand)
        if self is ZERO or other is ZERO:
            return -other if self is ZERO else self
        return self + other.args[0] if other.op is NEGATE else SUBTRACT(self, other)

    def __mul__(self, operand: Operand) -> Expr:
        other = lift(operand)
        for a, b in ((self, other), (other, self)):
            if a is ZERO or b is ONE:
                return a
            if b is MINUS_ONE:
                return -a
        return MULTIPLY(self, other)

    def __truediv__(self, operand: Operand) -> Expr:
        other = lift(operand)
        if other.op is NUMBER and abs(math.frexp(other.value)[0]) == 0.5:
            return self * (1 / other.value)  # exact for a power of two
        return self if self is ZERO else DIVIDE(self, other)

    def __neg__(self) -> Expr:
        return self.args[0] if self.op is NEGATE else NEGATE(self)

    def __pow__(self, exponent: Operand) -> Expr:
        from .elementary import power

        return power(self, exponent)

    def __abs__(self) -> Expr:
        return ABS(self)

    def __radd__(self, other: float) -> Expr:
        return lift(other) + self

    def __rsub__(self, other: float) -> Expr:
        return lift(other) - self

    def __rmul__(self, other: float) -> Expr:
        return lift(other) * self

    def __rtruediv__(self, other: float) -> Expr:
        return lift(other) / self

    def __rpow__(self, other: float) -> Expr:
        return lift(other) ** self

    def __lt__(self, other: Operand) -> Expr:
        return LESS(self, other)

    def __le__(self, other: Operand) -> Expr:
        return AT_MOST(self, other)

    def __gt__(self, other: Operand) -> Expr:
        return LESS(other, self)

    def __ge__(self, other: Operand) -> Expr:
        return AT_MOST(other, self)

    def __and__(self, other: Expr) -> Expr:
        for a, b in ((self, other), (other, self)):
            if a is ZERO or (b is ONE and a.op in CONDITIONS):
                return a
        return AND(self, other)

    def __or__(self, other: Expr) -> Expr:
        for a, b in ((self, other), (other, self)):
            if a is ONE or (b is ZERO and a.op in CONDITIONS):
                return a
        return OR(self, other)

    def __invert__(self) -> Expr:
        return NOT(self)


_nodes: WeakValueDictionary[Hashable, Expr] = WeakValueDictionary()
_lock = threading.RLock()
_NOTHING: frozenset[Expr] = frozenset()


def node(op: Op, args: tuple[Expr, ...] = (), value: Any = None) -> Expr:
    """The one node with this operation, these arguments and this value."""
    key = (op, args, value)
    with _lock:
        if (known := _nodes.get(key)) is not None:
            return known
        new = _nodes[key] = Expr()
        new.op, new.args, new.value, new._body = op, args, value, None
        inputs, local, per_row = _NOTHING, _NOTHING, op is COLUMN
        for arg in args:
            if not arg.inputs <= inputs:
                inputs = _union(inputs, arg.inputs)
            if arg.locals:
                local = _union(local, arg.locals)
            per_row |= arg.per_row
        if op is SYMBOL or op is COLUMN:
            inputs = frozenset([new])
        elif op is LOCAL:
            local = frozenset([new])
        elif op is LOOP:
            local = local.difference(value)
        new.inputs, new.locals, new.per_row = inputs, local, per_row and op not in REDUCTIONS
        return new


def _union(a: frozenset[Expr], b: frozenset[Expr]) -> frozenset[Expr]:
    return a if b <= a else b if a <= b else a | b


def number(value: float) -> Expr:
    # Adding 0 turns -0 into 0, and one NaN object serves for all so that it can be a key.
    return node(NUMBER, value=float(value) + 0.0 if value == value else math.nan)


def symbol(name: Hashable) -> Expr:
    """A number that is given at run time. Names from a model's text are strings; ours are not."""
    return node(SYMBOL, value=name)


def column(name: Hashable) -> Expr:
    """A number for each row."""
    return node(COLUMN, value=name)


def lift(operand: Operand) -> Expr:
    return operand if isinstance(operand, Expr) else number(operand)


ZERO, ONE, MINUS_ONE = number(0), number(1), number(-1)
INFINITY, MINUS_INFINITY, NAN = number(math.inf), number(-math.inf), number(math.nan)


def where(condition: Operand, then: Operand, otherwise: Operand) -> Expr:
    """Choose by row. Both sides are computed, and a NaN on the other side does no harm."""
    condition, then, otherwise = lift(condition), lift(then), lift(otherwise)
    if condition.op is NUMBER or then is otherwise:
        return otherwise if condition is ZERO else then
    return WHERE(condition, then, otherwise)


def equal(a: Operand, b: Operand) -> Expr:
    return EQUAL(a, b)


def is_finite(x: Expr) -> Expr:
    return abs(x) < math.inf


ABS = Op("abs", partials=lambda _, x: [(x > 0) - (x < 0)], fold=abs)
sqrt = Op("sqrt", partials=lambda root, _: [0.5 / root], fold=math.sqrt)
floor = Op("floor", partials=lambda *_: [0], fold=math.floor)
#: a*b + c, rounded once.
fma = Op("fma", partials=lambda _, a, b, c: [b, a, 1])
#: The same value, with no derivative.
frozen = Op("frozen", body=lambda x: x, partials=lambda *_: [0], fold=float)


def walk(
    roots: Iterable[Expr],
    children: Callable[[Expr], Sequence[Expr]] = lambda expr: expr.args,
    skip: Container[Any] = (),
) -> list[Expr]:
    """Every node once, each after its children. Iterative, since a long sum is a deep graph."""
    order: list[Expr] = []
    seen, path, waiting = set(), [], iter(roots)
    while True:
        for expr in waiting:
            if expr not in seen and expr not in skip:
                seen.add(expr)
                path.append((expr, waiting))
                waiting = iter(children(expr))
                break
        else:
            if not path:
                return order
            expr, waiting = path.pop()
            order.append(expr)
