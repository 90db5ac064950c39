"""Running the cases of a study, on threads or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..errors import Error, listing
from ..kernel import Floats
from ..progress import progress
from ..solver.threads import in_parallel
from .checks import check
from .plan import Case, Target, targets_at
from .replicate import Estimates, Experiment, Piece, replicate

#: Pieces in one of Dask's tasks, which each cost about a millisecond to schedule.
_PIECES_A_TASK = 16


@dataclass(frozen=True, eq=False)
class Outcome:
    """Every replication of one case."""

    case: Case
    targets: dict[str, Target]
    estimates: Estimates


def run(cases: Sequence[Case], client: Any = None) -> list[Outcome]:
    if client is not None and not (hasattr(client, "map") and hasattr(client, "cancel")):
        raise Error(f"`client` must be a dask.distributed Client, not {type(client).__name__}.")
    targets = [targets_at(case.truth(), case.options) for case in cases]
    total = sum(case.n * case.options.replications for case in cases)
    with progress(total, "Simulating and fitting") as advance:
        found = [_run_case(case, client, advance) for case in cases]
    return [Outcome(*each) for each in zip(cases, targets, found, strict=True)]


def _run_case(case: Case, client: Any, advance: Callable[[int], None]) -> Estimates:
    experiment = Experiment(case.truth(), case.options)
    check(experiment)
    # The probe compiles the kernels, and shows what the estimators return and whether fits fail.
    sample, count = experiment.run(experiment.probe), case.options.replications
    rest = experiment.pieces(has_failures=bool(sample.reason))
    values: dict[tuple[str, str], Floats] = {key: np.empty(count) for key in sample.values}
    covered = {target: np.empty(count, np.int8) for target in sample.covered}
    on_boundary, reasons = np.empty(count, bool), {}

    def keep(piece: Piece, found: Estimates) -> None:
        if odd := sorted(found.values.keys() ^ values.keys()):
            name = odd[0][0]
            raise Error(
                f"The estimator `{name}` returned "
                f"{listing(target for each, target in odd if each == name)} for some samples only."
            )
        own = slice(piece.first, piece.first + piece.count)
        for key, array in values.items():
            array[own] = found.values[key]
        for target, flags in covered.items():
            flags[own] = found.covered[target]
        on_boundary[own] = found.on_boundary
        if found.reason:
            reasons[piece.first] = found.reason
        advance(piece.count * case.n)

    keep(experiment.probe, sample)
    if client is None:
        in_parallel(lambda piece: keep(piece, experiment.run(piece)), rest)
    else:
        _on_cluster(client, case, rest, keep)
    return Estimates(values, covered, on_boundary, reasons[min(reasons)] if reasons else "")


def _on_cluster(
    client: Any, case: Case, pieces: list[Piece], keep: Callable[[Piece, Estimates], None]
) -> None:
    tasks = [pieces[k : k + _PIECES_A_TASK] for k in range(0, len(pieces), _PIECES_A_TASK)]
    futures = deque(client.map(partial(replicate, case), tasks, pure=False))
    try:
        for task in tasks:
            for piece, found in zip(task, futures[0].result(), strict=True):
                keep(piece, found)
            futures.popleft()  # frees the worker's copy
    finally:
        client.cancel(list(futures))
