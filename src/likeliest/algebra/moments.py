"""Expectations under the model. The model's own identities come first, and integrals last."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import combinations_with_replacement

import sympy as sp

from ..expression import symbol
from ..families.noise import GaussianNoise, previous
from .forms import neat, with_powers
from .functions import Formula
from .integrals import NoClosedForm, U, by_mellin, by_sympy
from .laws import Textbook
from .problem import Problem
from .terms import Terms, separate
from .translate import has_closed_form

_HIGHEST_MOMENT = 4


class Moments:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.x = problem, problem.x
        self.distribution = problem.model.distribution
        self.book: Textbook | None = problem.books.get(self.distribution)
        self._found: dict[Formula, Formula | None] = {sp.S.One: sp.S.One}
        self._family = cache(self._identities)

    def expect(self, row: Formula) -> Formula:
        """The expectation of a function of one row, given that row's covariates."""
        problem = self.problem
        if row.free_symbols.isdisjoint(problem.random):
            return row
        if problem.model.noise:
            return self._of_gaussian(row, problem.model.noise)
        if problem.model.response.kind != "exact":
            return self._of_censored(row)
        terms = separate(row, [self.x], phases=problem.parameters)
        moments = {statistic: self._moment(statistic) for statistic in terms}
        if None not in moments.values():
            return sp.Add(*(moments[statistic] * each for statistic, each in terms.items()))
        return self._integral(row)

    def _moment(self, statistic: Formula) -> Formula | None:
        if statistic not in self._found:
            found = self._from_identities(statistic)
            self._found[statistic] = self._declared(statistic) if found is None else found
        return self._found[statistic]

    def _identities(self) -> dict[Formula, Callable[[Formula], Formula]]:
        """For each statistic T of log p = Σ η·T + a, the map from E[f] to E[f·T].

        Differentiating E[f] by an argument gives E[f·score], which is linear in the E[f·T].
        """
        problem = self.problem
        law = separate(problem.law, [self.x], phases=problem.arguments)
        held = {symbol for each in (*law, *self._extent) for symbol in each.free_symbols}
        for book in problem.books.values():
            ends = book.family.support.low.inputs | book.family.support.high.inputs
            held |= {book.read(each) for each in ends}
        arguments = [
            each
            for each in (*problem.arguments, *problem.parameters)
            if each not in held and not each.is_integer and problem.law.has(each)
        ]
        base = law.pop(sp.S.One, sp.S.Zero)
        natural = {t: eta for t, eta in law.items() if eta.has(*arguments) and neat(eta) != 0}
        if not 0 < len(natural) <= len(arguments):
            return {}
        slopes = sp.Matrix([[neat(eta.diff(a)) for eta in natural.values()] for a in arguments])
        _, used = slopes.T.rref(simplify=sp.cancel)
        if len(used) < len(natural):
            return {}
        inverse = slopes[list(used), :].inv().applyfunc(neat)

        def times(k: int, moment: Formula) -> Formula:
            changes = (moment.diff(arguments[j]) - base.diff(arguments[j]) * moment for j in used)
            return neat(inverse.row(k).dot(list(changes)))

        return {statistic: partial(times, k) for k, statistic in enumerate(natural)}

    def _from_identities(self, statistic: Formula) -> Formula | None:
        family = self._family()
        for order in range(1, _HIGHEST_MOMENT + 1):
            for factors in combinations_with_replacement(family, order):
                terms = separate(self.problem.bound(sp.Mul(*factors)), [self.x])
                if list(terms) == [statistic]:
                    moment = sp.S.One
                    for each in factors:
                        moment = family[each](moment)
                    return self.problem.bound(moment) / terms[statistic]
        return None

    def _declared(self, statistic: Formula) -> Formula | None:
        if not self.book or statistic not in (self.x, self.x**2):
            return None
        declared = [self.book.family.mean(), self.book.family.variance()][: 1 + statistic.is_Pow]
        if not all(each is not None and has_closed_form(each) for each in declared):
            return None
        mean, *variance = (self.book.read(each) for each in declared if each is not None)
        moment = self.problem.bound(mean**2 + variance[0] if variance else mean)
        return None if moment.has(sp.nan) else moment

    def _of_gaussian(self, row: Formula, noise: GaussianNoise) -> Formula:
        """The row is a polynomial in independent standard normals."""
        problem = self.problem
        innovations = map(problem.read, noise.innovations(problem.model.response.recorded))
        normals = [sp.Dummy(real=True) for _ in problem.random]
        for x, innovation, z in zip(problem.responses, innovations, normals, strict=False):
            row = row.xreplace({x: (z - innovation.xreplace({x: 0})) / innovation.diff(x)})
        if noise.is_series:
            variance = noise.variance()
            assert variance is not None
            spread = sp.sqrt(problem.read(previous(variance)))
            row = row.xreplace(
                {problem.before: problem.read(noise.means()[1]) + spread * normals[1]}
            )

        def moment(powers: Formula) -> Formula:
            orders = [sp.degree(powers, z) for z in normals]
            return sp.Mul(*(0 if k % 2 else sp.factorial2(k - 1) for k in orders))

        return sp.Add(*(moment(t) * each for t, each in separate(row, normals).items()))

    def _of_censored(self, row: Formula) -> Formula:
        problem, kind = self.problem, self.problem.model.response.kind
        if problem.limit.has(*problem.random) or self.distribution.discrete:
            raise NoClosedForm
        censored, seen = (row.xreplace({problem.seen: sp.Integer(k)}) for k in (0, 1))
        low, high = self._extent
        ends = (low, problem.limit) if kind == "right" else (problem.limit, high)
        rest = self._direct(seen, *ends)
        return censored * sp.exp(problem.log_censored) + rest

    @property
    def _density(self) -> Formula:
        logs = self.problem.log_pdf.replace(sp.loggamma, lambda a: sp.log(sp.gamma(a)))
        return with_powers(sp.Mul(*map(sp.exp, sp.Add.make_args(logs))))

    @property
    def _extent(self) -> tuple[Formula, Formula]:
        extent = self.distribution.extent
        return self.problem.read(extent.low), self.problem.read(extent.high)

    def _integral(self, row: Formula) -> Formula:
        if self.distribution.discrete:
            raise NoClosedForm
        for pieces in self._changes_of_variable():
            parts = [by_mellin(self._changed(row, *piece)) for piece in pieces]
            if None not in parts:
                return sp.Add(*parts)
        return self._direct(row, *self._extent)

    def _direct(self, row: Formula, low: Formula, high: Formula) -> Formula:
        return by_sympy(separate(row * self._density, [self.x]), self.x, low, high)

    def _changed(self, row: Formula, x: Formula, density: Formula) -> Terms:
        """The integrand over u > 0, where x and its density are formulas in u."""
        changed = sp.powdenest(sp.expand_log(row.xreplace({self.x: x})))
        integrand = (changed * density).replace(sp.Pow, lambda base, k: sp.together(base) ** k)
        return separate(integrand, [U])

    def _changes_of_variable(self) -> Iterator[list[tuple[Formula, Formula]]]:
        if pieces := self._halves():
            yield pieces
        # Minus the log of either tail is a standard exponential. The odds come last.
        for tail, upper in ((sp.exp(-U), True), (sp.exp(-U), False), (1 / (1 + U), True)):
            if (x := self.quantile(tail, upper)) is not None:
                yield [(x, -tail.diff(U))]

    def quantile(self, tail: Formula, upper: bool) -> Formula | None:
        """The value with this much probability above it, or below it."""
        if not self.book:
            return None
        p, q = symbol(("p",)), symbol(("q",))
        formula = self.book.family.quantile(p, q)
        if not has_closed_form(formula):
            return None
        hazard = sp.Dummy(positive=True)
        tails = (1 - sp.exp(-hazard), sp.exp(-hazard))[:: 1 if upper else -1]
        plain = self.book.read(formula, dict(zip((p, q), tails, strict=True)))
        x = self.problem.bound(plain).xreplace({hazard: -sp.log(tail)})
        return x.replace(sp.log, lambda inner: sp.log(sp.cancel(inner)))

    def _halves(self) -> list[tuple[Formula, Formula]]:
        """Each side of the location, in units of the scale, for a family that has both."""
        roles = {each.domain.role: each.value for each in self.distribution.arguments}
        if not (self.book and {"location", "scale"} <= roles.keys()):
            return []
        if self._extent != (-sp.oo, sp.oo):
            return []
        centre, scale = (self.problem.read(roles[role]) for role in ("location", "scale"))
        sides = (centre + side * scale * U for side in (1, -1))
        return [(x, self._density.xreplace({self.x: x}) * scale) for x in sides]
