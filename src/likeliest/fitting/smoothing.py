"""Climbs on any likelihood. One with corners needs a ladder, unless its top is a median."""

from functools import lru_cache

import numpy as np

from ..kernel import Floats
from ..likelihood import Likelihood
from ..likelihood.kinks import median_parameter
from ..model import Model
from ..model.wrappers import Mixture, Truncated, layers
from .climbs import Climbs, on_diagonal
from .ladder import BROAD, ended_at, sharpen, softened
from .near_rows import blur, climb_by_near_rows, come_close, has_dense_corners
from .problem import Problem

#: The fewest rows for a rough climb that is narrow, and for leaving out those far from a corner.
_FEWEST_TO_NARROW, _FEWEST_TO_LEAVE_OUT = 600, 2000


def ascend(
    problem: Problem,
    starts: Floats | None = None,
    held: np.ndarray | None = None,
    steps: int | None = None,
    rough: bool = False,
    earlier: Climbs | None = None,
    is_close: bool = False,
) -> Climbs:
    """Climb, on a smooth likelihood or a kinked one."""
    if not problem.likelihood.is_kinked:
        return problem.climb(starts, held, steps, rough=rough, earlier=earlier, is_close=is_close)
    if is_at_the_median(problem):
        return _at_the_median(problem, starts)
    fewest = _FEWEST_TO_NARROW if rough else _FEWEST_TO_LEAVE_OUT
    if not has_dense_corners(problem, fewest) or (
        is_truncated(problem.model) and has_ties(problem)
    ):
        return _down_the_ladder(problem, starts, held, steps, rough)
    if problem.likelihood.is_curved:  # a broad view passes over the small peaks
        broad = softened(problem, _broadest(problem.model)).climb(starts, held, steps, rough=True)
        starts, held = np.where((broad.height > -np.inf)[:, None], broad.highest, np.nan), None
    if rough:
        return softened(problem, blur(problem)).climb(starts, held, steps, rough=True)
    if problem.count == 1:
        return _among_dense_corners(problem, starts, held, steps)
    each = [None] * problem.count if starts is None else starts.reshape(problem.count, -1)
    ends = [_among_dense_corners(problem.select([k]), x, held, steps) for k, x in enumerate(each)]
    return Climbs(np.concatenate([climbs.table for climbs in ends]), problem.likelihood.width)


@lru_cache(maxsize=256)
def is_truncated(model: Model) -> bool:
    """Then the likelihood sags between two corners, so that each may hold a maximum."""
    return any(isinstance(each, Truncated) for each in layers(model.distribution))


def has_ties(problem: Problem) -> bool:
    """Whether the first sample's columns all repeat values, which then share a deep corner."""
    first, last = problem.rows.spans[0].tolist()
    if problem.sizes[0] > last - first:  # weights stand for repeats
        return True
    parts = (column[first : last : 1 + (last - first) // 2000] for column in problem.rows.columns)
    return all(len(np.unique(part)) < len(part) for part in parts)


def most_without_narrowing(likelihood: Likelihood) -> float:
    """The most rows at which a sample that is alone is climbed as it is in a batch."""
    if not likelihood.is_kinked or median_parameter(likelihood.model) is not None:
        return np.inf
    return (_FEWEST_TO_NARROW if likelihood.is_curved else _FEWEST_TO_LEAVE_OUT) - 1


def _among_dense_corners(
    problem: Problem, starts: Floats | None, held: np.ndarray | None, steps: int | None
) -> Climbs:
    theta = come_close(problem, starts, held, steps)
    if theta is not None and (climbs := climb_by_near_rows(problem, theta)):
        return climbs
    return _down_the_ladder(problem, starts, held, steps, False)


def _broadest(model: Model) -> float:
    """Rounding lowers a component's density, and with much of it the others would take its rows."""
    return BROAD / 10 if isinstance(model.family, Mixture) else BROAD


def _down_the_ladder(
    problem: Problem, starts: Floats | None, held: np.ndarray | None, steps: int | None, rough: bool
) -> Climbs:
    share = _broadest(problem.model)
    climbs = softened(problem, share).climb(starts, held, steps)
    return climbs if rough else ended_at(problem, *sharpen(problem, climbs, share))


def is_at_the_median(problem: Problem) -> bool:
    """Whether one parameter's estimate is the median, whatever the others are."""
    if (position := median_parameter(problem.model)) is None or not problem.has_all_rows:
        return False
    return bool(problem.upper[0, position] == np.inf and problem.lower[0, position] == -np.inf)


def _at_the_median(problem: Problem, starts: Floats | None) -> Climbs:
    position = median_parameter(problem.model)
    assert position is not None
    x, weights = problem.values.column(problem.model.response.recorded), problem.weights
    medians = [
        median(x[first:last], None if weights is None else weights[first:last])
        for first, last in problem.rows.spans.tolist()
    ]
    held = np.arange(problem.likelihood.width) == position
    climbs = softened(problem, 1e-13).holding(held, np.outer(medians, held)).climb(starts)
    curvature = problem.jets(climbs.highest)[2][:, position, position]
    with np.errstate(divide="ignore", over="ignore"):
        climbs.covariance[:, on_diagonal(position)] = -1 / curvature
    return climbs


def median(x: Floats, weights: Floats | None) -> float:
    """Midway between the two middle values, where the weight is evenly split."""
    if weights is None:
        middle = len(x) // 2
        x = np.partition(x, middle)
        return x[middle] if len(x) % 2 else (x[:middle].max() + x[middle]) / 2
    order = np.argsort(x)
    mass = weights[order].cumsum()
    return (
        x[order[mass.searchsorted(mass[-1] / 2)]]
        + x[order[mass.searchsorted(mass[-1] / 2, "right")]]
    ) / 2
