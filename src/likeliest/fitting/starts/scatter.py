"""Starts for parameters that nothing is known about, at the magnitudes that the data suggest."""

from functools import lru_cache

import numpy as np

from ...kernel import Floats
from ...model.leaves import source
from ..problem import Problem

ROUND = 8


def scattered_starts(problem: Problem, parameters: np.ndarray, round_number: int) -> Floats:
    """Each sample's first start, with the flagged parameters drawn anew from a fixed seed."""
    menu = _magnitudes(problem)
    picks, factors, signs, shares = _draws(round_number, problem.likelihood.width, menu.shape[1])
    values = menu.take(picks, axis=1) * factors
    lower, upper = problem.lower[:, None], problem.upper[:, None]
    with np.errstate(invalid="ignore"):
        within, sizes = lower + shares * (upper - lower), abs(values)
        drawn = _by_bounds(problem, within, lower + sizes, upper - sizes, signs * values)
    return np.where(parameters, drawn, problem.starts[:, :1])


@lru_cache(maxsize=256)
def _draws(round_number: int, width: int, choices: int) -> tuple[np.ndarray, ...]:
    rng, shape = np.random.default_rng(round_number), (ROUND, width)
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
            problem,
            both=lower + (upper - lower) * odds / (1 + odds),
            above=lower + (start - lower) * np.exp(2 * steps),
            below=upper - (upper - start) * np.exp(2 * steps),
            neither=start + 0.3 * steps * np.where(start == 0, 0.1, start),
        )


def _by_bounds(
    problem: Problem, both: Floats, above: Floats, below: Floats, neither: Floats
) -> Floats:
    """For each parameter, the values that suit the bounds which it has."""
    lower, upper = np.isfinite(problem.lower[:, None]), np.isfinite(problem.upper[:, None])
    return np.where(lower, np.where(upper, both, above), np.where(upper, below, neither))


def _magnitudes(problem: Problem) -> Floats:
    """For each sample: 1, and the places, spreads and rates of the columns."""
    model = problem.model
    covariates = [
        leaf
        for leaf in model.leaves
        if isinstance(leaf.value, str) and source(leaf) in model.covariates
    ]
    formulas = covariates[:4] * 2
    if not (model.noise and model.noise.is_complex):
        formulas.append(model.response.typical)
    columns = [problem.values.column(formula) for formula in formulas]
    menus = []
    for first, last in problem.rows.spans.tolist():
        menu = [1.0] * (1 + len(columns))
        for values in columns:
            own = np.sort(values[first : last : 1 + (last - first) // 1000])
            low, middle, high = own[[len(own) // 6, len(own) // 2, len(own) * 5 // 6]].tolist()
            spread = (high - low) / 2 or 1.0
            menu += [low, middle, high, spread, 1 / spread, 1 / (abs(middle) or spread)]
        menus.append(menu)
    return np.array(menus)
