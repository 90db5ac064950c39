"""The least-squares fit of a tone's line at each rate of a grid."""

import math
from typing import NamedTuple

import numpy as np

from ....expression import ONE, ZERO
from ....kernel import Floats
from ..anatomy.tone import Line, Tone
from ..records import Records
from ..residuals import Residuals
from .fourier import Grid, Transform, spectrum

#: Where a tone overlaps the background and its own mirror image by less than this share each,
#: the plain periodogram is within 4% of least squares.
_OVERLAP = 0.01


class _Inverse(NamedTuple):
    """That of the normal equations at each rate. A complex tone has no mirror image."""

    direct: np.ndarray
    mirrored: np.ndarray | None

    def __call__(self, sums: np.ndarray) -> tuple[np.ndarray, Floats]:
        """The gains at the first time, and what each takes from the sum of squares."""
        gains, flipped = self.direct * sums, sums.conj()
        if self.mirrored is not None:
            gains -= self.mirrored * flipped
        flipped *= gains
        return gains, flipped.real


def _inverse(
    count: int, whole: float, shared: list[np.ndarray], image: np.ndarray | None
) -> _Inverse:
    """From a line's energy, and its overlaps with the background and with its mirror image."""
    energy = whole - sum((abs(each) ** 2 for each in shared), np.zeros(count))
    if image is None:
        return _Inverse(np.where(energy > 1e-10 * whole, 1 / energy, 0), None)
    skew = image - sum(each**2 for each in shared)
    area = energy**2 - abs(skew) ** 2
    scale = np.where((area > 1e-11 * whole * energy) & (energy > 1e-10 * whole), 2 / area, 0)
    return _Inverse(energy * scale + 0j, skew * scale)


class Fitter:
    """The least-squares gain of one line, at the first time, for each rate of a grid."""

    def __init__(
        self, records: Records, tone: Tone, line: Line, grid: Grid, view: Residuals, theta: Floats
    ) -> None:
        def transform(ratio: float) -> Transform:
            times = records.covariate(tone.time) - records.sampling(tone.time).first
            return records.remember((tone, grid, ratio), lambda: Transform(ratio * times, grid))

        self.transform, self.window = transform(line.ratio), view.root
        if line.envelope is not ONE or line.bend is not ZERO:
            window = records.evaluate(line.envelope, theta[None])[0].conj()
            if line.bend is not ZERO:
                window = window * np.exp(-1j * records.evaluate(line.bend, theta[None])[0])
            self.window = window if view.root is None else window * view.root
        window = np.ones(records.size) if self.window is None else self.window
        shared = [self.transform(direction * window) for direction in view.basis]
        image = None if records.signal.is_complex else transform(2 * line.ratio)(window**2)
        self.inverse = _inverse(grid.count, (abs(window) ** 2).sum(), shared, image)

    def sums(self, values: np.ndarray) -> np.ndarray:
        return self.transform(values if self.window is None else values * self.window)

    def __call__(self, values: np.ndarray) -> tuple[np.ndarray, Floats]:
        return self.inverse(self.sums(values))


def is_plain(records: Records, tone: Tone, view: Residuals) -> bool:
    """Whether it is one steady line, on regular times with equal weights."""
    line = tone.lines[0]
    is_bare = len(tone.lines) == 1 and line.envelope is ONE and line.bend is ZERO
    return is_bare and view.root is None and records.sampling(tone.time).is_regular


def shortlist(
    records: Records, tone: Tone, grid: Grid, view: Residuals, share: float
) -> tuple[np.ndarray, tuple[np.ndarray, Floats]]:
    """For a plain tone in one sample: the bins that may reach a share of the top, and their fits.

    Single precision is enough for a start, and halves the cost of a long FFT.
    """
    size, is_complex = records.size, records.signal.is_complex
    length = round(2 * records.sampling(tone.time).nyquist / grid.step)
    first, unit = round(grid.first / grid.step), abs(view.values).max() or 1.0
    values = (view.values / unit).astype(np.complex64 if is_complex else np.float32)
    # NumPy stays in single precision only if it has to scale the result.
    sums = spectrum(values, length, first, grid.count, "forward")
    shared = [spectrum(each, length, first, grid.count) for each in view.basis]
    is_listed = np.zeros(grid.count, bool)
    if shared:
        is_listed |= sum(abs(each[0]) ** 2 for each in shared) > _OVERLAP * size
    if not is_complex:  # it overlaps its image by at most 1/|sin(rate * spacing)|
        reach, half = math.ceil(length / (4 * _OVERLAP * size)), length // 2
        for end in range(first // half * half - first, grid.count + half, half):
            is_listed[max(end - reach, 0) : max(end + reach, 0)] = True
    sizes = abs(sums[0])
    sizes[is_listed] = 0
    is_listed |= sizes >= math.sqrt(0.9 * share) * sizes.max()
    bins = np.unique(
        (np.flatnonzero(is_listed) + np.arange(-1, 2)[:, None]).clip(0, grid.count - 1)
    )
    angles = (first + bins) % length * (math.tau / length)
    image = np.exp(-1j * angles * (size - 1)) * np.sin(size * angles) / np.sin(angles)
    image[2 * (first + bins) % length == 0] = size
    overlaps = [each[:, bins] for each in shared]
    inverse = _inverse(len(bins), size, overlaps, None if is_complex else image)
    return bins, inverse(sums[:, bins].astype(complex) * (unit * length))
