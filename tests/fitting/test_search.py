"""Likelihoods with several maxima, where the nearest one is not the highest."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import likeliest as lk

T = np.arange(40.0)


@pytest.mark.parametrize("seed", range(4))
def test_a_small_far_cluster_in_a_long_sample(seed):
    rng = np.random.default_rng(seed)
    x = rng.permutation(rng.normal(np.repeat([0, 4, 40], [3000, 3000, 5])))
    fit = lk.fit("mixture(normal, normal, normal)", x)
    assert [fit.params[f"mu{k}"] for k in "123"] == approx([0, 4, 40], abs=1.5)


@pytest.mark.parametrize(("family", "size"), [("student_t", 200), ("cauchy", 40), ("cauchy", 8000)])
def test_heavy_tails_ignore_outliers_with_leverage(family, size):
    text = f"y ~ {family}(loc=a + b*x)"
    for seed in range(4):
        rng, astray = np.random.default_rng(seed), np.arange(size) % 5 == 0
        x = np.where(astray, rng.normal(8, 0.5, size), rng.normal(size=size))
        data = {"x": x, "y": np.where(astray, -5, 1 + 2 * x) + rng.normal(0, 0.3, size)}
        guided = lk.fit(text, data, start={"a": 1, "b": 2, "scale": 0.3})
        assert lk.fit(text, data).loglik >= guided.loglik - 1e-6


def test_no_start_of_the_gev_is_skipped_that_leads_higher():
    rng, shape = np.random.default_rng(0), (600, 100)
    tight = rng.normal(0, 10 ** rng.uniform(-2.5, 0, (600, 1)), shape)
    x = np.where(rng.random(shape) < rng.random((600, 1)), tight, rng.normal(4, 1, shape))
    fits = lk.fit_many("gev", x)
    every_start = lk.fit_many("gev; scale > 0", x)  # a bound turns the shortcut off
    np.testing.assert_allclose(fits.loglik, every_start.loglik, atol=1e-7)


@pytest.mark.parametrize("size", [50, 6000])
def test_the_slope_of_an_angle_is_a_frequency(size):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 20, size)
    fit = lk.fit("y ~ von_mises(a + b*x)", {"x": x, "y": rng.vonmises(1.3 * x, 8)})
    assert fit.params["b"] == approx(1.3, abs=0.05)


@pytest.mark.parametrize(
    ("text", "y", "expected"),
    [
        (
            "y ~ poisson(where(t > k, b, a)); a > 0",
            [0] * 15 + [5] * 25,
            {"k": 14.5, "a": 0, "b": 5},
        ),
        (
            "y ~ student_t(loc=a + b*(t > k))",
            np.tile([-1, -0.5, 0.5, 1], 10) + 5 * (T > 19),
            {"k": 19.5, "df": np.inf},
        ),
        (
            "y ~ normal(a + b*(t - k > 0)); b < 3",
            np.tile([-1, 1], 20) + 5 * (T > 19),
            {"k": 19.5, "b": 3},
        ),
    ],
)
def test_a_change_point_whose_best_place_is_a_boundary(text, y, expected):
    fit = lk.fit(text, {"y": y, "t": T})
    assert fit.status == "boundary"
    assert {name: fit.params[name] for name in expected} == approx(expected)


def test_a_change_point_that_separates_has_no_maximum():
    with pytest.raises(lk.FitError, match="separation"):
        lk.fit("y ~ bernoulli(expit(a + b*(t > k)))", {"y": [0] * 15 + [1, 0, 1, 1, 1] * 5, "t": T})


def test_no_level_is_held_if_the_factor_also_acts_alone():
    g = np.repeat([0, 1, 2], 30)
    y = np.random.default_rng(0).normal(3, np.exp(2 + 0.3 * g))
    assert lk.fit("y ~ normal(a + b[g], exp(b[g]))", {"y": y, "g": g}).fixed == ()


@pytest.mark.parametrize("family", ["gamma(k, m*{0})", "gev(m*{0}, s*{0})"])
def test_an_exponential_trend_in_calendar_years(family):
    year = np.arange(1950.0, 2020)
    data = {
        "year": year,
        "y": np.random.default_rng(0).gumbel(3000, 600, 70) * np.exp(0.004 * (year - 1985)),
    }
    raw, centred = (
        lk.fit("y ~ " + family.format(f"exp(b*{t})"), data) for t in ("year", "(year - 1985)")
    )
    assert (raw.loglik, raw.params["b"]) == approx((centred.loglik, centred.params["b"]), rel=1e-6)


def test_a_complex_mean_for_each_level():
    z = np.exp(1j * T)
    fit = lk.fit("z ~ complex_normal(a[g] + 1j*b[g])", {"z": z, "g": T % 2})
    assert complex(fit.params["a[1]"], fit.params["b[1]"]) == approx(z[1::2].mean())


@pytest.mark.parametrize(
    ("text", "truth"),
    [("negative_binomial", {"mu": 4, "size": 2}), ("pareto", {"shape": 2, "scale": 1}),
     ("uniform", {"low": 1, "high": 5}), ("burr", {"c": 2, "k": 0.5, "scale": 3})],
)  # fmt: skip
def test_the_shortcuts_of_a_long_sample_change_nothing(text, truth):
    x, limit = (lk.simulate(text, truth, 7000, seed=seed) for seed in (0, 1))
    data = {"x": np.minimum(x, limit + 1), "seen": x <= limit + 1, "count": np.arange(7000) % 3}
    model = f"right(x, observed=seen) ~ {text}"
    fit = lk.fit(model, data, weights="count")
    twice = lk.fit_many(model, {name: [each, each] for name, each in data.items()}, weights="count")
    assert fit.params == approx(twice[0].params, rel=1e-8)
    assert fit.se == approx(twice[0].se, rel=1e-5, nan_ok=True)
    assert fit.loglik == approx(twice[0].loglik, rel=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_a_hinge_is_at_its_best_place(seed):
    t = T[:30]
    y = 0.25 * np.maximum(t - 15, 0) + np.random.default_rng(seed).normal(size=30)
    fit = lk.fit("y ~ normal(a + b*max(t - c, 0)); 2 < c < 27", {"y": y, "t": t})
    bent = (np.maximum(t - c, 0) for c in np.arange(2, 27, 0.05))
    least = min(np.polyfit(x, y, 1, full=True)[1][0] for x in bent)
    assert 30 * fit.params["sigma"] ** 2 <= least + 1e-8


def test_one_parameter_that_sets_both_ends():
    assert lk.fit("uniform(a, 2*a)", np.linspace(1.01, 1.99, 9)).params["a"] == approx(0.995)


def test_a_bound_on_the_shape_tames_a_threshold():
    x = 3 + np.random.default_rng(0).weibull(0.7, 50)
    fit = lk.fit("weibull3; shape > 1", x)
    assert fit.status == "boundary"
    assert fit.params == approx({"shape": 1, "scale": x.mean() - x.min(), "loc": x.min()})
    with pytest.raises(lk.FitError, match="threshold"):
        lk.fit("weibull3", x, fixed={"shape": 0.5})


def test_no_extra_zeros_through_a_link():
    counts = [2, 3, 3, 4] * 10
    fit = lk.fit("zero_inflated(negative_binomial, p_zero=expit(z))", counts)
    assert fit.params == approx({"mu": 3, "size": np.inf, "z": -np.inf})


def test_a_limit_models_own_estimate_is_in_the_message():
    assert "p is 0.3" in lk.fit("beta_binomial(10)", [2, 3, 3, 4] * 10).message


def sum_of_means(params, x):
    return stats.norm.logpdf(x, params["m"] + params["k"], 2)


@pytest.mark.parametrize(
    ("model", "data", "cause"),
    [
        ("beta_binomial(1)", [0, 1, 1] * 10, "identifiable"),
        (lk.Likelihood(sum_of_means, {"m": 0, "k": 0}), np.sin(T), "flat"),
        (lk.Likelihood(lambda p, x: -abs(x - p["m"]), {"m": 0}), np.sin(T[1:]), "corner"),
        ("mixture(normal, uniform)", np.append(np.sin(T), T + 10), "end of a component"),
        ("y ~ normal(m[g], s[g])", {"y": [1, 2, 4, 3], "g": [0, 0, 0, 1]}, "too few rows"),
        ("interval(a, b) ~ normal", {"a": [0, 0.5, 0.2], "b": [1, 1.5, 2]}, "share a point"),
        ("y ~ poisson(a + b*t)", {"y": [0, 0, 1, 4, 7], "t": T[:5]}, "argument's range"),
        ("y ~ normal(a*(t > j) + b*(t > k))", {"y": np.sin(T), "t": T}, "one change point"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_verified_is_refused(model, data, cause):
    with pytest.raises(lk.FitError, match=cause):
        lk.fit(model, data)


def test_a_value_beyond_a_fixed_end_is_named():
    with pytest.raises(lk.DataError, match="row 2"):
        lk.fit("uniform", [2, -1, 3], fixed={"low": 0})


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_long_laplace_sample_has_its_closed_form(offset, weighted):
    rng = np.random.default_rng(0)
    x, counts = offset + rng.laplace(size=8001), rng.integers(1, 4 if weighted else 2, 8001)
    fit, every = lk.fit("laplace", x, weights=counts if weighted else None), x.repeat(counts)
    n, scale = len(every), abs(every - np.median(every)).mean()
    assert fit.params == pytest.approx({"loc": np.median(every), "scale": scale}, rel=1e-12)
    assert fit.se == pytest.approx({"loc": scale / n**0.5, "scale": scale / n**0.5}, rel=1e-6)
    assert fit.loglik == pytest.approx(-n * (np.log(2 * scale) + 1), rel=1e-12)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (1, 0, 2)])
@pytest.mark.parametrize("heights", [(1, 5, 6), (9, 1, 1), (0.1, 0.1, 30)])
def test_like_terms_of_a_curve_keep_the_order_of_their_starts(order, heights):
    t, rates = np.linspace(0, 3, 200), np.array([0.5, 3, 12])
    y = np.exp(-np.outer(t, rates)) @ [1, 2, 3] + np.random.default_rng(0).normal(0, 1e-4, 200)
    start = {f"k{j}": (0.3, 5.5, 7.6)[k] for j, k in enumerate(order)}
    start |= {f"a{j}": height for j, height in enumerate(heights)}
    model = "y ~ normal(a0*exp(-k0*t) + a1*exp(-k1*t) + a2*exp(-k2*t), sigma)"
    fit = lk.fit(model, {"t": t, "y": y}, start=start)
    assert [fit.params[f"k{j}"] for j in range(3)] == pytest.approx(rates[list(order)], rel=0.01)
    assert [fit.params[f"a{j}"] for j in range(3)] == pytest.approx(np.add(order, 1), rel=0.01)


def test_a_term_that_also_sets_the_noise_is_not_exchanged():
    t = np.linspace(0, 10, 300)
    fast = 3 * np.exp(-2 * t)
    y = np.random.default_rng(0).normal(fast + np.exp(-0.2 * t), 0.02 + fast)
    model = "y ~ normal(A*exp(-k*t) + B*exp(-q*t), s + A*exp(-k*t))"
    fit = lk.fit(model, {"t": t, "y": y}, start={"k": 0.3, "q": 1})
    assert (fit.params["k"], fit.params["q"]) == pytest.approx((2, 0.2), rel=0.1)


def test_a_component_stays_with_the_start_of_its_mean_when_the_widths_are_alike():
    x = np.random.default_rng(0).normal(size=300)
    model, data = "mixture(normal(m1, s1), normal(m2, s2))", np.r_[1.01 * x, 8 + x]
    fit = lk.fit(model, data, start={"m1": 0, "s1": 0.5, "m2": 8, "s2": 2})
    assert (fit.params["m1"], fit.params["m2"]) == pytest.approx((0, 8), abs=0.2)


@pytest.mark.parametrize("seed", range(8))
def test_a_decay_to_a_level_needs_no_start(seed):
    rng, t = np.random.default_rng(seed), np.linspace(0, 10, 60)
    y = 3 * np.exp(-rng.choice([-0.2, 0.05, 0.7, 4]) * t) + 1 + rng.normal(0, 0.1, 60)
    fit = lk.fit("y ~ normal(a*exp(-k*t) + c, sigma)", {"t": t, "y": y})
    designs = (np.c_[np.exp(-k * t), np.ones(60)] for k in np.linspace(-1, 8, 4000))
    least = min(np.linalg.lstsq(design, y)[1].item() for design in designs)
    assert 60 * fit.params["sigma"] ** 2 == pytest.approx(least, rel=0.01)
    assert 60 * fit.params["sigma"] ** 2 <= least
