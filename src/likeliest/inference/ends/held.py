"""The highest likelihood while a quantity is held at a value.

A parameter is simply fixed. Any other quantity is tied to the value by a stiff spring: the
maximum then lies exactly on the profile, at a value a little short of the one asked for.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...fitting import Problem
from ...fitting.boundaries.edges import limits_of
from ...fitting.climbs import Climbs
from ...fitting.smoothing import ascend
from ...kernel import Floats
from ...model import Model
from ...model.wrappers import Mixture, layers
from ...solver.native.layout import FLAT, RAN_OFF, STALLED
from ..quantities.quantity import Quantity
from .springs import Spring, ascend_tied


@dataclass(frozen=True)
class Point:
    """For each sample, the highest point reached. Its log-likelihood is -inf if there is none."""

    theta: Floats
    value: Floats
    loglik: Floats
    #: Whether the climb left nothing to gain. Otherwise the profile is only known to be as high.
    is_top: np.ndarray
    #: The profile's height at the value that was asked for, from its slope here.
    extended: Floats


def hold(
    problem: Problem, quantity: Quantity, values: Floats, give: Floats, starts: Floats, top: Floats
) -> Point:
    """`give` is the spring's: the variance of an observation that would pull as hard.

    In an unbounded likelihood, a climb that passes `top` and goes on yields to any true maximum.
    So does one that only rounding stops.
    """
    if quantity.position is None:
        climbs = ascend_tied(problem, [Spring(quantity, values, give)], starts)
    else:
        flags = np.arange(problem.likelihood.width) == quantity.position
        climbs = ascend(problem.holding(flags, values[:, None].repeat(len(flags), 1)), starts)
    if problem.model.distribution.unbounded:
        climbs.stray_loglik[_is_on_spike(problem, climbs, quantity)] = np.inf
        climbs.stray_loglik[climbs.found & (climbs.stray_loglik > top)] = -np.inf
    theta, height = climbs.highest, climbs.height
    reached = quantity.jets(theta)[0]
    strain = np.where(height > -np.inf, (reached - values) ** 2 / give / 2, 0)
    return Point(theta, reached, height + strain, _is_top(problem, climbs), height - strain)


def _is_on_spike(problem: Problem, climbs: Climbs, quantity: Quantity) -> np.ndarray:
    """Whether a climb was still rising within rounding of a bound that the data set."""
    own = np.array([each.high for each in problem.model.parameters])
    is_set = (problem.upper < own) & (np.arange(len(own)) != quantity.position)
    touches = problem.upper - climbs.stray <= 1e-13 * abs(climbs.stray)
    is_free = problem.lower < problem.upper
    return (is_set & is_free & touches).any(axis=1) & (climbs.stray_ending == STALLED)


def _is_top(problem: Problem, climbs: Climbs) -> np.ndarray:
    """A parameter may have run to its bound or to infinity: the supremum is then still known."""
    spent = np.isin(climbs.stray_ending, (RAN_OFF, FLAT)) | problem.likelihood.is_kinked
    for limit in limits_of(problem.model):  # so far out, rounding stalls a climb
        name, value = next(iter(limit.values.items()))
        spent |= climbs.stray[:, problem.model.names.index(name)] * np.sign(value) > 1e9
    verified = climbs.found & (climbs.loglik + 1e-7 >= climbs.stray_loglik)
    return verified | (spent & (climbs.stray_loglik > -np.inf))


def rival_starts(problem: Problem, anchor: Floats) -> Floats:
    """The family's own starts, if it has several: another of its maxima may take the lead.

    Not a mixture's, where that would be the same components under other names. A curve stays as
    at the `anchor`, since it took a search to find.
    """
    distribution = problem.model.distribution
    if distribution.single_peak or not distribution.scanned or _is_mixture(problem.model):
        return problem.starts[:, :0]
    likelihood, starts = problem.likelihood, problem.with_starts().starts
    return np.where(likelihood.in_curve & likelihood.is_curved, anchor[:, None], starts)


@lru_cache(maxsize=256)
def _is_mixture(model: Model) -> bool:
    return any(isinstance(layer, Mixture) for layer in layers(model.distribution))


def spreads(problem: Problem, theta: Floats) -> Floats:
    """How far each parameter may move alone before the log-likelihood changes by about 1."""
    (_, score, hessian), each = problem.sparse_jets(theta), np.arange(theta.shape[1])
    spread = 1 / (abs(score) + np.sqrt(abs(hessian(each, each))))
    spread = np.where((spread > 0) & (spread < np.inf), spread, 0.01 * abs(theta) + 1e-3)
    return np.minimum(spread, problem.upper - problem.lower)


def off_bounds(problem: Problem, theta: Floats, spread: Floats) -> Floats:
    """The solver cannot start on a bound."""
    room = np.maximum(1e-3 * spread, 4 * np.spacing(abs(theta))) * (spread > 0)
    inward = (theta <= problem.lower).astype(float) - (theta >= problem.upper)
    return theta + inward * room


def farthest(problem: Problem, quantity: Quantity, side: Floats) -> Floats:
    """The most that side * quantity is known to be."""
    if (k := quantity.position) is None:
        return np.full(len(side), np.inf)
    return np.where(side > 0, problem.upper[:, k], -problem.lower[:, k])
