"""The bias of maximum likelihood to first order in 1/n, by Cox and Snell's formula.

With Bartlett's identities it is -I⁻¹ E[l_i (l_jk + l_j l_k)] (I⁻¹)_jk / 2.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from ...data import Table
from ...errors import ModelError
from ...expression import Derivative, Expr, column, substitute, symbol
from ...kernel import Floats
from ...model import Model, Values
from ...model.template import compute, each_of
from ..truth import Truth
from .channels import Channel
from .total import Free, Information, Structure

_STEP = symbol(("step",))
#: For each direction, the first and second derivatives of a channel's formulas in each row.
_Derivatives = Iterator[tuple[Floats, Floats]]


def first_order_bias(
    model: Model, theta: Floats, table: Table, free: Free, weights: Floats | None = None
) -> Floats | None:
    """E[estimate] - truth for each free parameter. None where the formula does not apply."""
    try:
        information = Information(model, theta, table, free, weights)
        root = information.inverse_root
    except ModelError:
        return None
    values, structure, along = information.values, information.structure, np.zeros(len(root))

    def moves() -> Iterator[Mapping[Expr, Floats]]:
        direction = np.zeros(len(theta))
        for each in root.T:
            direction[information.free] = each
            yield values.inputs(structure.leaves, direction)

    with np.errstate(all="ignore"):
        for channel, row_root in zip(structure.channels, information.row_roots, strict=True):
            if (skew := channel.skew(values, theta)) is None:
                return None
            derivatives = partial(_derivatives, channel, structure.leaves, values, theta, moves)
            for k, by_row in enumerate(_pulls(skew, row_root, derivatives)):
                along[k] += (by_row * information.counts(len(by_row))).sum()
        bias = -root @ along / 2
    return bias if np.isfinite(bias).all() else None


def first_order_biases(truth: Truth, thetas: Floats) -> Floats:
    """The same on this truth's design, at each row of `thetas`. NaN where it does not apply."""
    if len(thetas) < 2:
        found = [first_order_bias(truth.model, each, truth.table, truth.free) for each in thetas]
        nothing = np.full(truth.free.sum(), np.nan)
        return np.reshape([nothing if x is None else x for x in found], (-1, len(nothing)))
    with np.errstate(all="ignore"):
        try:
            return _Stack(truth, thetas).biases()
        except (ModelError, np.linalg.LinAlgError):  # one of them spoils it for all
            return np.vstack([first_order_biases(truth, x) for x in np.array_split(thetas, 4)])


class _Stack(Values):
    """A copy of the design for each of many points, whose parameters are further columns."""

    def __init__(self, truth: Truth, thetas: Floats) -> None:
        self._columns, self._structure = _in_columns(truth.model, tuple(truth.free.tolist()))
        limit = truth.model.response.limit
        differ = truth.model.covariates or (limit is not None and limit.per_row)
        table = truth.table if differ else truth.table.take(np.zeros(1, int))
        super().__init__(truth.model, table)
        self._truth, self._count, self._single = truth, len(thetas), Values(truth.model, table)
        self._own = {leaf.value: each for leaf, each in self._by_row(thetas).items()}

    def column(self, key: Hashable) -> Floats:
        return (
            self._own[key] if key in self._own else np.tile(self._single.column(key), self._count)
        )

    def _by_row(self, points: Floats) -> dict[Expr, Floats]:
        places = self._single.inputs([*self._columns], np.arange(points.shape[1], dtype=float))
        return {
            own: points[:, np.full(self.table.rows, places[leaf]).astype(int)].ravel()
            for leaf, own in self._columns.items()
        }

    def _along(self, channel: Channel, directions: Floats) -> _Derivatives:
        """`directions` has a matrix for each point, with a direction in each column."""

        def moves() -> Iterator[Mapping[Expr, Floats]]:
            whole = np.zeros((self._count, len(self._truth.theta)))
            for each in directions.transpose(2, 0, 1):
                whole[:, self._truth.free] = each
                yield self._by_row(whole)

        return _derivatives(channel, self._structure.leaves, self, self._truth.theta, moves)

    def biases(self) -> Floats:
        theta, size, channels = self._truth.theta, self._truth.free.sum(), self._structure.channels
        conditions = [each.when for each, _ in self._structure.irregularities]
        if any(each.any() for each in compute(conditions, self, theta)):
            raise ModelError("The model is not regular.")
        roots = [each.root(self, theta)[0] for each in channels]
        shape, repeats = (self._count, -1), self._truth.table.rows / self.table.rows
        units = np.broadcast_to(np.eye(size), (self._count, size, size))
        parts = [
            [(root @ first[..., None]).reshape(shape) for first, _ in self._along(channel, units)]
            for channel, root in zip(channels, roots, strict=True)
        ]
        triangle = np.linalg.qr(np.concatenate(parts, axis=2).transpose(1, 2, 0), mode="r")
        directions = np.linalg.inv(triangle) / np.sqrt(repeats)
        along = np.zeros((self._count, size))
        for channel, root in zip(channels, roots, strict=True):
            if (skew := channel.skew(self, theta)) is None:
                raise ModelError("The bias has no expansion.")
            for k, by_row in enumerate(
                _pulls(skew, root, partial(self._along, channel, directions))
            ):
                along[:, k] += repeats * by_row.reshape(shape).sum(1)
        return -np.vecdot(directions, along[:, None]) / 2


