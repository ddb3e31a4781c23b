"""Logs that invite a wrong verdict give the right one, or an error that names the cause.

The files are made up, and the expected figures are the means that they were drawn with.
"""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

import banditlab as bl

pytestmark = pytest.mark.filterwarnings("ignore::banditlab._core.remarks.Remark")
FILES = Path(__file__).parent / "files"
CLICKS = {"action": "item", "reward": "click", "propensity": "p", "reward_range": (0, 1)}
FLAGS = "--action", "item", "--reward", "click", "--propensity", "p", "--out", "a"


def read(name, **options):
    return bl.Log(FILES / name if isinstance(name, str) else name, **CLICKS | options)


def scored(name, policy, **options):
    return bl.evaluate(read(name, **options), {"x": policy}).loc["x"]


@pytest.mark.parametrize(
    ("name", "policy", "options", "truth", "verdict"),
    [
        ("log_sorted_by_arm.csv", [0, 1], {}, 0.28, "better"),
        ("log_clicks_first.csv", [0, 1], {}, 0.28, "better"),
        ("log_item_price.csv", [0, 0, 1], {"drop": "price"}, 0.40, "better"),
        ("log_item_price.csv", [0, 0, 1], {"features": "age"}, 0.40, "better"),
        ("log_outcome_column.csv", [1, 0, 0], {}, 0.20, "worse"),
        ("log_repeat_users.csv", [0, 1], {"user": "user_id"}, 0.25, "cannot tell"),
        ("log_weight_column.csv", [0, 0, 1], {"weight": "weight"}, 0.036, "better"),
        ("log_candidates.csv", bl.Uniform(), {"available": "candidates"}, 0.25, "cannot tell"),
    ],
)
def test_the_right_verdict(name, policy, options, truth, verdict):
    got = scored(name, policy, **options)
    assert got["dr"] == approx(truth, rel=0.06)
    assert got["ci_low"] < truth < got["ci_high"]
    assert got["sure_low"] < truth < got["sure_high"]
    assert got["verdict"] == verdict


@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("log_item_price.csv", {}, r"'price' tells which arm was taken.*drop=\['price'\]"),
        ("log_outcome_column.csv", {"features": "seconds_on_page"}, "'seconds_on_page' settles"),
        ("log_constant_propensity.csv", {}, "the propensities: 'shoe' was taken 2,362 times"),
        ("log_repeat_users.csv", {}, "pass user='user_id'"),
        ("log_repeat_users.csv", {"features": []}, "pass user='user_id'"),
        ("log_weight_column.csv", {}, "pass weight='weight'"),
        ("log_weight_column.csv", {"features": "age"}, "pass weight='weight'"),
        ("log_row_per_candidate.csv", {"drop": "request"}, "'shown' settles the reward"),
        ("log_row_per_candidate.csv", {"drop": "shown"}, "'request' has a row for every arm"),
        ("log_case_twins.csv", {"policies": "new"}, "both 'shoe' and 'Shoe'"),
        ("log_timestamp.csv", {}, "time='timestamp'"),
        ("log_json_cell.csv", {}, "'ctx', line 2 .* a record"),
    ],
)
def test_an_error_that_names_the_cause(name, options, said):
    with pytest.raises(ValueError, match=said):
        read(name, **options)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("log.jsonl", {}),
        ("log_percent.csv", {}),
        ("log_yes_no.csv", {}),
        ("log_yes_no.csv", {"numbers": "click", "missing_rewards": 0}),
        ("log_time_excel.csv", {"time": "timestamp"}),
        ("log_time_utc_suffix.csv", {"time": "timestamp"}),
    ],
)
def test_one_log_in_other_spellings(name, options):
    rows = pd.read_json(FILES / "log.jsonl", lines=True)
    with warnings.catch_warnings(action="error"):
        got = scored(name, "shoe", **options)
    assert got["ips"] == approx((rows["click"] * (rows["item"] == "shoe") / 0.5).mean())


def test_thousands():
    options = {"reward": "revenue", "propensity": "uniform", "reward_range": None}
    with pytest.raises(ValueError, match="pass decimal="):
        read("log_thousands.csv", **options)
    assert set(read("log_thousands.csv", decimal=",", **options).rewards) == {
        0,
        800,
        950,
        1050,
        1200,
    }


