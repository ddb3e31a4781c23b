"""A Gaussian θ, and functions for θ, the arms and the noise."""

import functools
from dataclasses import dataclass
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from helpers import observe, step_through
from scipy import stats

import banditlab as bl


def thetas(env, count):
    return np.array([(env.reset(seed=seed), env.theta)[1] for seed in range(count)])


def simplex(rng):
    return rng.dirichlet(np.ones(3))


def two_draws(rng, rounds):
    """What it gives a round depends on how many it is asked for."""
    return rng.random((rounds, 4, 3)) * rng.choice([-1, 1], (rounds, 1, 1))


def louder_with_x0(arms):
    return np.abs(arms[..., 0])


def test_a_gaussian_theta_has_variance_s_squared_over_d():
    drawn = thetas(bl.Linear(4, theta="gaussian", theta_norm=3, horizon=1), 300)
    assert stats.kstest(drawn.ravel(), "norm", (0, 1.5)).pvalue > 0.001
    assert stats.kstest((drawn**2).sum(axis=1) / 1.5**2, "chi2", (4,)).pvalue > 0.001


def test_ridge_with_reg_auto_is_its_posterior():
    """Then (θ̂ − θ)ᵀG(θ̂ − θ)/σ² is χ² with d degrees of freedom, however the arms were chosen."""

    def squared_distance(policy, env):
        error = policy.model.coef - env.theta
        return error @ policy.model.gram @ error / 2**2

    env = bl.Linear(3, theta="gaussian", theta_norm=3, noise_std=2, horizon=2)
    agent = bl.Thompson(bl.Ridge("auto"))
    runs = bl.compare(env, agent, seeds=300, metrics=squared_distance).runs
    assert stats.kstest(runs["squared_distance"], "chi2", (3,)).pvalue > 0.001


def test_a_sparse_gaussian_theta():
    drawn = thetas(bl.Linear(9, theta="gaussian", sparsity=4, horizon=1), 200)
    assert set(np.count_nonzero(drawn, axis=1)) == {4}
    assert stats.kstest(drawn[drawn != 0], "norm", (0, 0.5)).pvalue > 0.001


@pytest.mark.parametrize(
    ("settings", "promised"),
    [
        ({"theta": "gaussian"}, False),
        ({"theta": simplex}, False),
        ({"theta": simplex, "theta_norm": 1}, True),
        ({"noise_std": louder_with_x0}, False),
        ({"noise_std": louder_with_x0, "arms": np.eye(2)}, True),
        ({"arms": two_draws}, True),
    ],
)
def test_nothing_is_audited_without_true_bounds(settings, promised):
    runs = bl.compare(bl.Linear(horizon=5, **settings), bl.OFUL(), seeds=1, audit=True).runs
    assert runs["covered"].notna().all() == promised


def test_a_function_draws_theta_for_each_seed_and_period():
    env = bl.Linear(theta=simplex, horizon=1)
    drawn = thetas(env, 5)
    assert drawn == pytest.approx(np.array([simplex(bl.make_rng(s, "theta")) for s in range(5)]))
    assert 0.8 < env.problem.theta_norm <= 1
    drifting = bl.Drifting(theta=simplex, switches=1)
    first = drifting.reset(seed=0), drifting.theta, drifting.step(0)
    assert drifting.theta.sum() == pytest.approx(1)
    assert (drifting.theta != first[1]).all()


def test_a_functions_arms_depend_on_neither_the_horizon_nor_the_path():
    long, _ = observe(bl.Linear(arms=two_draws, horizon=600), 1, 600)
    short, _ = observe(bl.Linear(arms=two_draws, horizon=300), 1, 300)
    assert (long[:300] == short).all()
    assert len(np.unique(long)) == long.size
    assert (observe(bl.Linear(arms=two_draws), 2, 1)[0] != long[:1]).all()
    env = bl.Linear(arms=two_draws, theta=simplex, noise_std=louder_with_x0, horizon=4200)
    chosen, rewards, _ = step_through(env, bl.OFUL(), 1)
    trace = bl.compare(env, bl.OFUL(), seeds=[1], trace=True).trace
    assert list(trace["arm"]) == chosen
    assert trace["reward"].to_numpy() == pytest.approx(rewards)


def test_fixed_arms_from_a_function():
    seen, _ = observe(bl.Linear(arms=two_draws, fixed_arms=True), 0, 300)
    assert (seen == seen[0]).all()


@dataclass
class Listener(bl.Agent):
    """Keeps its largest doubt about the level it is told, and the noise in units of that level."""

    def start(self, problem, seed=0):
        self.doubt, self.squares, self.heard = 0.0, 0.0, 0
        return self

    def scores(self, arms):
        return arms[:, 1]

    def learn(self, x, reward, noise_std):
        self.doubt = max(self.doubt, abs(noise_std - abs(x[0])))
        self.squares += (reward / noise_std) ** 2
        self.heard += 1


@bl.compiled
class QuickListener(Listener):
    pass


