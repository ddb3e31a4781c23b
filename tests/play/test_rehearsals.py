"""Differences that the compiler does not know of are caught, and rounding is not taken for one."""

from dataclasses import dataclass
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from mine import SGD, Boltzmann, MyOFUL
from sketch import define

import banditlab as bl
from banditlab._compiler import twins
from banditlab._compiler.fallback import strictly
from banditlab._play.rehearsal import rehearse_policy


@bl.compiled
@dataclass
class Tally(bl.Agent):
    """NumPy adds two of its booleans as `or`. Numba makes 2 of them."""

    after: int = 0

    def start(self, problem, seed=0):
        self.votes, self.t = 0.0, 0
        return self

    def scores(self, arms):
        return arms[:, 0]

    def choose_in_ball(self):
        return np.full(2, 0.5)

    def predict(self, x):
        return 0.0

    def learn(self, x, reward):
        self.t += 1
        if self.t > self.after:
            self.votes += (x[0] < 9) + (x[1] < 9)


@bl.compiled
class TallyOracle:
    after, start, predict, learn = 0, Tally.start.__wrapped__, Tally.predict, Tally.learn


FOUND = r"in round {}, in learn, its attribute votes is [\d.]+ compiled, and [\d.]+ as Python"


@pytest.mark.parametrize(
    "env",
    [bl.Linear(2), bl.Ball(2), gymnasium.Wrapper(bl.Linear(2)), "Log"],
    ids=["blocks", "ball", "steps", "log"],
)
def test_a_difference_fails_the_run_and_names_the_attribute_and_the_round(env):
    env = bl.Log.simulate(bl.Linear(2, n_arms=2), bl.Uniform()) if env == "Log" else env
    for after, number in ((0, "1"), (98, "(99|100)")):
        with pytest.raises(bl.RunError, match=FOUND.format(number)):
            bl.compare(env, Tally(after), seeds=1, horizon=100)


def test_it_is_caught_in_the_last_round_of_a_long_run():
    with pytest.raises(bl.RunError, match=FOUND.format("70,000")):
        bl.compare(bl.Linear(2, horizon=70_000), Tally(69_999), seeds=1)


def test_it_is_caught_wherever_else_a_class_is_used():
    env = bl.Linear(2, horizon=50)
    log = bl.Log.simulate(env, bl.Uniform())
    for use in (
        lambda: bl.regress(env, TallyOracle(), seeds=1),
        lambda: bl.compare(env, bl.OFUL(TallyOracle()), seeds=1),
        lambda: bl.compare(env, bl.Guarded(Tally()), seeds=1),
        lambda: bl.evaluate(log, Tally()),
        lambda: bl.evaluate(log, bl.Uniform(), oracle=TallyOracle()),
        lambda: bl.Log.simulate(env, Tally()),
    ):
        with pytest.raises(ValueError, match=r"Tally\w* does not compute the same.*votes"):
            use()
    for check, recipe in ((bl.check_agent, Tally(30)), (bl.check_oracle, TallyOracle())):
        with pytest.raises(AssertionError, match=FOUND.format(r"\d+")):
            check(recipe)


@pytest.mark.parametrize("jobs", [1, 2])
def test_no_run_of_such_a_class_is_returned_or_kept(jobs):
    agents = [Tally(bl.sweep(range(40, 60))), bl.OFUL()]
    with pytest.raises(bl.RunError) as raised:
        bl.compare(bl.Linear(2, horizon=45), agents, seeds=4, jobs=jobs, out="out")
    assert len(raised.value.failures) == 80
    assert (
        set(raised.value.results.runs["agent"]) == set(bl.load("out").runs["agent"]) == {"OFUL()"}
    )


def test_a_helper_with_a_familiar_name_does_not_hide_a_difference():
    @bl.compiled
    class Helped(Tally):
        def scores(self, arms):
            return arms[:, 0] * self.width(3)

        def width(self, rounds):
            return 1.0 / len(range(rounds))

    with pytest.raises(bl.RunError, match=FOUND.format("1")):
        bl.compare(bl.Linear(2, horizon=5), Helped(), seeds=1)


def test_a_line_that_fails_only_as_python_is_a_difference():
    cls = define("""
        @bl.compiled
        class Masked(bl.Agent):
            def scores(self, arms): return arms[:, 0] * 2 ** -np.arange(len(arms))
            def learn(self, x, reward): pass
    """)["Masked"]
    with pytest.raises(bl.RunError, match=r"as Python it fails with ValueError.*py, line 4\)"):
        bl.compare(bl.Linear(horizon=5), cls(), seeds=1)


