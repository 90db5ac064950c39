"""What every distribution offers, as formulas: families, and the wrappers around them."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..expression import INFINITY, MINUS_INFINITY, ONE, Expr, Operand, floor, lift, where
from ..special import log1mexp
from . import numerical
from .domains import REAL_LINE, Domain, Support
from .sample import Sample

#: A guess at each argument, by name.
Start = Mapping[str, Operand]
#: log P(X <= x) and log P(X > x).
Tails = tuple[Expr, Expr]
Size = tuple[int, ...]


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
    #: True if a second maximum needs censoring, or an argument that is held or varies by row.
    rivals_need_constraints: bool = False
    #: True if it needs either those or values that pile up in both tails of the first one's fit.
    rivals_need_two_groups: bool = False
    #: Why the likelihood can grow without limit, if it can. Only a local maximum then counts.
    unbounded: str | None = None
    #: With several starts, the arguments that tell them apart. Each start holds them at first.
    scanned: tuple[str, ...] = ()

    @property
    def support(self) -> Support:
        return REAL_LINE

    @property
    def extent(self) -> Support:
        """Where tails, quantiles and expectations live: the support, or one turn of a circle."""
        return self.support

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

    def mass_ratio(self, x: Expr) -> Expr | None:
        """P(X = x + 1)/P(X = x). Where tails are sums of masses, it makes them much faster."""
        return None

    def log_cdf(self, x: Expr) -> Expr:
        """log P(X <= x), for x in the support and below its top."""
        return self._tails(x)[0]

    def log_sf(self, x: Expr) -> Expr:
        """log P(X > x), for x in the support and below its top."""
        return self._tails(x)[1]

    def log_tails(self, x: Expr) -> Tails:
        """Both of those. A class gives this, or one or both of them, or only its density."""
        if type(self).log_sf is not Distribution.log_sf:
            upper = self.log_sf(x)
            return log1mexp(upper), upper
        if type(self).log_cdf is not Distribution.log_cdf:
            lower = self.log_cdf(x)
            return lower, log1mexp(lower)
        return numerical.log_tails(self, x)

    def _tails(self, x: Expr) -> Tails:
        # A loop that is built twice runs twice.
        if x not in self._built_tails:
            self._built_tails[x] = self.log_tails(x)
        return self._built_tails[x]

    @cached_property
    def _built_tails(self) -> dict[Expr, Tails]:
        return {}

    def quantile(self, p: Expr, q: Expr) -> Expr:
        """The smallest x with P(X <= x) >= p. `q` is 1 - p, given apart to keep the upper tail."""
        return numerical.quantile(self, p, q)

    def bulk(self) -> tuple[Expr, Expr]:
        """A rough centre and width, from which the search for a quantile sets out."""
        return numerical.bulk(self)

    def mean(self) -> Expr | None:
        """NaN where it does not exist, and None if no closed form is known."""
        return None

    def variance(self) -> Expr | None:
        """NaN where it does not exist, and None if no closed form is known."""
        return None

    def draw(self, rng: np.random.Generator, size: Size, *values: np.ndarray) -> np.ndarray | None:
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

    def log_between(self, a: Expr, b: Expr) -> Expr:
        """log P(a < X <= b) for any a < b."""
        if self._too_low(a) is ONE:
            return self.log_at_most(b)
        if self._too_high(b) is ONE:
            return self.log_above(a)
        return numerical.log_between(self, a, b)

    def _too_low(self, x: Expr) -> Expr:
        if x is MINUS_INFINITY:
            return ONE
        return x < self.extent.low if self.discrete else x <= self.extent.low

    def _too_high(self, x: Expr) -> Expr:
        return ONE if x is INFINITY else x >= self.extent.high

    def _within_support(
        self, x: Expr, below: float, inside: Callable[[Expr], Expr], above: float
    ) -> Expr:
        too_low, too_high = self._too_low(x), self._too_high(x)
        if too_low is ONE or too_high is ONE:
            return lift(below if too_low is ONE else above)
        value = inside(floor(x) if self.discrete else x)
        return where(too_low, below, where(too_high, above, value))
