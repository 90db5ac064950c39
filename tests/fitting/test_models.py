"""Wrappers, regressions and mixtures, against likelihoods written with SciPy and statsmodels."""

import math

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import optimize, stats
from statsmodels.tools.numdiff import approx_hess

import likeliest as lk

RNG = np.random.default_rng(7)
N = 300
T, GROUP = np.linspace(0, 4, N), RNG.integers(0, 4, N)
LIFE, END = 10 * RNG.weibull(1.6, N), RNG.uniform(2, 25, N)
COUNT = RNG.poisson(np.exp(0.4 + 0.3 * T)) * (RNG.random(N) < 0.8)
DATA = {
    "t": T,
    "group": GROUP,
    "life": LIFE,
    "time": np.minimum(LIFE, END),
    "failed": LIFE <= END,
    "state": np.where(LIFE <= END, "Failed", "running"),
    "entry": np.minimum(LIFE, END) * RNG.random(N) / 2,
    "low": np.floor(LIFE),
    "high": np.where(LIFE > 15, np.nan, np.floor(LIFE) + 1),
    "count": COUNT,
    "decay": 5 * np.exp(-0.8 * T) + 1 + 0.2 * RNG.standard_t(4, N),
    "share": RNG.beta(2, 3, N),
    "two": np.where(RNG.random(N) < 0.35, RNG.normal(6, 0.7, N), RNG.normal(1, 1.2, N)),
}
TIME, FAILED = DATA["time"], DATA["failed"]


def censored(peer, x=TIME):
    return np.where(FAILED, peer.logpdf(x), peer.logsf(x))


def inflated(rate, p):
    return np.log(p * (COUNT == 0) + (1 - p) * stats.poisson.pmf(COUNT, rate))


def weibull(shape, scale):
    return stats.weibull_min(shape, scale=scale)


PEERS = {
    "right(time, observed=failed) ~ weibull": lambda *p: censored(weibull(*p)),
    "right(time, censored=state != 'failed') ~ gamma": lambda a, s: censored(
        stats.gamma(a, scale=s)
    ),
    "right(time, observed=failed) ~ truncated(weibull, lower=entry)": lambda *p: (
        censored(weibull(*p)) - weibull(*p).logsf(DATA["entry"])
    ),
    "right(time, observed=failed) ~ weibull(scale=exp(a + b*t))": lambda k, a, b: censored(
        weibull(k, np.exp(a + b * T))
    ),
    "left(life, at=3) ~ lognormal": lambda m, s: np.where(
        LIFE <= 3,
        stats.norm.logcdf(math.log(3), m, s),
        stats.lognorm.logpdf(LIFE, s, scale=math.exp(m)),
    ),
    "interval(low, high) ~ weibull": lambda *p: np.log(
        weibull(*p).sf(DATA["low"]) - np.nan_to_num(weibull(*p).sf(DATA["high"]))
    ),
    "right(count, at=4) ~ poisson": lambda r: np.where(
        COUNT >= 4, stats.poisson.logsf(3, r), stats.poisson.logpmf(COUNT, r)
    ),
    "count + 1 ~ truncated(poisson, lower=1)": lambda r: (
        stats.poisson.logpmf(COUNT + 1, r) - stats.poisson.logsf(0, r)
    ),
    "count ~ zero_inflated(poisson(exp(a + b*t)))": lambda a, b, p: inflated(np.exp(a + b * T), p),
    "count ~ poisson(a + b*t)": lambda a, b: stats.poisson.logpmf(COUNT, a + b * T),
    "decay ~ student_t(df, a*exp(-k*t) + c, s)": lambda df, a, k, c, s: stats.t.logpdf(
        DATA["decay"], df, a * np.exp(-k * T) + c, s
    ),
    "two ~ mixture(normal, normal)": lambda a, b, c, d, w: np.log(
        w * stats.norm.pdf(DATA["two"], a, b) + (1 - w) * stats.norm.pdf(DATA["two"], c, d)
    ),
    "share ~ density(log(a*b) + (a-1)*log(share) + (b-1)*log(1 - share**a)); "
    "0 < share < 1; a > 0; b > 0": lambda a, b: (
        np.log(a * b) + (a - 1) * np.log(DATA["share"]) + (b - 1) * np.log1p(-(DATA["share"] ** a))
    ),
    "right(time, observed=failed) ~ density(log(r) - r*time); time > 0; r > 0": lambda r: censored(
        stats.expon(scale=1 / r)
    ),
}


