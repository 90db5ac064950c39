"""What the parts of a signal have in common, and pulses."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ....expression import (
    Expr,
    maximum,
    minimum,
    substitute,
    symbol,
    walk,
)
from ....model import Model
from ....model.leaves import has_unknowns
from ....special import kink, sinc
from .formulas import expand, inverse, probe
from .functions import TARGET, Function, with_values


@dataclass(frozen=True, eq=False)
class Knob:
    """A parameter that is tried on a grid, and the quantity that it sets."""

    kind: Literal["location", "sharpness", "slope", "damping", "sweep", "depth", "tilt"]
    leaf: Expr
    #: A place on the axis, 1/width², ±1/width, or the axis's coefficient in an exponent or angle.
    #: A depth is the coefficient of a modulating wave. A tilt is the parameter itself.
    quantity: Expr
    axis: Expr

    @property
    def degree(self) -> int:
        """The power of 1/width that a width's quantity is."""
        return 2 if self.kind == "sharpness" else 1


@dataclass(frozen=True, eq=False)
class Component:
    model: Model
    #: What it adds to the signal. This is complex in a complex model.
    formula: Expr
    knobs: tuple[Knob, ...]
    #: The positions of the parameters in it.
    positions: tuple[int, ...]

    @cached_property
    def form(self) -> Expr:
        """Its formula without the names of its parameters."""
        leaves = (self.model.parameters[k].leaf for k in self.positions)
        roles = {leaf: symbol(("role", k)) for k, leaf in enumerate(leaves)}
        return substitute([self.formula], roles)[0]

    @cached_property
    def places(self) -> list[Knob]:
        return [knob for knob in self.knobs if knob.kind == "location"]

    @cached_property
    def widths(self) -> list[Knob]:
        return [knob for knob in self.knobs if knob.kind in ("sharpness", "slope")]


@dataclass(frozen=True, eq=False)
class Pulse(Component):
    """height * shape, where the shape is a peak or a step at an unknown place."""

    height: Expr
    shape: Expr
    size: Expr | None

    @cached_property
    def sign(self) -> float:
        """That of its height, where its parameters are positive."""
        return math.copysign(1, probe(self.height))

    @cached_property
    def is_intricate(self) -> bool:
        """Whether it has one place, a width, and perhaps side lobes or corners."""
        if len(self.places) > 1 or not self.widths:
            return False
        parts = [x for key in expand(self.shape) for x in key if has_unknowns(x)]
        return len(parts) > 1 or self.has_corners or self.rings

    @cached_property
    def rings(self) -> bool:
        """Whether its lobes go on, so that it has aliases narrower than a row."""
        return any(x.op is sinc and has_unknowns(x) for x in walk([self.shape]))

    @cached_property
    def has_corners(self) -> bool:
        return any(x.op in (kink, maximum, minimum) and has_unknowns(x) for x in walk([self.shape]))

    @cached_property
    def extent(self) -> Function:
        """Its first place and its first width."""
        width = abs(self.widths[0].quantity) ** (-1 / self.widths[0].degree)
        return Function(self.model, [self.places[0].quantity, width])

    @cached_property
    def sized(self) -> Function:
        """The parameters, given the height."""
        sizes = {} if self.size is None else {self.size: inverse(self.height, self.size, TARGET)}
        return Function(self.model, with_values(self.model, sizes), [TARGET])
