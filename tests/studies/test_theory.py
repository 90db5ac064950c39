"""Studies against exact finite-sample results, within 4.5 Monte Carlo errors."""

import math
import re

import numpy as np
import pytest
from scipy import special, stats

import likeliest as lk
from likeliest.studies.growth import average_logliks, paths

TIED = "x ~ normal(A, sqrt(A)); A > 0"
TONE = "z ~ complex_normal(A*exp(1j*(2*pi*f*t + phi)), sigma); A > 0; -0.5 < f < 0.5"
SIZES = [5, 20, 100]
REPLICATIONS = 40_000


def rows(study, target, estimator="mle"):
    return [x for x in study.rows if (x["target"], x["estimator"]) == (target, estimator)]


def assert_near(row, **expected):
    for figure, value in expected.items():
        assert abs(row[figure] - value) <= 4.5 * row[f"{figure}_se"] + 1e-4 * abs(value), figure


def tied_law(n):
    """With A = 1, the sum of squares is noncentral chi-square, and the MLE a function of it."""
    law = stats.ncx2(n, n)
    estimate = np.sqrt(law.ppf((np.arange(20_000) + 0.5) / 20_000) / n + 0.25) - 0.5
    return estimate, lambda a: law.cdf(n * (np.maximum(a, 0) ** 2 + np.maximum(a, 0)))


@pytest.fixture(scope="module")
def tied():
    mean = {"mean": lambda x: {"A": x.mean(axis=1)}}
    return lk.study(TIED, {"A": 1}, SIZES, REPLICATIONS, estimators=mean, epsilon=0.25)


def test_variance_equal_to_the_mean(tied):
    for n, row in zip(SIZES, rows(tied, "A"), strict=True):
        a, cdf = tied_law(n)
        bound, z = 1 / (1.5 * n), np.linspace(-4, 4, 801)
        assert row["crlb"] == pytest.approx(bound)
        assert (row["failures"], row["boundary"]) == (0, 0)
        assert_near(
            row,
            bias=a.mean() - 1,
            variance=a.var(),
            mse=np.mean((a - 1) ** 2),
            efficiency=bound / np.mean((a - 1) ** 2),
            median_bias=np.median(a) - 1,
            coverage=np.mean(abs(a - 1) <= 1.959964 * a / np.sqrt(n * (a + 0.5))),
            exceeds=1 - cdf(1.25) + cdf(0.75),
            chebyshev=np.mean((a - 1) ** 2) / 0.25**2,
            normality=abs(cdf(1 + z * math.sqrt(bound)) - stats.norm.cdf(z)).max(),
        )


def test_the_sample_mean_is_less_efficient(tied):
    for n, row in zip(SIZES, rows(tied, "A", "mean"), strict=True):
        assert_near(row, bias=0, variance=1 / n, efficiency=2 / 3)
        assert_near(row, exceeds=2 * stats.norm.cdf(-0.25 * math.sqrt(n)))
        assert math.isnan(row["coverage"])


def test_the_verdict_says_from_which_size(tied):
    assert "The variance is near the bound from n = 5." in tied.verdicts["A"]
    assert "interval is near 95% from n = 100." in tied.verdicts["A"]


def test_a_biased_estimator_may_beat_the_bound():
    (row,) = lk.study(TIED, {"A": 1}, 5, 200_000).rows
    assert row["variance"] < row["mse"] < row["crlb"] - 4 * row["mse_se"]


def test_profile_intervals_cover_better():
    (row,) = lk.study(TIED, {"A": 1}, 5, 10_000, interval="profile").rows
    a = tied_law(5)[0]
    square = a**2 + a

    def loglik(value):
        return -2.5 * (np.log(value) + square / value + value)

    assert_near(row, coverage=np.mean(2 * (loglik(a) - loglik(1)) <= stats.chi2.ppf(0.95, 1)))


def test_the_correction_subtracts_cox_and_snells_bias():
    study = lk.study(TIED, {"A": 1}, 5, 200, bias_corrected=True, of="A**2")
    a = study.estimates["mle", "A", 5]
    expected = a + 2 * a**2 / (5 * (2 * a + 1) ** 2)
    assert study.estimates["corrected", "A", 5] == pytest.approx(expected)
    assert study.estimates["corrected", "A**2", 5] == pytest.approx(expected**2)


def test_invariance_does_not_keep_an_estimator_unbiased():
    power, c = "10*log10(sigma**2)", 10 / math.log(10)
    study = lk.study(
        "normal", {"mu": 0, "sigma": 3}, SIZES, REPLICATIONS, known="mu", of=[power, "sigma**2"]
    )
    assert list(study.verdicts) == ["sigma", power, "sigma**2"]
    for n, row, plain in zip(SIZES, rows(study, power), rows(study, "sigma**2"), strict=True):
        assert row["crlb"] == pytest.approx(2 * c**2 / n)
        assert_near(row, bias=c * (special.digamma(n / 2) - math.log(n / 2)))
        assert_near(row, variance=c**2 * special.polygamma(1, n / 2))
        assert_near(plain, bias=0, efficiency=1)


