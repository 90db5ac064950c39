import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special, stats

import likeliest as lk

RNG = np.random.default_rng(7)
T = RNG.normal(size=400)
NEW = np.array([-3.0, 0, 4])


@pytest.mark.parametrize(
    ("model", "y", "family"),
    [
        ("y ~ poisson(exp(a + b*t))", RNG.poisson(np.exp(T)), sm.families.Poisson),
        ("y ~ bernoulli(expit(a + b*t))", RNG.binomial(1, special.expit(T)), sm.families.Binomial),
    ],
)
def test_means_against_statsmodels(model, y, family):
    found = lk.fit(model, {"y": y, "t": T}).predict("mean()", {"t": NEW})
    peer = sm.GLM(y, sm.add_constant(T), family()).fit().get_prediction(sm.add_constant(NEW))
    ours = np.column_stack([found.value, found.se, found.low, found.high])
    assert ours == pytest.approx(peer.summary_frame().to_numpy(), rel=1e-4)
    assert found.to_dict()["interval"] == "confidence" and "95%" in repr(found)


def test_a_new_observation_in_a_regression_has_students_interval():
    t = T[:12]
    y = 1 + t + RNG.normal(size=12)
    fit = lk.fit("y ~ normal(a + b*t, sigma)", {"y": y, "t": t})
    found = fit.predict(data={"t": NEW}, interval="prediction")
    exact = sm.OLS(y, sm.add_constant(t)).fit().get_prediction(sm.add_constant(NEW)).conf_int(True)
    assert found.high - found.low == pytest.approx(exact[:, 1] - exact[:, 0], rel=0.05)


def test_a_new_count():
    fit = lk.fit("poisson", RNG.poisson(6, 400))
    found = fit.predict(interval="prediction")
    assert len(found) == 400
    assert (found.low[0], found.high[0]) == stats.poisson.interval(0.95, fit.params["rate"])


def test_bad_tables():
    fit = lk.fit("y ~ normal(a + b*t, sigma)", {"y": RNG.normal(size=400), "t": T})
    with pytest.raises(lk.DataError, match="needs `t`"):
        fit.predict(data={"T1": NEW})
    with pytest.raises(lk.DataError, match="missing"):
        fit.predict(data={"t": [1, np.nan]})
    with pytest.raises(lk.Error, match="Did you mean `prediction`"):
        fit.predict(interval="predict")


@pytest.mark.parametrize(
    ("model", "at"),
    [
        ("right(x, at=1.2) ~ weibull", {"shape": 2, "scale": 1}),
        ("truncated(poisson, lower=1)", {"rate": 1.5}),
        ("left(k, at=1) ~ poisson", {"rate": 2}),
        ("von_mises", {"mu": 3, "kappa": 1}),
        ("uniform", {"low": 0, "high": 1}),
        ("ar1_normal", {"mu": 1, "sigma": 2, "rho": 0.8}),
        ("z ~ complex_normal(a + 1j*b, sigma)", {"a": 1, "b": 2, "sigma": 3}),
    ],
)
def test_residuals_are_standard_normal(model, at):
    fit = lk.fit(model, lk.simulate(model, at, n=2000, seed=1))
    residuals = fit.residuals()
    assert len(residuals) == 2000 and np.isfinite(residuals).all()
    assert stats.kstest(residuals.ravel(), "norm").pvalue > 0.01
    assert (residuals == fit.residuals()).all()


def test_residuals_keep_the_far_tail():
    x = np.array([-50.0, 0.3, 60])
    assert lk.fit("normal", x, fixed={"mu": 0, "sigma": 1}).residuals() == pytest.approx(x)


def test_to_scipy():
    y = RNG.weibull(2, 400) * np.exp(T)
    fit = lk.fit("y ~ weibull(scale=exp(a + b*t))", {"y": y, "t": T})
    expected = fit.estimate("quantile(0.1)", {"t": 2}).value
    assert fit.to_scipy({"t": 2}).ppf(0.1) == pytest.approx(expected)
    with pytest.raises(lk.ModelError, match="given"):
        fit.to_scipy()
    assert lk.fit("student_t", RNG.uniform(size=50)).to_scipy().dist.name == "norm"
    with pytest.raises(lk.ModelError, match="SciPy has no"):
        lk.fit("zero_inflated(poisson)", [0, 0, 0, 3, 4, 5]).to_scipy()


def test_a_fit_with_no_spread_predicts_no_interval():
    with pytest.raises(lk.FitError, match="uncertainty"):
        lk.fit("poisson", np.zeros(10)).predict(interval="prediction")


def test_scipy_has_no_complex_normal():
    with pytest.raises(lk.ModelError, match="SciPy has no"):
        lk.fit("complex_normal(a + 1j*b, s)", np.array([1 + 1j, 2 - 1j, 0.5j])).to_scipy()
