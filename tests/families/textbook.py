"""Densities as books give them, for mpmath. They share no code with the package.

A family needs no entry here to be tested: see `exact.py`.
"""

from functools import cache

from mpmath import (
    besseli,
    beta,
    binomial,
    cos,
    exp,
    factorial,
    gamma,
    log,
    mp,
    mpf,
    ncdf,
    npdf,
    pi,
    sqrt,
)


def _weibull(x, shape, scale):
    return shape / x * (x / scale) ** shape * exp(-((x / scale) ** shape))


def _gamma(x, shape, scale):
    return (x / scale) ** shape * exp(-x / scale) / (x * gamma(shape))


def _lognormal(x, mu, sigma):
    return npdf(log(x), mu, sigma) / x


def _reduced(z, shape):
    """(1 + shape*z)**(-1/shape)."""
    return exp(-z) if shape == 0 else max(1 + shape * z, mpf(0)) ** (-1 / shape)


def _gev(x, loc, scale, shape):
    if shape * (x - loc) <= -scale:
        return mpf(0)
    t = _reduced((x - loc) / scale, shape)
    return t ** (shape + 1) * exp(-t) / scale


def _generalized_gamma(x, mu, sigma, q):
    if q == 0:
        return _lognormal(x, mu, sigma)
    y = exp(q * (log(x) - mu) / sigma) / q**2
    return abs(q) / (sigma * x) * y * _gamma(y, q**-2, 1)


def _student_t(x, df, loc, scale):
    fall = (1 + ((x - loc) / scale) ** 2 / df) ** (-(df + 1) / 2)
    return fall / (scale * sqrt(df) * beta(df / 2, 0.5))


@cache
def _com_poisson_sum(rate, nu, precision):  # a sum from a coarser test would not do
    total, term, k = 0, mpf(1), 0
    while term > 1e-80 * total:
        total, k = total + term, k + 1
        term *= rate / mpf(k) ** nu
    return total


DENSITIES = {
    "normal": npdf,
    "student_t": _student_t,
    "cauchy": lambda x, m, s: s / pi / (s**2 + (x - m) ** 2),
    "laplace": lambda x, m, s: exp(-abs(x - m) / s) / (2 * s),
    "logistic": lambda x, m, s: exp((m - x) / s) / s / (1 + exp((m - x) / s)) ** 2,
    "skew_normal": lambda x, m, s, a: 2 * npdf(x, m, s) * ncdf(a * (x - m) / s),
    "exponential": lambda x, r: r * exp(-r * x),
    "gamma": _gamma,
    "weibull": _weibull,
    "lognormal": _lognormal,
    "loglogistic": lambda x, c, s: c / x * (x / s) ** c / (1 + (x / s) ** c) ** 2,
    "inverse_gaussian": lambda x, m, k: sqrt(k / x**3) * npdf(sqrt(k / x) * (x / m - 1)),
    "inverse_gamma": lambda x, a, s: _gamma(1 / x, a, 1 / s) / x**2,
    "gompertz": lambda x, b, r: r * exp(b * x - r / b * (exp(b * x) - 1)),
    "birnbaum_saunders": lambda x, a, s: (
        npdf(sqrt(x / s) - sqrt(s / x), 0, a) * (sqrt(x / s) + sqrt(s / x)) / (2 * x)
    ),
    "burr": lambda x, c, k, s: c * k / x * (x / s) ** c / (1 + (x / s) ** c) ** (k + 1),
    "generalized_gamma": _generalized_gamma,
    "half_normal": lambda x, s: 2 * npdf(x, 0, s),
    "weibull3": lambda x, a, s, loc: _weibull(x - loc, a, s),
    "gamma3": lambda x, a, s, loc: _gamma(x - loc, a, s),
    "lognormal3": lambda x, m, s, loc: _lognormal(x - loc, m, s),
    "gumbel": lambda x, m, s: _gev(x, m, s, 0),
    "gev": _gev,
    "gpd": lambda x, s, k: _reduced(x / s, k) ** (k + 1) / s,
    "pareto": lambda x, a, s: a / x * (s / x) ** a,
    "frechet": lambda x, a, s: _weibull(1 / x, a, 1 / s) / x**2,
    "rayleigh": lambda x, s: _weibull(x, 2, s * sqrt(2)),
    "rice": lambda x, v, s: x / s**2 * exp(-(x**2 + v**2) / (2 * s**2)) * besseli(0, x * v / s**2),
    "nakagami": lambda x, m, w: 2 * x * _gamma(x**2, m, w / m),
    "von_mises": lambda x, m, k: exp(k * cos(x - m)) / (2 * mp.pi * besseli(0, k)),
    "beta": lambda x, a, b: x ** (a - 1) * (1 - x) ** (b - 1) / beta(a, b),
    "uniform": lambda x, low, high: 1 / (high - low),
    "bernoulli": lambda k, p: p if k else 1 - p,
    "binomial": lambda k, n, p: binomial(n, k) * p**k * (1 - p) ** (n - k),
    "beta_binomial": lambda k, n, a, b: binomial(n, k) * beta(k + a, n - k + b) / beta(a, b),
    "poisson": lambda k, rate: rate**k * exp(-rate) / factorial(k),
    "com_poisson": lambda k, r, nu: r**k / factorial(k) ** nu / _com_poisson_sum(r, nu, mp.prec),
    "geometric": lambda k, p: p * (1 - p) ** (k - 1),
    "negative_binomial": lambda k, m, r: (
        binomial(k + r - 1, k) * (r / (r + m)) ** r * (m / (r + m)) ** k
    ),
}

#: Arguments at which the formulas above fail in floats.
EXTREMES = {
    "student_t": [(0.2, 0, 1), (1e7, 1, 2)],
    "skew_normal": [(0, 1, 300), (0, 1, -1e5), (0, 1, 0)],
    "gamma": [(0.01, 1), (1e10, 1e-3)],
    "weibull": [(0.05, 1), (1e5, 3)],
    "loglogistic": [(1e4, 2)],
    "inverse_gaussian": [(1, 1e6), (1, 1e-3)],
    "inverse_gamma": [(0.1, 1), (1e8, 1)],
    "gompertz": [(1e-9, 1), (1, 1e-14)],
    "birnbaum_saunders": [(1e-5, 1), (100, 1)],
    "burr": [(2, 1e7, 1), (1e4, 1e-4, 1)],
    "generalized_gamma": [(0, 1, 0), (0, 1, 1e-6), (0, 1, -0.11), (0, 0.05, 20), (0, 0.1, -8)],
    "gamma3": [(1e6, 1e-3, -1e3)],
    "gev": [(0, 1, 0), (0, 1, 1e-9), (0, 1, -0.9), (0, 1, 4)],
    "gpd": [(1, 0), (1, -1e-9), (1, -0.9), (1, 4)],
    "frechet": [(0.1, 1), (50, 3)],
    "rice": [(0, 1), (1e-3, 1), (1e5, 1)],
    "nakagami": [(0.05, 1), (1e8, 2)],
    "von_mises": [(0, 2), (1, 1e-4), (3.1, 500), (-1, 1e8)],
    "beta": [(0.05, 0.3), (1e9, 3e9), (2, 1e7)],
    "binomial": [(1e12, 0.3), (1e9, 1e-8)],
    "beta_binomial": [(30, 1e8, 2e8), (30, 0.01, 0.02)],
    "poisson": [(1e-8,), (1e12,)],
    "com_poisson": [(0.5, 1e-6), (1e4, 2)],
    "geometric": [(1e-10,)],
    "negative_binomial": [(5, 1e8), (3, 0.01), (1e9, 50)],
}
