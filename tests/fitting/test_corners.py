"""Maxima at the corners of a likelihood, in samples long enough to leave most rows out."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

import likeliest as lk

NOISES = {
    "laplace": lambda rng, n: rng.laplace(size=n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "skewed": lambda rng, n: rng.exponential(size=n) ** 2,
    "a gap at the median": lambda rng, n: rng.normal(rng.choice([-3, 3], n), 0.5),
    "ties": lambda rng, n: rng.laplace(size=n).round(),
}


def least_deviations(design, y, weights):
    """The least weighted sum of distances, from the dual linear program."""
    limits = np.c_[-weights, weights]
    return -optimize.linprog(-y, A_eq=design.T, b_eq=np.zeros(design.shape[1]), bounds=limits).fun


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("size", [31, 2500, 6001])
@pytest.mark.parametrize(
    ("model", "levels"),
    [
        ("y ~ laplace(a + b*t, s)", 1),
        ("y ~ laplace(a[g] + b*t, s)", 3),
        ("y ~ density(-abs(y - a - b*t)/s - log(2*s)); s > 0", 1),
    ],
)
def test_a_regression_has_the_height_of_the_linear_program(model, levels, size, noise):
    rng = np.random.default_rng(size)
    t, g, weights = rng.standard_t(3, size), np.arange(size) % levels, rng.integers(4, size=size)
    y = 1 + 50 * t + NOISES[noise](rng, size)
    fit = lk.fit(model, {"t": t, "g": g, "y": y}, weights=weights)
    scale = least_deviations(np.c_[np.eye(levels)[g], t], y, weights) / fit.n
    assert fit.loglik == approx(-fit.n * (np.log(2 * scale) + 1), abs=2e-7)
    assert fit.params["s"] == approx(scale, rel=3e-7)


def test_a_bound_on_a_slope_leaves_a_median():
    rng = np.random.default_rng(0)
    t = rng.normal(size=6001)
    y = 2 * t + rng.laplace(size=6001)
    fit = lk.fit("y ~ laplace(a + b*t); b < 1.5", {"t": t, "y": y})
    assert (fit.status, fit.params["b"]) == ("boundary", 1.5)
    assert fit.params["a"] == approx(np.median(y - 1.5 * t), abs=1e-9)


@pytest.mark.parametrize("size", [3001, 20_001, 250_001])
def test_censoring_above_the_median_has_a_closed_form(size):
    x = np.random.default_rng(size).laplace(2, 3, size)
    fit, median, seen = lk.fit("right(x, at=4) ~ laplace", x), np.median(x), x < 4
    scale = abs(np.minimum(x, 4) - median).sum() / seen.sum()
    assert fit.params == approx({"loc": median, "scale": scale}, rel=2e-7)
    assert fit.se == approx({"loc": scale / size**0.5, "scale": scale / sum(seen) ** 0.5}, rel=1e-3)
    peer = stats.laplace(median, scale)
    assert fit.loglik == approx(peer.logpdf(x[seen]).sum() + sum(~seen) * peer.logsf(4), abs=1e-7)


POWER = "density(log(p/(2*s)) - loggamma(1/p) - (abs(x - m)/s)**p); s > 0; p > 0"
LOPSIDED = "density(-max((x - m)/a, (m - x)/b) - log(a + b)); a > 0; b > 0"


@pytest.mark.parametrize(
    ("model", "truth"),
    [
        ("right(x, at=0.5) ~ laplace", {"loc": 0, "scale": 1}),
        ("left(x, at=-0.3) ~ laplace", {"loc": 0, "scale": 1}),
        ("right(x, at=-0.5) ~ laplace", {"loc": 0, "scale": 1}),
        ("mixture(laplace(a, 1), laplace(b, 0.5), weights=[0.7, 0.3])", {"a": 0, "b": 3}),
        (f"x ~ {POWER}", {"m": 0, "s": 1, "p": 2}),
        (f"x ~ {LOPSIDED}", {"m": 0, "a": 2, "b": 0.5}),
        ("x ~ density(-abs(log(x) - m)/s - log(2*s*x)); s > 0; x > 0", {"m": 1, "s": 1}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_at_a_corner_approach_the_bound(model, truth):
    fit = lk.fit(model, lk.simulate(model, truth, 20_000, seed=0))
    bound = lk.crlb(model, fit.params, n=20_000)
    assert fit.se == approx({name: value**0.5 for name, value in bound.var.items()}, rel=0.07)


def test_limits_that_vary_by_row_give_errors_that_match_the_scatter():
    x, limit = np.random.default_rng(0).laplace([[[0]], [[0.7]]], 1, (2, 1000, 1000))
    data = {"x": np.minimum(x, limit), "seen": x < limit}
    fits = lk.fit_many("right(x, observed=seen) ~ laplace", data)
    assert fits.se["loc"].mean() == approx(fits.params["loc"].std(), rel=0.07)


def test_a_lopsided_density_with_known_sides_is_highest_at_a_quantile():
    x = np.random.default_rng(0).normal(size=101)
    fit = lk.fit(f"x ~ {LOPSIDED}", x, fixed={"a": 3, "b": 1})
    assert fit.params["m"] == approx(np.sort(x)[25], abs=1e-9)


@pytest.mark.parametrize("size", [15, 100, 3000])
@pytest.mark.parametrize("digits", [0, 9])
def test_a_regression_has_the_expected_information_even_with_ties(size, digits):
    rng = np.random.default_rng(1)
    u = rng.normal(size=size).round(digits)
    y = (u + 0.3 + rng.laplace(size=size)).round(digits)
    fit = lk.fit("y ~ laplace(a + b*u, s)", {"u": u, "y": y})
    information = [[size, u.sum(), 0], [u.sum(), u @ u, 0], [0, 0, size]]
    assert fit.cov == approx(fit.params["s"] ** 2 * np.linalg.inv(information), rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("size", [150, 1500, 9000])
@pytest.mark.parametrize(("step", "lower"), [(1, -0.5), (0.5, -0.6), (0.2, -0.3), (0.05, -0.31)])
def test_a_truncated_corner_is_at_the_best_of_the_rounded_values(size, step, lower):
    x = step * np.random.default_rng(size).laplace(0, 1 / step, size).round()
    values, counts = np.unique(x[x > lower], return_counts=True)

    def depth(scale, loc):
        kept = 1 - np.exp((lower - loc) / scale) / 2
        return counts @ (abs(values - loc) / scale + np.log(2 * scale * kept))

    least = min(optimize.minimize_scalar(depth, bounds=(0.1, 9), args=(v,)).fun for v in values)
    fit = lk.fit(f"truncated(laplace, lower={lower})", x[x > lower])
    assert fit.loglik == approx(-least, abs=1e-5)


@pytest.mark.parametrize("size", [300, 1500, 2500])
@pytest.mark.parametrize("digits", [1, 9])
def test_a_component_with_a_corner_keeps_its_rows(size, digits):
    rng = np.random.default_rng(size)
    x = rng.laplace(4 * (rng.random(size) < 0.4)).round(digits)

    def depth(theta):
        a, s, b, u, p = theta
        return -np.log(p * stats.laplace.pdf(x, a, s) + (1 - p) * stats.norm.pdf(x, b, u)).sum()

    peer = optimize.minimize(depth, [0, 1, 4, 1.3, 0.6], method="Nelder-Mead")
    assert lk.fit("mixture(laplace, normal)", x).loglik > -peer.fun - 1e-3


def test_errors_when_nearly_all_rows_lie_on_the_line():
    rng = np.random.default_rng(1)
    u = rng.uniform(0, 10, 5000)
    y = 1e6 + 2 * u + rng.laplace(size=5000) * (rng.random(5000) < 0.005)
    fit = lk.fit("y ~ laplace(a + b*u, s)", {"u": u, "y": y})
    assert fit.se["b"] == approx(fit.params["s"] / u.std() / 5000**0.5, rel=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_a_weak_hinge_is_the_best_across_the_range(seed):
    rng = np.random.default_rng(seed)
    t = rng.uniform(0, 10, 700)
    y = 0.1 * np.maximum(t - 4, 0) + rng.laplace(size=700)
    designs = (np.column_stack([t**0, np.maximum(t - k, 0)]) for k in np.linspace(0.5, 9.5, 400))
    least = min(np.linalg.lstsq(design, y)[1][0] for design in designs)
    fit = lk.fit("y ~ normal(a + b*max(t - k, 0), s)", {"t": t, "y": y})
    assert 700 * fit.params["s"] ** 2 <= least * (1 + 1e-6)
