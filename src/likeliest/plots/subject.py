"""A fit as its pictures see it: the rows, and the distribution that they are set against."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from ..errors import Error, listing
from ..expression import Expr, column, derivative, exp, number, walk
from ..expression.tree import COLUMN
from ..families import Distribution
from ..fitting import Solution
from ..inference.calibration import normal_point
from ..inference.quantities.population import population
from ..inference.residuals import residuals
from ..inference.sampling.empirical import Empirical, empirical_cdf
from ..kernel import Floats, evaluate
from ..likelihood.function import Opaque
from ..model.binding import statement
from ..model.leaves import sources
from ..model.wrappers import Truncated
from .canvas import label

_X = column(("plotted",))


class Subject:
    """At a family's edge, the model is the simpler one that the fit came down to."""

    def __init__(self, solution: Solution, level: float = 0.95) -> None:
        self.solution, self.level = solution, level
        self.simplest = solution.simplest
        self.problem, self.theta = self.simplest.problem, self.simplest.theta
        self.model = self.problem.model
        self.population = population(self.model)
        self.size = float(self.problem.sizes[0])
        if not self.size > 0:
            raise Error("This fit holds no rows, so there is nothing to draw.")

    @cached_property
    def counted(self) -> np.ndarray:
        """The rows whose weight is not 0."""
        weights = self.problem.weights
        return np.arange(self.problem.table.rows) if weights is None else np.flatnonzero(weights)

    @cached_property
    def weights(self) -> Floats | None:
        return None if self.problem.weights is None else self.problem.weights[self.counted]

    @cached_property
    def response(self) -> str:
        """The response's name, ready for a label."""
        model = self.model
        recorded, parsed = model.response.recorded, statement(model.text)
        if recorded.op is COLUMN or parsed.response is None:
            ends = [recorded, *model.response.formulas[1:] * (model.response.kind == "interval")]
            return label(" to ".join(sources(walk(ends))))
        return label(model.text[: parsed.distribution.at].rpartition("~")[0].strip())

    @cached_property
    def covariates(self) -> tuple[str, ...]:
        """The columns on which the population depends. A truncation window is not among them."""
        arguments = [each.value for each in self.population.arguments]
        inner = [each for each in walk([self.population.support.holds(_X)]) if each is not _X]
        return sources([*walk(arguments), *inner])

    @property
    def has_rows(self) -> bool:
        """Whether the model says anything of single rows, which a Python function does not."""
        return not isinstance(self.model.distribution, Opaque)

    @property
    def is_one_sample(self) -> bool:
        """Whether the rows are independent draws from one distribution."""
        return not self.covariates and self.model.noise is None

    @property
    def is_large(self) -> bool:
        """Whether refits are costly. The log-likelihood is then nearly quadratic, so few serve."""
        return self.problem.table.rows * len(self.theta) > 100_000

    @property
    def is_complex(self) -> bool:
        return self.model.noise is not None and self.model.noise.is_complex

    @property
    def is_positive(self) -> bool:
        """Whether the values are continuous and cannot be negative, so that a log scale suits."""
        return not self.population.discrete and self.by_row(self.population.extent.low).min() >= 0

    def require_trusted_likelihood(self) -> None:
        if self.solution.basis == "sandwich":
            raise Error(
                "Profiles and contours take the model to be true, which sandwich errors do not. "
                "Plot the fit from before `robust()`."
            )

    def require_one_sample(self, kind: str) -> None:
        if self.is_one_sample:
            return
        if noise := self.model.noise:
            reason = (
                "its rows depend on each other" if noise.is_series else "its values are complex"
            )
        else:
            reason = f"it changes with {listing(self.covariates)}"
        raise Error(
            f"A `{kind}` plot shows one distribution, and this model has none: {reason}. Its "
            "plots are `curve`, `residuals`, `qq`, `pp`, `profile` and `contour`."
        )

    @cached_property
    def empirical(self) -> Empirical:
        return empirical_cdf(self.simplest)

    @cached_property
    def known_steps(self) -> np.ndarray:
        """The steps that give a point on a probability scale. Turnbull's do only at their end."""
        steps = self.empirical
        if steps.method != "Turnbull":
            return np.arange(len(steps.x))
        rises = np.diff(steps.cdf, prepend=0) > 1e-7
        return np.flatnonzero(np.isfinite(steps.x) & rises & (steps.cdf < 1 - 1e-7))

    @cached_property
    def seen(self) -> Distribution:
        """The population within the window on which the empirical CDF is conditional."""
        lower, upper = self.empirical.window
        if (lower, upper) == (-math.inf, math.inf):
            return self.population
        return Truncated(self.population, number(lower), number(upper))

    @cached_property
    def span(self) -> tuple[float, float]:
        """The least and the greatest finite value that any row names."""
        response = self.model.response
        if response.kind == "exact":
            return float(self.empirical.x[0]), float(self.empirical.x[-1])
        formulas = response.ends if response.kind == "interval" else [response.typical]
        values = self.by_row(*formulas)
        values = values[np.isfinite(values)]
        return float(values.min()), float(values.max())

    def by_row(self, *formulas: Expr) -> Floats:
        """Each formula in each counted row."""
        return self.problem.values.formulas(formulas, self.theta)[:, self.counted]

    def at(self, function: Callable[[Expr], Expr], x: Floats) -> Floats:
        """A function of one sample's distribution, at the estimate."""
        formula = function(_X)
        inputs = {
            each.leaf: value for each, value in zip(self.model.parameters, self.theta, strict=True)
        }
        return np.broadcast_to(evaluate([formula], inputs | {_X: x})[0], np.shape(x))

    def cdf(self, x: Floats) -> Floats:
        return self.at(lambda x: exp(self.seen.log_at_most(x)), x)

    def quantile(self, p: Floats) -> Floats:
        return self.at(lambda p: self.seen.quantile(p, 1 - p), p)

    def cdf_band(self, x: Floats) -> tuple[Floats, Floats]:
        """Pointwise Wald intervals, made on the logit scale. NaN where there are no errors."""
        logit = self.seen.log_at_most(_X) - self.seen.log_above(_X)
        leaves = [each.leaf for each in self.model.parameters]
        free = np.flatnonzero(~self.problem.request.is_fixed)
        formulas = [logit, *(derivative(logit, leaves[k]) for k in free)]
        found = evaluate(formulas, dict(zip(leaves, self.theta, strict=True)) | {_X: x})
        value, slopes, covariance = (
            found[0],
            found[1:].T,
            self.simplest.covariance[np.ix_(free, free)],
        )
        with np.errstate(all="ignore"):
            half = normal_point(self.level) * np.sqrt(((slopes @ covariance) * slopes).sum(axis=1))
            half = np.where(np.isinf(value), 0, half) if half.any() else half + np.nan
            return 1 / (1 + np.exp(half - value)), 1 / (1 + np.exp(-half - value))

    @cached_property
    def residuals(self) -> Floats:
        """Of the counted rows. A row of the result holds one part: real or imaginary."""
        return np.atleast_2d(residuals(self.solution)[self.counted].T)
