"""What a row says about its value: exactly this, at least this, at most this, or between two."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ..expression import INFINITY, MINUS_INFINITY, ONE, ZERO, Expr, equal, is_finite, where
from ..families import Distribution
from .wrappers import log_within


@dataclass(frozen=True)
class Response:
    kind: Literal["exact", "right", "left", "interval"]
    #: The value as recorded. For an interval, its lower end.
    recorded: Expr
    #: From `observed=` or `censored=`: the flag as written, and the value that means censored.
    flag: Expr | None = None
    censored_when: int = 1
    #: From `at=`. For an interval, its upper end.
    limit: Expr | None = None

    @cached_property
    def is_censored(self) -> Expr:
        if self.limit is None:
            return ZERO if self.flag is None else equal(self.flag, self.censored_when)
        if self.kind == "interval":
            return ~equal(self.recorded, self.limit)
        return self.recorded >= self.limit if self.kind == "right" else self.recorded <= self.limit

    @cached_property
    def ends(self) -> tuple[Expr, Expr]:
        """The range, ends included, in which a censored row's value lies."""
        if self.kind == "interval":
            assert self.limit is not None
            low, high = self.recorded, self.limit
            return where(is_finite(low), low, -math.inf), where(is_finite(high), high, math.inf)
        end = self.recorded if self.limit is None else self.limit
        return (end, INFINITY) if self.kind == "right" else (MINUS_INFINITY, end)

    @cached_property
    def typical(self) -> Expr:
        """One value that stands for each row, for starts and plots."""
        low, high = self.ends
        if self.kind == "interval":
            return where(is_finite(low), where(is_finite(high), (low + high) / 2, low), high)
        end = low if self.kind == "right" else high
        return where(self.is_censored, end, self.recorded)

    @property
    def formulas(self) -> list[Expr]:
        return [each for each in (self.recorded, self.flag, self.limit) if each is not None]

    def log_likelihood(self, distribution: Distribution) -> Expr:
        exact = distribution.log_pdf(self.recorded)
        if self.kind == "exact":
            return exact
        return where(self.is_censored, log_within(distribution, *self.ends), exact)

    @property
    def is_exact(self) -> Expr:
        return ONE if self.kind == "exact" else ~self.is_censored
