"""The columns that formulas use. A plain one is named by a string; derived ones by these."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from ..expression import Expr, column
from ..expression.tree import COLUMN
from ..families.noise import Previous


@dataclass(frozen=True)
class Matches:
    """1 where a column holds this label, else 0."""

    column: str
    label: str


@dataclass(frozen=True)
class Part:
    """The real or the imaginary part of a complex column."""

    column: str
    imaginary: bool


@dataclass(frozen=True)
class Codes:
    """The position of each row's label among a column's levels."""

    column: str


@dataclass(frozen=True)
class Factor:
    """`name[column]`: in each row, the parameter of that row's level."""

    name: str
    column: str

    def parameter(self, level: str) -> str:
        return f"{self.name}[{level}]"


@dataclass(frozen=True)
class Predictor:
    """The value in each row of one of a model's linear predictors."""

    index: int


WEIGHT = column(("weight",))


def unshifted(key: Hashable) -> Hashable:
    return key.of if isinstance(key, Previous) else key


def is_factor(leaf: Expr) -> bool:
    return leaf.per_row and isinstance(unshifted(leaf.value), Factor)


def is_unknown(leaf: Expr) -> bool:
    """Whether an input stands for one parameter, or for a factor's."""
    return is_factor(leaf) if leaf.per_row else isinstance(leaf.value, str)


def has_unknowns(expr: Expr) -> bool:
    return any(map(is_unknown, expr.inputs))


def moves(expr: Expr) -> bool:
    """Whether parameters change it, directly or through a predictor."""
    return any(is_unknown(x) or isinstance(unshifted(x.value), Predictor) for x in expr.inputs)


def source(leaf: Expr) -> str | None:
    """The column of the table that an input comes from."""
    key = unshifted(leaf.value) if leaf.per_row else None
    return key if isinstance(key, str) else getattr(key, "column", None)


def sources(nodes: Iterable[Expr]) -> tuple[str, ...]:
    """The table's columns behind these nodes."""
    names = (source(each) for each in nodes if each.op is COLUMN)
    return tuple(dict.fromkeys(name for name in names if name is not None))
