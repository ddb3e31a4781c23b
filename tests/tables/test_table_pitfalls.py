"""Tables that invite a wrong figure give the right one, or an error with the cause and the fix."""

import io
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine

import banditlab as bl
from banditlab._tables import load, read_bandit, read_regression

pytestmark = pytest.mark.filterwarnings("ignore::banditlab._core.remarks.Remark")

TABLES = Path(__file__).parent / "files"
AB, ABC = {"rewards": ["a", "b"]}, {"rewards": ["a", "b", "c"]}


def read(source, reader=read_bandit, **options):
    """The table, and its warnings as one text."""
    source = TABLES / source if isinstance(source, str) else source
    with warnings.catch_warnings(record=True, action="always") as caught:
        table = reader(source, **(options or {"target": "y"}))
    return table, "\n".join(str(warning.message) for warning in caught)


def saved(content):
    Path("t.csv").write_text(content, encoding="utf-8")
    return Path("t.csv")


def assert_features(table, *columns):
    """These columns standardised, and an intercept, in any order."""
    scaled = [(np.asarray(c) - np.mean(c)) / np.std(c) for c in columns]
    expected = [column.tolist() for column in [*scaled, np.ones(len(table.features))]]
    assert_allclose(sorted(table.features.T.tolist()), sorted(expected), atol=1e-12)


def test_rewards_in_any_unit_are_played_alike():
    cents = bl.Table(TABLES / "rewards_cents.csv", **ABC)
    euros = bl.Table(TABLES / "rewards_euros.csv", **ABC)
    agents = [bl.OFUL(), bl.Thompson(), bl.Uniform()]
    small, large = (bl.compare(env, agents, seeds=3).runs for env in (euros, cents))
    assert_allclose(large["regret"], 100 * small["regret"])
    *learners, uniform = large.groupby("agent", sort=False)["regret"].mean()
    assert max(learners) < 0.7 * uniform


@pytest.mark.parametrize(
    ("rewards", "facts"),
    [
        ([[0, 1], [0, 0]], (0.5, 1, 0, 0.25)),
        ([[100, 104], [100, 100]], (2, 4, 100, None)),
        ([[0, 1], [1, 1]], (0.5, 1.5**0.5, 0, 0.75)),
        ([[3, 9], [9, 11]], (3, (2 * 13) ** 0.5, 8, None)),  # the first arm's mean square is 13
    ],
)
def test_the_stated_scales_are_those_of_the_rewards(rewards, facts):
    problem = bl.Table((np.eye(2), np.array(rewards))).problem
    stated = problem.noise_std, problem.theta_norm, problem.reward_offset, problem.base_rate
    assert stated == pytest.approx(facts)


def test_a_missing_reward_masks_its_arm():
    frame = pd.DataFrame({"a": [-1, None, -3, None], "b": [None, -2, -4, None], "x": [1, 2, 4, 8]})
    assert "3 rows dropped" in read(frame, missing_rewards="drop", **AB)[1]
    env, said = read(frame, bl.Table, missing_rewards="mask", **AB)
    assert "1 row dropped" in said
    runs = bl.compare(env, bl.Uniform(), seeds=12).runs
    assert set(zip(runs["reward"], runs["regret"], strict=True)) == {(-6, 0), (-7, 1)}
    masks = [env.reset(seed=0)[1], env.step(0)[4], env.step(0)[4]]
    assert sorted(info["action_mask"].tolist() for info in masks) == [[0, 1], [1, 0], [1, 1]]


def test_a_blank_reward_is_the_users_choice():
    with pytest.raises(ValueError, match=r"'a', line 2 \(and 137 more\).*missing_rewards=0"):
        read("table_blank_is_zero.csv", **AB)
    env, said = read("table_blank_is_zero.csv", bl.Table, missing_rewards=0, **AB)
    runs = bl.compare(env, [bl.FixedArm(0), bl.FixedArm(1)], seeds=1).runs
    assert (runs["reward"].tolist(), said) == ([62, 123], "")


