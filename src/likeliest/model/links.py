"""Links, such as exp and expit, through which a regression's predictor enters an argument."""

from collections.abc import Sequence

from ..expression import ONE, Expr, exp, factors, terms
from ..expression.tree import SUBTRACT
from ..families import Argument
from ..special import SIGMOIDS
from .leaves import moves

LINKS = (exp, *SIGMOIDS)


def under_link(value: Expr) -> Expr | None:
    """The z of link(z), counting exp(-exp(z)) and its complement as links."""
    survival = value.args[1] if value.op is SUBTRACT and value.args[0] is ONE else value
    if survival.op is exp and (hazard := -survival.args[0]).op is exp:
        return hazard.args[0]
    return value.args[0] if value.op in LINKS else None


def levels_off(value: Expr, link: Expr, arguments: Sequence[Argument]) -> bool:
    """Whether the argument, a multiple of this link, comes to a plateau within its own range.

    Rows on a plateau cost little however badly they fit, so there may be several maxima.
    """
    ranges = {(each.domain.low, each.domain.high) for each in arguments if each.value is value}
    is_growth = link.op is exp and under_link(link) is link.args[0]
    return not is_growth and (value is not link or ranges != {(0, 1)})


def under_scaled_links(value: Expr, arguments: Sequence[Argument]) -> list[Expr]:
    """What is under each link, in an argument that is links times a scale which shapes no curve.

    So it is with a total that a sigmoid shares out between two arguments, as in a beta regression,
    and with a scale before exp that another argument settles, as in gamma(k, exp(z)/k).
    """
    rest, (share, total) = value, _share_and_total(value)
    others, found = [each.value for each in arguments if each.value is not value], []
    if share.op in SIGMOIDS and any(_takes_the_rest(share, total, other) for other in others):
        rest, found = total, [share.args[0]]
    scale, growth = factors(rest, lambda factor: not (factor.per_row and moves(factor)))
    elsewhere = {leaf for other in others for leaf in other.inputs}
    if growth.op is exp and all(leaf in elsewhere for leaf in scale.inputs if moves(leaf)):
        is_positive = all(each.domain.low >= 0 for each in arguments if each.value is value)
        return [*found, growth.args[0]] if is_positive else []
    return found if growth is ONE else []


def _share_and_total(value: Expr) -> tuple[Expr, Expr]:
    return factors(value, lambda factor: factor.op in SIGMOIDS and factor.per_row)


def _takes_the_rest(share: Expr, total: Expr, other: Expr) -> bool:
    other_share, other_total = _share_and_total(other)
    if other_total is not total or other_share.op is not share.op:
        return False
    return set(terms(other_share.args[0])) == set(terms(-share.args[0]))