def test_replay_does_not_meet_the_clicks_first():
    log = read("log_clicks_first.csv")
    runs = bl.compare(log, bl.Uniform(), horizon=200, seeds=3).runs
    assert runs["reward"].tolist() == approx([200 * log.rewards.mean()] * 3, abs=18)


def test_an_outcome_is_hidden_from_agents_and_from_functions():
    with pytest.warns(UserWarning, match="'seconds_on_page' follows the reward"):
        log = read("log_outcome_column.csv")
    assert log.problem.dim == 3 * 2
    with pytest.raises(ValueError, match=r"the columns it is given are 'age'$"):
        bl.evaluate(log, lambda rows: np.where(rows["seconds_on_page"] > 0, "cap", "hat"))


@pytest.mark.parametrize("options", [{}, {"user": "slate"}])
def test_one_arm_cannot_fill_a_slate(options):
    with pytest.warns(UserWarning, match="each estimate is for one slot"):
        log = read("log_slates.csv", **options)
    ranking = {"ranked": lambda rows: rows["position"].map({1: "e", 2: "d", 3: "c"})}
    with pytest.warns(UserWarning, match="^e gives the arm 'e' 3 slots"):
        got = bl.evaluate(log, ["e", ranking])
    assert got["verdict"].tolist() == ["in doubt", "better"]


@pytest.mark.parametrize("features", [None, ["age", "region"]])
def test_rare_clicks(features):
    log = read("log_rare_clicks.csv", features=features)
    assert bl.evaluate(log, bl.Uniform(), oracle=bl.Logistic())["dm"].item() == approx(
        0.018, rel=0.1
    )


def by_age(rows):
    return pd.Series(np.where(rows["age"] >= 44, "shoe", "hat"), rows.index)


def ips(rows, arms):
    return (rows["click"] * (rows["item"] == arms) / rows["p"]).mean()


def test_a_policy_meets_its_own_rows():
    rows = pd.read_csv(FILES / "log_policy_index.csv")
    later, want = rows.sort_values("t"), ips(rows, by_age(rows))
    assert want == approx(0.474)
    with pytest.warns(UserWarning, match="matched to the log's by their index"):
        assert scored(later, by_age(rows))["ips"] == approx(want)
    for source in ("log_policy_index.csv", rows, later):
        for policy in (by_age(later), pd.get_dummies(by_age(later)), by_age):
            assert scored(source, policy, time="t")["ips"] == approx(want)
    log = read("log_policy_index.csv", time="t", standardise=False)
    ages = np.array([log.arms_at(row)[0, 0] for row in range(len(log))])
    assert ages.tolist() == rows["age"].tolist()
    assert log.rewards.tolist() == rows["click"].tolist()
    assert bl.evaluate(log, np.column_stack([ages < 44, ages >= 44]))["ips"].item() == approx(want)


def trained_on(log, policy):
    for row, (arm, reward) in enumerate(zip(log.actions, log.rewards, strict=True)):
        policy.learn(log.arms_at(row)[arm], reward)
    return policy


class Plain:
    """No `Agent`, and known only by its model."""

    def __init__(self, problem):
        self.model = bl.Ridge().start(problem)
        self.learn = self.model.learn

    def choose(self, arms):
        return int(self.model.predict(arms).argmax())


@pytest.mark.parametrize("start", [bl.Greedy().start, Plain])
def test_a_policy_of_one_log_needs_the_other_read_like_it(start):
    january = read("log_january.csv")
    policy = trained_on(january, start(january.problem))
    with pytest.raises(ValueError, match=r"started for another log; read this one with like="):
        scored("log_february.csv", policy)
    february = bl.Log(FILES / "log_february.csv", like=january)
    assert bl.evaluate(february, {"x": policy})["ips"].item() == approx(0.494)
    assert scored("log_january.csv", policy)["rows"] == 2000  # the same log, read again


def test_agents_may_learn_another_log():
    january = read("log_january.csv")
    got = bl.evaluate(read("log_february.csv", like=january), bl.Greedy(), train=january).iloc[0]
    assert (got["ips"], got["rows"]) == (approx(0.494), 2000)
    with pytest.raises(ValueError, match="like="):
        bl.evaluate(read("log_february.csv"), bl.Greedy(), train=january)


