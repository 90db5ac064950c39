"""Derivations against textbook results, SciPy and simulation."""

import json
import math
from functools import cache

import numpy as np
import pytest
import sympy as sp
from scipy import special, stats

import likeliest as lk
from likeliest.algebra.printing import as_text

RNG = np.random.default_rng(7)
N = 9
X, T = RNG.uniform(0.1, 0.9, N), RNG.uniform(0.5, 3, N)
K = np.array([2.0, 0, 5, 1, 3, 1, 4, 2, 7])
D = np.array([1.0, 0, 1, 1, 0, 1, 1, 0, 1])
DATA = {"x": X, "t": T, "k": K, "d": D, "n": K + 3, "z": X + 1j * T}
M1, M2, WAVE = X.mean(), np.mean(X**2), np.cos(2 * np.pi * 0.2 * T)


@cache
def derived(model, known="", design=""):
    return lk.derive(model, known=known.split(), design=design.split())


def value(formula, **numbers):
    numbers = {"N": N, **numbers}
    known = {each: numbers[each.name] for each in formula.atoms(sp.Symbol) if each.name in numbers}
    written = formula.subs(known).doit()
    cells = {c: sp.sympify(DATA[c.base.name][int(c.indices[0])]) for c in written.atoms(sp.Indexed)}
    return float(written.xreplace(cells))


def gamma_ratio(shape, power):
    """The mean of (G/shape)**power, for a gamma G."""
    return special.poch(shape, power) / shape**power


# The model, its known names and design; a parameter and the true values; its estimate, its bound,
# its exact bias if one is found, and whether it has an efficient estimator.
TEXTBOOK = [
    (("x ~ normal(A, sigma)", "sigma"), "A", {"A": 2, "sigma": 3}, M1, 9 / N, 0, True),
    (("normal",), "sigma", {"mu": 1, "sigma": 3}, X.std(), 9 / (2 * N), None, False),
    (("normal(mu, sqrt(v))",), "v", {"mu": 1, "v": 3}, X.var(), 18 / N, -3 / N, False),
    (("normal(0, sqrt(v))",), "v", {"v": 3}, M2, 18 / N, 0, True),
    (("normal(A, sqrt(A)); A > 0",), "A", {"A": 2},
     math.sqrt(M2 + 0.25) - 0.5, 4 / (2.5 * N), None, False),
    (("x ~ normal(b*t, 3)", "", "t"), "b", {"b": 2}, X @ T / (T @ T), 9 / (T @ T), 0, True),
    (("x ~ normal(a + b*t, sqrt(v))", "", "t"), "v", {"a": 1, "b": 2, "v": 3},
     np.var(X - np.polyval(np.polyfit(T, X, 1), T)), 18 / N, -6 / N, False),
    (("x ~ normal(A*cos(2*pi*f*t), 2)", "f", "t"), "A", {"A": 1, "f": 0.2},
     X @ WAVE / (WAVE @ WAVE), 4 / (WAVE @ WAVE), 0, True),
    (("log(x) ~ normal(mu, 2)",), "mu", {"mu": 0}, np.log(X).mean(), 4 / N, 0, True),
    (("exponential",), "rate", {"rate": 2}, 1 / M1, 4 / N, 2 / (N - 1), False),
    (("exponential(1/m)",), "m", {"m": 2}, M1, 4 / N, 0, True),
    (("gamma", "shape"), "scale", {"shape": 4, "scale": 2}, M1 / 4, 1 / N, 0, True),
    (("weibull", "shape"), "scale", {"shape": 3, "scale": 2},
     np.mean(X**3) ** (1 / 3), 4 / (9 * N), 2 * gamma_ratio(N, 1 / 3) - 2, False),
    (("pareto", "scale"), "shape", {"shape": 3, "scale": 0.05},
     1 / np.log(X / 0.05).mean(), 9 / N, 3 / (N - 1), False),
    (("laplace", "loc"), "scale", {"loc": 0.4, "scale": 2}, abs(X - 0.4).mean(), 4 / N, 0, True),
    (("inverse_gaussian",), "lam", {"mu": 1, "lam": 2},
     1 / np.mean(1 / X - 1 / M1), 8 / N, None, False),
    (("von_mises", "kappa"), "mu", {"mu": 1, "kappa": 2},
     stats.circmean(X), special.i0(2) / (2 * N * special.i1(2)), None, False),
    (("k ~ poisson(r*t)", "", "t"), "r", {"r": 2}, K.sum() / T.sum(), 2 / T.sum(), 0, True),
    (("k ~ binomial(n, p)", "", "n"), "p", {"p": 0.25},
     K.sum() / (K + 3).sum(), 3 / 16 / (K + 3).sum(), 0, True),
    (("right(x, at=0.6) ~ exponential",), "rate", {"rate": 2},
     (X < 0.6).sum() / np.minimum(X, 0.6).sum(), 4 / (N * -math.expm1(-1.2)), None, False),
    (("x ~ density(log(a) + (a-1)*log(x)); 0 < x < 1; a > 0",), "a", {"a": 3},
     -1 / np.log(X).mean(), 9 / N, 3 / (N - 1), False),
    (("z ~ complex_normal(a + 1j*b, 2)",), "b", {"a": 0, "b": 1}, T.mean(), 2 / N, 0, True),
]  # fmt: skip


