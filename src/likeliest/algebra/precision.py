"""What can be said of an estimator's quality: regularity, information, efficiency and bias."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import sympy as sp

from ..model.wrappers import layers
from .estimates import attained_ends
from .forms import as_power, neat, shortest, without_shared_factor, without_unit_circles
from .functions import WIDE, Det, Formula, Greatest, Indicator, N
from .integrals import NoClosedForm
from .moments import Moments
from .sums import Sums
from .terms import separate


@dataclass(frozen=True)
class Regularity:
    #: None if that depends on the true values.
    holds: bool | None
    reason: str


def regularity(sums: Sums) -> Regularity:
    """Settled from the support, before anything is differentiated."""
    problem = sums.problem
    unknowns, distribution = problem.unknowns, problem.model.distribution
    if any(end.has(*unknowns) for end, _ in attained_ends(sums)):
        return Regularity(
            False,
            "An end of the support depends on an unknown, and the data can reach it. The score's "
            "mean is then not 0, so no Cramér-Rao bound holds.",
        )
    leaves = {problem.parameters[each].leaf for each in unknowns}
    supports = [layer.support for layer in layers(distribution)]
    if any(leaves & (each.low.inputs | each.high.inputs) for each in supports):
        return Regularity(
            None,
            "An end of the support depends on an unknown. Whether the Cramér-Rao bound holds "
            "depends on how fast the density falls there; `crlb` decides that at given values.",
        )
    if any(each.has(*unknowns) for each in problem.row.atoms(Indicator, sp.floor, sp.sign)):
        return Regularity(
            None, "The log-likelihood may jump as an unknown moves, and the score misses a jump."
        )
    return Regularity(True, "The support does not depend on the unknowns.")


class Precision:
    """Each method may raise `NoClosedForm`, or take long."""

    def __init__(self, sums: Sums) -> None:
        self.sums, self.problem, self.unknowns = sums, sums.problem, sums.problem.unknowns
        self.moments = Moments(sums.problem)
        corners = self.problem.row.atoms(sp.Abs, sp.Max, sp.Min)
        self.is_smooth = not any(each.has(*self.unknowns) for each in corners)

    def _expected(self, row: Formula) -> Formula:
        expected = without_unit_circles(self.moments.expect(row))
        terms = separate(expected, self.problem.columns)
        collected = sp.Add(*(statistic * neat(each) for statistic, each in terms.items()))
        is_polynomial = collected.is_polynomial(*self.problem.columns)
        return collected if is_polynomial else shortest(collected, neat(collected))

    def _matrix(self, entry: Callable[[int, int], Formula]) -> sp.Matrix:
        size = len(self.unknowns)
        upper = {(j, k): entry(j, k) for j in range(size) for k in range(j, size)}
        return sp.Matrix(size, size, lambda j, k: upper[min(j, k), max(j, k)])

    def _information_of_a_row(self) -> sp.Matrix:
        slopes = [self.problem.row.diff(each) for each in self.unknowns]
        if self.is_smooth:
            return self._matrix(lambda j, k: self._expected(-slopes[j].diff(self.unknowns[k])))
        return self._matrix(lambda j, k: self._expected(slopes[j] * slopes[k]))

    def information(self) -> sp.Matrix:
        self._row_information = self._information_of_a_row()
        return self._row_information.applyfunc(lambda row: neat(self.sums.total(row)))

    def first_order_bias(self, information: sp.Matrix, bound: sp.Matrix) -> list[Formula]:
        """Cox and Snell's, from E[l‴] and the derivatives of the information."""
        if not self.is_smooth:
            raise NoClosedForm
        unknowns, indices = self.unknowns, range(len(self.unknowns))
        thirds: dict[tuple[int, ...], Formula] = {}

        def bend(r: int, t: int, u: int) -> Formula:
            if (key := tuple(sorted((r, t, u)))) not in thirds:
                thirds[key] = self._expected(self.problem.row.diff(*(unknowns[k] for k in key)))
            row = -self._row_information[r, t].diff(unknowns[u]) - thirds[key] / 2
            return neat(self.sums.total(row))

        def pull(r: int, block: list[int]) -> Formula:
            bends = {(t, u): bend(r, t, u) for t in block for u in block if bound[t, u] != 0}
            # A multiple of the information, against its inverse, leaves just the block's size.
            ratio = bends[block[0], block[0]] / information[block[0], block[0]]
            if all(each == ratio * information[place] for place, each in bends.items()):
                return ratio * len(block)
            return sp.Add(*(bound[place] * each for place, each in bends.items()))

        blocks = information.connected_components()
        pulls = [sp.Add(*(pull(r, block) for block in blocks)) for r in indices]
        return [sp.Add(*map(sp.Mul, row, pulls)) for row in bound.tolist()]

    def exact_bias(self, unknown: Formula, estimate: Formula) -> Formula:
        random = self.sums.of_response([estimate])
        if any(self.sums.statistics[each].extreme for each in random):
            mean = self._mean_of_extremes(estimate, random)
        elif estimate.is_polynomial(*random):
            mean = self._mean_of_polynomial(estimate, random)
        else:
            mean = self._mean_of_power(estimate, random)
        return neat(mean - unknown)

    def _mean_of_polynomial(self, estimate: Formula, random: list[Formula]) -> Formula:
        """Up to the second degree: independent rows add their covariances."""
        statistics, expect = self.sums.statistics, self.moments.expect
        if self.problem.is_series or any(self.sums.within(statistics[s].term) for s in random):
            raise NoClosedForm

        def mean(powers: tuple[int, ...]) -> Formula:
            rows = [
                statistics[s].term for s, k in zip(random, powers, strict=True) for _ in range(k)
            ]
            if len(rows) > 2:
                raise NoClosedForm
            whole = sp.Mul(*(self.sums.total(expect(row)) for row in rows))
            if len(rows) < 2:
                return whole
            covariance = expect(rows[0] * rows[1]) - expect(rows[0]) * expect(rows[1])
            return whole + self.sums.total(covariance)

        return sp.Add(*(c * mean(powers) for powers, c in sp.Poly(estimate, *random).terms()))

    def _mean_of_power(self, estimate: Formula, random: list[Formula]) -> Formula:
        """Of c·S**p, where the score is -λ′·S + K·λ′/λ. Then λS is a gamma of shape K."""
        if len(self.unknowns) != 1 or self.problem.model.response.kind != "exact":
            raise NoClosedForm
        (unknown,), gamma = self.unknowns, sp.Dummy(positive=True)
        score = self.sums.total(self.problem.row.diff(unknown))
        statistics = self.sums.of_response([score])
        if statistics != random or unknown in self.sums.trapped(score):
            raise NoClosedForm
        # The sums enter together, through one combination of them.
        first = random[0]
        slope = neat(-score.diff(first))
        others = dict.fromkeys(random[1:], 0)
        combined = sp.Add(*(each * sp.cancel(-score.diff(each) / slope) for each in random))
        expected = sp.expand(score.xreplace({first: 0, **others}) / slope)
        offset, mean = expected.as_independent(unknown, as_Add=True)
        if combined.has(unknown) or mean.diff(unknown) == 0:
            raise NoClosedForm
        # mean = K/λ and slope = λ′, so that mean′ = -slope·mean²/K.
        shape = neat(sp.powsimp(-slope * mean**2 / mean.diff(unknown)))
        if shape.has(unknown) or not shape.is_positive:
            raise NoClosedForm
        in_gamma = neat(
            estimate.xreplace({first: offset + mean * gamma / shape - (combined - first)})
        )
        form = as_power(in_gamma, gamma)
        if form is None or in_gamma.has(*random):
            raise NoClosedForm
        size, power = sp.powdenest(sp.expand_power_base(form[0])), form[1]
        return size * (
            sp.rf(shape, power) if power.is_Integer else sp.gamma(shape + power) / sp.gamma(shape)
        )

    def _mean_of_extremes(self, estimate: Formula, random: list[Formula]) -> Formula:
        """The share u of probability on the data's side of an extreme has density N·u**(N - 1)."""
        statistics, rest = self.sums.statistics, sp.Dummy(positive=True)
        is_plain = all(
            statistics[s].extreme and statistics[s].term == self.problem.x for s in random
        )
        is_linear = all(not estimate.diff(each).has(*random) for each in random)
        if not is_plain or not is_linear or self.problem.model.covariates:
            raise NoClosedForm

        def mean(extreme: Formula) -> Formula:
            x = self.moments.quantile(rest, upper=statistics[extreme].extreme is not Greatest)
            if x is None:
                raise NoClosedForm
            terms = [as_power(each, rest) for each in sp.Add.make_args(sp.expand(x))]
            if not all(terms):
                raise NoClosedForm
            return sp.Add(*(size * N / (N + power) for size, power in filter(None, terms)))

        return estimate.xreplace({each: mean(each) for each in random})


def inverse(matrix: sp.Matrix) -> sp.Matrix:
    """Block by block, by cofactors, which need no test for a zero pivot."""
    result = sp.zeros(matrix.rows)
    for block in matrix.connected_components():
        quotient = (_written_out if len(block) < WIDE else _in_determinants)(matrix[block, block])
        for (j, row), (k, column) in product(enumerate(block), repeat=2):
            result[row, column] = quotient[j, k]
    return result


def _written_out(matrix: sp.Matrix) -> sp.Matrix:
    marks = {each: sp.Dummy() for each in matrix if each != 0}
    adjugate, determinant = matrix.applyfunc(lambda x: marks.get(x, x)).to_DM().adj_det()
    quotient = adjugate.to_Matrix() / adjugate.domain.to_sympy(determinant)
    return quotient.xreplace({mark: each for each, mark in marks.items()})


def _in_determinants(matrix: sp.Matrix) -> sp.Matrix:
    shared, plain = without_shared_factor(matrix)
    whole = shared * Det(*plain)
    return sp.Matrix(
        *matrix.shape, lambda j, k: (-1) ** (j + k) * Det(*plain.minor_submatrix(k, j)) / whole
    )
