"""Tables as people save them become the right arrays, or one line that says why not."""

import gzip
import json
import statistics
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from banditlab._tables import read_bandit, read_regression

pytestmark = pytest.mark.filterwarnings("ignore::banditlab._core.remarks.Remark")

NAMES = ["age", "dose", "colour", "label"]
ROWS = [
    [31, 1.5, "red", "yes"],
    [45, 2.25, "dark blue", "no"],
    [27, 1200.5, "red", "no"],
    [52, -0.75, "green", "maybe"],
    [38, 3.5, "dark blue", "yes"],
    [41, 0.1, "red", "no"],
]
FRAME = pd.DataFrame(ROWS, columns=NAMES)
REWARDS = [[1, 0, 0], [0, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 0], [0, 1, 0]]
COLOURS = [[1, 0, 1, 0, 0, 1], [0, 1, 0, 0, 1, 0], [0, 0, 0, 1, 0, 0]]
DATA = Path(__file__).parents[3] / "shared" / "data"


def text(rows, sep=","):
    return "".join(sep.join(map(str, row)) + "\n" for row in rows)


CLEAN, BARE = text([NAMES, *ROWS]), text(ROWS)


def z_scores(values):
    return [(value - statistics.fmean(values)) / statistics.pstdev(values) for value in values]


def assert_columns(matrix, expected):
    """The same columns, in any order."""
    assert_allclose(sorted(matrix.T.tolist()), sorted(expected), atol=1e-12)


def assert_is_the_sample(table):
    expected = [z_scores(list(FRAME.age)), z_scores(list(FRAME.dose)), *COLOURS, [1] * 6]
    assert_columns(table.features, expected)
    assert_array_equal(table.outcomes, REWARDS)
    assert table.features.flags.c_contiguous
    assert table.features.dtype == table.outcomes.dtype == np.float64
    assert table.features.tobytes() == read_bandit(FRAME, target="label").features.tobytes()


def refusal(source, read=read_bandit, **options):
    with pytest.raises(ValueError, match=r"\A[^\n]+\Z") as caught:
        read(source, **options)
    return str(caught.value)


