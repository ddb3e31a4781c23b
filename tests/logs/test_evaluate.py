"""Frozen policies on logs: the estimators, their intervals, and what is warned of."""

import dataclasses
import math
import warnings
from pathlib import Path

import gymnasium
import mpmath
import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from sample_logs import EXACT, ROLES, column, exact, exact_log, shop, timed

import banditlab as bl
from banditlab._logs.betting import betting_interval
from banditlab._logs.estimators import dm, dr
from banditlab._logs.evidence import Evidence, Units
from banditlab._logs.passes import cross_fitted_forecasts, past_only_forecasts

pytestmark = pytest.mark.filterwarnings("ignore::banditlab._core.remarks.Remark")
cases = pytest.mark.parametrize("case", EXACT, ids=lambda case: case["name"])
CLICKS = bl.Linear(dim=3, n_arms=4, noise="bernoulli", horizon=4000)


@pytest.fixture(scope="module")
def log():
    return timed(shop(6000), reward_range=(0, 1))


@cases
def test_exact_estimates(case):
    want, log = case["fixed_policy"], exact_log(case)
    got = bl.evaluate(log, {"target": column(case, "target")}, oracle=bl.Ridge(1)).loc["target"]
    unbounded = bl.evaluate(exact_log(case, reward_range=None), column(case, "target")).iloc[0]
    for name in ("mean_weight", "max_weight", "ess", "log_mean"):
        assert got[name] == approx(exact(want[name]), rel=1e-13)
    for name, own in {
        "ips": want["ips"],
        "snips": want["snips"],
        "dr": want["past_only"]["dr"],
    }.items():
        assert got[name] == approx(np.clip(exact(own["value"]), *log.reward_range), rel=1e-13)
        assert got[f"{name}_se"] ** 2 == approx(exact(own["squared_standard_error"]), rel=1e-13)
    for name in ("ips", "snips"):
        assert unbounded[name] == approx(exact(want[name]["value"]), rel=1e-13)
    assert got["dm"] == approx(exact(want["past_only"]["dm"]), rel=1e-13)
    ends = got["dr"] + 1.959963984540054 * got["dr_se"] * np.array([-1, 1])
    assert [got["ci_low"], got["ci_high"]] == approx(ends.clip(*log.reward_range))
    assert [got["sure_low"], got["sure_high"]] == approx(want["betting_95_to_1e-12"], abs=1e-11)
    forecasts = past_only_forecasts(log._rows, bl.Ridge(1), log.problem, 0)
    assert forecasts == approx(exact(want["past_only"]["q"]), abs=1e-14)


@cases
def test_exact_cross_fitting(case):
    log = exact_log(case)
    rows = dataclasses.replace(log._rows, users=column(case, "fold").astype(int))
    forecasts = cross_fitted_forecasts(rows, bl.Ridge(1), log.problem, 0)
    assert forecasts == approx(exact(case["fixed_policy"]["cross_fitted"]["q"]), abs=1e-14)


@cases
@pytest.mark.parametrize("fit", ["in_sample", "cross_fitted"])
def test_exact_estimates_from_any_reward_model(case, fit):
    want = case["fixed_policy"][fit]
    q, actions = exact(want["q"]), column(case, "action").astype(int)
    expected, predicted = (column(case, "target") * q).sum(axis=1), q[range(len(q)), actions]
    weights = exact(case["fixed_policy"]["weights"])
    evidence = Evidence(weights, column(case, "reward"), expected, predicted, Units(len(q)))
    assert dm.rule(evidence) == approx(exact(want["dm"]))
    assert dr.rule(evidence).value == approx(exact(want["dr"]["value"]))
    assert dr.rule(evidence).error ** 2 == approx(exact(want["dr"]["squared_standard_error"]))


