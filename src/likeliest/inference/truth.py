"""A model with a true value for every parameter, and the rows on which it is observed."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np

from ..data import Table, as_table
from ..errors import DataError, Error, ModelError, listing
from ..expression import ONE, Expr, equal, floor, is_finite, walk
from ..expression.tree import COLUMN
from ..kernel import Floats
from ..model import Model, Values, model_for
from ..model.binding import DEFAULT_RESPONSE, response_names, statement
from ..model.leaves import source
from ..model.template import compute
from ..model.wrappers import layers

MOST_ROWS = 10**15


@dataclass(frozen=True, eq=False)
class Truth:
    model: Model
    theta: Floats
    #: The design. A column of the response that it lacks is there too, and holds NaN.
    table: Table
    #: For each parameter, whether it is estimated.
    free: np.ndarray
    #: The columns that the design lacked.
    unobserved: tuple[str, ...]

    @property
    def fixed(self) -> dict[str, float]:
        """The known parameters and the reference levels, as `fit` takes them."""
        return {self.model.names[k]: float(self.theta[k]) for k in np.flatnonzero(~self.free)}


def truth(
    text: str,
    at: Mapping[str, float],
    n: int | None = None,
    design: Any = None,
    known: Iterable[str] | None = (),
) -> Truth:
    stated = as_stated(text, at, n, design, known)
    check_rows(stated.model, stated.theta, stated.table)
    return stated


def as_stated(
    text: str, at: Mapping[str, float], n: int | None, design: Any, known: Iterable[str] | None
) -> Truth:
    """The same, with its rows yet to be checked."""
    model, table, unobserved = _on_design(text, n, design)
    free, references = _estimated(model, names_in(known, "known"))
    return Truth(model, _true_values(model, at, references), table, free, unobserved)


def names_in(given: Iterable[str] | None, role: str) -> tuple[str, ...]:
    """An argument that holds one name, several or none."""
    if given is None or isinstance(given, str):
        return () if given is None else (given,)
    names: tuple[Any, ...] = tuple(given) if hasattr(given, "__iter__") else (given,)
    if not all(isinstance(name, str) for name in names):
        raise ModelError(f'`{role}` is a list of names, as in {role}=["a"].')
    return names


@lru_cache(maxsize=256)
def _estimated(model: Model, known: tuple[str, ...]) -> tuple[np.ndarray, list[str]]:
    """A flag for each parameter, and the reference levels."""
    free = np.ones(len(model.names), bool)
    references = model.reference_levels(known) if model.factors else []
    for name in [*known, *references]:
        free[model.position(name, "`known`")] = False
    free.flags.writeable = False
    return free, references


def whole_number(value: Any, name: str, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Real) or value < 1 or value % 1 != 0:
        raise Error(f"`{name}` must be a whole number from 1 up, not {value!r}.")
    if float(value) > most:
        raise Error(f"`{name}` is {value!r}; the limit is {most:,}.")
    return int(float(value))


def _on_design(text: str, n: int | None, design: Any) -> tuple[Model, Table, tuple[str, ...]]:
    if not isinstance(text, str):
        raise ModelError(f'A model is text, such as "weibull", not {type(text).__name__}.')
    table = _rows(n, design)
    text, unobserved = _completed(text, table.names)
    model = model_for(text, whole := _with_blanks(text, table, unobserved, float))
    if model.noise and model.noise.is_complex:
        model = model_for(text, whole := _with_blanks(text, table, unobserved, complex))
    if lacking := [name for name in unobserved if name in _design_columns(model)]:
        raise DataError(f"The model reads {listing(lacking)}. Give that in `design`.")
    return model, whole, unobserved


@lru_cache(maxsize=256)
def _completed(text: str, names: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    """The text as it reads on a design with these columns, and the response's that it lacks."""
    design = Table(dict.fromkeys(names, np.empty(0)), 0)
    if names and statement(text).response is None:
        text = f"{_free_name(text, design)} ~ {text}"
    needed = response_names(text) if statement(text).response else [DEFAULT_RESPONSE]
    return text, tuple(name for name in needed if design.resolve(name) is None)


def _with_blanks(text: str, design: Table, names: tuple[str, ...], kind: type) -> Table:
    blanks = _blanks(design.rows, kind)
    if not design.names:
        return Table(dict.fromkeys(names, blanks), design.rows, statement(text).response is None)
    for name in names:
        design = design.with_column(name, blanks)
    return design


@lru_cache(maxsize=16)
def _blanks(rows: int, kind: type) -> np.ndarray:
    return np.broadcast_to(kind(math.nan), rows)