@lru_cache(maxsize=256)
def _in_columns(model: Model, free: tuple[bool, ...]) -> tuple[dict[Expr, Expr], Structure]:
    leaves = dict.fromkeys(x.leaf for x, moves in zip(model.parameters, free, strict=True) if moves)
    columns = {leaf: column(("estimate", k)) for k, leaf in enumerate(leaves)}
    distribution = model.distribution.map(lambda each: substitute([each], columns)[0])
    return columns, Structure(
        replace(model, distribution=distribution), frozenset(columns.values())
    )


def _pulls(skew: Floats, root: Floats, derivatives: Callable[[], _Derivatives]) -> Iterator[Floats]:
    """Each row's term of the bias, along each column of the bound's root."""
    # The bound on the channel's formulas in each row, and the bias that their bend adds.
    covariance, bend = np.zeros(()), np.zeros(())
    for first, second in derivatives():
        covariance, bend = covariance + first[:, None] * first[..., None], bend + second
    pull = (skew * covariance[:, None]).sum((2, 3))
    bent = root.transpose(0, 2, 1) @ (root @ bend[..., None])
    pull = pull + np.where(bend.any(1, keepdims=True), bent[..., 0], 0)
    return ((first * pull).sum(1) for first, _ in derivatives())


def _derivatives(
    channel: Channel, leaves: list[Expr], values: Values, theta: Floats,
    moves: Callable[[], Iterator[Mapping[Expr, Floats]]],
) -> _Derivatives:  # fmt: skip
    """Unlike a Hessian contracted with the bound, these keep their digits for time stamps."""
    formulas, slots = _directional(channel, tuple(leaves))
    inputs = values.inputs(channel.formulas, theta)
    for move in moves():
        moved = {slot: move[leaf] for leaf, slot in slots.items()}
        found = np.broadcast_arrays(*each_of(formulas, inputs | moved))
        first, second = np.reshape(found, (2, len(channel.formulas), -1))
        yield first.T, second.T


@lru_cache(maxsize=256)
def _directional(channel: Channel, leaves: tuple[Expr, ...]) -> tuple[list[Expr], dict[Expr, Expr]]:
    slots = {x: (column if x.per_row else symbol)(("direction", k)) for k, x in enumerate(leaves)}
    moved = substitute(channel.formulas, {x: x + _STEP * slot for x, slot in slots.items()})
    by_step = Derivative(_STEP)
    first = [by_step(each) for each in moved]
    return substitute([*first, *map(by_step, first)], {_STEP: 0}), slots
