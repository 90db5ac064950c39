"""The clauses after `;`, which bound parameters."""

import math

from ..errors import suggest
from ..expression.parser import Syntax
from ..expression.tree import NUMBER
from ..kernel import evaluate
from .formulas import Reader
from .leaves import is_factor, is_unknown
from .model import Model

#: The smaller side, the larger, and whether it is strict.
Comparison = tuple[Syntax, Syntax, bool]


def comparisons(reader: Reader, clause: Syntax) -> list[Comparison]:
    if clause.kind != "compare" or not {*clause.operators} <= {"<", "<=", ">", ">="}:
        advice = "To hold a parameter at a value, use `fixed`."
        raise reader.error(clause, f"A bound is written as `A > 0` or `0 < f < 0.5`. {advice}")
    links = zip(clause.args, clause.operators, clause.args[1:], strict=False)
    return [(*((a, b) if "<" in sign else (b, a)), "=" not in sign) for a, sign, b in links]


def read_bounds(
    reader: Reader, stated: list[Comparison], model: Model
) -> dict[str, tuple[float, float]]:
    """The lowest and the highest value, by the name of a parameter or of a factor."""
    unknowns = filter(is_unknown, model.leaves)
    names = [leaf.value.name if is_factor(leaf) else leaf.value for leaf in unknowns]
    bounds: dict[str, tuple[float, float]] = {}
    for low, high, _ in stated:
        named, other = (high, low) if high.text in names or not _is_name(low) else (low, high)
        if not _is_name(named):
            raise reader.error(low, "A bound compares one parameter with a number.")
        if named.text not in names:
            hint = " It is a column." if named.text in model.columns else suggest(named.text, names)
            raise reader.error(named, f"`{named.text}` is not a parameter of the model.{hint}")
        limit = reader.limit(other)
        if limit.inputs:
            raise reader.error(other, "A bound compares one parameter with a number.")
        value = limit.value if limit.op is NUMBER else evaluate([limit], {}).item()
        name = _bounded_name(reader, named, model)
        least, most = bounds.get(name, (-math.inf, math.inf))
        bounds[name] = (max(value, least), most) if named is high else (least, min(value, most))
    return bounds


def _bounded_name(reader: Reader, named: Syntax, model: Model) -> str:
    """`b` and `b[district]` are a whole factor, and `b[north]` is one of its levels."""
    if named.kind != "index":
        return named.text
    factor = next((each for each in model.factors if each.name == named.text), None)
    if factor is None or len(named.args) != 1 or named.args[0].args:
        raise reader.error(named, 'A level is named as in `b[north]`, or `b["far north"]`.')
    level = named.args[0].text
    return named.text if level == factor.column else factor.parameter(level)


def _is_name(syntax: Syntax) -> bool:
    return syntax.kind in ("name", "index") and syntax.text not in ("pi", "inf")
