"""No answer comes from old code or old data: not from a folder, a worker or the cache."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal
from sketch import define

import banditlab as bl
from banditlab._core.records import Task
from banditlab._plugins.fingerprint import fingerprint
from banditlab._study import engines, shipping, worker

ENV = bl.Linear(arms=[[1, 0], [0, 1]], theta=[1, 0], horizon=50)  # arm 1 has a regret of 50


def regret(agent, env=ENV, **options):
    return list(bl.compare(env, agent, **{"seeds": 2} | options).runs["pseudo_regret"])


@pytest.mark.parametrize(
    "spellings",
    [
        ("1", "1.0", "True", "np.float32(1)"),
        ("0.0", "-0.0"),
        ("(1, 2)", "[1, 2]"),
        ("{'a': 1, 'b': 2}", "{'b': 2, 'a': 1}"),
    ],
)
@pytest.mark.parametrize(
    "source",
    [
        "class Mine:\n  def start(self, problem): return {}\nmine = Mine()",
        "VALUE = {}\nclass Mine:\n  def start(self, problem): return VALUE\nmine = Mine()",
        "class Mine:\n  def start(self, problem): pass\nmine = Mine(); mine.value = {}",
        "class Mine(bl.LinUCB): pass\nmine = Mine(); mine.value = {}",
    ],
    ids=["code", "global", "attribute", "attribute of a subclass"],
)
def test_a_key_tells_constants_apart_that_python_does(source, spellings):
    keys = [fingerprint(define(source.format(one))["mine"]) for one in (*spellings, spellings[0])]
    assert len(set(keys)) == len(spellings)


def test_a_key_covers_a_vectorised_helper():
    source = "@numba.vectorize\ndef link(z): return {} * z\ndef mine(x): return link(x)"
    assert len({fingerprint(define(source.format(slope))["mine"]) for slope in (1, 2, 1)}) == 2


def test_a_key_covers_what_a_subclass_has_read_but_not_its_having_been_played():
    class FromFile(bl.Linear):
        def __init__(self):
            super().__init__(theta=np.load("theta.npy"))

    np.save("theta.npy", [1.0, 0])
    before = fingerprint(env := FromFile())
    env.reset(seed=0), env.step(env.action_space.sample())
    np.save("theta.npy", [0, 1.0])
    assert fingerprint(env) == before != fingerprint(FromFile())


def test_an_upgraded_library_is_neither_in_the_cache_nor_under_the_old_key():
    Path("site/shelf-1.dist-info").mkdir(parents=True)
    Path("site/shelf-1.dist-info/RECORD").write_text("shelf.py,,\n")
    Path("site/shelf-1.dist-info/METADATA").write_text("Name: shelf\nVersion: 1\n")
    Path("script.py").write_text("""
import sys; sys.path.append("site")
import shelf, banditlab as bl
from banditlab._core.sources import is_library
from banditlab._plugins.fingerprint import fingerprint
@bl.compiled
class Mine:
    def start(self, problem, seed=0): return self
    def learn(self, x, y): pass
    def predict(self, x): return shelf.RATE
assert is_library("shelf")
print(Mine().start(bl.Problem(1)).predict([1]), fingerprint(Mine()))
""")
    found = []
    for rate in ("0.25", "0.5"):
        Path("site/shelf.py").write_text(f"RATE = {rate}")
        found.append(
            subprocess.check_output([sys.executable, "-B", "script.py"], text=True).split()
        )
    assert [rate for rate, _ in found] == ["0.25", "0.5"]
    assert found[0][1] != found[1][1]


class Reader:
    """Its key cannot know of the file. From round 30 on, it plays the arm that the file names."""

    def start(self, problem, seed=0):
        self.arm, self.t = int(Path("arm.txt").read_text()), 0
        return self

    def choose(self, arms):
        return self.arm * (self.t >= 30)

    def learn(self, x, reward):
        self.t += 1


def test_stored_runs_that_no_longer_hold_are_computed_anew_and_kept(caplog, monkeypatch):
    def study(arm, **options):
        Path("arm.txt").write_text(str(arm))
        caplog.clear()
        return regret([Reader(), bl.FixedArm(1)], out="out", **options)

    assert study(0) == [0, 0, 50, 50]
    assert study(1, seeds=[5]) == [20, 50]
    assert "Reader() on Linear" in caplog.text
    assert "pseudo_regret after round 31 was 0, and is 1" in caplog.text
    assert "FixedArm" not in caplog.text
    assert study(1) == [20, 20, 50, 50]
    assert list(bl.load("out").runs["pseudo_regret"]) == [20, 20, 50, 50]
    assert list(bl.load("out/earlier/1").runs["pseudo_regret"]) == [0, 0, 50, 50]
    monkeypatch.setattr(engines, "play_seed", None)  # nothing is computed from here on
    assert study(0) == [0, 0, 50, 50]
    assert study(1) == [20, 20, 50, 50]


def test_runs_that_cannot_be_repeated_are_still_resumed(caplog):
    class Unseeded(bl.Agent):
        def scores(self, arms):
            return np.random.default_rng().random(len(arms))

        def learn(self, x, reward):
            pass

    first = regret(Unseeded(), out="out")
    assert regret(Unseeded(), out="out", seeds=3)[:2] == first
    assert "other figures each time" in caplog.text


MODULE = """
import functools, threading
SETTINGS, SHIFT, LOCK = {{"shift": 0}}, 0, threading.Lock()
@functools.cache
def cached(): return SHIFT
class Mine:
    options = {{"shift": 0}}
    @functools.cached_property
    def unused(self): return functools.partial(max, 1)
    def start(self, problem, seed=0): return self
    def choose(self, arms): {}
    def learn(self, x, reward): pass
