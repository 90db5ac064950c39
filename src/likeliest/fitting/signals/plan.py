"""How much searching a signal needs, given its bounds and its covariates."""

from dataclasses import replace

import numpy as np

from ...expression import ZERO
from ...likelihood.kinks import corners
from ...model.leaves import has_unknowns
from ..problem import Problem
from .anatomy.signal import Signal
from .anatomy.tone import Tone
from .records import Records
from .residuals import noise_of
from .tones.band import rate_bounds
from .tones.timestamps import is_far


def plan_of(records: Records) -> "Plan":
    return records.remember(Plan, lambda: Plan(records))


class Plan:
    """Its arrays flag parameters."""

    def __init__(self, records: Records) -> None:
        signal, problem = records.signal, records.problem
        lines = [line for tone in signal.tones for line in tone.lines]
        knobs = [knob.leaf for each in signal.components for knob in each.knobs]
        gains = signal.flags([leaf for line in lines for leaf in line.leaves])
        sizes = signal.flags([pulse.size for pulse in signal.pulses])
        self.in_signal = signal.flags([*signal.formula.inputs])
        self.held = signal.sought | signal.flags([*knobs])
        self.unscanned = (
            problem.likelihood.nonlinear & signal.is_free & ~(self.held | gains | sizes)
        )
        self.opened = _whole_turns(records)
        lower, upper = (np.where(self.opened, np.inf, x[0]) for x in (problem.lower, problem.upper))
        self.is_bounded = bool(((np.isfinite(lower) | np.isfinite(upper)) & self.in_signal).any())
        is_limited = (np.isfinite(upper) | (np.isfinite(lower) & (lower != 0))) & ~self.held
        is_limited &= self.in_signal & signal.is_free
        self.is_exact = _is_one_plain_tone(signal) and not (self.unscanned | is_limited).any()
        # Nothing that a climb finds would change a second scan, and least squares ranks it well.
        noise = noise_of(signal)
        self.is_lone = (
            len(signal.components) == 1
            and not self.unscanned.any()
            and (noise.is_gaussian or (signal.model.distribution.single_peak and not signal.tones))
            and noise.is_level
            and not has_unknowns(noise.precision)
        )
        # The usual rounding of corners is as wide as the record, and would wipe such a pulse out.
        places = [knob.leaf for each in signal.components for knob in each.places]
        self.corners = list(corners(problem.model, signal.formula, places).values())
        is_signed = signal.flags([line.size for line in lines])
        is_tied = is_limited | (np.isfinite(lower) & gains & ~is_signed)
        self.is_far = not is_tied.any() and is_far(records)
        self._opens_any = bool(self.opened.any())

    def opening(self, problem: Problem) -> Problem:
        """Without the bounds that only say how to report a parameter."""
        if self._opens_any:
            problem = replace(problem, survey=problem.survey.copy())
            np.copyto(problem.lower, -np.inf, where=self.opened)
            np.copyto(problem.upper, np.inf, where=self.opened)
        return problem


def _is_one_plain_tone(signal: Signal) -> bool:
    """Whether the heights of the scan are those of the likelihood itself."""
    tone = signal.components[0]
    return (
        len(signal.components) == 1
        and isinstance(tone, Tone)
        and tone.is_free
        and len(tone.lines) == 1
        and not tone.knobs
        and noise_of(signal).is_gaussian
        and not (signal.is_complex and signal.background is not ZERO)
    )


def _whole_turns(records: Records) -> np.ndarray:
    """Phases and frequencies whose bounds hold a whole turn, and so only say how to report them."""
    problem, positions = records.problem, records.model.positions
    widths, found = problem.upper[0] - problem.lower[0], []
    for tone in records.signal.tones:
        for line in tone.lines:
            if line.phase is not None and line.turn_rate:
                turned = widths[positions[line.phase]] * abs(line.turn_rate)
                if 2 * np.pi * (1 - 1e-12) <= turned < np.inf:
                    found.append(line.phase)
        sampling = records.sampling(tone.time)
        if tone.frequency is not None and tone.is_free and sampling.is_even:
            low, high = rate_bounds(records, tone, problem.starts[0, 0])
            if 2 * sampling.nyquist * (1 - 1e-12) <= high - low < np.inf:
                found.append(tone.frequency)
    return records.signal.flags([*found])
