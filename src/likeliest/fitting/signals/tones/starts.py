"""Which frequencies a tone may have: least squares at each point of a grid, by FFT."""

import math
from functools import reduce
from itertools import product
from typing import NamedTuple, TypeVar

import numpy as np

from ....expression import Expr
from ....kernel import Floats
from ..anatomy.tone import Line, Tone
from ..knobs import Knobs
from ..records import Records
from ..residuals import Residuals, noise_of
from .band import FEWEST, LARGE_GRID, grid_of
from .fourier import Grid
from .periodogram import Fitter, is_plain, shortlist

Numbers = TypeVar("Numbers", Floats, Expr)
#: Every peak above this share of the highest is climbed, up to a number: where the grid's heights
#: are the likelihood's own, and where they only suggest it.
EXACT, _ROUGH = (0.8, 32), (0.3, 8)
_AROUND = np.arange(3)[:, None]


class _Peaks(NamedTuple):
    samples: np.ndarray
    heights: Floats
    starts: Floats


def _joined(parts: list[_Peaks]) -> _Peaks:
    return _Peaks(*map(np.concatenate, zip(*parts, strict=True)))


def tone_starts(
    records: Records, tone: Tone, view: Residuals, theta: Floats, kept: np.ndarray, is_exact: bool
) -> Floats:
    """By sample, rank and parameter: the highest peaks. Ranks that a sample lacks are NaN."""
    positions = records.model.positions
    is_kept = tone.frequency is None or bool(kept[positions[tone.frequency]])
    grid = grid_of(records, tone, theta[0], is_kept)
    if grid.count > LARGE_GRID:
        records.keep_for_now()
    share, most = EXACT if is_exact else _ROUGH
    if not tone.knobs:
        peaks = _peaks(records, tone, grid, view, theta, share)
    else:
        found, knobs = [], Knobs(records, tone, kept)
        rungs = knobs.rungs(knobs.ladder, knobs.shares(), abs(view.values), 32)
        for point in knobs.settings(theta[0], rungs)[0]:
            variant = theta.copy()
            variant[:, knobs.positions] = point[knobs.positions]
            found.append(_peaks(records, tone, grid, view, variant, 0.6))
        peaks, most = _joined(found), 2 * most
        highest = np.zeros(len(theta))
        np.maximum.at(highest, peaks.samples, peaks.heights)
        is_high = peaks.heights >= share * highest[peaks.samples]
        peaks = _Peaks(*(each[is_high] for each in peaks))
    if is_exact and (scale := noise_of(records.signal).scale) is not None and view.root is None:
        squares = view.squares.take(peaks.samples)
        peaks.starts[:, scale] = noise_level(squares, peaks.heights, records.size)
    starts = _ranked(peaks, len(theta), most if tone.is_free else 3 * most)
    return starts if is_exact else _variants(records, tone, grid, starts)


def noise_level(squares: Numbers, height: Numbers, rows: Numbers | int) -> Numbers:
    """The standard deviation that a peak leaves. It stays above 0 on a perfect fit."""
    return ((squares - 0.999 * height) / rows) ** 0.5


