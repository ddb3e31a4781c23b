"""What the figures along a sweep share: which runs make a line, and how one is drawn."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from banditlab._core.validate import one_of
from banditlab._results.plots.canvas import Canvas
from banditlab._results.plots.looks import Look, looks

MOST_MARKERS = 25
WIDE_RANGE = {"x": 20, "y": 200}  # values so far apart make an axis logarithmic


def on_environment(runs: pd.DataFrame, env: str | None) -> pd.DataFrame:
    if env is None:
        return runs
    return runs[runs["env"] == one_of("environment", env, list(runs["env"].unique()))]


def lines_and_panels(runs: pd.DataFrame, *, together: bool) -> pd.DataFrame:
    """A panel for each environment, unless there is but one learner, or each line needs a label."""
    several_learners = runs["learner"].nunique() > 1
    if runs["env"].nunique() == 1 or (several_learners and not together):
        return runs.assign(panel=runs["env"], line=runs["learner"])
    if several_learners:
        return runs.assign(panel="", line=runs["learner"] + ", " + runs["env"])
    return runs.assign(panel=runs["learner"], line=runs["env"])


def looks_of_lines(canvas: Canvas, runs: pd.DataFrame) -> dict[str, Look]:
    if canvas.looks.keys() >= set(runs["line"]):
        return canvas.looks
    return looks(runs.groupby("family", sort=False)["line"].unique())


def asked_scales(log: Any) -> tuple[bool, bool]:
    """Whether x and y are to be logarithmic."""
    if log not in (True, False, "x", "y"):
        raise ValueError(f"log must be True, False, 'x' or 'y', not {log!r}")
    return log in (True, "x"), log in (True, "y")


def spans(values: Any, ratio: float) -> bool:
    """Whether the values are all positive, and so far apart."""
    return bool(0 < ratio * values.min() <= values.max())


def suits_a_log_axis(values: Any, ratio: float) -> bool:
    """As `spans`, on an axis with `Places`. Even steps from 0 stay on a linear one."""
    finite = np.unique(values[np.isfinite(values)])
    if not len(others := finite[finite != 0]) or not spans(others, ratio):
        return False
    return len(others) == len(finite) or bool(np.median(others) <= others.max() / 4)


def draw_line(panel: Axes, x: np.ndarray, y: np.ndarray, apart: np.ndarray, look: Look) -> Line2D:
    """A point that stands `apart` from the scale is joined by dots, which claim no slope."""
    marks: dict[str, Any] = {"marker": look.marker, "markersize": 3.2}
    own = marks if len(x) <= MOST_MARKERS else {}
    (line,) = panel.plot(x, np.where(apart, np.nan, y), **look.line, **own)
    for start in np.flatnonzero(apart[:-1] | apart[1:]):
        step = slice(start, start + 2)
        panel.plot(x[step], y[step], color=look.colour, linestyle=":", linewidth=0.9)
    if apart.any():
        panel.plot(x[apart], y[apart], color=look.colour, linestyle="", **marks)
    return line
