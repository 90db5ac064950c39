"""What happens along one growing sample: to the estimates, and to the log-likelihood."""

from dataclasses import dataclass, replace

import numpy as np

from ..inference.sampling.draws import Block
from ..inference.truth import Truth
from ..kernel import Floats
from .plan import Case, targets_at
from .replicate import Experiment

_PATHS, _STEPS = 20, 40
#: About how many values to draw for all the paths, and for an expectation.
_FOR_PATHS, _FOR_EXPECTATION = 2**21, 2**18


@dataclass(frozen=True, eq=False)
class Paths:
    sizes: np.ndarray
    #: By estimator and target, an array of (sizes, paths).
    estimates: dict[tuple[str, str], Floats]
    #: By target, the bound at each size.
    bounds: dict[str, Floats]


def paths(case: Case, smallest: int) -> Paths:
    """Estimates on ever longer beginnings of a few samples, up to the case's n."""
    truth = case.truth()
    options = replace(case.options, interval="wald", bias_corrected=False)
    samples = _draw(case, truth, min(_PATHS, max(3, _FOR_PATHS // case.n)), stream=0)
    sizes = np.unique(np.geomspace(smallest, case.n, _STEPS).round().astype(int))
    found, targets = [], []
    for size in sizes.tolist():
        shorter = _beginning(truth, size)
        found.append(Experiment(shorter, options).estimate(samples[:, :size].copy()).values)
        targets.append(targets_at(shorter, options))
    return Paths(
        sizes,
        {key: np.array([each[key] for each in found]) for key in found[0]},
        {name: np.array([each[name].crlb for each in targets]) for name in targets[0]},
    )


def average_logliks(
    case: Case, parameter: str, grid: Floats, sizes: list[int]
) -> tuple[dict[int, Floats], Floats]:
    """The log-likelihood per row along one parameter, with the others at the truth.

    First for the beginnings of one sample, by size. Then its expectation, by simulation.
    """
    truth = case.truth()
    thetas = np.tile(truth.theta, (len(grid), 1))
    thetas[:, truth.model.names.index(parameter)] = grid

    def average(samples: np.ndarray) -> Floats:
        problem = Experiment(_beginning(truth, samples.shape[1]), case.options).pose(samples)
        totals = [problem.jets(np.tile(theta, (len(samples), 1)))[0].sum() for theta in thetas]
        return np.array(totals) / samples.size

    one = _draw(case, truth, 1, stream=0)
    many = _draw(case, truth, max(4, min(_FOR_EXPECTATION // case.n, 2**14)), stream=1)
    with np.errstate(all="ignore"):
        return {size: average(one[:, :size]) for size in sizes}, average(many)


def _draw(case: Case, truth: Truth, count: int, stream: int) -> np.ndarray:
    # No sample has 0 rows, so this key is none of the study's own.
    generator = Block(case.options.seed, (0, stream), 0, count).generator()
    return Experiment(truth, case.options).simulator.draw(generator, count)


def _beginning(truth: Truth, size: int) -> Truth:
    return replace(truth, table=truth.table.take(np.arange(size)))
