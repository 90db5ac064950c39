"""Expectations under a distribution, for many values of its arguments at once.

The range is cut at the density's landmarks. From each, a ray runs to the middle between it and
the next, and is integrated over the log of the distance, so that a peak of any width and a
singular end are both smooth. Panels are halved until they are resolved. What lies beyond the
reach of floats is extrapolated, which also shows whether the integral exists.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from ..expression import (
    INFINITY,
    MINUS_INFINITY,
    Expr,
    column,
    exp,
    rebuild,
    substitute,
    tree,
    walk,
)
from ..families import Distribution
from ..kernel import Floats, evaluate
from .landmarks import landmarks
from .template import Filling, each_of, take

#: The variable of integration.
X = column(("value",))
_ANCHOR, _OFFSET = column(("anchor",)), column(("offset",))

NODES, _WEIGHTS = legendre.leggauss(20)
#: Takes weighted values at the nodes to the coefficients of their Legendre series.
TO_SERIES = legendre.legvander(NODES, len(NODES) - 1) * (np.arange(len(NODES)) + 0.5)
#: Where a ray's first panels end, in the log of the distance, and then those of its far tail.
_NEAR, _FAR = np.array([0, 2, 5, 11, 22, 40.0]), np.linspace(40, 160, 8)
#: The log of the nearest that a formula comes to an end before rounding spoils it.
_SHALLOW = 26
#: The share of the whole in a panel's last coefficients. A smooth one's error is far smaller.
_RESOLVED = 1e-8
#: A result whose estimated relative error is larger is NaN.
ACCURACY = 1e-5
_MOST_ROUNDS, _MOST_PANELS = 50, 2000
#: So many counts at each end of the range are added one by one. Between them, an integral serves.
_SUMMED = 2**14


class Pieces(NamedTuple):
    """Parts of the probability. Each lies at anchor + length*exp(t), t within half of middle."""

    row: np.ndarray
    anchor: Floats
    length: Floats
    middle: Floats
    half: Floats
    #: The probability at each of the `NODES`.
    masses: Floats


class _Rays(NamedTuple):
    row: np.ndarray
    anchor: Floats
    length: Floats
    #: Multiplies the ends of the panels: negative towards the anchor, positive towards infinity.
    stretch: Floats


def expected_products(
    distribution: Distribution,
    filling: Filling,
    count: int,
    features: Sequence[Expr] = (),
    extras: Sequence[Expr] = (),
    window: tuple[Expr, Expr] = (MINUS_INFINITY, INFINITY),
    hints: Sequence[float] = (),
    pieces: list[Pieces] | None = None,
) -> Floats:
    """E[u vᵀ] for each of `count` rows, with u = (1, *features) and v = (*u, *extras), of `X`.

    Only values in the `window`, ends included, count. An entry that is infinite, or could not
    be found accurately, is NaN. `hints` are points near which there may be probability. The
    parts that were added up are appended to `pieces`.
    """
    formulas = _formulas(distribution, (*features, *extras))
    size = max(1, 4096 // (4 + len(formulas)) // (1 + len(features)))
    results = []
    with np.errstate(all="ignore"):
        for first in range(0, count, size):
            rows = np.arange(first, min(first + size, count))
            integral = _Integral(
                distribution, take(filling, rows), rows, formulas, len(features), pieces
            )
            results.append(integral.run(window, hints))
    return np.concatenate(results)


@lru_cache(maxsize=256)
def _formulas(distribution: Distribution, features: tuple[Expr, ...]) -> list[Expr]:
    """The log-density and the features, with differences from X taken before it is rounded."""
    formulas = [distribution.log_pdf(X), *features]
    exact = {X: _ANCHOR + _OFFSET}
    for node in walk(formulas):
        if len(node.args) == 2 and X in node.args:
            side = node.args.index(X)
            other = node.args[1 - side]
            if X in other.inputs or other.locals:
                continue
            if node.op is tree.ADD:
                exact[node] = (_ANCHOR + other) + _OFFSET
            elif node.op in (tree.SUBTRACT, tree.LESS, tree.AT_MOST):
                gap = (_ANCHOR - other) + _OFFSET
                exact[node] = rebuild(node, (tree.ZERO, gap) if side else (gap, tree.ZERO))
    return [*substitute(formulas, exact), _OFFSET]


@lru_cache(maxsize=256)
def _below(counts: Distribution, low: Expr) -> Expr:
    return tree.ZERO if low is MINUS_INFINITY else exp(counts.log_at_most(low - 1))


class _Integral:
    def __init__(
        self,
        distribution: Distribution,
        filling: Filling,
        rows: np.ndarray,
        formulas: list[Expr],
        features: int,
        pieces: list[Pieces] | None,
    ) -> None:
        self.distribution, self.filling, self.formulas = distribution, filling, formulas
        self.rows, self.pieces, self.count, self.size = rows, pieces, len(rows), 1 + features
        self.total = np.zeros((self.count, self.size, len(formulas) - 1))
        #: The sum of the parts' magnitudes, by which errors are judged.
        self.scale, self.error = np.zeros_like(self.total), np.zeros_like(self.total)
        #: For counts, the probability below the window.
        self.below = np.zeros(())

    def run(self, window: tuple[Expr, Expr], hints: Sequence[float]) -> Floats:
        extent = self.distribution.extent
        ends = each_of([extent.low, extent.high, *window], self.filling)
        low = np.full(self.count, np.maximum(ends[0], ends[2]))
        high = np.full(self.count, np.minimum(ends[1], ends[3]))
        if self.distribution.discrete:
            (self.below,) = each_of([_below(self.distribution, window[0])], self.filling)
            self._sum(np.ceil(low), np.floor(high), hints)
        else:
            self._integrate(low, high, hints)
        return np.where(self.error <= ACCURACY * self.scale, self.total, np.nan)

    def _evaluate(self, row: np.ndarray, anchor: Floats, offsets: Floats) -> Floats:
        inputs = take(self.filling, row[:, None]) | {_ANCHOR: anchor[:, None], _OFFSET: offsets}
        return evaluate(self.formulas, inputs)[:-1]

    def _weighted(self, row: np.ndarray, anchor: Floats, offsets: Floats, widths: Floats) -> Floats:
        """v at each point, times the root of its probability: an array of (parts, v, points)."""
        values = self._evaluate(row, anchor, offsets)
        # A log-density of infinity is a formula's underflow, as in -log(x**9) next to 0.
        root = np.exp(np.where(values[0] < np.inf, values[0] / 2, np.nan)) * np.sqrt(widths)
        values[0] = 1
        values *= root
        # Far out, where there is nothing to add, formulas overflow.
        values[~(np.isfinite(values) | (root > 1e-13))] = 0
        return values.transpose(1, 0, 2)

    def _add(self, row: np.ndarray, weighted: Floats) -> Floats:
        products = weighted[:, : self.size] @ weighted.transpose(0, 2, 1)
        self.total += _gather(row, products, self.count)
        self.scale += _gather(row, abs(products), self.count)
        return products

    def _diagonal(self, products: Floats) -> Floats:
        return np.einsum("...ii->...i", products[..., : self.size])

    def _keep_points(self, row: np.ndarray, points: Floats, masses: Floats) -> None:
        if self.pieces is not None:
            none, spread = np.zeros(len(row)), masses[:, None] * _WEIGHTS / 2
            self.pieces.append(Pieces(self.rows[row], points, none, none, none, spread))

    def _sum(self, low: Floats, high: Floats, hints: Sequence[float]) -> None:
        start = np.where(np.isfinite(low), low, np.minimum(high, 0) - _SUMMED // 2)
        rest = start + _SUMMED
        going = self._add_counts(np.arange(self.count), start, np.minimum(high, rest - 1))
        top = np.maximum(high - _SUMMED + 1, rest)
        self._add_counts(going[np.isfinite(high[going])], top, high)
        for first, last in ((rest - 0.5, top - 0.5), (low, start - 0.5)):
            if (needed := np.isin(np.arange(self.count), going) & (first < last)).any():
                self._integrate(first, np.where(needed, last, first), hints)

    def _add_counts(self, row: np.ndarray, first: Floats, last: Floats) -> np.ndarray:
        """Add the counts in this range. Returns the rows that have probability beyond it."""
        done, block, unfinished = 0, 32, [row[:0]]
        while len(row):
            points = first[row, None] + np.arange(done, done + block)
            inside = points <= last[row, None]
            points = np.minimum(points, last[row, None])
            weighted = self._weighted(row, np.zeros(len(row)), points, inside.astype(float))
            self._add(row, weighted)
            masses = weighted[:, 0] ** 2
            some = masses > 1e-18
            self._keep_points(row[some.nonzero()[0]], points[some], masses[some])
            ending = weighted[:, : self.size, -2:] ** 2
            faded = (ending.sum(2) <= 1e-17 * self._diagonal(self.scale[row])).all(1)
            complete = faded & ((self.total[:, 0, 0] + self.below)[row] > 1 - 1e-10)
            unfinished.append(row[~complete & ~inside[:, -1]])
            row, done, block = row[~complete & inside[:, -1]], done + block, min(2 * block, 1024)
        return np.concatenate(unfinished)

    def _rays(self, low: Floats, high: Floats, hints: Sequence[float]) -> _Rays:
        marks = landmarks(self.distribution, self.filling, self.count)
        low, high = low[:, None], np.maximum(low, high)[:, None]
        knots = np.hstack([low, high, marks.points, np.tile(hints, (self.count, 1))])
        knots = np.sort(np.fmin(np.fmax(knots, low), high), axis=1)
        row, k = np.nonzero(knots[:, :-1] < knots[:, 1:])
        left, right = knots[row, k], knots[row, k + 1]
        is_open = np.isinf(left) | np.isinf(right)
        reach = np.where(is_open, marks.spread[row], right / 2 - left / 2)
        # An open range has both of its rays at its finite end: one inwards and one outwards.
        from_left, from_right = np.isfinite(left), np.isfinite(right)
        anchor = np.r_[np.where(from_left, left, right), np.where(from_right, right, left)]
        length = np.r_[np.where(from_left, reach, -reach), np.where(from_right, -reach, reach)]
        stretch, row = np.where(np.r_[from_left, from_right], -1.0, 1.0), np.r_[row, row]

        # A formula that tells apart points so close to an end does not suffer from rounding there.
        near, nearer = self._evaluate(row, anchor, length[:, None] * [1e-40, 1e-60])[0].T
        is_exact = np.isfinite(near - nearer) & (near != nearer)
        rounds = (anchor[:, None] == marks.ends[row]).any(1) & (stretch < 0) & ~is_exact
        depth = np.maximum(_SHALLOW - np.log(np.maximum(abs(anchor / length), 1)), 8)
        return _Rays(row, anchor, length, np.where(rounds, -depth / _FAR[-1], stretch))

    def _integrate(self, low: Floats, high: Floats, hints: Sequence[float]) -> None:
        rays = self._rays(low, high, hints)
        if not len(rays.row):
            return
        self._panels(rays, np.arange(len(rays.row)), _NEAR)
        offsets = rays.length[:, None] * np.exp(rays.stretch[:, None] * _FAR)
        far = self._weighted(rays.row, rays.anchor, offsets, abs(offsets))
        products = abs(far[:, : self.size]) @ abs(far).transpose(0, 2, 1)
        lingers = (products > 1e-14 * self.scale[rays.row]).any((1, 2))
        if len(ray := np.flatnonzero(lingers)):
            terms, row = self._panels(rays, ray, _FAR), rays.row[ray]
            beyond, error = _extrapolate(terms.transpose(1, 0, 2, 3))
            self.total += _gather(row, beyond, self.count)
            self.error += _gather(row, error, self.count)
            farthest = rays.anchor[ray] + rays.length[ray] * np.exp(rays.stretch[ray] * _FAR[-1])
            self._keep_points(row, farthest, beyond[:, 0, 0])

    def _panels(self, rays: _Rays, chosen: np.ndarray, edges: Floats) -> Floats:
        """Add the panels between these edges on the chosen rays, and return each one's part."""
        stretch = rays.stretch[chosen, None]
        middle = (stretch * (edges[1:] + edges[:-1]) / 2).ravel()
        half = (abs(stretch) * np.diff(edges) / 2).ravel()
        cell = np.arange(len(middle))
        parts = np.zeros((len(cell), *self.total.shape[1:]))
        for remaining in reversed(range(_MOST_ROUNDS)):
            ray = chosen[cell // (len(edges) - 1)]
            row, anchor, length = rays.row[ray], rays.anchor[ray], rays.length[ray]
            offsets = length[:, None] * np.exp(middle[:, None] + half[:, None] * NODES)
            weighted = self._weighted(row, anchor, offsets, abs(offsets) * half[:, None] * _WEIGHTS)
            squares = weighted[:, : self.size] ** 2
            error = abs(squares @ TO_SERIES[:, -2:]).sum(2)
            scale = self._diagonal(self.scale) + _gather(row, squares.sum(2), self.count)
            again = (error > _RESOLVED * scale[row]).any(1) & (remaining > 0)
            again &= np.bincount(row[again], minlength=self.count)[row] < _MOST_PANELS
            done = ~again
            parts += _gather(cell[done], self._add(row[done], weighted[done]), len(parts))
            self._diagonal(self.error)[:] += _gather(row[done], error[done], self.count)
            if self.pieces is not None:
                kept = (self.rows[row], anchor, length, middle, half, squares[:, 0])
                self.pieces.append(Pieces(*(each[done] for each in kept)))
            if done.all():
                break
            cell, half = np.tile(cell[again], 2), np.tile(half[again] / 2, 2)
            middle = np.tile(middle[again], 2) + half * np.repeat([-1, 1], again.sum())
        return parts.reshape(len(chosen), -1, *parts.shape[1:])


def _gather(index: np.ndarray, values: Floats, count: int) -> Floats:
    """The sum of the values that have each index."""
    width = math.prod(values.shape[1:])
    places = (index[:, None] * width + np.arange(width)).ravel()
    sums = np.bincount(places, values.ravel(), count * width).astype(float, copy=False)
    return sums.reshape(count, *values.shape[1:])


def _extrapolate(terms: Floats) -> tuple[Floats, Floats]:
    """The rest of a series and its error, by Wynn's epsilon algorithm.

    It is exact for a power of the distance times a quadratic in its log, which is how densities
    and their scores behave near an end.
    """
    sums = np.concatenate([np.zeros_like(terms[:1]), np.cumsum(terms, axis=0)])
    best, error = sums[-1], abs(terms[-1])
    before, current = np.zeros_like(sums), sums
    while len(current) >= 4:
        for _ in range(2):
            before, current = current, before[1 : len(current)] + 1 / np.diff(current, axis=0)
        change = abs(current[-1] - current[-2])
        # A series that grows has a formal limit too, on the wrong side of its sums.
        growing = (abs(terms[-1]) >= abs(terms[-2])) & ((current[-1] - sums[-1]) * terms[-1] < 0)
        better = (change < error) & ~growing
        best, error = np.where(better, current[-1], best), np.where(better, change, error)
    return best - sums[-1], error
