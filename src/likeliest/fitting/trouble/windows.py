"""A truncated family that slides out of its window, where only a simpler tail of it remains."""

import math

from ...expression import MINUS_INFINITY
from ...kernel import Floats
from ...model.wrappers import Truncated
from ..problem import Problem

#: The log of a share of the probability that only a far tail holds.
_FAR = math.log(1e-4)


def slipped_window(problem: Problem, theta: Floats) -> str | None:
    """The cause and the way out, if the climb has left next to no probability in the window."""
    window = problem.model.distribution
    if not isinstance(window, Truncated):
        return None
    base, shares = window.base, [window.log_kept(), window.base.log_at_most(window.lower)]
    kept, below = problem.values.formulas(shares, theta)[:, problem.counted]
    if not kept.max() < _FAR:
        return None
    cause = "The family slides out of the window, and only its far tail fits the data."
    if base.discrete:
        return f"{cause} Try a family with a longer tail."
    is_upper = below.min() > math.log(0.5)
    side, end = ("upper", "lower") if is_upper else ("lower", "upper")
    if base.support.low is MINUS_INFINITY:
        simpler = f"an `exponential` to the distance from `{end}`"
    elif is_upper:
        simpler = "a `pareto` with `lower` as its scale, or an `exponential`"
    else:
        simpler = "a power law: a `beta` with `b=1`, to the values over `upper`"
    return f"{cause} In place of that {side} tail, try fitting {simpler}."
