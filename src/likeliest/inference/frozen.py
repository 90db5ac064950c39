"""The fitted population as a SciPy distribution."""

from typing import Any

import numpy as np

from ..errors import FitError, ModelError
from ..expression import substitute, symbol
from ..families import Family
from ..fitting import Solution
from ..model.template import each_of
from .quantities.population import population
from .quantities.reading import Given, columns_of, settings_for


def to_scipy(solution: Solution, given: Given = None) -> Any:
    """At a family's edge, the simpler model. Truncation and censoring are left out."""
    if solution.verdict.status == "failed":
        raise FitError(solution.verdict.message)
    simplest = solution.simplest
    model, found = simplest.problem.model, None
    is_complex = model.noise and model.noise.is_complex
    if isinstance(family := population(model), Family) and not is_complex:
        theta = dict(zip(map(symbol, model.names), simplest.theta, strict=True))
        values = []
        for each in family.arguments:
            settings = dict(settings_for(model, each.name, columns_of(each.value), given))
            values.append(float(each_of(substitute([each.value], settings), theta)[0]))
            if not each_of([each.domain.holds(symbol(0))], {symbol(0): np.array(values[-1])})[0]:
                raise ModelError(
                    f"At these covariates `{each.name}` is {values[-1]:g}, out of range."
                )
        found = family.to_scipy(*values)
    if found is None:
        raise ModelError(
            f"SciPy has no distribution like the fitted `{model.text}`. Where the model has them, "
            "`estimate` gives its `cdf(x)`, `quantile(p)` and moments, and `simulate` its draws."
        )
    from scipy import stats

    name, shapes, options = found
    return getattr(stats, name)(*shapes, **options)
