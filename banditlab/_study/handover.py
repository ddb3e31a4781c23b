"""Plays tasks in this process, and hands the rest to workers once the pace says that they repay.

Nobody has asked for these workers, so whatever they fail at is played here after all.
"""

import functools
import logging
import math
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from typing import Any

import psutil

from banditlab._core import memory
from banditlab._play.pace import clock

Call = Callable[[], Any]

_SECONDS_A_MEASUREMENT = 0.5
_SECONDS_TO_START = 3.0  # a little more than workers take, since a pace is only a sample
_SECONDS_A_TASK, _SECONDS_A_BYTE = 1e-3, 1e-8  # to send it
_SHARE_OF_FREE_MEMORY = 0.8


def where_quickest(
    tasks: Sequence[Any],
    play: Callable[[Any, Callable[[float], None]], Any],
    as_call: Callable[[Any], Call],
) -> Generator[tuple[Any, Any, bool]]:
    """Each task, its result, and whether a worker gave that. `play(task, advance)` plays here, and
    may tell `advance` each share that it finishes. `as_call(task)` does the same on a worker."""
    left = dict(enumerate(tasks))
    judge = _Judge(len(tasks), lambda: as_call(next(iter(left.values()))))
    with suppress(_WorkersRepay):
        for at, task in enumerate(tasks):
            judge.begin()
            result = play(task, judge.advance)
            judge.end()
            del left[at]
            yield task, result, False
    workers = judge.workers
    if workers > 1 and left:
        logging.getLogger("banditlab").info(f"Sharing the rest among {workers} workers.")
    while workers > 1 and left:
        with suppress(Exception):
            yield from _on_workers(left, as_call, workers)
        workers = min(workers // 2, len(left))  # each of them may have more memory
    for task in left.values():
        yield task, play(task, lambda share: None), False


def _on_workers(
    left: dict[int, Any], as_call: Callable[[Any], Call], workers: int
) -> Generator[tuple[Any, Any, bool]]:
    from banditlab._study.worker import on_cores

    calls = ((at, as_call(task)) for at, task in list(left.items()))
    for at, result in on_cores(calls, workers, most_bytes=_spare_memory() / workers):
        yield left.pop(at), result, True


class _WorkersRepay(BaseException):
    """Like Ctrl-C, it leaves a task, and is no learner's fault."""


class _Judge:
    """Measures the seconds that a task takes, again and again, since later ones may be slower."""

    def __init__(self, tasks: int, next_call: Callable[[], Call]) -> None:
        self.workers, self._tasks, self._next_call = 1, tasks, next_call
        self._played = 0.0  # of the task in hand
        self._seconds = self._shares = self._since = 0.0  # of the measurement under way

    def begin(self) -> None:
        self._played, self._since = 0.0, clock()
        self.advance(0.0)

    def advance(self, share: float) -> None:
        """A task that is half done is finished first."""
        self._measure(share)
        if self._seconds >= _SECONDS_A_MEASUREMENT and self._shares > 0 and self._played < 0.5:
            if (workers := self._workers_for(self._seconds / self._shares)) > 1:
                self.workers = workers
                raise _WorkersRepay
            self._seconds, self._shares, self._since = 0.0, 0.0, clock()

    def end(self) -> None:
        self._measure(1.0 - self._played)
        self._tasks -= 1

    def _measure(self, share: float) -> None:
        before, self._since = self._since, clock()
        self._seconds += self._since - before
        self._shares += share
        self._played += share

    def _workers_for(self, pace: float) -> int:
        def repay(workers: int, sending: float) -> bool:
            there = self._tasks * sending + math.ceil(self._tasks / workers) * pace
            return _SECONDS_TO_START + there < (self._tasks - self._played) * pace

        if not repay(self._tasks, 0.0):  # so a short study imports nothing more
            return 1
        workers = min(_room_for_workers(), self._tasks)
        return workers if repay(workers, 0.0) and repay(workers, self._seconds_to_send) else 1

    @functools.cached_property
    def _seconds_to_send(self) -> float:
        import cloudpickle

        with suppress(Exception):
            return _SECONDS_A_TASK + _SECONDS_A_BYTE * len(cloudpickle.dumps(self._next_call()))
        return math.inf


def _room_for_workers() -> int:
    """One on each core, if each can have twice the memory that playing takes here."""
    import joblib

    fitting = _spare_memory() // (2 * _own_memory())
    return max(1, int(min(joblib.effective_n_jobs(-1), fitting)))


def _spare_memory() -> float:
    free = min(psutil.virtual_memory().available, memory.available() - _own_memory())
    return _SHARE_OF_FREE_MEMORY * free


def _own_memory() -> int:
    return psutil.Process().memory_info().rss
