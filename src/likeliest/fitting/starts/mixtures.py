"""The maxima of a mixture: starts from partitions and EM, and the test for a collapse."""

import math
from functools import lru_cache
from itertools import combinations, pairwise, permutations

import numpy as np

from ...expression import ONE, Expr, where
from ...kernel import Floats, Program
from ...likelihood import Likelihood, remembered
from ...likelihood.starts import usable_rows
from ...model.wrappers import Mixture
from ..climbs import Climbs, margin
from ..problem import Problem
from ..smoothing import ascend
from .windows import run_from, sorted_values, window_program

_EM_STEPS = 4
_MOST_CUTS_OF_A_KIND = 12
#: A component has collapsed if it holds fewer rows than this, and is this much narrower than
#: another. Any sample has a few values that happen to lie close.
_FEWEST_ROWS, _NARROWER = 6, 10


def climb_mixture(problem: Problem, mixture: Mixture) -> Climbs:
    """The highest maximum. One with a collapsed component must win by 3 log n."""
    starts = np.concatenate([problem.starts, mixture_starts(problem, mixture)], axis=1)
    count, tries, width = starts.shape
    repeated = problem.select(np.arange(count).repeat(tries))
    each = ascend(repeated, starts.reshape(count * tries, 1, width))
    heights = each.loglik.copy()
    if mixture.unbounded and problem.likelihood.scalar_model is problem.model:
        theta = each.theta.reshape(starts.shape)
        collapsed = run_from(problem, [_collapse_program(problem.likelihood)], theta).ravel()
        heights -= 3 * np.log1p(repeated.sizes) * collapsed
    heights, firsts = heights.reshape(count, tries), tries * np.arange(count)
    # Among equal maxima, the first start's stands: it may be the user's.
    highest = heights.max(axis=1, keepdims=True)
    best = each.select(firsts + (heights >= highest - 0.01 * margin(highest)).argmax(axis=1))
    strays = each.select(firsts + each.stray_loglik.reshape(count, tries).argmax(axis=1))
    strays.loglik[:] = -np.inf
    best.absorb(strays)
    return best


def _parts_of(likelihood: Likelihood) -> tuple[Mixture, Expr]:
    model = likelihood.scalar_model
    assert isinstance(model.family, Mixture)
    return model.family, model.response.typical


@remembered
def _collapse_program(likelihood: Likelihood) -> Program:
    (mixture, x), model = _parts_of(likelihood), likelihood.scalar_model
    sample = usable_rows(model, likelihood.sample)
    owns = [sample.weighted(where(r > 1e-12, r, 0)) for r in mixture.responsibilities(x)]
    # The mean log-density of a component's own rows is minus the log of its width.
    heights = [own.mean(part.log_pdf(x)) for own, part in zip(owns, mixture.parts, strict=True)]
    sound = ONE
    for k, j in permutations(range(len(owns)), 2):
        sound &= ~((owns[k].size < _FEWEST_ROWS) & (heights[k] - heights[j] > math.log(_NARROWER)))
    return likelihood.program([~sound], list(model.positions))


@remembered
def _em_program(likelihood: Likelihood) -> Program:
    """One step of EM, in which each component's start stands in for its weighted maximum."""
    (mixture, x), model = _parts_of(likelihood), likelihood.scalar_model
    sample = usable_rows(model, likelihood.sample)
    guess = mixture.start_from(x, sample, mixture.responsibilities(x))
    outputs = likelihood.start_formulas({**likelihood.guesses[0], **guess})
    return likelihood.program(outputs, list(model.positions))


def mixture_starts(problem: Problem, mixture: Mixture) -> Floats:
    likelihood, count = problem.likelihood, len(mixture.parts)
    windows = np.array([_partitions(x, count) for x in sorted_values(problem)])
    ends = windows[:, :, _orders(likelihood)].swapaxes(1, 2).reshape(problem.count, -1, 2 * count)
    programs = [window_program(likelihood)]
    if not problem.model.covariates and problem.model.response.kind == "exact":
        programs += [_em_program(likelihood)] * _EM_STEPS
    return likelihood.widened(run_from(problem, programs, ends), problem.request.values)


@remembered
def _orders(likelihood: Likelihood) -> np.ndarray:
    """Components of different kinds are tried in each other's places too."""
    parts = _parts_of(likelihood)[0].parts
    kinds = {(type(part), *(bool(x.value.inputs) for x in part.arguments)) for part in parts}
    orders = permutations(range(len(parts)))
    return np.array([*orders] if len(kinds) > 1 and len(parts) <= 3 else [next(orders)])


def _partitions(x: Floats, count: int) -> Floats:
    """Windows on sorted values, by start, component and end: cut at gaps or shares, or nested."""
    size, least = len(x), min(max(2, len(x) // 100), 3)
    widest = (x[:-1] - x[1:])[least - 1 : size - least].argsort(kind="stable")[:count].tolist()
    gaps = [least + widest[k % len(widest)] if widest else least for k in range(count)]
    shares = [min(max(0.7 * k / count - 0.2, 0.05), 0.95) for k in range(1, 2 * count)]
    places = gaps + [int(share * size) for share in shares]
    edges = [[0, *sorted([places[k] for k in cut]), size] for cut in _cuts(count)]
    ranks = [rank for each in edges for first, last in pairwise(each) for rank in (first, last - 1)]
    for share in (k / count / 2 for k in range(count)):
        ranks += int(share * (size - 1)), int((1 - share) * (size - 1))
    return x.take(ranks, mode="clip").reshape(-1, count, 2)


@lru_cache
def _cuts(count: int) -> list[tuple[int, ...]]:
    """Which places to cut at, where `count` gaps come first and then the shares."""
    gaps, shares = range(count), range(count, 3 * count - 1)
    rng, cuts = np.random.default_rng(0), [*combinations(gaps, count - 1), tuple(shares[1::2])]
    for options in (shares, [*gaps, *shares]):
        for _ in range(_MOST_CUTS_OF_A_KIND):
            cuts.append(tuple(sorted(rng.choice(options, count - 1, replace=False).tolist())))
    return list(dict.fromkeys(cuts))
