"""A tone's lines, and how a rate and gains found by a scan become the user's own parameters."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from ....expression import (
    ONE,
    ZERO,
    Expr,
    derivative,
    log,
    substitute,
    symbol,
    where,
)
from ....kernel import Floats
from ....model.leaves import has_unknowns
from ....special import atan2, cos, sin
from ....special.complex import Pair, times
from .components import Component, Knob
from .formulas import constant, inverse
from .functions import TARGET, Function, values_at, with_values


@dataclass(eq=False)
class Line:
    """gain * envelope * exp(i * (ratio * rate * time + bend)), or the real part of that."""

    ratio: float
    envelope: Expr
    bend: Expr
    gain: Pair = (ZERO, ZERO)
    #: The parameters that set the gain: a size and a phase, either, or two coefficients.
    size: Expr | None = None
    phase: Expr | None = None
    coefficients: list[Expr] = field(default_factory=list)

    @property
    def leaves(self) -> list[Expr]:
        return self.coefficients or [x for x in (self.size, self.phase) if x is not None]

    def growth(self, leaf: Expr) -> Pair:
        """The derivative of log(gain)."""
        real, imaginary = self.gain
        slope = derivative(real, leaf), derivative(imaginary, leaf)
        return _over(slope, self.gain)

    def is_linear_in(self, leaf: Expr) -> bool:
        return all(derivative(derivative(part, leaf), leaf) is ZERO for part in self.gain)

    @cached_property
    def turn_rate(self) -> float | None:
        """Radians for each unit of the phase, unless it is a delay, for which that varies."""
        return None if self.phase is None else constant(self.growth(self.phase)[1])

    def claim(self, leaves: list[Expr]) -> None:
        """Find among these parameters those that set the gain."""
        linear = [leaf for leaf in leaves if self.is_linear_in(leaf)]
        turning = [leaf for leaf in leaves if _vanishes(self.growth(leaf)[0])]
        scaling = [
            leaf
            for leaf in leaves
            if _vanishes(self.growth(leaf)[1])
            and (leaf in linear or constant(self.growth(leaf)[0]))
        ]
        if not turning and len(pair := [x for x in linear if x not in scaling]) > 1:
            self.coefficients = pair[:2]
        else:
            self.size, self.phase = next(iter(scaling), None), next(iter(turning), None)

    def solved(self, target: Pair, sign: Expr, known: dict[Expr, Expr]) -> dict[Expr, Expr]:
        """Values that give the gain: a size of that sign, and a phase near its present value."""

        def at(pair: Pair, values: dict[Expr, Expr]) -> Pair:
            real, imaginary = substitute(pair, known | values)
            return real, imaginary

        if self.coefficients:
            first, second = self.coefficients
            base = at(self.gain, {first: ZERO, second: ZERO})
            u, v = (
                at((derivative(self.gain[0], x), derivative(self.gain[1], x)), {})
                for x in self.coefficients
            )
            x, y, area = target[0] - base[0], target[1] - base[1], u[0] * v[1] - u[1] * v[0]
            return {first: (x * v[1] - y * v[0]) / area, second: (y * u[0] - x * u[1]) / area}
        is_signed = self.size is not None and self.is_linear_in(self.size)
        unit = {} if self.size is None else {self.size: sign if is_signed else ZERO}
        along, across = _over(target, at(self.gain, unit))
        found = {}
        if self.phase is not None:
            turning = at(self.growth(self.phase), unit)[1]
            found[self.phase] = self.phase + atan2(across, along) / turning
            along = (along**2 + across**2) ** 0.5
        if self.size is not None:
            growing = at(self.growth(self.size), unit)[0]
            found[self.size] = sign * along if is_signed else log(abs(along)) / growing
        return found


class Peak(NamedTuple):
    """Three heights on a grid of rates, beyond which they are 0, and the times that were summed."""

    left: Expr
    top: Expr
    right: Expr
    #: The place of the top in the grid.
    bin: Expr
    first_rate: Expr
    step: Expr
    first_time: Expr
    span: Expr


@dataclass(frozen=True, eq=False)
class Tone(Component):
    """Lines at fixed multiples of one angular frequency, the rate."""

    time: Expr
    rate: Expr
    #: The parameter that sets the rate, if a free one does.
    frequency: Expr | None
    lines: tuple[Line, ...]
    #: False if the waveform is some other function of the angle, and the lines only suggest it.
    is_sinusoid: bool

    @cached_property
    def is_free(self) -> bool:
        """Whether every line can take any amplitude and phase."""
        return self.is_sinusoid and all(len(line.leaves) == 2 for line in self.lines)

    @cached_property
    def is_steady(self) -> bool:
        """Whether its shape at a given frequency depends on no other parameter."""
        shapes = (line.envelope + line.bend for line in self.lines)
        return len(self.rate.inputs) == 1 and not any(map(has_unknowns, shapes))

    @cached_property
    def delays(self) -> list[Knob]:
        """The locations that move both the envelope and the phase."""
        gains = {leaf for part in self.coordinates[1:] for leaf in part.inputs}
        return [knob for knob in self.places if knob.leaf in gains]

    @cached_property
    def leaves(self) -> list[Expr]:
        own = [leaf for line in self.lines for leaf in line.leaves]
        return own if self.frequency is None else [self.frequency, *own]

    @cached_property
    def coordinates(self) -> tuple[Expr, ...]:
        """The rate, then each gain's real and imaginary part."""
        return (self.rate, *(part for line in self.lines for part in line.gain))

    def rates(self, theta: Floats) -> Floats:
        return values_at(self.model, theta, self.rate)[0]

    def rates_and_gains(self, theta: Floats) -> tuple[Floats, np.ndarray]:
        """The gains are by line and point."""
        values = values_at(self.model, theta, *self.coordinates)
        return values[0], values[1::2] + 1j * values[2::2]

    def solved(
        self, rate: Expr, origin: Expr, targets: list[tuple[Expr, ...]], known: dict[Expr, Expr]
    ) -> dict[Expr, Expr]:
        """Add to `known` the values that give each line its sign, and its gain at the origin."""
        for line, (sign, real, imaginary) in zip(self.lines, targets, strict=True):
            angle = line.ratio * rate * origin
            gain = times((real, imaginary), (cos(angle), -sin(angle)))
            known = known | line.solved(gain, sign, known)
        return known

    @cached_property
    def placed(self) -> Function:
        """The parameters, given the rate, a time, and each line's sign and gain at that time."""
        origin, targets = symbol(("origin",)), self._targets
        values = self._placement(TARGET, origin, targets)
        return Function(self.model, values, [TARGET, origin, *chain(*targets)])

    @cached_property
    def interpolated(self) -> Function:
        """`at_peak`, given the numbers of a peak, then each line's sign and gain."""
        peak = Peak(*(symbol(("peak", name)) for name in Peak._fields))
        return Function(
            self.model, self.at_peak(peak, self._targets), [*peak, *chain(*self._targets)]
        )

    def at_peak(self, peak: Peak, lines: list[tuple[Expr, ...]]) -> tuple[Expr, ...]:
        """The parameters at the top of a parabola through three heights of a grid.

        Each line has its sign, and its gain at the first time. The phase stays as it is in the
        middle of the span.
        """
        left, top, right, index, lowest, step, first, span = peak
        rate, offset = lowest + index * step, (right - left) / (2 * top - left - right) / 2
        targets: list[tuple[Expr, ...]] = []
        for line, (sign, *gain) in zip(self.lines, lines, strict=True):
            angle = line.ratio * rate * span / 2
            targets.append((sign, *times((gain[0], gain[1]), (cos(angle), sin(angle)))))
        rate += where((abs(offset) <= 1) & (left * right > 0), offset, 0) * step
        return self._placement(rate, first + span / 2, targets)

    @property
    def _targets(self) -> list[tuple[Expr, ...]]:
        return [tuple(symbol(("line", k, j)) for j in range(3)) for k in range(len(self.lines))]

    def _placement(
        self, rate: Expr, origin: Expr, targets: list[tuple[Expr, ...]]
    ) -> tuple[Expr, ...]:
        known = {}
        if self.frequency is not None:
            known[self.frequency] = inverse(self.rate, self.frequency, rate)
        return with_values(self.model, self.solved(rate, origin, targets, known))


def _over(z: Pair, w: Pair) -> Pair:
    scale = ONE / (w[0] ** 2 + w[1] ** 2)
    return times(z, (w[0] * scale, -w[1] * scale))


def _vanishes(expr: Expr) -> bool:
    value = constant(expr)
    return value is not None and abs(value) < 1e-9
