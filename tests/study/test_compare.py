import subprocess
import sys

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium import wrappers
from pandas.testing import assert_frame_equal

import banditlab as bl
from banditlab.envs._synthetic import SyntheticStream

ENV = bl.Linear(4, horizon=300)
TWO_ARMS = bl.Linear(arms=np.eye(2), theta=[1, 0.25], noise_std=0.5, horizon=100)
TOTALS = ["pseudo_regret", "regret", "reward"]


class Always:
    def __init__(self, arm=1, fail_at=None):
        self.arm, self.fail_at = arm, fail_at

    def start(self, problem, seed):
        policy = Always(self.arm, self.fail_at if seed == 1 else None)
        policy.round = 0
        return policy

    def choose(self, arms, mask=None):
        self.round += 1
        arms[:] = np.nan  # no other agent may see this
        if self.round == self.fail_at:
            raise RuntimeError("out of ideas")
        return self.arm

    def learn(self, x, reward, arm):
        assert arm == self.arm


class Foreign(gymnasium.Env):
    """Pays the arm's number for 150 rounds, and states nothing."""

    observation_space = gymnasium.spaces.Box(0, 1, (2, 2))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, info=None, reward=1.0):
        self.info, self.reward = info or {}, reward

    def reset(self, *, seed=None, options=None):
        self.left = 150
        return np.eye(2, dtype=np.float32), {}

    def step(self, action):
        self.left -= 1
        return np.eye(2, dtype=np.float32), action * self.reward, not self.left, False, self.info


def test_regrets_follow_their_definitions():
    results = bl.compare(TWO_ARMS, Always(), seeds=1, trace=True)
    paid = results.trace["reward"].sum()
    assert results.runs.loc[0, TOTALS].tolist() == pytest.approx([75, 100 - paid, paid])
    assert paid != pytest.approx(25)


def test_a_run_depends_on_its_environment_agent_and_seed_alone(monkeypatch):
    alone = bl.compare(ENV, bl.Thompson(), seeds=[3]).curves
    monkeypatch.setattr("banditlab.envs._block._LONGEST_BLOCK", 7)
    crowd = bl.compare(
        [bl.Linear(2, horizon=9), ENV], [Always(), bl.OFUL(), bl.Thompson()], seeds=[8, 3]
    )
    same = crowd.curves.query("env == @ENV.__repr__() and agent == 'Thompson()' and seed == 3")
    assert np.array_equal(same[["round", *TOTALS]], alone[["round", *TOTALS]])
    assert list(crowd.summary()["agent"]) == ["Always()", "OFUL()", "Thompson()"] * 2


def test_a_recipe_that_is_its_own_learner_carries_nothing_between_seeds():
    class Tires:
        def __init__(self):
            self.played = []

        def start(self, problem, seed):
            return self

        def choose(self, arms):
            return int(len(self.played) >= 60)

        def learn(self, x, reward):
            self.played.append(x)

    assert list(bl.compare(TWO_ARMS, Tires(), seeds=2).runs["pseudo_regret"]) == [30, 30]


def test_four_agents_share_one_draw_of_each_round(monkeypatch):
    drawn, draw = [], SyntheticStream.draw
    monkeypatch.setattr(SyntheticStream, "draw", lambda self, n: drawn.append(n) or draw(self, n))
    bl.compare(ENV, ["oful", "oful-f", "greedy", Always()], seeds=2)
    assert sum(drawn) == 2 * 300


def test_the_log_does_not_grow_with_the_horizon():
    curves = bl.compare(ENV, bl.Uniform(), seeds=1, horizon=200_001).curves
    assert len(curves) <= 140
    assert (curves["round"].iloc[0], curves["round"].iloc[-1]) == (1, 200_001)


def test_made_and_harmlessly_wrapped_environments_give_the_same_runs():
    options = {"dim": 4, "horizon": 300, "availability": 0.7}
    expected = bl.compare(bl.Linear(**options), bl.OFUL(), seeds=2, delay=3).runs
    made = gymnasium.make("banditlab/Linear-v0", **options)
    assert_frame_equal(bl.compare(made, bl.OFUL(), seeds=2, delay=3).runs, expected)
    wrapped = bl.compare(wrappers.RecordEpisodeStatistics(made), bl.OFUL(), seeds=2, delay=3).runs
    assert_frame_equal(wrapped[TOTALS], expected[TOTALS])


def test_wrappers_are_honoured():
    def final(env, **options):
        return bl.compare(env, Always(), seeds=1, **options).runs.loc[0]

    assert final(wrappers.TransformReward(TWO_ARMS, lambda reward: 2.0))["reward"] == 200
    assert (
        final(wrappers.TransformAction(TWO_ARMS, lambda arm: 1 - arm, None))["pseudo_regret"] == 0
    )
    assert final(wrappers.TimeLimit(TWO_ARMS, 37))[["rounds", "pseudo_regret"]].tolist() == [
        37,
        27.75,
    ]
    assert final(wrappers.TimeLimit(TWO_ARMS, 999), horizon=120)["rounds"] == 120
    with pytest.raises(ValueError, match=r"\(K, d\) array"):
        final(wrappers.FlattenObservation(TWO_ARMS))


