"""Symmetric matrices, stored as their lower triangle row by row."""

import math
from typing import NamedTuple

from .compiler import native, native_sum
from .memory import Reals, Wholes, skip


class Factor(NamedTuple):
    """Cholesky's L, with reciprocals on its diagonal."""

    rows: Reals
    #: Where each row's leading zeros end. The levels of a factor meet in no row, so most are long.
    firsts: Wholes


@native
def triangle(size: int) -> int:
    """The entries above row `size`: where that row starts."""
    return size * (size + 1) >> 1


@native
def place(i: int, j: int) -> int:
    return triangle(max(i, j)) + min(i, j)


@native
def copy(source: Reals, target: Reals, size: int) -> None:
    for i in range(size):
        target[i] = source[i]


@native_sum
def long_dot(a: Reals, b: Reals, size: int) -> float:
    result = 0.0
    for i in range(size):
        result += a[i] * b[i]
    return result


@native
def dot(a: Reals, b: Reals, size: int) -> float:
    if size > 3:
        return long_dot(a, b, size)
    # Most models have two or three parameters, and a vector loop takes longer to enter.
    result = a[0] * b[0] if size > 0 else 0.0
    result += a[1] * b[1] if size > 1 else 0.0
    return result + a[2] * b[2] if size > 2 else result


@native
def cholesky(matrix: Reals, shift: float, smallest: float, factor: Factor, size: int) -> bool:
    """Factor matrix + shift*I. Fails unless each pivot is above `smallest` times its diagonal."""
    for i in range(size):
        entries, row, first = skip(matrix, triangle(i)), skip(factor.rows, triangle(i)), 0
        while first < i and entries[first] == 0:
            first += 1
        factor.firsts[i] = first
        for j in range(first, i):
            above, both = skip(factor.rows, triangle(j)), max(first, factor.firsts[j])
            row[j] = (entries[j] - dot(skip(row, both), skip(above, both), j - both)) * above[j]
        pivot = entries[i] + shift - dot(skip(row, first), skip(row, first), i - first)
        if not pivot > smallest * abs(entries[i] + shift):
            return False
        row[i] = 1 / math.sqrt(pivot)
    return True


@native
def forward(factor: Factor, vector: Reals, size: int) -> None:
    """Solve L y = vector in place."""
    for i in range(size):
        row, first = skip(factor.rows, triangle(i)), factor.firsts[i]
        vector[i] = (vector[i] - dot(skip(row, first), skip(vector, first), i - first)) * row[i]


@native
def solve(factor: Factor, vector: Reals, solution: Reals, size: int) -> None:
    copy(vector, solution, size)
    forward(factor, solution, size)
    for back in range(size):
        i = size - 1 - back
        row = skip(factor.rows, triangle(i))
        solution[i] = known = solution[i] * row[i]
        for j in range(factor.firsts[i], i):
            solution[j] -= row[j] * known
