"""Take out of the loop over rows whatever the algebra can sum once.

A term f(T) that is affine, a square, a log or a deviance in one formula T of the data sums to
n f(m) + f'(m) Σ(T - m) + a multiple of a sum of the data alone, where m is the mean of T.
Expanding about m keeps large offsets from cancelling.
"""

from ..expression import (
    ONE,
    ZERO,
    Expr,
    add_up,
    column,
    derivative,
    equal,
    factors,
    log,
    maximum,
    sign,
    sqrt,
    substitute,
    symbol,
    terms,
    walk,
    where,
)
from ..expression.elementary import LOG, POWER
from ..expression.tree import ADD, CONDITIONS, SUBTRACT, WHERE, number
from ..families import Sample
from ..model.leaves import has_unknowns
from ..special import deviance, xlogy

_T, _SHARE = column(("statistic",)), symbol(("share",))


def cases(row: Expr, among: Expr = ONE) -> list[tuple[Expr, Expr]]:
    """The kinds of row, such as the censored and the exact: each one's condition and its term."""
    if row.op is not WHERE or not row.args[0].per_row or has_unknowns(row.args[0]):
        return [(among, row)]
    condition, then, otherwise = row.args
    if among is ONE and not (has_unknowns(then) and has_unknowns(otherwise)):
        return [(among, row)]  # a mere guard is cheaper than sorting the rows
    condition = condition if condition.op in CONDITIONS else ~~condition
    return [*cases(then, among & condition), *cases(otherwise, among & ~condition)]


def split(row: Expr, sample: Sample) -> tuple[Expr, Expr]:
    """The part of a row's log-likelihood that is summed here, and the part that stays by row."""
    parts = terms(row)
    sums = [_summed(part, ONE, sample) for part in parts]
    if None not in sums:
        return _sharing_logs(add_up(each for each in sums if each is not None), sample), ZERO
    # The loop runs anyway, and shares its work between the terms.
    mixed = [part for part in parts if part.per_row and has_unknowns(part)]
    return add_up(sample.total(part) for part in parts if part not in mixed), add_up(mixed)


def _sharing_logs(summed: Expr, sample: Sample) -> Expr:
    """Where log(T/m) is summed anyway, the sum of log T follows without a second logarithm."""
    nodes, shortcuts = set(walk([summed])), {}
    for x in (node.args[0] for node in nodes if node.op is LOG and node.per_row):
        if log(sample.relative(x)) in nodes:
            whole = sample.size * log(sample.mean(x)) + sample.total(log(sample.relative(x)))
            shortcuts[sample.total(log(x))] = whole
    return substitute([summed], shortcuts)[0]


def _summed(expr: Expr, weight: Expr, sample: Sample) -> Expr | None:
    """Σ weight*expr, where the weight is a formula of the data."""
    if not has_unknowns(expr):
        return sample.total(weight * expr)
    if not expr.per_row:
        return expr * sample.total(weight)
    if expr.op is WHERE and not has_unknowns(expr.args[0]):
        return _summed_by_case(expr, weight, sample)
    if expr.op is xlogy and not expr.args[1].per_row and not has_unknowns(expr.args[0]):
        return xlogy(sample.total(weight * expr.args[0]), expr.args[1])
    if (statistic := _only_statistic(expr)) is not None:
        expanded = _about_the_mean(expr, statistic, weight, sample)
        if expanded is not None:
            return expanded
    if len(parts := terms(expr)) > 1:
        sums = [_summed(part, weight, sample) for part in parts]
        return None if None in sums else add_up(each for each in sums if each is not None)
    shared, rest = factors(expr, lambda factor: not factor.per_row)
    data, rest = factors(rest, lambda factor: not has_unknowns(factor))
    summed = None if rest is expr else _summed(rest, weight * data, sample)
    return None if summed is None else shared * summed


def _summed_by_case(choice: Expr, weight: Expr, sample: Sample) -> Expr | None:
    """The rows that meet a condition on the data, such as being censored, and the others."""
    condition, then, otherwise = choice.args
    result = ZERO
    for rows, term in (
        (sample.weighted(~~condition), then),
        (sample.weighted(~condition), otherwise),
    ):
        if (summed := _summed(term, weight, rows)) is None:
            return None
        result += where(rows.size > 0, summed, 0)
    return result


def _only_statistic(expr: Expr) -> Expr | None:
    """The formula of the data through which the rows enter, if there is just one."""
    nodes = walk([expr], lambda node: node.args if has_unknowns(node) else ())
    found = [node for node in nodes if node.per_row and not has_unknowns(node)]
    return found[0] if len(found) == 1 else None


def _about_the_mean(expr: Expr, statistic: Expr, weight: Expr, sample: Sample) -> Expr | None:
    (f,) = substitute([expr], {statistic: _T})
    mean = sample.mean(statistic)

    def total(of: Expr) -> Expr:
        return sample.total(weight * of)

    # The weight may have a unit too, as 1/x does.
    unit = ONE if weight is ONE else maximum(sample.total(abs(weight)), 1e-300)
    if _is_proportional(f):  # nothing cancels, and the mean would cost a pass
        return substitute([f], {_T: total(statistic) / unit})[0] * unit
    if _is_affine(f):
        remainder = ZERO
    elif f.op is POWER and f.args[1] is number(2) and _is_affine(f.args[0]):
        squares = total((statistic - mean) ** 2)
        remainder = sign(squares) * unit * _change(f.args[0], mean, sqrt(abs(squares) / unit)) ** 2
    elif f.op is LOG and _is_proportional(f.args[0]):
        remainder = -total(sample.log_gap(statistic))
    elif f.op is deviance and not f.args[0].per_row and _is_proportional(f.args[1]):
        remainder = f.args[0] * total(sample.log_gap(statistic))
    elif f.op is deviance and f.args[0] is _T and not f.args[1].per_row:
        remainder = total(deviance(statistic, mean))
    else:
        return None
    (value,), offset = substitute([f], {_T: mean}), total(statistic - mean)
    shift = where(equal(offset, 0), 0, unit * _change(f, mean, offset / unit))
    return value * total(ONE) + shift + remainder


def _change(f: Expr, start: Expr, step: Expr) -> Expr:
    """f'(start) * step, with the step inside, where its unit cancels before it can overflow."""
    (moved,) = substitute([f], {_T: start + _SHARE * step})
    return substitute([derivative(moved, _SHARE)], {_SHARE: 0})[0]


def _is_affine(f: Expr) -> bool:
    if f.op is ADD or f.op is SUBTRACT:
        return all(not part.per_row or _is_affine(part) for part in terms(f))
    inner = _without_shared_factors(f)
    return inner is _T or (inner is not f and _is_affine(inner))


def _is_proportional(f: Expr) -> bool:
    return _without_shared_factors(f) is _T


def _without_shared_factors(f: Expr) -> Expr:
    return factors(f, lambda factor: not factor.per_row)[1]