@pytest.mark.parametrize("spread", [0.1, 4, 60])
def test_the_betting_wealth_is_2_over_alpha_at_both_ends(spread):
    """Against the product as it is written, in arithmetic that cannot overflow."""
    rng = np.random.default_rng(0)
    weights, rewards = np.ones(700), 1.0 * (rng.random(700) < 0.4)
    weights[:3] = np.exp(spread * rng.random(3))
    low, high = betting_interval(weights / 2, rewards, Units(700), (0, 1), 0.1)
    for z, mean in ((weights * rewards / 2, low), (weights * (1 - rewards) / 2, 1 - high)):
        wealths = [mpmath.fprod(1 - 0.5**j + 0.5**j * z / mean) for j in range(1, 17)]
        assert math.isnan(mean) == (spread == 60)  # such weights fit no mean
        assert math.isnan(mean) or float(sum(wealths) / 16) == approx(20, rel=1e-8)


def test_the_real_log(real_data):
    """Open Bandit's men's campaign: the uniform policy, from Thompson sampling's log."""
    log = bl.Log(
        real_data / "open_bandit_bts_men.csv.gz",
        action="item_id",
        reward="click",
        propensity="propensity_score",
        reward_range=(0, 1),
        time="timestamp",
    )
    got = bl.evaluate(log, bl.Uniform()).iloc[0]
    assert (got["rows"], len(log.arm_names), got["log_mean"]) == (10_000, 34, approx(0.0069))
    assert [got["ips"], got["snips"]] == approx([0.00300863, 0.00318942], abs=5e-9)
    assert [1.96 * got["ips_se"], 1.96 * got["snips_se"]] == approx([0.00152, 0.00162], abs=5e-6)
    assert [got["sure_low"], got["sure_high"]] == approx([0.001337, 0.164025], abs=5e-7)
    assert [got["ess"], got["mean_weight"]] == approx([655.710, 0.943314], rel=1e-6)
    assert got["max_weight"] == approx(178.25, abs=0.005)
    with pytest.raises(ValueError, match=r"about 1\.65 rounds"):
        bl.compare(log, bl.Uniform(), seeds=1)


def test_only_the_sure_interval_holds_under_heavy_weights():
    """One arm of two is taken once in 3,000 rows, so most logs of 1,000 never show it."""
    held = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        rare = rng.random(1000) < 1 / 3000
        rows = {"action": 1 * rare, "propensity": np.where(rare, 1 / 3000, 2999 / 3000)}
        rows["reward"] = 1 * (rng.random(1000) < np.where(rare, 0.7, 0.3))
        log = bl.Log(pd.DataFrame(rows), **ROLES, arms=[0, 1], reward_range=(0, 1))
        with pytest.warns(UserWarning, match=r"mean weight|equivalent of"):
            got = bl.evaluate(log, [0.5, 0.5]).iloc[0]
        held.append([got[f"{kind}_low"] <= 0.5 <= got[f"{kind}_high"] for kind in ("sure", "ci")])
    sure, approximate = np.mean(held, axis=0)
    assert sure >= 0.95
    assert approximate < 0.6


def test_the_shipped_study_of_coverage(cli):
    assert cli("reproduce", "logged-coverage", "--quick").returncode == 0
    table = pd.read_csv("runs/logged-coverage-quick/coverage.csv").set_index("logger")
    assert table["export"].unique().tolist() == ["simulated", "timed", "sorted", "users"]
    assert (table["logs"] == 20).all()
    assert not table["refused"].any()
    assert (table["sure_share"] >= 0.95).all()
    assert table.loc["Uniform, w = 1", "dr_share"].min() >= 0.85
    assert table["dr_share"].min() < 0.7


def test_an_agent_learns_the_earlier_rows_and_is_scored_on_the_rest(log):
    policy = bl.Greedy().start(log.problem)
    for row, (arm, reward) in enumerate(zip(log.actions[:1500], log.rewards, strict=False)):
        policy.learn(log.arms_at(row)[arm], reward)
    table = [policy.probabilities(log.arms_at(row)) for row in range(len(log))]
    before = policy.model.coef
    got = bl.evaluate(log, {"agent": bl.Greedy(), "started": policy, "table": table}, train=0.25)
    figures = got.select_dtypes("number").to_numpy()
    assert figures[1:] == approx(figures[[0, 0]])
    assert got["rows"].tolist() == [4500] * 3
    assert got.loc["agent", "ci_low"] < 0.65 < got.loc["agent", "ci_high"] + 0.01
    assert (policy.model.coef == before).all()


