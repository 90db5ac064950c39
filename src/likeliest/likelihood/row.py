"""What keeps a climb where the model is a distribution that can produce the data."""

import math

from ..expression import ONE, ZERO, Expr, exp, log, where
from ..families import Distribution, Domain, Sample
from ..model import Model
from ..model.leaves import moves
from ..special import expit, normal_cdf
from .kinks import SOFTNESS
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
            and moves(value)
            and not _is_surely_in(value, argument.domain)
        ):
            valid &= argument.domain.holds(value)
    return valid


def _is_surely_in(value: Expr, domain: Domain) -> bool:
    if value.op is exp:
        return domain.low <= 0 and domain.high == math.inf
    if value.op is expit or value.op is normal_cdf:
        return domain.low <= 0 and domain.high >= 1
    return domain.low == -math.inf and domain.high == math.inf


def attained_ends(distribution: Distribution) -> list[tuple[int, Expr]]:
    """The ends of the support that move and that a value may lie on: 0 for low, 1 for high."""
    support = distribution.support
    ends = (support.includes_low, support.low), (support.includes_high, support.high)
    return [(side, end) for side, (included, end) in enumerate(ends) if included and moves(end)]


def has_barrier(model: Model) -> bool:
    """Whether an attained end is a formula. One that is a parameter has a plain bound."""
    return any(end.args or end.per_row for _, end in attained_ends(model.family))


def support_terms(model: Model, sample: Sample | None) -> tuple[Expr, Expr]:
    """What stops an attained end at the data: a term for each row, and one for the sample.

    With no `sample`, all goes by row. The log-barrier fades as the search takes `SOFTNESS` to 0.
    """
    response, by_row, once = model.response, ZERO, ZERO
    for side, end in attained_ends(model.family):
        if sample is None or end.per_row:
            value = where(response.is_censored, response.ends[1 - side], response.recorded)
        else:
            value = data_ends(model, sample)[side]
        slack = end - value if side else value - end
        barrier = where(slack < math.inf, abs(SOFTNESS) * log(slack), 0)
        term = barrier if has_barrier(model) else where(slack >= 0, ZERO, -math.inf)
        if sample is None or end.per_row:
            by_row += term
        else:
            once += term
    return by_row, once
