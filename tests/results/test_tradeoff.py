"""One metric against another, along a sweep."""

import itertools
import math

import matplotlib.pyplot as plt
import numpy as np
import pytest
from invented import invented, one, swept
from scipy import stats

import banditlab as bl

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
LUCK = np.array([0.9, 1.0, 1.0, 1.1])  # by seed, with a mean of 1


def traded(envs, agents, pair):
    """`pair(**settings)` gives the mean reward and regret."""
    results = invented(envs, agents, lambda **_: 0)
    for index, seed, run in results._finished.found:
        reward, regret = LUCK[seed] * np.array(pair(**results._outline.cells[index].settings))
        run.curves.update(reward=np.full(3, reward), regret=np.full(3, regret))
    return results


@pytest.fixture
def privacy():
    agents = swept("A", "eps", [1, math.inf, 0.5]) + swept("B", "n", [2, 3]) + one("C")
    return traded(one("E"), agents, lambda eps=4, n=0: (10 + 1 / eps + n, 20 - 4 / eps + n))


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def points(panel):
    return [line.get_xydata().round(9).tolist() for line in panel.lines]


def test_each_family_is_a_line_in_the_order_of_its_values(privacy):
    figure = privacy.plot_tradeoff("reward", "regret")
    (panel,) = figure.axes
    assert legend(figure) == ["A(eps)", "B(n)", "C"]
    assert points(panel) == [
        [[12, 12], [11, 16], [10, 20]],
        [[12.25, 21], [13.25, 22]],
        [[10.25, 19]],
    ]
    notes = {note.get_text(): np.round(note.xy, 9).tolist() for note in panel.texts}
    assert notes.keys() == {"eps=0.5", "1", "∞", "n=2", "3"}
    assert (notes["eps=0.5"], notes["∞"]) == ([12, 12], [10, 20])
    assert (panel.get_xlabel(), panel.get_ylabel()) == ("Final reward", "Final regret")


def test_both_axes_have_students_interval(privacy):
    across, up = privacy.plot_tradeoff("reward", "regret", agents="C").axes[0].collections
    reach = np.array(stats.ttest_1samp(LUCK, 0).confidence_interval())
    assert across.get_segments()[0][:, 0] == pytest.approx(10.25 * reach)
    assert up.get_segments()[0][:, 1] == pytest.approx(19 * reach)
    assert not privacy.plot_tradeoff("reward", "regret", band=None).axes[0].collections


def test_lines_follow_the_agents_longest_sweep_unless_told():
    agents = [(f"A({a}, {b})", "A", {"a": a, "b": b}) for a in (1, 2) for b in (1, 2, 3)]
    results = traded(swept("E", "dim", [5, 6]), agents, lambda a, b, dim: (a + dim, b))
    figure = results.plot_tradeoff("reward", "regret")
    assert (len(figure.axes), legend(figure)) == (2, ["A (a=1)", "A (a=2)"])
    assert points(figure.axes[1])[0] == [[7, 1], [7, 2], [7, 3]]
    (panel,) = results.plot_tradeoff("reward", "regret", along="dim").axes
    assert (len(panel.lines), points(panel)[0]) == (6, [[6, 1], [7, 1]])
    assert len(results.plot_tradeoff("reward", "regret", env="E(dim=6)").axes) == 1


@pytest.mark.parametrize("name", ["batch", "delay"])
def test_with_no_swept_agent_lines_follow_the_timing(name):
    timing, agents = {name: bl.sweep(9, 1, 3)}, [bl.OFUL(), bl.Greedy()]
    results = bl.compare(bl.Linear(horizon=40), agents, seeds=3, metrics="switches", **timing)
    figure = results.plot_tradeoff("switches", "pseudo_regret")
    means = results.runs.groupby(["agent", name])[["switches", "pseudo_regret"]].mean()
    assert legend(figure) == ["OFUL()", "Greedy()"]
    assert figure.axes[0].lines[0].get_xydata() == pytest.approx(means.loc["OFUL()"].to_numpy())


def test_a_mean_of_zero_or_infinity_has_a_place():
    results = traded(one("E"), swept("A", "eps", [0, 1, 10, 100, math.inf]), lambda eps: (eps, 5))
    (panel,) = results.plot_tradeoff("reward", "regret").axes
    ticks = {tick.get_text(): tick.get_position()[0] for tick in panel.get_xticklabels()}
    assert panel.get_xscale() == "log"
    assert 0 < ticks["0"] < 1 < 100 < ticks["∞"]
    assert [[ticks["0"], 5], [ticks["∞"], 5]] in [
        line.get_xydata().tolist() for line in panel.lines
    ]


@pytest.mark.parametrize("own_axes", [False, True])
def test_no_note_covers_another_or_leaves_the_panel(own_axes):
    results = traded(one("E"), swept("A", "n", range(1, 60)), lambda n: (1 / n, 2 / n))
    drawn = results.plot_tradeoff(
        "reward", "regret", log=False, ax=plt.subplots()[1] if own_axes else None
    )
    panel = drawn if own_axes else drawn.axes[0]
    panel.figure.draw_without_rendering()
    boxes = [note.get_window_extent() for note in panel.texts]
    assert {"n=1", "59"} <= {note.get_text() for note in panel.texts}
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert all(panel.bbox.contains(*box.min) and panel.bbox.contains(*box.max) for box in boxes)


def test_a_swept_text_stays_text():
    results = traded(one("E"), swept("A", "s", ["$a$", "$"]), lambda s: (len(s), 1))
    notes = results.plot_tradeoff("reward", "regret").axes[0].texts
    assert [note.get_text() for note in notes] == [r"s=\$a\$", r"\$"]


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ("rewad", {}, "did you mean 'reward'"),
        ("reward", {"along": "ep"}, "did you mean 'eps'"),
        ("reward", {"log": "both"}, "log must be"),
        ("pseudo_regret", {"log": "x"}, "pseudo_regret has none"),
    ],
)
def test_a_bad_request_says_why(privacy, x, options, message):
    with pytest.raises(ValueError, match=message):
        privacy.plot_tradeoff(x, "regret", **options)


def test_runs_without_a_figure_are_left_out():
    agents = [bl.OFUL(), bl.Uniform()]
    results = bl.compare(bl.Linear(horizon=9), agents, seeds=1, metrics="error")
    assert legend(results.plot_tradeoff("error", "regret")) == ["OFUL()"]
    with pytest.raises(ValueError, match="no run has a figure for both error and regret"):
        results.plot_tradeoff("error", "regret", agents=bl.Uniform())
