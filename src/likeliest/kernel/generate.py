"""Turn a plan into an LLVM module.

Every function has the signature `(constants, registers, columns, first, last, out)`:

- `stage0`, `stage1`, ... reduce the rows from `first` to `last` into `out`.
- `finish` computes the outputs from the registers. If any differs by row, each goes to a
  column of its own, after the input columns; otherwise they go to `out`.
- `whole` runs them all, given only the symbols in `registers`.
"""

import math
from collections.abc import Callable, Sequence

from llvmlite import ir

from ..expression import Expr, walk
from ..expression.tree import (
    ADD,
    AND,
    FINAL,
    LARGEST,
    LESS,
    LOOP,
    NUMBER,
    RARELY,
    SMALLEST,
    TOTAL,
    WHERE,
)
from .instructions import INDEX, LANES, REAL, WHOLE, Builder, is_vector, vector_of
from .plan import Plan

POINTER = ir.PointerType()
SIGNATURE = ir.FunctionType(ir.VoidType(), [POINTER, POINTER, POINTER, WHOLE, WHOLE, POINTER])
NEUTRAL = {TOTAL: 0.0, SMALLEST: math.inf, LARGEST: -math.inf}


def generate(plan: Plan) -> str:
    module = ir.Module()
    stages = [_Function(module, f"stage{k}", plan, k) for k in range(len(plan.stages))]
    for function, reductions in zip(stages, plan.stages, strict=True):
        function.reduce(reductions)
    finish = _Function(module, "finish", plan, len(stages))
    finish.write_outputs()
    _Function(module, "whole", plan, 0).chain(stages, finish)
    return str(module)


