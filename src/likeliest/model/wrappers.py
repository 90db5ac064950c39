"""Distributions made from others: truncation, zero inflation and mixtures."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from statistics import NormalDist
from typing import Self

from ..expression import (
    INFINITY,
    MINUS_INFINITY,
    ONE,
    ZERO,
    Expr,
    Operand,
    add_up,
    equal,
    exp,
    floor,
    maximum,
    minimum,
    substitute,
    walk,
    where,
)
from ..expression.tree import AT_MOST, LESS
from ..families import Argument, Distribution, Edge, Irregularity, Sample, Start, Support
from ..families.domains import probability
from ..special import log_complement, log_of, logaddexp
from .leaves import has_unknowns

_PROBABILITY = probability()


def log_within(distribution: Distribution, low: Expr, high: Expr) -> Expr:
    """log P(low <= X <= high)."""
    return distribution.log_between(_just_below(distribution, low), high)


def _just_below(distribution: Distribution, x: Expr) -> Expr:
    return -floor(-x) - 1 if distribution.discrete and x is not MINUS_INFINITY else x


def _higher(a: Expr, b: Expr) -> Expr:
    return b if a is MINUS_INFINITY else a if b is MINUS_INFINITY else maximum(a, b)


def _lower(a: Expr, b: Expr) -> Expr:
    return b if a is INFINITY else a if b is INFINITY else minimum(a, b)


class _Combined(Support):
    """A support with a test of its own, and ends that only enclose it."""

    def __init__(self, low: Expr, high: Expr, test: Callable[[Expr], Expr]) -> None:
        super().__init__(low, high)
        self._test = test

    def holds(self, x: Expr) -> Expr:
        return self._test(x)


class Wrapper(Distribution):
    """Every probability follows from `log_between`, and what is special from the parts."""

    def __init__(self, parts: Sequence[Distribution]) -> None:
        self.parts = tuple(parts)
        self.discrete = parts[0].discrete
        self.single_peak = all(part.single_peak for part in parts)
        self.unbounded = next((part.unbounded for part in parts if part.unbounded), None)
        self.scanned = tuple(self._name(k, n) for k, part in enumerate(parts) for n in part.scanned)

    def with_parts(self, parts: Sequence[Distribution], change: Callable[[Expr], Expr]) -> Self:
        raise NotImplementedError

    def map(self, change: Callable[[Expr], Expr]) -> Self:
        return self.with_parts([part.map(change) for part in self.parts], change)

    def log_cdf(self, x: Expr) -> Expr:
        return self.log_between(MINUS_INFINITY, x)

    def log_sf(self, x: Expr) -> Expr:
        return self.log_between(x, INFINITY)

    log_at_most, log_above = log_cdf, log_sf

    def _name(self, part: int, name: str) -> str:
        return name if len(self.parts) == 1 else f"{part + 1}.{name}"

    def _named(self, part: int, values: Mapping[str, Operand]) -> dict:
        return {self._name(part, name): value for name, value in values.items()}

    @property
    def arguments(self) -> list[Argument]:
        return [
            replace(argument, name=self._name(k, argument.name))
            for k, part in enumerate(self.parts)
            for argument in part.arguments
        ]

    def edges(self) -> list[Edge]:
        def around(k: int, edge: Edge) -> Edge:
            parts = [*self.parts[:k], edge.becomes, *self.parts[k + 1 :]]
            becomes = self.with_parts(parts, lambda same: same)
            name = edge.name if len(parts) == 1 else f"{edge.name} in component {k + 1}"
            return Edge(
                self._named(k, edge.limits), becomes, name, lambda t: self._named(k, edge.inside(t))
            )

        return [around(k, edge) for k, part in enumerate(self.parts) for edge in part.edges()]

    def irregularities(self) -> list[Irregularity]:
        return [
            replace(each, arguments=tuple(self._name(k, name) for name in each.arguments))
            for k, part in enumerate(self.parts)
            for each in part.irregularities()
        ]


def layers(distribution: Distribution) -> list[Distribution]:
    """The distribution and all that it wraps."""
    parts = distribution.parts if isinstance(distribution, Wrapper) else ()
    return [distribution, *(layer for part in parts for layer in layers(part))]


class Truncated(Wrapper):
    """Only values from `lower` to `upper`, both included, are ever seen."""

    def __init__(self, base: Distribution, lower: Expr, upper: Expr) -> None:
        super().__init__([base])
        self.base, self.lower, self.upper = base, lower, upper

    def with_parts(self, parts: Sequence[Distribution], change: Callable[[Expr], Expr]) -> Self:
        return type(self)(parts[0], change(self.lower), change(self.upper))

    @property
    def support(self) -> Support:
        inner, window = self.base.support, Support(self.lower, self.upper, True, True)
        low, high = _higher(inner.low, self.lower), _lower(inner.high, self.upper)
        return _Combined(low, high, lambda x: inner.holds(x) & window.holds(x))

    @property
    def extent(self) -> Support:
        inner = self.base.extent
        return Support(_higher(inner.low, self.lower), _lower(inner.high, self.upper), True, True)

    def bulk(self) -> tuple[Expr, Expr]:
        centre, width = self.base.bulk()
        return centre, minimum(width, (self.upper - self.lower) / 2)

    def log_kept(self) -> Expr:
        return log_within(self.base, self.lower, self.upper)

    def log_pdf(self, x: Expr) -> Expr:
        return self.base.log_pdf(x) - self.log_kept()

    def log_between(self, a: Expr, b: Expr) -> Expr:
        a, b = _higher(a, _just_below(self, self.lower)), _lower(b, self.upper)
        return where(a < b, self.base.log_between(a, b) - self.log_kept(), -math.inf)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        return self.base.starts(x, sample)


class ZeroInflated(Wrapper):
    """A count that is 0 with probability `p_zero`, and otherwise drawn from `base`."""

    def __init__(self, base: Distribution, p_zero: Expr) -> None:
        super().__init__([base])
        self.base, self.p_zero = base, p_zero

    def with_parts(self, parts: Sequence[Distribution], change: Callable[[Expr], Expr]) -> Self:
        return type(self)(parts[0], change(self.p_zero))

    @property
    def arguments(self) -> list[Argument]:
        return [*super().arguments, Argument("p_zero", self.p_zero, _PROBABILITY)]

    @property
    def support(self) -> Support:
        inner = self.base.support
        return _Combined(
            _lower(inner.low, ZERO), inner.high, lambda x: inner.holds(x) | equal(x, 0)
        )

    def edges(self) -> list[Edge]:
        # A p_zero that is a parameter reaches 0 as its bound; through a link, only in a limit.
        plain = Edge(
            {"p_zero": 0}, self.base, "the same without extra zeros", lambda d: {"p_zero": d}
        )
        return [*super().edges(), plain] if self.p_zero.args else super().edges()

    def _with_zeros(self, has_zero: Expr, log_base: Expr) -> Expr:
        counted = log_complement(self.p_zero) + log_base
        return where(has_zero, logaddexp(log_of(self.p_zero), counted), counted)

    def log_pdf(self, x: Expr) -> Expr:
        return self._with_zeros(equal(x, 0), _log_pdf_anywhere(self.base, x))

    def log_between(self, a: Expr, b: Expr) -> Expr:
        return self._with_zeros((a < 0) & (b >= 0), self.base.log_between(a, b))

    def mean(self) -> Expr | None:
        mean = self.base.mean()
        return None if mean is None else (1 - self.p_zero) * mean

    def variance(self) -> Expr | None:
        mean, variance = self.base.mean(), self.base.variance()
        if mean is None or variance is None:
            return None
        return (1 - self.p_zero) * (variance + self.p_zero * mean**2)

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        # Half of the zeros are put down to inflation, if the base can explain any.
        share = where(equal(x, 0), 0.5 * self.base.support.holds(x), 1)
        p_zero = maximum(sample.mean(1 - share), 0.01)
        return [{**each, "p_zero": p_zero} for each in self.base.starts(x, sample.weighted(share))]


class Mixture(Wrapper):
    def __init__(self, parts: Sequence[Distribution], weights: Sequence[Expr]) -> None:
        super().__init__(parts)
        self.weights = tuple(weights)
        self.single_peak, self.scanned = False, ()
        if not self.discrete:
            self.unbounded = (
                "the likelihood grows without limit as a component collapses onto one value, so "
                "only a maximum away from that counts"
            )

    def with_parts(self, parts: Sequence[Distribution], change: Callable[[Expr], Expr]) -> Self:
        return type(self)(parts, [change(weight) for weight in self.weights])

    @property
    def arguments(self) -> list[Argument]:
        weights = (
            Argument(self._name(k, "weight"), w, _PROBABILITY) for k, w in enumerate(self.weights)
        )
        return [*super().arguments, *weights]

    @property
    def support(self) -> Support:
        each = [part.support for part in self.parts]
        return _Combined(
            reduce(minimum, [support.low for support in each]),
            reduce(maximum, [support.high for support in each]),
            lambda x: reduce(Expr.__or__, dict.fromkeys(support.holds(x) for support in each)),
        )

    @property
    def extent(self) -> Support:
        each = [part.extent for part in self.parts]
        lows, highs = [extent.low for extent in each], [extent.high for extent in each]
        return Support(reduce(minimum, lows), reduce(maximum, highs), True, True)

    def log_shares(self, log_part: Callable[[Distribution], Expr]) -> list[Expr]:
        """Each component's contribution to a density or a probability."""
        pairs = zip(self.weights, self.parts, strict=True)
        return [log_of(weight) + log_part(part) for weight, part in pairs]

    def log_pdf(self, x: Expr) -> Expr:
        return reduce(logaddexp, self.log_shares(lambda part: _log_pdf_anywhere(part, x)))

    def log_between(self, a: Expr, b: Expr) -> Expr:
        return reduce(logaddexp, self.log_shares(lambda part: part.log_between(a, b)))

    def _average(self, values: Sequence[Expr | None]) -> Expr | None:
        known = [value for value in values if value is not None]
        return add_up(map(Expr.__mul__, self.weights, known)) if known == values else None

    def mean(self) -> Expr | None:
        return self._average([part.mean() for part in self.parts])

    def variance(self) -> Expr | None:
        centre, within = self.mean(), self._average([part.variance() for part in self.parts])
        if centre is None or within is None:
            return None
        means = [mean for part in self.parts if (mean := part.mean()) is not None]
        return within + add_up(
            w * (m - centre) ** 2 for w, m in zip(self.weights, means, strict=True)
        )

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        count = len(self.parts)
        steps = (NormalDist().inv_cdf(k / count) for k in range(1, count))
        cuts = [MINUS_INFINITY, *(sample.mean(x) + z * sample.spread(x) for z in steps), INFINITY]
        return [
            self.start_from(x, sample, [(x > cuts[k]) & (x <= cuts[k + 1]) for k in range(count)])
        ]

    def start_from(self, x: Expr, sample: Sample, shares: Sequence[Expr]) -> Start:
        """A start in which each component has its share of each row. EM repeats this."""
        start: dict[str, Operand] = {}
        for k, (part, share) in enumerate(zip(self.parts, shares, strict=True)):
            own = sample.weighted(share * reachable(part, x))
            start |= self._named(k, part.starts(x, own)[0])
            start[self._name(k, "weight")] = sample.mean(share) / sample.mean(add_up(shares))
        return start

    def responsibilities(self, x: Expr) -> list[Expr]:
        shares = self.log_shares(lambda part: _log_pdf_anywhere(part, x))
        return [exp(share - self.log_pdf(x)) for share in shares]


def _log_pdf_anywhere(distribution: Distribution, x: Expr) -> Expr:
    support = distribution.support
    if support.low is MINUS_INFINITY and support.high is INFINITY:
        return distribution.log_pdf(x)
    return where(support.holds(x), distribution.log_pdf(x), -math.inf)


def reachable(distribution: Distribution, x: Expr) -> Expr:
    """Whether x is in the support for some values of the parameters."""
    holds = distribution.support.holds(x)
    moving = [each for each in walk([holds]) if each.op in (LESS, AT_MOST) and has_unknowns(each)]
    return substitute([holds], dict.fromkeys(moving, ONE))[0]
