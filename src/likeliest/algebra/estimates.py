"""Solving the score equations, one unknown at a time, as far as they go."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import sympy as sp

from ..expression import ONE
from ..model.custom import Custom
from ..model.wrappers import layers
from .clock import Clock
from .forms import neat, without_shared_factor
from .functions import WIDE, Det, Formula, Greatest, Least
from .sums import LARGEST_SHOWN, Statistic, Sums
from .translate import exact
from .trials import Trials

#: Functions that SymPy can invert. An unknown inside any other has no closed form.
_INVERTIBLE = (sp.exp, sp.log)


@dataclass
class Estimates:
    #: Unknowns in the order in which they were solved, each in terms of the later ones.
    relations: dict[Formula, Formula] = field(default_factory=dict)
    #: The same, from the score with its sums left whole, where that is shorter.
    compact: dict[Formula, Formula] = field(default_factory=dict)
    #: In terms of the data and the known parameters alone.
    closed: dict[Formula, Formula] = field(default_factory=dict)
    #: For each unknown that is left, its score with the others put in.
    remaining: dict[Formula, Formula] = field(default_factory=dict)
    #: Those that are estimated by an end of the sample, and those that are cut to their bounds.
    attained: list[Formula] = field(default_factory=list)
    clipped: list[Formula] = field(default_factory=list)
    #: The limits that the extremes of the sample set on those in an end of the support.
    limits: list[Formula] = field(default_factory=list)
    #: Those whose bounds could not be honoured, so that no formula holds for all data.
    conditional: list[Formula] = field(default_factory=list)


class Solver:
    def __init__(self, sums: Sums, trials: Trials, clock: Clock) -> None:
        self.sums, self.problem, self.trials, self.clock = sums, sums.problem, trials, clock
        self.found = Estimates()

    def solve(self, score: dict[Formula, Formula], compact: dict[Formula, Formula]) -> Estimates:
        """Both are the score: with its sums split as far as they go, and left whole."""
        found = self.found
        found.remaining = dict(score)
        ends = self.clock.attempt(self._ends) or {}
        for unknown, roots in ends.items():
            found.limits += roots
            if score[unknown] != 0 and self._accept(unknown, roots):
                found.attained.append(unknown)
        moving = (end.free_symbols for end, _ in attained_ends(self.sums))
        self._in_ends = {symbol for each in moving for symbol in each}
        while self._solve_linear() or self._solve_one(compact):
            pass
        found.compact = {u: self._shortest(u, compact[u]) for u in found.relations}
        if not found.conditional:
            self._substitute_back()
        return found

    def _shortest(self, unknown: Formula, equation: Formula) -> Formula:
        root = self.found.relations[unknown]
        kept = {*self.found.attained, *self.found.clipped} | self.sums.trapped(equation)
        if unknown in kept or root.has(Det):
            return root
        others = self.clock.attempt(lambda: _roots(equation, unknown), 0.1) or []
        confirmed = (x for x in others if self.trials.estimates({unknown: x}))
        return min([root, *confirmed], key=self.sums.size)

    def _ends(self) -> dict[Formula, list[Formula]]:
        """For each unknown in an attained end, the tightest values that hold all of the data."""
        problem = self.problem
        limits: dict[Formula, tuple[list[Formula], list[Formula]]] = {}
        for end, extreme in attained_ends(self.sums):
            unknowns = end.free_symbols.intersection(problem.unknowns)
            if not unknowns:
                continue
            if len(unknowns) > 1 or problem.model.response.kind != "exact":
                return {}
            (unknown,) = unknowns
            for root in sp.solve(end - problem.x, unknown)[:1]:
                rises = end.diff(unknown).is_negative is not True
                from_below = (extreme is Greatest) == rises
                sign = -1 if root.could_extract_minus_sign() else 1
                pick = Greatest if from_below == (sign > 0) else Least
                size, term = (sign * root).as_independent(*problem.columns, as_Add=False)
                limit = sign * size * self.sums.symbol(Statistic(term, extreme=pick))
                limits.setdefault(unknown, ([], []))[not from_below].append(limit)
        return {
            unknown: [
                pick(*each) for pick, each in zip((sp.Max, sp.Min), sides, strict=True) if each
            ]
            for unknown, sides in limits.items()
        }

    def _solve_linear(self) -> bool:
        """Cramer's rule, if many equations are left and all are linear, as in a regression."""
        found, unknowns = self.found, [*self.found.remaining]
        hidden = self._in_ends.union(*map(self.sums.trapped, found.remaining.values()))
        if (
            len(unknowns) < WIDE
            or hidden & {*unknowns}
            or any(map(self._reachable_bounds, unknowns))
        ):
            return False

        def roots() -> dict[Formula, Formula]:
            equations = sp.Matrix([sp.expand_mul(self._essential(u)) for u in unknowns])
            slopes = -equations.jacobian(unknowns)
            if slopes.has(*unknowns) or slopes.is_diagonal():
                return {}
            sides = equations.xreplace(dict.fromkeys(unknowns, sp.S.Zero))
            _, system = without_shared_factor(slopes.row_join(sides))
            columns = range(len(unknowns))
            return {
                unknown: Det(*system[:, [-1 if j == k else j for j in columns]])
                / Det(*system[:, :-1])
                for k, unknown in enumerate(unknowns)
            }

        if not (solved := self.clock.attempt(roots, 0.5)) or not self.trials.estimates(solved):
            return False
        found.relations |= solved
        found.remaining = {}
        return True

    def _solve_one(self, compact: dict[Formula, Formula]) -> bool:
        remaining, sums = self.found.remaining, self.sums
        candidates = [u for u in remaining if u not in self._in_ends | sums.trapped(remaining[u])]
        held = {u: sums.inputs(self._essential(u)) & remaining.keys() for u in remaining}

        def order(unknown: Formula) -> tuple[bool, bool, int]:
            # A bound is simplest to honour last. What few equations hold is cheap to put in.
            cost = sum(unknown in each for each in held.values())
            return len(held[unknown]) > 1, bool(self._reachable_bounds(unknown)), cost

        def roots(unknown: Formula) -> list[Formula]:
            # A square of many terms, multiplied out, takes too long to factor.
            is_wide = len(remaining) > WIDE and not self.found.relations
            if is_wide and unknown not in sums.trapped(compact[unknown]):
                return _roots(compact[unknown], unknown)
            return _roots(self._essential(unknown), unknown)

        return any(
            self._accept(unknown, self.clock.attempt(partial(roots, unknown), 0.5) or [])
            for unknown in sorted(candidates, key=order)
        )

    def _essential(self, unknown: Formula) -> Formula:
        """Its equation without the factors that are other unknowns' powers, as 1/σ² is."""
        equation = self.found.remaining[unknown]
        for other in (u for u in self.problem.unknowns if u != unknown):
            powers = {term.as_coeff_exponent(other)[1] for term in sp.Add.make_args(equation)}
            if len(powers) == 1 and (power := powers.pop()) != 0:
                equation = sp.Add(*(term / other**power for term in sp.Add.make_args(equation)))
        return equation

    def _reachable_bounds(self, unknown: Formula) -> list[tuple[type, Formula]]:
        """The user's bounds at which the likelihood is finite, so that the maximum may be there."""
        ends = self.problem.model.bounds.get(unknown.name, ())
        return [
            (clip, exact(end))
            for clip, end in zip((sp.Max, sp.Min), ends, strict=False)
            if exact(end).is_finite
            and not self.problem.row.xreplace({unknown: exact(end)}).has(sp.zoo, sp.nan)
        ]

    def _accept(self, unknown: Formula, roots: list[Formula]) -> bool:
        """Keep the root that the numerical fit confirms, and put it into the other equations."""
        found, sums = self.found, self.sums
        others = {u: each for u, each in found.remaining.items() if u != unknown}
        for root in roots:
            value, bounds = root, self._reachable_bounds(unknown)
            is_last = sums.inputs(root).isdisjoint(others)
            for clip, end in bounds if is_last else ():
                value = _clipped(value, clip, end)
            if sums.size(value) > LARGEST_SHOWN or not self.trials.estimates({unknown: value}):
                continue
            reduced = self.clock.attempt(partial(self._reduced, others, {unknown: value}))
            if reduced is None:
                return False
            found.relations[unknown], found.remaining = value, reduced
            found.clipped += [unknown] * (value != root)
            found.conditional += [unknown] * (bool(bounds) and not is_last)
            return True
        return False

    def _reduced(
        self, equations: dict[Formula, Formula], root: dict[Formula, Formula]
    ) -> dict[Formula, Formula]:
        def put(unknown: Formula) -> Formula:
            essential = self._essential(unknown)
            changed = self.sums.substitute(essential, root)
            return equations[unknown] if changed == essential else sp.expand_log(changed)

        return {unknown: put(unknown) for unknown in equations}

    def _substitute_back(self) -> None:
        closed, sums = self.found.closed, self.sums

        def simplified(root: Formula) -> Formula:
            value = sums.substitute(root, closed)
            return root if value == root else neat(value)

        for unknown, root in reversed(self.found.relations.items()):
            if not sums.inputs(root).intersection(self.problem.unknowns) <= closed.keys():
                continue
            # The compact form nests its sums, but holds each of the other estimates just once.
            nested = partial(sums.substitute, self.found.compact[unknown], closed)
            is_wide = any(closed[u].has(Det) for u in sums.inputs(root) & closed.keys())
            for work in [nested] if is_wide else [partial(simplified, root), nested]:
                value = self.clock.attempt(work, 0.4)
                if value is None or sums.size(value) > LARGEST_SHOWN:
                    continue
                if sums.inputs(value).isdisjoint(self.problem.unknowns) and self.trials.estimates(
                    closed | {unknown: value}
                ):
                    closed[unknown] = value
                    break


