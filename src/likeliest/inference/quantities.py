"""Functions of the parameters, and of the population that they describe."""

import math
import re
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ..data import Table, as_table
from ..errors import DataError, ModelError, listing, suggest
from ..expression import (
    Derivative,
    Expr,
    exp,
    number,
    sqrt,
    substitute,
    symbol,
    walk,
)
from ..expression.parser import Syntax, parse_expression
from ..expression.tree import COLUMN, NUMBER, SYMBOL
from ..families import Distribution, Family
from ..families.real import Normal
from ..kernel import Floats, evaluate
from ..model import Model, Values
from ..model.custom import Custom
from ..model.formulas import FUNCTIONS, Reader
from ..model.leaves import Codes, Factor, is_unknown, source
from ..model.model import sources
from ..model.normalisation import check_tails, customs
from ..model.template import Filling, Slots, each_of, take, template
from ..model.wrappers import Truncated
from ..special import expit, normal_cdf
from ..special.complex import IMAGINARY_UNIT
from . import moments
from .jets import Jets, StagedJets

_Settings = tuple[tuple[Expr, Expr], ...]
Given = Mapping[str, Any] | None
_LEVEL = re.compile(r"`[^`]*`|[^\W\d][\w.]*\[[^\]`]*\]")
_ONE_CALL = re.compile(r"\s*(mean|std|quantile|cdf|sf)\s*\([^()]*\)\s*")
#: In nodes, with the special functions written out.
_LARGE = 900


def sole_call(text: str) -> str | None:
    """The function of the population, if the text is just one call of it."""
    return found[1] if (found := _ONE_CALL.fullmatch(text)) else None


def known_range(text: str, formula: Expr) -> tuple[float, float]:
    """The values that a quantity can take, where its form tells."""
    if formula.op in (expit, normal_cdf) or sole_call(text) in ("cdf", "sf"):
        return 0.0, 1.0
    return 0.0 if formula.op is exp or sole_call(text) == "std" else -math.inf, math.inf


def is_stepped(model: Model, text: str) -> bool:
    """A quantile of counts moves in steps, so its derivatives say nothing."""
    return model.distribution.discrete and bool(re.search(r"\bquantile\s*\(", text))


def population(model: Model) -> Distribution:
    """The distribution before truncation. One inside a mixture or an inflation belongs to it."""
    distribution = model.distribution
    while isinstance(distribution, Truncated):
        distribution = distribution.base
    if model.noise and model.noise.is_series:
        return Normal(moments.mean(distribution), sqrt(moments.variance(distribution)))
    return distribution


def quantity(model: Model, text: str, given: Given = None) -> Expr:
    """A formula in which each parameter is `symbol(name)`, and nothing else varies."""
    return compiled(model, text, given).formula


def quantity_by_row(model: Model, text: str) -> Expr:
    """The same with covariates and factors left as the model's columns, for `Values`.

    A level that the text names, such as `b[north]`, is `symbol("b[north]")`.
    """
    if not isinstance(text, str):
        raise ModelError(f'A quantity is text, such as "mean()", not {type(text).__name__}.')
    return _read(model, text)[0]


def compiled(model: Model, text: str, given: Given = None) -> "Quantity":
    """The same object for the same model, text and covariates."""
    formula = quantity_by_row(model, text)
    return _quantity(model, text, settings_for(model, text, formula, given))


def by_row(model: Model, text: str, theta: Floats, table: Table) -> tuple[Floats, Floats]:
    """The value in each row of a table, and the gradients: an array of (rows, parameters)."""
    leaves, formulas = _with_gradient(quantity_by_row(model, text))
    values = Values(model, table)
    inputs = values.inputs(formulas, theta)
    inputs |= {x: theta[model.names.index(x.value)] for x in leaves if x.op is SYMBOL}
    for distribution, slots in map(template, _customs_behind(model, text)):
        check_tails(distribution, take(slots.fill(values, theta), np.zeros(1, int)))
    value, *slopes = evaluate(formulas, inputs)
    gradient, rows = np.zeros((table.rows, len(theta))), np.arange(table.rows)
    for leaf, slope in zip(leaves, slopes, strict=True):
        if leaf.op is SYMBOL:
            gradient[:, model.names.index(leaf.value)] += slope
        else:
            codes = np.nan_to_num(values.column(Codes(leaf.value.column))).astype(int)
            gradient[rows, model.positions[leaf] + codes] += slope
    return np.full(table.rows, value), gradient


def _customs_behind(model: Model, text: str) -> list[Custom]:
    return customs(model.distribution) if len(_read(model, text)) > 1 else []


