"""Measure how often intervals cover the truth, and how often tests reject a true null.

Run: python benchmarks/intervals.py [intervals] [tests]
"""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import likeliest as lk

INTERVAL_SAMPLES, TEST_SAMPLES = 10_000, 2000
#: The time that 30% of lifetimes outlast, at shape 2 and scale 1.
LIMIT = math.sqrt(-math.log(0.3))
WEIBULL, GEV = {"shape": 2, "scale": 1}, {"loc": 0, "scale": 1, "shape": 0.1}
PARETO, UNIFORM = {"shape": 2, "scale": 1}, {"low": 0, "high": 1}
B10, FLOOD = math.sqrt(-math.log(0.9)), ((-math.log(0.99)) ** -0.1 - 1) / 0.1

# model, truth, n, expression, its true value
INTERVALS = [
    (f"right(x, at={LIMIT:.4f}) ~ weibull", WEIBULL, 50, "quantile(0.1)", B10),
    ("gev", GEV, 100, "quantile(0.99)", FLOOD),
    ("negative_binomial", {"mu": 4, "size": 20}, 100, "size", 20),
    ("pareto", PARETO, 50, "scale", 1),
    ("pareto", PARETO, 50, "shape", 2),
    ("pareto", PARETO, 50, "quantile(0.1)", 0.9**-0.5),
    ("pareto", PARETO, 50, "quantile(0.9)", 0.1**-0.5),
    ("uniform", UNIFORM, 50, "mean()", 0.5),
    ("skew_normal", {"loc": 0, "scale": 1, "shape": 5}, 50, "mean()", 5 / math.sqrt(13 * math.pi)),
]
# model, the model that is true, its parameters, the null
TESTS = [
    ("weibull", "weibull", WEIBULL, {"shape": 2}),
    ("gamma", "gamma", {"shape": 2, "scale": 1}, {"mean()": 2}),
    ("poisson", "poisson", {"rate": 3}, {"rate": 3}),
    ("negative_binomial", "poisson", {"rate": 3}, {"size": math.inf}),
    ("zero_inflated(poisson)", "poisson", {"rate": 2}, {"p_zero": 0}),
]


def intervals() -> None:
    print(f"Coverage of 95% intervals in {INTERVAL_SAMPLES:,} samples. A refusal is a miss.")
    for model, at, n, expression, truth in INTERVALS:
        fits = lk.fit_many(model, lk.simulate(model, at, n, replications=INTERVAL_SAMPLES, seed=1))
        cells = []
        for method in ("profile", "wald"):
            low, high = fits.ci(expression, method=method)
            covered, refused = np.mean((low <= truth) & (truth <= high)), np.sum(~(low <= high))
            cells.append(f"{method} {covered:6.1%} ({refused} refused)")
        print(f"{model:32} n={n:<4} {expression:15}", *cells, flush=True)


def tests() -> None:
    print(f"Rejections at 5% in {TEST_SAMPLES:,} samples of 200 under the null.")
    for model, true_model, at, null in TESTS:
        samples: Any = lk.simulate(true_model, at, 200, replications=TEST_SAMPLES, seed=2)
        rejected = np.mean([lk.fit(model, x).test(null).pvalue < 0.05 for x in samples])
        print(f"{model:32} {null!s:20} {rejected:6.1%}", flush=True)


if __name__ == "__main__":
    parts: dict[str, Callable[[], None]] = {"intervals": intervals, "tests": tests}
    for name in sys.argv[1:] or parts:
        parts[name]()
