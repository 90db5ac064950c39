"""A quantity for each row of a table, with its confidence interval or that of a new observation."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from ..data import Table, as_table
from ..errors import DataError, Error, ModelError, listing, suggest
from ..expression import Derivative, Expr, walk
from ..expression.tree import SYMBOL
from ..fitting import Solution
from ..fitting.climbs import place
from ..formatting import number, text_table
from ..kernel import Floats, evaluate
from ..model import Values
from ..model.custom import customs
from ..model.leaves import Codes, has_unknowns, is_unknown, sources
from ..model.normalisation import check_tails
from ..model.template import take, template
from ..special import expit
from .calibration import delta_errors, normal_point
from .estimates import named_limits
from .quantities.population import population
from .quantities.reading import Reading, read
from .quantities.saturation import margin_of, tail

_KINDS = ("confidence", "prediction")
#: The most slopes or covariances that are held at once.
_BLOCK = 2**22


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """Arrays with one entry for each row. `se` is that of `value`, and NaN where none holds."""

    expression: str
    value: Floats
    se: Floats
    low: Floats
    high: Floats
    level: float
    #: `"confidence"` for the expression, or `"prediction"` for a new observation.
    interval: str

    def __len__(self) -> int:
        return len(self.value)

    def to_dict(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    def __repr__(self) -> str:
        lines = [f"{self.expression!r} with {100 * self.level:g}% {self.interval} intervals"]
        rows = np.column_stack([x[:10] for x in (self.value, self.se, self.low, self.high)])
        cells = [[*map(number, row)] for row in rows]
        lines.append(text_table([("value", "se", "low", "high"), *cells], left=()))
        return "\n".join(lines + [f"... {len(self):,} rows in all"] * (len(self) > 10))


def predict(
    solution: Solution, expression: str = "mean()", data: Any = None, level: float = 0.95,
    interval: str = "confidence",
) -> Prediction:  # fmt: skip
    z = normal_point(level)
    if interval not in _KINDS:
        raise Error(f"{interval!r} is not a kind of interval.{suggest(str(interval), _KINDS)}")
    if named := named_limits(read(solution.problem.model, expression), solution.verdict.limits):
        raise ModelError(f"{listing(named)} is at its limit in this fit. Use `estimate` or `ci`.")
    simplest = solution.simplest
    model, reading = simplest.problem.model, read(simplest.problem.model, expression)
    needed = [reading.formula]
    if interval == "prediction":
        needed += [each.value for each in population(model).arguments]
    table = solution.problem.table if data is None else _table(data, sources(walk(needed)))
    value, se = _delta_method(simplest, reading, table)
    if interval == "prediction":
        from .resampling.predictive import new_observation

        low, high = new_observation(solution, table, level)
    else:
        low, high = _within(value, z * se, *_range(reading, table))
        if reading.formula.op in (tail, expit) and len(rows := np.flatnonzero(_is_certain(value))):
            low[rows], high[rows] = _by_odds(simplest, reading, table.take(rows), z)
    return Prediction(expression, value, se, low, high, level, interval)


def _table(data: Any, needed: tuple[str, ...]) -> Table:
    table = as_table(data)
    if len(needed) == 1 and isinstance(data, np.ndarray | list | tuple) and len(table.names) == 1:
        return table.renamed(needed[0])
    if missing := [name for name in needed if name not in table.names]:
        raise DataError(
            f"The prediction needs {listing(missing)}.{suggest(missing[0], table.names)}"
        )
    return table


def by_row(reading: Reading, theta: Floats, table: Table) -> tuple[Floats, Floats, np.ndarray]:
    """The value in each row of a table, its slopes, and the position of each slope's parameter.

    A factor has one slope, whose position differs by row.
    """
    model, (leaves, formulas) = reading.model, _with_gradient(reading.formula)
    values = Values(model, table)
    inputs = values.inputs(formulas, theta)
    inputs |= {x: theta[model.names.index(x.value)] for x in leaves if x.op is SYMBOL}
    for distribution, slots in map(template, customs(model.distribution) if reading.calls else ()):
        check_tails(distribution, take(slots.fill(values, theta), np.zeros(1, int)))
    found = evaluate(formulas, inputs).reshape(len(formulas), -1)
    found = np.broadcast_to(found, (len(formulas), table.rows))
    has_factor = any(leaf.op is not SYMBOL for leaf in leaves)
    positions = np.empty((table.rows if has_factor else 1, len(leaves)), int)
    for k, leaf in enumerate(leaves):
        if leaf.op is SYMBOL:
            positions[:, k] = model.names.index(leaf.value)
        else:
            codes = np.nan_to_num(values.column(Codes(leaf.value.column))).astype(int)
            positions[:, k] = model.positions[leaf] + codes
    return found[0], found[1:].T, positions


@lru_cache(maxsize=256)
def _with_gradient(formula: Expr) -> tuple[list[Expr], list[Expr]]:
    leaves = [x for x in walk([formula]) if x in x.inputs and is_unknown(x)]
    return leaves, [formula, *(Derivative(leaf)(formula) for leaf in leaves)]


def _delta_method(solution: Solution, reading: Reading, table: Table) -> tuple[Floats, Floats]:
    model, theta = solution.problem.model, solution.theta
    slope_count = len(_with_gradient(reading.formula)[0])
    entries = slope_count**2 if model.factors else slope_count
    lacking = np.isin(model.names, solution.verdict.without_errors)
    value, se, step = np.empty(table.rows), np.empty(table.rows), max(_BLOCK // (entries + 1), 1)
    for first in range(0, table.rows, step):
        rows = np.arange(first, min(first + step, table.rows))
        part = table if len(rows) == table.rows else table.take(rows)
        value[rows], slopes, positions = by_row(reading, theta, part)
        covariance = solution.triangle[place(positions[:, None], positions[..., None])]
        errors = delta_errors(slopes, covariance[0] if len(positions) == 1 else covariance)
        se[rows] = np.where(((slopes != 0) & lacking[positions]).any(axis=1), np.nan, errors)
    if len(absent := np.flatnonzero(np.isnan(value))):
        raise DataError(
            f"`{reading.text}` does not exist in {table.place(int(absent[0]))}: a covariate is "
            "missing, or the model has no such quantity there."
        )
    if reading.is_stepped:
        se[:] = np.nan
    return value, se


def _is_certain(probability: Floats) -> np.ndarray:
    """Whether it is so near 0 or 1 that its own slope may be lost to rounding."""
    return np.minimum(probability, 1 - probability) < 1e-12


def _by_odds(solution: Solution, reading: Reading, table: Table, z: float) -> Floats:
    """A probability's ends, from its log-odds. NaN beyond an end of the support that may move."""
    (formula,) = reading.formula.args
    odds, se = _delta_method(solution, replace(reading, formula=formula), table)
    margin = margin_of(formula)
    se[np.isinf(odds)] = np.nan if margin is not None and has_unknowns(margin) else 0
    with np.errstate(invalid="ignore"):
        return np.exp(-np.logaddexp(0, [z * se - odds, -z * se - odds]))


def _range(reading: Reading, table: Table) -> tuple[Any, Any]:
    """The values that the expression can take, where its form tells."""
    if reading.sole_call in ("mean", "quantile"):
        support, values = population(reading.model).support, Values(reading.model, table)
        ends = (support.low, -math.inf), (support.high, math.inf)
        low, high = (far if has_unknowns(end) else values.formulas([end])[0] for end, far in ends)
        return low, high
    return reading.range


def _within(value: Floats, half: Floats, low: Any, high: Any) -> tuple[Floats, Floats]:
    """Wald's interval in the log or the logit of the distance from the ends of the range."""
    with np.errstate(all="ignore"):
        to_low, to_high = 1 / (value - low), 1 / (high - value)
        rate = to_low + to_high

        def end(side: int, ahead: Floats, behind: Floats) -> Floats:
            growth = np.expm1(np.minimum(half * rate, 600))
            moved = value + side / (ahead + (ahead + behind) / growth)
            return np.where((rate > 0) & (rate < np.inf), moved, value + side * half)

        return np.maximum(end(-1, to_low, to_high), low), np.minimum(end(1, to_high, to_low), high)
