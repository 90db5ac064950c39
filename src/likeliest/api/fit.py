"""The result of one fit. Its methods load what they need when they are first called."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..fitting import Solution
from ..kernel import Floats

if TYPE_CHECKING:
    from ..inference.checking import Check
    from ..inference.estimates import Estimate
    from ..inference.goodness import Goodness
    from ..inference.hypotheses import Test
    from ..inference.prediction import Prediction
    from ..inference.profile import Profile

Given = Mapping[str, Any] | None


class Fit:
    """A verified maximum or a named boundary, and everything that follows from it."""

    def __init__(self, solution: Solution) -> None:
        self._solution = solution

    @property
    def solution(self) -> Solution:
        """What the methods work on, after a check that the caller's arrays are as they were."""
        self._solution.require_same_data()
        return self._solution

    @property
    def model(self) -> str:
        """The model's text."""
        return self._solution.problem.model.text

    @property
    def columns(self) -> tuple[str, ...]:
        """The names that were read as columns. All others are parameters."""
        return self._solution.problem.model.columns

    @property
    def status(self) -> str:
        """`"ok"` or `"boundary"`; in a batch, also `"failed"`."""
        return self._solution.verdict.status

    @property
    def message(self) -> str:
        """The verdict in words."""
        return self._solution.message

    @property
    def params(self) -> dict[str, float]:
        """Every parameter's value, fixed ones too."""
        return self._solution.params

    @property
    def fixed(self) -> tuple[str, ...]:
        """The parameters that were held, and not estimated."""
        problem = self._solution.problem
        return tuple(np.compress(problem.request.is_fixed, problem.model.names).tolist())

    @property
    def se(self) -> dict[str, float]:
        """Standard errors: 0 for a fixed parameter, and NaN where none holds."""
        return dict(zip(self._solution.params, self._solution.errors.tolist(), strict=True))

    @property
    def basis(self) -> str:
        """What the errors rest on: `"observed"`, `"expected"`, `"sandwich"` or `"corrected"`."""
        return self._solution.basis

    @property
    def cov(self) -> Floats:
        """The inverse of the observed information, in the order of `params`."""
        return self._solution.covariance.copy()

    @property
    def corr(self) -> Floats:
        """The estimates' correlations, in the order of `params`."""
        errors = self._solution.errors
        with np.errstate(invalid="ignore"):
            return self.cov / errors / errors[:, None]

    @property
    def loglik(self) -> float:
        """The log-likelihood at the maximum, with every constant."""
        return self._solution.loglik

    @property
    def n(self) -> float:
        """The number of rows, or the sum of their weights."""
        size = float(self._solution.problem.sizes[0])
        return int(size) if size.is_integer() else size

    @property
    def dropped(self) -> int:
        """The number of rows that `missing="drop"` left out."""
        return self._solution.problem.request.dropped

    @cached_property
    def _estimated(self) -> int:
        return int((~self._solution.problem.request.is_fixed).sum())

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return 2 * self._estimated - 2 * self.loglik

    @property
    def aicc(self) -> float:
        """AIC with the correction for small samples."""
        k = self._estimated
        return self.aic + 2 * k * (k + 1) / (self.n - k - 1) if self.n > k + 1 else math.inf

    @property
    def bic(self) -> float:
        """The Bayesian information criterion."""
        return self._estimated * math.log(self.n or math.nan) - 2 * self.loglik

    def estimate(self, expression: str, given: Given = None) -> Estimate:
        """The estimate of any function of the parameters, with its standard error.

        It may use `mean()`, `std()`, `quantile(p)`, `cdf(x)` and `sf(x)` of the population, for
        the covariates in `given`.
        """
        from ..inference.estimates import estimate

        return estimate(self._solution, expression, given)

    def ci(
        self,
        expression: str,
        level: float = 0.95,
        method: str | None = None,
        given: Given = None,
        replications: int = 1999,
        seed: int | None = 0,
    ) -> tuple[float, float]:
        """A confidence interval: `"profile"` (the default), `"wald"` or `"bootstrap"`."""
        from ..inference.intervals import interval

        return interval(self.solution, expression, level, method, given, replications, seed)

    def profile(
        self, expression: str, level: float = 0.99, points: int = 41, given: Given = None
    ) -> Profile:
        """The profile log-likelihood of an expression, across its interval at `level`."""
        from ..inference.profile import profile_curve

        return profile_curve(self.solution, expression, level, points, given)

    def test(
        self, null: Mapping[str, float] | Fit, method: str | None = None, given: Given = None
    ) -> Test:
        """Test some values, or a simpler fit, by `"lr"` (the default), `"wald"` or `"score"`."""
        from ..inference.hypotheses import test

        stated = null.solution if isinstance(null, Fit) else null
        return test(self.solution, stated, method, given)

    def gof(
        self,
        replications: int = 999,
        seed: int | None = 0,
        statistic: str = "ad",
        threads: int | None = None,
    ) -> Goodness:
        """Goodness of fit, against samples that are simulated from the fit and each refitted."""
        from ..inference.goodness import goodness_of_fit

        return goodness_of_fit(self.solution, replications, seed, statistic, threads)

    def check(
        self,
        replications: int = 2000,
        seed: int | None = 0,
        level: float = 0.95,
        threads: int | None = None,
    ) -> Check:
        """Simulate at the estimate: the bias, and the true coverage of each interval, at this n."""
        from ..inference.checking import check

        return check(self.solution, replications, seed, level, threads)

    def bias_corrected(self, seed: int | None = 0) -> Fit:
        """This fit with its first-order bias subtracted: Cox-Snell's, or else by simulation."""
        from ..inference.adjusted import bias_corrected

        return Fit(bias_corrected(self.solution, seed))

    def robust(self, cluster: Any = None) -> Fit:
        """This fit with sandwich errors. `cluster` is a column's name, or a label for each row."""
        from ..inference.adjusted import robust

        return Fit(robust(self.solution, cluster))

    def expected(self) -> Fit:
        """This fit with errors from the expected information."""
        from ..inference.adjusted import with_expected_information

        return Fit(with_expected_information(self.solution))

    def predict(
        self,
        expression: str = "mean()",
        data: Any = None,
        level: float = 0.95,
        interval: str = "confidence",
    ) -> Prediction:
        """An expression for each row of a table, or of the fitted data, with intervals.

        `interval="prediction"` gives those of a new observation.
        """
        from ..inference.prediction import predict

        return predict(self.solution, expression, data, level, interval)

    def residuals(self, seed: int | None = 0) -> Floats:
        """Quantile residuals, which are standard normal if the model is right."""
        from ..inference.residuals import residuals

        return residuals(self.solution, seed)

    def to_scipy(self, given: Given = None) -> Any:
        """The fitted population as a frozen SciPy distribution."""
        from ..inference.frozen import to_scipy

        return to_scipy(self._solution, given)

    def plot(self, kind: str | None = None, *names: str, ax: Any = None) -> Any:
        """Draw the fit, and return the Matplotlib figure."""
        from ..plots.fit import plot_fit

        return plot_fit(self.solution, kind, names, ax)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain Python values."""
        from ..report.fit import summary

        return summary(self)

    def save(self, path: Any) -> None:
        """Write a JSON file that `load` reads back."""
        from .storage import save

        save(self, path)

    def __repr__(self) -> str:
        from ..report.fit import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from ..report.fit import as_html

        return as_html(self)

    def __reduce__(self) -> tuple[Any, ...]:
        from .storage import from_record, to_record

        return from_record, (to_record(self),)
