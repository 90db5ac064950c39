"""What each row must satisfy, and the message for the first row that does not."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import DataError
from ..expression import (
    INFINITY,
    ONE,
    ZERO,
    Expr,
    column,
    equal,
    floor,
    is_finite,
    maximum,
    minimum,
    walk,
    where,
)
from ..expression.tree import COLUMN
from ..families import Distribution, Family
from .leaves import Codes, Factor, has_unknowns, source, sources
from .model import Model
from .values import Values
from .wrappers import Truncated, layers, reachable


@dataclass(frozen=True)
class Check:
    holds: Expr
    #: The formulas whose values the message shows, the culprit first.
    shown: Sequence[Expr]
    #: What follows "`x` is 0 in row 3", given those values.
    complaint: Callable[..., str]


def presence_checks(model: Model) -> Iterator[Check]:
    """No value is missing or infinite, except where that means an open end."""
    response = model.response
    ends = [layer for layer in layers(model.distribution) if isinstance(layer, Truncated)]
    limits = {response.limit, *(end for window in ends for end in (window.lower, window.upper))}
    open_ends = {x for x in walk(response.formulas) if response.kind == "interval"}
    for leaf in model.leaves:
        if leaf.op is COLUMN and leaf not in open_ends:
            leaf = column(Codes(leaf.value.column)) if isinstance(leaf.value, Factor) else leaf
            yield Check(equal(leaf, leaf) if leaf in limits else is_finite(leaf), [leaf], _absent)


def missing_rows(model: Model, values: Values) -> np.ndarray:
    """The rows that lack a value which the model needs."""
    missing = np.zeros(values.table.rows, bool)
    for check in presence_checks(model):
        missing |= np.isnan(values.column(check.shown[0].value))
    return missing


def _absent(value: float) -> str:
    if math.isnan(value):
        return '. Fill it in, or leave such rows out with missing="drop" (--missing drop).'
    return ", but every value must be finite."


def value_checks(model: Model) -> Iterator[Check]:
    """The values could have come from the model."""
    response, distribution = model.response, model.distribution
    x, exact = response.recorded, response.is_exact
    for argument in distribution.arguments:
        if argument.value.per_row and not has_unknowns(argument.value):
            complaint = f", which is outside the values of the argument `{argument.name}`."
            yield Check(argument.domain.holds(argument.value), [argument.value], _says(complaint))
    if model.noise and model.noise.is_complex:
        return
    if (flag := response.flag) is not None:
        advice = ", but a flag must be 0 or 1. For other codes, compare: `observed=status == 2`."
        yield Check(equal(flag, 0) | equal(flag, 1), [flag], _says(advice))
    if response.kind == "interval":
        low, high = response.ends
        yield Check(low <= high, [x, high], lambda _, end: f", above the upper end, {end:.15g}.")
    elif x.args:
        yield Check(is_finite(x), [x], _says(", but the response must be a finite number."))
    if distribution.discrete:
        whole = ~exact | equal(x, floor(x))
        yield Check(whole, [x], _says(f", but {_title(distribution)} needs whole numbers."))
    for layer in reversed(layers(distribution)):
        if layer is distribution or _is_window_of(distribution, layer):
            yield from _support_checks(model, layer)


def _says(complaint: str) -> Callable[..., str]:
    return lambda *_: complaint


def _is_window_of(outer: Distribution, inner: Distribution) -> bool:
    return isinstance(outer, Truncated) and (
        outer.base is inner or _is_window_of(outer.base, inner)
    )


def _title(distribution: Distribution) -> str:
    if isinstance(distribution, Truncated):
        return "the truncated model"
    return distribution.name if isinstance(distribution, Family) else "the model"


def _support_checks(model: Model, distribution: Distribution) -> Iterator[Check]:
    response, support = model.response, distribution.support
    low = -INFINITY if has_unknowns(support.low) else support.low
    high = INFINITY if has_unknowns(support.high) else support.high

    def outside(value: float, least: float, most: float, *_: float) -> str:
        if least < value < most:
            return f", which is outside the support of {_title(distribution)}."
        side, end = ("above", least) if value <= least else ("below", most)
        closed = isinstance(distribution, Truncated) or distribution.discrete
        closed |= support.includes_low if value <= least else support.includes_high
        needs = f"of {end:.15g} and {side}" if closed else f"{side} {end:.15g}"
        hint = ' If it means "below a limit", use left(...).' if value == least == 0 else ""
        return f", outside the support: {_title(distribution)} needs values {needs}.{hint}"

    x = response.recorded
    yield Check(response.is_censored | reachable(distribution, x), [x, low, high], outside)
    if response.is_censored is not ZERO:
        first, last = maximum(response.ends[0], low), minimum(response.ends[1], high)
        overlaps = first <= last if distribution.discrete else first < last
        # A time before the start of time says nothing, and is surely a slip.
        if response.kind == "right" and not isinstance(distribution, Truncated):
            overlaps &= response.ends[0] >= low
        culprit = where(response.ends[1] <= low, response.ends[1], response.ends[0])
        yield Check(response.is_exact | overlaps, [culprit, low, high], outside)


def all_hold(checks: Sequence[Check]) -> Expr:
    result = ONE
    for check in checks:
        result &= check.holds
    return result


def first_fault(
    model: Model, values: Values, counted: np.ndarray | None = None
) -> DataError | None:
    """The error for the first check that a row fails. Only rows that are `counted` need a value."""
    for check in [*presence_checks(model), *value_checks(model)]:
        fails = values.formulas([check.holds])[0] == 0
        if counted is not None and check.complaint is not _absent:
            fails &= counted
        if fails.any():
            row = int(fails.argmax())
            shown = values.formulas(check.shown)[:, row]
            return DataError(
                f"{_subject(check.shown[0])} is {_number(shown[0])} in {values.table.place(row)}"
                + check.complaint(*shown)
            )
    return None


def _subject(formula: Expr) -> str:
    if not formula.args:
        return f"`{source(formula)}`"
    names = " and ".join(f"`{name}`" for name in sources(walk([formula])))
    return f"The value made from {names}" if names else "The limit"


def _number(value: float) -> str:
    if math.isnan(value):
        return "missing (NaN)"
    return f"infinite ({value})" if math.isinf(value) else f"{value:.15g}"
