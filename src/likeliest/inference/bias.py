"""The bias of maximum likelihood to first order in 1/n, by Cox and Snell's formula."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from ..data import Table
from ..errors import ModelError
from ..expression import Derivative, Expr, column, substitute, symbol
from ..kernel import Floats
from ..model import Model
from ..model.template import each_of
from .channels import Channel
from .information import Free, Information

_STEP = symbol(("step",))


def first_order_bias(
    model: Model, theta: Floats, table: Table, free: Free, weights: Floats | None = None
) -> Floats | None:
    """E[estimate] - truth for each free parameter. None where the formula does not apply.

    With Bartlett's identities it is -I⁻¹ E[l_i (l_jk + l_j l_k)] (I⁻¹)_jk / 2.
    """
    try:
        information = Information(model, theta, table, free, weights)
        directions = information.inverse_root
    except ModelError:
        return None
    along = np.zeros(len(directions))
    with np.errstate(all="ignore"):
        for channel, root in zip(
            information.structure.channels, information.row_roots, strict=True
        ):
            if (skew := channel.skew(information.values, theta)) is None:
                return None
            # The bound on the channel's formulas in each row, and the bias that their bend adds.
            covariance, bend = np.zeros(()), np.zeros(())
            for first, second in _derivatives(information, channel):
                covariance, bend = covariance + first[:, None] * first[..., None], bend + second
            pull = (skew * covariance[:, None]).sum((2, 3))
            bent = root.transpose(0, 2, 1) @ (root @ bend[..., None])
            pull = pull + np.where(bend.any(1, keepdims=True), bent[..., 0], 0)
            for k, (first, _) in enumerate(_derivatives(information, channel)):
                by_row = (first * pull).sum(1)
                along[k] += (by_row * information.counts(len(by_row))).sum()
        bias = -directions @ along / 2
    return bias if np.isfinite(bias).all() else None


def _derivatives(information: Information, channel: Channel) -> Iterator[tuple[Floats, Floats]]:
    """The first and second derivatives of the formulas along each column of the bound's root.

    Unlike a Hessian contracted with the bound, these keep their digits for time stamps.
    """
    values, leaves = information.values, information.structure.leaves
    formulas, slots = _along(channel, tuple(leaves))
    inputs = values.inputs(channel.formulas, information.theta)
    direction = np.zeros(len(information.theta))
    for column_of_root in information.inverse_root.T:
        direction[information.free] = column_of_root
        moved = {slots[leaf]: value for leaf, value in values.inputs(leaves, direction).items()}
        found = np.broadcast_arrays(*each_of(formulas, inputs | moved))
        first, second = np.reshape(found, (2, len(channel.formulas), -1))
        yield first.T, second.T


@lru_cache(maxsize=256)
def _along(channel: Channel, leaves: tuple[Expr, ...]) -> tuple[list[Expr], dict[Expr, Expr]]:
    slots = {x: (column if x.per_row else symbol)(("direction", k)) for k, x in enumerate(leaves)}
    moved = substitute(channel.formulas, {x: x + _STEP * slot for x, slot in slots.items()})
    by_step = Derivative(_STEP)
    first = [by_step(each) for each in moved]
    return substitute([*first, *map(by_step, first)], {_STEP: 0}), slots
