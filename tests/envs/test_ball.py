"""The unit ball: its environment, the exact maximiser, and who may play it."""

import json
from dataclasses import dataclass
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import banditlab as bl

CASES = json.loads((Path(__file__).parents[1] / "reference" / "ball_exact.json").read_text())[
    "ball"
]
ENV = bl.Ball(3, noise_std=0.5, horizon=60)


def picker(dim, seed=0):
    return bl.Uniform().start(bl.Problem(dim), seed)


def index(x, theta, gram, radius):
    return x @ theta + radius * np.sqrt((x * np.linalg.solve(gram, x.T).T).sum(axis=-1))


def step_through(env, agent, seed, delay=0):
    policy, history, gaps = agent.start(env.unwrapped.problem, seed), [], []
    env.reset(seed=seed)
    for t in range(env.unwrapped.problem.horizon):
        x = policy.choose_in_ball()
        history.append((x, env.step(x)[1]))
        gaps.append(np.linalg.norm(env.unwrapped.theta) - x @ env.unwrapped.theta)
        if t >= delay:
            policy.learn(*history[t - delay])
    return np.array([x for x, _ in history]), sum(gaps)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_maximiser_meets_a_search_from_many_starts(case):
    theta, gram, expected = np.array(case["theta"]), np.array(case["gram"]), case["expected"]
    x = picker(len(theta)).pick_in_ball(theta, gram, case["beta"])
    assert np.linalg.norm(x) == pytest.approx(1, abs=1e-12)
    found, tolerance = index(x, theta, gram, case["beta"]), case["tolerance"]
    assert found == pytest.approx(expected["value"], rel=tolerance, abs=tolerance)
    if expected["x"] is not None:
        assert x == pytest.approx(expected["x"], abs=case["x_tolerance"])


def test_ties_fall_by_lot():
    """Two soft axes, and an estimate along the third: a whole circle is best."""
    policy, gram = picker(3), np.diag([1.0, 1.0, 9.0])
    picks = np.array([policy.pick_in_ball([0, 0, 0.1], gram, 2.0) for _ in range(400)])
    assert np.ptp(picks[:, 2]) < 1e-12
    angles = np.arctan2(picks[:, 0], picks[:, 1])
    assert stats.kstest(angles, "uniform", (-np.pi, 2 * np.pi)).pvalue > 0.001


@pytest.mark.parametrize(
    "agent",
    [bl.OFUL(), bl.OFUL(radius="likelihood_ratio"), bl.LinUCB(alpha=0.3), bl.Greedy()],
    ids=repr,
)
def test_no_vector_has_a_higher_score_than_the_one_played(agent):
    others = np.random.default_rng(0).standard_normal((3000, 3))
    others /= np.linalg.norm(others, axis=1, keepdims=True)
    policy = agent.start(ENV.problem)
    ENV.reset(seed=0)
    for _ in range(20):
        x = policy.choose_in_ball()
        assert policy.scores([x])[0] >= policy.scores(others).max() - 1e-12
        policy.learn(x, ENV.step(x)[1])


def test_thompson_plays_the_direction_of_its_draw():
    policy = bl.Thompson().start(ENV.problem)
    policy.learn([1, 0, 0], 1.0)
    draw = policy.scores(np.eye(3))
    assert policy.choose_in_ball() == pytest.approx(draw / np.linalg.norm(draw))


def test_uniform_fills_the_ball_evenly():
    trace = bl.compare(bl.Ball(3), bl.Uniform(), seeds=1, trace=True).trace
    played = trace[["x0", "x1", "x2"]].to_numpy()
    norms = np.linalg.norm(played, axis=1)
    assert stats.kstest(norms**3, "uniform").pvalue > 0.001
    assert stats.kstest(played[:, 0] / norms, "uniform", (-1, 2)).pvalue > 0.001  # Archimedes


@dataclass
class Mine(bl.Agent):
    def start(self, problem, seed=0):
        self.model = bl.Ridge().start(problem, seed)
        return self

    def choose_in_ball(self):
        return self.pick_in_ball(self.model.coef, self.model.gram, 1.0)

    def learn(self, x, reward):
        self.model.learn(x, reward)


@bl.compiled
class QuickMine(Mine):
    pass


@pytest.mark.parametrize("agent", [bl.OFUL(), bl.Thompson(), Mine(), QuickMine()], ids=repr)
@pytest.mark.parametrize("delay", [0, 4])
def test_blocks_episodes_and_a_loop_by_hand_agree(agent, delay):
    played, regret = step_through(ENV, agent, seed=2, delay=delay)
    envs = {"blocks": ENV, "episode": gymnasium.Wrapper(ENV)}
    results = bl.compare(envs, agent, seeds=[2], delay=delay, trace=True)
    assert list(results.runs["pseudo_regret"]) == pytest.approx([regret] * 2)
    traced = results.trace[["x0", "x1", "x2"]].to_numpy()
    assert traced == pytest.approx(np.vstack([played, played]), abs=1e-6)


