"""Where a density has its peaks and its ends, so that an integral can be cut there."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..expression import Expr, column, walk
from ..expression.tree import NUMBER
from ..families import Distribution
from ..kernel import Floats, evaluate
from .custom import Custom
from .template import Filling, each_of, take
from .wrappers import Wrapper, layers

_POINT = column(("landmark",))
_DISTANCES = 10 ** np.arange(-30, 30, 1 / 6)
_OFFSETS = np.r_[-_DISTANCES[::-1], _DISTANCES]
_MOST_PEAKS, _MOST_CONSTANTS = 4, 16


@dataclass(frozen=True)
class Landmarks:
    """Arrays with one row for each distribution."""

    points: Floats
    #: Those of the points at which a support ends, and a density may be singular.
    ends: Floats
    #: A distance over which the probability is spread.
    spread: Floats


def landmarks(distribution: Distribution, filling: Filling, count: int) -> Landmarks:
    points, ends, spreads = [], [], []
    for layer in layers(distribution):
        own = _table([layer.extent.low, layer.extent.high], filling, count)
        points.append(own)
        if not isinstance(layer, Wrapper):
            if isinstance(layer, Custom):
                centres, spread = _scanned(layer, filling, own)
            else:
                deciles = _at(_quantile(layer), filling, np.tile([0.1, 0.5, 0.9], (count, 1)))
                centres, spread = deciles[:, 1:2], deciles[:, 2] - deciles[:, 0]
            ends.append(own)
            points.append(centres)
            spreads.append(spread)
    spread = np.fmax.reduce(spreads)
    usable = np.isfinite(spread) & (spread > 0)
    return Landmarks(np.hstack(points), np.hstack(ends), np.where(usable, spread, 1))


def _table(formulas: list[Expr], filling: Filling, count: int) -> Floats:
    return np.array([np.full(count, x) for x in each_of(formulas, filling)]).reshape(-1, count).T


def _at(formula: Expr, filling: Filling, points: Floats) -> Floats:
    inputs = take(filling, np.arange(len(points))[:, None]) | {_POINT: points}
    return evaluate([formula, _POINT], inputs)[0]


@lru_cache(maxsize=256)
def _quantile(distribution: Distribution) -> Expr:
    return distribution.quantile(_POINT, 1 - _POINT)


@lru_cache(maxsize=256)
def _log_pdf(custom: Custom) -> Expr:
    return custom.log_pdf(_POINT)


def _scanned(custom: Custom, filling: Filling, ends: Floats) -> tuple[Floats, Floats]:
    """The peaks of a formula of which nothing is known, and its spread.

    Its own numbers and parameters count too: kinks, and peaks that underflow all around, tend to
    lie at one of them.
    """
    count, low, high = len(ends), ends[:, :1], ends[:, 1:]

    def heights(points: Floats) -> Floats:
        flat = points.reshape(count, -1)
        logs = _at(_log_pdf(custom), filling, flat)
        return np.where((flat > low) & (flat < high) & (logs < np.inf), logs, -np.inf).reshape(
            points.shape
        )

    origin = np.where(np.isfinite(low), low, np.where(np.isfinite(high), high, 0))
    grid = origin + _OFFSETS
    logs = heights(grid)
    before, here, after = logs[:, :-2], logs[:, 1:-1], logs[:, 2:]
    stands_out = here - np.minimum(before, after) > 1e-9 * (1 + abs(here))
    ranked = np.where((here > before) & (here >= after) & stands_out, here, -np.inf)
    best = np.argsort(-ranked, axis=1)[:, :_MOST_PEAKS]
    is_peak = np.take_along_axis(ranked, best, 1) > -np.inf
    left, right = (np.take_along_axis(grid, best + k, 1)[..., None] for k in (0, 2))
    for _ in range(8):
        step = (right - left) / 128
        top = left + step * heights(left + step * np.arange(129)).argmax(2, keepdims=True)
        left, right = top - step, top + step
    # A density that rises all the way to an end has no peak there.
    is_peak &= (abs(top - ends[:, None]) >= 1e-12 * abs(top)).all(2)
    peaks = np.where(is_peak, top[..., 0], np.nan)

    centre = np.where(is_peak[:, :1], peaks[:, :1], origin)
    spread = abs(_OFFSETS[(heights(centre + _OFFSETS) + np.log(abs(_OFFSETS))).argmax(1)])
    nodes = walk([custom.formula])
    constants = [x for x in nodes if x in filling] + [x for x in nodes if x.op is NUMBER]
    return np.hstack([peaks, centre, _table(constants[:_MOST_CONSTANTS], filling, count)]), spread
