"""A place at the end of an axis for what it cannot hold: infinity, and 0 if it is logarithmic."""

from typing import Any

import numpy as np
from matplotlib.axis import Axis

from banditlab._results.plots.legends import BACKDROP
from banditlab._results.plots.scales import tidy_ticks

_GAP = 0.2  # of the range of the other values
_NAMES = {-np.inf: "−∞", 0: "0", np.inf: "∞"}


class Places:
    """Where each value is drawn along one axis."""

    def __init__(self, values: Any, *, log: bool) -> None:
        values, self._log = np.asarray(values, dtype=float), log
        held = values[self.holds(values)]
        held = np.log10(held) if log else held
        low, high = (held.min(), held.max()) if len(held) else (0, 0)
        gap = _GAP * (high - low) or (0.5 if log else abs(high) / 2 or 1)
        ends = {0 if log else -np.inf: (low, -gap), np.inf: (high, gap)}
        ends = {value: end for value, end in ends.items() if value in values}
        unscaled = (lambda power: 10.0**power) if log else float
        self._own = {value: unscaled(edge + step) for value, (edge, step) in ends.items()}
        self._borders = {value: unscaled(edge + step / 2) for value, (edge, step) in ends.items()}
        self._first = self._borders.get(0 if log else -np.inf, -np.inf)
        self._last = self._borders.get(np.inf, np.inf)
        self._holds_any = len(held) > 0

    def holds(self, values: np.ndarray) -> np.ndarray:
        """Whether each one is on the scale itself."""
        return np.asarray(np.isfinite(values) & ((values > 0) | (not self._log)))

    def of(self, values: np.ndarray) -> np.ndarray:
        """NaN for a value that has no place, as a negative one on a logarithmic axis."""
        places = np.where(self.holds(values), values, np.nan)
        for value, place in self._own.items():
            places[values == value] = place
        return places

    def within_the_scale(self, values: np.ndarray) -> np.ndarray:
        """For the ends of intervals, which must not reach into a place of its own."""
        return np.asarray(values.clip(self._first, self._last))

    def mark(self, axis: Axis, *, whole: bool = False) -> None:
        """The ticks, and a rule where the scale breaks. Call it after drawing."""
        tidy_ticks(axis, whole=whole)
        if not self._own:
            return
        low, high = sorted(axis.get_view_interval())
        low, high = max(low, self._first), min(high, self._last)
        ticks = [tick for tick in axis.get_majorticklocs() if low <= tick <= high]
        ticks = ticks if self._holds_any else []
        formatter: Any = axis.get_major_formatter()
        labels = formatter.format_ticks(ticks)
        if formatter.get_offset():  # fixed labels have no common factor beside them
            labels = [f"{tick:.10g}" for tick in ticks]
        names = [_NAMES[value] for value in self._own]
        axis.set_ticks([*ticks, *self._own.values()], [*labels, *names])
        rule = axis.axes.axvline if axis is axis.axes.xaxis else axis.axes.axhline
        for border in self._borders.values():
            rule(border, color="0.6", linewidth=0.6, linestyle=(0, (4, 3)), gid=BACKDROP)
