"""The highest likelihood while a quantity is held at a value.

A parameter is simply fixed. Any other quantity is tied to the value by a stiff spring: the
maximum then lies exactly on the profile, at a value a little short of the one asked for.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from pathlib import Path

import numpy as np

from ...expression import ZERO, jet, symbol
from ...expression.tree import SYMBOL
from ...fitting import Problem
from ...fitting.climbs import Climbs
from ...fitting.edges import limits_of
from ...fitting.smoothing import ascend
from ...kernel import Floats, Program, address, machine
from ...kernel.cache import source_hash
from ...likelihood.function import FunctionLikelihood
from ...model import Model
from ...model.wrappers import Mixture, layers
from ...solver import Indices, Rows, native
from ...solver.native.layout import FLAT, RAN_OFF, STALLED
from ...solver.rows import through_python
from ..quantities import Quantity

#: Up to this many samples, calling back into Python costs less than compiling a large quantity.
_FEW = 4


class Target:
    """A quantity, with the derivatives that the solvers need."""

    def __init__(self, model: Model, quantity: Quantity) -> None:
        self.quantity, self.used = quantity, quantity.used
        self._symbols = [symbol(model.names[k]) for k in self.used]
        self._triangle = np.tril_indices(len(self.used))
        #: If the quantity is just a parameter, its position.
        self.position = int(self.used[0]) if quantity.formula.op is SYMBOL else None

    @cached_property
    def program(self) -> Program:
        return Program(jet(self.quantity.formula, self._symbols), self._symbols, [])

    def edge(self, problem: Problem, side: Floats) -> Floats:
        """The most that side * quantity is known to be."""
        if (k := self.position) is None:
            return np.full(len(side), np.inf)
        return np.where(side > 0, problem.upper[:, k], -problem.lower[:, k])

    def packed_jet(self, point: Floats) -> Floats:
        """What `program` gives, with nothing more to compile."""
        theta = np.zeros((1, self.used[-1] + 1))
        theta[0, self.used] = point
        value, gradient, hessian = self.quantity.jets(theta)
        return np.concatenate([value, gradient[0], hessian[0][self._triangle]])

    def jets(self, theta: Floats) -> tuple[Floats, Floats, Floats | None]:
        """Values, gradients by all the parameters, and Hessians by those it uses, if not 0."""
        gradient = np.zeros(theta.shape)
        if self.position is not None:
            gradient[:, self.position] = 1
            return theta[:, self.position], gradient, None
        value, gradient[:, self.used], hessian = self.quantity.jets(theta)
        return value, gradient, hessian


target_for = lru_cache(maxsize=256)(Target)
#: A quantity, and for each sample the value that it is pulled to and the spring's give.
Spring = tuple[Target, Floats, Floats]


@dataclass(frozen=True)
class Point:
    """For each sample, the highest point reached. Its log-likelihood is -inf if there is none."""

    theta: Floats
    value: Floats
    loglik: Floats
    #: Whether the climb left nothing to gain. Otherwise the profile is only known to be as high.
    is_top: np.ndarray


def hold(
    problem: Problem, target: Target, values: Floats, give: Floats, starts: Floats, top: Floats
) -> Point:
    """`give` is the spring's: the variance of an observation that would pull as hard.

    In an unbounded likelihood, a climb that passes `top` and goes on yields to any true maximum.
    So does one that only rounding stops.
    """
    if target.position is None:
        climbs = ascend_tied(problem, [(target, values, give)], starts)
    else:
        flags = np.arange(problem.likelihood.width) == target.position
        climbs = ascend(problem.holding(flags, values[:, None].repeat(len(flags), 1)), starts)
    if problem.model.distribution.unbounded:
        climbs.stray_loglik[_is_on_spike(problem, climbs, target)] = np.inf
        climbs.stray_loglik[climbs.found & (climbs.stray_loglik > top)] = -np.inf
    theta, height = climbs.highest, climbs.height
    reached = target.jets(theta)[0]
    loglik = np.where(height > -np.inf, height + (reached - values) ** 2 / give / 2, -np.inf)
    return Point(theta, reached, loglik, _is_top(problem, climbs))


def _is_on_spike(problem: Problem, climbs: Climbs, target: Target) -> np.ndarray:
    """Whether a climb was still rising within rounding of a bound that the data set."""
    own = np.array([each.high for each in problem.model.parameters])
    is_set = (problem.upper < own) & (np.arange(len(own)) != target.position)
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


def rival_starts(problem: Problem) -> Floats:
    """The family's own starts, if it has several: another of its maxima may take the lead.

    Not a mixture's, where that would be the same components under other names.
    """
    distribution = problem.model.distribution
    if distribution.single_peak or not distribution.scanned or _is_mixture(problem.model):
        return problem.starts[:, :0]
    return problem.with_starts().starts


@lru_cache(maxsize=256)
def _is_mixture(model: Model) -> bool:
    return any(isinstance(layer, Mixture) for layer in layers(model.distribution))


def spreads(problem: Problem, theta: Floats) -> Floats:
    """How far each parameter may move alone before the log-likelihood changes by about 1."""
    _, score, hessian = problem.jets(theta)
    spread = 1 / (abs(score) + np.sqrt(abs(np.einsum("nii->ni", hessian))))
    spread = np.where((spread > 0) & (spread < np.inf), spread, 0.01 * abs(theta) + 1e-3)
    return np.minimum(spread, problem.upper - problem.lower)


def off_bounds(problem: Problem, theta: Floats, spread: Floats) -> Floats:
    """The solver cannot start on a bound."""
    room = np.maximum(1e-3 * spread, 4 * np.spacing(abs(theta))) * (spread > 0)
    inward = (theta <= problem.lower).astype(float) - (theta >= problem.upper)
    return theta + inward * room


@dataclass
class _Kernel:
    inputs: int
    outputs: int
    entry: int
    context: int
    #: What the context points to.
    owned: Indices
    stages: list[int] = field(default_factory=list)
    finish: int | None = None
    combinations: list[Indices] = field(default_factory=list)


def ascend_tied(problem: Problem, springs: Sequence[Spring], starts: Floats) -> Climbs:
    """Climb on the log-likelihood less the strain of the springs."""
    likelihood, rows, found = problem.likelihood, problem.rows, []
    if not springs:
        return ascend(problem, starts)
    target = springs[0][0]

    def climb(inner: Sequence[int], quantity: Sequence[int]) -> None:
        found.append(
            ascend_tied(_tied(problem, springs[0], [*inner, *quantity]), springs[1:], starts)
        )

    def with_likelihood(*inner: int) -> None:
        if problem.count > _FEW or not target.quantity.is_large:
            climb(inner, (target.program.entry, target.program.context))
        else:
            through_python(target.packed_jet, len(target.used), lambda own: climb(inner, (own, 0)))

    if isinstance(likelihood, FunctionLikelihood) and not isinstance(likelihood.kernel, _Kernel):
        through_python(
            lambda point: rows.run(likelihood.kernel, point)[0],
            likelihood.width,
            lambda entry: with_likelihood(entry, 0),
        )
    else:
        with_likelihood(likelihood.kernel.entry, likelihood.kernel.context)
    return found[0]


def _tied(problem: Problem, spring: Spring, calls: list[int]) -> Problem:
    """`calls` are the entry and the context of the likelihood's kernel, then of the quantity's."""
    likelihood, (target, centres, give) = copy(problem.likelihood), spring
    width, known = likelihood.width, len(likelihood.statistics)
    context = np.array([*calls, width, width + 1 + known, len(target.used), *target.used])
    outputs = (width + 1) * (width + 2) // 2
    likelihood.kernel = _Kernel(width + known + 3, outputs, _entry(), address(context), context)
    extras = dict.fromkeys((symbol(("spring", known + k)) for k in range(2)), ZERO)
    likelihood.statistics = likelihood.statistics | extras
    survey = np.column_stack([problem.statistics, centres, 1 / give, problem.survey[:, known:]])
    rows = Rows(problem.rows.columns, problem.rows.spans)
    rows.is_long = False  # this kernel does not come in stages
    return replace(problem, likelihood=likelihood, rows=rows, survey=survey)


@cache
def _entry() -> int:
    def write_modules() -> list[str]:
        from ...solver.native.memory import export
        from .penalty import penalised_kernel

        return export(penalised_kernel)

    key = "penalty" + source_hash(Path(__file__).parent) + source_hash(Path(native.__path__[0]))
    return machine.load(key, ["penalised_kernel"], write_modules)[0]
