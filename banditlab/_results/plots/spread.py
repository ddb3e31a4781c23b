"""The final figures, seed by seed."""

from typing import Any

import numpy as np

from banditlab._results import metrics
from banditlab._results.plots.canvas import Canvas
from banditlab._results.plots.scales import tidy_ticks
from banditlab._results.plots.theme import COLUMN

_MOST_LEARNERS = 40
_THIN = {"linewidth": 0.7, "color": "0.2"}
_BOX: dict[str, Any] = {"widths": 0.7, "orientation": "horizontal", "showfliers": False}
_BOX |= dict.fromkeys(("boxprops", "whiskerprops", "capprops", "medianprops"), _THIN)
_DOTS: dict[str, Any] = {"s": 9, "alpha": 0.7, "linewidth": 0}


def draw_spread(canvas: Canvas, metric: str | None = None, env: str | None = None) -> Any:
    step, role = -(-len(canvas.learners) // _MOST_LEARNERS), canvas.outline.role
    places = {learner: place for place, learner in enumerate(canvas.learners[::step])}
    labels = [canvas.lettering.fitted(name, 0.45 * 72 * COLUMN) for name in canvas.legible(places)]
    lines = max(label.count("\n") + 1 for label in labels)
    height = 0.75 + len(labels) * (0.1 + 0.12 * lines)
    with canvas.panels(canvas.envs(env), height=height, narrowest=COLUMN) as rows:
        for label, (panel,) in rows:
            runs = canvas.runs[(canvas.runs["env"] == label) & canvas.runs[role].isin(places)]
            measure = canvas.finished.metric(metric, canvas.runs[canvas.runs["env"] == label])
            for learner, values in runs[measure].astype(float).groupby(runs[role], sort=False):
                place, colour = places[learner], canvas.looks[str(learner)].colour
                panel.boxplot(values.dropna(), positions=[place], manage_ticks=False, **_BOX)
                heights = place + np.linspace(-0.22, 0.22, len(values) + 2)[1:-1]  # by seed
                panel.scatter(values, heights, color=colour, **_DOTS)
            panel.set_yticks(range(len(labels)), labels)
            panel.set_ylim(len(labels) - 0.5, -0.5)
            final = canvas.lettering.fitted(metrics.final(measure), 110)
            panel.set(xlabel=final, ylabel=f"One {role} in {step}" if step > 1 else "")
            tidy_ticks(panel.xaxis, most=4)
    return canvas.drawn
