"""Further starts, from parts of the data: for clusters, and for the components of a mixture."""

from functools import lru_cache
from itertools import combinations, permutations

import numpy as np

from ..expression import symbol
from ..kernel import Floats, Program
from ..likelihood import Likelihood
from ..likelihood.starts import usable_rows
from ..model.wrappers import Mixture
from .problem import Problem

_EM_STEPS = 4
_MOST_STARTS = 24


@lru_cache(maxsize=128)
def _window_program(likelihood: Likelihood) -> Program:
    """Starts in which each component, or a lone family, sees only the rows in its window."""
    model = likelihood.scalar_model
    x, sample = model.response.typical, usable_rows(model, likelihood.sample)
    family = model.family
    count = len(family.parts) if isinstance(family, Mixture) else 1
    ends = [symbol(("window", k)) for k in range(2 * count)]
    shares = [(x >= low) & (x <= high) for low, high in zip(ends[::2], ends[1::2], strict=True)]
    if isinstance(family, Mixture):
        guess = family.start_from(x, sample, shares)
    else:
        guess = family.starts(x, sample.weighted(shares[0]))[0]
    return likelihood.program(likelihood.start_formulas({**likelihood.guesses[0], **guess}), ends)


@lru_cache(maxsize=128)
def _em_program(likelihood: Likelihood) -> Program:
    """One step of EM, in which each component's start stands in for its weighted maximum."""
    model = likelihood.scalar_model
    x, family = model.response.typical, model.family
    assert isinstance(family, Mixture)
    guess = family.start_from(x, usable_rows(model, likelihood.sample), family.responsibilities(x))
    outputs = likelihood.start_formulas({**likelihood.guesses[0], **guess})
    return likelihood.program(outputs, list(model.positions))


def _run(problem: Problem, program: Program, extra: Floats) -> Floats:
    """A program's outputs for each sample and each of its rows of `extra`."""
    count, starts, _ = extra.shape
    values = problem.likelihood.scalar_values(problem.request.values)
    given = np.broadcast_to(values, (count, starts, len(values)))
    rows = problem.rows.select(np.arange(count).repeat(starts))
    inputs = np.concatenate([given, extra], axis=2).reshape(count * starts, -1)
    return rows.run(program, inputs).reshape(count, starts, -1)


def _sorted_values(problem: Problem) -> list[Floats]:
    """Each sample's response in order. With weights, a sample of equally likely values."""
    x = problem.values.column(problem.model.response.typical)
    samples = []
    for first, last in problem.rows.spans.tolist():
        order = first + np.argsort(x[first:last])
        if problem.weights is not None:
            mass = problem.weights[order].cumsum()
            size = int(np.clip(round(mass[-1]), len(order), 10 * len(order) + 1000))
            order = order[mass.searchsorted((np.arange(size) + 0.5) / size * mass[-1])]
        samples.append(x[order])
    return samples


def cluster_starts(problem: Problem) -> Floats:
    """Starts on runs of neighbouring values, where a heavy-tailed family may find a narrow peak."""

    def windows(x: Floats) -> Floats:
        firsts = np.linspace(0, max(len(x) - 2, 0), 17).round().astype(int)
        lasts = np.minimum(firsts + max(1, len(x) // 16), len(x) - 1)
        ends = [np.stack([x[firsts], x[lasts]], axis=1)]
        for share in (0.3, 0.55):
            size = max(1, int(share * len(x)))
            first = int(np.argmin(x[size:] - x[:-size])) if len(x) > size else 0
            ends.append(x[[[first, min(first + size, len(x) - 1)]]])
        return np.concatenate(ends)

    extra = np.array([windows(x) for x in _sorted_values(problem)])
    starts = _run(problem, _window_program(problem.likelihood), extra)
    return problem.likelihood.widened(starts, problem.request.values)


def mixture_starts(problem: Problem, mixture: Mixture) -> Floats:
    likelihood, count = problem.likelihood, len(mixture.parts)
    # Components of different kinds are tried in each other's places too.
    alike = (
        len(
            {
                (type(part), *(bool(x.value.inputs) for x in part.arguments))
                for part in mixture.parts
            }
        )
        == 1
    )
    orders = [tuple(range(count))] if alike or count > 3 else list(permutations(range(count)))
    windows = np.array([_partitions(x, count) for x in _sorted_values(problem)])
    extra = np.concatenate([windows[:, :, order] for order in orders], axis=1)
    starts = _run(problem, _window_program(likelihood), extra.reshape(*extra.shape[:2], -1))
    if not problem.model.covariates and problem.model.response.kind == "exact":
        for _ in range(_EM_STEPS):
            starts = _run(problem, _em_program(likelihood), starts)
    return likelihood.widened(starts, problem.request.values)


def _partitions(x: Floats, count: int) -> Floats:
    """Windows, by start, component and end: cut at gaps and at shares, or nested."""
    size, least = len(x), max(2, len(x) // 100)
    inner = np.diff(x)[least - 1 : size - least]
    gaps = least + np.argsort(-inner, kind="stable")[:count]
    shares = (np.linspace(0, 1, 2 * count + 1)[1:-1] * 1.4 - 0.2).clip(0.05, 0.95) * size
    places = (
        np.resize(gaps, count).tolist() if len(gaps) else [0] * count,
        shares.astype(int).tolist(),
    )
    rng, cuts = np.random.default_rng(0), []
    for options in (*places, [*places[0], *places[1]]) if count > 2 else places:
        if count <= 5:
            choices = list(combinations(options, count - 1))
            cuts += [choices[k] for k in rng.permutation(len(choices))[: _MOST_STARTS // 2]]
        else:
            cuts += [
                rng.choice(options, count - 1, replace=False) for _ in range(_MOST_STARTS // 2)
            ]
    edges = np.pad(np.sort(cuts), ((0, 0), (1, 1)), constant_values=(0, size))
    ranks = np.stack([edges[:, :-1], edges[:, 1:] - 1], axis=2)
    half = np.arange(count) / count / 2
    nested = (np.stack([half, 1 - half], axis=1) * (size - 1)).astype(int)
    return x[np.concatenate([ranks, nested[None]]).clip(0, size - 1)]
