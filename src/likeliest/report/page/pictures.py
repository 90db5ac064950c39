"""The page's pictures, as SVG within it."""

from __future__ import annotations

import re
from functools import partial
from typing import TYPE_CHECKING

from ...formatting import html_text
from ...plots.canvas import figure_bytes, release
from ...plots.fit import draw, overview, panels_of, profiles
from ...plots.subject import Subject
from . import markup
from .contents import PROFILED_UP_TO, Contents, work_of

if TYPE_CHECKING:
    from ...api.fit import Fit

MOST_PROFILES = 4


def plots(fit: Fit, contents: Contents, group: int | None) -> str:
    """A group gets the overview alone."""
    subject = Subject(fit.solution, contents.level)
    panels: list[tuple[str, ...]] = [(kind,) for kind in overview(subject)]
    if group is None and panels == [("density",), ("qq",)]:
        panels += [("cdf",), ("probability",)]
    if group is None and fit.basis != "sandwich" and work_of(fit) <= PROFILED_UP_TO:
        curves = profiles(fit.solution)
        panels += curves[:MOST_PROFILES]
        if len(curves) == 2 and all(fit.se[name] > 0 for _, name in curves):
            panels.append(("contour",))
    if contents.picture:
        kind, *names = contents.picture
        panels = [*dict.fromkeys([*panels_of(subject, kind, names), *panels])]

    def picture(place: int) -> str:
        figure = draw(subject, [panels[place]])
        release(figure)
        svg = figure_bytes(figure, ".svg").decode()
        return _inline(svg, f"plot{group or 0}-{place}-", figure.axes[0].get_title("left"))

    figures = (
        f"<figure>{markup.or_reason(partial(picture, k))}</figure>" for k in range(len(panels))
    )
    return '<div class="plots">\n' + "\n".join(figures) + "\n</div>"


def _inline(svg: str, prefix: str, title: str) -> str:
    """An SVG file as an element of a page, where ids must differ from those of its neighbours."""

    def renamed(tag: re.Match[str]) -> str:
        return re.sub(r'( id="|href="#|url\(#)', rf"\1{prefix}", tag[0])

    # Users' text lies between tags, with its angle brackets escaped, so it is left as it is.
    element = re.sub(r"<[^>]*>", renamed, svg[svg.index("<svg") + len("<svg") :])
    return f'<svg role="img" aria-label="{html_text(" ".join(title.split()))}"{element}'