@pytest.fixture
def save(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


FORMS = {
    "clean": lambda t: t,
    "byte-order mark": lambda t: "\ufeff" + t,
    "CRLF": lambda t: t.replace("\n", "\r\n"),
    "tabs": lambda t: t.replace(",", "\t"),
    "bars": lambda t: t.replace(",", "|"),
    "spaces": lambda t: t.replace("dark blue", '"dark blue"').replace(",", "  "),
    "semicolons": lambda t: t.replace(",", ";"),
    "decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "tabs, decimal commas": lambda t: t.replace(",", "\t").replace(".", ","),
    "spaces, decimal commas": lambda t: t.replace(" ", "").replace(",", " ").replace(".", ","),
    "thousands": lambda t: t.replace("1200.5", '"1,200.5"'),
    "space after the comma": lambda t: t.replace(",", ", "),
    "a quote after the space": lambda t: t.replace(",red", ', "red"'),
    "padding": lambda t: t.replace(",", " ,\t"),
    "CR": lambda t: t.replace("\n", "\r"),
    "blank rows": lambda t: "\n" + t.replace("\n", "\n\n"),
    "commas-only rows": lambda t: ",,,\n" + t.replace("\n", "\n,,,\n"),
    "trailing commas": lambda t: t.replace("\n", ",\n"),
    "title": lambda t: "Trial results\n\n" + t,
    "padded title": lambda t: "Trial results,,,\n" + t,
    "non-Latin labels": lambda t: t.replace("yes", "да").replace("no", "不").replace("red", "赤"),
    "numeric labels": lambda t: t.replace("yes", "9").replace("no", "-1").replace("maybe", "4"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("content", "target"), [(CLEAN, "label"), (CLEAN, "3"), (BARE, -1)])
def test_text_in_any_form_gives_the_clean_result(save, form, content, target):
    table = read_bandit(save(FORMS[form](content)), target=target)
    assert_is_the_sample(table)
    assert ("no header" in table.summary) == (content == BARE)


@pytest.mark.parametrize(
    "name",
    [
        "t.csv.gz",
        "T.GZ",
        "t.bz2",
        "t.xz",
        "t.zip",
        "t.tar.gz",
        "t.data",
        "t.parquet",
        "t.xlsx",
        "bare.xlsx",
    ],
)
def test_file_formats(tmp_path, name):
    path = tmp_path / name
    if path.suffix == ".parquet":
        FRAME.to_parquet(path)
    elif path.suffix == ".xlsx":
        FRAME.to_excel(path, index=False, header=name != "bare.xlsx", startrow=2, startcol=1)
    else:
        FRAME.to_csv(path, index=False)
    assert_is_the_sample(read_bandit(str(path), target=3))


@pytest.mark.parametrize("name", ["t.jsonl", "t.ndjson", "T.JSON", "t.jsonl.gz"])
def test_json_lines(tmp_path, name):
    FRAME.to_json(tmp_path / name, orient="records", lines=True)
    assert_is_the_sample(read_bandit(tmp_path / name, target="label"))


def test_json_lines_as_programs_write_them(save):
    lines = [
        '\ufeff{"user": {"age": 1, "home": {"town": "é"}}, "y": 9007199254740993}',
        "",
        '{"y": 9007199254740992, "user": {"age": 3}}',
        '{"user": {"age": NaN}, "y": null}',
    ]
    table = read_bandit(save("\r\n".join(lines), "t.jsonl"), target="y", drop="user.home.town")
    assert table.arm_names == ("9007199254740993", "9007199254740992")
    assert_columns(table.features, [[-1, 1], [1, 1]])
    for content, said in [
        (FRAME.to_json(orient="records"), "one object on each line"),
        ('{"y": 1}\n\n{"y": 2', "line 3 is no JSON object"),
        ("", "empty"),
    ]:
        assert said in refusal(save(content, "t.jsonl"), target="y")


def test_a_record_in_a_cell_is_no_label():
    records = [{"age": 1}, {"age": 2}] * 3
    for cells in (records, [json.dumps(record) for record in records]):
        said = refusal(FRAME.assign(ctx=cells), target="label")
        assert "column 'ctx', row 0" in said
        assert "give each a column" in said


def test_zstandard(tmp_path):
    with pa.output_stream(tmp_path / "t.csv.zst", compression="zstd") as file:
        file.write(CLEAN.encode())
    assert_is_the_sample(read_bandit(tmp_path / "t.csv.zst", target=3))


def test_an_archive_holds_one_table(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "t.zip", "w") as archive:
        archive.mkdir("data")
        archive.writestr("data/t.csv", CLEAN.encode("utf-16"))
        archive.writestr("__MACOSX/data/._t.csv", "attributes")
    assert_is_the_sample(read_bandit(path, target=3, encoding="utf-16"))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("other.csv", CLEAN)
    assert "holds 2 files" in refusal(path)


def test_sheets(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame(["Read me"]).to_excel(book, sheet_name="Cover", index=False, header=False)
        FRAME.to_excel(book, sheet_name="Data", index=False)
    for sheet in ("data", 1, "1"):
        assert_is_the_sample(read_bandit(path, target="label", sheet=sheet))
    assert "sheet=" in refusal(path, target="label")
    assert "did you mean 'Data'" in refusal(path, target="label", sheet="Date")


def test_frames_and_pairs():
    assert_is_the_sample(read_bandit(FRAME.convert_dtypes(), target="label"))
    assert_is_the_sample(read_bandit(FRAME.astype(str), target=np.int64(3)))
    assert_is_the_sample(read_bandit((FRAME[NAMES[:3]], FRAME.label.set_axis(range(6, 0, -1)))))
    assert_is_the_sample(read_bandit(([row[:3] for row in ROWS], [7, 2, 2, 5, 7, 2])))
    table = read_regression((sparse.csr_array(np.eye(3)), [1, 2, 4]), standardise=False)
    assert_array_equal(table.features, np.eye(3))


def test_column_order_and_spelling_of_names_change_nothing(save):
    content = text([[" LABEL ", "Colour", "dose ", "age"], *(row[::-1] for row in ROWS)])
    table = read_bandit(save(content), target="label", features=["AGE", "colour", " dose"])
    assert_is_the_sample(table)
    assert table.arm_names == ("yes", "no", "maybe")


def test_saved_row_numbers_are_not_a_feature(save):
    assert_is_the_sample(read_bandit(save(FRAME.to_csv()), target="label"))


def test_features_and_drop():
    for options in ({"features": "age"}, {"drop": ["dose", -2]}, {"features": [0, 1], "drop": "1"}):
        table = read_bandit(FRAME, target="label", **options)
        assert_columns(table.features, [z_scores(list(FRAME.age)), [1] * 6])


LETTERS = ["p,x,s", "e,x,y", "e,b,s", "p,b,y", "e,x,s", "p,x,y"]


@pytest.mark.parametrize("top", [[], ["class,shape,surface"], ["Caps", "class,shape,surface"]])
def test_all_text_tables_keep_every_row_and_no_more(save, top):
    table = read_bandit(save("\n".join(top + LETTERS)), target=0)
    assert_array_equal(table.outcomes[:, 0], [1, 0, 0, 1, 0, 1])
    assert table.features.shape == (6, 5)


@pytest.mark.parametrize(
    ("content", "target", "rows"),
    [
        ("1,2,3\n4,5,6\n7,8,3\n", 2, 3),
        ("1.5,2,rare\n4,5,a\n7,8,a\n", 2, 3),
        ("1,,,a\n2,3,4,b\n5,6,7,a\n", 3, 3),
        ("?,NA,a\n2,3,b\n5,6,a\n", 2, 3),
        ("Bob,a,\nAl,b,1\nCy,b,2\nDi,a,2\n", 1, 4),
        ("My small table\nx z kind\n3 4 a\n5 7 b\n", "kind", 2),
        ("0,1,2,kind\n3,4,9,1\n5,7,8,0\n", 3, 2),
        ("length,spam\n3,spam\n5,ham\n", "spam", 2),
        ("2019,2020,kind\n3,4,a\n5,7,b\n", "kind", 2),
        ("Exported by:,Al,\nRows:,2,\nx,z,kind\n3,4,a\n5,7,b\n", 2, 2),
    ],
)
def test_first_lines(save, content, target, rows):
    assert len(read_bandit(save(content), target=target).features) == rows


@pytest.mark.parametrize("content", ["0,1,2\n5,3,1\n2,2,0\n", "a,b,c\nd,e,f\nd,e,i\n"])
def test_an_ambiguous_first_line_is_settled_by_header(save, content):
    assert "header=True or header=False" in refusal(save(content), target=2)
    assert len(read_bandit(save(content), target=2, header=True).features) == 2
    assert len(read_bandit(save(content), target=2, header=False).features) == 3


def test_header_by_line(save):
    table = read_bandit(save("a,b,c,d\n\n" + CLEAN), target="label", header=2)
    assert_is_the_sample(table)
    assert "header on line 3, 1 title line skipped" in table.summary


def test_ambiguous_text_is_settled_by_decimal_sep_and_encoding(save):
    path = save("x\ty\n1,234\t1\n5,678\t2\n")
    assert "decimal=" in refusal(path, read_regression, target="y")
    for decimal, expected in ((",", [[1.234], [5.678]]), (".", [[1234], [5678]])):
        table = read_regression(path, target="y", decimal=decimal, standardise=False)
        assert_array_equal(table.features, expected)
    path = save("a;b,c\na;d,e\na;d,e\na;b,c\n")
    assert "sep=" in refusal(path, target=1)
    assert read_bandit(path, target=1, sep=",").arm_names == ("c", "e")
    path = save(CLEAN.replace("red", "rosé").encode("cp1252"))
    assert "encoding=" in refusal(path, target="label")
    assert_is_the_sample(read_bandit(path, target="label", encoding="cp1252"))


@pytest.mark.parametrize("gap", ["", "?", "NA", "n/a"])
def test_missing_cells(save, gap):
    content = f"x,c,y\n1,u,a\n{gap},{gap},b\n5,u,a\n99,w,{gap}\n"
    table = read_bandit(save(content), target="y")
    assert_columns(table.features, [z_scores([1, 3, 5]), [1, 0, 1], [0, 1, 0], [1, 1, 1]])
    assert_array_equal(table.outcomes, [[1, 0], [0, 1], [1, 0]])
    for fact in ("3 rows", "1 missing number", "1 missing text", "1 row dropped", "'a', 'b'"):
        assert fact in table.summary


@pytest.mark.parametrize(
    "labels", [("None", "Mild"), ("NA", "EU"), ("null", "alt"), ("-", "+"), ("0.5", "1.5")]
)
def test_real_classes_are_kept(save, labels):
    path = save(text([["x", "y"], *enumerate(labels * 2)]))
    assert read_bandit(path, target="y").arm_names == labels


def test_one_class_in_two_spellings(save):
    assert read_bandit(save("x,y\n1,1\n2,2\n4,1.0\n"), target="y").arm_names == ("1", "2")
    assert "both 'no' and 'No'" in refusal(save("x,y\n1,no\n2,No\n"), target="y")


def test_categories_that_look_like_numbers():
    for doors in (["2", "4", "5more"] * 4, pd.Categorical([2, 4, 5] * 4)):
        table = read_bandit((pd.DataFrame({"doors": doors}), [0, 1] * 6))
        assert_columns(table.features, [[1, 0, 0] * 4, [0, 1, 0] * 4, [0, 0, 1] * 4, [1] * 12])


@pytest.mark.parametrize(
    ("bins", "arms"),
    [
        (3, [0, 2, 0, 2, 1, 1]),
        ([31, 50], [0, 1, 0, 2, 1, 1]),
        ([27, 40, 52], [0, 1, 0, 1, 0, 1]),
        ([-np.inf, 40, np.inf], [0, 1, 0, 1, 0, 1]),
    ],
)
def test_bins(bins, arms):
    table = read_bandit(FRAME, target="age", bins=bins)
    assert_array_equal(table.outcomes, np.eye(max(arms) + 1)[arms])
    assert len(table.arm_names) == max(arms) + 1


@pytest.mark.parametrize("bins", [[31, 45], [27, 31, 45, 60]])
def test_bins_closed_on_the_left(bins):
    table = read_bandit(FRAME, target="age", bins=bins, closed="left")
    expected = pd.cut(FRAME.age, [0, 31, 45, 99], right=False, labels=False)
    assert_array_equal(table.outcomes.argmax(axis=1), expected)
    assert table.arm_names == ("< 31", "[31, 45)", ">= 45")
    top = read_bandit(FRAME, target="age", bins=[52], closed="left")
    assert_array_equal(top.outcomes[:, 1], FRAME.age == 52)


def test_a_reward_column_for_each_arm(save):
    path = save("x,a,b\n1,0.5,2\n2,,1\n3,-1,0\n")
    table = read_bandit(path, rewards=["b", "a"], missing_rewards="drop")
    assert_array_equal(table.outcomes, [[2, 0.5], [0, -1]])
    assert_columns(table.features, [[-1, 1], [1, 1]])
    assert table.arm_names == ("b", "a")


def test_raw_regression_keeps_numbers_and_order(save):
    table = read_regression(save(CLEAN), target="age", drop="label", standardise=False)
    assert_array_equal(table.features.T, [FRAME.dose, *COLOURS])
    assert_array_equal(table.outcomes, FRAME.age)
    values = np.random.default_rng(0).normal(size=(50, 3))
    table = read_regression(save(text(values.tolist())), target=2, standardise=False)
    assert_array_equal(table.features, values[:, :2])


@pytest.mark.parametrize("size", [1e-200, 1e-8, 1, 1e8, 1e200])
def test_standardised_regression_at_any_size(size):
    x = np.array([[1, 0.1], [2, 0.1], [6, np.nan], [3, 0.1]]) * size
    table = read_regression((x, np.array([3, 1, 4, 9]) * size))
    assert_columns(table.features, [z_scores([1, 2, 6, 3]), [0] * 4, [1] * 4])
    assert_allclose(table.outcomes, z_scores([3, 1, 4, 9]))
    assert "variance" in table.summary
    assert_array_equal(read_regression((x, [0.1 * size] * 4)).outcomes, 0)


@pytest.mark.parametrize(
    ("content", "options", "said"),
    [
        (CLEAN, {"target": None}, "'age', 'dose', 'colour', 'label'"),
        (CLEAN, {"target": "lable"}, "did you mean 'label'?"),
        (CLEAN, {"target": 4}, "0 to 3"),
        (BARE, {}, "no header"),
        (CLEAN.replace("age", "label"), {}, "0 or 3"),
        (CLEAN, {"target": "dose"}, "bins="),
        (CLEAN, {"target": "age", "bins": [9, 3]}, "increasing"),
        (CLEAN, {"target": "age", "bins": [99]}, "between 27 and 52"),
        (CLEAN, {"target": "age", "bins": 7}, "fewer"),
        (CLEAN, {"features": ["age", "label"]}, "features="),
        (CLEAN, {"text": "age", "numbers": 0}, "both text= and numbers="),
        (CLEAN, {"closed": "left"}, "give bins="),
        (CLEAN, {"missing_rewards": "mask"}, "give rewards="),
        (CLEAN, {"target": None, "rewards": ["age", "doze"]}, "did you mean 'dose'?"),
        (CLEAN, {"rewards": [0, 1]}, "leave out target="),
        (CLEAN, {"target": None, "rewards": "age"}, "two or more"),
        (CLEAN, {"header": 50}, "header=50"),
        (CLEAN, {"encoding": "klingon"}, "encoding="),
        (CLEAN, {"sep": ";"}, "sep="),
        (CLEAN.replace("2.25", "2.2o"), {}, "column 'dose', line 3: '2.2o'"),
        (CLEAN.replace("2.25", "inf"), {}, "line 3: 'inf' is infinite"),
        (CLEAN.replace("2.25", "2,25"), {}, "line 3 has 5 cells"),
        (CLEAN.replace("2.25,", ""), {}, "line 3 has 3 cells"),
        (CLEAN.replace("maybe", '"maybe'), {}, "line 5 has a misplaced quotation mark"),
        (CLEAN + "Total,1207.1,,\n", {}, "line 8 holds totals"),
        ("red,yes\n" + BARE, {"target": 3}, "line 1 has 2 cells"),
        ("x,label\n$5,a\n$7,b\n", {}, "'$5'"),
        ("x,label\n1,a\n2,a\n", {}, "single class 'a'"),
        (text([["id", "label"], *([f"u{n}", n % 2] for n in range(30))]), {}, "drop=['id']"),
        ("x,label\n", {}, "no rows"),
        ("x,label\n1,0\n2,1\n3,#REF!\n", {}, "line 4: '#REF!'"),
        ("\n \n", {}, "empty"),
        ("", {}, "empty"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(save, content, options, said):
    assert said in refusal(save(content), **{"target": "label"} | options)


def test_bad_sources_are_refused_with_the_cause(save, tmp_path):
    for source, said in [
        (tmp_path / "absent.csv", "check the path"),
        (tmp_path, "directory"),
        ("data\table.csv", "backslash"),
        ("file:///table.csv", "URL"),
        (save(CLEAN, "t.pkl"), ".pkl"),
        (save(CLEAN, "t.xlsx"), "workbook"),
        (save(CLEAN, "t.parquet"), "Parquet"),
        (save(CLEAN, "t.gz"), "gzip"),
        (save(gzip.compress(CLEAN.encode())[:-20], "cut.gz"), "Compressed file ended"),
        (np.eye(3), "(X, y) pair"),
        ((np.eye(3), [1, 2]), "3 rows"),
        ((np.zeros((2, 2, 2)), [1, 2]), "2-D"),
        ((np.array([[1], [np.inf]]), [1, 2]), "infinite"),
        (FRAME[:0], "empty"),
    ]:
        assert said in refusal(source)
    assert "needs numbers" in refusal(FRAME, read_regression, target="label")
    assert "no column is left" in refusal(FRAME, read_regression, target=0, drop=[1, 2, 3])
    assert "'1' for the name" in refusal(FRAME.set_axis([1, 2, 3, 4], axis=1), target=1)


@pytest.mark.skipif(not DATA.is_dir(), reason="the real data sets are not part of the project")
@pytest.mark.parametrize(
    ("read", "name", "target", "shape", "arms"),
    [
        (read_bandit, "agaricus-lepiota.data", 0, (8124, 118), 2),
        (read_bandit, "shuttle.trn", 9, (43500, 10), 7),
        (read_bandit, "magic04.data", 10, (19020, 11), 2),
        (read_bandit, "adult.data", 14, (32561, 109), 2),
        (read_regression, "eyedata.csv", "y", (120, 201), 0),
    ],
)
def test_real_tables_read_as_they_are(read, name, target, shape, arms):
    table = read(DATA / name, target=target)
    assert table.features.shape == shape
    assert len(table.arm_names) == arms
