"""A distribution's tails, quantiles and moments, as formulas that call routines.

Each routine is a function of the distribution's own arguments, so its machine code serves every
model and every expression.
"""

import math
from collections.abc import Iterable
from functools import cached_property, lru_cache, reduce

from ...expression import (
    NAN,
    ONE,
    ZERO,
    Expr,
    add_up,
    derivative,
    exp,
    floor,
    frozen,
    is_finite,
    lift,
    log,
    minimum,
    sqrt,
    symbol,
    where,
)
from ...families import Distribution, Family
from ...families.numerical import log_odds
from ...families.real import Normal
from ...model import Model
from ...model.wrappers import Mixture, Truncated
from ...special import log_integral, log_sum, logaddexp, logit
from ...special.roots import has_search
from .routines import Routine
from .saturation import log_tail, supported

_X, _P, _POWER, _SIDE, _CENTRE = (symbol(("population", k)) for k in range(5))
#: How far from 1 the rule may find the total probability, and the share that a tail may hide.
_TOLERANCE = 1e-6
#: So many widths out, a tail must have faded. Formulas overflow not far beyond, and then seem to.
_FAR = 1e70


@lru_cache(maxsize=256)
def population(model: Model) -> Distribution:
    """The distribution before truncation. One inside a mixture or an inflation belongs to it."""
    distribution = model.distribution
    while isinstance(distribution, Truncated):
        distribution = distribution.base
    if model.noise and model.noise.is_series:
        return Normal(mean(distribution), sqrt(variance(distribution)))
    return distribution


def odds_below(distribution: Distribution, x: Expr) -> Expr:
    """The log-odds of X <= x."""
    extent = distribution.extent
    return supported(_odds(distribution, x), minimum(x - extent.low, extent.high - x))


def _odds(distribution: Distribution, x: Expr) -> Expr:
    if isinstance(distribution, Mixture):
        parts = [_odds(part, x) for part in distribution.parts]
        shares = list(zip(map(log, distribution.weights), parts, strict=True))
        below, above = (
            reduce(logaddexp, (weight + log_tail(side * odds) for weight, odds in shares))
            for side in (1, -1)
        )
        return below - above
    standard, origin, unit = _standardised(distribution)
    own = _routines(standard)
    return own.log_odds(own.values | {_X: (x - origin) / unit})


def quantile(distribution: Distribution, p: Expr) -> Expr:
    formula = distribution.quantile(p, 1 - p)
    if not (has_search(formula) or distribution.discrete):
        return formula
    standard, origin, unit = _standardised(distribution)
    own = _routines(standard)
    return origin + unit * own.quantile(own.values | {_P: p})


def mean(distribution: Distribution) -> Expr:
    """NaN where it does not exist."""
    if isinstance(distribution, Mixture):
        return _average(distribution, map(mean, distribution.parts))
    if (own := _routines(distribution)).mean:
        return own.mean(own.values)
    centre, (first,) = _about_centre(distribution, 1)
    return centre + first


def variance(distribution: Distribution) -> Expr:
    """NaN where it does not exist."""
    if isinstance(distribution, Mixture):
        centre, parts = mean(distribution), distribution.parts
        return _average(distribution, (variance(x) + (mean(x) - centre) ** 2 for x in parts))
    if (own := _routines(distribution)).variance:
        return own.variance(own.values)
    _, (first, second) = _about_centre(distribution, 2)
    return second - first**2


def _average(mixture: Mixture, values: Iterable[Expr]) -> Expr:
    return add_up(map(Expr.__mul__, mixture.weights, values))


