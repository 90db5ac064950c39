"""Zeros, infinities and extreme shapes."""

import math

import mpmath as mp
import numpy as np
import pytest

from likeliest import special as sp
from likeliest.expression import column, exp, jet, log, walk
from likeliest.expression.elementary import LOG
from likeliest.kernel import evaluate

A, B, X = column("a"), column("b"), column("x")
INF, NAN = math.inf, math.nan

#: A formula of X, a value of X, and the value and derivatives there as far as they are given.
LIMITS = [
    (sp.logaddexp(X * X, log(X - X)), 3, [9, 6, 2]),
    (sp.logaddexp(log(X - X), X * X), 3, [9, 6, 2]),
    (sp.logaddexp(log(X), log(X)), 0, [-INF]),
    (sp.logaddexp(X, -INF), NAN, [NAN]),
    (sp.logaddexp(-INF, X), NAN, [NAN]),
    (sp.logaddexp(X, X), INF, [INF]),
    (sp.log1mexp(log(X)), 0, [0]),
    (sp.log1mexp(X), 0, [-INF]),
    (sp.log1mexp(X), -INF, [0, 0, 0]),
    (sp.softplus(X), -INF, [0, 0, 0]),
    (sp.expit(X), INF, [1, 0, 0]),
    (sp.logit(X), 0, [-INF]),
    (sp.logit(X), 1.5, [NAN]),
    (sp.log1p_ratio(X), 0, [1, -1 / 2, 2 / 3]),
    (sp.expm1_ratio(X), 0, [1, 1 / 2, 1 / 3]),
    (sp.expm1_excess(X), 0, [1 / 2, 1 / 6, 1 / 12]),
    (sp.xlogy(0, log(X)), 0, [0, 0, 0]),
    (sp.sinc(X), 0, [1, 0, -(math.pi**2) / 3]),
    (sp.sin(X), INF, [NAN]),
    (sp.atan(X), -INF, [-math.pi / 2, 0]),
    (sp.atan2(X, X), 0, [0]),
    (sp.atan2(1, X), NAN, [NAN]),
    (sp.tanh(X), INF, [1, 0, 0]),
    (sp.sinh(X), -INF, [-INF]),
    (sp.erf(X), -INF, [-1, 0, 0]),
    (sp.erfcx(X), INF, [0, 0]),
    (sp.erfcx(X), -30, [INF]),
    (sp.normal_cdf(X), -INF, [0, 0, 0]),
    (sp.log_normal_cdf(X), INF, [0, 0, 0]),
    (sp.log_normal_cdf(X), -INF, [-INF]),
    (sp.normal_quantile(X, 1 - X), 0, [-INF]),
    (sp.normal_quantile(1 - X, X), 1e-300, [37.0470962993612]),
    (sp.normal_quantile(X, 1 - X), 0.5, [0, math.sqrt(math.tau), 0]),
    (sp.loggamma(X), 0, [INF]),
    (sp.loggamma(X), -2, [INF]),
    (sp.loggamma(X), 2, [0]),
    (sp.loggamma(X), INF, [INF]),
    (sp.deviance(0, X), 0, [0, 1, 0]),
    (sp.deviance(2, X), 0, [INF]),
    (sp.deviance(2, X), -1, [NAN]),
    (sp.deviance(0, X), 3, [3, 1, 0]),
    (sp.deviance(2, exp(X)), 800, [INF]),
    (sp.deviance(0, exp(X)), -800, [0, 0, 0]),
    (sp.log_binomial(0, 5, X), 0, [0, -5, -5]),
    (sp.log_binomial(5, 5, X), 1, [0, 5, -5]),
    (sp.log_binomial(X, 2 * X, 0.3), 0, [0]),
    (sp.log_binomial(1, 5, X), 1, [-INF]),
    (sp.log_gamma_tails(2, X)[0], 0, [-INF]),
    (sp.log_gamma_tails(2, X)[1], 0, [0, 0]),
    (sp.log_gamma_tails(2, X)[0], INF, [0, 0, 0]),
    (sp.log_gamma_tails(2, X)[1], NAN, [NAN]),
    (sp.log_beta_tails(2, 3, X, 1 - X)[0], 0, [-INF]),
    (sp.log_beta_tails(2, 3, X, 1 - X)[0], 1, [0, 0]),
    (sp.log_beta_tails(2, 3, X, 1 - X)[1], NAN, [NAN]),
    (sp.log_i0e(X), 0, [0, -1, 1 / 2]),
]


