import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from invented import WithMoreMetrics, from_finals, invented, one, swept
from scipy import stats

import banditlab as bl
from banditlab._results.answer import answer
from banditlab._results.names import fill

# "steady" overlaps the best's interval but loses on every seed; "wild" is further, but erratic.
FINALS = {"steady": [11, 21.1, 31, 41.1], "best": [10, 20, 30, 40], "wild": [60, 5, 50, 20]}
AWKWARD = [
    r"50% & $5 #1 a_b {c} ~^\ <|>",
    "[x] *y",
    'η Λ µ ≤ é ñ Å "q" --- ?`',
    "中文 🙂 ð \x07 two\nlines",
]


@pytest.fixture
def grid():
    agents = swept("A", "reg", [0.5, 2]) + one("B")
    return invented(swept("E", "dim", [2, 4]), agents, lambda dim, reg=9, **_: 100 * dim + 2 * reg)


def bold(table):
    return list(table.index[table.iloc[:, 0].str.startswith("**")])


def test_bold_is_the_best_and_all_that_a_paired_test_cannot_tell_from_it():
    told = [stats.ttest_rel(FINALS[name], FINALS["best"]).pvalue for name in ("steady", "wild")]
    assert told[0] < 0.05 < told[1]
    results = from_finals(FINALS)
    assert bold(results.table()) == ["best", "wild"]
    assert results.table().loc["best", "Pseudo-regret"] == "**25 ± 21**"
    assert bold(results.table(bold=None)) == []
    assert bold(results.table(agents=["wild", "steady"])) == ["wild", "steady"]


def test_what_has_no_finite_figure_is_not_bold():
    results = from_finals({"a": [1, 2], "lost": [np.nan] * 2, "diverged": [np.inf, 1]})
    assert bold(results.table()) == ["a"]


@pytest.mark.parametrize(
    ("metric", "options", "title", "winner"),
    [
        ("reward", {}, "Reward", "high"),
        ("theta_error", {"lower_is_better": True}, "Theta error", "low"),
        ("best_arm_share", {"lower_is_better": False}, "Share of best-arm plays", "high"),
        ("theta_error", {"lower_is_better": False}, "Theta error", "high"),
    ],
)
def test_any_metric_has_a_title_and_a_direction(metric, options, title, winner):
    results = from_finals({"low": [1, 2, 3], "high": [5, 6, 7.1]}, outline=WithMoreMetrics)
    table = results.table(metric=metric, **options)
    assert (list(table.columns), bold(table)) == ([title], [winner])
    verdict = results.versus("low", metric=metric, **options)["verdict"].item()
    assert verdict == ("better" if winner == "high" else "worse")
    assert results.plot(metric=metric).axes[0].get_ylabel() == title


def test_rows_and_columns_may_be_swept_values(grid):
    assert grid.table(["agent", "reg"], columns="dim", format="markdown") == (
        "| Agent | reg | dim=2 | dim=4 |\n"
        "|---|---|--:|--:|\n"
        "| A(reg) | 0.5 | **201.0 ± 0.0** | **401.0 ± 0.0** |\n"
        "| A(reg) | 2 | 204.0 ± 0.0 | 404.0 ± 0.0 |\n"
        "| B | – | 218.0 ± 0.0 | 418.0 ± 0.0 |\n"
    )


@pytest.mark.parametrize("rows", [None, "env", "reg", "metric", ["agent", "env", "metric"]])
@pytest.mark.parametrize("columns", [None, "dim"])
def test_every_layout_shows_every_figure_once(grid, rows, columns):
    cells = grid.table(rows, columns=columns, bold=None).to_numpy().ravel()
    assert sorted(cell[:3] for cell in cells if cell) == ["201", "204", "218", "401", "404", "418"]


def test_an_argument_tied_to_the_one_shown_does_not_split_the_table():
    envs = [(f"E({d})", "E", {"dim": d, "n_arms": 2 * d}) for d in (2, 4)]
    results = invented(envs, one("A"), lambda dim, **_: dim)
    assert list(results.table(columns="n_arms").columns) == ["n_arms=4", "n_arms=8"]
    assert results.slopes("dim")["slope"].tolist() == pytest.approx([1])


