"""The cache of machine code never hurts. Each `answer` comes from a new process."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from banditlab._compiler import cache

FILES = {
    "helpers.py": "import numpy\nW = numpy.array([1.0])\ndef scaled(x): return 2 * x * W[0]",
    "script.py": """
import logging, sys, banditlab as bl, helpers
SHIFT = 3
@bl.compiled
class Mine:
    def start(self, problem, seed=0): return self
    def learn(self, x, y): pass
    def predict(self, x): return helpers.scaled(x[0]) + SHIFT + 5
logging.basicConfig(level="INFO", stream=sys.stdout, format="%(message).9s")
print(Mine().start(bl.Problem(1)).predict([100]))
""",
}


def launch(folder="cache", **variables):
    environment = os.environ | {"NUMBA_CACHE_DIR": folder} | variables
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([sys.executable, "-B", "script.py"], env=environment, **pipes)


def answer(*arguments, **variables):
    return " ".join(launch(*arguments, **variables).communicate()[0].split())


def write(old="", new=""):
    for name, text in FILES.items():
        Path(name).write_text(text.replace(old, new))


def test_two_processes_fill_it_and_neither_damage_nor_an_edit_gives_a_wrong_answer():
    write()
    assert [one.communicate()[0].split()[-1] for one in (launch(), launch())] == ["208.0"] * 2
    assert answer() == "208.0"
    for number, file in enumerate(sorted(Path("cache").rglob("*.compiled"))):
        content = file.read_bytes()
        file.write_bytes(
            content[: len(content) // 2] if number % 2 else content[:-9] + b"damaged!!"
        )
    assert answer() == "Compiling 208.0"
    for old, new, value in [
        ("+ 5", "+ 6", 209),
        ("= 3", "= 4", 209),
        ("2 *", "3 *", 308),
        ("[1.0]", "[0.0]", 8),
    ]:
        write(old, new)
        assert answer() == f"Compiling {value}.0"


def test_with_nowhere_to_write_it_runs_uncached():
    write()
    assert answer("script.py/inside-a-file") == "Compiling 208.0"


def test_turning_numba_off_is_refused_plainly():
    write()
    assert "cannot run with NUMBA_DISABLE_JIT" in answer(NUMBA_DISABLE_JIT="1")


@pytest.mark.parametrize(("most_bytes", "kept"), [(10**6, {"new", "recent"}), (200, {"new"})])
def test_old_entries_are_pruned(monkeypatch, tmp_path, most_bytes, kept):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "_KEPT_BYTES", most_bytes)
    cache.folder().mkdir()
    for name, days in (("old", 40), ("recent", 3)):
        (file := cache.folder() / f"{name}.compiled").write_bytes(bytes(100))
        os.utime(file, (time.time() - days * 86400,) * 2)
    cache.store("new", bytes(100))
    assert {file.stem for file in cache.folder().iterdir()} == kept


EDITED = """
import numpy as np, banditlab as bl
from banditlab._compiler import units
compile_unit = units._compile
def announce(routine, *more):
    if routine.is_users or routine.style == "library" or "hoose" in routine.function.__name__:
        print(routine.function.__name__)
    return compile_unit(routine, *more)
units._compile = announce
@bl.compiled
class Mine(bl.Agent):
    def start(self, problem, seed=0):
        self.b = np.ones(problem.dim)
        return self
    def scores(self, arms):
        return {}
    def learn(self, x, reward):
        self.b += 0 * x
env = bl.Linear(arms=[[1, 0], [0, 2], [-3, 0]], horizon=1)
print(bl.compare(env, Mine(), seeds=1, trace=True).trace["arm"][0])
"""


def test_an_edit_compiles_that_method_alone_and_not_the_numpy_that_it_calls():
    def after(scores):
        Path("script.py").write_text(EDITED.format(scores))
        return answer().split()

    first = after("arms @ self.b")
    assert {"scores", "<lambda>", "choose", "learn"} < set(first)
    assert first[-1] == "1"
    assert after("np.abs(arms @ self.b)") == ["scores", "2"]
    assert after("arms @ self.b") == ["1"]
