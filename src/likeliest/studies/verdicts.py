"""What a study found for each target, in words."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .plan import MLE
from .run import Outcome
from .summary import Row

#: What counts as small or near: the bias over the spread, the variance's relative distance from
#: the bound, and the coverage's distance from its level, as a share of the misses allowed.
SMALL_BIAS, NEAR_BOUND, NEAR_LEVEL = 0.2, 0.1, 0.2
#: Below these numbers of estimates there is no verdict, and one with a caution.
_TOO_FEW, _FEW = 100, 1000


@dataclass(frozen=True)
class _Promise:
    subject: str
    claim: str
    #: How far a row's figure is from its ideal, and that figure as text.
    measure: Callable[[Row], tuple[float, str]]
    limit: float
    #: The distance's Monte Carlo error from a single estimate, if the promise is kept.
    noise: float

    def holds(self, row: Row) -> bool:
        return self.measure(row)[0] <= self.limit

    def instead(self, row: Row) -> str:
        distance, text = self.measure(row)
        is_unsure = distance <= self.limit + 2 * self.noise / math.sqrt(_kept(row))
        return text + ", within Monte Carlo error of the limit" * is_unsure


def _kept(row: Row) -> int:
    return row["replications"] - row["failures"]


def _bias(row: Row) -> tuple[float, str]:
    if not 0 < row["variance"] < math.inf:
        return math.inf if row["bias"] else 0, f"{row['bias']:.3g}"
    share = abs(row["bias"]) / math.sqrt(row["variance"])
    return share, f"{share:.2f} standard deviations"


def _variance(row: Row) -> tuple[float, str]:
    if not (row["crlb"] > 0 and row["variance"] < math.inf):
        return math.inf, f"{row['variance']:.3g}"
    ratio = row["variance"] / row["crlb"]
    return abs(ratio - 1), f"{float(f'{ratio:.3g}'):,g} times the bound"


def _promises(interval: str, level: float) -> list[_Promise]:
    return [
        _Promise("The bias", "small beside the spread", _bias, SMALL_BIAS, 1),
        _Promise("The variance", "near the bound", _variance, NEAR_BOUND, math.sqrt(2)),
        _Promise(
            f"The coverage of the {'Wald' if interval == 'wald' else interval} interval",
            f"near {100 * level:g}%",
            lambda row: (abs(row["coverage"] - level), f"{row['coverage']:.1%}"),
            NEAR_LEVEL * (1 - level),
            math.sqrt(level * (1 - level)),
        ),
    ]


def verdicts_of(outcomes: Sequence[Outcome], rows: Sequence[Sequence[Row]]) -> dict[str, str]:
    """`rows` holds those of each outcome. With sizes and a sweep, each swept value has a line."""
    has_sizes = len({each.case.n for each in outcomes}) > 1
    series: dict[tuple[str, str], list[tuple[Outcome, list[Row]]]] = {}
    for outcome, own in zip(outcomes, rows, strict=True):
        by_target: dict[str, list[Row]] = {}
        for row in own:
            by_target.setdefault(row["target"], []).append(row)
        heading = f"At {_setting(own[0])}: " if has_sizes and outcome.case.setting else ""
        for target, group in by_target.items():
            series.setdefault((target, heading), []).append((outcome, group))
    lines: dict[str, list[str]] = {}
    for (target, heading), points in series.items():
        lines.setdefault(target, []).append(heading + _verdict(target, points, has_sizes))
    return {target: "\n".join(each) for target, each in lines.items()}


def _setting(row: Row) -> str:
    return ", ".join(f"{name} = {value:g}" for name, value in row["at"].items())


def _verdict(target: str, points: list[tuple[Outcome, list[Row]]], by_size: bool) -> str:
    options = points[0][0].case.options
    by_size = by_size or options.swept is None
    place = (lambda row: f"n = {row['n']:,}") if by_size else _setting
    rows = [next(row for row in group if row["estimator"] == MLE) for _, group in points]
    sentences, promises = [], _promises(options.interval, options.level)
    judged = [row for row in rows if _kept(row) >= _TOO_FEW]
    if reason := next(filter(None, (each.targets[target].reason for each, _ in points)), ""):
        sentences.append(reason)
    if not judged:
        sentences.append(f"A verdict needs at least {_TOO_FEW} estimates.")
    else:
        for promise, figure in zip(promises, ("variance", "crlb", "coverage"), strict=True):
            if known := [row for row in judged if not math.isnan(row[figure])]:
                sentences.append((_by_size if by_size else _by_setting)(promise, known))
        if options.replications < _FEW:
            sentences.append(f"With {options.replications} replications, this is rough.")
    for count, what in (("boundary", "ended on a boundary"), ("failures", "gave no estimate")):
        if places := [f"{row[count]:,} at {place(row)}" for row in rows if row[count]]:
            sentences.append(
                f"Of {options.replications:,} fits, these {what}: {', '.join(places)}."
            )
    if any(row["failures"] for row in rows):
        sentences.append("The figures describe the others.")
        if cause := next(filter(None, (each.estimates.reason for each, _ in points)), ""):
            sentences.append(f"The first failure: {cause}")
    return " ".join([*sentences, *_rivals(points[-1][1], rows[-1], place(rows[-1]))])


def _by_size(promise: _Promise, rows: list[Row]) -> str:
    last = rows[-1]
    if not promise.holds(last):
        return (
            f"{promise.subject} is not {promise.claim} {'by' if len(rows) > 1 else 'at'} "
            f"n = {last['n']:,}: it is {promise.instead(last)}."
        )
    first = max((k + 1 for k, row in enumerate(rows) if not promise.holds(row)), default=0)
    word = "from" if len(rows) > 1 else "at"
    return f"{promise.subject} is {promise.claim} {word} n = {rows[first]['n']:,}."


def _by_setting(promise: _Promise, rows: list[Row]) -> str:
    def places(chosen: list[Row], detail: Callable[[Row], str]) -> str:
        (name,) = rows[0]["at"]
        return f"{name} = " + ", ".join(f"{row['at'][name]:g}{detail(row)}" for row in chosen)

    kept = [row for row in rows if promise.holds(row)]
    if not (broken := [row for row in rows if not promise.holds(row)]):
        return f"{promise.subject} is {promise.claim} at {places(kept, lambda _: '')}."
    faults = places(broken, lambda row: f" ({promise.instead(row)})")
    if not kept:
        return f"{promise.subject} is not {promise.claim} at {faults}."
    return f"{promise.subject} is {promise.claim} at {places(kept, lambda _: '')}, not at {faults}."


def _rivals(rows: list[Row], mle: Row, place: str) -> list[str]:
    if not 0 < mle["mse"] < math.inf:
        return []
    return [
        f"At {place}, `{row['estimator']}` has {row['mse'] / mle['mse']:.3g} times the MLE's mse."
        for row in rows
        if row is not mle and not math.isnan(row["mse"])
    ]
