"""The profile log-likelihood of one quantity."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..formatting import interval_end, percent
from ..inference.profile import profile_curve
from .canvas import BLUE, GREY, INK, label
from .marks import SMOOTH, finish
from .subject import Subject

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_profile(subject: Subject, ax: Axes, expression: str) -> None:
    """The curve goes on beyond the interval, which is where it is above the dashed line."""
    subject.require_trusted_likelihood()
    solution, level = subject.solution, subject.level
    curve = profile_curve(solution, expression, 1 - (1 - level) / 5, 9 if subject.is_large else 41)
    marked = profile_curve(solution, expression, level, 3)
    x, y = curve.values, curve.loglik - curve.maximum
    if subject.is_large and np.isfinite(y).all():
        from scipy.interpolate import PchipInterpolator

        finer = np.union1d(x, np.linspace(x[0], x[-1], SMOOTH))
        root = PchipInterpolator(x, np.sign(x - curve.estimate) * np.sqrt(abs(y)))
        x, y = finer, -(root(finer) ** 2)
    ax.plot(x, y, color=BLUE)
    scale = np.ptp(np.clip(marked.interval, x[0], x[-1])) / 4
    low, high = (interval_end(end, scale) for end in marked.interval)
    name = f"{percent(level)} interval: {low} to {high}"
    left, right = np.clip(marked.interval, x[0], x[-1])
    ax.axvspan(left, right, ymax=0.9, color=BLUE, alpha=0.15, linewidth=0, label=name)
    ax.axhline(marked.cutoff - curve.maximum, color=GREY, linestyle="--", linewidth=1)
    if np.isfinite(curve.estimate):
        ax.plot(curve.estimate, 0, "o", color=INK)
    ax.locator_params(axis="x", nbins=5)
    finish(ax, "Profile likelihood", label(expression), "log-likelihood less its maximum", "above")
