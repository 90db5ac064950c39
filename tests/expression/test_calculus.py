"""Derivative rules, loops and substitution."""

import mpmath as mp
import numpy as np
import pytest

from likeliest import expression as ex
from likeliest.expression import column, derivative, jet, loop, substitute, symbol, total, where
from likeliest.kernel import evaluate

A, B, X = symbol("a"), symbol("b"), column("x")

#: Each takes a module of functions, so that the same line is a formula and its own reference.
RULES = {
    "sum": lambda m, a, b: a - (b + 2) - (-a * a),
    "product": lambda m, a, b: a * b * (a + b) * 3,
    "quotient": lambda m, a, b: (a + 1) / (a * b / (b - 5)),
    "log of factors": lambda m, a, b: m.log(a * m.exp(a * b) / (a + b)),
    "near one": lambda m, a, b: m.log1p(a * b) * m.expm1(a / b),
    "power": lambda m, a, b: a**b + 2**a + b**-1.5,
    "root": lambda m, a, b: m.sqrt(abs(a - b)),
    "floor": lambda m, a, b: a * a * m.floor(b),
}


def true_jet(function, *point):
    orders = [(0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)]
    with mp.workdps(30):
        return [float(mp.diff(function, point, order)) for order in orders]


def check(formula, function):
    found = evaluate(jet(formula, [A, B]), {A: 0.7, B: 2.3})
    np.testing.assert_allclose(found, true_jet(function, 0.7, 2.3), rtol=1e-13, atol=1e-20)


def repeated_sum(term, count):
    return loop([0], lambda k, sofar: [sofar + term(k)], lambda k, _: k < count)[0]


@pytest.mark.parametrize("name", RULES)
def test_rules(name):
    check(RULES[name](ex, A, B), lambda a, b: RULES[name](mp, a, b))


def test_the_unused_side_of_a_choice_does_no_harm():
    check(where(A < B, A * A * B, ex.log(-A * B)), lambda a, b: a * a * b)


def test_frozen_values_and_comparisons_have_no_derivative():
    check(ex.frozen(A * B) * A + (A < B) * B, lambda a, b: 0.7 * 2.3 * a + b)


def test_declared_partials_are_used_in_place_of_the_body():
    @ex.primitive(lambda _, x: [5 * x])
    def declared(x):
        return x

    np.testing.assert_array_equal(evaluate(jet(declared(A), [A]), {A: 2}), [2, 10, 5])


def test_sums_over_rows():
    x = np.linspace(0.1, 2, 19)
    formula = total(B * ex.exp(A * (X - total(A * X) / 19)))
    found = evaluate(jet(formula, [A, B]), {A: 0.7, B: 2.3, X: x})
    truth = true_jet(lambda a, b: sum(b * mp.exp(a * (t - a * x.mean())) for t in x), 0.7, 2.3)
    np.testing.assert_allclose(found, truth, rtol=1e-13, atol=1e-20)


def test_derivatives_pass_from_one_variable_of_a_loop_to_another():
    def step(_, term, sofar, late):
        return [term * A, sofar + term, late + sofar * sofar]

    def unrolled(a, b):
        return b * b + (b + b * a) ** 2

    check(loop([B, 0, 0], step, lambda k, *_: k < 3)[2], unrolled)


def test_nested_loops():
    formula = repeated_sum(lambda i: repeated_sum(lambda j: ex.exp(A * i - B * j), i + 1), 3)
    check(formula, lambda a, b: sum(mp.exp(a * i - b * j) for i in range(3) for j in range(i + 1)))


def test_each_row_stops_on_its_own():
    n = np.arange(19.0)
    [power] = loop([1], lambda _, sofar: [sofar * A], lambda k, _: k < X)
    expected = [1.5**n, n * 1.5 ** (n - 1), n * (n - 1) * 1.5 ** (n - 2)]
    np.testing.assert_allclose(evaluate(jet(power, [A]), {A: 1.5, X: n}), expected, rtol=1e-14)


def test_substitution_is_simultaneous_and_simplifies():
    assert substitute([A / ex.exp(B)], {A: B, B: A}) == [B / ex.exp(A)]
    assert substitute([A * X + B], {A: 0}) == [B]
    assert derivative(ex.exp(B) * X, A) is ex.ZERO


def test_a_substituted_loop_runs_beside_its_original():
    original = repeated_sum(lambda k: A ** (k + 1), 3)
    copy, slope = substitute([original, derivative(original, A)], {A: A * B})

    def truth(a, b):
        c = a * b
        return (a + a**2 + a**3) * (c + c**2 + c**3) + 1 + 2 * c + 3 * c**2

    check(original * copy + slope, truth)
