import math

import numpy as np
import pytest
from families.bench import every_family, typical
from scipy import stats

from likeliest.errors import DataError, Error, ModelError
from likeliest.families import FAMILIES
from likeliest.inference.quantities.quantity import compiled
from likeliest.inference.simulate import simulate
from likeliest.inference.truth import truth

NORMAL = {"mu": 1, "sigma": 2}
KUMARASWAMY = "x ~ density(log(a*b) + (a-1)*log(x) + (b-1)*log(1 - x**a)); 0 < x < 1"


def follows(sample, cdf):
    """Whether the empirical CDF is within the 99.99% band of Dvoretzky, Kiefer and Wolfowitz."""
    points = np.quantile(sample, np.linspace(0.01, 0.99, 25), method="lower")
    found = np.searchsorted(np.sort(sample), points, "right") / len(sample)
    return abs(found - cdf(points)).max() < 2.3 / math.sqrt(len(sample))


def written_out(name):
    at = dict(zip(FAMILIES[name].domains, typical(name, 1)[0], strict=True))
    return (f"{name}(n={at.pop('n')})" if "n" in at else name), at


@every_family
def test_every_family_follows_its_cdf(name):
    text, at = written_out(name)
    true = truth(text, at, 1)

    def cdf(points):
        return [compiled(true.model, f"cdf({x})").values(true.theta[None])[0] for x in points[::6]]

    x = simulate(text, at, 20_000, seed=1)
    points = np.quantile(x, np.linspace(0.01, 0.99, 25), method="lower")
    assert cdf(points) == pytest.approx([(x <= each).mean() for each in points[::6]], abs=0.016)


@pytest.mark.parametrize(
    ("model", "at", "cdf"),
    [
        ("truncated(normal, lower=0, upper=4)", NORMAL, stats.truncnorm(-0.5, 1.5, 1, 2).cdf),
        ("truncated(normal, lower=81)", NORMAL, stats.truncnorm(40, np.inf, 1, 2).cdf),
        (
            "truncated(poisson, lower=1)",
            {"rate": 0.05},
            lambda k: 1 - stats.poisson.sf(k, 0.05) / -math.expm1(-0.05),
        ),
        (
            "zero_inflated(truncated(poisson, lower=1))",
            {"rate": 2, "p_zero": 0.3},
            lambda k: 1 - 0.7 * stats.poisson.sf(k, 2) / -math.expm1(-2),
        ),
        (
            "mixture(normal, exponential, weights=[0.3, 0.7])",
            NORMAL | {"rate": 3},
            lambda x: 0.3 * stats.norm.cdf(x, 1, 2) + 0.7 * stats.expon.cdf(3 * x),
        ),
        (KUMARASWAMY, {"a": 2, "b": 0.5}, lambda x: 1 - (1 - x**2) ** 0.5),
        (
            "density(-((x - 3*m)/s)**2/2 - log(s*sqrt(2*pi)))",
            {"m": 1e6, "s": 1e-3},
            stats.norm(3e6, 1e-3).cdf,
        ),
        (
            "density(log(exp(-(x - m)**2/2) + exp(-(x + m)**2/2)) - log(2*sqrt(2*pi)))",
            {"m": 100},
            lambda x: (stats.norm.cdf(x - 100) + stats.norm.cdf(x + 100)) / 2,
        ),
        (
            "truncated(density(-log(pi*(1 + x**2))), lower=3)",
            {},
            lambda x: 1 - stats.cauchy.sf(x) / stats.cauchy.sf(3),
        ),
        ("mass(x*log(m) - m - loggamma(x + 1))", {"m": 3e6}, stats.poisson(3e6).cdf),
        ("mass(log(6/pi**2) - 2*log(x)); x >= 1", {}, stats.zipf(2).cdf),
        ("log(y) ~ normal", NORMAL, stats.lognorm(2, scale=math.e).cdf),
        ("(300 - flow)/2 ~ normal", NORMAL, stats.norm(298, 4).cdf),
    ],
)
def test_the_whole_language_is_drawn_correctly(model, at, cdf):
    assert follows(simulate(model, at, 20_000, seed=2), cdf)


def test_each_row_has_its_own_distribution():
    design = {"entry": [0, 1, 30], "g": ["a", "b", "b"], "unused": [1, 2, 3]}
    model = "y ~ truncated(mixture(exponential(exp(c + b[g])), exponential(exp(c + b[g]))), entry)"
    at = {"c": 0, "b[b]": math.log(3), "w": 0.5}
    data = simulate(model, at, design=design, replications=5000, seed=0)
    assert set(data) == {"y", "g", "entry"} and list(data["g"]) == design["g"]
    for y, entry, rate in zip(data["y"].T, design["entry"], [1, 3, 3], strict=True):
        assert follows(y, stats.expon(entry, 1 / rate).cdf)


