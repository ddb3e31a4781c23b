"""Times compiled code, and gives it only a moment's work at a time.

What its Python methods let go of is freed only when it returns.
"""

import time
from collections.abc import Callable

_SECONDS_AT_A_TIME = 0.05


class Pace:
    def __init__(self) -> None:
        self.seconds = 0.0
        self._rounds = 8

    def play(self, rounds: Callable[[int, int], None], last: int, first: int = 0) -> None:
        """Call `rounds(start, end)` on pieces of a range, and time it."""
        while first < last:
            count = min(self._rounds, last - first)
            started = time.perf_counter()
            rounds(first, first + count)
            taken = time.perf_counter() - started
            self.seconds += taken
            affordable = int(count * _SECONDS_AT_A_TIME / (taken + 1e-9))
            self._rounds = max(1, min(affordable, 16 * self._rounds, 2**20))
            first += count
