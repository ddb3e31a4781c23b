"""Times compiled code, and gives it only a moment's work at a time.

What its Python methods let go of is freed only when it returns.
"""

import time
from collections.abc import Callable

from banditlab._compiler.units import seconds_compiling

_SECONDS_AT_A_TIME = 0.05


class Pace:
    def __init__(self) -> None:
        self.seconds = 0.0
        self._rounds = 8

    def play(self, rounds: Callable[[int, int], int | None], last: int, first: int = 0) -> int:
        """Call `rounds(start, end)` on pieces of a range, and time it. If one returns a place short
        of its end, that is returned."""
        while first < last:
            count = min(self._rounds, last - first)
            started = clock()
            reached = rounds(first, first + count)
            self.seconds += (taken := clock() - started)
            if reached is not None and reached < first + count:
                return reached
            affordable = int(count * _SECONDS_AT_A_TIME / max(taken, 1e-9))
            self._rounds = max(1, min(affordable, 16 * self._rounds, 2**20))
            first += count
        return first


def clock() -> float:
    """It stands still while code is compiled."""
    return time.perf_counter() - seconds_compiling()
