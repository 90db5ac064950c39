"""Results as records that every later release must read. docs/storage.md gives the format."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..data import Table, write_atomically
from ..errors import DataError, Error, FitError, ModelError
from ..fitting import Problem, Solutions, Verdict
from ..fitting.boundaries.edges import limits_of
from ..fitting.climbs import diagonal, packed, unpacked
from ..fitting.problem import pose
from ..fitting.request import request_for
from ..fitting.solutions import OK
from ..likelihood import likelihood_of
from ..model import Model, model_for
from ..model.binding import DEFAULT_RESPONSE, statement
from ..report import fits as batch
from ..report.strict_json import dumps
from .fit import Fit
from .fits import Fits
from .stored_data import Record, columns_of, floats, indices, require, table_of, texts

FORMAT_VERSION = 1
#: In a JSON file. Each takes up to 25 bytes there, and several times that while it is written.
MOST_NUMBERS = 20_000_000
MOST_BYTES = 1_000_000_000

_CAUSES: dict[str, type[Error]] = {"data": DataError, "model": ModelError, "fit": FitError}
_BASES = ("observed", "expected", "sandwich", "corrected")


def save(result: Fit | Fits, path: str | os.PathLike[str]) -> None:
    """Write a result, with the data that its model reads, as JSON."""
    write_atomically(path, dumps(to_document(result)) + "\n")


def load(path: str | os.PathLike[str]) -> Fit | Fits:
    """The result that `save` or `likeliest fit --output` wrote. Nothing is fitted again."""
    try:
        if os.path.getsize(path) > MOST_BYTES:
            raise DataError(f"A stored result has at most {MOST_BYTES:,} bytes.")
        result = from_record(json.loads(Path(path).read_bytes()))
        if isinstance(result, Fit) and result.status != "failed":
            _require_agreement(result)
    except OSError as error:
        raise DataError(f"Cannot load {path}. {error.strerror}.") from None
    except Error as error:
        raise DataError(f"Cannot load {path}. {error}") from None
    except (ValueError, RecursionError) as error:
        raise DataError(f"Cannot load {path}. It is damaged, or is not JSON: {error}.") from None
    return result


def to_document(result: Fit | Fits) -> Record:
    """The record, with the summary that people and other programs look for."""
    record = to_record(result)
    if (size := _count_numbers(record)) > MOST_NUMBERS:
        raise DataError(
            f"This result and its data hold {size:,} numbers, and a JSON file takes up to "
            f"{MOST_NUMBERS:,}. Pickle it, or keep just the estimates: `to_dict()`, --json, "
            "or a .csv file."
        )
    summary = result.to_dict() if isinstance(result, Fit) else batch.summary(result)
    return {"format_version": FORMAT_VERSION, **summary, **record}


def to_record(result: Fit | Fits) -> Record:
    """All that a result consists of, as plain values and arrays."""
    if isinstance(result, Fits):
        solutions, own = result.solutions, {"kind": "fits", "groups": result.keys}
    else:
        one = result._solution if result.status == "failed" else result.solution
        arrays = (np.array([x]) for x in (one.theta, one.loglik, one.triangle, one.verdict))
        solutions, own = Solutions(one.problem, *arrays), {"kind": "fit", "basis": one.basis}
    problem = solutions.problem
    if not problem.model.columns:
        raise ModelError("A fit of a Python function cannot be stored. Keep its `to_dict()`.")
    return {
        "format_version": FORMAT_VERSION,
        "model": problem.model.text,
        **own,
        "options": _options_of(problem),
        "solution": _solution_of(solutions),
        "data": {
            "rows": problem.table.rows,
            "unnamed": problem.table.bare,
            "levels": {name: list(labels) for name, labels in problem.model.levels.items()},
            "samples": problem.rows.spans,
            "weights": problem.weights,
            "columns": columns_of(problem.model, problem.table),
        },
    }


def from_record(record: Any) -> Fit | Fits:
    version = record.get("format_version") if isinstance(record, dict) else None
    if type(version) is not int or version < 1:
        raise DataError("It is not a stored result. `save` and `fit --output` write those.")
    if version > FORMAT_VERSION:
        raise DataError(
            f"It has format version {version}, and this release reads up to version "
            f"{FORMAT_VERSION}. Upgrade likeliest."
        )
    try:
        return _result(record)
    except KeyError as error:
        raise DataError(f"It is damaged: the entry {error} is missing.") from None
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise DataError(f"It is damaged: {str(error).rstrip('.')}.") from None


def _options_of(problem: Problem) -> Record:
    request = problem.request

    def values(chosen: np.ndarray) -> dict[str, float]:
        return {problem.model.names[k]: float(request.values[k]) for k in np.flatnonzero(chosen)}

    return {
        "start": values(request.has_start),
        "fixed": values(request.is_fixed),
        "references": list(request.references),
        "dropped": request.dropped,
    }


def _solution_of(solutions: Solutions) -> Record:
    groups, which = solutions.by_verdict(), np.zeros(solutions.problem.count, int)
    for position, samples in enumerate(groups.values()):
        which[samples] = position
    causes = {error: cause for cause, error in _CAUSES.items()}
    return {
        "parameters": list(solutions.problem.model.names),
        "values": solutions.theta,
        "loglik": solutions.loglik,
        "covariance": solutions.triangle,
        "verdict": which,
        "verdicts": [
            {
                "status": verdict.status,
                "remarks": verdict.remarks,
                "cause": verdict.error and causes.get(verdict.error, "fit"),
                "limits": {name: float(value) for name, value in verdict.limits.items()},
                "on_bound": list(verdict.pinned),
                "irregular": list(verdict.irregular),
            }
            for verdict in groups
        ],
    }


def _result(record: Record) -> Fit | Fits:
    solutions = _solutions(_problem(record), record["solution"])
    count = solutions.problem.count
    if record["kind"] == "fits":
        keys = {name: list(texts(labels)) for name, labels in record["groups"].items()}
        require(all(len(each) == count for each in keys.values()), "some groups have no label")
        return Fits(solutions, keys)
    require(record["kind"] == "fit" and count == 1, "it is neither one fit nor many")
    require(record["basis"] in _BASES, "its basis is unknown")
    return Fit(replace(solutions[0], basis=record["basis"]))


def _problem(record: Record) -> Problem:
    data, options = record["data"], record["options"]
    table = table_of(data)
    model = _model(record["model"], table, data["levels"])
    request = replace(
        request_for(model, _by_name(options["start"]), _by_name(options["fixed"])),
        references=texts(options["references"]),
        dropped=int(options["dropped"]),
    )
    spans = indices(data["samples"], 0, table.rows, len(data["samples"]), 2)
    require((spans[:, 0] <= spans[:, 1]).all(), "a sample ends before it begins")
    weights = None if data["weights"] is None else floats(data["weights"], table.rows)
    return pose(likelihood_of(model, weights is not None), request, table, weights, spans)


def _model(text: str, table: Table, levels: Mapping[str, Any]) -> Model:
    # In a model without `~`, a covariate named `x` must not be taken for the response.
    named = {DEFAULT_RESPONSE, *(name.text for name in statement(text).distribution.names())}
    model = model_for(text, table, None if named.issuperset(table.names) else DEFAULT_RESPONSE)
    require(levels.keys() == model.levels.keys(), "its factors are not the model's")
    # One sample of a batch has the levels of them all.
    stored = {name: texts(labels) for name, labels in levels.items()}
    return model if stored == model.levels else replace(model, levels=stored)


def _solutions(problem: Problem, stored: Record) -> Solutions:
    names, count = texts(stored["parameters"]), problem.count
    require(sorted(names) == sorted(problem.model.names), "its parameters are not the model's")
    width = len(names)
    theta = floats(stored["values"], count, width)
    triangle = floats(stored["covariance"], count, width * (width + 1) // 2)
    variances = triangle[:, diagonal(width)]
    require(not (variances < 0).any(), "a variance is negative")
    if names != problem.model.names:
        order = [names.index(name) for name in problem.model.names]
        theta = np.ascontiguousarray(theta[:, order])
        triangle = packed(unpacked(triangle, width)[:, order][:, :, order])
    verdicts = np.array([_verdict(problem.model, each) for each in stored["verdicts"]], object)
    which = indices(stored["verdict"], 0, len(verdicts) - 1, count)
    return Solutions(problem, theta, floats(stored["loglik"], count), triangle, verdicts[which])


def _verdict(model: Model, stored: Record) -> Verdict:
    status, remarks = texts([stored["status"], stored["remarks"]])
    limits = _by_name(stored["limits"])
    pinned, irregular = texts(stored["on_bound"]), texts(stored["irregular"])
    require(status in ("ok", "boundary", "failed"), "a status is unknown")
    require({*limits, *pinned, *irregular} <= {*model.names}, "a verdict names no parameter")
    if status == "ok" and not (remarks or irregular):
        return OK
    simpler = next((each for ends, each in _edges(model) if ends == limits), None)
    require(simpler or not limits, "its limits are not at an edge of the model")
    error = _CAUSES[stored["cause"]] if status == "failed" else None
    return Verdict(stored["status"], remarks, error, simpler, limits, pinned, irregular)


def _edges(model: Model) -> Iterator[tuple[dict[str, float], Model]]:
    """Each simpler model that this one can become, with the limits that lead to it."""
    for limit in limits_of(model):
        yield limit.values, limit.model
        for further, simpler in _edges(limit.model):
            yield further | limit.values, simpler


def _by_name(stored: Mapping[str, Any]) -> dict[str, float]:
    return {name: float(value) for name, value in stored.items()}


def _require_agreement(fit: Fit) -> None:
    try:
        fit._solution.require_same_data()
    except DataError:
        raise DataError("It is damaged: its data does not give its log-likelihood.") from None


def _count_numbers(value: Any) -> int:
    if isinstance(value, dict):
        return sum(map(_count_numbers, value.values()))
    return value.size if isinstance(value, np.ndarray) else 0
