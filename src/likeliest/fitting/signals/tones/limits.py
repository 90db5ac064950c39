"""Suprema that tones only approach, with amplitudes that grow without limit."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from ....expression import ONE, ZERO, Expr, add_up, substitute
from ....kernel import Floats
from ....solver.native.layout import RAN_OFF
from ....special import cos
from ...climbs import Climbs, margin, on_diagonal, packed, unpacked
from ...ladder import covariance_from
from ...problem import Problem
from ...solutions import Solutions, Verdict
from ..anatomy.functions import values_at
from ..anatomy.tone import Tone
from ..plan import plan_of
from ..records import Records
from ..residuals import extended, residuals
from .band import rate_bounds


@dataclass(frozen=True)
class _Limit:
    """A simpler signal. It uses the parameters of the gains again, as coefficients."""

    formula: Expr
    tones: tuple[Tone, ...]
    #: The frequency that is gone, and its value or the parameter that it has joined.
    frequency: Expr
    value: float | Expr
    remarks: str


def approached(records: Records, theta: Floats, solve: Callable[[Problem], Climbs]) -> Solutions:
    """The best limit near one sample's highest point, or a log-likelihood of -inf."""
    problem, model, signal = records.problem, records.model, records.signal
    best = Solutions.blank(problem)
    best.loglik[:] = -np.inf
    for limit in (*_ends_of_band(records, theta), *_mergers(records, theta)):
        gains = [leaf.value for tone in limit.tones for leaf in tone.leaves[1:]]
        unbound = (*gains, limit.frequency.value)
        simpler = replace(
            model,
            distribution=model.distribution.map(partial(_replaced, signal.formula, limit.formula)),
            bounds={name: ends for name, ends in model.bounds.items() if name not in unbound},
        )
        own = np.array([model.names.index(name) for name in simpler.names])
        part = problem.for_model(simpler).holding(~signal.is_free[own], problem.lower[:, own])
        part = part.with_starts()
        carried = ~np.isin(simpler.names, gains) & problem.likelihood.nonlinear[own]
        part.starts[:, :, carried] = theta[own][carried]
        climbs = solve(part)
        if not climbs.loglik[0] > best.loglik[0]:
            continue
        covariance = np.zeros((len(theta), len(theta)))
        covariance[own[:, None], own] = unpacked(climbs.covariance[0], len(own))
        best.theta[0], best.loglik[0], best.triangle[0] = 0, climbs.loglik[0], packed(covariance)
        best.theta[0, own] = climbs.theta[0]
        value = limit.value
        values = dict.fromkeys(gains, math.nan)
        values |= {
            x.size.value: math.inf for t in limit.tones for x in t.lines if x.size is not None
        }
        values[limit.frequency.value] = (
            best.theta[0, model.positions[value]] if isinstance(value, Expr) else value
        )
        best.verdicts[0] = Verdict("boundary", limit.remarks, limit=simpler, limits=values)
    return best


def judge_near_limits(records: Records, climbs: Climbs, solve: Callable[[Problem], Climbs]) -> None:
    """Near a limit the likelihood is too flat for a climb to tell whether it has reached a top.

    It has if it is above the limit, and it has not if it is no higher.
    """

    def limit(sample: int, theta: Floats) -> Floats:
        alone = Records(records.problem.select([sample]), records.signal)
        return approached(alone, theta, solve).loglik

    is_higher = climbs.loglik > climbs.stray_loglik
    for k in np.flatnonzero(is_higher & _has_vague_size(records, climbs)).tolist():
        height = limit(k, climbs.theta[k])
        if height + 0.1 * margin(height) >= climbs.loglik[k]:
            climbs.stray[k], climbs.stray_loglik[k] = climbs.theta[k], climbs.loglik[k]
            climbs.stray_ending[k], climbs.loglik[k] = RAN_OFF, -np.inf
    if not plan_of(records).is_exact:  # there may be other ways to infinity
        return
    for k in np.flatnonzero(~is_higher & (climbs.stray_ending == RAN_OFF)).tolist():
        height = limit(k, climbs.stray[k])
        if -np.inf < height + margin(height) < climbs.stray_loglik[k]:
            hessian = records.problem.select([k]).jets(climbs.stray[[k]])[2][0]
            if (triangle := covariance_from(hessian, records.signal.is_free)) is not None:
                climbs.theta[k], climbs.covariance[k] = climbs.stray[k], triangle
                climbs.loglik[k], climbs.stray_loglik[k] = climbs.stray_loglik[k], -np.inf


