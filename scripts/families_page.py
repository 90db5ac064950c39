"""An MkDocs hook that writes docs/families.md from the declarations, before every build.

The page is a file like the others, so that it can be read without a build too.
"""

import math
import sys
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import sympy

from likeliest.algebra import formula
from likeliest.expression import Expr, symbol
from likeliest.families import FAMILIES, Domain, Family
from likeliest.families.noise import GaussianNoise

PAGE = Path(__file__).parents[1] / "docs" / "families.md"
INTRODUCTION = """\
<!-- Each build of the manual writes this page from the declarations. Edit those. -->

# Families

Parameters are listed in positional order; `likeliest families` prints the same list. Each formula
is the **logarithm** of the density or the mass at x, in a textbook's form. The kernels use
rearrangements that keep their accuracy in the tails and at points such as a GEV shape of 0.
F1 and F2 stand for sums that have no closed form.

- **Edges** are the simpler models at which a fit can end as a [boundary](verdicts.md#boundary).
- **No standard error** lists the parameters whose `se` can be NaN at a maximum, and when.
- `fit.to_scipy()` returns the SciPy equivalent with the estimates filled in.

A family that is missing here can be written as [`density(...)`](language.md#your-own-density).
"""


class Name(sympy.Symbol):
    """A parameter's name, in the place of its value."""

    def __round__(self) -> "Name":
        return self


def in_scipy(family: Family) -> str:
    """The family's own conversion, run on names; or on numbers, if it has several cases."""
    modules = [each for name, each in sys.modules.items() if name.startswith("likeliest.families.")]
    try:
        with ExitStack() as stack:
            for module in modules:
                stack.enter_context(patch.object(module, "math", sympy, create=True))
            found = family.to_scipy(*map(Name, family.domains))
    except TypeError:
        found = family.to_scipy(*(domain.typical[1] for domain in family.domains.values()))
        return f"`{found[0]}`, with the arguments that `fit.to_scipy()` works out" if found else ""
    if found is None:
        return ""
    name, shapes, keywords = found
    arguments = [*map(str, shapes), *(f"{key}={value}" for key, value in keywords.items())]
    return f"`{name}({', '.join(arguments)})`"


def number(value: float) -> str:
    return f"{value:g}".replace("inf", "∞").replace("-", "−")


def between(low: str, name: str, high: str, includes: tuple[bool, bool]) -> str:
    """An inequality, in which an open end is the empty string."""
    after_low, before_high = ("≤" if included else "<" for included in includes)
    if high:
        return f"{low} {after_low} {name} {before_high} {high}".removeprefix(f" {after_low} ")
    return f"{name} {'≥' if includes[0] else '>'} {low}" if low else f"any {name}"


def end(value: float | str) -> str:
    if isinstance(value, str):
        return f"`{value}`"
    return number(value) if math.isfinite(value) else ""


def parameter(name: str, domain: Domain) -> str:
    if domain.given:
        return f"`{name}`, a whole number or a column that you give"
    return between(end(domain.low), f"`{name}`", end(domain.high), (domain.closed, domain.closed))


def support(family: Family) -> str:
    if isinstance(family, GaussianNoise) and family.is_complex:
        return "any complex x"
    own = family.support
    ends: list[Expr] = [own.low, own.high]
    low, high = ("" if each.args else end(each.value) for each in ends)
    text = between(low, "x", high, (own.includes_low, own.includes_high))
    text += " at which the formula is real" * any(each.args for each in ends)
    return text + ", a whole number" * family.discrete


def section(kind: type[Family]) -> str:
    family = kind(*map(symbol, kind.domains))
    edges = [
        ", ".join(f"`{name}` → {number(value)}" for name, value in edge.limits.items())
        + f": {edge.name}"
        for edge in family.edges()
    ]
    irregular = [
        ", ".join(f"`{name}`" for name in each.arguments) + f": {each.reason}"
        for each in family.irregularities()
    ]
    facts = {
        "Parameters": "; ".join(parameter(*each) for each in kind.domains.items()),
        "Support": support(family),
        "SciPy": in_scipy(family),
        "R": kind.in_r and f"`{kind.in_r}`",
        "Edges": "; ".join(edges),
        "Which maximum": family.unbounded,
        "No standard error": "; ".join(irregular),
    }
    return "\n\n".join([
        f"### {kind.name}",
        f"`{kind.name}({', '.join(kind.domains)})`. {summary(kind)}",
        f"```math\n{formula(kind.name)}\n```",
        "\n".join(f"- **{label}:** {fact}" for label, fact in facts.items() if fact),
    ])  # fmt: skip


def summary(kind: type[Family]) -> str:
    return (kind.__doc__ or "").partition("\n")[0]


def page() -> str:
    kinds = [FAMILIES[name] for name in sorted(FAMILIES)]
    parts = [INTRODUCTION.rstrip()]
    for title, discrete in ("Continuous", False), ("Counts", True):
        chosen = [kind for kind in kinds if kind.discrete == discrete]
        links = " · ".join(f"[{kind.name}](#{kind.name})" for kind in chosen)
        parts += [f"## {title}", links, *map(section, chosen)]
    return "\n\n".join(parts) + "\n"


def on_pre_build(**_: object) -> None:
    # `mkdocs serve` builds again after any write.
    if (text := page()) != PAGE.read_text(encoding="utf-8"):
        PAGE.write_text(text, encoding="utf-8")
