"""Every kind of model and every question, warm, against what a user would write instead.

    python benchmarks/features.py [--only TEXT] [--sizes N ...]

Needs iminuit, scikit-learn and pandas.
"""

import io

import numpy as np
import pandas as pd
import polars as pl
from racing import GOALS, Race, minuit, options, report
from scipy import optimize, sparse, special, stats

import likeliest as lk


def loglik_of(model, **settings):
    return lambda data: lk.fit(model, data, **settings).loglik


def close_to(tolerance):
    return lambda ours, theirs: np.allclose(ours, theirs, rtol=tolerance, atol=0)


def weibull_terms(p, x):
    """The log-density and the cumulative hazard, in the logs of shape and scale."""
    z = np.exp(p[0]) * (np.log(x) - p[1])
    hazard = np.exp(z)
    return p[0] - np.log(x) + z - hazard, hazard


def weibull_start(x):
    logs = np.log(x)
    return [np.log(1.28 / logs.std()), logs.mean() + 0.45 * logs.std()]


def minuit_weibull(x):
    return minuit(lambda p: weibull_terms(p, x)[0].sum(), weibull_start(x))


def lifetimes(n):
    return lambda rng: 3 * rng.weibull(1.7, n)


def left_censored(x):
    seen, below = np.log(x[x > 1]), (x <= 1).sum()

    def loglik(p):
        z = (seen - p[0]) * np.exp(-p[1])
        exact = -(z @ z) / 2 - seen.sum() - len(seen) * (p[1] + np.log(2 * np.pi) / 2)
        return exact + below * special.log_ndtr(-p[0] * np.exp(-p[1]))

    return -minuit(loglik, [seen.mean(), np.log(seen.std())]).fval


def inspected(n):
    def draw(rng):
        x = lifetimes(n)(rng)
        return {"low": x * rng.uniform(0.5, 1, n), "high": x * rng.uniform(1, 1.5, n)}

    return draw


def interval_censored(data):
    logs = np.log([data["low"], data["high"]])

    def loglik(p):
        above = np.exp(-np.exp(np.exp(p[0]) * (logs - p[1])))
        return np.log(above[0] - above[1]).sum()

    return -minuit(loglik, weibull_start(data["high"])).fval


def entered_late(n):
    def draw(rng):
        entry = rng.uniform(0.1, 2, n)
        return {
            "entry": entry,
            "x": 3 * ((entry / 3) ** 1.7 + rng.exponential(size=n)) ** (1 / 1.7),
        }

    return draw


def truncated(data):
    def loglik(p):
        return weibull_terms(p, data["x"])[0].sum() + weibull_terms(p, data["entry"])[1].sum()

    return -minuit(loglik, weibull_start(data["x"])).fval


def kumaraswamy(x):
    logs = np.log(x)

    def loglik(p):
        a, b = np.exp(p)
        return (
            len(x) * (p[0] + p[1])
            + (a - 1) * logs.sum()
            + (b - 1) * np.log1p(-np.exp(a * logs)).sum()
        )

    return -minuit(loglik, [0.0, 0.0]).fval


def two_normals(x):
    from sklearn.mixture import GaussianMixture

    peer = GaussianMixture(2, tol=1e-8, max_iter=1000, random_state=0)
    return peer.fit(x[:, None]).lower_bound_ * len(x)


def model_races(n):
    def race(name, model, draw, peer):
        return Race(f"{name}, n = {n:,}", GOALS[n], draw, loglik_of(model), peer)

    def in_frame(library):
        return lambda rng: library.DataFrame({"x": lifetimes(n)(rng)})

    def from_frame(frame):
        return -minuit_weibull(frame["x"].to_numpy()).fval

    def two_groups(rng):
        return np.where(rng.random(n) < 0.3, rng.normal(0, 1, n), rng.normal(5, 1.5, n))

    custom = "density(log(a*b) + (a-1)*log(x) + (b-1)*log(1 - x**a)); 0 < x < 1; a > 0; b > 0"
    yield race("left-censored lognormal", "left(x, at=1) ~ lognormal", lifetimes(n), left_censored)
    yield race(
        "interval-censored Weibull",
        "interval(low, high) ~ weibull",
        inspected(n),
        interval_censored,
    )
    yield race(
        "truncated Weibull", "x ~ truncated(weibull, lower=entry)", entered_late(n), truncated
    )
    yield race("written density", custom, lambda rng: rng.beta(2, 4, n), kumaraswamy)
    yield race("two normals", "mixture(normal, normal)", two_groups, two_normals)
    yield race("Weibull from pandas", "weibull", in_frame(pd), from_frame)
    yield race("Weibull from Polars", "weibull", in_frame(pl), from_frame)


def factor_race(n=100_000, levels=500):
    from sklearn.linear_model import PoissonRegressor

    def draw(rng):
        group, x = rng.integers(levels, size=n), rng.normal(size=n)
        return {"g": group, "x": x, "y": rng.poisson(np.exp(np.sin(group) + 0.3 * x))}

    def peer(data):
        dummies = sparse.csr_array((np.ones(n), (np.arange(n), data["g"])))
        design = sparse.hstack([dummies, data["x"][:, None]], format="csr")
        settings = {"alpha": 0, "fit_intercept": False, "solver": "newton-cholesky", "tol": 1e-8}
        return PoissonRegressor(**settings).fit(design, data["y"]).coef_[-1]

    def ours(data):
        return lk.fit("y ~ poisson(exp(b[g] + c*x))", data).params["c"]

    return Race(f"factor of {levels} levels, n = {n:,}", 10, draw, ours, peer, close_to(1e-5))


