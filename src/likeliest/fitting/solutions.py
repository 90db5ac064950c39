"""The outcome of fitting: estimates with a verdict."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from ..errors import DataError, Error, FitError, listing
from ..kernel import Floats
from ..model import Model
from .climbs import Climbs, diagonal, packed, unpacked
from .problem import Problem


@dataclass(frozen=True, eq=False)
class Verdict:
    status: Literal["ok", "boundary", "failed"]
    #: Sentences on what is special about this fit. For a failure, its cause.
    remarks: str = ""
    error: type[Error] | None = None
    #: At a family's edge: the simpler model, and the limits that parameters run to.
    limit: Model | None = None
    limits: Mapping[str, float] = field(default_factory=dict)
    #: The parameters that sit on a bound.
    pinned: tuple[str, ...] = ()
    #: The parameters for which the usual theory fails.
    irregular: tuple[str, ...] = ()

    @property
    def without_errors(self) -> tuple[str, ...]:
        return (*self.limits, *self.pinned, *self.irregular)

    @property
    def message(self) -> str:
        return f"Verified maximum. {self.remarks}".strip() if self.status == "ok" else self.remarks


OK = Verdict("ok")


def _all_ok(count: int) -> np.ndarray:
    verdicts = np.empty(count, object)
    verdicts.fill(OK)  # `repeat` on objects crashes NumPy 2.0.0 if two threads are in it
    return verdicts


@dataclass(eq=False)
class Solutions:
    """For each sample of a problem. At a family's edge, `theta` is the simpler model's."""

    problem: Problem
    theta: Floats
    loglik: Floats
    #: The lower triangle of the covariance, with 0 for parameters that were not estimated.
    triangle: Floats
    verdicts: np.ndarray

    @classmethod
    def of(cls, problem: Problem, climbs: Climbs) -> Solutions:
        verdicts = _all_ok(problem.count)
        return cls(problem, climbs.theta, climbs.loglik, climbs.covariance, verdicts)

    @classmethod
    def blank(cls, problem: Problem) -> Solutions:
        width = problem.likelihood.width
        shapes = (width,), (), (width * (width + 1) // 2,)
        theta, loglik, triangle = (np.full((problem.count, *shape), np.nan) for shape in shapes)
        return cls(problem, theta, loglik, triangle, _all_ok(problem.count))

    def put(
        self,
        samples: np.ndarray | list[int] | slice,
        other: Solutions,
        chosen: np.ndarray | slice = slice(None),
    ) -> None:
        for name in ("theta", "loglik", "triangle", "verdicts"):
            getattr(self, name)[samples] = getattr(other, name)[chosen]

    def fail(self, sample: int, error: Error) -> None:
        self.theta[sample] = self.loglik[sample] = self.triangle[sample] = np.nan
        self.verdicts[sample] = Verdict("failed", str(error), type(error))

    def by_verdict(self) -> dict[Verdict, np.ndarray]:
        """The samples that have each verdict."""
        every = self.verdicts.tolist()
        if every and every.count(every[0]) == len(every):  # as usual, and ten times as quick
            return {every[0]: np.arange(len(every))}
        groups: dict[Verdict, list[int]] = {}
        plain = self.verdicts == OK
        for sample in np.flatnonzero(~plain).tolist():
            groups.setdefault(self.verdicts[sample], []).append(sample)
        special = {verdict: np.array(samples) for verdict, samples in groups.items()}
        return {OK: np.flatnonzero(plain), **special} if plain.any() else special

    def reported(self) -> tuple[Floats, Floats]:
        """The estimates with their limits in place, and their standard errors."""
        names = self.problem.model.names
        theta, errors = self.theta.copy(), np.sqrt(self.triangle[:, diagonal(len(names))])
        for verdict, samples in self.by_verdict().items():
            for name, value in verdict.limits.items():
                theta[samples, names.index(name)] = value
            for name in verdict.without_errors:
                errors[samples, names.index(name)] = np.nan
        return theta, errors

    def __getitem__(self, sample: int) -> Solution:
        problem = self.problem if self.problem.count == 1 else self.problem.alone(sample)
        loglik = float(self.loglik[sample])
        return Solution(
            problem, self.theta[sample], loglik, self.triangle[sample], self.verdicts[sample]
        )


@dataclass(frozen=True, eq=False)
class Solution:
    """One sample's outcome. Its problem's table holds just that sample."""

    problem: Problem
    theta: Floats
    loglik: float
    triangle: Floats
    verdict: Verdict
    #: Where the covariance comes from; or that `theta` has had its bias subtracted.
    basis: Literal["observed", "expected", "sandwich", "corrected"] = "observed"

    @property
    def message(self) -> str:
        """The verdict, and what the user should know of how the fit was made."""
        request, sentences = self.problem.request, [self.verdict.message]
        if self.verdict.status != "failed":
            if len(
                started := np.flatnonzero(request.has_start & self.problem.likelihood.nonlinear)
            ):
                names = listing(self.problem.model.names[k] for k in started)
                sentences.append(f"The search was local: it set out from the start of {names}.")
            if limit := self.verdict.limit:
                values = dict(zip(self.problem.model.names, self.theta.tolist(), strict=True))
                reused = [
                    x for x in limit.distribution.arguments if x.value.value in self.verdict.limits
                ]
                sentences += [f"Its {x.name} is {values[x.value.value]:.6g}." for x in reused]
            if request.references:
                sentences.append(f"Held at 0, as the reference: {listing(request.references)}.")
        if request.dropped:
            rows = (
                "1 row with a missing value was"
                if request.dropped == 1
                else f"{request.dropped:,} rows with missing values were"
            )
            sentences.append(f"{rows} dropped.")
        return " ".join(sentences)

    def require_same_data(self) -> None:
        """A fit shares the caller's arrays, and must not go on if they have been written to."""
        if self.verdict.status == "failed":
            raise FitError(self.verdict.message)
        if self.basis == "corrected":
            return
        simplest = self.simplest
        problem = simplest.problem
        if problem.statistics.size:
            problem = replace(
                problem,
                survey=problem.likelihood.survey(problem.rows, problem.request.values, True),
            )
        (loglik,), _, hessian = problem.sparse_jets(simplest.theta[None])
        if (excess := abs(loglik - self.loglik) - 1e-5 - 1e-11 * abs(self.loglik)) <= 0:
            return
        each = np.arange(len(simplest.theta))
        if not excess <= 1e-14 * np.nansum(abs(simplest.theta) * np.sqrt(abs(hessian(each, each)))):
            raise DataError(
                "The data has been changed in place since this fit. Fit it again, or fit a copy."
            )

    @property
    def params(self) -> dict[str, float]:
        params = dict(zip(self.problem.model.names, self.theta.tolist(), strict=True))
        params.update(self.verdict.limits)
        return params

    @property
    def errors(self) -> Floats:
        """The standard errors, as in `covariance`."""
        names = self.problem.model.names
        errors = np.sqrt(self.triangle[diagonal(len(names))])
        for name in self.verdict.without_errors:
            errors[names.index(name)] = np.nan
        return errors

    @cached_property
    def covariance(self) -> Floats:
        """0 for fixed parameters, and NaN for those that have no standard error."""
        names = self.problem.model.names
        matrix = unpacked(self.triangle, len(names))
        unknown = [names.index(name) for name in self.verdict.without_errors]
        matrix[unknown, :] = matrix[:, unknown] = np.nan
        return matrix

    @cached_property
    def simplest(self) -> Solution:
        """At a family's edge, the simpler model's own solution. Otherwise this one."""
        limit, names = self.verdict.limit, self.problem.model.names
        if limit is None:
            return self
        own = [names.index(name) for name in limit.names]
        matrix = unpacked(self.triangle, len(names))[np.ix_(own, own)]
        verdict = Verdict("ok", pinned=self.verdict.pinned, irregular=self.verdict.irregular)
        triangle = packed(matrix)
        return Solution(
            self.problem.for_model(limit), self.theta[own], self.loglik, triangle, verdict
        )
