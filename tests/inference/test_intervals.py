import math

import numpy as np
import pytest
from scipy import optimize, special, stats

import likeliest as lk
from likeliest.inference.ends import interior, newton

X = np.array([1.0, 2, 3, 4, 10])
FALL = stats.chi2.ppf(0.95, 1) / 2


def rng(seed=0):
    return np.random.default_rng(seed)


def highest(loglik, start):
    options = {"xatol": 1e-9, "fatol": 1e-11}
    return -optimize.minimize(
        lambda p: -loglik(*p), start, method="Nelder-Mead", options=options
    ).fun


@pytest.fixture(params=["newton in a kernel", "newton in steps", "walk"])
def each_solver(request, monkeypatch):
    if request.param == "newton in steps":
        monkeypatch.setattr(newton, "_FEW", 0)
    if request.param == "walk":
        monkeypatch.setattr(interior, "solve_ends", lambda p, *_: np.full(p.count, np.nan))


def test_power_in_decibels():
    found = lk.fit("x ~ normal(0, sigma)", X).estimate("10*log10(sigma**2)")
    assert found.value == pytest.approx(10 * math.log10(26))
    assert found.se == pytest.approx(10 / math.log(10) * math.sqrt(2 / 5))
    assert found.to_dict()["se"] == found.se and "14.1 (se 2.7)" in repr(found)


def test_normal_mean_in_closed_form(each_solver):
    half = X.std() * math.sqrt(math.expm1(2 * FALL / 5))
    fit = lk.fit("normal", X)
    assert fit.ci("mu") == pytest.approx((4 - half, 4 + half), rel=1e-5)
    assert fit.ci("exp(mu)") == pytest.approx(np.exp([4 - half, 4 + half]), rel=1e-4)
    wald = stats.norm.interval(0.9, 4, X.std() / math.sqrt(5))
    assert fit.ci("mu", 0.9, "wald") == pytest.approx(wald, rel=1e-6)


def test_censored_weighted_quantile_against_nested_search(each_solver):
    t, w = rng().weibull(2, 12), rng(1).integers(0, 3, 12)
    failed, t = t < 1.1, np.minimum(t, 1.1)
    fit = lk.fit("right(t, observed=failed) ~ weibull", {"t": t, "failed": failed}, weights=w)
    for end in fit.ci("quantile(0.1)"):

        def loglik(log_shape, end=end):
            shape = math.exp(log_shape)
            law = stats.weibull_min(shape, scale=end / (-math.log(0.9)) ** (1 / shape))
            return w @ np.where(failed, law.logpdf(t), law.logsf(t))

        assert highest(loglik, [0.5]) == pytest.approx(fit.loglik - FALL, abs=1e-4)


def test_factor_with_covariates_given(each_solver):
    group, y = np.arange(30) % 3, rng().poisson(3, 30)
    fit = lk.fit("y ~ poisson(exp(a + b[g]))", {"y": y, "g": group})
    alone = lk.fit("poisson", y[group == 2]).ci("rate")
    assert fit.ci("mean()", given={"g": 2}) == pytest.approx(alone, rel=1e-5)
    assert fit.ci("b[0]") == (0, 0)


def test_kink():
    x = rng().laplace(size=21)
    fit = lk.fit("laplace", x)
    least = abs(x - np.median(x)).sum()
    for end in fit.ci("loc"):
        assert 21 * math.log(abs(x - end).sum() / least) == pytest.approx(FALL, abs=1e-4)


def test_attained_ends_have_two_degrees_of_freedom():
    x = rng().uniform(size=20)
    fit, stretch = lk.fit("uniform", x), np.ptp(x) * (20 ** (1 / 20) - 1)
    assert fit.ci("high") == pytest.approx((x.max(), x.max() + stretch))
    middle = (x.min() + x.max()) / 2
    assert fit.ci("mean()") == pytest.approx((middle - stretch / 2, middle + stretch / 2))
    with pytest.raises(lk.ModelError, match="no standard error"):
        fit.ci("high", method="wald")


def test_regular_parameter_beside_an_irregular_one():
    x = 1 + rng().pareto(2, 30)
    expected = lk.fit("exponential", np.log(x / x.min())).ci("rate")
    assert lk.fit("pareto", x).ci("shape") == pytest.approx(expected, rel=1e-5)


def test_irregular_fit_is_refused():
    fit = lk.fit("gev", stats.genextreme(0.7).rvs(200, random_state=1))
    with pytest.raises(lk.ModelError, match="not regular"):
        fit.ci("shape")


