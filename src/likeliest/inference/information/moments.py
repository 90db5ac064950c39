"""The moments of one row's score, for many values of its distribution's arguments.

The fixed rule answers where it can vouch for ten digits or so, and the adaptive integral where not.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from itertools import chain

import numpy as np

from ...errors import ModelError
from ...expression import (
    INFINITY,
    MINUS_INFINITY,
    ONE,
    ZERO,
    Derivative,
    Expr,
    add_up,
    differentiator,
    exp,
    floor,
    pairs,
    sqrt,
    where,
)
from ...families import Distribution, Family
from ...kernel import Floats, Program, inputs_of
from ...model import Response
from ...model.fixed_rule import GRIDS, expectations
from ...model.integration import X, expected_products
from ...model.normalisation import check_totals
from ...model.template import Filling, each_of, take
from ...model.wrappers import Truncated, ZeroInflated, layers, log_within
from .interpolation import Function, in_each_row, interpolated
from .jumps import has_moving_jump

#: The fixed rule's largest relative error.
_ESTIMATED = 1e-9
#: How nearly the probabilities must add up to 1, and the scores to 0.
_BALANCED = 1e-10
#: A score that has less than this share of its variance to itself may be rounding.
_INDEPENDENT = 1e-6
#: E[u v] for two of: 1, the scores, and further formulas, by their places in that order.
_Moments = dict[tuple[int, int], Expr]


def irregular(reason: str, advice: str = "") -> ModelError:
    return ModelError(
        f"The model is not regular at these values, so no bound holds: {reason}.{advice}"
    )


class Moments:
    """The distribution and the response's limit are in slots. Results have their rows last."""

    def __init__(self, distribution: Distribution, response: Response, moving: list[Expr]) -> None:
        self._distribution, self._moving = distribution, moving
        self._window, self._logs = (MINUS_INFINITY, INFINITY), [distribution.log_pdf(X)]
        if (limit := response.limit) is not None:
            if response.kind == "right":
                self._window = (
                    MINUS_INFINITY,
                    -floor(-limit) - 1 if distribution.discrete else limit,
                )
            else:
                self._window = floor(limit) + 1 if distribution.discrete else limit, INFINITY
            self._logs.append(log_within(distribution, *response.ends))
        parts = layers(distribution)
        #: A mixture or a written density may have narrow peaks, which fixed nodes would miss.
        self.is_plain = all(isinstance(x, Family | Truncated | ZeroInflated) for x in parts)
        windows = [each for each in parts if isinstance(each, Truncated)]
        ends = [*response.formulas[1:], *(x for each in windows for x in (each.lower, each.upper))]
        arguments = distribution.arguments
        self._scales = {each.value for each in arguments if each.domain.low == 0}
        self._scales.update(ends if parts[-1].extent.low is ZERO else ())
        self._stepped = [each.value for each in arguments if each.domain.given]
        self._stepped += ends if distribution.discrete else []

    def roots(self, filling: Filling) -> Floats:
        """A triangle R with RᵀR the information, and beneath it the mean of the score."""
        return self._over_rows(self._roots, filling)

    def skews(self, filling: Filling) -> Floats:
        """E[l_a (l_bc + l_b l_c)], by a and the pair bc. NaN where it cannot be had."""
        return self._over_rows(self._skews, filling)[:, 1:]

    def _over_rows(self, function: Function, filling: Filling) -> Floats:
        if not any(slot.per_row for slot in filling):
            return function(filling, 1)[0]
        if self.is_plain and not any(np.ptp(filling[x]) for x in self._stepped if x.per_row):
            return interpolated(function, filling, self._scales)
        return in_each_row(function, filling)

    def _roots(self, filling: Filling, count: int) -> tuple[Floats, Floats]:
        if self.is_plain:
            roots = _by_rule(self._root_rule, self._adaptive_roots, filling, count)
        else:
            roots = self._adaptive_roots(filling, count)
        roots = roots.reshape(-1, len(self._moving), count)
        return roots, roots.diagonal().T

    def _skews(self, filling: Filling, count: int) -> tuple[Floats, Floats]:
        """Each score's row begins with its spread."""
        if self.is_plain:
            skews = _by_rule(self._skew_rule, self._adaptive_skews, filling, count)
        else:
            skews = self._adaptive_skews(filling, count)
        skews, (i, j) = skews.reshape(len(self._moving), -1, count), self._pairs
        sizes, spread = skews.copy(), skews[:, 0]
        sizes[:, 1:] = spread[:, None] * spread[i] * spread[j]
        return skews, sizes

    @cached_property
    def _pairs(self) -> np.ndarray:
        return np.array(pairs(len(self._moving))).T

    @cached_property
    def _scores(self) -> list[list[Expr]]:
        """Of an exact row, and of a censored one if there are any."""
        by = [Derivative(slot) for slot in self._moving]
        return [[d(each) for d in by] for each in self._logs]

    @cached_property
    def _bends(self) -> list[list[Expr]]:
        """The second derivatives of the likelihood, over the likelihood."""
        jets, places = map(differentiator(self._moving), self._logs), pairs(len(self._moving))
        return [
            [entry + score[i] * score[j] for entry, (i, j) in zip(hessian, places, strict=True)]
            for score, hessian in jets
        ]

    def _censored(self, extras: Sequence[list[Expr]]) -> list[Expr]:
        """1, the scores and the extras, each times the root of the chance of being censored."""
        root = exp(self._logs[1] / 2)
        return [where(root > 0, root * each, 0) for each in (ONE, *self._scores[1], *extras[1])]

    def _fixed(self, extras: Sequence[list[Expr]]) -> tuple[_Moments, Expr]:
        """By the fixed rule, and whether it vouches for them. Extras have mean 0, as scores do."""
        exact, size = [ONE, *self._scores[0], *extras[0]], 1 + len(self._moving)
        places = [(i, j) for i in range(size) for j in range(i, len(exact))]
        window = Truncated(self._distribution, *self._window).extent
        products = [(exact[i], exact[j]) for i, j in places]
        sums, errors = expectations(self._distribution, window, products)
        moments = dict(zip(places, sums, strict=True))
        if self._logs[1:]:
            atom = self._censored(extras)
            moments = {(i, j): each + atom[i] * atom[j] for (i, j), each in moments.items()}
        spread = [sqrt(moments[k, k]) for k in range(size)]
        spread += [spread[1 + i] * spread[1 + j] for i, j in pairs(size - 1)]
        checks = [
            error < _ESTIMATED * (spread[i] * spread[j] + abs(moments[i, j]))
            for (i, j), error in zip(places, errors, strict=True)
        ]
        checks.append(abs(moments[0, 0] - 1) < _BALANCED)
        # Where nearly all rows are censored, a score's mean has only small terms to cancel.
        allowed = _BALANCED * sqrt(sums[0])
        checks += [abs(moments[0, j]) < allowed * spread[j] for j in range(1, len(exact))]
        return moments, reduce(Expr.__and__, checks)

    @cached_property
    def _root_rule(self) -> Program:
        (moments, is_sound), size = self._fixed(([], [])), len(self._moving)
        root: list[list[Expr]] = []
        for i in range(size):  # Cholesky's method
            rest = [
                moments[1 + i, 1 + j] - add_up(x[i] * x[j] for x in root) for j in range(i, size)
            ]
            is_sound &= rest[0] > _INDEPENDENT * moments[1 + i, 1 + i]
            root.append([ZERO] * i + [each / sqrt(rest[0]) for each in rest])
        return _program([is_sound, *chain(*root), *[ZERO] * size])

    @cached_property
    def _skew_rule(self) -> Program:
        (moments, is_sound), size = self._fixed(self._bends), 1 + len(self._moving)
        bends = range(size, size + len(self._bends[0]))
        rows = ([sqrt(moments[i, i]), *(moments[i, j] for j in bends)] for i in range(1, size))
        return _program([is_sound, *chain(*rows)])

    def _adaptive(self, filling: Filling, count: int, extras: Sequence[list[Expr]]) -> Floats:
        """As `expected_products` gives them, with the censored rows' share."""
        products = expected_products(
            self._distribution, filling, count, self._scores[0], extras[0], self._window
        )
        if self._logs[1:]:
            found = each_of(self._censored(extras), filling)
            atom = np.array([np.full(count, each) for each in found]).T
            products += atom[:, : products.shape[1], None] * atom[:, None]
        return products

    def _adaptive_roots(self, filling: Filling, count: int) -> Floats:
        products = self._adaptive(filling, count, ([], []))
        total, drift, information = products[:, 0, 0], products[:, :1, 1:], products[:, 1:, 1:]
        if isinstance(self._distribution, Family):
            drift = np.zeros_like(drift)
        else:
            check_totals(self._distribution, total)
            if has_moving_jump(self._distribution, self._moving, filling):
                raise irregular("the density jumps at an unknown point")
        if not (np.isfinite(information).all() and (abs(total - 1) < 1e-4).all()):
            raise irregular("the information is infinite, or too nearly so to be integrated")
        spread = np.sqrt(np.einsum("nii->ni", information))[:, None]
        scale = np.where(spread > 0, spread, 1)
        sizes, directions = np.linalg.eigh(information / scale / scale.transpose(0, 2, 1))
        sizes[sizes < 1e-13] = 0  # rounding, whose root would pass for information
        root = np.linalg.qr(np.sqrt(sizes)[..., None] * directions.mT * spread, mode="r")
        root *= np.copysign(1, np.einsum("nii->ni", root))[..., None]
        root[abs(root) < 1e-15 * spread] = 0
        return np.hstack([root, drift]).reshape(count, -1).T

    def _adaptive_skews(self, filling: Filling, count: int) -> Floats:
        products, (i, j) = self._adaptive(filling, count, self._bends), self._pairs
        size = products.shape[1]
        bends, spread = products[..., size:], np.sqrt(np.einsum("nii->ni", products[:, 1:, 1:size]))
        # Their mean is 0, unless the density has a kink, where a second derivative is infinite.
        bends[~(abs(bends[:, 0]) <= 1e-4 * spread[:, i] * spread[:, j]).all(1)] = np.nan
        return np.dstack([spread, bends[:, 1:]]).reshape(count, -1).T


def _program(outputs: list[Expr]) -> Program:
    return Program(outputs, *inputs_of(outputs))


def _by_rule(
    rule: Program, otherwise: Callable[[Filling, int], Floats], filling: Filling, count: int,
    attempt: int = 0,
) -> Floats:  # fmt: skip
    """The rule's first output tells in which rows the others hold."""
    inputs, plan = {**filling, **GRIDS[attempt]}, rule.plan
    out = rule([inputs[x] for x in plan.symbols], [inputs[x] for x in plan.columns])
    out = out.reshape(-1, count)
    if not out[0].all():
        doubtful = np.flatnonzero(out[0] == 0)
        rest = take(filling, doubtful), len(doubtful)
        is_last = attempt + 1 == len(GRIDS) or GRIDS[attempt].keys().isdisjoint(plan.symbols)
        out[1:, doubtful] = (
            otherwise(*rest) if is_last else _by_rule(rule, otherwise, *rest, attempt + 1)
        )
    return out[1:]
