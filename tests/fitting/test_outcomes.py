"""Boundaries, and errors that name their cause."""

import math

import numpy as np
import pytest
from pytest import approx

import likeliest as lk

RNG = np.random.default_rng(11)
FLAT, T = RNG.uniform(2, 5, 80), np.linspace(-1, 1, 80)
STEADY = RNG.binomial(10, 0.5, 80)


@pytest.mark.parametrize(
    ("text", "x", "simpler", "limits"),
    [
        ("student_t", FLAT, "normal", {"df": math.inf}),
        ("student_t(df=1/k); k > 0", FLAT, "normal", {"k": 0}),
        ("negative_binomial", STEADY, "poisson", {"size": math.inf}),
        ("beta_binomial(10)", STEADY.clip(4, 6), "binomial(10)", {"a": math.inf, "b": math.inf}),
        ("zero_inflated(poisson)", STEADY, "poisson", {"p_zero": 0}),
        ("rice", RNG.exponential(1, 80), "rayleigh", {"nu": 0}),
        ("gompertz", RNG.weibull(0.6, 80), "exponential", {"shape": 0}),
        ("burr", FLAT, "weibull", {"k": math.inf, "scale": math.inf}),
        ("burr", np.linspace(0.05, 1, 20) ** -0.5, "pareto", {"c": math.inf, "k": 0}),
        ("normal; mu > 6", FLAT, "normal(6)", {"mu": 6}),
        ("laplace; loc < 1", FLAT, "laplace(1)", {"loc": 1}),
        ("poisson", [0, 0, 0], "poisson(0)", {"rate": 0}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_boundary_has_the_supremum_and_its_limits(text, x, simpler, limits):
    fit = lk.fit(text, x)
    assert fit.status == "boundary"
    assert fit.loglik == approx(lk.fit(simpler, x).loglik, abs=1e-8)
    for name, limit in limits.items():
        assert fit.params[name] == limit and math.isnan(fit.se[name]) and f"`{name}`" in fit.message


def test_on_a_boundary_the_other_errors_are_the_simpler_models():
    fit, normal = lk.fit("student_t", FLAT), lk.fit("normal", FLAT)
    assert "normal" in fit.message
    assert (fit.se["loc"], fit.se["scale"]) == approx(tuple(normal.se.values()))


LONG_TAIL = (-np.log(np.linspace(0.01, 0.99, 80))) ** 1.3
LOGISTIC = "y ~ bernoulli(expit(a + b*t + c*u))"


@pytest.mark.parametrize(
    ("text", "data", "cause"),
    [
        ("gamma", [2.5] * 9, "constant"),
        ("right(t, observed=y) ~ weibull", {"t": FLAT, "y": 0 * FLAT}, "censored"),
        (LOGISTIC, {"y": T > 0, "t": T, "u": FLAT}, "complete separation"),
        (LOGISTIC, {"y": (FLAT > 3) | (T > 0.5), "t": T, "u": T > 0.5}, "partial separation"),
        (LOGISTIC, {"y": FLAT > 3, "t": T, "u": 3 * T + 1}, "`a`, `b` and `c` apart"),
        ("y ~ poisson(exp(b[g]))", {"y": STEADY * (T > 0), "g": T > 0}, r"separation.*b\[False\]"),
        ("normal(a*b)", FLAT, "`a` and `b` apart"),
        ("y ~ normal(a + b*stress)", {"y": FLAT, "Stress": T}, "did you mean the column `Stress`"),
        ("y ~ normal(a + b*t)", {"y": [1, 3, 5, 7], "t": [0, 1, 2, 3]}, "exactly"),
        ("weibull3", 5 + RNG.weibull(0.5, 30), "threshold"),
        ("gpd", np.sqrt(FLAT - 2), "shape"),
        ("mixture(poisson, poisson)", STEADY, "fewer components"),
        ("truncated(normal, lower=5)", 5 + LONG_TAIL, "`exponential` to the distance from `lower`"),
        ("truncated(logistic, upper=5)", 5 - LONG_TAIL, "the distance from `upper`"),
        ("truncated(lognormal, lower=1)", np.exp(LONG_TAIL), "`pareto`"),
        ("truncated(weibull, upper=1)", np.exp(-LONG_TAIL), "`beta` with `b=1`"),
        (
            "y ~ beta_binomial(10, p*expit(b*t), p*expit(-b*t))",
            {"y": np.round(10 / (1 + np.exp(-3 * T))), "t": T},
            r"as `p` goes to inf\.",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_maximum_is_an_error_that_names_the_cause(text, data, cause):
    with pytest.raises(lk.FitError, match=cause):
        lk.fit(text, data)


@pytest.mark.parametrize(
    ("text", "data", "options", "complaint"),
    [
        ("normal", [], {}, "empty"),
        ("h ~ normal", {"h": [1, 2, np.nan]}, {}, "`h` is missing .* row 3"),
        ("h ~ normal", {"h": [1, np.inf, 2]}, {}, "`h` is infinite .* row 2"),
        ("h ~ normal", {"h": [1, "two", 3]}, {}, "`h` .* row 2"),
        ("h ~ weibull", {"h": [1, 2, 0]}, {}, "`h` is 0 in row 3.* above 0"),
        ("h ~ poisson", {"h": [1, 2.5]}, {}, "`h` is 2.5 in row 2.* whole"),
        ("h ~ binomial(n)", {"h": [1, 4], "n": [3, 3]}, {}, "`h` is 4 in row 2"),
        ("h ~ truncated(normal, lower=2)", {"h": [3, 1, 4]}, {}, "`h` is 1 in row 2"),
        ("log(h) ~ normal", {"h": [3, -1, 4]}, {}, "`h` .* row 2"),
        (
            "h ~ normal(b*(t > 0))",
            {"h": [1, 2, 3], "t": [1, np.nan, 0]},
            {},
            "`t` is missing .* row 2",
        ),
        (
            "h ~ normal(b[g])",
            {"h": [1, 2, 3], "g": ["a", None, "a"]},
            {},
            "`g` is missing .* row 2",
        ),
        ("h ~ normal(b*t)", {"h": [1, 2, 3], "t": [1, 2]}, {}, "`t`"),
        ("h ~ normal", {"h": [1, 2], "w": [1, -1]}, {"weights": "w"}, "`w` is -1 in row 2"),
        ("normal", [1, 2], {"weights": [0, 0]}, "Every weight is 0"),
        ("normal", [1, 2], {"weights": [1]}, "`weights` has 1"),
        ("right(h, observed=s) ~ weibull", {"h": [1, 2], "s": [1, 2]}, {}, "`s` is 2 in row 2"),
        ("right(h, observed=s) ~ weibull", {"h": [1, -2], "s": [1, 0]}, {}, "-2 in row 2"),
        ("right(h, observed=s == 'dead') ~ weibull", {"h": [1, 2], "s": ["a", "b"]}, {}, "never"),
        ("interval(a, b) ~ normal", {"a": [1, 3], "b": [2, 2]}, {}, "`a` is 3 in row 2"),
        ("pareto", [3, 1, 4], {"fixed": {"scale": 2}}, "row 2"),
        ("normal", FLAT * 1e200, {}, "unit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_data_is_named_by_column_and_row(text, data, options, complaint):
    with pytest.raises(lk.DataError, match=complaint):
        lk.fit(text, data, **options)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"start": {"shap": 1}}, "Did you mean `shape`"),
        ({"fixed": {"shape": -1}}, "above 0"),
        ({"start": [1, 2]}, "dict"),
        ({"missing": "skip"}, "drop"),
        ({"threads": 0}, "threads"),
    ],
)
def test_bad_options(options, complaint):
    with pytest.raises(lk.Error, match=complaint):
        lk.fit("weibull", FLAT, **options)


def test_dropped_rows_are_counted():
    fit = lk.fit("normal", [1, np.nan, 3, None], missing="drop")
    assert (fit.n, fit.dropped, fit.params["mu"]) == (2, 2, 2)
    assert "2 rows" in fit.message


def test_a_weight_or_a_limit_of_zero_is_valid():
    text, plain = "right(t, observed=y) ~ weibull", lk.fit("weibull", FLAT)
    data = {"t": [*FLAT, 0, -1], "y": [1] * 80 + [0, 1]}
    assert lk.fit(text, data, weights=[1] * 81 + [0]).params == approx(plain.params)


def test_a_fit_does_not_go_on_with_data_that_has_changed():
    x = FLAT.copy()
    fit = lk.fit("weibull", x)
    x *= 2
    with pytest.raises(lk.DataError, match="changed in place"):
        fit.ci("shape")


@pytest.mark.parametrize(
    ("curve", "t", "y"),
    [
        ("a*t**p + c", np.linspace(0.1, 10, 7), [0.21, 2.15, 2.56, 1.88, 2.1, 1.5, 1.26]),
        ("a*exp(-p*t) + c", np.arange(1.0, 8), [4.0, 0.8, 1.1, 1.2, 0.9, 1.0, 1.3]),
    ],
)  # fmt: skip
def test_a_slow_crawl_along_a_valley_is_no_maximum(curve, t, y):
    """The best curve is a spike on the first row alone, which no finite `p` gives."""
    with pytest.raises(lk.FitError, match=r"[Nn]o maximum"):
        lk.fit(f"y ~ normal({curve}, sigma)", {"t": t, "y": y})


def test_constant_censored_data_in_a_regression_fails_cleanly():
    data = {"x": [2, 2, 2, 2], "z": [0.3, -1, 2, 1], "seen": [1, 1, 0, 1]}
    with pytest.raises(lk.FitError):
        lk.fit("right(x, observed=seen) ~ weibull(scale=exp(a + b*z))", data)
