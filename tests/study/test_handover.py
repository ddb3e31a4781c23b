"""By default the command line starts workers if they repay, and they can cost it nothing."""

import functools
import os
from concurrent.futures import BrokenExecutor
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

import banditlab as bl
from banditlab._study import handover, worker

GIGABYTE = 2**30


class Machine:
    """Its clock moves only as a task is played here. A task is the seconds that it takes."""

    def __init__(self, monkeypatch):
        self.now, self.pools, self.most_that_survive = 0.0, [], 1000
        self.cores, self.spare = 4, 1000 * GIGABYTE
        monkeypatch.setattr(handover, "clock", lambda: self.now)
        monkeypatch.setattr(handover, "_spare_memory", lambda: self.spare)
        monkeypatch.setattr("joblib.effective_n_jobs", lambda jobs: self.cores)
        monkeypatch.setattr(worker, "on_cores", self.on_cores)

    def on_cores(self, calls, jobs, most_bytes):
        assert jobs * most_bytes == pytest.approx(self.spare)
        self.pools.append(jobs)
        for at, call in calls:
            yield at, call()
            if jobs > self.most_that_survive:
                raise BrokenExecutor

    def played_here(self, tasks, *, blocks=1, as_call=lambda task: functools.partial(abs, task)):
        def play(task, advance):
            for _ in range(blocks):
                self.now += task / blocks
                advance(1 / blocks)
            return task

        found = list(handover.where_quickest(tasks, play, as_call))
        assert [(task, result) for task, result, _ in found] == [(task, task) for task in tasks]
        return sum(not is_from_worker for *_, is_from_worker in found)


@pytest.fixture
def machine(monkeypatch):
    return Machine(monkeypatch)


@pytest.mark.parametrize(
    ("tasks", "blocks", "here", "pools"),
    [
        ([], 1, 0, []),
        ([0.125] * 20, 1, 20, []),
        ([0.125] * 200, 1, 4, [4]),
        ([100], 100, 1, []),
        ([100] * 2, 100, 0, [2]),  # the first is given up after a second
        ([100] * 2, 1, 2, []),  # the first says nothing until it ends
        ([100] * 3, 2, 1, [2]),  # and this one is half done by then
        ([0.25] + [0.001] * 200, 1, 201, []),  # a slow start is no pace
        ([0.01] * 60 + [10] * 20, 1, 61, [4]),
    ],
)
def test_workers_start_once_the_pace_says_that_they_repay(machine, tasks, blocks, here, pools):
    assert (machine.played_here(tasks, blocks=blocks), machine.pools) == (here, pools)


def test_one_core_needs_no_workers(machine):
    machine.cores = 1
    assert machine.played_here([10] * 9) == 9


@pytest.mark.parametrize(("gigabytes", "pools"), [(3, []), (7, [3]), (99, [4])])
def test_each_worker_has_room_for_twice_this_process(machine, monkeypatch, gigabytes, pools):
    monkeypatch.setattr(handover, "_own_memory", lambda: GIGABYTE)
    machine.spare = gigabytes * GIGABYTE
    machine.played_here([10] * 9)
    assert machine.pools == pools


def test_tasks_that_are_quicker_played_than_sent_stay(machine):
    heavy = functools.partial(len, bytes(10**7))
    assert machine.played_here([0.01] * 2000, as_call=lambda task: heavy) == 2000


@pytest.mark.parametrize(("most", "here"), [(2, 1), (1, 7)])
def test_after_a_death_fewer_workers_try_and_then_this_process(machine, most, here):
    machine.most_that_survive = most
    assert (machine.played_here([10] * 9), machine.pools) == (here, [4, 2])


@pytest.fixture
def eager(cli, monkeypatch):
    """The command line, for which two workers repay as soon as there is any pace."""
    monkeypatch.setattr(handover, "_SECONDS_A_MEASUREMENT", 0.0)
    monkeypatch.setattr(handover, "_SECONDS_TO_START", -1e9)
    monkeypatch.setattr(handover, "_room_for_workers", lambda: 2)
    return cli


@pytest.mark.parametrize(
    "study",
    [
        "run --env Linear(3) --agent oful --agent thompson --horizon 300",
        "run --env Linear(3) --agent oful --horizon 30000 --trace",  # left with its trace on disk
        "regress --horizon 300",
    ],
)
def test_the_figures_are_those_of_one_process(eager, monkeypatch, study):
    monkeypatch.setattr("banditlab._study.execute._MOST_TRACED_ROUNDS_HELD", 0)
    monkeypatch.setattr("banditlab._core.traces.ROUNDS_PER_PIECE", 1000)
    study = (*study.split(), "--seeds", 3, "--out")
    assert "2 workers" in eager(*study, "shared").stderr
    assert "workers" not in eager(*study, "alone", "--jobs", 1).stderr
    assert_frame_equal(bl.load("shared").curves, bl.load("alone").curves, check_exact=True)
    assert not list(Path("shared").rglob("*.unfinished"))
    assert "workers" not in eager(*study, "shared").stderr


def test_a_study_with_loggers_is_shared_out_too(eager, monkeypatch):
    monkeypatch.setattr("banditlab._logs.coverage._SEEDS_AT_A_TIME", 1)
    Path("logs.toml").write_text(
        'envs = ["Linear(3)"]\nloggers = ["Uniform"]\nagents = ["Greedy"]\nhorizon = 300\nseeds = 4'
    )
    assert "2 workers" in eager("run", "logs.toml", "--out", "shared").stderr
    assert eager("run", "logs.toml", "--out", "alone", "--jobs", 1).returncode == 0
    assert Path("shared/coverage.csv").read_text() == Path("alone/coverage.csv").read_text()


HOMEBODY = """
import os, threading, time
import numpy as np

LOCK = {lock}

class Homebody:
    def start(self, problem, seed):
        if os.getpid() != {home} or seed == {unlucky}:
            {abroad}
        return self
    def choose(self, arms): return int(LOCK is None)
    def learn(self, x, reward): pass
"""


def run_homebody(cli, abroad, lock=None, unlucky=None):
    facts = {"abroad": abroad, "lock": lock, "unlucky": unlucky, "home": os.getpid()}
    Path("homebody.py").write_text(HOMEBODY.format(**facts))
    flags = "--load homebody.py --agent oful --agent Homebody --horizon 9 --seeds 4 --out out"
    finished = cli("run", *flags.split())
    return finished.returncode, "2 workers" in finished.stderr, len(bl.load("out").runs)


@pytest.mark.parametrize("abroad", ["raise KeyError", "raise MemoryError", "os._exit(7)"])
def test_what_fails_on_a_worker_is_played_here(eager, abroad):
    assert run_homebody(eager, abroad) == (0, True, 8)


def test_a_worker_that_outgrows_its_share_of_memory_ends(eager, monkeypatch):
    monkeypatch.setattr(handover, "_spare_memory", lambda: 1)
    assert run_homebody(eager, "time.sleep(60); open('lived', 'w')") == (0, True, 8)
    assert not Path("lived").exists()


def test_what_cannot_be_sent_stays(eager):
    assert run_homebody(eager, "pass", lock="threading.Lock()") == (0, False, 8)


def test_a_run_that_fails_here_too_is_reported(eager):
    assert run_homebody(eager, "raise KeyError", unlucky=2) == (1, True, 7)