def test_a_density_with_covariates():
    model = "y ~ density(log(r*t) - r*t*y); y > 0"
    data = simulate(model, {"r": 2}, design={"t": [1, 50, 1]}, replications=5000, seed=0)
    assert all(follows(y, stats.expon.cdf) for y in (data["y"] * 2 * data["t"]).T)


def test_a_series_is_stationary_from_its_first_row():
    y = simulate("ar1_normal", NORMAL | {"rho": 0.8}, 6, replications=100_000, seed=0)
    lags = abs(np.subtract.outer(range(6), range(6)))
    assert np.cov(y.T) == pytest.approx(4 / 0.36 * 0.8**lags, abs=0.2)


def test_complex_noise_is_circular():
    t = np.arange(50_000)
    at = {"A": 2, "f": 0.1, "sigma": 3}
    data = simulate("z ~ complex_normal(A*exp(2j*pi*f*t), sigma)", at, design={"t": t}, seed=0)
    noise = data["z"] - 2 * np.exp(0.2j * np.pi * t)
    assert np.mean(abs(noise) ** 2) == pytest.approx(9, abs=0.2)
    assert abs(np.mean(noise**2)) < 0.25 and abs(noise.mean()) < 0.06


def test_censored_values_sit_at_their_limit():
    plain = simulate("normal", NORMAL, 100, seed=3)
    assert (simulate("right(x, at=2) ~ normal", NORMAL, 100, seed=3) == plain.clip(max=2)).all()
    limits = np.linspace(-1, 1, 100)
    data = simulate("left(x, at=lod) ~ normal", NORMAL, design={"lod": limits}, seed=3)
    assert (data["x"] == plain.clip(min=limits)).all()


def test_a_seed_gives_the_same_data_on_any_threads():
    one, two = (simulate("normal", NORMAL, 500, None, 400, seed=7, threads=k) for k in (1, 2))
    assert one.shape == (400, 500) and (one == two).all()
    assert len(np.unique(one)) == one.size


def test_underflow_does_not_leave_the_support():
    assert simulate("gamma", {"shape": 0.005, "scale": 1}, 5000, seed=0).min() > 0
    x = simulate("beta", {"a": 0.01, "b": 0.01}, 5000, seed=0)
    assert x.min() > 0 and x.max() < 1


@pytest.mark.parametrize(
    ("model", "at", "options", "kind", "message"),
    [
        ("normal", {"mu": 0}, {"n": 5}, ModelError, "needs a value for `sigma`"),
        ("normal", NORMAL | {"sigm": 1}, {"n": 5}, ModelError, "Did you mean `sigma`"),
        ("normal", {"mu": 0, "sigma": -1}, {"n": 5}, ModelError, "`sigma` = -1.*above 0"),
        ("normal", {"mu": math.nan, "sigma": 1}, {"n": 5}, ModelError, "finite"),
        ("normal", {"mu": "1", "sigma": 1}, {"n": 5}, ModelError, "a number"),
        ("normal", NORMAL, {}, Error, "sample size"),
        ("normal", NORMAL, {"n": 2.5}, Error, "whole number"),
        ("normal", NORMAL, {"n": 0}, Error, "whole number"),
        ("normal", NORMAL, {"n": 10**12}, Error, "limit"),
        ("normal", NORMAL, {"n": 5, "seed": -1}, Error, "`seed`"),
        ("uniform", {"low": 2, "high": 1}, {"n": 5}, ModelError, "not below the highest"),
        ("y ~ poisson(b*t)", {"b": 1}, {"n": 3, "design": {"t": [1, 2]}}, DataError, "2 rows"),
        ("y ~ poisson(b*t)", {"b": 1}, {"design": {"t": [1, -2]}}, ModelError, "-2 in row 2"),
        ("y ~ poisson(b*t)", {"b": 1}, {"design": {"t": [1, None]}}, DataError, "`t` is missing"),
        ("y ~ poisson(b*t)", {"b": 1}, {"n": 3}, ModelError, "`t`.*`design`"),
        ("right(y, at=end) ~ normal", NORMAL, {"n": 3}, DataError, "`end`.*`design`"),
        ("right(y, observed=d) ~ normal", NORMAL, {"n": 3}, ModelError, "known limit"),
        ("abs(y) ~ normal", NORMAL, {"n": 3}, ModelError, "cannot be solved for `y`"),
        ("y - z ~ normal", NORMAL, {"n": 3}, ModelError, "just one column"),
        ("density(-x**2)", {}, {"n": 3}, ModelError, "integrates to 1.77245"),
    ],
)
def test_bad_requests_are_explained(model, at, options, kind, message):
    with pytest.raises(kind, match=message):
        simulate(model, at, **options)


def test_a_call_is_not_affected_by_earlier_ones():
    at = {"mu": 1, "sigma": 2}
    first = simulate("normal", at, 5, seed=0)
    first += 10
    at["mu"] = 11
    assert simulate("normal", at, 5, seed=0) == pytest.approx(first)
    assert simulate("normal", NORMAL, 5, seed=0) == pytest.approx(first - 10)