def _rows(n: int | None, design: Any) -> Table:
    if design is None:
        if n is None:
            raise Error("Give the sample size `n`, or a `design` with the covariates.")
        return Table({}, whole_number(n, "n", MOST_ROWS))
    table = as_table(design)
    if table.bare:
        raise DataError('`design` needs named columns, as in design={"t": times}.')
    if not table.rows:
        raise DataError("The design has no rows.")
    if n is not None and whole_number(n, "n", MOST_ROWS) != table.rows:
        raise DataError(f"`n` is {n}, but the design has {table.rows} rows. Leave `n` out.")
    return table


def _free_name(text: str, table: Table) -> str:
    """A name for the response of a model that has no `~`. In a density, `x` is the response."""
    name, is_custom = DEFAULT_RESPONSE, "density(" in text or "mass(" in text
    while not is_custom and table.resolve(name):
        name = "y" if name == DEFAULT_RESPONSE else name + "_"
    return name


def _known_limit(model: Model) -> list[Expr]:
    response = model.response
    return [] if response.limit is None or response.kind == "interval" else [response.limit]


@lru_cache(maxsize=256)
def _design_leaves(model: Model) -> list[Expr]:
    formulas = [*model.formulas[len(model.response.formulas) :], *_known_limit(model)]
    return [each for each in walk(formulas) if each.op is COLUMN]


@lru_cache(maxsize=256)
def _design_columns(model: Model) -> list[str]:
    return [name for leaf in _design_leaves(model) if (name := source(leaf))]


def _true_values(model: Model, at: Mapping[str, float], references: list[str]) -> Floats:
    if not hasattr(at, "items"):
        raise ModelError(f"`at` is a dict with a value for each of {listing(model.names)}.")
    given = dict.fromkeys(references, 0.0)
    given.update(at.items())
    if given.keys() != set(model.names):
        for name in given.keys() - model.names:
            model.position(name, "`at`")
        missing = [name for name in model.names if name not in given]
        hint = model.near_misses() or " If that is a covariate, give it in `design`."
        raise ModelError(f"`at` needs a value for {listing(missing)}.{hint}")
    for parameter in model.parameters:
        value = given[parameter.name]
        is_number = isinstance(value, (float, int, Real))
        if not is_number or not parameter.allows(value) or math.isinf(value):
            shown, needed = (value, parameter.range) if is_number else (repr(value), "a number")
            raise ModelError(f"`at` has `{parameter.name}` = {shown}, but it must be {needed}.")
    return np.array([given[name] for name in model.names], float)


#: What must hold in each row, the value to show, and the error given that value and the place.
_Rule = tuple[Expr, Expr, Callable[[float, str], Error]]


def _present(leaf: Expr) -> _Rule:
    complaint = f"`{source(leaf)}` is missing in"
    return equal(leaf, leaf), leaf, lambda _, place: DataError(f"{complaint} the design{place}.")


def _rule(holds: Expr, shown: Expr, what: str, fault: str) -> _Rule:
    def error(value: float, place: str) -> Error:
        return ModelError(f"At these values {what} is {value:g}{place}, which is {fault}.")

    return holds, shown, error


@lru_cache(maxsize=256)
def _rules(model: Model) -> tuple[Expr, list[_Rule]]:
    rules = [_present(leaf) for leaf in _design_leaves(model)]
    arguments = model.distribution.arguments
    if model.noise and model.noise.is_complex:
        rules += [_rule(is_finite(x), x, "the mean", "not finite") for x in model.noise.means()]
        arguments = arguments[1:]
    for each in arguments:
        what, domain = f"the argument `{each.name}`", each.domain
        fault = f"outside its range, {domain.low:g} to {domain.high:g}"
        fault += " in whole numbers" * domain.given
        rules.append(_rule(domain.holds(each.value), each.value, what, fault))
    for layer in layers(model.distribution):
        low, high = layer.support.low, layer.support.high
        room = low <= floor(high) if layer.discrete else low < high
        rules.append(_rule(room, low, "the lowest possible value", "not below the highest"))
    rules += [_rule(equal(x, x), x, "the limit", "not a number") for x in _known_limit(model)]
    every = ONE
    for holds, _, _ in rules:
        every &= holds
    return every, rules


def has_distribution(model: Model) -> Expr:
    """Whether a row passes `check_rows`."""
    return _rules(model)[0]


def check_rows(model: Model, theta: Floats, table: Table) -> None:
    """Raise an error unless every row has a distribution at these values."""
    values, (every, rules) = Values(model, table), _rules(model)
    if compute([every], values, theta)[0].all():
        return
    for holds, shown, error in rules:
        passes, value = np.broadcast_arrays(*compute([holds, shown], values, theta))
        if not passes.all():
            row = int(passes.argmin())
            raise error(value.flat[row], f" in {table.place(row)}" if passes.ndim else "")
