"""Long formulas that are compiled once, and then called by every formula in which they appear."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from ...expression import ZERO, Expr, Op, jet, size, substitute, symbol, walk
from ...kernel import Program, inputs_of
from ...solver.pipeline import Pipeline

#: In nodes, with the special functions written out. A shorter formula is simply repeated.
_SHORT = 150


@dataclass(frozen=True, eq=False)
class _Output(Op):
    """A routine's value, or one of its derivatives."""

    routine: "Routine" = field(kw_only=True)
    index: int = field(kw_only=True)


class Routine:
    """A formula of symbols, whose kernel also gives two orders of derivatives by `variables`.

    Instead, `slopes` may give each first derivative as a formula of the symbols and of `RESULT`.
    """

    RESULT = symbol(("result",))

    def __init__(
        self,
        formula: Expr,
        variables: Sequence[Expr] = (),
        slopes: Mapping[Expr, Expr] | None = None,
    ) -> None:
        self._formula, self._slopes, self._symbols = formula, slopes, inputs_of([formula])[0]
        self._variables = [each for each in variables if each in formula.inputs]
        self._is_short = size([formula]) < _SHORT
        count = len(self._variables)
        self._outputs = [self._output(k) for k in range((count + 1) * (count + 2) // 2)]
        self._filled = lru_cache(maxsize=64)(self._fill)

    def __call__(self, values: Mapping[Expr, Expr]) -> Expr:
        if self._is_short:
            return substitute([self._formula], values)[0]
        return self._outputs[0](*(values[each] for each in self._symbols))

    @cached_property
    def program(self) -> Program:
        return Program(self._jet, self._symbols, [])

    @cached_property
    def _jet(self) -> list[Expr]:
        return jet(self._formula, self._variables)

    def _fill(self, *arguments: Expr) -> list[Expr]:
        """For a kernel that repeats it after all. The value and its derivatives share loops."""
        return substitute(self._jet, dict(zip(self._symbols, arguments, strict=True)))

    def _output(self, index: int) -> Op:
        count = len(self._variables)

        def partials(result: Expr, *arguments: Expr) -> list[Expr]:
            if self._slopes is not None:
                values = dict(zip(self._symbols, arguments, strict=True)) | {self.RESULT: result}
                return substitute((self._slopes.get(x, ZERO) for x in self._symbols), values)
            found = {x: next_output(k)(*arguments) for k, x in enumerate(self._variables)}
            return [found.get(each, ZERO) for each in self._symbols]

        def next_output(k: int) -> Op:
            high, low = max(index - 1, k), min(index - 1, k)
            return self._outputs[1 + count + high * (high + 1) // 2 + low if index else 1 + k]

        def body(*arguments: Expr) -> Expr:
            return self._filled(*arguments)[index]

        known = partials if index <= count else None
        return _Output("routine", body, known, routine=self, index=index)


def linked(formulas: Sequence[Expr], symbols: Sequence[Expr]) -> Pipeline:
    """A kernel for the formulas. Only what lies between the calls of routines is compiled."""
    pipeline = Pipeline(len(symbols), len(formulas))
    places = dict(zip(symbols, pipeline.input_places, strict=True))
    results: dict[tuple[Routine, tuple[Expr, ...]], range] = {}
    names: dict[Expr, Expr] = {}

    def compute(parts: Sequence[Expr], targets: range | None = None) -> Sequence[int]:
        parts = substitute(parts, names)
        if targets is None and places.keys() >= set(parts):
            return [places[each] for each in parts]
        needed = inputs_of(parts)[0]
        return pipeline.call(Program(parts, needed, []), [places[x] for x in needed], targets)

    for node in walk(formulas):
        if isinstance(node.op, _Output):
            routine = node.op.routine
            if (call := (routine, node.args)) not in results:
                results[call] = pipeline.call(routine.program, compute(node.args))
            names[node] = symbol(("output", len(names)))
            places[names[node]] = results[call][node.op.index]
    compute(formulas, pipeline.output_places)
    return pipeline.seal()
