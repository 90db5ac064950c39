"""The search over all frequencies and locations: one component at a time, then each again."""

from dataclasses import replace

import numpy as np

from ...expression import ZERO
from ...kernel import Floats
from ...model.leaves import has_unknowns
from ..climbs import Climbs, margin
from ..scatter import scattered_starts
from ..smoothing import ascend
from .anatomy import Signal
from .components import Component, Knob, Pulse, Tone
from .formulas import function
from .knobs import inside, turned
from .pulses import pulse_starts
from .records import Records
from .residuals import noise_of, residuals
from .timestamps import carry_back, centred, is_far
from .tones import rate_bounds, tone_starts

_MOST_ROUNDS = 8
_STEPS = 400
#: A delay is tried at these many quarters of a period from the best one, and thirds of a row.
_QUARTERS, _THIRDS = np.arange(-32, 33), np.arange(-6, 7)


def search(records: Records, kept: np.ndarray) -> Climbs:
    """On samples that share their covariates. The flagged parameters keep their starts."""
    plan = records.remember(_Plan, lambda: _Plan(records))
    if not plan.is_far:
        return _Search(records, kept, plan).run()
    climbs = search(centred(records), kept)
    carry_back(records, climbs)
    return climbs


class _Search:
    def __init__(self, records: Records, kept: np.ndarray, plan: "_Plan") -> None:
        self.records, self.signal, self.kept = records, records.signal, kept
        self.plan = plan
        self.problem = problem = records.problem
        if np.count_nonzero(plan.opened):
            self.problem = problem = replace(problem, survey=problem.survey.copy())
            problem.lower[:, plan.opened], problem.upper[:, plan.opened] = -np.inf, np.inf

    def run(self) -> Climbs:
        problem, components = self.problem, self.signal.components
        theta = np.where(self.signal.is_free, problem.starts[:, 0], problem.lower)
        if self.plan.is_exact:
            return self._climb(self._starts(components[0], (), theta))
        climbs = self._climb(self._one_by_one(components, theta))
        if len(components) > 1:
            climbs.absorb(self._climb(self._one_by_one(components[::-1], theta)))
        if self.plan.is_lone_pulse and climbs.found.all():
            return climbs
        self._scatter(climbs)
        for _ in range(_MOST_ROUNDS if len(components) > 1 or self.plan.unscanned.any() else 1):
            before = climbs.height
            for component in components:
                others = tuple(each for each in components if each is not component)
                climbs.absorb(
                    self._climb(self._starts(component, others, self._best(climbs, theta)))
                )
            after = climbs.height
            if not (after > before + 100 * margin(after)).any():
                break
        for tone in self.signal.tones:
            for knob in tone.delays:
                if not self.kept[problem.model.positions[knob.leaf]]:
                    self._hop(climbs, tone, knob, theta)
        return climbs

    def _hop(self, climbs: Climbs, tone: Tone, delay: Knob, theta: Floats) -> None:
        """A delay has a maximum in every half period, and an abrupt one between any two rows."""
        model, spacing = self.problem.model, self.records.sampling(delay.axis).spacing
        for _ in range(_MOST_ROUNDS):
            before, best = climbs.height, self._best(climbs, theta)
            rate, place = function(model, (tone.rate, delay.quantity))(best).T[..., None]
            places = np.hstack(
                [place + _QUARTERS * np.pi / 2 / rate, place + _THIRDS * spacing / 3]
            )
            starts = turned(model, delay, best.repeat(places.shape[1], axis=0), places.ravel())
            starts = starts.reshape(*places.shape, -1)
            climbs.absorb(
                self._climb(
                    inside(starts, self.problem.lower[:, None], self.problem.upper[:, None])
                )
            )
            after = climbs.height
            if not (after > before + 100 * margin(after)).any():
                return

    def _one_by_one(self, components: tuple[Component, ...], theta: Floats) -> Floats:
        """Place each component in what those before it leave. The first tries a few places."""
        # Those that a start or a bound has already placed go first.
        components = tuple(sorted(components, key=self._freedom))
        beams = self._starts(components[0], (), theta)
        if len(components) == 1:
            return beams
        found = []
        for beam in beams.transpose(1, 0, 2)[:3]:
            starts = beam[:, None]
            for k in range(1, len(components)):
                placed = np.where(np.isnan(starts[:, 0]), theta, starts[:, 0])
                starts = self._starts(components[k], components[:k], placed)
            found.append(starts)
        return np.concatenate(found, axis=1)

    def _freedom(self, component: Component) -> tuple[bool, bool]:
        own = [k for k in component.positions if self.signal.sought[k] and not self.kept[k]]
        return bool(own), bool(
            np.isinf(self.problem.upper[0, own] - self.problem.lower[0, own]).any()
        )

    def _best(self, climbs: Climbs, otherwise: Floats) -> Floats:
        """The highest point, with the family's own starts for whatever is not in the signal."""
        reached = climbs.height > -np.inf
        taken = self.plan.in_signal | climbs.found[:, None]
        return np.where(reached[:, None] & taken, climbs.highest, otherwise)

    def _starts(self, component: Component, others: tuple[Component, ...], theta: Floats) -> Floats:
        records, found = self.records, []
        if np.count_nonzero(self.kept):
            own = [k for k in component.positions if self.kept[k] and self.plan.held[k]]
            theta = theta.copy()
            theta[:, own] = self.problem.request.values[own]
        for view in residuals(records, others, theta):
            if isinstance(component, Tone):
                found.append(
                    tone_starts(records, component, view, theta, self.kept, self.plan.is_exact)
                )
            else:
                assert isinstance(component, Pulse)
                is_alone = self.plan.is_lone_pulse
                found.append(pulse_starts(records, component, view, theta, self.kept, is_alone))
                if is_alone and len(found) > 1:  # both views often choose the same shape
                    first, second = (each[..., self.plan.held] for each in found)
                    found[1][(second[:, :, None] == first[:, None]).all(axis=3).any(axis=2)] = (
                        np.nan
                    )
        starts = found[0] if len(found) == 1 else np.concatenate(found, axis=1)
        if not self.plan.is_bounded:
            return starts
        return inside(starts, self.problem.lower[:, None], self.problem.upper[:, None])

    def _climb(self, starts: Floats) -> Climbs:
        is_placed = self.plan.is_exact and self.signal.background is ZERO
        return ascend(self.problem, starts, None if is_placed else self.plan.held, _STEPS)

    def _scatter(self, climbs: Climbs) -> None:
        """Draw the parameters that no scan covers, such as a background's rate of decay."""
        drawn = self.plan.unscanned & ~self.kept
        for round_number in range(2 * int(drawn.sum())):
            draws = scattered_starts(self.problem, drawn, round_number)
            best = self._best(climbs, self.problem.starts[:, 0])
            starts = np.where(drawn, draws, best[:, None])
            climbs.absorb(ascend(self.problem, starts, self.plan.held | drawn, _STEPS))


class _Plan:
    """What follows from the model, the bounds and the covariates. Arrays flag parameters."""

    def __init__(self, records: Records) -> None:
        signal, problem = records.signal, records.problem
        lines = [line for tone in signal.tones for line in tone.lines]
        knobs = [knob.leaf for each in signal.components for knob in each.knobs]
        gains = signal.flags([leaf for line in lines for leaf in line.leaves])
        sizes = signal.flags([x.size for x in signal.components if isinstance(x, Pulse)])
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
        self.is_lone_pulse = (
            len(signal.components) == 1
            and not (signal.tones or self.unscanned.any())
            and (noise_of(signal).is_gaussian or signal.model.distribution.single_peak)
            and noise_of(signal).is_level
            and not has_unknowns(noise_of(signal).precision)
        )
        is_signed = signal.flags([line.size for line in lines])
        is_tied = is_limited | (np.isfinite(lower) & gains & ~is_signed)
        self.is_far = not is_tied.any() and is_far(records)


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
