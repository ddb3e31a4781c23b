"""A table as a `Log`."""

import json
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sample_logs import ROLES, shop, timed

import banditlab as bl

HEAD = "x,action,reward,propensity"
ROWS = ["0.5,b,1,0.25", "1.5,a,0,0.5", "-1,c,1,0.25", "2,a,0,0.5"]


def read(*last, **options):
    Path("log.csv").write_text("\n".join([HEAD, *ROWS, *last]) + "\n")
    return bl.Log("log.csv", **ROLES | options)


def test_what_is_read():
    with warnings.catch_warnings(action="error"):
        log = read(standardise=False)
    assert log.arm_names == ("a", "b", "c")
    assert log.actions.tolist() == [1, 0, 2, 0]
    assert log.rewards.tolist() == [1, 0, 1, 0]
    assert log.propensities.tolist() == [0.25, 0.5, 0.25, 0.5]
    assert log.arms_at(1).tolist() == (1.5 * np.eye(3)).tolist()
    assert read(reward=None, cost="reward").rewards.tolist() == [-1, 0, -1, 0]
    assert read(arms=["d", "c", "b", "a"]).actions.tolist() == [2, 3, 1, 3]
    assert "Context: 1 column -> 2 features (with the intercept): 'x'" in read().summary


@pytest.mark.parametrize(
    "save",
    [
        lambda rows: rows.to_csv("log.csv", sep=";", decimal=",", index=False) or "log.csv",
        lambda rows: rows.to_csv("log.csv.gz") or "log.csv.gz",
        lambda rows: rows.to_parquet("log.parquet") or "log.parquet",
        lambda rows: rows.to_excel("log.xlsx", index=False, startrow=2) or "log.xlsx",
        lambda rows: rows.astype({"action": "category", "reward": bool}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*row numbers")
def test_every_format_gives_the_same_estimates(save):
    rows = shop(400).round(6)
    want, got = (bl.evaluate(bl.Log(source, **ROLES), [1, 0, 0]) for source in (rows, save(rows)))
    pd.testing.assert_frame_equal(got, want)


def test_actions_are_labels_and_never_positions():
    rows = pd.DataFrame({"action": [10, 2, 1, 2], "reward": [0, 1, 1, 0], "propensity": 0.25})
    assert bl.Log(rows, **ROLES).arm_names == ("1", "2", "10")
    rows.astype(float).to_csv("log.csv", index=False)
    assert bl.Log("log.csv", **ROLES, arms=[1, 2, 3, 10]).actions.tolist() == [3, 1, 0, 1]
    assert read("1,NA,0,0.5", arms=["a", "b", "c", "NA"]).actions[-1] == 3
    long = rows.assign(action=["9007199254740993", "9007199254740992"] * 2)
    with pytest.raises(ValueError, match="not among the arms"):
        bl.Log(long, **ROLES, arms=["9007199254740992", "1"])


@pytest.mark.parametrize(
    ("line", "options", "said"),
    [
        ("1,a,0,", {}, "'propensity', line 6: '' is a missing probability"),
        ("1,a,0,0", {}, "line 6: '0' is no chance at all"),
        ("1,a,0,-0.7", {}, "line 6: '-0.7' is below 0"),
        ("1,a,0,25", {}, "line 6: '25' is above 1; if these are percentages"),
        ("1,a,0,0.5%", {"numbers": ["propensity"]}, "line 2 .*'0.25' has no % sign"),
        ("1,a,0,high", {}, "line 6: 'high' is not a number"),
        ("1,a,,0.5", {}, "line 6: '' is a missing reward; pass missing_rewards=0"),
        ("1,a,inf,0.5", {}, "line 6: 'inf' is infinite"),
        ("1,a,2,0.5", {"reward_range": (0, 1)}, "line 6: '2' is outside reward_range, 0 to 1"),
        ("", {"reward": None, "cost": "reward", "reward_range": (0, 1)}, "minus the cost"),
        ("1,,0,0.5", {}, "'action', line 6: '' names no arm"),
        ("1,d,0,0.5", {"arms": ["a", "b", "c"]}, "line 6: 'd' is not among the arms"),
        ("1,a,0", {}, "line 6 has 3 cells"),
        ("", {"propensity": None}, r"needs propensity= \(or 'uniform'"),
        ("", {"propensity": "propensty"}, "did you mean 'propensity'"),
        ("", {"propensity": "reward"}, "both the reward and the propensity"),
        ("", {"cost": "x"}, "not both"),
        ("", {"features": ["x", "reward"]}, "'reward' has another role"),
        ("", {"arms": 3}, "must list the actions' labels"),
        ("", {"arms": ["a", "a"]}, "none twice"),
        ("", {"reward_range": 1}, "two numbers"),
        ("", {"reward_range": (1, 0)}, "above 1"),
        ("", {"missing_rewards": "skip"}, "unless 'drop'"),
        ("", {"available": "x"}, "lists no two arms in a cell"),
        ("", {"available": ["x", "x"]}, "a column for each of the 3 arms"),
        ("0,a,0,0.5", {"weight": "x"}, "line 4 .*'-1' is no weight"),
        (",a,0,0.5", {"user": "x"}, "line 6: '' names no user"),
        ("", {"time_format": "%Y"}, "give time= too"),
        ("", {"like": "log.csv"}, "like must be a Log"),
        ("", {"per_arm": "price_{arm}"}, "no column 'price_a'"),
    ],
)
def test_bad_input_names_the_line_and_the_cause(line, options, said):
    with pytest.raises(ValueError, match=said):
        read(line, **options)


def test_a_missing_reward_is_the_users_choice():
    assert read("1,b,,0.5", missing_rewards=0).rewards.tolist() == [1, 0, 1, 0, 0]
    with pytest.warns(UserWarning, match="line 6: '' is dropped, which inflates"):
        log = read("1,b,,0.5", "1,c,1,0.5", missing_rewards="drop")
    assert log.actions.tolist() == [1, 0, 2, 0, 2]
    with pytest.warns(
        UserWarning, match=r"equivalent of|one row"
    ):  # a policy keeps the file's rows
        got = bl.evaluate(log, np.eye(3)[[0, 0, 0, 0, 1, 2]])
    assert got["ips"].item() == pytest.approx(2 / 5)


def test_uniform_propensities_are_tested_against_the_counts():
    options = ROLES | {"propensity": "uniform", "drop": ["propensity"]}
    assert (bl.Log(shop(900, chances=[1 / 3] * 3), **options).propensities == 1 / 3).all()
    with pytest.raises(ValueError, match=r"the propensities: 'a' was taken \d+ times in 900"):
        bl.Log(shop(900), **options)


def test_a_logger_that_never_explored_is_warned_of():
    with pytest.warns(UserWarning, match="only the direct method"):
        bl.Log(shop(50).assign(propensity=1), **ROLES)


def test_unavailable_arms():
    rows = shop(60, chances=(0.5, 0.5, 0)).assign(on_a=1, on_b=True, on_c=0)
    options = ROLES | {"arms": ["a", "b", "c"], "available": "on_{arm}"}
    log = bl.Log(rows.drop(columns="propensity"), **options | {"propensity": "uniform"})
    assert (log.problem.dim, set(log.propensities)) == (6, {0.5})
    with pytest.raises(ValueError, match="not 0 for an unavailable arm"):
        bl.evaluate(log, [0, 0.5, 0.5])
    rows.loc[7, "action"] = "c"
    with pytest.raises(ValueError, match="row 7: 'c' was taken while it was unavailable"):
        bl.Log(rows, **options)


@pytest.mark.parametrize("spell", [str, lambda time: time, pd.Timestamp.timestamp])
def test_rows_are_put_in_time_order(spell):
    rows = shop(400).assign(new=["a", "b", "b", "b"] * 100)
    times = [*map(spell, pd.date_range("2024-01-31", periods=400, freq="h", tz="UTC"))]
    shuffled = rows.assign(when=times).sample(frac=1, random_state=0)
    log = bl.Log(shuffled, **ROLES, time="when", policies="new")
    want = bl.evaluate(timed(rows, policies="new"))
    pd.testing.assert_frame_equal(bl.evaluate(log), want)


TIMES = pd.date_range("2024-12-29 21:00", periods=60, freq="7h")


@pytest.mark.parametrize(
    "form",
    [
        "%m/%d/%Y %H:%M",
        "%d/%m/%Y %H:%M:%S",
        "%d.%m.%Y, %H:%M",
        "%d-%m-%y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%Y/%m/%d %H:%M",
        "%Y-%m-%d %H:%M:%S.%f UTC",
        "%Y-%m-%dT%H:%M:%SZ",
        "%d %b %Y %H:%M",
        "%d-%b-%y %H:%M",
        "%B %d, %Y %I:%M%p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%Y%m%d%H%M",
    ],
)
def test_times_as_people_spell_them(form):
    texts = [re.sub(r"(?<=[/ ])0(?=\d[/:])|,? 00:00$", "", text) for text in TIMES.strftime(form)]
    assert_in_order(texts)
    assert_in_order(TIMES.strftime(form), time_format=form)


def assert_in_order(times, **options):
    rows = shop(60).assign(when=list(times), reward=range(60)).sample(frac=1, random_state=0)
    rows.to_csv("log.csv", index=False)
    assert bl.Log("log.csv", **ROLES, time="when", **options)._rows.rewards.tolist() == [*range(60)]


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M%z", "%d/%m/%Y %H:%M %z"])
def test_times_in_several_zones(form):
    zones = ["Asia/Tokyo", "America/Lima"] * 30
    utc = TIMES.tz_localize("UTC")
    assert_in_order(t.tz_convert(zone).strftime(form) for t, zone in zip(utc, zones, strict=True))


@pytest.mark.parametrize(
    "days",
    [
        ["01/01/24", "01/12/24", "01/02/25"],
        ["25/03/01", "25/03/31", "25/04/02"],
        ["31122024", "01012025", "02012025"],
    ],
)
def test_other_ambiguous_dates(days):
    shop(3).assign(when=days).to_csv("log.csv", index=False)
    with pytest.raises(ValueError, match="time_format="):
        bl.Log("log.csv", **ROLES, time="when")


def test_columns_in_arrows_types():
    rows = shop(400).assign(flag=[True, False] * 200, day=pd.date_range("2024", periods=400).date)
    rows.to_parquet("log.parquet")
    sources = "log.parquet", pd.read_parquet("log.parquet", dtype_backend="pyarrow")
    logs = (bl.Log(source, **ROLES, features="x", time="day") for source in sources)
    pd.testing.assert_frame_equal(*(bl.evaluate(log, "a") for log in logs))


def test_an_ambiguous_date_is_settled_by_its_format():
    texts = pd.date_range("2024-02-01", periods=60, freq="h").strftime("%d/%m/%Y %H:%M")
    with pytest.raises(ValueError, match=r"day and month cannot be told apart.*time_format="):
        assert_in_order(texts)
    assert_in_order(texts, time_format="%d/%m/%Y %H:%M")


@pytest.mark.parametrize("last", ["01/14/2024", "soon", "", "31/02/2024", "13/01/2024 25:00"])
def test_a_time_that_fits_no_other_is_refused(last):
    with pytest.raises(ValueError, match=f"row 8: '{last}' is not a time"):
        bl.Log(shop(9).assign(when=["13/01/2024"] * 8 + [last]), **ROLES, time="when")


@pytest.mark.parametrize("cell", ["12.5%", "12,5 %", "12.500%"])
def test_percentages(cell):
    rows = shop(4).assign(propensity=["50%", cell, "100%", "7%"])
    rows.to_csv("log.csv", sep=";", index=False)
    for options in ({}, {"numbers": "propensity"}):
        assert bl.Log("log.csv", **ROLES, **options).propensities.tolist() == [0.5, 0.125, 1, 0.07]


@pytest.mark.parametrize(
    "spell",
    [
        "|".join,
        ", ".join,
        ";".join,
        " ".join,
        json.dumps,
        repr,
        lambda arms: str(np.array(arms)),
        lambda arms: "{" + ",".join(arms) + "}",
        list,
    ],
)
@pytest.mark.parametrize("labels", ["abcd", ["1", "2", "10", "30"], ["é", "ü", "中", "和"]])
def test_candidates_in_one_cell(spell, labels):
    a, b, c, d = labels
    offers = [[a, b], [c], [b, a, d], [a, b]]
    rows = pd.DataFrame({"action": [b, c, a, a], "reward": [0, 1, 1, 0], "on": map(spell, offers)})
    rows.to_csv("log.csv", index=False)
    rows.to_json("log.jsonl", orient="records", lines=True)
    for source in (rows, "log.csv", "log.jsonl"):
        log = bl.Log(source, **ROLES | {"propensity": "uniform"}, available="on")
        assert log.arm_names == (a, b, c, d)
        assert log.propensities.tolist() == [1 / 2, 1, 1 / 3, 1 / 2]


def test_candidates_must_be_arms_and_include_the_action():
    rows = shop(3).assign(action=["a b", "c, d", "a b"], on=["a b|c, d", "c, d", "a b|e"])
    assert bl.Log(rows, **ROLES, available="on").arm_names == ("a b", "c, d", "e")
    with pytest.raises(ValueError, match=r"row 2: 'a b\|e' lists 'e', which is not among"):
        bl.Log(rows, **ROLES, available="on", arms=["a b", "c, d"])
    with pytest.raises(ValueError, match="row 1: 'a b' was taken while it was unavailable"):
        bl.Log(rows.assign(action="a b"), **ROLES, available="on")


ITEMS = {"action": ["c", "a", "b"], "price": [3, 5, 7], "size": [1, 0, 2], "name": ["k", "l", "m"]}


def test_arms_features_are_crossed_with_the_context():
    rows = shop(9).assign(x=2.0, z=10.0, fit_a=0.1, fit_b=0.2, fit_c=0.3)
    pd.DataFrame(ITEMS).to_csv("items.csv", index=False)
    options = {"per_arm": "fit_{arm}", "standardise": False}
    log = bl.Log(rows, **ROLES, arm_features="items.csv", drop=["name"], **options)
    assert log.arm_names == ("c", "a", "b")
    assert log.arms_at(0).tolist() == [
        [6, 30, 2, 10, 0.3],
        [10, 50, 0, 0, 0.1],
        [14, 70, 4, 20, 0.2],
    ]
    assert bl.Log(rows, **ROLES, **options).arms_at(0)[1].tolist() == [0, 0, 2, 10, 0, 0, 0.2]


def test_arms_that_describe_themselves_alone_play_as_blocks_do():
    rows, items = shop(3000), pd.DataFrame(np.eye(3)).assign(action=["a", "b", "c"])
    logs = [bl.Log(rows, **ROLES, standardise=False, arm_features=own) for own in (None, items)]
    pd.testing.assert_frame_equal(*(bl.evaluate(log, bl.Greedy()) for log in logs))
    blocks, crossed = (bl.compare(log, bl.Greedy(), seeds=2).runs["reward"] for log in logs)
    assert blocks.tolist() == crossed.tolist()


@pytest.mark.parametrize(
    ("items", "options", "said"),
    [
        (ITEMS | {"action": ["c", "a", "a"]}, {}, "in arm_features, .*row 2: 'a' is there twice"),
        (ITEMS | {"action": ["c", "a", "d"]}, {}, "'b' is not among the arms"),
        (ITEMS, {"arms": ["a", "b", "c", "d"]}, "no row for the arm 'd'"),
        ({"action": ["c", "a", "b"]}, {}, "no column describes the arms"),
        ({"id": ["c", "a", "b"], "price": 1}, {}, "no column 'action'"),
    ],
)
def test_bad_tables_of_arms(items, options, said):
    with pytest.raises(ValueError, match=said):
        read(arm_features=pd.DataFrame(items), **options)


@pytest.mark.filterwarnings("ignore:.*row numbers")
def test_the_real_log_with_its_items(real_data):
    items = real_data / "open_bandit_items_men.csv"
    log = bl.Log(
        real_data / "open_bandit_bts_men.csv.gz",
        action="item_id",
        reward="click",
        propensity="propensity_score",
        time="timestamp",
        arm_features=items,
        per_arm="user-item_affinity_{arm}",
        features=["position"],
    )
    levels = pd.read_csv(items).iloc[:, 3:].nunique().sum()
    assert (len(log), log.problem.n_arms, log.problem.dim) == (10_000, 34, 2 * (levels + 2) + 1)
