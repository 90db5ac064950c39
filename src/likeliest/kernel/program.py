"""Formulas compiled to kernels."""

import ctypes
import struct
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..expression import Expr, walk
from ..expression.tree import COLUMN, LARGEST, SMALLEST, SYMBOL
from . import machine
from .plan import Plan

Floats = NDArray[np.float64]
_POINTER, _WHOLE = ctypes.c_void_p, ctypes.c_int64
_read_pointer, _HEADER = _POINTER.from_address, object.__basicsize__
#: (context, inputs, columns, first row, row after the last, out, memo). The call releases the GIL.
KERNEL = ctypes.CFUNCTYPE(None, _POINTER, _POINTER, _POINTER, _WHOLE, _WHOLE, _POINTER, _POINTER)


def address(array: np.ndarray) -> int:
    """Where its numbers start."""
    # The field after an object's header, as `PyArray_DATA` reads it. `array.ctypes.data` takes
    # several times as long, and a small fit needs a dozen addresses.
    return _read_pointer(id(array) + _HEADER).value or 0


def pointers(arrays: Sequence[np.ndarray]) -> bytes:
    return struct.pack("P" * len(arrays), *map(address, arrays))


def inputs_of(formulas: Sequence[Expr]) -> tuple[list[Expr], list[Expr]]:
    """The symbols and the columns, each in order of appearance."""
    nodes = walk(formulas)
    return [x for x in nodes if x.op is SYMBOL], [x for x in nodes if x.op is COLUMN]


class Program:
    """Formulas of symbols and columns, compiled. See `generate` for its functions."""

    def __init__(
        self, outputs: Sequence[Expr], symbols: Sequence[Expr], columns: Sequence[Expr],
        moving: Sequence[Expr] = (),
    ) -> None:  # fmt: skip
        self.plan = plan = Plan(outputs, symbols, columns, moving)
        self.inputs, self.outputs = len(symbols), len(outputs)
        self.per_row = any(output.per_row for output in outputs)
        self._constants = np.array([constant.value for constant in plan.constants], float)
        self.context = address(self._constants)
        names = ["whole", "finish", *(f"stage{k}" for k in range(len(plan.stages)))]
        self.finish: int | None
        addresses = machine.load(plan.fingerprint(), names, lambda: [self.module()])
        self.entry, self.finish, *self.stages = addresses
        self._whole = KERNEL(self.entry)
        self.combinations = [
            np.array([(each.op is LARGEST) - (each.op is SMALLEST) for each in stage])
            for stage in plan.stages
        ]

    @cached_property
    def sorted_width(self) -> int:
        sweeps = self.plan.sweeps(self.plan.stages[0])
        return sum(each.width for each in sweeps) * any(each.copied for each in sweeps)

    def module(self) -> str:
        """The kernel as LLVM assembly."""
        from .generate import generate

        return generate(self.plan)

    def __call__(self, symbols: ArrayLike, columns: Sequence[Floats] = ()) -> Floats:
        """One value for each output; or, if any differs by row, one array for each."""
        symbols = np.ascontiguousarray(symbols, float)
        columns = [np.ascontiguousarray(each, float) for each in columns]
        rows = len(columns[0]) if columns else 0
        assert symbols.size == self.inputs and len(columns) == len(self.plan.columns)
        assert all(each.shape == (rows,) for each in columns)
        out = np.empty((self.outputs, rows) if self.per_row else self.outputs)
        table = pointers([*columns, *out] if self.per_row else columns)
        self._whole(self.context, address(symbols), table, 0, rows, address(out), None)
        return out


@lru_cache(maxsize=512)
def _program(outputs: tuple[Expr, ...]) -> Program:
    return Program(outputs, *inputs_of(outputs))


def evaluate(outputs: Sequence[Expr], values: Mapping[Expr, ArrayLike]) -> Floats:
    """Compute formulas, given a number for each symbol and an array for each column.

    The arrays broadcast together. The result has one entry for each output, which has their
    shape if any output differs by row.
    """
    program = _program(tuple(outputs))
    arrays = np.broadcast_arrays(*(np.asarray(values[each]) for each in program.plan.columns))
    symbols = np.array([values[each] for each in program.plan.symbols], float)
    out = program(symbols, [array.ravel() for array in arrays])
    return out.reshape(len(outputs), *arrays[0].shape) if program.per_row else out