def _one_row(slots: Slots, numbers: list[Floats]) -> Filling:
    return {
        slot: x[None] if slot.per_row else x
        for slot, x in zip(slots.formulas, numbers, strict=True)
    }


@lru_cache(maxsize=256)
def _with_gradient(formula: Expr) -> tuple[list[Expr], list[Expr]]:
    leaves = [x for x in walk([formula]) if x in x.inputs and is_unknown(x)]
    return leaves, [formula, *(Derivative(leaf)(formula) for leaf in leaves)]


class Quantity:
    """A formula of the parameters, evaluated for many values of them at once."""

    def __init__(self, model: Model, text: str, settings: _Settings) -> None:
        formula, *calls = substitute(_read(model, text), dict(settings))
        self._names, self._settings = model.names, dict(settings)
        self._customs = _customs_behind(model, text)
        self.text, self.formula = text, formula
        self.is_stepped = is_stepped(model, text)
        names = {leaf.value for leaf in formula.inputs}
        #: The positions of the parameters that it uses. Derivatives are by these alone.
        self.used = np.array([k for k, name in enumerate(model.names) if name in names], int)
        variables = [symbol(model.names[k]) for k in self.used]
        calls = [each for each in calls if each.args]
        is_plain = not calls or formula in calls
        self._jets = Jets(formula, variables) if is_plain else StagedJets(formula, variables, calls)

    @cached_property
    def is_large(self) -> bool:
        """Whether it is slow to compile, as a search, a series or an integral is."""
        return len(walk([self.formula], lambda x: (x.body,) if x.op.body else x.args)) > _LARGE

    @property
    def range(self) -> tuple[float, float]:
        return known_range(self.text, self.formula)

    def values(self, thetas: Floats) -> Floats:
        """One value for each row of `thetas`, which holds all the parameters."""
        return self._jets(thetas[:, self.used], 0)[0]

    def gradients(self, thetas: Floats) -> tuple[Floats, Floats]:
        """Arrays of (rows,) and (rows, used)."""
        value, gradient = self._jets(thetas[:, self.used], 1)
        return value, gradient

    def jets(self, thetas: Floats) -> tuple[Floats, Floats, Floats]:
        """Arrays of (rows,), (rows, used) and (rows, used, used)."""
        value, gradient, hessian = self._jets(thetas[:, self.used], 2)
        return value, gradient, hessian

    def at(self, theta: Floats, order: int = 1) -> tuple[float, Floats]:
        """The value and the gradient by all the parameters. A NaN value is an error.

        A caller that goes on to `jets` asks for order 2, and so has one kernel less to compile.
        """
        for distribution, slots in map(template, self._customs):
            arguments = substitute(slots.formulas.values(), self._settings)
            found = each_of(arguments, dict(zip(map(symbol, self._names), theta, strict=True)))
            check_tails(distribution, _one_row(slots, found))
        (value,), (slopes,), *_ = self._jets(theta[None, self.used], order)
        if math.isnan(value):
            reason = "it is not a number there"
            if re.search(r"\b(mean|std)\s*\(", self.text):
                reason = "the tails are too heavy for such a moment, or it cannot be integrated"
            raise ModelError(f"`{self.text}` does not exist at these parameters: {reason}.")
        gradient = np.zeros(len(theta))
        gradient[self.used] = slopes
        return float(value), gradient


_quantity = lru_cache(maxsize=256)(Quantity)


@lru_cache(maxsize=256)
def _columns(formula: Expr) -> list[Expr]:
    return [each for each in walk([formula]) if each.op is COLUMN]


def settings_for(model: Model, text: str, formula: Expr, given: Given) -> _Settings:
    """What `given` makes of each column: a number, or the parameter of a level."""
    given, leaves = {} if given is None else given, _columns(formula)
    if not isinstance(given, Mapping):
        raise ModelError('`given` is a dict of covariates, such as {"stress": 80}.')
    for name, value in given.items():
        if name not in model.covariates:
            hint = suggest(str(name), model.covariates) or " The model has none."
            raise ModelError(f"`given` names `{name}`, which is not a covariate.{hint}")
        if np.ndim(value):
            raise ModelError(f"`given` takes one value for `{name}`, not several.")
    if missing := [name for name in sources(leaves) if name not in given]:
        raise ModelError(
            f"`{text}` depends on {listing(missing)}. Say at which value, as in "
            f'given={{"{missing[0]}": ...}}.'
        )
    if not leaves:
        return ()
    values = Values(model, as_table({name: [value] for name, value in given.items()}))
    return tuple((leaf, _setting(leaf, values, given[str(source(leaf))])) for leaf in leaves)


