"""Syntax to formulas: which names are columns, which are parameters, and what functions mean."""

import math
import operator
from collections.abc import Callable, Collection, Mapping
from functools import reduce

from .. import expression as ex
from .. import special
from ..errors import ModelError, suggest
from ..expression import Expr, column, equal, number, symbol
from ..expression.parser import Syntax, as_typed, error_at
from ..families import FAMILIES
from ..special.complex import IMAGINARY_UNIT
from .leaves import Factor, Matches, Part, has_unknowns
from .spelling import difference, quotient, raised

#: By name: the fewest and the most arguments, and the formula.
Functions = Mapping[str, tuple[int, int, Callable[..., Expr]]]

_SPECIAL = (
    "log10 sin cos tan asin acos atan sinc sinh cosh tanh erf erfc expit logit loggamma normal_cdf"
)
FUNCTIONS: Functions = {
    **{
        name: (1, 1, getattr(ex, name)) for name in ("exp", "log", "log1p", "expm1", "sqrt", "sign")
    },
    **{name: (1, 1, getattr(special, name)) for name in _SPECIAL.split()},
    "abs": (1, 1, special.kink),
    "atan2": (2, 2, special.atan2),
    "min": (2, 100, lambda *args: reduce(ex.minimum, args)),
    "max": (2, 100, lambda *args: reduce(ex.maximum, args)),
    "where": (3, 3, ex.where),
}
_OPERATORS: dict[str, Callable[[Expr, Expr], Expr]] = {
    "+": operator.add, "-": difference, "*": operator.mul, "/": quotient,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "==": equal, "!=": lambda a, b: ~equal(a, b),
}  # fmt: skip


