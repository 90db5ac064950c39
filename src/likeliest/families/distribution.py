"""What every distribution offers, as formulas: families, and the wrappers around them."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from ..expression import Expr, Operand, floor, where
from .domains import REAL_LINE, Domain, Support
from .sample import Sample

if TYPE_CHECKING:
    import numpy as np

#: A guess at each argument, by name.
Start = Mapping[str, Operand]


@dataclass(frozen=True)
class Argument:
    name: str
    value: Expr
    domain: Domain


@dataclass(frozen=True)
class Edge:
    """A simpler distribution that this one approaches at the end of its parameters' range.

    `becomes` is written in this distribution's arguments. One that runs to a limit may be
    used again there in another role, as the Burr's scale is the Weibull's.
    """

    limits: Mapping[str, float]
    becomes: Distribution
    #: The simpler model, in words.
    name: str
    #: The way back. Given a small distance, arguments for which this distribution is that
    #: close to `becomes`, as formulas in the latter's arguments. The others stay.
    inside: Callable[[Expr], Start]


@dataclass(frozen=True)
class Irregularity:
    """Where the usual theory fails: the standard errors of these arguments do not hold."""

    when: Expr
    arguments: tuple[str, ...]
    reason: str


class Distribution(ABC):
    discrete: bool = False
    #: True if the likelihood of a plain sample never has a second local maximum.
    single_peak: bool = True
    #: Why the likelihood can grow without limit, if it can. Only a local maximum then counts.
    unbounded: str | None = None
    #: With several starts, the arguments that tell them apart. Each start holds them at first.
    scanned: tuple[str, ...] = ()

    @property
    def support(self) -> Support:
        return REAL_LINE

    @property
    @abstractmethod
    def arguments(self) -> list[Argument]: ...

    @abstractmethod
    def map(self, change: Callable[[Expr], Expr]) -> Self:
        """The same kind of distribution, with every argument changed."""

    @abstractmethod
    def log_pdf(self, x: Expr) -> Expr:
        """The log of the density or the mass, for x in the support."""

    @abstractmethod
    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        """Guesses from the data, the likeliest first. Each keeps all of x in the support."""

    def log_cdf(self, x: Expr) -> Expr:
        """log P(X <= x), for x in the support and below its top."""
        raise NotImplementedError

    def log_sf(self, x: Expr) -> Expr:
        """log P(X > x), for x in the support and below its top."""
        raise NotImplementedError

    def quantile(self, p: Expr, q: Expr) -> Expr:
        """The smallest x with P(X <= x) >= p. `q` is 1 - p, given apart to keep the upper tail."""
        raise NotImplementedError

    def mean(self) -> Expr | None:
        """NaN where it does not exist, and None if no closed form is known."""
        return None

    def variance(self) -> Expr | None:
        """NaN where it does not exist, and None if no closed form is known."""
        return None

    def draw(
        self, rng: np.random.Generator, size: tuple[int, ...], *values: np.ndarray
    ) -> np.ndarray | None:
        """Random values, given each argument's. None means: invert the quantile."""
        return None

    def edges(self) -> list[Edge]:
        return []

    def irregularities(self) -> list[Irregularity]:
        return []

    def log_at_most(self, x: Expr) -> Expr:
        """log P(X <= x) for any x."""
        return self._within_support(x, -math.inf, self.log_cdf, 0)

    def log_above(self, x: Expr) -> Expr:
        """log P(X > x) for any x."""
        return self._within_support(x, 0, self.log_sf, -math.inf)

    def _within_support(
        self, x: Expr, below: float, inside: Callable[[Expr], Expr], above: float
    ) -> Expr:
        low, high = self.support.low, self.support.high
        x = floor(x) if self.discrete else x
        too_low = x < low if self.discrete else x <= low
        return where(too_low, below, where(x >= high, above, inside(x)))
