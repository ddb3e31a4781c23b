"""Memory grows neither with the number of agents nor with a trace that has a folder."""

import errno
import shutil
import weakref
from pathlib import Path
from typing import ClassVar

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import banditlab as bl

ENV = bl.Linear(3, horizon=5000)


class Counted:
    """Knows the most of its policies that were ever alive at once."""

    alive: ClassVar = weakref.WeakSet()
    most = 0

    def __init__(self, number=0):
        self.number = number

    def start(self, problem, seed):
        Counted.alive.add(policy := Counted(self.number))
        Counted.most = max(Counted.most, len(Counted.alive))
        return policy

    def choose(self, arms):
        return self.number % 2

    def learn(self, x, reward):
        pass


@pytest.mark.parametrize(("dim", "agents", "at_once"), [(3, 200, 64), (3000, 10, 3)])
def test_agents_play_in_groups_on_the_same_rounds(dim, agents, at_once):
    Counted.most = 0
    env = bl.Linear(dim, n_arms=2, horizon=3)
    runs = bl.compare(env, Counted(bl.sweep(range(agents))), seeds=1).runs
    assert Counted.most == at_once
    assert list(runs["number"]) == list(range(agents))
    assert list(runs["reward"]) == list(runs["reward"][:2]) * (agents // 2)


@pytest.fixture
def long_traces(monkeypatch):
    """Every trace counts as long, and is written 1,000 rounds at a time."""
    monkeypatch.setattr("banditlab._study.execute._MOST_TRACED_ROUNDS_HELD", 0)
    for module in ("_core.traces", "_results.trace_table"):
        monkeypatch.setattr(f"banditlab.{module}.ROUNDS_PER_PIECE", 1000)
    monkeypatch.setattr("banditlab.envs._block._LONGEST_BLOCK", 500)


@pytest.mark.parametrize(
    ("play", "learner", "jobs"),
    [(bl.compare, "OFUL(Ridge(sweep(1, 2)))", 2), (bl.regress, "Ridge(sweep(1, 2))", 1)],
)
def test_a_trace_on_disk_is_the_one_in_memory(play, learner, jobs, long_traces):
    env, study = [ENV, bl.Linear(2, horizon=7)], {"seeds": 2, "trace": True}
    expected = play(env, learner, **study).trace
    assert_frame_equal(play(env, learner, **study, out="out", jobs=jobs).trace, expected)
    assert_frame_equal(pd.read_parquet("out/trace.parquet"), expected)
    assert_frame_equal(bl.load(shutil.move("out", "moved")).trace, expected)


def test_a_trace_goes_to_disk_while_its_run_goes_on(long_traces):
    sizes = []

    class Watches(Counted):
        def start(self, problem, seed):
            self.round = 0
            return self

        def choose(self, arms):
            self.round += 1
            if self.round % 1000 == 0:
                sizes.append(sum(file.stat().st_size for file in Path("out/parts").iterdir()))
            return 1 // (self.round < 5000)

    with pytest.raises(bl.RunError, match="round 5000"):
        bl.compare(ENV, Watches(), seeds=1, trace=True, out="out")
    assert sizes == sorted(set(sizes))
    assert sizes[-1] > 8 * 4000
    assert not list(Path("out/parts").iterdir())


def test_a_damaged_trace_is_computed_again(long_traces, caplog):
    expected = bl.compare(ENV, "oful", seeds=2, trace=True, out="out").trace
    file = next(Path("out/parts/traces").iterdir())
    file.write_bytes(file.read_bytes().replace(b"reward", b"rewarb"))
    assert len(bl.load("out").runs) == 1
    assert "is damaged" in caplog.text
    assert_frame_equal(bl.compare(ENV, "oful", seeds=2, trace=True, out="out").trace, expected)


def test_a_full_disk_under_a_trace_blames_no_agent(long_traces, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("pyarrow.parquet.ParquetWriter.write_table", full)
    with pytest.raises(OSError, match="No space left"):
        bl.compare(ENV, "oful", seeds=1, trace=True, out="out")


def test_a_short_trace_outlives_its_folder():
    results = bl.compare(ENV, "oful", seeds=1, trace=True, out="out")
    shutil.rmtree("out")
    assert len(results.trace) == 5000
