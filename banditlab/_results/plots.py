"""Figures. Colours are safe for colour-blind readers, and labels are never read as mathematics."""

import io
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from pandas.api.types import is_numeric_dtype

from banditlab._results.statistics import mean_interval
from banditlab._results.text import METRIC_TITLES
from banditlab._validate import one_of

if TYPE_CHECKING:
    from banditlab._results.results import Results

_MOST_ENVIRONMENTS = 12
_MOST_SWITCHES = 50
_COLOURS = sns.color_palette("colorblind")
_COLOURS = [_COLOURS[index] for index in (0, 1, 2, 4, 9, 7, 3, 5, 6, 8)]  # the closest pairs apart
_DASHES = ["-", (0, (5, 1.5)), (0, (6, 1.5, 1.5, 1.5)), (0, (2.5, 1))]
_BOUND_DASHES = {"bound": (0, (1, 1.5)), "leading_term": (0, (1, 4))}


def _literal(label: str, width: int = 100) -> str:
    return textwrap.fill(label, width, max_lines=3, placeholder=" …").replace("$", r"\$")


def _look(index: int) -> dict[str, Any]:
    """Dashes vary too, so that lines can be told apart in grey and where they coincide."""
    return {"color": _COLOURS[index % len(_COLOURS)], "linestyle": _DASHES[index % len(_DASHES)]}


def as_image(figure: Figure, kind: str) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format=kind, dpi=130)
    return image.getvalue()