@pytest.mark.parametrize("text", PEERS, ids=lambda text: text[:60])
def test_value_maximum_and_errors_agree_with_a_likelihood_in_scipy(text):
    def loglik(theta):
        return PEERS[text](*theta).sum()

    fit = lk.fit(text, DATA)
    theta, errors = (np.array(list(each.values())) for each in (fit.params, fit.se))
    assert fit.status == "ok" and fit.loglik == approx(loglik(theta), rel=1e-11)
    slopes = [
        (loglik(theta + step) - loglik(theta - step)) / 2e-3 for step in np.diag(1e-3 * errors)
    ]
    assert slopes == approx(np.zeros(len(theta)), abs=1e-4)
    covariance = np.linalg.inv(-approx_hess(theta, loglik, 1e-3 * errors))
    assert errors == approx(np.sqrt(covariance.diagonal()), rel=1e-3)


def test_factors_with_a_reference_level_and_a_slope_for_each():
    fit = lk.fit("count ~ poisson(exp(a + b[group] + c[group]*t))", DATA)
    levels = np.eye(4)[GROUP]
    design = np.column_stack([np.ones(N), levels[:, 1:], levels * T[:, None]])
    peer = sm.GLM(COUNT, design, sm.families.Poisson()).fit(tol=1e-13)
    assert fit.fixed == ("b[0]",) and "`b[0]`" in fit.message
    assert np.delete(list(fit.params.values()), 1) == approx(peer.params, rel=1e-8)
    assert np.delete(list(fit.se.values()), 1) == approx(peer.bse, rel=1e-5)
    assert lk.fit("count ~ poisson(exp(a + b[group]))", DATA, fixed={"b[2]": 0}).fixed == ("b[2]",)


def test_a_long_linear_predictor_with_weights():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(1500, 30)), rng.integers(0, 3, 1500)
    y = rng.random(1500) < stats.logistic.cdf(x[:, 0] - 0.5)
    text = f"y ~ bernoulli(expit(a + {' + '.join(f'b{k}*x{k}' for k in range(30))}))"
    fit = lk.fit(text, {"y": y, **{f"x{k}": x[:, k] for k in range(30)}}, weights=weights)
    peer = sm.Logit(y.repeat(weights), sm.add_constant(x.repeat(weights, axis=0))).fit(disp=0)
    assert list(fit.params.values()) == approx(peer.params, abs=1e-8)
    assert list(fit.se.values()) == approx(peer.bse, rel=1e-5)


@pytest.mark.parametrize("offset", [1.7e9, 1e12])
def test_time_stamps_as_a_covariate(offset):
    stamp = offset + np.arange(N)
    near, far = (
        lk.fit("count ~ poisson(exp(a + b*t))", {**DATA, "t": t}) for t in (stamp - offset, stamp)
    )
    assert (far.params["b"], far.se["b"], far.loglik) == approx(
        (near.params["b"], near.se["b"], near.loglik), rel=1e-6
    )


def test_least_absolute_deviations_match_a_linear_program():
    fit = lk.fit("decay ~ laplace(a + b*t)", DATA)
    equalities = np.column_stack([np.ones(N), T, np.eye(N), -np.eye(N)])
    cost, bounds = np.r_[0, 0, np.ones(2 * N)], [(None, None)] * 2 + [(0, None)] * 2 * N
    best = optimize.linprog(cost, A_eq=equalities, b_eq=DATA["decay"], bounds=bounds)
    assert list(fit.params.values()) == approx([*best.x[:2], best.fun / N], rel=1e-7)


