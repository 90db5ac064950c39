"""The check that a density which the user wrote is one."""

from collections.abc import Sequence

import numpy as np

from ..data import Table
from ..errors import ModelError
from ..families import Distribution
from ..kernel import Floats
from .custom import Custom
from .integration import ACCURACY, expected_products
from .model import Model
from .template import compute, distinct, take, template
from .values import Values
from .wrappers import layers

_ROWS = 5
#: Lets through a constant that was typed to five digits.
_TOLERANCE = 5 * ACCURACY


def check_normalised(model: Model, theta: Floats, table: Table) -> None:
    """Raise an error if a `density` or a `mass` does not add up to 1, in any of a few rows."""
    customs = [each for each in layers(model.distribution) if isinstance(each, Custom)]
    if not customs:
        return
    values = Values(model, table)
    rows = np.linspace(0, table.rows - 1, _ROWS).astype(int)
    for custom in customs:
        distribution, slots = template(custom)
        filling, count, _ = distinct(take(slots.fill(values, theta), rows))
        totals = expected_products(distribution, filling, count)[:, 0, 0]
        if not (abs(totals - 1) < _TOLERANCE).all():  # the data may show where the rest is
            hints = _landmarks_of_data(values, theta)
            totals = expected_products(distribution, filling, count, hints=hints)[:, 0, 0]
        check_totals(custom, totals)


def _landmarks_of_data(values: Values, theta: Floats) -> Sequence[float]:
    (typical,) = compute([values.model.response.typical], values, theta)
    typical = np.sort(typical[np.isfinite(typical)])
    return typical[np.linspace(0, len(typical) - 1, min(len(typical), 33)).astype(int)].tolist()


def check_totals(distribution: Distribution, totals: Floats) -> None:
    wrong = totals[~(abs(totals - 1) < _TOLERANCE)]
    if len(wrong):
        what, verb = ("mass", "sum") if distribution.discrete else ("density", "integrate")
        found = f"{verb}s to {wrong[0]:.6g}" if np.isfinite(wrong[0]) else "does not converge"
        raise ModelError(
            f"The {what} must {verb} to 1, but at these parameters it {found}. `{what}(...)` takes "
            "its log, with every constant, and the range follows it, as in `; 0 < x < 1`."
        )
