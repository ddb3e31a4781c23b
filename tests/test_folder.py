"""Stored runs: reused when nothing changed, never when something did, and never lost."""

import errno
import json
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gymnasium import wrappers
from helpers import wait_until
from pandas.testing import assert_frame_equal

import banditlab as bl
from banditlab._evaluation import engines

ENV = bl.Linear(3, horizon=50)
LONG = [
    "run",
    "--env",
    "Linear(dim=8)",
    "--horizon",
    200_000,
    "--agent",
    "oful",
    "--agent",
    "oful-f",
    "--seeds",
    16,
]
PLUGIN = """
class Pick:
    def start(self, problem, seed): return self
    def choose(self, arms): return {arm}
    def learn(self, x, reward): pass
"""


@pytest.fixture
def computed(monkeypatch):
    """The seed of each run that is really played."""
    seeds, play = [], engines.play_seed

    def counting(match, task, *rest):
        seeds.extend([task.seed] * len(task.keys))
        return play(match, task, *rest)

    monkeypatch.setattr(engines, "play_seed", counting)
    return seeds


@pytest.fixture(scope="module")
def straight_through():
    return bl.compare("Linear(dim=8)", ["oful", "oful-f"], horizon=200_000, seeds=16).curves


def parts():
    return list(Path("out/parts").glob("*.parquet"))


def test_a_folder_holds_and_returns_everything():
    results = bl.compare(
        ENV, bl.OFUL(bl.Ridge(bl.sweep(1, 2))), seeds=3, trace=True, audit=True, out="out"
    )
    loaded = bl.load("out")
    for name in ("runs", "curves", "trace"):
        assert_frame_equal(getattr(loaded, name), getattr(results, name))
    assert_frame_equal(loaded.summary(), results.summary())
    assert_frame_equal(pd.read_parquet("out/curves.parquet"), results.curves)
    assert len(pd.read_parquet("out/trace.parquet")) == 2 * 3 * 50
    assert list(pd.read_csv("out/runs.csv")["regret"]) == list(results.runs["regret"])
    manifest = json.loads(Path("out/manifest.json").read_text())
    assert (manifest["format"], manifest["packages"]["numpy"]) == (1, np.__version__)


def test_only_what_is_missing_is_computed(computed):
    bl.compare(ENV, bl.OFUL(), seeds=2, out="out")
    computed.clear()
    extended = bl.compare(ENV, [bl.OFUL(bl.Ridge(1)), bl.Greedy()], seeds=3, out="out")
    assert computed == [0, 1, 2, 2]
    assert not Path("out/earlier").exists()
    bl.compare(ENV, {"renamed": bl.Greedy()}, seeds=3, out="out")
    assert computed == [0, 1, 2, 2]
    assert_frame_equal(extended.curves, bl.compare(ENV, ["oful", "greedy"], seeds=3).curves)


def from_file(text):
    Path("t.csv").write_text("x,y\n" + text * 5)
    return bl.Table("t.csv", target="y")


def plug_in(arm):
    Path("mine.py").write_text(PLUGIN.format(arm=arm))
    return bl.load_plugins("mine.py")["Pick"]()


def scaled(factor):
    return wrappers.TransformReward(bl.Linear(3, horizon=50), lambda reward: factor * reward)


@pytest.mark.parametrize(
    "study",
    [
        lambda changed: {"agents": {"a": bl.OFUL(delta=0.1 if changed else 0.2)}},
        lambda changed: {"agents": plug_in(int(changed))},
        lambda changed: {"env": from_file("1,a\n2,b\n" if changed else "1,a\n2,b\n3,b\n")},
        lambda changed: {"env": {"e": bl.Linear(arms=np.eye(30) * (1 + changed), horizon=9)}},
        lambda changed: {"env": scaled(1 + changed)},
        lambda changed: {"horizon": 20 + changed},
        lambda changed: {"delay": int(changed)},
        lambda changed: {"problem": bl.Problem(3, noise_std=1 + changed, theta_norm=1)},
    ],
)
def test_a_changed_run_is_computed_anew_and_the_old_study_is_kept(study, computed):
    def run(changed):
        return bl.compare(
            **{"env": ENV, "agents": bl.OFUL(), "seeds": 1, "out": "out"} | study(changed)
        )

    first = run(False)
    summary = Path("out/summary.csv").read_bytes()
    run(False)
    assert len(computed) == 1
    run(True)
    assert len(computed) == 2
    assert Path("out/earlier/1/summary.csv").read_bytes() == summary
    assert_frame_equal(bl.load("out/earlier/1").runs, first.runs)


def test_a_new_stream_version_voids_stored_runs(computed, monkeypatch):
    bl.compare(ENV, bl.OFUL(), seeds=1, out="out")
    monkeypatch.setattr("banditlab._study.plan.STREAM_VERSION", 0)
    bl.compare(ENV, bl.OFUL(), seeds=1, out="out")
    assert len(computed) == 2


