"""Grids over locations, widths, damping and sweep rates."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...errors import FitError, listing
from ...kernel import Floats
from ...model import Model
from .anatomy.components import Component, Knob, Pulse
from .anatomy.formulas import inverse
from .anatomy.functions import TARGET, Function, with_values
from .anatomy.tone import Tone
from .records import Records

#: How many e-folds an envelope may fall over the record.
_DAMPINGS = np.array([-2, 0.3, 3, 9, 27, 81])
#: Radians by which a wave may modulate a phase.
_DEPTHS = np.arange(-32.0, 33.0)
#: The most variants of a tone, and the most of them times rows.
_MOST_VARIANTS, _MOST_WORK = 1 << 16, 1 << 26
#: Where rows crowd, their gap may be so many widths, and a width this share of the record.
_CROWDED, _LEAST_WIDTH = 1.4, 1e-12


def unsearchable(names: list[str], why: str) -> FitError:
    return FitError(
        f"{listing(names)} cannot be searched for: {why}. Give "
        f"{'each' if len(names) > 1 else 'it'} a `start` near the expected value."
    )


@lru_cache(maxsize=256)
def _turning(model: Model, knob: Knob) -> Function:
    value = inverse(knob.quantity, knob.leaf, TARGET)
    return Function(model, with_values(model, {knob.leaf: value}), [TARGET])


def turned(model: Model, knob: Knob, theta: Floats, targets: Floats) -> Floats:
    """Each row of `theta` with the knob's quantity at its own target."""
    return _turning(model, knob)(theta, targets)


class Rungs(NamedTuple):
    """Widths, and by axis the places at which each is tried. Both are shares of a span."""

    widths: Floats
    places: Floats


