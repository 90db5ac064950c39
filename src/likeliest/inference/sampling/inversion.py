"""Random values from a density that has no quantile, by inverting its numerical CDF."""

from functools import cache, reduce

import numpy as np
from numpy.polynomial import legendre

from ...expression import Expr, column, exp
from ...families import Distribution
from ...kernel import Floats, evaluate
from ...model.integration import NODES, TO_SERIES, Pieces, expected_products
from ...model.normalisation import check_totals
from ...model.template import Filling, distinct
from ...special import invert

_SHARE, _ANCHOR, _LENGTH, _MIDDLE, _HALF = _PLACE = [column(("piece", k)) for k in range(5)]
_COEFFICIENTS = [column(("coefficient", k)) for k in range(len(NODES) + 1)]


@cache
def _to_cdf() -> Floats:
    """Takes the masses at the nodes to the coefficients of the polynomial that adds them up."""
    powers = np.zeros((len(_COEFFICIENTS),) * 2)
    for k, unit in enumerate(np.eye(len(powers))):
        powers[k, : k + 1] = legendre.leg2poly(unit)
    return legendre.legint(TO_SERIES, lbnd=-1, axis=1) @ powers


@cache
def _value() -> Expr:
    """The point below which a piece has this share of its probability."""

    def cdf(s: Expr) -> Expr:
        return reduce(lambda inner, coefficient: inner * s + coefficient, _COEFFICIENTS[::-1])

    place = invert(cdf, _SHARE, 2 * _SHARE - 1, 1, -1, 1)
    return _ANCHOR + _LENGTH * exp(_MIDDLE + _HALF * place)


class Inverse:
    """Picks one of the pieces into which integration cut the probability, and a point in it."""

    def __init__(self, distribution: Distribution, filling: Filling) -> None:
        self._discrete = distribution.discrete
        filling, count, self._which = distinct(filling)
        found: list[Pieces] = []
        totals = expected_products(distribution, filling, count, pieces=found)[:, 0, 0]
        check_totals(distribution, totals)
        row, *place, masses = map(np.concatenate, zip(*found, strict=True))
        mass = masses.sum(1)
        kept = np.flatnonzero(mass > 1e-18)
        kept = kept[np.argsort(row[kept], kind="stable")]
        row, mass = row[kept], mass[kept]
        coefficients = (masses[kept] / mass[:, None]) @ _to_cdf()
        self._columns = np.vstack([*(each[kept] for each in place), coefficients.T])
        #: Row r's pieces divide the range from r to r + 1 between them.
        self._steps = np.cumsum(mass / np.bincount(row, mass)[row])
        self._first = np.searchsorted(row, np.arange(count + 1))

    def draw(
        self, rng: np.random.Generator, shape: tuple[int, ...], rows: np.ndarray | None
    ) -> Floats:
        which = self._which if rows is None or len(self._which) == 1 else self._which[rows]
        piece = np.searchsorted(self._steps, which + rng.random(shape))
        piece = piece.clip(self._first[which], self._first[which + 1] - 1)
        inputs = dict(zip([*_PLACE[1:], *_COEFFICIENTS], self._columns.take(piece, 1), strict=True))
        drawn = evaluate([_value()], inputs | {_SHARE: rng.random(shape)})[0]
        return drawn.round() if self._discrete else drawn
