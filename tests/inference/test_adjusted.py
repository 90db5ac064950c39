import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special

import likeliest as lk

RNG = np.random.default_rng(5)
T, SITE = RNG.normal(size=120), np.arange(120) % 15
DESIGN = sm.add_constant(T)
COUNTS = RNG.negative_binomial(2, special.expit(-T / 2))
CASES = [
    ("y ~ poisson(exp(a + b*t))", COUNTS, sm.Poisson),
    ("y ~ bernoulli(expit(a + b*t))", (COUNTS > 1) * 1.0, sm.Logit),
]


@pytest.mark.parametrize(("model", "y", "peer"), CASES)
def test_sandwich_against_statsmodels(model, y, peer):
    fit = lk.fit(model, {"y": y, "t": T, "site": SITE})
    plain = peer(y, DESIGN).fit(disp=0, cov_type="HC0")
    assert fit.robust().cov == pytest.approx(plain.cov_params(), rel=1e-4)
    clustered = peer(y, DESIGN).fit(disp=0, cov_type="cluster", cov_kwds={"groups": SITE})
    for cluster in "site", [f"s{k}" for k in SITE]:
        assert fit.robust(cluster).cov == pytest.approx(clustered.cov_params(), rel=1e-4)
    assert fit.robust().ci("b") == pytest.approx(plain.conf_int()[1], rel=1e-4)
    assert fit.robust().test({"b": 0}).pvalue == pytest.approx(plain.pvalues[1], rel=1e-3)


@pytest.mark.parametrize("cluster", [None, "site"])
def test_weights_are_frequencies(cluster):
    table, weights = {"y": COUNTS, "t": T, "site": SITE, "g": SITE % 2}, np.arange(120) % 4
    repeated, model = (
        {k: v.repeat(weights) for k, v in table.items()},
        "y ~ poisson(exp(a[g] + b*t))",
    )
    expected = lk.fit(model, repeated).robust(cluster).cov
    assert lk.fit(model, table, weights=weights).robust(cluster).cov == pytest.approx(
        expected, rel=1e-4
    )


def test_sandwich_at_a_limit_is_the_simpler_models():
    x = RNG.uniform(size=50)
    errors = lk.fit("student_t", x).robust().se
    assert np.isnan(errors["df"]) and errors["loc"] == pytest.approx(x.std() / 50**0.5)


def test_sandwich_refusals():
    fit = lk.fit("poisson", COUNTS)
    for call, complaint in [
        (lambda: fit.robust([1, 2]), "2 labels"),
        (lambda: fit.robust(np.ones(120)), "two clusters"),
        (lambda: fit.robust(np.r_[SITE[1:], np.nan]), "missing"),
        (lambda: fit.robust("site"), "not a column"),
        (lambda: fit.robust().ci("rate", method="profile"), "sandwich"),
        (lambda: fit.robust().bias_corrected(), "original fit"),
    ]:
        with pytest.raises(lk.Error, match=complaint):
            call()


def test_cox_snell():
    fit = lk.fit("x ~ normal(A, sqrt(A)); A > 0", [1, 2, 3, 4, 10])
    a, corrected = fit.params["A"], fit.bias_corrected()
    assert corrected.params["A"] == pytest.approx(a + 2 * a**2 / (5 * (2 * a + 1) ** 2))
    assert corrected.ci("A") == pytest.approx(fit.ci("A"))
    assert fit.expected().se["A"] ** 2 == pytest.approx(a**2 / (5 * (a + 0.5)))


def test_bias_by_simulation():
    x = RNG.uniform(size=20)
    corrected = lk.fit("x ~ uniform(0, high)", x).bias_corrected()
    assert corrected.params["high"] == pytest.approx(x.max() * 22 / 21, rel=0.005)
    assert corrected.ci("high") == pytest.approx((x.max(), x.max() * 20 ** (1 / 20)))