def test_a_plain_class_plays_it():
    class FirstAxis:
        def start(self, problem, seed=0):
            return self

        def choose_in_ball(self):
            return [0.5, 0]

        def learn(self, x, reward):
            pass

    runs = bl.compare(bl.Ball(theta=[3, 4], horizon=10), FirstAxis(), seeds=1).runs
    assert runs["pseudo_regret"][0] == pytest.approx(10 * (5 - 1.5))


def test_regret_is_that_of_an_independent_prototype():
    env = bl.Ball(5, noise_std=0.5, horizon=2000)
    regrets = bl.compare(env, bl.OFUL(radius="tight"), seeds=10).runs["pseudo_regret"]
    assert regrets.mean() == pytest.approx(159, abs=3.5 * np.hypot(3, regrets.sem()))


def test_the_audit_measures_how_far_theta_is_into_the_ellipsoid():
    agent, used = bl.OFUL(bl.Ridge(1), radius="tight"), 0
    policy, gram, pull = agent.start(ENV.problem), np.eye(3), np.zeros(3)
    ENV.reset(seed=0)
    for _ in range(60):
        error = np.linalg.solve(gram, pull) - ENV.theta
        squared = 1 + 0.25 * (np.linalg.slogdet(gram)[1] + 2 * np.log(20))
        used = max(used, np.sqrt(error @ gram @ error / squared))
        x = policy.choose_in_ball()
        policy.learn(x, reward := ENV.step(x)[1])
        gram, pull = gram + np.outer(x, x), pull + reward * x
    agents = [agent, bl.OFUL(radius="tight", noise_std=0.01, theta_norm=0.1)]
    results = bl.compare(ENV, agents, seeds=1, audit=True)
    assert results.runs["width_used"][0] == pytest.approx(used)
    assert list(results.runs["covered"]) == [True, False]
    assert results.curves["bound"].notna().any()


class Cautious(bl.LinUCB):
    def scores(self, arms):
        return self.model.predict(arms) - self.model.width(arms)


@pytest.mark.parametrize(
    "agent",
    [
        "OFULf",
        "OFUL(Ridge(discount=0.9))",
        "OFUL(SeqSEW())",
        "LinUCB(Forward())",
        "Greedy(Forward())",
        "EpsilonGreedy",
        "SquareCB",
        "OFUL(radius='mixture')",
        "OFUL(switch_after=1)",
        "RandUCB",
        Cautious(),
    ],
    ids=str,
)
def test_any_other_pairing_is_refused_before_the_run(agent):
    with pytest.raises(ValueError, match=r"cannot play Ball.*choose_in_ball"):
        bl.compare(ENV, agent)


def test_an_agent_for_the_ball_alone_conforms_and_is_refused_elsewhere():
    bl.check_agent(Mine())
    with pytest.raises(ValueError, match="choose_in_ball"):
        bl.compare(bl.Linear(), Mine(), seeds=1)


@pytest.mark.parametrize("x", [[1, 1, 0], [1, 0], [np.nan, 0, 0], 0], ids=str)
def test_a_vector_outside_the_ball_fails_the_run(x):
    class Stray(Mine):
        def choose_in_ball(self):
            return x

    with pytest.raises(bl.RunError, match="norm of at most 1"):
        bl.compare(ENV, Stray(), seeds=1)
    with pytest.raises(AssertionError, match="choose_in_ball"):
        bl.check_agent(Stray())


def test_it_is_a_gymnasium_environment():
    env = gymnasium.make("banditlab/Ball-v0", theta=[3, 4], noise_std=0)
    bl.check_env(env)
    assert env.action_space == gymnasium.spaces.Box(-1, 1, (2,), np.float64)
    env.reset(seed=0)
    _, reward, _, _, info = env.step(np.ones(2))  # shortened to length 1
    assert (reward, info["pseudo_regret"]) == pytest.approx((7 / 2**0.5, 5 - 7 / 2**0.5))
    with pytest.raises(ValueError, match="action must have shape"):
        env.step(0)
    with pytest.raises(ValueError, match="cannot be the environment here"):
        bl.regress(env, bl.Ridge())


def test_a_stored_trace_holds_balls_of_any_size_beside_other_arms():
    envs = [bl.Linear(2), bl.Ball(bl.sweep(1, 2))]
    results = bl.compare(envs, bl.Uniform(), horizon=5, seeds=1, trace=True, out="kept")
    for trace in (results.trace, pd.read_parquet("kept/trace.parquet")):
        assert list(trace[["x0", "x1"]].notna().sum(axis=1)) == [0] * 5 + [1] * 5 + [2] * 5
