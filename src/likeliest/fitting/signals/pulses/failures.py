"""What the diagnosis of a failed fit needs to know of its pulses."""

from typing import NamedTuple

import numpy as np

from ....errors import FitError, listing
from ....expression import derivative
from ....kernel import Floats
from ...problem import Problem
from ..anatomy.components import Pulse
from ..anatomy.functions import values_at
from ..anatomy.reader import signal_in
from ..knobs import inside, turned
from ..records import Records


def _records(problem: Problem) -> Records | None:
    signal = signal_in(problem) if problem.has_all_rows else None
    return Records(problem, signal) if signal else None


def _pulses(problem: Problem) -> list[tuple[Records, Pulse]]:
    records = _records(problem)
    return [(records, pulse) for pulse in records.signal.pulses] if records else []


class Collapse(NamedTuple):
    pulse: Pulse
    description: str


def collapsed(records: Records, theta: Floats) -> Collapse | None:
    """A pulse within the record that has become too narrow for its rows to show its shape."""
    for pulse in (each for each in records.signal.pulses if each.widths):
        place, (centre, width) = pulse.places[0], pulse.extent(theta[None])[0]
        sampling = records.sampling(place.axis)
        slopes = abs(records.evaluate(derivative(pulse.formula, place.leaf), theta[None])[0])
        touched = np.unique(records.covariate(place.axis)[slopes > 1e-4 * slopes.max()])
        gap = np.interp(centre, *records.gaps(place.axis))
        is_narrow = width < gap / 2 or len(touched) <= 2
        if is_narrow and abs(centre - sampling.middle) < sampling.span / 2 + sampling.spacing:
            return Collapse(
                pulse,
                f"the peak or step at `{place.leaf.value}` = "
                f"{theta[records.model.positions[place.leaf]]:.6g} collapses to a width that the "
                f"rows, {gap:.3g} apart, cannot show",
            )
    return None


@np.errstate(all="ignore")
def collapse(problem: Problem, theta: Floats) -> FitError | None:
    records = _records(problem)
    if not (found := records and collapsed(records, theta)):
        return None
    names = listing(knob.leaf.value for knob in found.pulse.widths)
    return FitError(
        f"The likelihood has no maximum: it is highest where {found.description}. "
        f"Bound or fix {names}, or give a `start` for `{found.pulse.places[0].leaf.value}`."
    )


@np.errstate(all="ignore")
def within_record(problem: Problem, theta: Floats) -> np.ndarray:
    """For each parameter, whether it is a place or a width that the record's span holds."""
    flags = np.zeros(len(theta), bool)
    for records, pulse in _pulses(problem):
        for knob in (*pulse.places, *pulse.widths):
            sampling = records.sampling(knob.axis)
            value = values_at(problem.model, theta[None], knob.quantity)[0, 0]
            is_place = knob.kind == "location"
            reach = value - sampling.middle if is_place else abs(value) ** (-1 / knob.degree)
            flags[problem.model.positions[knob.leaf]] = abs(reach) <= sampling.span
    return flags


@np.errstate(all="ignore")
def spread_out(problem: Problem, points: Floats) -> Floats:
    """With the pulses apart and wide. At their default starts they may touch hardly any row."""
    pulses, model = _pulses(problem), problem.model
    for k, (records, pulse) in enumerate(pulses):
        shares = (k + np.linspace(0.37, 0.61, len(points))) / len(pulses)
        for j, knob in enumerate(pulse.widths):
            width = records.sampling(knob.axis).span * (1 + shares + j / 3) / (5 * len(pulses))
            points = turned(model, knob, points, width**-knob.degree)
        for knob in pulse.places:
            sampling = records.sampling(knob.axis)
            points = turned(model, knob, points, sampling.first + shares * sampling.span)
        points = inside(points, problem.lower[0], problem.upper[0])
    return points
