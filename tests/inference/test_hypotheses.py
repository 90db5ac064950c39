import math

import numpy as np
import pytest
from scipy import stats

import likeliest as lk

RNG = np.random.default_rng(3)
X = RNG.weibull(1.3, 60)
T = RNG.normal(size=60)
TABLE = {"y": 1 + 0.2 * T + RNG.normal(size=60), "t": T, "g": np.arange(60) % 3}
COUNTS = RNG.negative_binomial(6, 0.6, 60)


def test_the_three_statistics_for_a_poisson_rate():
    fit, n, mean = lk.fit("poisson", COUNTS), 60, COUNTS.mean()
    expected = {
        "lr": 2 * n * (mean * math.log(mean / 3.5) - mean + 3.5),
        "wald": n * (mean - 3.5) ** 2 / mean,
        "score": n * (mean - 3.5) ** 2 / 3.5,
    }
    for method, statistic in expected.items():
        found = fit.test({"rate": 3.5}, method)
        assert found.statistic == pytest.approx(statistic, rel=1e-5)
        assert found.pvalue == pytest.approx(stats.chi2.sf(statistic, 1), rel=1e-5)
    assert found.to_dict()["distribution"] == "chi-square(1)" and "Score" in repr(found)


@pytest.mark.parametrize("expression", ["shape", "quantile(0.1)", "sf(6)"])
def test_the_ends_of_an_interval_are_just_rejected(expression):
    fit = lk.fit("weibull", X)
    for end in fit.ci(expression):
        assert fit.test({expression: end}).pvalue == pytest.approx(0.05, rel=1e-3)


@pytest.mark.parametrize("method", ["lr", "score"])
def test_expressions_are_as_good_as_parameters(method):
    fit = lk.fit("normal", X)
    expected = fit.test({"mu": 1, "sigma": 0.5}, method).statistic
    for null in {"mean()": 1, "sigma/mu": 0.5}, {"mu": 1, "sigma**2": 0.25}:
        found = fit.test(null, method)
        assert (found.statistic, found.df) == (pytest.approx(expected, rel=1e-5), 2)


def test_nested_under_other_names():
    fit = lk.fit("weibull", X)
    expected = fit.test({"shape": 1}).pvalue
    assert fit.test(lk.fit("exponential", X)).pvalue == pytest.approx(expected)
    assert fit.test(lk.fit("weibull", X, fixed={"shape": 1})).pvalue == pytest.approx(expected)


def test_nested_regressions():
    larger = lk.fit("y ~ normal(a + b*t + c[g], sigma)", TABLE)
    found = larger.test(lk.fit("y ~ normal", TABLE))
    assert found.df == 3 and not found.on_edge
    assert found.statistic == pytest.approx(
        60 * math.log(TABLE["y"].var() / larger.params["sigma"] ** 2)
    )


@pytest.mark.parametrize(
    ("model", "null"),
    [("negative_binomial", {"size": math.inf}), ("zero_inflated(poisson)", {"p_zero": 0})],
)
def test_an_edge_halves_the_chi_square(model, null):
    counts = np.r_[COUNTS, 0, 0, 0]
    fit, poisson = lk.fit(model, counts), lk.fit("poisson", counts)
    expected = stats.chi2.sf(2 * (fit.loglik - poisson.loglik), 1) / 2
    for found in fit.test(null), fit.test(poisson):
        assert found.on_edge and found.pvalue == pytest.approx(expected)
    with pytest.raises(lk.ModelError, match="edge"):
        fit.test(null, "wald")
    narrow = np.arange(60) % 3 + 2
    assert lk.fit(model, narrow).test(null).pvalue == 1


def test_an_end_of_the_support():
    fit = lk.fit("x ~ uniform(0, high)", X)
    assert fit.test({"high": 1.02 * X.max()}).pvalue == pytest.approx(1.02**-60)
    assert fit.test({"high": 0.9 * X.max()}).pvalue == 0


def test_fits_that_cannot_be_compared():
    fit = lk.fit("gamma", X)
    with pytest.raises(lk.DataError, match="same data"):
        fit.test(lk.fit("exponential", 2 * X))
    with pytest.raises(lk.ModelError, match="special case"):
        fit.test(lk.fit("rayleigh", X))
    with pytest.raises(lk.ModelError, match="fewer free"):
        fit.test(lk.fit("weibull", X))


def test_a_null_that_loses_a_parameter_is_refused():
    table = TABLE | {"y": 3 * np.exp(-T) + TABLE["y"]}
    fit = lk.fit("y ~ normal(c + A*exp(-k*t), sigma)", table)
    with pytest.raises(lk.FitError, match="unique maximum"):
        fit.test({"A": 0})
    with pytest.raises(lk.ModelError, match="no chi-square"):
        fit.test(lk.fit("y ~ normal", table))


@pytest.mark.parametrize(
    ("null", "complaint"),
    [
        ({}, "dict of values"),
        ({"shap": 1}, "Did you mean"),
        ({"shape": -1}, "above 0"),
        ({"shape": "1"}, "not a number"),
        ({"cdf(1)": 2}, "cannot reach"),
        ({"2*shape": 2, "3*shape": 3}, "not distinct"),
    ],
)
def test_bad_nulls(null, complaint):
    with pytest.raises(lk.Error, match=complaint):
        lk.fit("weibull", X).test(null)


def test_a_phase_is_tested_up_to_whole_turns():
    t = np.arange(40.0)
    y = np.cos(1.1 * t + 3.1) + np.random.default_rng(5).normal(0, 0.3, 40)
    fit = lk.fit("y ~ normal(A*cos(2*pi*f*t + phi), s)", {"t": t, "y": y})
    expected = ((fit.params["phi"] - 3.1) / fit.se["phi"]) ** 2
    assert fit.test({"phi": 3.1 - 2 * np.pi}, "wald").statistic == pytest.approx(expected)


def test_a_null_that_is_highest_at_a_gev_shape_of_minus_one():
    x = lk.simulate("gev", {"loc": 0, "scale": 1, "shape": 0}, n=15, seed=3)
    fit, scale = lk.fit("gev", x), 2.7
    mirrored = stats.expon.logpdf(x.max() - x, scale=scale).sum()
    assert fit.test({"scale": scale}).statistic == pytest.approx(2 * (fit.loglik - mirrored))
    with pytest.raises(lk.ModelError, match="not regular"):
        fit.test({"scale": scale}, "score")


@pytest.mark.parametrize("method", ["lr", "wald", "score"])
def test_a_quantity_at_given_covariates(method):
    t = np.linspace(-1, 1, 30)
    data = {"t": t, "y": t + np.random.default_rng(0).normal(size=30)}
    found = lk.fit("y ~ normal(a + b*t, s)", data).test({"mean()": 1}, method, given={"t": 2})
    moved = lk.fit("y ~ normal(a + b*(t - 2), s)", data).test({"a": 1}, method)
    assert found.statistic == pytest.approx(moved.statistic, rel=1e-4)
