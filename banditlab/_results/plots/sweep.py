"""The final figures against a swept value."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from banditlab._core.validate import one_of
from banditlab._results import metrics, names, sweeps
from banditlab._results.plots.canvas import Canvas
from banditlab._results.plots.looks import BOUND_DASHES, Look, looks
from banditlab._results.plots.scales import mean_and_band, tidy_ticks
from banditlab._results.statistics import checked_band
from banditlab._results.text import with_interval

_BOUND: dict[str, Any] = {"linestyle": BOUND_DASHES["bound"], "linewidth": 1.1, "marker": "_"}
_MOST_MARKERS = 25
_MOST_CATEGORIES_NAMED = 12


def draw_sweep(
    canvas: Canvas,
    name: str,
    metric: str | None = None,
    env: str | None = None,
    *,
    log: bool | str | None = None,
    bounds: bool = False,
    band: Any = "interval",
) -> Any:
    runs, measure = sweeps.along(canvas.finished, name, metric)
    if env is not None:
        runs = runs[runs["env"] == one_of("environment", env, list(runs["env"].unique()))]
    band, bounds = checked_band(band), bounds and measure == canvas.outline.bounded_metric
    log_x, log_y = _scales(runs, name, log, bounds=bounds)
    slopes = _slopes(runs, name) if log is True else {}
    categories = None
    if not sweeps.is_numeric(runs["x"]):
        places, categories = runs["x"].factorize()
        runs = runs.assign(x=np.where(places < 0, np.nan, places))
    runs = _lines_and_panels(runs, together=canvas.ax is not None or log is True)
    styles, by_panel = _looks(canvas, runs), runs.groupby("panel", sort=False)
    with canvas.panels(list(runs["panel"].unique())) as rows:
        for label, (panel,) in rows:
            own = by_panel.get_group(label)
            for line, points in own.groupby("line", sort=False):
                look = styles[str(line)]
                if points["x"].isna().all():
                    handle = _draw_level(panel, points, look, measure, band)
                else:
                    handle = _draw_points(panel, points, look, measure, band, log_x, log_y)
                if look.in_legend:
                    slope = slopes.get((points["env"].iloc[0], points["learner"].iloc[0]), "")
                    canvas.legend[f"{line}{slope}"] = handle
                if bounds and points["bound"].notna().any():
                    _draw_bound(panel, points, look)
            panel.set(xscale="log" if log_x else "linear", yscale="log" if log_y else "linear")
            final = metrics.final(measure)
            panel.set_xlabel(canvas.lettering.fitted(name, 0.8 * canvas.room))
            panel.set_ylabel(canvas.lettering.fitted(final, 0.6 * canvas.room))
            tidy_ticks(panel.yaxis)
            if categories is None:
                tidy_ticks(panel.xaxis, whole=bool((own["x"].dropna() % 1 == 0).all()))
            else:
                _name_categories(canvas, panel, list(categories))
        if bounds and runs["bound"].notna().any():
            canvas.legend["bound, by colour"] = Line2D([], [], color="black", **_BOUND)
    return canvas.drawn


def _scales(runs: pd.DataFrame, name: str, log: Any, *, bounds: bool) -> tuple[bool, bool]:
    numeric = sweeps.is_numeric(runs["x"])
    if log is None:
        return numeric and _spans(runs["x"], 20), _spans(runs["y"], 1 if bounds else 200)
    if log not in (True, False, "x", "y"):
        raise ValueError(f"log must be True, False, 'x' or 'y', not {log!r}")
    log_x, log_y = log in (True, "x"), log in (True, "y")
    if log_x and not (numeric and runs["x"].max() > 0):
        raise ValueError(f"a logarithmic axis needs positive numbers for {name}; try log='y'")
    if log_y and not runs["y"].max() > 0:
        raise ValueError("a logarithmic axis needs positive figures, and there are none")
    return log_x, log_y


def _spans(values: "pd.Series[Any]", ratio: float) -> bool:
    return bool(0 < ratio * values.min() <= values.max())


def _slopes(runs: pd.DataFrame, name: str) -> dict[tuple[str, str], str]:
    """What follows each line's label."""
    table = sweeps.slopes(runs, name).dropna(subset="slope").set_index(["env", "learner"])
    words = map(with_interval, table["slope"], table["ci_high"])
    return {line: f": slope {slope}" for line, slope in zip(table.index, words, strict=True)}


def _lines_and_panels(runs: pd.DataFrame, *, together: bool) -> pd.DataFrame:
    """A panel for each environment, unless there is but one learner, or each line needs a label."""
    several_learners = runs["learner"].nunique() > 1
    if runs["env"].nunique() == 1 or (several_learners and not together):
        return runs.assign(panel=runs["env"], line=runs["learner"])
    if several_learners:
        return runs.assign(panel="", line=runs["learner"] + ", " + runs["env"])
    return runs.assign(panel=runs["learner"], line=runs["env"])


def _looks(canvas: Canvas, runs: pd.DataFrame) -> dict[str, Look]:
    if canvas.looks.keys() >= set(runs["line"]):
        return canvas.looks
    return looks(runs.groupby("family", sort=False)["line"].unique())


def _draw_points(
    panel: Axes, runs: pd.DataFrame, look: Look, metric: str, band: Any, log_x: bool, log_y: bool
) -> Any:
    x, finals = sweeps.by_seed_and_value(runs.dropna(subset="x"))
    mean, low, high = mean_and_band(finals, metric, band)
    shown = ((x > 0) | (not log_x)) & ((mean > 0) | (not log_y))
    few = len(x) <= _MOST_MARKERS
    marks: dict[str, Any] = {"marker": look.marker if few else "", "markersize": 3.2}
    (line,) = panel.plot(x, np.where(shown, mean, np.nan), **look.line, **marks)
    if band and not look.in_a_crowd:
        if few:
            panel.vlines(x[shown], low[shown], high[shown], color=look.colour, linewidth=0.9)
        else:
            panel.fill_between(x, low, high, where=shown, color=look.colour, alpha=0.2, linewidth=0)
    return line


def _draw_level(panel: Axes, runs: pd.DataFrame, look: Look, metric: str, band: Any) -> Any:
    (mean,), (low,), (high,) = mean_and_band(runs[["y"]].to_numpy(), metric, band)
    if high > low and not look.in_a_crowd:
        panel.axhspan(low, high, color=look.colour, alpha=0.15, linewidth=0)
    panel.update_datalim([(1, mean)], updatex=False)
    return panel.axhline(mean, **look.line)


def _draw_bound(panel: Axes, runs: pd.DataFrame, look: Look) -> None:
    x, limits = sweeps.by_seed_and_value(runs, "bound")
    if np.isnan(x).all():
        panel.axhline(limits.mean(), color=look.colour, **_BOUND)
    else:
        panel.plot(x, limits.mean(axis=0), color=look.colour, **_BOUND)


def _name_categories(canvas: Canvas, panel: Axes, values: list[Any]) -> None:
    places = range(0, len(values), -(-len(values) // _MOST_CATEGORIES_NAMED))
    labels = [canvas.lettering.fitted(names.brief(values[place]), 90) for place in places]
    crowded = max(map(canvas.lettering.length, labels)) * len(labels) > canvas.room - 45
    slant: Any = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    panel.set_xticks(places, labels, **slant)
    panel.set_xlim(-0.5, len(values) - 0.5)
