"""Figures. Colours are safe for colour-blind readers, and labels are never read as mathematics."""

from banditlab._results.plots.canvas import Canvas, as_image
from banditlab._results.plots.curves import draw_curves
from banditlab._results.plots.finals import draw_spread, draw_sweep

__all__ = ["Canvas", "as_image", "draw_curves", "draw_spread", "draw_sweep"]
