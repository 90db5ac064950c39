"""Models that no formula holds."""

import math
from collections.abc import Callable, Mapping, Sized
from dataclasses import dataclass
from typing import Any

from ..data import Table
from ..errors import FitError, ModelError, suggest
from ..fitting import Solution, solve_one
from ..fitting.problem import pose
from ..fitting.request import request_for
from ..likelihood.function import FunctionLikelihood


@dataclass(frozen=True)
class Likelihood:
    """A log-likelihood in Python, which goes wherever a model goes in `fit`.

    Args:
        function: Takes a dict of the parameters and the data, and returns the log-likelihood, or
            an array of its terms. Its derivatives are taken numerically.
        start: A starting value for every parameter.
        bounds: `(low, high)` for some parameters, with `None` for an open end.
    """

    function: Callable[[dict[str, float], Any], Any]
    start: Mapping[str, float]
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None

    def __post_init__(self) -> None:
        if not callable(self.function) or not isinstance(self.start, Mapping) or not self.start:
            raise ModelError(
                "A `Likelihood` takes a function, and a dict with each parameter's start."
            )
        for name, ends in (self.bounds or {}).items():
            if name not in self.start:
                raise ModelError(
                    f"`bounds` names `{name}`, which has no start.{suggest(name, self.start)}"
                )
            if not isinstance(ends, Sized) or len(ends) != 2:
                raise ModelError(f"The bounds of `{name}` must be a pair, (low, high).")

    def solve(
        self, data: Any, start: Mapping[str, float] | None, fixed: Mapping[str, float] | None
    ) -> Solution:
        bounds = {
            name: (-math.inf if low is None else low, math.inf if high is None else high)
            for name, (low, high) in (self.bounds or {}).items()
        }
        name = f"Likelihood({getattr(self.function, '__name__', 'function')})"
        likelihood = FunctionLikelihood(
            lambda params: self.function(params, data), name, list(self.start), bounds
        )
        request = request_for(likelihood.model, {**self.start, **(start or {})}, fixed)
        solution = solve_one(pose(likelihood, request, Table({}, _size(data)), None))
        if likelihood.differences.has_corner(solution.theta, ~request.is_fixed):
            raise FitError(
                "No maximum was verified: the log-likelihood has a corner or is noisy there, so "
                "its numerical derivatives do not hold. As model text, `abs` and `max` are exact."
            )
        return solution


def _size(data: Any) -> int:
    """The number of rows, for the information criteria; 1 if the data has no length."""
    if isinstance(data, Mapping):
        return max(map(_size, data.values()), default=1)
    has_length = isinstance(data, Sized) and getattr(data, "shape", None) != ()
    return max(len(data), 1) if has_length else 1
