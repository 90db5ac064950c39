"""The expected information of a whole sample, and its inverse."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ...data import Table
from ...errors import ModelError, listing
from ...expression import ZERO, Derivative, Expr, walk
from ...fitting.boundaries.jumps import change_points
from ...kernel import Floats
from ...model import Model, Values
from ...model.leaves import unshifted
from ...model.template import compute
from .channels import Channel, channels
from .moments import irregular

#: Which parameters are estimated: a mask, or their positions.
Free = np.ndarray | Sequence[int]
#: Down to this eigenvalue, the scaled information is inverted as it is. Below, its root is.
_WELL_CONDITIONED = 1e-5
#: A singular value of the scaled root below this is rounding.
_SINGULAR = 1e-13
_BLOCK = 2**20


def expected_information(
    model: Model, theta: Floats, table: Table, free: Free, weights: Floats | None = None
) -> Floats:
    """The matrix for the free parameters. A `ModelError` says why there is none."""
    return Information(model, theta, table, free, weights).matrix


class Structure:
    """What the information needs from a model's formulas, given which parameters are unknown."""

    def __init__(self, model: Model, unknown: frozenset[Expr]) -> None:
        self._unknown = {leaf.value for leaf in unknown}
        self.channels = [each for each in channels(model, self.moves) if each.formulas]
        formulas = [each for channel in self.channels for each in channel.formulas]
        self.leaves = [each for each in walk(formulas) if not each.args and self.moves(each)]
        moving = {each.name: each.value for each in model.distribution.arguments}
        self.irregularities = [
            (each, _names(model, [moving[name] for name in each.arguments], unknown))
            for each in model.distribution.irregularities()
            if any(self.moves(moving[name]) for name in each.arguments)
        ]

    def moves(self, formula: Expr) -> bool:
        return any(unshifted(leaf.value) in self._unknown for leaf in formula.inputs)

    @cached_property
    def jacobians(self) -> list[dict[tuple[int, int], Expr]]:
        """For each channel, the derivatives that are not 0, by leaf and formula."""
        by = list(enumerate(map(Derivative, self.leaves)))
        return [
            {
                (leaf, k): slope
                for leaf, d in by
                for k, formula in enumerate(channel.formulas)
                if (slope := d(formula)) is not ZERO
            }
            for channel in self.channels
        ]


_structure = lru_cache(maxsize=256)(Structure)


def structure_of(model: Model, free: Iterable[int]) -> Structure:
    """Given the positions of the unknown parameters."""
    return _structure(model, frozenset(model.parameters[k].leaf for k in free))


def is_observable(model: Model) -> bool:
    """Whether the model says how its rows come to be censored, if they do."""
    return model.response.kind != "interval" and model.response.flag is None


def _names(model: Model, formulas: list[Expr], unknown: frozenset[Expr]) -> list[str]:
    leaves = unknown & {leaf for formula in formulas for leaf in formula.inputs}
    return [each.name for each in model.parameters if each.leaf in leaves]