def _setting(leaf: Expr, values: Values, typed: Any) -> Expr:
    key, name = leaf.value, source(leaf)
    levels = values.model.levels[key.column] if isinstance(key, Factor) else ()
    try:
        (value,) = values.column(Codes(key.column) if levels else key)
    except DataError:
        value = math.nan
    if not math.isfinite(value):
        needed = f"one of {listing(levels)}" if levels else "a finite number"
        raise ModelError(f"`given` has `{name}` = {typed!r}, but it must be {needed}.")
    return symbol(key.parameter(levels[int(value)])) if levels else number(value)


@lru_cache(maxsize=256)
def _read(model: Model, text: str) -> list[Expr]:
    """The formula, and then its calls of `mean`, `quantile` and the like."""
    if text in model.names:
        return [symbol(text)]
    # A level's label may hold anything, so its whole name is quoted before it is parsed.
    names = set(model.names)
    text = _LEVEL.sub(lambda found: f"`{found[0]}`" if found[0] in names else found[0], text)
    reader = _QuantityReader(model, text)
    formula = reader.formula(parse_expression(text))
    if IMAGINARY_UNIT in formula.inputs:
        raise ModelError(f"`{text}` is complex, but a quantity must be real.")
    return [formula, *dict.fromkeys(reader.calls)]


@lru_cache(maxsize=256)
def _moment(model: Model, name: str) -> Expr:
    distribution = population(model)
    return moments.mean(distribution) if name == "mean" else sqrt(moments.variance(distribution))


def _quantile(distribution: Distribution, p: Expr) -> Expr:
    """A search is made in standard units, so that only the shape's derivatives pass through it."""
    if isinstance(distribution, Family) and type(distribution).quantile is Distribution.quantile:
        roles = {each.domain.role: each.value for each in distribution.arguments}
        if {"location", "scale"} <= roles.keys():
            units: dict[str | None, int] = {"location": 0, "scale": 1}
            values = (units.get(each.domain.role, each.value) for each in distribution.arguments)
            standard = type(distribution)(*values).quantile(p, 1 - p)
            return roles["location"] + roles["scale"] * standard
    return distribution.quantile(p, 1 - p)


class _QuantityReader(Reader):
    def __init__(self, model: Model, text: str) -> None:
        self.model, distribution = model, population(model)
        self.calls: list[Expr] = []
        self.own: dict[str, tuple[int, int, Callable[..., Expr]]] = {
            "mean": (0, 0, lambda: _moment(model, "mean")),
            "std": (0, 0, lambda: _moment(model, "std")),
            "quantile": (1, 1, lambda p: _quantile(distribution, p)),
            "cdf": (1, 1, lambda x: exp(distribution.log_at_most(x))),
            "sf": (1, 1, lambda x: exp(distribution.log_above(x))),
        }
        columns = {name: name for name in model.covariates}
        super().__init__(text, columns, functions={**FUNCTIONS, **self.own})

    def formula(self, syntax: Syntax) -> Expr:
        if syntax.kind != "call" or syntax.text not in self.own:
            return super().formula(syntax)
        name, noise = syntax.text, self.model.noise
        if noise and noise.is_complex and name != "std":
            raise self.error(syntax, f"Complex values have no real `{name}`.")
        if name == "quantile" and len(syntax.args) == 1:
            p = self.formula(syntax.args[0])
            if not p.inputs and not 0 < (value := evaluate([p], {}).item()) < 1:
                complaint = f"`quantile` takes a probability between 0 and 1, not {value:g}."
                raise self.error(syntax, complaint)
        formula = super().formula(syntax)
        if formula.op is NUMBER and math.isnan(formula.value):
            complaint = f"`{name}()` does not exist: this model's tails are too heavy."
            raise self.error(syntax, f"{complaint} A quantile does, such as `quantile(0.5)`.")
        self.calls.append(formula)
        return formula

    def name(self, syntax: Syntax) -> Expr:
        text = syntax.text
        if text in self.model.names:
            return symbol(text)
        if text != "pi" and text not in self.columns:
            hint = suggest(text, [*self.model.names, *self.columns])
            if text in self.own:
                hint = f" Did you mean `{text}(...)`?"
            raise self.error(syntax, f"`{text}` is not a parameter of the model.{hint}")
        return super().name(syntax)

    def indexed(self, syntax: Syntax) -> Expr:
        label = syntax.args[0].text if len(syntax.args) == 1 else ""
        name = f"{syntax.text}[{label}]"
        if name not in self.model.names and Factor(syntax.text, label) in self.model.factors:
            return super().indexed(syntax)
        return self.name(Syntax("quoted", syntax.at, name))
