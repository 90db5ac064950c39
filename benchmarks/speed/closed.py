"""Fits that SciPy has in closed form, or nearly so. It returns no standard errors."""

from scipy import stats

import likeliest as lk

from .racing import GOALS, Race, inputs_at, within

#: The truth, what SciPy holds fixed, and a parameter by our name and by its place in SciPy's fit.
FAMILIES = {
    "normal": (stats.norm(5, 2), {}, "sigma", 1),
    "lognormal": (stats.lognorm(0.5), {"floc": 0}, "sigma", 0),
    "gamma": (stats.gamma(2.5, scale=3), {"floc": 0}, "shape", 0),
    "rayleigh": (stats.rayleigh(0, 2), {"floc": 0}, "sigma", 1),
    "laplace": (stats.laplace(1, 2), {}, "scale", 1),
    "pareto": (stats.pareto(3, scale=2), {"floc": 0}, "shape", 0),
    "uniform": (stats.uniform(1, 3), {}, "low", 0),
}


def race(name, n):
    truth, held, parameter, place = FAMILIES[name]
    return Race(
        f"{name} against a closed form, n = {n:,}",
        0.3 if n == 100 else 1,
        lambda rng: truth.rvs(n, random_state=rng),
        lambda x: lk.fit(name, x).params[parameter],
        {"SciPy": lambda x: truth.dist.fit(x, **held)[place]},
        within(1e-6),
        inputs_at(n),
    )


def races():
    return (race(name, n) for name in FAMILIES for n in GOALS)
