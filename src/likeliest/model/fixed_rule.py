"""Expectations in one kernel, by the trapezoidal rule on a range stretched over the whole line.

It is far quicker than the adaptive integral, which takes over wherever it is in doubt.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from itertools import islice

import numpy as np

from ..expression import (
    ONE,
    ZERO,
    Expr,
    column,
    exp,
    floor,
    is_finite,
    log,
    loop,
    maximum,
    minimum,
    substitute,
    symbol,
    where,
)
from ..families import Distribution, Support
from ..kernel import Floats, Program
from .custom import Custom
from .integration import X
from .model import Model
from .values import Values

#: The nodes lie at the sinh of each multiple of a step, out to so many spreads on either side.
_STEP, _REACH = symbol(("rule's step",)), symbol(("rule's reach",))
#: Those to try in turn. The second is for heavy tails, and for a poor guess at the bulk.
GRIDS = [{_STEP: np.array(h), _REACH: np.array(far)} for h, far in ((1 / 18, 45), (1 / 32, 1e11))]
#: On a smooth integrand, twice the nodes cut a small error by more than this. A kink, which gains
#: less, shows in the total.
_GAIN = 1e-4
_MOST_COUNTS = 4096
#: A count that adds less than this share to every sum of squares is the last.
_FADED = 1e-14

#: Whole numbers around 0, and the sinh and its step on an even grid, for each node.
_INDEX, _OFFSET, _WEIGHT = (column(("node", k)) for k in range(3))
#: The response in the row that is checked, and in another.
_NEAR, _OTHER = symbol(("near",)), symbol(("other",))
#: Around the data, a smooth density needs the fewer nodes, and one with a kink the more.
_NODES = (256, 8192)
#: They reach the sinh of this, in units of a tenth of the gap between the two responses.
_DATA_REACH = 18
#: The share of each neighbour's mass that a running sum lacks at a node, by Euler and Maclaurin.
_AT_NODE = np.array([11 / 1440, -41 / 720, -1 / 2, 41 / 720, -11 / 1440])

Products = Sequence[tuple[Expr, Expr]]


def expectations(
    distribution: Distribution, window: Support, products: Products
) -> tuple[list[Expr], list[Expr]]:
    """E[u v] within the window for each pair of formulas of `X`, and an estimate of its error.

    The estimate cannot know of a peak that the nodes miss, so the caller must check the total.
    """
    return (_summed if distribution.discrete else _integrated)(distribution, window, products)


def _terms(
    distribution: Distribution, products: Products, x: Expr, width: Expr
) -> tuple[Expr, list[Expr]]:
    """The probability that a node stands for, and its part of each expectation."""
    factors = [each for pair in products for each in pair]
    log_pdf, *found = substitute([distribution.log_pdf(X), *factors], {X: x})
    mass = exp(log_pdf) * width
    counts = mass > 1e-290  # far out, formulas overflow to NaN
    terms = [where(counts, mass * u * v, 0) for u, v in zip(found[::2], found[1::2], strict=True)]
    return where(counts, mass, 0), terms


def _integrated(
    distribution: Distribution, window: Support, products: Products
) -> tuple[list[Expr], list[Expr]]:
    """The error is judged by the gap between even and odd nodes, and by the outermost terms."""
    low, high, size = window.low, window.high, len(products)
    mean, spread = distribution.bulk()
    spread = minimum(spread, (high - low) / 2)
    inside = minimum(maximum(where(is_finite(mean), mean, 0), low + spread), high - spread)
    centre = _unbounded(inside, low, high)
    unit, growth = spread / _bounded(centre, low, high)[1] / 2, exp(_STEP)
    # However narrow the peak, a density that does not vanish at an end fades only as exp(-|u|).
    steps = floor(log(_REACH * minimum(maximum(2.5, 0.75 / unit), 100)) / _STEP)
    # With an even number of nodes, the two sums of a symmetric density would always agree.
    last = 2 * steps
    first_apart = where(is_finite(low), low + 1e-12 * abs(low), low)
    last_apart = where(is_finite(high), high - 1e-12 * abs(high), high)

    def step(k: Expr, rising: Expr, *sums: Expr) -> list[Expr]:
        falling = 1 / rising
        x, slope = _bounded(centre + unit * (rising - falling), low, high)
        width = where((low < x) & (x < high), slope * (unit * _STEP) * (rising + falling), 0)
        mass, terms = _terms(distribution, products, x, width)
        # The nodes end at the rule's reach, or sooner where floats do.
        is_inner = (k > 1) & (k < last - 1) & (first_apart < x) & (x < last_apart) & (mass > 1e-200)
        outer = (where(is_inner, 0, abs(each)) for each in terms)
        # The sums of the even and the odd nodes take turns.
        added = map(Expr.__add__, sums[size:], [*terms, *outer])
        return [rising * growth, *islice(added, size), *sums[:size], *added]

    _, *sums = loop([exp(-steps * _STEP), *[ZERO] * (3 * size)], step, lambda k, *_: k <= last)
    parts = list(zip(sums[:size], sums[size : 2 * size], sums[2 * size :], strict=True))
    return [a + b for a, b, _ in parts], [_GAIN * abs(a - b) + outer for a, b, outer in parts]


def _summed(
    distribution: Distribution, window: Support, products: Products
) -> tuple[list[Expr], list[Expr]]:
    first, (mean, spread) = -floor(-window.low), distribution.bulk()
    tail = spread * (8 + 20 * spread / mean)  # roughly, whether it is normal or geometric
    is_far = minimum(mean + tail, window.high) > first + _MOST_COUNTS

    def step(k: Expr, _: Expr, *sums: Expr) -> list[Expr]:
        _, terms = _terms(distribution, products, first + k, ONE)
        parts = zip(products, terms, sums, strict=True)
        faded = (term < _FADED * so_far for (u, v), term, so_far in parts if u is v)
        is_last = reduce(Expr.__and__, faded) | (first + k + 1 > window.high)
        return [is_last, *map(Expr.__add__, sums, terms)]

    start = [first > window.high, *[ZERO] * len(products)]
    ended, *sums = loop(start, step, lambda k, ended, *_: ~ended & ~is_far & (k < _MOST_COUNTS))
    return sums, [where(ended, 0, np.inf)] * len(sums)


class AroundData:
    """The rule for a written density, of whose bulk only the data tell.

    It has no estimate of its error. A total other than 1 is no proof of anything.
    """

    def __init__(self, model: Model, custom: Custom) -> None:
        node = _node(custom)
        leaves = [leaf for leaf in model.leaves if leaf in node[1].inputs]
        self._response, self._by_row = model.response.typical, [x for x in leaves if x.per_row]
        shared = [leaf for leaf in leaves if not leaf.per_row]
        self._positions = [model.positions[leaf] for leaf in shared]
        in_row = {leaf: symbol(("in row", k)) for k, leaf in enumerate(self._by_row)}
        symbols = [*shared, _NEAR, _OTHER, *in_row.values()]
        self._program = Program(substitute(node, in_row), symbols, [_INDEX, _OFFSET, _WEIGHT])
        self._is_discrete = custom.discrete

    def attempts(self, values: Values, theta: Floats, rows: list[int]) -> list[Iterator[Floats]]:
        """For each of these rows that may differ: rising points and their masses, ever finer."""
        response, point = values.column(self._response), theta.take(self._positions).tolist()
        inputs = values.inputs(self._by_row, theta)

        def in_row(k: int, row: int) -> Iterator[Floats]:
            given = [response[row], response[rows[k - 1]], *(inputs[x][row] for x in self._by_row)]
            return (self._program(point + given, _nodes(count)) for count in _NODES)

        return [in_row(k, row) for k, row in enumerate(rows if inputs else rows[:1])]

    def cdf(self, masses: Floats) -> Floats:
        """At each of the points."""
        below = masses.cumsum()
        return below if self._is_discrete else below + np.convolve(masses, _AT_NODE, "same")


around_data = lru_cache(maxsize=256)(AroundData)


@lru_cache
def _nodes(count: int) -> list[Floats]:
    index, step = np.arange(count, dtype=float) - count // 2, 2 * _DATA_REACH / count
    return [index, np.sinh(step * index), step * np.cosh(step * index)]


def _node(custom: Custom) -> list[Expr]:
    """Its place, and the probability that it stands for."""
    low, high = custom.extent.low, custom.extent.high
    if custom.discrete:
        x, width = floor(_NEAR) + _INDEX, ONE
        is_inside = (low <= x) & (x <= high)
    else:
        centre = _unbounded(_NEAR, low, high)
        unit = maximum(abs(_unbounded(_OTHER, low, high) - centre), 1e-6 * abs(centre)) / 10
        x, slope = _bounded(centre + unit * _OFFSET, low, high)
        width, is_inside = slope * unit * _WEIGHT, (low < x) & (x < high)
    return [x, _terms(custom, [], x, where(is_inside, width, 0))[0]]


def _by_ends(low: Expr, high: Expr, both: Expr, lower: Expr, upper: Expr, neither: Expr) -> Expr:
    """The formula for those of the ends that are finite."""
    has_high = is_finite(high)
    return where(is_finite(low), where(has_high, both, lower), where(has_high, upper, neither))


def _unbounded(x: Expr, low: Expr, high: Expr) -> Expr:
    """The range, stretched over the whole line."""
    above, below = log(x - low), -log(high - x)
    return _by_ends(low, high, above + below, above, below, x)


def _bounded(u: Expr, low: Expr, high: Expr) -> tuple[Expr, Expr]:
    """The inverse of that, and its slope."""
    odds = exp(u)
    rest = 1 / where(is_finite(low), 1 + odds, odds)
    part = (high - low) * odds * rest
    x = _by_ends(low, high, low + part, low + odds, high - rest, u)
    return x, _by_ends(low, high, part * rest, odds, rest, ONE)
