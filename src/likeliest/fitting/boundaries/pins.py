"""Maxima on a bound: the user's, a domain's closed end, or an end of the support at the data."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from ...kernel import Floats
from ...likelihood import Likelihood, remembered
from ...model import Model
from ...solver.native.layout import RAN_OFF
from ..climbs import Climbs
from ..problem import Problem, wants_pilot
from ..solutions import OK, Solutions, Verdict
from ..starts.pilot import pilot_of
from .edges import Candidate, Solve


@lru_cache(maxsize=256)
def _closed_ends(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """By side and parameter: the bounds that a maximum may lie on, and those the data attain."""
    support, parameters = model.family.support, model.parameters
    ends = (support.includes_high, support.high), (support.includes_low, support.low)
    attained = np.array([[shut and x.leaf is end for x in parameters] for shut, end in ends], bool)
    return np.array(
        [[x.closed[side] for x in parameters] for side in (0, 1)], bool
    ) | attained, attained


class _Pins(NamedTuple):
    """Some attained ends, held at the data."""

    positions: np.ndarray
    #: The sign of the slope that presses each against the data.
    outward: Floats
    #: For each entry of a survey, the one that takes its place.
    sources: np.ndarray
    verdict: Verdict


def at_the_data(problem: Problem, search: Solve) -> Solutions:
    """The usual maximum of a family with attained ends, or else what `search` finds."""
    if not _usually_ends_at_the_data(problem.likelihood):
        return search(problem)
    free = (problem.lower[0] < problem.upper[0]).tobytes()
    return _first_borne_out(problem, _usual_pins(problem.likelihood, free), None, search)


def _first_borne_out(
    problem: Problem, choices: list[_Pins], starts: Floats | None, search: Solve
) -> Solutions:
    """For each sample, the first of the pins that its slope presses against the data."""
    if not choices:
        return search(problem)
    pins, *others = choices
    if starts is None and wants_pilot(problem.likelihood, problem.rows):
        starts = _climb_pinned(pilot_of(problem), pins, None).highest
    climbs = _climb_pinned(problem, pins, starts)
    solutions, found = Solutions.of(problem, climbs), climbs.found
    solutions.verdicts.fill(pins.verdict)
    if np.count_nonzero(found):
        _, score, hessian = problem.jets(climbs.theta)
        holds = (score.take(pins.positions, axis=1) * pins.outward > 0).all(axis=1)
        if len(loose := (found & ~holds).nonzero()[0]):
            with np.errstate(all="ignore"):  # an end that is let go stays close
                close = (climbs.theta + score / abs(hessian.diagonal(0, 1, 2)))[loose]
            solutions.put(loose, _first_borne_out(problem.part(loose), others, close, search))
    if len(lost := (~found).nonzero()[0]):
        solutions.put(lost, _first_borne_out(problem.part(lost), others, None, search))
    return solutions


def _climb_pinned(problem: Problem, pins: _Pins, starts: Floats | None) -> Climbs:
    survey = (problem.with_starts() if starts is None else problem).survey.copy()
    survey[:, : len(pins.sources)] = survey.take(pins.sources, axis=1)
    return replace(problem, survey=survey).climb(starts)


@remembered
def _usually_ends_at_the_data(likelihood: Likelihood) -> bool:
    model = likelihood.model
    is_plain = not (model.bounds or model.covariates or likelihood.is_kinked)
    return is_plain and model.distribution.single_peak and bool(_closed_ends(model)[1].any())


@remembered
def _usual_pins(likelihood: Likelihood, free: bytes) -> list[_Pins]:
    """All the free ends; and then not that which censored rows may push beyond the data."""
    model, width = likelihood.model, likelihood.width
    patterns = [_closed_ends(model)[1] & np.frombuffer(free, bool)]
    if model.response.kind in ("right", "left"):
        patterns.append(patterns[0] & [[model.response.kind != x] for x in ("right", "left")])
    found = []
    for pattern in {each.tobytes(): each for each in patterns if each.any()}.values():
        sides, positions = pattern.nonzero()
        sources = np.arange(len(likelihood.statistics) + 2 * width)
        bounds = sources[-2 * width :].reshape(2, width)
        bounds[1 - sides, positions] = bounds[sides, positions]
        verdict = _verdict(model, pattern, np.full(width, np.nan), OK)
        found.append(_Pins(positions, 2.0 * sides - 1, sources, verdict))
    return found


def pinned_candidates(problem: Problem, climbs: Climbs, solve: Solve) -> Iterator[Candidate]:
    """Pin the parameters that a climb has driven against a bound."""
    if not np.count_nonzero(_closed_ends(problem.model)[0]) and not _is_tamed(problem):
        return
    if not np.count_nonzero(climbs.stray_loglik > -np.inf):
        return
    problem, width = problem.with_starts(), problem.likelihood.width
    ends = np.stack([problem.lower, problem.upper], axis=1)
    pressed = _pressed(problem, climbs, ends).reshape(problem.count, -1)
    if _is_tamed(problem):  # a threshold is no part of the support
        position = problem.model.positions[problem.model.family.support.low]
        ends[:, 1, position] = np.nextafter(ends[:, 1, position], -np.inf)
    patterns, which = np.unique(pressed, axis=0, return_inverse=True)
    for k, pattern in enumerate(patterns.reshape(-1, 2, width)):
        if not pattern.any():
            continue
        samples, pinned = np.flatnonzero(which.ravel() == k), pattern[0] | pattern[1]
        at_bound = np.where(pattern[0], ends[samples, 0], ends[samples, 1])
        part = problem.select(samples).holding(pinned, at_bound)
        part.starts[:, 0] = climbs.stray[samples]
        solutions = solve(part)
        for verdict, own in solutions.by_verdict().items():
            solutions.verdicts[own] = _verdict(problem.model, pattern, at_bound[own[0]], verdict)
        inside = partial(_just_inside, solutions.theta, problem.starts[samples, 0], pinned)
        yield Candidate(samples, solutions, inside, np.zeros_like(pinned))


def _is_tamed(problem: Problem) -> bool:
    """Whether a threshold's shape is held, which may leave the likelihood bounded at the data."""
    return _has_threshold(problem.model) and bool((problem.lower[0] == problem.upper[0]).any())


