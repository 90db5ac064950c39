"""A function of a kernel, in which formulas are computed."""

from collections.abc import Callable, Sequence

from ..expression import Expr, walk
from ..expression.tree import AND, FINAL, LOOP, NUMBER, RARELY, WHERE
from .assembly import LANES, POINTER, TRUE, WHOLE, Branch, State, Value, real, vector, whole
from .instructions import Instructions
from .plan import Plan

CONSTANTS, REGISTERS, COLUMNS = (
    Value(POINTER, x) for x in ("%constants", "%registers", "%columns")
)
FIRST, LAST = Value(WHOLE, "%first"), Value(WHOLE, "%last")
OUT, MEMO = Value(POINTER, "%out"), Value(POINTER, "%memo")
ARGUMENTS = CONSTANTS, REGISTERS, COLUMNS, FIRST, LAST, OUT, MEMO

#: Formulas that are read by row, each with the address of its first row.
Sources = dict[Expr, Value]


class Function(Instructions):
    def __init__(self, name: str, plan: Plan, stages_done: int) -> None:
        super().__init__(name, ARGUMENTS)
        self.plan = plan
        #: How many registers hold a value when it is called.
        self.filled = len(plan.symbols) + sum(map(len, plan.stages[:stages_done]))
        self._stored = {expr: (CONSTANTS, k) for k, expr in enumerate(plan.constants)}
        self._stored |= {x: (REGISTERS, k) for k, x in enumerate(plan.registers[: self.filled])}

    def compute(self, root: Expr) -> Value:
        def needs(expr: Expr) -> Sequence[Expr]:
            if expr.op is LOOP:
                return self._invariants(self.plan.children(expr), self._is_open)
            if expr.op is RARELY:
                return expr.args[::2]
            return () if expr in self._stored else self.plan.children(expr)

        for expr in walk([root], needs, self.known):
            if expr not in self.known:  # a loop fills in its derivatives' loops too
                self.known[expr] = self._emit(expr)
        return self.known[root]

    def compute_shared(self, roots: Sequence[Expr]) -> None:
        """Ahead of a loop over the rows, all that they have in common."""
        for expr in self._invariants(roots, lambda expr: expr.per_row or bool(expr.locals)):
            self.compute(expr)

    def column(self, position: int) -> Value:
        return self.load(self.at(COLUMNS, position), POINTER)

    def sources(self, roots: Sequence[Expr]) -> Sources:
        return {x: self.column(self.plan.columns.index(x)) for x in self.plan.read_by(roots)}

    def over_rows(
        self, sources: Sources, first: Value, last: Value, starts: State,
        body: Callable[["Lanes", State], State],
    ) -> State:  # fmt: skip
        """`state = body(lanes, state)` for each vector of rows, with the sources known.

        Lanes past the end get their state back afterwards, so the loop holds one copy of it.
        """
        saved = [self.reserve(LANES) for _ in starts]

        def step(row: Value, state: State) -> State:
            lanes, places = Lanes(self, row, last), [self.at(x, row) for x in sources.values()]

            def some(present: Value) -> State:
                for pair in zip(state, saved, strict=True):
                    self.store(*pair)
                return [self.load_lanes(place, present) for place in places]

            values = lanes.if_ragged(some, lambda: [self.load(x, is_vector=True) for x in places])
            self.known.update(zip(sources, values, strict=True))
            return body(lanes, state)

        ends = self.count(first, last, whole(LANES), starts, step)
        final = self.binary("sub", self.binary("sub", last, first), whole(1))
        is_present = self.compare(
            "sle", vector(WHOLE, range(LANES)), self.binary("and", final, whole(LANES - 1))
        )
        return [
            self.select(is_present, end, self.load(place, is_vector=True))
            for end, place in zip(ends, saved, strict=True)
        ]

    def _emit(self, expr: Expr) -> Value:
        if expr in self._stored:
            return self.load(self.at(*self._stored[expr]))
        if expr.op is NUMBER:
            return real(expr.value)
        if expr.op is LOOP:
            if (FINAL, counter := expr.value[0]) not in self.known:
                self._loop(counter)
            return self.known[FINAL, counter]
        if expr.op is RARELY:
            return self._choose_rarely(expr)
        if expr.op is FINAL:
            return self.known[FINAL, expr.args[0].value[expr.value]]
        if expr.op.body:
            return self.known[expr.body]
        return self.apply(expr.op, *(self.known[arg] for arg in expr.args))

    def _is_open(self, expr: Expr) -> bool:
        """Whether it uses a variable of a loop that has not begun."""
        return any(each not in self.known for each in expr.locals)

    def _invariants(self, roots: Sequence[Expr], inside: Callable[[Expr], bool]) -> list[Expr]:
        """The largest parts of the roots that can be computed ahead of a loop."""

        def parts(expr: Expr) -> Sequence[Expr]:
            return self.plan.children(expr) if inside(expr) and expr not in self.known else ()

        return [expr for expr in walk(roots, parts) if not inside(expr) or expr in self.known]

    def _loop(self, counter: Expr) -> None:
        """Emit a formula's loop. Its variables' last values become known, under `FINAL`."""
        proceed, updates = self.plan.loops[counter]
        parts = [proceed, *(part for update in updates.values() for part in update)]
        by_row = any(self.known[x].is_vector for x in self._invariants(parts, self._is_open))

        def widen(value: Value) -> Value:
            return self.spread(value) if by_row else value

        def condition(state: State) -> Value:
            self.known.update(zip([counter, *updates], state[1:], strict=True))
            state[0] = self.apply(AND, state[0], self.compute(proceed))
            return self.any(state[0])

        def step(state: State) -> State:
            running, k, *old = state
            new = [self.compute(update[1]) for update in updates.values()]
            kept = [self.apply(WHERE, running, *pair) for pair in zip(new, old, strict=True)]
            return [running, self.binary("fadd", k, real(1)), *kept]

        starts = [widen(self.real(self.known[start])) for start, _ in updates.values()]
        state = self.repeat([widen(TRUE), real(0), *starts], condition, step)
        self.known.update(zip([(FINAL, x) for x in (counter, *updates)], state[1:], strict=True))

    def _choose_rarely(self, expr: Expr) -> Value:
        condition, rare, usual = expr.args
        odd, plain = self.alike(self.truth(self.known[condition]), self.real(self.known[usual]))

        def patched() -> State:
            return [self.apply(WHERE, odd, self.compute(rare), plain)]

        return self.rarely(self.any(odd), patched, lambda: [plain])[0]


class Lanes:
    """A vector of rows. The last may reach past the end."""

    def __init__(self, code: Function, row: Value, last: Value) -> None:
        self._code, self.row, self._last = code, row, last

    def if_ragged(self, then: Callable[[Value], State | None], otherwise: Branch) -> State:
        """`then` is told which lanes are present."""
        code = self._code
        left = code.binary("sub", self._last, self.row)
        return code.rarely(
            code.compare("slt", left, whole(LANES)),
            lambda: then(code.compare("slt", vector(WHOLE, range(LANES)), left)),
            otherwise,
        )

    def store(self, values: State, columns: Sequence[Value]) -> None:
        code = self._code
        lanes = [code.spread(code.real(value)) for value in values]
        pairs = list(zip(lanes, [code.at(column, self.row) for column in columns], strict=True))

        def some(present: Value) -> None:
            for pair in pairs:
                code.store_lanes(*pair, present)

        def every() -> None:
            for pair in pairs:
                code.store(*pair)

        self.if_ragged(some, every)
