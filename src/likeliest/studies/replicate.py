"""One piece of a study's work: draw some samples, fit them, and keep only the estimates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..data import as_batch
from ..fitting import Problem, Solutions, solve
from ..fitting.problem import pose
from ..fitting.request import request_for
from ..inference.calibration import normal_point
from ..inference.estimates import estimate_many
from ..inference.information.bias import first_order_biases
from ..inference.quantities.angles import periods
from ..inference.quantities.quantity import compiled
from ..inference.sampling.draws import Block, blocks
from ..inference.simulate import Simulator
from ..inference.truth import Truth
from ..kernel import Floats
from ..likelihood import likelihood_of
from ..solver import capped
from .estimators import apply
from .plan import CORRECTED, MLE, Case, Options, target_names

#: The most samples in a piece, by the work that each needs. Ctrl-C waits for a piece to end.
_QUICK, _SEARCHED, _PROBE = 2048, 128, 64
_MOST_JOINED = 4


@dataclass(frozen=True)
class Piece:
    """A run of replications, and the blocks of `simulate` that they lie in."""

    blocks: Sequence[Block]
    first: int
    count: int


@dataclass(frozen=True, eq=False)
class Estimates:
    """What is kept of some samples."""

    #: By estimator and target; NaN for a failure. Angles are within half a turn of the truth.
    values: dict[tuple[str, str], Floats]
    #: For each of the MLE's targets: 1 if the interval holds the truth, 0 if not, -1 with none.
    covered: dict[str, np.ndarray]
    on_boundary: np.ndarray
    #: Why the first fit that failed did so.
    reason: str


def replicate(case: Case, pieces: Sequence[Piece]) -> list[Estimates]:
    """The work of a remote worker, whose own threads each take such a call."""
    with capped(1):
        return list(map(Experiment(case.truth(), case.options).run, pieces))


class Experiment:
    """Draws and estimates at one truth. Threads may share it."""

    def __init__(self, truth: Truth, options: Options) -> None:
        self.truth, self.options, model = truth, options, truth.model
        self.simulator = Simulator(truth)
        self.likelihood = likelihood_of(model, False)
        self.request = request_for(model, options.start, truth.fixed)
        self.targets = target_names(truth, options)
        self._positions = {name: k for k, name in enumerate(model.names)}
        self._periods = periods(model)
        self._true = {name: self._value(name, truth.theta[None])[0] for name in self.targets}

    @cached_property
    def _blocks(self) -> list[Block]:
        return blocks(self.options.seed, self.truth.table.rows, self.options.replications)

    @property
    def probe(self) -> Piece:
        """The first piece, which is small."""
        return Piece(self._blocks[:1], 0, min(self._blocks[0].count, _PROBE))

    def pieces(self, has_failures: bool) -> list[Piece]:
        """Those after the probe. They do not depend on the threads, and so neither do results."""
        options, every, done = self.options, self._blocks, self.probe.count
        is_searched = self.likelihood.is_curved or not self.truth.model.distribution.single_peak
        most = _SEARCHED if is_searched or has_failures or options.bias_corrected else _QUICK
        # Joining blocks saves calls, as long as that leaves many pieces to share out.
        joined = max(1, min(most // every[0].count, len(every) // 32, _MOST_JOINED))
        pieces = []
        for own in (every[k : k + joined] for k in range(0, len(every), joined)):
            begin, end = max(own[0].first, done), own[-1].first + own[-1].count
            pieces += [Piece(own, k, min(most, end - k)) for k in range(begin, end, most)]
        return pieces

    def run(self, piece: Piece) -> Estimates:
        first, *others = piece.blocks
        drawn = self.simulator.draw(first.generator(), first.count)
        if others:
            # Filled one block at a time: holding them all makes the allocator fetch new pages.
            count = sum(block.count for block in piece.blocks)
            whole = np.empty((count, drawn.shape[1]), drawn.dtype)
            whole[: first.count], drawn = drawn, whole
            for block in others:
                own = slice(block.first - first.first, block.first - first.first + block.count)
                whole[own] = self.simulator.draw(block.generator(), block.count)
        return self.estimate(drawn[piece.first - first.first :][: piece.count])

    def pose(self, samples: np.ndarray) -> Problem:
        """The samples, one a row, as `fit_many` would take them."""
        data = self.simulator.as_data(samples)
        batch = as_batch(data if isinstance(data, dict) else {self.simulator.name: data})
        spans = np.stack([batch.offsets[:-1], batch.offsets[1:]], axis=1)
        return pose(self.likelihood, self.request, batch.table, None, spans)

    def estimate(self, samples: np.ndarray) -> Estimates:
        solutions = solve(self.pose(samples))
        on_boundary, reasons = np.zeros(len(samples), bool), []
        for verdict, chosen in solutions.by_verdict().items():
            on_boundary[chosen] = verdict.status == "boundary"
            if verdict.status == "failed":
                reasons.append(verdict.message)
        values, covered = self._maximum_likelihood(solutions, on_boundary)
        for name, estimator in self.options.estimators.items():
            for target, found in apply(name, estimator, samples, self.targets).items():
                values[name, target] = self.near_truth(found, self._positions.get(target, -1))
        return Estimates(values, covered, on_boundary, reasons[0] if reasons else "")

    def _maximum_likelihood(
        self, solutions: Solutions, on_boundary: np.ndarray
    ) -> tuple[dict[tuple[str, str], Floats], dict[str, np.ndarray]]:
        turned = solutions
        if self._periods:
            turned = replace(solutions, theta=solutions.theta.copy())
            for k in self._periods:
                turned.theta[:, k] = self.near_truth(turned.theta[:, k], k)
        theta, errors = turned.reported()
        values, covered = {}, {}
        for name in self.targets:
            if name in self._positions:
                value, se = (each[:, self._positions[name]] for each in (theta, errors))
            else:
                value, se = _estimated(turned, name, self.options)
            below, above = self._reach(solutions, name, se)
            with np.errstate(invalid="ignore"):
                error = value - self._true[name]
                holds = (error <= below) & (-error <= above)
            covered[name] = np.where(np.isnan(below) | np.isnan(above), -1, holds).astype(np.int8)
            values[MLE, name] = value
        if self.options.bias_corrected:
            corrected = self._corrected(theta, on_boundary)
            for name in self.targets:
                found = np.where(on_boundary, values[MLE, name], self._value(name, corrected))
                values[CORRECTED, name] = found
        return values, covered

    def _reach(self, solutions: Solutions, target: str, se: Floats) -> tuple[Floats, Floats]:
        """How far each interval runs below and above its estimate, which no turn changes."""
        options = self.options
        if options.interval == "wald":
            half = normal_point(options.level) * se
            return half, half
        from ..inference.intervals import intervals

        low, high = intervals(solutions, target, options.level, "profile", options.given)
        value, true = _estimated(solutions, target, options)[0], self._true[target]
        with np.errstate(invalid="ignore"):
            # An estimate at infinity is as far from its interval's end as from the truth.
            far = np.where((low <= true) & (true <= high), np.inf, -np.inf)
            at_infinity = np.isinf(value) & ~np.isnan(low) & ~np.isnan(high)
            return np.where(at_infinity, far, value - low), np.where(at_infinity, far, high - value)

    def _value(self, target: str, thetas: Floats) -> Floats:
        if target in self._positions:
            return thetas[:, self._positions[target]]
        return compiled(self.truth.model, target, self.options.given).values(thetas)

    def near_truth(self, values: Floats, position: int) -> Floats:
        """A parameter's values, moved by whole turns if it is an angle."""
        if (period := self._periods.get(position)) is None:
            return values
        with np.errstate(invalid="ignore"):
            return values - period * np.round((values - self.truth.theta[position]) / period)

    def _corrected(self, thetas: Floats, on_boundary: np.ndarray) -> Floats:
        """Each estimate less its first-order bias there. NaN if that leaves the model."""
        truth, inside = self.truth, ~on_boundary & np.isfinite(thetas).all(axis=1)
        corrected = thetas.copy()
        corrected[np.ix_(inside, truth.free)] -= first_order_biases(truth, thetas[inside])
        inside &= np.isfinite(corrected).all(axis=1)
        for k, each in enumerate(truth.model.parameters):
            if k not in self._periods:
                inside &= [each.allows(value) for value in corrected[:, k].tolist()]
        return np.where(inside[:, None], corrected, np.nan)


def _estimated(solutions: Solutions, target: str, options: Options) -> tuple[Floats, Floats]:
    found = estimate_many(solutions, target, options.given)
    return np.asarray(found.value), np.asarray(found.se)
