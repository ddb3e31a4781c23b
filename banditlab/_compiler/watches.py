"""What machine code takes to be constant, and Python may yet change."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

_MOST_ENTRIES_WATCHED = 4096  # they are compared on every call from Python


class NameWatch:
    """On a global, a closure's variable or a class's attribute."""

    def __init__(self, name: str, read: Callable[[], Any]) -> None:
        self.name, self._read, self._value = name, read, read()
        is_small = isinstance(self._value, np.ndarray) and self._value.size <= _MOST_ENTRIES_WATCHED
        self._content = self._value.tobytes() if is_small else None

    def holds(self) -> bool:
        now = self._read()
        if now is not self._value:  # a bound method is made anew each time
            is_comparable = isinstance(now, int | float | str) or hasattr(now, "__self__")
            return is_comparable and type(now) is type(self._value) and bool(now == self._value)
        return self._content is None or now.tobytes() == self._content


class ListWatch:
    """On an attribute that is a list of compiled objects."""

    def __init__(self, watched: Any) -> None:
        self.follow(watched)

    def follow(self, watched: Any) -> None:
        self._list, self._members = watched, tuple(watched)

    def holds(self) -> bool:
        is_as_long = len(self._list) == len(self._members)
        return is_as_long and all(map(operator.is_, self._list, self._members))
