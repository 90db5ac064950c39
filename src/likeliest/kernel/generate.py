"""Turn a plan into an LLVM module.

Every function has the signature `(constants, registers, columns, first, last, out, memo)`:

- `stage0`, `stage1`, ... reduce the rows from `first` to `last` into `out`.
- `finish` computes the outputs from the registers. If any differs by row, each goes to a
  column of its own, after the input columns; otherwise they go to `out`.
- `whole` runs them all, given only the symbols in `registers`.

`memo` is null, or memory in which `stage0` keeps work for later calls on the same rows.
"""

from .assembly import NULL, State
from .function import COLUMNS, CONSTANTS, FIRST, LAST, MEMO, OUT, REGISTERS, Function, Lanes
from .plan import Plan
from .sweeps import write_stage


def generate(plan: Plan) -> str:
    stages = [Function(f"stage{k}", plan, k) for k in range(len(plan.stages))]
    for code, reductions in zip(stages, plan.stages, strict=True):
        write_stage(code, reductions, plan.sweeps(reductions))
    return "\n".join(map(str, [*stages, _finish(plan), _whole(plan, stages)]))


def _finish(plan: Plan) -> Function:
    code, outputs = Function("finish", plan, len(plan.stages)), plan.outputs
    if not any(output.per_row for output in outputs):
        for k, output in enumerate(outputs):
            code.store(code.real(code.compute(output)), code.at(OUT, k))
        return code
    targets = [code.column(len(plan.columns) + k) for k in range(len(outputs))]

    def step(lanes: Lanes, _: State) -> State:
        lanes.store([code.compute(output) for output in outputs], targets)
        return []

    code.compute_shared(outputs)
    code.over_rows(code.sources(outputs), FIRST, LAST, [], step)
    return code


def _whole(plan: Plan, stages: list[Function]) -> Function:
    code = Function("whole", plan, 0)
    registers = code.reserve(len(plan.registers))
    for k in range(code.filled):
        code.store(code.load(code.at(REGISTERS, k)), code.at(registers, k))
    common = CONSTANTS, registers, COLUMNS, FIRST, LAST
    for k, stage in enumerate(stages):
        code.call(stage.name, *common, code.at(registers, stage.filled), NULL if k else MEMO)
    code.call("finish", *common, OUT, NULL)
    return code