def covariates_race(n=50_000, width=100):
    from sklearn.linear_model import LogisticRegression

    def draw(rng):
        x = np.asfortranarray(rng.normal(size=(n, width)))
        y = (rng.random(n) < special.expit(x @ np.linspace(-0.2, 0.2, width))).astype(float)
        return x, {"y": y, **{f"x{k}": x[:, k] for k in range(width)}}

    def peer(data):
        solver = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8)
        return solver.fit(data[0], data[1]["y"]).coef_[0, 0]

    def ours(data):
        return lk.fit(model, data[1]).params["b0"]

    model = f"y ~ bernoulli(expit(a + {' + '.join(f'b{k}*x{k}' for k in range(width))}))"
    return Race(f"{width} covariates, n = {n:,}", 10, draw, ours, peer, close_to(1e-5))


def peaks_race(n=10_000, peaks=17):
    t = np.linspace(0, 5 * peaks, n)
    truth = np.array([(2, 2.5 + 5 * k, 0.8) for k in range(peaks)])
    names = [f"{name}{k}" for k in range(peaks) for name in "hmw"]
    start = dict(zip(names, np.ravel(truth + np.array([0.3, 0.15, 0.1])).tolist(), strict=True))
    curve_text = " + ".join(f"h{k}*exp(-((t - m{k})/w{k})**2/2)" for k in range(peaks))

    def curve(t, *p):
        h, m, w = np.reshape(p, (-1, 3)).T
        return np.exp(-0.5 * ((t[:, None] - m) / w) ** 2) @ h

    return Race(
        f"{len(names)} nonlinear parameters, n = {n:,}",
        10,
        lambda rng: curve(t, *truth.ravel()) + rng.normal(0, 0.2, n),
        lambda y: lk.fit(f"y ~ normal({curve_text})", {"t": t, "y": y}, start=start).params["h0"],
        lambda y: optimize.curve_fit(curve, t, y, list(start.values()))[0][0],
        close_to(1e-4),
    )


def question_races():
    def minos_b10(x):
        offset = np.log(-np.log(0.9))

        def loglik(p):
            return weibull_terms([p[0], p[1] - offset * np.exp(-p[0])], x)[0].sum()

        shape, scale = weibull_start(x)
        solver = minuit(loglik, [shape, scale + offset * np.exp(-shape)]).minos("x1", cl=0.95)
        return np.exp(
            solver.values[1] + np.array([solver.merrors["x1"].lower, solver.merrors["x1"].upper])
        )

    def bootstrap(x):
        shape, scale = np.exp(minuit_weibull(x).values)
        samples = scale * np.random.default_rng(0).weibull(shape, (999, len(x)))
        return np.quantile(
            [np.exp(minuit_weibull(each).values[0]) for each in samples], [0.025, 0.975]
        )

    def five_families(x):
        fixed = [(each, {"floc": 0}) for each in (stats.weibull_min, stats.gamma, stats.lognorm)]
        peers = [*fixed, (stats.genextreme, {}), (stats.t, {})]
        return max(-peer.nnlf(peer.fit(x, **held), x) for peer, held in peers)

    def histogram(x):
        from matplotlib.figure import Figure

        figure, grid = Figure(), np.linspace(x.min(), x.max(), 200)
        axes = figure.subplots()
        axes.hist(x, 30, density=True)
        axes.plot(grid, stats.weibull_min.pdf(grid, *stats.weibull_min.fit(x, floc=0)))
        return saved(figure)

    def saved(figure):
        figure.savefig(target := io.BytesIO(), format="png", dpi=100)
        return target.tell() > 0

    def weibull(x):
        return lk.fit("weibull", x)

    for n in (100, 10_000):
        name = f"fit and profile interval of B10, n = {n:,}"
        yield Race(
            name,
            GOALS[n],
            lifetimes(n),
            lambda x: weibull(x).ci("quantile(0.1)"),
            minos_b10,
            close_to(0.01),
        )
    yield Race(
        "bootstrap of 999, n = 100", 5, lifetimes(100),
        lambda x: weibull(x).ci("shape", method="bootstrap", replications=999), bootstrap,
        close_to(0.1),
    )  # fmt: skip
    yield Race(
        "compare against five SciPy fits, n = 1,000", 1, lifetimes(1000),
        lambda x: lk.compare(x)[0].loglik, five_families, lambda ours, theirs: ours > theirs - 3,
    )  # fmt: skip
    yield Race(
        "fit and plot, n = 1,000", 1, lifetimes(1000),
        lambda x: saved(weibull(x).plot("density")), histogram, np.equal,
    )  # fmt: skip


def main():
    parser = options(__doc__)
    parser.add_argument("--only", default="", help="run the races whose name holds this text")
    parser.add_argument("--sizes", type=int, nargs="*", choices=GOALS, default=list(GOALS))
    arguments = parser.parse_args()
    races = [race for n in arguments.sizes for race in model_races(n)]
    races += [factor_race(), covariates_race(), peaks_race(), *question_races()]
    return report([race for race in races if arguments.only in race.name], arguments)


if __name__ == "__main__":
    raise SystemExit(main())
