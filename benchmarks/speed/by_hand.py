"""The families as an expert would write them in NumPy, with starts from the data's moments."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import exp, log, log1p, pi, sqrt
from scipy import special as sp
from scipy import stats

from ..stress import TRIALS

LOG_ROOT_TAU = log(2 * pi) / 2


@dataclass
class Formulas:
    """The functions take x and then the parameters."""

    truth: list[float]
    #: For each parameter: positive (+), a probability (p) or any number (r).
    kinds: str
    start: Callable
    log_pdf: Callable
    #: log P(X >= x).
    log_sf: Callable
    #: Further arguments that have a closed form, given the exact values and all of them.
    ends: Callable = lambda exact, x: ()


def normal(x, mu, sigma):
    return -0.5 * ((x - mu) / sigma) ** 2 - (log(sigma) + LOG_ROOT_TAU)


def normal_sf(x, mu, sigma):
    return sp.log_ndtr((mu - x) / sigma)


def gamma(x, shape, scale):
    return (shape - 1) * log(x) - x / scale - (sp.gammaln(shape) + shape * log(scale))


def gamma_sf(x, shape, scale):
    return log(sp.gammaincc(shape, x / scale))


def gamma_start(x):
    return x.mean() ** 2 / x.var(), x.var() / x.mean()


def weibull(x, shape, scale):
    y = log(x / scale)
    return log(shape / scale) + (shape - 1) * y - exp(shape * y)


def weibull_sf(x, shape, scale):
    return -((x / scale) ** shape)


def weibull_start(x):
    y = log(x)
    return 1.28 / y.std(), exp(y.mean() + 0.45 * y.std())


def lognormal(x, mu, sigma):
    y = log(x)
    return normal(y, mu, sigma) - y


def lognormal_sf(x, mu, sigma):
    return normal_sf(log(x), mu, sigma)


def moments(x):
    return x.mean(), x.std()


def quartiles(x):
    low, middle, high = np.quantile(x, [0.25, 0.5, 0.75])
    return middle, (high - low) / 2


def with_threshold(truth, kinds, start, log_pdf, log_sf):
    def shifted_start(x):
        loc = x.min() - 0.3 * x.std()
        return *start(x - loc), loc

    return Formulas(
        truth, kinds + "r", shifted_start,
        lambda x, a, b, loc: log_pdf(x - loc, a, b), lambda x, a, b, loc: log_sf(x - loc, a, b),
    )  # fmt: skip


def student_t(x, df, loc, scale):
    peak = sp.gammaln((df + 1) / 2) - sp.gammaln(df / 2) - log(df * pi) / 2 - log(scale)
    return peak - (df + 1) / 2 * log1p(((x - loc) / scale) ** 2 / df)


def logistic(x, loc, scale):
    z = (x - loc) / scale
    return z - 2 * log1p(exp(z)) - log(scale)


def skew_normal_start(x):
    """Told which way the skew goes, since censoring makes a sample lean the other way."""
    return x.mean() - x.std(), 1.4 * x.std(), 2


def skew_normal_sf(x, loc, scale, shape):
    z = (x - loc) / scale
    return log(sp.ndtr(-z) + 2 * sp.owens_t(z, shape))


def burr(x, c, k, scale):
    y = log(x / scale)
    return log(c * k / scale) + (c - 1) * y - (k + 1) * log1p(exp(c * y))


def inverse_gaussian_sf(x, mu, lam):
    root = sqrt(lam / x)
    return log(sp.ndtr(root * (1 - x / mu)) - exp(2 * lam / mu) * sp.ndtr(-root * (1 + x / mu)))


def birnbaum_saunders(x, shape, scale):
    root = sqrt(x / scale)
    return normal(root - 1 / root, 0, shape) + log((root + 1 / root) / (2 * x))


def generalized_gamma(x, mu, sigma, q):
    y, k = log(x), q**-2
    w = (y - mu) * (q / sigma)
    return k * (w - exp(w)) - y + (log(abs(q) / sigma) + k * log(k) - sp.gammaln(k))


def generalized_gamma_sf(x, mu, sigma, q):
    tail = sp.gammaincc if q > 0 else sp.gammainc
    return log(tail(q**-2, exp((log(x) - mu) * (q / sigma)) / q**2))


def gumbel(x, loc, scale):
    z = (loc - x) / scale
    return z - exp(z) - log(scale)


def gumbel_start(x):
    return x.mean() - 0.45 * x.std(), 0.78 * x.std()


def gev(x, loc, scale, shape):
    u = log1p((x - loc) * (shape / scale))
    return -(1 + 1 / shape) * u - exp(u / -shape) - log(scale)


def gev_sf(x, loc, scale, shape):
    return log(-np.expm1(-((1 + (x - loc) * (shape / scale)) ** (-1 / shape))))


def rice(x, nu, sigma):
    return log(x * sp.i0e(x * (nu / sigma**2)) / sigma**2) - 0.5 * ((x - nu) / sigma) ** 2


def von_mises_start(x):
    mean = exp(1j * x).mean()
    return np.angle(mean), abs(mean) * (2 - abs(mean) ** 2) / (1 - abs(mean) ** 2)


def beta_start(x):
    both = x.mean() * (1 - x.mean()) / x.var() - 1
    return both * x.mean(), both * (1 - x.mean())


def log_choose(x):
    return sp.gammaln(TRIALS + 1) - sp.gammaln(x + 1) - sp.gammaln(TRIALS + 1 - x)


def beta_binomial(x, a, b):
    return log_choose(x) + sp.betaln(x + a, TRIALS - x + b) - sp.betaln(a, b)


def negative_binomial(x, mu, size):
    ways = sp.gammaln(x + size) - sp.gammaln(x + 1) - sp.gammaln(size)
    return ways + x * log(mu / (mu + size)) + size * log(size / (mu + size))


def com_poisson(x, rate, nu):
    k = np.arange(100)
    whole = np.logaddexp.reduce(k * log(rate) - nu * sp.gammaln(k + 1))
    return x * log(rate) - nu * sp.gammaln(x + 1) - whole


def summed_from(log_pdf, last):
    """The upper tail of counts, looked up in a table of sums."""

    def log_sf(x, *values):
        masses = exp(log_pdf(np.arange(last, -1, -1), *values))
        return log(masses.cumsum()[::-1])[x.astype(int)]

    return log_sf


# fmt: off
BY_HAND = {
    "normal": Formulas([5, 2], "r+", moments, normal, normal_sf),
    "student_t": Formulas(
        [3, 1, 2], "+r+", lambda x: (4, *quartiles(x)), student_t,
        lambda x, df, loc, scale: log(sp.stdtr(df, (loc - x) / scale))),
    "cauchy": Formulas(
        [1, 2], "r+", quartiles,
        lambda x, loc, scale: -log1p(((x - loc) / scale) ** 2) - log(pi * scale),
        lambda x, loc, scale: log(np.arctan2(scale, x - loc) / pi)),
    "laplace": Formulas(
        [1, 2], "r+", lambda x: (x.mean(), 0.7 * x.std()),
        lambda x, loc, scale: abs(x - loc) / -scale - log(2 * scale),
        lambda x, loc, scale: np.where(
            x < loc, log1p(-exp((x - loc) / scale) / 2), (loc - x) / scale - log(2))),
    "logistic": Formulas(
        [1, 2], "r+", lambda x: (x.mean(), 0.55 * x.std()), logistic,
        lambda x, loc, scale: -log1p(exp((x - loc) / scale))),
    "skew_normal": Formulas(
        [1, 2, 2], "r+r", skew_normal_start,
        lambda x, loc, scale, shape: (
            normal(x, loc, scale) + log(2 * sp.ndtr((x - loc) * (shape / scale)))),
        skew_normal_sf),
    "exponential": Formulas(
        [0.5], "+", lambda x: (1 / x.mean(),),
        lambda x, rate: log(rate) - rate * x, lambda x, rate: -rate * x),
    "gamma": Formulas([2.5, 3], "++", gamma_start, gamma, gamma_sf),
    "weibull": Formulas([1.7, 3], "++", weibull_start, weibull, weibull_sf),
    "lognormal": Formulas(
        [1, 0.5], "r+", lambda x: moments(log(x)), lognormal, lognormal_sf),
    "loglogistic": Formulas(
        [3, 2], "++", lambda x: (1.8 / log(x).std(), np.median(x)),
        lambda x, shape, scale: burr(x, shape, 1, scale),
        lambda x, shape, scale: -log1p((x / scale) ** shape)),
    "inverse_gaussian": Formulas(
        [2, 5], "++", lambda x: (x.mean(), x.mean() ** 3 / x.var()),
        lambda x, mu, lam: (
            (log(lam) / 2 - LOG_ROOT_TAU) - 1.5 * log(x) - lam / (2 * mu**2) * (x - mu) ** 2 / x),
        inverse_gaussian_sf),
    "inverse_gamma": Formulas(
        [4, 3], "++", lambda x: np.power(gamma_start(1 / x), [1, -1]),
        lambda x, shape, scale: (
            (shape * log(scale) - sp.gammaln(shape)) - (shape + 1) * log(x) - scale / x),
        lambda x, shape, scale: log(sp.gammainc(shape, scale / x))),
    "gompertz": Formulas(
        [0.5, 0.05], "++", lambda x: (1 / x.std(), 0.2 / x.mean()),
        lambda x, shape, rate: log(rate) + shape * x - rate / shape * np.expm1(shape * x),
        lambda x, shape, rate: -rate / shape * np.expm1(shape * x)),
    "birnbaum_saunders": Formulas(
        [0.5, 2], "++", lambda x: (log(x).std(), np.median(x)), birnbaum_saunders,
        lambda x, shape, scale: sp.log_ndtr((scale - x) / (shape * sqrt(scale * x)))),
    "burr": Formulas(
        [3, 1.5, 2], "+++", lambda x: (1.8 / log(x).std(), 1, np.median(x)), burr,
        lambda x, c, k, scale: -k * log1p((x / scale) ** c)),
    "generalized_gamma": Formulas(
        [1, 0.5, 0.6], "r+r", lambda x: (*moments(log(x)), 0.5),
        generalized_gamma, generalized_gamma_sf),
    "half_normal": Formulas(
        [2], "+", lambda x: (1.25 * x.mean(),),
        lambda x, sigma: normal(x, 0, sigma) + log(2),
        lambda x, sigma: log(sp.erfc(x / (sqrt(2) * sigma)))),
    "frechet": Formulas(
        [3, 2], "++", lambda x: np.power(weibull_start(1 / x), [1, -1]),
        lambda x, shape, scale: gumbel(y := log(x), log(scale), 1 / shape) - y,
        lambda x, shape, scale: log(-np.expm1(-((scale / x) ** shape)))),
    "weibull3": with_threshold(
        [2.5, 3, 10], "++", weibull_start, weibull, weibull_sf),
    "gamma3": with_threshold([4, 3, 10], "++", gamma_start, gamma, gamma_sf),
    "lognormal3": with_threshold(
        [1, 0.5, 10], "r+", lambda x: moments(log(x)), lognormal, lognormal_sf),
    "gumbel": Formulas(
        [10, 2], "r+", gumbel_start, gumbel,
        lambda x, loc, scale: log(-np.expm1(-exp((loc - x) / scale)))),
    "gev": Formulas(
        [10, 2, 0.1], "r+r", lambda x: (*gumbel_start(x), 0.05), gev, gev_sf),
    "gpd": Formulas(
        [2, 0.2], "+r", lambda x: (0.9 * x.mean(), 0.1),
        lambda x, scale, shape: -(1 + 1 / shape) * log1p(x * (shape / scale)) - log(scale),
        lambda x, scale, shape: log1p(x * (shape / scale)) / -shape),
    "pareto": Formulas(
        [3, 2], "+", lambda x: (1 / log(x / x.min()).mean(),),
        lambda x, shape, scale: log(shape / scale) - (shape + 1) * log(x / scale),
        lambda x, shape, scale: -shape * log(x / scale), ends=lambda exact, x: (exact.min(),)),
    "rayleigh": Formulas(
        [2], "+", lambda x: (0.8 * x.mean(),),
        lambda x, sigma: log(x / sigma**2) - 0.5 * (x / sigma) ** 2,
        lambda x, sigma: -0.5 * (x / sigma) ** 2),
    "rice": Formulas(
        [3, 1], "++", moments, rice,
        lambda x, nu, sigma: log1p(-sp.chndtr((x / sigma) ** 2, 2, (nu / sigma) ** 2))),
    "nakagami": Formulas(
        [2, 3], "++", lambda x: (gamma_start(x * x)[0], (x * x).mean()),
        lambda x, m, omega: (
            (2 * m - 1) * log(x) - m / omega * x * x
            + (log(2) + m * log(m / omega) - sp.gammaln(m))),
        lambda x, m, omega: gamma_sf(x * x, m, omega / m)),
    "von_mises": Formulas(
        [0.5, 3], "r+", von_mises_start,
        lambda x, mu, kappa: kappa * np.cos(x - mu) - log(2 * pi * sp.i0(kappa)),
        lambda x, mu, kappa: log(
            -np.diff(stats.vonmises.cdf(np.r_[pi, x], kappa, mu)).cumsum())),
    "beta": Formulas(
        [2, 5], "++", beta_start,
        lambda x, a, b: (a - 1) * log(x) + (b - 1) * log1p(-x) - sp.betaln(a, b),
        lambda x, a, b: log(sp.betainc(b, a, 1 - x))),
    "uniform": Formulas(
        [1, 4], "+", lambda x: (x.std() / len(x),),
        lambda x, beyond, low, top: np.where(x <= top + beyond, -log(top + beyond - low), -np.inf),
        lambda x, beyond, low, top: log((top + beyond - x) / (top + beyond - low)),
        ends=lambda exact, x: (exact.min(), x.max())),
    "bernoulli": Formulas(
        [0.3], "p", lambda x: (x.mean(),),
        lambda x, p: x * sp.logit(p) + log1p(-p), lambda x, p: x * log(p)),
    "binomial": Formulas(
        [0.3], "p", lambda x: (x.mean() / TRIALS,),
        lambda x, p: log_choose(x) + x * sp.logit(p) + TRIALS * log1p(-p),
        lambda x, p: log(sp.betainc(x, TRIALS + 1 - x, p))),
    "beta_binomial": Formulas(
        [2, 5], "++", lambda x: beta_start(x / TRIALS), beta_binomial,
        summed_from(beta_binomial, TRIALS)),
    "poisson": Formulas(
        [6], "+", lambda x: (x.mean(),),
        lambda x, rate: x * log(rate) - rate - sp.gammaln(x + 1),
        lambda x, rate: log(sp.gammainc(x, rate))),
    "geometric": Formulas(
        [0.2], "p", lambda x: (1 / x.mean(),),
        lambda x, p: log(p) + (x - 1) * log1p(-p), lambda x, p: (x - 1) * log1p(-p)),
    "negative_binomial": Formulas(
        [6, 2], "++",
        lambda x: (x.mean(), x.mean() / max(x.var() / x.mean() - 1, 0.1)), negative_binomial,
        summed_from(negative_binomial, 299)),
    "com_poisson": Formulas(
        [8, 1.3], "++", lambda x: (x.mean() ** (nu := x.mean() / x.var()), nu),
        com_poisson, summed_from(com_poisson, 99)),
}
# fmt: on
