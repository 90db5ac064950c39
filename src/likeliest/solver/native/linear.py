"""Symmetric matrices, stored as their lower triangle row by row."""

import math

from .memory import Reals, native, native_sum, skip


@native
def triangle(size: int) -> int:
    """The entries above row `size`: where that row starts."""
    return size * (size + 1) >> 1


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
def cholesky(matrix: Reals, shift: float, smallest: float, factor: Reals, size: int) -> bool:
    """Factor matrix + shift*I, keeping reciprocals on the diagonal.

    Fails unless every pivot is above `smallest` times its diagonal entry.
    """
    for i in range(size):
        entries, row = skip(matrix, triangle(i)), skip(factor, triangle(i))
        for j in range(i):
            above = skip(factor, triangle(j))
            row[j] = (entries[j] - dot(row, above, j)) * above[j]
        pivot = entries[i] + shift - dot(row, row, i)
        if not pivot > smallest * abs(entries[i] + shift):
            return False
        row[i] = 1 / math.sqrt(pivot)
    return True


@native
def forward(factor: Reals, vector: Reals, first: int, size: int) -> None:
    """Solve L y = vector in place, where the vector is 0 before `first`."""
    for i in range(first, size):
        row = skip(factor, triangle(i))
        vector[i] = (vector[i] - dot(skip(row, first), skip(vector, first), i - first)) * row[i]


@native
def solve(factor: Reals, vector: Reals, solution: Reals, size: int) -> None:
    copy(vector, solution, size)
    forward(factor, solution, 0, size)
    for back in range(size):
        i = size - 1 - back
        row = skip(factor, triangle(i))
        solution[i] = known = solution[i] * row[i]
        for j in range(i):
            solution[j] -= row[j] * known


@native
def invert(factor: Reals, inverse: Reals, square: Reals, size: int) -> None:
    """The inverse of the factored matrix. `square` is room for size² numbers."""
    for i in range(size):
        column = skip(square, i * size)
        for j in range(i, size):
            column[j] = i == j
        forward(factor, column, i, size)
        for j in range(i + 1):
            inverse[triangle(i) + j] = dot(skip(column, i), skip(square, j * size + i), size - i)
