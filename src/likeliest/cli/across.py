"""The same quantities under each family of a comparison."""

import math
from collections.abc import Sequence
from typing import Any

from ..api.comparison import Comparison
from ..api.fit import Fit
from ..errors import Error
from ..formatting import estimate_cells, estimate_header, text_table
from ..inference.calibration import normal_point
from .answers import estimate_of

_NUMBERS = "value", "se", "low", "high"


class Across:
    def __init__(
        self, result: Comparison, estimates: Sequence[str], intervals: Sequence[str], level: float
    ) -> None:
        normal_point(level)
        self._levels = dict.fromkeys(estimates) | dict.fromkeys(intervals, level)
        families = {row["family"]: fit for row, fit in zip(result.rows, result, strict=True)}
        #: By expression, and then by family.
        self._found = {
            expression: {name: _answer(fit, expression, asked) for name, fit in families.items()}
            for expression, asked in self._levels.items()
        }
        for answers in self._found.values():
            if all(math.isnan(x["value"]) and "reason" in x for x in answers.values()):
                raise Error(next(iter(answers.values()))["reason"])

    def to_dict(self) -> dict[str, Any]:
        return {"estimates": self._found} if self._found else {}

    def tables(self) -> list[str]:
        return [self._table(*each) for each in self._found.items()]

    def _table(self, expression: str, answers: dict[str, dict[str, Any]]) -> str:
        rows = (
            [name, *estimate_cells(*(x[key] for key in _NUMBERS if key in x))]
            for name, x in answers.items()
        )
        table = text_table([[expression, *estimate_header(self._levels[expression])], *rows])
        reasons = (
            f"{name}: {x['reason'].splitlines()[0]}" for name, x in answers.items() if "reason" in x
        )
        return "\n".join([table, *reasons])


def _answer(fit: Fit, expression: str, level: float | None) -> dict[str, Any]:
    """What one family cannot give is NaN with a reason, and the others go on."""
    answer: dict[str, Any] = dict.fromkeys(_NUMBERS[: 2 if level is None else 4], math.nan)
    try:
        found = estimate_of(fit, expression, None)
        answer |= {"value": found.value, "se": found.se}
        if level is not None:
            answer["level"] = level
            answer["low"], answer["high"] = fit.ci(expression, level)
    except Error as error:
        answer["reason"] = str(error)
    return answer
