"""Whether a fit's errors and intervals hold at its own sample size, by simulation."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ..errors import Error, listing
from ..fitting import Solution, Solutions
from ..formatting import number, printable, rounded, text_table
from ..kernel import Floats
from ..solver import capped
from .calibration import normal_point
from .intervals import intervals
from .sampling.replicates import Replicates

_METHODS = {"profile": "profile", "wald": "Wald"}
#: An interval holds unless it misses this many times as often as it says, beyond chance.
_TOLERATED = 1.3
#: A bias is worth a word from this share of the estimate's standard deviation.
_NOTABLE_BIAS = 0.2


@dataclass(frozen=True)
class Check:
    message: str
    #: One for each estimated parameter. The manual lists the keys.
    rows: tuple[dict[str, Any], ...]
    level: float
    replications: int
    #: How many replicates had no maximum and were left out, and how many ended on a boundary.
    failures: int
    boundary: int

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"rows": [dict(row) for row in self.rows]}

    def __repr__(self) -> str:
        header = ["", "true value", "bias", "±", "spread", "std. error", "profile", "Wald"]
        lines = [
            [
                row["parameter"],
                number(row["value"]),
                *rounded(row["bias"], row["bias_se"]),
                *(number(row[key], 3) for key in ("sd", "se")),
                *(_percent(row[f"{method}_coverage"]) for method in _METHODS),
            ]
            for row in self.rows
        ]
        return f"{printable(self.message)}\n\n{text_table([header, *lines])}"


def check(
    solution: Solution,
    replications: int = 2000,
    seed: int | None = 0,
    level: float = 0.95,
    threads: int | None = None,
) -> Check:
    normal_point(level)
    if solution.basis != "observed":
        raise Error(
            "`check` examines the maximum itself, with its own errors and intervals. Ask the fit "
            "from before `robust()`, `expected()` or `bias_corrected()`."
        )
    problem, truth = solution.problem, solution.params
    free = np.flatnonzero(~problem.request.is_fixed)
    names = [problem.model.names[k] for k in free]
    if not names:
        raise Error("Every parameter is fixed, so there is no estimate to check.")

    def measure(solutions: Solutions) -> Floats:
        """By sample and parameter: estimate, error, on a boundary, and each method's cover."""
        estimates, errors = (each[:, free] for each in solutions.reported())
        on_edge = np.array([[verdict.status == "boundary"] for verdict in solutions.verdicts])
        covered = (
            np.column_stack([_covers(solutions, name, truth[name], level, way) for name in names])
            for way in _METHODS
        )
        return np.stack(np.broadcast_arrays(estimates, errors, on_edge, *covered), axis=2)

    with capped(threads):
        found, failures = Replicates(solution).measure(measure, replications, seed)
    rows = tuple(_row(name, truth[name], found[:, k].T) for k, name in enumerate(names))
    count, boundary = len(found), int(found[:, 0, 2].sum())
    sentences = [
        f"In {count:,} samples of {problem.sizes[0]:,.0f} simulated from this fit, "
        + ", and ".join(_on_coverage(rows, method, level, count) for method in _METHODS)
        + "."
    ]
    if biased := [row for row in rows if _is_biased(row)]:
        sentences.append(
            f"For {listing(row['parameter'] for row in biased)}, the bias is over "
            f"{_NOTABLE_BIAS:.0%} of the spread."
        )
    if boundary:
        sentences.append(f"{boundary:,} of the fits ended on a boundary.")
    if failures:
        sentences.append(f"Another {failures:,} samples had no maximum, and were left out.")
    return Check(" ".join(sentences), rows, level, count + failures, failures, boundary)


def _covers(solutions: Solutions, name: str, value: float, level: float, method: str) -> Floats:
    """1 where the interval holds the value, 0 where it does not, and NaN where there is none."""
    low, high = intervals(solutions, name, level, method, None)
    return np.where(low <= high, (low <= value) & (value <= high), math.nan)


def _row(name: str, value: float, found: Floats) -> dict[str, Any]:
    estimates, errors, _, *covered = found
    count, errors = len(estimates), errors[~np.isnan(errors)]
    with np.errstate(invalid="ignore"):
        misses = np.where(estimates == value, 0, estimates - value)
        spread = float(misses.std(ddof=1)) if count > 1 else math.nan
        row = {
            "parameter": name,
            "value": value,
            "bias": float(misses.mean()),
            "bias_se": spread / math.sqrt(count),
            "median_bias": float(np.median(misses)),
            "sd": spread,
            "se": float(np.median(errors)) if len(errors) else math.nan,
        }
    for method, hits in zip(_METHODS, covered, strict=True):
        given = int((~np.isnan(hits)).sum())
        share = float(np.nansum(hits)) / given if given else math.nan
        row[f"{method}_coverage"] = share
        row[f"{method}_coverage_se"] = math.sqrt(share * (1 - share) / max(given, 1))
        row[f"{method}_missing"] = count - given
    return row


def _on_coverage(rows: tuple[dict[str, Any], ...], method: str, level: float, count: int) -> str:
    key, subject = f"{method}_coverage", f"the {100 * level:g}% {_METHODS[method]} intervals"
    measured = [row for row in rows if not math.isnan(row[key])]
    if not measured:
        return f"there are no {_METHODS[method]} intervals"
    worst = min(measured, key=lambda row: row[key])
    error = math.sqrt(level * (1 - level) / (count - worst[f"{method}_missing"]))
    chance = error * normal_point(1 - 0.05 / len(measured))  # the worst of many is low by chance
    words = f"{subject} hold"
    if 1 - worst[key] > max(_TOLERATED * (1 - level), 1 - level + chance):
        words = f"{subject} fall short"
    words += f" (at worst {_percent(worst[key])}, for `{worst['parameter']}`)"
    fewest = max(rows, key=lambda row: row[f"{method}_missing"])
    if (missing := fewest[f"{method}_missing"]) > 0.01 * count:
        words += f", but `{fewest['parameter']}` has none in {missing:,} of them"
    return words


def _is_biased(row: dict[str, Any]) -> bool:
    return bool(abs(row["bias"]) > max(_NOTABLE_BIAS * row["sd"], 3 * row["bias_se"]))


def _percent(share: float) -> str:
    return "none" if math.isnan(share) else f"{share:.1%}"