def test_half_written_files_are_cleared_from_this_study_alone():
    own, nested = Path("out/parts/.a.unfinished"), Path("out/other/parts/.b.unfinished")
    for file in (own, nested):
        file.parent.mkdir(parents=True)
        file.touch()
    bl.compare(ENV, bl.OFUL(), seeds=1, out="out")
    assert (own.exists(), nested.exists()) == (False, True)


def test_other_peoples_files_are_not_overwritten():
    Path("summary.csv").write_text("mine")
    with pytest.raises(ValueError, match="not from a run"):
        bl.compare(ENV, bl.OFUL(), seeds=1, out=".")
    assert Path("summary.csv").read_text() == "mine"


@pytest.mark.parametrize("good_writes", [0, 1, 4, 9])
def test_a_full_disk_loses_nothing(good_writes, monkeypatch, cli, computed):
    writes = iter(range(good_writes))

    def fsync(descriptor):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    command = ("run", "--env", ENV, "--agent", "oful", "--seeds", 5, "--out", "out")
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", fsync)
        failed = cli(*command)
    assert failed.returncode == 1
    assert "No space left" in failed.stderr
    kept = len(parts())
    computed.clear()
    assert cli(*command).returncode == 0
    assert len(computed) == 5 - kept
    assert_frame_equal(bl.load("out").curves, bl.compare(ENV, bl.OFUL(), seeds=5).curves)


def test_a_damaged_part_is_reported_and_computed_again(caplog):
    expected = bl.compare(ENV, bl.OFUL(), seeds=2, out="out").runs
    parts()[0].write_bytes(b"PAR1")
    assert len(bl.load("out").runs) == 1
    assert "is damaged" in caplog.text
    assert_frame_equal(bl.compare(ENV, bl.OFUL(), seeds=2, out="out").runs, expected)


@pytest.mark.parametrize(
    ("stop", "jobs"), [(signal.SIGKILL, 1), (signal.SIGKILL, 2), (signal.SIGINT, 2)]
)
def test_a_study_stopped_at_a_random_moment_resumes(
    stop, jobs, spawn, cli, straight_through, computed
):
    def hear_ctrl_c():  # a test runner in the background passes on its own deafness
        signal.signal(signal.SIGINT, signal.default_int_handler)

    process = spawn(
        "banditlab",
        *LONG,
        "--jobs",
        jobs,
        "--out",
        "out",
        stderr=subprocess.PIPE,
        preexec_fn=hear_ctrl_c,
    )
    wait_until(parts)
    time.sleep(random.uniform(0, 0.2))
    process.send_signal(stop)
    complaints = process.communicate(timeout=60)[
        1
    ]  # this returns only when the workers are gone too
    if stop == signal.SIGINT:
        assert (process.returncode, "Traceback" in complaints) == (130, False)
    kept = len(bl.load("out").runs)
    assert 0 < kept < 32
    computed.clear()
    assert cli(*LONG, "--out", "out").returncode == 0
    assert len(computed) == 32 - kept
    assert_frame_equal(bl.load("out").curves, straight_through, check_exact=True)


def test_two_commands_share_a_folder(spawn, straight_through):
    both = [spawn("banditlab", *LONG, "--out", "out") for _ in range(2)]
    assert [process.wait(timeout=180) for process in both] == [0, 0]
    assert len(parts()) == 16
    assert_frame_equal(bl.load("out").curves, straight_through, check_exact=True)


@pytest.mark.parametrize("name", ["bandit", "regression"])
def test_format_1_opens_whole(name, root, cli):
    folder = Path(shutil.copytree(root / "tests" / "format_1" / name, "old"))
    results = bl.load(folder)
    for file, table in (("runs.csv", results.runs), ("summary.csv", results.summary())):
        written = pd.read_csv(folder / file).astype(table.dtypes)
        assert_frame_equal(table[written.columns], written)
    for file, table in (("curves.parquet", results.curves), ("trace.parquet", results.trace)):
        written = pd.read_parquet(folder / file)
        assert_frame_equal(table[written.columns], written)
    assert cli("report", folder).returncode == 0


@pytest.mark.parametrize("name", ["bandit", "regression"])
def test_stored_runs_still_match_what_is_computed(name, root, cli):
    """If this fails, seeds have changed their meaning: raise STREAM_VERSION."""
    old = root / "tests" / "format_1" / name
    assert cli("run", old / "study.toml", "--out", "new").returncode == 0
    assert_frame_equal(bl.load("new").curves, bl.load(old).curves, rtol=1e-7)
    keys = [
        [cell["key"] for cell in json.loads((f / "manifest.json").read_text())["cells"]]
        for f in (old, Path("new"))
    ]
    assert keys[0] == keys[1]


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [(None, "holds no results"), ("[", "damaged"), ('{"format": 2}', "upgrade")],
)
def test_a_folder_that_cannot_be_opened_says_why(manifest, cause):
    if manifest:
        Path("manifest.json").write_text(manifest)
    with pytest.raises(ValueError, match=cause):
        bl.load(".")
