"""Densities that are not smooth bells."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

import likeliest as lk

RANDOM = np.random.default_rng(0)
SIDES = RANDOM.choice([-1, 1], 20_000)
#: Half of it is level, from -1 to 1, and the rest falls off exponentially.
PLATEAU = SIDES * np.where(
    RANDOM.random(20_000) < 0.5, RANDOM.random(20_000), 1 + RANDOM.exponential(size=20_000)
)


@pytest.mark.parametrize(
    ("formula", "kernel"),
    [
        ("-((x - m)/s)**4 - log(2*s) - loggamma(1.25)", lambda d, s: -((d / s) ** 4)),
        ("-((x - m)/s)**20 - log(2*s) - loggamma(1.05)", lambda d, s: -((d / s) ** 20)),
        (
            "-(max(abs(x - m) - 1, 0)/s)**2/2 - log(2 + s*sqrt(2*pi))",
            lambda d, s: -((max(abs(d) - 1, 0) / s) ** 2) / 2,
        ),
        ("-max(abs(x - m) - 1, 0)/s - log(2 + 2*s)", lambda d, s: -max(abs(d) - 1, 0) / s),
    ],
)
def test_one_flat_top_can_be_censored(formula, kernel):
    x, seen = PLATEAU[:40], np.arange(40) % 3 > 0
    fit = lk.fit(f"right(x, observed=seen) ~ density({formula}); s > 0", {"x": x, "seen": seen})

    def loglik(m, s):
        def above(d):
            corners = [each for each in (-1, 1, s) if each > d]
            return integrate.quad(lambda t: math.exp(kernel(t, s)), d, 99, points=corners)[0]

        rows = [kernel(d, s) if k else math.log(above(d)) for d, k in zip(x - m, seen, strict=True)]
        return sum(rows) - len(x) * math.log(2 * above(0))

    m, s = fit.params["m"], fit.params["s"]
    assert fit.loglik == approx(loglik(m, s), abs=1e-6)
    assert all(loglik(m + a, s + b) < fit.loglik for a in (-0.01, 0.01) for b in (-0.01, 0.01))


@pytest.mark.parametrize(
    ("text", "x", "information"),
    [
        ("density(-max(abs(x - m) - 1, 0) - log(4))", PLATEAU, 1 / 2),
        ("density(-max(x - m - 1, m - x - 1, 0) - log(4))", PLATEAU, 1 / 2),
        ("right(x, at=0) ~ density(-max(abs(x - m) - 1, 0) - log(4))", PLATEAU, 1 / 4 + 1 / 8),
        ("right(x, at=0.3) ~ laplace(m, 1)", RANDOM.laplace(size=20_000), 1),
        (
            "density(-abs(log(x) - m) - log(2*x)); x > 0",
            np.exp(RANDOM.laplace(size=20_000)),
            1,
        ),
        (
            "density(-abs(x - m)**3 - log(2) - loggamma(4/3))",
            stats.gennorm.rvs(3, size=20_000, random_state=RANDOM),
            9 * math.gamma(5 / 3) / math.gamma(1 / 3),
        ),
    ],
)
def test_the_error_at_a_corner_is_that_of_the_fisher_information(text, x, information):
    assert lk.fit(text, x).se["m"] == approx((len(x) * information) ** -0.5, rel=0.03)


def test_the_errors_of_a_plateau_by_level():
    data = {"x": PLATEAU[:4000], "g": np.arange(4000) % 2}
    fit = lk.fit("x ~ density(-max(abs(x - m[g]) - 1, 0) - log(4))", data)
    assert list(fit.se.values()) == approx([1000**-0.5] * 2, rel=0.03)
