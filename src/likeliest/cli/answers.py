"""A result together with the answers to what was asked of it, in each form of output."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..api.fit import Fit
from ..api.fits import Fits
from ..errors import ModelError
from ..formatting import GAP, Row, estimate_cells, estimate_header, settings, shown, text_table
from ..report import fits as batch
from ..report.censoring import censoring
from ..report.tables import frame
from .advice import as_options
from .console import show, show_json

#: The most groups or predictions that are printed. `--output` and `--json` have them all.
MOST_ROWS = 200
MOST_RESIDUALS = 20
_COLOURS = {"ok": "green", "boundary": "yellow", "failed": "red"}


class Answers:
    def __init__(self, result: Fit | Fits) -> None:
        self._result = result
        #: By expression: its `value` and `se`, and for an interval `low`, `high` and `level`.
        self._estimates: dict[str, dict[str, Any]] = {}
        self._given: Mapping[str, Any] = {}
        #: The results of tests and checks, by their key in the JSON.
        self.findings: dict[str, Any] = {}
        self._plain: dict[str, Any] = {}
        self._texts: list[str] = []
        self._by_row: Any = None

    @property
    def expressions(self) -> list[str]:
        return list(self._estimates)

    @property
    def all_failed(self) -> bool:
        return self._statuses == {"failed"}

    @property
    def _statuses(self) -> set[str]:
        return set(np.atleast_1d(self._result.status).tolist())

    def estimate(self, expressions: Iterable[str], given: Mapping[str, Any]) -> None:
        self._given = given
        for expression in dict.fromkeys(expressions):
            found = estimate_of(self._result, expression, given or None)
            self._estimates[expression] = {"value": found.value, "se": found.se}

    def intervals(
        self,
        expressions: Iterable[str],
        level: float,
        method: str | None,
        simulation: Mapping[str, int],
    ) -> None:
        """Add intervals to expressions that have been estimated."""
        result, given = self._result, self._given or None
        for expression in expressions:
            ends: tuple[Any, Any]
            if isinstance(result, Fits):
                ends = result.ci(expression, level, method or "profile", given)
            else:
                ends = result.ci(expression, level, method, given, **simulation)
            self._estimates[expression] |= {"low": ends[0], "high": ends[1], "level": level}

    def add(self, key: str, answer: Any) -> None:
        self.findings[key], self._plain[key] = answer, answer.to_dict()
        self._texts.append(repr(answer))

    def predictions(self, prediction: Any) -> None:
        columns = {key: getattr(prediction, key) for key in ("value", "se", "low", "high")}
        self._plain["prediction"], self._by_row = prediction.to_dict(), list(columns.items())
        rows = (
            [GAP] if k is None else [str(k + 1), *_cells(columns, k)]
            for k in shown(len(prediction), MOST_ROWS)
        )
        header = ["row", *estimate_header(prediction.level)]
        title = f"{prediction.expression}, with {prediction.interval} intervals"
        self._texts.append(f"{title}\n{text_table([header, *rows])}")

    def residuals(self, values: np.ndarray) -> None:
        self._plain["residuals"], self._by_row = values, [("residual", values)]
        rows = (
            [GAP] if k is None else [str(k + 1), f"{values[k]:z.3f}"]
            for k in shown(len(values), MOST_RESIDUALS)
        )
        self._texts.append(text_table([["row", "residual"], *rows]))

    def table(self) -> Any:
        """Predictions or residuals if there are any, and else one row for each fit."""
        if self._by_row is not None:
            return frame(self._by_row)
        parameters = self._result.params
        further = (
            (expression + ("" if key == "value" else f"_{key}"), values)
            for expression, answer in self._estimates.items()
            for key, values in answer.items()
            if key in ("low", "high") or (key != "level" and expression not in parameters)
        )
        return batch.as_frame(self._result, further)

    def figure(self, picture: Sequence[str], level: float) -> Any:
        """`picture` is a kind and its names, or nothing for the default."""
        from ..plots.fit import plot_fit, plot_groups

        result, kind, names = self._result, next(iter(picture), None), picture[1:]
        if isinstance(result, Fit):
            return plot_fit(result.solution, kind, names, level=level)

        def group(k: int) -> tuple[str, Any]:
            fit = result[k]
            return batch.title(result, k), None if fit.status == "failed" else fit.solution

        return plot_groups(len(result), group, kind, names, level)

    def record(self) -> dict[str, Any]:
        from ..api.storage import to_document

        return to_document(self._result) | ({"answers": found} if (found := self._found()) else {})

    def show(self, as_json: bool) -> None:
        result = self._result
        if as_json:
            summary = batch.summary(result) if isinstance(result, Fits) else result.to_dict()
            show_json(summary | self._found())
            return
        text = batch.as_text(result, MOST_ROWS) if isinstance(result, Fits) else repr(result)
        text = "\n".join(filter(None, [as_options(text), censoring(result)]))
        (status, *others) = self._statuses
        parts = [text, *self._estimate_tables(), *self._texts]
        show("\n\n".join(parts), _COLOURS["boundary" if others else status])

    def _found(self) -> dict[str, Any]:
        asked = {"estimates": self._estimates, "given": self._given}
        return {key: value for key, value in asked.items() if value} | self._plain

    def _estimate_tables(self) -> list[str]:
        if not self._estimates:
            return []
        result, answers = self._result, self._estimates
        where = f"at {settings(self._given)}" if self._given else ""
        if isinstance(result, Fit):
            header = [where, *estimate_header(max(answers.values(), key=len).get("level"))]
            return [text_table([header, *([name, *_cells(x)] for name, x in answers.items())])]
        labels = batch.label_header(result)

        def of_groups(expression: str, answer: dict[str, Any]) -> str:
            rows = (
                [GAP] if k is None else [*batch.labels(result, k), *_cells(answer, k)]
                for k in shown(len(result), MOST_ROWS)
            )
            header = [*labels, *estimate_header(answer.get("level"))]
            table = text_table([header, *rows], left=range(len(labels)))
            return f"{expression} {where}".rstrip() + "\n" + table

        return [of_groups(*each) for each in answers.items()]


def estimate_of(result: Fit | Fits, expression: str, given: Mapping[str, Any] | None) -> Any:
    """Each field has its own name for a quantile, so an unknown name gets the general one."""
    try:
        return result.estimate(expression, given)
    except ModelError as error:
        if not re.search("^There is no function|not a parameter", str(error)):
            raise
        raise ModelError(
            f"{error}\nThere are also mean(), std(), quantile(p), cdf(x) and sf(x). The B10 life "
            "is quantile(0.1), and the 100-year level is quantile(0.99)."
        ) from None


def _cells(answer: dict[str, Any], *sample: int) -> Row:
    return estimate_cells(*(np.asarray(x)[sample] for key, x in answer.items() if key != "level"))