def _has_vague_size(records: Records, climbs: Climbs) -> np.ndarray:
    """For each sample, whether a tone's amplitude is less than its standard error."""
    is_vague = np.zeros(len(climbs.table), bool)
    for tone in _unbounded_tones(records):
        sizes = tone.lines[0].coefficients or tone.lines[0].leaves[:1]
        own = np.array([records.model.positions[leaf] for leaf in sizes])
        variances = climbs.covariance[:, on_diagonal(own)]
        is_vague |= variances.sum(axis=1) > (climbs.theta[:, own] ** 2).sum(axis=1)
    return is_vague


def _replaced(old: Expr, new: Expr, formula: Expr) -> Expr:
    return substitute([formula], {old: new})[0]


def _unbounded_tones(records: Records) -> list[Tone]:
    upper, positions = records.problem.upper[0], records.model.positions
    return [
        tone
        for tone in records.signal.tones
        if tone.frequency is not None
        and tone.is_free
        and len(tone.lines) == 1
        and tone.lines[0].bend is ZERO
        and upper[positions[tone.leaves[1]]] == np.inf
    ]


def _rest(records: Records, *without: Tone) -> Expr:
    others = (each.formula for each in records.signal.components if each not in without)
    return add_up([records.signal.background, *others])


def _ends_of_band(records: Records, theta: Floats) -> Iterator[_Limit]:
    """At 0 a real tone is a polynomial. At half the sampling rate, its signs alternate."""
    for tone in [] if records.signal.is_complex else _unbounded_tones(records):
        assert tone.frequency is not None
        sampling, (line,) = records.sampling(tone.time), tone.lines
        rate = tone.rates(theta[None])[0]
        end = np.round(rate / sampling.nyquist) * sampling.nyquist * sampling.is_even
        low, high = rate_bounds(records, tone, theta)
        slack = 1e-9 * sampling.nyquist
        if not (abs(rate - end) * sampling.span < math.pi and low - slack <= end <= high + slack):
            continue
        if low <= -sampling.nyquist and high >= sampling.nyquist:
            end = abs(end) % (2 * sampling.nyquist)
        signs = cos(end * (tone.time - sampling.first)) if end else ONE
        time = (tone.time - sampling.middle) / sampling.span
        # Powers that the background has cancel against it, and leave higher ones.
        view = residuals(records, (), theta[None])[0]
        basis, powers = view.basis, list[Expr]()
        for degree in range(len(basis) + 2):
            power = line.envelope * signs * time**degree
            values = records.evaluate(power, theta[None]) * (1 if view.root is None else view.root)
            if len(larger := extended(basis, values)) > len(basis):
                basis, powers = larger, [*powers, power]
        if len(powers) < 2:
            continue
        position = records.model.positions[tone.frequency]
        value = float(tone.placed(theta[None], end, 0.0, 1.0, 1.0, 0.0)[0, position]) + 0.0
        first, second = line.leaves
        shape = "a trend with alternating signs" if end else "a trend"
        yield _Limit(
            _rest(records, tone) + first * powers[0] + second * powers[1],
            (tone,),
            tone.frequency,
            value,
            f"The likelihood is highest as `{tone.frequency.value}` goes to {value:g} and the "
            f"amplitude grows without limit, where the tone becomes {shape}.",
        )


def _mergers(records: Records, theta: Floats) -> Iterator[_Limit]:
    """Two tones that meet in opposite phases are one whose complex amplitude changes linearly."""
    for first, second in combinations(_unbounded_tones(records), 2):
        assert first.frequency is not None and second.frequency is not None
        if first.time is not second.time or first.lines[0].envelope is not second.lines[0].envelope:
            continue
        joined = {second.frequency: first.frequency}
        sampling = records.sampling(first.time)
        rates = values_at(records.model, theta[None], first.rate, second.rate)[:, 0]
        if sampling.is_even:
            rates = np.angle(np.exp(1j * rates * sampling.spacing)) / sampling.spacing
        gap = np.diff(rates if records.signal.is_complex else abs(rates))[0]
        if (
            substitute([second.rate], joined)[0] is first.rate
            and abs(gap) * sampling.span < math.pi
        ):
            growing = substitute([second.formula], joined)[0] * (first.time - sampling.middle)
            yield _Limit(
                _rest(records, second) + growing / sampling.span,
                (first, second),
                second.frequency,
                first.frequency,
                f"The likelihood is highest as `{second.frequency.value}` meets "
                f"`{first.frequency.value}` and both amplitudes grow without limit, where the two "
                "tones become one whose amplitude changes linearly.",
            )
