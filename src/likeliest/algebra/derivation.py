"""`derive` and its result."""

import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import sympy as sp

from ..data import as_table
from ..errors import ModelError, listing, suggest
from ..formatting import printable
from ..inference.truth import names_in
from ..model import Model
from ..model.binding import statement
from ..model.leaves import Factor
from .functions import Formula, N
from .printing import escape_latex
from .problem import model_without_data
from .steps import Equation, Step, Story
from .working import Working

MOST_UNKNOWNS = 12


@dataclass(frozen=True, repr=False)
class Derivation:
    """SymPy formulas by parameter, with None for whatever was not settled."""

    model: str
    loglik: Formula
    score: Mapping[str, Formula]
    mle: Mapping[str, Formula | None]
    #: Of the whole sample, in the order of `score`.
    information: sp.ImmutableMatrix | None
    crlb: Mapping[str, Formula | None]
    bias: Mapping[str, Formula | None]
    #: "exact" or "first order".
    bias_order: Mapping[str, str | None]
    efficient: Mapping[str, bool | None]
    sufficient: tuple[Formula, ...] | None
    regular: bool | None
    steps: tuple[Step, ...]

    def __repr__(self) -> str:
        def line(each: str | Equation) -> str:
            if isinstance(each, Equation):
                return textwrap.indent(each.text(), " " * 7)
            return textwrap.indent(textwrap.fill(printable(each), 85), " " * 3)

        return self._told(printable(self.model), "{}. {}", line, "\n")

    def latex(self) -> str:
        """For the body of a document. It needs `amsmath`."""

        def line(each: str | Equation) -> str:
            if isinstance(each, Equation):
                return rf"\[ {each.latex()} \]"
            return re.sub("`([^`]*)`", r"\\texttt{\1}", escape_latex(each))

        title = rf"\noindent\texttt{{{escape_latex(self.model)}}}"
        return self._told(title, r"\paragraph{{{}. {}}}", line, "\n")

    def _repr_markdown_(self) -> str:
        def escaped(text: str) -> str:
            return re.sub(r"[^\w .,:;/'-]|_", lambda mark: f"&#{ord(mark[0])};", printable(text))

        def line(each: str | Equation) -> str:
            if isinstance(each, Equation):
                return f"$${each.latex()}$$"
            return re.sub("&#96;(.*?)&#96;", r"<code>\1</code>", escaped(each))

        return self._told(f"<code>{escaped(self.model)}</code>", "**{}. {}**", line, "\n\n")

    def _repr_latex_(self) -> str:
        return self.latex()

    def _told(self, title: str, heading: str, line: Callable[[Any], str], gap: str) -> str:
        steps = (
            gap.join([heading.format(k, step.title), *map(line, step.lines)])
            for k, step in enumerate(self.steps, 1)
        )
        return "\n\n".join([title, *steps])

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON, with each formula as SymPy prints it."""

        def plain(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {name: plain(each) for name, each in value.items()}
            if isinstance(value, tuple | list | sp.MatrixBase):
                return [*map(plain, value.tolist() if isinstance(value, sp.MatrixBase) else value)]
            return str(value) if isinstance(value, sp.Basic) else value

        return {name: plain(value) for name, value in vars(self).items() if name != "steps"}


def derive(model: str, known: Iterable[str] = (), design: Iterable[str] = ()) -> Derivation:
    """The algebra of a model, as a textbook would work it.

    `known` names the parameters that are not estimated, and `design` the covariates. With
    factors, it is a dict that gives their levels: `{"t": None, "site": ["north", "south"]}`.
    """
    labels = design if isinstance(design, Mapping) else {}
    known, design = [*names_in(known, "known")], [*names_in(design, "design")]
    factors = model_without_data(model, design).factors
    levels = {each.column: _levels(each, labels.get(each.column)) for each in factors}
    bound = model_without_data(model, design, levels)
    _check(bound, known, design)
    working = Working(bound, known)
    shown, unknowns = working.sums.shown, working.unknowns

    def by_name(formulas: Mapping[Formula, Formula]) -> dict[str, Formula | None]:
        return {u.name: shown(formulas[u]) if u in formulas else None for u in unknowns}

    variances = () if working.bound is None else working.bound.diagonal()
    orders = dict.fromkeys(working.bias, "first order") | dict.fromkeys(working.exact_bias, "exact")
    information, sufficient = working.information, working.sufficient
    return Derivation(
        model=model,
        loglik=shown(working.loglik),
        score=by_name(working.score),
        mle=by_name(working.estimates.closed),
        information=None if information is None else shown(information).as_immutable(),
        crlb=by_name(dict(zip(unknowns, variances, strict=False))),
        bias=by_name(working.bias),
        bias_order={each.name: orders.get(each) for each in unknowns},
        efficient={each.name: working.efficient[each] for each in unknowns},
        sufficient=None if sufficient is None else tuple(map(shown, sufficient)),
        regular=working.regularity.holds,
        steps=Story(working).steps(),
    )


def _levels(factor: Factor, labels: Any) -> tuple[str, ...]:
    name, column = factor.name, factor.column
    found = () if labels is None else tuple(as_table({column: labels}).levels(column)[0])
    if not found:
        raise ModelError(
            f"`derive` has no data from which to read the levels of `{name}[{column}]`. List them, "
            f'as in design={{"{column}": ["a", "b"]}}, or write out a term for each, as in '
            f'`{name}1*({column} == "a")`.'
        )
    return found


def _check(model: Model, known: list[str], design: list[str]) -> None:
    if model.factors and model.noise and model.noise.is_series:
        raise ModelError("`derive` takes no factors in a series. `crlb` treats them numerically.")
    if N.name in model.names + model.columns:
        raise ModelError("In a derivation `N` is the sample size. Give yours another name.")
    for name in known:
        model.position(name, "`known`")
    for name in design:
        if name not in model.columns:
            hint = suggest(name, (each.text for each in statement(model.text).distribution.names()))
            raise ModelError(f"`design` names `{name}`, which the model does not use.{hint}")
    if clashes := [name for name in model.names if name in model.columns]:
        raise ModelError(f"{listing(clashes)} names both a column and a parameter. Rename one.")
    unknowns = {*model.names} - {*known, *model.reference_levels(known)}
    if not unknowns:
        raise ModelError("The model has no unknown parameter, so there is nothing to derive.")
    if len(unknowns) > MOST_UNKNOWNS:
        raise ModelError(
            f"The model has {len(unknowns)} unknowns, and `derive` takes up to {MOST_UNKNOWNS}. "
            "`fit` and `crlb` treat it numerically."
        )
