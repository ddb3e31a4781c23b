"""On a table, the results say what always playing one arm would have earned."""

import numpy as np
import pandas as pd
import pytest

import banditlab as bl

VISITS = pd.DataFrame(
    {"age": np.arange(40.0) % 7, "plan": ["plus", "basic", "basic", "basic"] * 10}
)


def test_a_tables_summary_names_its_best_arm():
    summary = bl.Table(VISITS, target="plan").summary
    assert "The best single arm, 'basic', earns 0.75 a round: that is FixedArm(1)" in summary


def test_a_masked_arm_earns_the_mean_of_the_others():
    ratings = pd.DataFrame({"a": [1, np.nan, 1, 1], "b": [0, 0.4, 0, 0], "c": [0, 0.2, np.nan, 0]})
    env = bl.Table(ratings, rewards=["a", "b", "c"], missing_rewards="mask")
    assert "'a', earns 0.825 a round" in env.summary
    assert bl.compare(env, bl.Uniform(), seeds=1).runs["best_arm_reward"][0] == pytest.approx(3.3)


def test_each_run_has_the_best_fixed_arm_on_its_own_rows():
    env = bl.Table(VISITS, target="plan", horizon=9)
    results = bl.compare(env, bl.FixedArm(bl.sweep(0, 1)), seeds=6, out="out")
    runs = bl.load("out").runs
    best = runs.groupby("seed")["reward"].transform("max")
    assert best.nunique() > 1
    assert list(runs["best_arm_reward"]) == list(best)
    assert list(results.summary()["best_arm_reward_mean"]) == pytest.approx([best.mean()] * 2)


def test_the_command_line_names_who_lost_to_it(cli):
    VISITS.to_csv("visits.csv", index=False)
    env = "Table('visits.csv', target='plan')"
    shown = cli("run", "--env", env, "--agent", "Uniform", "--agent", "FixedArm(1)", "--seeds", 3)
    assert "mean reward of 30.00. Below that: Uniform()." in shown.stdout


def test_other_environments_have_no_such_column():
    assert "best_arm_reward" not in bl.compare(bl.Linear(horizon=5), bl.Uniform(), seeds=1).runs
