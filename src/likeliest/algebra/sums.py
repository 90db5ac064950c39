"""Sums over the rows, each held as a plain symbol so that equations in them can be solved."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count, product

import sympy as sp

from .forms import size
from .functions import Extreme, Formula, N
from .problem import INDEX, Problem
from .terms import Terms, separate


@dataclass(frozen=True)
class Statistic:
    term: Formula
    #: The first and the last row. Only a series treats its rows differently.
    rows: tuple[Formula, Formula] = (sp.S.Zero, N - 1)
    #: In place of a sum.
    extreme: type[Extreme] | None = None


#: No result is larger, since printing it would take longer than finding it.
LARGEST_SHOWN = 4000


class Sums:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.statistics: dict[Formula, Statistic] = {}
        self._symbols: dict[Statistic, Formula] = {}

    def total(self, row: Formula, fully: bool = True, phases: Collection[Formula] = ()) -> Formula:
        """Σ row, with everything that does not depend on the row moved outside."""
        problem, start, end = self.problem, sp.S.Zero, N - 1
        stretches = {(start, end): row}
        if problem.is_series:
            first, later = (row.xreplace({problem.first: k}) for k in (sp.S.One, sp.S.Zero))
            stretches = {(start, start): first, (start + 1, end): later}
        totals = []
        for rows, each in stretches.items():
            for level, part in self._by_level(each):
                terms = separate(part, problem.columns, fully, phases)
                totals.append(self._total({level * x: size for x, size in terms.items()}, rows))
        return sp.Add(*totals)

    def _by_level(self, row: Formula) -> Iterator[tuple[Formula, Formula]]:
        """The indicator of each combination of the factors' levels, and the row's formula there."""
        factors = [each for each in self.problem.levels.values() if row.has(*each)]
        for cell in product(*factors):
            marks = {x: sp.Integer(x in cell) for each in factors for x in each}
            yield sp.Mul(*cell), row.xreplace(marks)

    def _total(self, terms: Terms, rows: tuple[Formula, Formula]) -> Formula:
        def total(term: Formula) -> Formula:
            return rows[1] - rows[0] + 1 if term == 1 else self.symbol(Statistic(term, rows))

        return sp.Add(*(coefficient * total(term) for term, coefficient in terms.items()))

    def symbol(self, statistic: Statistic) -> Formula:
        if statistic not in self._symbols:
            positive = statistic.term.is_nonnegative or None  # all but certainly not 0
            symbol = sp.Dummy(f"S{len(self._symbols):03}", real=True, positive=positive)
            self.statistics[symbol] = statistic
            self._symbols[statistic] = symbol
        return self._symbols[statistic]

    def within(self, formula: Formula) -> list[Formula]:
        return sorted(formula.free_symbols & self.statistics.keys(), key=str)

    def inputs(self, formula: Formula) -> set[Formula]:
        """The parameters and columns that a formula depends on, inside its sums too."""
        return formula.free_symbols - self.statistics.keys() | self.trapped(formula)

    def trapped(self, formula: Formula) -> set[Formula]:
        """Those inside its sums."""
        return {x for each in self.within(formula) for x in self.inputs(self.statistics[each].term)}

    def size(self, formula: Formula) -> int:
        """Its nodes when it is shown."""
        sums = self.statistics
        return size(formula, lambda x: 1 + self.size(sums[x].term) if x in sums else 1)

    def of_response(self, formulas: Iterable[Formula]) -> list[Formula]:
        """The sums that are random."""
        found = dict.fromkeys(each for formula in formulas for each in self.within(formula))
        return [each for each in found if not self.inputs(each).isdisjoint(self.problem.random)]

    def substitute(self, formula: Formula, values: Mapping[Formula, Formula]) -> Formula:
        changed = dict(values)
        for symbol in self.within(formula):
            if not self.inputs(symbol).isdisjoint(values):
                statistic = self.statistics[symbol]
                term = self.substitute(statistic.term, values)
                changed[symbol] = self._total(
                    separate(term, self.problem.columns, False), statistic.rows
                )
        return formula.xreplace(changed)

    def shown(self, formula: Formula, depth: int = 0) -> Formula:
        """With `Sum`s over `Indexed` data."""
        model = self.problem.model
        letters = (f"{letter}{k or ''}" for k in count() for letter in "ijk")
        free = (name for name in letters if name not in model.names + model.columns)
        index = sp.Symbol([next(free) for _ in range(depth + 1)][-1], integer=True)
        written = {}
        for symbol in self.within(formula):
            statistic = self.statistics[symbol]
            term = self.shown(statistic.term, depth + 1).xreplace({INDEX: index})
            if statistic.extreme:
                written[symbol] = statistic.extreme(term, index, N)
            elif statistic.rows[1] == 0:
                written[symbol] = term.xreplace({index: sp.S.Zero})
            else:
                written[symbol] = sp.Sum(term, (index, *statistic.rows))
        cells = {symbol: each.shown for symbol, each in self.problem.columns.items()}
        return formula.xreplace(written | cells)
