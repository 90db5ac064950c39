"""A range, stretched over the whole line, where the trapezoidal rule is at its best."""

from ..expression import ONE, Expr, exp, is_finite, log, where


def _by_ends(low: Expr, high: Expr, both: Expr, lower: Expr, upper: Expr, neither: Expr) -> Expr:
    """The formula for those of the ends that are finite."""
    has_high = is_finite(high)
    return where(is_finite(low), where(has_high, both, lower), where(has_high, upper, neither))


def unbounded(x: Expr, low: Expr, high: Expr) -> Expr:
    """The range, stretched over the whole line."""
    above, below = log(x - low), -log(high - x)
    return _by_ends(low, high, above + below, above, below, x)


def bounded(u: Expr, low: Expr, high: Expr) -> tuple[Expr, Expr]:
    """The inverse of that, and its slope."""
    odds = exp(u)
    rest = 1 / where(is_finite(low), 1 + odds, odds)
    part = (high - low) * odds * rest
    between = where(u > 0, high - (high - low) * rest, low + part)  # from the nearer end
    x = _by_ends(low, high, between, low + odds, high - rest, u)
    return x, _by_ends(low, high, part * rest, odds, rest, ONE)
