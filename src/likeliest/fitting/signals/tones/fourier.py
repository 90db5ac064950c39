"""Sums of values times exp(-i * rate * time) on a grid of rates, for any times."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ....kernel import Floats

#: Points on each side over which an uneven time is spread. The error is then about 1e-12.
_SPREAD = 12


@dataclass(frozen=True)
class Sampling:
    first: float
    span: float
    #: The median step between distinct times.
    spacing: float
    #: Whether all times are whole steps apart, so that frequencies have exact aliases.
    is_even: bool
    #: Whether each row is one step later than the row before.
    is_regular: bool = False

    @classmethod
    def of(cls, times: Floats) -> "Sampling":
        steps = np.diff(times)
        is_rising = bool(steps.min(initial=math.inf) > 0)
        distinct = times if is_rising else np.unique(times)
        first, span = float(distinct[0]), float(distinct[-1] - distinct[0])
        if not 0 < span < math.inf:
            return cls(first, 1.0, 1.0, False)
        steps = steps if is_rising else np.diff(distinct)
        blur = 1e-15 * (abs(first) + span)
        if np.ptp(steps) <= blur:
            return cls(first, span, span / len(steps), True, is_rising)
        middle = (len(steps) - 1) // 2
        spacing = float(np.partition(steps, middle)[middle])
        whole = span / round(span / spacing)
        counts = (distinct - first) / whole
        is_even = bool(abs(counts - counts.round()).max() <= 1e-9 + blur / whole)
        is_regular = is_even and is_rising and round(span / spacing) == len(steps)
        return cls(first, span, whole if is_even else spacing, is_even, is_regular)

    @property
    def middle(self) -> float:
        return self.first + self.span / 2

    @property
    def nyquist(self) -> float:
        return math.pi / self.spacing


@dataclass(frozen=True)
class Grid:
    first: float
    step: float
    count: int


def fast_length(least: float) -> int:
    """The first of 2**k, 3 * 2**k and 5 * 2**k that is long enough."""
    return min(odd << max(0, math.ceil(math.log2(least / odd))) for odd in (2, 6, 10))


def spectrum(
    values: np.ndarray, length: int, first: int, count: int,
    norm: Literal["backward", "forward"] = "backward",
) -> np.ndarray:  # fmt: skip
    """A run of bins of the FFT, padded to `length` along the last axis. It may wrap round."""
    if values.dtype.kind == "f" and 0 <= first <= length // 2 + 1 - count:
        return np.fft.rfft(values, length, norm=norm)[..., first : first + count]
    sums, first = np.fft.fft(values, length, norm=norm), first % length
    turns, rest = divmod(first + count, length)
    if not turns:
        return sums[..., first:rest]
    return np.concatenate([sums[..., first:], *[sums] * (turns - 1), sums[..., :rest]], axis=-1)


class Transform:
    """An FFT, after spreading by Gaussians if the times do not fall on its points."""

    def __init__(self, times: Floats, grid: Grid) -> None:
        turns = times * (grid.step / math.tau)
        unit = np.diff(np.unique(abs(np.append(turns, 0)))).min(initial=1)
        self.length = length = max(1, round(1 / max(unit, 1e-12)))
        places, start = turns * length, grid.first / grid.step
        is_whole = abs(places - places.round()).max() < 1e-6 and abs(start - round(start)) < 1e-6
        self.spread: np.ndarray | None = None
        self.count = grid.count
        if is_whole and length <= 16 * grid.count + 1024:
            self.places = places.round().astype(np.int64) % length
            self.is_padded = np.array_equal(self.places, np.arange(len(times)))
            self.first = round(start)
            return
        self.length = length = fast_length(2 * grid.count + 4 * _SPREAD)
        places, middle = turns % 1 * length, grid.count // 2
        near = np.floor(places)[:, None] + np.arange(1 - _SPREAD, _SPREAD + 1)
        narrowness = 0.75 * math.pi / _SPREAD
        self.spread = np.exp(-narrowness * (near - places[:, None]) ** 2)
        self.shift = np.exp(-1j * (grid.first + middle * grid.step) * times)
        offsets = np.arange(grid.count) - middle
        self.places, self.first = near.astype(np.int64).ravel() % length, -middle
        self.correction = np.exp((math.pi * offsets / length) ** 2 / narrowness)
        self.correction *= math.sqrt(narrowness / math.pi)
        self.is_padded = False

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Along the last axis."""
        shape = values.shape[:-1]
        if self.spread is not None:
            values = ((values * self.shift)[..., None] * self.spread).reshape(*shape, -1)
        if not self.is_padded:
            count = math.prod(shape)
            gathered = np.zeros(count * self.length, values.dtype)
            places = self.places + self.length * np.arange(count)[:, None]
            np.add.at(gathered, places.ravel(), values.ravel())
            values = gathered.reshape(*shape, self.length)
        sums = spectrum(values, self.length, self.first, self.count)
        return sums if self.spread is None else sums * self.correction
