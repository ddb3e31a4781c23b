"""Totals against the round, with bands, bounds and switches."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from banditlab._core.records import Run
from banditlab._results import metrics
from banditlab._results.plots.canvas import MOST_ENVIRONMENTS, Canvas
from banditlab._results.plots.legends import BACKDROP
from banditlab._results.plots.looks import BOUND_DASHES
from banditlab._results.plots.scales import mean_and_band, tidy_ticks
from banditlab._results.statistics import checked_band

_MOST_SWITCHES = 50


def draw_curves(
    canvas: Canvas,
    metric: str | None = None,
    env: str | None = None,
    *,
    log: bool = False,
    bounds: bool = False,
    band: Any = "interval",
    most_metrics: int = 2,
) -> Any:
    envs, band = canvas.envs(env), checked_band(band)
    most = 1 if canvas.ax or bounds else most_metrics
    measures = {env: _metrics(canvas, metric, env, most) for env in envs[:MOST_ENVIRONMENTS]}
    runs: dict[str, dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for index, _, run in canvas.finished.found:
        cell = canvas.outline.cells[index]
        runs[cell.env][cell.learner].append(run)
    for learner in canvas.learners:
        if (look := canvas.looks[learner]).in_legend:
            canvas.legend[learner] = Line2D([], [], **look.line)
    with canvas.panels(envs, max(map(len, measures.values()))) as rows:
        for label, row in rows:
            for panel, name in zip(row, measures[label], strict=False):
                _draw_means(canvas, panel, runs[label], name, band, log=log)
                if bounds and name == canvas.outline.bounded_metric:
                    _draw_bounds(canvas, panel, runs[label])
                _mark_switches(canvas, panel, label)
                if log:
                    panel.set(xscale="log", yscale="log")
                title = "Share of runs still going" if name == "rounds" else metrics.title(name)
                title = canvas.lettering.fitted(title, 0.6 * canvas.room)
                panel.set(xlabel="Round", ylabel=title)
                tidy_ticks(panel.xaxis, whole=True)
                tidy_ticks(panel.yaxis)
            for panel in row[len(measures[label]) :]:
                panel.set_visible(False)
    return canvas.drawn


def _metrics(canvas: Canvas, metric: str | None, env: str, most: int) -> list[str]:
    """On a table the two regrets are equal, and one panel will do."""
    if metric == "correct":
        raise ValueError("correct has no curve; plot simple_regret, or use table or plot_sweep")
    if metric is not None:
        return [canvas.finished.metric(metric)]
    runs = canvas.runs[canvas.runs["env"] == env]
    first, *others = canvas.finished.known_metrics(runs)[:most]
    others = [] if first == "rounds" else others
    return [first, *(name for name in others if not runs[name].equals(runs[first]))]


def _aligned(runs: list[Run], name: str) -> tuple[np.ndarray, np.ndarray]:
    """The longest run's checkpoints, and a row for each run. A stopped run stays as it was."""
    if name == "rounds":
        return _still_going(runs)
    rounds = max((run.curves["round"] for run in runs), key=lambda own: own[-1])
    values = np.full((len(runs), len(rounds)), np.nan)
    for row, run in zip(values, runs, strict=True):
        if name in run.curves:
            row[:] = run.curves[name].take(run.curves["round"].searchsorted(rounds), mode="clip")
    return rounds, values


def _still_going(runs: list[Run]) -> tuple[np.ndarray, np.ndarray]:
    """As `_aligned`, with both sides of each round at which runs stop."""
    ends = np.array([run.curves["round"][-1] for run in runs])
    stopped = np.array([run.facts.get("stopped", False) for run in runs]) | (ends < ends.max())
    steps = np.quantile(ends, np.linspace(0, 1, 201), method="nearest")
    rounds = np.unique([1, *steps, *(steps - 1).clip(min=1)])
    return rounds, 1.0 * ((rounds < ends[:, None]) | ~stopped[:, None])


def _draw_means(
    canvas: Canvas, panel: Axes, runs: dict[str, list[Run]], name: str, band: Any, *, log: bool
) -> None:
    is_drawn = False
    for learner, own in runs.items():
        look, (rounds, values) = canvas.looks[learner], _aligned(own, name)
        mean, low, high = mean_and_band(values, name, None if look.in_a_crowd else band)
        shown = mean > 0 if log else np.isfinite(mean)
        edges = np.flatnonzero(np.diff(shown, prepend=False, append=False)).reshape(-1, 2)
        for start, stop in edges:  # a stretch of one point would not show without a marker
            dot: dict[str, Any] = {"marker": "." if stop - start == 1 else "", "markeredgewidth": 0}
            panel.plot(rounds[start:stop], mean[start:stop], **look.line, **dot)
            is_drawn = True
        if band and not look.in_a_crowd:
            shade = {"color": look.colour, "alpha": min(0.2, 1 / len(runs) + 0.04), "linewidth": 0}
            panel.fill_between(rounds, low, high, where=shown, **shade)
    if log and not is_drawn:  # a logarithmic axis needs something positive to start from
        panel.set(xlim=(1, max(2, rounds[-1])), ylim=(0.1, 1))


def _draw_bounds(canvas: Canvas, panel: Axes, runs: dict[str, list[Run]]) -> None:
    theorems = canvas.finished.bound_names
    sharing = Counter(theorem for _, _, theorem in theorems)
    for learner, column, theorem in theorems:
        if not any(run.facts.get(column) == theorem for run in runs.get(learner, ())):
            continue
        rounds, values = _aligned(runs[learner], column)
        style = {"linestyle": BOUND_DASHES[column], "linewidth": 1.1}
        (line,) = panel.plot(rounds, values.mean(0), color=canvas.looks[learner].colour, **style)
        if sharing[theorem] == 1:
            canvas.legend[f"{learner}: {theorem}"] = line
        else:
            canvas.legend[f"{theorem}, by colour"] = Line2D([], [], color="black", **style)


def _mark_switches(canvas: Canvas, panel: Axes, env: str) -> None:
    switches = canvas.outline.switches[env]
    for round_ in switches if len(switches) <= _MOST_SWITCHES else ():
        line = panel.axvline(round_, color="0.3", linestyle=":", linewidth=0.8, gid=BACKDROP)
        canvas.legend["θ switches"] = line
