"""The README's chart."""

from pathlib import Path

from likeliest.plots import figure_bytes
from likeliest.plots.canvas import BLUE, GREY, canvas, release

from .tables import ratio

HEADLINES = [
    "weibull, n = 100",
    "weibull, n = 10,000",
    "weibull, n = 1,000,000",
    "weibull, censored, n = 1,000,000",
    "gev, n = 1,000,000",
    "mixture of two normals, n = 10,000",
    "factor of 500 levels, n = 1,000,000",
    "profile interval of a quantile, n = 10,000",
    "bootstrap of 999, n = 100",
    "20,000 Weibull fits of 100",
    "`fit` on csv of 100 rows",
]


def draw(results, path):
    found = {each.race.name: each for each in results if not each.fault}
    if not (shown := [found[name] for name in HEADLINES if name in found]):
        raise SystemExit("This run has none of the headline races, so there is no chart.")
    names = [each.race.name.replace("`fit`", "the command") for each in shown]
    with canvas() as (figure, (ax,)):
        figure.set_size_inches(9, 1 + 0.32 * len(shown))
        bars = ax.barh(names, [each.ratio - 1 for each in shown], 0.6, left=1, color=BLUE)
        for bar, each in zip(bars, shown, strict=True):
            place = max(each.ratio, 1), bar.get_center()[1]
            label = f"{ratio(each)} {each.peer}"
            ax.annotate(label, place, (4, 0), textcoords="offset points", va="center", fontsize=9)
        ax.axvline(1, color=GREY, linewidth=0.8)
        ratios = [each.ratio for each in shown]
        ax.set(xscale="log", xlim=(0.8 * min(1, *ratios), 8 * max(ratios)))
        ax.xaxis.set_major_formatter("{x:g}x")
        ax.invert_yaxis()
        ax.set_title("Times as fast as the fastest peer")
    Path(path).write_bytes(figure_bytes(figure, Path(path).suffix))
    release(figure)
