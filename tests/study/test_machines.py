"""A cluster's nodes and containers, and Ctrl-C."""

import fcntl
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from helpers import wait_until

import banditlab as bl
from banditlab._core import memory


def test_with_no_home_directory_it_runs_uncached():
    program = """
import pwd, banditlab as bl
def nobody(uid): raise KeyError(uid)
pwd.getpwuid = nobody
@bl.compiled
class Mine:
    def start(self, problem, seed=0): return self
    def learn(self, x, y): pass
    def predict(self, x): return 2 * x[0]
print(Mine().start(bl.Problem(1)).predict([3]))
"""
    homeless = {name: value for name, value in os.environ.items() if name in ("PATH", "PYTHONPATH")}
    assert subprocess.check_output([sys.executable, "-c", program], env=homeless) == b"6.0\n"
    assert list(Path().iterdir()) == []


def test_a_lock_is_named_and_deleting_it_lets_the_command_go_on(caplog):
    class Looks(bl.Uniform):
        def start(self, problem, seed=0):
            notes.extend(note.read_text() for note in Path("out").glob(".lock.holder"))
            return self

    notes = []
    bl.compare(bl.Linear(horizon=5), Looks(), seeds=1, out="out")
    assert notes[0].startswith(f"process {os.getpid()} on {socket.gethostname()}, since 20")

    def clear():
        wait_until(lambda: "Waiting" in caplog.text)
        Path("out/.lock").unlink()

    Path("out/.lock.holder").write_text("process 7 on node12, since 2026-01-01 03:00")
    with Path("out/.lock").open("w") as held:  # as a shared disk shows the lock of a dead job
        fcntl.flock(held, fcntl.LOCK_EX)
        threading.Thread(target=clear).start()
        assert len(bl.compare(bl.Linear(horizon=5), bl.Uniform(), seeds=1, out="out").runs) == 1
    assert "process 7 on node12" in caplog.text
    assert f"delete {Path('out/.lock').absolute()}" in caplog.text


@pytest.mark.parametrize(
    ("groups", "files", "limits"),
    [
        ("0::/", {"memory.max": "1000"}, [1000]),
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": "2000"}, [2000]),
        ("4:cpu,memory:/job\n3:pids:/", {"memory/job/memory.limit_in_bytes": "3000\n"}, [3000]),
        ("4:memory:/docker/a:b", {"memory/memory.limit_in_bytes": "4000"}, [4000]),
        (None, {}, []),
    ],
    ids=["container", "job", "version 1", "version 1 in a container", "not Linux"],
)
def test_the_limits_of_a_control_group_are_found(groups, files, limits, tmp_path):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    assert memory.cgroup_limits(tmp_path) == limits


def test_a_model_beyond_the_groups_limit_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "cgroup_limits", lambda root: [2**29])
    monkeypatch.setattr(memory, "available", memory.available.__wrapped__)
    with pytest.raises(ValueError, match=r"needs 0\.8 GiB .* may have 0\.5"):
        bl.Ridge().start(bl.Problem(6000))


ENDLESS = """
import signal, banditlab as bl
signal.signal(signal.SIGINT, signal.default_int_handler)

@bl.compiled
class Spinning:
    def start(self, problem, seed=0): self.turns = 0.0; return self
    def learn(self, x, y): pass
    def spin(self, x):
        while x[0] > 0: self.turns += 1.0
    def predict(self, x):
        for attempt in range(10**15 if x[0] > 0 else 1):
            try: self.spin(x)
            except Exception: pass
        return 0.0

spinning, exact = Spinning().start(bl.Problem(1)), bl.Thompson(bl.Logistic(exact=True))
clicks = bl.Linear(20, link="logistic")
for job in (
    lambda long: spinning.predict([long]),
    lambda long: bl.compare(clicks, exact, seeds=1, batch=10**5, horizon=5 + long * 10**5),
):
    job(0)
    try:
        print("ready", flush=True)
        job(1)
    except KeyboardInterrupt:
        print("heard", flush=True)
"""


def test_ctrl_c_ends_work_that_would_go_on_for_hours():
    """How soon is measured by scripts/benchmark_trust.py."""
    with subprocess.Popen([sys.executable, "-c", ENDLESS], stdout=subprocess.PIPE) as process:
        giving_up = threading.Timer(240, process.kill)
        giving_up.start()
        for _ in range(2):
            assert process.stdout.readline() == b"ready\n"
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            assert process.stdout.readline() == b"heard\n"
        giving_up.cancel()
    assert process.returncode == 0


def test_large_matrices_give_the_same_from_the_other_thread():
    """With G = I + 3e₁e₁ᵀ, the best x for θ = 2e₁ and a radius of 0.1 is e₁."""
    policy = bl.LinUCB(alpha=0.1).start(bl.Problem(1000))
    first = [1.0] + [0.0] * 999
    policy.model.learn(first, 8 / 3, 3)
    assert policy.choose_in_ball() == pytest.approx(first, abs=1e-6)