def test_ends_at_a_limit():
    x = rng().uniform(size=40)
    fit = lk.fit("student_t", x)
    low, high = fit.ci("df")
    assert high == math.inf
    top = highest(lambda loc, s: stats.t.logpdf(x, low, loc, abs(s)).sum(), [0.5, 0.3])
    assert top == pytest.approx(fit.loglik - FALL, abs=1e-4)
    assert fit.ci("1/df") == pytest.approx((0, 1 / low), rel=1e-5)
    assert fit.ci("loc") == pytest.approx(lk.fit("normal", x).ci("mu"), rel=1e-5)
    assert fit.estimate("df").value == math.inf and math.isnan(fit.estimate("1/df").se)
    assert fit.estimate("2*loc").se == pytest.approx(2 * fit.se["loc"])


@pytest.mark.parametrize("p", [0.6, 0.99])
def test_a_quantile_of_a_fit_at_its_limit(p):
    x = rng(4).normal(size=40)
    fit = lk.fit("student_t", x)
    assert fit.params["df"] == math.inf
    for end in fit.ci(f"quantile({p})"):

        def loglik(root, scale, end=end):
            df, scale = 1 / (root**2 + 1e-9), abs(scale)
            return stats.t.logpdf(x, df, end - scale * stats.t.ppf(p, df), scale).sum()

        assert highest(loglik, [0.3, 1]) == pytest.approx(fit.loglik - FALL, abs=1e-4)


def test_a_limit_with_an_attained_end_has_two_degrees_of_freedom():
    x = abs(rng(1).normal(size=20))
    fit = lk.fit("skew_normal", x)
    assert fit.params["shape"] == math.inf
    for end in fit.ci("loc"):
        held = lk.fit("skew_normal", x, fixed={"loc": end})
        assert fit.loglik - held.loglik == pytest.approx(-math.log(0.05), abs=1e-3)


def test_a_moment_that_may_not_exist_has_no_upper_end():
    fits = lk.fit_many("pareto", 1 + rng().pareto(3, (30, 20)))
    (least, _), (_, high), exists = fits.ci("shape"), fits.ci("std()"), fits.params["shape"] > 2
    assert ((high == math.inf) == (least < 2))[exists].all()
    assert not np.isnan(high[exists]).any()


def test_parameters_that_cancel_leave_a_constant():
    ratio = math.log(10) / math.log(2)
    assert lk.fit("exponential", X).ci("quantile(0.9)/quantile(0.5)") == pytest.approx((ratio,) * 2)


def test_ends_on_a_bound():
    fit, high = lk.fit("bernoulli", np.zeros(10)), -math.expm1(-FALL / 10)
    assert fit.ci("p") == pytest.approx((0, high))
    assert fit.ci("logit(p)") == pytest.approx((-math.inf, special.logit(high)))


def test_folds_and_poles():
    fit = lk.fit("normal", X - 3)
    low, high = fit.ci("mu")
    assert low < 0 < high
    assert fit.ci("mu**2") == pytest.approx((0, high**2), rel=1e-5)
    assert fit.ci("abs(mu)") == pytest.approx((0, high), rel=1e-5)
    assert fit.ci("sigma/mu") == (-math.inf, math.inf)


def test_probabilities_far_in_a_tail():
    fit = lk.fit("exponential", X)
    low, high = fit.ci("rate")
    assert fit.ci("sf(100)") == pytest.approx(np.exp([-100 * high, -100 * low]), rel=1e-3, abs=0)
    assert fit.ci("cdf(100)") == pytest.approx((-math.expm1(-100 * low), 1), rel=1e-8)


def test_a_python_likelihood(each_solver):
    def loglik(p, x):
        return stats.expon.logpdf(x, scale=1 / p["rate"]).sum()

    fit = lk.fit(lk.Likelihood(loglik, {"rate": 1}, {"rate": (0, math.inf)}), X)
    assert fit.ci("1/rate") == pytest.approx(lk.fit("exponential", X).ci("mean()"), rel=1e-4)


@pytest.mark.parametrize("expression", ["df", "scale", "scale/df"])
def test_a_batch_agrees_with_single_fits(expression):
    data = rng().standard_t(8, (8, 40))
    data[3] = 1
    fits = lk.fit_many("student_t", data)
    assert {"ok", "boundary", "failed"} == set(fits.status)
    ends, found = np.column_stack(fits.ci(expression)), fits.estimate(expression)
    assert np.isnan(ends[3]).all() and np.isnan(found.value[3])
    for k in (0, 1, 2, 4, 5):
        assert ends[k] == pytest.approx(fits[k].ci(expression), rel=1e-4)
        assert found.value[k] == pytest.approx(fits[k].estimate(expression).value)


