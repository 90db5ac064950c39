"""The results of many fits of one model."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..fitting import Solutions
from ..kernel import Floats
from .fit import Fit, Given

if TYPE_CHECKING:
    from ..inference.estimates import Estimate
    from ..scale.batches import Solved
    from ..scale.scattered import Scattered


class Fits:
    """Arrays with one entry for each sample. A failed sample has NaN, and its reason."""

    def __init__(
        self,
        solutions: Solutions,
        keys: dict[str, list[str]] | None = None,
        dropped: np.ndarray | None = None,
    ) -> None:
        self.solutions, self._dropped = solutions, dropped
        #: With `by`: each sample's label in each of those columns.
        self.keys = keys or {}

    @cached_property
    def _samples(self) -> Solved | Scattered:
        """What answers the questions that need a sample's rows."""
        from ..scale.batches import Solved

        return Solved(self.solutions, self._dropped)

    @property
    def model(self) -> str:
        """The model's text."""
        return self.solutions.problem.model.text

    @cached_property
    def _reported(self) -> list[dict[str, Floats]]:
        names = self.solutions.problem.model.names
        return [dict(zip(names, each.T, strict=True)) for each in self.solutions.reported()]

    @property
    def params(self) -> dict[str, Floats]:
        """The estimates, by name."""
        return self._reported[0]

    @property
    def se(self) -> dict[str, Floats]:
        """Their standard errors."""
        return self._reported[1]

    @property
    def loglik(self) -> Floats:
        """The maximised log-likelihoods."""
        return self.solutions.loglik.copy()

    @property
    def n(self) -> Floats:
        """Each sample's number of rows, or the sum of its weights."""
        return self.solutions.problem.sizes.copy()

    @cached_property
    def status(self) -> np.ndarray:
        """`"ok"`, `"boundary"` or `"failed"`."""
        return np.array([verdict.status for verdict in self.solutions.verdicts])

    @cached_property
    def message(self) -> list[str]:
        """Each verdict in words; for a failure, its reason."""
        from ..scale.levels import with_absences

        return with_absences(self.solutions, [each.message for each in self.solutions.verdicts])

    def estimate(self, expression: str, given: Given = None) -> Estimate:
        """As `Fit.estimate`, with arrays for `value` and `se`."""
        from ..inference.estimates import estimate_many

        return estimate_many(self.solutions, expression, given)

    def ci(
        self, expression: str, level: float = 0.95, method: str = "profile", given: Given = None
    ) -> tuple[Floats, Floats]:
        """The lower and the upper ends of every sample's interval."""
        from ..inference.quantities.quantity import compiled

        compiled(self.solutions.problem.model, expression, given)  # raises a fault in the text
        low, high = self._samples.intervals(expression, level, method, given)
        return low, high

    def table(self) -> Any:
        """A Polars frame with one row for each sample."""
        from ..report.fits import as_frame

        return as_frame(self)

    def __len__(self) -> int:
        return self.solutions.problem.count

    def __getitem__(self, index: int) -> Fit:
        return Fit(self._samples.solution(range(len(self))[index]))

    def __iter__(self) -> Iterator[Fit]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        from ..report.fits import as_text

        return as_text(self)

    def __reduce__(self) -> tuple[Any, ...]:
        from .storage import from_record, to_record

        return from_record, (to_record(self),)


class ScatteredFits(Fits):
    """The estimates are here, and the samples' rows stay on Dask's workers."""

    def __init__(self, scattered: Scattered) -> None:
        super().__init__(scattered.solutions, scattered.keys)
        self._samples = scattered
