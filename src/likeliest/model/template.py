"""A distribution with slots in place of its arguments, so that one kernel serves many models."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import TypeVar

import numpy as np

from ..expression import Expr, column, symbol
from ..expression.tree import NUMBER
from ..families import Distribution
from ..kernel import Floats, Program, inputs_of
from .values import Values

#: What fills each slot: one number for a symbol, and one a row for a column.
Filling = Mapping[Expr, Floats]
_Kind = TypeVar("_Kind", bound=Distribution)


class Slots:
    """Hands out a symbol for a formula that all rows share, and a column for any other."""

    def __init__(self) -> None:
        self.formulas: dict[Expr, Expr] = {}

    def __call__(self, formula: Expr) -> Expr:
        if formula.op is NUMBER and math.isinf(formula.value):
            return formula
        slot = (column if formula.per_row else symbol)(("slot", len(self.formulas)))
        self.formulas[slot] = formula
        return slot

    def fill(self, values: Values, theta: Floats) -> Filling:
        found = compute(list(self.formulas.values()), values, theta)
        return dict(zip(self.formulas, found, strict=True))


@lru_cache(maxsize=256)
def template(distribution: _Kind) -> tuple[_Kind, Slots]:
    slots = Slots()
    return distribution.map(slots), slots


def compute(formulas: Sequence[Expr], values: Values, theta: Floats) -> list[Floats]:
    """Each formula's values: one a row, or just one if the rows do not differ."""
    return each_of(formulas, values.inputs(formulas, theta))


def each_of(formulas: Sequence[Expr], inputs: Filling) -> list[Floats]:
    """The same, given each input: a number, or an array with one number a row."""
    constants, programs = _programs(tuple(formulas))
    found = {**constants, **inputs}
    for program in programs:
        plan = program.plan
        out = program([inputs[x] for x in plan.symbols], [inputs[x] for x in plan.columns])
        found.update(zip(plan.outputs, out, strict=True))
    return [np.asarray(found[each]) for each in formulas]


@lru_cache(maxsize=1024)
def _programs(formulas: tuple[Expr, ...]) -> tuple[Filling, list[Program]]:
    groups = ([x for x in formulas if x.args and x.per_row == by_row] for by_row in (False, True))
    constants = {each: np.array(each.value) for each in formulas if each.op is NUMBER}
    return constants, [Program(group, *inputs_of(group)) for group in groups if group]


def take(filling: Filling, rows: np.ndarray) -> dict[Expr, Floats]:
    return {slot: value[rows] if slot.per_row else value for slot, value in filling.items()}


def distinct(filling: Filling) -> tuple[Filling, int, np.ndarray]:
    """The rows that differ, their number, and which of them each row is."""
    columns = _varying(filling.values())
    if not columns:
        return take(filling, np.zeros(1, int)), 1, np.zeros(1, int)
    order = np.lexsort(columns)
    is_new = np.r_[True, np.any([each[order[1:]] != each[order[:-1]] for each in columns], 0)]
    which = np.empty_like(order)
    which[order] = np.cumsum(is_new) - 1
    return take(filling, order[is_new]), int(is_new.sum()), which


def _varying(values: Iterable[Floats]) -> list[Floats]:
    return [each for each in values if each.ndim and (each != each[0]).any()]