def test_a_baseline_is_not_merged_over_environments_that_an_agent_is_tied_to(grid):
    cells = grid._outline.cells
    tied = bl.Results(
        replace(grid._outline, cells=[cells[n] for n in (0, 2, 4, 5)]), grid._finished.stored
    )
    for columns in ("reg", "dim"):
        shown = tied.table(columns=columns, bold=None).to_numpy().ravel()
        assert sorted(cell[:3] for cell in shown if cell) == ["201", "218", "404", "418"]
    assert [panel.lines[1].get_ydata()[0] for panel in tied.plot_sweep("reg").axes] == [218, 418]
    assert tied.table(columns="dim").shape == tied.tuned().table(columns="dim").shape == (2, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows": "agnet"}, "did you mean 'agent'"),
        ({"rows": "dim", "columns": "dim"}, "dim is given twice"),
        ({"format": "tex"}, "did you mean 'latex'"),
        ({"bold": "worst"}, "bold must be"),
        ({"agents": "C"}, "unknown agent 'C'"),
        ({"agents": []}, "agents is empty"),
        ({"agents": [{"B": "A(reg=2)"}, "B"]}, "two agents would have the label B"),
    ],
)
def test_a_bad_request_says_why(grid, options, message):
    with pytest.raises(ValueError, match=message):
        grid.table(**options)


def test_mathematics_is_kept_only_when_asked_for():
    results = from_finals({r"a_b $\|x_t\|$": [1, 2]})
    assert r"a\_b $\|x_t\|$ &" in results.table(format="latex", math=True)
    assert r"| a\_b $\Vert x_t\Vert $ |" in results.table(format="markdown", math=True)
    assert r"| a\_b \$\\\|x\_t\\\|\$ |" in results.table(format="markdown")


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX and Poppler"
)
def test_the_latex_compiles_and_prints_its_labels(grid):
    agents = [entry for label in AWKWARD for entry in one(label)]
    awkward = invented(agents[:2], agents, lambda seed, **_: seed - 5)
    tables = [
        awkward.table(format="latex"),
        awkward.table("env", columns=["metric", "agent"], format="latex"),
        grid.table(columns=["dim", "reg"], format="latex"),
        grid.table(agents={r"$\hat\theta_t ≤ λ$ 5%": "B"}, format="latex", math=True),
    ]
    Path("t.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\pdfpagewidth=20in\begin{document}"
        + "\n\n".join(tables)
        + r"\end{document}",
        encoding="utf-8",
    )
    subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], check=True, stdin=subprocess.DEVNULL)
    printed = subprocess.check_output(["pdftotext", "-layout", "t.pdf", "-"], encoding="utf-8")
    for words in ("50% & $5 #1", "[x] *y", "η Λ µ ≤", "---", "[U+4E2D]", "−3.5 ± 2.1", "dim=4"):
        assert words in printed


@pytest.mark.parametrize(
    ("family", "settings", "name"),
    [
        ("A(B(reg=sweep(1, 2)), d=sweep(3, 4))", {"d": 3}, "A(B(reg), d=3)"),
        ("A(r=sweep(')', 'sweep('), s='x=sweep(1)')", {}, "A(r, s='x=sweep(1)')"),
        ("A(sweep(B(), C(r=sweep(1, 2))))", {}, "A(…)"),
        ("Ann's (own)", {"d": 0.1 + 0.2}, "Ann's (own) (d=0.3)"),
    ],
)
def test_a_familys_name_drops_the_swept_values(family, settings, name):
    assert fill(family, settings) == name


def lucky(dim, seed, reg=None, **_):
    """On seeds 0 and 1 the best reg equals dim, and on the others it is the worst."""
    return 50 + seed if reg is None else (10 + seed) * (1 if (reg == dim) == (seed < 2) else 2)


