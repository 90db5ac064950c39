"""The mean and the variance of any distribution, as formulas. NaN where they do not exist."""

import math

from ..expression import NAN, Expr, add_up, exp, floor, frozen, is_finite, lift, log, where
from ..families import Distribution
from ..model.normalisation import customs
from ..model.wrappers import Mixture
from ..special import log_integral, log_sum

#: How far from 1 the rule may find the total probability, and the share that a tail may hide.
_TOLERANCE = 1e-6
#: So many widths out, a tail must have faded. Formulas overflow not far beyond, and then seem to.
_FAR = 1e70


def mean(distribution: Distribution) -> Expr:
    if (known := distribution.mean()) is not None:
        return known
    if isinstance(distribution, Mixture):
        return add_up(map(Expr.__mul__, distribution.weights, map(mean, distribution.parts)))
    centre, (first,) = _about_centre(distribution, 1)
    return centre + first


def variance(distribution: Distribution) -> Expr:
    if (known := distribution.variance()) is not None:
        return known
    if isinstance(distribution, Mixture):
        means = [mean(part) for part in distribution.parts]
        centre = add_up(map(Expr.__mul__, distribution.weights, means))
        parts = zip(distribution.weights, distribution.parts, means, strict=True)
        return add_up(w * (variance(part) + (own - centre) ** 2) for w, part, own in parts)
    _, (first, second) = _about_centre(distribution, 2)
    return second - first**2


def _about_centre(distribution: Distribution, order: int) -> tuple[Expr, list[Expr]]:
    """The median, and the moments about it up to this order."""
    extent, log_pdf = distribution.extent, distribution.log_pdf
    centre = frozen(distribution.quantile(lift(0.5), lift(0.5)))
    width = frozen(exp(-log_pdf(centre)))
    # A user's formula may have kinks, which the rule resolves slowly.
    spacing = 1 / 512 if customs(distribution) else 1 / 64

    def side(power: int, sign: int, end: Expr) -> Expr:
        def log_term(x: Expr) -> Expr:
            return log_pdf(x) + power * log(abs(x - centre))

        if distribution.discrete:
            return exp(log_sum(log_term, floor(centre) + sign, end, sign))
        total = log_integral(log_term, centre, end, width, spacing=spacing)
        beyond = log_term(centre + sign * _FAR * width) + log(_FAR * width)
        lingers = ~is_finite(end) & (beyond > total + math.log(_TOLERANCE))
        return where(lingers, NAN, exp(total))

    def moment(power: int) -> Expr:
        return side(power, 1, extent.high) + (-1) ** power * side(power, -1, extent.low)

    moments = [moment(power) for power in range(1, order + 1)]
    total = moment(0) + (exp(log_pdf(centre)) if distribution.discrete else 0)
    # A rule that misses some of the probability, as it can with several peaks, is not believed.
    return centre, [where(abs(frozen(total) - 1) < _TOLERANCE, each, NAN) for each in moments]
