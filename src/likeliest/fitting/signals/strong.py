"""A lone signal that stands above the noise of a long record is found on a part of its rows."""

import math
from collections.abc import Callable

import numpy as np

from ...expression import ZERO
from ...kernel import Floats
from ..climbs import Climbs
from ..problem import Problem, wants_pilot
from ..starts.pilot import pilot_of
from .anatomy.components import Pulse
from .anatomy.reader import signal_in
from .anatomy.tone import Tone
from .plan import plan_of
from .records import Records
from .residuals import Residuals, noise_of, residuals
from .tones.timestamps import is_far

#: No rival can beat a fit that leaves less than this share of the sum of squares, unless the two
#: have a correlation above 0.22. That is the height of a tone's first side lobe.
_LEFT = 0.39
#: A tone is sought in one row of so many.
_PARTS = 16


@np.errstate(all="ignore")
def climb_strong_signal(problem: Problem, scan: Callable[[Problem], Climbs]) -> Climbs | None:
    """The highest maximum, or None if the whole record must be searched."""
    if not wants_pilot(problem.likelihood, problem.rows) or problem.likelihood.is_kinked:
        return None
    if (signal := signal_in(problem)) is None or problem.weights is not None:
        return None
    whole = Records(problem, signal)
    if not _has_one_main_lobe(whole):
        return None
    (view,) = residuals(whole, (), np.where(signal.is_free, 1, problem.lower))
    part = problem.alone(0, rows=_regular_part(view)) if signal.tones else pilot_of(problem)
    records = Records(part.with_starts(), signal)
    if not (plan := plan_of(records)).is_lone:
        return None
    found = scan(records.problem)
    if not _is_strong(records, found, residuals(records, (), found.theta)[0]):
        return None
    climbs = plan.opening(problem).climb(found.theta, steps=30)
    # Bounds that hold every alias of the part need not hold every one of the whole.
    is_outside = (climbs.theta < problem.lower) | (climbs.theta > problem.upper)
    is_allowed = not (is_outside & signal.sought).any()
    return climbs if is_allowed and _is_strong(whole, climbs, view) else None


def _has_one_main_lobe(records: Records) -> bool:
    """Whether it is a plain pulse, or a plain or damped tone on regular times, in white noise."""
    (component, *others), noise = records.signal.components, noise_of(records.signal)
    if others or not (noise.is_gaussian and noise.scale is not None):
        return False
    if isinstance(component, Pulse):
        return not component.is_intricate
    assert isinstance(component, Tone)
    is_plain = component.is_free and len(component.lines) == 1 and component.lines[0].bend is ZERO
    if not is_plain or any(knob.kind != "damping" for knob in component.knobs):
        return False
    return records.sampling(component.time).is_regular and not is_far(records)


def _regular_part(view: Residuals) -> np.ndarray:
    """Evenly spaced rows: across the record if its tone is slow, and otherwise its first."""
    count = view.values.shape[1] // _PARTS
    sums = view.values[0, : count * _PARTS].reshape(count, _PARTS) @ np.ones(_PARTS)
    is_slow = np.vdot(sums, sums).real > 0.5 * _PARTS * view.squares[0]
    return np.arange(count) * (_PARTS if is_slow else 1)


def _is_strong(records: Records, climbs: Climbs, view: Residuals) -> bool:
    if not climbs.loglik[0] > climbs.stray_loglik[0] or _is_near_an_end(records, climbs.theta):
        return False
    left = records.size * climbs.theta[0, noise_of(records.signal).scale] ** 2
    return bool(left < _LEFT * view.squares[0])


def _is_near_an_end(records: Records, theta: Floats) -> bool:
    """Whether a tone is within two lobes of an end of the band, where its neighbours are alike."""
    for tone in records.signal.tones:
        sampling, rate = records.sampling(tone.time), tone.rates(theta)
        if abs(math.remainder(rate.item(), sampling.nyquist)) * sampling.span < 2 * math.tau:
            return True
    return False