"""


@pytest.fixture
def imported(monkeypatch, tmp_path):
    """Writes a module, and imports it or imports it again."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def write(choice):
        Path("edited.py").write_text(MODULE.format(choice))
        importlib.invalidate_caches()
        return importlib.reload(importlib.import_module("edited"))

    yield write
    sys.modules.pop("edited", None)


def test_workers_run_the_class_that_this_process_has(imported):
    assert regret(imported("return 0").Mine(), jobs=2) == [0, 0]
    assert regret(imported("return 1").Mine(), jobs=2, out="out") == [50, 50]
    stale = imported("return 0").Mine()
    Path("edited.py").write_text(MODULE.format("return 1"))  # and not reloaded
    with pytest.raises(bl.RunError, match=r"edited\.Mine\.choose is not the study's.*reload"):
        regret(stale, jobs=2)


@pytest.mark.parametrize(
    ("choice", "change"),
    [
        ("return LOCK and SETTINGS['shift']", "edited.SETTINGS['shift'] = 1"),
        ("return self.options['shift']", "edited.Mine.options['shift'] = 1"),
        ("return cached()", "edited.SHIFT = 1"),
        ("import edited; return edited.SETTINGS['shift']", "edited.SETTINGS['shift'] = 1"),
        ("return eval('SHIFT')", "edited.Mine.choose = lambda self, arms: 1"),
    ],
)
def test_a_setting_that_is_changed_in_a_module_reaches_keys_and_workers(choice, change, imported):
    module = imported(choice)
    before = fingerprint(module.Mine())
    assert regret(module.Mine(), jobs=2) == [0, 0]
    exec(change, {"edited": module, "__name__": "__main__"})
    assert fingerprint(module.Mine()) != before
    assert regret(module.Mine(), jobs=2) == [50, 50]


def test_a_scripts_cached_function_reaches_workers():
    mine = define("import functools" + MODULE.format("return 1 + cached()"))["Mine"]()
    assert regret(mine, jobs=2, out="out") == [50, 50]


def test_a_worker_whose_copy_of_a_module_differs_refuses(imported):
    packed = shipping.pack(imported("return 0").Mine(), "a study")
    Path("edited.py").write_text(MODULE.format("return 1"))
    program = "import sys, banditlab._study.shipping as s; s.unpack(sys.stdin.buffer.read())"
    finished = subprocess.run([sys.executable, "-c", program], input=packed, capture_output=True)
    assert b"its copy of the module edited is not the study's" in finished.stderr


def test_a_worker_with_other_versions_refuses(monkeypatch):
    packed = shipping.pack(define("def mine(): return np.pi")["mine"], "a study")
    monkeypatch.setattr("banditlab._core.sources._version", lambda top: ["0.1"])
    (crash,) = worker.play_packed(packed, Task(0, 0, ("key",))).values()
    assert crash.message.endswith(f"it has numpy 0.1, and the study has numpy {np.__version__}")
    with pytest.raises(RuntimeError, match=r"install 0\.1\.0 \(other\) there"):
        worker.play_for_cluster(packed, b"", "0.1.0 (other)")


def test_runs_record_the_versions_of_the_process_that_computed_them(monkeypatch, cli, caplog):
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr("banditlab._play.task.packages", lambda: {"numpy": "0.1"})
        regret(bl.OFUL(), seeds=1, out="out")
    regret(bl.OFUL(), out="out")
    assert "other package versions" in caplog.text
    recorded = {pq.read_schema(part).metadata[b"numpy"] for part in Path("out/parts").iterdir()}
    assert recorded == {b"0.1", np.__version__.encode()}
    assert cli("report", "out").returncode == 0
    assert f"numpy 0.1 and {np.__version__}" in Path("out/report.html").read_text("utf-8")


def swept_study():
    return bl.compare(bl.Linear(dim=bl.sweep(3, 5), horizon=20), bl.OFUL(), seeds=2, out="out")


def test_no_flipped_bit_in_a_manifest_changes_the_results(caplog):
    expected, file = swept_study().runs, Path("out/manifest.json")
    whole = file.read_bytes()
    swept_value = whole.index(b'"dim": 5') + 7
    for place in (swept_value, *np.linspace(20, len(whole) - 1, 40).astype(int)):
        flipped = bytearray(whole)
        flipped[place] ^= 2
        file.write_bytes(flipped)
        caplog.clear()
        assert_frame_equal(bl.load("out").runs, expected)
        assert "manifest.json is damaged" in caplog.text or json.loads(flipped) == json.loads(whole)


def test_a_study_resumes_from_its_parts_when_both_manifests_are_lost(monkeypatch):
    expected = swept_study().runs
    for name in ("manifest.json", ".manifest.spare"):
        Path("out", name).write_text("{")
    with pytest.raises(ValueError, match=r"damaged.*run their study again"):
        bl.load("out")
    monkeypatch.setattr(engines, "play_seed", None)
    assert_frame_equal(swept_study().runs, expected)
    assert_frame_equal(bl.load("out").runs, expected)
    assert Path("out/earlier/1/manifest.json").read_text() == "{"


def test_another_programs_manifest_is_left_alone():
    Path("out").mkdir()
    Path("out/manifest.json").write_text('{"name": "an app"}')
    with pytest.raises(ValueError, match="not banditlab's"):
        swept_study()
    assert Path("out/manifest.json").read_text() == '{"name": "an app"}'
