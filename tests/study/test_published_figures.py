"""Figures from independent prototypes and from the papers, within their sampling error."""

from pathlib import Path

import pytest

import banditlab as bl

STUDIES = sorted((Path(__file__).parents[2] / "studies").glob("*.toml"))


def assert_consistent(results, metric, expected):
    """`expected` has a mean and its standard error for each row of the summary."""
    groups = results.runs.groupby(results.runs.columns[1], sort=False)[metric]
    for mean, error, (their_mean, their_error) in zip(
        groups.mean(), groups.sem(), expected, strict=True
    ):
        assert mean == pytest.approx(their_mean, abs=3.5 * (error**2 + their_error**2) ** 0.5)


def test_the_slides_bandit():
    env = bl.Linear(
        100, horizon=10**5, arm_norm=200, theta="ball", noise_std=0.1**0.5, fixed_arms=True
    )
    agents = bl.OFUL(
        bl.sweep(bl.Ridge(1e-5), bl.Forward(1e-5)), delta=1e-3, radius=bl.sweep("paper", "tight")
    )
    expected = [(449, 27), (331, 10), (18_366, 866), (1785, 11)]
    assert_consistent(bl.compare(env, agents, seeds=30), "pseudo_regret", expected)


def test_the_slides_regression():
    oracles = [kind(bl.sweep(0.001, 0.1448, 1, 10)) for kind in (bl.Ridge, bl.Forward)]
    means = [0.92, 0.70, 1.19, 6.97, 1.24, 1.21, 1.71, 7.44]
    errors = [spread / 20 for spread in (0.54, 0.18, 0.31, 2.08, 0.43, 0.36, 0.48, 2.22)]
    results = bl.regress(bl.Linear(5, n_arms=1, theta="ball"), oracles, seeds=100)
    assert_consistent(results, "regret", zip(means, errors, strict=True))


@pytest.mark.parametrize(
    ("drift", "discount", "expected"),
    [
        (
            {"theta": [[1, 0], [-1, 0], [0, 1], [0, -1]], "switches": [1000, 2000, 3000]},
            0.99412,
            (1027, 4174),
        ),
        (
            {"theta": [[1, 0], [0, 1]], "drift": "rotate", "speed": 1.5708 / 3000, "until": 3000},
            0.99742,
            (170, 1494),
        ),
    ],
)
def test_the_drift_experiments(drift, discount, expected):
    env = bl.Drifting(n_arms=50, arms="cube", arm_norm=1, noise_std=1, horizon=6000, **drift)
    agents = bl.OFUL(bl.Ridge(0.1, discount=bl.sweep(discount, 1)), delta=0.01)
    found = bl.compare(env, agents, seeds=40).summary()["pseudo_regret_mean"]
    assert list(found) == pytest.approx(expected, rel=0.08)


@pytest.mark.parametrize(
    ("file", "target", "mistakes"),
    [
        ("agaricus-lepiota.data", 0, 63),
        ("shuttle.trn", 9, 416),
        ("magic04.data", 10, 1073),
        ("adult.data", 14, 856),
    ],
)
def test_linucb_on_real_tables(file, target, mistakes, real_data):
    env = bl.Table(real_data / file, target=target, horizon=5000)
    results = bl.compare(env, bl.LinUCB(bl.Ridge(1), alpha=1), seeds=20)
    # The figure is a mean of five shuffles, too few to estimate their own spread.
    spread = results.runs["pseudo_regret"].std()
    assert_consistent(results, "pseudo_regret", [(mistakes, spread / 5**0.5)])


def test_ridge_on_eyedata(real_data):
    results = bl.regress(bl.Dataset(real_data / "eyedata.csv", target="y"), bl.Ridge(), seeds=1)
    assert results.runs["loss"][0] == pytest.approx(54, rel=0.1)


@pytest.mark.parametrize("study", STUDIES, ids=lambda path: path.stem)
def test_every_shipped_study_reproduces_quickly(study, cli):
    assert study.stem in cli("reproduce").stdout
    assert cli("reproduce", study.stem, "--quick", "--seeds", 2).returncode == 0
    figure = "coverage.png" if "[loggers]" in study.read_text("utf-8") else "curves.png"
    assert Path("runs", f"{study.stem}-quick", "figures", figure).is_file()
