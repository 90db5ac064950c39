"""How often `gof` rejects a true model, and how often the bootstrap interval covers the truth.

python benchmarks/calibration.py [gof|bootstrap] [--samples 2000] [--replications 199]
"""

import argparse
import math
import time

import numpy as np

import likeliest as lk

LEVEL = 0.05
CENSORED = "right(t, observed=failed) ~ weibull"


def weibull(rng, n):
    return 10 * rng.weibull(1.5, n)


def censored(rng, n):
    """About 30% of the lifetimes are cut short, at random times."""
    life, limit = weibull(rng, n), rng.uniform(0, 30, n)
    return {"t": np.minimum(life, limit), "failed": life < limit}


def binned(rng, n):
    lower = 3 * np.floor(weibull(rng, n) / 3)
    return {"lower": lower, "upper": lower + 3}


def regression(draw):
    def sample(rng, n):
        x = np.linspace(-1, 1, n)
        return {"x": x, "y": draw(rng, 1 + x)}

    return sample


#: Each has a title, a model, and a sampler that does not use likeliest.
NULLS = [
    ("Weibull", "weibull", weibull),
    ("Weibull, 30% censored", CENSORED, censored),
    ("Weibull in bins", "interval(lower, upper) ~ weibull", binned),
    ("normal regression", "y ~ normal(a + b*x, s)", regression(lambda rng, m: rng.normal(m))),
    ("Poisson", "poisson", lambda rng, n: rng.poisson(3, n)),
    (
        "Poisson regression",
        "y ~ poisson(exp(a + b*x))",
        regression(lambda rng, m: rng.poisson(np.exp(m))),
    ),
]
#: The same, with a size, a quantity and its true value.
TARGETS = [
    ("normal", "normal", lambda rng, n: rng.normal(1, 2, n), 10, "mu", 1),
    ("normal", "normal", lambda rng, n: rng.normal(1, 2, n), 10, "sigma**2", 4),
    ("Weibull, 30% censored", CENSORED, censored, 20, "quantile(0.1)", 10 * 0.10536052 ** (2 / 3)),
    ("Weibull", "weibull", weibull, 20, "sf(20)", math.exp(-(2**1.5))),
    ("Poisson", "poisson", lambda rng, n: rng.poisson(2, n), 10, "rate", 2),
    ("uniform", "uniform", lambda rng, n: rng.uniform(1, 3, n), 10, "high", 3),
    ("Pareto", "pareto", lambda rng, n: 2 * (1 + rng.pareto(3, n)), 10, "scale", 2),
]


def share(title, trial, samples):
    began, rng = time.perf_counter(), np.random.default_rng(2026)
    found = np.mean([trial(rng, seed) for seed in range(samples)])
    error = math.sqrt(found * (1 - found) / samples)
    print(f"{title:56}{found:6.1%} ± {error:.1%}  {time.perf_counter() - began:4.0f} s", flush=True)


def sizes(samples, replications):
    print(f"Share of {samples:,} true models that gof rejects at {LEVEL:.0%}, with n = 200")
    for title, model, draw in NULLS:

        def rejects(rng, seed, model=model, draw=draw):
            return lk.fit(model, draw(rng, 200)).gof(replications, seed).pvalue <= LEVEL

        share(title, rejects, samples)


def coverages(samples, replications):
    print(f"Share of {samples:,} bootstrap intervals at {1 - LEVEL:.0%} that hold the truth")
    for title, model, draw, n, quantity, truth in TARGETS:

        def covers(rng, seed, model=model, draw=draw, n=n, quantity=quantity, truth=truth):
            fit = lk.fit(model, draw(rng, n))
            low, high = fit.ci(quantity, 1 - LEVEL, "bootstrap", None, replications, seed)
            return low <= truth <= high

        share(f"{title}, n = {n}: {quantity}", covers, samples)


if __name__ == "__main__":
    parts = {"gof": sizes, "bootstrap": coverages}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts)
    parser.add_argument("--samples", type=int, default=2000)
    parser.add_argument("--replications", type=int, default=199)
    options = parser.parse_args()
    for name in [options.part] if options.part else parts:
        parts[name](options.samples, options.replications)
