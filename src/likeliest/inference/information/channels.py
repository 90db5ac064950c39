"""What one row tells about the arguments of its distribution.

A row's likelihood depends on the parameters through a few formulas. The information about those
is found once for each distinct set of their values; the chain rule does the rest.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ...errors import ModelError
from ...expression import (
    INFINITY,
    MINUS_INFINITY,
    ONE,
    ZERO,
    Expr,
    derivative,
    equal,
    exp,
    frozen,
    lift,
    log,
    log1p,
    pairs,
    sqrt,
    substitute,
    where,
)
from ...families import Distribution, Family
from ...families.noise import FIRST_ROW, GaussianNoise, previous
from ...families.real import Normal
from ...kernel import Floats
from ...model import Model, Response, Values
from ...model.template import Filling, Slots, compute, each_of
from ...model.wrappers import Truncated
from ...special import expit, normal_cdf
from ..sampling.draws import autoregress, shock_variances
from .moments import Moments

LONGEST_SERIES = 10**7
Moves = Callable[[Expr], bool]
#: For each role of a scale: the unit that it sets, and its own value in that unit.
_UNITS: dict[str | None, tuple[Callable[[Expr], Expr], Expr]] = {
    "scale": (lambda value: value, ONE),
    "squared_scale": (sqrt, ONE),
    "rate": (lambda value: 1 / value, ONE),
    "log_scale": (exp, ZERO),
}


class Channel(ABC):
    """In the arrays, the first axis is the rows, or has length 1 if they are all alike."""

    #: The formulas through which the unknown parameters act.
    formulas: list[Expr]
    #: The root as a formula of the model's own, where it is one.
    closed_root: list[list[Expr]] | None = None
    #: Whether, if not, it is a triangle from a single family, whose score is likely to have mean 0.
    is_plain = False
    #: Whether all rows share the root.
    is_uniform = False
    #: Whether the root depends on no parameter either.
    is_constant = False

    @abstractmethod
    def root(self, values: Values, theta: Floats) -> tuple[Floats, Floats | None]:
        """R with RᵀR the information, and the mean of the score where it may not be 0."""

    def skew(self, values: Values, theta: Floats) -> Floats | None:
        """E[l_a (l_bc + l_b l_c)], on which the bias depends. None if it cannot be had."""
        return None


def channels(model: Model, moves: Moves) -> list[Channel]:
    """The independent parts of a row. `moves` tells if a formula holds an unknown parameter."""
    noise, response, distribution = model.noise, model.response, model.distribution
    if noise and noise.is_series:
        return [_Series(noise)]
    if noise:
        parts = [Normal(mean, noise.values[1] / math.sqrt(2)) for mean in noise.means()]
        return [_Integrated(part, response, moves) for part in parts]
    if isinstance(distribution, Family) and distribution.linear_score and response.kind == "exact":
        return [_Linear(distribution, moves)]
    return [_Integrated(distribution, response, moves)]


class _InSlots(Channel):
    def __init__(self, distribution: Distribution, moves: Moves, pinned: dict[Expr, Expr]) -> None:
        self.slots, self.formulas = Slots(), []
        self.moving: list[Expr] = []

        def place(formula: Expr) -> Expr:
            if formula.op in (expit, normal_cdf):  # a probability that rounds to 1 loses its tail
                return formula.op(place(formula.args[0]))
            slot = self.slots(pinned.get(formula, formula))
            if moves(formula) and formula.op is not frozen:  # as a window in standard units is
                self.formulas.append(formula)
                self.moving.append(slot)
            return slot

        self.distribution = distribution.map(place)


class _Linear(_InSlots):
    """A family of counts with one parameter, whose score is (x - mean) * mean' / variance."""

    def __init__(self, family: Family, moves: Moves) -> None:
        super().__init__(family, moves, {})
        mean, variance = self.distribution.mean(), self.distribution.variance()
        assert mean is not None and variance is not None
        (slot,) = self.moving
        slope = derivative(mean, slot)
        self._root = where(equal(slope, 0), 0, slope / sqrt(variance))
        self._skew = where(variance > 0, slope / variance * derivative(slope, slot), 0)
        self.closed_root = [substitute([self._root], self.slots.formulas)]

    def root(self, values: Values, theta: Floats) -> tuple[Floats, None]:
        return each_of([self._root], self.slots.fill(values, theta))[0].reshape(-1, 1, 1), None

    def skew(self, values: Values, theta: Floats) -> Floats:
        return each_of([self._skew], self.slots.fill(values, theta))[0].reshape(-1, 1, 1, 1)


