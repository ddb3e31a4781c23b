"""Whether a policy's intervals held the true means."""

from typing import Any

import numpy as np

from banditlab._core.validate import Bools, Floats

_UNDERFLOW = 1e-150  # a width is the root of a square, so a smaller one comes out as 0


class Audit:
    def __init__(self) -> None:
        self._width_used = 0.0

    def check(self, intervals: Floats, means: Floats, available: Bools) -> None:
        """`intervals`, (n, 2, K), has the centres and half-widths of n rounds."""
        centres, half_widths = intervals[:, 0], intervals[:, 1]
        rounding = 1e-9 * np.abs(means).max(axis=1, keepdims=True) + _UNDERFLOW
        misses = np.abs(means - centres) - rounding
        counted = available & ~(misses <= 0)
        with np.errstate(divide="ignore"):
            used = np.max(misses[counted] / np.abs(half_widths[counted]), initial=self._width_used)
        self._width_used = float(used)

    def facts(self) -> dict[str, Any]:
        return {"covered": self._width_used <= 1, "width_used": self._width_used}