def test_it_leaves_the_run_as_it_was(monkeypatch):
    class Noisy(MyOFUL):
        seen = np.zeros(1)

        @bl.python
        def learn(self, x, reward):
            self.seen[0] += 1
            self.model.learn(x, reward + np.random.rand())

    def figures():
        np.random.seed(0)
        Noisy.seen[0] = 0
        runs = bl.compare(bl.Linear(horizon=300), bl.compiled(Noisy)(), seeds=1).runs
        return runs["pseudo_regret"][0], Noisy.seen[0]

    watched = figures()
    monkeypatch.setattr("banditlab._play.witness._first_rounds", lambda horizon: [])
    assert figures() == watched


@bl.compiled
@dataclass
class Textbook(bl.Agent):
    """Sums and norms round differently in Numba, and it takes its own argmax."""

    reg: float = 1e-5

    def start(self, problem, seed=0):
        self.P, self.b = np.eye(problem.dim) / self.reg, np.zeros(problem.dim)
        self.kept, self.n = np.empty((1, problem.dim)), 0
        return self

    def choose(self, arms, mask):
        widths = np.sqrt(np.abs(((arms @ self.P) * arms).sum(axis=1)))
        return np.argmax(arms @ (self.P @ self.b) + widths)

    def learn(self, x, reward):
        gain = (self.P * x).sum(axis=1)
        self.P -= np.outer(gain, gain) / (1 + (x * gain).sum())
        self.b += reward * x
        self.n += 1
        self.kept = np.empty((self.n, len(x)))


def rehearse_throughout(agent, env, rounds, seeds=(0,)):
    for seed in seeds:
        policy, (arms, info) = agent.start(env.problem, seed), env.reset(seed=seed)
        for t in range(rounds):
            mask = info["action_mask"] == 1
            with strictly():
                arm = policy.choose(arms, mask) if t else 0
                rehearse_policy(policy, t + 1, arms, mask, 0.3, 0.1)
            x = arms[arm]
            arms, reward, _, _, info = env.step(arm)
            policy.learn(x, reward)


def test_ties_and_ill_conditioning_raise_no_alarm(monkeypatch):
    verdicts, judge = [], twins.Twins._beyond_rounding
    monkeypatch.setattr(
        twins.Twins,
        "_beyond_rounding",
        lambda *given: verdicts.append(judge(*given)) or verdicts[-1],
    )
    slides = bl.Linear(100, fixed_arms=True, arm_norm=200, noise_std=0.1**0.5)
    rehearse_throughout(Textbook(), slides, 40)
    rehearse_throughout(Textbook(1e-10), bl.Linear(12, arm_norm=200), 30)
    rehearse_throughout(Textbook(1), bl.Linear(20, arms="sphere"), 2, seeds=range(10))
    rehearse_throughout(MyOFUL(bl.Ridge(1e-5)), slides, 20)
    assert set(verdicts) == {None}  # rounding did part the two, and was known for what it was


@pytest.mark.parametrize(
    "base",
    [bl.OFUL, bl.LinUCB, bl.Thompson, bl.SquareCB, bl.EpsilonGreedy, bl.Guarded, bl.IDS, bl.LinMED],
)
def test_the_built_in_agents_raise_no_alarm(base):
    """A subclass with a method of its own is the user's, so all that it inherits is compared."""

    @bl.compiled
    class Subclass(base):
        def unused(self):
            pass

    assert bl.check_agent(Subclass()) is None
    env = bl.Linear(4, horizon=200, availability=0.7)
    runs = bl.compare(env, [Subclass(), base()], seeds=1).runs
    assert runs["pseudo_regret"][0] == runs["pseudo_regret"][1]


def test_a_users_oracle_in_built_in_agents_raises_no_alarm():
    agents = [bl.OFUL(SGD()), bl.Thompson(SGD()), bl.LinUCB(SGD()), Boltzmann(SGD())]
    assert len(bl.compare(bl.Linear(4), agents, seeds=1).runs) == 4


def test_what_cannot_be_copied_runs_and_is_said_to_be_unchecked(caplog):
    @bl.compiled
    class Writer(MyOFUL):
        def start(self, problem, seed=0):
            self.file = file
            return super().start(problem, seed)

    with Path("notes").open("w") as file:
        assert len(bl.compare(bl.Linear(horizon=9), Writer(), seeds=1).runs) == 1
    assert "Writer cannot be compared with plain Python" in caplog.text