class Knobs:
    """Those of a component that do not keep their starts."""

    def __init__(self, records: Records, component: Component, kept: np.ndarray) -> None:
        self.records, self.component, positions = records, component, records.model.positions
        self.all = [knob for knob in component.knobs if not kept[positions[knob.leaf]]]
        self.positions = [positions[knob.leaf] for knob in self.all]
        self.widths = [knob for knob in component.widths if knob in self.all]
        self.places = [knob for knob in component.places if knob in self.all]
        samplings = [records.sampling(knob.axis) for knob in self.widths + self.places]
        #: How many rows there are along an axis.
        self.finest = min(
            max(min((x.span / x.spacing for x in samplings), default=0), 2),
            2 * records.size ** (1 / max(len(self.places), 1)),
        )
        # Side lobes and corners fit only where the width and the place are nearly right.
        octaves = 0.5 if isinstance(component, Pulse) and component.is_intricate else 1.0
        #: The step between places, in widths.
        self.stride = octaves / 2
        self.ladder = 0.5 ** np.arange(1, math.log2(self.finest) + 2 if samplings else 1.1, octaves)
        if isinstance(component, Pulse) and component.rings:
            self.ladder = np.append(self.ladder[self.ladder * self.finest > 1], 1 / self.finest)
        #: Narrower widths are tried only where the rows crowd.
        self._least_anywhere = self.ladder[-1]
        if isinstance(component, Pulse) and len(self.places) == 1 and not component.rings:
            self._extend_for_crowds(octaves)

    def _extend_for_crowds(self, octaves: float) -> None:
        sampling = self.records.sampling(axis := self.places[0].axis)
        if not sampling.is_even or sampling.span > 2 * self.records.size * sampling.spacing:
            least = max(self.records.gaps(axis)[1].min() / sampling.span / _CROWDED, _LEAST_WIDTH)
            further = np.arange(octaves, math.log2(self.ladder[-1] / least), octaves)
            self.ladder = np.append(self.ladder, self.ladder[-1] * 0.5**further)

    def shares(self) -> Floats:
        """By axis and row: how far along its span the row lies."""
        where = np.empty((len(self.places), self.records.size))
        for row, knob in zip(where, self.places, strict=True):
            sampling = self.records.sampling(knob.axis)
            np.subtract(self.records.covariate(knob.axis), sampling.first, out=row)
            row /= sampling.span
        return where

    def rungs(self, widths: Floats, where: Floats, residuals: np.ndarray, most: int) -> Rungs:
        """At each width, places near the rows at `where`: the `most` with the largest residuals."""
        if not self.places:
            return Rungs(widths, np.empty((0, len(widths))))
        places = [self._places(x, where, residuals, most) for x in widths.tolist()]
        return Rungs(widths.repeat([each.shape[1] for each in places]), np.hstack(places))

    def _places(self, width: float, where: Floats, residuals: np.ndarray, most: int) -> Floats:
        sampling, step = self.records.sampling(axis := self.places[0].axis), width * self.stride
        if width < self._least_anywhere:
            gaps = np.interp(sampling.first + where[0] * sampling.span, *self.records.gaps(axis))
            is_crowded = gaps < _CROWDED * width * sampling.span
            where, residuals = where[:, is_crowded], residuals[:, is_crowded]
        elif len(self.places) == 1 and step < (gap := sampling.spacing / sampling.span):
            # A narrow pulse may lie between two rows.
            parts, following = np.arange(0, 1, self.stride), np.roll(residuals, -1, axis=1)
            where = np.hstack([np.minimum(where + x * gap, 1) for x in parts])
            residuals = np.hstack([(1 - x) * residuals + x * following for x in parts])
        shape = (round(1 / step) + 2,) * len(self.places)
        cells = np.ravel_multi_index(tuple((where / step).round().astype(int)), shape)
        chosen = np.unique(cells)
        if len(chosen) > most:
            members = chosen.searchsorted(cells)
            sums = np.array([np.bincount(members, each.real) for each in residuals])
            best = np.argsort(-abs(sums) / np.sqrt(np.bincount(members)), axis=1)[:, :most]
            chosen = chosen[np.unique(best)]
        return np.multiply(step, np.unravel_index(chosen, shape))

    def settings(self, theta: Floats, rungs: Rungs) -> tuple[Floats, Rungs]:
        """Variants of one `theta`, at each rung for every value of the other knobs."""
        records, model, points = self.records, self.records.model, theta[None]
        for knob in (x for x in self.all if x not in self.widths + self.places):
            targets = _targets(records, knob, self.component)
            if len(points) * len(targets) > min(_MOST_VARIANTS, max(_MOST_WORK / records.size, 99)):
                raise unsearchable([knob.leaf.value], "it has too many values to try")
            points = turned(
                model, knob, points.repeat(len(targets), axis=0), np.tile(targets, len(points))
            )
        count = len(rungs.widths)
        points = points.repeat(count, axis=0)
        # Equal widths leave a spot's tilt without a slope, and make a rise cancel its fall.
        is_tilted = any(knob.kind == "tilt" for knob in self.all)
        oval = 1.25 if is_tilted or len({x.axis for x in self.widths}) < len(self.widths) else 1.0
        for k, knob in enumerate(self.widths):
            widths = rungs.widths[np.arange(len(points)) % count]
            slopes = oval**k / records.sampling(knob.axis).span / widths
            if knob.kind == "slope":
                points, slopes = np.concatenate([points, points]), np.concatenate([slopes, -slopes])
            points = turned(model, knob, points, slopes**knob.degree)
        own = np.arange(len(points)) % count
        rungs = Rungs(rungs.widths[own], rungs.places[:, own])
        for knob, places in zip(self.places, rungs.places, strict=True):
            sampling = records.sampling(knob.axis)
            points = turned(model, knob, points, sampling.first + places * sampling.span)
        return inside(points, records.problem.lower[0], records.problem.upper[0]), rungs


def _targets(records: Records, knob: Knob, component: Component) -> Floats:
    if knob.kind in ("depth", "tilt"):
        return _DEPTHS if knob.kind == "depth" else np.zeros(1)
    sampling = records.sampling(knob.axis)
    if knob.kind == "damping":
        return -_DAMPINGS / sampling.span
    # Half a turn more over the record at each step, up to half a turn for each row.
    assert isinstance(component, Tone)
    time = records.covariate(component.time) - records.covariate(component.time).mean()
    axis = records.covariate(knob.axis)
    # The frequency takes up the axis's trend, which leaves a quarter of a parabola's span.
    curve = 4 * np.ptp(axis - time * (time @ axis) / (time @ time))
    span = curve if curve > 1e-12 * sampling.span else sampling.span
    reach = min(records.size, round(sampling.span / sampling.spacing))
    return np.arange(-reach, reach + 1) * (math.pi / span)


def inside(theta: Floats, lower: Floats, upper: Floats) -> Floats:
    """The same, but for values that are not strictly within their bounds."""
    is_low, is_high = theta <= lower, theta >= upper
    if not (is_low | is_high).any():
        return theta
    miss = np.where(is_low, lower - theta, theta - upper)
    gap = 0.01 * np.minimum(np.where(miss > 0, miss, abs(theta) + (theta == 0)), upper - lower)
    return np.where(is_low, lower + gap, np.where(is_high, upper - gap, theta))
