"""Where a peak or a step may be: the fits on the ladder of widths that beat their neighbours."""

import numpy as np

from ....kernel import Floats
from ..anatomy.components import Pulse
from ..knobs import Knobs
from ..records import Records
from ..residuals import Residuals
from .ladder import Fits, Ladder
from .scores import luck

#: No climb starts from a fit that explains less than this share of what the best does: for a lone
#: pulse, and for one whose neighbours or background may still move.
_LEAST_ALONE, _LEAST_AMONG_OTHERS = 0.5, 0.2
#: The most starts; and the most of them that are narrower than a row, which noise has plenty of.
_MOST, _MOST_NARROW = 8, 4
#: Side lobes fit only at nearly the right width, so the ladder ranks their fits poorly.
_MOST_RINGING = 16
#: How many of the best fits at their own width are compared with those at the next.
_COMPARED = 64


def pulse_starts(
    records: Records, pulse: Pulse, view: Residuals, theta: Floats, kept: np.ndarray, is_alone: bool
) -> Floats:
    """By sample, rank and parameter: the best fits that beat their neighbours, or else NaN."""
    knobs, share = Knobs(records, pulse, kept), _LEAST_ALONE if is_alone else _LEAST_AMONG_OTHERS
    fits = Ladder(knobs, pulse, view, theta[0]).fits(share)
    best, is_taken = _tops(fits, knobs, pulse, view, share)
    starts = theta.repeat(best.shape[1], axis=0)
    starts[:, knobs.positions] = fits.points[knobs.positions].T[best.ravel()]
    heights = fits.heights[np.arange(len(theta))[:, None], best]
    starts = pulse.sized(starts, heights.ravel()).reshape(*best.shape, -1)
    starts[~is_taken] = np.nan
    return starts


def _tops(
    fits: Fits, knobs: Knobs, pulse: Pulse, view: Residuals, share: float
) -> tuple[np.ndarray, np.ndarray]:
    """By sample and rank: the fits that no neighbour beats, and which ranks a sample has."""
    highest, samples = fits.gains.max(axis=1, keepdims=True), np.arange(len(fits.gains))[:, None]
    best, is_top = _tops_at_each_width(fits, highest, share)
    widths, places = fits.widths[best], fits.places[:, best]
    wider = np.maximum(widths[:, :, None], widths[:, None])
    is_near = abs(places[..., None] - places[:, :, None]).max(axis=0, initial=0) <= 0.51 * wider
    if knobs.widths:  # in noise, each of two adjacent widths may have a maximum of its own
        is_close = fits.gains[samples, best] > highest - luck(view, highest) / 4
        ratios = wider / np.minimum(widths[:, :, None], widths[:, None])
        is_near &= ratios < np.where(is_close, 1.1, 2.5)[..., None]
    is_top &= is_near.argmax(axis=2) == np.arange(best.shape[1])
    is_narrow = widths * knobs.finest < 1
    is_top &= ~is_narrow | ((is_top & is_narrow).cumsum(axis=1) <= _MOST_NARROW)
    ranks = _firsts(~is_top, is_top, _MOST_RINGING if pulse.rings else _MOST)
    return best[samples, ranks], is_top[samples, ranks]


def _tops_at_each_width(fits: Fits, highest: Floats, share: float) -> tuple[np.ndarray, np.ndarray]:
    """The same, where the neighbours are just the places on either side."""
    widths, places = fits.widths, fits.places
    # Of two fits that are equal but for rounding, the first is taken.
    gains = (fits.gains / np.where(highest > 0, highest, np.inf)).round(9)
    is_apart = abs(places[:, 1:] - places[:, :-1]).max(axis=0, initial=0) > widths[1:]
    is_apart |= widths[1:] != widths[:-1]
    is_top, rises = gains >= share * (highest > 0), gains[:, 1:] > gains[:, :-1]
    is_top[:, 1:] &= is_apart | rises
    is_top[:, :-1] &= is_apart | ~rises
    best = _firsts(np.where(is_top, -gains, 1), is_top, _COMPARED)
    return best, is_top[np.arange(len(best))[:, None], best]


def _firsts(keys: np.ndarray, is_wanted: np.ndarray, most: int) -> np.ndarray:
    """The start of each row's order, cut to the most that any row wants."""
    return keys.argsort(axis=1, kind="stable")[:, : min(max(is_wanted.sum(axis=1).max(), 1), most)]
