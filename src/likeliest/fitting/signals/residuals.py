"""The least-squares problem that one component faces, given the others."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ...expression import ONE, ZERO, Expr, add_up, column, derivative, substitute
from ...kernel import Floats
from ...model.leaves import has_unknowns
from .anatomy.components import Component
from .anatomy.signal import Signal
from .records import Records

_HOLE = column(("signal",))


@dataclass(frozen=True)
class Residuals:
    """Everything is scaled by `root`, the square root of each row's weight."""

    #: By sample and row, at right angles to the basis.
    values: np.ndarray
    root: Floats | None
    #: By direction, sample and row: orthonormal ways in which the rest of the signal can move.
    basis: list[np.ndarray]
    #: Whether `root` and `basis` depend on the covariates alone.
    is_steady: bool

    @cached_property
    def squares(self) -> Floats:
        return np.vecdot(self.values, self.values).real

    def select(self, samples: slice) -> Residuals:
        own = [each if len(each) == 1 else each[samples] for each in self.basis]
        basis = self.basis if self.is_steady else own
        return Residuals(self.values[samples], self.root, basis, self.is_steady)


@dataclass(frozen=True)
class Noise:
    """How the signal shows in the data."""

    #: Whether it is the response's mean or location.
    is_level: bool
    #: Whether least squares, with the weights `precision`, is the maximum of the likelihood.
    is_gaussian: bool
    precision: Expr
    score: Expr
    curvature: Expr
    #: The position of a free parameter that is the standard deviation and nothing else.
    scale: int | None


@lru_cache(maxsize=256)
def noise_of(signal: Signal) -> Noise:
    model, variance = signal.model, signal.model.distribution.variance()
    leaves = enumerate(each.leaf for each in model.parameters)
    scale = next((k for k, leaf in leaves if signal.is_free[k] and variance is leaf**2), None)
    if scale is not None and (
        model.names[scale] in model.bounds
        or scale in signal.components[0].positions
        or model.parameters[scale].leaf.per_row
    ):
        scale = None
    if model.noise and signal.formula is (arguments := model.noise.arguments)[0].value:
        sigma = arguments[1].value
        precision = 1 / sigma**2 if sigma.per_row else ONE
        return Noise(True, not model.noise.is_series, precision, ZERO, ZERO, scale)
    family = model.family
    is_level = family.mean() is signal.formula or any(
        each.value is signal.formula and each.domain.role == "location" for each in family.arguments
    )
    (row,) = substitute(
        [model.response.log_likelihood(model.distribution)], {signal.formula: _HOLE}
    )
    score = derivative(row, _HOLE)
    curvature = derivative(score, _HOLE)
    is_gaussian = is_level and _HOLE not in curvature.inputs and curvature is not ZERO
    precision = abs(curvature) if is_gaussian and curvature.per_row else ONE
    return Noise(is_level, is_gaussian, precision, score, curvature, scale)


@lru_cache(maxsize=1024)
def _formulas(
    signal: Signal, others: tuple[Component, ...]
) -> tuple[Expr, Expr, dict[Expr, Expr], bool]:
    """The residual as a quotient, the rest's slope by each parameter, and whether it is steady."""
    model, noise = signal.model, noise_of(signal)
    rest = add_up([signal.background, *(each.formula for each in others)])
    slopes = {leaf: derivative(rest, leaf) for leaf in signal.free if leaf in rest.inputs}
    is_steady = not any(map(has_unknowns, [noise.precision, *slopes.values()]))
    linear = dict.fromkeys((leaf for leaf in slopes if is_steady and not leaf.per_row), ZERO)
    # Another waveform than a sinusoid has a mean, which would pass for a slow tone.
    if not all(tone.is_sinusoid for tone in signal.tones):
        slopes[ONE] = ONE
    if not noise.is_level:
        score, curvature = substitute([noise.score, abs(noise.curvature)], {_HOLE: rest})
        return score, curvature, slopes, is_steady
    return model.response.typical - substitute([rest], linear)[0], ONE, slopes, is_steady


def residuals(records: Records, others: tuple[Component, ...], theta: Floats) -> list[Residuals]:
    """One view for Gaussian noise. Else more, which outliers or red noise do not mislead."""
    noise = noise_of(records.signal)
    top, below, slopes, is_steady = _formulas(records.signal, others)

    def frame() -> tuple[Floats | None, list[np.ndarray]]:
        weights = records.frequencies
        if noise.precision is not ONE:
            precision = records.evaluate(noise.precision, theta[:1])[0]
            weights = precision if weights is None else precision * weights
        root = None if weights is None else np.sqrt(weights)
        basis: list[np.ndarray] = []
        for leaf, slope in slopes.items():
            direction = _scaled(records.evaluate(slope, theta), root)
            if leaf.per_row:
                for code in np.unique(codes := records.codes(leaf)):
                    basis = extended(basis, direction * (codes == code))
            else:
                basis = extended(basis, direction)
        return root, basis

    root, basis = records.remember((Residuals, others), frame) if is_steady else frame()
    values = records.evaluate(top, theta)
    if below is not ONE:
        values = values / records.evaluate(below, theta).mean(axis=1, keepdims=True)
    values = projected(_scaled(values, root), basis)
    views = [Residuals(values, root, basis, is_steady)]
    if records.model.noise and records.model.noise.is_series:
        basis = extended(basis, np.pad(values[:, :-1], ((0, 0), (1, 0))))
        views.append(Residuals(projected(values, basis), root, basis, False))
    elif not noise.is_gaussian:
        centred = values - np.median(values, axis=1, keepdims=True)
        reach = 2 * np.quantile(abs(centred), 0.6, axis=1, keepdims=True)
        # Under heavy tails, a tall peak of a few rows is lost both in the first cut and in none.
        is_heavy = records.signal.pulses and not records.model.distribution.single_peak
        for cut in (reach, 3 * reach) if is_heavy else (reach,):
            views.append(
                Residuals(projected(centred.clip(-cut, cut), basis), root, basis, is_steady)
            )
    return views


def _scaled(values: np.ndarray, root: Floats | None) -> np.ndarray:
    return values if root is None else np.where(root > 0, values * root, 0)


def projected(values: np.ndarray, basis: list[np.ndarray]) -> np.ndarray:
    """What is left at right angles to the basis."""
    for direction in basis:
        values = values - direction * np.vecdot(direction, values)[..., None]
    return values


def extended(basis: list[np.ndarray], direction: np.ndarray) -> list[np.ndarray]:
    """With one more direction, which is 0 for samples in which it is nothing new."""
    rest = projected(projected(direction, basis), basis)
    before, after = (np.vecdot(x, x).real[..., None] for x in (direction, rest))
    if not (is_new := after > 1e-22 * before).any():
        return basis
    rest = rest / np.sqrt(after)
    rest[~is_new[..., 0]] = 0
    return [*basis, rest]
