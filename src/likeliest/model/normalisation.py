"""Checks of a density that the user wrote: that it is one, and that its CDF can be trusted."""

from functools import lru_cache

import numpy as np

from ..data import Table
from ..errors import ModelError
from ..expression import Expr, exp, walk, where
from ..expression.tree import NUMBER
from ..families import Distribution
from ..kernel import Floats, evaluate
from .around_data import COUNTS, AroundData
from .custom import Custom, customs
from .integration import ACCURACY, Pieces, X, expected_products
from .model import Model
from .template import Filling, take, template
from .values import Values
from .wrappers import Truncated, layers

#: Lets through a constant that was typed to five digits.
_TOLERANCE = 5 * ACCURACY
#: About so many values of the response are looked at, besides the extremes.
_SAMPLED = 32


def check_normalised(model: Model, theta: Floats, table: Table) -> None:
    """Raise an error if a `density` or a `mass` does not add up to 1, in any of a few rows.

    If the likelihood needs its CDF, that is checked too.
    """
    values = Values(model, table)
    response = values.column(model.response.typical)
    seen = sorted(response[:: 1 + len(response) // _SAMPLED].tolist())
    low, middle, high = seen[len(seen) // 6], seen[len(seen) // 2], seen[len(seen) * 5 // 6]
    seen += [response.item(response.argmin()), response.item(response.argmax())]
    for check in _checks(model):
        filling = check.slots.fill(values, theta)
        if not model.covariates:
            check(filling, [middle, low, high], seen)
            continue
        for k in _telling_rows(filling):
            check(take(filling, np.array([k])), [response[k], low, high], seen)


@lru_cache(maxsize=256)
def _checks(model: Model) -> list["_Check"]:
    windows = [each for each in layers(model.distribution) if isinstance(each, Truncated)]
    truncated = [custom for window in windows for custom in customs(window)]
    is_censored = model.response.kind != "exact"
    return [_Check(each, is_censored or each in truncated) for each in customs(model.distribution)]


def _telling_rows(filling: Filling) -> list[int]:
    """Where each part that holds covariates is least, greatest and average."""
    rows: set[int] = set()
    for part in (value for slot, value in filling.items() if slot.per_row):
        rows |= {int(part.argmin()), int(part.argmax()), int(abs(part - part.mean()).argmin())}
    return sorted(rows) or [0]


class _Check:
    """Of one written density in one row: by the fixed rule, or else by the adaptive integral."""

    def __init__(self, written: Custom, needs_cdf: bool) -> None:
        (self.custom, self.slots), self.needs_cdf = template(written), needs_cdf
        self.rule = AroundData(self.custom, list(self.slots.formulas))
        self.numbers = [x.value for x in walk([written.formula]) if x.op is NUMBER][:_SAMPLED]

    def __call__(self, row: Filling, bulk: list[float], seen: list[float]) -> None:
        arguments = [each.item() for each in row.values()]
        # A peak that is far from the data tends to lie at one of the formula's numbers.
        places = seen + [sign * each for each in self.numbers + arguments for sign in (1, -1)]
        for count in COUNTS:
            if abs(self.rule.total(arguments + bulk, places, count) - 1) < _TOLERANCE and (
                not self.needs_cdf
                or _has_cdf(self.custom, row, *self.rule.cdf(arguments + bulk, count))
            ):
                return
        check_totals(self.custom, _total(self.custom, row, np.array(places)))
        if self.needs_cdf:
            check_tails(self.custom, row)


def _total(custom: Custom, row: Filling, places: Floats) -> Floats:
    """By the adaptive integral, cut at these places."""
    hints = np.unique(places[np.isfinite(places)])
    total = expected_products(custom, row, 1, hints=hints.tolist())[:, 0, 0]
    if not custom.discrete:
        return total
    # Far out, the sum skips most counts.
    counted = evaluate([_mass(custom), X], {**row, X: np.unique(np.floor(hints))})[0].sum()
    return np.fmax(total, counted)


def cumulative(custom: Distribution, filling: Filling) -> tuple[Floats, Floats]:
    """Points in rising order that cover one row's probability, and its CDF at each."""
    found: list[Pieces] = []
    check_totals(custom, expected_products(custom, filling, 1, pieces=found)[:, 0, 0])
    _, anchor, length, middle, half, masses = map(np.concatenate, zip(*found, strict=True))
    tops = anchor + length * np.exp(middle + np.sign(length) * half)
    order = np.argsort(tops)
    tops, below = tops[order], np.cumsum(masses.sum(1)[order])
    # Pieces too narrow for floats share their top, and counts far out are only approximated.
    usable = np.r_[np.diff(tops) > 1e-9 * abs(tops[1:]), True]
    usable &= (length[order] == 0) | (not custom.discrete)
    return tops[usable], below[usable]


def check_tails(custom: Distribution, filling: Filling) -> None:
    """Compare the CDF's formula, whose rule can miss a second peak, with the adaptive integral."""
    if not _has_cdf(custom, filling, *cumulative(custom, filling)):
        raise ModelError(
            "The CDF of this formula cannot be found accurately, as happens when it is very steep "
            "at an end of its range, or has several peaks. Write peaks as a `mixture(...)`."
        )


def _has_cdf(custom: Distribution, filling: Filling, points: Floats, below: Floats) -> bool:
    """Whether its formula gives these values."""
    if not len(chosen := np.flatnonzero(abs(below - 0.5) < 0.4999)):
        return True
    chosen = chosen[:: 1 + len(chosen) // 64]
    (quick, _) = evaluate([_cdf(custom), X], {**filling, X: points[chosen]})
    return bool((abs(quick - below[chosen]) < _TOLERANCE).all())


@lru_cache(maxsize=256)
def _cdf(distribution: Distribution) -> Expr:
    return exp(distribution.log_at_most(X))


@lru_cache(maxsize=256)
def _mass(distribution: Distribution) -> Expr:
    return where(distribution.support.holds(X), exp(distribution.log_pdf(X)), 0)


def check_totals(distribution: Distribution, totals: Floats) -> None:
    wrong = totals[~(abs(totals - 1) < _TOLERANCE)]
    if len(wrong):
        what, verb = ("mass", "sum") if distribution.discrete else ("density", "integrate")
        found = f"{verb}s to {wrong[0]:.6g}" if np.isfinite(wrong[0]) else "does not converge"
        raise ModelError(
            f"The {what} must {verb} to 1, but at these parameters it {found}. `{what}(...)` takes "
            "its log, with every constant, and the range follows it, as in `; 0 < x < 1`."
        )
