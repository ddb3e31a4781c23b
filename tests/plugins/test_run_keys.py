"""A run's key changes with all that its result depends on, and with little else."""

import site
import subprocess
import sys
from pathlib import Path

import pytest

import banditlab as bl
from banditlab._plugins.fingerprint import fingerprint

FILES = {
    "config.py": "ARMS = [0]",
    "core.py": "def arm(): return 0",
    "helpers.py": "import core",
    "late.py": "ARM = 0",
    "wave.py": "ARM = 0",  # the standard library has one too
    "pkg/__init__.py": "",
    "pkg/util.py": "ARM = 0",
    "mine.py": """
import helpers, pkg.util
from config import ARMS
class Agent:
    shift = 0
    def choose(self):
        import late, wave
        return ARMS[0] + helpers.core.arm() + pkg.util.ARM + late.ARM + self.shift
""",
    "script.py": """
import functools, numba, numpy as np, mine
from banditlab._plugins.fingerprint import fingerprint
mine.Agent.shift = 0
rng, log, seeds, RATE = np.random.default_rng(), open(__file__), 0, [0]
@functools.cache
def cached(): return +0
@numba.njit
def jitted(): return -0
class Own(mine.Agent):
    def start(self): return self.rng, np.log(cached() + jitted() + RATE[0])
print(fingerprint(Own()))
""",
}


def key_after(file=None, old="", new=""):
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text.replace(old, new) if name == file else text)
    return subprocess.run(
        [sys.executable, "-B", "script.py"], capture_output=True, check=True
    ).stdout


def test_a_key_follows_the_users_code_wherever_it_lies():
    edits = [
        (file, "0", "1")
        for file in ("config.py", "core.py", "late.py", "wave.py", "pkg/util.py", "mine.py")
    ]
    edits += [
        ("script.py", old, old.replace("0", "1")) for old in ("shift = 0", "[0]\n", "+0", "-0")
    ]
    original = key_after()
    assert [edit for edit in edits if key_after(*edit) == original] == []
    assert key_after("script.py", "), 0,", "), 100,") == original  # more seeds


@pytest.mark.parametrize("folder", ["envs", "env", "env/Lib/site-packages-mine"])
def test_a_plug_in_near_a_virtual_environment_is_no_library(folder, monkeypatch):
    as_on_windows = [str(Path(name).resolve()) for name in ("env", "env/Lib/site-packages")]
    monkeypatch.setattr(site, "getsitepackages", lambda: as_on_windows)
    file = Path(folder, "mine.py")
    file.parent.mkdir(parents=True)
    keys = set()
    for arm in (0, 1):
        file.write_text(f"class Near:\n  def start(self, problem, seed): return {arm}")
        keys.add(fingerprint(bl.load_plugins(file)["Near"]()))
    assert len(keys) == 2


@pytest.mark.parametrize(
    ("short", "spelt_out"),
    [
        ("Linear", "Linear(dim=10, n_arms=10, horizon=1000, theta_norm=1, noise_std=0.1)"),
        ("Drifting", "Drifting(switches=250)"),
        ("OFUL", "OFUL(Ridge('auto'), radius='paper')"),
    ],
)
def test_a_key_is_on_resolved_arguments(short, spelt_out):
    assert fingerprint(bl.parse(short)) == fingerprint(bl.parse(spelt_out))


def test_a_key_and_a_label_describe_the_oracle_that_will_run():
    class Signed:
        def __init__(self, sign=1):
            self.sign = sign

        def start(self, problem, seed):
            return bl.Ridge().start(problem)

    agent = bl.Greedy(oracle := Signed())
    before, oracle.sign = fingerprint(agent), -1
    assert fingerprint(agent) != before
    assert repr(agent) == "Greedy(Signed(sign=-1))"
