"""The unit of work: some learners on one environment and seed, its rounds drawn once."""

import functools
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController

from banditlab._compiler.twins import Difference
from banditlab._core.records import Crash, Outcomes, Rules, Run, Task
from banditlab._core.remarks import Remark
from banditlab._core.sources import FAULTS, describe_error
from banditlab._core.traces import DiskError, tracing_to
from banditlab._core.versions import packages
from banditlab._play.logbook import LONGEST_OPEN_EPISODE
from banditlab._play.regression import Hindsight, RegressionRun
from banditlab._play.run import BanditRun
from banditlab._play.source import Arena
from banditlab._play.witness import Witness


def new_source(arena: Arena, rules: Rules, seed: int) -> Any:
    return (arena.source if rules.game == "bandit" else Hindsight)(arena, seed)


def new_run(source: Any, learner: Any, rules: Rules) -> Any:
    return (BanditRun if rules.game == "bandit" else RegressionRun)(source, learner, rules)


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
    players, imported = _Players(match, task), len(sys.modules)
    with _one_thread(), tracing_to(task.traces), players.guard_the_environment():
        with warnings.catch_warnings(action="ignore", category=Remark):  # the plan has made them
            players.start()
        # Starting them may have loaded another library.
        with _one_thread() if len(sys.modules) > imported else nullcontext():
            players.play(advance or (lambda share: None))
    for outcome in players.outcomes.values():
        if isinstance(outcome, Run):
            outcome.packages = packages()
    return {key: players.outcomes[key] for key in task.keys}


class _Players:
    """The runs of a task. One that raises leaves, and the rest play on."""

    def __init__(self, match: Match, task: Task) -> None:
        self._match, self._task = match, task
        self._runs: dict[str, Any] = {}
        self.outcomes: Outcomes = {}

    def start(self) -> None:
        (arena, learners, rules), seed = self._match, self._task.seed
        self._source = new_source(arena, rules, seed)
        horizon = arena.problem.horizon or LONGEST_OPEN_EPISODE
        self._until = min(horizon, self._task.until or horizon)
        allowances = dict(self._task.witnessed)
        for key in self._task.keys:
            with self._guard(key):
                run = new_run(self._source, learners[key], rules)
                if key in allowances:
                    run.witness = Witness(horizon, allowances[key])
                run.until, self._runs[key] = self._until, run

    def play(self, advance: Callable[[float], None]) -> None:
        for piece, share in self._source.pieces(self._until):
            for key, run in list(self._runs.items()):
                with self._guard(key):
                    run.play(piece)
                    if run.is_over:
                        self._finish(key)
            del piece  # so that the next takes its memory, which is still in the cache
            advance(share)
            if not self._runs:
                return
        for key in list(self._runs):
            with self._guard(key):
                self._finish(key)

    def _finish(self, key: str) -> None:
        self.outcomes[key] = self._runs[key].finish()
        del self._runs[key]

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
