import math

import numpy as np
import pytest
from scipy import special, stats

from likeliest.inference.information.bias import first_order_bias, first_order_biases
from likeliest.inference.truth import truth


def bias(model, at, n=None, design=None, known=(), weights=None):
    true = truth(model, at, n, design, known)
    return first_order_bias(true.model, true.theta, true.table, true.free, weights)


def gamma_bias(k, scale):
    one, two = special.polygamma([1, 2], k)
    gap = 2 * (k * one - 1) ** 2
    return [(k * one - k**2 * two - 2) / gap, scale * (k * two + one) / gap]


@pytest.mark.parametrize(
    ("model", "at", "times_n"),
    [
        ("normal", {"mu": 1, "sigma": 2}, [0, -3 * 2 / 4]),
        ("normal(mu, sqrt(v))", {"mu": 1, "v": 3}, [0, -3]),
        ("normal(A, sqrt(A))", {"A": 2}, [-2 * 4 / 25]),
        ("exponential", {"rate": 3}, [3]),
        ("density(log(r) - r*x); x > 0", {"r": 3}, [3]),
        ("geometric", {"p": 0.3}, [0.3 * 0.7]),
        ("poisson(exp(b))", {"b": 1}, [-0.5 / math.e]),
        ("gamma", {"shape": 0.7, "scale": 3}, gamma_bias(0.7, 3)),
        ("complex_normal(a + 1j*b, sqrt(v))", {"a": 1, "b": 2, "v": 3}, [0, 0, -3]),
    ],
)
def test_known_biases(model, at, times_n):
    assert 20 * bias(model, at, 20) == pytest.approx(times_n, rel=1e-7, abs=1e-9)


def test_the_weibull_shape():
    expected = 18 * (math.pi**2 - 2 * special.zeta(3)) / math.pi**4
    assert bias("weibull", {"shape": 2, "scale": 5}, 1)[0] == pytest.approx(2 * expected)


def test_censoring_at_a_limit():
    # The estimate is the ratio of the failures to the time on test, each a mean.
    rate, end = 2, 0.4
    failed = -math.expm1(-rate * end)
    time, both = failed / rate, failed / rate - end * (1 - failed)
    variance, covariance = 2 * both / rate - time**2, both - failed * time
    expected = (rate * variance - covariance) / time**2
    assert bias("right(x, at=0.4) ~ exponential", {"rate": rate}, 1) == pytest.approx([expected])


@pytest.mark.parametrize("origin", [0, 1.7e9])
def test_logistic_regression_with_a_factor_and_weights(origin):
    t, g, weights = np.arange(8.0), np.arange(8) % 2, np.array([1, 2, 3, 1, 2, 3, 1, 2.0])
    matrix = np.c_[np.ones(8), g, t]
    p = special.expit(matrix @ [-1, 0.5, 0.25])
    inverse = np.linalg.inv(matrix.T * (weights * p * (1 - p)) @ matrix)
    leverage = weights * p * (1 - p) * np.einsum("ni,ij,nj->n", matrix, inverse, matrix)
    expected = inverse @ matrix.T @ (leverage * (p - 0.5))
    at, design = {"a": -1 - origin / 4, "b[1]": 0.5, "c": 0.25}, {"t": origin + t, "g": g}
    found = bias("y ~ bernoulli(expit(a + b[g] + c*t))", at, design=design, weights=weights)
    assert found[1:] == pytest.approx(expected[1:], rel=1e-5)


@pytest.mark.parametrize(
    ("model", "at"),
    [
        ("laplace", {"loc": 0, "scale": 1}),
        ("uniform", {"low": 0, "high": 1}),
        ("gpd", {"scale": 1, "shape": -0.4}),
        ("ar1_normal", {"mu": 0, "sigma": 1, "rho": 0.5}),
        ("right(y, observed=d) ~ exponential", {"rate": 1}),
    ],
)
def test_none_where_the_formula_does_not_apply(model, at):
    assert bias(model, at, 10) is None


@pytest.mark.parametrize(
    ("model", "at", "design", "known"),
    [
        ("gamma", {"shape": 2, "scale": 3}, None, ()),
        ("gpd", {"scale": 1, "shape": -0.3}, None, ()),
        ("right(x, at=2) ~ weibull", {"shape": 2, "scale": 3}, None, ["scale"]),
        ("complex_normal(a + 1j*b, sqrt(v))", {"a": 1, "b": 2, "v": 3}, None, ()),
        (
            "y ~ poisson(exp(a + b[g] + c*t))",
            {"a": 1, "b[1]": 0.5, "c": 0.1},
            {"t": np.arange(12.0), "g": np.arange(12) % 2},
            (),
        ),
    ],
)
def test_many_points_at_once(model, at, design, known):
    true = truth(model, at, 12, design, known)
    thetas = true.theta * (1 + true.free * np.linspace(-0.5, 0.8, 6)[:, None])
    for theta, found in zip(thetas, first_order_biases(true, thetas), strict=True):
        alone = first_order_bias(true.model, theta, true.table, true.free)
        if alone is None:
            assert np.isnan(found).all()
        else:
            assert found == pytest.approx(alone, rel=1e-6, abs=1e-10)


def test_a_truncated_location():
    # The mean m(mu) is estimated without bias, so the bias is -m''/(2 m'²), and m' is a variance.
    _, variance, skew = stats.truncnorm(-1, math.inf, loc=1).stats("mvs")
    found = bias("truncated(normal(mu, 1), lower=0)", {"mu": 1}, 1)
    assert found == pytest.approx([-skew / math.sqrt(variance) / 2])
