"""IDS, LinIMED, LinMED, RandUCB, PhasedElimination and FixedArm."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from exact import EXACT, after, near, ridge_of
from helpers import step_through, taught
from scipy import stats

import banditlab as bl
from banditlab._plugins import registry

PROBLEM = bl.Problem(2, noise_std=0.5, theta_norm=1, horizon=100)
ANY_ARMS = [bl.IDS(), bl.LinIMED(), bl.LinMED(), bl.RandUCB()]


@pytest.mark.parametrize("case", EXACT["ids"])
def test_ids(case):
    policy, arms = after(bl.IDS(gap=case["gap"], gain=case["gain"], **ridge_of(case)), case)
    chances, expected = policy.probabilities(arms), case["expected"]
    if expected["probabilities"] is not None:
        assert chances == near(expected["probabilities"], case)
    ratio = (chances @ expected["gaps"]) ** 2 / (chances @ expected["gains"])
    assert ratio == near(expected["ratio"], case)


def test_no_pair_of_many_arms_has_a_lower_ratio_than_ids():
    rng, mixed = np.random.default_rng(0), 0
    shares = np.linspace(0, 1, 101)[:, None, None]
    for _ in range(30):
        x, arms = rng.normal(size=(40, 2)) * [3, 0.1], rng.normal(size=(25, 2))
        y = x[:, 0] + 0.5 * rng.normal(size=40)
        policy = taught(bl.IDS(gain="full", reg=1), PROBLEM, x, y)
        centres, halves = policy.interval(arms)
        gaps = (centres + halves).max() - centres + halves
        gains = np.log1p(np.diag(arms @ np.linalg.solve(np.eye(2) + x.T @ x, arms.T)))
        gap, gain = (shares * v[:, None] + (1 - shares) * v for v in (gaps, gains))
        chances = policy.probabilities(arms)
        assert (chances @ gaps) ** 2 / (chances @ gains) <= (gap**2 / gain).min() * (1 + 1e-9)
        mixed += np.count_nonzero(chances) == 2
    assert mixed


@pytest.mark.parametrize("gain", ["full", "directed"])
def test_ids_weights_its_fit_and_its_gains_by_the_noise_levels(gain):
    rng, shares = np.random.default_rng(1), np.linspace(0, 1, 2001)[:, None, None]
    x, levels = rng.normal(size=(30, 2)), rng.uniform(0.05, 0.5, 30)
    y = x[:, 0] + levels * rng.normal(size=30)
    policy = bl.IDS(gain=gain).start(PROBLEM)
    for example in zip(x, y, levels, strict=True):
        policy.learn(*example[:2], noise_std=example[2])
    # As the paper has it: the precision of a Gaussian posterior, from a prior of variance S²/d.
    covariance = np.linalg.inv(2 * np.eye(2) + (x.T / levels**2) @ x)
    beta = np.sqrt(2 + 2 * np.log(20) - np.linalg.slogdet(2 * covariance)[1])
    arms, own = rng.normal(size=(12, 2)), rng.uniform(0.05, 0.5, 12)
    means, products = arms @ covariance @ (x.T / levels**2) @ y, arms @ covariance @ arms.T
    halves = beta * np.sqrt(products.diagonal())
    assert np.array(policy.interval(arms)) == pytest.approx(np.array([means, halves]))
    gaps, u = (means + halves).max() - means + halves, (means + halves).argmax()
    after = products[u, u] - products[u] ** 2 / (own**2 + products.diagonal())
    gains = (
        np.log1p(products.diagonal() / own**2) if gain == "full" else np.log(products[u, u] / after)
    )
    gap, information = (shares * v[:, None] + (1 - shares) * v for v in (gaps, gains))
    chances = policy.probabilities(arms, noise_levels=own)
    ratio = (chances @ gaps) ** 2 / (chances @ gains)
    assert ratio == pytest.approx((gap**2 / information).min(), rel=1e-5)


@pytest.mark.parametrize("through", ["blocks", "a setting", "a wrapper", "a guard"])
def test_of_twin_arms_ids_plays_the_quiet_one(through):
    twins = np.tile(np.random.default_rng(0).normal(size=(5, 3)), (2, 1))
    env = bl.Linear(arms=twins, noise_std=lambda arms: np.repeat([1, 0.1], 5), horizon=100)
    env = {"a setting": bl.Corrupted(env, 0), "a wrapper": gymnasium.Wrapper(env)}.get(through, env)
    agent = bl.Guarded(bl.IDS()) if through == "a guard" else bl.IDS()
    arms = bl.compare(env, agent, seeds=3, trace=True).trace["arm"]
    assert (arms >= 5).mean() > (0.9 if through == "a guard" else 0.99)


def test_the_noise_levels_are_shown_before_the_choice_and_ids_keeps_its_promise():
    env = bl.Linear(3, noise_std=lambda arms: 0.1 + np.abs(arms[..., 0]), horizon=60)
    (arms, info), policy, chosen = env.reset(seed=0), bl.IDS().start(env.problem), []
    for _ in range(60):
        assert info["noise_levels"] == pytest.approx(0.1 + np.abs(arms[:, 0]))
        chosen.append(policy.choose(arms, noise_levels=info["noise_levels"]))
        x, (arms, reward, _, _, info) = arms[chosen[-1]], env.step(chosen[-1])
        policy.learn(x, reward, noise_std=info["noise_std"])
    assert list(bl.compare(env, bl.IDS(), seeds=1, trace=True).trace["arm"]) == chosen
    assert set(bl.Duel(env).reset(seed=0)[1]["noise_levels"]) == {0.5}
    fixed = bl.Linear(arms=arms, noise_std=lambda arms: np.geomspace(0.01, 1, 10), horizon=200)
    assert bl.compare(fixed, bl.IDS(), seeds=100, audit=True).runs["covered"].mean() >= 0.95


def test_where_the_noise_is_all_alike_ids_weights_nothing():
    class Heard(bl.Greedy):
        def learn(self, x, reward, noise_std):
            self.level = noise_std

    class Blind(bl.IDS):
        def learn(self, x, reward):
            self.model.learn(x, reward)

    rng = np.random.default_rng(0)
    table = bl.Table((rng.normal(size=(60, 2)), rng.integers(3, size=60)))
    law = bl.Linear(3, noise=lambda rng, n: 0.05 * rng.normal(size=n), noise_std=1, horizon=60)
    for env, told in [(table, None), (law, None), (law, bl.Problem(3, noise_std=1, theta_norm=1))]:
        runs = bl.compare(env, [bl.IDS(), Blind()], seeds=1, problem=told).runs
        assert runs["reward"][0] == runs["reward"][1]
        level = {"level": lambda policy, env: getattr(policy, "level", None)}
        heard = bl.compare(env, Heard(), seeds=1, metrics=level).runs["level"][0]
        assert heard == pytest.approx(0.5 if env is table else 0.05, rel=0.2)


def test_randucbs_regulariser_is_its_authors():
    assert bl.RandUCB().start(PROBLEM).model.reg == pytest.approx(1e-4 * 0.5**2)


@pytest.mark.parametrize("case", EXACT["linimed"])
def test_linimed(case):
    policy, arms = after(bl.LinIMED(case["version"], cap=case["C"], **ridge_of(case)), case)
    assert -policy.scores(arms) == near(case["expected"]["index"], case)


def test_linimeds_scale_is_a_narrower_radius():
    x, y, arms = np.eye(2), [0.3, 0.9], [[1, 0], [0, 1], [0.5, 0.1]]
    scaled = taught(bl.LinIMED(scale=0.25), PROBLEM, x, y)
    told_less = taught(bl.LinIMED(noise_std=0.125, theta_norm=0.25), PROBLEM, x, y)
    assert scaled.scores(arms) == pytest.approx(told_less.scores(arms))


@pytest.mark.parametrize("case", [case for case in EXACT["linmed"] if case["rewards"]])
def test_linmed(case):
    shares = {"leader_share": case["alpha_emp"], "design_share": case["alpha_opt"]}
    policy, arms = after(bl.LinMED(reg=case["reg"], tol=1e-9, **shares), case)
    assert policy.probabilities(arms) == near(case["expected"]["probabilities"], case)


def test_randucb_explores_as_often_as_z_is_large_enough():
    policy = taught(bl.RandUCB(reg=1), PROBLEM, [[1, 0]] * 99, [0.3] * 99)
    beta = np.sqrt(1 + 0.25 * np.log(100 * 400))
    levels = np.linspace(0, 1, 20)
    weights = stats.norm.pdf(levels, scale=1 / 8)
    chance = weights[levels * beta > 0.297 + levels * beta / 10].sum() / weights.sum()
    assert policy.probabilities(np.eye(2)) == pytest.approx([1 - chance, chance], abs=2e-6)
    plays = sum(policy.choose(np.eye(2)) for _ in range(3000))
    assert stats.binomtest(plays, 3000, chance).pvalue > 1e-3


@pytest.mark.parametrize("agent", ANY_ARMS, ids=repr)
def test_a_masked_arm_is_as_good_as_absent(agent):
    rng = np.random.default_rng(1)
    policy = agent.start(PROBLEM)
    for _ in range(40):
        arms, mask = rng.normal(size=(6, 2)), np.append(rng.random(5) < 0.6, True)
        chances = policy.probabilities(arms, mask)
        assert chances[mask] == pytest.approx(policy.probabilities(arms[mask]))
        assert chances[mask].sum() == pytest.approx(1)
        arm = policy.choose(arms, mask)
        assert chances[arm] > 0
        policy.learn(arms[arm], arms[arm, 0] + 0.5 * rng.normal())


@pytest.mark.parametrize("agent", [*ANY_ARMS, bl.Guarded(), bl.LinGapE()], ids=repr)
def test_equal_arms_get_equal_chances_and_zero_arms_do_no_harm(agent):
    policy = taught(agent, PROBLEM, [[1, 0], [0, 1]], [1, 0])
    chances = policy.probabilities([[1, 0], [0, 0], [1, 0], [0, 0.1]])
    assert chances.sum() == pytest.approx(1)
    if not isinstance(agent, bl.LinMED):  # its design may take either twin
        assert chances[0] == chances[2]
    assert agent.start(PROBLEM).probabilities(np.zeros((3, 2))).sum() == pytest.approx(1)


@pytest.mark.parametrize("agent", [*ANY_ARMS, bl.PhasedElimination()], ids=repr)
def test_the_first_round_favours_no_index(agent):
    assert agent.start(PROBLEM).probabilities(np.eye(2)) == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("agent", [*ANY_ARMS, bl.PhasedElimination(), bl.LinGapE()], ids=repr)
def test_a_run_with_masks_and_late_rewards_plays_as_by_hand(agent):
    env = bl.Linear(3, n_arms=6, fixed_arms=True, availability=0.7, horizon=200)
    results = bl.compare(env, agent, seeds=1, trace=True, delay=3, batch=4)
    played = list(results.trace["arm"])
    assert played == step_through(env, agent, 0, delay=3, batch=4)[0][: len(played)]
    assert len(played) == 200 or (len(played) > 8 and results.runs["stopped"][0])


def test_regrets_agree_with_independent_prototypes():
    expected = {
        bl.IDS(reg=1): (67, 4),
        bl.IDS(gain="full", reg=1): (142, 4),
        bl.IDS(gap="difference", reg=1): (68, 3),
        bl.LinIMED(reg=1): (182, 8),
        bl.LinMED(): (80, 5),
        bl.PhasedElimination(): (625, 23),
    }
    env = bl.Linear(5, n_arms=20, fixed_arms=True, noise_std=0.5, horizon=2000)
    found = bl.compare(env, list(expected), seeds=20).summary()["pseudo_regret_mean"]
    assert list(found) == [pytest.approx(mean, abs=3 * error) for mean, error in expected.values()]


def test_phases_have_their_lengths_and_drop_arms_twice_epsilon_behind():
    arms, means = np.eye(3), [1, 0.7, -0.2]
    policy, plays = bl.PhasedElimination().start(bl.Problem(3, noise_std=0.5)), {}
    alive = {}
    while policy.phase < 4:
        arm = policy.choose(arms)
        plays.setdefault(policy.phase, []).append(arm)
        alive[policy.phase] = list(policy.survivors)
        policy.learn(arms[arm], means[arm])
    assert alive == {1: [0, 1, 2], 2: [0, 1], 3: [0, 1]}
    assert list(policy.survivors) == [0]
    for phase, played in plays.items():
        each = np.ceil(0.5 * np.log(6 * phase * (phase + 1) / 0.05) * 4**phase)
        assert list(np.bincount(played)) == [each] * len(alive[phase])
        assert sorted(played[: len(alive[phase])]) == alive[phase]  # interleaved


def test_elimination_fits_arms_that_it_never_plays():
    arms = np.array([[1e6, 0], [0, 1e-1], [5e5, 5e-2], [-5e5, 0]])
    policy = bl.PhasedElimination(noise_std=0).start(bl.Problem(2))
    for _ in range(2):
        arm = policy.choose(arms)
        policy.learn(arms[arm], arms[arm] @ [1.5e-6, 0])
    assert list(policy.survivors) == [0, 2]


def test_a_fixed_arm_is_played_whenever_it_is_there():
    policy = bl.FixedArm(2).start(bl.Problem(1))
    assert list(policy.probabilities(np.ones((3, 1)))) == [0, 0, 1]
    assert list(policy.probabilities(np.ones((3, 1)), [1, 1, 0])) == [0.5, 0.5, 0]
    assert list(policy.probabilities(np.ones((2, 1)))) == [0.5, 0.5]


@pytest.mark.parametrize(
    ("agent", "env", "cause"),
    [
        ("FixedArm(10)", "Linear", "below 10"),
        ("FixedArm('a')", "Linear", "whole number"),
        ("PhasedElimination", "Linear", "fixed_arms=True"),
        ("PhasedElimination(unit=0)", "Linear", "above 0"),
        ("LinMED(leader_share=1)", "Linear", "at most 1"),
        ("LinIMED(4)", "Linear", "1, 2 or 3"),
        ("IDS(gain='all')", "Linear", "directed"),
        ("RandUCB(points=1)", "Linear", "at least 2"),
        ("IDS(reg=0)", "Linear", "above 0"),
    ],
)
def test_refusals_come_before_the_run(agent, env, cause):
    with pytest.raises(ValueError, match=cause):
        bl.compare(bl.parse(env), bl.parse(agent))


def test_a_plug_in_keeps_a_name_that_a_built_in_has_since_taken(monkeypatch):
    monkeypatch.setitem(registry.PLUGINS, "IDS", None)  # so that it is gone after the test
    Path("mine.py").write_text("class IDS:\n    mine = True\n    def start(self): pass\n")
    bl.load_plugins("mine.py")
    assert bl.parse("IDS").mine
