"""The order of work in a kernel: which reductions run in which pass over the rows."""

import hashlib
from collections.abc import Container, Sequence
from typing import NamedTuple

from ..expression import ONE, Expr, log1p, walk
from ..expression.build import loop_parts, written_out
from ..expression.elementary import LOG
from ..expression.tree import COLUMN, FINAL, LOOP, NUMBER, RARELY, REDUCTIONS, SYMBOL, TOTAL

#: A steady formula of fewer operations than this is quicker to compute than to keep.
_WORTH_KEEPING = 15


class Sweep(NamedTuple):
    """The reductions of a stage that go over the same rows."""

    among: Expr
    reductions: list[Expr]
    #: Those of them that sum a logarithm which nothing else needs.
    logarithms: list[Expr]
    #: What a row gives to each reduction. For one of `logarithms`, it is the argument.
    terms: list[Expr]
    #: The columns of which it needs a copy, without the other rows.
    copied: list[Expr]
    #: The costly parts of the terms that stay the same from call to call.
    kept: list[Expr]

    @property
    def width(self) -> int:
        return len(self.copied) + len(self.kept)


class Plan:
    """Formulas with their inputs in order.

    A kernel reads `registers`: the symbols, then the reductions of each stage in turn. The
    model's own numbers are `constants` that it reads at run time, so models that differ only
    in a number share their machine code. If it is told which symbols are `moving`, all else
    is steady: the same in every call that is given the same memo.
    """

    def __init__(
        self, outputs: Sequence[Expr], symbols: Sequence[Expr], columns: Sequence[Expr],
        moving: Sequence[Expr] = (),
    ) -> None:  # fmt: skip
        self._moving = frozenset(moving)
        self.outputs, self.symbols, self.columns = list(outputs), list(symbols), list(columns)
        self.constants = [
            expr for expr in walk(outputs) if expr.op is NUMBER and expr.value not in _COMMON
        ]
        self._nodes = walk(outputs, written_out)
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
        return written_out(expr)

    def read_by(self, roots: Sequence[Expr], kept: Container[Expr] = ()) -> list[Expr]:
        """The columns and the `kept` formulas from which the roots are computed."""
        nodes = walk(roots, lambda x: self.children(x) if x.per_row and x not in kept else ())
        return [expr for expr in nodes if expr.op is COLUMN or expr in kept]

    def sweeps(self, stage: Sequence[Expr]) -> list[Sweep]:
        by_rows: dict[Expr, list[Expr]] = {}
        for each in stage:
            by_rows.setdefault(each.args[1] if each.args[1:] else ONE, []).append(each)
        return [self._sweep(among, reductions) for among, reductions in by_rows.items()]

    def _sweep(self, among: Expr, reductions: list[Expr]) -> Sweep:
        inner = [part for each in reductions for part in self.children(each.args[0])]
        needed = {*self._by_row(inner), *(x.args[0] for x in reductions if x.op is not TOTAL)}
        logarithms = [
            each
            for each in reductions
            if each.args[0].op in (LOG, log1p) and each.args[0] not in needed
        ]
        terms = [x.args[0].args[0] if x in logarithms else x.args[0] for x in reductions]
        copied = [] if among is ONE else self.read_by(terms)
        return Sweep(among, reductions, logarithms, terms, copied, self._kept(terms))

    def _kept(self, terms: Sequence[Expr]) -> list[Expr]:
        def is_steady(expr: Expr) -> bool:
            return not expr.locals and self._moving.isdisjoint(expr.inputs)

        def always_needed(expr: Expr) -> Sequence[Expr]:
            if is_steady(expr) or not expr.per_row:
                return ()
            return expr.args[::2] if expr.op is RARELY else self.children(expr)

        steady = filter(is_steady, walk(terms, always_needed) if self._moving else ())
        return [expr for expr in steady if len(self._by_row([expr])) > _WORTH_KEEPING]

    def _by_row(self, roots: Sequence[Expr]) -> list[Expr]:
        nodes = walk(roots, lambda expr: self.children(expr) if expr.per_row else ())
        return [expr for expr in nodes if expr.per_row]

    def _stages(self) -> list[list[Expr]]:
        depth: dict[Expr, int] = {}
        stages: list[list[Expr]] = []
        for expr in self._nodes:
            depth[expr] = level = max([depth[child] for child in written_out(expr)], default=0)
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
            lines.append((expr.op.name, detail, [place[child] for child in written_out(expr)]))
        lines.append([each in self._moving for each in self.symbols])
        lines.append([place[output] for output in self.outputs])
        return hashlib.sha256(repr(lines).encode()).hexdigest()


_COMMON = (0, 1, -1, 2, -2, 0.5, -0.5)
