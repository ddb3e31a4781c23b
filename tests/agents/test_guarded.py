import numpy as np
import pytest
from exact import EXACT, after, near, ridge_of
from helpers import step_through

import banditlab as bl

FIXED = {"dim": 5, "n_arms": 20, "fixed_arms": True, "noise_std": 0.5}


class Worst:
    """A plain plug-in that is told θ, and picks the worst available arm."""

    def __init__(self, theta):
        self.theta, self.heard = theta, []

    def start(self, problem, seed=0):
        return self

    def choose(self, arms, mask=None):
        means = arms @ self.theta
        return int(np.argmin(means if mask is None else np.where(mask, means, np.inf)))

    def learn(self, x, reward, arm=None):
        self.heard.append(arm)


@pytest.mark.parametrize("case", EXACT["gap_bound"])
def test_gap_bounds(case):
    policy, arms = after(bl.Guarded(**ridge_of(case)), case)
    every = np.ones(len(arms), dtype=bool)
    gaps = [policy._gap_bound(arms, arm, every) for arm in range(len(arms))]
    assert gaps == near(case["expected"]["gaps"], case)


@pytest.mark.parametrize("base", ["worst", "LinUCB"])
@pytest.mark.parametrize("setting", [{"fixed_arms": True}, {"availability": 0.6}])
def test_the_invariant_holds_in_every_round(base, setting):
    """The sums are kept here, with dense inverses, and say which arm must be played."""
    theta = np.array([0.6, -0.8, 0])
    env = bl.Linear(theta=theta, n_arms=6, noise_std=0.1, horizon=300, **setting)
    adviser = Worst(theta) if base == "worst" else bl.LinUCB(alpha=0.1)
    policy, twin = bl.Guarded(adviser, reg=1).start(env.problem), adviser.start(env.problem)
    gram, b = np.eye(3), np.zeros(3)
    spent = earned = true_squares = overrides = 0
    arms, info = env.reset(seed=1)
    for _ in range(300):
        mask, inverse = info["action_mask"] == 1, np.linalg.inv(gram)
        beta = np.sqrt(1 + 0.01 * (np.linalg.slogdet(gram)[1] + 2 * np.log(20)))
        m, w = arms @ inverse @ b, np.einsum("ki,ij,kj->k", arms, inverse, arms)
        apart = arms[mask, None] - arms
        spreads = np.sqrt(np.einsum("zxi,ij,zxj->zx", apart, inverse, apart))
        gaps = (m[mask, None] - m + beta * spreads).max(axis=0)
        arm = twin.choose(arms, mask)
        if spent + gaps[arm] ** 2 > 4 * beta**2 * (earned + w[arm]):
            arm, overrides = np.where(mask, m + beta * np.sqrt(w), -np.inf).argmax(), overrides + 1
        assert policy.probabilities(arms, mask)[arm] == 1
        assert policy.choose(arms, mask) == arm
        x = arms[arm]
        arms, reward, _, _, info = env.step(arm)
        spent, earned = spent + gaps[arm] ** 2, earned + w[arm]
        true_squares += info["pseudo_regret"] ** 2
        assert true_squares <= spent + 1e-12 <= 4 * beta**2 * earned + 2e-12
        gram, b = gram + np.outer(x, x), b + reward * x
        policy.learn(x, reward, arm=arm)
        twin.learn(x, reward)
    assert policy.overrides == overrides
    if base == "worst":
        assert overrides > 150
        assert len(policy.base_policy.heard) == 300


def test_refused_chances_move_to_the_optimistic_arm():
    policy = bl.Guarded(bl.Uniform()).start(bl.Problem(1, noise_std=0.1, theta_norm=1))
    for _ in range(400):
        policy.learn([1], 1.0)
    assert policy.probabilities([[1], [0.99], [0.5], [-1]]) == pytest.approx([0.75, 0.25, 0, 0])


def test_it_has_a_fraction_of_ofuls_regret_and_keeps_its_promises():
    env = bl.Linear(**FIXED, horizon=2000)
    results = bl.compare(env, [bl.Guarded(), bl.OFUL()], seeds=20, audit=True)
    guarded, oful = results.summary().itertuples()
    assert guarded.pseudo_regret_mean < 0.4 * oful.pseudo_regret_mean
    assert guarded.covered_promised == 0.95
    assert guarded.covered_share >= 0.9
    curves = results.curves.query("agent == 'Guarded()'")
    facts = {"dim": 5, "reg": 1.25, "arm_norm": 1, "noise_std": 0.5, "theta_norm": 1, "delta": 0.05}
    assert list(curves["bound"]) == pytest.approx(bl.bounds.oful(curves["round"], **facts) / 2)
    assert (curves["pseudo_regret"] < curves["bound"]).all()


@pytest.mark.parametrize("timing", [{}, {"delay": 3, "batch": 4}])
@pytest.mark.parametrize("base", [bl.Greedy(), Worst(np.ones(5))], ids=["compiled", "plain"])
def test_a_run_plays_as_by_hand(base, timing):
    env = bl.Linear(**FIXED, horizon=200, availability=0.7)
    results = bl.compare(env, {"guarded": bl.Guarded(base)}, seeds=1, trace=True, **timing)
    assert list(results.trace["arm"]) == step_through(env, bl.Guarded(base), 0, **timing)[0]


def test_an_oracle_is_no_base():
    with pytest.raises(ValueError, match="base must be an agent"):
        bl.Guarded(bl.Ridge())


def test_a_base_that_asks_is_told_the_noise_level():
    class Listener(bl.Agent):
        def start(self, problem, seed=0):
            self.levels = []
            return self

        def scores(self, arms):
            return arms[:, 0]

        def learn(self, x, reward, noise_std=None):
            self.levels.append(noise_std)

    policy = bl.Guarded(Listener()).start(bl.Problem(1, noise_std=0.3, theta_norm=1))
    policy.learn([1], 0.0)
    policy.learn([1], 0.0, noise_std=0.1)
    assert policy.base_policy.levels == [0.3, 0.1]
