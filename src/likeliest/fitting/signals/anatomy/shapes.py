"""The parameters that place and stretch a shape, however it is spelled."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import Literal

from .... import special
from ....expression import (
    ONE,
    ZERO,
    Expr,
    add_up,
    exp,
    factors,
    maximum,
    minimum,
    number,
    substitute,
    tree,
    walk,
)
from ....expression.elementary import POWER
from ....model.leaves import has_unknowns
from ....special import cos, kink, sin
from ....special.complex import IMAGINARY_UNIT, real_and_imaginary
from .components import Knob
from .formulas import expand, invert, multiplied, probe
from .functions import TARGET

WAVES = (sin, cos)
_CORNERS = (kink, maximum, minimum)
#: Functions that do all their bending near an argument of 0.
_BENDS = (
    *(special.sinc, special.cosh, special.expit, special.tanh, special.erf, special.erfc),
    *(special.sech, special.normal_cdf, special.atan, *_CORNERS),
)
_ARITHMETIC = (tree.ADD, tree.SUBTRACT, tree.NEGATE, tree.MULTIPLY, tree.DIVIDE, tree.WHERE)


def respelled(formula: Expr) -> Expr:
    """With u*u as a square and sin(u)/u as a sinc, since multiplying out would hide those."""
    new: dict[Expr, Expr] = {}
    for node in walk([formula]):
        if node.per_row and has_unknowns(node) and node.op in (tree.MULTIPLY, tree.DIVIDE):
            (whole,) = substitute([node], new)
            new[node] = _as_powers(whole) if whole.op is tree.MULTIPLY else _as_sinc(whole)
    return substitute([formula], new)[0]


def _multiplicands(formula: Expr) -> list[Expr]:
    if formula.op is tree.NEGATE:
        return [-ONE, *_multiplicands(formula.args[0])]
    if formula.op is tree.MULTIPLY:
        return [each for arg in formula.args for each in _multiplicands(arg)]
    return [formula]


def _as_powers(formula: Expr) -> Expr:
    counts = Counter(_multiplicands(formula))
    if not any(count > 1 and x.per_row and has_unknowns(x) for x, count in counts.items()):
        return formula
    return multiplied(x**count for x, count in counts.items())


def _as_sinc(formula: Expr) -> Expr:
    if formula.op is not tree.DIVIDE:
        return formula
    top, (divisor, distance) = _multiplicands(formula.args[0]), _shared_and_rest(formula.args[1])
    for k, wave in enumerate(top):
        if wave.op is sin and _shared_and_rest(wave.args[0])[1] is distance:
            top[k] = _shared_and_rest(wave.args[0])[0] * special.sinc(wave.args[0] / math.pi)
            return multiplied(top) / divisor
    return formula


def _shared_and_rest(formula: Expr) -> tuple[Expr, Expr]:
    return factors(formula, lambda factor: not factor.per_row)


class Shapes:
    """Finds knobs among a model's free parameters."""

    def __init__(self, free: list[Expr]) -> None:
        self.free = free

    def setter(self, quantity: Expr, taken: list[Expr | None] | None = None) -> Expr | None:
        """A free parameter that can bring the quantity to any value."""
        leaves = (x for x in self.free if x in quantity.inputs and x not in (taken or ()))
        return next((x for x in leaves if invert(quantity, x, TARGET) is not None), None)

    def knobs(self, shape: Expr) -> list[Knob]:
        """The tilts, widths and locations; or with none of them, the rates of decay."""
        if IMAGINARY_UNIT in shape.inputs:
            shape = real_and_imaginary(shape)[0]
        if (tilt := self._tilt(shape)) is not None:
            upright = self.knobs(substitute([shape], {tilt: ZERO})[0])
            if len({knob.axis for knob in upright if knob.kind == "location"}) > 1:
                return [Knob("tilt", tilt, tilt, ONE), *upright]
        nodes = [node for node in walk([shape]) if node.per_row and has_unknowns(node)]
        enclosed = _enclosed(nodes)
        widths: dict[Expr, Knob] = {}
        places: dict[Expr, Knob] = {}
        for node, argument in _bends(nodes, enclosed):
            parts = expand(argument)
            timed = [key for key in parts if key]
            if len(timed) != 1 or any(map(has_unknowns, timed[0])):
                continue
            axis, slope, offset = multiplied(timed[0]), parts[timed[0]], parts.get((), ZERO)
            if (place := self.setter(offset, [*slope.inputs])) is not None:
                places.setdefault(place, Knob("location", place, -offset / slope, axis))
            if node.op is not POWER and (width := self.setter(slope, [place])) is not None:
                widths.setdefault(width, Knob("slope", width, slope, axis))
            elif node.op is POWER or node.op in _CORNERS:
                for quantity in _sharpnesses(node, slope, enclosed):
                    if (width := self.setter(quantity, [place])) is not None:
                        widths.setdefault(width, Knob("sharpness", width, quantity, axis))
        if widths or places:
            return [*widths.values(), *(x for x in places.values() if x.leaf not in widths)]
        decays = [node.args[0] for node in nodes if node.op is exp]
        return [knob for exponent in decays for knob in self.slopes("damping", exponent)]

    def _tilt(self, shape: Expr) -> Expr | None:
        """A parameter that mixes two axes, unless it is 0."""
        for node in walk([shape]):
            is_square = node.op is POWER and node.args[1] is number(2)
            parts = expand(node.args[0] if is_square else node)
            plain = [key for key in parts if key and not any(map(has_unknowns, key))]
            if is_square:
                mixing = plain if len(plain) > 1 else []
            else:
                mixing = [key for key in plain if len(set(key)) == 2]
            for key, leaf in product(mixing, self.free):
                if substitute([parts[key]], {leaf: ZERO})[0] is ZERO:
                    return leaf
        return None

    def onsets(self, envelope: Expr) -> list[Knob]:
        """The locations at which an envelope is switched on or off."""
        found = []
        for node in walk([envelope]):
            if node.per_row and node.op in (tree.LESS, tree.AT_MOST):
                parts = expand(node.args[0] - node.args[1])
                timed, offset = [key for key in parts if key], parts.get((), ZERO)
                if len(timed) == 1 and not has_unknowns(axis := multiplied(timed[0])):
                    slope = parts[timed[0]]
                    if (leaf := self.setter(offset, [*slope.inputs])) is not None:
                        found.append(Knob("location", leaf, -offset / slope, axis))
        return found

    def depths(self, bend: Expr) -> list[Knob]:
        return [
            Knob("depth", leaf, depth, key[0])
            for key, depth in expand(bend).items()
            if len(key) == 1 and key[0].op in WAVES and (leaf := self.setter(depth)) is not None
        ]

    def slopes(self, kind: Literal["sweep", "damping"], formula: Expr) -> list[Knob]:
        return [
            Knob(kind, leaf, slope, multiplied(key))
            for key, slope in expand(formula).items()
            if key and not any(map(has_unknowns, key)) and (leaf := self.setter(slope)) is not None
        ]


