"""Playing a task in another process, which a plug-in may kill."""

import logging
import math
import multiprocessing
import os
import pickle
import re
import signal
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor
from contextlib import closing, suppress
from typing import Any

import joblib
import psutil
from joblib.externals.loky import ProcessPoolExecutor

from banditlab._core.records import Crash, Outcomes, Task
from banditlab._core.sources import FAULTS, describe_error
from banditlab._core.versions import own_release

_IDLE_SECONDS = 3  # a cluster's worker waits for its children before it can stop

_of_this_thread = threading.local()


def play_packed(packed: bytes, task: Task) -> Outcomes:
    # A cluster's worker leaves Numba to its child.
    from banditlab._play.task import play_seed
    from banditlab._study.shipping import OtherCode, unpack

    try:
        match = unpack(packed)
    except OtherCode as error:
        return dict.fromkeys(task.keys, Crash(None, f"a worker refused it: {error}", ""))
    except FAULTS as error:
        message = f"a worker could not load it: {describe_error(error)}"
        return dict.fromkeys(task.keys, Crash(0, message, traceback.format_exc()))
    return play_seed(match, task)


def on_cores(
    calls: Iterable[tuple[Any, Callable[[], Any]]], jobs: int, most_bytes: float = math.inf
) -> Generator[tuple[Any, Any]]:
    """Each call's name with its result, as it ends. A worker's death is a `BrokenExecutor`."""
    parallel = joblib.Parallel(
        jobs,
        return_as="generator_unordered",
        initializer=follow_parent,
        initargs=(os.getpid(), most_bytes),
    )
    delayed = (joblib.delayed(_named)(name, call) for name, call in calls)
    with warnings.catch_warnings(), closing(parallel(delayed)) as finished:
        warnings.filterwarnings("ignore", ".*adjusting the input task iterator")  # on Ctrl-C
        yield from finished


def _named(name: Any, call: Callable[[], Any]) -> tuple[Any, Any]:
    return name, call()


def follow_parent(parent: int, most_bytes: float = math.inf) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it, nor take more memory than it allows."""

    def watch() -> None:
        # Not by `os.getppid`, which on Windows goes on naming a parent that has died.
        with suppress(psutil.NoSuchProcess):
            process, own = psutil.Process(parent), psutil.Process()
            while (
                process.is_running()
                and process.status() != psutil.STATUS_ZOMBIE
                and own.memory_info().rss <= most_bytes
            ):
                time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.getLogger("banditlab").disabled = True  # the parent has said it all, in planning
    threading.Thread(target=watch, daemon=True).start()


class LoneWorker:
    """A process that plays one task at a time, so that its death has one suspect."""

    def __init__(self) -> None:
        self._executor: Any = None
        self._stopped = False
        self._lock = threading.Lock()

    def play(self, packed: bytes, task: Task) -> Outcomes:
        """If the process dies, each run is played alone, and only one that kills it is lost."""
        try:
            outcomes: Outcomes = self._started().submit(play_packed, packed, task).result()
            return outcomes
        except BrokenExecutor as error:
            self._executor = None
            status = re.search(r"exit codes? .*\{(.+)\}", str(error))
        if len(task.keys) > 1:
            alone = (self.play(packed, task._replace(keys=(key,))) for key in task.keys)
            return {key: outcome for outcomes in alone for key, outcome in outcomes.items()}
        how = f" with {status[1]}" if status else ""
        message = f"its worker process died{how}, by a crash or for lack of memory"
        return {task.keys[0]: Crash(None, message, "")}

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            if executor := self._executor:
                executor.shutdown(kill_workers=True)

    def _started(self) -> Any:
        with self._lock:
            if self._stopped:
                raise ChildProcessError("the worker was stopped")
            if self._executor is None:
                executor = ProcessPoolExecutor(
                    1, timeout=_IDLE_SECONDS, initializer=follow_parent, initargs=(os.getpid(),)
                )
                if executor.submit(os.getpid).exception():
                    raise ChildProcessError("no worker process can be started; try one job")
                self._executor = executor
            return self._executor


def play_for_cluster(packed: bytes, packed_task: bytes, version: str) -> Outcomes:
    """Each of a Dask worker's threads has a process of its own. So a plug-in cannot kill the
    worker, and threads share neither Python's lock nor the limit on BLAS."""
    if version != own_release():
        raise RuntimeError(f"a worker has banditlab {own_release()}; install {version} there")
    # Under a nanny the worker is a daemon, which may have no children. Ours follow their parent.
    multiprocessing.current_process().daemon = False
    worker: LoneWorker = vars(_of_this_thread).setdefault("worker", LoneWorker())
    return worker.play(packed, pickle.loads(packed_task))
