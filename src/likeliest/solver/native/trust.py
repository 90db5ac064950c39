"""The best step within a trust region, by Moré and Sorensen's search for the damping."""

import math

from .compiler import native
from .linear import Factor, cholesky, copy, dot, forward, solve, stored
from .memory import Reals


@native
def bounded_step(
    information: Reals,
    score: Reals,
    radius: float,
    step: Reals,
    factor: Factor,
    spare: Reals,
    size: int,
) -> float:
    """Fill in a step about as long as the radius, or shorter, and return its predicted gain."""
    largest = 0.0
    for k in range(stored(size, factor.apart[0])):
        largest = max(largest, abs(information[k]))
    low, high = 0.0, math.sqrt(dot(score, score, size)) / radius + 1.01 * size * largest
    damping, gain = 1e-3 * high, 0.0
    for _ in range(30):
        guess = 0.0
        if cholesky(information, damping, 1e-15, factor, size):
            solve(factor, score, spare, size)
            length = math.sqrt(dot(spare, spare, size))
            if length <= 1.1 * radius:
                copy(spare, step, size)
                gain = (dot(score, step, size) + damping * length * length) / 2
                if length >= 0.9 * radius:
                    break
                high = damping
            else:
                low = damping
            forward(factor, spare, size)
            guess = damping + length * length / dot(spare, spare, size) * (length / radius - 1)
        else:
            low = damping
        if gain > 0 and high - low <= 0.01 * high:
            break
        damping = guess if low < guess < high else max(math.sqrt(low * high), 1e-3 * high)
    return gain
