"""The rates that a tone may have, and the grid on which they are tried."""

import math

import numpy as np

from ....errors import ModelError
from ....kernel import Floats
from ..anatomy.tone import Tone
from ..records import Records
from .fourier import Grid, fast_length

#: Grid points to a lobe. By Bernstein's inequality, the grid then sees 0.85 of any peak's height.
_PADDING = 4
LARGE_GRID, _MOST_FREQUENCIES = 1 << 18, 1 << 24
#: A band too narrow for so many steps of the FFT has a finer grid of its own.
FEWEST = 16


def rate_bounds(records: Records, tone: Tone, theta: Floats) -> tuple[float, float]:
    """The rates that the bounds of the frequency allow."""
    assert tone.frequency is not None
    position, points = records.model.positions[tone.frequency], np.tile(theta, (2, 1))
    ends = records.problem.lower[0, position], records.problem.upper[0, position]
    # A period with no lower bound is still positive.
    points[:, position] = ends
    low, high = tone.rates(points)
    if ends[0] < 0 < ends[1] and not (math.isinf(low) or math.isinf(high)):
        points[:, position] = 0, ends[1]
        if not np.isfinite(positive := tone.rates(points)).all():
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
        return Grid(tone.rates(theta[None])[0], 1 / sampling.span, 1)
    low, high = _band(records, tone, theta)
    points = _PADDING * abs(tone.lines[-1].ratio) * (sampling.span / sampling.spacing + 1)
    step = 2 * sampling.nyquist / fast_length(points * (1 if sampling.is_even else 2))
    if (high - low) / step > _MOST_FREQUENCIES:
        assert tone.frequency is not None
        raise ModelError(
            f"The search for `{tone.frequency.value}` would try {(high - low) / step:.2g} values; "
            f"the limit is {_MOST_FREQUENCIES:,}. Give it narrower bounds, or a start."
        )
    if high - low < FEWEST * step:
        step = (high - low) / FEWEST
        return Grid(low + step / 2, step, FEWEST)
    first, last = math.floor(low / step + 1e-6) + 1, math.ceil(high / step - 1e-6) - 1
    return Grid(first * step, step, last - first + 1)
