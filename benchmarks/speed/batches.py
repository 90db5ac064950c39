"""Many fits at once: `fit_many` and `study`."""

import numpy as np
import polars as pl

import likeliest as lk

from . import peers
from .racing import Race, goal_at, within

CENSORED = "right(hours, observed=failed) ~ weibull"
SPOT = "photons ~ poisson(b + a*exp(-((x - x0)**2 + (y - y0)**2)/(2*s**2))); a > 0; b > 0; s > 0"


def nearly_all_agree(ours, theirs):
    """A few of the peer's fits diverge."""
    return np.mean(abs(ours - theirs) < 1e-3) > 0.98


def weibulls(count, n):
    from jax import numpy as xp

    newton = peers.newton_in_jax(
        lambda p, x: peers.weibull_terms(p, xp.log(x), xp)[0].sum(),
        lambda x: peers.weibull_start(xp.log(x), xp),
    )
    return Race(
        f"{count:,} Weibull fits of {n:,}", goal_at(n),
        lambda rng: 3 * rng.weibull(1.7, (count, n)),
        lambda x: lk.fit_many("weibull", x).params["shape"],
        {"Newton in JAX": lambda x: np.exp(newton(x)[:, 0])}, nearly_all_agree, calls=2,
    )  # fmt: skip


def spots(count):
    """Both begin at the same rough guess: the middle of the window."""
    from jax import jacfwd
    from jax import numpy as xp

    y, x = np.mgrid[-3:4, -3:4].reshape(2, -1).astype(float)
    start = {"b": 8.0, "a": 80.0, "x0": 0.0, "y0": 0.0, "s": 1.0}

    def rate(p, xp=xp):
        return p[0] + p[1] * xp.exp(-((x - p[2]) ** 2 + (y - p[3]) ** 2) / (2 * p[4] ** 2))

    def draw(rng):
        return 1.0 * rng.poisson(rate([10, 100, *rng.uniform(-0.5, 0.5, (2, count, 1)), 1.2], np))

    def ours(photons):
        return lk.fit_many(SPOT, {"photons": photons, "x": x, "y": y}, start=start).params["x0"]

    scoring = peers.newton_in_jax(
        lambda p, photons: (photons * xp.log(rate(p)) - rate(p)).sum(),
        lambda _: list(start.values()),
        lambda p, _: -jacfwd(rate)(p).T / rate(p) @ jacfwd(rate)(p),
    )
    rivals = {"Fisher scoring in JAX": lambda photons: scoring(photons)[:, 2]}
    name = f"{count:,} Poisson spots of 7 × 7 pixels"
    return Race(name, 5, draw, ours, rivals, nearly_all_agree, calls=2)


def fleet(count):
    """Draws a table of that many parts, each with 20 to 199 lifetimes, in no order."""

    def draw(rng):
        part = rng.permutation(np.arange(count).repeat(rng.integers(20, 200, count)))
        life, limit = 3 * rng.weibull(1.7, len(part)), rng.uniform(1, 8, len(part))
        return pl.DataFrame({"part": part, "hours": np.fmin(life, limit), "failed": life < limit})

    return draw


def groups(count):
    return Race(
        f"{count:,} censored Weibull groups of a table", 5, fleet(count),
        lambda table: lk.fit_many(CENSORED, table, by="part").loglik.sum(),
        {"a loop over iminuit": peers.each_group},
    )  # fmt: skip


def study(count, n):
    def ours(seed):
        found = lk.study("weibull", {"shape": 1.7, "scale": 1}, [n], count, seed=seed)
        return next(row["variance"] for row in found.rows if row["target"] == "shape")

    return Race(
        f"study of {count:,} Weibull samples of {n:,}", goal_at(n),
        lambda rng: int(rng.integers(2**31)), ours,
        {"a loop over iminuit": lambda _: peers.variance_of_shape(n, count)},
        within(8 / count**0.5),
    )  # fmt: skip


def races():
    yield from (weibulls(100, 100), weibulls(20_000, 100), weibulls(200, 10_000), spots(10_000))
    yield from (groups(10), groups(2000), study(2000, 100), study(200, 10_000))