def _clipped(value: Formula, clip: type, end: Formula) -> Formula:
    roots = {x: sp.Dummy(positive=True) for x in value.atoms(sp.Pow) if abs(x.exp) == sp.S.Half}
    plain = value.xreplace(roots)
    return value if clip(end, plain) == plain else clip(end, value, evaluate=False)


def attained_ends(sums: Sums) -> Iterator[tuple[Formula, type]]:
    """The ends of the support that the data can reach, and the extreme that estimates each."""
    for layer in layers(sums.problem.model.distribution):
        support = layer.support
        always = isinstance(layer, Custom) or any(x.when is ONE for x in layer.irregularities())
        for end, included, extreme in (
            (support.low, support.includes_low, Least),
            (support.high, support.includes_high, Greatest),
        ):
            if included and always:
                yield sums.problem.read(end), extreme


def _factors(equation: Formula, unknown: Formula) -> list[Formula]:
    """The factors of the numerator that can vanish as the unknown moves."""
    holders = (each for each in equation.atoms(sp.Function) if each.has(unknown))
    if not all(isinstance(each, (*_INVERTIBLE, sp.sin, sp.cos)) for each in holders):
        return []
    numerator = sp.factor(sp.numer(sp.together(equation)))
    bases = (each.base if each.is_Pow else each for each in sp.Mul.make_args(numerator))
    return [each for each in bases if each.has(unknown) and not each.is_positive]