class Reader:
    """Reads the formulas of one text. `columns` maps a name as typed to the table's own."""

    def __init__(
        self,
        text: str,
        columns: Mapping[str, str],
        complex_columns: Collection[str] = (),
        functions: Functions = FUNCTIONS,
    ) -> None:
        self.text, self.columns, self.functions = text, columns, functions
        self.complex_columns = complex_columns

    def error(self, syntax: Syntax, complaint: str) -> ModelError:
        return error_at(self.text, syntax.at, complaint)

    def formula(self, syntax: Syntax) -> Expr:
        match syntax.kind:
            case "number" | "imaginary":
                if math.isinf(value := float(syntax.text)):
                    raise self.error(syntax, "This number is too large.")
                return number(value) * (IMAGINARY_UNIT if syntax.kind == "imaginary" else 1)
            case "name" | "quoted":
                return self.name(syntax)
            case "negate":
                return -self.formula(syntax.args[0])
            case "power":
                return raised(*map(self.formula, syntax.args))
            case "chain":
                result = self.formula(syntax.args[0])
                for sign, operand in zip(syntax.operators, syntax.args[1:], strict=True):
                    result = _OPERATORS[sign](result, self.formula(operand))
                return result
            case "compare":
                links = map(self._comparison, syntax.args, syntax.operators, syntax.args[1:])
                return reduce(operator.and_, links)
            case "call":
                return self._call(syntax)
            case "index":
                return self.indexed(syntax)
            case "text":
                advice = 'as in `state == "failed"`. A column\'s name goes in back-quotes'
                raise self.error(syntax, f"Text can only be compared with a column, {advice}.")
        raise self.error(syntax, "A list belongs only in a mixture's `weights`.")

    def data(self, syntax: Syntax) -> Expr:
        """A formula of columns and numbers."""
        self.check_labels(syntax)
        for name in syntax.names():
            if name.text not in ("pi", "inf"):
                self.column_name(name)
        formula = self.limit(syntax)
        if has_unknowns(formula):
            raise self.error(syntax, "This can hold only columns and numbers.")
        return formula

    def limit(self, syntax: Syntax) -> Expr:
        """A formula in which `inf` is infinity."""
        return ex.substitute([self.formula(syntax)], {symbol("inf"): ex.INFINITY})[0]

    def name(self, syntax: Syntax) -> Expr:
        if syntax.text == "pi" and syntax.kind == "name":
            if "pi" in self.columns:
                advice = "Put the column in back-quotes, or write the number as `acos(-1)`."
                raise self.error(syntax, f"`pi` is both a number and a column. {advice}")
            return number(math.pi)
        if syntax.text not in self.columns and syntax.kind == "name":
            return symbol(syntax.text)
        name = self.column_name(syntax)
        if name in self.complex_columns:
            return column(Part(name, False)) + IMAGINARY_UNIT * column(Part(name, True))
        return column(name)

    def column_name(self, syntax: Syntax) -> str:
        if syntax.kind not in ("name", "quoted"):
            raise self.error(syntax, "A column's name is needed here.")
        if syntax.text not in self.columns:
            hint = suggest(syntax.text, dict.fromkeys(self.columns.values()))
            raise self.error(syntax, f"The data has no column `{syntax.text}`.{hint}")
        return self.columns[syntax.text]

    def check_labels(self, syntax: Syntax) -> None:
        """Where no parameter can stand, an unknown name that equals a column lacks its quotes."""
        for left, sign, right in zip(syntax.args, syntax.operators, syntax.args[1:], strict=False):
            for own, label in ((left, right), (right, left)):
                is_unknown = label.kind == "name" and label.text not in (*self.columns, "pi", "inf")
                if sign in ("==", "!=") and own.text in self.columns and is_unknown:
                    example = f'{as_typed(own.text)} {sign} "{label.text}"'
                    raise self.error(
                        label,
                        f"The data has no column `{label.text}`. A label goes in quotes, as in "
                        f"`{example}`.",
                    )
        for part in (*syntax.args, *(value for _, value in syntax.keywords)):
            self.check_labels(part)

    def indexed(self, syntax: Syntax) -> Expr:
        if len(syntax.args) != 1:
            raise self.error(syntax, "A factor takes one column, as in `b[district]`.")
        return column(Factor(syntax.text, self.column_name(syntax.args[0])))

    def _comparison(self, left: Syntax, sign: str, right: Syntax) -> Expr:
        label, other = (left, right) if left.kind == "text" else (right, left)
        if label.kind != "text":
            return _OPERATORS[sign](self.formula(left), self.formula(right))
        if sign not in ("==", "!="):
            raise self.error(label, "Text can only be compared by `==` and `!=`.")
        matches = column(Matches(self.column_name(other), label.text))
        return _OPERATORS[sign](matches, ex.ONE)

    def _call(self, syntax: Syntax) -> Expr:
        name = syntax.text
        if name not in self.functions:
            hint = " It is a family." if name in FAMILIES else suggest(name, self.functions)
            raise self.error(syntax, f"There is no function `{name}`.{hint}")
        fewest, most, function = self.functions[name]
        if syntax.keywords or not fewest <= len(syntax.args) <= most:
            count = str(fewest) if fewest == most else f"{fewest} to {most}"
            plural = "" if most == 1 else "s"
            raise self.error(syntax, f"`{name}` takes {count} argument{plural}, without names.")
        return function(*map(self.formula, syntax.args))

    def arguments(self, call: Syntax, names: Collection[str]) -> dict[str, Syntax]:
        """Match a call's arguments to names, by position and then by keyword."""
        if len(call.args) > len(names):
            complaint = f"`{call.text}` takes only ({', '.join(names)})."
            raise self.error(call.args[len(names)], complaint)
        given = dict(zip(names, call.args, strict=False))
        for keyword, value in call.keywords:
            if keyword.text not in names:
                hint = suggest(keyword.text, names)
                raise self.error(keyword, f"`{call.text}` has no argument `{keyword.text}`.{hint}")
            if keyword.text in given:
                raise self.error(keyword, f"`{keyword.text}` is given twice.")
            given[keyword.text] = value
        return given
