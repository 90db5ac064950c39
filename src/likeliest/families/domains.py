"""What a family declares about its parameters and its values."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from ..expression import ONE, Expr, Operand, equal, floor, lift

if TYPE_CHECKING:
    from .family import Family

#: How a parameter follows the data when their units or their origin change.
Role = Literal["location", "direction", "scale", "squared_scale", "rate", "log_scale"]


@dataclass(frozen=True, eq=False)
class Domain:
    """The values of one parameter. Read on a family, it gives the argument's formula."""

    low: float = -math.inf
    high: float = math.inf
    #: The range that tests and benchmarks draw from.
    typical: tuple[float, float] = field(default=(-5, 5), kw_only=True)
    #: Whether the family is still a distribution at a finite end, as at a probability of 0.
    closed: bool = field(default=False, kw_only=True)
    #: An angle is reported within half a period of 0.
    period: float | None = field(default=None, kw_only=True)
    #: A whole number that the user supplies, as a number or a column. It is never estimated.
    given: bool = field(default=False, kw_only=True)
    #: The likelihood is unbounded below this value, so the search stays above it.
    search_above: float = field(default=-math.inf, kw_only=True)
    #: None for a shape, which stays as it is.
    role: Role | None = field(default=None, kw_only=True)

    def __get__(self, family: Family | None, owner: type[Family]) -> Expr:
        assert family is not None, "read domains from Family.domains"
        return family.values[list(owner.domains.values()).index(self)]

    def holds(self, value: Expr) -> Expr:
        inside = Support(self.low, self.high, self.closed, self.closed).holds(value)
        return inside & equal(value, floor(value)) if self.given else inside


def real(typical: tuple[float, float] = (-5, 5), role: Role | None = None) -> Domain:
    return Domain(typical=typical, role=role)


def positive(typical: tuple[float, float] = (0.1, 10), role: Role | None = None) -> Domain:
    return Domain(0, typical=typical, role=role)


def probability() -> Domain:
    return Domain(0, 1, typical=(0.05, 0.95), closed=True)


class Support:
    """An interval whose ends may be formulas. An infinite end is never included.

    An included end that is a parameter is attained by the data (uniform, Pareto). An excluded
    one is a threshold.
    """

    def __init__(
        self,
        low: Operand = -math.inf,
        high: Operand = math.inf,
        includes_low: bool = False,
        includes_high: bool = False,
    ) -> None:
        self.low, self.high = lift(low), lift(high)
        self.includes_low = includes_low and self.low is not lift(-math.inf)
        self.includes_high = includes_high and self.high is not lift(math.inf)

    def holds(self, x: Expr) -> Expr:
        above = x >= self.low if self.includes_low else x > self.low
        below = x <= self.high if self.includes_high else x < self.high
        return ONE & above & below


REAL_LINE = Support()
POSITIVE = Support(0)
FROM_ZERO = Support(0, includes_low=True)
