"""Rows that belong together, and rows that stand for several."""

import mpmath
import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from sample_logs import ROLES, shop

import banditlab as bl

pytestmark = pytest.mark.filterwarnings("ignore::banditlab._core.remarks.Remark")


def repeat_users(seed, users=200, keeps_arm=True):
    """Both arms pay 1/4. Users differ widely in how often they come, and in how they click."""
    rng = np.random.default_rng(seed)
    who = np.arange(users).repeat(np.ceil(rng.lognormal(1.5, 1, users)).astype(int))
    arms = rng.integers(2, size=users)[who] if keeps_arm else rng.integers(2, size=len(who))
    clicks = rng.random(len(who)) < rng.beta(0.5, 1.5, (users, 2))[who, arms]
    return pd.DataFrame({"who": who, "action": arms, "reward": 1 * clicks, "propensity": 0.5})


def sampled(rows, seed):
    """All the clicks, and a fifth of the rest."""
    kept = (rows["reward"] == 1) | (np.random.default_rng([1, seed]).random(len(rows)) < 0.2)
    return rows.assign(count=5 - 4 * rows["reward"])[kept]


def coverage(logs, policy, truth):
    got = pd.concat(bl.evaluate(log, {"x": policy}) for log in logs)
    held = [
        ((got[f"{kind}_low"] < truth) & (truth < got[f"{kind}_high"])) for kind in ("ci", "sure")
    ]
    return held[0].mean(), held[1].mean(), got


@pytest.mark.parametrize("keeps_arm", [True, False])
def test_intervals_hold_on_repeat_users(keeps_arm):
    rows = (repeat_users(seed, keeps_arm=keeps_arm) for seed in range(200))
    logs = (bl.Log(own, **ROLES, user="who", reward_range=(0, 1)) for own in rows)
    approximate, sure, got = coverage(logs, [0, 1], 0.25)
    assert 0.91 <= approximate <= 0.99
    assert sure >= 0.95
    assert (got["verdict"] == "cannot tell").mean() >= 0.91


def test_intervals_hold_on_sampled_rows():
    rows = (sampled(shop(3000, seed), seed) for seed in range(200))
    logs = (bl.Log(own, **ROLES, weight="count", reward_range=(0, 1)) for own in rows)
    approximate, sure, got = coverage(logs, "c", 0.3)
    assert 0.91 <= approximate <= 0.99
    assert sure >= 0.95
    assert got[["ips", "snips", "dm", "dr"]].mean().tolist() == approx([0.3] * 4, abs=0.015)


def test_the_figures_by_their_definitions():
    rows = sampled(repeat_users(0, users=60), 0)
    log = bl.Log(rows, **ROLES, user="who", weight="count", reward_range=(0, 1))
    got = bl.evaluate(log, [0, 1]).iloc[0]
    weights = rows["count"] * 2 * rows["action"]
    users = rows.assign(w=weights, gain=weights * rows["reward"]).groupby("who").sum()
    assert got["ips"] == approx(users["gain"].sum() / users["count"].sum())
    assert got["log_mean"] == approx(np.average(rows["reward"], weights=rows["count"]))
    assert got["ess"] == approx(users["w"].sum() ** 2 / (users["w"] ** 2).sum())
    rest = users.sum() - users
    jackknife = ((rest["gain"] / rest["count"] - got["ips"]) ** 2).mean() * (len(users) - 1)
    assert got["ips_se"] ** 2 == approx(jackknife)
    swings = (users["gain"] / got["sure_low"] - users["count"]) / users["count"].max()
    assert float(sum(mpmath.fprod(1 + 0.5**j * swings) for j in range(1, 17)) / 16) == approx(40)


def test_one_row_for_each_user_and_equal_weights_change_no_error():
    rows = shop(2000)
    plain, dressed = (
        bl.evaluate(bl.Log(rows.assign(**more), **ROLES, reward_range=(0, 1), **roles), "b").iloc[0]
        for more, roles in [({}, {}), ({"u": range(2000), "v": 7}, {"user": "u", "weight": "v"})]
    )
    names = ["ips", "ips_se", "snips_se", "ess", "sure_low", "sure_high"]
    assert dressed[names].tolist() == approx(plain[names].tolist())


