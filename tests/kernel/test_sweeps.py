"""The shortcuts in a pass over the rows give what the plain sums do."""

import math

import numpy as np
import pytest

from likeliest.expression import column, exp, log, log1p, symbol, total
from likeliest.kernel import KERNEL, Program, address, evaluate, pointers

X, Y, A = column("x"), column("y"), symbol("a")
SIZES = [0, 1, 8, 9, 255, 256, 257, 1500]


@pytest.mark.parametrize("rows", SIZES)
@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_a_sum_among_some_rows_never_touches_the_others(rows, share):
    rng = np.random.default_rng(rows)
    y = rng.random(rows)
    x = np.where(y < share, rng.random(rows), np.nan)
    formulas = [total(exp(A * X), share > Y), total(X * Y, share > Y), total(Y, ~(share > Y))]
    got = evaluate(formulas, {X: x, Y: y, A: 2})
    want = [np.nansum(np.exp(2 * x)), np.nansum(x * y), y[y >= share].sum()]
    np.testing.assert_allclose(got, want, rtol=1e-13)


@pytest.mark.parametrize("rows", SIZES)
@pytest.mark.parametrize("cells", [0, 10, 5000])
def test_a_memo_of_any_size_changes_no_result(rows, cells):
    x, y = np.random.default_rng(rows).uniform(0.1, 1, (2, rows + 5))
    outputs = [total(exp(A * log(X))), total(exp(A * log(X)) * Y, Y < 0.5)]
    program = Program(outputs, [A], [X, Y], moving=[A])
    memo, out = np.full(cells + 10, -1), np.empty(2)
    memo[:2] = cells, False
    for a in np.array([[2.0], [-1.5], [0.3]]):
        arguments = address(a), pointers([x, y]), 5, rows + 5, address(out)
        KERNEL(program.entry)(program.context, *arguments, address(memo) if cells else None)
        powers = x[5:] ** a
        np.testing.assert_allclose(out, [powers.sum(), powers @ (y * (y < 0.5))[5:]], rtol=1e-13)
    assert (memo[max(cells, 2) :] == -1).all()


@pytest.mark.parametrize("decades", [1e-12, 1, 30, 320])
def test_a_sum_of_logarithms_holds_over_the_whole_range(decades):
    x = 10.0 ** np.random.default_rng(0).uniform(-decades, min(decades, 308), 5000)
    (got,) = evaluate([total(log(X))], {X: x})
    assert got == pytest.approx(math.fsum(np.log(x)), rel=1e-13, abs=1e-13)


@pytest.mark.parametrize(("low", "high"), [(0, 1e-20), (-1e-9, 0), (-1, 0), (-1, 9), (0, 1e305)])
def test_a_sum_of_log1p_keeps_the_digits_of_small_terms(low, high):
    x = np.random.default_rng(0).uniform(low, high, 5000)
    (got,) = evaluate([total(log1p(X))], {X: x})
    assert got == pytest.approx(math.fsum(np.log1p(x)), rel=1e-13, abs=0)


@pytest.mark.parametrize(("function", "shift"), [(log, 0), (log1p, -1)])
@pytest.mark.parametrize(
    ("odd", "want"),
    [([0], -np.inf), ([np.inf], np.inf), ([np.nan], np.nan), ([-1], np.nan), ([-1] * 16, np.nan),
     ([0, np.inf] * 9, np.nan)],
)  # fmt: skip
@pytest.mark.parametrize("place", [0, 11, 40])
def test_a_sum_of_logarithms_shows_a_value_out_of_range(function, shift, odd, want, place):
    x = np.insert(np.full(40, 1.5), place, odd) + shift
    np.testing.assert_equal(evaluate([total(function(X))], {X: x})[0], want)