@pytest.mark.parametrize("agent", [Listener(), QuickListener()], ids=["plain", "compiled"])
@pytest.mark.parametrize("delay", [0, 3])
def test_a_rounds_noise_level_reaches_learn(agent, delay):
    bl.check_agent(agent)
    env = bl.Linear(theta=[0, 0], noise_std=louder_with_x0)
    metrics = {
        "doubt": lambda policy, env: policy.doubt,
        "variance": lambda policy, env: policy.squares / max(policy.heard, 1),
    }
    envs = [env, gymnasium.Wrapper(env)]
    runs = bl.compare(envs, agent, seeds=1, delay=delay, metrics=metrics).runs
    assert list(runs["doubt"]) == [0, 0]
    assert list(runs["variance"]) == pytest.approx([1, 1], abs=4 * (2 / 1000) ** 0.5)


def test_a_partial_function_has_the_same_label_in_every_process():
    env = bl.Linear(noise_std=functools.partial(louder_with_x0))
    assert repr(env) == "Linear(noise_std=partial(louder_with_x0))"


def test_a_level_for_each_arm():
    env = bl.Linear(arms=np.eye(2), theta=[0, 0], noise_std=lambda arms: [0, 2])
    env.reset(seed=0)
    assert env.problem.noise_std == 2
    assert (env.step(0)[1], env.step(1)[4]["noise_std"]) == (0, 2)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"theta": lambda rng: 1.0}, "must return one vector"),
        ({"theta": simplex, "dim": 4}, r"must have shape \(4,\)"),
        ({"theta": simplex, "theta_norm": 0.6}, "theta_norm must be at least"),
        ({"theta": simplex, "sparsity": 2}, "more non-zeros"),
        ({"theta": "gaussian", "noise": "bernoulli"}, "need a bounded θ"),
        ({"arms": lambda rng, rounds: np.eye(2)}, r"must return shape \(rounds, K, d\)"),
        ({"arms": lambda rng, rounds: np.ones((rounds, rounds, 2))}, "for every round"),
        ({"arms": lambda rng, rounds: np.full((rounds, 2, 2), np.nan)}, "no NaN"),
        ({"arms": two_draws, "n_arms": 5}, "n_arms must be 4"),
        ({"arms": two_draws, "arm_norm": 1}, "arm_norm must be a bound"),
        ({"noise_std": lambda arms: arms[..., 0]}, "must not be negative"),
        ({"noise_std": lambda arms: np.ones(len(arms))}, r"must return \(rounds, K\)"),
        ({"noise_std": lambda arms: np.linalg.norm(arms, axis=1)}, r"along the last axis"),
        ({"noise_std": louder_with_x0, "noise": "bernoulli"}, "leave out noise_std"),
    ],
)
def test_a_wrong_function_is_refused_at_once(settings, cause):
    with pytest.raises(ValueError, match=cause):
        bl.Linear(**settings)


def test_a_changed_function_is_not_answered_from_stored_runs(cli):
    finals = []
    for gap in (1, 2):
        Path("lab.py").write_text(f"def lean(rng):\n    return [{gap}, 0]\n")
        env = "Linear(arms=[[1, 0], [0, 1]], theta=lean, theta_norm=2, horizon=50)"
        flags = ["--load", "lab.py", "--agent", "uniform", "--seeds", "1", "--out", "kept"]
        assert cli("run", "--env", env, *flags).returncode == 0
        finals.append(bl.load("kept").runs["pseudo_regret"][0])
    assert finals[1] == 2 * finals[0] > 0


def laplace(rng, rounds):
    """What it gives a round depends on how many it is asked for."""
    return rng.exponential(size=rounds) * rng.choice([-1, 1], rounds)


def test_a_law_of_noise_is_scaled_stated_and_the_same_at_any_horizon():
    def rewards(horizon):
        env = bl.Linear(theta=[0], noise=laplace, noise_std=3, horizon=horizon)
        assert env.problem.noise_std == pytest.approx(3 * 2**0.5, rel=0.02)
        return bl.compare(env, bl.Uniform(), seeds=1, trace=True).trace["reward"]

    assert stats.kstest(long := rewards(20_000), "laplace", (0, 3)).pvalue > 0.001
    assert list(rewards(50)) == list(long[:50])
    _, infos = observe(bl.Linear(theta=[0], noise=laplace, noise_std=3), 0, 50)
    assert [info["reward"] for info in infos] == list(long[:50])


def test_a_law_of_noise_gets_no_audit_and_no_bound():
    results = bl.compare(bl.Linear(noise=laplace, horizon=9), bl.OFUL(), seeds=1, audit=True)
    assert results.runs["covered"].isna().all()
    assert "bound" not in results.curves


@pytest.mark.parametrize(
    "law", [lambda rng, n: rng.normal(), lambda rng, n: np.full(n, np.nan), lambda rng: 0.0]
)
def test_a_faulty_law_of_noise_is_refused_at_once(law):
    with pytest.raises(ValueError, match=r"what noise\(rng, \d+\) returns|f\(rng, rounds\)"):
        bl.Linear(noise=law)
