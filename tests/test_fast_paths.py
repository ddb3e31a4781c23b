"""Blocks, skipped widths, spans and per-arm factors choose the arms that the plain way does."""

import numpy as np
import pytest
from helpers import step_through
from hypothesis import given, settings
from hypothesis import strategies as st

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
    dim=st.integers(1, 20),
    n_arms=st.integers(1, 12),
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


class EveryScore:
    """Ranks all arms by `scores`, which skips nothing, and borrows the agent's tie-break."""

    def __init__(self, agent):
        self.agent = agent

    def start(self, problem, seed):
        self.policy, self.dice = self.agent.start(problem, seed), bl.Uniform().start(problem, seed)
        self.learn = self.policy.learn
        return self

    def choose(self, arms, mask):
        scores = np.where(mask, self.policy.scores(arms), -np.inf)
        return self.dice.choose(arms, scores >= scores.max() - 1e-9 * abs(scores.max()))


def compiled_arms(env, agent, seed, **options):
    return list(bl.compare(env, agent, seeds=[seed], trace=True, **options).trace["arm"])


@settings(max_examples=150)
@given(worlds | tables(), optimists, seeds)
def test_optimists_choose_as_if_every_arm_were_scored_in_full(env, agent, seed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("banditlab.envs._block._LONGEST_BLOCK", 25)  # so that the bounds tighten
        fast = compiled_arms(env, agent, seed)
    assert fast == step_through(env, EveryScore(agent), seed)[0]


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


def test_skipping_survives_a_long_ill_conditioned_run():
    env = bl.Linear(100, horizon=4000, arm_norm=200, theta="ball", noise_std=0.3, fixed_arms=True)
    for agent in (bl.OFUL(bl.Ridge(1e-5)), bl.OFULf(1e-5), bl.OFULf(1e-5, radius="tight")):
        assert compiled_arms(env, agent, 0) == step_through(env, EveryScore(agent), 0)[0]
