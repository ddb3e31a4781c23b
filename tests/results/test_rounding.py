"""People read rounded labels, and the data keep exact ones."""

import re
from pathlib import Path

import numpy as np
import pytest
from invented import invented, one, swept
from matplotlib.text import Text

import banditlab as bl
from banditlab._results.rounding import rounded

LONG_NUMBER = re.compile(r"\d\.\d{9}")


@pytest.mark.parametrize(
    ("label", "short"),
    [
        ("A(theta=[0.4472135954999579, -0.7071067811865475])", "A(theta=[0.4472, -0.7071])"),
        ("A(3.1622776601683795e-05, b=0.30000000000000004)", "A(3.162e-05, b=0.3)"),
        ("A(reg=31622.776601683792)", "A(reg=31623)"),
        ("A(discount=0.9999666666666667)", "A(discount=0.99997)"),
        ("A(reg=0.123456, n=12345678901234, tiny=0.0000000001)", None),
        ("Table('run 0.4472135954999579.csv') v1.4472135954999579", None),
    ],
)
def test_only_long_numbers_are_rounded(label, short):
    assert rounded([label]) == {label: short or label}


def test_labels_keep_the_digits_that_tell_them_apart():
    labels = ["A(0.123411111111)", "A(0.123422222222)", "B(0.123411111111)"]
    assert list(rounded(labels).values()) == ["A(0.12341)", "A(0.12342)", "B(0.1234)"]
    twins = ["A(0.3)", "A(0.30000000000000004)"]
    assert list(rounded(twins).values()) == twins


def words(figure):
    return " ".join(text.get_text() for text in figure.findobj(Text)).replace("\n", " ")


def test_no_figure_table_or_page_has_a_long_number(cli):
    env = bl.Linear(theta=np.ones(2) / np.sqrt(2), horizon=20, noise_std=bl.sweep(1 / 3, 2 / 3))
    agents = [bl.OFUL(bl.Ridge(reg=bl.sweep(1 / 7, 1 / 9))), bl.LinUCB(alpha=np.pi)]
    results = bl.compare(env, agents, seeds=2, out="out")
    assert "0.7071067811865475" in results.runs["env"][0]
    figures = [results.plot(), results.plot_spread(), results.plot_sweep("reg")]
    figures += [results.plot(env=results.runs["env"][0])]
    printed = cli("run", "out/study.toml", "--out", "out").stdout
    assert cli("report", "out", "--tune-on", "1").returncode == 0
    page = Path("out/report.html").read_text(encoding="utf-8").partition("The study file")[0]
    table = results.table(["agent", "reg"], format="markdown")
    for shown in (*map(words, figures), printed, page, table):
        assert "0.7071, 0.7071" in shown
        assert "alpha=3.142" in shown
        assert not LONG_NUMBER.search(shown)
    assert "0.1234567890123" in words(results.plot(title="At 0.1234567890123"))


def test_close_settings_keep_their_own_rows_and_legends():
    envs = one("E(0.5000011111111)") + one("E(0.5000022222222)")
    results = invented(envs, swept("A", "reg", [2.00001111111, 2.00002222222]), lambda **_: 1)
    assert list(results.table().index) == ["A(reg=2.00001)", "A(reg=2.00002)"]
    figure = results.plot(env="E(0.5000011111111)")
    assert figure.axes[0].get_title() == "E(0.500001)"
    assert "A(reg=2.00001) A(reg=2.00002)" in words(figure)
