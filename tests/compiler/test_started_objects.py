"""Whatever is assigned to a started object takes effect or is refused, and nothing crashes."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import taught
from sketch import played

import banditlab as bl
from banditlab._compiler.fallback import strictly

PROBLEM = bl.Problem(3, noise_std=0.5, theta_norm=0.75**0.5)  # so that λ = 1
ARMS = np.eye(3)


@pytest.mark.parametrize(
    "agent",
    [bl.Greedy(), bl.LinUCB(), bl.Thompson(), bl.SquareCB(), bl.OFUL(), bl.OFULf(radius="tight")],
    ids=repr,
)
def test_a_new_model_takes_effect(agent):
    policy = taught(agent, PROBLEM, ARMS, [1, 2, 3])
    policy.scores(ARMS)
    policy.model = taught(agent.oracle, PROBLEM, [[1, 1, 0]], [-4])
    policy.learn([0, 0, 1], 2)
    expected = taught(agent, PROBLEM, [[1, 1, 0], [0, 0, 1]], [-4, 2])
    assert policy.scores(ARMS) == pytest.approx(expected.scores(ARMS))
    assert policy.model.coef == pytest.approx([-4 / 3, -4 / 3, 1])


@pytest.mark.parametrize(
    ("recipe", "name", "value", "cause"),
    [
        (bl.OFUL(radius="mixture"), "model", bl.Ridge().start(PROBLEM), "start a new policy"),
        (bl.Guarded(), "model", bl.Ridge().start(PROBLEM), "cannot be changed"),
        (bl.LinUCB(), "model", bl.Ridge(), "is a recipe"),
        (bl.Thompson(), "model", bl.Forward().start(PROBLEM), "no sample"),
        (bl.OFUL(), "delta", 0.5, "cannot be changed"),
        (bl.LinUCB(), "alpha", "wide", "must be a number"),
        (bl.OFUL(), "scores", len, "cannot be changed"),
        (bl.Ridge(), "dim", 1000, "cannot be changed"),
        (bl.Ridge(), "reg", 5, "cannot be changed"),
    ],
)
def test_what_could_not_take_effect_is_refused(recipe, name, value, cause):
    with pytest.raises((AttributeError, ValueError), match=cause):
        setattr(recipe.start(PROBLEM), name, value)


def test_a_number_that_is_read_each_round_may_change():
    policy = taught(bl.LinUCB(), PROBLEM, ARMS[:1], [1])
    policy.alpha = 2
    assert policy.scores(ARMS) == pytest.approx([0.5 + 2 * 0.5**0.5, 2, 2])


def test_a_subclass_may_set_an_argument_that_its_own_methods_read():
    class Scaled(bl.Greedy):
        def start(self, problem, seed=0):
            super().start(problem, seed)
            self.noise_std, self.bound = problem.noise_std, 3.0
            return self

        def scores(self, arms):
            return self.bound * self.noise_std * arms[:, 0]

    assert list(Scaled().start(PROBLEM).scores(ARMS)) == [1.5, 0, 0]


def test_a_subclass_restarts_as_its_own_code_would():
    class Restarting(bl.LinUCB):
        def start(self, problem, seed=0):
            super().start(problem, seed)
            self.fresh, self.t = self.model.copy(), 0
            return self

        def learn(self, x, reward):
            self.model.learn(x, reward)
            self.t += 1
            if self.t % 25 == 0:
                self.model = self.fresh.copy()

    class Written(bl.Agent):
        def start(self, problem, seed=0):
            self.V, self.b, self.t = np.eye(3), np.zeros(3), 0
            return self

        def scores(self, arms):
            solved = np.linalg.solve(self.V, arms.T)
            return self.b @ solved + np.sqrt((arms * solved.T).sum(axis=1))

        def learn(self, x, reward):
            self.V, self.b, self.t = self.V + np.outer(x, x), self.b + reward * x, self.t + 1
            if self.t % 25 == 0:
                self.V, self.b = np.eye(3), np.zeros(3)

    env = bl.Linear(3, horizon=100)
    assert played(Restarting(bl.Ridge(1), alpha=1), env) == played(Written(), env)
    with strictly():
        assert played(bl.compiled(Restarting)(bl.Ridge(1), alpha=1), env) == played(Written(), env)


@bl.compiled
class Ensemble(bl.Agent):
    def start(self, problem, seed=0):
        self.models = [bl.Ridge(1).start(problem) for _ in range(100)]
        return self

    def scores(self, arms):
        return self.models[-1].predict(arms) + len(self.models)

    def learn(self, x, reward):
        for k, model in enumerate(self.models):
            model.learn(x, k * reward)


def test_a_list_holds_any_number_of_models_and_may_be_edited():
    with strictly():
        policy = taught(Ensemble(), PROBLEM, ARMS[:1], [2])
        assert list(policy.scores(ARMS)) == [199, 100, 100]
        policy.models[-1] = bl.Ridge(1).start(PROBLEM)
        assert list(policy.scores(ARMS)) == [100, 100, 100]
        policy.models.pop()
        assert list(policy.scores(ARMS)) == [197, 99, 99]


def run(script):
    Path("script.py").write_text(script)
    finished = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout[-300:] + finished.stderr[-2000:]
    return finished.stdout


def test_no_assignment_to_a_built_in_object_crashes_the_interpreter():
    script = """
