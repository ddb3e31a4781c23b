"""Best-arm identification: stopping, recommending, and the error rate."""

from dataclasses import dataclass
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import banditlab as bl

TWO = {"arms": [[1, 0], [0, 1]], "theta": [0.3, 0], "noise_std": 1}


@dataclass
class Race(bl.Agent):
    """Plays two arms in turn, until one's total is ahead by a margin."""

    margin: float = 3.0
    tolerance: float = 0.0

    def start(self, problem, seed=0):
        self.lead, self.turn, self.done = 0.0, 0, False
        return self

    def choose(self, arms, mask):
        self.turn += 1
        return self.turn % 2

    def learn(self, x, reward):
        self.lead += (x[0] - x[1]) * reward
        self.done = abs(self.lead) > self.margin

    def recommend(self, arms):
        return 0 if self.lead > 0 else 1


@bl.compiled
class QuickRace(Race):
    pass


def by_hand(seed, margin=3.0):
    env, lead = bl.Linear(**TWO), 0.0
    env.reset(seed=seed)
    for played in range(1, 1001):
        reward = env.step(played % 2)[1]
        lead += -reward if played % 2 else reward
        if abs(lead) > margin:
            break
    return played, lead > 0


@pytest.mark.parametrize("agent", [Race(), QuickRace()], ids=["plain", "compiled"])
@pytest.mark.parametrize("wrap", [lambda env: env, gymnasium.Wrapper], ids=["blocks", "episode"])
def test_a_run_ends_in_the_round_that_leaves_it_done(agent, wrap):
    results = bl.compare(wrap(bl.Linear(**TWO)), agent, seeds=30, trace=True, metrics="switches")
    rounds, right = zip(*map(by_hand, range(30)), strict=True)
    runs = results.runs
    assert list(runs["rounds"]) == list(rounds)
    assert list(runs["correct"]) == list(right) == list(runs["recommended"] == 0)
    assert 0 < sum(right) < 30
    assert runs["stopped"].all()
    assert list(runs["switches"]) == [count - 1 for count in rounds]
    assert list(runs["pseudo_regret"]) == pytest.approx([0.3 * ((n + 1) // 2) for n in rounds])
    assert len(results.trace) == sum(rounds)


def test_the_summary_has_the_error_rate_with_its_exact_interval():
    results = bl.compare(bl.Linear(**TWO), [Race(), bl.Uniform()], seeds=30, out="kept")
    rounds, right = zip(*map(by_hand, range(30)), strict=True)
    race, uniform = (row for _, row in results.summary().iterrows())
    interval = stats.binomtest(30 - sum(right), 30).proportion_ci()
    assert race["error_rate"] == pytest.approx(1 - np.mean(right))
    assert (race["error_rate_ci_low"], race["error_rate_ci_high"]) == pytest.approx(interval)
    assert race["rounds_mean"] == pytest.approx(np.mean(rounds))
    assert uniform["rounds_mean"] == 1000
    assert uniform[["error_rate", "stopped_share"]].isna().all()
    pd.testing.assert_frame_equal(bl.load("kept").runs, results.runs)


def test_a_run_that_is_never_done_recommends_at_the_horizon():
    results = bl.compare(bl.Linear(**TWO), Race(margin=1e9), seeds=3)
    assert list(results.runs["rounds"]) == [1000] * 3
    assert list(results.runs["correct"]) == [by_hand(seed, 1e9)[1] for seed in range(3)]
    assert results.summary()["stopped_share"][0] == 0


def test_an_arm_within_the_tolerance_is_right():
    agents = Race(tolerance=bl.sweep(0.29, 0.3))
    tight, loose = bl.compare(bl.Linear(**TWO), agents, seeds=30).summary()["error_rate"]
    assert tight > loose == 0


def test_no_rounds_are_drawn_once_all_have_stopped():
    runs = bl.compare(bl.Linear(**TWO, horizon=10**15), QuickRace(), seeds=1).runs
    assert runs["rounds"][0] == by_hand(0)[0]


def test_the_recommendation_of_a_fixed_budget_is_judged_among_all_arms():
    class Last(bl.Uniform):
        def recommend(self, arms):
            return len(arms) - 1

    env = bl.Linear(n_arms=3, availability=0.3, horizon=1)
    expected = [(env.reset(seed=seed)[0] @ env.theta).argmax() == 2 for seed in range(12)]
    runs = bl.compare(env, Last(), seeds=12).runs
    assert list(runs["correct"]) == expected
    assert any(expected)
    assert "stopped" not in runs


def test_a_done_for_its_own_use_stops_nothing():
    class Committed(Race):
        recommend = None

    runs = bl.compare(bl.Linear(**TWO), Committed(), seeds=1).runs
    assert runs["rounds"][0] == 1000


def test_slips_are_named():
    class Vague(Race):
        def recommend(self, arms):
            return arms[0]

    class Called(bl.Uniform):
        def recommend(self, arms):
            return 0

        def done(self):
            return False

    with pytest.raises(bl.RunError, match="recommend must return the index"):
        bl.compare(bl.Linear(**TWO), Vague(), seeds=1)
    with pytest.raises(ValueError, match="not a method"):
        bl.compare(bl.Linear(**TWO), Called(), seeds=1)


def test_agents_that_all_stop_are_compared_by_their_rounds(cli):
    results = bl.compare(bl.Linear(**TWO), Race(bl.sweep(1, 3, 9)), seeds=20, out="race")
    means = [np.mean([by_hand(seed, margin)[0] for seed in range(20)]) for margin in (1, 3, 9)]
    versus = results.versus(Race(1))
    assert list(versus["metric"]) == ["rounds"] * 2
    assert list(versus["difference"]) == pytest.approx(np.subtract(means[1:], means[0]))
    assert list(results.table(metric=["rounds", "correct"])) == ["Rounds", "Correct"]
    rounds, going = results.plot(agents=Race(3)).axes[0].lines[0].get_data()
    ends = np.array([by_hand(seed)[0] for seed in range(20)])
    assert going == pytest.approx([(ends > round_).mean() for round_ in rounds])
    results.plot_sweep("margin", metric="correct")
    results.plot_spread(metric="correct")
    assert "Error rate" in cli("report", "race", "--table", "markdown").stdout
    wrong = sum(not by_hand(seed, 1)[1] for seed in range(20))
    assert f"{wrong} of 20 for Race(margin=1)" in Path("race/report.html").read_text("utf-8")


def test_lingape_is_right_within_its_epsilon():
    env = bl.Linear(arms=np.eye(3), theta=[0.5, 0.49, 0], horizon=10**6)
    runs = bl.compare(env, bl.LinGapE(epsilon=0.2), seeds=20, metrics="simple_regret").runs
    assert set(runs["recommended"]) == {0, 1}
    assert runs["correct"].all()
    assert list(runs["simple_regret"]) == pytest.approx(list(0.01 * runs["recommended"]))
    policy, (arms, _), rounds = bl.LinGapE(epsilon=0.2).start(env.problem), env.reset(seed=0), 0
    while not policy.done:
        arm, rounds = policy.choose(arms), rounds + 1
        policy.learn(arms[arm], env.step(arm)[1])
    assert runs["rounds"][0] == rounds


def test_the_regret_of_a_run_that_stopped_is_not_ranked_beside_full_ones():
    env = bl.Linear(3, n_arms=5, fixed_arms=True, horizon=2000)
    results = bl.compare(env, {"short": bl.LinGapE(epsilon=0.3), "full": bl.Uniform()}, seeds=5)
    assert list(results.versus("full")["verdict"]) == ["cannot tell"]
    rows = results.table(format="markdown", bold="best").splitlines()
    assert [("short" in row, "**" in row) for row in rows if "±" in row and "|" in row] == [
        (True, False),
        (False, True),
    ]


def test_a_band_around_a_share_stays_within_one():
    env = bl.Linear(3, n_arms=5, fixed_arms=True, horizon=2000)
    (panel,) = bl.compare(env, bl.LinGapE(epsilon=0.3), seeds=3).plot().axes
    assert max(path.vertices[:, 1].max() for path in panel.collections[0].get_paths()) == 1