def test_a_reward_may_be_yes_or_no_but_no_other_word():
    table = read_bandit(saved("a,b\nYes,1\nno,N\nyes,0\nNO,y\n"), **AB)
    assert table.outcomes.tolist() == [[1, 1], [0, 0], [1, 0], [0, 1]]
    for cells in ("clicked,1\n0,0", "clicked,1\n,0", "yes,1\n5,0"):
        with pytest.raises(ValueError, match=r"line 2: '(clicked|yes)' is not a number; write one"):
            read(saved(f"a,b\n{cells}\n"), numbers="a", missing_rewards=0, **AB)


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows,
        lambda rows: rows.assign(id=rows["id"] ** 3),
        lambda rows: rows.assign(id=rows["id"].where(rows.index != 5)),
        lambda rows: rows.sample(frac=1, random_state=0),
        lambda rows: rows.assign(y=np.repeat(list("ababab"), 50)),
    ],
    ids=["counted", "gaps", "a blank", "shuffled afterwards", "sorted in batches"],
)
def test_an_id_that_gives_away_a_sorted_class(change):
    rows = change(pd.read_csv(TABLES / "table_id_sorted.csv"))
    with pytest.raises(ValueError, match=r"'id' numbers the rows by class.*drop=\['id'\]"):
        read(rows)
    assert_features(read(rows, target="y", drop="id")[0], rows["x"])
    for declared in ({"numbers": "id"}, {"features": ["id", "x"]}):
        assert read(rows, target="y", **declared)[0].features.shape == (300, 3)


@pytest.mark.parametrize("rows", [8, 30, 300])
@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.95, 0.05], [0.1] * 10])
def test_an_id_that_gives_nothing_away_passes(rows, shares):
    rng = np.random.default_rng(0)
    for _ in range(20):
        classes = np.r_[0, 1, rng.choice(len(shares), rows - 2, p=shares)]
        assert len(read_bandit((np.arange(rows), classes), footer=0).features) == rows


def test_a_measurement_in_whole_numbers_is_no_id():
    assert read(load_wine(as_frame=True).frame, target="target")[0].features.shape == (178, 14)


def test_a_pair_may_hold_a_reward_for_each_arm():
    rewards = pd.DataFrame({"tea": [0.1, 0.5, 1], "coffee": [0.3, 0, 0.2]})
    table = read_bandit(([[1], [2], [7]], rewards))
    assert_array_equal(table.outcomes, rewards)
    assert_features(table, [1, 2, 7])
    assert table.arm_names == ("tea", "coffee")


@pytest.mark.parametrize("kind", [bl.Table, bl.Dataset])
def test_any_other_source_is_a_value_error(kind):
    with saved("x,y\n1,2\n").open() as file:
        for source in (file, io.StringIO(), (iter([1]), [1]), None, 3, {"y": [1]}, pd.Series([1])):
            with pytest.raises(ValueError, match="source must be a path"):
                kind(source, target="y")


@pytest.mark.parametrize(("name", "decimal"), [("dot", ","), ("comma", ".")])
def test_a_mark_that_may_group_thousands(name, decimal):
    with pytest.raises(ValueError, match="thousands separator; pass decimal="):
        read(f"thousands_{name}.csv", **AB)
    table, said = read(f"thousands_{name}.csv", decimal=decimal, **AB)
    assert_array_equal(
        table.outcomes, pd.read_csv(TABLES / "thousands_clean.csv", sep=";")[["a", "b"]]
    )
    assert "separator" not in said
    assert not read(saved("x,z,y\n1.050,0.5,a\n2.250,3,b\n"))[1]
    assert not read(pd.DataFrame({"x": [1.234, 2], "y": ["a", "b"]}, dtype=object))[1]
    with pytest.raises(ValueError, match="thousands separator"):
        read(saved("x;y\n1.050 €;a\n900 €;b\n"), target="y", numbers="x")


@pytest.mark.parametrize("name", ["index_unnamed0.csv", "index_concat.csv"])
def test_saved_row_numbers_do_not_leak(name):
    frame = pd.read_csv(TABLES / name)
    for source in (name, frame):
        table, said = read(source)
        assert_features(table, frame["noise"])
        assert "row numbers" in said
    assert not read(name, target="y", drop=0)[1]


def test_row_names_as_r_writes_them():
    frame = pd.read_csv(TABLES / "r_write_table.txt", sep=" ")
    for options in ({"target": -1}, {"target": "y"}, {"target": "y", "header": True}):
        assert_features(read("r_write_table.txt", **options)[0], frame["x"])


