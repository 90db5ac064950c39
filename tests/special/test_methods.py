"""Quadrature, sums, inverses and lazy branches, with their derivatives."""

import math

import numpy as np
import pytest
from scipy import special, stats

from likeliest import special as sp
from likeliest.expression import column, exp, jet, log, log1p, sqrt, symbol, where
from likeliest.kernel import evaluate

A, B, C = VARIABLES = [column(name) for name in "abc"]
INF = math.inf


def jets(formula, points):
    points = np.array(points, float).reshape(len(points), -1).T
    variables = VARIABLES[: len(points)]
    return evaluate(jet(formula, variables), dict(zip(variables, points, strict=True)))


def normal_above(z):
    return sp.log_normal_cdf(-z)


#: A formula by the method under test, its closed form, and the points.
PAIRS = {
    "normal tail": (
        sp.log_integral(lambda t: -0.5 * (t / B) ** 2, A, INF, B / (1 + abs(A / B))),
        normal_above(A / B) + log(B * math.sqrt(math.tau)),
        [(0.01, 1), (-0.5, 1), (3, 2), (40, 1), (1e-8, 1e-8)],
    ),
    "width off by a factor of 3": (
        sp.log_integral(lambda t: -0.5 * t * t, A, -INF, where(A < -1, 0.1, 3)),
        sp.log_normal_cdf(A) + math.log(math.tau) / 2,
        [-0.1, -3],
    ),
    "tail that falls double-exponentially": (
        sp.log_integral(lambda t: t - exp(t), A, INF, exp(-A)),
        -exp(A),
        [0.01, 1, 4],
    ),
    "both ends finite": (
        sp.log_integral(lambda t: -C * t, A, B, 1 / abs(C)),
        -C * A + log(abs(A - B)) + log(sp.expm1_ratio(C * (A - B))),
        [(0, 1, 2), (1, 1 + 1e-9, 3), (5, 2, -1.5), (2, 1e6, 1)],
    ),
    "singular end": (
        sp.log_integral(lambda t: (B - 1) * log(t), A, 0, A),
        B * log(A) - log(B),
        [(2, 0.5), (1e-5, 0.2), (3, 4)],
    ),
    "heavy tail": (
        sp.log_integral(lambda t: -(B + 1) * log1p(t), A, INF, 1 + A),
        -B * log1p(A) - log(B),
        [(0.5, 1), (100, 0.3), (2, 5)],
    ),
    "geometric sum": (
        sp.log_sum(lambda k: -A * k, 3, INF, 1),
        -3 * A - sp.log1mexp(-A),
        [0.01, 1, 500],
    ),
    "sum that rises first": (
        sp.log_sum(lambda k: k * log(A) - sp.loggamma(k + 1), 0, INF, 1),
        A,
        [0.5, 20],
    ),
    "falling finite sum": (
        sp.log_sum(lambda k: A * k, 4, 0, -2),
        log(exp(4 * A) + exp(2 * A) + 1),
        [-1, 0.3],
    ),
    "sum of products": (sp.sum_of_products(lambda k: A / (k + 1), INF), exp(A), [0.5, 20]),
    "finite sum of products": (sp.sum_of_products(lambda k: A, 2), 1 + A + A * A, [0.5, 20]),
    "root next to 0": (
        sp.invert(lambda x: B * log(x), A, 1, 1, 0, INF),
        exp(A / B),
        [(-690, 1), (-30, 0.2), (0.1, 3), (300, 1)],
    ),
    "root of a power": (
        sp.invert(lambda x: x**B, A, 1, 1, 0, INF),
        exp(log(A) / B),
        [(1e-100, 1.4), (1e100, 2), (0.3, 0.01), (5, 40)],
    ),
    "root on the line": (
        sp.invert(lambda x: sp.log_normal_cdf(x - B), log(A), 0, 1, -INF, INF),
        B + sp.normal_quantile(A, 1 - A),
        [(1e-100, 3), (0.4, -1e3), (0.999, 50)],
    ),
    "root next to an upper end": (
        sp.invert(lambda x: -log(-x), A, -0.5, 1, -1, 0),
        -exp(-A),
        [0.01, 5, 300],
    ),
    "lazy branch": (
        sp.when(A > 0, lambda a: sqrt(a) * B, A * B * B, A),
        where(A > 0, sqrt(A) * B, A * B * B),
        [(-1, 2), (3, 5)],
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_method_agrees_with_closed_form(name):
    method, closed, points = PAIRS[name]
    found, truth = jets(method, points), jets(closed, points)
    slack = 1e-11 * np.minimum(abs(truth).max(axis=0), 1 / abs(np.min(points)).clip(1e-300) ** 2)
    assert (abs(found - truth) <= 1e-10 * abs(truth) + slack).all(), found - truth


def test_rows_that_are_not_needed_or_empty_give_nothing():
    area = sp.log_integral(lambda t: -t, A, 2, 1, needed=A > 0)
    total = sp.log_sum(lambda k: -k, A, 1, 1, needed=A > 0)
    found = evaluate([area, total], {A: [-1, 1, 2, math.nan]})
    expected = [[-INF, math.log(math.exp(-1) - math.exp(-2)), -INF, -INF], [-INF, -1, -INF, -INF]]
    np.testing.assert_allclose(found, expected, rtol=1e-12)


def test_what_diverges_or_is_undefined_is_not_a_finite_number():
    formulas = [
        sp.log_integral(lambda t: -A * log(t), 1, INF, 1),
        sp.log_sum(lambda k: log(-A - k), 0, INF, 1),
        sp.invert(lambda x: sqrt(-A) * x, 1, 0, 1, -INF, INF),
        sp.invert(lambda x: sqrt(-A) * x, 1, 0, 1, 0, INF, whole=True),
    ]
    assert not np.isfinite(evaluate(formulas, {A: [1.0]})).any()


def test_gamma_quantiles_from_a_poor_guess():
    shape, p = np.meshgrid([0.01, 0.5, 3, 500, 1e6], [1e-3, 0.3, 0.99])
    root = sp.invert(lambda x: sp.log_gamma_tails(A, x)[0], log(B), 1, 1, 0, INF)
    [found] = evaluate([root], {A: shape, B: p})
    np.testing.assert_allclose(found, special.gammaincinv(shape, p), rtol=1e-8)


def test_whole_roots_are_poisson_quantiles():
    rate, p = np.meshgrid([0.01, 1, 37.5, 1e6], [1e-9, 0.3, 0.999])
    root = sp.invert(lambda k: sp.log_gamma_tails(k + 1, A)[1], log(B), 5, 1, 0, INF, whole=True)
    [found] = evaluate([root], {A: rate, B: p})
    np.testing.assert_array_equal(found, stats.poisson.ppf(p, rate))


def test_a_root_of_symbols_alone():
    a = symbol("a")
    root = sp.invert(lambda x: x * x * x, a, 1, 1, -INF, INF)
    np.testing.assert_allclose(evaluate(jet(root, [a]), {a: -8}), [-2, 1 / 12, 1 / 144], rtol=1e-11)


def test_a_slope_from_an_equation_gives_derivatives_of_every_order():
    @sp.solves(lambda f, a, b, x: a * x * f + b * x * exp(a * x), shapes=2)
    def grown(a, b, x):
        return b * x * sp.sum_of_products(lambda k: a * x / (k + 1), INF)

    def to_third_order(formula):
        return [part for each in jet(formula, VARIABLES)[1:4] for part in jet(each, VARIABLES)]

    found, truth = (
        evaluate(to_third_order(formula), {A: [0.7], B: [-2], C: [1.3]})
        for formula in (grown(log(A * C), A, B, A * C), B * A * C * exp(A * A * C))
    )
    np.testing.assert_allclose(found, truth, rtol=1e-12, atol=1e-12)


def test_a_corner_that_moves_bends_the_integral():
    found = jets(sp.log_integral(lambda t: -B * sp.kink(t - A), 0, INF, 1), [(0.7, 1), (2, 3)])
    truth = jets(log((2 - exp(-A * B)) / B), [(0.7, 1), (2, 3)])
    np.testing.assert_allclose(found, truth, rtol=1e-2)
    np.testing.assert_allclose(found[0], truth[0], atol=1e-9)
