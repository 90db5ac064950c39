"""Starting values for the parameters, from a family's guesses at its arguments."""

import math
from collections.abc import Sequence

from ..expression import (
    INFINITY,
    MINUS_INFINITY,
    ONE,
    ZERO,
    Expr,
    add_up,
    equal,
    exp,
    factors,
    lift,
    maximum,
    minimum,
    substitute,
    symbol,
    terms,
    where,
)
from ..expression.elementary import POWER
from ..expression.tree import DIVIDE, MULTIPLY, NEGATE, NUMBER
from ..families import Argument, Sample, Start
from ..model import Model, Parameter
from ..model.leaves import has_unknowns
from ..model.links import LINKS
from ..model.wrappers import reachable
from ..special.inverses import INVERSES
from .predictors import as_term


def given(parameter: Parameter) -> Expr:
    """An input: the user's start or fixed value, or NaN."""
    return symbol(("given", parameter.name))


def usable_rows(model: Model, sample: Sample) -> Sample:
    """The rows from which to guess. A censoring limit may lie outside the support."""
    if model.response.kind == "exact":
        return sample
    return sample.weighted(reachable(model.distribution, model.response.typical))


def data_ends(model: Model, sample: Sample) -> tuple[Expr, Expr]:
    """The support must begin at or below the first, and end at or above the second."""
    response = model.response
    low, high = (where(response.is_censored, end, response.recorded) for end in response.ends)
    return sample.minimum(high), sample.maximum(low)


def bounds(model: Model, sample: Sample) -> tuple[list[Expr], list[Expr]]:
    """Each parameter's bounds. One that is an end of the support cannot pass the data."""
    support, lows, highs = model.family.support, [], []
    for each in model.parameters:
        low, high = lift(max(each.low, each.search_above)), lift(each.high)
        lows.append(maximum(low, data_ends(model, sample)[1]) if each.leaf is support.high else low)
        highs.append(
            minimum(high, data_ends(model, sample)[0]) if each.leaf is support.low else high
        )
    return lows, highs


def with_room(model: Model, guesses: list[Start], sample: Sample) -> list[Start]:
    """Guesses whose ends of the support stand clear of the data, as a barrier needs.

    Where one parameter sets both ends, only a start close to one of them may be feasible.
    """
    support, x = model.family.support, model.response.typical
    arguments = [each for each in model.distribution.arguments if each.name in guesses[0]]
    ends = [each for each in arguments if each.value in (support.low, support.high)]

    def moved(guess: Start, share: float, chosen: list[Argument]) -> Start:
        roomy = {name: value for name, value in guess.items() if all(name != x.name for x in ends)}
        for end in chosen:
            value, reach = lift(guess[end.name]), sample.maximum(x) - sample.minimum(x)
            gap = share * minimum(reach, value - end.domain.low)
            roomy[end.name] = value - gap if end.value is support.low else value + gap
        return roomy

    singly = [moved(guesses[0], 1e-4, [end]) for end in ends if len(ends) > 1]
    return [*(moved(guess, 0.1, ends) for guess in guesses), *singly]


def parameter_starts(
    model: Model, guesses: Start, sample: Sample, limits: tuple[Sequence[Expr], Sequence[Expr]]
) -> list[Expr]:
    """Values that bring each argument, on average over the rows, to its guess."""
    solver = _Solver(model, sample, limits)
    arguments = [each for each in model.distribution.arguments if each.name in guesses]
    for argument in sorted(arguments, key=lambda each: len(solver.unknowns(each.value))):
        solver.solve(argument.value, lift(guesses[argument.name]))
    solver.settle(*(each.leaf for each in model.parameters))
    return [solver.starts[each.leaf] for each in model.parameters]


class _Solver:
    def __init__(
        self, model: Model, sample: Sample, limits: tuple[Sequence[Expr], Sequence[Expr]]
    ) -> None:
        self.sample = sample
        self.waiting = {
            each.leaf: (each, low, high)
            for each, low, high in zip(model.parameters, *limits, strict=True)
        }
        self.starts: dict[Expr, Expr] = {}

    def unknowns(self, expr: Expr) -> list[Expr]:
        return [leaf for leaf in self.waiting if leaf in expr.inputs]

    def solve(self, expr: Expr, target: Expr) -> None:
        if not self.unknowns(expr):
            return
        if expr in self.waiting:
            self._assign(expr, target)
        elif expr.op in INVERSES:
            self.solve(expr.args[0], INVERSES[expr.op](target))
        elif expr.op is POWER and expr.args[1].op is NUMBER:
            self.solve(expr.args[0], target ** (1 / expr.args[1]))
        elif len(parts := terms(expr)) > 1:
            # An intercept takes up the target, and the other terms begin at nothing.
            chosen = min(
                filter(self.unknowns, parts),
                key=lambda part: (part.per_row, len(self.unknowns(part))),
            )
            others = [part for part in parts if part is not chosen]
            for part in others:
                self.solve(part, ZERO)
            self.solve(chosen, target - self.sample.mean(self.settle(add_up(others))))
        elif expr.op is MULTIPLY or expr.op is DIVIDE:
            self._solve_product(expr, target)

    def _solve_product(self, expr: Expr, target: Expr) -> None:
        """Let one factor, a lone parameter if there is one, scale the others."""
        candidates = _factors_of(expr)
        chosen = min(
            filter(self.unknowns, candidates),
            key=lambda factor: (bool(factor.args), factor.op is not exp),
        )
        own, rest = factors(expr, lambda factor: factor is chosen)
        for factor in candidates:  # a rate begins at 0, lest a year overflow it
            if (
                factor is not chosen
                and factor.op in LINKS
                and all(map(as_term, terms(factor.args[0])))
            ):
                self.solve(factor.args[0], ZERO)
        rest = self.settle(rest)
        if target is not ZERO:
            target = target * self.sample.mean(rest) / self.sample.mean(rest**2)
        # `own` is the chosen factor with its sign, or its reciprocal.
        sign, own = factors(own, lambda factor: not has_unknowns(factor))
        self.solve(chosen, sign * target if own is chosen else sign / target)

    def settle(self, *formulas: Expr) -> Expr:
        """Give what is left in the formulas a neutral start, and return the first one's value."""
        for leaf in (leaf for formula in formulas for leaf in self.unknowns(formula)):
            self._assign(leaf, ONE)
        return substitute(formulas[:1], self.starts)[0] if formulas else ZERO

    def _assign(self, leaf: Expr, guess: Expr) -> None:
        parameter, low, high = self.waiting.pop(leaf)
        value = where(equal(given(parameter), given(parameter)), given(parameter), guess)
        self.starts[leaf] = inside(value, low, high)


def _factors_of(expr: Expr) -> list[Expr]:
    if expr.op in (MULTIPLY, DIVIDE, NEGATE):
        return [factor for arg in expr.args for factor in _factors_of(arg)]
    return [expr]


def inside(value: Expr, low: Expr, high: Expr) -> Expr:
    """The value, or if it is not strictly within the bounds, a near one that is."""
    if low is MINUS_INFINITY and high is INFINITY:
        return where(abs(value) < math.inf, value, 0)
    below = ~(value > low) if low is not MINUS_INFINITY else ZERO
    bound = high if low is MINUS_INFINITY else low if high is INFINITY else where(below, low, high)
    miss = abs(value - bound)
    gap = where((miss > 0) & (miss < math.inf), miss, where(equal(bound, 0), 1, 0.01 * abs(bound)))
    gap = minimum(gap, 0.25 * (high - low))
    return where((value > low) & (value < high), value, where(below, low + gap, high - gap))