def test_only_what_learns_gives_up_rows(log):
    got = bl.evaluate(log, [bl.Greedy(), bl.Uniform(), {"b": [0, 1, 0]}])
    assert got["rows"].tolist() == [3000, 6000, 6000]
    assert got["log_mean"].tolist() == approx(
        [log.rewards[3000:].mean()] + [log.rewards.mean()] * 2
    )


def test_a_schedule_advances_in_training_and_then_stands_still(log):
    got = bl.evaluate(log, [bl.SquareCB(), bl.SquareCB(gamma=math.sqrt(3 * 3001))])
    assert got["ips"].iloc[0] == approx(got["ips"].iloc[1], rel=1e-12)


class Coin(bl.Agent):
    """It has no probabilities, and plays the first arm for good once it has chosen 10 times."""

    learns = False

    def start(self, problem, seed=0):
        self.rng, self.chosen = np.random.default_rng(seed), 0
        return self

    def choose(self, arms, mask):
        self.chosen += 1
        if self.chosen > 10:
            return 0
        return 2 if self.rng.random() < 0.5 else self.pick(1.0 * (np.arange(len(arms)) < 2), mask)

    def learn(self, x, reward):
        pass


@bl.compiled
class CompiledCoin(Coin):
    pass


def test_a_policy_that_only_chooses_is_frozen_but_draws_anew_in_each_row():
    rows = pd.DataFrame({"action": [0, 1, 2] * 400, "reward": [0, 1, 3] * 400, "propensity": 1 / 3})
    got = bl.evaluate(bl.Log(rows, **ROLES), [Coin(), CompiledCoin()])
    assert got["ips"].iloc[0] == got["ips"].iloc[1]
    assert got["dm"].iloc[0] == approx(0.25 * 1 + 0.5 * 3, abs=0.15)


def test_thompsons_draws_differ_from_row_to_row():
    rows = pd.DataFrame({"action": [0, 1] * 2000, "reward": [0, 1] * 2000, "propensity": 0.5})
    log = bl.Log(rows, **ROLES)
    got = [bl.evaluate(log, bl.Thompson(), train=0, seed=seed)["ips"].item() for seed in range(5)]
    assert got == approx([0.5] * 5, abs=0.015)  # the same 16 draws in each would miss by 0.12


def test_differences_are_paired_by_row(log):
    policies = {"a": [1, 0, 0], "nearly a": [0.9, 0, 0.1]}
    got = bl.evaluate(log, policies, baseline="a")
    near = got.loc["nearly a"]
    assert near["difference"] == approx(near["dr"] - got.loc["a", "dr"])
    assert near["difference_low"] < -0.02 < near["difference_high"]
    assert near["ci_high"] > got.loc["a", "ci_low"]  # the two intervals alone could not tell
    assert got["verdict"].tolist() == ["cannot tell", "worse"]
    assert bl.evaluate(log, policies)["difference"].tolist() == approx(got["dr"] - got["log_mean"])


def test_the_logger_itself_has_the_logs_mean_and_no_warning(log):
    with warnings.catch_warnings(action="error"):
        got = bl.evaluate(log, [0.6, 0.3, 0.1]).loc["policy"]
    assert [got["ips"], got["snips"], got["ess"]] == approx([log.rewards.mean()] * 2 + [6000])


def test_any_oracle_is_the_reward_model_and_sees_only_the_past(log):
    class LastReward:
        def start(self, problem, seed=0):
            self.last = 0.0
            return self

        def predict(self, arms):
            return np.full(len(arms), self.last)

        def learn(self, x, y):
            self.last = y

    got = bl.evaluate(log, [1, 0, 0], oracle=LastReward())
    assert got["dm"].item() == approx(log.rewards[:-1].sum() / len(log))


def test_forecasts_are_kept_within_the_rewards_range():
    rows = pd.DataFrame({"x": [1, 100], "action": "a", "reward": [1, 0], "propensity": 0.5})
    options = {"arms": ["a", "b"], "standardise": False, "features": "x"}
    logs = [timed(rows, **options, reward_range=limits) for limits in (None, (0, 1))]
    assert [bl.evaluate(log, [1, 0], oracle=bl.Ridge(1))["dm"].item() for log in logs] == approx(
        [50 / 2, 1 / 2]
    )


