"""A few words beside a point, where they cover nothing."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from banditlab._results.plots.legends import paths_through
from banditlab._results.plots.lettering import Lettering

# To the right and up, the likeliest to be free first: a trade-off falls from left to right.
_SIDES = (1, 1), (-1, -1), (1, -1), (-1, 1), (1, 0), (-1, 0), (0, 1), (0, -1)
_OFFSET, _MARKER, _LONGEST = 3, 2, 90  # in points


class Note(NamedTuple):
    text: str  # "" only keeps the others off this point
    x: float
    y: float
    colour: Any


def write_where_legible(notes: dict[Axes, list[Note]], lettering: Lettering) -> None:
    """Call it last, since it measures the finished layout. Earlier notes have the first choice."""
    figure: Any = next(iter(notes)).get_figure(root=True)
    figure.draw_without_rendering()
    small, pixels = Lettering(lettering.size - 2, lettering.math), figure.dpi / 72
    for panel, own in notes.items():
        placed = [note for note in own if np.isfinite([note.x, note.y]).all()]
        spots = [panel.transData.transform((note.x, note.y)) for note in placed]
        taken = [Bbox([spot, spot]).padded(_MARKER * pixels) for spot in spots]
        taken += [legend.get_window_extent()] if (legend := panel.get_legend()) else []
        for note, spot in zip(placed, spots, strict=True):
            if not note.text:
                continue
            text = small.fitted(note.text, _LONGEST)
            size = pixels * np.array([small.length(text), small.size * (1 + text.count("\n"))])
            boxes = {side: _beside(spot, side, size, _OFFSET * pixels) for side in _SIDES}
            if free := [side for side, box in boxes.items() if _is_free(panel, box, taken)]:
                side = min(free, key=lambda side: paths_through(panel, boxes[side]))
                taken.append(boxes[side].padded(pixels))
                _write(panel, note._replace(text=text), side, small.size)


def _beside(spot: np.ndarray, side: tuple[int, int], size: np.ndarray, offset: float) -> Bbox:
    centre = spot + np.array(side) * (offset + size / 2)
    return Bbox([centre - size / 2, centre + size / 2])


def _is_free(panel: Axes, box: Bbox, taken: list[Bbox]) -> bool:
    is_inside = panel.bbox.contains(*box.min) and panel.bbox.contains(*box.max)
    return is_inside and not box.count_overlaps(taken)


def _write(panel: Axes, note: Note, side: tuple[int, int], size: float) -> None:
    across, up = side
    panel.annotate(
        note.text,
        (note.x, note.y),
        (_OFFSET * across, _OFFSET * up),
        textcoords="offset points",
        ha=("right", "center", "left")[across + 1],
        va=("top", "center", "bottom")[up + 1],
        fontsize=size,
        color=0.75 * np.array(note.colour),  # small letters need more contrast than a line
        bbox={"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.3},
        in_layout=False,
    )
