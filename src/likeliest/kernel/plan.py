"""The order of work in a kernel: which reductions run in which pass over the rows."""

import hashlib
from collections.abc import Sequence

from ..expression import Expr, walk
from ..expression.build import loop_parts
from ..expression.tree import COLUMN, FINAL, LOOP, NUMBER, REDUCTIONS, SYMBOL


class Plan:
    """Formulas with their inputs in order.

    A kernel reads `registers`: the symbols, then the reductions of each stage in turn. The
    model's own numbers are `constants` that it reads at run time, so models that differ only
    in a number share their machine code.
    """

    def __init__(
        self, outputs: Sequence[Expr], symbols: Sequence[Expr], columns: Sequence[Expr]
    ) -> None:
        self.outputs, self.symbols, self.columns = list(outputs), list(symbols), list(columns)
        self.constants = [
            expr for expr in walk(outputs) if expr.op is NUMBER and expr.value not in _COMMON
        ]
        self._nodes = walk(outputs, _written_out)
        #: By counter: the condition and the updates of a loop and of all its derivatives.
        self.loops: dict[Expr, tuple[Expr, dict[Expr, tuple[Expr, Expr]]]] = {}
        for whole in (expr for expr in self._nodes if expr.op is LOOP):
            counter, proceed, updates = loop_parts(whole)
            self.loops.setdefault(counter, (proceed, {}))[1].update(updates)
        self.stages = self._stages()
        self.registers = [*symbols, *(each for stage in self.stages for each in stage)]

    def children(self, expr: Expr) -> Sequence[Expr]:
        """What has to be computed before a node."""
        if expr.op is LOOP:
            proceed, updates = self.loops[expr.value[0]]
            return [proceed, *(part for update in updates.values() for part in update)]
        return _written_out(expr)

    def _stages(self) -> list[list[Expr]]:
        depth: dict[Expr, int] = {}
        stages: list[list[Expr]] = []
        for expr in self._nodes:
            depth[expr] = level = max([depth[child] for child in _written_out(expr)], default=0)
            if expr.op in REDUCTIONS:
                if level == len(stages):
                    stages.append([])
                stages[level].append(expr)
                depth[expr] += 1
        return stages

    def fingerprint(self) -> str:
        """A hash of everything that the machine code depends on. It holds no user's text."""
        given = [*self.symbols, *self.columns, *self.constants]
        place = {expr: index for index, expr in enumerate(given)}
        lines: list[object] = [len(self.symbols), len(self.columns), len(self.constants)]
        for expr in self._nodes:
            if expr in place:
                continue
            if expr.op is SYMBOL or expr.op is COLUMN:
                raise KeyError(f"{expr!r} is not among the kernel's inputs")
            place[expr] = len(place)
            detail: object
            if expr.op is LOOP:
                detail = [place.setdefault(variable, len(place)) for variable in expr.value]
            else:
                detail = expr.value if expr.op is NUMBER or expr.op is FINAL else None
            lines.append((expr.op.name, detail, [place[child] for child in _written_out(expr)]))
        lines.append([place[output] for output in self.outputs])
        return hashlib.sha256(repr(lines).encode()).hexdigest()


_COMMON = (0, 1, -1, 2, -2, 0.5, -0.5)


def _written_out(expr: Expr) -> Sequence[Expr]:
    return (expr.body,) if expr.op.body else expr.args
