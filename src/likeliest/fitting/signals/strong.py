"""A lone signal that stands above the noise of a long record is found on a part of its rows."""

import math
from collections.abc import Callable

import numpy as np

from ...kernel import Floats
from ..climbs import Climbs
from ..problem import Problem, wants_pilot
from ..starts.pilot import pilot_of
from .anatomy.reader import signal_in
from .plan import plan_of
from .records import Records
from .residuals import noise_of, residuals
from .tones.timestamps import is_far

#: No rival can beat a fit that leaves less than this share of the sum of squares, unless the two
#: have a correlation above 0.22. That is the height of a tone's first side lobe.
_LEFT = 0.39
#: A tone is sought in the first of so many parts, since thinned rows would need as long an FFT.
_PARTS = 16


@np.errstate(all="ignore")
def climb_strong_signal(problem: Problem, scan: Callable[[Problem], Climbs]) -> Climbs | None:
    """The highest maximum, or None if the whole record must be searched."""
    if not wants_pilot(problem.likelihood, problem.rows) or problem.likelihood.is_kinked:
        return None
    signal = signal_in(problem)
    if signal is None or len(signal.components) > 1 or problem.weights is not None:
        return None
    if noise_of(signal).scale is None or any(each.is_intricate for each in signal.pulses):
        return None
    whole, first = Records(problem, signal), np.arange(problem.rows.length // _PARTS)
    part = (problem.alone(0, rows=first) if signal.tones else pilot_of(problem)).with_starts()
    plan = plan_of(records := Records(part, signal))
    if not (plan.is_lone and noise_of(signal).is_gaussian) or plan.is_exact != bool(signal.tones):
        return None
    if signal.tones and (is_far(whole) or not whole.sampling(signal.tones[0].time).is_regular):
        return None
    if not _is_strong(records, found := scan(part)):
        return None
    climbs = plan.opening(problem).climb(found.theta, steps=30)
    return climbs if _is_strong(whole, climbs) else None


def _is_strong(records: Records, climbs: Climbs) -> bool:
    if not climbs.loglik[0] > climbs.stray_loglik[0] or _is_near_an_end(records, climbs.theta):
        return False
    left = records.size * climbs.theta[0, noise_of(records.signal).scale] ** 2
    return bool(left < _LEFT * residuals(records, (), climbs.theta)[0].squares[0])


def _is_near_an_end(records: Records, theta: Floats) -> bool:
    """Whether a tone is within two lobes of an end of the band, where its neighbours are alike."""
    for tone in records.signal.tones:
        sampling, rate = records.sampling(tone.time), tone.rates(theta)
        if abs(math.remainder(rate.item(), sampling.nyquist)) * sampling.span < 2 * math.tau:
            return True
    return False
