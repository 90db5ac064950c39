"""A pass over the rows, in one sweep for each set of rows that is summed.

A sweep may first gather: it copies the rows that it wants, so that no vector is spent on others,
and works out its steady formulas. With a memo, that is done once for a whole climb. Without one,
it is done on the stack, a block at a time.
"""

from ..expression import ONE, Expr
from .assembly import NULL, POINTER, WHOLE, State, Value, whole
from .function import CONSTANTS, FIRST, LAST, MEMO, OUT, Function, Lanes, Sources
from .plan import Sweep
from .reductions import Reducer

_BLOCK = 256
#: A memo's cells: how many it has, the context of the kernel that filled them, and the rest.
_SIZE, _OWNER, _CELLS = range(3)


def write_stage(code: Function, reductions: list[Expr], sweeps: list[Sweep]) -> None:
    gathering = [each for each in sweeps if each.width]
    memory = _Memory(code, gathering) if gathering else None
    results: dict[Expr, Value] = {}
    for sweep in sweeps:
        reducer = Reducer(code, sweep)
        if memory and sweep.width:
            state = _gather_and_reduce(code, sweep, reducer, memory)
        else:
            sources = code.sources(sweep.terms)
            state = code.over_rows(sources, FIRST, LAST, reducer.starts, reducer.step)
        results |= reducer.results(state)
    if memory:
        memory.mark_filled()
    for k, each in enumerate(reductions):
        code.store(results[each], code.at(OUT, k))


class _Memory:
    """The caller's memo if all the rows fit in it, or else room for a block on the stack."""

    def __init__(self, code: Function, sweeps: list[Sweep]) -> None:
        self._code, width = code, sum(each.width for each in sweeps)
        stack = code.reserve(_CELLS + len(sweeps) + width * _BLOCK)
        for cell in (_SIZE, _OWNER):
            code.store(whole(0), code.at(stack, cell))
        offered = code.select(code.compare("eq", MEMO, NULL), stack, MEMO)
        rows = code.binary("sub", LAST, FIRST)
        need = code.binary(
            "add", code.binary("mul", rows, whole(width)), whole(_CELLS + len(sweeps))
        )
        fits = code.compare("sle", need, code.load(code.at(offered, _SIZE), WHOLE))
        self._start = code.select(fits, offered, stack)
        self._free = code.at(self._start, _CELLS)
        self.rows = code.select(fits, rows, whole(_BLOCK))
        self._owner = code.at(self._start, _OWNER)
        self.is_empty = code.compare("ne", code.load(self._owner, POINTER), CONSTANTS)

    def take(self, cells: Value | int) -> Value:
        taken, self._free = self._free, self._code.at(self._free, cells)
        return taken

    def mark_filled(self) -> None:
        self._code.store(CONSTANTS, self._owner)


def _gather_and_reduce(code: Function, sweep: Sweep, reducer: Reducer, memory: _Memory) -> State:
    given, counted = code.sources([*sweep.terms, sweep.among]), memory.take(1)
    copies = {each: memory.take(memory.rows) for each in sweep.copied}
    kept = {each: memory.take(memory.rows) for each in sweep.kept}

    def keep(lanes: Lanes, _: State) -> State:
        lanes.store([code.compute(each) for each in kept], list(kept.values()))
        return []

    def reduce_block(first: Value, state: State) -> State:
        left = code.binary("sub", LAST, first)
        rows = code.select(code.compare("slt", left, memory.rows), left, memory.rows)
        block = {each: code.at(start, first) for each, start in given.items()}
        sources = block | copies | kept

        def read_by(roots: list[Expr], held: list[Expr]) -> Sources:
            return {each: sources[each] for each in code.plan.read_by(roots, held)}

        def gather() -> State:
            count = rows if sweep.among is ONE else _copy(code, sweep.among, block, rows, copies)
            code.store(count, counted)
            if kept:
                code.over_rows(read_by(sweep.kept, []), whole(0), count, [], keep)
            return [count]

        (count,) = code.rarely(memory.is_empty, gather, lambda: [code.load(counted, WHOLE)])
        return code.over_rows(
            read_by(sweep.terms, sweep.kept), whole(0), count, state, reducer.step
        )

    return code.count(FIRST, LAST, memory.rows, reducer.starts, reduce_block)


def _copy(code: Function, among: Expr, block: Sources, rows: Value, copies: Sources) -> Value:
    """Copy the rows that meet a condition, and count them. No branch depends on the data."""
    leader, *followers = copies
    # Several columns follow a list of the rows, which the first one's copy then replaces.
    places = copies[leader]

    def note(row: Value, state: State) -> State:
        for each in code.plan.read_by([among]):
            code.known[each] = code.load(code.at(block[each], row))
        entry = row if followers else code.load(code.at(block[leader], row))
        code.store(entry, code.at(places, state[0]))
        wanted = code.convert("zext", code.truth(code.compute(among)), WHOLE)
        return [code.binary("add", state[0], wanted)]

    def fetch(k: Value, _: State) -> State:
        row = code.load(code.at(places, k), WHOLE)
        for each, copy in copies.items():
            code.store(code.load(code.at(block[each], row)), code.at(copy, k))
        return []

    (count,) = code.count(whole(0), rows, whole(1), [whole(0)], note)
    if followers:
        code.count(whole(0), count, whole(1), [], fetch)
    return count
