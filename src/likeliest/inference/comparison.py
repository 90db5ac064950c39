"""Which families suit some data, and how their fits rank."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..data import Table
from ..errors import DataError, Error, FitError, ModelError, listing
from ..expression import symbol
from ..families import FAMILIES, Family
from ..families.noise import GaussianNoise
from ..families.real import Normal
from ..fitting import Problem, Solution, fit_table
from ..fitting.entry import problem_for
from ..fitting.trouble.diagnosis import data_fault
from ..model import model_for
from ..model.binding import statement
from ..progress import progress
from ..solver import LONG, in_parallel
from .sampling.empirical import Records

#: Models whose AIC differs by less than this cannot be told apart.
TIE = 2.0
_KINDS = {"counts": True, "continuous": False}


def fit_families(
    table: Table, response: str | None, families: Iterable[str] | str | None, weights: Any,
    missing: str,
) -> tuple[dict[str, Solution], dict[str, str], bool]:  # fmt: skip
    """Each family's fit, the reason for each that has none, and whether they are of counts."""
    left = _left_side(table, response, weights)
    # Any number suits the normal, so what it finds wrong is wrong for every family.
    probe = problem_for(left + Normal.name, table, None, None, None, weights, missing)
    if probe.survey[0, -1] or not probe.sizes[0] > 0:
        raise data_fault(probe)
    names = _listed(families)
    reasons: dict[str, str] = {}
    if names is None or (len(names) == 1 and names[0] in _KINDS):
        discrete = _look_like_counts(probe) if names is None else _KINDS[names[0]]
        every = {name: _unsuited(family, discrete) for name, family in FAMILIES.items()}
        reasons = {name: reason for name, reason in every.items() if reason}
        names = [name for name in every if name not in reasons]
    else:
        discrete = _common_kind(left, names, table, weights)

    def attempt(name: str) -> Solution | str:
        try:
            return fit_table(left + name, table, None, None, weights, missing)
        except (DataError, FitError) as error:
            return str(error)
        finally:
            advance(1)

    with progress(len(names), "Fitting") as advance:
        # A long sample keeps every thread busy by itself.
        outcomes = [*map(attempt, names)] if table.rows > LONG else in_parallel(attempt, names)
    named = list(zip(names, outcomes, strict=True))
    solutions = {name: each for name, each in named if isinstance(each, Solution)}
    failed = {name: each for name, each in named if isinstance(each, str)}
    if not solutions:
        raise FitError(f"No family could be fitted. For `{names[-1]}`: {failed[names[-1]]}")
    return solutions, failed | reasons, discrete


def ranks_and_weights(aics: Sequence[float]) -> tuple[list[int], list[float]]:
    """For rising AICs: ranks, which those close to a leader share with it, and Akaike's weights."""
    ranks, leader = [], 0
    for k, aic in enumerate(aics):
        # A family on its edge is just 2 behind the simpler one, whatever rounding says.
        if aic - aics[leader] >= TIE - 1e-4:
            leader = k
        ranks.append(leader + 1)
    odds = np.exp((aics[0] - np.array(aics)) / 2)
    return ranks, (odds / odds.sum()).tolist()


def _left_side(table: Table, response: str | None, weights: Any) -> str:
    """The text that goes before a family's name."""
    if response is None:
        columns = [
            name for name in table.names if not (isinstance(weights, str) and name == weights)
        ]
        if len(columns) > 1 and len(set(columns) & set(table.numeric_names)) != 1:
            raise DataError(
                f"The data has the columns {listing(table.names)}. Say which one to fit, as in "
                f'response="{columns[0]}".'
            )
        return ""
    if not isinstance(response, str) or ("~" in response and not table.resolve(response)):
        raise ModelError(
            "`response` is a column's name or what goes before a model's `~`, such as "
            f'"right(hours, observed=failed)", not {response!r}.'
        )
    column = table.resolve(response)
    return f"`{column}` ~ " if column and not column.isidentifier() else f"{response} ~ "


def _listed(families: Iterable[str] | str | None) -> list[str] | None:
    if families is None:
        return None
    names = (
        [*families] if isinstance(families, Iterable) and type(families) is not str else [families]
    )
    texts = [name for name in names if isinstance(name, str)]
    if not names or texts != names:
        raise Error('`families` is a list such as ["gamma", "weibull"], "counts" or "continuous".')
    return list(dict.fromkeys(texts))


def _common_kind(left: str, names: list[str], table: Table, weights: Any) -> bool:
    if whole := [name for name in names if statement(name).response is not None]:
        raise ModelError(
            f"`families` holds only what goes after the `~`, unlike {listing(whole)}. All share "
            "one `response`, or their likelihoods could not be compared."
        )
    column = weights if isinstance(weights, str) else None
    kinds = {name: model_for(left + name, table, column).distribution.discrete for name in names}
    masses = [name for name in names if kinds[name]]
    if 0 < len(masses) < len(names):
        raise ModelError(
            f"A mass ({listing(masses)}) cannot be ranked against a density "
            f"({listing(name for name in names if not kinds[name])}): a density's likelihood "
            "changes with the units. Compare each kind apart."
        )
    return bool(masses)


def _look_like_counts(problem: Problem) -> bool:
    """Whole numbers from 0 up, unless they look like rounded measurements or lifetimes."""
    response, rows = problem.model.response, Records.of(problem)
    if response.kind == "interval" or response.flag is not None:
        return False
    values = np.unique(rows.low[~rows.is_censored & (rows.weights > 0)])
    if not len(values) or values[0] < 0 or (values % 1).any():
        return False
    return bool(values[0] == 0 or len(values) == 1 or np.median(np.diff(values)) <= 2)


def _unsuited(family: type[Family], discrete: bool) -> str | None:
    """Why the family is not tried unless it is asked for."""
    if issubclass(family, GaussianNoise):
        return "It is a model of noise in a series, or of complex values."
    if family(*map(symbol, family.domains)).discrete != discrete:
        if discrete:
            return 'It is a density, and the data are counts. If not, pass families="continuous".'
        return 'It is for counts. If the data are counts, pass families="counts".'
    for name, domain in family.domains.items():
        if domain.given:
            return f'It needs `{name}`. List it in `families`, as in "{family.name}({name}=10)".'
        if domain.period:
            return "It is for angles. If the data are angles in radians, list it in `families`."
    return None
