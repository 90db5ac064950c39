"""Where the solver's climbs ended, for each sample."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..kernel import Floats
from ..solver.native.layout import ESTIMATES, LOGLIK, STRAY_ENDING, STRAY_LOGLIK


def margin(loglik: Floats) -> Floats:
    """Log-likelihoods closer than this count as equal."""
    return 1e-7 + 1e-12 * np.minimum(abs(loglik), 1e300)


@dataclass(slots=True)
class Climbs:
    """The highest verified maximum, and the stray: the highest end that was not verified.

    Either has a log-likelihood of -inf if there is none.
    """

    table: Floats
    width: int

    @property
    def loglik(self) -> Floats:
        return self.table[:, LOGLIK]

    @property
    def theta(self) -> Floats:
        return self.table[:, ESTIMATES : ESTIMATES + self.width]

    @property
    def covariance(self) -> Floats:
        """The lower triangle, row by row."""
        return self.table[:, ESTIMATES + 2 * self.width :]

    @property
    def stray_loglik(self) -> Floats:
        return self.table[:, STRAY_LOGLIK]

    @property
    def stray_ending(self) -> Floats:
        return self.table[:, STRAY_ENDING]

    @property
    def stray(self) -> Floats:
        return self.table[:, ESTIMATES + self.width : ESTIMATES + 2 * self.width]

    @property
    def found(self) -> np.ndarray:
        return self.loglik > -np.inf

    @property
    def doubtful(self) -> np.ndarray | list[int]:
        """The samples with no maximum above their stray. NumPy is too slow for a lone one."""
        if len(self.table) == 1:
            return [0] * (self.table.item(LOGLIK) <= self.table.item(STRAY_LOGLIK))
        return (self.loglik <= self.stray_loglik).nonzero()[0]

    @property
    def highest(self) -> Floats:
        """The highest point reached, verified or not."""
        return np.where((self.loglik >= self.stray_loglik)[:, None], self.theta, self.stray)

    @property
    def height(self) -> Floats:
        """The log-likelihood at `highest`."""
        return np.maximum(self.loglik, self.stray_loglik)

    def select(self, samples: np.ndarray | list[int]) -> Climbs:
        return Climbs(self.table[samples], self.width)

    def absorb(self, other: Climbs, samples: np.ndarray | list[int] | None = None) -> None:
        """Take over the other's ends where they are higher. Among equal maxima, ours stands."""
        own = np.arange(len(self.table)) if samples is None else np.asarray(samples)
        higher = other.loglik - 0.01 * margin(other.loglik) > self.loglik[own]
        for name in ("theta", "covariance", "loglik") if np.count_nonzero(higher) else ():
            getattr(self, name)[own[higher]] = getattr(other, name)[higher]
        higher = other.stray_loglik > self.stray_loglik[own]
        for name in ("stray", "stray_ending", "stray_loglik") if np.count_nonzero(higher) else ():
            getattr(self, name)[own[higher]] = getattr(other, name)[higher]


def unpacked(triangle: Floats, width: int) -> Floats:
    """Symmetric matrices from their lower triangles, along the last axis."""
    return triangle[..., _places(width)]


@lru_cache(maxsize=8)
def _places(width: int) -> np.ndarray:
    return place(np.arange(width)[:, None], np.arange(width))


def rows_of(triangle: Floats, rows: np.ndarray, width: int) -> Floats:
    """Some rows of `unpacked`, at no more than their own cost."""
    return triangle[
        ..., _places(width)[rows] if width < 30 else place(rows[:, None], np.arange(width))
    ]


def place(i: np.ndarray, j: np.ndarray, first: int = 0, apart: int = 0) -> np.ndarray:
    """Where entries stand in a lower triangle, as `solver.native.linear` lays it out."""
    i, j = np.maximum(i, j), np.minimum(i, j)
    if not apart:
        return i * (i + 1) // 2 + j
    shortened = np.clip(i - first + (j >= first), 0, apart)
    return (i * (i + 1) - shortened * (shortened - 1)) // 2 + j


def on_diagonal(positions: np.ndarray | int) -> np.ndarray | int:
    """Where these parameters' variances stand in a lower triangle."""
    return positions * (positions + 3) // 2


@lru_cache(maxsize=8)
def diagonal(width: int) -> np.ndarray:
    return np.asarray(on_diagonal(np.arange(width)))


def packed(matrices: Floats) -> Floats:
    return matrices[(..., *_triangle(matrices.shape[-1]))]


_triangle = lru_cache(maxsize=8)(np.tril_indices)
