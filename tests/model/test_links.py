"""A regression is one however its link is spelled."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats
from scipy.special import expit

import likeliest as lk
from likeliest.data import as_table
from likeliest.likelihood import likelihood_of
from likeliest.model import model_for

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=300)
SHARE = RANDOM.beta(9 * expit(X), 9 * expit(-X))
DATA = {"x": X, "y": SHARE, "hit": RANDOM.random(300) < SHARE, "k": RANDOM.poisson(3 * SHARE)}


def beta(z, p):
    return stats.beta.logpdf(SHARE, p * expit(z), p * expit(-z))


def logistic(z, _):
    return stats.bernoulli.logpmf(DATA["hit"], expit(z))


def is_curved(text):
    return likelihood_of(model_for(text, as_table(DATA)), False).is_curved


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("y ~ beta(p*expit(a + b*x), p*expit(-(a + b*x)))", beta),
        ("y ~ beta(expit(a + b*x)*p, (1 - expit(a + b*x))*p)", beta),
        ("y ~ beta(p/(1 + exp(-a - b*x)), p/(exp(a + b*x) + 1))", beta),
        ("hit ~ bernoulli(exp(a + b*x)/(1 + exp(a + b*x)))", logistic),
        (
            "hit ~ bernoulli(1 - exp(-exp(a + b*x)))",
            lambda z, _: stats.bernoulli.logpmf(DATA["hit"], -np.expm1(-np.exp(z))),
        ),
        (
            "y ~ gamma(p, exp(a + b*x)/p)",
            lambda z, p: stats.gamma.logpdf(SHARE, p, scale=np.exp(z) / p),
        ),
    ],
)
def test_it_takes_one_climb_to_the_maximum(text, rows):
    best = optimize.minimize(lambda v: -rows(v[0] + v[1] * X, np.exp(v[2])).sum(), [0, 0, 1])
    fit = lk.fit(text, DATA)
    assert not is_curved(text)
    assert (fit.loglik, fit.params["b"]) == approx((-best.fun, best.x[1]), abs=1e-5)


@pytest.mark.parametrize(
    "text",
    [
        "y ~ normal(A*exp(b*x))",
        "y ~ normal(A*expit(a + b*x))",
        "y ~ beta(p*expit(a + b*x), p*expit(c + d*x))",
        "k ~ poisson(A*exp(-(x - m)**2))",
        "k ~ poisson(A/(1 + exp(a + b*x)))",
        "k ~ poisson(3/(1 + exp(a + b*x)))",
        "hit ~ bernoulli(0.8*expit(a + b*x))",
    ],
)
def test_a_decay_a_step_or_a_peak_is_still_searched(text):
    assert is_curved(text)


@pytest.mark.parametrize(
    ("mean", "shape"),
    [
        ("expit(a + b*x)", expit),
        ("1 - 1/(1 + exp(a + b*x))", expit),
        ("normal_cdf(a + b*x)", stats.norm.cdf),
        ("1 - exp(-exp(a + b*x))", stats.gumbel_l.cdf),
    ],
)
def test_a_sigmoid_in_noise_has_a_steep_maximum_above_its_gentle_one(mean, shape):
    x = np.array([0.1, 0.2, 0.4, 0.6, 0.8, 1, 1.5, 2, 3, 5, 10, 20])
    y = np.array([0.05, 0.1, 0.3, 0.6, 0.8, 0.95, 1, 0.9, 0.4, 0.6, 0.9, 1])
    best = optimize.least_squares(lambda v: shape(v[0] + v[1] * x) - y, [-3, 5], xtol=1e-14)
    fit = lk.fit(f"y ~ normal({mean})", {"x": x, "y": y})
    assert (fit.params["a"], fit.params["b"]) == approx(best.x, rel=1e-3)


def test_growth_over_calendar_years():
    data = {"t": np.arange(1980, 2020), "k": RANDOM.poisson(5 * np.exp(0.08 * np.arange(40)))}
    scaled, linked = (lk.fit(f"k ~ poisson({x})", data) for x in ("A*exp(b*t)", "exp(a + b*t)"))
    assert scaled.params["b"] == approx(linked.params["b"], rel=1e-6)
