"""`study`, and its result."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from ..inference.quantities.quantity import Given
from ..inference.sampling.draws import blocks
from ..inference.truth import whole_number
from ..kernel import Floats
from ..solver import capped
from ..studies import Options, Outcome, Row, plan, rows_of, run, verdicts_of
from ..studies.plan import MOST_ESTIMATES, Estimator


def study(
    model: str,
    at: Mapping[str, Any],
    n: int | Iterable[int] | None = None,
    replications: int = 10_000,
    seed: int | None = 0,
    design: Any = None,
    known: Iterable[str] = (),
    of: Iterable[str] = (),
    estimators: Mapping[str, Estimator] | None = None,
    epsilon: float | None = None,
    client: Any = None,
    interval: str = "wald",
    level: float = 0.95,
    bias_corrected: bool = False,
    threads: int | None = None,
    start: Mapping[str, float] | None = None,
    given: Given = None,
) -> Study:
    """Simulate from a model and fit each sample, to see whether large-sample theory holds.

    Args:
        model: One line of the model language.
        at: Every parameter's true value. A list for one of them sweeps it.
        n: The sample sizes: by default 10 and 100, or the length of the design.
        replications: The samples to draw for each size and swept value.
        seed: One seed gives the same result on any number of threads or workers.
        design: The covariates: a table, or a function from n to a table of n rows.
        known: Parameters that are held at their true values.
        of: Functions of the parameters to study too, such as `"quantile(0.1)"`.
        estimators: Your own, by name. Each takes an array with one sample a row, and returns
            a dict of arrays by target. It is called many times, on a part of the samples.
        epsilon: Adds the share of errors of at least this size, and Chebyshev's limit on it.
        client: A `dask.distributed.Client` whose workers are to do the work.
        interval: Whose coverage to measure: `"wald"` or `"profile"`.
        level: That interval's confidence level.
        bias_corrected: Adds the estimator `"corrected"`: the MLE less its first-order bias.
        threads: The most threads to use.
        start: Starting values, as for `fit`. No fit is ever told the truth.
        given: The covariates at which to take the functions in `of`.
    """
    options = Options(
        model=model,
        replications=whole_number(replications, "replications", MOST_ESTIMATES),
        seed=blocks(seed, 1, 1)[0].entropy,
        known=_names(known),
        of=_names(of),
        given=given,
        start=start,
        estimators={} if estimators is None else estimators,
        epsilon=epsilon,
        interval=interval,
        level=level,
        bias_corrected=bool(bias_corrected),
    )
    with capped(threads):
        return Study(run(plan(options, at, n, design), client))


def _names(names: Iterable[str] | None) -> tuple[str, ...]:
    if names is None:
        return ()
    return tuple(names) if isinstance(names, Iterable) and not isinstance(names, str) else (names,)


class Study:
    """The figures of a study, its estimates, and a verdict on each target."""

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        self.outcomes = outcomes
        self._rows = [rows_of(each) for each in outcomes]
        #: One dict for each swept value, n, estimator and target.
        self.rows: list[Row] = [row for rows in self._rows for row in rows]

    @property
    def options(self) -> Options:
        """What the study was asked to do."""
        return self.outcomes[0].case.options

    @cached_property
    def estimates(self) -> dict[tuple[Any, ...], Floats]:
        """Arrays by `(estimator, target, n)`, and last by the swept value. A failure is NaN."""
        return {
            (*key, each.case.n, *each.case.setting.values()): values
            for each in self.outcomes
            for key, values in each.estimates.values.items()
        }

    @cached_property
    def verdicts(self) -> dict[str, str]:
        """By target: where the MLE's bias is small, its variance near the bound, and so on."""
        return verdicts_of(self.outcomes, self._rows)

    def table(self) -> Any:
        """The rows as a Polars frame. A swept parameter `p` has the column `at_p`."""
        from ..report.study import as_frame

        return as_frame(self)

    def plot(
        self, kind: str | None = None, target: str | None = None, ax: Any = None,
        at: float | None = None,
    ) -> Any:  # fmt: skip
        """Draw the study, and return the Matplotlib figure.

        Args:
            kind: `"mse"`, `"normality"`, `"misses"`, `"paths"` or `"likelihood"`. By default,
                all of them for one target.
            target: By default the first; or with a `kind`, each in its own panel.
            ax: Your own Axes to draw on. The default `kind` is then `"mse"`.
            at: One value of a sweep to show. `"paths"` and `"likelihood"` take the first.
        """
        from ..plots.study import plot_study

        return plot_study(list(zip(self.outcomes, self._rows, strict=True)), kind, target, ax, at)

    def to_dict(self) -> dict[str, Any]:
        """All but the estimates, as plain Python values."""
        from ..report.study import summary

        return summary(self)

    def __repr__(self) -> str:
        from ..report.study import as_text

        return as_text(self)

    def __reduce__(self) -> tuple[Any, ...]:
        # The user's estimators may be lambdas, which do not pickle. Their estimates are kept.
        options = replace(self.options, estimators={})
        return Study, ([replace(x, case=replace(x.case, options=options)) for x in self.outcomes],)
