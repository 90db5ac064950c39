"""A family's formulas over columns, so that one compiled program serves every test of it."""

import zlib
from functools import cache

import numpy as np
import pytest

from likeliest.expression import NAN, column, jet, pairs
from likeliest.families import FAMILIES
from likeliest.families.noise import GaussianNoise
from likeliest.kernel.program import evaluate

X, P, Q = column("x"), column("p"), column("q")
#: The families of independent real values.
NAMES = [name for name, kind in FAMILIES.items() if not issubclass(kind, GaussianNoise)]
every_family = pytest.mark.parametrize("name", NAMES)


def generator(name):
    return np.random.default_rng(zlib.crc32(name.encode()))


def typical(name, count):
    """Tuples of arguments, the same on every run."""
    rng = generator(name)

    def draw(domain):
        low, high = domain.typical
        value = np.exp(rng.uniform(*np.log([low, high]))) if low > 0 else rng.uniform(low, high)
        return float(round(value) if domain.given else value)

    return [tuple(map(draw, FAMILIES[name].domains.values())) for _ in range(count)]


@cache
class Bench:
    def __init__(self, name):
        self.columns = [column(("argument", each)) for each in FAMILIES[name].domains]
        self.family = family = FAMILIES[name](*self.columns)
        self.free = [k for k, each in enumerate(family.arguments) if not each.domain.given]
        free = [self.columns[k] for k in self.free]
        logs = [family.log_pdf(X), family.log_at_most(X), family.log_above(X)]
        self._jets = [part for each in logs for part in jet(each, free)]
        self._quantile = family.quantile(P, Q)

    def evaluate(self, formulas, values, **columns):
        """With X among the outputs, so that each has a value for every row."""
        given = dict(zip(self.columns, values, strict=True))
        given |= {X: 0.0} | {column(key): value for key, value in columns.items()}
        return evaluate([*formulas, X], given)[:-1]

    def jets(self, values, x):
        """Values, gradients and Hessians, each of the log-density and the two log-tails."""
        out, size = self.evaluate(self._jets, values, x=x), len(self.free)
        out = out.reshape(3, -1, *out.shape[1:])
        hessian = np.empty((3, size, size, *out.shape[2:]))
        for k, (i, j) in enumerate(pairs(size), 1 + size):
            hessian[:, i, j] = hessian[:, j, i] = out[:, k]
        return out[:, 0], out[:, 1 : 1 + size], hessian

    def logs(self, values, x):
        return self.jets(values, x)[0]

    def quantile(self, values, p, q=None):
        p = np.asarray(p)
        return self.evaluate([self._quantile], values, p=p, q=1 - p if q is None else q)[0]

    def summary(self, values):
        """The ends, the mean and the variance."""
        moments = [self.family.mean(), self.family.variance()]
        extent = self.family.extent
        formulas = [extent.low, extent.high, *(NAN if each is None else each for each in moments)]
        return self.evaluate(formulas, values)

    def sample(self, values, size, rng):
        drawn = self.family.draw(rng, (size,), *map(np.asarray, values))
        return self.quantile(values, rng.random(size)) if drawn is None else drawn