@lru_cache(maxsize=256)
def _has_threshold(model: Model) -> bool:
    support = model.family.support
    return support.low in model.positions and not support.includes_low


def _pressed(problem: Problem, climbs: Climbs, ends: Floats) -> np.ndarray:
    """By sample, side and parameter: whether the stray has all but reached that bound."""
    closed, attained = _closed_ends(problem.model)
    with np.errstate(invalid="ignore"):
        room = abs(problem.starts[:, :1] - ends)
        near = abs(climbs.stray[:, None] - ends) <= np.maximum(1e-3 * room, 1e-13 * abs(ends))
    # Under truncation, the likelihood can be flat until an end is close to the data.
    near |= attained & ~near.any(axis=(1, 2), keepdims=True)
    if _is_tamed(problem):
        closed = np.tile(closed, (problem.count, 1, 1))
        closed[:, 1, problem.model.positions[problem.model.family.support.low]] = (
            climbs.stray_ending == RAN_OFF
        )
    has_stray = (climbs.stray_loglik > -np.inf)[:, None, None]
    return near & closed & has_stray & np.isfinite(ends) & (ends[:, :1] < ends[:, 1:])


def _just_inside(theta: Floats, start: Floats, pinned: np.ndarray, chosen: np.ndarray) -> Floats:
    return np.where(pinned, theta + 1e-3 * (start - theta), theta)[chosen, None]


def _verdict(model: Model, pattern: np.ndarray, values: Floats, inner: Verdict) -> Verdict:
    pins = tuple(
        (side, position, value == (parameter.low, parameter.high)[side])
        for side, flags in enumerate(pattern.tolist())
        for position, (parameter, value) in enumerate(zip(model.parameters, values, strict=True))
        if flags[position]
    )
    return _worded(model, pins, inner)


@lru_cache(maxsize=1024)
def _worded(model: Model, pins: tuple[tuple[int, int, bool], ...], inner: Verdict) -> Verdict:
    """A pin is a side, a parameter's position, and whether that is its own bound or the data's."""
    on_bounds, sentences, names = [], [], []
    for side, position, is_own in pins:
        parameter = model.parameters[position]
        names.append(parameter.name)
        if is_own:
            on_bounds.append(f"`{parameter.name}` = {(parameter.low, parameter.high)[side]:g}")
        else:
            extreme = ("largest", "smallest")[side]
            sentences.append(f"`{parameter.name}` is the {extreme} value of the data.")
    if on_bounds:
        simpler = f"the simpler model with {' and '.join(on_bounds)}"
        sentences.insert(0, f"The likelihood is highest on a bound, so this is {simpler}.")
    return replace(
        inner,
        status="boundary" if on_bounds else inner.status,
        remarks=" ".join([*sentences, inner.remarks]).strip(),
        pinned=(*inner.pinned, *names),
    )
