"""`likeliest families`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import ModelError, suggest
from .console import show_json
from .options import Json

if TYPE_CHECKING:
    from ..families import Domain, Family


def families(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="NAME", help="Show only these families.")
    ] = None,
    json: Json = False,
) -> None:
    """List the families, with their parameters in order.

    \b
    Examples:
      likeliest families
      likeliest families gev gpd --json
    """
    from ..families import FAMILIES

    for name in names or ():
        if name not in FAMILIES:
            raise ModelError(f"There is no family `{name}`.{suggest(name, FAMILIES)}")
    chosen = {name: FAMILIES[name] for name in names or sorted(FAMILIES)}
    if json:
        show_json({name: _facts(family) for name, family in chosen.items()})
        return

    from rich.console import Console
    from rich.table import Table

    table = Table("family", "ranges", "describes", box=None, pad_edge=False)
    table.columns[0].no_wrap, table.columns[0].style = True, "bold"
    for name, family in chosen.items():
        ranges = filter(None, (_range(*each) for each in family.domains.items()))
        table.add_row(f"{name}({', '.join(family.domains)})", "\n".join(ranges), _purpose(family))
    Console(markup=False, highlight=False, emoji=False).print(table)


def _purpose(family: type[Family]) -> str:
    return (family.__doc__ or "").partition("\n")[0]


def _facts(family: type[Family]) -> dict[str, Any]:
    return {
        "description": _purpose(family),
        "discrete": family.discrete,
        "parameters": {
            name: {"low": each.low, "high": each.high, "closed": each.closed, "given": each.given}
            for name, each in family.domains.items()
        },
    }


def _range(name: str, domain: Domain) -> str | None:
    less, more = ("≤", "≥") if domain.closed else ("<", ">")
    if domain.given:
        return f"{name} given"
    if math.isinf(domain.high):
        return None if math.isinf(domain.low) else f"{name} {more} {domain.low:g}"
    return f"{domain.low:g} {less} {name} {less} {domain.high:g}"
