"""Figures, at the size that they have in a paper. Colours are safe for colour-blind readers."""

from banditlab._results.plots.canvas import Canvas
from banditlab._results.plots.curves import draw_curves
from banditlab._results.plots.saving import as_image
from banditlab._results.plots.spread import draw_spread
from banditlab._results.plots.sweep import draw_sweep
from banditlab._results.plots.tradeoff import draw_tradeoff

__all__ = ["Canvas", "as_image", "draw_curves", "draw_spread", "draw_sweep", "draw_tradeoff"]