def _roots(equation: Formula, unknown: Formula) -> list[Formula]:
    roots = (x for factor in _factors(equation, unknown) for x in _factor_roots(factor, unknown))
    return [root for root in roots if not root.has(unknown, sp.I)]


def _factor_roots(factor: Formula, unknown: Formula) -> list[Formula]:
    if waves := [each for each in factor.atoms(sp.sin, sp.cos) if each.has(unknown)]:
        return _angles(factor, waves[0].args[0], unknown)
    if not factor.is_polynomial(unknown):
        return [neat(root) for root in sp.solve(factor, unknown, check=False, simplify=False)]
    (step,), polynomial = sp.Poly(factor, unknown).deflate()
    lead, *rest = polynomial.all_coeffs()
    if len(rest) == 1:
        powers = [neat(-rest[0] / lead)]
    elif len(rest) == 2:
        centre = neat(-rest[0] / (2 * lead))
        width = sp.sqrt(neat(centre**2 - rest[1] / lead))
        powers = [centre + width, centre - width]
    else:  # the formulas for cubics and quartics teach nothing, and change branch with the data
        return []
    signs = (1,) if step % 2 else (1, -1)
    return [sign * sp.root(power, step) for power in powers for sign in signs]


def _angles(factor: Formula, angle: Formula, unknown: Formula) -> list[Formula]:
    """The two roots of a·sin θ + b·cos θ."""
    a, b = (sp.expand(factor).coeff(wave(angle)) for wave in (sp.sin, sp.cos))
    is_plain = sp.expand(a * sp.sin(angle) + b * sp.cos(angle) - factor) == 0
    if not is_plain or a.has(unknown) or b.has(unknown):
        return []
    turn = sp.Dummy(real=True)
    roots = sp.solve(angle - turn, unknown)
    return [x.xreplace({turn: t}) for t in (sp.atan2(-b, a), sp.atan2(b, -a)) for x in roots]