def test_the_mean_of_a_cauchy_never_narrows():
    mean = {"mean": lambda x: {"loc": x.mean(axis=1)}}
    study = lk.study("cauchy", {"loc": 0, "scale": 1}, [20, 200], 2000, estimators=mean, epsilon=1)
    for row in rows(study, "loc", "mean"):
        assert_near(row, exceeds=0.5)
    assert_near(rows(study, "loc")[1], variance=2 / 200, exceeds=0)


def test_central_limit_theorem():
    study = lk.study("exponential", {"rate": 1}, SIZES, REPLICATIONS, of="mean()")
    for n, row in zip(SIZES, rows(study, "mean()"), strict=True):
        z = np.linspace(-4, 4, 801)
        gaps = stats.gamma.cdf(n + z * math.sqrt(n), n) - stats.norm.cdf(z)
        assert_near(row, normality=abs(gaps).max())


def test_paths_are_fits_of_one_growing_sample(tied):
    found = paths(tied.outcomes[-1].case, 1)
    assert found.bounds["A"] == pytest.approx(1 / (1.5 * found.sizes))
    a, sizes = found.estimates["mle", "A"], found.sizes[:, None]
    assert (np.diff(sizes * (a**2 + a), axis=0) > 0).all()  # a sum of squares only grows
    assert a[0] ** 2 + a[0] == pytest.approx(found.estimates["mean", "A"][0] ** 2)


def test_the_average_loglik_tends_to_a_curve_that_peaks_at_the_truth():
    a = np.array([0.5, 1, 2])
    (outcome,) = lk.study(TIED, {"A": 1}, 100_000, 1).outcomes
    curves, expectation = average_logliks(outcome.case, "A", a, [100_000])
    exact = -np.log(2 * np.pi * a) / 2 - (1 + (1 - a) ** 2) / (2 * a)
    assert expectation == pytest.approx(exact, abs=0.015)
    assert curves[100_000] == pytest.approx(exact, abs=0.03)


def test_an_unknown_edge():
    study = lk.study("x ~ uniform(0, high)", {"high": 1}, SIZES, REPLICATIONS)
    for n, row in zip(SIZES, study.rows, strict=True):
        assert_near(row, bias=-1 / (n + 1), variance=n / ((n + 1) ** 2 * (n + 2)))
        assert np.isnan([row["crlb"], row["efficiency"], row["coverage"]]).all()
        assert row["normality"] > 0.1
    assert "not regular" in study.verdicts["high"]


@pytest.mark.parametrize("pairs", [10, 40])
def test_neyman_scott(pairs):
    at = {f"m[{k}]": k for k in range(pairs)} | {"sigma": 1}
    design = {"pair": np.arange(2 * pairs) // 2}
    study = lk.study("y ~ normal(m[pair], sigma)", at, None, 400, design=design, of="sigma**2")
    (row,) = rows(study, "sigma**2")
    assert_near(row, bias=-0.5, variance=1 / (2 * pairs))
    assert row["failures"] == 0
    assert "The bias is not small" in study.verdicts["sigma**2"]


def test_the_snr_threshold():
    t, sigmas = np.arange(64), [1, math.sqrt(10)]
    at = {"A": 1, "f": 0.2, "phi": 3.1, "sigma": sigmas}
    study = lk.study(TONE, at, replications=400, design={"t": t}, epsilon=1 / 64)
    clear, noisy = rows(study, "f")
    for row, sigma in zip((clear, noisy), sigmas, strict=True):
        assert row["crlb"] == pytest.approx(6 * sigma**2 / (4 * math.pi**2 * 64 * (64**2 - 1)))
    assert_near(clear, efficiency=1)
    assert_near(rows(study, "phi")[0], bias=0, efficiency=1, coverage=0.95)
    assert noisy["mse"] > 3000 * noisy["crlb"]

    z = lk.simulate(TONE, at | {"sigma": sigmas[1]}, design={"t": t}, replications=400, seed=0)["z"]
    peaks = np.fft.fftfreq(8192)[abs(np.fft.fft(z, 8192)).argmax(axis=1)]
    assert np.mean(abs(study.estimates["mle", "f", 64, sigmas[1]] - peaks) < 2e-4) > 0.99
    assert re.search(r"3.16228 \([\d,]{5,} times the bound\)", study.verdicts["f"])
