"""A family is a distribution with named parameters, declared as a class."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

from ..expression import Expr, Operand, lift, log
from .distribution import Argument, Distribution
from .domains import Domain

FAMILIES: dict[str, type[Family]] = {}
InScipy = tuple[str, Sequence[float], dict[str, Any]]


class Family(Distribution):
    """Declare domains as class attributes, in positional order, and then the formulas."""

    name: ClassVar[str]
    domains: ClassVar[dict[str, Domain]]
    #: How R writes it, for the manual.
    in_r: ClassVar[str] = ""
    #: True if one parameter is estimated and its score is linear in x. Bounds then need no sums.
    linear_score: ClassVar[bool] = False

    def __init_subclass__(cls, listed: bool = True) -> None:
        cls.name = re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()
        cls.domains = {name: each for name, each in vars(cls).items() if isinstance(each, Domain)}
        if listed:
            FAMILIES[cls.name] = cls

    def __init__(self, *values: Operand) -> None:
        assert len(values) == len(self.domains)
        self.values = tuple(map(lift, values))

    @property
    def arguments(self) -> list[Argument]:
        named = zip(self.domains.items(), self.values, strict=True)
        return [Argument(name, value, domain) for (name, domain), value in named]

    def map(self, change: Callable[[Expr], Expr]) -> Self:
        return type(self)(*map(change, self.values))

    def rescaled(self, factor: Operand) -> Self | None:
        """The distribution of X * factor, for a positive factor, if it is in this family."""
        return self._follow({
            "location": lambda value: value * factor,
            "scale": lambda value: value * factor,
            "squared_scale": lambda value: value * factor * factor,
            "rate": lambda value: value / factor,
            "log_scale": lambda value: value + log(factor),
        })  # fmt: skip

    def shifted(self, offset: Operand) -> Self | None:
        """The distribution of X + offset, if it is in this family."""
        return self._follow(dict.fromkeys(["location", "direction"], lambda value: value + offset))

    def _follow(self, changes: Mapping[str | None, Callable[[Expr], Expr]]) -> Self | None:
        if not any(domain.role in changes for domain in self.domains.values()):
            return None
        return type(self)(
            *(changes.get(each.domain.role, lift)(each.value) for each in self.arguments)
        )

    def to_scipy(self, *values: float) -> InScipy | None:
        """The name in `scipy.stats`, its shapes, and its `loc` and `scale`."""
        return None
