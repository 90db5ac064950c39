"""A family is a distribution with named parameters, declared as a class."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

from ..expression import Expr, Operand, lift
from .distribution import Argument, Distribution
from .domains import Domain

FAMILIES: dict[str, type[Family]] = {}


class Family(Distribution):
    """Declare domains as class attributes, in positional order, and then the formulas."""

    name: ClassVar[str]
    domains: ClassVar[dict[str, Domain]]
    #: How R writes it, for the manual.
    in_r: ClassVar[str] = ""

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

    def to_scipy(self, *values: float) -> tuple[str, Sequence[float], dict[str, Any]] | None:
        """The name in `scipy.stats`, its shapes, and its `loc` and `scale`."""
        return None
