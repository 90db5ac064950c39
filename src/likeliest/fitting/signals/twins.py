"""Among equal maxima, the one to report: aliases, and twins in sign or phase."""

import numpy as np

from ...kernel import Floats
from ..climbs import margin, packed, unpacked
from ..problem import Problem
from ..smoothing import ascend
from ..solutions import OK, Solutions
from .anatomy.components import Component, Pulse
from .anatomy.tone import Tone
from .records import Records
from .tones.aliases import Aliases, usual_box


def are_as_likely(problem: Problem, theta: Floats, other: Floats) -> np.ndarray:
    """For each sample, whether two points differ in likelihood by no more than rounding."""
    (before, _, hessian), after = problem.jets(theta), problem.jets(other)[0]
    rounding = 1e-14 * (abs(theta) * np.sqrt(abs(hessian.diagonal(0, 1, 2)))).sum(axis=1)
    return abs(after - before) <= margin(before) + rounding


class Twins:
    """Moves the solutions of some samples, where the likelihood confirms that nothing changes."""

    def __init__(self, solutions: Solutions, samples: np.ndarray, records: Records) -> None:
        self.solutions, self.samples, self.records = solutions, samples, records
        self.model, self.problem = records.model, records.problem
        self.aliases = Aliases(records)
        self.starts = self.aliases.starts

    @property
    def theta(self) -> Floats:
        return self.solutions.theta.take(self.samples, axis=0)

    def settle(self) -> None:
        for component in self.records.signal.components:
            self._choose_signs(component)
            if isinstance(component, Tone):
                self._choose_alias(component)

    def _outside(self, theta: Floats) -> np.ndarray:
        """How many bounds each point breaks."""
        return ((theta < self.problem.lower) | (theta > self.problem.upper)).sum(axis=1)

    def _move(self, wanted: np.ndarray, theta: Floats, jacobian: Floats) -> np.ndarray:
        """Take the wanted points if they are as likely, and say which were taken."""
        solutions = self.solutions
        wanted = wanted & (self._outside(theta) <= self._outside(self.theta))
        wanted &= np.isfinite(theta).all(axis=1)
        wanted &= [each.limit is None for each in solutions.verdicts[self.samples]]
        if wanted.any():
            part = self.problem.select(wanted)
            wanted[wanted] = are_as_likely(part, self.theta[wanted], theta[wanted])
            samples, width = self.samples[wanted], theta.shape[1]
            matrix = np.broadcast_to(jacobian, (len(theta), width, width))[wanted]
            covariance = (
                matrix @ unpacked(solutions.triangle[samples], width) @ matrix.swapaxes(1, 2)
            )
            solutions.theta[samples], solutions.triangle[samples] = (
                theta[wanted],
                packed(covariance),
            )
        return wanted

    def _choose_signs(self, component: Component) -> None:
        """A width takes the sign of its start, or is positive. The height may turn with it."""
        for knob in component.widths:
            position = self.model.positions[knob.leaf]
            size = component.size if isinstance(component, Pulse) else None
            for leaves in ([knob.leaf], [knob.leaf, size]):
                signs = np.where(self.records.signal.flags([*leaves]), -1.0, 1.0)
                wrong = (self.theta[:, position] < 0) != (self.starts[position] < 0)
                if not wrong.any():
                    break
                wrong &= ~self._move(wrong, self.theta * signs, np.diag(signs))
            if knob.kind == "slope" and wrong.any():
                self._climb_again(wrong, self.theta * signs, component)

    def _climb_again(self, wanted: np.ndarray, theta: Floats, component: Component) -> None:
        """For a twin in which other parameters move too, as the baseline of a reversed step."""
        solutions, samples = self.solutions, self.samples[wanted]
        held = self.records.signal.flags([knob.leaf for knob in component.knobs])
        climbs = ascend(self.problem.select(wanted), theta[wanted], held, steps=50)
        same = abs(climbs.loglik - solutions.loglik[samples]) <= margin(climbs.loglik)
        same &= solutions.verdicts[samples] == OK
        solutions.theta[samples[same]] = climbs.theta[same]
        solutions.triangle[samples[same]] = climbs.covariance[same]

    def _choose_alias(self, tone: Tone) -> None:
        records, theta = self.records, self.theta
        low, high = records.remember((usual_box, tone), lambda: usual_box(records, tone))
        if not tone.leaves or np.count_nonzero((theta > low) & (theta < high)) == theta.size:
            return
        rate, gains = tone.rates_and_gains(theta)
        pending, origin = np.isfinite(rate), records.sampling(tone.time).first
        for mirror, shift in self.aliases.maps(tone, theta, rate):
            # An alias agrees with the tone at the first time, and so at all of them.
            turns = np.exp(-1j * origin * np.outer([line.ratio for line in tone.lines], shift))
            moved = np.where(mirror < 0, gains.conj(), gains) * turns
            twin = self.aliases.with_gains(tone, theta, mirror * rate + shift, moved)
            stays = (
                (abs(twin - theta) <= 1e-9 * abs(theta)).all(axis=1) & (shift == 0) & (mirror > 0)
            )
            pending &= ~stays
            if not pending.any():
                return
            jacobian = self.aliases.jacobian(tone, theta, twin, mirror, turns)
            pending &= ~self._move(pending, twin, jacobian)
