"""The order of a log's rows changes nothing, and its check refuses only what it should."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013
from sample_logs import ROLES, shop, timed

import banditlab as bl
from banditlab._logs.exports import SHAPES, exported
from banditlab._logs.reading.balance import Balance
from banditlab._logs.reading.order import ranked

pytestmark = pytest.mark.filterwarnings("ignore::banditlab._core.remarks.Remark")
OPTIONS = {
    "features": ["x", "device"],
    "time": "day",
    "user": "who",
    "weight": "count",
    "per_arm": "fit_{arm}",
    "available": "on",
}


def untidy(seed):
    """Few distinct values, so that many rows are alike in all that the log reads."""
    rng, rows = np.random.default_rng(seed), shop(900, seed, chances=[1 / 3] * 3)
    has_two = rng.random(900) < 0.3
    rows.loc[has_two, "action"], rows.loc[has_two, "propensity"] = (
        rng.choice(["a", "b"], has_two.sum()),
        0.5,
    )
    return rows.assign(
        x=rows["x"].round().where(rng.random(900) < 0.95) / 3,
        device=rng.choice(["phone", "laptop"], 900),
        day=rng.integers(3, size=900),
        who=rng.integers(700, size=900),
        count=rng.choice([1, 1.5], 900),
        **{f"fit_{arm}": rng.integers(2, size=900) / 7 for arm in "abc"},
        on=np.where(has_two, "a|b", "a|b|c"),
    )


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.integers(0, 99),
    st.sets(st.sampled_from(sorted(OPTIONS))),
    st.sampled_from(["action", "reward", "x", "device", "who", None]),
)
def test_the_order_of_rows_changes_nothing(seed, roles, key):
    rows = untidy(seed)
    chosen = pd.Series(np.random.default_rng(seed).choice(list("ab"), len(rows)))
    drop = [OPTIONS[role] for role in {"time", "user", "available"} - roles]

    def figures(rows):
        log = bl.Log(rows, **ROLES, drop=drop, **{role: OPTIONS[role] for role in roles})
        policies = {"table": chosen[rows.index], "thompson": bl.Thompson(), "b": "b"}
        return (
            bl.evaluate(log, policies, baseline="table"),
            bl.evaluate(log, policies, train=rows.index.to_series() % 3 == 0),
            bl.compare(log, [bl.Thompson(), bl.LinUCB()], seeds=2, horizon=15, trace=True).trace,
        )

    moved = rows.sort_values(key) if key else rows.sample(frac=1, random_state=seed)
    for got, want in zip(figures(moved), figures(rows), strict=True):
        pd.testing.assert_frame_equal(got, want, check_exact=True)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([1, 2, 40, 3000, 10**6]), min_size=1, max_size=25))
def test_rows_are_ranked_as_tuples_are(sizes):
    rng = np.random.default_rng(0)
    keys = [np.tile(rng.integers(size, size=1500), 2) * rng.choice([1, -0.5]) for size in sizes]
    rows = list(zip(*keys, strict=True))
    places = {row: at for at, row in enumerate(sorted(set(rows)))}
    assert ranked(keys, 3000).tolist() == [places[row] for row in rows]


def test_rows_that_are_alike_do_not_come_together():
    log = bl.Log(shop(9000).drop(columns="x").sort_values(["reward", "action"]), **ROLES)
    rewards = bl.compare(log, bl.Uniform(), seeds=1, trace=True).trace["reward"]
    assert abs(rewards.autocorr()) < 0.1


def test_the_reward_model_sees_only_declared_features():
    rows = shop(6000)
    bare, plain, told = (
        bl.evaluate(bl.Log(rows, **ROLES, **options), "b")
        for options in ({"drop": "x"}, {}, {"features": "x"})
    )
    pd.testing.assert_frame_equal(plain, bare, check_exact=True)
    assert told["dr_se"].item() < 0.95 * plain["dr_se"].item()


def test_a_reward_model_never_sees_its_row_nor_its_user():
    class Memory:
        """Predicts 1 for a context that it has seen."""

        def start(self, problem, seed=0):
            self.seen = set()
            return self

        def predict(self, arms):
            return np.full(len(arms), float(arms[0].sum() in self.seen))

        def learn(self, x, y):
            self.seen.add(x.sum())

    rows, options = shop(300), {"features": "x", "standardise": False}
    again = pd.concat([rows, rows]).rename_axis("who").reset_index()
    for log in (
        bl.Log(rows, **ROLES, **options),
        bl.Log(again, **ROLES, user="who", **options),
        timed(again, user="who", **options),
    ):
        assert bl.evaluate(log, "a", oracle=Memory())["dm"].item() == 0


def test_a_declared_feature_that_came_afterwards_gives_no_verdict():
    rows = shop(1500, chances=[1 / 3] * 3)
    rows["stay"] = rows["reward"] + np.random.default_rng(1).normal(0, 0.3, len(rows))
    with pytest.warns(UserWarning, match="contradict each other.*features="):
        got = bl.evaluate(bl.Log(rows, **ROLES, features="stay"), "c")
    assert got["verdict"].item() in ("in doubt", "cannot tell")


def test_the_e_values_have_a_mean_of_at_most_1():
    """Over every way in which an adaptive logger can take two arms in eight rows."""
    groups, totals = np.array([0, 0, 1, 0, 1, 1, 0, 1]), np.zeros(2)
    for number in range(2**8):
        actions = (number >> np.arange(8)) & 1
        second = np.r_[0.5, np.where(actions[:-1], 0.9, 0.03)]
        propensities = np.where(actions, second, 1 - second)
        balance = Balance(actions, propensities, np.ones((1, 2), np.bool_))
        logs = [balance.in_groups(groups), balance.of_repeats(groups).evidence]
        totals += propensities.prod() * np.exp(logs)
    assert (totals <= 1).all()
    assert (totals > 0.9).all()


def after(rows, rng):
    return (rows["action"] == "b") + rng.normal(0, 2, len(rows))


@pytest.mark.parametrize(
    ("column", "options", "said"),
    [
        (lambda rows, rng: rows["action"].str.upper(), {}, r"drop=\['z'\] for what describes"),
        (after, {}, "'z' tells which arm"),
        (after, {"features": ["x", "z"]}, "'z' tells which arm"),
        (lambda rows, rng: rows["x"].where(rows["action"] != "c"), {}, "'z' tells which arm"),
        (lambda rows, rng: rows["action"].rank(method="first"), {}, "'z' tells which arm"),
        (lambda rows, rng: rows["action"].rank(method="first"), {"time": "z"}, "order of time"),
        (lambda rows, rng: rows["action"].rank(method="first") // 2 * 7919 % 1511, {}, "user='z'"),
    ],
    ids=["name", "noisy", "declared", "gaps", "sorted", "in turns", "users of two rows"],
)
def test_a_column_that_tells_the_arm_is_refused(column, options, said):
    rows = shop(3000)
    with pytest.raises(ValueError, match=said):
        bl.Log(rows.assign(z=column(rows, np.random.default_rng(1))), **ROLES, **options)


def test_propensities_that_ignore_what_the_logger_chose_by_are_refused():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    second = np.where(x > 0, 0.7, 0.3)
    taken = rng.random(3000) < second
    rows = pd.DataFrame({"x": x, "action": 1 * taken, "reward": x + rng.normal(size=3000)})
    assert len(bl.Log(rows.assign(propensity=np.where(taken, second, 1 - second)), **ROLES)) == 3000
    with pytest.raises(ValueError, match=r"'x' tells which arm.*give the real propensities"):
        bl.Log(rows.assign(propensity=0.5), **ROLES)


def test_rounded_propensities_raise_no_alarm_however_long_the_log():
    rows = shop(1_000_000, chances=[1 / 3] * 3).drop(columns="x")
    assert len(bl.Log(rows.assign(propensity=0.33), **ROLES)) == len(rows)


def test_a_context_that_settles_the_reward_need_only_be_declared():
    rows = shop(2000).assign(is_bot=[0, 0, 1, 0] * 500)
    rows["reward"] *= 1 - rows["is_bot"]
    with pytest.raises(ValueError, match=r"'is_bot' settles the reward in 500 rows.*features="):
        bl.Log(rows, **ROLES)
    assert bl.Log(rows, **ROLES, features=["x", "is_bot"]).problem.dim == 9


@pytest.mark.parametrize("logger", ["Uniform", "EpsilonGreedy(epsilon=0.01)", "LinMED"])
def test_honest_logs_pass_in_every_shape(logger):
    env = bl.Linear(dim=3, n_arms=5, fixed_arms=True, noise="bernoulli", availability=0.8)
    for seed in range(8):
        log = bl.Log.simulate(env, logger, seed=seed, horizon=1000)
        assert all(len(exported(log, shape, seed)) >= 1000 for shape in SHAPES)


def test_the_logger_is_no_better_or_worse_than_itself():
    """At this level, the reward model's noise would give a verdict on most logs."""
    for seed in range(5):
        log = bl.Log(shop(600, seed, chances=[1 / 3] * 3).round(4), **ROLES, features="x")
        assert bl.evaluate(log, bl.Uniform(), level=0.1)["verdict"].item() == "cannot tell"


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([None, "other"]))
def test_estimates_stay_within_the_range_of_rewards(seed, baseline):
    rows = shop(12, seed).assign(reward=lambda rows: 3 + 2 * rows["reward"])
    log = bl.Log(rows, **ROLES, arms=list("abc"), reward_range=(3, 5), footer=0)
    got = bl.evaluate(log, {"rare": "c", "other": "b"}, baseline=baseline)
    values = got[["ips", "snips", "dm", "dr", "ci_low", "ci_high", "sure_low", "sure_high"]]
    assert not ((values < 3) | (values > 5)).any(axis=None)
    base = got["log_mean"] if baseline is None else got.loc["other", "dr"]
    assert got["difference"].tolist() == approx((got["dr"] - base).tolist())
    assert (got[["difference_low", "difference_high"]].abs() <= 2).all(axis=None)
