"""What a study is to do, checked: one case for each sample size and swept value."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from ..data import Table, as_table
from ..errors import Error, ModelError, listing
from ..inference.bound import Bound, bound_at
from ..inference.calibration import normal_point
from ..inference.quantities.quantity import Given, compiled
from ..inference.truth import Truth, truth, whole_number

MLE, CORRECTED = "mle", "corrected"
DEFAULT_SIZES = (10, 100)
MOST_ROWS = 10**8
MOST_CASES = 1000
MOST_ESTIMATES = 2 * 10**8
MOST_VALUES = 10**11

Estimator = Callable[[np.ndarray], Mapping[str, Any]]


@dataclass(frozen=True, eq=False)
class Options:
    """What all the cases of a study share."""

    model: str
    replications: int
    seed: int
    known: tuple[str, ...]
    of: tuple[str, ...]
    given: Given
    start: Mapping[str, float] | None
    estimators: Mapping[str, Estimator]
    epsilon: float | None
    interval: str
    level: float
    bias_corrected: bool
    #: The parameter whose true value is swept, if any.
    swept: str | None = None

    def __post_init__(self) -> None:
        if self.interval not in ("wald", "profile"):
            raise Error(f'`interval` is "wald" or "profile", not {self.interval!r}.')
        normal_point(self.level)
        epsilon = self.epsilon
        if not (epsilon is None or (isinstance(epsilon, Real) and 0 < float(epsilon) < math.inf)):
            raise Error(f"`epsilon` must be a number above 0, not {epsilon!r}.")
        if not isinstance(self.estimators, Mapping):
            raise Error("`estimators` is a dict from names to functions.")
        for name, function in self.estimators.items():
            if not (isinstance(name, str) and callable(function)):
                raise Error(f"The estimator `{name}` must be a function with a name as its key.")
            if name == MLE or (name == CORRECTED and self.bias_corrected):
                raise Error(f"The study has its own estimator `{name}`. Give yours another name.")


@dataclass(frozen=True, eq=False)
class Case:
    """One truth at one sample size. It is plain data, which can be sent to a worker."""

    options: Options
    at: Mapping[str, float]
    n: int
    design: Table | None

    def truth(self) -> Truth:
        return truth(self.options.model, self.at, self.n, self.design, self.options.known)

    @property
    def setting(self) -> dict[str, float]:
        """The swept parameter with its value here."""
        swept = self.options.swept
        return {} if swept is None else {swept: float(self.at[swept])}


@dataclass(frozen=True)
class Target:
    """A parameter, or a function of them."""

    truth: float
    #: NaN where no bound holds, with the reason beside it.
    crlb: float
    reason: str = ""


def plan(options: Options, at: Mapping[str, Any], n: Any, design: Any) -> list[Case]:
    """The cases, by swept value and then by rising size. `design` may be a function of n."""
    swept, truths = _sweep(at)
    options = replace(options, swept=swept)
    if design is None or callable(design):
        sizes = _sizes(DEFAULT_SIZES if n is None else n)
    else:
        design = as_table(design)
        sizes = [design.rows] if n is None else _sizes(n)
    if (count := len(truths) * len(sizes)) > MOST_CASES:
        raise Error(f"That is {count:,} sizes and swept values; the limit is {MOST_CASES:,}.")
    if (values := len(truths) * sum(sizes) * options.replications) > MOST_VALUES:
        raise Error(f"That study draws {values:,} values; the limit is {MOST_VALUES:,}.")
    designs = {size: as_table(design(size)) if callable(design) else design for size in sizes}
    cases = [Case(options, each, size, designs[size]) for each in truths for size in sizes]
    targets = sum(len(target_names(case.truth(), options)) for case in cases)
    estimators = 1 + options.bias_corrected + len(options.estimators)
    if (estimates := targets * estimators * options.replications) > MOST_ESTIMATES:
        raise Error(
            f"That study keeps {estimates:,} estimates; the limit is {MOST_ESTIMATES:,}. "
            "Ask for fewer replications."
        )
    return cases


def target_names(truth: Truth, options: Options) -> list[str]:
    """The estimated parameters, then the functions of them."""
    if not truth.free.any():
        raise ModelError("Every parameter is known, so there is nothing to study.")
    free = [name for name, is_free in zip(truth.model.names, truth.free, strict=True) if is_free]
    for text in options.of:
        compiled(truth.model, text, options.given)
    return list(dict.fromkeys([*free, *options.of]))


def targets_at(truth: Truth, options: Options) -> dict[str, Target]:
    """Each target's true value and bound."""
    bound: Bound | None = None
    try:
        bound, reason = bound_at(truth), ""
    except ModelError as error:
        reason = str(error)
    values = dict(zip(truth.model.names, truth.theta.tolist(), strict=True))
    targets = {}
    for name in target_names(truth, options):
        if name not in values:
            values[name] = compiled(truth.model, name, options.given).at(truth.theta)[0]
            if math.isinf(values[name]):
                raise ModelError(f"`{name}` is infinite at the truth, so it has no errors.")
        targets[name] = Target(values[name], math.nan, reason)
        if bound is not None:
            try:
                crlb = bound.var[name] if name in bound.var else bound.of(name, options.given)
                targets[name] = Target(values[name], crlb)
            except ModelError as error:
                targets[name] = Target(values[name], math.nan, str(error))
    return targets


def _is_list(value: Any) -> bool:
    is_scalar = isinstance(value, str) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Iterable) and not is_scalar


def _listed(values: Any, name: str) -> list[Any]:
    if not _is_list(values):
        return [values]
    listed = [value for value, _ in zip(values, range(MOST_CASES + 1), strict=False)]
    if not 0 < len(listed) <= MOST_CASES:
        raise Error(f"{name} needs from 1 to {MOST_CASES:,} values.")
    return listed


def _sizes(n: Any) -> list[int]:
    return sorted({whole_number(size, "n", MOST_ROWS) for size in _listed(n, "`n`")})


def _sweep(at: Mapping[str, Any]) -> tuple[str | None, list[Mapping[str, float]]]:
    if not hasattr(at, "items"):
        raise ModelError('`at` is a dict of true values, such as {"A": 1.0}.')
    at = dict(at.items())
    swept = [name for name, value in at.items() if _is_list(value)]
    if len(swept) > 1:
        raise ModelError(f"`at` has lists for {listing(swept)}, but a study sweeps one parameter.")
    if not swept:
        return None, [at]
    (name,) = swept
    values = _listed(at[name], f"The sweep of `{name}`")
    if all(isinstance(value, Real) for value in values):
        values = sorted(set(values))
    return name, [{**at, name: value} for value in values]
