"""One metric's final mean against another's, along a sweep."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from banditlab._results import metrics, names, tradeoffs
from banditlab._results.plots import lines
from banditlab._results.plots.canvas import Canvas
from banditlab._results.plots.looks import Look
from banditlab._results.plots.notes import Note, write_where_legible
from banditlab._results.plots.places import Places
from banditlab._results.plots.scales import mean_and_band
from banditlab._results.rounding import each_rounded
from banditlab._results.statistics import checked_band

_MOST_NOTES = 10  # on one line
_INFINITIES: dict[Any, str] = {math.inf: "∞", -math.inf: "−∞"}


def draw_tradeoff(
    canvas: Canvas,
    x: str,
    y: str,
    env: str | None = None,
    *,
    along: str | None = None,
    log: bool | str | None = None,
    band: Any = "interval",
) -> Any:
    runs = lines.on_environment(tradeoffs.between(canvas.finished, x, y, along), env)
    measures, notes = {"x": x, "y": y}, {}
    points = _points(runs, measures, checked_band(band))
    points = lines.lines_and_panels(points, together=canvas.ax is not None)
    is_log, styles = _scales(points, measures, log), lines.looks_of_lines(canvas, points)
    with canvas.panels(list(points["panel"].unique())) as rows:
        for label, (panel,) in rows:
            own = points[points["panel"] == label]
            places = {side: _places(own, side, log=is_log[side]) for side in measures}
            notes[panel] = list[Note]()
            for name, line in own.groupby("line", sort=False):
                look, ordered = styles[str(name)], _in_order(line)
                handle = _draw(panel, ordered, places, look)
                if look.in_legend:
                    canvas.legend[str(name)] = handle
                    notes[panel] += _notes(ordered, places, look)
            panel.set(**{f"{side}scale": "log" if is_log[side] else "linear" for side in measures})
            panel.margins(0.1)  # room for the notes
            panel.set_xlabel(canvas.lettering.fitted(metrics.final(x), 0.8 * canvas.room))
            panel.set_ylabel(canvas.lettering.fitted(metrics.final(y), 0.6 * canvas.room))
            places["x"].mark(panel.xaxis)
            places["y"].mark(panel.yaxis)
    write_where_legible(notes, canvas.lettering)
    return canvas.drawn


def _points(runs: pd.DataFrame, measures: dict[str, str], band: Any) -> pd.DataFrame:
    """A row for each cell, with each side's mean and the edges of its band."""
    points = runs.drop_duplicates("cell").set_index("cell")
    finals = runs.assign(nth=runs.groupby("cell").cumcount())
    for side, metric in measures.items():
        values = finals.pivot(index="nth", columns="cell", values=side)[points.index]
        mean, low, high = mean_and_band(values.to_numpy(), metric, band)
        is_finite = ~np.isinf(values).any()
        points[side] = np.where(is_finite, mean, values.mean())
        points[f"{side}_low"], points[f"{side}_high"] = np.where(is_finite, [low, high], np.nan)
    return points


def _scales(points: pd.DataFrame, measures: dict[str, str], log: Any) -> dict[str, bool]:
    if log is None:
        return {
            side: lines.suits_a_log_axis(points[side], lines.WIDE_RANGE[side]) for side in measures
        }
    is_log = dict(zip(measures, lines.asked_scales(log), strict=True))
    for side, metric in measures.items():
        if is_log[side] and not points[side].max() > 0:
            raise ValueError(f"a logarithmic axis needs positive figures, and {metric} has none")
    return is_log


def _places(points: pd.DataFrame, side: str, *, log: bool) -> Places:
    edges = points[[f"{side}_low", f"{side}_high"]].to_numpy().ravel()
    return Places([*points[side], *(edges[edges > 0] if log else edges)], log=log)


def _in_order(line: pd.DataFrame) -> pd.DataFrame:
    """Numbers rise. Other values stay as they were listed."""
    are_numbers = all(isinstance(value, int | float) for value in line["value"])
    return line.sort_values("value", kind="stable") if are_numbers else line


def _draw(panel: Axes, line: pd.DataFrame, places: dict[str, Places], look: Look) -> Line2D:
    means = {side: line[side].to_numpy() for side in places}
    x, y = (places[side].of(means[side]) for side in places)
    held = {side: places[side].holds(means[side]) for side in places}
    handle = lines.draw_line(panel, x, y, ~(held["x"] & held["y"]), look)
    if len(line) == 1:
        handle.set(linestyle="", markersize=4.5)
    for side, across, bars in (("x", y, panel.hlines), ("y", x, panel.vlines)):
        low, high = (line[f"{side}_{edge}"].to_numpy() for edge in ("low", "high"))
        shown = held[side] & np.isfinite(across) & (high > low)
        if shown.any() and not look.in_a_crowd:
            low, high = (places[side].within_the_scale(edge[shown]) for edge in (low, high))
            bars(across[shown], low, high, color=look.colour, linewidth=0.7, alpha=0.7)
    return handle


def _notes(line: pd.DataFrame, places: dict[str, Places], look: Look) -> list[Note]:
    """The two ends come first, as they say the most. The first also names the argument."""
    x, y = (places[side].of(line[side].to_numpy()) for side in places)
    values = each_rounded(_INFINITIES.get(value) or names.brief(value) for value in line["value"])
    if len(line) == 1:
        return [Note("", x[0], y[0], look.colour)]
    values[0] = f"{line['argument'].iloc[0]}={values[0]}"
    step = math.ceil(len(line) / _MOST_NOTES)
    order = [0, len(line) - 1, *range(step, len(line) - 1, step)]
    return [Note(values[at], x[at], y[at], look.colour) for at in order]
