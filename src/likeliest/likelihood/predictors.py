"""Linear predictors: the sums of coefficients times data that a model's arguments hold."""

from dataclasses import dataclass, replace

from ..expression import ONE, Expr, add_up, column, factors, substitute, symbol, terms, walk
from ..expression.tree import ADD, SUBTRACT
from ..families.noise import Previous, previous
from ..model import Model
from ..model.leaves import Codes, Predictor, has_unknowns, is_factor, is_unknown
from ..special.complex import IMAGINARY_UNIT


@dataclass(frozen=True)
class Term:
    #: A parameter's symbol, or a factor's column.
    leaf: Expr
    multiplier: Expr
    codes: Expr | None

    def shifted(self) -> "Term":
        """The same term, one row earlier."""
        codes = None if self.codes is None else previous(self.codes)
        return Term(self.leaf, previous(self.multiplier), codes)


def as_term(part: Expr) -> Term | None:
    multiplier, leaf = factors(part, lambda factor: not has_unknowns(factor))
    if leaf not in leaf.inputs or not is_unknown(leaf) or IMAGINARY_UNIT in multiplier.inputs:
        return None
    return Term(leaf, multiplier, column(Codes(leaf.value.column)) if is_factor(leaf) else None)


class Predictors:
    """A model's linear predictors, and the model with a placeholder for each."""

    def __init__(self, model: Model) -> None:
        self.terms: dict[Expr, list[Term]] = {}
        self._replacements: dict[Expr, Expr] = {}
        walk([each.value for each in model.distribution.arguments], self._visit)
        self.model = self._rewritten(model, {})
        #: With one scalar parameter in place of each predictor, for starts and checks.
        self.scalar_model = self._rewritten(
            model, {each: self.stand_in(each) for each in self.terms}
        )

    @staticmethod
    def stand_in(placeholder: Expr) -> Expr:
        return symbol(f"`{placeholder.value.index}")  # no name in a model has a back-quote

    def terms_of(self, placeholder: Expr) -> list[Term]:
        if isinstance(placeholder.value, Previous):
            return [term.shifted() for term in self.terms[column(placeholder.value.of)]]
        return self.terms[placeholder]

    def _visit(self, expr: Expr) -> list[Expr]:
        """Note a predictor at this node, if there is one, and return what else to look into."""
        if not is_factor(expr) and expr.op is not ADD and expr.op is not SUBTRACT:
            return list(expr.args)
        parts = {part: as_term(part) for part in terms(expr)}
        linear = [term for part in terms(expr) if (term := parts[part])]
        others = [part for part in terms(expr) if not parts[part]]
        varies = any(term.multiplier.per_row for term in linear) and len(linear) > 1
        if not varies and all(term.codes is None for term in linear):
            return list(parts)
        placeholder = column(Predictor(len(self.terms)))
        self.terms[placeholder] = linear
        self._replacements[expr] = placeholder + add_up(others)
        return others

    def _rewritten(self, model: Model, stand_ins: dict[Expr, Expr]) -> Model:
        def change(value: Expr) -> Expr:
            while (changed := substitute([value], self._replacements)[0]) is not value:
                value = changed
            return substitute([value], stand_ins)[0]

        return replace(model, distribution=model.distribution.map(change))

    def base_term(self, placeholder: Expr) -> Term:
        """The term that sets a predictor's level: an intercept, else a factor, else the first."""
        return min(
            self.terms[placeholder],
            key=lambda term: (term.multiplier is not ONE, term.codes is not None),
        )
