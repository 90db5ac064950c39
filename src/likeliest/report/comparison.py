"""A ranking of families as text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..errors import listing
from ..formatting import count, printable, text_table

if TYPE_CHECKING:
    from ..api.comparison import Comparison


def as_text(result: Comparison) -> str:
    lines = [
        [
            f"{row['rank']}{'=' * row['tied']}",
            row["family"],
            str(row["parameters"]),
            *(f"{row[key]:.2f}" for key in ("loglik", "aic", "delta")),
            f"{row['weight']:.3f}",
            "boundary" * (row["status"] == "boundary"),
        ]
        for row in result.rows
    ]
    header = ["", "family", "parameters", "loglik", "AIC", "ΔAIC", "weight", ""]
    best, values = result[0], "counts" if result.kind == "counts" else "continuous values"
    dropped = f" ({best.dropped:,} incomplete rows dropped)" if best.dropped else ""
    lead = (
        f"{len(result)} fitted to {count(best.n)} {values}{dropped}.\n{printable(result.message)}"
    )
    return "\n\n".join([lead, text_table([header, *lines], left=(0, 1, 7)), *_reasons(result)])


def _reasons(result: Comparison) -> list[str]:
    """One line for each reason. Those that differ just in the family's name share one."""
    groups: dict[str, list[str]] = {}
    for name, reason in result.left_out.items():
        groups.setdefault(reason.replace(f" {name} needs", " it needs"), []).append(name)
    lines = [f"  {listing(names)}: {reason}" for reason, names in groups.items()]
    return ["\n".join(["Left out:", *map(printable, lines)])] if lines else []
