"""A model with every name settled."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..errors import ModelError, listing, nearest, suggest
from ..expression import Expr, terms, tree, walk
from ..families import Distribution
from ..families.noise import GaussianNoise
from .aliasing import aliased
from .custom import customs
from .leaves import Factor, has_unknowns, is_factor, is_unknown, sources
from .response import Response
from .wrappers import Truncated, ZeroInflated, layers

MOST_PARAMETERS = 5000


@dataclass(frozen=True)
class Parameter:
    name: str
    #: Its symbol, or for one level of a factor, the factor's column.
    leaf: Expr
    low: float = -math.inf
    high: float = math.inf
    #: Whether the maximum may lie on the low and on the high bound.
    closed: tuple[bool, bool] = (False, False)
    period: float | None = None
    search_above: float = -math.inf

    def within(self, low: float, high: float, closed: bool) -> "Parameter":
        """With further bounds. An end that either of two equal bounds excludes stays out."""
        ends = [
            (old and closed) if new == end else closed if tighter(new, end) == new else old
            for old, end, new, tighter in zip(
                self.closed, (self.low, self.high), (low, high), (max, min), strict=True
            )
        ]
        low, high = max(low, self.low), min(high, self.high)
        if not low < high:
            raise ModelError(f"The bounds on `{self.name}` leave it no values.")
        return replace(self, low=low, high=high, closed=(ends[0], ends[1]))

    def allows(self, value: float) -> bool:
        on_end = (value == self.low and self.closed[0]) or (value == self.high and self.closed[1])
        return on_end or self.low < value < self.high

    @property
    def range(self) -> str:
        if self.high == math.inf:
            return "a finite number" if self.low == -math.inf else f"above {self.low:g}"
        return (
            f"below {self.high:g}"
            if self.low == -math.inf
            else f"between {self.low:g} and {self.high:g}"
        )


@dataclass(frozen=True, eq=False)
class Model:
    text: str
    response: Response
    distribution: Distribution
    #: The user's bounds, by the name of a parameter or of a factor.
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    #: The labels of each factor's column.
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: The table's other columns, for hints.
    unused: tuple[str, ...] = ()

    @cached_property
    def formulas(self) -> list[Expr]:
        """Everything that the text computes: arguments, truncation windows, the response."""
        windows = [each for each in layers(self.distribution) if isinstance(each, Truncated)]
        return [
            *self.response.formulas,
            *(argument.value for argument in self.distribution.arguments),
            *(end for window in windows for end in (window.lower, window.upper)),
        ]

    @cached_property
    def leaves(self) -> list[Expr]:
        return [each for each in walk(self.formulas) if each.op in (tree.SYMBOL, tree.COLUMN)]

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The table's columns that it reads."""
        return sources(self.leaves)

    @cached_property
    def covariates(self) -> tuple[str, ...]:
        """The columns that the distribution depends on."""
        return sources(walk(self.formulas[len(self.response.formulas) :]))

    @cached_property
    def factors(self) -> list[Factor]:
        return [leaf.value for leaf in self.leaves if is_factor(leaf)]

    @cached_property
    def noise(self) -> GaussianNoise | None:
        """The distribution, if it is one of those without a CDF."""
        return self.distribution if isinstance(self.distribution, GaussianNoise) else None

    @cached_property
    def family(self) -> Distribution:
        """The distribution beneath truncation and zero inflation."""
        inner = self.distribution
        while isinstance(inner, Truncated | ZeroInflated):
            inner = inner.base
        return inner

    @cached_property
    def has_moving_support(self) -> bool:
        support = self.family.support
        return has_unknowns(support.low) or has_unknowns(support.high)

    @cached_property
    def is_custom(self) -> bool:
        return bool(customs(self.distribution))

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        found: list[Parameter] = []
        arguments = self.distribution.arguments
        for leaf in filter(is_unknown, self.leaves):
            key = leaf.value
            parameter = Parameter(key.name if is_factor(leaf) else key, leaf)
            for domain in (argument.domain for argument in arguments if argument.value is leaf):
                parameter = parameter.within(domain.low, domain.high, domain.closed)
                period = domain.period if domain.period and self._only_turns(leaf) else None
                parameter = replace(parameter, period=period, search_above=domain.search_above)
            if parameter.name in self.bounds:
                parameter = parameter.within(*self.bounds[parameter.name], closed=True)
            if is_factor(leaf):
                found += self._by_level(parameter, key)
            else:
                found.append(parameter)
        if len(found) > MOST_PARAMETERS:
            raise ModelError(
                f"The model has {len(found):,} parameters; the limit is {MOST_PARAMETERS:,}. A "
                "factor has one for each distinct value of its column."
            )
        return tuple(found)

    def _only_turns(self, leaf: Expr) -> bool:
        """Whether it is only ever added to an angle, so that a whole turn changes nothing."""
        return all(
            each.domain.period and term in (leaf, -leaf)
            for each in self.distribution.arguments
            for term in terms(each.value)
            if leaf in term.inputs
        )

    def _by_level(self, whole: Parameter, factor: Factor) -> list[Parameter]:
        levels = {
            name: replace(whole, name=name)
            for name in map(factor.parameter, self.levels[factor.column])
        }
        for name in (name for name in self.bounds if name.startswith(f"{factor.name}[")):
            if name not in levels:
                raise ModelError(
                    f"A bound names `{name}`, which is no level.{suggest(name, levels)}"
                )
            levels[name] = levels[name].within(*self.bounds[name], closed=True)
        return list(levels.values())

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.parameters)

    @cached_property
    def positions(self) -> dict[Expr, int]:
        """Where each symbol stands among the parameters, and where each factor begins."""
        positions: dict[Expr, int] = {}
        for k, parameter in enumerate(self.parameters):
            positions.setdefault(parameter.leaf, k)
        return positions

    @cached_property
    def has_plain_arguments(self) -> bool:
        """Whether every argument is a parameter of its own, and there are no others."""
        values = [each.value for each in self.distribution.arguments]
        return len(values) == len(self.positions) and set(values) == set(self.positions)

    def position(self, name: str, role: str) -> int:
        if name not in self.names:
            hint = suggest(str(name), self.names)
            if name in self.columns:
                hint = " It is read as a column of the data."
            raise ModelError(f"{role} names `{name}`, which is not a parameter.{hint}")
        return self.names.index(name)

    def reference_levels(self, fixed: Iterable[str]) -> list[str]:
        """The levels to hold at 0: the first of each factor beside an intercept or a factor."""
        fixed, held = set(fixed), []
        for lone in aliased(self.formulas):
            has_base = any(not is_factor(part) and part.value not in fixed for part in lone)
            for factor in (part.value for part in lone if is_factor(part)):
                names = [factor.parameter(level) for level in self.levels[factor.column]]
                if fixed.isdisjoint(names):
                    if has_base:
                        held.append(names[0])
                    has_base = True
        return list(dict.fromkeys(held))

    def near_misses(self) -> str:
        """Sentences on parameters whose names look like those of unused columns."""
        names = [leaf.value for leaf in self.leaves if leaf.op is tree.SYMBOL and is_unknown(leaf)]
        pairs = [(name, nearest(name, self.unused)) for name in names[:200]]
        return "".join(
            f" `{name}` was read as a parameter; did you mean the column {listing([match])}?"
            for name, match in pairs
            if match and match != name and (len(name) > 2 or name.lower() == match.lower())
        )