def test_regret_is_not_invented_for_an_environment_that_hides_its_means():
    problem = bl.Problem(2, noise_std=0.1, theta_norm=1)
    results = bl.compare(Foreign(), [Always(), bl.OFUL()], seeds=2, problem=problem)
    assert results.runs[["pseudo_regret", "regret"]].isna().all(axis=None)
    assert results.runs.loc[0, ["rounds", "reward"]].tolist() == [150, 150]
    assert results.versus(Always()).loc[0, ["metric", "verdict"]].tolist() == ["reward", "worse"]
    assert results.plot().axes[0].get_ylabel() == "Reward"
    told = bl.compare(Foreign({"means": np.array([0.0, 1.0])}), Always(0), seeds=1, horizon=40)
    assert told.runs.loc[0, TOTALS].tolist() == [40, 40, 0]


def test_reward_columns_leave_pseudo_regret_empty():
    frame = pd.DataFrame({"x": [1, 2, 3], "a": [5, 0, 2], "b": [1, 4, 1]})
    runs = bl.compare(bl.Table(frame, rewards=["a", "b"]), Always(), seeds=1).runs
    assert runs.loc[0, TOTALS].tolist() == pytest.approx([np.nan, 5, 6], nan_ok=True)


@pytest.mark.parametrize(
    ("env", "agent", "cause"),
    [
        (Foreign({"action_mask": np.zeros(2)}), Always(), "round 2: ValueError: mask is empty"),
        (
            Foreign({"action_mask": np.array([1, 0])}),
            Always(),
            "round 2: .* not among the available",
        ),
        (Foreign(reward=np.nan), Always(), "round 1: .*reward must hold no NaN"),
        (ENV, Always(-1), "chose arm -1"),
    ],
)
def test_a_broken_round_is_an_error(env, agent, cause):
    with pytest.raises(bl.RunError, match=cause):
        bl.compare(env, agent, seeds=1)


def test_an_agent_that_raises_loses_only_its_own_run():
    with pytest.raises(
        bl.RunError, match=r"flaky failed on .*, seed 1, round 42: .*out of ideas"
    ) as error:
        bl.compare(ENV, {"flaky": Always(fail_at=42), "oful": bl.OFUL()}, seeds=3)
    runs = error.value.results.runs
    assert list(zip(runs["agent"], runs["seed"], strict=True)) == [
        ("flaky", 0), ("flaky", 2), ("oful", 0), ("oful", 1), ("oful", 2)
    ]  # fmt: skip


def test_rounds_that_cannot_be_drawn_cost_only_their_seed():
    class Moody(bl.Linear):
        def _stream(self, seed):
            return sys.exit() if seed == 1 else super()._stream(seed)

    with pytest.raises(bl.RunError, match="seed 1, round 0: the environment failed") as error:
        bl.compare(Moody(horizon=5), ["oful", Always()], seeds=3)
    assert list(error.value.results.runs["seed"]) == [0, 2, 0, 2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"agents": [bl.OFUL(), bl.OFUL(bl.Ridge("auto"))]}, "two agents have the label OFUL"),
        ({"agents": [bl.OFUL]}, "is not an agent"),
        ({"agents": [bl.Ridge()]}, "an oracle goes inside an agent"),
        ({"agents": []}, "there is no agent"),
        ({"seeds": [1, 1]}, "none twice"),
        ({"seeds": 0}, "seeds must be"),
        ({"delay": -1}, "delay must be"),
        ({"env": Foreign()}, "states no noise_std"),
        ({"env": bl.OFUL()}, "cannot be the environment"),
        ({"env": bl.Linear(10**6)}, "GiB of memory"),
        ({"problem": bl.Problem(5)}, "have length 4"),
    ],
)
def test_a_study_is_checked_before_it_runs(arguments, cause):
    with pytest.raises(ValueError, match=cause) as error:
        bl.compare(**{"env": ENV, "agents": [bl.OFUL()], "out": "out"} | arguments)
    assert not isinstance(error.value, bl.RunError)


def test_regression_logs_the_loss_and_both_regrets():
    env = bl.Linear(3, n_arms=1, horizon=50)
    results = bl.regress(env, bl.Ridge(1), seeds=[2])
    X, y, loss = np.empty((0, 3)), np.empty(0), 0
    arms, _ = env.reset(seed=2)
    for _ in range(50):
        x, (arms, target, *_) = arms[0], env.step(0)
        loss += (target - x @ np.linalg.solve(np.eye(3) + X.T @ X, X.T @ y)) ** 2
        X, y = np.vstack([X, x]), np.append(y, target)
    expected = [loss, loss - np.sum((y - X @ env.theta) ** 2), loss - np.linalg.lstsq(X, y)[1][0]]
    assert results.runs.loc[0, ["loss", "regret", "hindsight_regret"]].tolist() == pytest.approx(
        expected
    )
    assert results.summary().loc[0, ["oracle", "loss_mean"]].tolist() == [
        "Ridge(reg=1)",
        pytest.approx(loss),
    ]


def test_with_more_features_than_rounds_hindsight_fits_perfectly():
    runs = bl.regress(bl.Linear(300, n_arms=1, horizon=20), bl.Forward(), seeds=1).runs
    assert runs.loc[0, "hindsight_regret"] == runs.loc[0, "loss"] > 0


def test_a_second_process_compiles_nothing():
    program = (
        "import logging, banditlab as bl; logging.basicConfig(level='INFO');"
        "bl.compare(bl.Linear(), [bl.OFUL(), bl.OFULf()], seeds=1)"
    )
    for _ in range(2):
        finished = subprocess.run(
            [sys.executable, "-c", program], capture_output=True, text=True, check=True
        )
    assert "Compiling" not in finished.stderr


def test_a_first_process_says_that_it_is_compiling(monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "empty")
    program = (
        "import logging, banditlab as bl; logging.basicConfig(level='INFO'); bl.Linear().reset()"
    )
    finished = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert finished.stderr.count("Compiling") == 1