@pytest.mark.parametrize("case", TEXTBOOK, ids=lambda case: " ".join(case[0]))
def test_textbook_results(case):
    model, name, at, estimate, bound, bias, efficient = case
    d = derived(*model)
    known = {key: at[key] for key in at.keys() - d.mle.keys()}
    assert value(d.mle[name], **known) == pytest.approx(estimate, rel=1e-10)
    assert value(d.crlb[name], **at) == pytest.approx(bound, rel=1e-10)
    assert d.efficient[name] is efficient
    assert d.regular is True
    assert d.bias_order[name] == ("first order" if bias is None else "exact")
    if bias is not None:
        assert value(d.bias[name], **at) == pytest.approx(bias, abs=1e-12)
    assert not d.loglik.atoms(sp.Float)


def test_the_normal_step_by_step():
    d, at = derived("normal"), {"mu": 0.3, "sigma": 2}
    squares = np.sum((X - 0.3) ** 2)
    assert value(d.loglik, **at) == pytest.approx(stats.norm.logpdf(X, 0.3, 2).sum())
    assert value(d.score["mu"], **at) == pytest.approx(N * (M1 - 0.3) / 4)
    assert value(d.score["sigma"], **at) == pytest.approx(-N / 2 + squares / 8)
    assert [value(each, **at) for each in d.information] == pytest.approx([N / 4, 0, 0, N / 2])
    assert [value(each) for each in d.sufficient] == pytest.approx([N * M1, N * M2])
    assert value(d.bias["sigma"], **at) == pytest.approx(-3 * 2 / (4 * N))
    text = str(d)
    assert "-2*N/sigma_hat**2" in text and "negative definite" in text
    assert "dl/dmu = (N/sigma**2)*(-mu + Σ(x[i])/N)" in text


def test_variance_equal_to_the_mean():
    d = derived("normal(A, sqrt(A)); A > 0")
    assert [value(each) for each in d.sufficient] == pytest.approx([N * M2])
    assert value(d.bias["A"], A=2) == pytest.approx(-2 * 4 / (N * 25))


def test_an_unknown_edge_has_an_estimate_and_no_bound():
    d = derived("x ~ uniform(0, high)")
    assert d.regular is False
    assert (d.information, d.crlb["high"], d.efficient["high"]) == (None, None, None)
    assert value(d.mle["high"]) == X.max()
    assert value(d.bias["high"], high=1) == pytest.approx(-1 / (N + 1))
    assert value(derived("log(x) ~ uniform(-a, a)").mle["a"]) == pytest.approx(-np.log(X.min()))
    assert value(derived("pareto").mle["shape"]) == pytest.approx(1 / np.log(X / X.min()).mean())


def test_a_bound_cuts_the_estimate():
    assert value(derived("x ~ normal(A, 1); A > 5").mle["A"]) == 5
    assert value(derived("x ~ normal(A, 1); A < 5").mle["A"]) == pytest.approx(M1)
    coupled = derived("x ~ normal(a + b*t, 1); a > 0; b > 0", "", "t")
    assert coupled.mle == {"a": None, "b": None}


def test_the_weibull_comes_down_to_one_equation():
    d = derived("weibull")
    assert d.mle == {"shape": None, "scale": None} and d.sufficient is None
    (step,) = (each for each in d.steps if "estimate" in each.title)
    shape = stats.weibull_min.fit(X, floc=0)[0]
    assert value(step.lines[-1].right, shape=shape) == pytest.approx(0, abs=1e-3)
    assert value(d.crlb["shape"], shape=2) == pytest.approx(24 / (np.pi**2 * N))
    assert value(d.bias["shape"], shape=1) * N == pytest.approx(1.3795, abs=1e-4)


def test_a_bound_without_a_closed_estimate():
    d = derived("cauchy")
    assert d.mle["loc"] is None
    assert value(d.crlb["loc"], scale=3) == pytest.approx(18 / N)
    bound = derived("loglogistic", "shape").crlb["scale"]
    assert value(bound, shape=2, scale=4) == pytest.approx(12 / N)


def test_flags_give_an_estimate_but_no_expectation():
    d = derived("right(x, observed=d) ~ exponential")
    assert value(d.mle["rate"]) == pytest.approx(D.sum() / X.sum())
    assert d.crlb["rate"] is None


