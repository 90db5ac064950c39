"""Finding the tones and pulses in a model, however they are spelled."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .... import special
from ....expression import (
    ONE,
    ZERO,
    Expr,
    add_up,
    derivative,
    exp,
    factors,
    substitute,
    walk,
)
from ....model import Model
from ....model.leaves import has_unknowns, is_factor, is_unknown
from ....model.links import LINKS
from ....special import cos, sin
from ....special.complex import IMAGINARY_UNIT, real_and_imaginary, times
from ...problem import Problem
from .components import Component, Pulse
from .formulas import constant, expand, multiplied, probe
from .shapes import WAVES, Shapes, respelled
from .signal import Signal, free_leaves
from .tone import Line, Tone


def signal_in(problem: Problem) -> Signal | None:
    return signal_of(problem.model, free_in(problem)) if problem.likelihood.is_curved else None


def free_in(problem: Problem) -> bytes:
    return (problem.lower[0] < problem.upper[0]).tobytes()


@lru_cache(maxsize=256)
def signal_of(model: Model, is_free: bytes) -> Signal | None:
    """`is_free` has a byte for each parameter."""
    reader = _Reader(model, np.frombuffer(is_free, bool))
    found = []
    for argument in model.distribution.arguments:
        formula = argument.value
        if not formula.per_row:
            continue
        found.append(reader.signal(formula))
        linked = factors(formula, lambda factor: factor.op in LINKS and factor.per_row)[0]
        if linked.op in LINKS and not reader.is_complex:
            found.append(reader.signal(linked.args[0]))
    signals = [each for each in found if each.components]
    return min(signals, key=lambda x: sum(not t.is_sinusoid for t in x.tones), default=None)


@dataclass(frozen=True)
class _Angle:
    """rate * time + phase + bend, where the bend is whatever else varies by row."""

    rate: Expr
    time: Expr
    phase: Expr
    bend: Expr
    frequency: Expr | None


@dataclass(frozen=True)
class _Term:
    coefficient: Expr
    factors: tuple[Expr, ...]

    @property
    def formula(self) -> Expr:
        return self.coefficient * multiplied(self.factors)


class _Reader:
    def __init__(self, model: Model, is_free: np.ndarray) -> None:
        self.model, self.is_free = model, is_free
        self.is_complex = bool(model.noise and model.noise.is_complex)
        self.free = [leaf for leaf in free_leaves(model, is_free) if not leaf.per_row]
        self.shapes = Shapes(self.free)

    def signal(self, formula: Expr) -> Signal:
        background = []
        waves: list[list[tuple[_Term, Expr, _Angle]]] = []
        pulses: dict[Expr, list[_Term]] = {}
        for key, coefficient in expand(respelled(formula)).items():
            term = _Term(coefficient, key)
            if carriers := self._carriers(term):
                carrier, angle = min(carriers, key=lambda each: each[1].frequency is None)
                same = (wave for wave in waves if _are_harmonics(wave[0][2], angle))
                if (wave := next(same, None)) is None:
                    waves.append(wave := [])
                wave.append((term, carrier, angle))
            elif shifts := [x for x in self.shapes.knobs(multiplied(key)) if x.kind == "location"]:
                pulses.setdefault(shifts[0].leaf, []).append(term)
            else:
                background.append(term.formula)
        components: list[Component] = []
        for parts in pulses.values():
            components.append(self._pulse(parts, add_up(background)))
        for wave in waves:
            tone = self._tone(
                wave, [each.frequency for each in components if isinstance(each, Tone)]
            )
            if tone.frequency is None and not any(line.phase is not None for line in tone.lines):
                background.append(tone.formula)
            else:
                components.append(tone)
        return Signal(self.model, formula, add_up(background), tuple(components), self.is_free)

    def _positions(self, formula: Expr) -> tuple[int, ...]:
        return tuple(self.model.positions[x] for x in walk([formula]) if x in self.free)

    def _carriers(self, term: _Term) -> list[tuple[Expr, _Angle]]:
        """The sines, cosines and complex exponentials of time in a term, but for modulators."""
        angles = angles_in(term.factors)
        inner = set(walk(angles.values()))
        outer = ((node, self._angle(x)) for node, x in angles.items() if node not in inner)
        return [(node, angle) for node, angle in outer if angle]

    def _angle(self, formula: Expr) -> _Angle | None:
        parts = expand(formula)
        timed = [key for key in parts if key and not any(map(has_unknowns, key))]
        if not timed:
            return None
        key = min(
            timed, key=lambda x: (self.shapes.setter(parts[x]) is None, len(walk(x)) + len(x))
        )
        bend = add_up(parts[x] * multiplied(x) for x in parts if x and x != key)
        phase = parts.get((), ZERO)
        return _Angle(parts[key], multiplied(key), phase, bend, self.shapes.setter(parts[key]))

    def _tone(self, wave: list[tuple[_Term, Expr, _Angle]], taken: list[Expr | None]) -> Tone:
        base = min((angle for *_, angle in wave), key=lambda angle: abs(probe(angle.rate)))
        frequency = self.shapes.setter(base.rate, taken)
        lines: dict[tuple[float, Expr, Expr], Line] = {}
        is_sinusoid = True
        for term, carrier, angle in wave:
            ratio = round(probe(angle.rate) / probe(base.rate), 9)
            gain = times(real_and_imaginary(term.coefficient), (cos(angle.phase), sin(angle.phase)))
            envelope = multiplied(each for each in term.factors if each is not carrier)
            if carrier.op is exp:
                envelope *= exp(real_and_imaginary(carrier.args[0])[0])
            elif carrier.op is sin:
                gain = gain[1], -gain[0]
            if (
                term.factors.count(carrier) != 1
                or frequency in envelope.inputs
                or self.is_complex != (carrier.op is exp)
            ):
                is_sinusoid, envelope = False, ONE
            # A factor's levels are left to the climb.
            levels = [x for x in envelope.inputs | angle.bend.inputs if is_factor(x)]
            (envelope,) = substitute([envelope], dict.fromkeys(levels, ONE))
            (bend,) = substitute([angle.bend], dict.fromkeys(levels, ZERO))
            line = lines.setdefault((ratio, envelope, bend), Line(ratio, envelope, bend))
            line.gain = line.gain[0] + gain[0], line.gain[1] + gain[1]
            if not is_sinusoid:
                lines.setdefault((2 * ratio, ONE, bend), Line(2 * ratio, ONE, bend, (ONE, ZERO)))
        knobs = {
            knob.leaf: knob
            for line in lines.values()
            for knob in [
                *self.shapes.knobs(line.envelope),
                *self.shapes.onsets(line.envelope),
                *self.shapes.slopes("sweep", line.bend),
                *self.shapes.depths(line.bend),
            ]
            if knob.leaf is not frequency
        }
        claimed = {*base.rate.inputs, *knobs}
        ordered = sorted(lines.values(), key=lambda line: abs(line.ratio))
        for line in ordered:
            inputs = line.gain[0].inputs | line.gain[1].inputs
            line.claim([x for x in self.free if x in inputs and x not in claimed])
            claimed.update(line.leaves)
        formula = add_up(term.formula for term, *_ in wave)
        return Tone(
            self.model, formula, tuple(knobs.values()), self._positions(formula),
            base.time, base.rate, frequency, tuple(ordered), is_sinusoid,
        )  # fmt: skip

    def _pulse(self, parts: list[_Term], background: Expr) -> Pulse:
        formula, shape = add_up(term.formula for term in parts), multiplied(parts[0].factors)
        height, knobs = real_and_imaginary(parts[0].coefficient)[0], self.shapes.knobs(formula)
        size = self.shapes.setter(height, [*formula.inputs & background.inputs, *shape.inputs])
        if size is not None and len(parts) > 1 and not self.is_complex:
            # The shape is all that the size scales, such as a difference of two steps.
            scaled = add_up(term.formula for term in parts if size in term.coefficient.inputs)
            (shape,) = substitute([scaled / height], {size: ONE})
        elif not self.is_complex and len(parts) > 1:
            shape = formula / height
        return Pulse(
            self.model, formula, tuple(knobs), self._positions(formula), height, shape, size
        )


def angles_in(formulas: Iterable[Expr]) -> dict[Expr, Expr]:
    """The angle of each sine, cosine and complex exponential that varies by row."""
    return {
        node: real_and_imaginary(node.args[0])[node.op is exp]
        for node in walk(formulas)
        if node.per_row and (node.op in WAVES or (node.op is exp and IMAGINARY_UNIT in node.inputs))
    }


@lru_cache(maxsize=256)
def winding(model: Model) -> np.ndarray:
    """For each parameter, whether it turns an angle by different amounts in different rows."""
    arguments = [respelled(argument.value) for argument in model.distribution.arguments]
    tangents = (node.args[0] for node in walk(arguments) if node.op is special.tan)
    leaves = {
        leaf
        for angle in (*angles_in(arguments).values(), *tangents)
        for leaf in filter(is_unknown, angle.inputs)
        if any(x.per_row and not is_factor(x) for x in derivative(angle, leaf).inputs)
    }
    return np.array([each.leaf in leaves for each in model.parameters], bool)


def _are_harmonics(a: _Angle, b: _Angle) -> bool:
    if a.time is not b.time or constant(a.rate / b.rate) is None:
        return False
    return a.frequency is not None or a.rate is b.rate
