"""The same figures from one process, from local workers and from a Dask cluster."""

import json
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import wait_until
from pandas.testing import assert_frame_equal
from threadpoolctl import threadpool_info

import banditlab as bl

distributed = pytest.importorskip("distributed")

BAD = """
import os, sys
from dataclasses import dataclass

@dataclass
class Bad:
    how: str
    def start(self, problem, seed): return Policy(self.how, seed)

class Policy:
    def __init__(self, how, seed): self.how, self.seed, self.t = how, seed, 0
    def learn(self, x, reward): self.t += 1
    def choose(self, arms):
        if (self.seed, self.t) == (1, 5):
            sys.exit(0) if self.how == "exit" else os._exit(7)
        return 0
"""


@pytest.fixture
def study(root):
    """Its table and plug-in are gone from the disk before any worker sees it."""
    Path("t.csv").write_text("x,z,y\n" + "1,5,a\n2,3,b\n4,4,a\n0,1,c\n" * 20)
    Path("mine.py").write_bytes((root / "agents" / "explore_then_commit.py").read_bytes())
    bl.load_plugins("mine.py")
    envs = [bl.Table("t.csv", target="y"), bl.Linear(30, horizon=500)]
    private = bl.load_plugins(root / "envs" / "private_clicks.py")["PrivateClicks"]
    envs.append(private(bl.Users(bl.Linear(3, noise="bernoulli", horizon=100))))
    for name in ("t.csv", "mine.py"):
        Path(name).unlink()
    return {"env": envs, "agents": ["oful", "thompson", "ExploreThenCommit(rounds=9)"], "seeds": 3}


@pytest.fixture
def cluster(spawn, tmp_path_factory):
    """A real scheduler on loopback, which cannot import banditlab, and a way to add workers."""
    home, bare = tmp_path_factory.mktemp("cluster"), tmp_path_factory.mktemp("scheduler")
    (bare / "banditlab.py").write_text("raise ImportError('not installed here')")
    contact = home / "scheduler.json"
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    shared += ["--scheduler-file", contact]
    spawn("distributed.cli.dask_scheduler", *shared, "--port", 0, cwd=bare)
    wait_until(lambda: contact.exists() and contact.read_text().endswith("}"))
    shared += ["--local-directory", home]

    def add_worker(*options):
        return spawn("distributed.cli.dask_worker", *shared, *options, cwd=home)

    return json.loads(contact.read_text())["address"], add_worker


def test_local_workers_give_identical_figures(study):
    assert_frame_equal(
        bl.compare(**study, jobs=2).curves, bl.compare(**study).curves, check_exact=True
    )


def test_a_cluster_gives_identical_figures_even_if_a_worker_is_killed(study, cluster):
    address, add_worker = cluster
    workers = [add_worker("--no-nanny", "--nthreads", 1) for _ in range(2)]
    assert_frame_equal(
        bl.compare(**study, scheduler=address).curves, bl.compare(**study).curves, check_exact=True
    )
    finished_before = []

    def kill_one():
        wait_until(lambda: list(Path("out").glob("parts/*.parquet")))
        workers[0].kill()
        finished_before.append(len(list(Path("out").glob("parts/*.parquet"))))

    long = {"env": bl.Linear(8, horizon=200_000), "agents": "oful", "seeds": 22}
    killer = threading.Thread(target=kill_one)
    killer.start()
    found = bl.compare(**long, scheduler=address, out="out", trace=True)
    killer.join()
    assert len(list(Path("out/parts/traces").iterdir())) == 22
    assert finished_before[0] < 22
    assert_frame_equal(found.curves, bl.compare(**long).curves, check_exact=True)