def test_a_series_gets_generalised_least_squares():
    d = derived("ar1_normal(mu, 2, rho)", "rho")
    lags = abs(np.subtract.outer(range(N), range(N)))
    weights = np.linalg.inv(4 * 0.6**lags / (1 - 0.36)).sum(0)
    assert value(d.mle["mu"], rho=0.6) == pytest.approx(weights @ X / weights.sum())
    assert value(d.crlb["mu"], rho=0.6) == pytest.approx(1 / weights.sum())


@pytest.mark.parametrize(
    ("model", "options", "complaint"),
    [
        ("x ~ normal(N, 1)", {}, "sample size"),
        ("normal", {"known": ["sigm"]}, "Did you mean `sigma`"),
        ("normal", {"known": ["mu", "sigma"]}, "nothing to derive"),
        ("normal", {"known": 3}, "list of names"),
        ("y ~ normal(b*time, 1)", {"design": ["tim"]}, "Did you mean `time`"),
        ("y ~ normal(m[g], 1)", {"design": ["g"]}, "levels"),
        ("y ~ normal(" + "+".join(f"b{k}" for k in range(13)) + ", 1)", {}, "up to 12"),
        ("x ~ density(log(a) + a*log(x)); 0 < x < 1; a > 0", {}, "integrate to 1"),
        (None, {}, "A model is text"),
    ],
)
def test_bad_input(model, options, complaint):
    with pytest.raises(lk.ModelError, match=complaint):
        lk.derive(model, **options)


def test_names_stay_the_users():
    d = derived("`<b>$_%` ~ normal(E + i*S, 1)", "i", "S")
    assert {each.name for each in d.mle["E"].free_symbols} >= {"i", "S", "N"}
    assert "<b>" not in d._repr_markdown_() + d.latex()
    assert r"\$\_\%" in d.latex()
    assert d.latex().count("{") == d.latex().count("}")
    assert json.loads(json.dumps(d.to_dict()))["crlb"] == {"E": "1/N"}


def test_a_wide_linear_model_is_left_in_determinants():
    d = derived("x ~ normal(a + b*t + c*k + e*d + f*t*k, sigma)", "", "t k d")
    matrix = np.c_[np.ones(N), T, K, D, T * K]
    fitted, (squares,), *_ = np.linalg.lstsq(matrix, X)
    assert value(d.mle["c"]) == pytest.approx(fitted[2], rel=1e-8)
    assert value(d.mle["sigma"]) == pytest.approx(math.sqrt(squares / N), rel=1e-8)
    bound = 4 * np.linalg.inv(matrix.T @ matrix)[1, 1]
    assert value(d.crlb["b"], sigma=2) == pytest.approx(bound, rel=1e-8)
    assert value(d.bias["sigma"], sigma=2) == pytest.approx(-2 * 11 / (4 * N))
    assert d.efficient["f"] and "det[" in str(d) and r"\det" in d.latex()


def test_a_factor_with_its_levels_listed():
    d = lk.derive("k ~ poisson(r[g]*t)", design={"g": [10, 2], "t": None})
    assert list(d.mle) == ["r[2]", "r[10]"] and d.efficient["r[10]"]
    assert as_text(d.mle["r[10]"]) == 'Σ([g[i] == "10"]*k[i])/Σ([g[i] == "10"]*t[i])'
    assert as_text(d.crlb["r[10]"]) == '`r[10]`/Σ([g[i] == "10"]*t[i])'
    beside = lk.derive("x ~ normal(a + b[g], 1)", design={"g": ["north", "south"]})
    assert list(beside.mle) == ["a", "b[south]"] and beside.bias["b[south]"] == 0
    assert "reference: `b[north]`" in str(beside)


@pytest.mark.parametrize(
    ("model", "name", "mean"),
    [
        ("d ~ bernoulli(expit(a + b*t))", "d", special.expit),
        ("k ~ poisson(exp(a + b*t))", "k", np.exp),
    ],
)
def test_a_canonical_regression_has_the_textbook_score_and_statistics(model, name, mean):
    d, y = derived(model, "", "t"), DATA[name]
    assert [value(each) for each in d.sufficient] == pytest.approx([y.sum(), y @ T])
    assert value(d.score["b"], a=0.2, b=-0.4) == pytest.approx((y - mean(0.2 - 0.4 * T)) @ T)


def test_extra_zeros_add_one_statistic():
    d, counts = derived("k ~ zero_inflated(poisson)"), np.arange(40)
    assert [value(each) for each in d.sufficient] == [(K == 0).sum(), K.sum()]
    plain = stats.poisson.pmf(counts, 2)
    slopes = (counts == 0) - plain
    expected = N * (slopes**2 / (plain + 0.3 * slopes)).sum()
    assert value(d.information[1, 1], rate=2, p_zero=0.3) == pytest.approx(expected)
