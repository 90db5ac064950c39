"""Each kind of model, against what a user would write instead."""

import numpy as np
import pandas as pd
import polars as pl
from scipy import optimize, sparse, special
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.mixture import GaussianMixture

import likeliest as lk

from .by_hand import LOG_ROOT_TAU, normal
from .peers import minuit, weibull_loglik, weibull_start, weibull_terms
from .racing import GOALS, Race, goal_at, inputs_at, loglik_of, same_maximum, within


def fit_race(name, n, draw, ours, peers, agree=same_maximum):
    return Race(f"{name}, n = {n:,}", goal_at(n), draw, ours, peers, agree, inputs_at(n))


def against_minuit(name, n, model, draw, pose):
    """`pose` turns the data into a log-likelihood and a start."""
    peers = {"iminuit": lambda data: -minuit(*pose(data)).fval}
    return fit_race(name, n, draw, loglik_of(model), peers)


def lifetimes(n):
    return lambda rng: 3 * rng.weibull(1.7, n)


def left_censored(n):
    def pose(x):
        seen, below = np.log(x[x > 1]), (x <= 1).sum()
        constant = -seen.sum() - len(seen) * LOG_ROOT_TAU

        def loglik(p):
            z = (seen - p[0]) * np.exp(-p[1])
            exact = constant - (z @ z) / 2 - len(seen) * p[1]
            return exact + below * special.log_ndtr(-p[0] * np.exp(-p[1]))

        return loglik, [seen.mean(), np.log(seen.std())]

    model = "left(x, at=1) ~ lognormal"
    return against_minuit("left-censored lognormal", n, model, lifetimes(n), pose)


def interval_censored(n):
    def draw(rng):
        x = lifetimes(n)(rng)
        return {"low": x * rng.uniform(0.5, 1, n), "high": x * rng.uniform(1, 1.5, n)}

    def pose(data):
        logs = np.log([data["low"], data["high"]])

        def loglik(p):
            above = np.exp(-np.exp(np.exp(p[0]) * (logs - p[1])))
            return np.log(above[0] - above[1]).sum()

        return loglik, weibull_start(logs[1])

    model = "interval(low, high) ~ weibull"
    return against_minuit("interval-censored Weibull", n, model, draw, pose)


def truncated(n):
    def draw(rng):
        entry = rng.uniform(0.1, 2, n)
        return {"entry": entry, "x": 3 * ((entry / 3) ** 1.7 + rng.exponential(1, n)) ** (1 / 1.7)}

    def pose(data):
        logs, entries = np.log(data["x"]), np.log(data["entry"])

        def loglik(p):
            return weibull_terms(p, logs)[0].sum() + np.exp(np.exp(p[0]) * (entries - p[1])).sum()

        return loglik, weibull_start(logs)

    model = "x ~ truncated(weibull, lower=entry)"
    return against_minuit("truncated Weibull", n, model, draw, pose)


def written_density(n):
    def pose(x):
        logs = np.log(x)

        def loglik(p):
            a, b = np.exp(p)
            rest = np.log1p(-np.exp(a * logs)).sum()
            return n * (p[0] + p[1]) + (a - 1) * logs.sum() + (b - 1) * rest

        return loglik, [0.0, 0.0]

    model = "density(log(a*b) + (a-1)*log(x) + (b-1)*log(1 - x**a)); 0 < x < 1; a > 0; b > 0"
    return against_minuit("written density", n, model, lambda rng: rng.beta(2, 4, n), pose)


def two_normals(n):
    def draw(rng):
        return np.where(rng.random(n) < 0.3, rng.normal(0, 1, n), rng.normal(5, 1.5, n))

    def pose(x):
        def loglik(p):
            first, second = (np.exp(normal(x, p[k], np.exp(p[k + 1]))) for k in (0, 2))
            return np.log(second + special.expit(p[4]) * (first - second)).sum()

        (low, high), width = np.quantile(x, [0.2, 0.8]), np.log(x.std() / 2)
        return loglik, [low, width, high, width, 0.0]

    def by_em(x):
        peer = GaussianMixture(2, tol=1e-8, max_iter=1000, random_state=0)
        return peer.fit(x[:, None]).lower_bound_ * n

    race = against_minuit("mixture of two normals", n, "mixture(normal, normal)", draw, pose)
    if n <= 10_000:  # beyond that it takes many seconds
        race.peers["scikit-learn"] = by_em
    return race


def zero_inflated(n):
    def draw(rng):
        x = rng.normal(size=n)
        return {"x": x, "y": rng.poisson(np.exp(1 + 0.3 * x)) * (rng.random(n) > 0.2)}

    def pose(data):
        x, y = data["x"], data["y"]
        at_zeros, x, y = x[y == 0], x[y > 0], y[y > 0].astype(float)
        constant = special.gammaln(y + 1).sum()

        def loglik(p):
            share, linear = special.expit(p[2]), p[0] + p[1] * x
            zeros = np.log(share + (1 - share) * np.exp(-np.exp(p[0] + p[1] * at_zeros))).sum()
            return zeros + y @ linear - np.exp(linear).sum() + len(y) * np.log1p(-share) - constant

        return loglik, [np.log(y.mean()), 0.0, -1.0]

    model = "y ~ zero_inflated(poisson(exp(a + b*x)))"
    return against_minuit("zero-inflated regression", n, model, draw, pose)


