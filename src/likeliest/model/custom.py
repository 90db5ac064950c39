"""A density or a mass that the user writes."""

from collections.abc import Callable, Sequence
from typing import Self

from ..expression import Expr, Operand, column, equal, lift, substitute, walk, where
from ..families import Argument, Distribution, Domain, Irregularity, Sample, Start, Support
from .leaves import has_unknowns
from .wrappers import layers

#: Stands for the response in the formula.
VARIABLE = column(("variable",))


class Custom(Distribution):
    """Its arguments are its parameters, and the parts of its formula that hold covariates."""

    single_peak = False

    def __init__(
        self, formulas: Sequence[Expr], includes: tuple[bool, bool], discrete: bool
    ) -> None:
        self._formulas, self._includes, self.discrete = tuple(formulas), includes, discrete
        self.formula, low, high = formulas
        self._support = Support(low, high, *includes)

        def is_argument(expr: Expr) -> bool:
            by_row = expr.per_row and VARIABLE not in expr.inputs
            return by_row or (not expr.args and has_unknowns(expr))

        nodes = walk(formulas, lambda expr: () if is_argument(expr) else expr.args)
        self._values = list(filter(is_argument, nodes))
        self._arguments = [
            Argument(f"part {k}", x, Domain()) for k, x in enumerate(self._values, 1)
        ]

    @property
    def support(self) -> Support:
        return self._support

    @property
    def arguments(self) -> list[Argument]:
        return self._arguments

    def map(self, change: Callable[[Expr], Expr]) -> Self:
        changed = substitute(self._formulas, {value: change(value) for value in self._values})
        return type(self)(changed, self._includes, self.discrete)

    def log_pdf(self, x: Operand) -> Expr:
        return substitute([self.formula], {VARIABLE: lift(x)})[0]

    def irregularities(self) -> list[Irregularity]:
        found = []
        for end, inwards in ((self._support.low, 1), (self._support.high, -1)):
            parts = set(walk([end]))
            names = tuple(each.name for each in self.arguments if each.value in parts)
            if names and not self.discrete:
                step = inwards * where(equal(end, 0), 1, abs(end))
                fall = self.log_pdf(end + 1e-10 * step) - self.log_pdf(end + 1e-13 * step)
                reason = "the density does not fall to 0 at an end of the support that is unknown"
                found.append(Irregularity(fall < 1, names, reason))
        return found

    def starts(self, x: Expr, sample: Sample) -> list[Start]:
        return [{}]


def customs(distribution: Distribution) -> list[Custom]:
    """The written densities in it."""
    return [each for each in layers(distribution) if isinstance(each, Custom)]