@pytest.mark.parametrize("expression", ["mu", "3*mu"])
def test_the_curve(expression):
    curve, factor = lk.fit("normal", X).profile(expression, points=9), 3 if "3" in expression else 1
    expected = 5 * np.log1p((curve.values / factor - 4) ** 2 / X.var())
    assert curve.deviance == pytest.approx(expected, abs=1e-6)
    assert curve.values[[0, -1]] == pytest.approx(curve.interval, rel=1e-2)
    assert len(curve.to_dict()["values"]) == 9 and "99%" in repr(curve)


def test_the_curve_toward_an_infinite_end():
    x = rng().uniform(size=40)
    curve = lk.fit("student_t", x).profile("df", points=7)
    assert (np.diff(curve.values) > 0).all() and (np.diff(curve.loglik) > 0).all()
    assert curve.loglik[0] == pytest.approx(curve.cutoff, abs=1e-4)


@pytest.mark.parametrize(
    ("model", "arguments", "complaint"),
    [
        ("normal", ("mu", 95), "between 0 and 1"),
        ("normal", ("mu", math.nan), "between 0 and 1"),
        ("normal", ("sigm",), "Did you mean `sigma`"),
        ("normal", (["mu"],), "is text"),
        ("normal", ("mu", 0.95, "profil"), "Did you mean `profile`"),
        ("normal", ("log(-sigma)",), "does not exist"),
        ("cauchy", ("mean()",), "does not exist"),
        ("poisson", ("quantile(0.5)",), "moves in steps"),
    ],
)
def test_bad_requests(model, arguments, complaint):
    with pytest.raises(lk.Error, match=complaint):
        lk.fit(model, X).ci(*arguments)


def stepped_data(seed=3):
    t = np.arange(40.0)
    return {"t": t, "y": 1 + 1.0 * (t > 17) + rng(seed).normal(size=40)}


def test_a_change_point_is_profiled_out():
    data = stepped_data(11)
    t, y = data["t"], data["y"]
    fit = lk.fit("y ~ normal(a + b*(t > c), s)", data)

    def deviance(b, c):
        return 2 * (fit.loglik + 20 * (np.log(2 * np.pi * np.var(y - b * (t > c))) + 1))

    places = t[:-1] + 0.5
    for end in fit.ci("b"):
        assert min(deviance(end, c) for c in places) == pytest.approx(3.841459, abs=1e-4)
    curve = fit.profile("b", points=5)
    expected = [min(deviance(b, c) for c in places) for b in curve.values]
    assert curve.deviance == pytest.approx(expected, abs=1e-5)
    own = np.array([deviance(y[t > c].mean() - y[t < c].mean(), c) for c in places])
    inside = places[own < -2 * math.log(1 - math.sqrt(0.95))]
    assert fit.ci("c") == (inside[0] - 0.5, inside[-1] + 0.5)
    assert fit.ci("mean()", given={"t": 100}) == pytest.approx(fit.ci("a + b"))
    with pytest.raises(lk.ModelError, match="say nothing about `c`"):
        fit.test({"b": 0})


def test_a_limit_whose_support_ends_at_the_data():
    x = lk.simulate("generalized_gamma", {"mu": 0, "sigma": 0.5, "q": 0.5}, 20, None, 25, 1)[3]
    fit = lk.fit("generalized_gamma", x)
    for end in fit.ci("mu"):
        held = lk.fit("generalized_gamma", x, fixed={"mu": end})
        assert 2 * (fit.loglik - held.loglik) == pytest.approx(3.841459, abs=1e-3)


def test_a_spike_that_rounding_cuts_short_is_no_maximum():
    samples = lk.simulate("weibull3", {"shape": 3, "scale": 2, "loc": 1}, 20, None, 25, 1)
    fit = lk.fit("weibull3", x := samples[4])
    end = fit.ci("scale")[1]
    height = highest(lambda k, loc: stats.weibull_min.logpdf(x, k, loc, end).sum(), [10, -2.2])
    assert 2 * (fit.loglik - height) == pytest.approx(3.841459, abs=1e-4)
    assert lk.fit("weibull3", samples[16]).ci("quantile(0.9)")[1] == math.inf


def test_a_change_point_beside_a_limit():
    data = {"t": np.arange(24.0), "y": 2.0 * (np.arange(24) > 11) + rng(1).uniform(-1.5, 1.5, 24)}
    model = "y ~ student_t(df, a + b*(t > c), s)"
    fit = lk.fit(model, data)
    assert fit.params["df"] == math.inf
    for end in fit.ci("b"):
        held = lk.fit(model, data, fixed={"b": end})
        assert 2 * (fit.loglik - held.loglik) == pytest.approx(3.841459, abs=1e-3)
