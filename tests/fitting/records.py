"""Times, noise and least squares, for the tests of tones and pulses."""

import numpy as np
import pytest
from scipy import optimize, special
from scipy.signal import lfilter

import likeliest as lk

TAU = 2 * np.pi
T = np.arange(128.0)
UNEVEN = np.sort(np.random.default_rng(1).uniform(0, 128, 128))
NUMPY = {name: getattr(np, name) for name in ("pi", "sin", "cos", "exp", "sinc", "sqrt", "abs")}


def noise(shape, seed=0, is_complex=False):
    real, imaginary = np.random.default_rng(seed).normal(size=(2, *np.atleast_1d(shape)))
    return (real + 1j * imaginary) / np.sqrt(2) if is_complex else real


def red_noise(rng):
    return lfilter([1], [1, -0.95], rng.normal(size=len(T)))


def squares_loglik(squares, size, is_complex=False):
    if is_complex:
        return -size * (np.log(np.pi * squares / size) + 1)
    return -size / 2 * (np.log(TAU * squares / size) + 1)


def assert_reaches_the_truths_maximum(mean, truth, data, seed=0, start=None):
    """Counts for an image, else Gaussian noise. A list in `truth` has a value for each level."""
    ends = np.cumsum([np.size(value) for value in truth.values()])[:-1]

    def signal(values):
        named = dict(zip(truth, np.split(values, ends), strict=True))
        return eval(mean, NUMPY | {"erf": special.erf} | named | data)

    values = np.hstack([*truth.values()]).astype(float)
    if "x" in data:
        k = np.random.default_rng(seed).poisson(signal(values))
        best = optimize.least_squares(
            lambda x: np.sign(k - signal(x)) * np.sqrt(2 * special.kl_div(k, signal(x))), values
        )
        height = (special.xlogy(k, k) - k - special.gammaln(k + 1)).sum() - best.cost
        fit = lk.fit(f"k ~ poisson({mean})", data | {"k": k}, start=start)
    else:
        z = signal(values) + 0.2 * noise(len(data["t"]), seed)
        best = optimize.least_squares(lambda x: z - signal(x), values, "cs", method="lm")
        height = squares_loglik(2 * best.cost, len(z))
        fit = lk.fit(f"z ~ normal({mean}, sigma)", data | {"z": z}, start=start)
    assert fit.status == "ok"
    assert fit.loglik == pytest.approx(height, abs=1e-3)
