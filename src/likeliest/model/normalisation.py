"""Checks of a density that the user wrote: that it is one, and that its CDF can be trusted."""

from collections.abc import Sequence
from functools import lru_cache
from weakref import WeakSet

import numpy as np

from ..data import Table
from ..errors import ModelError
from ..expression import Expr, exp, log1p, walk, where
from ..expression.elementary import LOG
from ..expression.tree import ADD, CONDITIONS, SUBTRACT
from ..families import Distribution
from ..kernel import Floats, evaluate
from .custom import Custom, customs
from .fixed_rule import around_data
from .integration import ACCURACY, Pieces, X, expected_products
from .model import Model
from .template import Filling, compute, distinct, take, template
from .values import Values
from .wrappers import Truncated, layers

_ROWS = 5
#: Lets through a constant that was typed to five digits.
_TOLERANCE = 5 * ACCURACY
#: Those that an adaptive integral has found to add up to 1, with no far peak that a fixed rule
#: would miss. At other values of their parameters, such a rule may vouch for them.
_shown: WeakSet[Custom] = WeakSet()


def check_normalised(model: Model, theta: Floats, table: Table) -> None:
    """Raise an error if a `density` or a `mass` does not add up to 1, in any of a few rows.

    If the likelihood needs its CDF, that is checked too.
    """
    values = Values(model, table)
    rows = [k * (table.rows - 1) // (_ROWS - 1) for k in range(_ROWS)]
    for custom in customs(model.distribution):
        needs_cdf = _needs_cdf(model, custom)
        if custom in _shown and _vouched(custom, values, theta, rows, needs_cdf):
            continue
        distribution, slots = template(custom)
        filling, count, _ = distinct(take(slots.fill(values, theta), np.array(rows)))
        totals = expected_products(distribution, filling, count)[:, 0, 0]
        # The data may show where the rest is.
        if _has_parts(custom) or not (abs(totals - 1) < _TOLERANCE).all():
            hints = _landmarks_of_data(values, theta)
            totals = expected_products(distribution, filling, count, hints=hints)[:, 0, 0]
            if custom.discrete:  # far out, the sum skips most counts
                counts = {**take(filling, np.zeros(1, int)), X: np.unique(np.floor(hints))}
                totals = np.fmax(totals, evaluate([_mass(distribution), X], counts)[0].sum())
        check_totals(custom, totals)
        if needs_cdf:
            check_tails(distribution, take(filling, np.zeros(1, int)))
        if not _has_parts(custom):
            _shown.add(custom)


@lru_cache(maxsize=256)
def _has_parts(custom: Custom) -> bool:
    """Whether it adds densities or has cases. One part may total 1, and a rule miss the other."""
    nodes = [node for node in walk([custom.log_pdf(X)]) if X in node.inputs]
    inside_logs = walk(node for node in nodes if node.op in (LOG, log1p))
    sums = (node for node in inside_logs if node.op is ADD or node.op is SUBTRACT)
    is_sum = any(all(X in part.inputs for part in node.args) for node in sums)
    return is_sum or any(node.op in CONDITIONS for node in nodes)


@lru_cache(maxsize=256)
def _needs_cdf(model: Model, custom: Custom) -> bool:
    windows = (each for each in layers(model.distribution) if isinstance(each, Truncated))
    return model.response.kind != "exact" or any(custom in layers(each) for each in windows)


def _vouched(custom: Custom, values: Values, theta: Floats, rows: list[int], cdf: bool) -> bool:
    """Whether the fixed rule finds a total of 1 in each row, and in the first the same `cdf`."""
    rule = around_data(values.model, custom)

    def passes(points: Floats, masses: Floats, has_cdf: bool) -> bool:
        if not (is_whole := abs(masses.sum() - 1) < _TOLERANCE) or not has_cdf:
            return is_whole
        distribution, slots = template(custom)
        filling = take(slots.fill(values, theta), np.zeros(1, int))
        return _has_cdf(distribution, filling, points, rule.cdf(masses))

    return all(
        any(passes(points, masses, cdf and k == 0) for points, masses in attempts)
        for k, attempts in enumerate(rule.attempts(values, theta, rows))
    )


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
            "The CDF of this formula cannot be found accurately, as happens when it has "
            "several peaks. Write it as a `mixture(...)` of parts with one peak each."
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


def _landmarks_of_data(values: Values, theta: Floats) -> Sequence[float]:
    (typical,) = compute([values.model.response.typical], values, theta)
    typical = np.sort(typical[np.isfinite(typical)])
    return typical[np.linspace(0, len(typical) - 1, min(len(typical), 33)).astype(int)].tolist()


def check_totals(distribution: Distribution, totals: Floats) -> None:
    wrong = totals[~(abs(totals - 1) < _TOLERANCE)]
    if len(wrong):
        what, verb = ("mass", "sum") if distribution.discrete else ("density", "integrate")
        found = f"{verb}s to {wrong[0]:.6g}" if np.isfinite(wrong[0]) else "does not converge"
        raise ModelError(
            f"The {what} must {verb} to 1, but at these parameters it {found}. `{what}(...)` takes "
            "its log, with every constant, and the range follows it, as in `; 0 < x < 1`."
        )
