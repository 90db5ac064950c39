"""What a page is to hold, and how much work it may take."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ...api.fit import Fit

MOST_ROWS = 200
#: Limits on the work, so that a page takes seconds.
PROFILED_UP_TO, SIMULATED_UP_TO = 2_000_000, 200_000


@dataclass(frozen=True)
class Contents:
    """What was asked of a result."""

    #: Shown as the way to reproduce it.
    command: str
    #: Estimated at `given`.
    expressions: Sequence[str] = ()
    level: float = 0.95
    given: Mapping[str, Any] | None = None
    method: str | None = None
    #: The `seed` and `replications` of the bootstrap and the goodness of fit.
    simulation: Mapping[str, Any] = field(default_factory=dict)
    #: A kind of plot and its names, to come before the usual ones.
    picture: Sequence[str] = ()
    #: Results that are at hand: "gof", "test" and "check".
    findings: Mapping[str, Any] = field(default_factory=dict)


def work_of(fit: Fit) -> int:
    """Rows times estimated parameters."""
    return fit.solution.problem.table.rows * max(len(fit.params) - len(fit.fixed), 1)