def test_a_named_index():
    frame = pd.read_parquet(TABLES / "named_index.parquet")
    assert_features(read("named_index.parquet", target=-1)[0], frame["x"], frame.index)
    assert_features(read(frame, target="y", features="age")[0], frame.index)
    frame.set_axis(pd.RangeIndex(30, name="id")).to_parquet("ids.parquet")
    for source in (frame, Path("ids.parquet")):
        table, said = read(source)
        assert_features(table, frame["x"])
        assert "is left out" in said


@pytest.mark.parametrize(
    "last", [",10,5", "Gesamt,10,5", "Average,0.5,0.25", "Total,3,4", "All,10,5\nMean,0.5,0.25"]
)
def test_totals_are_not_a_round(last):
    clean = (TABLES / "totals_clean.csv").read_text()
    for source in (saved(f"{clean}{last}\n"), pd.read_csv("t.csv")):
        with pytest.raises(ValueError, match=r"(line 22|row 20) holds totals"):
            read(source, drop="age", **AB)


@pytest.mark.parametrize("source", [Path, pd.read_csv])
def test_bare_totals_are_skipped_or_kept_as_the_user_says(source):
    table = source(TABLES / "table_bare_totals.csv")
    with pytest.raises(ValueError, match=r"(line 62|row 60) holds totals.*footer=1.*footer=0"):
        read(table, **AB)
    assert read(table, footer=1, **AB)[0].outcomes.sum(axis=0).tolist() == [105, 245]
    assert read(table, footer=0, **AB)[0].outcomes.sum(axis=0).tolist() == [210, 490]


def test_totals_in_a_tiny_table_are_refused_and_a_clean_one_is_not():
    with pytest.raises(ValueError, match="line 5 holds totals"):
        read(saved("a,b\n1,2\n2,2\n4,1\n7,5\n"), **AB)
    assert len(read("totals_clean.csv", **AB)[0].outcomes) == 20


def test_an_age_that_is_the_mean_is_no_total_unless_its_name_says_so():
    rows = pd.DataFrame(
        {"name": list("uvwxyz"), "age": [20, 50, 30, 60, 45, 41], "y": list("ababab")}
    )
    assert len(read(rows, target="y", drop="name")[0].features) == 6
    for last in (["Average", 41, "b"], ["Summe", 205, "b"]):
        rows.iloc[-1] = last
        with pytest.raises(ValueError, match="row 5 holds totals"):
            read(rows, target="y", drop="name")


def test_a_footer_may_be_of_any_width():
    path = saved("a,b\n1,2\n2,2\n\nSource: our shop\n\n")
    assert read(path, footer=1, **AB)[0].outcomes.tolist() == [[1, 2], [2, 2]]
    with pytest.raises(ValueError, match="footer=4 leaves no line"):
        read(path, footer=4, **AB)


@pytest.mark.parametrize(
    ("name", "arms", "doubt"),
    [
        ("labels_versions.csv", 3, "both '1.1' and '1.10'"),
        ("labels_long_ids.csv", 4, ""),
        ("labels_yn.csv", 4, "both 'Y' and 'y'"),
        ("labels_null.csv", 3, "'null' is among numbered"),
        ("multilabel.csv", 5, "rewards="),
        ("thirty_classes.csv", 30, ""),
    ],
)
def test_labels_are_text_as_written(name, arms, doubt):
    written = pd.read_csv(TABLES / name, dtype=str, na_filter=False)["y"]
    if doubt:
        with pytest.raises(ValueError, match=rf"{doubt}.*text=\['y'\]"):
            read(name)
    table, said = read(name, target="y", text="y") if doubt else read(name)
    assert len(table.arm_names) == arms
    assert np.array(table.arm_names)[table.outcomes.argmax(axis=1)].tolist() == written.tolist()
    assert not said


def test_a_features_levels_that_differ_in_case():
    rows = pd.DataFrame({"paid": ["Yes", "yes", "no", "no"], "y": list("abab")})
    with pytest.raises(ValueError, match="'paid' has both 'Yes' and 'yes'"):
        read(rows)
    assert read(rows, target="y", text="paid")[0].features.shape == (4, 4)


