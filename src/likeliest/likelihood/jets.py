"""A sample's log-likelihood, score and Hessian, as formulas that leave little to do by row."""

import math
from collections.abc import Sequence
from functools import partial

from ..expression import (
    ONE,
    ZERO,
    Expr,
    is_finite,
    jet,
    log,
    sqrt,
    substitute,
    symbol,
    walk,
    where,
)
from ..expression.elementary import LOG
from ..expression.tree import DIVIDE, REDUCTIONS
from ..families import Sample
from ..model import Model
from ..model.leaves import has_unknowns
from .chain import inner_formulas, row_jet
from .kinks import softened
from .monomials import summed_jet
from .row import row_is_valid, support_terms
from .starts import usable_rows
from .sums import cases, split

#: The inputs of a kernel that a survey works out, each with its formula of the data.
Statistics = dict[Expr, Expr]


def sample_jet(model: Model, row: Expr, sample: Sample, statistics: Statistics) -> list[Expr]:
    """The sums of the data alone that it needs are added to `statistics`."""
    variables = [each.leaf for each in model.parameters]
    row, *inner = softened(model, [row, *inner_formulas(model, variables)], row, variables)
    support_by_row, support = support_terms(model, sample)
    valid = row_is_valid(model)
    penalty = where(valid, 0, math.nan)
    outputs = jet(_surveyed([support], statistics)[0], variables)
    outputs[0] += ZERO if valid.per_row else penalty
    for among, term in cases(row):
        rows = sample.weighted(among)
        summed, rest = split(term + support_by_row, rows)
        summed, size = _surveyed([summed, rows.size], statistics)
        by_row = row_jet(rest, variables, inner)
        by_row[0] += penalty if valid.per_row else ZERO
        totals = summed_jet(by_row, partial(_total, sample, among, size))
        for k, closed in enumerate(jet(summed, variables)):
            outputs[k] += where(ONE if among is ONE else size > 0, totals[k] + closed, 0)
    return _with_steady_logs(outputs, model, usable_rows(model, sample), statistics)


def _total(sample: Sample, among: Expr, size: Expr, term: Expr) -> Expr:
    return sample.total(term, among) if term.per_row else term * size


def _surveyed(formulas: Sequence[Expr], statistics: Statistics) -> list[Expr]:
    """The formulas, with an input in place of each sum over the data."""
    inputs = {value: key for key, value in statistics.items() if value is not ZERO}
    for node in walk(formulas, lambda node: () if node.op in REDUCTIONS else node.args):
        if node.op in REDUCTIONS and node not in inputs:
            inputs[node] = symbol(("statistic", len(statistics)))
            statistics[inputs[node]] = node
    return substitute(formulas, inputs)


def _with_steady_logs(
    formulas: list[Expr], model: Model, sample: Sample, statistics: Statistics
) -> list[Expr]:
    """log(x/scale) as log(x/m) + log(m/scale), whose first part a climb works out once.

    m is of the data's size, so the two parts lose no digits to the unit.
    """
    scales, replacements = {each.leaf for each in model.parameters if each.low >= 0}, {}
    for node in walk(formulas):
        if node.op is LOG and node.per_row and node.args[0].op is DIVIDE:
            x, scale = node.args[0].args
            if scale in scales and not has_unknowns(x) and not x.locals:
                middle = sqrt(sample.minimum(x)) * sqrt(sample.maximum(x))
                (m,) = _surveyed([where((middle > 0) & is_finite(middle), middle, 1)], statistics)
                replacements[node] = log(x * (1 / m)) + log(m / scale)
    return substitute(formulas, replacements) if replacements else formulas
