"""Keeps running totals at checkpoints alone, so memory does not grow with the horizon."""

import bisect
import functools
from collections.abc import Sequence

import numpy as np

from banditlab._core.traces import Columns, TraceWriter, new_writer
from banditlab._core.validate import Floats, Ints

# An episode of unknown length is given up on here, since it may never end.
LONGEST_OPEN_EPISODE = 10**6


@functools.lru_cache(maxsize=32)
def checkpoints(horizon: int | None) -> Ints:
    """Rounds that draw a smooth curve on a linear axis and on a logarithmic one."""
    if horizon is None:
        rounds = np.geomspace(1, LONGEST_OPEN_EPISODE, 6 * 80 + 1)
    else:
        rounds = np.append(np.linspace(0, horizon, 101)[1:], np.geomspace(1, horizon, 40))
    return np.unique(np.rint(rounds).clip(min=1).astype(np.int64))


class Logbook:
    def __init__(self, names: Sequence[str], horizon: int | None) -> None:
        self.played = 0
        self._names = names
        self._rounds = checkpoints(horizon)
        self._levels = np.empty((len(self._rounds), len(names)))
        self._logged = 0
        self._latest = np.zeros(len(names))
        self._trace: TraceWriter | None = None

    def log(self, levels: Floats) -> None:
        """Take the totals after each of the next rounds, as (n, names)."""
        first, self.played = self.played, self.played + len(levels)
        self._latest, last = levels[-1], bisect.bisect(self._rounds.data, self.played)
        if last > self._logged:
            due, self._logged = slice(self._logged, last), last
            self._levels[due] = levels[self._rounds[due] - (first + 1)]

    def trace(self, **columns: np.ndarray) -> None:
        self._trace = self._trace or new_writer()
        self._trace.add(columns)

    def curves(self) -> dict[str, np.ndarray]:
        rounds, levels = self._rounds[: self._logged], self._levels[: self._logged]
        if rounds[-1] != self.played:  # the episode ended between checkpoints
            rounds, levels = np.append(rounds, self.played), np.vstack([levels, self._latest])
        return {"round": rounds} | dict(zip(self._names, levels.T.copy(), strict=True))

    def traced(self) -> Columns:
        return self._trace.finish() if self._trace else {}
