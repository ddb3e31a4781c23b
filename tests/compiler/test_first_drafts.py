"""What does not compile runs as Python, after one line. What fails in a run says where."""

import re
import subprocess
import sys
import traceback
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sketch import define, played

import banditlab as bl
from banditlab._compiler import fallback

ENV = bl.Linear(4, horizon=30)
DRAFT = """
def helper(x): return np.polyfit(x, x, 1)
class Draft(bl.Agent):
    def start(self, problem, seed=0):
        self.total, self.seen, self.last, self.flag = 0, [], np.zeros(4), True
        self.model, self.rng = bl.Forward().start(problem), bl.make_rng(seed, "agent")
        self.real, self.grid = 0.0, np.eye(4); np.random.seed(seed); return self
    def {rule}
    def learn(self, x, reward):
        {line}; self.model.learn(x, reward)
    @bl.python
    def step(self, x, reward): {step}
"""
SCORES = "scores(self, arms): return self.model.predict(arms) + self.model.width(arms)"


@pytest.fixture(autouse=True)
def _nothing_said_yet(monkeypatch):
    monkeypatch.setattr(fallback, "_said", set())


def draft(line="pass", rule=SCORES, step="pass"):
    return define(DRAFT.format(line=line, rule=rule, step=step))["Draft"]


@pytest.mark.parametrize(
    ("line", "message", "cured"),
    [
        ("self.total += reward", "10 .*began as int64.*0.0", "self.real += reward"),
        ("self.seen.append(reward)", "10 .*seen is a list.*@bl.python", None),
        ("self.totl = 1", "10 .*no totl.*did you mean 'total'", "self.total = 1"),
        ("x[0] = 1.0", r"10 .*read-only.*\.copy\(\)", "x = x.copy(); x[0] = 1.0"),
        ("x *= 2", r"10 .*read-only.*\.copy\(\)", "x = x.copy(); x *= 2"),
        ("self.last = self.grid[:, 0]", r"10 .*view.*copy", "self.last = self.grid[:, 0].copy()"),
        ("self.flag = ~self.flag", "10 .*write not", "self.flag = not self.flag"),
        ("reward += np.random.rand()", "10 .*make_rng", "reward += self.rng.random()"),
        ("random.Random(1).random()", "10 .*@bl.python", None),
        ("helper(x)", "2 .*polyfit.*@bl.python", None),
        ("scipy.stats.norm.cdf(reward)", "10 .*norm.*@bl.python", None),
        ("super().pick(x, x < 9)", "10 .*Base.method", "bl.Agent.pick(self, x, x < 9)"),
        ("x[0] > 9 and self.learn(x, reward)", "10 .*recursive.*@bl.python", None),
    ],
)
def test_it_runs_as_python_and_the_cure_compiles(line, message, cured, caplog):
    cls = draft(line)
    expected = played(cls(), ENV)
    assert played(bl.compiled(cls)(), ENV) == expected
    (said,) = caplog.messages
    assert re.fullmatch(rf"Draft runs as Python.*cannot compile sketch\.py, line {message}.*", said)
    assert len(said) < 400
    with pytest.raises(AssertionError, match=rf"sketch\.py, line {message}") as refused:
        bl.check_agent(cls())
    assert len("".join(traceback.format_exception(refused.value)).splitlines()) < 40
    mended = draft(cured) if cured else draft("self.step(x, reward)", step=line)
    assert bl.check_agent(bl.compiled(mended)()) is None


def test_a_choice_that_may_be_none_runs_as_python(caplog):
    cls = draft(rule="choose(self, arms, mask): return 1 if len(arms) > 1 else None")
    assert set(played(bl.compiled(cls)(), ENV)) == {1}
    assert re.search(r"sketch\.py, line 8 .*int\(\.\.\.\) on every path", caplog.text)