def test_tuning_chooses_on_some_seeds_and_reports_on_the_others():
    results = invented(swept("E", "dim", [2, 4]), swept("A", "reg", [2, 4]) + one("B"), lucky)
    tuned = results.tuned()
    summary = tuned.summary()
    assert list(summary["agent"]) == ["A(reg=tuned)", "B"] * 2
    assert list(summary["reg"].dropna()) == [2, 4]
    assert list(summary["regret_mean"]) == [25, 52.5] * 2
    assert set(tuned.runs["seed"]) == {2, 3}
    assert tuned.table(columns="dim").shape == (2, 2)
    assert list(tuned.slopes("dim")["points"]) == [2, 2]
    assert list(results.tuned([3]).summary()["reg"].dropna()) == [4, 2]
    assert list(results.tuned(2, metric="reward").summary()["reg"].dropna()) == [4, 2]


def test_a_setting_cannot_win_by_failing_on_the_hard_seed():
    def figure(reg, seed, **_):
        return None if (reg, seed) == (1, 0) else [100, 1, 1, 1][seed] * reg

    assert invented(one("E"), swept("A", "reg", [1, 2]), figure).tuned().runs["reg"][0] == 2


@pytest.mark.parametrize(
    ("on", "message"), [(4, "on 4 of the study's 4"), ([], "on 0 of"), ([9], "no seed 9")]
)
def test_tuning_needs_seeds_on_both_sides(grid, on, message):
    with pytest.raises(ValueError, match=message):
        grid.tuned(on)


def test_tuning_needs_a_sweep():
    with pytest.raises(ValueError, match="nothing to tune"):
        from_finals(FINALS).tuned()


def test_the_slope_is_least_squares_and_its_interval_covers_the_exponent():
    rng, dims, hits = np.random.default_rng(0), [1, 3, 10, 100], 0
    for _ in range(5):
        luck = rng.gamma(4, size=(60, 30, 1)) * rng.gamma(9, size=(60, 30, 4))  # shared by a seed
        results = invented(
            swept("E", "dim", dims),
            swept("A", "n", range(60)),
            lambda n, seed, dim, luck=luck, **_: luck[n, seed, dims.index(dim)] * dim**0.5,
            seeds=30,
        )
        table = results.slopes("dim")
        hits += ((table["ci_low"] < 0.5) & (table["ci_high"] > 0.5)).sum()
    fit = stats.linregress(np.log(dims), np.log(luck[0].mean(axis=0) * np.sqrt(dims)))
    assert table["slope"][0] == pytest.approx(fit.slope)
    assert 0.91 < hits / 300 < 0.985


def test_the_answer_says_who_won_and_whether_the_seeds_can_tell():
    def words(results, agents=None):
        return " ".join(" ".join(answer(results._finished.only(agents), None)).split())

    assert words(from_finals(FINALS)) == (
        "On E, best has the lowest mean pseudo-regret, 25 ± 21. The seeds cannot tell it from wild."
    )
    assert "every other; next is steady" in words(from_finals(FINALS), ["steady", "best"])
    assert "One seed cannot tell" in words(from_finals({"a": [1], "b": [2]}))
    envs = swept("E", "dim", range(6))
    many = invented(envs, one("a") + one("b"), lambda agent, dim, **_: dim if agent == "a" else 4)
    assert answer(many._finished, None)[0] == (
        "a has the best mean pseudo-regret in 5 of 6 environments, "
        "and the seeds tell it from every other in 4."
    )
    assert "to 5.000 ± 0.000, on E(dim=5)" in words(many, "a")


def test_a_report_of_a_sweep_leads_with_the_answer_and_one_figure(cli):
    agents = [bl.OFUL(bl.Ridge(reg=bl.sweep(0.01, 1, 100))), bl.Uniform()]
    results = bl.compare(bl.Linear(horizon=100), agents, seeds=4, out="out")
    assert len(results.table(agents=agents[0])) == 3
    assert cli("report", "out").returncode == 0
    lead = Path("out/report.html").read_text(encoding="utf-8").partition("<details")[0]
    assert lead.count("<img") == 1
    assert lead.index("has the lowest mean") < lead.index("mean against reg") < lead.index("<table")
    assert cli("report", "out", "--tune-on", "3", "--metric", "reward").returncode == 0
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "OFUL(Ridge(reg=tuned)) has the highest mean reward" in page
    assert "chosen on 3 seeds, and all figures come from the other 1" in page
    assert cli("report", "out", "--tune-on", "4").returncode == 2
    assert Path("out/report.html").read_text(encoding="utf-8") == page
