"""What is asked of a fit or a model. Where no library does the job, a stand-in is so named."""

import itertools

import numpy as np
import sympy
from scipy import stats

import likeliest as lk

from . import peers
from .models import lifetimes
from .racing import GOALS, Race, goal_at, inputs_at, within

VARIANCE_IS_MEAN = "x ~ normal(A, sqrt(A)); A > 0"
CENSORED = "right(x, at=3) ~ weibull"
TRUTH = {"shape": 1.7, "scale": 3}
FIVE = ["weibull", "gamma", "lognormal", "gev", "student_t"]


def of_weibull(name, n, ask, rivals, agree, goal=None):
    """A question that follows a fit. Both sides pay for that too."""

    def ours(x):
        return ask(lk.fit("weibull", x))

    name, goal = f"{name}, n = {n:,}", goal or goal_at(n)
    return Race(name, goal, lifetimes(n), ours, rivals, agree, inputs_at(n))


def profile(n):
    return of_weibull(
        "profile interval of a quantile", n, lambda fit: fit.ci("quantile(0.1)"),
        {"iminuit's MINOS": peers.b10_interval}, within(0.01),
    )  # fmt: skip


def bootstrap(n, count):
    return of_weibull(
        f"bootstrap of {count}", n,
        lambda fit: fit.ci("shape", method="bootstrap", replications=count),
        {"a loop over iminuit": lambda x: peers.bootstrap_of_shape(x, count)}, within(0.1),
    )  # fmt: skip


def goodness(n, count):
    return of_weibull(
        f"gof with {count} refits", n, lambda fit: fit.gof(count).pvalue,
        {"a loop over iminuit": lambda x: peers.goodness_of_fit(x, count)},
        lambda ours, theirs: abs(ours - theirs) < 2.5 / count**0.5,
    )  # fmt: skip


def plot(n):
    return of_weibull(
        "fit and plot", n, lambda fit: peers.saved(fit.plot("density"), "png"),
        {"SciPy and Matplotlib": lambda x: peers.saved(peers.density_plot(x), "png")},
        np.equal, goal=1,
    )  # fmt: skip


def as_good_as_five(ours, theirs):
    """Our best is by AIC, so it may have given up a little log-likelihood."""
    return ours > theirs - 3


def compare(n, families=None):
    name = "five families" if families else "every family"
    peer = "SciPy" if families else "stand-in: five families in SciPy"
    return Race(
        f"compare of {name}, n = {n:,}", goal_at(n) if families else 1, lifetimes(n),
        lambda x: lk.compare(x, families=families)[0].loglik, {peer: peers.best_of_five},
        as_good_as_five,
    )  # fmt: skip


def bound_by_integration():
    def peer(shape):
        return peers.censored_weibull_bound(shape, 3, 3, 100)

    return Race(
        "crlb of a censored Weibull", 1, lambda rng: rng.uniform(1, 2),
        lambda shape: lk.crlb(CENSORED, TRUTH | {"shape": shape}, n=100).var["shape"],
        {"stand-in: quad on scores from paper": peer}, within(1e-6), inputs=3,
    )  # fmt: skip


def bound_of_a_tone(n):
    t, model = np.arange(n, dtype=float), "y ~ normal(A*cos(2*pi*f*t + phi), s)"

    def peer(f):
        angle = 2 * np.pi * f * t + 0.7
        slopes = np.array([np.cos(angle), 2 * np.pi * t * (sine := np.sin(angle)), sine])
        return np.linalg.inv(slopes @ slopes.T)[1, 1]

    return Race(
        f"crlb of a tone, n = {n:,}", 0.3 if n == 100 else 1, lambda rng: rng.uniform(0.1, 0.4),
        lambda f: lk.crlb(model, {"A": 1, "f": f, "phi": 0.7, "s": 1}, design={"t": t}).var["f"],
        {"stand-in: NumPy on slopes from paper": peer}, within(1e-6), inputs_at(n),
    )  # fmt: skip


def derive():
    """Neither side may remember: SymPy's cache is emptied, and our parameter has a new name."""
    names = (f"A{k}" for k in itertools.count())

    def ours(_):
        sympy.core.cache.clear_cache()
        bound = lk.derive(VARIANCE_IS_MEAN.replace("A", name := next(names))).crlb[name]
        return float(bound.subs({x: 100 if x.name == "N" else 2 for x in bound.free_symbols}))

    def peer(_):
        sympy.core.cache.clear_cache()
        return peers.bound_by_sympy()

    rivals = {"stand-in: estimator and bound in SymPy": peer}
    return Race("derive of N(A, A)", 1, lambda _: None, ours, rivals, within(1e-9), calls=2)


def simulate(n):
    def peer(seed):
        return stats.weibull_min.rvs(1.7, 0, 3, n, random_state=np.random.default_rng(seed))

    return Race(
        f"simulate a Weibull, n = {n:,}", 1, lambda rng: int(rng.integers(2**31)),
        lambda seed: lk.simulate("weibull", TRUTH, n, seed=seed), {"SciPy": peer},
        lambda ours, theirs: stats.ks_2samp(ours[:10_000], theirs[:10_000]).pvalue > 1e-4,
    )  # fmt: skip


def races():
    yield from map(profile, GOALS)
    yield from (
        bootstrap(100, 999),
        bootstrap(10_000, 199),
        goodness(100, 999),
        goodness(10_000, 199),
    )
    yield from (compare(n, families) for n in (100, 10_000) for families in (FIVE, None))
    yield from (bound_by_integration(), bound_of_a_tone(100), bound_of_a_tone(1_000_000), derive())
    yield from (simulate(100), simulate(1_000_000), plot(1000), plot(100_000))