def test_a_python_method_whose_value_is_wanted_is_named(caplog):
    played(bl.compiled(draft("self.real = self.step(x, reward)", step="return reward"))(), ENV)
    assert re.search(r"line 10 .*step is marked @bl.python.*set an attribute", caplog.text)


def test_a_failure_inside_numba_has_its_line(caplog):
    played(bl.compiled(draft("self.grid[self.grid < 0] = 0.0"))(), ENV)
    assert all("sketch.py, line 10 " in said for said in caplog.messages)


SECOND_CLASS = """
    class Learner:
        def __init__(self): self.seen = [0.0]
        def predict(self, x): return 0 * x.sum(axis=-1) + self.seen[-1]
        def choose(self, arms): return len(self.seen) % 2
        def learn(self, x, y): self.seen.append(y)
    class Recipe:
        def start(self, problem, seed=0): return Learner()
"""


def test_it_does_so_in_every_game(caplog):
    names = define(SECOND_CLASS)
    recipe, log = names["Recipe"](), bl.Log.simulate(bl.Linear(2, n_arms=2), bl.Uniform())

    def figures():
        return [
            bl.compare(ENV, [recipe, bl.Greedy(recipe), bl.Guarded(recipe)], seeds=1).runs,
            bl.compare(log, recipe, seeds=1, horizon=50).runs,
            bl.regress(ENV, recipe, seeds=1).runs,
            bl.evaluate(log, recipe, oracle=recipe),
        ]

    expected = figures()
    bl.compiled(names["Learner"])
    for found, wanted in zip(figures(), expected, strict=True):
        pd.testing.assert_frame_equal(found, wanted)
    assert "Learner runs as Python" in caplog.text


def test_the_command_says_it_once_with_any_number_of_workers():
    draft("self.seen.append(reward)")
    with Path("sketch.py").open("a") as file:
        file.write("bl.compiled(Draft)")
    flags = "--load sketch.py --env Linear(4) --agent Draft --horizon 9 --seeds 4 --jobs 2"
    command = [sys.executable, "-m", "banditlab", "run", *flags.split()]
    finished = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert finished.stderr.count("runs as Python") == 1


def test_a_wrong_call_from_python_is_no_reason_to_fall_back(caplog):
    policy = bl.compiled(draft())().start(ENV.problem)
    with pytest.raises(TypeError, match="too many"):
        policy.scores(np.eye(4), 1)
    assert caplog.messages == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("self.last[10**9] = 1.0", "IndexError"),
        ("self.last[np.array([-9])] = 1.0", "IndexError"),
        ("self.model.learn(x[:2], reward)", "length is not the problem's dim"),
        ("self.model.learn(x, np.nan)", "finite"),
        ("self.pick(x[:3], x > 0)", "one score for each arm"),
    ],
)
def test_a_fault_in_a_run_is_an_error_and_not_a_crash(line, message):
    with pytest.raises(bl.RunError, match=rf"round 1: .*{message}.*\(sketch\.py, line 10\)"):
        played(bl.compiled(draft(line))(), ENV)


@pytest.mark.parametrize("decorate", [bl.compiled, lambda cls: cls], ids=["compiled", "plain"])
def test_a_score_that_is_nan_points_to_the_users_method(decorate):
    cls = decorate(draft(rule="scores(self, arms): return np.nan * arms[:, 0]"))
    with pytest.raises(bl.RunError, match=r"not finite; .* Draft\.scores \(sketch\.py, line 8\)"):
        played(cls(), ENV)
    oracle = define("""
        class Lost:
            def start(self, problem, seed=0): return self
            def learn(self, x, y): pass
            def predict(self, x): return np.nan * (x @ np.ones(4))
    """)["Lost"]
    for play, learner in ((bl.compare, bl.Greedy(decorate(oracle)())), (bl.regress, oracle())):
        with pytest.raises(bl.RunError, match=r"Lost\.predict \(sketch\.py, line 5\)"):
            play(ENV, learner, seeds=1)
