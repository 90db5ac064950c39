"""What is reported of a signal: which of its equal maxima, and what its strays amount to."""

import numpy as np

from ..climbs import Climbs, margin
from ..solutions import OK, Solutions, Verdict
from .anatomy.reader import signal_in
from .pulses.failures import collapsed
from .records import grouped
from .scan import scan
from .tones.limits import approached
from .tones.lone import is_as_reported
from .twins import Twins

#: A pulse that collapses outweighs a true maximum only if it is this much higher: the 5% level of
#: a likelihood ratio for a place and a width. Noise alone makes spikes and jumps of a few rows.
_DECISIVE = 3.0


def settle(solutions: Solutions) -> None:
    """Among equal maxima, report the one nearest the user's start, or else the usual one."""
    problem = solutions.problem
    if not problem.likelihood.is_curved or is_as_reported(problem, solutions.theta):
        return
    if (signal := signal_in(problem)) is None:
        return
    # A pulse has a twin only in the sign of its width.
    is_negative = np.fmin(solutions.theta, problem.request.values) < 0
    if signal.tones or np.count_nonzero(is_negative & signal.is_width):
        with np.errstate(all="ignore"):
            for samples, records in grouped(problem, signal):
                Twins(solutions, samples, records).settle()


@np.errstate(all="ignore")
def judge_strays(solutions: Solutions, climbs: Climbs) -> None:
    """Take the suprema that tones were heading for, and set aside collapses that prove nothing."""
    problem = solutions.problem
    if (signal := signal_in(problem)) is None:
        return
    for sample in np.flatnonzero(climbs.stray_loglik > -np.inf).tolist():
        ((_, records),) = grouped(problem.select([sample]), signal)
        limit = approached(records, climbs.stray[sample], scan)
        if limit.loglik[0] > solutions.loglik[sample] + margin(limit.loglik)[0]:
            solutions.put([sample], limit)
        excess = climbs.stray_loglik[sample] - solutions.loglik[sample]
        is_near = 10 * margin(climbs.stray_loglik)[sample] <= excess < _DECISIVE
        if not (is_near and problem.has_all_rows and solutions.verdicts[sample] is OK):
            continue
        if where := collapsed(records, climbs.stray[sample]):
            remarks = (
                f"The signal is faint: the log-likelihood is {excess:.2g} higher, which noise "
                f"explains, where {where.description}. Errors and intervals describe only the "
                "maximum that is reported."
            )
            solutions.verdicts[sample] = Verdict("ok", remarks)
            climbs.stray_loglik[sample] = -np.inf
