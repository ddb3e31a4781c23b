"""The ways to give a policy, and the rows that score it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from sample_logs import ROLES, shop, timed

import banditlab as bl

pytestmark = pytest.mark.filterwarnings("ignore::banditlab._core.remarks.Remark")
ROWS = shop(1000)
CHOSEN = pd.Series(np.where(ROWS["x"] > 0, "b", "a"))


def ips(rows, arms):
    return (rows["reward"] * (rows["action"] == arms) / rows["propensity"]).mean()


def scores(source, policies, **options):
    return bl.evaluate(bl.Log(source, **ROLES), policies, **options)["ips"].to_dict()


def test_labels_and_shares():
    a, b = ips(ROWS, "a"), ips(ROWS, "b")
    assert scores(ROWS, ["a", "b"]) == approx({"a": a, "b": b})
    assert scores(ROWS, {"b": 0.75, "a": 0.25}) == approx({"policy": (a + 3 * b) / 4})
    assert scores(ROWS, {"a": "b", "new": {"a": 1}}) == approx({"a": b, "new": a})
    numbered = ROWS.assign(action=ROWS["action"].map({"a": 2, "b": 1, "c": 3}))
    assert scores(numbered, 2) == approx({"2": a})
    assert scores(numbered, {1: 1, 2: 2}) == approx({"1": b, "2": a})
    assert scores(numbered, {1: 1.0, 2: 0.0}) == approx({"policy": b})
    assert scores(numbered, {"old": 2, "new": {1: 1}}) == approx({"old": a, "new": b})


@pytest.mark.parametrize(
    "answer",
    [
        lambda rows: np.where(rows["x"] > 0, "b", "a"),
        lambda rows: ["b" if x > 0 else "a" for x in rows["x"]],
        lambda rows: (rows["x"] > 0).map({True: "b", False: "a"}).sort_values(),
        lambda rows: np.column_stack([rows["x"] <= 0, rows["x"] > 0, 0 * rows["x"]]),
        lambda rows: pd.DataFrame({"c": 0, "b": 1 * (rows["x"] > 0), "a": 1 * (rows["x"] <= 0)}),
    ],
)
def test_a_function_of_the_columns(answer):
    (moved := ROWS.sample(frac=1, random_state=0)).to_csv("log.csv", index=False)
    for source in (moved, "log.csv"):
        assert scores(source, {"f": answer}) == approx({"f": ips(ROWS, CHOSEN)})


def test_a_function_is_given_typed_columns_of_its_own():
    rows = ROWS.head(3).assign(n=[1, 2, 4], zip=["01", "02", "01"], gone=0, new=[True, False, True])
    rows = rows.assign(t="2024-01-31 23:00-08:00", on="107,115", action=[107, 115, 107])
    rows.to_csv("log.csv", index=False)
    log, seen = bl.Log("log.csv", **ROLES, text="zip", time="t", drop="gone", available="on"), []

    def spoil(frame):
        seen.append(frame.copy())
        frame.loc[:, "x"] = 0.0
        return 107

    bl.evaluate(log, {"first": spoil, "second": spoil})
    pd.testing.assert_frame_equal(seen[1], rows[["x", "n", "zip", "new", "t", "on"]])


def test_an_index_finds_the_rows_of_a_filtered_or_saved_frame():
    some = ROWS[ROWS["x"] > -1].sample(frac=1, random_state=0)
    some.to_csv("log.csv")
    CHOSEN.sample(frac=1, random_state=1).to_csv("new.csv")
    want = approx(ips(some, CHOSEN[some.index]))
    assert scores(some, CHOSEN)["policy"] == want
    assert scores(some, Path("new.csv"))["new"] == want
    CHOSEN.to_csv("new.csv")
    assert scores(some, Path("new.csv"))["new"] == want
    assert scores("log.csv", CHOSEN[some.index])["policy"] == want
    joined = ROWS.set_axis(ROWS.index % 500)
    assert scores(joined, CHOSEN.set_axis(joined.index))["policy"] == approx(ips(ROWS, CHOSEN))


@pytest.mark.parametrize(
    ("source", "policy", "said"),
    [
        (ROWS[ROWS["x"] > 0], CHOSEN[ROWS["x"] > 0].reset_index(drop=True), "index does not say"),
        (ROWS.set_axis(ROWS.index % 500), CHOSEN, "index does not say"),
        (ROWS, CHOSEN.rename_axis("t"), "index is named 't'"),
        ("shuffled.csv", CHOSEN, "index does not say"),
        (ROWS[::-1], lambda rows: pd.Series(np.where(rows["x"] > 0, "b", "a")), "does not say"),
        (ROWS, lambda rows: rows["action"], "KeyError.*given are 'x'"),
        (ROWS, "d", "the log's arms are 'a', 'b', 'c'"),
        (ROWS, {"a": 0.5, "d": 0.5}, "'d' is not among the arms"),
        (ROWS, {"a": 0.5, "b": 0.4}, "do not add up to 1"),
        (ROWS.replace("a", "greedy"), "greedy", "both an arm and an agent"),
        (ROWS.replace({"a": "1", "b": "2", "c": "3"}), np.ones(1000, int), "give a pandas Series"),
    ],
)
def test_what_is_ambiguous_is_refused(source, policy, said):
    ROWS.sample(frac=1, random_state=0).to_csv("shuffled.csv")
    with pytest.raises(ValueError, match=said):
        scores(source, policy)


@pytest.mark.parametrize(
    "ids", [ROWS.index * 7, ROWS.index.map("r{}".format)], ids=["whole", "text"]
)
@pytest.mark.parametrize("options", [{"drop": "request"}, {"features": "x"}])
def test_an_id_in_both_tables_finds_the_rows(ids, options):
    ROWS.assign(request=ids).to_csv("log.csv", index=False)
    for source in (ROWS.assign(request=ids), "log.csv"):
        log = bl.Log(source, **ROLES, **options)
        for table in (CHOSEN.to_frame("arm"), pd.get_dummies(CHOSEN).assign(c=0)):
            moved = table.assign(Request=ids).sample(frac=1, random_state=0, ignore_index=True)
            moved.to_csv("new.csv", index=False)
            got = bl.evaluate(log, [moved, Path("new.csv")])["ips"]
            assert got.tolist() == approx([ips(ROWS, CHOSEN)] * 2)
            with pytest.raises(ValueError, match="column 'Request' lacks the log's"):
                bl.evaluate(log, moved[1:])


@pytest.mark.parametrize(("options", "rows"), [({}, 500), ({}, 1000), ({"drop": "x"}, 1000)])
def test_agents_are_not_scored_on_a_log_that_holds_their_lessons(options, rows):
    first = bl.Log(ROWS[:rows], **ROLES, **options)
    with pytest.raises(ValueError, match="train has rows of the log that is scored"):
        bl.evaluate(bl.Log(ROWS, like=first), bl.Greedy(), train=first)


def test_a_table_may_leave_out_the_rows_that_were_dropped():
    rows = ROWS.assign(reward=ROWS["reward"].where(ROWS.index % 7 > 0))
    log, known = bl.Log(rows, **ROLES, missing_rewards="drop"), rows.dropna()
    tables = [CHOSEN, CHOSEN[known.index], CHOSEN.to_numpy(), CHOSEN[known.index].to_numpy()]
    got = bl.evaluate(log, dict(enumerate(tables)))["ips"]
    assert got.tolist() == approx([ips(known, CHOSEN[known.index])] * 4)


def test_a_policy_is_not_scored_on_the_rows_that_it_was_fitted_on():
    want = approx({"policy": ips(ROWS[700:], CHOSEN[700:])})
    for rows in (range(700), ROWS.index < 700, (ROWS.index.to_series() < 700)[::-1]):
        assert scores(ROWS, CHOSEN, train=rows) == want
    assert bl.evaluate(timed(ROWS), CHOSEN, train=0.7)["ips"].to_dict() == want
    by_day = bl.Log(ROWS.assign(day=ROWS.index // 100), **ROLES, time="day")
    assert bl.evaluate(by_day, CHOSEN, train=0.65)["ips"].to_dict() == want
    backwards = bl.Log(ROWS.assign(t=-ROWS.index), **ROLES, time="t")
    for log, policy in [
        (bl.Log(ROWS, **ROLES), CHOSEN),
        (backwards, bl.Greedy().start(backwards.problem)),
    ]:
        with pytest.raises(ValueError, match=r"rows that it was fitted on.*train=range"):
            bl.evaluate(log, policy, train=0.7)
    for rows in ([1, 1], [1000], [-1], [True], [0.5]):
        with pytest.raises(ValueError, match="train must be"):
            scores(ROWS, CHOSEN, train=rows)
