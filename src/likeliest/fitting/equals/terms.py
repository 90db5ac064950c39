"""The order of a curve's like terms, such as two decays, peaks or tones, which can be exchanged."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np

from ...expression import Expr, derivative, substitute, symbol, terms, walk
from ...kernel import Floats
from ...likelihood.chain import inner_formulas
from ...model import Model
from .. import signals
from ..signals.anatomy.formulas import probe
from ..signals.anatomy.reader import signal_in
from ..signals.anatomy.signal import Signal
from ..signals.anatomy.tone import Tone
from ..signals.twins import are_as_likely
from ..solutions import Solutions
from .order import Swaps, put_in_order


@dataclass(frozen=True)
class _Group:
    #: By term and role: the positions of each term's own parameters.
    places: np.ndarray
    #: How many parameters the model has.
    width: int
    #: For tones and pulses, the role of the frequency or location, and -1 if that is a period.
    key: int | None = None
    direction: float = 1.0

    @cached_property
    def swaps(self) -> Swaps:
        pairs = np.array(list(combinations(range(len(self.places)), 2)))
        moved, sources = (self.places[x].reshape(len(x), -1) for x in (pairs, pairs[:, ::-1]))
        return Swaps(pairs, moved, np.eye(self.width)[sources], np.zeros(moved.shape))

    def ranks(self, theta: Floats) -> Floats:
        return self.direction * theta[:, self.places[:, self.key]]


def order_terms(solutions: Solutions) -> None:
    """Each goes to the start that it is nearest, or else by rising frequency or location."""
    problem = solutions.problem
    is_started = problem.request.has_start & problem.likelihood.nonlinear
    for group in _groups(problem.model, signal_in(problem)):
        is_told, ranks = is_started, None
        if group.key is not None:
            keys, is_key = group.places[:, group.key], np.zeros_like(is_started)
            is_key[keys] = is_started[keys]
            is_told, ranks = is_key if is_key.any() else is_started, group.ranks
        # Terms may be spelled differently, or appear elsewhere too, so the likelihood must agree.
        if put_in_order(solutions, group.swaps, is_told, ranks, are_as_likely):
            signals.settle(solutions)  # signs and phases follow the starts of their new names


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
        _Group(places[places[:, key].argsort()], len(signal.model.names), key, direction)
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
    return [
        _Group(np.array(group), len(model.names)) for group in groups.values() if len(group) > 1
    ]


def _own_parameters(model: Model, term: Expr) -> list[Expr]:
    without = substitute(model.formulas, dict.fromkeys([term, -term], symbol(("hole",))))
    elsewhere = {leaf for formula in without for leaf in formula.inputs}
    return [leaf for leaf in walk([term]) if leaf in model.positions and leaf not in elsewhere]
