"""The ends for a quantity's text, at a level of confidence or at a given fall."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from ...fitting import Solutions, Verdict
from ...kernel import Floats
from ...model import Model
from ..calibration import falls
from ..estimates import quantity_at, quantity_in_limit
from ..quantities.quantity import Given, Quantity, compiled
from .change import change_ends, moving_change
from .region import region_ends


def ends_at_fall(solved: Solutions, text: str, given: Given, fall: Floats) -> Floats:
    """For each sample, where the profile has fallen so far; or NaN, if that was not verified."""
    with np.errstate(all="ignore"):
        read = partial(_quantity_in, solved.problem.model, text, given)
        return region_ends(solved, read, solved.loglik - fall, {}) + 0.0


def ends_at_level(
    solved: Solutions, verdict: Verdict, text: str, level: float, given: Given
) -> Floats:
    whole = solved.problem.model
    if moving_change(solved.problem) is None:
        fall = falls(solved, verdict, quantity_at(whole, verdict, text, given), level)
        return ends_at_fall(solved, text, given, fall)
    with np.errstate(all="ignore"):
        return change_ends(solved, partial(_quantity_in, whole, text, given), level) + 0.0


def _quantity_in(
    whole: Model, text: str, given: Given, model: Model, limits: Mapping[str, float]
) -> Quantity:
    if model is whole:
        return compiled(whole, text, given)
    return quantity_in_limit(whole, model, limits, text, given)
