"""Starts for parameters that nothing is known about, at the magnitudes that the data suggest."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ...expression import Expr
from ...kernel import Floats
from ...model import Model
from ...model.leaves import source
from ..problem import Problem
from ..smoothing import ascend

ROUND, PROMISING = 8, 3
#: Starts are ranked in blocks whose Hessians have about this many entries.
_MOST_ENTRIES = 1 << 22


def scattered_starts(problem: Problem, parameters: np.ndarray, *rounds: int) -> Floats:
    """Each sample's first start, with the flagged parameters drawn anew from fixed seeds."""
    menu = _magnitudes(problem)
    bounds = problem.lower.tobytes(), problem.upper.tobytes()
    picks, origins, by_value, by_size = _draws(rounds, menu.shape, *bounds)
    values = menu.take(picks, axis=1)
    drawn = origins + by_value * values + by_size * abs(values)
    return np.where(parameters, drawn, problem.starts[:, :1])


def ranked_starts(problem: Problem, parameters: np.ndarray, rounds: range) -> Floats:
    """Scattered starts with the other parameters fitted to them, the highest first.

    The `PROMISING` best of each round come before all the rest.
    """
    count, width = ROUND * len(rounds), len(parameters)
    starts = scattered_starts(problem, parameters, *rounds).reshape(-1, width)
    depths, block = np.empty(len(starts)), max(ROUND, _MOST_ENTRIES // width**2)
    for first in range(0, len(starts), block):
        own = np.arange(first, min(first + block, len(starts)))
        each = problem.select(own // count).holding(parameters, starts[own])
        ends = ascend(each, starts[own], steps=200, rough=True)
        depths[own], starts[own] = -ends.height, ends.highest
    starts[depths == np.inf] = np.nan
    ranks = depths.reshape(-1, ROUND).argsort(axis=1, kind="stable").argsort(axis=1)
    order = np.lexsort((depths.reshape(-1, count), ranks.reshape(-1, count) >= PROMISING))
    return starts[order + count * np.arange(problem.count)[:, None]]


@lru_cache(maxsize=16)
def _draws(
    rounds: tuple[int, ...], menu: tuple[int, int], *bounds: bytes
) -> tuple[np.ndarray, ...]:
    """The magnitudes to pick, and how each makes a start within the bounds."""
    lower, upper = (np.frombuffer(each).reshape(menu[0], 1, -1) for each in bounds)
    each = (_chances(k, menu[1], lower.shape[-1]) for k in rounds)
    picks, factors, signs, shares = map(np.vstack, zip(*each, strict=True))
    with np.errstate(invalid="ignore"):
        within = lower + shares * (upper - lower)
    return (
        picks,
        _by_bounds(lower, upper, within, lower, upper, 0),
        _by_bounds(lower, upper, 0, 0, 0, signs * factors),
        _by_bounds(lower, upper, 0, factors, -factors, 0),
    )


def _chances(seed: int, choices: int, width: int) -> tuple[np.ndarray, ...]:
    rng, shape = np.random.default_rng(seed), (ROUND, width)
    picks = rng.integers(choices, size=shape)
    factors = np.where(rng.random(shape) < 0.3, 1, np.exp(rng.normal(size=shape)))
    signs = np.where(rng.random(shape) < 0.3, -1.0, 1.0)
    return picks, factors, signs, rng.uniform(0.02, 0.98, shape)


def perturbed_starts(problem: Problem) -> Floats:
    """Around the first start, by up to a few e-folds from a bound or a few times its size."""
    steps = np.random.default_rng(0).normal(size=(ROUND, problem.likelihood.width))
    start, lower, upper = problem.starts[:, :1], problem.lower[:, None], problem.upper[:, None]
    with np.errstate(all="ignore"):
        odds = (start - lower) / (upper - start) * np.exp(steps)
        return _by_bounds(
            lower,
            upper,
            both=lower + (upper - lower) * odds / (1 + odds),
            above=lower + (start - lower) * np.exp(2 * steps),
            below=upper - (upper - start) * np.exp(2 * steps),
            neither=start + 0.3 * steps * np.where(start == 0, 0.1, start),
        )


def _by_bounds(
    lower: Floats, upper: Floats,
    both: ArrayLike, above: ArrayLike, below: ArrayLike, neither: ArrayLike,
) -> Floats:  # fmt: skip
    """For each parameter, the values that suit the bounds which it has."""
    has_upper = np.isfinite(upper)
    return np.where(
        np.isfinite(lower), np.where(has_upper, both, above), np.where(has_upper, below, neither)
    )


@lru_cache(maxsize=256)
def _telling_columns(model: Model) -> list[Expr]:
    """The first few covariates, which count twice, and the response."""
    covariates = [
        leaf
        for leaf in model.leaves
        if isinstance(leaf.value, str) and source(leaf) in model.covariates
    ]
    is_complex = model.noise and model.noise.is_complex
    return covariates[:4] * 2 + ([] if is_complex else [model.response.typical])


def _magnitudes(problem: Problem) -> Floats:
    """For each sample: 1, and the places, spreads and rates of the columns."""
    columns = [problem.values.column(formula) for formula in _telling_columns(problem.model)]
    menus = []
    for first, last in problem.rows.spans.tolist():
        menu = [1.0] * (1 + len(columns))
        for values in columns:
            own = np.sort(values[first : last : 1 + (last - first) // 1000])
            low, middle, high = (own.item(k * len(own) // 6) for k in (1, 3, 5))
            spread = (high - low) / 2 or 1.0
            menu += [low, middle, high, spread, 1 / spread, 1 / (abs(middle) or spread)]
        menus.append(menu)
    return np.array(menus)
