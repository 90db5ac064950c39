"""What any distribution gets from its density alone, and the probability of an interval."""

import math
from functools import partial

import mpmath
import numpy as np
import pytest
from families.bench import Bench, P, Q, X, typical
from families.exact import exact_density
from numpy.testing import assert_allclose

from likeliest.expression import INFINITY, MINUS_INFINITY, ZERO, column, jet, lift, symbol
from likeliest.families import FAMILIES, Distribution

A, B = column("a"), column("b")


class DensityAlone(Distribution):
    def __init__(self, family):
        self.family, self.discrete = family, family.discrete

    support = property(lambda self: self.family.support)
    arguments = map = starts = None

    def log_pdf(self, x):
        return self.family.log_pdf(x)


@pytest.mark.parametrize(
    "name", ["normal", "cauchy", "weibull", "beta", "pareto", "uniform", "negative_binomial"]
)
def test_tails_and_quantiles_follow_from_the_density(name):
    bench = Bench(name)
    bare = DensityAlone(bench.family)
    tails = [*jet(bare.log_at_most(X), bench.columns), *jet(bare.log_above(X), bench.columns)]
    known = [*jet(bench.family.log_at_most(X), bench.columns)]
    known += jet(bench.family.log_above(X), bench.columns)
    quantile, p = bare.quantile(P, Q), np.array([1e-7, 0.004, 0.3, 0.6, 0.995, 1 - 1e-7])
    for values in typical(name, 5):
        x = bench.quantile(values, p)
        # No rule can reach the mass within rounding of a singular end, such as the beta's 1.
        apart = x[bench.summary(values)[1] - x > 1e-5]
        found, true = (bench.evaluate(each, values, x=apart) for each in (tails, known))
        assert_allclose(found, true, rtol=1e-5, atol=1e-9)
        assert_allclose(bench.evaluate([quantile], values, p=p, q=1 - p)[0], x, rtol=1e-8)


@pytest.mark.parametrize(
    ("name", "values", "intervals"),
    [
        ("normal", (0.0, 1.0), [(-1, 2), (40, 41), (-41, -40), (1, 1 + 1e-10), (30, 30 + 1e-7)]),
        ("normal", (0.0, 1.0), [(-math.inf, -3), (2, math.inf), (-1e-4, 1e-4), (-1e-5, 2e-5)]),
        ("gamma", (2.0, 3.0), [(-5, 1), (0, 1e-30), (2400, 2401), (7, 7 + 1e-11), (5, math.inf)]),
        ("gpd", (1.0, -0.25), [(3, 9), (-1, 0.5), (1, 1 + 1e-9)]),
        ("poisson", (3.0,), [(-4, 0), (0.5, 2.5), (200, 203), (2, 3)]),
        ("poisson", (1e12,), [(1e12, 1e12 + 3)]),
    ],
)
@mpmath.workdps(50)
def test_intervals_and_their_derivatives_against_mpmath(name, values, intervals):
    bench = Bench(name)
    low, high = bench.summary(values)[:2]
    formulas = jet(bench.family.log_between(A, B), bench.columns[-1:])

    def log_mass(a, b, last):
        density = partial(exact_density, name, (*values[:-1], last))
        a, b = max(a, low - bench.family.discrete), min(b, high)
        if bench.family.discrete:
            return mpmath.log(sum(map(density, range(math.floor(a) + 1, math.floor(b) + 1))))
        scale = density(a / 2 + b / 2 if math.isfinite(b - a) else min(abs(a), abs(b)))
        return mpmath.log(mpmath.quad(lambda x: density(x) / scale, [a, b]).real * scale)

    for a, b in intervals:
        h = mpmath.mpf(values[-1]) * 1e-15
        before, at, after = (log_mass(a, b, values[-1] + k * h) for k in (-1, 0, 1))
        true = np.array([at, (after - before) / (2 * h), (after - 2 * at + before) / h**2], float)
        found = bench.evaluate(formulas, values, a=a, b=b)
        assert_allclose(found[0], true[0], rtol=1e-11)
        assert_allclose(found[1:], true[1:], rtol=1e-7, atol=1e-13 / values[-1])


def test_intervals_that_hold_everything_or_nothing():
    bench = Bench("gpd")
    formulas = jet(bench.family.log_between(A, B), bench.columns)
    a, b = np.array([-math.inf, -1, -3, 5]), np.array([math.inf, 9, -2, 6])
    value, *derivatives = bench.evaluate(formulas, (1, -0.25), a=a, b=b)
    assert value.tolist() == [0, 0, -math.inf, -math.inf]
    assert not np.any(derivatives)


def test_a_constant_end_outside_the_support_builds_nothing():
    rice = FAMILIES["rice"](symbol("nu"), symbol("sigma"))
    assert rice.log_between(lift(-1), INFINITY) is ZERO
    assert rice.log_between(MINUS_INFINITY, X) is rice.log_at_most(X)
    assert rice.log_between(X, INFINITY) is rice.log_above(X)
    assert rice.log_between(ZERO, X) is rice.log_at_most(X)
