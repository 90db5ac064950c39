"""`compare`, and its ranking."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ..data import as_table, read
from ..errors import listing
from ..inference.comparison import TIE, fit_families, ranks_and_weights
from ..solver import capped
from .fit import Fit


@dataclass(frozen=True, eq=False)
class Comparison:
    """Fits in the order of their AIC. Index it by position, or by a family's name."""

    fits: tuple[Fit, ...]
    #: One for each fit. The manual lists the keys.
    rows: tuple[dict[str, Any], ...]
    #: The reason for each family that has no fit.
    left_out: dict[str, str]
    #: "counts" or "continuous".
    kind: str

    @property
    def message(self) -> str:
        """The verdict in words."""
        leaders = [row["family"] for row in self.rows if row["rank"] == 1]
        if len(self) == 1:
            verdict = f"Only {listing(leaders)} was fitted."
        elif len(leaders) > 1:
            verdict = f"{listing(leaders)} tie: their AICs are within {TIE:g} of the lowest."
        else:
            verdict = f"{listing(leaders)} is best, by {self.rows[1]['delta']:.1f} in AIC."
        if self[0].status == "ok" and any(map(math.isnan, self[0].se.values())):
            verdict += f" But `{leaders[0]}` is not regular, and AIC then flatters it."
        return f"{verdict} The best may still fit badly, which its `gof` tests."

    def to_dict(self) -> dict[str, Any]:
        """The result as plain Python values."""
        return {
            "message": self.message,
            "kind": self.kind,
            "n": self[0].n,
            "rows": [row | {"params": dict(row["params"])} for row in self.rows],
            "left_out": dict(self.left_out),
        }

    def __len__(self) -> int:
        return len(self.fits)

    def __iter__(self) -> Iterator[Fit]:
        return iter(self.fits)

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return self.fits[key]
        for row, fit in zip(self.rows, self.fits, strict=True):
            if row["family"] == key:
                return fit
        raise KeyError(f"`{key}` has no fit. {self.left_out.get(key, '')}".rstrip())

    def __repr__(self) -> str:
        from ..report.comparison import as_text

        return as_text(self)


def compare(
    data: Any,
    response: str | None = None,
    families: Iterable[str] | str | None = None,
    weights: Any = None,
    missing: str = "error",
    threads: int | None = None,
) -> Comparison:
    """Fit every family that suits the data, and rank them by AIC.

    Args:
        data: An array, a table in memory or a file's path. `weights`, `missing` and `threads` are
            as for `fit`.
        response: A column's name, or the left side of a model: `"right(hours, observed=failed)"`.
        families: Names or right sides of models, such as `"mixture(normal, normal)"`. Or
            `"counts"` or `"continuous"`, for all that suit such data.
    """
    table = read(data) if isinstance(data, str | os.PathLike) else as_table(data)
    with capped(threads):
        solutions, left_out, discrete = fit_families(table, response, families, weights, missing)
    ranked = sorted(((name, Fit(x)) for name, x in solutions.items()), key=lambda x: x[1].aic)
    aics = [fit.aic for _, fit in ranked]
    ranks, shares = ranks_and_weights(aics)
    sharing = Counter(ranks)
    rows = tuple(
        {
            "rank": rank, "tied": sharing[rank] > 1, "family": name, "model": fit.model,
            "parameters": len(fit.params) - len(fit.fixed), "loglik": fit.loglik, "aic": fit.aic,
            "aicc": fit.aicc, "bic": fit.bic, "delta": fit.aic - aics[0], "weight": share,
            "status": fit.status, "params": fit.params,
        }
        for (name, fit), rank, share in zip(ranked, ranks, shares, strict=True)
    )  # fmt: skip
    kind = "counts" if discrete else "continuous"
    return Comparison(tuple(fit for _, fit in ranked), rows, left_out, kind)
