"""The unit of work: some learners on one environment and seed, its rounds drawn once."""

import functools
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController

from banditlab._compiler.twins import Difference
from banditlab._core.records import Crash, Outcomes, Rules, Run, Task
from banditlab._core.remarks import Remark
from banditlab._core.sources import FAULTS, describe_error
from banditlab._core.traces import DiskError, tracing_to
from banditlab._core.versions import packages
from banditlab._play.arena import Arena
from banditlab._play.bandit import BallRun, BanditRun
from banditlab._play.episode import EpisodeRun
from banditlab._play.logbook import LONGEST_OPEN_EPISODE
from banditlab._play.regression import Hindsight, RegressionRun
from banditlab._play.replay import ReplayRun
from banditlab._play.witness import Witness
from banditlab.envs._block import block_length
from banditlab.envs._logged import logged_rows


def _bandit_run(arena: Arena, *arguments: Any) -> Any:
    if logged_rows(arena.env):
        return ReplayRun(arena, *arguments)
    kind = EpisodeRun if not arena.in_blocks else BallRun if arena.is_ball else BanditRun
    return kind(arena, *arguments)


RUN_TYPES: dict[str, Any] = {"bandit": _bandit_run, "regression": RegressionRun}


class Match(NamedTuple):
    """One environment and a group who play it side by side, by run key."""

    arena: Arena
    learners: dict[str, Any]
    rules: Rules


@functools.lru_cache(maxsize=1)
def _thread_pools(modules_imported: int) -> Any:
    """Looking takes milliseconds, and only an import can bring a new library."""
    return ThreadpoolController()


def _one_thread() -> Any:
    """For BLAS: workers do not fight for cores, and every process rounds alike."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


def play_seed(match: Match, task: Task, advance: Callable[[float], None] | None = None) -> Outcomes:
    """`advance` hears what share of the task each block finished."""
    players = _Players(match, task)
    with _one_thread(), tracing_to(task.traces), players.guard_the_environment():
        with warnings.catch_warnings(action="ignore", category=Remark):  # the plan has made them
            players.start()
        with _one_thread():  # starting them may have loaded another library
            if match.arena.in_blocks:
                players.play_blocks(advance or (lambda share: None))
            else:
                players.play_episodes()
    for outcome in players.outcomes.values():
        if isinstance(outcome, Run):
            outcome.packages = packages()
    return players.outcomes


class _Players:
    """The runs of a task. One that raises leaves, and the rest play on."""

    def __init__(self, match: Match, task: Task) -> None:
        self._match, self._task = match, task
        self._runs: dict[str, Any] = {}
        self.outcomes: Outcomes = {}

    def start(self) -> None:
        (arena, learners, rules), seed = self._match, self._task.seed
        self._stream: Any = arena.env._stream(seed) if arena.in_blocks else None
        layout = self._stream and self._stream.layout
        horizon = arena.problem.horizon or LONGEST_OPEN_EPISODE
        allowances = dict(self._task.witnessed)
        for key in self._task.keys:
            with self._guard(key):
                run = RUN_TYPES[rules.game](arena, learners[key], seed, rules, layout)
                if key in allowances:
                    run.witness = Witness(horizon, allowances[key])
                run.until, self._runs[key] = min(horizon, self._task.until or horizon), run

    def play_episodes(self) -> None:
        for key, run in list(self._runs.items()):
            with self._guard(key):
                run.play_episode()
                self.outcomes[key] = run.finish()

    def play_blocks(self, advance: Callable[[float], None]) -> None:
        arena = self._match.arena
        horizon = min(arena.env.problem.horizon, self._task.until or sys.maxsize)
        stream = self._stream
        hindsight = Hindsight(arena) if self._match.rules.game == "regression" else None
        length = block_length(stream.floats_per_round)
        for first in range(0, horizon, length):
            if all(run.has_stopped for run in self._runs.values()):
                break
            count = min(length, horizon - first)
            rounds = hindsight.examples(stream.draw(count)) if hindsight else stream.draw(count)
            for key, run in list(self._runs.items()):
                with self._guard(key):
                    run.play(rounds)
            del rounds  # so that the next block takes its memory, which is still in the cache
            advance(count / horizon)
        comparators = (stream.constant_theta, hindsight) if hindsight and self._runs else ()
        for key, run in list(self._runs.items()):
            with self._guard(key):
                self.outcomes[key] = run.finish(*comparators)

    @contextmanager
    def guard_the_environment(self) -> Iterator[None]:
        """If the rounds cannot be drawn, all who are still playing fail."""
        try:
            yield
        except (DiskError, MemoryError):
            raise
        except FAULTS as error:
            for key in set(self._task.keys).difference(self.outcomes):
                self._fail(key, f"the environment failed with {describe_error(error)}")

    @contextmanager
    def _guard(self, key: str) -> Iterator[None]:
        try:
            yield
        except DiskError:
            raise
        except FAULTS as error:
            if isinstance(error, Difference):  # it names its own round
                del self._runs[key]
                self.outcomes[key] = Crash(None, str(error), "", is_difference=True)
            else:
                self._fail(key, describe_error(error))

    def _fail(self, key: str, message: str) -> None:
        run = self._runs.pop(key, None)
        self.outcomes[key] = Crash(run.round if run else 0, message, traceback.format_exc())
