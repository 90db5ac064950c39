"""The likelihood of a model with factors or long linear predictors, compiled once for all.

The model's own kernel sees a few slots: scalar parameters, and the values of the predictors.
It gives each row's derivatives by the slots, and the chain rule here carries them to the
parameters.
"""

from .compiler import native, native_sum
from .layout import (
    CODES,
    COLUMNS,
    COUNT_APART,
    EXTRAS,
    FIRST_APART,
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
from .linear import copy, long_dot, place, stored, triangle
from .memory import Reals, Wholes, address_of, allocate, call, reals_at, release, skip, wholes_at

BLOCK = 256
#: The products of so many terms with so many others fit the processor's registers.
GROUP = 3


@native
def _multiplier(table: Wholes, terms: Wholes, k: int) -> Reals:
    return reals_at(table[terms[k * TERM_SIZE + MULTIPLIER]])


@native_sum
def _nine_dots(
    weights: Reals, terms: Wholes, count: int, table: Wholes, sums: Reals, size: int
) -> None:
    """Each of three rows of weights with each of up to three terms, which reads a third as much."""
    x, y = _multiplier(table, terms, 0), _multiplier(table, terms, min(1, count - 1))
    z = _multiplier(table, terms, count - 1)
    ux = uy = uz = vx = vy = vz = wx = wy = wz = 0.0
    for r in range(size):
        u, v, w = weights[r], weights[BLOCK + r], weights[2 * BLOCK + r]
        ux, uy, uz = ux + u * x[r], uy + u * y[r], uz + u * z[r]
        vx, vy, vz = vx + v * x[r], vy + v * y[r], vz + v * z[r]
        wx, wy, wz = wx + w * x[r], wy + w * y[r], wz + w * z[r]
    sums[0], sums[1], sums[2], sums[3], sums[4], sums[5] = ux, uy, uz, vx, vy, vz
    sums[6], sums[7], sums[8] = wx, wy, wz


@native
def _add_term(term: Wholes, point: Reals, table: Wholes, predictor: Reals, size: int) -> None:
    x, codes = _multiplier(table, term, 0), reals_at(table[term[CODES]])
    coefficients = skip(point, term[PARAMETER])
    if term[CODES] < 0:
        coefficient = coefficients[0]
        for r in range(size):
            predictor[r] += coefficient * x[r]
    else:
        for r in range(size):
            predictor[r] += coefficients[int(codes[r])] * x[r]


@native
def _add_by_level(sums: Reals, stride: int, codes: Reals, u: Reals, v: Reals, size: int) -> None:
    for r in range(size):
        sums[stride * int(codes[r])] += u[r] * v[r]


@native
def _add_coded_pair(
    plan: Wholes, a: Wholes, b: Wholes, weights: Reals, table: Wholes, hessian: Reals, size: int
) -> None:
    x, first, apart = _multiplier(table, b, 0), plan[FIRST_APART], plan[COUNT_APART]
    a, b = (a, b) if a[CODES] >= 0 else (b, a)
    codes_a, codes_b = reals_at(table[a[CODES]]), reals_at(table[b[CODES]])
    i, j, is_same, is_coded = (
        a[PARAMETER],
        b[PARAMETER],
        address_of(a) == address_of(b),
        b[CODES] >= 0,
    )
    if apart > 1 and i == first and (is_same or not is_coded):  # the entries are evenly spaced
        start = place(i, j, first, apart)
        stride = place(i + 1, j + is_same, first, apart) - start
        _add_by_level(skip(hessian, start), stride, codes_a, weights, x, size)
        return
    for r in range(size):
        row, column = i + int(codes_a[r]), j + (int(codes_b[r]) if is_coded else 0)
        times = 2.0 if row == column and not is_same else 1.0
        hessian[place(row, column, first, apart)] += times * weights[r] * x[r]


@native
def _add_groups(
    plan: Wholes, one: int, ones: int, other: int, others: int, weights: Reals, table: Wholes,
    hessian: Reals, size: int,
) -> None:  # fmt: skip
    """Two groups of terms. `weights` holds the first's multipliers times the slots' curvature."""
    a, b = skip(plan, TERMS + one * TERM_SIZE), skip(plan, TERMS + other * TERM_SIZE)
    is_coded, sums = a[CODES] >= 0 or b[CODES] >= 0, skip(weights, GROUP * BLOCK)
    if ones + others == 2 and not is_coded:
        sums[0] = long_dot(weights, _multiplier(table, b, 0), size)
    elif not is_coded:
        _nine_dots(weights, b, others, table, sums, size)
    for k in range(ones):
        for m in range(k + 1 if one == other else others):
            left, right = skip(a, k * TERM_SIZE), skip(b, m * TERM_SIZE)
            if is_coded:
                _add_coded_pair(plan, left, right, skip(weights, k * BLOCK), table, hessian, size)
                continue
            # Two terms of one parameter meet twice on the diagonal.
            i, j = left[PARAMETER], right[PARAMETER]
            times = 2.0 if i == j and one + k != other + m else 1.0
            hessian[place(i, j, plan[FIRST_APART], plan[COUNT_APART])] += (
                times * sums[k * GROUP + m]
            )


@native
def _group_at(plan: Wholes, first: int) -> int:
    """How many terms from here on go together: those of one slot that have no codes."""
    terms, count = skip(plan, TERMS + first * TERM_SIZE), 1
    while count < min(GROUP, plan[TERM_COUNT] - first):
        term = skip(terms, count * TERM_SIZE)
        if terms[CODES] >= 0 or term[CODES] >= 0 or term[SLOT] != terms[SLOT]:
            break
        count += 1
    return count


@native
def _add_slope(term: Wholes, slope: Reals, table: Wholes, score: Reals, size: int) -> None:
    x, codes = _multiplier(table, term, 0), reals_at(table[term[CODES]])
    own = skip(score, term[PARAMETER])
    if term[CODES] < 0:
        own[0] += long_dot(slope, x, size)
    else:
        _add_by_level(own, 1, codes, slope, x, size)


@native
def _chain(plan: Wholes, table: Wholes, weights: Reals, out: Reals, size: int) -> None:
    """Add a block's derivatives by the slots to those by the parameters."""
    slots, terms = plan[SLOTS], skip(plan, TERMS)
    jets = skip(table, plan[COLUMNS] + slots - plan[SCALARS])
    hessian = skip(out, 1 + plan[WIDTH])
    out[0] += long_dot(reals_at(jets[0]), reals_at(table[-1]), size)
    one = 0
    while one < plan[TERM_COUNT]:
        ones, slot = _group_at(plan, one), terms[one * TERM_SIZE + SLOT]
        for k in range(one, one + ones):
            term = skip(terms, k * TERM_SIZE)
            _add_slope(term, reals_at(jets[1 + slot]), table, skip(out, 1), size)
        other, weighted_slot = 0, -1
        while other <= one:  # the terms are sorted by slot
            if terms[other * TERM_SIZE + SLOT] != weighted_slot:
                weighted_slot = terms[other * TERM_SIZE + SLOT]
                curvature = reals_at(jets[1 + slots + triangle(slot) + weighted_slot])
                for k in range(ones):
                    x, own = _multiplier(table, terms, one + k), skip(weights, k * BLOCK)
                    for r in range(size):
                        own[r] = curvature[r] * x[r]
            others = _group_at(plan, other)
            _add_groups(plan, one, ones, other, others, weights, table, hessian, size)
            other += others
        one += ones


def wide_kernel(
    plan: Wholes, inputs: Reals, columns: Wholes, first: int, last: int, out: Reals
) -> None:
    width, scalars, slots, given = plan[WIDTH], plan[SCALARS], plan[SLOTS], plan[COLUMNS]
    buffers = slots - scalars + 1 + slots + triangle(slots)
    blocks = (2 + GROUP + buffers) * BLOCK
    memory = allocate(blocks + scalars + plan[EXTRAS] + 1 + given + buffers, 8)
    ones, weights = reals_at(memory), skip(reals_at(memory), BLOCK)
    predictors, symbols = skip(ones, (2 + GROUP) * BLOCK), skip(ones, blocks)
    # The addresses of a block's columns: ones at -1, the data, the predictors, the outputs.
    table = skip(wholes_at(address_of(symbols)), scalars + plan[EXTRAS] + 1)
    table[-1] = memory
    for k in range(buffers):
        table[given + k] = address_of(skip(predictors, k * BLOCK))
    for r in range(BLOCK):
        ones[r] = 1.0
    for k in range(scalars):
        symbols[k] = inputs[plan[TERMS + k * TERM_SIZE + PARAMETER]]
    copy(skip(inputs, width), skip(symbols, scalars), plan[EXTRAS])
    for k in range(1 + width + stored(width, plan[COUNT_APART])):
        out[k] = 0.0

    while first < last:
        size = min(BLOCK, last - first)
        for k in range(given):
            table[k] = columns[k] + 8 * first
        for r in range((slots - scalars) * BLOCK):
            predictors[r] = 0.0
        for k in range(scalars, plan[TERM_COUNT]):
            term = skip(plan, TERMS + k * TERM_SIZE)
            _add_term(term, inputs, table, skip(predictors, (term[SLOT] - scalars) * BLOCK), size)
        call(plan[ROW_KERNEL], plan[ROW_CONTEXT], symbols, address_of(table), 0, size, out, 0)
        _chain(plan, table, weights, out, size)
        first += size
    release(memory)
