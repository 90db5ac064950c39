"""Goodness of fit, judged against replicates that are each refitted."""

import math
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ..errors import Error, FitError, listing
from ..expression import exp
from ..families.real import Normal
from ..fitting import Problem, Solution, Solutions
from ..kernel import Floats, Program, inputs_of
from ..model import Model, Values
from ..model.leaves import is_unknown
from ..solver import Rows, capped
from .distances import STATISTICS, of_points, of_ranges
from .sampling.empirical import Records, value_range
from .sampling.replicates import Replicates


@dataclass(frozen=True)
class Goodness:
    #: "ad", "ks" or "cvm".
    method: str
    statistic: float
    pvalue: float
    #: The Monte Carlo error of `pvalue`.
    pvalue_se: float
    replications: int
    #: How many of the replicates had no maximum, and were left out.
    failures: int
    message: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        return (
            f"{STATISTICS[self.method]} = {self.statistic:.4g}, p = {self.pvalue:.3g}. "
            f"{self.message}"
        )


def goodness_of_fit(
    solution: Solution,
    replications: int = 999,
    seed: int | None = 0,
    statistic: str = "ad",
    threads: int | None = None,
) -> Goodness:
    if not isinstance(statistic, str) or statistic not in STATISTICS:
        raise Error(f"`statistic` is {statistic!r}, but the choices are {listing(STATISTICS)}.")

    def distances(solutions: Solutions) -> Floats:
        found = np.full(solutions.problem.count, np.nan)
        for verdict, samples in solutions.by_verdict().items():
            if verdict.status != "failed":
                thetas = solutions.theta[samples]
                found[samples] = _distances(
                    statistic, solutions.problem, verdict.limit, samples, thetas
                )
        return found

    with capped(threads):
        replicates = Replicates(solution)
        fitted, only = replicates.solution, np.zeros(1, int)
        (observed,) = _distances(
            statistic, replicates.observed, fitted.verdict.limit, only, fitted.theta[None]
        ).tolist()
        simulated, failures = replicates.measure(distances, replications, seed)
    if math.isnan(observed) or np.isnan(simulated).any():
        raise FitError("The model's CDF could not be computed at every value, so there is no test.")
    # Counts can give the data's own statistic again, up to the precision of a fit.
    slack = 1e-4 / math.sqrt(fitted.problem.sizes[0]) if statistic == "ks" else 1e-6
    worse, count = int((simulated >= observed - slack).sum()), len(simulated)
    pvalue = (worse + 1) / (count + 1)
    message = f"{worse:,} of {count:,} refitted samples from the model fit it as badly as the data."
    if failures:
        message += f" Another {failures:,} had no maximum, and were left out."
    if pvalue <= 0.05 and _looks_rounded(replicates.observed):
        message += (
            " The data hold many ties, which a continuous model never gives. If they were "
            "rounded, fit their bins with `interval(lower, upper)`."
        )
    error = math.sqrt(pvalue * (1 - pvalue) / count)
    return Goodness(statistic, observed, pvalue, error, count + failures, failures, message)


def _looks_rounded(problem: Problem) -> bool:
    if problem.model.noise or problem.model.distribution.discrete:
        return False
    rows = Records.of(problem)
    exact = rows.low[~rows.is_censored]
    return len(np.unique(exact)) < len(exact) / 2


def _has_ranges(model: Model) -> bool:
    return model.distribution.discrete or model.response.kind == "interval"


@lru_cache(maxsize=256)
def _transform(model: Model) -> Program:
    """Each row's place in its own distribution."""
    distribution, response = model.distribution, model.response
    if model.noise:
        standard, innovations = Normal(0, 1), model.noise.innovations(response.recorded)
        formulas = [tail(z) for tail in (standard.log_cdf, standard.log_sf) for z in innovations]
    elif _has_ranges(model):
        low, high = value_range(model)
        ends = low - int(distribution.discrete), high
        formulas = [exp(distribution.log_at_most(end)) for end in ends]
    else:
        low, high = value_range(model)
        x = high if response.kind == "left" else low
        formulas = [distribution.log_at_most(x), distribution.log_above(x)]
        if response.kind == "left":
            formulas.reverse()
        if response.kind != "exact":
            formulas.append(response.is_censored)
    return Program(formulas, *inputs_of(formulas))


def _distances(
    statistic: str, problem: Problem, limit: Model | None, samples: np.ndarray, thetas: Floats
) -> Floats:
    """For these samples, each under its row of `thetas`. `limit` is their model at an edge."""
    model, count = limit or problem.model, problem.count
    program = _transform(model)
    plan, chosen = program.plan, slice(None) if len(samples) == count else samples
    # With positions in place of values, a parameter's leaf tells which estimate each row reads.
    positions = np.array([problem.model.names.index(name) for name in model.names], float)
    values = Values(model, problem.table, problem.rows.spans[:, 0])
    inputs = values.inputs([*plan.symbols, *plan.columns], positions)
    columns = []
    for leaf in plan.columns:
        found = inputs[leaf].reshape(count, -1)[chosen]
        columns.append(
            np.take_along_axis(thetas, found.astype(int), 1) if is_unknown(leaf) else found
        )
    if len(columns) == 1 and not _has_ranges(model):
        columns = [np.sort(columns[0])]  # the tails then come in order, which spares two sorts
    places = np.empty((program.outputs, *columns[0].shape))
    spans = places.shape[2] * (np.arange(len(samples))[:, None] + np.arange(2))
    rows = Rows([*map(np.ravel, columns), *map(np.ravel, places)], spans)
    rows.run(program, thetas[:, [int(inputs[leaf]) for leaf in plan.symbols]])
    if _has_ranges(model):
        weights = None if problem.weights is None else problem.weights.reshape(count, -1)[chosen]
        return of_ranges(statistic, places[0], places[1], weights)
    if model.noise and model.noise.is_complex:
        return of_points(statistic, np.hstack([*places[:2]]), np.hstack([*places[2:]]), None)
    return of_points(statistic, places[0], places[1], places[2] if len(places) > 2 else None)