def test_agents_and_replay_see_the_rewards_of_the_whole_log():
    """Only the clicks of "a" were all kept, so unweighted it looks better than "b"."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"action": rng.choice(["a", "b"], 40_000), "propensity": 0.5})
    rows["reward"] = 1 * (rng.random(40_000) < np.where(rows["action"] == "a", 0.2, 0.3))
    rows["count"] = np.where((rows["action"] == "a") & (rows["reward"] == 1), 1, 5)
    log = bl.Log(rows[rng.random(40_000) < 1 / rows["count"]], **ROLES, weight="count")
    assert bl.evaluate(log, bl.Greedy())["dr"].item() == approx(0.3, abs=0.03)
    runs = bl.compare(log, bl.FixedArm(0), seeds=1).runs
    assert (runs["reward"] / runs["rounds"]).item() == approx(0.2, abs=0.02)


def test_replay_earns_the_reward_a_row_and_gives_each_seed_its_own_users():
    """A fifth of the users have 20 rows, and the others one. Only the former like "a"."""
    rng = np.random.default_rng(0)
    who = np.arange(20_000).repeat(np.where(np.arange(20_000) < 4000, 20, 1))
    arms = rng.choice(["a", "b"], len(who))
    clicks = rng.random(len(who)) < np.where(arms == "b", 0.25, np.where(who < 4000, 0.5, 0.1))
    rows = pd.DataFrame({"who": who, "action": arms, "reward": clicks, "propensity": 0.5})
    runs = bl.compare(bl.Log(rows, **ROLES, user="who"), bl.FixedArm(0), seeds=5).runs
    assert (runs["reward"] / runs["rounds"]).tolist() == approx([(40 + 1.6) / 96] * 5, abs=0.03)

    rows = repeat_users(0, users=3000)
    log = bl.Log(rows.assign(reward=rows["who"]), **ROLES, user="who")
    trace = bl.compare(log, bl.Uniform(), seeds=5, trace=True).trace
    assert (trace.groupby("reward")["seed"].nunique() > 1).sum() <= 4  # at the borders


def test_sessions_that_end_at_a_click():
    rng = np.random.default_rng(0)
    arms = rng.integers(2, size=25_000)
    rows = pd.DataFrame({"who": np.arange(25_000) // 5, "action": arms, "propensity": 0.5})
    rows["reward"] = 1 * (rng.random(25_000) < np.where(arms, 0.05, 0.5))
    rows = rows[rows.groupby("who")["reward"].cumsum() - rows["reward"] == 0]
    log = bl.Log(rows, **ROLES, user="who")
    assert bl.evaluate(log, [0, 1])["dr"].item() == approx(0.05, abs=0.01)
    runs = bl.compare(log, bl.FixedArm(0), seeds=1).runs
    assert (runs["reward"] / runs["rounds"]).item() == approx(0.5, abs=0.02)


def test_a_few_users_do_not_hide_what_all_their_rows_show():
    rows = shop(3000).assign(who=np.arange(3000) % 10)
    with pytest.raises(ValueError, match="contradicts the propensities"):
        bl.Log(rows.assign(propensity=1 / 3), **ROLES, user="who")
    with pytest.raises(ValueError, match="'price' tells which arm"):
        bl.Log(rows.assign(price=rows["action"].map(ord)), **ROLES, user="who")


def test_a_chance_of_being_kept_is_no_weight():
    rows = sampled(shop(3000), 0)
    with pytest.raises(ValueError, match=r"never above 1.*give 1 over that"):
        bl.Log(rows.assign(count=1 / rows["count"]), **ROLES, weight="count")


@pytest.mark.parametrize("keeps_arm", [True, False])
def test_agents_learn_the_past_of_users_too(keeps_arm):
    """The first arm always pays before the last 30% of the time, and the second in that."""
    rows = repeat_users(0, 3000, keeps_arm).sample(frac=1, random_state=0)
    rows["t"] = np.linspace(0, 1, len(rows))
    rows["reward"] = 1 * (rows["action"] == (rows["t"] >= 0.7))
    got = bl.evaluate(bl.Log(rows, **ROLES, user="who", time="t"), bl.Greedy(), train=0.7).iloc[0]
    assert got["snips"] == approx(0, abs=0.001)
    assert got["rows"] == approx(len(rows) * (0.09 if keeps_arm else 0.3), rel=0.15)


@pytest.mark.parametrize("keeps_arm", [True, False])
def test_users_may_be_in_the_rows_that_train_unless_they_keep_their_arm(keeps_arm):
    rows = repeat_users(0, keeps_arm=keeps_arm).sample(frac=1, random_state=0)
    log, first = (bl.Log(own, **ROLES, user="who") for own in (rows, rows[:700]))
    for scored, train in [(log, range(700)), (bl.Log(rows[700:], like=first), first)]:
        if keeps_arm:
            with pytest.raises(ValueError, match="users who keep their arm"):
                bl.evaluate(scored, bl.Greedy(), train=train)
        else:
            assert bl.evaluate(scored, bl.Greedy(), train=train)["rows"].item() == len(rows) - 700


def test_no_user_is_on_both_sides_of_a_split():
    rows = repeat_users(0, users=1000)
    rows = rows.assign(reward=rows["who"], x=rows["who"])
    log = bl.Log(rows, **ROLES, user="who", standardise=False)

    class Stranger(bl.Agent):
        """Plays the second arm to anyone that it has not learnt."""

        def start(self, problem, seed=0):
            self.known = np.zeros(1000)
            return self

        def probabilities(self, arms, mask):
            return np.array([1.0, 0] if self.known[int(arms[0, 0])] else [0, 1.0])

        def learn(self, x, reward):
            self.known[int(reward)] = 1

    got = bl.evaluate(log, {"stranger": Stranger(), "second": [0, 1]}, train=0.5)
    assert got.loc["stranger", "dr"] == got.loc["second", "dr"]