def test_components_come_in_the_order_of_their_starts_or_their_means():
    text = "two ~ mixture(normal(m1, s1), normal(m2, s2), weights=[w, 1 - w])"
    rising, falling = lk.fit(text, DATA), lk.fit(text, DATA, start={"m1": 5, "m2": 2})
    assert rising.params["m1"] < rising.params["m2"]
    assert (falling.params["m1"], falling.se["s1"], falling.params["w"]) == approx(
        (rising.params["m2"], rising.se["s2"], 1 - rising.params["w"]), rel=1e-5
    )


@pytest.mark.parametrize(
    "parts",
    [
        "normal(m + b*x, 1), normal(k + b*x, 1), weights=[expit(a + b*x), 1 - expit(a + b*x)]",
        "normal(m, 1), normal(k, 1), normal(m + 3, 1), weights=[0.3, 0.3, 0.4]",
        "normal(m, 1), normal(k, 1), weights=[expit(a*(x > 1)), 1 - expit(a*(x > 1))]",
        "truncated(normal(m, 2), lower=-9), truncated(normal(k, 2), upper=5.5)",
        "density(-(y - m)**2/2 - log(2*pi)/2), density(-(y - k)**2/8 - log(8*pi)/2)",
    ],
)
def test_putting_components_in_order_keeps_the_likelihood(parts):
    rng = np.random.default_rng(0)
    x, text = rng.normal(size=200), f"y ~ mixture({parts})"
    data = {"x": x, "y": 5 * (rng.logistic(size=200) < 1 + x) + x + rng.normal(size=200)}
    for start in ({"m": 5, "k": 0}, {"m": 0, "k": 5}, None):
        fit = lk.fit(text, data, start=start)
        assert lk.fit(text, data, fixed=fit.params).loglik == approx(fit.loglik)


def test_an_angle_that_does_more_than_turn_is_not_wrapped():
    x = np.random.default_rng(0).vonmises(4, math.e, 300)
    assert lk.fit("von_mises(m, exp(m/4))", x, start={"m": 4}).params["m"] == approx(4, abs=0.2)


def test_small_groups_beside_a_large_one_are_found():
    rng = np.random.default_rng(3)
    x = np.concatenate([rng.normal(30, 1, 12), rng.normal(0, 3, 200), rng.normal(20, 1, 15)])
    fit = lk.fit("mixture(normal, normal, normal)", x)
    assert [fit.params[f"mu{k}"] for k in "123"] == approx([0, 20, 30], abs=1)
    assert (fit.params["w1"], fit.params["w2"]) == approx((200 / 227, 15 / 227), rel=1e-4)


def test_a_component_does_not_collapse_onto_values_that_happen_to_lie_close():
    x = np.append(np.random.default_rng(1).normal([[0], [2.5]], 1, (2, 30)), [6, 6.001])
    fit = lk.fit("mixture(normal, normal)", x)
    assert min(fit.params["sigma1"], fit.params["sigma2"]) > 0.1


def test_a_cauchy_with_a_small_scale_finds_its_highest_peak():
    x = np.array([-9.1, -9, -8.95, -8.9, -1, 0, 0.8, 2, 3.1, 7, 7.2, 12, 30])
    grid = np.linspace(-10, 31, 41_001)
    heights = stats.cauchy.logpdf(x, grid[:, None], 0.1).sum(axis=1)
    assert lk.fit("cauchy", x, fixed={"scale": 0.1}).params["loc"] == approx(
        grid[heights.argmax()], abs=1e-3
    )


def test_a_truncated_pareto_starts_at_its_smallest_value():
    fit = lk.fit("truncated(pareto, lower=1.999)", [2, 3, 4, 9])
    assert fit.params == approx({"shape": 4 / math.log(13.5), "scale": 2})


