"""The order of a curve's like terms, such as two decays, peaks or tones, which can be exchanged."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...expression import Expr, derivative, substitute, symbol, terms, walk
from ...likelihood.chain import inner_formulas
from ...model import Model
from .. import signals
from ..climbs import on_diagonal
from ..signals.anatomy.components import Tone
from ..signals.anatomy.formulas import probe
from ..signals.anatomy.reader import signal_in
from ..signals.anatomy.signal import Signal
from ..signals.twins import are_as_likely
from ..solutions import OK, Solutions
from .canonical import transform


@dataclass(frozen=True)
class _Group:
    #: By term and role: the positions of each term's own parameters.
    places: np.ndarray
    #: For tones and pulses, the role of the frequency or location, and -1 if that is a period.
    #: These may be spelled differently, so only the likelihood can tell that they are alike.
    key: int | None = None
    direction: float = 1.0


def order_terms(solutions: Solutions) -> None:
    """Each goes to the start that it is nearest, or else by rising frequency or location."""
    problem = solutions.problem
    for group in _groups(problem.model, signal_in(problem)):
        if _order(solutions, group):
            signals.settle(solutions)  # signs and phases follow the starts of their new names


def _order(solutions: Solutions, group: _Group) -> bool:
    """Exchange pairs until none is crossed, and say whether any moved."""
    count, has_moved = len(group.places), False
    is_open = (solutions.verdicts == OK)[:, None, None].repeat(count, 1).repeat(count, 2)
    for _ in range(count**3):
        crossed = _crossed(solutions, group) & is_open
        if not np.count_nonzero(crossed):
            break
        first, second = np.argwhere(crossed.any(axis=0))[0]
        order = np.arange(solutions.theta.shape[1])
        order[group.places[[first, second]]] = group.places[[second, first]]
        samples = np.flatnonzero(crossed[:, first, second])
        part, theta = solutions.problem.select(samples), solutions.theta[samples]
        allowed = ((part.lower <= theta[:, order]) & (theta[:, order] <= part.upper)).all(axis=1)
        if group.key is not None:
            allowed &= are_as_likely(part, theta, theta[:, order])
        transform(solutions, samples[allowed], np.eye(len(order))[order])
        is_open[samples[~allowed], first, second] = False
        has_moved |= bool(allowed.any())
    return has_moved


@np.errstate(all="ignore")
def _crossed(solutions: Solutions, group: _Group) -> np.ndarray:
    """By sample, term and later term: whether the two should change places."""
    problem, places = solutions.problem, group.places
    is_told = problem.request.has_start[places] & problem.likelihood.nonlinear[places]
    roles = is_told.any(axis=0)
    if group.key is not None and roles[group.key]:
        roles = np.arange(len(roles)) == group.key
    telling = places[:, roles]
    starts = np.where(is_told[:, roles], problem.request.values[telling], np.nan)
    misses = np.fmax((solutions.theta[:, None, telling] - starts[:, None]) ** 2, 0)
    changes = misses - misses.diagonal(0, 1, 2).swapaxes(1, 2)[:, :, None]
    # In standard errors, so that what tells the two apart best counts most.
    variances = solutions.triangle[:, on_diagonal(telling)]
    losses = (changes + changes.swapaxes(1, 2)) / (variances[:, :, None] + variances[:, None])
    loss = losses.sum(axis=-1)
    if group.key is not None:
        ranks = group.direction * solutions.theta[:, places[:, group.key]]
        loss = np.where(loss == 0, ranks[:, None] - ranks[:, :, None], loss)
    return np.triu(loss < 0, 1)


@lru_cache(maxsize=256)
def _groups(model: Model, signal: Signal | None) -> list[_Group]:
    components = _like_components(signal) if signal else []
    taken = [k for group in components for k in group.places.flat]
    return components + [x for x in _like_terms(model) if not np.isin(x.places, taken).all()]


def _like_components(signal: Signal) -> list[_Group]:
    """Tones, or pulses, with as many parameters of their own."""
    uses = Counter(k for each in signal.components for k in each.positions)
    groups: dict[tuple[type, int, int, float], list[list[int]]] = {}
    for each in signal.components:
        own = [k for k in each.positions if uses[k] == 1]
        if signal.sought[own].any():
            key, direction = int(signal.sought[own].argmax()), 1.0
            if isinstance(each, Tone):
                slope = derivative(each.rate, signal.model.parameters[own[key]].leaf)
                direction = -1.0 if probe(slope * each.rate) < 0 else 1.0
            groups.setdefault((type(each), len(own), key, direction), []).append(own)
    return [
        _Group(places[places[:, key].argsort()], key, direction)
        for (*_, key, direction), group in groups.items()
        if len(places := np.array(group)) > 1
    ]


def _like_terms(model: Model) -> list[_Group]:
    """Terms that differ only in their own parameters."""
    groups: dict[object, list[list[int]]] = {}
    for formula in () if model.factors else inner_formulas(model, list(model.positions)):
        for term in terms(formula):
            if own := _own_parameters(model, term):
                roles = {leaf: symbol(("role", k)) for k, leaf in enumerate(own)}
                key = formula, substitute([term], roles)[0]
                groups.setdefault(key, []).append([model.positions[leaf] for leaf in own])
    return [_Group(np.array(group)) for group in groups.values() if len(group) > 1]


def _own_parameters(model: Model, term: Expr) -> list[Expr]:
    without = substitute(model.formulas, dict.fromkeys([term, -term], symbol(("hole",))))
    elsewhere = {leaf for formula in without for leaf in formula.inputs}
    return [leaf for leaf in walk([term]) if leaf in model.positions and leaf not in elsewhere]
