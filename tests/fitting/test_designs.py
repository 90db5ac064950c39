"""Factors and long predictors in every order, against statsmodels on the design matrix."""

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import optimize, special, stats
from statsmodels.tools.numdiff import approx_fprime, approx_hess

import likeliest as lk

SLOPES = " + ".join(f"d{k}*x{k}" for k in range(7))
#: What multiplies each parameter, or each level of one.
MEANINGS = {"a": (), "b": ("g",), "c": ("g", "x0"), "e": ("h",), "f": ("x1",)}
MEANINGS |= {f"d{k}": (f"x{k}",) for k in range(7)}


def table(rows):
    rng = np.random.default_rng(0)
    data = {f"x{k}": rng.normal(size=rows) for k in range(7)}
    data |= {"g": rng.integers(9, size=rows), "h": rng.integers(4, size=rows)}
    return data | {"y": rng.poisson(np.exp(1 + np.sin(data["g"]) + 0.2 * data["x0"]))}


def column_of(name, data):
    stem, _, level = name.rstrip("]").partition("[")
    parts = [data[x] == int(level) if x in "gh" else data[x] for x in MEANINGS[stem]]
    return np.prod([np.ones(len(data["y"])), *parts], axis=0)


@pytest.mark.parametrize("rows", [700, 40_000])
@pytest.mark.parametrize(
    ("predictor", "fixed"),
    [
        ("b[g]", {}),
        (f"b[g] + {SLOPES}", {}),
        (f"{SLOPES} + b[g]", {"b[3]": 1, "d2": 0}),
        ("d0*x0 + d2*x2 + b[g] + f*x1", {"b[0]": 1, "b[8]": 2}),
        ("a + e[h] + b[g] + f*x1", {}),
        ("f*x1 + c[g]*x0 + b[g] + e[h]", {}),
    ],
)
def test_estimates_and_their_whole_covariance(predictor, fixed, rows):
    data = table(rows)
    fit = lk.fit(f"y ~ poisson(exp({predictor}))", data, fixed=fixed)
    free = [name for name in fit.params if name not in fit.fixed]
    offset = sum((fit.params[x] * column_of(x, data) for x in fit.fixed), np.zeros(rows))
    design = np.column_stack([column_of(name, data) for name in free])
    peer = sm.Poisson(data["y"], design, offset=offset).fit(disp=0, tol=1e-12)
    places = [list(fit.params).index(name) for name in free]
    assert fit.loglik == approx(peer.llf, rel=1e-12)
    assert [fit.params[name] for name in free] == approx(peer.params, abs=1e-9)
    assert fit.cov[np.ix_(places, places)] == approx(peer.cov_params(), rel=1e-5, abs=1e-10)


@pytest.mark.parametrize(
    ("text", "by_row"),
    [
        (
            "z ~ normal(b[g] + b[g]*x0 + f*x1, exp(0.1*b[g]))",
            lambda z, b, x0, x1, f: stats.norm.logpdf(z, b + b * x0 + f * x1, np.exp(0.1 * b)),
        ),
        (
            "z ~ ar1_normal(b[g] + f*x1, 1, 0.5)",
            lambda z, b, x0, x1, f: stats.norm.logpdf(
                (e := z - b - f * x1) - 0.5 * np.append(e[0] * (2 - 3**0.5), e[:-1])
            ),
        ),
    ],
)
def test_a_factor_that_enters_twice(text, by_row):
    data = table(300)
    data["z"] = data["x2"] + np.sin(data["g"])
    fit = lk.fit(text, data)

    def loglik(p):
        return by_row(data["z"], p[:9][data["g"]], data["x0"], data["x1"], p[9]).sum()

    theta = np.array(list(fit.params.values()))
    assert approx_fprime(theta, loglik, centered=True) == approx(0, abs=1e-5)
    assert fit.cov == approx(np.linalg.inv(-approx_hess(theta, loglik)), abs=1e-6)


@pytest.mark.parametrize(
    ("text", "contrast"), [("f", {"f": 1}), ("b[4] - b[2]", {"b[4]": 1, "b[2]": -1})]
)
def test_a_profile_interval_among_levels_falls_to_the_cut_off(text, contrast):
    data = table(200)
    fit = lk.fit("y ~ poisson(exp(a + e[h] + b[g] + f*x1))", data)
    columns = {name: column_of(name, data) for name in fit.params if name not in fit.fixed}
    held = columns.pop(next(iter(contrast)))
    design = np.column_stack([x - contrast.get(name, 0) * held for name, x in columns.items()])
    for end in fit.ci(text):
        peer = sm.Poisson(data["y"], design, offset=end * held).fit(disp=0, tol=1e-12)
        assert 2 * (fit.loglik - peer.llf) == approx(stats.chi2.ppf(0.95, 1), abs=1e-4)


def test_predictions_take_each_row_s_own_levels():
    data = table(200)
    fit = lk.fit("y ~ poisson(exp(a + e[h] + b[g] + f*x1))", data)
    design = np.column_stack([column_of(name, data) for name in fit.params])
    mean, found = np.exp(design @ list(fit.params.values())), fit.predict()
    assert found.value == approx(mean)
    assert found.se == approx(mean * np.sqrt(np.vecdot(design @ fit.cov, design)))


def test_rare_levels_in_a_long_sample():
    rng = np.random.default_rng(0)
    g = np.repeat(np.arange(5), [30_000, 3, 30_000, 40, 2000])
    y = rng.random(len(g)) < np.array([0.5, 0, 0.0005, 0.5, 0.002])[g]
    y[30_000] = True
    fit = lk.fit("y ~ bernoulli(expit(b[g]))", {"y": y, "g": g})
    assert list(fit.params.values()) == approx(special.logit(np.bincount(g, y) / np.bincount(g)))


def test_a_long_curve_with_a_height_for_each_level():
    rng = np.random.default_rng(0)
    g, t = rng.integers(3, size=20_000), rng.uniform(0, 4, 20_000)
    y = (g + 1) * np.exp(-0.8 * t) + rng.normal(0, 0.3, len(t))
    fit = lk.fit("y ~ normal(a[g]*exp(-k*t))", {"y": y, "g": g, "t": t})
    peer = optimize.least_squares(lambda p: p[g] * np.exp(-p[3] * t) - y, [1, 2, 3, 1], ftol=1e-14)
    assert list(fit.params.values())[:4] == approx(peer.x, rel=1e-6)
