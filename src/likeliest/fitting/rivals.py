"""When a family's first start is enough."""

import math
from functools import lru_cache

import numpy as np

from ..expression import exp
from ..kernel import Program
from ..likelihood import Likelihood
from .climbs import Climbs
from .problem import Problem

#: Up to this many rows, a few close values can make a maximum of their own.
FEW_ROWS = 60
#: In 48,000 two-group samples of 60 to 400 values, 1,314 had a higher GEV maximum than the
#: first start's. None of those had a spread below 1.15. Nine in ten GEV samples are below 0.75.
_TOO_SPREAD = 0.8


@lru_cache(maxsize=128)
def _spread_program(likelihood: Likelihood) -> Program | None:
    """By how many standard errors the fitted CDF's values vary more than uniform ones do."""
    model, sample = likelihood.model, likelihood.sample
    is_plain = model.response.kind == "exact" and not model.covariates and not model.bounds
    if not (is_plain and model.distribution.rivals_need_two_groups):
        return None
    share = exp(model.distribution.log_cdf(model.response.recorded))
    excess = (12 * sample.mean((share - 0.5) ** 2) - 1) * sample.size**0.5 / math.sqrt(0.8)
    return Program([excess], list(model.positions), likelihood.columns)


def can_rule_out_rivals(problem: Problem) -> bool:
    is_whole = problem.likelihood.width == len(problem.model.distribution.arguments)
    if not is_whole or problem.request.fixes_any or not problem.has_all_rows:
        return False
    return _spread_program(problem.likelihood) is not None


def may_have_rivals(problem: Problem, climbs: Climbs) -> np.ndarray:
    """The samples that need the other starts too."""
    program = _spread_program(problem.likelihood)
    assert program is not None
    is_even = problem.rows.run(program, climbs.theta)[:, 0] < _TOO_SPREAD
    return (~(is_even & climbs.found & (problem.sizes > FEW_ROWS))).nonzero()[0]
