"""Sum the few products that a row's derivatives are made of, and combine them once afterwards.

A Weibull's value, score and Hessian all follow from the sums of y, e, ye and y²e.
"""

from collections import Counter
from collections.abc import Callable, Sequence

from ..expression import ONE, ZERO, Expr, add_up, log1p, product, terms, walk
from ..expression.elementary import LOG, POWER
from ..expression.tree import ADD, MULTIPLY, NEGATE, SUBTRACT, number
from ..model.leaves import has_unknowns

#: Each monomial, with a coefficient that all rows share.
Polynomial = dict[Expr, Expr]
_MOST_MONOMIALS = 40


def summed_jet(jet: Sequence[Expr], total: Callable[[Expr], Expr]) -> list[Expr]:
    """The sum of each of the formulas, by way of their monomials if that takes less work."""
    expand = _Expansion(jet[0])
    choices = [[expand(jet[0]), *({each: ONE} for each in jet[1:])]]
    if len(jet) < _MOST_MONOMIALS:
        choices.append([expand(each) for each in jet])
    return [
        add_up(coefficient * total(monomial) for monomial, coefficient in each.items())
        for each in min(choices, key=_work)
    ]


def _work(polynomials: Sequence[Polynomial]) -> int:
    """Operations for each row. A sum of logarithms is only a product, in the kernel."""
    monomials = {each for polynomial in polynomials for each in polynomial if each.per_row}
    roots = [each.args[0] if _is_log(each) else each for each in monomials]
    nodes = walk(roots, lambda expr: expr.args if expr.per_row else ())
    return 3 * len(monomials) + sum(30 if _is_log(each) else each.per_row for each in nodes)


def _is_log(expr: Expr) -> bool:
    return expr.per_row and expr.op in (LOG, log1p)


def _is_signed_log(expr: Expr) -> bool:
    return _is_log(expr) or _is_log(-expr)


class _Expansion:
    def __init__(self, value: Expr) -> None:
        # The density's own differences stay whole: they may be small between large numbers.
        self._whole = set(walk(terms(value)))
        self._known: dict[Expr, Polynomial] = {}
        self._factors: dict[Expr, Counter[Expr]] = {ONE: Counter()}
        self._by_factors: dict[frozenset[tuple[Expr, int]], Expr] = {}

    def __call__(self, root: Expr) -> Polynomial:
        for expr in walk([root], self._parts, self._known):
            expanded = self._expanded(expr, [self._known[part] for part in self._parts(expr)])
            self._known[expr] = expanded if len(expanded) <= _MOST_MONOMIALS else {expr: ONE}
        return self._known[root]

    def _parts(self, expr: Expr) -> Sequence[Expr]:
        if not expr.per_row:
            return ()
        if expr.op is ADD or expr.op is SUBTRACT:
            has_data = any(each.per_row and not has_unknowns(each) for each in expr.args)
            return () if has_data or expr in self._whole else expr.args
        if expr.op is POWER:
            return expr.args[:1] * 2 if expr.args[1] is number(2) else ()
        if expr.op.body and not _is_log(expr) and any(map(_is_signed_log, terms(expr.body))):
            return (expr.body,)
        return expr.args if expr.op is MULTIPLY or expr.op is NEGATE else ()

    def _expanded(self, expr: Expr, parts: list[Polynomial]) -> Polynomial:
        if not parts:
            return {expr: ONE} if expr.per_row else {ONE: expr}
        *others, last = parts
        if expr.op is MULTIPLY or expr.op is POWER:
            pairs = [
                (self._times(a, b), p * q) for a, p in others[0].items() for b, q in last.items()
            ]
        else:
            sign = -ONE if expr.op is SUBTRACT or expr.op is NEGATE else ONE
            pairs = [pair for each in others for pair in each.items()]
            pairs += [(monomial, sign * coefficient) for monomial, coefficient in last.items()]
        result: Polynomial = {}
        for monomial, coefficient in pairs:
            result[monomial] = result.get(monomial, ZERO) + coefficient
        return result

    def _times(self, a: Expr, b: Expr) -> Expr:
        """One node for a product, in whatever order its factors come."""
        if a is ONE or b is ONE:
            return a * b
        factors = self._factors.get(a, Counter([a])) + self._factors.get(b, Counter([b]))
        monomial = self._by_factors.setdefault(frozenset(factors.items()), product(a, b))
        self._factors[monomial] = factors
        return monomial
