"""A fit with other standard errors, or with its bias subtracted."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from ..data import as_table
from ..errors import DataError, Error, FitError, ModelError, suggest
from ..fitting import Problem, Solution
from ..fitting.climbs import packed
from ..fitting.scores import row_scores
from ..kernel import Floats
from .estimates import positions
from .information.bias import first_order_bias
from .information.total import Information

_MAKERS = {"sandwich": "robust", "expected": "expected", "corrected": "bias_corrected"}


def robust(solution: Solution, cluster: Any = None) -> Solution:
    """Huber's sandwich. With G clusters, it is scaled by G/(G - 1) * (n - 1)/(n - k)."""
    _require_plain(solution, "sandwich")
    simplest, free = solution.simplest, _estimated(solution)
    problem = simplest.problem
    if problem.likelihood.is_kinked:
        raise ModelError(
            "At a kink, the curvature depends on the true density there, which the sandwich does "
            "not estimate. Resample the rows and refit them with `fit_many` instead."
        )
    weights = np.ones(problem.table.rows) if problem.weights is None else problem.weights
    rows, n = np.flatnonzero(weights), float(weights.sum())
    if n <= len(free):
        raise DataError("Sandwich errors need more observations than parameters.")
    scores, weights = row_scores(problem, simplest.theta)[rows][:, free], weights[rows]
    if cluster is None:
        meat = scores.T @ (scores * weights[:, None])
    else:
        from scipy.sparse import coo_array

        labels, codes = np.unique(_clusters(problem, cluster, rows), return_inverse=True)
        if (count := len(labels)) < 2:
            raise DataError("Sandwich errors need at least two clusters, but all rows are in one.")
        sums = coo_array((weights, (codes, np.arange(len(rows))))).tocsr() @ scores
        meat = sums.T @ sums * (count / (count - 1) * (n - 1) / (n - len(free)))
    bread = simplest.covariance[np.ix_(free, free)]
    return _with_covariance(solution, free, bread @ (meat @ bread), "sandwich")


def with_expected_information(solution: Solution) -> Solution:
    _require_plain(solution, "expected")
    simplest, free = solution.simplest, _estimated(solution)
    problem = simplest.problem
    information = Information(problem.model, simplest.theta, problem.table, free, problem.weights)
    return _with_covariance(solution, free, information.inverse, "expected")


def bias_corrected(solution: Solution, seed: int | None = 0) -> Solution:
    """The log-likelihood and the standard errors stay those of the maximum."""
    _require_plain(solution, "corrected")
    if solution.verdict.status == "boundary":
        raise FitError(
            f"On an edge, the bias has no expansion to subtract. {solution.verdict.remarks} Fit "
            "that simpler model, and correct it."
        )
    problem, free = solution.problem, ~solution.problem.request.is_fixed
    theta, bias = solution.theta.copy(), None
    if not solution.verdict.irregular:
        bias = first_order_bias(problem.model, theta, problem.table, free, problem.weights)
    if bias is None and free.any():
        from .resampling.bootstrap import simulated_bias

        bias = simulated_bias(solution, seed)[free]
    theta[free] -= 0 if bias is None else bias
    for parameter, value in zip(problem.model.parameters, theta.tolist(), strict=True):
        if not parameter.allows(value):
            raise FitError(
                f"Less its bias, `{parameter.name}` would be {value:g}, but it must be "
                f"{parameter.range}. The sample is too small for this correction."
            )
    return replace(solution, theta=theta, basis="corrected")


def _require_plain(solution: Solution, wanted: str) -> None:
    if solution.basis != "observed":
        raise Error(
            f"This fit already comes from `{_MAKERS[solution.basis]}()`. Call "
            f"`{_MAKERS[wanted]}()` on the original fit."
        )


def _estimated(solution: Solution) -> np.ndarray:
    """Among the simplest model's parameters, the positions of those that have an error."""
    simplest = solution.simplest
    if not len(free := np.flatnonzero(simplest.covariance.diagonal() > 0)):
        raise ModelError(f"No parameter has a standard error to adjust. {solution.verdict.remarks}")
    if loose := set(simplest.verdict.irregular) - set(simplest.verdict.pinned):
        raise ModelError(
            f"Other errors need a model that is regular in `{min(loose)}`. Hold it with `fixed=`."
        )
    return free


def _with_covariance(
    solution: Solution, free: np.ndarray, block: Floats, basis: Literal["sandwich", "expected"]
) -> Solution:
    own = positions(solution.problem.model, solution.simplest.problem.model)[free]
    covariance = np.zeros_like(solution.covariance)
    covariance[np.ix_(own, own)] = block
    return replace(solution, triangle=packed(covariance), basis=basis)


def _clusters(problem: Problem, cluster: Any, rows: np.ndarray) -> np.ndarray:
    """A code for each of these rows."""
    table = problem.table
    if isinstance(cluster, str):
        if (name := table.resolve(cluster)) is None:
            raise DataError(
                f"`cluster` names `{cluster}`, not a column.{suggest(cluster, table.names)}"
            )
    else:
        name, table = "cluster", as_table({"cluster": cluster})
        if table.rows != problem.table.rows:
            hint = " Name a column, which loses the same rows." if problem.request.dropped else ""
            raise DataError(
                f"`cluster` has {table.rows:,} labels, but the fit has "
                f"{problem.table.rows:,} rows.{hint}"
            )
    codes = table.levels(name)[1][rows]
    if (codes < 0).any():
        raise DataError(f"`{name}` is missing in {table.place(int(rows[codes.argmin()]))}.")
    return codes
