"""Every fast path chooses the arms that the plain way does."""

from typing import ClassVar

import numpy as np
import pytest
from helpers import EveryScore, compiled_arms, step_through, taught
from hypothesis import given, settings
from hypothesis import strategies as st
from mine import MyOFUL

import banditlab as bl

seeds = st.integers(0, 2**32)
regs = st.sampled_from([1e-3, 1, 20])
oracles = st.builds(lambda kind, reg: kind(reg), st.sampled_from([bl.Ridge, bl.Forward]), regs)
optimists = st.one_of(
    st.builds(
        bl.OFUL,
        oracles,
        radius=st.sampled_from(["paper", "tight"]),
        theta_norm=st.sampled_from([None, 0.01]),
    ),
    st.builds(bl.LinUCB, oracles, alpha=st.sampled_from([0, 0.1, 2])),
)
worlds = st.builds(
    bl.Linear,
    dim=st.integers(1, 30),
    n_arms=st.integers(1, 40),
    horizon=st.just(250),
    noise_std=st.sampled_from([0, 0.1, 1]),
    arm_norm=st.sampled_from([None, 0.05, 20]),
    fixed_arms=st.booleans(),
    arms=st.sampled_from(["ball", "sphere", "rademacher"]),  # the last two make ties
    availability=st.sampled_from([1, 0.6]),
)


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(seeds))
    features = rng.integers(0, 4, (120, draw(st.integers(1, 18))))
    return bl.Table(
        (features, (features[:, 0] + rng.integers(0, 2, 120)) % draw(st.integers(2, 4)))
    )


@settings(max_examples=150)
@given(worlds | tables(), optimists, seeds)
def test_optimists_choose_as_if_every_arm_were_scored_in_full(env, agent, seed):
    assert compiled_arms(env, agent, seed) == step_through(env, EveryScore(agent), seed)[0]


@settings(max_examples=12)
@given(st.integers(24, 28), st.integers(2, 30), st.sampled_from([1, 0.6]), optimists, seeds)
def test_skipped_widths_change_no_arm_once_the_ceilings_are_tight(dim, n_arms, share, agent, seed):
    env = bl.Linear(dim, n_arms=n_arms, arms="rademacher", availability=share, horizon=1000)
    assert compiled_arms(env, agent, seed) == step_through(env, EveryScore(agent), seed)[0]


@given(worlds | tables(), oracles, seeds, st.sampled_from([1, 3, 50]))
def test_a_users_agent_has_the_fast_paths_and_the_plain_ways_arms(env, oracle, seed, batch):
    by_hand = step_through(env, MyOFUL(oracle), seed, batch=batch)[0]
    assert compiled_arms(env, MyOFUL(oracle), seed, batch=batch) == by_hand


@given(st.integers(1, 70), seeds)
def test_many_scores_tie_as_few_do(count, seed):
    rng = np.random.default_rng(seed)
    arms, mask = rng.integers(-2, 2, (count, 1)), rng.random(count) < 0.7
    mask[-1] = True
    policy = taught(bl.Greedy(), bl.Problem(1), [[1]], [1], seed)
    best = mask & (arms[:, 0] == arms[mask].max())
    assert policy.probabilities(arms, mask) == pytest.approx(best / best.sum())
    assert policy.choose(arms, mask) == bl.Uniform().start(bl.Problem(1), seed).choose(arms, best)


class Watched(MyOFUL):
    """Leaves its model where a test finds it, and may teach it something beside each arm."""

    started: ClassVar[list] = []
    stray = 0.0

    def start(self, problem, seed=0):
        self.started.append(super().start(problem, seed).model)
        return self

    def learn(self, x, reward):
        self.model.learn(x, reward)
        if self.stray and reward > 0.5:
            self.model.learn(np.full(len(x), self.stray), 0.0)


@pytest.mark.parametrize("stray", [0.0, 0.3])
@pytest.mark.parametrize(
    "env",
    [
        bl.Linear(9, n_arms=4, fixed_arms=True, noise_std=0.3, horizon=60),
        bl.Linear(3, fixed_arms=True, horizon=60),
        bl.Table((np.arange(90).reshape(30, 3) % 7, np.arange(30) % 3)),
    ],
    ids=["span", "fixed", "table"],
)
def test_a_model_with_a_layout_answers_any_question_as_a_plain_one(env, stray, monkeypatch):
    monkeypatch.setattr(Watched, "stray", stray)
    monkeypatch.setattr("banditlab.envs._block._LONGEST_BLOCK", 2)
    fast, model = compiled_arms(env, Watched(), 0), Watched.started[-1]
    assert fast == step_through(env, Watched(), 0)[0]
    expected, vectors = (
        Watched.started[-1],
        np.random.default_rng(0).normal(size=(3, env.problem.dim)),
    )
    for name in ("coef", "gram", "log_det"):
        assert getattr(model, name) == pytest.approx(getattr(expected, name))
    for name in ("predict", "width", "solve", "norms"):
        assert getattr(model, name)(vectors) == pytest.approx(getattr(expected, name)(vectors))


@pytest.mark.parametrize(
    "agent",
    [
        "OFUL",
        "OFULf",
        "Thompson",
        "EpsilonGreedy",
        "SquareCB",
        "Uniform",
        "OFULf(radius='likelihood_ratio')",
        "OFUL(Ridge(max_norm=0.5))",
        "OFUL(Forward(discount=0.95))",
        "Thompson(SeqSEW(particles=16, eta='practical'))",
    ],
)
@settings(max_examples=8)
@given(worlds | tables(), seeds, st.sampled_from([0, 1, 7, 300]), st.sampled_from([1, 2, 16]))
def test_stepping_through_gymnasium_equals_the_compiled_loop(agent, env, seed, delay, batch):
    chosen, rewards, gaps = step_through(env, bl.parse(agent), seed, delay=delay, batch=batch)
    results = bl.compare(env, agent, seeds=[seed], trace=True, delay=delay, batch=batch)
    assert list(results.trace["arm"]) == chosen
    assert np.array_equal(results.trace["reward"], rewards)
    at = results.curves["round"] - 1
    assert results.curves["pseudo_regret"].to_numpy() == pytest.approx(np.cumsum(gaps)[at])
    assert results.curves["reward"].to_numpy() == pytest.approx(np.cumsum(rewards)[at])


@pytest.mark.parametrize(("dim", "n_arms"), [(100, 10), (10, 40)])
def test_fixed_arms_survive_a_long_ill_conditioned_run(dim, n_arms):
    sizes = {"n_arms": n_arms, "horizon": 4000, "arm_norm": 200, "noise_std": 0.3}
    env = bl.Linear(dim, theta="ball", fixed_arms=True, **sizes)
    for agent in (bl.OFUL(bl.Ridge(1e-5)), bl.OFULf(1e-5), bl.OFULf(1e-5, radius="tight")):
        assert compiled_arms(env, agent, 0) == step_through(env, EveryScore(agent), 0)[0]
