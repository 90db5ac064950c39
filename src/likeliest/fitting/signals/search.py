"""The search over all frequencies and locations: one component at a time, then each again."""

from collections.abc import Iterator
from itertools import filterfalse

import numpy as np

from ...expression import ZERO
from ...kernel import Floats
from ..climbs import Climbs, margin
from ..smoothing import ascend, softened
from ..starts.scatter import scattered_starts
from .components import Component, Knob, Pulse, Tone
from .formulas import function
from .knobs import inside, turned
from .plan import Plan, plan_of
from .pulses import nearby_starts, pulse_starts
from .records import Records
from .residuals import residuals
from .timestamps import carry_back, centred
from .tones import tone_starts

_MOST_ROUNDS = 8
_STEPS = 400
#: A delay is tried at these many quarters of a period from the best one, and thirds of a row.
_QUARTERS, _THIRDS = np.arange(-32, 33), np.arange(-6, 7)


def search(records: Records, kept: np.ndarray) -> Climbs:
    """On samples that share their covariates. The flagged parameters keep their starts."""
    plan = plan_of(records)
    if not plan.is_far:
        return _Search(records, kept, plan).run()
    climbs = search(centred(records), kept)
    carry_back(records, climbs)
    return climbs


def while_rising(climbs: Climbs, most: int) -> Iterator[None]:
    """Rounds in which the caller adds to `climbs`, until one leaves no sample higher."""
    for _ in range(most):
        before = climbs.height
        yield
        after = climbs.height
        if not (after > before + 100 * margin(after)).any():
            return


class _Search:
    def __init__(self, records: Records, kept: np.ndarray, plan: Plan) -> None:
        self.records, self.signal, self.kept = records, records.signal, kept
        self.plan, self.problem = plan, plan.opening(records.problem)

    def run(self) -> Climbs:
        problem, components = self.problem, self.signal.components
        theta = np.where(self.signal.is_free, problem.starts[:, 0], problem.lower)
        if self.plan.is_exact:
            return self._climb(self._starts(components[0], (), theta))
        climbs = self._climb(self._one_by_one(components, theta))
        if len(components) > 1:
            climbs.absorb(self._climb(self._one_by_one(components[::-1], theta)))
        if not (self.plan.is_lone_pulse and climbs.found.all()):
            self._scatter(climbs)
            self._in_turn(climbs, theta)
        for tone in self.signal.tones:
            for delay in filterfalse(self._is_kept, tone.delays):
                self._hop(climbs, tone, delay, theta)
        for pulse in self.signal.pulses:
            if pulse.is_intricate and not any(map(self._is_kept, pulse.knobs)):
                for _ in while_rising(climbs, _MOST_ROUNDS):
                    self._look_nearby(climbs, pulse, theta)
        return climbs

    def _is_kept(self, knob: Knob) -> bool:
        return bool(self.kept[self.problem.model.positions[knob.leaf]])

    def _others(self, component: Component) -> tuple[Component, ...]:
        return tuple(each for each in self.signal.components if each is not component)

    def _in_turn(self, climbs: Climbs, theta: Floats) -> None:
        """Search for each component again, given the others."""
        components = self.signal.components
        is_coupled = len(components) > 1 or self.plan.unscanned.any()
        for _ in while_rising(climbs, _MOST_ROUNDS if is_coupled else 1):
            for each in components:
                starts = self._starts(each, self._others(each), self._best(climbs, theta))
                climbs.absorb(self._climb(starts))

    def _look_nearby(self, climbs: Climbs, pulse: Pulse, theta: Floats) -> None:
        best = self._best(climbs, theta)
        view = residuals(self.records, self._others(pulse), best)[0]
        starts = [
            nearby_starts(self.records, pulse, view.select(slice(k, k + 1)), point)
            for k, point in enumerate(best)
        ]
        climbs.absorb(self._climb(self._inside(np.array(starts))))

    def _hop(self, climbs: Climbs, tone: Tone, delay: Knob, theta: Floats) -> None:
        """A delay has a maximum in every half period, and an abrupt one between any two rows."""
        model, spacing = self.problem.model, self.records.sampling(delay.axis).spacing
        for _ in while_rising(climbs, _MOST_ROUNDS):
            best = self._best(climbs, theta)
            rate, place = function(model, (tone.rate, delay.quantity))(best).T[..., None]
            places = np.hstack(
                [place + _QUARTERS * np.pi / 2 / rate, place + _THIRDS * spacing / 3]
            )
            starts = turned(model, delay, best.repeat(places.shape[1], axis=0), places.ravel())
            climbs.absorb(self._climb(self._inside(starts.reshape(*places.shape, -1))))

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
                    is_repeat = (second[:, :, None] == first[:, None]).all(axis=3).any(axis=2)
                    found[1][is_repeat] = np.nan
        starts = found[0] if len(found) == 1 else np.concatenate(found, axis=1)
        return self._inside(starts)

    def _inside(self, starts: Floats) -> Floats:
        if not self.plan.is_bounded:
            return starts
        return inside(starts, self.problem.lower[:, None], self.problem.upper[:, None])

    def _climb(self, starts: Floats) -> Climbs:
        is_placed = self.plan.is_exact and self.signal.background is ZERO
        climbs = ascend(self.problem, starts, None if is_placed else self.plan.held, _STEPS)
        if self.plan.has_sharp_pulse:
            sharp = softened(self.problem, 2 / self.records.size)
            climbs.absorb(ascend(sharp, starts, self.plan.held, _STEPS))
        return climbs

    def _scatter(self, climbs: Climbs) -> None:
        """Draw the parameters that no scan covers, such as a background's rate of decay."""
        drawn = self.plan.unscanned & ~self.kept
        for round_number in range(2 * int(drawn.sum())):
            draws = scattered_starts(self.problem, drawn, round_number)
            best = self._best(climbs, self.problem.starts[:, 0])
            starts = np.where(drawn, draws, best[:, None])
            climbs.absorb(ascend(self.problem, starts, self.plan.held | drawn, _STEPS))
