import math

import numpy as np
import pytest
from scipy import stats

import likeliest as lk
from likeliest.inference.resampling.bootstrap import simulated_bias

RNG = np.random.default_rng(7)
NORMAL, UNIFORM, LIFE = RNG.normal(3, 2, 10), RNG.uniform(1, 3, 10), RNG.exponential(2, 10)
TAILS = np.array([0.975, 0.025])


def bootstrap(model, data, expression, **options):
    return lk.fit(model, data).ci(expression, method="bootstrap", replications=39_999, **options)


def test_a_normal_mean_gets_students_interval():
    exact = stats.ttest_1samp(NORMAL, 0).confidence_interval()
    assert bootstrap("normal", NORMAL, "mu") == pytest.approx(exact, abs=0.03 * np.ptp(exact))


def test_a_normal_variance_gets_the_chi_square_interval():
    exact = 10 * NORMAL.var() / stats.chi2.ppf(TAILS, 9)
    assert bootstrap("normal", NORMAL, "sigma**2") == pytest.approx(exact, rel=0.03)


def test_a_small_probability_gets_its_exact_interval():
    exact = np.exp(-12 * stats.gamma.ppf(TAILS, 10) / LIFE.sum())
    found = bootstrap("exponential", LIFE, "sf(12)")
    assert np.log(found) == pytest.approx(np.log(exact), rel=0.02)


def test_an_estimate_may_be_so_biased_that_it_lies_outside():
    pairs = np.random.default_rng(1).normal(size=(20, 2))
    data = {"y": pairs.ravel(), "g": np.arange(40) // 2}
    fit = lk.fit("y ~ normal(m[g], s)", data)
    exact = 2 * pairs.var(axis=1).sum() / stats.chi2.ppf(TAILS, 20)
    found = fit.ci("s**2", method="bootstrap", replications=3999)
    assert found == pytest.approx(exact, rel=0.05) and found[0] > fit.params["s"] ** 2


def test_a_large_sample_gets_the_chi_square_interval_too():
    x = np.random.default_rng(2).exponential(size=3000)
    exact = stats.gamma.ppf(TAILS[::-1], 3000) / x.sum()
    found = lk.fit("exponential", x).ci("rate", method="bootstrap")
    assert found == pytest.approx(exact, abs=0.05 * np.ptp(exact))


def test_an_edge_gets_its_pivotal_interval():
    # The gap beyond the largest value, in units of the range, exceeds g with chance (1 + g)^-9.
    exact = np.ptp(UNIFORM) * (TAILS ** (-1 / 9) - 1)
    found = np.array(bootstrap("uniform", UNIFORM, "high")) - UNIFORM.max()
    assert found == pytest.approx(exact, rel=0.1)


def test_a_quantile_of_counts_gets_whole_ends():
    counts = np.random.default_rng(0).poisson(30, 8)
    expected = stats.poisson.median(stats.poisson.ppf(TAILS[::-1], counts.sum()) / 8)
    assert bootstrap("poisson", counts, "quantile(0.5)") == tuple(expected)


def test_an_estimate_on_a_boundary_is_refused():
    with pytest.raises(lk.ModelError, match="profile interval"):
        bootstrap("x ~ normal(A, sigma); A > 9", NORMAL, "A")


def test_too_few_replications_are_refused():
    with pytest.raises(lk.Error, match="199 `replications`"):
        lk.fit("normal", NORMAL).ci("mu", 0.99, "bootstrap", replications=100)


def test_simulated_bias_is_the_exact_one():
    rate = simulated_bias(lk.fit("exponential", LIFE).solution)
    assert rate == pytest.approx([1 / LIFE.mean() / 9], rel=0.15)
    ends = simulated_bias(lk.fit("uniform", UNIFORM).solution)
    assert ends == pytest.approx(np.array([1, -1]) * np.ptp(UNIFORM) / 11, rel=0.07)


def test_check_finds_the_exact_bias_and_coverage():
    result = lk.fit("normal", NORMAL).check(8000)
    mu, sigma = result.rows
    z, shrunk = stats.norm.ppf(0.975), math.sqrt(2 / 10) * math.gamma(5) / math.gamma(4.5)
    limits = {"wald": z * math.sqrt(0.9), "profile": math.sqrt(9 * math.expm1(z * z / 10))}
    for method, limit in limits.items():
        exact = 1 - 2 * stats.t.sf(limit, 9)
        assert abs(mu[f"{method}_coverage"] - exact) < 4 * mu[f"{method}_coverage_se"]
    assert abs(sigma["bias"] - sigma["value"] * (shrunk - 1)) < 4 * sigma["bias_se"]
    assert "Wald intervals fall short" in result.message
    assert "For `sigma`, the bias" in repr(result)


def test_check_passes_a_large_sample():
    result = lk.fit("normal", np.random.default_rng(0).normal(size=400)).check()
    assert result.message.count("intervals hold") == 2
    assert "bias" not in result.message


def test_check_says_where_there_is_no_interval():
    result = lk.fit("uniform", UNIFORM).check(200)
    assert "no Wald intervals" in result.message
    assert result.to_dict()["rows"][0]["wald_missing"] == 200


def test_check_counts_the_fits_on_a_boundary():
    result = lk.fit("x ~ normal(A, sigma); A > 9", NORMAL).check(400)
    assert result.boundary == pytest.approx(200, abs=40)


def test_a_ratio_whose_denominator_may_be_zero_gets_the_whole_line():
    x = np.random.default_rng(3).normal(0.5, 1, 8)
    for text in ("sigma/mu", "sigma*mu**-1", "std()/mean()"):
        assert bootstrap("normal", x, text) == (-math.inf, math.inf)
    assert bootstrap("normal", x, "exp(1/mu)") == (0, math.inf)
    assert bootstrap("uniform", x, "1/mean()") == (-math.inf, math.inf)


@pytest.mark.parametrize("t", [2.2, 2.6, -2.6])
def test_a_reciprocal_gets_students_interval_inverted(t):
    x = NORMAL - NORMAL.mean() + t * stats.sem(NORMAL)
    low, high = stats.ttest_1samp(x, 0).confidence_interval()
    found = bootstrap("normal", x, "1/mu")
    if low < 0 < high:  # though the profile interval, which is shorter, leaves 0 out
        assert found == (-math.inf, math.inf)
    else:
        assert 1 / np.array(found) == pytest.approx([high, low], abs=0.02 * (high - low))
