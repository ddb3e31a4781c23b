"""Intervals from logs: each policy's, and how often each kind held."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from banditlab._results.plots.lettering import Lettering
from banditlab._results.plots.looks import COLOURS
from banditlab._results.plots.theme import PAGE, POINTS, THEME
from banditlab._results.rounding import each_rounded
from banditlab._results.statistics import LEVEL

_MOST_ROWS = 40
_DWARFING = 4
_MARKS = {"log_mean": ("|", 14, "0.2", "The log's own"), "truth": ("x", 5, COLOURS[6], "Truth")}


def draw_intervals(table: pd.DataFrame, level: str) -> Figure:
    """Guaranteed intervals that would dwarf the others get a panel of their own."""
    near = table[["ci_low", "ci_high", "log_mean"]].to_numpy()
    is_dwarfed = table["sure_high"].max() - table["sure_low"].min() > _DWARFING * np.ptp(near)
    measures = ["Reward a round", *["The same, on a wider scale"] * bool(is_dwarfed)]
    with _labelled_rows(table, table.index, measures) as (figure, panels, shown):
        places, blue = np.arange(len(shown)), COLOURS[0]
        if shown["sure_low"].notna().any():
            ends, name = (shown["sure_low"], shown["sure_high"]), f"Guaranteed {level}"
            panels[-1].hlines(places, *ends, color=blue, alpha=0.3, linewidth=9, label=name)
        for panel in panels:
            ends, name = (shown["ci_low"], shown["ci_high"]), f"Approximate {level}"
            panel.hlines(places, *ends, color=blue, linewidth=1.5, label=name)
            for warned, name, face in ((False, "Doubly robust", blue), (True, "In doubt", "white")):
                if (own := shown["warned"] == warned).any():
                    dots = shown["dr"][own], places[own]
                    panel.plot(*dots, "o", color=blue, mfc=face, ms=4, label=name)
            for column, (marker, size, colour, name) in _MARKS.items():
                if column in shown:
                    panel.plot(shown[column], places, marker, color=colour, ms=size, label=name)
    return figure


def draw_coverage(table: pd.DataFrame, intervals: dict[str, str]) -> Figure:
    varied = [name for name in ("env", "export", "logger", "policy") if table[name].nunique() > 1]
    labels = table[varied or ["logger"]].agg(", ".join, axis=1)
    measure = "Logs whose interval held the truth, with 95% intervals"
    with _labelled_rows(table, labels, [measure]) as (figure, (panel,), shown):
        held = [name for name in intervals if f"{name}_share" in shown]
        offsets = np.linspace(-0.3, 0.3, len(held))
        for name, offset, colour, marker in zip(held, offsets, cycle(COLOURS), cycle("s^Dov")):
            places, shares = np.arange(len(shown)) + offset, shown[f"{name}_share"]
            ends = shown[f"{name}_ci_low"], shown[f"{name}_ci_high"]
            panel.hlines(places, *ends, color=colour, linewidth=1)
            panel.plot(shares, places, marker, color=colour, ms=3, label=intervals[name])
        for border in np.arange(1, len(shown)) - 0.5:
            panel.axhline(border, color="0.9", linewidth=0.5)
        panel.axvline(LEVEL, color="0.2", linewidth=0.8, linestyle=":", label="Promised")
        panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


@contextmanager
def _labelled_rows(
    table: pd.DataFrame, names: Iterable[str], measures: list[str]
) -> Iterator[tuple[Figure, Any, pd.DataFrame]]:
    """A figure with a line for each of the table's first rows, and a panel for each measure."""
    shown, lettering = table.head(_MOST_ROWS), Lettering(POINTS, math=False)
    labels = [lettering.fitted(name, 0.3 * 72 * PAGE) for name in each_rounded(names)[:_MOST_ROWS]]
    lines = max(label.count("\n") + 1 for label in labels)
    with mpl.rc_context(THEME):
        size = PAGE, 0.85 + len(shown) * (0.22 + 0.12 * lines)
        figure = Figure(size, dpi=200, layout="constrained")
        panels = figure.subplots(1, len(measures), sharey=True, squeeze=False)[0]
        yield figure, panels, shown
        panels[0].set_yticks(range(len(shown)), labels)
        for panel, measure in zip(panels, measures, strict=True):
            panel.set(ylim=(len(shown) - 0.5, -0.5), xlabel=measure)
            panel.yaxis.grid(False)
            panel.tick_params(length=0)
        if len(shown) < len(table):
            figure.suptitle(f"The first {len(shown)} of {len(table):,}", fontsize=POINTS)
        entries = panels[-1].get_legend_handles_labels()
        layout: dict[str, Any] = {"loc": "outside lower center", "ncols": 6, "columnspacing": 1.2}
        figure.legend(*entries, frameon=False, fontsize=POINTS, handletextpad=0.5, **layout)
