"""The same figures from one process, from local workers and from a Dask cluster."""

import json
import threading
from pathlib import Path

import pytest
from helpers import wait_until
from pandas.testing import assert_frame_equal

import banditlab as bl

distributed = pytest.importorskip("distributed")


@pytest.fixture
def study(root):
    """Its table and plug-in are gone from the disk before any worker sees it."""
    Path("t.csv").write_text("x,z,y\n" + "1,5,a\n2,3,b\n4,4,a\n0,1,c\n" * 20)
    Path("mine.py").write_bytes((root / "agents" / "explore_then_commit.py").read_bytes())
    bl.load_plugins("mine.py")
    envs = [bl.Table("t.csv", target="y"), bl.Linear(30, horizon=500)]
    for name in ("t.csv", "mine.py"):
        Path(name).unlink()
    return {"env": envs, "agents": ["oful", "thompson", "ExploreThenCommit(rounds=9)"], "seeds": 3}


@pytest.fixture
def cluster(spawn, tmp_path_factory):
    """A real scheduler and two workers, on loopback, in a folder of their own."""
    home = tmp_path_factory.mktemp("cluster")
    contact = home / "scheduler.json"
    shared = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        contact,
    ]
    spawn("distributed.cli.dask_scheduler", *shared, "--port", 0, cwd=home)
    wait_until(lambda: contact.exists() and contact.read_text().endswith("}"))
    options = ["--no-nanny", "--nthreads", 1, "--local-directory", home]
    workers = [spawn("distributed.cli.dask_worker", *shared, *options, cwd=home) for _ in range(2)]
    address = json.loads(contact.read_text())["address"]
    with distributed.Client(address) as client:
        client.wait_for_workers(2, timeout=120)
    return address, workers


def test_local_workers_give_identical_figures(study):
    assert_frame_equal(
        bl.compare(**study, jobs=2).curves, bl.compare(**study).curves, check_exact=True
    )


def test_a_cluster_gives_identical_figures_even_if_a_worker_is_killed(study, cluster):
    address, workers = cluster
    assert_frame_equal(
        bl.compare(**study, scheduler=address).curves, bl.compare(**study).curves, check_exact=True
    )
    finished_before = []

    def kill_one():
        wait_until(lambda: list(Path("out").glob("parts/*.parquet")))
        workers[0].kill()
        finished_before.append(len(list(Path("out").glob("parts/*.parquet"))))

    long = {"env": bl.Linear(8, horizon=200_000), "agents": "oful", "seeds": 12}
    killer = threading.Thread(target=kill_one)
    killer.start()
    found = bl.compare(**long, scheduler=address, out="out")
    killer.join()
    assert finished_before[0] < 12
    assert_frame_equal(found.curves, bl.compare(**long).curves, check_exact=True)


def test_a_worker_that_dies_is_one_clear_line(cli):
    Path("mine.py").write_text(
        "import os\nclass Dies:\n  def start(self, problem, seed): return self\n"
        "  def choose(self, arms): os._exit(1)\n  def learn(self, x, reward): pass"
    )
    finished = cli("run", "--load", "mine.py", "--agent", "dies", "--jobs", 2, "--seeds", 2)
    assert finished.returncode == 1
    assert "a worker process died" in finished.stderr