@dataclass(frozen=True)
class _Root:
    """A matrix A whose AᵀA is one channel's information, with the columns of factors folded."""

    #: An array of (leaves, formulas, rows).
    entries: Floats
    #: The parameter for which each leaf stands: one, or for a factor one in each row.
    places: list[np.ndarray]

    def add_square(self, total: Floats) -> None:
        flat = self.entries.reshape(len(self.places), -1)
        plain = [k for k, place in enumerate(self.places) if not place.ndim]
        at = np.array([self.places[k] for k in plain], int)
        if len(plain) < len(flat):
            flat = flat[plain]
        total[at[:, None], at] += flat @ flat.T
        cells, size = total.ravel(), len(total)  # `add.at` is quick on one axis only
        for i in (k for k, place in enumerate(self.places) if place.ndim):
            products = np.einsum("kn,lkn->ln", self.entries[i], self.entries)
            for other, own in zip(self.places, products, strict=True):
                if other.ndim:
                    np.add.at(cells, self.places[i] * size + other, own)
                else:
                    sums = np.bincount(self.places[i], own, size)
                    total[int(other)] += sums
                    total[:, int(other)] += sums

    def blocks(self, size: int) -> Iterator[Floats]:
        """A written out, some of its rows at a time."""
        _, formulas, rows = self.entries.shape
        step = max(size, _BLOCK // size) // formulas + 1
        for first in range(0, rows, step):
            chosen = np.arange(first, min(first + step, rows))
            block = np.zeros((formulas, len(chosen), size))
            for entries, place in zip(self.entries, self.places, strict=True):
                block[:, chosen - first, place[chosen] if place.ndim else place] += entries[
                    :, chosen
                ]
            yield block.reshape(-1, size)


class Information:
    """Raises a `ModelError` with the reason where the model is not regular."""

    def __init__(
        self, model: Model, theta: Floats, table: Table, free: Free, weights: Floats | None = None
    ) -> None:
        if not is_observable(model):
            raise ModelError(
                "The expected information depends on how rows come to be censored, which this "
                "response does not say. Censor at a known limit, as in `right(hours, at=500)`."
            )
        self.free = np.arange(len(theta))[free if len(free) else []]
        if not len(self.free):
            raise ModelError("Every parameter is known, so there is nothing to bound.")
        if weights is not None and not weights.all():
            table, weights = table.take(np.flatnonzero(weights)), weights[weights != 0]
        self.model, self.theta, self.weights = model, theta, weights
        self.values, self.names = Values(model, table), [model.names[k] for k in self.free]
        self.structure = structure_of(model, self.free)
        self._check_regular()
        places = [self._place(leaf) for leaf in self.structure.leaves]
        total = np.zeros((len(theta), len(theta)))
        #: For each channel, the root of the information that a row has about its formulas.
        self.row_roots: list[Floats] = []
        self._roots: list[_Root] = []
        with np.errstate(all="ignore"):
            for each in zip(self.structure.channels, self.structure.jacobians, strict=True):
                self._roots.append(_Root(self._entries(*each), places))
                self._roots[-1].add_square(total)
        self.matrix: Floats = total[self.free[:, None], self.free]
        if not (finite := np.isfinite(self.matrix.diagonal())).all():
            culprits = listing(np.array(self.names)[~finite])
            raise irregular(f"the information about {culprits} is not finite")

    def counts(self, rows: int) -> Floats:
        """The observations that each row stands for, where one row may stand for all."""
        if rows == self.values.table.rows:
            return np.ones(1) if self.weights is None else self.weights
        return np.full(
            1, self.values.table.rows if self.weights is None else self.weights.sum(), float
        )

    def _check_regular(self) -> None:
        if jumps := [k for k in change_points(self.model) if k in self.free]:
            name = self.model.names[jumps[0]]
            advice = f" It would hold with `{name}` in `known`."
            raise irregular(f"the likelihood jumps as `{name}` passes a value of the data", advice)
        for irregularity, names in self.structure.irregularities:
            if compute([irregularity.when], self.values, self.theta)[0].any():
                raise irregular(
                    irregularity.reason, f" It would hold with {listing(names)} in `known`."
                )

    def _place(self, leaf: Expr) -> np.ndarray:
        if leaf.per_row:
            return self.values.level_positions(leaf)
        return np.array(self.model.positions[leaf])

    def _entries(self, channel: Channel, slopes: dict[tuple[int, int], Expr]) -> Floats:
        leaves, size = self.structure.leaves, len(channel.formulas)
        root, drift = channel.root(self.values, self.theta)
        self.row_roots.append(root)
        by_row = len(root) > 1 or any(each.per_row for each in [*leaves, *slopes.values()])
        jacobian = np.zeros((len(leaves), size, self.values.table.rows if by_row else 1))
        found = compute(list(slopes.values()), self.values, self.theta)
        for place, slope in zip(slopes, found, strict=True):
            jacobian[place] = slope
        if size == 1:  # a row may be certain, and so infinitely informative, yet not depend on this
            entries = np.where(jacobian == 0, 0, jacobian * root[:, 0, 0])
        elif len(root) == 1:
            entries = root[0] @ jacobian
        else:
            entries = np.einsum("nka,lan->lkn", root, jacobian)
        if drift is not None:
            mean = (jacobian * drift.T).sum(1)
            spread = np.sqrt((entries**2).sum(1)) + 1e-6 * abs(jacobian * drift.T).sum(1)
            if (off := (abs(mean) > 1e-4 * spread).any(1)).any():
                raise self._drifting({unshifted(leaves[k].value) for k in np.flatnonzero(off)})
        if self.weights is not None or not by_row:
            entries *= np.sqrt(self.counts(entries.shape[2]))
        return entries

    def _drifting(self, keys: set[Hashable]) -> ModelError:
        parameters = [(self.model.parameters[k], self.theta[k]) for k in self.free]
        culprits = [(each, value) for each, value in parameters if each.leaf.value in keys]
        if on_edge := [each.name for each, value in culprits if value in (each.low, each.high)]:
            return irregular(f"{listing(on_edge)} is on the edge of its range")
        return irregular(
            f"the score of {listing(each.name for each, _ in culprits)} does not have mean 0, as "
            "happens at a weight of 0, or where a density is not normalised at nearby values"
        )

    @cached_property
    def inverse_root(self) -> Floats:
        """F with FFᵀ the inverse. A `ModelError` names the parameters if there is none."""
        scale = np.sqrt(self.matrix.diagonal())
        if not scale.all():
            culprits = listing(np.array(self.names)[scale == 0])
            raise _singular(f"the data say nothing about {culprits}")
        sizes, directions = np.linalg.eigh(self.matrix / scale / scale[:, None])
        if sizes[0] > _WELL_CONDITIONED:
            return directions / np.sqrt(sizes) / scale[:, None]
        triangle = np.zeros_like(self.matrix)
        for block in (each for root in self._roots for each in root.blocks(len(self.theta))):
            stacked = np.vstack([triangle, block[:, self.free] / scale])
            triangle = np.asarray(np.linalg.qr(stacked, mode="r"))
        _, sizes, directions = np.linalg.svd(triangle)
        if (null := sizes < _SINGULAR).any():
            share = np.linalg.norm(directions[null], axis=0)
            culprits = listing(np.array(self.names)[share > 1e-3 * share.max()])
            raise _singular(f"{culprits} can change together with no effect on the data")
        return directions.T / sizes / scale[:, None]

    @cached_property
    def inverse(self) -> Floats:
        with np.errstate(over="ignore"):
            return self.inverse_root @ self.inverse_root.T


def _singular(reason: str) -> ModelError:
    return ModelError(
        f"The information is singular at these values: to first order, {reason}. Put a parameter "
        "in `known`, or change the design."
    )