class Plotter:
    def __init__(self, results: "Results", *, for_file: bool) -> None:
        if results.runs.empty:
            raise ValueError("no run has finished, so there is nothing to draw")
        self._results, self._runs = results, results.runs
        self._outline, self._role = results._outline, results._outline.role
        self._new_figure: Any = Figure if for_file else plt.figure  # a file needs no window
        self._bounded = "pseudo_regret" if self._outline.game == "bandit" else "regret"
        self._learners = list(self._runs[self._role].unique())

    def curves(
        self,
        ax: Axes | None = None,
        metric: str | None = None,
        env: str | None = None,
        *,
        log: bool = False,
        bounds: bool = False,
    ) -> Any:
        envs = self._envs(env, ax)
        theorems = self._results._bound_names() if bounds else {}
        by_env = self._results.curves.groupby("env")
        rows = [self._metrics(metric, label, most=1 if ax or bounds else 2) for label in envs]
        legend = {label: Line2D([], [], **_look(i)) for i, label in enumerate(self._learners)}
        with self._panels(ax, len(envs), max(map(len, rows)), legend) as panels:
            for row, label, metrics in zip(panels, envs, rows, strict=True):
                for panel in row[len(metrics) :]:
                    panel.remove()
                for panel, name in zip(row, metrics, strict=False):
                    by_learner = by_env.get_group(label).groupby(self._role)
                    for learner, curves in by_learner:
                        look = _look(self._learners.index(learner))
                        self._band(panel, mean_interval(curves.groupby("round")[name]), look, log)
                    if name == self._bounded:
                        self._draw_bounds(panel, label, by_learner, theorems, legend)
                    self._mark_switches(panel, label, legend)
                    panel.set(xlabel="Round", ylabel=METRIC_TITLES[name])
                    if log:
                        panel.set_xscale("log")
                        panel.set_yscale("log")
                self._title(row[0], label, narrow=len(row) == 1)
        return ax or row[0].figure

    def sweep(
        self, name: str, ax: Axes | None = None, metric: str | None = None, *, bounds: bool = False
    ) -> Any:
        cells = self._outline.cells
        one_of("swept argument", name, list({key: None for cell in cells for key in cell.settings}))
        has_it = np.array([name in cell.settings for cell in cells])[self._results._cell_of_run]
        lines = np.array(self._sweep_lines(name))[self._results._cell_of_run]
        runs = self._runs.assign(_bound=self._results._final_bounds())[has_it]
        measure = self._results._metric(metric, runs)
        legend: dict[str, Any] = {}
        with self._panels(ax, 1, 1, legend) as ((panel,),):
            numeric = is_numeric_dtype(runs[name]) and runs[name].dtype != bool
            for index, (label, line) in enumerate(runs.groupby(lines[has_it], sort=False)):
                table = mean_interval(line.groupby(name, sort=numeric)[measure])
                places = (
                    table.index if numeric else [_literal(str(value), 20) for value in table.index]
                )
                errors = table["ci_high"] - table["mean"]
                bars = panel.errorbar(
                    places, table["mean"], errors, marker="o", capsize=3, **_look(index)
                )
                legend[str(label)] = bars
                limits = line.groupby(name, sort=numeric)["_bound"].mean(skipna=False)
                if bounds and measure == self._bounded and limits.notna().any():
                    style: dict[str, Any] = _look(index) | {
                        "linestyle": _BOUND_DASHES["bound"],
                        "marker": "_",
                    }
                    legend[f"{label}: bound"] = panel.plot(places, limits, **style)[0]
            if numeric and runs[name].min() > 0 and runs[name].max() >= 20 * runs[name].min():
                panel.set_xscale("log")
            if runs[measure].min() > 0 and (
                bounds or runs[measure].max() >= 200 * runs[measure].min()
            ):
                panel.set_yscale("log")
            if len(families := {cell.env_family for cell in cells}) == 1:
                self._title(panel, families.pop(), narrow=True)
            panel.set(xlabel=_literal(name), ylabel=f"Final {METRIC_TITLES[measure].lower()}")
        return ax or panel.figure

    def spread(
        self, ax: Axes | None = None, metric: str | None = None, env: str | None = None
    ) -> Any:
        envs = self._envs(env, ax)
        height = 1.2 + 0.45 * len(self._learners)
        with self._panels(ax, len(envs), 1, {}, height=height) as panels:
            for (panel,), label in zip(panels, envs, strict=True):
                runs = self._runs[self._runs["env"] == label]
                measure = self._results._metric(metric, runs)
                for learner, values in runs.groupby(self._role, sort=False)[measure]:
                    place = self._learners.index(learner)
                    panel.boxplot(
                        values.dropna(),
                        positions=[place],
                        widths=0.7,
                        orientation="horizontal",
                        showfliers=False,
                        medianprops={"color": "black"},
                    )
                    rows = place + np.linspace(-0.22, 0.22, len(values) + 2)[1:-1]  # by seed
                    sns.scatterplot(
                        x=values,
                        y=rows,
                        ax=panel,
                        color=_look(place)["color"],
                        s=16,
                        alpha=0.7,
                        linewidth=0,
                    )
                panel.set_yticks(
                    range(len(self._learners)), [_literal(name, 36) for name in self._learners]
                )
                panel.set(
                    ylim=(len(self._learners) - 0.5, -0.5),
                    xlabel=f"Final {METRIC_TITLES[measure].lower()}",
                    ylabel="",
                )
                self._title(panel, label, narrow=True)
        return ax or panel.figure

    def _envs(self, env: str | None, ax: Axes | None) -> list[str]:
        labels = list(self._runs["env"].unique())
        if env is not None:
            return [one_of("environment", env, labels)]
        if ax is not None and len(labels) > 1:
            raise ValueError(f"one axes holds one environment; choose it, as in env={labels[0]!r}")
        return labels[:_MOST_ENVIRONMENTS]

    def _metrics(self, metric: str | None, env: str, most: int) -> list[str]:
        if metric is not None:
            return [one_of("metric", metric, self._outline.metrics)]
        runs = self._runs[self._runs["env"] == env]
        first, *others = self._results._known_metrics(runs)[:most]
        return [first, *(name for name in others if not runs[name].equals(runs[first]))]

    def _sweep_lines(self, name: str) -> list[str]:
        """For each cell, a label for all that differ from it in this argument alone."""
        cells, lines = self._outline.cells, []
        several_envs = len({cell.env_family for cell in cells}) > 1
        several_learners = len({cell.learner_family for cell in cells if name in cell.settings}) > 1
        for cell in cells:
            rest = [f"{key}={value}" for key, value in cell.settings.items() if key != name]
            words = (
                [cell.learner_family] * several_learners + rest + [cell.env_family] * several_envs
            )
            lines.append(", ".join(words) or cell.learner_family)
        return lines

    def _band(self, panel: Axes, table: pd.DataFrame, look: dict[str, Any], log: bool) -> None:
        table = table.where(table["mean"] > 0) if log else table
        sns.lineplot(
            x=table.index, y=table["mean"], ax=panel, estimator=None, linewidth=1.8, **look
        )
        panel.fill_between(
            table.index,
            table["ci_low"],
            table["ci_high"],
            color=look["color"],
            alpha=min(0.18, 1 / len(self._learners)),
            linewidth=0,
        )

    def _draw_bounds(
        self,
        panel: Axes,
        env: str,
        by_learner: Any,
        theorems: dict[tuple[str, str, str], str],
        legend: dict[str, Any],
    ) -> None:
        for (place, learner, column), theorem in theorems.items():
            if place != env:
                continue
            means = by_learner.get_group(learner).groupby("round")[column].mean(skipna=False)
            dashes: Any = _BOUND_DASHES[column]
            colour = _look(self._learners.index(learner))["color"]
            (line,) = panel.plot(means, color=colour, linestyle=dashes)
            if len({key[1] for key, name in theorems.items() if name == theorem}) == 1:
                legend[f"{learner}: {theorem}"] = line
            else:
                legend[f"{theorem}, by colour"] = Line2D([], [], color="black", linestyle=dashes)

    def _mark_switches(self, panel: Axes, env: str, legend: dict[str, Any]) -> None:
        switches = self._outline.switches[env]
        for round_ in switches if len(switches) <= _MOST_SWITCHES else ():
            legend["θ switches"] = panel.axvline(round_, color="0.3", linestyle=":", linewidth=1)

    def _title(self, panel: Axes, env: str, *, narrow: bool) -> None:
        title = panel.set_title(
            _literal(env + self._outline.timing, 62 if narrow else 120), loc="left", fontsize=10
        )
        if not narrow:  # it may run over the next panel, and must not push that away
            panel.set_title("\n" * title.get_text().count("\n") + " ", fontsize=10)
            title.set_in_layout(False)

    @contextmanager
    def _panels(
        self, ax: Axes | None, rows: int, columns: int, legend: dict[str, Any], height: float = 3.4
    ) -> Iterator[Sequence[Sequence[Axes]]]:
        """A grid to draw in. `legend` is read afterwards, so drawing may add to it."""
        if ax is not None:
            yield [[ax]]
            if legend:
                ax.legend(legend.values(), map(_literal, legend), fontsize="small")
            return
        with mpl.rc_context(sns.axes_style("whitegrid")):
            width = 7.5 if columns == 1 else 10.5
            figure = self._new_figure(figsize=(width, height * rows), layout="constrained")
            yield figure.subplots(rows, columns, squeeze=False)
            hidden = self._runs["env"].nunique() - rows
            if rows == _MOST_ENVIRONMENTS and hidden:
                figure.suptitle(f"{hidden} more environments are not shown; choose one with env=")
            if legend:
                labels = [_literal(label, int(width * 12)) for label in legend]
                across = min(len(labels), max(1, int(width * 12.5) // (max(map(len, labels)) + 8)))
                lines = -(-sum(label.count("\n") + 1 for label in labels) // across)
                figure.set_figheight(height * rows + 0.2 + 0.22 * lines)
                figure.legend(
                    legend.values(),
                    labels,
                    loc="outside lower center",
                    ncols=across,
                    frameon=False,
                    handlelength=3,
                )