import contextlib, numpy as np, banditlab as bl
from banditlab._compiler.family import at_path, inside, walk
from banditlab._compiler.instances import Live
problem, arms = bl.Problem(3, noise_std=1, theta_norm=1), np.eye(3)
junk = [10**9, -(10**9), np.empty(0), None, bl.Ridge().start(bl.Problem(300))]
def played(policy):
    policy.learn(arms[policy.choose(arms)], 1.0)
    return policy
for agent in bl.LinUCB(), bl.OFUL(), bl.LinGapE(), bl.PhasedElimination(), bl.Guarded():
    for path, one in walk(played(agent.start(problem))):
        for name in inside(one) if isinstance(one, Live) else ():
            for value in junk:
                policy = played(agent.start(problem))
                print(agent, path, name, flush=True)
                with contextlib.suppress(AttributeError, ValueError):
                    setattr(at_path(policy, path), name, value)
                    played(policy)
"""
    assert "LinGapE() ('model', '_fit') dim" in run(script)


def test_text_and_a_generator_work_in_a_fresh_process_with_a_warm_cache():
    script = """
import banditlab as bl
@bl.compiled
class Mine:
    def start(self, problem, seed=0):
        self.mode, self.rng, self.pair = "up", bl.make_rng(seed, "agent"), ("a", 2)
        return self
    def learn(self, x, y): pass
    def predict(self, x): return (self.mode == "up") + self.pair[1] * self.rng.random()
model = Mine().start(bl.Problem(1))
print(model.predict([1]), bool(model._slots))
"""
    assert run(script) == run(script) == f"{1 + 2 * bl.make_rng(0, 'agent').random()} True\n"


class Views(bl.Agent):
    def start(self, problem, seed=0):
        self.W = np.zeros((problem.n_arms, problem.dim // problem.n_arms))
        self.w, self.rewards = self.W.reshape(-1), []
        self.note, rate = self.rewards.append, 0.2

        def step():
            nonlocal rate
            rate *= 0.999
            return rate

        self.step, self.index = step, lambda arms, w=self.w: arms @ w
        return self

    def scores(self, arms):
        return self.index(arms)

    def learn(self, x, reward):
        self.note(reward)
        self.W += self.step() * (reward - np.mean(self.rewards) - x @ self.w) * x.reshape(3, -1)


def test_a_replayed_plain_agent_keeps_its_views_and_closures():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 3))
    log = bl.Log.simulate(bl.Table((X, X.argmax(axis=1))), bl.Uniform())
    learnt = {"size": lambda policy, env: np.abs(policy.W).sum(), "n": lambda p, e: len(p.rewards)}
    results = bl.compare(log, Views(), seeds=1, horizon=200, metrics=learnt)
    assert results.runs["n"][0] == 200
    assert results.runs["reward"][0] > 130  # at random, it is 67 ± 7


def test_a_choose_that_is_added_after_a_run_replaces_the_supplied_one():
    class Drawing(bl.Agent):
        def probabilities(self, arms, mask):
            return np.eye(len(arms))[0]

        def learn(self, x, reward):
            pass

    assert Drawing().start(bl.Problem(2)).choose(np.eye(2)) == 0
    Drawing.choose = lambda self, arms, mask: 1
    assert Drawing().start(bl.Problem(2)).choose(np.eye(2)) == 1