def test_a_policys_table_is_matched_by_name(log):
    want = bl.evaluate(log, [0.2, 0.3, 0.5])["dr"].item()
    frame = pd.DataFrame({"c": 0.5, "a": 0.2, "b": 0.3}, range(len(log)))
    frame.to_csv("new.csv", sep=";", decimal=",")
    got = bl.evaluate(log, [frame, Path("new.csv"), {"one row": frame.iloc[0]}])
    assert got["dr"].to_dict() == approx({"policy": want, "new": want, "one row": want})
    chosen = bl.evaluate(log, {"arms": pd.Series(["c"] * len(log)), "shares": [0, 0, 1]})
    assert chosen["dr"].iloc[0] == chosen["dr"].iloc[1]


@pytest.mark.parametrize(
    ("change", "policy", "said"),
    [
        (lambda rows: rows.head(200), [0, 0, 1], r"equivalent of \d\d of the 200 rows"),
        (lambda rows: shop(3000, chances=(0.7, 0.3, 0)), [0, 0, 1], "never agrees with the log"),
        (lambda rows: shop(3000, chances=(0.7, 0.3, 0)), [0.5, 0, 0.5], "'c', which the log never"),
        (lambda rows: shop(3000, chances=(0.7, 0.3, 0)), [0.5, 0, 0.5], "seldom or never took"),
        (lambda rows: rows.assign(propensity=0.9), [1, 0, 0], "not 1: .*propensities are wrong"),
        (lambda rows: rows, lambda log: np.eye(3)[log.actions], "empty sure interval"),
        (lambda rows: rows, lambda log: np.eye(3)[log.actions], "not 1: the propensities are"),
        (lambda rows: rows.assign(reward=0), [1, 0, 0], "shows no spread"),
        (lambda rows: rows.assign(reward=rows["reward"] * (rows.index < 9)), [1, 0, 0], "one row"),
    ],
)
def test_it_warns_when_the_log_cannot_answer(change, policy, said):
    log = bl.Log(change(shop(3000)), **ROLES, arms=["a", "b", "c"], reward_range=(0, 1))
    with pytest.warns(UserWarning, match=f"^new .*{said}"):
        got = bl.evaluate(log, {"new": policy(log) if callable(policy) else policy})
    assert got["verdict"].item() in ("in doubt", "cannot tell")


@pytest.mark.parametrize(
    ("policy", "options", "said"),
    [
        ([0.5, 0.5], {}, r"shape \(6000, 3\).*not \(2,\)"),
        (np.full((5, 3), 1 / 3), {}, r"not \(5, 3\)"),
        ([50, 30, 20], {}, "row 0.*do not add up to 1"),
        ([1.5, -0.5, 0], {}, "not all 0 or more"),
        ([1, 0, np.nan], {}, "no NaN"),
        (pd.DataFrame({"a": [0.5], "b": 0.5}), {}, "no column 'c'"),
        (bl.Ridge(), {}, "an oracle goes inside an agent"),
        (bl.Linear(), {}, "is no policy"),
        (bl.Greedy().start(bl.Problem(2)), {}, "start it with log.problem"),
        (None, {}, "there is no policy"),
        (bl.Greedy(), {"train": 1}, "below 1"),
        (bl.Greedy(), {"train": 0.9999}, "fewer than two rows"),
        (bl.Greedy(), {"level": 95}, "level must be"),
        (bl.Greedy(), {"baseline": "old"}, "unknown baseline"),
        (bl.Greedy(), {"oracle": bl.Greedy()}, "oracle must be"),
    ],
)
def test_bad_policies_are_refused(log, policy, options, said):
    with pytest.raises(ValueError, match=said):
        bl.evaluate(log, policy, **options)


