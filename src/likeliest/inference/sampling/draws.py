"""Random values from a model at given parameters."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from ...data import Table
from ...errors import Error, ModelError
from ...expression import Expr, column
from ...families import Distribution, Family
from ...families.noise import GaussianNoise
from ...kernel import Floats, evaluate
from ...model import Model, Values
from ...model.custom import customs
from ...model.template import Filling, compute, each_of, take, template
from ...model.wrappers import Mixture, Truncated, ZeroInflated
from .inversion import Inverse

#: The values in one block of a stream. Changing it changes what every seed gives.
BLOCK = 2**16
_UNIFORM = column(("uniform",))
#: Rounds of drawing again for values outside a truncation window, before inverting its CDF.
_ROUNDS = 30

Shape = tuple[int, ...]
#: (generator, shape, rows) -> values. With rows None, the last axis runs over all the rows.
Draw = Callable[[Generator, Shape, np.ndarray | None], Floats]


@dataclass(frozen=True)
class Block:
    """Some replications, with a stream that depends only on the seed and on which they are."""

    entropy: int
    key: tuple[int, ...]
    first: int
    count: int

    def generator(self) -> Generator:
        return np.random.default_rng(np.random.SeedSequence(self.entropy, spawn_key=self.key))


def blocks(seed: int | None, n: int, replications: int) -> list[Block]:
    if seed is None:
        seed = int.from_bytes(np.random.default_rng().bytes(16), "little")
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
        raise Error(f"`seed` must be a whole number from 0 up, not {seed!r}.")
    size = max(1, BLOCK // n)
    return [
        Block(int(seed), (n, index), first, min(size, replications - first))
        for index, first in enumerate(range(0, replications, size))
    ]


class Sampler:
    """Draws the response within each row's truncation window, before any censoring.

    It keeps no state between draws, so threads may share it.
    """

    def __init__(self, model: Model, theta: Floats, table: Table) -> None:
        self.rows, values = table.rows, Values(model, table)
        if model.noise:
            self._draw = _noise(model.noise, values, theta)
        else:
            distribution, slots = template(model.distribution)
            self._draw = _drawer(distribution, slots.fill(values, theta))

    def draw(self, rng: Generator, replications: int) -> Floats:
        """An array of (replications, rows). It is complex if the model is."""
        with np.errstate(over="ignore"):
            return self._draw(rng, (replications, self.rows), None)


def _drawer(distribution: Distribution, filling: Filling) -> Draw:
    if isinstance(distribution, Mixture):
        return _mixed(distribution, filling)
    if isinstance(distribution, ZeroInflated):
        return _inflated(distribution, filling)
    if customs(distribution):
        return _kept_inside(Inverse(distribution, filling).draw, distribution, filling)
    if isinstance(distribution, Truncated):
        return _truncated(distribution, filling)
    assert isinstance(distribution, Family)
    return _kept_inside(_own(distribution, filling), distribution, filling)


def _at(values: Floats, rows: np.ndarray | None) -> Floats:
    return values if rows is None or not values.ndim else values[rows]


def _rows_of(places: np.ndarray, shape: Shape, rows: np.ndarray | None) -> np.ndarray:
    """The rows to which these places in a flattened draw belong."""
    return places % shape[-1] if rows is None else rows[places]


def _own(family: Family, filling: Filling) -> Draw:
    arguments, inverted = each_of(family.values, filling), _inverted(family, filling)

    def draw(rng: Generator, shape: Shape, rows: np.ndarray | None) -> Floats:
        try:
            drawn = family.draw(rng, shape, *(_at(each, rows) for each in arguments))
        except ValueError as error:
            raise ModelError(f"`{family.name}` cannot be drawn at these values: {error}.") from None
        return inverted(rng, shape, rows) if drawn is None else drawn

    return draw


@lru_cache(maxsize=256)
def _quantile(distribution: Distribution) -> Expr:
    half_step = 2.0**-54  # keeps the probability off 0
    return distribution.quantile(_UNIFORM + half_step, (1 - _UNIFORM) - half_step)


def _inverted(distribution: Distribution, filling: Filling) -> Draw:
    def draw(rng: Generator, shape: Shape, rows: np.ndarray | None) -> Floats:
        inputs = {**(filling if rows is None else take(filling, rows)), _UNIFORM: rng.random(shape)}
        drawn = evaluate([_quantile(distribution)], inputs)[0]
        if np.count_nonzero(np.isnan(drawn)):
            raise ModelError("The model cannot be drawn at these values: its CDF is not a number.")
        return drawn

    return draw


def _kept_inside(plain: Draw, distribution: Distribution, filling: Filling) -> Draw:
    """Rounding may put a value on an end that the support excludes, such as 0 or infinity."""
    support = distribution.support
    low, high = each_of([support.low, support.high], filling)
    if not distribution.discrete:
        if not support.includes_low:
            low = np.where(low == 0, sys.float_info.min, np.nextafter(low, math.inf))
        if not support.includes_high:
            high = np.nextafter(high, -math.inf)

    def draw(rng: Generator, shape: Shape, rows: np.ndarray | None) -> Floats:
        drawn = plain(rng, shape, rows)
        return drawn.clip(_at(low, rows), _at(high, rows), out=drawn)

    return draw


def _truncated(window: Truncated, filling: Filling) -> Draw:
    base, inverted = _drawer(window.base, filling), _inverted(window, filling)
    lower, upper = each_of([window.lower, window.upper], filling)

    def outside(values: Floats, rows: np.ndarray | None) -> np.ndarray:
        return np.flatnonzero((values < _at(lower, rows)) | (values > _at(upper, rows)))

    def draw(rng: Generator, shape: Shape, rows: np.ndarray | None) -> Floats:
        drawn = base(rng, shape, rows)
        flat, places, tried = drawn.reshape(-1), outside(drawn, rows), drawn.size
        for _ in range(_ROUNDS):
            if not 0 < len(places) <= 0.9 * tried + 10:
                break
            own, tried = _rows_of(places, shape, rows), len(places)
            flat[places] = again = base(rng, places.shape, own)
            places = places[outside(again, own)]
        if len(places):
            flat[places] = inverted(rng, places.shape, _rows_of(places, shape, rows))
        return drawn

    return draw


def _mixed(mixture: Mixture, filling: Filling) -> Draw:
    parts = [_drawer(part, filling) for part in mixture.parts]
    steps = np.cumsum(np.broadcast_arrays(*each_of(mixture.weights[:-1], filling)), axis=0)

    def draw(rng: Generator, shape: Shape, rows: np.ndarray | None) -> Floats:
        uniform, chosen = rng.random(shape), np.zeros(shape, np.int8)
        for step in steps:
            chosen += uniform >= _at(step, rows)
        flat = uniform.reshape(-1)
        for k, part in enumerate(parts):
            places = np.flatnonzero(chosen == k)
            flat[places] = part(rng, places.shape, _rows_of(places, shape, rows))
        return uniform

    return draw


def _inflated(inflated: ZeroInflated, filling: Filling) -> Draw:
    base, p_zero = _drawer(inflated.base, filling), filling[inflated.p_zero]
    return lambda rng, shape, rows: (
        base(rng, shape, rows) * (rng.random(shape) >= _at(p_zero, rows))
    )


def _noise(noise: GaussianNoise, values: Values, theta: Floats) -> Draw:
    if noise.is_complex:
        real, imaginary, sigma = compute([*noise.means(), noise.values[1]], values, theta)
        centre, spread = real + 1j * imaginary, sigma / math.sqrt(2)
        return lambda rng, shape, _: (
            centre + spread * rng.standard_normal((*shape, 2)).view(complex)[..., 0]
        )
    mu, sigma, rho = compute(noise.values, values, theta)
    spreads = np.sqrt(shock_variances(sigma, rho, values.table.rows))
    return lambda rng, shape, _: mu + autoregress(spreads * rng.standard_normal(shape), rho)


def shock_variances(sigma: Floats, rho: Floats, rows: int) -> Floats:
    """Of a stationary series, whose first shock stands for all that came before."""
    variances = np.full(rows, sigma**2)
    variances[0] /= (1 - rho.flat[0]) * (1 + rho.flat[0])
    return variances


def autoregress(shocks: Floats, rho: Floats) -> Floats:
    """y[t] = rho[t] * y[t - 1] + shocks[t] along the last axis, in place, by doubling the lag."""
    lag, rows = 1, shocks.shape[-1]
    carried = np.full(rows, rho)
    while lag < rows and abs(carried[lag:]).max() > 1e-20:
        shocks[..., lag:] += carried[lag:] * shocks[..., :-lag]
        carried[lag:] = carried[lag:] * carried[:-lag]
        lag *= 2
    return shocks
