import html
import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import banditlab as bl
from banditlab._results.statistics import share_interval, student
from banditlab._results.text import with_interval

AWKWARD = ["=1+1", "_a $x^$ 50% & {b}", "<script>document.title='run'</script>|*"]


@pytest.fixture(scope="module")
def results():
    agents = [bl.OFUL(bl.Ridge(bl.sweep(0.01, 1))), {"twin": bl.OFUL(bl.Ridge(1))}, bl.Uniform()]
    return bl.compare(bl.Drifting(3, switches=[100], horizon=200), agents, seeds=8)


def finals(results, agent):
    return results.runs.loc[results.runs["agent"] == agent, "pseudo_regret"].to_numpy()


def test_the_summary_has_students_interval_and_quartiles(results):
    values, row = finals(results, "OFUL(Ridge(reg=1))"), results.summary().loc[1]
    interval = stats.ttest_1samp(values, 0).confidence_interval()
    names = [
        f"pseudo_regret_{name}" for name in ("mean", "ci_low", "ci_high", "q25", "median", "q75")
    ]
    assert row[names].tolist() == pytest.approx(
        [values.mean(), *interval, *np.percentile(values, [25, 50, 75])]
    )
    assert row["seeds"] == 8
    assert row["microseconds_per_round"] > 0


def test_one_seed_gives_no_interval_and_no_verdict():
    results = bl.compare(bl.Linear(horizon=50), ["oful", "uniform"], seeds=1)
    assert results.summary()["regret_ci_low"].isna().all()
    assert list(results.versus("uniform")["verdict"]) == ["cannot tell"]


def test_versus_is_a_paired_test(results):
    table = results.versus(bl.OFUL(bl.Ridge(1))).set_index("agent")
    ours, theirs = finals(results, "Uniform()"), finals(results, "OFUL(Ridge(reg=1))")
    expected = [
        np.mean(ours - theirs),
        *stats.ttest_rel(ours, theirs).confidence_interval(),
        np.mean(ours < theirs),
    ]
    assert table.loc[
        "Uniform()", ["difference", "ci_low", "ci_high", "won"]
    ].tolist() == pytest.approx(expected)
    assert list(table.loc[["Uniform()", "twin"], "verdict"]) == ["worse", "cannot tell"]
    assert (
        results.versus("uniform", metric="reward").set_index("agent").loc["twin", "verdict"]
        == "better"
    )
    with pytest.raises(ValueError, match="did you mean 'twin'"):
        results.versus("twim")


def test_curves_show_means_bands_and_switches(results):
    ax = plt.subplots()[1]
    assert results.plot(ax=ax, log=True) is ax
    assert ax.lines[1].get_ydata()[-1] == pytest.approx(
        finals(results, "OFUL(Ridge(reg=1))").mean()
    )
    assert (
        ax.collections[1].get_paths()[0].vertices[:, 1].max()
        >= results.summary().loc[1, "pseudo_regret_ci_high"] - 1e-9
    )
    assert list(ax.lines[-1].get_xdata()) == [100, 100]
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert [panel.get_ylabel() for panel in results.plot().axes] == ["Pseudo-regret", "Regret"]


def test_the_sweep_and_spread_plots_show_the_final_regrets(results):
    line = results.plot_sweep("reg").axes[0].lines[0]
    assert list(line.get_xdata()) == [0.01, 1]
    assert line.get_ydata()[1] == pytest.approx(finals(results, "OFUL(Ridge(reg=1))").mean())
    dots = results.plot_spread().axes[0].collections[-1].get_offsets()[:, 0]
    assert list(dots) == list(finals(results, "Uniform()"))
    with pytest.raises(ValueError, match="did you mean 'reg'"):
        results.plot_sweep("regg")


@pytest.mark.parametrize(
    ("mean", "high", "text"),
    [
        (1234.5, 1434.5, "1,234 ± 200"),
        (0.5123, 0.5223, "0.512 ± 0.010"),
        (3, np.nan, "3.000"),
        (0, 0, "0 ± 0"),
        (2e-16, 3e-16, "2e-16 ± 1e-16"),
    ],
)
def test_figures_keep_their_meaningful_digits(mean, high, text):
    assert with_interval(mean, high) == text


@pytest.fixture
def report(cli):
    bl.compare(bl.Linear(horizon=30), dict.fromkeys(AWKWARD, bl.OFUL()), seeds=2, out="out")
    finished = cli("report", "out", "--format", "svg", "--format", "pdf", "--table", "markdown")
    assert finished.returncode == 0
    assert finished.stdout == Path("out/summary.md").read_text(encoding="utf-8")
    return Path("out")


def test_labels_stay_text_everywhere(report):
    assert list(bl.load(report).summary()["agent"]) == AWKWARD
    assert list(pd.read_csv(report / "summary.csv")["agent"]) == ["'=1+1", *AWKWARD[1:]]
    assert r"\_a \$x\textasciicircum{}\$ 50\% \& \{b\}" in (report / "summary.tex").read_text(
        encoding="utf-8"
    )
    assert r"\</script\>\|\* |" in (report / "summary.md").read_text(encoding="utf-8")
    page = (report / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert all(label in html.unescape(page) for label in AWKWARD)
    assert page.count('src="data:image/png') == page.count("src=") == 5
    assert (report / "figures" / "spread.pdf").read_bytes().startswith(b"%PDF")
    drawing = io.StringIO()
    with plt.rc_context({"svg.fonttype": "none"}):
        bl.load(report).plot().savefig(drawing, format="svg")
    assert all(label in html.unescape(drawing.getvalue()) for label in AWKWARD)


def test_the_report_names_what_is_missing(report, cli):
    next((report / "parts").iterdir()).unlink()
    cli("report", report)
    assert "Missing: 1 of =1+1;" in (report / "report.html").read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_opens_in_a_browser(report):
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --user-data-dir=profile --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    address = (report / "report.html").resolve().as_uri()
    dom = subprocess.run(
        ["chromium", *flags.split(), address], capture_output=True, text=True, timeout=120
    ).stdout
    assert "<title>out · banditlab</title>" in dom
    assert dom.count('<th scope="row">') == 3 + 3 + 2


@pytest.mark.parametrize("hits", [0, 3, 7])
def test_a_share_has_the_exact_binomial_interval(hits):
    flags = pd.Series([True] * hits + [False] * (7 - hits) + [None, None], dtype="boolean")
    table = share_interval(flags.groupby([0] * 8 + [1]))
    expected = [hits / 7, *stats.binomtest(hits, 7).proportion_ci()]
    assert table.loc[0].tolist() == pytest.approx(expected)
    assert table.loc[1].isna().all()


def test_students_quantile_has_its_closed_forms():
    cauchy, two_degrees = np.tan(0.475 * np.pi), 0.95 * np.sqrt(2 / (1 - 0.95**2))
    expected = [np.nan, np.nan, cauchy, two_degrees]
    assert student(np.arange(4)) == pytest.approx(expected, rel=1e-9, nan_ok=True)


def test_tables_import_nothing_slow(root):
    code = f"""
import sys, banditlab as bl
from banditlab._cli.display import show_results
results = bl.load({str(root / "tests/format_1/bandit")!r})
show_results(results._finished, results.runs["agent"][0], {{}})
assert not {{"scipy.stats", "matplotlib"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
