"""The text of a quantity as a formula, and the covariates that are given with it."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ...data import as_table
from ...errors import DataError, ModelError, listing, suggest
from ...expression import Expr, exp, number, sqrt, symbol, walk
from ...expression.elementary import POWER
from ...expression.parser import Syntax, parse_expression
from ...expression.tree import COLUMN, DIVIDE, NUMBER
from ...kernel import evaluate
from ...model import Model, Values
from ...model.formulas import FUNCTIONS, Reader
from ...model.leaves import Codes, Factor, has_unknowns, source, sources
from ...special import expit, normal_cdf, tan
from ...special.complex import IMAGINARY_UNIT
from .population import mean, odds_below, population, quantile, variance
from .saturation import keeping_digits, tail

#: What stands in place of each column.
Settings = tuple[tuple[Expr, Expr], ...]
Given = Mapping[str, Any] | None
_LEVEL = re.compile(r"`[^`]*`|[^\W\d][\w.]*\[[^\]`]*\]")


@dataclass(frozen=True, eq=False)
class Reading:
    """Covariates and factors are the model's columns. A level that is named is a symbol."""

    model: Model
    text: str
    formula: Expr
    #: The functions of the population that it calls, and the parameters that it names.
    calls: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()
    #: The function of the population, if the text is just one call of it.
    sole_call: str | None = None
    #: Whether the text divides by something that is estimated, and so may have a pole.
    divides: bool = False

    @property
    def is_stepped(self) -> bool:
        """A quantile of counts moves in steps, so its derivatives say nothing."""
        return self.model.distribution.discrete and "quantile" in self.calls

    @property
    def range(self) -> tuple[float, float]:
        """The values that it can take, where its form tells."""
        if self.formula.op in (expit, normal_cdf, tail):
            return 0.0, 1.0
        return 0.0 if self.formula.op is exp or self.sole_call == "std" else -math.inf, math.inf

    @cached_property
    def columns(self) -> list[Expr]:
        return columns_of(self.formula)


def read(model: Model, text: str) -> Reading:
    if not isinstance(text, str):
        raise ModelError(f'A quantity is text, such as "mean()", not {type(text).__name__}.')
    return _read(model, text)


@lru_cache(maxsize=256)
def _read(model: Model, text: str) -> Reading:
    if text in model.names:
        return Reading(model, text, symbol(text), names=frozenset([text]))
    # A level's label may hold anything, so its whole name is quoted before it is parsed.
    names = set(model.names)
    quoted = _LEVEL.sub(lambda found: f"`{found[0]}`" if found[0] in names else found[0], text)
    reader, syntax = _QuantityReader(model, quoted), parse_expression(quoted)
    formula = reader.formula(syntax)
    if IMAGINARY_UNIT in formula.inputs:
        raise ModelError(f"`{text}` is complex, but a quantity must be real.")
    sole_call = syntax.text if syntax.kind == "call" and syntax.text in reader.own else None
    calls, named = frozenset(reader.calls), frozenset(reader.named)
    return Reading(model, text, formula, calls, named, sole_call, reader.divides)


def columns_of(formula: Expr) -> list[Expr]:
    return [each for each in walk([formula]) if each.op is COLUMN]


def settings_for(model: Model, text: str, leaves: list[Expr], given: Given) -> Settings:
    """What `given` makes of each column: a number, or the parameter of a level."""
    if given is None and not leaves:
        return ()
    given = {} if given is None else given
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


def _is_division(node: Expr) -> bool:
    if node.op is POWER:
        return node.args[1].op is NUMBER and node.args[1].value < 0
    return node.op in (DIVIDE, tan) and has_unknowns(node.args[-1])


class _QuantityReader(Reader):
    def __init__(self, model: Model, text: str) -> None:
        self.model, distribution = model, population(model)
        self.calls: set[str] = set()
        self.named: set[str] = set()
        self.divides = False
        self.own: dict[str, tuple[int, int, Callable[..., Expr]]] = {
            "mean": (0, 0, lambda: mean(distribution)),
            "std": (0, 0, lambda: sqrt(variance(distribution))),
            "quantile": (1, 1, lambda p: quantile(distribution, p)),
            "cdf": (1, 1, lambda x: tail(odds_below(distribution, x))),
            "sf": (1, 1, lambda x: tail(-odds_below(distribution, x))),
        }
        columns = {name: name for name in model.covariates}
        super().__init__(text, columns, functions={**FUNCTIONS, **self.own})

    def formula(self, syntax: Syntax) -> Expr:
        if syntax.kind != "call" or syntax.text not in self.own:
            formula = super().formula(syntax)
            self.divides |= _is_division(formula)
            return keeping_digits(formula)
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
        self.calls.add(name)
        return formula

    def name(self, syntax: Syntax) -> Expr:
        text = syntax.text
        if text in self.model.names:
            self.named.add(text)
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
