"""Rehearses a user's compiled learner at a few rounds of a run, early and late, as time allows."""

import sys
from collections.abc import Callable

from banditlab._core.records import Allowance
from banditlab._play.pace import clock
from banditlab._play.rehearsal import ROUNDS

SECONDS_A_CLASS = 0.15
_SHARE_OF_PLAY = 0.02


def _first_rounds(horizon: int) -> list[int]:
    """Rehearsals begin just before the rounds at which algorithms tend to do something rare."""
    rare = {base**power for base in (2, 10) for power in range(1, horizon.bit_length())}
    last = max(1, horizon - ROUNDS + 1)
    return sorted({1, last, *(number - 1 for number in rare if ROUNDS < number <= last)})


class Witness:
    """Without an allowance, it never looks."""

    def __init__(self, horizon: int, allowance: Allowance | None = None) -> None:
        self._due = _first_rounds(horizon) if allowance else []
        self._count, self._allowance = len(self._due), allowance or Allowance(0.0, 0)
        self._began = self._spent = self._latest = 0.0

    @property
    def next_round(self) -> int:
        return self._due[0] if self._due else sys.maxsize

    def look(self, number: int, rehearse: Callable[[int], None]) -> None:
        """Before round `number`."""
        if number < self.next_round:
            return
        started, is_first = clock(), len(self._due) == self._count
        del self._due[0]
        if is_first:
            self._began = started
        elif not self._can_afford(started):
            return
        rehearse(number)
        self._latest = clock() - started
        self._spent += self._latest

    def _can_afford(self, now: float) -> bool:
        """The fixed seconds are spread over the run, and the last round has first call on them."""
        fixed, runs = self._allowance
        earned = _SHARE_OF_PLAY * runs * (now - self._began - self._spent)
        if not self._due:
            return self._latest <= SECONDS_A_CLASS + earned
        return self._spent + self._latest <= fixed * (1 - len(self._due) / self._count) + earned
