"""Fits whose answers are known in closed form."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy import optimize

import likeliest as lk

X = [1, 2, 3, 4, 10]


def test_the_log_likelihood_keeps_every_constant():
    fit = lk.fit("poisson", X)
    assert (fit.params["rate"], fit.loglik) == approx((4, -13.041486), abs=1e-6)


def test_the_maximum_is_over_the_allowed_set():
    fit = lk.fit("x ~ normal(A, 1); A > 5", X)
    assert (fit.status, fit.params) == ("boundary", {"A": 5})
    assert fit.loglik == approx(-32.094693, abs=1e-6)
    assert math.isnan(fit.se["A"]) and "`A`" in fit.message


def test_the_gaussian():
    fit = lk.fit("normal", X)
    assert fit.params == approx({"mu": 4, "sigma": math.sqrt(10)}, rel=1e-14)
    assert fit.se == approx({"mu": math.sqrt(2), "sigma": 1}, rel=1e-12)
    assert fit.loglik == approx(-12.851155, abs=1e-6)
    assert (fit.n, fit.aic, fit.aicc) == approx((5, 4 - 2 * fit.loglik, 10 - 2 * fit.loglik))
    assert fit.bic == approx(2 * math.log(5) - 2 * fit.loglik)
    np.testing.assert_allclose(fit.corr, np.eye(2), atol=1e-12)


def test_one_sample_is_enough_for_a_level_but_not_for_the_noise_too():
    fit = lk.fit("x ~ normal(A, 1)", [3.0])
    assert (fit.params, fit.se) == ({"A": 3}, {"A": 1})
    with pytest.raises(lk.FitError, match="single value"):
        lk.fit("x ~ normal(A, sigma)", [3.0])


def test_variance_equal_to_the_mean():
    fit = lk.fit("x ~ normal(A, sqrt(A)); A > 0", X)
    assert fit.params["A"] == approx(math.sqrt(26.25) - 0.5, rel=1e-12)
    assert fit.se["A"] == approx(0.913485, abs=1e-6)


def test_with_everything_fixed_the_likelihood_is_evaluated():
    fit = lk.fit("normal", X, fixed={"mu": 0, "sigma": 2})
    assert fit.loglik == approx(-130 / 8 - 5 * math.log(2 * math.sqrt(math.tau)), rel=1e-14)
    assert fit.se == {"mu": 0, "sigma": 0}


@pytest.mark.parametrize("start", [0.01, 0.3, 0.99])
def test_a_parameter_midway_between_two_bounds(start):
    fit = lk.fit("bernoulli", [0, 1, 1, 0], start={"p": start})
    assert (fit.params["p"], fit.se["p"]) == approx((0.5, 0.25), rel=1e-7)


def test_parameters_that_grow_with_the_data():
    y = np.random.default_rng(0).normal(size=(300, 2))
    fit = lk.fit("y ~ normal(m[pair], sigma)", {"y": y.ravel(), "pair": np.arange(600) // 2})
    assert fit.params["sigma"] ** 2 == approx(y.var(axis=1).mean(), rel=1e-10)
    assert fit.params["m[299]"] == approx(y[299].mean(), rel=1e-10)


@pytest.mark.parametrize("size", [40, 41, 1000])
def test_the_laplace_location_is_a_median(size):
    x = np.sort(np.random.default_rng(size).laplace(3, 2, size))
    fit = lk.fit("laplace", x)
    scale = abs(x - np.median(x)).mean()
    assert fit.params["loc"] == np.median(x)
    assert lk.fit("laplace(2*half)", x).loglik == approx(fit.loglik, abs=1e-8)
    assert fit.params["scale"] == approx(scale, rel=1e-9)
    assert list(fit.se.values()) == approx([scale / math.sqrt(size)] * 2, rel=1e-3)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("uniform", {"low": 1, "high": 10}),
        ("uniform(0, 2*A)", {"A": 5}),
        ("uniform(-a, a)", {"a": 10}),
        ("uniform(m - w, m + w)", {"m": 5.5, "w": 4.5}),
        ("pareto(2)", {"scale": 1}),
        ("x ~ density(m - x); x > m", {"m": 1}),
    ],
)
def test_an_attained_end_is_the_extreme_value_and_has_no_error(text, expected):
    fit = lk.fit(text, X)
    assert fit.status == "ok" and "not regular" in fit.message
    assert fit.params == approx(expected, rel=1e-9)
    assert np.isnan(list(fit.se.values())).all()


@pytest.mark.parametrize("size", [50, 40_000])
@pytest.mark.parametrize("seed", range(4))
def test_censored_rows_may_push_a_uniform_s_end_beyond_the_data(size, seed):
    x, limit = np.random.default_rng(seed).uniform(2, 5, (2, size))
    limit += 0.02 * seed
    x, seen = np.minimum(x, limit), x < limit
    fit, low = lk.fit("right(x, observed=seen) ~ uniform", {"x": x, "seen": seen}), x[seen].min()
    cut = x[~seen & (x > low)]

    def slope(high):
        return (1 / (high - cut)).sum() - (seen.sum() + len(cut)) / (high - low)

    top = x.max() + 1e-13
    high = optimize.brentq(slope, top, 50) if slope(top) > 0 else top
    assert fit.params == approx({"low": low, "high": high}, rel=1e-7)


def test_a_long_censored_pareto_sample_has_its_closed_form():
    x = 3 * (1 + np.random.default_rng(0).pareto(2, 200_000))
    fit = lk.fit("right(x, at=5) ~ pareto", x)
    shape = np.sum(x < 5) / np.log(np.minimum(x, 5) / x.min()).sum()
    assert fit.params == approx({"shape": shape, "scale": x.min()}, rel=1e-8)
