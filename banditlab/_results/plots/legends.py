"""Legends that cover no data."""

import dataclasses
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox, offset_copy

from banditlab._results.plots.lettering import Lettering

BACKDROP = "backdrop"  # the id of a line that a legend may cover
_MOST_ENTRIES = 30
_STRETCHES = 1, 1.15, 1.3, 1.5, 1.75, 2  # of the vertical axis
_HANDLE, _PAD, _GAP = 2.6, 0.5, 1.2  # in units of the font's size
_STYLE: dict[str, Any] = {
    "handlelength": _HANDLE,
    "handletextpad": _PAD,
    "columnspacing": _GAP,
    "labelspacing": 0.3,
}


def below(figure: Figure, entries: dict[str, Any], lettering: Lettering) -> None:
    """The figure grows to hold it."""
    lettering = dataclasses.replace(lettering, size=lettering.size - 1)
    options = _arranged(entries, lettering, 72 * figure.get_figwidth())
    legend = figure.legend(loc="outside lower center", frameon=False, borderpad=0, **options)
    height = legend.get_window_extent().height / figure.dpi
    figure.set_figheight(figure.get_figheight() + height + 0.05)


def clear_of_data(ax: Axes, entries: dict[str, Any], lettering: Lettering) -> None:
    """Inside the user's axes, whose top is raised if that makes room, or else under them."""
    figure: Any = ax.get_figure(root=True)
    options = _arranged(entries, lettering, 72 * ax.bbox.width / figure.dpi)
    legend = ax.legend(loc="best", edgecolor="none", **options | {"ncols": 1})
    legend.set_in_layout(False)
    figure.draw_without_rendering()
    limits, to_data = ax.get_ylim(), (ax.transScale + ax.transLimits).inverted()
    tops = to_data.transform([(0, stretch) for stretch in _STRETCHES])[:, 1]
    for top in tops:
        ax.set_ylim(limits[0], top, auto=None)
        if not _covers_data(ax, legend.get_window_extent().padded(3)):
            return
    ax.set_ylim(limits, auto=None)
    _under(ax, figure, options)


def _under(ax: Axes, figure: Figure, options: dict[str, Any]) -> None:
    foot: Any = ax.xaxis.get_tightbbox()
    drop = offset_copy(ax.transAxes, figure, y=(foot.y0 - ax.bbox.y0) / figure.dpi)
    place: dict[str, Any] = {"bbox_to_anchor": (0.5, 0), "bbox_transform": drop}
    legend = ax.legend(loc="upper center", frameon=False, **place, **options)
    if figure.get_layout_engine() is None:  # nothing else would make room for it
        box, old = legend.get_window_extent(), ax.get_position()
        rise = min(max(box.height, 2 - box.y0) / figure.bbox.height, 0.7 * old.height)
        ax.set_position(Bbox([[old.x0, old.y0 + rise], old.max]))


def _arranged(entries: dict[str, Any], lettering: Lettering, room: float) -> dict[str, Any]:
    """In as many columns as fit."""
    shown = list(entries.items())
    if (extra := len(shown) - _MOST_ENTRIES) > 0:
        shown[_MOST_ENTRIES:] = [(f"and {extra:,} more", Line2D([], [], linestyle=""))]
    beside = (_HANDLE + _PAD + _GAP) * lettering.size
    labels = [lettering.fitted(label, room - beside) for label, _ in shown]
    lengths = np.array([lettering.length(label) + beside for label in labels])
    counts = (-(-len(labels) // rows) for rows in range(1, len(labels)))
    fitting = (n for n in counts if sum(map(max, np.array_split(lengths, n))) <= room)
    arranged = {"labels": labels, "ncols": next(fitting, 1), "fontsize": lettering.size}
    return _STYLE | arranged | {"handles": [handle for _, handle in shown]}


def _covers_data(ax: Axes, box: Bbox) -> bool:
    if not (ax.bbox.padded(3).contains(*box.min) and ax.bbox.padded(3).contains(*box.max)):
        return True
    return paths_through(ax, box) > 0


def paths_through(ax: Axes, box: Bbox) -> int:
    """How many of the lines, bars and bands a box would cover."""
    lines = [(line, line.get_path()) for line in ax.lines if line.get_gid() != BACKDROP]
    areas = [(area, path) for area in ax.collections for path in area.get_paths()]
    return sum(
        artist.get_transform().transform_path(path).intersects_bbox(box, filled=filled)
        for filled, drawn in ((False, lines), (True, areas))
        for artist, path in drawn
    )
