"""What an environment tells beside its arms and rewards, such as the user or a cost.

All of a round's signals lie in one row of floats, which the environment writes and the agent
reads. So the loop can hold them back with a late reward, and needs to know nothing else of them.
"""

import copy
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from banditlab._core.problem import Problem, carrying

_KINDS = {"b": "bool", "i": "int", "u": "int", "f": "float"}


class Signal(NamedTuple):
    name: str
    is_shown: bool  # before the choice; otherwise it is revealed after it
    kind: str  # "bool", "int", "float", or "object" for what is no number
    shape: tuple[int, ...]
    start: int  # its place in the row

    @property
    def stop(self) -> int:
        return self.start + math.prod(self.shape)

    @property
    def is_a_number(self) -> bool:
        return self.kind != "object" and not self.shape


def signals_like(shown: Mapping[str, Any], revealed: Mapping[str, Any]) -> tuple[Signal, ...]:
    """From an example of each. Those that are shown come first."""
    found: list[Signal] = []
    for name in {**shown, **revealed}:
        value = shown[name] if name in shown else revealed[name]
        start = found[-1].stop if found else 0
        found.append(Signal(name, name in shown, *_kind_and_shape(value), start))
    return tuple(found)


def _kind_and_shape(value: Any) -> tuple[str, tuple[int, ...]]:
    if isinstance(value, int | float | np.generic | np.ndarray):
        array = np.asarray(value)
        kind = _KINDS.get(array.dtype.kind)
        if kind and (kind != "int" or (abs(1.0 * array) < 2**53).all()):  # a float holds no more
            return kind, array.shape
    return "object", ()


class Board:
    """One run's signals, with their latest values."""

    def __init__(self, signals: tuple[Signal, ...] = (), rounds_held: int = 1) -> None:
        self.signals, self.values = signals, np.zeros(signals[-1].stop if signals else 0)
        self.objects: dict[int, Any] = {}  # for such a signal, the row holds a key of this
        self.wanted: set[Signal] = set()  # by some policy
        self._count, self._most = 0, (rounds_held + 1) * len(signals)

    def post(self, signal: Signal, value: Any) -> None:
        if signal.kind == "object":
            self._count += 1
            self.objects[self._count], self.values[signal.start] = copy.deepcopy(value), self._count
            self.objects.pop(self._count - self._most, None)
        elif (found := _kind_and_shape(value))[0] == "object" or found[1] != signal.shape:
            wanted = f"an array of shape {signal.shape}" if signal.shape else "a number"
            raise ValueError(f"{signal.name} began as {wanted}, and is now {value!r:.40}")
        else:
            self.values[signal.start : signal.stop] = np.ravel(value)

    def read(self, *, shown: bool) -> dict[str, Any]:
        """Those that are numbers, by name."""
        found = {}
        for signal in (signal for signal in self.signals if signal.is_shown == shown):
            values = self.values[signal.start : signal.stop]
            kind = "float" if signal.kind == "int" and (values % 1).any() else signal.kind
            values = values.astype(kind).reshape(signal.shape)
            found[signal.name] = values if signal.shape else values.item()
        return found


def board_of(problem: Problem) -> Board | None:
    return vars(problem).get("_board")


def with_board(problem: Problem, board: Board) -> Problem:
    """Like the layout, it goes with the problem to every agent that an agent starts."""
    return carrying(problem, _board=board)
