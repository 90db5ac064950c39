"""What a user would write in the place of likeliest.

Commands are raced against processes that call these, so each imports only what it needs.
"""

import io
import math

import numpy as np


def minuit(loglik, start):
    """Migrad's search for the maximum. Its `fval` is minus the log-likelihood."""
    from iminuit import Minuit

    def cost(parameters):
        value = -loglik(parameters)
        return value if math.isfinite(value) else 1e30

    solver = Minuit(cost, start)
    solver.errordef = Minuit.LIKELIHOOD
    return solver.migrad()


def weibull_terms(p, logs, xp=np):
    """The log-density and the cumulative hazard, from the logs of shape, scale and data."""
    z = xp.exp(p[0]) * (logs - p[1])
    hazard = xp.exp(z)
    return p[0] - logs + z - hazard, hazard


def weibull_start(logs, xp=np):
    return [xp.log(1.28 / logs.std()), logs.mean() + 0.45 * logs.std()]


def weibull_by_minuit(x):
    logs = np.log(x)
    return minuit(lambda p: weibull_terms(p, logs)[0].sum(), weibull_start(logs))


def weibull_loglik(x):
    return -weibull_by_minuit(x).fval


def by_scipy(name, x, positive=True):
    from scipy import stats

    family = getattr(stats, name)
    return -family.nnlf(family.fit(x, floc=0) if positive else family.fit(x), x)


def censored_weibull(x, seen):
    logs, seen = np.log(x), seen.astype(float)

    def loglik(p):
        z = np.exp(p[0]) * (logs - p[1])
        return seen @ (p[0] - logs + z) - np.exp(z).sum()

    return -minuit(loglik, weibull_start(logs)).fval


def each_group(table):
    """The sum of the log-likelihoods of a Polars frame's parts."""
    parts = table.partition_by("part")
    return sum(censored_weibull(x["hours"].to_numpy(), x["failed"].to_numpy()) for x in parts)


def b10_interval(x):
    logs, offset = np.log(x), np.log(-np.log(0.9))

    def loglik(p):
        return weibull_terms([p[0], p[1] - offset * np.exp(-p[0])], logs)[0].sum()

    shape, scale = weibull_start(logs)
    solver = minuit(loglik, [shape, scale + offset * np.exp(-shape)]).minos("x1", cl=0.95)
    ends = solver.merrors["x1"].lower, solver.merrors["x1"].upper
    return np.exp(solver.values[1] + np.array(ends)).tolist()


def refits(shape, n, replications):
    """Weibull samples of scale 1, each with its estimates of shape and scale."""
    for x in np.random.default_rng(0).weibull(shape, (replications, n)):
        yield x, *np.exp(weibull_by_minuit(x).values)


def variance_of_shape(n, replications):
    return np.var([shape for _, shape, _ in refits(1.7, n, replications)])


def bootstrap_of_shape(x, replications):
    found = refits(np.exp(weibull_by_minuit(x).values[0]), len(x), replications)
    return np.quantile([shape for _, shape, _ in found], [0.025, 0.975])


def goodness_of_fit(x, replications):
    """The p-value of Anderson and Darling's statistic."""

    def distance(x, shape, scale):
        hazard = (np.sort(x) / scale) ** shape
        return -np.arange(1, 2 * len(x), 2) @ (np.log(-np.expm1(-hazard)) - hazard[::-1])

    shape, scale = np.exp(weibull_by_minuit(x).values)
    others = np.array([distance(*each) for each in refits(shape, len(x), replications)])
    return np.mean(others >= distance(x, shape, scale))


def best_of_five(x):
    """The highest log-likelihood of five families. `compare` tries about thirty."""
    positive = [by_scipy(name, x) for name in ("weibull_min", "gamma", "lognorm")]
    return max(*positive, by_scipy("genextreme", x, False), by_scipy("t", x, False))


def censored_weibull_bound(shape, scale, limit, n):
    """On the variance of the shape, by integrating scores that were worked out on paper."""
    from scipy.integrate import quad_vec

    def information(hazard, seen):
        score = [(seen + (seen - hazard) * np.log(hazard)) / shape, (hazard - seen) * shape / scale]
        return np.outer(score, score) * np.exp(-hazard)

    last = (limit / scale) ** shape
    total = quad_vec(lambda hazard: information(hazard, 1), 0, last)[0] + information(last, 0)
    return np.linalg.inv(n * total)[0, 0]


