"""What every picture shares: its figure, its style, its labels and its bytes."""

from __future__ import annotations

import io
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import Error

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
BLUE, ORANGE = COLOURS[:2]
INK, GREY, PALE = "#2b3036", "#737b85", "#d5d9de"

PANEL_INCHES = (4.8, 3.6)
LONGEST_LABEL = 48

#: For each format, what to leave out of the file so that the same picture has the same bytes.
FORMATS: dict[str, dict[str, None]] = {
    "png": {},
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    "pdf": {"CreationDate": None},
}

STYLE: dict[Any, Any] = {
    "axes.edgecolor": GREY,
    "axes.formatter.limits": (-4, 6),
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "font.size": 10,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "lines.markersize": 4,
    "text.color": INK,
    # `label` makes text safe for Matplotlib's own parser, not for TeX.
    "text.parse_math": True,
    "text.usetex": False,
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
}


@contextmanager
def canvas(
    ax: Any = None, panels: int = 1, columns: int = 2
) -> Iterator[tuple[Figure, list[Axes]]]:
    """A figure and its axes, with the style in force until the block ends.

    With `ax`, they are the caller's: one Axes, or as many as there are panels.
    """
    import matplotlib
    from matplotlib.rcsetup import cycler

    with matplotlib.rc_context({**STYLE, "axes.prop_cycle": cycler(color=COLOURS)}):
        if ax is not None:
            yield callers(ax, panels)
            return
        columns = min(columns, panels)
        rows = -(-panels // columns)
        figure = new_figure((PANEL_INCHES[0] * columns, PANEL_INCHES[1] * rows))
        try:
            yield figure, [figure.add_subplot(rows, columns, k + 1) for k in range(panels)]
        except BaseException:
            release(figure)
            raise


def callers(ax: Any, panels: int) -> tuple[Figure, list[Axes]]:
    from matplotlib.axes import Axes

    axes = list(np.ravel(ax))
    if len(axes) != panels or not all(isinstance(each, Axes) for each in axes):
        wanted = "one Matplotlib Axes" if panels == 1 else f"{panels} Matplotlib Axes"
        raise Error(f"`ax` must be {wanted} for this picture, as from `plt.subplots`.")
    # The figure of Axes in a subfigure is that subfigure, whose own is the whole.
    return axes[0].figure.figure, axes


def new_figure(inches: tuple[float, float]) -> Figure:
    """Known to pyplot if the caller has loaded that, so that `plt.show()` shows it."""
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        return pyplot.figure(figsize=inches, layout="constrained")
    from .notebook import NotebookFigure

    return NotebookFigure(figsize=inches, layout="constrained")


def release(figure: Figure) -> None:
    """Make pyplot forget a figure that is not to be shown."""
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close(figure)


def label(text: object, longest: int = LONGEST_LABEL) -> str:
    """Users' text, such that Matplotlib shows it as written."""
    shown = "".join(each if each.isprintable() else " " for each in str(text))
    if len(shown) > longest:
        shown = shown[: longest - 1] + "…"
    # A legend leaves out labels that begin with an underscore; a hair space hides that.
    return ("\u200a" if shown.startswith("_") else "") + shown.replace("$", r"\$")


def figure_bytes(figure: Figure, suffix: str) -> bytes:
    """The figure as the contents of a `.png`, `.svg` or `.pdf` file."""
    import matplotlib

    name, file = suffix.lower().removeprefix("."), io.BytesIO()
    # In SVG, text stays text: the viewer has fonts for scripts that Matplotlib's font lacks.
    settings: dict[Any, Any] = STYLE | {"svg.hashsalt": "likeliest", "svg.fonttype": "none"}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        if name == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
        with _laid_out(figure):
            figure.savefig(file, format=name, dpi=150, metadata=FORMATS[name])
    return file.getvalue()


@contextmanager
def _laid_out(figure: Figure) -> Iterator[None]:
    """With the layout done beforehand. Otherwise, saving draws the whole figure twice."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)
    try:
        yield
    finally:
        figure.set_layout_engine(engine)
