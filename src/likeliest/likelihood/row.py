"""One row's log-likelihood, made safe to evaluate anywhere."""

import math

from ..expression import ONE, ZERO, Expr, exp, where
from ..families import Domain, Sample
from ..model import Model
from ..model.leaves import has_unknowns
from ..special import expit, normal_cdf
from .starts import data_ends


def row_is_valid(model: Model) -> Expr:
    """Whether the arguments are in their domains, where bounds alone do not see to that.

    Outside them, some densities still give a finite number.
    """
    valid = ONE
    for argument in model.distribution.arguments:
        value = argument.value
        if (
            (value.args or value.per_row)
            and value.inputs
            and not _is_surely_in(value, argument.domain)
        ):
            valid &= argument.domain.holds(value)
    if _is_attained(model) and _ends_vary(model):
        x = model.response.recorded
        valid &= model.response.is_censored | model.family.support.holds(x)
    return valid


def support_penalty(model: Model, sample: Sample) -> Expr:
    """-inf if an end of the support that all rows share has passed the data, else 0."""
    if not _is_attained(model) or _ends_vary(model):
        return ZERO
    support, (first, last) = model.family.support, data_ends(model, sample)
    return where((support.low <= first) & (last <= support.high), 0, -math.inf)


def _is_surely_in(value: Expr, domain: Domain) -> bool:
    if value.op is exp:
        return domain.low <= 0 and domain.high == math.inf
    if value.op is expit or value.op is normal_cdf:
        return domain.low <= 0 and domain.high >= 1
    return domain.low == -math.inf and domain.high == math.inf


def _is_attained(model: Model) -> bool:
    support = model.family.support
    ends = (support.includes_low, support.low), (support.includes_high, support.high)
    return any(included and has_unknowns(end) for included, end in ends)


def _ends_vary(model: Model) -> bool:
    support = model.family.support
    return support.low.per_row or support.high.per_row