def _peaks(
    records: Records, tone: Tone, grid: Grid, view: Residuals, theta: Floats, share: float
) -> _Peaks:
    if len(theta) > 1 and len(theta) * grid.count > 4 * LARGE_GRID:
        half = len(theta) // 2
        first, second = (
            _peaks(records, tone, grid, view.select(part), theta[part], share)
            for part in (slice(half), slice(half, None))
        )
        return _joined([first, second._replace(samples=second.samples + half)])

    def prepare() -> list[Fitter]:
        return [Fitter(records, tone, line, grid, view, theta[0]) for line in tone.lines]

    if records.is_long and grid.count > FEWEST and is_plain(records, tone, view):
        listed, *fits = shortlist(records, tone, grid, view, share)
    else:
        is_steady = view.is_steady and grid.count > 1 and tone.is_steady
        key = Fitter, tone, id(view.basis)
        fitters = records.remember(key, prepare) if is_steady else prepare()
        listed, fits = np.arange(grid.count), [fitter(view.values) for fitter in fitters]
    heights = np.zeros((len(theta), len(listed) + 2))
    middle = heights[:, 1:-1]
    middle[:] = reduce(np.add, [each for _, each in fits])
    bar = np.maximum(heights[:, :-2], heights[:, 2:])
    np.maximum(bar, share * heights.max(axis=1, keepdims=True), out=bar)
    samples, bins = (middle >= bar).nonzero()
    left, top, right = heights[samples, bins + _AROUND]
    lines: list[Floats | float] = []
    sampling = records.sampling(tone.time)
    for line, (gains, _) in zip(tone.lines, fits, strict=True):
        gain = gains[samples, bins]
        lines += [sign_of(records, line), gain.real, gain.imag]
    bins = listed[bins]
    starts = tone.interpolated(
        theta.take(samples, axis=0), left, top, right, bins, grid.first, grid.step,
        sampling.first, sampling.span, *lines,
    )  # fmt: skip
    if not tone.is_free:
        # Of two mirror images, the positive one comes first.
        top = top * (1 + 1e-9 * np.sign(grid.first + grid.step * bins))
    return _Peaks(samples, top, starts)


def sign_of(records: Records, line: Line) -> float:
    if line.size is None:
        return 1.0
    return 1.0 if records.problem.upper[0, records.model.positions[line.size]] > 0 else -1.0


def _ranked(peaks: _Peaks, count: int, most: int) -> Floats:
    if count == 1 and len(peaks.samples) == 1:
        return peaks.starts[None]
    order = np.lexsort((-peaks.heights, peaks.samples))
    samples = peaks.samples[order]
    ranks = np.arange(len(order)) - samples.searchsorted(samples)
    taken = ranks < most
    starts = np.full((count, min(most, ranks.max(initial=0) + 1), peaks.starts.shape[1]), np.nan)
    starts[samples[taken], ranks[taken]] = peaks.starts[order[taken]]
    return starts


def _variants(records: Records, tone: Tone, grid: Grid, starts: Floats) -> Floats:
    """More starts for a tone that may not be able to take the gain that was found for it.

    With a known phase, a lobe holds a maximum for each turn since time 0. A bounded phase is tried
    with both signs, and another waveform than a sinusoid in several phases.
    """
    sampling, flat = records.sampling(tone.time), starts.reshape(-1, starts.shape[2]).copy()
    lower, upper = records.problem.lower[0], records.problem.upper[0]
    phases = records.signal.flags([line.phase for line in tone.lines]) & (upper - lower < np.inf)
    if tone.is_free and not phases.any():
        return starts
    rate, gains = tone.rates_and_gains(flat)
    flat[:, phases] = (lower + upper)[phases] / 2
    shifts: np.ndarray = np.zeros(1)
    turns = np.ones(1, complex)
    if grid.count > 1 and tone.lines[0].phase is None and not tone.lines[0].coefficients:
        latest = abs(sampling.middle) + sampling.span / 2
        reach = min(math.ceil(2 * latest / sampling.span), 200)
        shifts = np.arange(-reach, reach + 1) * (math.pi / 2 / latest)
    elif not tone.is_sinusoid:
        turns = np.exp(1j * math.tau * np.arange(5) / 5)
    variants = []
    for shift, turn, sign in product(sorted(shifts, key=abs), turns, (1, -1)[: 1 + phases.any()]):
        lines = []
        for line, gain in zip(tone.lines, gains * turn, strict=True):
            lines += [sign * sign_of(records, line), gain.real, gain.imag]
        variants.append(tone.placed(flat, rate + shift, 0.0, *lines).reshape(starts.shape))
    return np.concatenate(variants, axis=1)