def _about_centre(distribution: Distribution, order: int) -> tuple[Expr, list[Expr]]:
    """The median, and the moments about it up to this order."""
    own, centre = _routines(distribution), frozen(quantile(distribution, lift(0.5)))

    def side(power: int, sign: int) -> Expr:
        given = {_CENTRE: centre, _POWER: lift(power), _SIDE: lift(sign)}
        return sign**power * own.half_moment(own.values | given)

    total, *moments = (side(power, 1) + side(power, -1) for power in range(order + 1))
    total += exp(distribution.log_pdf(centre)) if distribution.discrete else 0
    # A rule that misses some of the probability, as it can with several peaks, is not believed.
    return centre, [where(abs(frozen(total) - 1) < _TOLERANCE, each, NAN) for each in moments]


@lru_cache(maxsize=256)
def _standardised(distribution: Distribution) -> tuple[Distribution, Expr, Expr]:
    """The distribution of (X - origin)/unit, which has fewer arguments to differentiate by."""
    if not isinstance(distribution, Family):
        return distribution, ZERO, ONE
    roles = [each.domain.role for each in distribution.arguments]
    units = [role for role in roles if role not in (None, "location")]
    if roles.count("location") > 1 or units not in (["scale"], ["log_scale"]):
        return distribution, ZERO, ONE
    own = dict(zip(roles, distribution.values, strict=True))
    neutral: dict[str | None, int] = {"location": 0, "scale": 1, "log_scale": 0}
    standard = type(distribution)(*map(neutral.get, roles, distribution.values))
    unit = own["scale"] if "scale" in own else exp(own["log_scale"])
    return standard, own.get("location", ZERO), where(unit > 0, unit, NAN)


class _Routines:
    """Of a distribution that has a symbol in place of each argument that varies."""

    def __init__(self, distribution: Distribution) -> None:
        holes: dict[Expr, Expr] = {}
        self._law = distribution.map(
            lambda x: holes.setdefault(x, symbol(("argument", len(holes)))) if x.inputs else x
        )
        #: What each symbol stands for.
        self.values = {hole: value for value, hole in holes.items()}

    @cached_property
    def log_odds(self) -> Routine:
        return Routine(log_odds(self._law, _X), [*self.values, *[_X] * (not self._law.discrete)])

    @cached_property
    def quantile(self) -> Routine:
        """The search carries no derivatives. They follow from the tail at the root."""
        law, root, variables = self._law, Routine.RESULT, [*self.values, _P]
        if law.discrete:
            return Routine(law.quantile(_P, 1 - _P))
        if isinstance(law, Mixture):
            odds = _odds(law, root)
        else:
            odds = self.log_odds({x: x for x in self.values} | {_X: root})
        excess, rise = odds - logit(_P), derivative(odds, root)
        slopes = {each: -derivative(excess, each) / rise for each in variables}
        return Routine(law.quantile(_P, 1 - _P), slopes=slopes)

    @cached_property
    def mean(self) -> Routine | None:
        return self._closed(self._law.mean())

    @cached_property
    def variance(self) -> Routine | None:
        return self._closed(self._law.variance())

    def _closed(self, formula: Expr | None) -> Routine | None:
        return None if formula is None else Routine(formula, list(self.values))

    @cached_property
    def half_moment(self) -> Routine:
        """The part of the expectation of |X - centre|^power that lies on one side of the centre."""
        law = self._law
        end = where(_SIDE > 0, law.extent.high, law.extent.low)

        def log_term(x: Expr) -> Expr:
            return law.log_pdf(x) + where(_POWER > 0, _POWER * log(abs(x - _CENTRE)), 0)

        if law.discrete:
            moment = exp(log_sum(log_term, floor(_CENTRE) + _SIDE, end, _SIDE))
        else:
            width = frozen(exp(-law.log_pdf(_CENTRE)))
            total = log_integral(log_term, _CENTRE, end, width)
            beyond = log_term(_CENTRE + _SIDE * _FAR * width) + log(_FAR * width)
            lingers = ~is_finite(end) & (beyond > total + math.log(_TOLERANCE))
            moment = where(lingers, NAN, exp(total))
        return Routine(moment, list(self.values))


_routines = lru_cache(maxsize=256)(_Routines)
