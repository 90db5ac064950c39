"""exp, log and powers against mpmath, to the last bits."""

import math

import mpmath as mp
import numpy as np
import pytest

from likeliest.expression import column, exp, expm1, jet, log, log1p, symbol
from likeliest.kernel import evaluate

X, Y = column("x"), column("y")
RANDOM = np.random.default_rng(0)
SMALL = 10 ** RANDOM.uniform(-323, 0, 500)
MODEST = RANDOM.uniform(-1, 1, 3000)
EXPONENTS = np.r_[SMALL, -SMALL, MODEST, 45 * MODEST, RANDOM.uniform(-746, 709.78, 1000), -740]
FUNCTIONS = {
    "exp": (exp, EXPONENTS),
    "expm1": (expm1, EXPONENTS),
    "log": (log, np.r_[SMALL, 1e308 * SMALL, 1 + MODEST, 1 + 1e-9 * MODEST, 5e-324]),
    "log1p": (log1p, np.r_[SMALL, -SMALL, 1e308 * SMALL, MODEST, 1e-15 * MODEST, 1e-12 - 1]),
}
SPECIAL = [0, 1, -1, -2, 709.79, -746, 1e308, -1e308, math.inf, -math.inf, math.nan]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_within_two_units_in_the_last_place(name):
    function, points = FUNCTIONS[name]
    [found] = evaluate([function(X)], {X: points})
    with mp.workdps(30):
        errors = [
            abs(getattr(mp, name)(x) - y) / math.ulp(y) for x, y in zip(points, found, strict=True)
        ]
    assert max(errors) <= 2


@pytest.mark.parametrize("name", FUNCTIONS)
def test_special_values_by_row_and_alone(name):
    function, a = FUNCTIONS[name][0], symbol("a")
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(SPECIAL)
    alone = [evaluate([function(a)], {a: x})[0] for x in SPECIAL]
    np.testing.assert_allclose(evaluate([function(X)], {X: SPECIAL})[0], expected, rtol=5e-16)
    np.testing.assert_allclose(alone, expected, rtol=5e-16)


def test_powers_of_any_sign():
    base, exponent = np.meshgrid([-2.5, -1, 0, 0.3, 1, 7, math.inf], [-3, -0.5, 0, 1, 2, 2.7])
    with np.errstate(all="ignore"):
        expected = base**exponent
    np.testing.assert_allclose(evaluate([X**Y], {X: base, Y: exponent})[0], expected, rtol=1e-14)


@pytest.mark.parametrize("k", [-2, -0.5, 2, 3.5, 7, 0.3, 40])
def test_constant_powers_and_their_derivatives(k):
    x = np.array([1e-3, 0.9, 12])
    expected = [x**k, k * x ** (k - 1), k * (k - 1) * x ** (k - 2)]
    np.testing.assert_allclose(evaluate(jet(X**k, [X]), {X: x}), expected, rtol=1e-13)