def bound_by_sympy():
    """The estimator and the bound of A in N(A, A); the bound at A = 2 and N = 100."""
    import sympy
    from sympy.stats import E, Normal

    a, squares, n, x = *sympy.symbols("A S N", positive=True), sympy.Symbol("x", real=True)
    row = -sympy.log(2 * sympy.pi * a) / 2 - (x - a) ** 2 / (2 * a)
    sympy.solve(sympy.expand(row.diff(a)).subs(x**2, squares / n), a)
    bound = sympy.simplify(-1 / (n * E(row.diff(a, 2).subs(x, Normal("X", a, sympy.sqrt(a))))))
    return float(bound.subs({a: 2, n: 100}))


def saved(figure, ending, dpi=100):
    figure.savefig(file := io.BytesIO(), format=ending, dpi=dpi)
    return file.tell() > 0


def panel(title, x, y, draw):
    """With what ours have: a title, names on the axes, a legend, and a layout that clips none."""
    from matplotlib.figure import Figure

    figure = Figure((4.8, 3.6), layout="constrained")
    draw(ax := figure.subplots())
    ax.set(title=title, xlabel=x, ylabel=y)
    ax.legend()
    return figure


def density_plot(x):
    from scipy import stats

    fitted, grid = stats.weibull_min.fit(x, floc=0), np.linspace(x.min(), x.max(), 400)

    def draw(ax):
        ax.hist(x, int(min(len(x) ** 0.5, 80)), density=True, edgecolor="white", label="data")
        ax.plot(grid, stats.weibull_min.pdf(grid, *fitted), label="fit")

    return panel("Density", "x", "density", draw)


def report(x):
    """The pictures, intervals and test of our report, without its bands or its text."""
    solver = weibull_by_minuit(x).minos(cl=0.95)
    shape, scale = np.exp(solver.values)
    ranked, p = np.sort(x), (np.arange(len(x)) + 0.7) / (len(x) + 0.4)
    hazard = -np.log1p(-p)
    curves = {
        "QQ plot": (scale * hazard ** (1 / shape), ranked),
        "Distribution function": (ranked, -np.expm1(-((ranked / scale) ** shape))),
        "Probability plot": (np.log(ranked), np.log(hazard)),
        "Profile of shape": solver.mnprofile("x0", size=41)[:2],
        "Profile of scale": solver.mnprofile("x1", size=41)[:2],
        "Contour": solver.mncontour("x0", "x1", cl=0.95).T,
    }
    figures = [
        panel(name, "x", "y", lambda ax, xy=xy: ax.plot(*xy, ".-", label="fit"))
        for name, xy in curves.items()
    ]
    goodness_of_fit(x, 999)
    return all(saved(figure, "svg") for figure in [density_plot(x), *figures]) and -solver.fval


def newton_in_jax(loglik, start, hessian=None):
    """Damped Newton steps on each row of a batch, compiled whole. It gives the maxima's places.

    `loglik` and `hessian` take the parameters and a sample, and `start` a sample.
    """
    import jax

    jax.config.update("jax_enable_x64", True)
    xp, gradient = jax.numpy, jax.jacfwd(loglik)
    hessian = hessian or jax.jacfwd(gradient)

    def fit(x):
        def step(state):
            p, value, _, count = state
            score, matrix = gradient(p, x), hessian(p, x)
            # Of the spellings tried, XLA compiles this one best, by a factor of two.
            move = xp.linalg.solve(-matrix, score)
            move = xp.where(move @ score > 0, move, score / abs(matrix.diagonal()))
            size, value = jax.lax.while_loop(
                lambda s: ~(s[1] >= value - 1e-12 * abs(value)) & (s[0] > 1e-8),
                lambda s: (s[0] / 2, loglik(p + s[0] / 2 * move, x)),
                (1.0, loglik(p + move, x)),
            )
            return p + size * move, value, move @ score, count + 1

        first = (p := xp.asarray(start(x)), loglik(p, x), 1.0, 0)
        return jax.lax.while_loop(lambda s: (s[2] > 1e-7) & (s[3] < 50), step, first)[0]

    compiled = jax.jit(jax.vmap(fit))
    return lambda samples: np.asarray(compiled(samples))
