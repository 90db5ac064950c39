"""Further starts, each from the rows in a window of the response's values."""

from collections.abc import Sequence

import numpy as np

from ...expression import symbol
from ...kernel import Floats, Program
from ...likelihood import Likelihood, remembered
from ...likelihood.starts import usable_rows
from ...model.wrappers import Mixture
from ..problem import Problem


@remembered
def window_program(likelihood: Likelihood) -> Program:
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


def run_from(problem: Problem, programs: Sequence[Program], extra: Floats) -> Floats:
    """For each sample and each of its rows of `extra`. A program's outputs go to the next."""
    count, starts, _ = extra.shape
    values = problem.likelihood.scalar_values(problem.request.values)
    given, extra = values[None].repeat(count * starts, axis=0), extra.reshape(count * starts, -1)
    rows = problem.rows.select(np.arange(count).repeat(starts))
    for program in programs:
        extra = rows.run(program, np.concatenate([given, extra], axis=1))
    return extra.reshape(count, starts, -1)


def sorted_values(problem: Problem) -> list[Floats]:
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

    extra = np.array([windows(x) for x in sorted_values(problem)])
    starts = run_from(problem, [window_program(problem.likelihood)], extra)
    return problem.likelihood.widened(starts, problem.request.values)