def test_many_classes_need_only_be_declared():
    rows = pd.DataFrame({"y": [f"c{n}" for n in range(1200)] * 2})
    with pytest.raises(ValueError, match=r"looks like identifiers.*text=\['y'\]"):
        bl.Table(rows, target="y")
    env = bl.Table(rows, target="y", text="y")
    assert bl.compare(env, bl.FixedArm(0), seeds=1).runs["reward"].item() == 2


@pytest.mark.parametrize("twin", ["+1", "01", "1.00"])
def test_labels_of_one_value_are_merged_only_as_numbers(twin):
    path = saved(f"x,y\n5,1\n3,{twin}\n9,2\n")
    with pytest.raises(ValueError, match=re.escape(f"both '1' and '{twin}'")):
        read(path)
    assert read(path, target="y", numbers="y")[0].arm_names == ("1", "2")


def test_whole_numbers_in_a_frame_do_not_pass_through_a_float():
    for dtype in ("int64", "Int64", object, "category"):
        labels = pd.Series([2**60, 2**60 + 1], dtype=dtype)
        assert read_bandit(([1, 2], labels)).arm_names == (str(2**60), str(2**60 + 1))


def test_a_column_declared_as_text():
    path = saved("zip,y\n01,1\n1,1.0\n01,NA\n")
    table, said = read(path, target="y", text=["zip", "y"])
    assert (table.arm_names, said) == (("1", "1.0", "NA"), "")
    assert sorted(table.features.T.tolist()) == [[0, 1, 0], [1, 0, 1], [1, 1, 1]]


@pytest.mark.parametrize("name", ["price_dollar.csv", "discount_percent.csv", "percent_many.csv"])
def test_numbers_with_a_unit(name):
    with pytest.raises(ValueError, match=r"numbers=\['v'\]"):
        read(name)
    table, said = read(name, target="y", numbers="v")
    assert_features(table, pd.read_csv(TABLES / name)["v"].str.strip("$%").astype(float))
    assert not said


def test_a_column_declared_as_numbers():
    options = {"target": "y", "numbers": "x", "standardise": False}
    path = saved('x,y\n-$2.5,0\n"$1,002.5",1\nunknown,5\n')
    table, said = read(path, read_regression, **options)
    assert table.features.tolist() == [[-2.5], [1002.5], [500]]
    assert "line 4: 'unknown' is taken for a missing number" in said
    for cells in ("5,0\n7k", "5 g,0\n7 kg", "(5),0\n(7)", "5-,0\n7-", "2,0\n2.2o"):
        with pytest.raises(ValueError, match="is not a number"):
            read(saved(f"x,y\n{cells},1\n"), read_regression, header=True, **options)


def test_a_database_null_is_a_gap():
    visits = pd.read_csv(TABLES / "null_backslash.csv", na_values="\\N")["visits"]
    assert_features(read("null_backslash.csv")[0], visits.fillna(2))


@pytest.mark.parametrize("name", ["list_column.parquet", "list_column_unique.parquet"])
def test_a_vector_gives_a_feature_for_each_entry(name):
    assert_features(read(name)[0], *np.stack(pd.read_parquet(TABLES / name)["emb"]).T)
    frame = pd.DataFrame({"emb": [None, [1, 8], (3, 2)], "y": list("aba")})
    assert_features(read(frame)[0], [2, 1, 3], [5, 8, 2])
    assert "not numbers of one length" in read(frame.assign(emb=[["u"], ["u", "v"], ["u"]]))[1]


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("hidden_sheet.xlsx", {"sheet_name": "data"}),
        ("merged_labels.xlsx", {}),
        ("year_title.xlsx", {"header": 2}),
    ],
)
def test_workbooks_are_read_as_they_look(name, layout):
    frame = pd.read_excel(TABLES / name, **layout).ffill()
    table, _ = read(name, target="y", features="x")
    assert_features(table, frame["x"])
    assert table.outcomes.sum(axis=0).tolist() == [15, 15]


def test_a_repeated_header_is_skipped():
    frame = pd.read_csv(TABLES / "repeated_header.csv").drop(6)
    for target in ("y", 1):
        table, said = read("repeated_header.csv", target=target)
        assert_features(table, frame["x"].astype(float))
        assert "line 8 repeats the header" in said


