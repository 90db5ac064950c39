"""A function in LLVM's assembly language: its values, its memory, and its branches.

It is written as text, which takes a tenth of the time that llvmlite's builder does.
"""

import struct
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

#: Rows a step. LLVM splits the vector on narrower machines, so sums keep their order everywhere.
LANES = 8
REAL, WHOLE, TRUTH, POINTER = "double", "i64", "i1", "ptr"


class Value(NamedTuple):
    kind: str
    name: str
    is_vector: bool = False

    @property
    def type(self) -> str:
        return f"<{LANES} x {self.kind}>" if self.is_vector else self.kind

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


def bits_of(value: float) -> int:
    return struct.unpack("<Q", struct.pack("<d", value))[0]


def real(value: float) -> Value:
    return Value(REAL, f"0x{bits_of(value):016X}")


def whole(value: int) -> Value:
    return Value(WHOLE, str(value))


def vector(kind: str, lanes: Sequence[int]) -> Value:
    return Value(kind, f"<{', '.join(f'{kind} {lane}' for lane in lanes)}>", True)


TRUE, NULL = Value(TRUTH, "true"), Value(POINTER, "null")
State = list[Value]
Branch = Callable[[], State | None]


class Assembly:
    def __init__(self, name: str, arguments: Sequence[Value]) -> None:
        self.name = name
        self._lines = [f"define void @{name}({', '.join(map(str, arguments))}) nounwind {{"]
        self._block = self._begin("entry")
        self._reserved: list[str] = []
        #: What has been computed, and is in reach of the next instruction.
        self.known: dict[Hashable, Value] = {}

    def __str__(self) -> str:
        return "\n".join([*self._lines[:2], *self._reserved, *self._lines[2:], "ret void", "}"])

    def emit(self, kind: str, instruction: str, is_vector: bool = False) -> Value:
        name = f"%v{len(self._lines)}"
        self._lines.append(f"{name} = {instruction}")
        return Value(kind, name, is_vector)

    def binary(self, operation: str, a: Value, b: Value, kind: str | None = None) -> Value:
        a, b = self.alike(a, b)
        return self.emit(kind or a.kind, f"{operation} {a}, {b.name}", a.is_vector)

    def compare(self, test: str, a: Value, b: Value) -> Value:
        return self.binary(f"{'fcmp' if a.kind == REAL else 'icmp'} {test}", a, b, TRUTH)

    def select(self, condition: Value, then: Value, otherwise: Value) -> Value:
        condition, then, otherwise = self.alike(condition, then, otherwise)
        return self.emit(then.kind, f"select {condition}, {then}, {otherwise}", then.is_vector)

    def convert(self, operation: str, value: Value, kind: str) -> Value:
        target = value._replace(kind=kind).type
        return self.emit(kind, f"{operation} {value} to {target}", value.is_vector)

    def intrinsic(self, name: str, like: Value, *arguments: object) -> Value:
        listed = ", ".join(map(str, arguments))
        return self.emit(like.kind, f"call {like.type} @llvm.{name}({listed})", like.is_vector)

    def call(self, function: Value | str, *arguments: object) -> None:
        name = f"@{function}" if isinstance(function, str) else function.name
        self._lines.append(f"call void {name}({', '.join(map(str, arguments))})")

    def spread(self, value: Value) -> Value:
        """The value in every lane."""
        if value.is_vector:
            return value
        spread = Value(value.kind, f"splat ({value})", True)
        if not value.name.startswith("%"):
            return spread
        if value not in self.known:
            first = self.emit(
                value.kind, f"insertelement {spread.type} poison, {value}, i32 0", True
            )
            self.known[value] = self.shuffle(first, [0] * LANES)
        return self.known[value]

    def alike(self, *values: Value) -> Sequence[Value]:
        is_vector = any(each.is_vector for each in values)
        return [self.spread(each) for each in values] if is_vector else values

    def shuffle(self, lanes: Value, order: Sequence[int]) -> Value:
        return self.emit(
            lanes.kind, f"shufflevector {lanes}, {lanes}, {vector('i32', order)}", True
        )

    def first_lane(self, lanes: Value) -> Value:
        return self.emit(lanes.kind, f"extractelement {lanes}, i32 0")

    def any(self, truth: Value) -> Value:
        if not truth.is_vector:
            return truth
        packed = self.emit(f"i{LANES}", f"bitcast {truth} to i{LANES}")
        return self.compare("ne", packed, Value(packed.kind, "0"))

    def reserve(self, size: Value | int) -> Value:
        """Room on the stack. Memory is counted in cells of 8 bytes, whatever they hold."""
        if not isinstance(size, int):
            return self.emit(POINTER, f"alloca {REAL}, {size}, align 64")
        # At the entry, lest a loop take it again and again.
        name = f"%room{len(self._reserved)}"
        self._reserved.append(f"{name} = alloca {REAL}, {whole(size)}, align 64")
        return Value(POINTER, name)

    def at(self, start: Value, index: Value | int) -> Value:
        index = whole(index) if isinstance(index, int) else index
        return self.emit(POINTER, f"getelementptr {REAL}, {start}, {index}")

    def load(self, address: Value, kind: str = REAL, is_vector: bool = False) -> Value:
        loaded = Value(kind, "", is_vector)
        return self.emit(kind, f"load {loaded.type}, {address}, align 8", is_vector)

    def store(self, value: Value, address: Value) -> None:
        self._lines.append(f"store {value}, {address}, align 8")

    def load_lanes(self, address: Value, present: Value) -> Value:
        """Absent lanes repeat the first, so that a formula's loops end in them too."""
        fill = self.spread(self.load(address))
        return self.intrinsic(f"masked.load.v{LANES}f64.p0", fill, address, present, fill)

    def store_lanes(self, value: Value, address: Value, present: Value) -> None:
        self.call(f"llvm.masked.store.v{LANES}f64.p0", self.spread(value), address, present)

    def rarely(self, condition: Value, then: Branch, otherwise: Branch) -> State:
        """The values of one side or of the other. The code is laid out for the second."""
        outer, sides = len(self.known), []
        *labels, after = self._labels("then", "otherwise", "after")
        odds = '!prof !{!"branch_weights", i32 1, i32 99}'
        self._lines.append(f"br {condition}, label %{labels[0]}, label %{labels[1]}, {odds}")
        for label, side in zip(labels, (then, otherwise), strict=True):
            self._begin(label)
            sides.append((side() or [], self._block))
            self._lines.append(f"br label %{after}")
            self._forget_all_but(outer)
        self._begin(after)
        (ones, one_block), (others, other_block) = sides
        return [
            self.emit(one.kind, _phi(one, one_block, other, other_block), one.is_vector)
            for one, other in zip(ones, others, strict=True)
        ]

    def repeat(
        self, starts: State, condition: Callable[[State], Value], step: Callable[[State], State]
    ) -> State:
        """`state = step(state)` while `condition(state)`. Returns the last state."""
        outer, before = len(self.known), self._block
        test, body, after = self._labels("test", "body", "after")
        self._lines.append(f"br label %{test}")
        self._begin(test)
        place = len(self._lines)
        phis = [self.emit(each.kind, "", each.is_vector) for each in starts]
        state = list(phis)
        self._lines.append(f"br {condition(state)}, label %{body}, label %{after}")
        self._begin(body)
        for line, (start, following) in enumerate(zip(starts, step(state), strict=True), place):
            self._lines[line] += _phi(start, before, following, self._block)
        self._lines.append(f"br label %{test}")
        self._begin(after)
        self._forget_all_but(outer)
        return phis

    def count(
        self, first: Value, last: Value, stride: Value, starts: State,
        step: Callable[[Value, State], State],
    ) -> State:  # fmt: skip
        """`state = step(k, state)` for each k in `range(first, last, stride)`."""

        def advance(state: State) -> State:
            carried = step(state[0], state[1:])
            return [self.binary("add", state[0], stride), *carried]

        return self.repeat([first, *starts], lambda x: self.compare("slt", x[0], last), advance)[1:]

    def _labels(self, *names: str) -> list[str]:
        return [f"{name}{len(self._lines)}" for name in names]

    def _begin(self, label: str) -> str:
        self._lines.append(f"{label}:")
        self._block = label
        return label

    def _forget_all_but(self, count: int) -> None:
        """What a branch or a loop has computed cannot be used after it."""
        while len(self.known) > count:
            self.known.popitem()


def _phi(one: Value, one_block: str, other: Value, other_block: str) -> str:
    return f"phi {one.type} [{one.name}, %{one_block}], [{other.name}, %{other_block}]"
