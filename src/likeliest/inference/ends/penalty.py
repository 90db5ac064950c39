"""A kernel that subtracts stiffness * (g - centre)² / 2 from another's log-likelihood."""

from ...solver.native.linear import triangle
from ...solver.native.memory import (
    Reals,
    Wholes,
    allocate,
    call,
    reals_at,
    release,
    skip,
)


def penalised_kernel(
    context: Wholes, inputs: Reals, columns: int, first: int, last: int, out: Reals
) -> None:
    """`held` lays out the context. The centre and the stiffness are the last inputs."""
    width, own, size, used = context[4], skip(inputs, context[5]), context[6], skip(context, 7)
    call(context[0], context[1], inputs, columns, first, last, out)
    memory = allocate(1 + 2 * size + triangle(size), 8)
    if memory == 0:
        out[0] = -float("inf")
        return
    point = reals_at(memory)
    jet = skip(point, size)
    for a in range(size):
        point[a] = inputs[used[a]]
    call(context[2], context[3], point, columns, first, last, jet)
    pull, is_exact = own[1] * (jet[0] - own[0]), inputs[width]
    out[0] -= pull * (jet[0] - own[0]) / 2
    for a in range(size):
        out[1 + used[a]] -= pull * jet[1 + a]
        row, bends = skip(out, 1 + width + triangle(used[a])), skip(jet, 1 + size + triangle(a))
        for b in range(a + 1):
            row[used[b]] -= own[1] * jet[1 + a] * jet[1 + b] + is_exact * pull * bends[b]
    release(memory)
