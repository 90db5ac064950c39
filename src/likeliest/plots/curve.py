"""Regressions and signals: the data with the fitted curve, and the residuals."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from ..data import Table
from ..errors import Error
from ..expression import Expr, lift
from ..formatting import percent
from ..inference.calibration import normal_point
from ..inference.prediction import predict
from ..inference.quantities.population import mean as mean_of
from ..kernel import Floats
from ..model import Values
from ..special.complex import real_and_imaginary
from .canvas import BLUE, COLOURS, GREY, INK, ORANGE, label
from .design import MOST_CATEGORIES, Design, central_row, design, setting, trials, values_in
from .marks import SMOOTH, band, dots, finish, note_thinning, plain_log_ticks, rows_shown
from .subject import Subject

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: A curve that turns more often than this would be a blur, so only its beginning is drawn.
MOST_TURNS = 30
_PARTS = ("real part", "imaginary part")


class Centre:
    """The fitted mean, or the median where data are censored or the mean does not exist."""

    def __init__(self, subject: Subject) -> None:
        self.subject, population = subject, subject.population
        self.name, self.text = "mean", "mean()"
        if subject.is_complex:
            assert subject.model.noise
            self.formulas = subject.model.noise.means()
            return
        mean = mean_of(population) if population.discrete else population.mean()
        is_censored = subject.model.response.kind != "exact"
        if mean is None or not (
            population.discrete or (not is_censored and np.isfinite(subject.by_row(mean)).all())
        ):
            self.name, self.text = "median", "quantile(0.5)"
            mean = population.quantile(lift(0.5), lift(0.5))
        self.formulas = [mean]

    def on(self, table: Table, formulas: list[Expr] | None = None) -> Floats:
        values = Values(self.subject.model, table)
        return values.formulas(formulas or self.formulas, self.subject.theta) / self.out_of(table)

    def out_of(self, table: Table) -> Floats:
        name = trials(self.subject)
        return np.maximum(table.numbers(name), 1) if name else np.ones(table.rows)

    def interval(self, table: Table) -> Floats:
        """NaN where the fit has no standard errors."""
        with suppress(Error):
            found = predict(self.subject.solution, self.text, table, self.subject.level)
            return np.array([found.low, found.high]) / self.out_of(table)
        return np.full((2, table.rows), np.nan)

    def spread(self, table: Table) -> Floats:
        """Between which values the model puts most of its probability."""
        tail, quantile = (1 - self.subject.level) / 2, self.subject.population.quantile
        ends = [quantile(lift(tail), lift(1 - tail)), quantile(lift(1 - tail), lift(tail))]
        return self.on(table, ends)


def draw_curve(subject: Subject, ax: Axes, name: str | None = None) -> None:
    if subject.is_one_sample:
        raise Error("A `curve` plot needs covariates. Use the `density` or the `cdf` plot.")
    plan, centre, table = design(subject, name), Centre(subject), subject.problem.table
    response = subject.model.response
    recorded = real_and_imaginary(response.recorded) if subject.is_complex else [response.typical]
    observed = subject.by_row(*recorded) / centre.out_of(table)[subject.counted]
    y_name = subject.response + (f" / {label(count)}" if (count := trials(subject)) else "")
    title = f"Data and fitted {centre.name}"
    if subject.population is not subject.model.distribution and not subject.model.noise:
        title += ", before truncation"
    if name is None and (plan.held or len(plan.categories) > MOST_CATEGORIES):
        fitted = centre.on(table)[:, subject.counted]
        for k, (x, y) in enumerate(zip(fitted, observed, strict=True)):
            _draw_rows(subject, ax, x, y, *_style(subject, k))
        ax.plot(*[[fitted.min(), fitted.max()]] * 2, color=BLUE)
        finish(ax, title, f"fitted {centre.name}", y_name)
        return
    if plan.categories:
        _draw_categories(centre, ax, plan, observed)
    else:
        _draw_lines(centre, ax, plan, observed)
    if plan.held:
        row = central_row(subject, plan)
        settings = [setting(subject, each, row) for each in plan.held[:3]]
        title += f"\nat {', '.join(settings)}{', …' * (len(plan.held) > 3)}"
    is_lifetime = response.kind != "exact" and subject.is_positive
    if is_lifetime and 0 < 30 * observed.min() < observed.max():
        ax.set_yscale("log")
        plain_log_ticks(ax.yaxis)
    finish(ax, title, label(plan.name or "row"), y_name, "above")


def _draw_lines(centre: Centre, ax: Axes, plan: Design, observed: Floats) -> None:
    subject, table = centre.subject, centre.subject.problem.table
    row = central_row(subject, plan)

    def along(x: Floats) -> Table:
        rows = table.take(np.full(len(x), row))
        return rows.with_column(plan.name, x) if plan.name else rows

    end = _legible_end(plan.x, lambda x: centre.on(along(x))[0])
    x, within = np.linspace(plan.x.min(), end, 2 * SMOOTH), plan.x <= end
    grid = along(x)
    if plan.group:
        codes = table.levels(plan.group)[1][subject.counted]
        for code, first in zip(*np.unique(codes, return_index=True), strict=True):
            example, colour = subject.counted[first], COLOURS[code]
            own = grid.with_column(
                plan.group, values_in(subject, plan.group, np.full(len(x), example))
            )
            ax.plot(x, centre.on(own)[0], color=colour, label=setting(subject, plan.group, example))
            band(ax, x, centre.interval(own), colour=colour, alpha=0.15)
            _draw_rows(subject, ax, plan.x, observed[0], colour, None, within & (codes == code))
    else:
        for k, (curve, y) in enumerate(zip(centre.on(grid), observed, strict=True)):
            ax.plot(x, curve, color=COLOURS[k], zorder=4, linewidth=1.3)
            _draw_rows(subject, ax, plan.x, y, *_style(subject, k), within)
        if not subject.is_complex:
            share = percent(subject.level)
            band(ax, x, centre.interval(grid), f"{share} interval", alpha=0.3)
            if not subject.population.discrete and not plan.held:
                band(ax, x, centre.spread(grid), f"{share} of values", GREY, 0.15)
    if not within.all():
        ax.set_title(f"first {within.sum():,} of {len(within):,} rows", loc="right", fontsize=8)


def _legible_end(x: Floats, curve: Callable[[Floats], Floats]) -> float:
    """How far the curve can be drawn. The first rows go first, as a coarse grid hides cycles."""
    count = min(len(x), 2 * SMOOTH)
    for end in (np.partition(x, count - 1)[count - 1], x.max()):
        grid = np.linspace(x.min(), end, 20 * SMOOTH)
        slopes = np.diff(curve(grid))
        moving = np.flatnonzero(abs(slopes) > 1e-9 * abs(slopes).max())
        turns = moving[1:][np.diff(np.sign(slopes[moving])) != 0]
        if len(turns) > MOST_TURNS and (x <= grid[turns[MOST_TURNS]]).sum() >= 20:
            return grid[turns[MOST_TURNS]]
    return x.max()


def _draw_categories(centre: Centre, ax: Axes, plan: Design, observed: Floats) -> None:
    subject, table = centre.subject, centre.subject.problem.table
    assert plan.name
    places, firsts = np.unique(plan.x, return_index=True)
    levels = table.take(np.full(len(places), central_row(subject, plan)))
    levels = levels.with_column(plan.name, values_in(subject, plan.name, subject.counted[firsts]))
    for k, (fitted, y) in enumerate(zip(centre.on(levels), observed, strict=True)):
        _draw_rows(subject, ax, _jittered(plan), y, *_style(subject, k, GREY))
        ax.plot(places, fitted, "D", color=COLOURS[k], markersize=5, zorder=4)
    if not subject.is_complex and np.isfinite(ends := centre.interval(levels)).any():
        ax.vlines(places, *ends, color=BLUE, lw=2, label=f"{percent(subject.level)} interval")
    _name_categories(ax, plan)


def draw_residuals(subject: Subject, ax: Axes, name: str | None = None) -> None:
    plan = design(subject, name)
    x, x_name = _jittered(plan), label(plan.name or "row")
    is_series = subject.model.noise and subject.model.noise.is_series
    if name is None and plan.held and not is_series and not subject.is_complex:
        centre = Centre(subject)
        x, x_name = centre.on(subject.problem.table)[0, subject.counted], f"fitted {centre.name}"
    elif plan.categories:
        _name_categories(ax, plan)
    edge = normal_point(subject.level)
    share = f"{percent(subject.level)} should lie here"
    ax.axhspan(-edge, edge, color=GREY, alpha=0.15, linewidth=0, label=share, zorder=0)
    ax.axhline(0, color=BLUE, linewidth=1.2)
    for k, y in enumerate(subject.residuals):
        _draw_rows(subject, ax, x, y, *_style(subject, k))
    finish(ax, "Residuals", x_name, "quantile residual", "above")


def _style(subject: Subject, part: int, plain: str = INK) -> tuple[str, str | None]:
    return (COLOURS[part], _PARTS[part]) if subject.is_complex else (plain, None)


def _draw_rows(
    subject: Subject, ax: Axes, x: Floats, y: Floats, colour: str, name: str | None,
    chosen: np.ndarray | None = None,
) -> None:  # fmt: skip
    """A dot for each value, and for a censored one an open mark that points to where it is."""
    rows = np.arange(len(x)) if chosen is None else np.flatnonzero(chosen)
    shown = rows[rows_shown(x[rows], y[rows])]
    note_thinning(ax, len(shown), len(rows))
    response, weights = subject.model.response, subject.weights
    if response.kind != "exact":
        low, high, flags = subject.by_row(*response.ends, response.is_censored)[:, shown]
        markers = np.select([flags == 0, np.isinf(high), np.isinf(low)], ["", "^", "v"], "s")
        for marker in np.unique(markers[flags > 0]):
            own, is_named = (
                shown[markers == marker],
                "censored" in ax.get_legend_handles_labels()[1],
            )
            ax.plot(
                x[own], y[own], marker, color=colour if colour in COLOURS else ORANGE, mfc="white",
                mew=0.8, zorder=3, label=None if is_named else "censored",
            )  # fmt: skip
        shown = shown[flags == 0]
    if len(shown):
        dots(
            ax, x[shown], y[shown], None if weights is None else weights[shown], colour, label=name
        )


def _jittered(plan: Design) -> Floats:
    if not plan.categories:
        return plan.x
    return plan.x + np.random.default_rng(0).uniform(-0.25, 0.25, len(plan.x))


def _name_categories(ax: Axes, plan: Design) -> None:
    places = range(0, len(plan.categories), -(-len(plan.categories) // 20))
    names = [label(plan.categories[k], 16) for k in places]
    is_crowded = len(names) * max(map(len, names)) > 40
    ax.set_xticks(places, names, rotation=60 * is_crowded, ha="right" if is_crowded else "center")
