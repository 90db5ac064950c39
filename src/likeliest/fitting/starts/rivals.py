"""When a family's first start is enough."""

import math

import numpy as np

from ...expression import exp
from ...kernel import Program
from ...likelihood import Likelihood, remembered
from ..climbs import Climbs
from ..problem import Problem

#: Up to this many rows, a few close values can make a maximum of their own.
FEW_ROWS = 60
#: In 48,000 two-group samples of 60 to 400 values, 1,314 had a higher GEV maximum than the
#: first start's. None of those had a spread below 1.15. Nine in ten GEV samples are below 0.75.
_TOO_SPREAD = 0.8


@remembered
def _spread_program(likelihood: Likelihood) -> Program:
    """By how many standard errors the fitted CDF's values vary more than uniform ones do."""
    model, sample = likelihood.model, likelihood.sample
    share = exp(model.distribution.log_cdf(model.response.recorded))
    excess = (12 * sample.mean((share - 0.5) ** 2) - 1) * sample.size**0.5 / math.sqrt(0.8)
    return Program([excess], list(model.positions), likelihood.columns)


def can_rule_out_rivals(problem: Problem) -> bool:
    model, distribution = problem.model, problem.model.distribution
    if not (distribution.rivals_need_constraints or distribution.rivals_need_two_groups):
        return False
    is_plain = model.has_plain_arguments and model.response.kind == "exact" and not model.bounds
    return is_plain and not problem.request.fixes_any and problem.has_all_rows


def may_have_rivals(problem: Problem, climbs: Climbs) -> np.ndarray:
    """The samples that need the other starts too."""
    is_settled = climbs.found
    if problem.model.distribution.rivals_need_two_groups:
        spread = problem.rows.run(_spread_program(problem.likelihood), climbs.theta)[:, 0]
        is_settled &= (spread < _TOO_SPREAD) & (problem.sizes > FEW_ROWS)
    return (~is_settled).nonzero()[0]
