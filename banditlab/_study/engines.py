"""Where tasks run: in this process, on local cores, or on a Dask cluster."""

import functools
import logging
import operator
import pickle
import queue
import uuid
import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor, as_completed
from contextlib import suppress
from typing import Any

from banditlab._core.records import Crash, Outcomes, Run, Task
from banditlab._core.versions import own_release
from banditlab._play.task import Match, play_seed
from banditlab._study.handover import Call, where_quickest
from banditlab._study.shipping import pack

Finished = Generator[tuple[Task, Outcomes]]
Advance = Callable[[Task, float], None]

_SECONDS_BETWEEN_LOOKS = 2


def run_here(matches: Sequence[Match], tasks: Sequence[Task], advance: Advance) -> Finished:
    for task in tasks:
        yield task, play_seed(matches[task.match], task, functools.partial(advance, task))


def run_where_quickest(
    matches: Sequence[Match], tasks: Sequence[Task], advance: Advance
) -> Finished:
    """A run that fails on a worker is played again here, since the worker may be to blame."""
    packer = functools.cache(lambda: _packer(matches))

    def play(task: Task, tell: Callable[[float], None]) -> Outcomes:
        def advance_both(share: float) -> None:
            tell(share)
            advance(task, share)

        return play_seed(matches[task.match], task, advance_both)

    def as_call(task: Task) -> Call:
        from banditlab._study.worker import play_packed

        return functools.partial(play_packed, packer()(task.match), task)

    again = []
    for task, outcomes, is_from_worker in where_quickest(tasks, play, as_call):
        failed = [key for key in task.keys if is_from_worker and _may_go_better(outcomes[key])]
        again += [task.only(failed)] if failed else []
        final = {key: outcomes[key] for key in task.keys if key not in failed}
        yield task.only(final), final
    yield from run_here(matches, again, advance)


def _may_go_better(outcome: Run | Crash) -> bool:
    """A difference from Python is found by sampling, so another try could only miss it."""
    return isinstance(outcome, Crash) and not outcome.is_difference


def run_on_cores(
    matches: Sequence[Match], tasks: Sequence[Task], jobs: int, advance: Advance
) -> Finished:
    """Even a single task goes to a worker, since it may be the one that killed the last."""
    import joblib

    from banditlab._study.worker import on_cores, play_packed

    try:
        packed = _packer(matches)
    except ValueError:
        if len(tasks) > 1:
            raise
        jobs = 1
    jobs = joblib.effective_n_jobs(min(jobs, max(2, len(tasks))))  # 1 where no child may be started
    if jobs == 1:
        yield from run_here(matches, tasks, advance)
        return
    calls = ((task, functools.partial(play_packed, packed(task.match), task)) for task in tasks)
    left = dict.fromkeys(tasks)
    with suppress(BrokenExecutor):
        for task, outcomes in on_cores(calls, jobs):
            del left[task]
            yield task, outcomes
    if left:  # a worker died, and the pool cannot tell of what
        yield from _run_apart(packed, list(left), jobs)


def _run_apart(packed: Callable[[int], bytes], tasks: Sequence[Task], jobs: int) -> Finished:
    from banditlab._study.worker import LoneWorker

    workers = [LoneWorker() for _ in range(jobs)]
    idle = list(workers)

    def play(task: Task) -> tuple[Task, Outcomes]:
        worker = idle.pop()
        try:
            return task, worker.play(packed(task.match), task)
        finally:
            idle.append(worker)

    threads = ThreadPoolExecutor(jobs)
    try:
        for future in as_completed(threads.submit(play, task) for task in tasks):
            yield future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.stop()


def run_on_cluster(matches: Sequence[Match], tasks: Sequence[Task], address: str) -> Finished:
    from banditlab._study.worker import play_for_cluster

    packed = _packer(matches)
    with _connect(address) as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # The scheduler unpickles what it is sent, so it gets bytes and standard functions alone.
        # Submitted rather than scattered, they outlive the workers that hold them.
        play = client.submit(pickle.loads, pickle.dumps(play_for_cluster))
        held = {
            match: client.submit(bytes, packed(match))
            for match in dict.fromkeys(task.match for task in tasks)
        }
        done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        pending = {}
        for task in tasks:
            arguments = held[task.match], pickle.dumps(task), own_release()
            future = client.submit(operator.call, play, *arguments, pure=False)
            pending[future] = task
            future.add_done_callback(done.put)
        while pending:
            future = _next_done(done, client, address)
            task = pending.pop(future)
            try:
                outcomes = future.result()
            except Exception as error:
                crash = Crash(None, f"the cluster could not run it: {error!r}", "")
                outcomes = dict.fromkeys(task.keys, crash)
            future.release()
            yield task, outcomes


def call_all(calls: Sequence[Call], jobs: int | None) -> list[Any]:
    """For work that is no study's runs: the results, in order."""
    if jobs is not None:
        import joblib

        return list(joblib.Parallel(jobs)(joblib.delayed(call)() for call in calls))
    found = where_quickest(calls, lambda call, tell: call(), lambda call: call)
    results = {call: result for call, result, _ in found}
    return [results[call] for call in calls]


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise ValueError(
            "a scheduler needs Dask; in banditlab's checkout, run: pip install '.[cluster]'"
        ) from None
    try:
        return distributed.Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError):
        raise ValueError(f"no Dask scheduler answers at {address}; check the address") from None


def _next_done(done: "queue.SimpleQueue[Any]", client: Any, address: str) -> Any:
    """A cluster without workers is waited for, since it may be about to grow."""
    said = False
    while True:
        with suppress(queue.Empty):
            return done.get(timeout=_SECONDS_BETWEEN_LOOKS)
        if not said and client.status == "running" and not client.nthreads():
            logging.getLogger("banditlab").warning(
                f"The cluster has no workers; waiting for one. Start one: dask worker {address}"
            )
            said = True


def _packer(matches: Sequence[Match]) -> Callable[[int], bytes]:
    """Tables and loaded plug-ins travel inside, so workers need no shared disk. Many matches may
    hold one table, so only the latest is kept."""
    study = uuid.uuid4().hex

    @functools.lru_cache(maxsize=1)
    def packed(match: int) -> bytes:
        return pack(matches[match], study)

    try:
        for match in reversed(range(len(matches))):
            packed(match)
    except Exception as error:
        raise ValueError(f"the study cannot be sent to workers ({error}); use one job") from error
    return packed
