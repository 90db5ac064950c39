"""The pictures of one fit, by name, and the few that make its overview."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import compress, islice
from typing import TYPE_CHECKING, Any

from ..errors import Error, suggest
from ..fitting import Solution
from .canvas import canvas, label
from .contour import draw_contour
from .curve import draw_curve, draw_residuals
from .distribution import draw_cdf, draw_density, draw_survival
from .marks import plain_log_ticks
from .profile import draw_profile
from .quantiles import draw_pp, draw_probability, draw_qq, draw_return
from .subject import Subject

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PANELS = 12
#: For each kind: what draws it, and how many names it takes at most.
KINDS: dict[str, tuple[Callable[..., None], int]] = {
    "density": (draw_density, 0),
    "cdf": (draw_cdf, 0),
    "survival": (draw_survival, 0),
    "probability": (draw_probability, 0),
    "qq": (draw_qq, 0),
    "pp": (draw_pp, 0),
    "return": (draw_return, 0),
    "curve": (draw_curve, 1),
    "residuals": (draw_residuals, 1),
    "profile": (draw_profile, MOST_PANELS),
    "contour": (draw_contour, 2),
}


def plot_fit(
    solution: Solution, kind: str | None = None, names: Sequence[str] = (), ax: Any = None,
    level: float = 0.95,
) -> Figure:  # fmt: skip
    subject = Subject(solution, level)
    panels = panels_of(subject, kind, names)
    if not names and ax is not None and not hasattr(ax, "__len__"):
        del panels[1:]
    return draw(subject, panels, ax)


def panels_of(subject: Subject, kind: str | None, names: Sequence[str]) -> list[tuple[str, ...]]:
    check_kind(kind, names)
    panels: list[tuple[str, ...]]
    if kind is None:
        panels = [(each,) for each in overview(subject)] or profiles(subject.solution)
    elif kind == "profile":
        panels = [(kind, name) for name in names] or profiles(subject.solution)
    elif kind != "contour" and not subject.has_rows:
        raise Error("A `Likelihood` gives only a total, so its plots are `profile` and `contour`.")
    else:
        panels = [(kind, *names)]
    if not panels:
        raise Error("Every parameter is fixed, so there is no profile.")
    return panels


def plot_groups(
    count: int, group: Callable[[int], tuple[str, Solution | None]], kind: str | None,
    names: Sequence[str], level: float,
) -> Figure:  # fmt: skip
    """A panel for each group, on a common axis. `group` gives one's title and fit, if any."""
    check_kind(kind, names)
    if count > MOST_PANELS:
        raise Error(f"A picture holds up to {MOST_PANELS} groups, and there are {count:,}.")
    if kind == "profile" and len(names) != 1:
        raise Error("Groups have one profile each. Name it, as in `profile,shape`.")
    with canvas(None, count, 2 if count in (2, 4) else 3) as (figure, axes):
        for k, ax in enumerate(axes):
            title, solution = group(k)
            if solution is None:
                ax.set_axis_off()
                ax.set_title(f"{label(title)}: no fit")
                continue
            subject = Subject(solution, level)
            kind = kind or overview(subject)[0]
            KINDS[kind][0](subject, ax, *names)
            ax.set_title(f"{label(title)}\n{ax.get_title('left')}")
        _align([ax for ax in axes if ax.axison])
    return figure


def _align(axes: Sequence[Axes]) -> None:
    """One horizontal range for all, if they have one kind of scale, so that groups compare."""
    if len({ax.get_xscale() for ax in axes}) == 1:
        lows, highs = zip(*(ax.get_xlim() for ax in axes), strict=True)
        for ax in axes:
            ax.set_xlim(min(lows), max(highs))
            if ax.get_xscale() == "log":
                plain_log_ticks(ax.xaxis)


def draw(subject: Subject, panels: Sequence[tuple[str, ...]], ax: Any = None) -> Figure:
    """Each panel is a kind, followed by its names."""
    with canvas(ax, len(panels), 3 if len(panels) % 3 == 0 else 2) as (figure, axes):
        for (each, *own), panel in zip(panels, axes, strict=True):
            KINDS[each][0](subject, panel, *own)
    return figure


def overview(subject: Subject) -> list[str]:
    """The kinds that best show whether this model fits, the data against the fit first."""
    if not subject.has_rows:
        return []
    if not subject.is_one_sample:
        return ["curve", "residuals", "qq"]
    model = subject.model
    if subject.empirical.method == "empirical":
        return ["density", "cdf" if model.distribution.discrete else "qq"]
    steps = "cdf" if model.response.kind == "left" else "survival"
    has_paper = not model.distribution.discrete and len(subject.known_steps) > 1
    return [steps, "probability"] if has_paper else [steps]


def profiles(solution: Solution) -> list[tuple[str, ...]]:
    """A panel for each of the first few parameters that were estimated."""
    problem = solution.problem
    names = compress(problem.model.names, ~problem.request.is_fixed)
    return [("profile", name) for name in islice(names, MOST_PANELS)]


def check_kind(kind: str | None, names: Sequence[str]) -> None:
    if kind is not None and (not isinstance(kind, str) or kind not in KINDS):
        raise Error(f"There is no plot `{kind}`.{suggest(str(kind), KINDS)}")
    if not all(isinstance(name, str) for name in names):
        raise Error("After the kind of plot come names, as text. Pass Axes as `ax=`.")
    if len(names) > (most := KINDS[kind][1] if kind else 0):
        allowed = "no names" if not most else "one name" if most == 1 else f"up to {most} names"
        raise Error(f"{f'A `{kind}` plot' if kind else 'The overview'} takes {allowed}.")