@pytest.mark.parametrize(("formula", "at", "expected"), LIMITS)
def test_limits(formula, at, expected):
    found = evaluate(jet(formula, [X]), {X: [at]})[: len(expected), 0]
    np.testing.assert_allclose(found, expected, rtol=1e-14)


def test_logistic_regression_costs_one_exp_and_one_log():
    p = sp.expit(A * X)
    formulas = jet(B * sp.log_of(p) + (1 - B) * sp.log_complement(p), [A])
    ops = [each.op for each in walk(formulas, lambda e: [e.body] if e.op.body else e.args)]
    assert (ops.count(exp), ops.count(LOG)) == (1, 1)


def test_textbook_forms_agree_with_their_primitives():
    roots = [
        *(f(A) for f in (sp.softplus, sp.log1p_ratio, sp.expm1_ratio, sp.expm1_excess, sp.kink)),
        *(f(A) for f in (sp.erfcx, sp.log_normal_cdf, sp.stirling_error, sp.log_i0e, sp.tanh)),
        *(f(A, B) for f in (sp.logaddexp, sp.xlogy, sp.deviance)),
        sp.log1mexp(-A),
        sp.log_binomial(A, B, 0.3),
        sp.erf(A),
    ]
    nodes = [e for e in walk(part for root in roots for part in jet(root, [A])) if e.op.textbook]
    found, written = (
        evaluate(formulas, {A: [0.7], B: [2.5]})
        for formulas in (nodes, [e.op.textbook(*e.args) for e in nodes])
    )
    np.testing.assert_allclose(found, written, rtol=1e-12)


def short_tail(log_density, start, side, width):
    """The log of a tail, and its two derivatives by a shape, from `log_density(t)` likewise."""
    top = log_density(start)[0]

    def moment(weight):
        def integrand(s):
            value, slope, bend = log_density(start + side * width * s)
            return mp.exp(value - top) * weight(slope, bend)

        return mp.quad(integrand, [0, 2, 8, 24, 60], method="gauss-legendre", maxdegree=4)

    area = moment(lambda *_: 1)
    mean = moment(lambda slope, _: slope) / area
    second = moment(lambda slope, bend: (slope - mean) ** 2 + bend) / area
    return [float(each) for each in (top + mp.log(area * width), mean, second)]


@pytest.mark.parametrize("a", [1e4, 1e12])
@pytest.mark.parametrize("z", [-40, -3, -0.1, 0.5, 25])
def test_gamma_tails_at_large_shapes(a, z):
    x = a + z * math.sqrt(a)
    found = evaluate(jet(sp.log_gamma_tails(A, X)[z > 0], [A]), {A: [a], X: [x]})[:, 0]
    with mp.workdps(40):
        whole, slope, bend = mp.loggamma(a), mp.psi(0, a), mp.psi(1, a)
        truth = short_tail(
            lambda t: (a * t - mp.exp(t) - whole, t - slope, -bend),
            mp.log(x),
            np.sign(z),
            1 / (abs(x - a) + mp.sqrt(a)),
        )
    np.testing.assert_allclose(found, truth, rtol=1e-10)


@pytest.mark.parametrize(("a", "b"), [(1e12, 3e12), (2e3, 1e10), (1e9, 900), (60, 1e12)])
@pytest.mark.parametrize("z", [-20, -2.1, -0.1, 1.5])
def test_beta_tails_at_large_shapes(a, b, z):
    width = math.sqrt(1 / a + 1 / b)
    odds = a / b * math.exp(z * width)
    x, y = odds / (1 + odds), 1 / (1 + odds)
    tails = sp.log_beta_tails(A, B, X, column("y"))
    found = evaluate(jet(tails[z > 0], [A]), {A: [a], B: [b], X: [x], column("y"): [y]})[:, 0]
    with mp.workdps(40):
        n = mp.mpf(a) + b
        whole = mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(n)
        slope, bend = (mp.psi(order, n) - mp.psi(order, a) for order in (0, 1))

        def log_density(t):
            log_y = -mp.log1p(mp.exp(t))
            return a * t + n * log_y - whole, t + log_y + slope, bend

        scale = 1 / (abs(a * y - b * x) + 1 / width)
        truth = short_tail(log_density, mp.log(x) - mp.log(y), np.sign(z), scale)
    # Rounding x alone moves the result by √min(a, b) roundings.
    np.testing.assert_allclose(found, truth, rtol=1e-9)
