"""A kernel that calls others in turn, as a table in its context says.

The table holds the size of a scratch space, the number of steps, and the steps. A step is a
kernel's entry, its context, and the places of its inputs and of its outputs.
"""

from functools import cache

from . import machine
from .assembly import POINTER, WHOLE, Assembly, State, Value, real, whole
from .function import ARGUMENTS, COLUMNS, CONSTANTS, FIRST, LAST, MEMO, OUT, REGISTERS

INPUTS, OUTPUTS, SCRATCH = range(3)
#: In the place of an entry: copy one number; or unless it is 0, go to the step with that number.
COPY, JUMP = range(2)


def places(space: int, first: int, count: int) -> range:
    """A place is 4 times an index, plus the space that it is in."""
    return range(4 * first + space, 4 * (first + count) + space, 4)


@cache
def entry() -> int:
    return machine.load("relay", ["relay"], lambda: [_module()])[0]


def _module() -> str:
    code = Assembly("relay", ARGUMENTS)
    size, count = (code.load(code.at(CONSTANTS, k), WHOLE) for k in range(2))
    scratch = code.reserve(size)

    def locate(cell: Value) -> Value:
        place, start = code.load(cell, WHOLE), scratch
        space = code.binary("and", place, whole(3))
        for which, other in ((INPUTS, REGISTERS), (OUTPUTS, OUT)):
            start = code.select(code.compare("eq", space, whole(which)), other, start)
        return code.at(start, code.binary("lshr", place, whole(2)))

    def step(state: State) -> State:
        cells = code.at(code.at(CONSTANTS, 2), code.binary("mul", state[0], whole(4)))
        kind, following = code.load(cells, WHOLE), code.binary("add", state[0], whole(1))
        source, target = (locate(code.at(cells, k)) for k in (2, 3))

        def call() -> State:
            kernel, context = (code.load(code.at(cells, k), POINTER) for k in (0, 1))
            code.call(kernel, context, source, COLUMNS, FIRST, LAST, target, MEMO)
            return [following]

        def copy() -> State:
            code.store(code.load(source), target)
            return [following]

        def jump() -> State:
            is_set = code.compare("one", code.load(source), real(0))
            return [code.select(is_set, code.load(code.at(cells, 3), WHOLE), following)]

        def copy_or_call() -> State:
            return code.rarely(code.compare("eq", kind, whole(COPY)), copy, call)

        return code.rarely(code.compare("eq", kind, whole(JUMP)), jump, copy_or_call)

    code.repeat([whole(0)], lambda state: code.compare("slt", state[0], count), step)
    return str(code)
