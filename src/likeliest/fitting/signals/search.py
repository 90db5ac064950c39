"""The search over all frequencies and locations: one component at a time, then each again."""

from collections.abc import Iterator
from itertools import combinations, filterfalse, permutations

import numpy as np

from ...kernel import Floats
from ..climbs import Climbs, margin
from ..smoothing import ascend
from ..starts.scatter import scattered_starts
from .anatomy.components import Component, Knob, Pulse
from .anatomy.functions import values_at
from .anatomy.tone import Tone
from .climber import STEPS, Climber
from .knobs import turned
from .plan import Plan, plan_of
from .pulses.nearby import by_sample, nearby_starts, refined_starts
from .pulses.starts import pulse_starts
from .records import Records
from .residuals import Residuals, residuals
from .tones.starts import tone_starts
from .tones.timestamps import carry_back, centred

_MOST_ROUNDS = 8
#: How many fits of each are paired when two components trade places.
_TRADES = 2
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
        self.plan, self.climber = plan, Climber(records, plan)
        self.problem = self.climber.problem

    def run(self) -> Climbs:
        problem, components = self.problem, self.signal.components
        theta = np.where(self.signal.is_free, problem.starts[:, 0], problem.lower)
        climbs = self.climber.climb(self._one_by_one(components, theta))
        if self.plan.is_exact:
            return climbs
        if not all(map(self._are_alike, components, components[1:])):
            self.climber.add_to(climbs, self._one_by_one(components[::-1], theta))
        if not (self.plan.is_lone and climbs.found.all()):
            self._scatter(climbs)
            self._in_turn(climbs, theta)
        for tone in self.signal.tones:
            for delay in filterfalse(self._is_kept, tone.delays):
                self._hop(climbs, tone, delay, theta)
        for pulse in self._intricate(components):
            self._look_around_best(climbs, pulse, theta)
        return climbs

    def _are_alike(self, first: Component, second: Component) -> bool:
        """Whether placing either of them first comes to the same."""
        given = np.array([self.problem.lower[0], self.problem.upper[0]])
        is_started = self.kept[[*first.positions, *second.positions]].any()
        return (
            first.form is second.form
            and not is_started
            and np.array_equal(given[:, first.positions], given[:, second.positions])
        )

    def _is_kept(self, knob: Knob) -> bool:
        return bool(self.kept[self.problem.model.positions[knob.leaf]])

    def _intricate(self, components: tuple[Component, ...]) -> list[Pulse]:
        pulses = (each for each in components if isinstance(each, Pulse) and each.is_intricate)
        return [each for each in pulses if not any(map(self._is_kept, each.knobs))]

    def _others(self, component: Component) -> tuple[Component, ...]:
        return tuple(each for each in self.signal.components if each is not component)

    def _in_turn(self, climbs: Climbs, theta: Floats) -> None:
        """Search for each component again, given the others, and in the place of each other."""
        components = self.signal.components
        is_coupled = len(components) > 1 or self.plan.unscanned.any()
        for _ in while_rising(climbs, _MOST_ROUNDS if is_coupled else 1):
            for each in components:
                starts = self._starts(each, self._others(each), self._best(climbs, theta))
                self.climber.add_to(climbs, starts)
            for first, second in combinations(components, 2):
                if type(first) is type(second) and first.form is not second.form:
                    traded = self.climber.climb(
                        self._traded(first, second, self._best(climbs, theta))
                    )
                    for pulse in self._intricate((first, second)):
                        self._look_around_best(traded, pulse, theta)
                    climbs.absorb(traded)

    def _traded(self, first: Component, second: Component, best: Floats) -> Floats:
        """Each of two unlike components, fitted to what the other explains now."""
        one, other = (
            self._starts(each, self._others(rival), best)[:, :_TRADES]
            for each, rival in ((first, second), (second, first))
        )
        is_first = np.isin(np.arange(best.shape[1]), first.positions)
        paired = np.where(is_first, one[:, :, None], other[:, None])
        # Where they overlap, neither explains a feature of its own, and only their places trade.
        model, swapped = self.problem.model, best
        for a, b in permutations(first.places[:1] + second.places[:1], 2):
            if not self._is_kept(a):
                swapped = turned(model, a, swapped, values_at(model, best, b.quantity)[0])
        return np.hstack([*paired.swapaxes(0, 1), swapped[:, None]])

    def _look_around_best(self, climbs: Climbs, pulse: Pulse, theta: Floats) -> None:
        for _ in while_rising(climbs, _MOST_ROUNDS):
            best = self._best(climbs, theta)
            view = residuals(self.records, self._others(pulse), best)[0]
            starts = by_sample(nearby_starts, self.records, pulse, view, best)
            self.climber.add_to(climbs, starts)

    def _hop(self, climbs: Climbs, tone: Tone, delay: Knob, theta: Floats) -> None:
        """A delay has a maximum in every half period, and an abrupt one between any two rows."""
        model, spacing = self.problem.model, self.records.sampling(delay.axis).spacing
        for _ in while_rising(climbs, _MOST_ROUNDS):
            best = self._best(climbs, theta)
            rate, place = values_at(model, best, tone.rate, delay.quantity)[..., None]
            places = np.hstack(
                [place + _QUARTERS * np.pi / 2 / rate, place + _THIRDS * spacing / 3]
            )
            starts = turned(model, delay, best.repeat(places.shape[1], axis=0), places.ravel())
            self.climber.add_to(climbs, starts.reshape(*places.shape, -1))

    def _one_by_one(self, components: tuple[Component, ...], theta: Floats) -> Floats:
        """Place each component in what those before it leave. The first tries a few places."""
        if len(components) == 1:
            return self._starts(components[0], (), theta)
        # Those that a start or a bound has already placed go first.
        components = tuple(sorted(components, key=self._freedom))
        beams, found = self._starts(components[0], (), theta), []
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
        """By sample, rank and parameter: where one component may be, given the others."""
        if np.count_nonzero(self.kept):
            own = [k for k in component.positions if self.kept[k] and self.plan.held[k]]
            theta = theta.copy()
            theta[:, own] = self.problem.request.values[own]
        views = residuals(self.records, others, theta)
        starts, *robust = (self._starts_in(view, component, theta) for view in views)
        for second in robust:
            if self.plan.is_lone:  # the views often choose the same shape
                is_same = second[:, :, None, self.plan.held] == starts[:, None, :, self.plan.held]
                second[is_same.all(axis=3).any(axis=2)] = np.nan
            starts = np.hstack([starts, second])
        return starts

    def _starts_in(self, view: Residuals, component: Component, theta: Floats) -> Floats:
        records, kept = self.records, self.kept
        if isinstance(component, Tone):
            return tone_starts(records, component, view, theta, kept, self.plan.is_exact)
        assert isinstance(component, Pulse)
        starts = pulse_starts(records, component, view, theta, kept, self.plan.is_lone)
        if component.rings and self._intricate((component,)):
            return by_sample(refined_starts, records, component, view, starts)
        return starts

    def _scatter(self, climbs: Climbs) -> None:
        """Draw the parameters that no scan covers, such as a background's rate of decay."""
        drawn = self.plan.unscanned & ~self.kept
        for round_number in range(2 * int(drawn.sum())):
            draws = scattered_starts(self.problem, drawn, round_number)
            best = self._best(climbs, self.problem.starts[:, 0])
            starts = np.where(drawn, draws, best[:, None])
            climbs.absorb(
                ascend(self.problem, starts, self.plan.held | drawn, STEPS, earlier=climbs)
            )