class _Function:
    def __init__(self, module: ir.Module, name: str, plan: Plan, stages_done: int) -> None:
        self.function = ir.Function(module, SIGNATURE, name)
        self.function.attributes.add("nounwind")
        constants, registers, self.columns, self.first, self.last, self.out = self.function.args
        self.code = Builder(self.function.append_basic_block())
        self.plan = plan
        self.filled = len(plan.symbols) + sum(map(len, plan.stages[:stages_done]))
        self.stored = {expr: (constants, k) for k, expr in enumerate(plan.constants)}
        self.stored |= {
            expr: (registers, k) for k, expr in enumerate(plan.registers[: self.filled])
        }
        self.values: dict[Expr, ir.Value] = {}

    def chain(self, stages: Sequence["_Function"], finish: "_Function") -> None:
        constants, given, *rows, out = self.function.args
        registers = self.code.alloca(REAL, len(self.plan.registers))
        registers.type = POINTER
        for k in range(self.filled):
            value = self.code.load(self._at(given, k), typ=REAL)
            self.code.store(value, self._at(registers, k))
        for stage in stages:
            target = self._at(registers, stage.filled)
            self.code.call(stage.function, [constants, registers, *rows, target])
        self.code.call(finish.function, [constants, registers, *rows, out])
        self.code.ret_void()

    def reduce(self, reductions: Sequence[Expr]) -> None:
        code = self.code

        def combine(reduction: Expr, a: ir.Value, b: ir.Value) -> ir.Value:
            if reduction.op is TOTAL:
                return code.apply(ADD, a, b)
            better = code.apply(LESS, *((b, a) if reduction.op is SMALLEST else (a, b)))
            return code.apply(WHERE, better, b, a)

        def step(row: ir.Value, present: ir.Value, sofar: list[ir.Value]) -> list[ir.Value]:
            terms = [code.spread(code.real(self.compute(each.args[0]))) for each in reductions]
            kept = self._rarely(
                self._is_last(row),
                lambda: [code.select(present, *pair) for pair in zip(terms, starts, strict=True)],
                lambda: terms,
            )
            return list(map(combine, reductions, sofar, kept))

        starts = [code.spread(REAL(NEUTRAL[each.op])) for each in reductions]
        results = self._over_rows([each.args[0] for each in reductions], starts, step)
        for k, (reduction, lanes) in enumerate(zip(reductions, results, strict=True)):
            for half in (LANES >> shift for shift in range(1, LANES.bit_length())):
                swapped = vector_of(INDEX)([lane ^ half for lane in range(LANES)])
                lanes = combine(reduction, lanes, code.shuffle_vector(lanes, lanes, swapped))
            code.store(code.extract_element(lanes, INDEX(0)), self._at(self.out, k))
        code.ret_void()

    def write_outputs(self) -> None:
        code, outputs = self.code, self.plan.outputs

        def step(row: ir.Value, present: ir.Value, _: list[ir.Value]) -> list[ir.Value]:
            for k, output in enumerate(outputs, len(self.plan.columns)):
                value = code.spread(code.real(self.compute(output)))
                args = value, self._at(self._column(k), row), INDEX(8), present
                code.intrinsic(f"masked.store.v{LANES}f64.p0", ir.VoidType(), *args)
            return []

        if any(output.per_row for output in outputs):
            self._over_rows(outputs, [], step)
        else:
            for k, output in enumerate(outputs):
                code.store(code.real(self.compute(output)), self._at(self.out, k))
        code.ret_void()

    def compute(self, root: Expr) -> ir.Value:
        def needs(expr: Expr) -> Sequence[Expr]:
            if expr.op is LOOP:
                return self._invariants(self.plan.children(expr), self._is_open)
            if expr.op is RARELY:
                return expr.args[::2]
            return () if expr in self.stored else self.plan.children(expr)

        for expr in walk([root], needs, self.values):
            if expr not in self.values:  # a loop fills in its derivatives' loops too
                self.values[expr] = self._emit(expr)
        return self.values[root]

    def _emit(self, expr: Expr) -> ir.Value:
        if expr in self.stored:
            return self.code.load(self._at(*self.stored[expr]), typ=REAL)
        if expr.op is NUMBER:
            return REAL(expr.value)
        if expr.op is LOOP:
            counter = expr.value[0]
            if counter not in self.values:
                self.values[counter] = self._loop(counter)
            return self.values[counter]
        if expr.op is RARELY:
            return self._choose_rarely(expr)
        if expr.op is FINAL:
            return self.values[expr.args[0]][expr.args[0].value[expr.value]]
        if expr.op.body:
            return self.values[expr.body]
        return self.code.apply(expr.op, *(self.values[arg] for arg in expr.args))

    def _is_open(self, expr: Expr) -> bool:
        """Whether it uses a variable of a loop that has not begun."""
        return any(not isinstance(self.values.get(each), ir.Value) for each in expr.locals)

    def _invariants(self, roots: Sequence[Expr], inside: Callable[[Expr], bool]) -> list[Expr]:
        """The largest parts of the roots that can be computed ahead of a loop."""
        nodes = walk(roots, lambda expr: self.plan.children(expr) if inside(expr) else ())
        return [expr for expr in nodes if not inside(expr)]

    def _loop(self, counter: Expr) -> dict[Expr, ir.Value]:
        """Emit a formula's loop, and return its variables' last values."""
        code, (proceed, updates) = self.code, self.plan.loops[counter]
        parts = [proceed, *(part for update in updates.values() for part in update)]
        given = [self.values[each] for each in self._invariants(parts, self._is_open)]
        by_row = any(is_vector(value) for value in given if isinstance(value, ir.Value))

        def widen(value: ir.Value) -> ir.Value:
            return code.spread(value) if by_row else value

        def condition(state: list[ir.Value]) -> ir.Value:
            self.values.update(zip([counter, *updates], state[1:], strict=True))
            state[0] = code.apply(AND, state[0], self.compute(proceed))
            return code.any(state[0])

        def step(state: list[ir.Value]) -> list[ir.Value]:
            running, k, *old = state
            new = [self.compute(update[1]) for update in updates.values()]
            kept = (code.apply(WHERE, running, *pair) for pair in zip(new, old, strict=True))
            return [running, code.fadd(k, REAL(1)), *kept]

        starts = [widen(code.real(self.values[start])) for start, _ in updates.values()]
        state = self._while([widen(ir.IntType(1)(1)), REAL(0), *starts], condition, step)
        return dict(zip(updates, state[2:], strict=True))

    def _over_rows(
        self,
        roots: Sequence[Expr],
        starts: list[ir.Value],
        body: Callable[[ir.Value, ir.Value, list[ir.Value]], list[ir.Value]],
    ) -> list[ir.Value]:
        code = self.code
        for expr in self._invariants(roots, lambda expr: expr.per_row or bool(expr.locals)):
            self.compute(expr)
        used = set(walk(roots, lambda expr: expr.args if expr.per_row else ()))
        columns = {
            each: self._column(k) for k, each in enumerate(self.plan.columns) if each in used
        }

        def step(state: list[ir.Value]) -> list[ir.Value]:
            row, *carried = state
            left = code.sub(self.last, row)
            lanes = vector_of(WHOLE)(list(range(LANES)))
            present = code.icmp_signed("<", lanes, code.spread(left))
            addresses = [self._at(start, row) for start in columns.values()]
            self.values.update(zip(columns, self._load(addresses, row, present), strict=True))
            return [code.add(row, WHOLE(LANES)), *body(row, present, carried)]

        def condition(state: list[ir.Value]) -> ir.Value:
            return code.icmp_signed("<", state[0], self.last)

        return self._while([self.first, *starts], condition, step)[1:]

    def _is_last(self, row: ir.Value) -> ir.Value:
        """Whether the vector that begins at this row reaches past the end."""
        return self.code.icmp_signed(">", row, self.code.sub(self.last, WHOLE(LANES)))

    def _load(self, addresses: list[ir.Value], row: ir.Value, present: ir.Value) -> list[ir.Value]:
        """A vector from each address. Lanes past the last row repeat a real one, so loops end."""
        code, kind = self.code, vector_of(REAL)

        def partly(at: ir.Value) -> ir.Value:
            fill = code.spread(code.load(at, typ=REAL))
            return code.intrinsic(f"masked.load.v{LANES}f64.p0", kind, at, INDEX(8), present, fill)

        return self._rarely(
            self._is_last(row),
            lambda: list(map(partly, addresses)),
            lambda: [code.load(at, typ=kind, align=8) for at in addresses],
        )

    def _choose_rarely(self, expr: Expr) -> ir.Value:
        code, (condition, rare, usual) = self.code, expr.args
        odd, plain = code.alike(code.truth(self.values[condition]), code.real(self.values[usual]))

        def patched() -> list[ir.Value]:
            return [code.apply(WHERE, odd, self.compute(rare), plain)]

        return self._rarely(code.any(odd), patched, lambda: [plain])[0]

    def _rarely(
        self,
        condition: ir.Value,
        then: Callable[[], list[ir.Value]],
        otherwise: Callable[[], list[ir.Value]],
    ) -> list[ir.Value]:
        code, outer, sides = self.code, len(self.values), []
        with code.if_else(condition, likely=False) as branches:
            for branch, emit in zip(branches, (then, otherwise), strict=True):
                with branch:
                    sides.append((emit(), code.block))
                self._forget_all_but(outer)
        merged = [code.phi(value.type) for value in sides[0][0]]
        for values, block in sides:
            for phi, value in zip(merged, values, strict=True):
                phi.add_incoming(value, block)
        return merged

    def _forget_all_but(self, known: int) -> None:
        """What a branch or a loop has computed cannot be used after it."""
        while len(self.values) > known:
            self.values.popitem()

    def _while(
        self,
        starts: list[ir.Value],
        condition: Callable[[list[ir.Value]], ir.Value],
        step: Callable[[list[ir.Value]], list[ir.Value]],
    ) -> list[ir.Value]:
        code, outer, before = self.code, len(self.values), self.code.block
        test, body, after = (self.function.append_basic_block() for _ in range(3))
        code.branch(test)
        code.position_at_end(test)
        phis = [code.phi(start.type) for start in starts]
        state = list(phis)
        code.cbranch(condition(state), body, after)
        code.position_at_end(body)
        for phi, start, following in zip(phis, starts, step(state), strict=True):
            phi.add_incoming(start, before)
            phi.add_incoming(following, code.block)
        code.branch(test)
        code.position_at_end(after)
        self._forget_all_but(outer)
        return phis

    def _column(self, k: int) -> ir.Value:
        return self.code.load(
            self.code.gep(self.columns, [WHOLE(k)], source_etype=POINTER), typ=POINTER
        )

    def _at(self, start: ir.Value, index: ir.Value | int) -> ir.Value:
        index = WHOLE(index) if isinstance(index, int) else index
        return self.code.gep(start, [index], source_etype=REAL)