def autoregressive(n):
    def draw(rng):
        return lk.simulate(
            "ar1_normal", {"mu": 1, "sigma": 2, "rho": 0.6}, n, seed=rng.integers(99)
        )

    def pose(x):
        def loglik(p):
            rho, centred = np.tanh(p[2]), x - p[0]
            new = centred[1:] - rho * centred[:-1]
            squares = (new @ new + (1 - rho**2) * centred[0] ** 2) * np.exp(-2 * p[1])
            return (np.log1p(-(rho**2)) - squares) / 2 - n * (p[1] + LOG_ROOT_TAU)

        return loglik, [x.mean(), np.log(x.std()), 0.0]

    return against_minuit("AR(1) noise", n, "ar1_normal", draw, pose)


def tone(n):
    t = np.arange(n, dtype=float)

    def curve(t, amplitude, frequency, phase):
        return amplitude * np.cos(2 * np.pi * frequency * t + phase)

    def peer(y):
        spectrum = np.fft.rfft(y, 4 * n)
        k = abs(spectrum).argmax()
        start = [2 * abs(spectrum[k]) / n, k / (4 * n), np.angle(spectrum[k])]
        return optimize.curve_fit(curve, t, y, start)[0][0]

    return fit_race(
        "tone of unknown frequency", n,
        lambda rng: curve(t, 1, 0.1234567, 0.7) + rng.normal(0, 0.5, n),
        lambda y: lk.fit("y ~ normal(A*cos(2*pi*f*t + phi))", {"t": t, "y": y}).params["A"],
        {"an FFT and curve_fit": peer}, within(1e-3),
    )  # fmt: skip


def from_frame(library, n):
    return fit_race(
        f"Weibull from {library.__name__}", n,
        lambda rng: library.DataFrame({"x": lifetimes(n)(rng)}), loglik_of("weibull"),
        {"iminuit": lambda frame: weibull_loglik(frame["x"].to_numpy())},
    )  # fmt: skip


def factor(n, levels):
    def draw(rng):
        group, x = rng.integers(levels, size=n), rng.normal(size=n)
        return {"g": group, "x": x, "y": rng.poisson(np.exp(1 + np.sin(group) + 0.3 * x))}

    def peer(data):
        dummies = sparse.csr_array((np.ones(n), (np.arange(n), data["g"])))
        design = sparse.hstack([dummies, data["x"][:, None]], format="csr")
        settings = {"alpha": 0, "fit_intercept": False, "solver": "newton-cholesky", "tol": 1e-8}
        return PoissonRegressor(**settings).fit(design, data["y"]).coef_[-1]

    def ours(data):
        return lk.fit("y ~ poisson(exp(b[g] + c*x))", data).params["c"]

    peers = {"scikit-learn": peer}
    return fit_race(f"factor of {levels} levels", n, draw, ours, peers, within(1e-5))


def covariates(n, width):
    def draw(rng):
        x = rng.normal(size=(width, n)).T
        y = (rng.random(n) < special.expit(x @ np.linspace(-0.2, 0.2, width))).astype(float)
        return x, {"y": y, **{f"x{k}": x[:, k] for k in range(width)}}

    def peer(data):
        solver = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8)
        return solver.fit(data[0], data[1]["y"]).coef_[0, 0]

    def ours(data):
        return lk.fit(model, data[1]).params["b0"]

    model = f"y ~ bernoulli(expit(a + {' + '.join(f'b{k}*x{k}' for k in range(width))}))"
    name = f"logistic regression on {width} covariates"
    return fit_race(name, n, draw, ours, {"scikit-learn": peer}, within(1e-5))


def peaks(n, count):
    t = np.linspace(0, 5 * count, n)
    truth = np.array([(2, 2.5 + 5 * k, 0.8) for k in range(count)])
    names = [f"{name}{k}" for k in range(count) for name in "hmw"]
    start = dict(zip(names, np.ravel(truth + np.array([0.3, 0.15, 0.1])).tolist(), strict=True))
    curve_text = " + ".join(f"h{k}*exp(-((t - m{k})/w{k})**2/2)" for k in range(count))

    def curve(t, *p):
        h, m, w = np.reshape(p, (3, -1, 1), order="F")
        return (h * np.exp(-0.5 * ((t - m) / w) ** 2)).sum(axis=0)

    return fit_race(
        f"curve of {len(names)} nonlinear parameters", n,
        lambda rng: curve(t, *truth.ravel()) + rng.normal(0, 0.2, n),
        lambda y: lk.fit(f"y ~ normal({curve_text})", {"t": t, "y": y}, start=start).params["h0"],
        {"curve_fit": lambda y: optimize.curve_fit(curve, t, y, list(start.values()))[0][0]},
        within(1e-4),
    )  # fmt: skip


def races():
    kinds = left_censored, interval_censored, truncated, written_density, two_normals
    for n in GOALS:
        yield from (kind(n) for kind in (*kinds, zero_inflated, autoregressive, tone))
        yield from (from_frame(pd, n), from_frame(pl, n), covariates(n, 3), peaks(n, 1))
    yield from (factor(10_000, 500), factor(1_000_000, 500))
    yield from (covariates(1000, 100), covariates(100_000, 100), peaks(500, 17), peaks(10_000, 17))
