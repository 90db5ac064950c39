import math

import numpy as np
import pytest
from scipy import optimize, special, stats

from likeliest.data import as_table
from likeliest.errors import ModelError
from likeliest.inference.prediction import by_row
from likeliest.inference.quantities.quantity import compiled
from likeliest.inference.quantities.reading import read
from likeliest.inference.truth import truth
from likeliest.kernel import machine

KUMARASWAMY = "x ~ density(log(a*b) + (a-1)*log(x) + (b-1)*log(1 - x**a)); 0 < x < 1"
DESIGN = {"t": [1, 2, 3], "g": ["New York", "north", "2"]}
REGRESSION = "y ~ exponential(exp(-c*t - b[g]))"
AT = {"c": 0.5, "b[2]": 1, "b[north]": 2, "b[New York]": 3}


def kumaraswamy_moment(k, a, b):
    return b * special.beta(1 + k / a, b)


def mixture_quantile(k, m, w):
    def excess(x):
        return w * special.gammainc(k, x) + (1 - w) * special.gammainc(m, x / 2) - 0.4

    return optimize.brentq(excess, 0, 50, xtol=1e-15)


def jets_by_differences(function, theta, step=2e-4):
    moves = step * np.eye(len(theta))

    def gradient(at):
        return np.array([function(*at + d) - function(*at - d) for d in moves]) / (2 * step)

    hessian = np.array([gradient(theta + d) - gradient(theta - d) for d in moves]) / (2 * step)
    return function(*theta), gradient(theta), hessian


@pytest.mark.parametrize(
    ("model", "at", "text", "reference"),
    [
        (
            "right(t, at=1) ~ truncated(weibull, lower=0.5)",
            {"shape": 2, "scale": 3},
            "quantile(0.1)",
            lambda k, s: stats.weibull_min.ppf(0.1, k, scale=s),
        ),
        (
            "gamma",
            {"shape": 2, "scale": 3},
            "log(quantile(1 - 1/100)/mean()) + sf(scale)*cdf(2)",
            lambda k, s: (
                math.log(stats.gamma.isf(0.01, k) / k)
                + stats.gamma.sf(1, k) * stats.gamma.cdf(2 / s, k)
            ),
        ),
        (
            "gamma",
            {"shape": 2, "scale": 3},
            "cdf(quantile(0.3) + std())",
            lambda k, _: stats.gamma.cdf(stats.gamma.ppf(0.3, k) + k**0.5, k),
        ),
        (
            "student_t",
            {"df": 4, "loc": 1, "scale": 3},
            "quantile(cdf(2)/3)",
            lambda *theta: stats.t.ppf(stats.t.cdf(2, *theta) / 3, *theta),
        ),
        (
            "mixture(gamma(k, 1), gamma(m, 2))",
            {"k": 2, "m": 5, "w": 0.3},
            "quantile(0.4)",
            mixture_quantile,
        ),
        (
            "gompertz",
            {"shape": 2, "rate": 3},
            "mean()",
            lambda k, r: math.exp(r / k) * special.exp1(r / k) / k,
        ),
        (
            KUMARASWAMY,
            {"a": 2, "b": 5},
            "std()",
            lambda a, b: math.sqrt(kumaraswamy_moment(2, a, b) - kumaraswamy_moment(1, a, b) ** 2),
        ),
        (
            "zero_inflated(truncated(poisson, lower=1))",
            {"rate": 2, "p_zero": 0.3},
            "mean()",
            lambda rate, p: (1 - p) * rate / -math.expm1(-rate),
        ),
        (
            "ar1_normal",
            {"mu": 1, "sigma": 2, "rho": 0.5},
            "quantile(0.9)",
            lambda mu, s, rho: stats.norm.ppf(0.9, mu, s / math.sqrt(1 - rho**2)),
        ),
    ],
)
def test_values_and_two_derivatives(model, at, text, reference):
    true = truth(model, at, 1)
    thetas = np.array([true.theta, 1.1 * true.theta])
    for theta, *found in zip(thetas, *compiled(true.model, text).jets(thetas), strict=True):
        expected = jets_by_differences(reference, theta)
        for mine, theirs, tolerance in zip(found, expected, (1e-10, 1e-6, 1e-5), strict=True):
            assert mine == pytest.approx(theirs, rel=tolerance, abs=tolerance)


def test_a_new_expression_compiles_no_search_or_tail(monkeypatch):
    true, sizes, load = truth("inverse_gamma", {"shape": 3, "scale": 2}, 1), [], machine.load

    def measuring(key, names, write_modules):
        sizes.append(len(write_modules()[0]))
        return load(key, names, write_modules)

    monkeypatch.setattr(machine, "load", measuring)
    compiled(true.model, "quantile(0.15)").jets(true.theta[None])
    first, sizes[:] = sum(sizes), []
    compiled(true.model, "quantile(0.95)/quantile(0.45) - sf(3)").jets(true.theta[None])
    assert sum(sizes) < first / 3


