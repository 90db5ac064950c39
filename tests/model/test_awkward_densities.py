"""Written densities that are not smooth bells."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy import integrate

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
