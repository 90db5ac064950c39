"""How many rows a fit took as censored, so that a flag read the wrong way round is seen."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..expression import walk
from ..formatting import count, names
from ..model.leaves import sources

if TYPE_CHECKING:
    from ..api.fit import Fit
    from ..api.fits import Fits


def censoring(result: Fit | Fits) -> str:
    """A sentence, with the labels on each side if text decides. Empty if nothing is censored."""
    problem = (result.solutions if hasattr(result, "solutions") else result._solution).problem
    if not problem.has_all_rows or (response := problem.model.response).kind == "exact":
        return ""
    table, (flags,) = problem.table, problem.values.formulas([response.is_censored])
    deciding = () if response.flag is None else sources(walk([response.flag]))
    is_text = len(deciding) == 1 and deciding[0] not in table.numeric_names

    def side(flag: int) -> str:
        rows = flags == flag
        size = count(rows.sum() if problem.weights is None else problem.weights[rows].sum())
        if not (is_text and rows.any()):
            return size
        labels, codes = table.levels(deciding[0])
        return f"{size} ({names(labels[k] for k in np.unique(codes[rows]) if k >= 0)})"

    return f"Observed: {side(0)}. Censored: {side(1)}."
