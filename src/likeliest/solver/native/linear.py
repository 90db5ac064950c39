"""Symmetric matrices, stored as their lower triangle row by row.

The levels of a factor meet in no row of data, so the entries between them are 0. Those of one
run of variables, which are said to be apart, are left out.
"""

import math
from typing import NamedTuple

from .compiler import native, native_sum
from .memory import Reals, Wholes, skip


class Factor(NamedTuple):
    """Cholesky's L, with reciprocals on its diagonal."""

    rows: Reals
    #: Where each row's leading zeros end.
    firsts: Wholes
    #: One cell: how many of the first variables are apart, here and in the matrix factored.
    apart: Wholes


@native
def triangle(size: int) -> int:
    """The entries above row `size`, if none is left out."""
    return size * (size + 1) >> 1


@native
def place(i: int, j: int, first: int, apart: int) -> int:
    """Where an entry is, if so many variables from `first` on are apart."""
    i, j = max(i, j), min(i, j)
    if apart < 2:  # a small model takes a step in under 100 ns
        return triangle(i) + j
    return triangle(i) + j - triangle(min(max(i - first + (j >= first), 0), apart) - 1)


@native
def stored(size: int, apart: int) -> int:
    """How many entries a matrix has."""
    return triangle(size) - triangle(apart - 1)


@native
def row_of(matrix: Reals, i: int, apart: int) -> Reals:
    """If the first variables are apart, each of their rows has only its last entry."""
    return matrix if i < apart else skip(matrix, stored(i, apart))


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
    rows, firsts, apart = factor.rows, factor.firsts, factor.apart[0]
    for i in range(size):
        entries, row = row_of(matrix, i, apart), row_of(rows, i, apart)
        first = i if i < apart else 0
        while first < i and entries[first] == 0:
            first += 1
        firsts[i] = first
        for j in range(first, i):
            above, both = row_of(rows, j, apart), max(first, firsts[j])
            row[j] = (entries[j] - dot(skip(row, both), skip(above, both), j - both)) * above[j]
        pivot = entries[i] + shift - dot(skip(row, first), skip(row, first), i - first)
        if not pivot > smallest * abs(entries[i] + shift):
            return False
        row[i] = 1 / math.sqrt(pivot)
    return True


@native
def forward(factor: Factor, vector: Reals, size: int) -> None:
    """Solve L y = vector in place."""
    apart = factor.apart[0]
    for i in range(apart):
        vector[i] *= factor.rows[i]
    for i in range(apart, size):
        row, first = row_of(factor.rows, i, apart), factor.firsts[i]
        vector[i] = (vector[i] - dot(skip(row, first), skip(vector, first), i - first)) * row[i]


@native
def backward(factor: Factor, vector: Reals, size: int) -> None:
    """Solve the transposed system in place."""
    apart = factor.apart[0]
    for back in range(size - apart):
        i = size - 1 - back
        row = row_of(factor.rows, i, apart)
        vector[i] = known = vector[i] * row[i]
        for j in range(factor.firsts[i], i):
            vector[j] -= row[j] * known
    for i in range(apart):
        vector[i] *= factor.rows[i]


@native
def solve(factor: Factor, vector: Reals, solution: Reals, size: int) -> None:
    copy(vector, solution, size)
    forward(factor, solution, size)
    backward(factor, solution, size)
