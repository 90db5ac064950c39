"""Complex formulas, taken apart into real ones."""

from ..errors import ModelError
from ..expression import ONE, ZERO, Expr, exp, log, rebuild, sqrt, symbol, tree, walk, where
from ..expression.elementary import LOG, POWER
from .logs import kink
from .trigonometry import atan2, cos, cosh, sin, sinh

IMAGINARY_UNIT = symbol(("imaginary unit",))

Pair = tuple[Expr, Expr]


def real_and_imaginary(formula: Expr) -> Pair:
    parts: dict[Expr, Pair] = {IMAGINARY_UNIT: (ZERO, ONE)}
    for expr in walk([formula], skip=parts):
        args = [parts[arg] for arg in expr.args]
        if IMAGINARY_UNIT not in expr.inputs:
            parts[expr] = expr, ZERO
        elif all(imaginary is ZERO for _, imaginary in args):
            parts[expr] = rebuild(expr, [real for real, _ in args]), ZERO
        else:
            parts[expr] = _apply(expr.op, *args)
    return parts[formula]


def times(z: Pair, w: Pair) -> Pair:
    return z[0] * w[0] - z[1] * w[1], z[0] * w[1] + z[1] * w[0]


def _apply(op: tree.Op, z: Pair, *others: Pair) -> Pair:
    (a, b), (c, d) = z, others[0] if others else (ZERO, ZERO)
    if op is tree.ADD:
        return a + c, b + d
    if op is tree.SUBTRACT:
        return a - c, b - d
    if op is tree.NEGATE:
        return -a, -b
    if op is tree.MULTIPLY:
        return times(z, (c, d))
    if op is tree.DIVIDE:
        size = c**2 + d**2
        return (a / c, b / c) if d is ZERO else times(z, (c / size, -d / size))
    if op is exp:
        return exp(a) * cos(b), exp(a) * sin(b)
    if op is LOG:
        return log(a**2 + b**2) / 2, atan2(b, a)
    if op is POWER:
        return _apply(exp, times((c, d), _apply(LOG, z)))
    if op is sqrt:
        return _apply(POWER, z, (ONE / 2, ZERO))
    if op is sin:
        return sin(a) * cosh(b), cos(a) * sinh(b)
    if op is cos:
        return cos(a) * cosh(b), -sin(a) * sinh(b)
    if op is tree.ABS or op is kink:
        return sqrt(a**2 + b**2), ZERO
    if op is tree.WHERE and b is ZERO:
        return where(a, c, others[1][0]), where(a, d, others[1][1])
    raise ModelError(f"`{op.name}` takes real values, but is given a complex one.")