class _Series(Channel):
    """Given the row before, a row is normal, with a mean that is linear in that row's noise."""

    def __init__(self, noise: GaussianNoise) -> None:
        mu, self._sigma, self._rho = _, sigma, rho = noise.values
        log_spread = log(sigma) - FIRST_ROW * (log1p(-rho) + log1p(rho)) / 2
        self.formulas = [mu - where(FIRST_ROW, 0, frozen(rho) * previous(mu)), log_spread, rho]
        if not (sigma.per_row or rho.per_row):  # every row's noise then has the same variance
            kept = sqrt((1 - rho) * (1 + rho))
            self.closed_root = [
                [where(FIRST_ROW, kept, 1) / sigma, ZERO, ZERO],
                [ZERO, lift(math.sqrt(2)), ZERO],
                [ZERO, ZERO, where(FIRST_ROW, 0, 1 / kept)],
            ]

    def root(self, values: Values, theta: Floats) -> tuple[Floats, None]:
        if values.table.rows > LONGEST_SERIES:
            raise ModelError(f"The bound for a series takes at most {LONGEST_SERIES:,} rows.")
        sigma, rho = compute([self._sigma, self._rho], values, theta)
        shocks = shock_variances(sigma, rho, values.table.rows)
        before = np.r_[0, autoregress(shocks.copy(), rho**2)[:-1]]
        root = np.zeros((len(shocks), 3, 3))
        root[:, 0, 0], root[:, 1, 1] = shocks**-0.5, math.sqrt(2)
        root[:, 2, 2] = np.sqrt(before / shocks)
        return root, None


class _Integrated(_InSlots):
    def __init__(self, distribution: Distribution, response: Response, moves: Moves) -> None:
        distribution, limit, pinned = _standardised(distribution, response.limit)
        super().__init__(distribution, moves, pinned)
        response = replace(response, limit=None if limit is None else self.slots(limit))
        self._moments = Moments(self.distribution, response, self.moving)
        self._shared_root = lru_cache(maxsize=64)(self._root_of_numbers)
        self.is_plain = self._moments.is_plain
        self.is_uniform = not any(x.per_row for x in self.slots.formulas)
        self.is_constant = not any(x.inputs for x in self.slots.formulas.values())

    def root(self, values: Values, theta: Floats) -> tuple[Floats, Floats | None]:
        filling = self.slots.fill(values, theta)
        if self.is_uniform:
            return self._shared_root(*map(float, filling.values()))
        return self._root(filling)

    def _root_of_numbers(self, *numbers: float) -> tuple[Floats, Floats | None]:
        return self._root(dict(zip(self.slots.formulas, map(np.array, numbers), strict=True)))

    def _root(self, filling: Filling) -> tuple[Floats, Floats | None]:
        found = self._moments.roots(filling)
        return found[:-1].transpose(2, 0, 1), found[-1].T if found[-1].any() else None

    def skew(self, values: Values, theta: Floats) -> Floats | None:
        found, size = self._moments.skews(self.slots.fill(values, theta)), len(self.moving)
        if np.isnan(found).any():
            return None
        i, j = np.array(pairs(size)).T
        skew = np.empty((size, size, size, found.shape[-1]))
        skew[:, i, j] = skew[:, j, i] = found
        return skew.transpose(3, 0, 1, 2)


def _standardised(
    distribution: Distribution, limit: Expr | None
) -> tuple[Distribution, Expr | None, dict[Expr, Expr]]:
    """In the units in which the location is 0 and the scale 1, so that most rows are alike.

    The units are frozen, which makes them a change of variable and not of the model. The dict
    holds the formulas that are now constant, though their derivatives are not 0.
    """
    family = distribution.base if isinstance(distribution, Truncated) else distribution
    if not isinstance(family, Family):
        return distribution, limit, {}
    origin, unit, constants = ZERO, ONE, {}
    is_whole = family is distribution and limit is None
    arguments = list(enumerate(family.arguments))
    for k, each in arguments:
        if each.domain.role == "location" or (each.domain.role == "direction" and is_whole):
            origin, constants[k] = frozen(each.value), ZERO
            break
    for k, each in reversed(arguments):
        if each.domain.role in _UNITS and not each.domain.closed:
            to_unit, constants[k] = _UNITS[each.domain.role]
            unit = frozen(to_unit(each.value))
            break
    family = family.shifted(-origin) or family
    family = family.rescaled(1 / unit) or family
    pinned = {family.values[k]: constant for k, constant in constants.items()}

    def moved(end: Expr) -> Expr:
        return end if end in (INFINITY, MINUS_INFINITY) else frozen((end - origin) / unit)

    limit = None if limit is None else moved(limit)
    if isinstance(distribution, Truncated):
        return (
            Truncated(family, moved(distribution.lower), moved(distribution.upper)),
            limit,
            pinned,
        )
    return family, limit, pinned
