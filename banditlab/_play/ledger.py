"""Some rounds as the loop wrote them, by name."""

from typing import Any

import numpy as np

from banditlab._core.validate import Floats
from banditlab._play.loop import BENCHMARK, DETAILS, GAP, NO_INDEX, REWARD
from banditlab._play.source import Arena


class Ledger:
    def __init__(self, lines: Floats, loop: Any, arena: Arena) -> None:
        self._lines, self._arena = lines, arena
        self._picks, self._action_at, self._signals_at = loop.picks, loop.action_at, loop.signals_at

    @property
    def totals(self) -> Floats:
        """Pseudo-regret, regret and reward, after each round."""
        return self._lines[:, : REWARD + 1]

    @property
    def rewards(self) -> Floats:
        """(n, picks)."""
        return self._lines[:, DETAILS : DETAILS + self._picks]

    @property
    def actions(self) -> Any:
        """A row of indices, or a vector, for each round."""
        actions = self._lines[:, self._action_at : self._signals_at]
        return actions if self._arena.action == "vector" else actions.astype(np.int64)

    def gaps(self) -> tuple[Floats, Floats]:
        """Each round's benchmark, and how far its action fell short of that."""
        return self._lines[:, BENCHMARK], self._lines[:, GAP]

    def signal(self, name: str) -> Floats:
        (start,) = (signal.start for signal in self._arena.signals if signal.name == name)
        return self._lines[:, self._signals_at + start]

    def traced(self) -> dict[str, np.ndarray]:
        """`arm` is a slate's first pick, and `reward` the sum of its rewards."""
        actions, rewards, kind = self.actions, self.rewards, self._arena.action
        columns = {"arm": actions[:, 0], "reward": np.nansum(rewards, axis=1)}
        if kind == "vector":
            columns |= {"arm": np.full(len(actions), NO_INDEX), **_numbered("x", actions)}
        if kind == "slate":
            columns |= _numbered("pick", actions) | _numbered("reward", rewards)
        columns |= {name: self.signal(name) for name in self._arena.traced}
        return {name: column.copy() for name, column in columns.items()}


def _numbered(name: str, table: np.ndarray) -> dict[str, np.ndarray]:
    return {f"{name}{place}": column for place, column in enumerate(table.T)}
