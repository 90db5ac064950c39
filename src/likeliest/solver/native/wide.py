"""The likelihood of a model with factors or long linear predictors, compiled once for all.

The model's own kernel sees a few slots: scalar parameters, and the values of the predictors.
It gives each row's derivatives by the slots, and the chain rule here carries them to the
parameters.
"""

from .compiler import native, native_sum
from .layout import (
    CODES,
    COLUMNS,
    EXTRAS,
    MULTIPLIER,
    PARAMETER,
    ROW_CONTEXT,
    ROW_KERNEL,
    SCALARS,
    SLOT,
    SLOTS,
    TERM_COUNT,
    TERM_SIZE,
    TERMS,
    WIDTH,
)
from .linear import copy, long_dot, place, triangle
from .memory import Reals, Wholes, address_of, allocate, call, reals_at, release, skip, wholes_at

BLOCK = 256


@native_sum
def _add_four_dots(weights: Reals, terms: Wholes, table: Wholes, row: Reals, size: int) -> None:
    """Four entries of a Hessian's row at once, which reads the weights a quarter as often."""
    b, c, d = skip(terms, TERM_SIZE), skip(terms, 2 * TERM_SIZE), skip(terms, 3 * TERM_SIZE)
    x0, x1 = reals_at(table[terms[MULTIPLIER]]), reals_at(table[b[MULTIPLIER]])
    x2, x3 = reals_at(table[c[MULTIPLIER]]), reals_at(table[d[MULTIPLIER]])
    s0 = s1 = s2 = s3 = 0.0
    for r in range(size):
        s0 += weights[r] * x0[r]
        s1 += weights[r] * x1[r]
        s2 += weights[r] * x2[r]
        s3 += weights[r] * x3[r]
    row[terms[PARAMETER]] += s0
    row[b[PARAMETER]] += s1
    row[c[PARAMETER]] += s2
    row[d[PARAMETER]] += s3


@native
def _add_term(term: Wholes, point: Reals, table: Wholes, predictor: Reals, size: int) -> None:
    x, codes = reals_at(table[term[MULTIPLIER]]), reals_at(table[term[CODES]])
    coefficients = skip(point, term[PARAMETER])
    if term[CODES] < 0:
        coefficient = coefficients[0]
        for r in range(size):
            predictor[r] += coefficient * x[r]
    else:
        for r in range(size):
            predictor[r] += coefficients[int(codes[r])] * x[r]


@native
def _add_pair(
    a: Wholes, b: Wholes, weights: Reals, table: Wholes, hessian: Reals, size: int
) -> None:
    """The product of two terms. `weights` holds a's multiplier times the slots' curvature."""
    x = reals_at(table[b[MULTIPLIER]])
    # Two terms of one parameter meet twice on the diagonal.
    twice = 1.0 if address_of(a) == address_of(b) else 2.0
    if a[CODES] < 0 and b[CODES] < 0:
        i, j = max(a[PARAMETER], b[PARAMETER]), min(a[PARAMETER], b[PARAMETER])
        hessian[triangle(i) + j] += long_dot(weights, x, size) * (twice if i == j else 1.0)
        return
    codes_a, codes_b = reals_at(table[a[CODES]]), reals_at(table[b[CODES]])
    for r in range(size):
        i = a[PARAMETER] + (int(codes_a[r]) if a[CODES] >= 0 else 0)
        j = b[PARAMETER] + (int(codes_b[r]) if b[CODES] >= 0 else 0)
        hessian[place(i, j)] += weights[r] * x[r] * (twice if i == j else 1.0)


@native
def _is_plain_run(terms: Wholes, below: int) -> bool:
    """Whether the next four terms are dense, in one slot, and of parameters below this one."""
    plain = True
    for k in range(4):
        term = skip(terms, k * TERM_SIZE)
        plain &= term[CODES] < 0 and term[SLOT] == terms[SLOT] and term[PARAMETER] < below
    return plain


@native
def _chain(plan: Wholes, table: Wholes, weights: Reals, out: Reals, size: int) -> None:
    """Add a block's derivatives by the slots to those by the parameters."""
    slots, terms = plan[SLOTS], skip(plan, TERMS)
    jets = skip(table, plan[COLUMNS] + slots - plan[SCALARS])
    hessian = skip(out, 1 + plan[WIDTH])
    out[0] += long_dot(reals_at(jets[0]), reals_at(table[-1]), size)
    for k in range(plan[TERM_COUNT]):
        a = skip(terms, k * TERM_SIZE)
        x, slope = reals_at(table[a[MULTIPLIER]]), reals_at(jets[1 + a[SLOT]])
        if a[CODES] < 0:
            out[1 + a[PARAMETER]] += long_dot(slope, x, size)
        else:
            codes = reals_at(table[a[CODES]])
            for r in range(size):
                out[1 + a[PARAMETER] + int(codes[r])] += slope[r] * x[r]
        done, weighted_slot = 0, -1
        while done <= k:  # the terms are sorted by slot
            b = skip(terms, done * TERM_SIZE)
            if b[SLOT] != weighted_slot:
                weighted_slot = b[SLOT]
                curvature = reals_at(jets[1 + slots + triangle(a[SLOT]) + b[SLOT]])
                for r in range(size):
                    weights[r] = curvature[r] * x[r]
            if done + 4 <= k and a[CODES] < 0 and _is_plain_run(b, a[PARAMETER]):
                _add_four_dots(weights, b, table, skip(hessian, triangle(a[PARAMETER])), size)
                done += 4
            else:
                _add_pair(a, b, weights, table, hessian, size)
                done += 1


def wide_kernel(
    plan: Wholes, inputs: Reals, columns: Wholes, first: int, last: int, out: Reals
) -> None:
    width, scalars, slots, given = plan[WIDTH], plan[SCALARS], plan[SLOTS], plan[COLUMNS]
    buffers = slots - scalars + 1 + slots + triangle(slots)
    memory = allocate((2 + buffers) * BLOCK + scalars + plan[EXTRAS] + 1 + given + buffers, 8)
    ones, weights = reals_at(memory), skip(reals_at(memory), BLOCK)
    symbols = skip(ones, (2 + buffers) * BLOCK)
    # The addresses of a block's columns: ones at -1, the data, the predictors, the outputs.
    table = skip(wholes_at(address_of(symbols)), scalars + plan[EXTRAS] + 1)
    table[-1] = memory
    for k in range(buffers):
        table[given + k] = address_of(skip(ones, (2 + k) * BLOCK))
    for r in range(BLOCK):
        ones[r] = 1.0
    for k in range(scalars):
        symbols[k] = inputs[plan[TERMS + k * TERM_SIZE + PARAMETER]]
    copy(skip(inputs, width), skip(symbols, scalars), plan[EXTRAS])
    for k in range(1 + width + triangle(width)):
        out[k] = 0.0

    while first < last:
        size = min(BLOCK, last - first)
        for k in range(given):
            table[k] = columns[k] + 8 * first
        predictors = skip(ones, 2 * BLOCK)
        for r in range((slots - scalars) * BLOCK):
            predictors[r] = 0.0
        for k in range(scalars, plan[TERM_COUNT]):
            term = skip(plan, TERMS + k * TERM_SIZE)
            _add_term(term, inputs, table, skip(predictors, (term[SLOT] - scalars) * BLOCK), size)
        call(plan[ROW_KERNEL], plan[ROW_CONTEXT], symbols, address_of(table), 0, size, out, 0)
        _chain(plan, table, weights, out, size)
        first += size
    release(memory)
