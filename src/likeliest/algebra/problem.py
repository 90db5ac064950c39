"""A model in SymPy's symbols: its unknowns, its columns and one row's log-likelihood."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

import sympy as sp

from ..errors import ModelError
from ..expression import Expr, column, tree
from ..families import Distribution, Family
from ..families.noise import FIRST_ROW, GaussianNoise, Previous, previous
from ..model import Model, Parameter
from ..model.binding import DEFAULT_RESPONSE, bind, response_names
from ..model.custom import Custom
from ..model.leaves import Matches, Part, is_factor
from ..model.wrappers import Mixture, Truncated, ZeroInflated, layers
from ..special.complex import real_and_imaginary
from .forms import shortest, with_fewer_logs, without_unit_circles
from .functions import Equal, Formula, Less, blended
from .laws import Textbook, X, variable_for
from .translate import bounded, translate

#: A tail of a count is written as a sum of masses up to this many.
_MOST_MASSES = 6
#: Stands for the row's number in `Column.shown`.
INDEX = sp.Dummy("i", integer=True)


@dataclass(frozen=True)
class Column:
    source: Expr
    shown: Formula
    #: False for a covariate.
    is_random: bool


def model_without_data(
    text: str, design: list[str], levels: Mapping[str, tuple[str, ...]] | None = None
) -> Model:
    if not isinstance(text, str):
        raise ModelError(f'A model is text, such as "weibull", not {type(text).__name__}.')
    default = DEFAULT_RESPONSE
    while default in design:
        default = "y" if default == DEFAULT_RESPONSE else default + "_"
    responses = response_names(text)
    columns = {name: name for name in [*responses, *design]}
    model = bind(text, columns, default)
    if model.noise and model.noise.is_complex and len(responses) < 2:
        model = bind(text, columns, default, (*responses, default))
    return replace(model, levels=levels or {})


class Problem:
    def __init__(self, model: Model, known: Collection[str]) -> None:
        self.model = model
        self.parameters = {self._symbol(each): each for each in model.parameters}
        self.columns: dict[Formula, Column] = {}
        self.leaves = {each.leaf: symbol for symbol, each in self.parameters.items()}
        #: For the column of each factor, an indicator of each level.
        self.levels = {
            name: [self._indicator(name, label) for label in labels]
            for name, labels in model.levels.items()
        }
        #: The levels that are held at 0.
        self.references = model.reference_levels(known)
        self.unknowns = [
            each for each in self.parameters if each.name not in (*known, *self.references)
        ]
        self.leaves |= {leaf: self._factor(leaf) for leaf in filter(is_factor, model.leaves)}
        #: Each family's formulas, and the values of their arguments in this model.
        self.books: dict[Distribution, Textbook] = {}
        self.arguments: dict[Formula, Formula] = {}

        response, distribution = model.response, model.distribution
        self.x = variable_for(distribution, "x")
        if model.noise and model.noise.is_complex:
            self.responses = [self._column(x, True) for x in real_and_imaginary(response.recorded)]
        else:
            self.responses = [self._column(response.recorded, True, self.x)]
        for layer in layers(distribution):
            if isinstance(layer, Family) and not model.noise:
                book = self.books[layer] = Textbook.of(type(layer))
                values = (self.read(value) for value in layer.values)
                self.arguments |= zip(book.arguments, values, strict=True)

        if model.noise:
            self.row = self._noise(model.noise)
        else:
            #: The log-density in the families' own arguments.
            self.law = self._log_pdf(distribution, self.x)
            self.log_pdf = with_fewer_logs(self.bound(self.law))
            self.row = self._censored() if response.kind != "exact" else self.log_pdf

    def _indicator(self, name: str, label: str) -> Formula:
        symbol = sp.Dummy("level", nonnegative=True)
        return self._column(column(Matches(name, label)), False, symbol)

    def _factor(self, leaf: Expr) -> Formula:
        own = (symbol for symbol, each in self.parameters.items() if each.leaf is leaf)
        pairs = zip(own, self.levels[leaf.value.column], strict=True)
        return sp.Add(*(x * here for x, here in pairs if x.name not in self.references))

    def _symbol(self, parameter: Parameter) -> Formula:
        """Positive if its bounds say so, or if an argument such as sqrt(v) or 1/m needs that."""
        size = sp.Dummy(positive=True)

        def needs_it(value: Expr) -> bool:
            plus, minus = (translate(value, {parameter.leaf: each}) for each in (size, -size))
            return bool(plus.is_positive and minus.is_positive is False)

        arguments = self.model.distribution.arguments
        alone = (a for a in arguments if a.domain.low >= 0 and a.value.inputs == {parameter.leaf})
        positive = parameter.low >= 0 or any(needs_it(each.value) for each in alone)
        return sp.Symbol(parameter.name, real=True, positive=positive or None)

    def _column(self, source: Expr, is_random: bool, symbol: Formula | None = None) -> Formula:
        """A symbol for a column, or for a formula of columns."""
        symbol = sp.Dummy("column", real=True) if symbol is None else symbol
        cells = {each: _cell(each.value) for each in source.inputs if each.per_row}
        self.columns[symbol] = Column(source, blended(translate(source, cells)), is_random)
        self.leaves[source] = symbol
        return symbol

    def read(self, expr: Expr) -> Formula:
        """A formula that the user wrote."""
        for leaf in tree.walk([expr], skip=self.leaves):
            if leaf.op is tree.COLUMN:
                self._column(leaf, False)
        return blended(translate(expr, self.leaves))

    def bound(self, formula: Formula) -> Formula:
        """With the model's own expressions for the families' arguments."""
        floats = {symbol: bounded(value) for symbol, value in self.arguments.items()}
        powers = (each for each in formula.atoms(sp.Pow) if not each.exp.is_number)
        risky = [*powers, *formula.atoms(sp.exp, sp.loggamma, sp.gamma)]
        opened = formula.xreplace(self.arguments | {x: x.xreplace(floats) for x in risky})
        return opened.replace(sp.log, lambda u: shortest(sp.expand_log(sp.log(u)), sp.log(u)))

    def _noise(self, noise: GaussianNoise) -> Formula:
        if noise.is_series:
            self.before = self._column(previous(self.model.response.recorded), True)
            self.first = self._column(FIRST_ROW, False, sp.Dummy("first", nonnegative=True))
        # Numbers stay symbols until the formula is built, so that none is rounded.
        marks = [tree.symbol(("argument", k)) for k in range(1, len(noise.values))]
        self.leaves |= zip(marks, map(self.read, noise.values[1:]), strict=True)
        marked = type(noise)(noise.values[0], *marks)
        plain = noise if any(value.per_row for value in noise.values[1:]) else marked
        row = without_unit_circles(self.read(plain.log_pdf(self.model.response.recorded)))
        if not noise.is_series:
            return row
        first, later = (row.xreplace({self.first: k}) for k in (sp.S.One, sp.S.Zero))
        return self.first * first + (1 - self.first) * later

    def _log_pdf(self, distribution: Distribution, x: Formula) -> Formula:
        if isinstance(distribution, Custom):
            self.leaves[X] = self.x
            return self.read(distribution.log_pdf(X)).xreplace({self.x: x})
        if isinstance(distribution, Truncated):
            ends = self.read(distribution.lower), self.read(distribution.upper)
            return self._log_pdf(distribution.base, x) - self._log_within(distribution.base, *ends)
        if isinstance(distribution, ZeroInflated):
            base, p, zero = distribution.base, self.read(distribution.p_zero), Equal(x, 0)
            at_zero = sp.log(p + (1 - p) * self._pdf(base, sp.S.Zero))
            return zero * at_zero + (1 - zero) * (sp.log(1 - p) + self._log_pdf(base, x))
        if isinstance(distribution, Mixture):
            return sp.log(self._mixed(distribution, lambda part: self._pdf(part, x)))
        book = self.books[distribution]
        return book.log_pdf().xreplace({book.x: x})

    def _pdf(self, distribution: Distribution, x: Formula) -> Formula:
        """The density at any x."""
        self.leaves[X] = self.x
        inside = self.read(distribution.support.holds(X)).xreplace({self.x: x})
        return inside and inside * sp.exp(self._log_pdf(distribution, x))

    def _mixed(self, mixture: Mixture, each: Callable[[Distribution], Formula]) -> Formula:
        pairs = zip(mixture.weights, mixture.parts, strict=True)
        return sp.Add(*(self.read(weight) * each(part) for weight, part in pairs))

    def _log_within(self, distribution: Distribution, low: Formula, high: Formula) -> Formula:
        """log P(low <= X <= high)."""
        below = low - 1 if distribution.discrete else low
        if high == sp.oo:
            within = self._tail(distribution, below, upper=True)
        else:
            within = self._tail(distribution, high, False) - self._tail(distribution, below, False)
        return within.exp if isinstance(within, sp.exp) else sp.expand_log(sp.log(within))

    def _tail(self, distribution: Distribution, x: Formula, upper: bool) -> Formula:
        """P(X > x) or P(X <= x)."""

        def from_cdf(cdf: Formula) -> Formula:
            return 1 - cdf if upper else cdf

        low, high = self.read(distribution.extent.low), self.read(distribution.extent.high)
        steps = x - low
        if x == -sp.oo or (steps.is_negative if distribution.discrete else steps.is_nonpositive):
            return from_cdf(sp.S.Zero)
        if (x - high).is_nonnegative:
            return from_cdf(sp.S.One)
        if distribution.discrete and steps.is_Integer and steps < _MOST_MASSES:
            masses = (self._log_pdf(distribution, low + k) for k in range(steps + 1))
            return from_cdf(sp.Add(*map(sp.exp, masses)))
        if isinstance(distribution, Mixture):
            return self._mixed(distribution, lambda part: self._tail(part, x, upper))
        if isinstance(distribution, ZeroInflated):
            p = self.read(distribution.p_zero)
            return from_cdf(p + (1 - p) * self._tail(distribution.base, x, False))
        if isinstance(distribution, Truncated):
            base, start = distribution.base, self.read(distribution.lower)
            end = self.read(distribution.upper)
            part = (x + int(base.discrete), end) if upper else (start, x)
            return sp.exp(self._log_within(base, *part) - self._log_within(base, start, end))
        if isinstance(distribution, Custom):
            arguments = (self.read(each.value) for each in distribution.arguments)
            return from_cdf(sp.Function("cdf", positive=True)(x, *arguments))
        book = self.books[distribution]
        return sp.exp(book.log_tail(upper).xreplace({book.x: x}))

    def _censored(self) -> Formula:
        response = self.model.response
        if response.flag is not None:
            flag = self._column(response.flag, True, sp.Dummy("flag", nonnegative=True))
            self.seen, self.limit = (1 - flag if response.censored_when else flag), self.x
        elif response.kind == "interval":
            assert response.limit is not None
            self.limit = self._column(
                response.limit, True, variable_for(self.model.distribution, "u")
            )
            self.seen = Equal(self.x, self.limit)
        else:
            assert response.limit is not None
            self.limit = self.read(response.limit)
            pair = (self.x, self.limit) if response.kind == "right" else (self.limit, self.x)
            self.seen = Less(*pair)
        ends = {"right": (self.limit, sp.oo), "left": (-sp.oo, self.limit)}
        window = ends.get(response.kind, (self.x, self.limit))
        self.log_censored = self.bound(self._log_within(self.model.distribution, *window))
        return self.seen * self.log_pdf + (1 - self.seen) * self.log_censored

    @property
    def random(self) -> list[Formula]:
        return [symbol for symbol, each in self.columns.items() if each.is_random]

    @property
    def is_series(self) -> bool:
        return bool(self.model.noise and self.model.noise.is_series)


def _cell(key: object, index: Formula = INDEX) -> Formula:
    """One row of a column, as the user sees it."""
    match key:
        case Previous(of):
            return _cell(of, index - 1)
        case Part(name, imaginary):
            return (sp.im if imaginary else sp.re)(sp.IndexedBase(sp.Symbol(name))[index])
        case Matches(name, label):
            return Equal(_cell(name, index), sp.Symbol(f'"{label}"', real=True))
    if key == FIRST_ROW.value:
        return Equal(index, 0)
    return sp.IndexedBase(sp.Symbol(key, real=True))[index]