def test_like_keeps_the_scales_the_levels_and_the_arms():
    first = pd.DataFrame({"age": [10, 30], "os": ["x", "y"], "item": ["a", "b"], "click": [0, 1]})
    second = pd.DataFrame({"item": "b", "OS": ["y", "z", "y"], "click": 1, "age": [50, None, 20]})
    first = read(first.assign(p=0.5, fit_a=[0, 4], fit_b=[4, 0]), per_arm="fit_{arm}")
    second = second.assign(p=0.5, fit_a=8, fit_b=2, more=[1, 2, 4])
    with pytest.warns(UserWarning, match="row 1: 'z' is not in the log given as like="):
        log = bl.Log(second, like=first)
    assert log.arm_names == ("a", "b")
    assert [log.arms_at(row)[0].tolist() for row in range(2)] == [
        [3, 0, 1, 1, 0, 0, 0, 0, 3],
        [0, 0, 0, 1, 0, 0, 0, 0, 3],
    ]
    for rows, options, said in [
        (second.drop(columns="age"), {}, "has the feature 'age', and this one has not"),
        (second.assign(item="c"), {}, "'c' is not among the arms"),
        (second, {"arms": ["b", "a"]}, "arms= differs"),
        (second, {"standardise": False}, "standardise= differs"),
    ]:
        with pytest.raises(ValueError, match=said):
            bl.Log(rows, like=first, **options)


JANUARY = FILES / "log_january.csv"


@pytest.mark.parametrize(
    ("name", "flags", "chances"),
    [
        ("repeat_users", ["--user", "user_id", "--policy-arm", "b"], "item == 'b'"),
        (
            "weight_column",
            ["--weight", "weight", "--policy-shares", "hat=.5, cap=.5"],
            "(item != 'shoe') / 2",
        ),
        ("candidates", ["--available", "candidates", "--agent", "uniform"], "p"),
        (
            "february",
            ["--train-on", JANUARY, "--agent", "greedy"],
            "(item == 'shoe') == (device == 'phone')",
        ),
        ("february", ["--like", JANUARY, "--policy-arm", "hat"], "item == 'hat'"),
        (
            "policy_index",
            ["--load", "mine.py", "--policy-function", "by_age"],
            "(item == 'shoe') == (age >= 44)",
        ),
        (
            "time_excel",
            ["--time", "timestamp", "--time-format", "%m/%d/%Y %H:%M", "--policy-arm", "hat"],
            "item == 'hat'",
        ),
    ],
)
def test_each_has_a_flag(cli, name, flags, chances):
    Path("mine.py").write_text(
        "def by_age(rows):\n    return (rows['age'] >= 44).map({True: 'shoe', False: 'hat'})\n"
    )
    finished = cli("evaluate", FILES / f"log_{name}.csv", *FLAGS, *flags)
    assert finished.returncode == 0, finished.stderr
    rows = pd.read_csv(FILES / f"log_{name}.csv")
    want = np.average(rows.eval(chances) * rows["click"] / rows["p"], weights=rows.get("weight"))
    assert pd.read_csv("a/estimates.csv")["ips"].item() == approx(want, abs=1e-4)


def test_the_real_log_raises_no_alarm_in_any_order_and_is_refused_with_its_items(real_data):
    rows = pd.read_csv(real_data / "open_bandit_bts_men.csv.gz", index_col=0)
    roles = {"action": "item_id", "reward": "click", "propensity": "propensity_score"}
    for role in ({"time": "timestamp"}, {"drop": "timestamp"}):
        own, by_item = (bl.Log(one, **roles, **role) for one in (rows, rows.sort_values("item_id")))
        pd.testing.assert_frame_equal(*(bl.evaluate(log, bl.Uniform()) for log in (own, by_item)))
    joined = rows.merge(pd.read_csv(real_data / "open_bandit_items_men.csv", index_col=0))
    with pytest.raises(ValueError, match=r"drop=\[('item_feature_\d'(, )?){4}\]"):
        bl.Log(joined, **roles, time="timestamp")