def run_bad(cli, how, *flags):
    Path("bad.py").write_text(BAD)
    study = ("--env", "Linear", "--horizon", 20, "--seeds", 4, "--out", "out")
    agents = ("--load", "bad.py", "--agent", "oful", "--agent", f"Bad('{how}')")
    finished = cli("run", *study, *agents, *flags)
    runs = bl.load("out").runs
    assert finished.returncode == 1
    assert list(runs["seed"]) == [0, 1, 2, 3, 0, 2, 3]
    (error,) = (line for line in finished.stderr.splitlines() if line.startswith("Error"))
    assert error.startswith(f"Error: Bad('{how}') failed on Linear(horizon=20), seed 1")
    return error


def test_a_plug_in_that_exits_loses_only_its_own_run(cli):
    assert "round 6: SystemExit: 0 (bad.py, line 15)" in run_bad(cli, "exit")


def test_a_plug_in_that_kills_its_worker_loses_only_its_own_run(cli):
    assert "seed 1: its worker process died" in run_bad(cli, "crash", "--jobs", 2)
    assert "died" in run_bad(cli, "crash", "--jobs", 2)  # now the only run that is missing


def test_an_empty_cluster_is_waited_for_and_its_worker_survives_a_crash(cli, cluster, caplog):
    address, add_worker = cluster

    def add_when_asked():
        wait_until(lambda: "has no workers" in caplog.text)
        return add_worker("--nthreads", 2)

    with ThreadPoolExecutor() as helper:
        added = helper.submit(add_when_asked)
        assert "its worker process died" in run_bad(cli, "crash", "--scheduler", address)
    with distributed.Client(address) as client:
        events = [event["action"] for _, event in client.get_events("all")]
    assert (events.count("add-worker"), events.count("remove-worker")) == (1, 0)
    added.result().terminate()


def test_a_package_beside_a_plug_in_reaches_running_workers(cli):
    bl.compare("Linear(horizon=5)", "oful", seeds=2, jobs=2)
    Path("lab/toolbox/inner").mkdir(parents=True)
    Path("lab/toolbox/__init__.py").touch()
    Path("lab/toolbox/inner/pick.py").write_text("def arm(): return 2")
    Path("lab/mine.py").write_text(
        "from toolbox.inner import pick\nclass Packaged:\n"
        "  def start(self, problem, seed): return self\n"
        "  def choose(self, arms): return pick.arm()\n  def learn(self, x, reward): pass"
    )
    flags = ("--agent", "packaged", "--seeds", 2, "--jobs", 2, "--trace", "--horizon", 5)
    assert cli("run", "--load", "lab/mine.py", *flags, "--out", "a").returncode == 0
    assert set(bl.load("a").trace["arm"]) == {2}
    assert Path("a/plugins/toolbox/inner/pick.py").is_file()


def test_a_run_error_crosses_between_processes():
    Path("bad.py").write_text(BAD)
    with pytest.raises(bl.RunError) as raised:
        bl.compare("Linear(horizon=9)", bl.load_plugins("bad.py")["Bad"]("exit"), seeds=2)
    sent, received = raised.value, pickle.loads(pickle.dumps(raised.value))
    assert (str(received), received.__notes__) == (str(sent), sent.__notes__)
    assert received.failures == sent.failures
    assert list(received.results.runs["seed"]) == [0]


def test_a_worker_ends_with_a_parent_that_the_system_still_names():
    """As on Windows, `os.getppid` never changes here: the worker is our child, not the other's."""
    other = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
    program = (
        "import time; from banditlab._study.worker import follow_parent;"
        f"follow_parent({other.pid}); print(flush=True); time.sleep(100)"
    )
    with other, subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as worker:
        worker.stdout.readline()
        assert worker.poll() is None
        other.kill()
        assert worker.wait(timeout=30) == 1


def test_a_threaded_cluster_worker_plays_each_task_on_one_blas_thread():
    class Reports:
        def start(self, problem, seed):
            return self

        def choose(self, arms):
            return max(pool["num_threads"] for pool in threadpool_info())

        def learn(self, x, reward):
            pass

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, processes=False, **options
    ) as cluster:
        address = cluster.scheduler_address
        results = bl.compare("Linear(horizon=5)", Reports(), seeds=4, trace=True, scheduler=address)
    assert set(results.trace["arm"]) == {1}
