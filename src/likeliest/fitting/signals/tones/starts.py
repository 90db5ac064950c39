"""Which frequencies a tone may have: least squares at each point of a grid, by FFT."""

import math
from functools import reduce
from itertools import product
from typing import NamedTuple, TypeVar

import numpy as np

from ....errors import ModelError
from ....expression import Expr
from ....kernel import Floats
from ..anatomy.components import Line, Tone
from ..anatomy.formulas import function
from ..knobs import Knobs
from ..records import Records
from ..residuals import Residuals, noise_of
from .fourier import Grid, fast_length
from .periodogram import Fitter, is_plain, shortlist

Numbers = TypeVar("Numbers", Floats, Expr)
#: Grid points to a lobe. By Bernstein's inequality, the grid then sees 0.85 of any peak's height.
_PADDING = 4
#: Every peak above this share of the highest is climbed, up to a number: where the grid's heights
#: are the likelihood's own, and where they only suggest it.
EXACT, _ROUGH = (0.8, 32), (0.3, 8)
_AROUND = np.arange(3)[:, None]
LARGE_GRID, _MOST_FREQUENCIES = 1 << 18, 1 << 24
#: A band too narrow for so many steps of the FFT has a finer grid of its own.
_FEWEST = 16


def rate_bounds(records: Records, tone: Tone, theta: Floats) -> tuple[float, float]:
    """The rates that the bounds of the frequency allow."""
    assert tone.frequency is not None
    position, points = records.model.positions[tone.frequency], np.tile(theta, (2, 1))
    ends = records.problem.lower[0, position], records.problem.upper[0, position]
    # A period with no lower bound is still positive.
    rate = function(records.model, (tone.rate,))
    points[:, position] = ends
    low, high = rate(points)[:, 0]
    if ends[0] < 0 < ends[1] and not (math.isinf(low) or math.isinf(high)):
        points[:, position] = 0, ends[1]
        if not np.isfinite(positive := rate(points)[:, 0]).all():
            low, high = positive
    low, high = np.nan_to_num([low, high], nan=0, posinf=math.inf, neginf=-math.inf).tolist()
    return min(low, high), max(low, high)


def _band(records: Records, tone: Tone, theta: Floats) -> tuple[float, float]:
    """The rates to search. An open end stops at half the sampling rate."""
    sampling, (low, high) = records.sampling(tone.time), rate_bounds(records, tone, theta)
    nyquist, is_mirrored = sampling.nyquist, tone.is_free and not records.signal.is_complex
    if is_mirrored and low < 0 < high:
        low, high = (0, high) if high >= -low else (low, 0)
    # With even sampling, one turn of the aliases holds every tone that the bounds allow.
    reach = nyquist * (2 if sampling.is_even and records.signal.is_complex else 1)
    if math.isinf(low) and math.isinf(high):
        return -nyquist, nyquist
    if math.isinf(high):
        return low, reach if low < nyquist else low + 2 * nyquist
    if math.isinf(low):
        return -reach if high > -nyquist else high - 2 * nyquist, high
    if sampling.is_even and tone.is_free:
        high = min(high, low + (nyquist if is_mirrored and low == 0 else 2 * nyquist))
    return low, high


def grid_of(records: Records, tone: Tone, theta: Floats, is_kept: bool = False) -> Grid:
    """The rates to try. A frequency that `is_kept` has only its present one."""
    if is_kept or len(tone.rate.inputs) > 1:
        return _grid(records, tone, theta, is_kept)
    return records.remember((Grid, tone), lambda: _grid(records, tone, theta, False))


def _grid(records: Records, tone: Tone, theta: Floats, is_kept: bool) -> Grid:
    sampling = records.sampling(tone.time)
    if is_kept:
        return Grid(function(records.model, (tone.rate,))(theta[None])[0, 0], 1 / sampling.span, 1)
    low, high = _band(records, tone, theta)
    points = _PADDING * abs(tone.lines[-1].ratio) * (sampling.span / sampling.spacing + 1)
    step = 2 * sampling.nyquist / fast_length(points * (1 if sampling.is_even else 2))
    if (high - low) / step > _MOST_FREQUENCIES:
        assert tone.frequency is not None
        raise ModelError(
            f"The search for `{tone.frequency.value}` would try {(high - low) / step:.2g} values; "
            f"the limit is {_MOST_FREQUENCIES:,}. Give it narrower bounds, or a start."
        )
    if high - low < _FEWEST * step:
        step = (high - low) / _FEWEST
        return Grid(low + step / 2, step, _FEWEST)
    first, last = math.floor(low / step + 1e-6) + 1, math.ceil(high / step - 1e-6) - 1
    return Grid(first * step, step, last - first + 1)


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
        rungs = knobs.rungs(knobs.ladder, knobs.shares(records), abs(view.values), 32)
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

    if records.is_long and grid.count > _FEWEST and is_plain(records, tone, view):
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
        top = top * (
            1 + 1e-9 * np.sign(grid.first + grid.step * bins)
        )  # of two mirror images, the positive first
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
    rate, *parts = function(records.model, tone.coordinates)(flat).T
    gains = np.array(parts[::2]) + 1j * np.array(parts[1::2])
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