def _enclosed(nodes: list[Expr]) -> list[Expr]:
    """The divisors, and the arguments of functions."""
    found = [node.args[1] for node in nodes if node.op is tree.DIVIDE]
    found += [arg for node in nodes if node.op not in _ARITHMETIC for arg in node.args]
    return [each for each in found if each.per_row]


def _bends(nodes: list[Expr], enclosed: list[Expr]) -> Iterator[tuple[Expr, Expr]]:
    """Each node that has a feature at one place, and the formula that is 0 there."""
    # By itself an exponential has no such place: moving it only scales it.
    inner = set(walk(enclosed))
    for node in nodes:
        if node.op in _BENDS or (node.op is exp and node in inner):
            yield node, node.args[0] - add_up(node.args[1:])
        elif node.op is POWER and node.args[1].op is tree.NUMBER and node.args[1].value > 0:
            base, degree = node.args
            if base.op is kink or degree.value % 2 == 0:
                yield node, base.args[0] if base.op is kink else base


def _sharpnesses(node: Expr, slope: Expr, enclosed: list[Expr]) -> Iterator[Expr]:
    """1/width² of a power or a corner, from each enclosed formula that is linear in it."""
    degree = node.args[1].value if node.op is POWER else 1
    hosts = [parts for parts in map(expand, enclosed) if (node,) in parts]
    for factor in [parts[node,] / parts.get((), ONE) for parts in hosts] or [ONE]:
        size = factor * slope**degree
        yield (-size if probe(size) < 0 else size) ** (2 / degree)