def test_a_simulated_logs_propensities_are_the_agents_own():
    env = bl.Linear(dim=3, n_arms=4, availability=0.7, horizon=200)
    log, policy = bl.Log.simulate(env, bl.SquareCB(), seed=3), bl.SquareCB().start(env.problem, 3)
    arms, info = env.reset(seed=3)
    for row, arm in enumerate(log.actions):
        assert (log.arms_at(row) == arms).all()
        assert log.propensities[row] == approx(policy.probabilities(arms, info["action_mask"])[arm])
        policy.choose(arms, info["action_mask"])
        policy.learn(arms[arm], log.rewards[row])
        arms, reward, _, _, info = env.step(arm)
        assert reward == approx(log.rewards[row])
    stepped = bl.Log.simulate(gymnasium.Wrapper(env), bl.SquareCB(), seed=3)
    assert (stepped.actions == log.actions).all()
    assert (
        bl.evaluate(stepped, "uniform")["truth"].item()
        == bl.evaluate(log, "uniform")["truth"].item()
    )


@pytest.mark.parametrize(
    "env",
    [CLICKS, bl.Table(shop(4000)[["x", "action"]], target="action")],
    ids=["linear", "table"],
)
def test_estimates_find_the_truth_of_a_simulated_log(env):
    log = bl.Log.simulate(env, bl.EpsilonGreedy(epsilon=0.5))
    got = bl.evaluate(log, [bl.Greedy(), bl.Uniform()], level=0.999)
    assert (got["ci_high"] - got["ci_low"] < 0.15).all()
    for kind in ("ci", "sure"):
        assert got["truth"].between(got[f"{kind}_low"], got[f"{kind}_high"]).all()


def test_a_guard_logs_its_own_probabilities():
    log = bl.Log.simulate(CLICKS, bl.Guarded(bl.Uniform()), horizon=20)
    assert log.propensities[0] == 0.25


def test_a_logger_that_never_explores_is_warned_of():
    for agent in (Coin(), bl.Greedy()):
        with pytest.warns(UserWarning, match="probability of 1"):
            bl.Log.simulate(CLICKS, agent, horizon=50)


FLAGS = ("--action", "action", "--reward", "reward", "--propensity", "propensity")


def test_the_command_writes_a_table_and_a_figure(cli):
    rows = shop(2000).assign(**{"=new_a": 0.2, "=new_b": 0.8, "=new_c": 0.0, "$old$": "a"})
    rows.loc[rows["reward"] == 0, "reward"] = None
    rows.to_csv("log.csv", index=False)
    policies = "--policy", "=new_{arm}", "--policy", "$old$", "--agent", "greedy"
    more = "--reward-range", 0, 1, "--missing-rewards", 0, "--baseline", "$old$", "--out", "a"
    finished = cli("evaluate", "log.csv", *FLAGS, *policies, *more)
    assert finished.returncode == 0, finished.stderr
    assert "Against $old$" in finished.stdout
    assert [line.split()[0] for line in finished.stdout.splitlines()[3:6]] == [
        "=new",
        "$old$",
        "Greedy()",
    ]
    table = pd.read_csv("a/estimates.csv")
    assert table["policy"].tolist() == ["'=new", "$old$", "Greedy()"]
    assert table["ips"][1] == approx((rows["reward"][rows["action"] == "a"]).sum() / 0.6 / 2000)
    assert Path("a/estimates.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("flags", "said"),
    [(FLAGS, "nothing to score"), ((*FLAGS[:4], "--agent", "greedy"), "needs propensity=")],
)
def test_the_command_refuses_in_one_line_and_writes_nothing(cli, flags, said):
    shop(50).to_csv("log.csv", index=False)
    finished = cli("evaluate", "log.csv", *flags)
    assert (finished.returncode, finished.stderr.count("\n")) == (2, 1)
    assert said in finished.stderr
    assert not Path("runs").exists()


@pytest.mark.parametrize("oracle", [None, bl.BayesianRidge(), bl.Logistic()], ids=repr)
def test_the_reward_model_does_not_shrink_rare_clicks_to_0_or_to_a_half(oracle):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(4000, 10))).assign(
        action=rng.integers(10, size=4000), reward=1 * (rng.random(4000) < 0.018), propensity=0.1
    )
    for features in (None, range(10)):
        scores = bl.evaluate(bl.Log(rows, **ROLES, features=features), bl.Uniform(), oracle=oracle)
        assert scores["dm"].item() == approx(rows["reward"].mean(), rel=0.35)
