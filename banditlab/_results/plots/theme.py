"""The size and style of a new figure: a light grid on white, with a paper's small lettering."""

from typing import Any

COLUMN, PAGE = 3.25, 6.75  # inches, as at ICML and AISTATS
POINTS = 8
THEME: Any = {
    "axes.axisbelow": True,
    "axes.edgecolor": "0.8",
    "axes.grid": True,
    "axes.linewidth": 0.6,
    "grid.color": "0.9",
    "grid.linestyle": "-",
    "grid.linewidth": 0.5,
    "lines.solid_capstyle": "round",
    "xtick.direction": "out",
    "ytick.direction": "out",
    **dict.fromkeys(("figure.facecolor", "axes.facecolor"), "white"),
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), "0.15"),
    **dict.fromkeys(("xtick.bottom", "xtick.top", "ytick.left", "ytick.right"), False),
    **{f"axes.spines.{side}": True for side in ("left", "right", "bottom", "top")},
    **dict.fromkeys(("font.size", "axes.labelsize", "xtick.labelsize", "ytick.labelsize"), POINTS),
}