def test_a_long_predictor():
    x = np.linspace(-1, 2.2, 7)
    given = {f"x{k}": each for k, each in enumerate(x)}
    model = "y ~ weibull(k, exp(a + " + " + ".join(f"b{k}*x{k}" for k in range(7)) + "))"
    at = {"k": 2, "a": 0.3} | {f"b{k}": 0.1 * k - 0.2 for k in range(7)}
    true = truth(model, at, design={name: [each] for name, each in given.items()})

    def reference(k, a, *b):
        return b[1] * stats.weibull_min.sf(2, k, scale=math.exp(a + x @ b))

    found = compiled(true.model, "b1*sf(2)", given).jets(true.theta[None])
    for (mine,), theirs in zip(found, jets_by_differences(reference, true.theta), strict=True):
        assert mine == pytest.approx(theirs, abs=1e-5)


def test_levels_and_covariates():
    true = truth(REGRESSION, AT, design=DESIGN)

    def value(text, **given):
        return compiled(true.model, text, given).at(true.theta)[0]

    assert value("b[New York] - b[2] + 10*b[north]") == 22
    assert value("mean()", t=4, g=2) == pytest.approx(math.exp(3))
    assert value("b[g] + c*t", t=4, g="north") == 4
    used = compiled(true.model, "mean()", {"t": 4, "g": "north"}).used
    assert {true.model.names[k] for k in used} == {"c", "b[north]"}


def test_by_row_agrees_with_given():
    true, text = truth(REGRESSION, AT, design=DESIGN), "quantile(0.2) + b[north]"
    values, slopes, positions = by_row(read(true.model, text), true.theta, as_table(DESIGN))
    gradients = [np.bincount(*row, len(true.theta)) for row in zip(positions, slopes, strict=True)]
    for t, g, *found in zip(*DESIGN.values(), values, gradients, strict=True):
        value, gradient = compiled(true.model, text, {"t": t, "g": g}).at(true.theta)
        assert found[0] == pytest.approx(value) and found[1] == pytest.approx(gradient)


@pytest.mark.parametrize(
    ("text", "given", "message"),
    [
        ("cc", None, "`cc` is not a parameter.*`c`"),
        ("b[nort]", None, r"Did you mean `b\[north\]`"),
        ("mean()", {"t": 1}, "depends on `g`"),
        ("mean()", {"t": 1, "g": "east"}, "one of"),
        ("mean()", {"t": "hot", "g": 2}, "finite number"),
        ("c", {"T": 1}, "not a covariate"),
        ("quantile(95)", None, "between 0 and 1"),
        ("quantile(0)", None, "between 0 and 1"),
        ("mean", None, "Did you mean"),
        ("log(-c)", None, "does not exist"),
    ],
)
def test_bad_quantities_are_explained(text, given, message):
    true = truth(REGRESSION, AT, design=DESIGN)
    with pytest.raises(ModelError, match=message):
        compiled(true.model, text, given).at(true.theta)


@pytest.mark.parametrize(
    ("model", "at", "text"),
    [
        ("cauchy", {"loc": 0, "scale": 1}, "mean()"),
        ("student_t", {"df": 2, "loc": 0, "scale": 1}, "std()"),
        ("density(-log(pi*(1 + (x - m)**2)))", {"m": 1}, "mean()"),
    ],
)
def test_a_moment_that_does_not_exist(model, at, text):
    true = truth(model, at, 1)
    with pytest.raises(ModelError, match=r"does not exist.*too heavy"):
        compiled(true.model, text).at(true.theta)


def test_the_mean_of_a_density_with_a_kink():
    true = truth(
        "y ~ density(log(where(y < m*t, y/(m*t), (2 - y)/(2 - m*t)))); 0 < y < 2",
        {"m": 0.3},
        design={"t": [1]},
    )
    value, gradient = compiled(true.model, "mean()", {"t": 2}).at(true.theta)
    assert value == pytest.approx(2.6 / 3, rel=1e-6) and gradient == pytest.approx(
        [2 / 3], rel=2e-3
    )


def test_a_cdf_that_would_miss_a_peak_is_refused():
    model = "density(log(exp(-(x - m)**2/2) + exp(-(x + m)**2/2)) - log(2*sqrt(2*pi)))"
    quantity = compiled(truth(model, {"m": 2}, 1).model, "cdf(m - 1)")
    expected = (stats.norm.cdf(-1) + stats.norm.cdf(3)) / 2
    assert quantity.at(np.array([2.0]))[0] == pytest.approx(expected)
    with pytest.raises(ModelError, match="several peaks"):
        quantity.at(np.array([30.0]))