def test_a_bandit_without_context():
    table, said = read("no_context.csv", **ABC)
    assert_array_equal(table.outcomes, pd.read_csv(TABLES / "no_context.csv"))
    assert (table.features.tolist(), said) == ([[1]] * 30, "")
    env = bl.Table(pd.DataFrame({"a": [0, 1] * 500, "b": 1, "c": 0}), **ABC)
    assert env.reset(seed=0)[0].tolist() == np.eye(3).tolist()
    assert (bl.compare(env, bl.LinGapE(), seeds=3).runs["rounds"] < 1000).all()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("dense.libsvm", "libsvm format"),
        ("sparse.libsvm", "libsvm format"),
        ("small.arff", "ARFF format"),
        ("dictionary_first.xlsx", r"one of \['data'\], pass sheet="),
        ("totals_unlabelled.csv", "line 22 holds totals"),
    ],
)
def test_refusals_name_the_real_cause(name, cause):
    with pytest.raises(ValueError, match=cause):
        read(name)


@pytest.mark.parametrize("title", ["", "Notes\n"])
def test_a_huge_cell(title):
    path = saved(f'{title}note,x,y\n"{"7" * 200_000}z",1,a\nshort,2,b\nother,4,a\n')
    assert_features(read(path, target="y", drop="note")[0], [1, 2, 4])


def test_every_problem_is_reported_at_once():
    rows = [f"u{n},d{n},{n % 7},{n / 7}" for n in range(30)]
    rows[3], rows[9] = "u3,d3,2.2o,0.4", "u9,d9"
    with pytest.raises(ValueError, match="has 6 problems") as caught:
        read(saved("\n".join(["id,day,x,y", *rows])), target="y", drop="idd")
    for fix in ("line 11 has 2", "bins=", "'idd'", "drop=['id']", "drop=['day']", "line 5: '2.2o'"):
        assert fix in str(caught.value)


@pytest.mark.parametrize(
    ("name", "values", "is_log"),
    [
        ("propensity_score", [0.1, 0.5], True),
        ("pscore", [0.5, 0.5], True),
        ("Action prob", [1, 0.25], True),
        ("p", [12, 0.5], False),
        ("share", [0.1, 0.5], False),
    ],
)
def test_a_log_is_pointed_to_log(name, values, is_log):
    rows = pd.DataFrame({name: values, "click": [0, 1], "y": ["a", "b"]})
    if is_log:
        with pytest.raises(ValueError, match=r"propensity; read .* with Log"):
            read(rows)
    assert read(rows, target="y", numbers=[name] * is_log)[0].features.shape == (2, 3)


def test_a_warning_points_at_the_users_line():
    with pytest.warns(UserWarning, match="repeated_header.csv: line 8") as caught:
        env = bl.Table(TABLES / "repeated_header.csv", target="y")
    assert [warning.filename for warning in caught] == [__file__]
    assert "repeats the header" in env.summary


def test_the_command_line_shows_a_remark_once(cli):
    table = f"Table({str(TABLES / 'repeated_header.csv')!r}, target='y', horizon=sweep(5, 9))"
    said = cli("run", "--env", table, "--agent", "uniform", "--seeds", 2).stderr
    assert (said.count("repeats the header"), said.count("Read ")) == (1, 1)
    assert "Warning: repeated_header.csv" in said
    path = saved("v,zip,y\n$1,7,1\n$2,8,5\n$4,9,2\n")
    flags = ("--target", "y", "--numbers", "v", "--text", "zip", "--oracle", "ridge")
    assert "2 columns -> 5 features" in cli("regress", "--data", path, *flags).stderr


@pytest.mark.parametrize(
    ("top", "line"), [("", 2502), ("\n", 2503), ('"two\nlines",1\n', 2504), ("Title\n", 2503)]
)
def test_a_long_file_keeps_exact_numbers_and_its_lines(top, line):
    values = np.random.default_rng(0).normal(size=3000) * 10.0 ** np.arange(-150, 150).repeat(10)
    head = top + "k,x\n" if top == "Title\n" else "k,x\n" + top
    with load(saved(head + "".join(f"a,{v}\n" for v in values)), "x") as table:
        column = table.find("target", "x")
        assert_array_equal(column.numbers()[-3000:], values)
        with pytest.raises(ValueError, match=f"column 'x', line {line}: .* is wrong"):
            column.refuse(column.numbers() == values[2500], "is wrong")
