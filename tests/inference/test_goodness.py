import numpy as np
import pytest
from scipy import integrate, stats

import likeliest as lk

RNG = np.random.default_rng(11)
N = 300
X, NOISE, LIMIT = np.linspace(-1, 1, N), RNG.normal(size=N), RNG.uniform(0, 30, N)
LIFE, SKEWED = 10 * RNG.weibull(1.5, N), RNG.lognormal(1, 1.3, N)
COUNTS, SPREAD = RNG.poisson(3, N), RNG.negative_binomial(2, 0.4, N)
GROUP = np.arange(N) % 3


def cut(life):
    return {"t": np.minimum(life, LIMIT), "failed": life < LIMIT}


@pytest.mark.parametrize("statistic", ["ad", "ks", "cvm"])
def test_statistic_and_pvalue_are_scipys(statistic):
    ours = lk.fit("exponential", LIFE[:15]).gof(1999, statistic=statistic)
    theirs = stats.goodness_of_fit(
        stats.expon, LIFE[:15], known_params={"loc": 0}, statistic=statistic, n_mc_samples=1999
    )
    assert ours.statistic == pytest.approx(theirs.statistic, rel=1e-5)
    assert ours.pvalue == pytest.approx(theirs.pvalue, abs=0.08)


def test_a_sample_longer_than_a_block_has_scipys_statistic():
    x = np.random.default_rng(0).exponential(3, 70_001)
    expected = stats.kstest(x, "expon", (0, x.mean())).statistic
    result = lk.fit("exponential", x).gof(19, statistic="ks")
    assert result.statistic == pytest.approx(expected, rel=1e-5)
    assert result.pvalue > 0.05


@pytest.mark.parametrize("statistic", ["ad", "cvm"])
def test_censored_statistic_integrates_kaplan_meier_against_the_fit(statistic):
    data = {name: column[:30] for name, column in cut(LIFE).items()}
    data["failed"] = data["failed"] & (data["t"] < data["t"].max())
    fit = lk.fit("right(t, observed=failed) ~ weibull", data)
    u = stats.weibull_min.cdf(data["t"], fit.params["shape"], scale=fit.params["scale"])
    steps = stats.ecdf(stats.CensoredData.right_censored(u, ~data["failed"])).cdf

    def square(p):
        return (steps.evaluate(p) - p) ** 2 / (p * (1 - p) if statistic == "ad" else 1)

    expected = 30 * integrate.quad(square, 0, u.max(), points=np.sort(u)[:-1], limit=99)[0]
    assert fit.gof(9, statistic=statistic).statistic == pytest.approx(expected, rel=1e-6)


def test_counts_have_the_discrete_statistics():
    counts = np.repeat(np.arange(5), [9, 14, 8, 6, 3])
    fit = lk.fit("binomial(n=4)", counts)
    masses = stats.binom.pmf(np.arange(5), 4, counts.mean() / 4)
    cdf = masses.cumsum()[:-1]
    gaps, widths = np.bincount(counts).cumsum()[:-1] / 40 - cdf, (masses[:-1] + masses[1:]) / 2
    assert fit.gof(9, statistic="ks").statistic == pytest.approx(abs(gaps).max(), rel=1e-5)
    expected = 40 * (gaps**2 * widths / (cdf * (1 - cdf))).sum()
    assert fit.gof(9).statistic == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("model", "form", "right", "wrong"),
    [
        ("weibull", np.asarray, LIFE, SKEWED),
        ("log(x) ~ normal", np.asarray, SKEWED, LIFE),
        ("right(t, observed=failed) ~ weibull", cut, LIFE, SKEWED),
        ("left(x, at=2) ~ weibull", np.asarray, LIFE, SKEWED),
        ("interval(x - 1, x) ~ weibull", np.ceil, LIFE, SKEWED),
        ("poisson", np.asarray, COUNTS, SPREAD),
        ("right(x, at=6) ~ poisson", np.asarray, COUNTS, SPREAD),
        ("uniform", np.asarray, LIMIT, NOISE),
        ("student_t", np.asarray, NOISE, LIFE),
        ("ar1_normal", np.asarray, NOISE, LIFE),
        (
            "y ~ normal(a[g] + b*x, s)",
            lambda e: {"y": 9 * (X + GROUP) + e, "x": X, "g": GROUP},
            NOISE,
            LIFE,
        ),
        ("complex_normal(a + 1j*b)", lambda e: e[::2] + 1j * e[1::2], NOISE, LIFE),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_the_right_model_passes_and_a_wrong_one_fails(model, form, right, wrong):
    assert lk.fit(model, form(right)).gof(199).pvalue > 0.02
    assert lk.fit(model, form(wrong)).gof(199).pvalue <= 0.02


def test_pvalues_are_uniform_under_censoring():
    rng, pvalues = np.random.default_rng(2), []
    for seed in range(200):
        life, limit = 10 * rng.weibull(1.5, 40), rng.uniform(0, 30, 40)
        data = {"t": np.minimum(life, limit), "failed": life < limit}
        pvalues.append(lk.fit("right(t, observed=failed) ~ weibull", data).gof(49, seed).pvalue)
    assert stats.kstest(pvalues, "uniform").statistic < 0.12


def test_a_model_that_fits_any_data_is_never_rejected():
    assert lk.fit("bernoulli", COUNTS > 3).gof(99).pvalue == 1


def test_failed_refits_are_counted_and_shown():
    data = {"t": [1.0, 2, 5, 5, 5], "failed": [1, 1, 0, 0, 0]}
    result = lk.fit("right(t, observed=failed) ~ weibull", data).gof(199)
    assert 5 < result.failures < 60
    assert result.to_dict()["replications"] == 199
    assert f"{result.failures} had no maximum" in repr(result)


def test_rounded_data_are_pointed_to_their_bins():
    assert "interval(" in lk.fit("weibull", np.ceil(LIFE / 3)).gof(99).message


@pytest.mark.parametrize(
    "options", [{"statistic": "chi"}, {"replications": 0}, {"seed": -1}, {"threads": 0}]
)
def test_bad_options_are_named(options):
    with pytest.raises(lk.Error, match=next(iter(options))):
        lk.fit("weibull", LIFE).gof(**options)
