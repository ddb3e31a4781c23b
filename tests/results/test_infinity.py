"""A swept infinity, and a 0 on a logarithmic axis, keep a place in every figure."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from helpers import FirstArm
from invented import invented, one, swept

import banditlab as bl

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def along(values, figure):
    return invented(one("E"), swept("A", "eps", values), lambda eps, **_: figure(eps))


def at_tick(panel, name):
    """The heights of the markers that stand over this tick."""
    panel.figure.draw_without_rendering()
    (x,) = [tick.get_position()[0] for tick in panel.get_xticklabels() if tick.get_text() == name]
    assert panel.get_xlim()[0] < x < panel.get_xlim()[1]
    marked = [line.get_xydata() for line in panel.lines if line.get_marker() != "None"]
    return x, [y for place, y in np.concatenate(marked) if place == x and np.isfinite(y)]


@pytest.mark.parametrize("log", [None, False, "x", True])
@pytest.mark.parametrize("values", [[0.1, 1, 10], [1], list(range(1, 40))])
def test_infinity_stands_beyond_the_other_values(log, values):
    results = along([math.inf, *values], lambda eps: 5 + 1 / eps)
    x, heights = at_tick(results.plot_sweep("eps", log=log).axes[0], "∞")
    assert (x > max(values), heights) == (True, [5])


def test_both_infinities_have_places():
    panel = along([-math.inf, math.inf], lambda eps: 2 + (eps > 0)).plot_sweep("eps").axes[0]
    assert [at_tick(panel, name)[1] for name in ("−∞", "∞")] == [[2], [3]]


@pytest.mark.parametrize("log", [None, "x"])
def test_zero_stands_before_a_logarithmic_axis(log):
    panel = along([0, 0.01, 1, 100], lambda eps: 7 + eps).plot_sweep("eps", log=log).axes[0]
    x, heights = at_tick(panel, "0")
    assert (panel.get_xscale(), x < 0.01, heights) == ("log", True, [7])


def test_neither_end_makes_an_even_sweep_logarithmic():
    for values in ([1, 2, 3, math.inf], range(50)):
        assert along(values, lambda eps: 1).plot_sweep("eps").axes[0].get_xscale() == "linear"


@pytest.mark.parametrize("at_the_ends", [3, None])
def test_a_slope_leaves_out_both_ends(at_the_ends):
    results = along([0, 1, 4, math.inf], lambda eps: eps**-0.5 if 0 < eps < 9 else at_the_ends)
    assert results.slopes("eps").loc[0, ["points", "slope"]].tolist() == pytest.approx([2, -0.5])


@dataclass
class Private(FirstArm):
    epsilon: float = 1.0


def test_an_expression_takes_infinity_and_its_study_file_repeats_it(cli):
    env = "Constrained(Linear(horizon=30), limit=sweep(0, inf))"
    assert cli("run", "--env", env, "--env", "Linear(horizon=30)", "--out", "a").returncode == 0
    assert cli("run", "a/study.toml", "--out", "b").returncode == 0
    runs = bl.load("b").runs
    unlimited, plain = runs[runs["limit"] == math.inf], runs[runs["limit"].isna()]
    assert list(unlimited["pseudo_regret"]) == pytest.approx(list(plain["pseudo_regret"]))
    assert bl.parse("-inf") == -math.inf


def test_infinity_survives_the_folder_and_reaches_the_report(cli):
    bl.compare(bl.Linear(horizon=9), Private(bl.sweep(0.1, 1, math.inf)), seeds=2, out="out")
    assert list(bl.load("out").summary()["epsilon"]) == [0.1, 1, math.inf]
    assert cli("report", "out", "--format", "svg").returncode == 0
    assert "∞" in Path("out/figures/sweep-epsilon.svg").read_text(encoding="utf-8")
    assert "Private(epsilon=inf)" in Path("out/report.html").read_text(encoding="utf-8")
