"""Grids over locations, widths, damping and sweep rates."""

import math
from functools import lru_cache

import numpy as np

from ...errors import FitError, listing
from ...kernel import Floats
from ...model import Model
from .anatomy.components import TARGET, Component, Knob, Pulse, Tone, with_values
from .anatomy.formulas import Function, inverse
from .records import Records

#: How many e-folds an envelope may fall over the record.
_DAMPINGS = np.array([-2, 0.3, 3, 9, 27, 81])
#: Radians by which a wave may modulate a phase.
_DEPTHS = np.arange(-32.0, 33.0)
#: The most variants of a tone, and the most of them times rows.
_MOST_VARIANTS, _MOST_WORK = 1 << 16, 1 << 26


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


def settings(
    records: Records, component: Component, theta: Floats, kept: np.ndarray,
    residuals: np.ndarray, most: int,
) -> tuple[Floats, Floats]:  # fmt: skip
    """Variants of one `theta` that cover the knobs not `kept`, and each one's width in spans.

    Of the places at one width, only the `most` with the largest residuals are taken.
    """
    model, points, shares = records.model, theta[None], np.ones(1)
    knobs = [knob for knob in component.knobs if not kept[model.positions[knob.leaf]]]
    for knob in knobs:
        if knob.kind in ("damping", "sweep", "depth", "tilt"):
            targets = _targets(records, knob, component)
            if len(points) * len(targets) > min(_MOST_VARIANTS, max(_MOST_WORK / records.size, 99)):
                raise unsearchable([knob.leaf.value], "it has too many values to try")
            points = turned(
                model, knob, points.repeat(len(targets), axis=0), np.tile(targets, len(points))
            )
    widths = [knob for knob in knobs if knob.kind in ("sharpness", "slope")]
    places = [knob for knob in knobs if knob.kind == "location"]
    if widths or places:
        samplings = [records.sampling(knob.axis) for knob in widths + places]
        finest = max(min(x.span / x.spacing for x in samplings), 2)
        finest = min(finest, 2 * records.size ** (1 / max(len(places), 1)))
        # Side lobes and corners fit only where the width and the place are nearly right.
        step = 0.5 if isinstance(component, Pulse) and component.is_intricate else 1.0
        ladder = 0.5 ** np.arange(1, math.log2(finest) + 2, step)
        if isinstance(component, Pulse) and component.rings:
            ladder = ladder[ladder * finest >= 1]
        # Equal widths leave a spot's tilt without a slope, and make a rise cancel its fall.
        is_tilted = any(knob.kind == "tilt" for knob in knobs)
        oval = 1.25 if is_tilted or len({x.axis for x in widths}) < len(widths) else 1.0
        rungs = [
            _placed(
                records,
                places,
                _widened(records, widths, points, x, oval),
                x * step / 2,
                residuals,
                most,
            )
            for x in ladder
        ]
        points, shares = np.concatenate(rungs), ladder.repeat([len(rung) for rung in rungs])
    lower, upper = records.problem.lower[0], records.problem.upper[0]
    return inside(points, lower, upper), np.broadcast_to(shares, len(points))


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


def _widened(
    records: Records, widths: list[Knob], points: Floats, share: float, oval: float
) -> Floats:
    """The variants whose width is this share of the span."""
    for k, knob in enumerate(widths):
        slope = np.full(len(points), oval**k / (share * records.sampling(knob.axis).span))
        targets = [slope**2] if knob.kind == "sharpness" else [slope, -slope]
        points = np.concatenate([turned(records.model, knob, points, each) for each in targets])
    return points


def _placed(
    records: Records, places: list[Knob], points: Floats, step: float, residuals: np.ndarray,
    most: int,
) -> Floats:  # fmt: skip
    """The variants at places this share of the span apart, wherever there are rows."""
    if not places:
        return points
    samplings = [records.sampling(knob.axis) for knob in places]
    where = np.array(
        [
            (records.covariate(k.axis) - x.first) / x.span
            for k, x in zip(places, samplings, strict=True)
        ]
    )
    if len(places) == 1 and step < (gap := samplings[0].spacing / samplings[0].span):
        # A narrow pulse may lie between two rows.
        where = np.hstack([where, np.minimum(where + gap / 2, 1)])
        residuals = np.hstack([residuals, (residuals + np.roll(residuals, -1, axis=1)) / 2])
    shape = (round(1 / step) + 2,) * len(places)
    cells = np.ravel_multi_index(tuple((where / step).round().astype(int)), shape)
    chosen, members, counts = np.unique(cells, return_inverse=True, return_counts=True)
    if len(chosen) > most:
        sums = np.array([np.bincount(members, each.real) for each in residuals])
        best = np.argsort(-abs(sums) / np.sqrt(counts), axis=1)[:, :most]
        chosen = chosen[np.unique(best)]
    count, points = len(points), points.repeat(len(chosen), axis=0)
    for knob, x, steps in zip(places, samplings, np.unravel_index(chosen, shape), strict=True):
        targets = np.tile(x.first + steps * step * x.span, count)
        points = turned(records.model, knob, points, targets)
    return points


def inside(theta: Floats, lower: Floats, upper: Floats) -> Floats:
    """The same, but for values that are not strictly within their bounds."""
    is_low, is_high = theta <= lower, theta >= upper
    if not (is_low | is_high).any():
        return theta
    miss = np.where(is_low, lower - theta, theta - upper)
    gap = 0.01 * np.minimum(np.where(miss > 0, miss, abs(theta) + (theta == 0)), upper - lower)
    return np.where(is_low, lower + gap, np.where(is_high, upper - gap, theta))
