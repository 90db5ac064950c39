"""What users write with exponentials, as the functions that keep its digits."""

from ..expression import ONE, Expr, exp, expm1, factors, log, primitive, substitute, walk, where
from ..expression.elementary import POWER, power_partials
from ..expression.tree import ADD, MULTIPLY, NUMBER, SUBTRACT
from ..special import SIGMOIDS, cosh, expit, sech
from ..special.complex import IMAGINARY_UNIT


def difference(a: Expr, b: Expr) -> Expr:
    """a - b, with the complement of a link as a link."""
    return b.op(-b.args[0]) if a is ONE and b.op in SIGMOIDS else a - b


def quotient(a: Expr, b: Expr) -> Expr:
    """a/b, with a divisor that would overflow as a factor of `expit` or `sech`."""
    if not _overflows(b):
        return a / b
    if b.op is MULTIPLY:
        return quotient(quotient(a, b.args[0]), b.args[1])
    if b.op is POWER:
        base, degree = b.args
        return quotient(a, base) * quotient(ONE, base) ** (degree - 1)
    if b.op is cosh:
        return a * sech(b.args[0])
    odds = b.args[b.args[0] is ONE]
    cancelled, rest = factors(a, lambda factor: factor is odds)
    if cancelled is odds and odds not in walk([rest]):
        return substitute([a], {odds: expit(odds.args[0])})[0]  # in place, to keep names in order
    return a * expit(-odds.args[0])


def raised(base: Expr, exponent: Expr) -> Expr:
    """base**exponent, with a negative power of what would overflow as a quotient."""
    divisor = base**-exponent
    return quotient(ONE, divisor) if _overflows(divisor) else base**exponent


def _overflows(divisor: Expr) -> bool:
    """Whether it is cosh(u) or 1 + exp(u), or has a power of one as a factor."""
    op, args = divisor.op, divisor.args
    if IMAGINARY_UNIT in divisor.inputs:
        return False
    if op is MULTIPLY:
        return any(map(_overflows, args))
    if op is POWER:
        return args[1].op is NUMBER and args[1].value > 1 and _overflows(args[0])
    return op is cosh or (op is ADD and ONE in args and any(x.op is exp for x in args))


@primitive(
    lambda _, base, exponent: power_partials(base**exponent, base, exponent),
    textbook=lambda base, exponent: base**exponent - 1,
)
def _power_less_one(base: Expr, exponent: Expr) -> Expr:
    return where(base > 0, expm1(exponent * log(base)), base**exponent - 1)


def with_expm1(formula: Expr) -> Expr:
    """Next to an end of a density's support, 1 - exp(u) and 1 - x**a as written round to 0."""
    new: dict[Expr, Expr] = {}
    for node in walk([formula]):
        if node.op is SUBTRACT and ONE in node.args:
            is_first = node.args[0] is ONE
            other = node.args[is_first]
            if other.op is exp or (other.op is POWER and other.args[1].inputs):
                less_one = expm1 if other.op is exp else _power_less_one
                value = less_one(*substitute(other.args, new))
                new[node] = -value if is_first else value
    return substitute([formula], new)[0]