def test_a_kinked_family_in_bins():
    fit = lk.fit("interval(low, high) ~ laplace", DATA)
    peer = fit.to_scipy()
    shares = peer.sf(DATA["low"]) - np.nan_to_num(peer.sf(DATA["high"]))
    assert fit.loglik == approx(np.log(shares).sum())


def test_a_corner_around_a_factor():
    fit = lk.fit("decay ~ normal(c + max(0, a[group] + b*t))", DATA)
    levels = np.array([fit.params[f"a[{k}]"] for k in range(4)])
    mean = fit.params["c"] + np.maximum(0, levels[GROUP] + fit.params["b"] * T)
    assert fit.params["sigma"] == approx(np.std(DATA["decay"] - mean))
    assert fit.loglik > lk.fit("decay ~ normal(a[group] + b*t)", DATA).loglik


def test_a_change_point_is_the_best_of_all_gaps():
    y = 2 * (T > 2.5) + np.random.default_rng(0).normal(size=N)
    squares = [k * y[:k].var() + (N - k) * y[k:].var() for k in range(1, N)]
    best = 1 + int(np.argmin(squares))
    fit = lk.fit("y ~ normal(a + b*(t > c))", {"y": y, "t": T})
    assert T[best - 1] < fit.params["c"] < T[best] and math.isnan(fit.se["c"])
    assert fit.params["a"] == approx(y[:best].mean())


def test_a_curve_through_a_dose_of_zero():
    y = 3 / (1 + (T / 2) ** 0.6) + 0.02 * np.random.default_rng(0).normal(size=N)
    fit = lk.fit("y ~ normal(a/(1 + (t/c)**b))", {"y": y, "t": T})
    peer = optimize.curve_fit(
        lambda t, a, c, b: a / (1 + (t / c) ** b), T, y, [3, 2, 1], xtol=1e-13, ftol=1e-13
    )
    assert list(fit.params.values())[:3] == approx(peer[0], rel=1e-6)


def test_residuals_at_rounding_level_are_still_a_fit():
    fit = lk.fit("y ~ normal(a*exp(-k*t))", {"y": math.pi * np.exp(-T / 3), "t": T})
    assert fit.params == approx({"a": math.pi, "k": 1 / 3, "sigma": 0}, abs=1e-13)


def test_a_python_likelihood_agrees_with_the_same_model_as_text():
    def loglik(params, x):
        return weibull(params["shape"], params["scale"]).logpdf(x)

    model = lk.Likelihood(
        loglik, {"shape": 1, "scale": 1}, {"shape": (0, None), "scale": (0, None)}
    )
    fit, text = lk.fit(model, LIFE), lk.fit("weibull", LIFE)
    assert fit.params == approx(text.params, rel=1e-7)
    assert fit.se == approx(text.se, rel=1e-5)
    assert fit.ci("shape") == approx(text.ci("shape"), rel=1e-5)
    assert lk.fit(model, LIFE, fixed={"shape": 1}).params["scale"] == approx(LIFE.mean())


def test_an_error_in_a_python_likelihood_reaches_the_caller():
    with pytest.raises(KeyError, match="typo"):
        lk.fit(lk.Likelihood(lambda params, _: params["typo"], {"a": 1}), LIFE)


@pytest.mark.parametrize("weight", ["expit(g)", "normal_cdf(g)", "expit(1 + g)"])
def test_ordering_components_never_changes_the_distribution(weight):
    x = np.random.default_rng(0).normal(size=300) + 6 * (np.arange(300) < 60)
    text = f"mixture(normal(a, 1), normal(b, 1), weights=[{weight}, 1 - {weight}])"
    for start in (None, {"a": 6}, {"a": 0}):
        fit = lk.fit(text, x, start=start)
        share = fit.estimate(weight).value
        assert share == approx(0.2 if fit.params["a"] > 3 else 0.8, abs=0.01)
