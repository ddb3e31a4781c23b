import numpy as np
import pytest
from gymnasium import wrappers
from pandas.testing import assert_frame_equal

import banditlab as bl

ENV = bl.Linear(3, n_arms=5, noise_std=1, horizon=150)
RADII = ["paper", "tight", "likelihood_ratio", "regret_bound"]


class OwnStep(bl.Linear):
    def step(self, action):
        return super().step(action)


def test_the_audit_is_the_largest_share_of_a_width_that_an_available_mean_used():
    env = bl.Linear(6, n_arms=4, noise_std=1, horizon=60, availability=0.5, fixed_arms=True)
    policy, (arms, info), used = bl.OFULf().start(env.problem, seed=1), env.reset(seed=1), 0
    for _ in range(60):
        centres, half_widths = policy.interval(arms)
        used = max(
            used, *(np.abs(arms @ env.theta - centres) / half_widths)[info["action_mask"] == 1]
        )
        arm = policy.choose(arms, info["action_mask"])
        arms, reward, _, _, info = env.step(arm)
        policy.learn(arms[arm], reward)
    run = bl.compare(env, bl.OFULf(), seeds=[1], audit=True).runs.loc[0]
    assert (run["covered"], run["width_used"]) == (True, pytest.approx(used))


@pytest.mark.parametrize(
    ("agent", "seeds"),
    [
        (bl.OFUL(bl.sweep(bl.Ridge(), bl.Forward()), delta=0.1, radius=bl.sweep(RADII)), 1000),
        (bl.OFUL(bl.Ridge(max_norm=1), delta=0.1, radius=bl.sweep(RADII[:3])), 1000),
        ("OFULf(0, delta=0.1)", 1000),
        ("OFUL(SeqSEW, delta=0.1, radius=sweep('likelihood_ratio', 'regret_bound'))", 200),
        ("OFUL(SeqSEW(eta='practical'), delta=0.1)", 200),
    ],
)
def test_every_promise_is_kept(agent, seeds):
    summary = bl.compare(ENV, agent, seeds=seeds, audit=True).summary()
    assert (summary["covered_promised"] == 0.9).all()
    assert (summary["covered_share"] >= 0.9).all()


def test_an_agent_told_too_little_noise_is_caught():
    row = bl.compare(ENV, bl.OFUL(noise_std=0.05), seeds=100, audit=True).summary().loc[0]
    assert row["covered_ci_high"] < 0.5 < row["covered_promised"]
    assert row["width_used_max"] > 1


def test_the_interval_of_a_share_is_clopper_pearson():
    row = bl.compare(ENV, bl.OFUL(), seeds=10, audit=True).summary().loc[0]
    assert row[["covered_share", "covered_ci_low", "covered_ci_high"]].tolist() == pytest.approx(
        [1, 0.025**0.1, 1]
    )


def test_without_noise_rounding_error_is_no_miss():
    env = bl.Linear(1, arms="sphere", noise_std=0, horizon=5)  # the first interval ends at the mean
    assert bl.compare(env, bl.OFUL(radius="tight"), seeds=20, audit=True).runs["covered"].all()


@pytest.mark.parametrize(
    ("env", "agent"),
    [
        (ENV, "LinUCB"),
        (ENV, "OFUL(Ridge(max_norm=0.3))"),
        (OwnStep(), "OFUL"),
        (ENV, "OFUL(Forward(discount=0.9))"),
        ("Drifting", "OFUL"),
        ("Linear(noise='student')", "OFUL"),
        (wrappers.TransformReward(ENV, abs), "OFUL"),
        (bl.Table((np.arange(10)[:, None], np.arange(10) % 2)), "OFUL"),
    ],
)
def test_it_is_empty_where_nothing_is_promised(env, agent):
    results = bl.compare(env, agent, seeds=2, horizon=10, audit=True)
    assert results.runs[["covered", "width_used"]].isna().all(axis=None)
    assert results.summary().filter(like="covered").isna().all(axis=None)


def test_a_width_that_underflows_is_no_miss():
    env = bl.Linear(2, theta_norm=1e-200, noise_std=0, horizon=5)
    assert bl.compare(env, bl.OFUL(radius="tight"), seeds=2, audit=True).runs["covered"].all()


def test_it_changes_no_choice():
    audited, plain = (
        bl.compare(ENV, ["oful", "oful-f"], seeds=3, trace=True, audit=on) for on in (True, False)
    )
    assert_frame_equal(audited.trace, plain.trace)


def test_a_plug_in_environment_can_be_audited(root):
    env = bl.load_plugins(root / "envs" / "end_of_optimism.py")["EndOfOptimism"](horizon=100)
    agents = [bl.OFUL(), bl.OFUL(noise_std=0, theta_norm=0.1)]
    assert list(bl.compare(env, agents, seeds=1, audit=True).runs["covered"]) == [True, False]
