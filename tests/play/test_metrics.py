"""`metrics=`: the right values, at no cost to the run."""

import threading
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from helpers import observe

import banditlab as bl

NAMED = ["error", "switches", "best_arm_share", "simple_regret"]
TOTALS = ["pseudo_regret", "regret", "reward"]
IRIS = bl.Table((np.random.default_rng(0).random((90, 2)), np.arange(90) % 3))


def distance(policy, env):
    return np.linalg.norm(policy.model.coef - env.theta)


def by_hand(env, seed):
    """The named metrics after every round, with ridge regression solved afresh."""
    policy, dim = bl.OFUL(bl.Ridge(1)).start(env.problem, seed), env.problem.dim
    arms, info = env.reset(seed=seed)
    gram, pull, played, hits, rows = np.eye(dim), np.zeros(dim), [], 0, []
    for t in range(1, env.problem.horizon + 1):
        theta, mask, offered = env.theta, info["action_mask"], arms
        played.append(arm := policy.choose(arms, mask))
        arms, reward, _, _, info = env.step(arm)
        policy.learn(x := offered[arm], reward)
        gram, pull, means = gram + np.outer(x, x), pull + reward * x, info["means"]
        coef = np.linalg.solve(gram, pull)
        hits += means[arm] == means[mask == 1].max()
        gap = means.max() - means[(offered @ coef).argmax()]
        rows.append(
            [np.linalg.norm(coef - theta), np.count_nonzero(np.diff(played)), hits / t, gap]
        )
    return np.array(rows)


@pytest.mark.parametrize(
    "env",
    [
        bl.Linear(6, n_arms=4, fixed_arms=True, horizon=300, noise_std=1),
        bl.Linear(3, availability=0.5, horizon=300, noise_std=1),
        bl.Drifting(40, n_arms=30, switches=75, horizon=300),  # several blocks
    ],
    ids=["fixed", "masked", "drifting"],
)
@pytest.mark.parametrize("wrap", [lambda env: env, gymnasium.Wrapper], ids=["blocks", "episode"])
def test_each_checkpoint_has_the_value_of_a_loop_by_hand(env, wrap):
    def top(policy, env):
        return (env.arms @ env.unwrapped.theta).max() - env.means.max()

    curves = bl.compare(
        wrap(env), bl.OFUL(bl.Ridge(1)), seeds=[3], metrics=[*NAMED, distance, top]
    ).curves
    expected = by_hand(env, 3)[curves["round"] - 1]
    assert curves[NAMED].to_numpy() == pytest.approx(expected)
    assert curves["distance"].to_numpy() == pytest.approx(expected[:, 0])
    assert curves["top"].abs().max() < 1e-12


def test_on_the_ball():
    env = bl.Ball(theta=[3, 4], horizon=40)
    results = bl.compare(env, bl.LinUCB(bl.Ridge(1)), seeds=1, metrics=NAMED, trace=True)
    x = results.trace[["x0", "x1"]].to_numpy()
    coef = np.linalg.solve(np.eye(2) + x.T @ x, x.T @ results.trace["reward"])
    moves = np.diff(x, axis=0).any(axis=1).sum()
    expected = [np.linalg.norm(coef - [3, 4]), moves, 0, 5 - coef @ [3, 4] / np.linalg.norm(coef)]
    assert list(results.runs[NAMED].iloc[0]) == pytest.approx(expected)


def test_in_regression():
    env = bl.Linear(3, n_arms=1, horizon=200)
    seen, infos = observe(env, 0, 200)
    x, y = seen[:, 0], [info["reward"] for info in infos]
    coef = np.linalg.solve(np.eye(3) + x.T @ x, x.T @ y)
    metrics = ["error", {"first": lambda model, env: model.coef[0]}]
    runs = bl.regress(env, bl.Ridge(1), seeds=1, metrics=metrics).runs
    assert (runs["error"][0], runs["first"][0]) == pytest.approx(
        (np.linalg.norm(coef - env.theta), coef[0])
    )
    assert runs["loss"][0] == bl.regress(env, bl.Ridge(1), seeds=1).runs["loss"][0]


def test_what_does_not_apply_is_empty():
    runs = bl.compare([bl.Linear(horizon=9), IRIS], [bl.OFUL(), bl.Uniform()], metrics=NAMED).runs
    known = runs.groupby(["env", "agent"], sort=False)[NAMED].count() > 0
    assert known.to_numpy().tolist() == [[1, 1, 1, 1], [0, 1, 1, 0], [0, 1, 1, 1], [0, 1, 1, 0]]
    on_table = runs[runs["rounds"] == 90]
    assert list(on_table["best_arm_share"]) == pytest.approx(list(on_table["reward"] / 90))


def inquisitor(policy, env):
    model, elsewhere = policy.model, env.arms + 1
    answers = model.coef, model.gram, model.solve(elsewhere), model.width(elsewhere)
    return sum(answer.sum() for answer in (*answers, model.predict(env.arms))) + model.log_det


def vandal(policy, env):
    """It also leaves every layout: it learns a vector off all arms, and draws a θ."""
    policy.choose(env.arms)
    policy.learn(np.ones(env.arms.shape[1]), 50.0)
    policy.model.sample(np.random.default_rng(0))
    env.arms[:], env.means[:], env.available[:] = 0, 0, False
    env.reset()
    env.step(0)
    return policy.model.log_det


@pytest.mark.parametrize(
    "env",
    [
        bl.Linear(30, horizon=200),
        bl.Linear(3, fixed_arms=True, horizon=50),
        bl.Linear(8, n_arms=3, fixed_arms=True, horizon=50),
        IRIS,
        gymnasium.Wrapper(bl.Linear(3, horizon=50)),
    ],
    ids=["fresh", "fixed", "in a span", "in blocks", "episode"],
)
def test_measuring_never_changes_a_run(env):
    agents, options = (
        [bl.OFUL(), bl.Thompson(bl.Ridge("auto"))],
        {"seeds": 2, "trace": True, "audit": True},
    )
    plain = bl.compare(env, agents, **options)
    queried = bl.compare(env, agents, metrics=inquisitor, **options)
    pd.testing.assert_frame_equal(queried.runs[list(plain.runs)], plain.runs, check_exact=True)
    measured = bl.compare(env, agents, metrics=[vandal, *NAMED], **options)
    pd.testing.assert_frame_equal(measured.trace, plain.trace, check_exact=True)
    pd.testing.assert_frame_equal(measured.runs[list(plain.runs)], plain.runs, check_exact=True)
    assert (measured.curves["vandal"] > 0).all()
    unspoilt = bl.compare(env, agents, metrics=NAMED, seeds=2).curves
    pd.testing.assert_frame_equal(measured.curves[list(unspoilt)], unspoilt)


@bl.compiled
class Counter(bl.Agent):
    def start(self, problem, seed=0):
        self.model, self.sums, self.bonus = bl.Ridge().start(problem), np.zeros(problem.dim), 0.1
        return self

    def scores(self, arms):
        return self.model.predict(arms) + self.bonus * self.model.width(arms) + self.sums[0]

    def learn(self, x, reward):
        self.model.learn(x, reward)
        self.sums[0] += 1


def test_a_metric_has_its_own_compiled_policy_in_all_but_cost():
    def meddle(policy, env):
        assert isinstance(policy, Counter)
        assert not hasattr(policy, "interval")
        model, rounds = policy.model, policy.sums[0]
        before = model.log_det
        policy.sums[:], model.coef[:], policy.bonus = np.nan, np.nan, 99.0
        policy.learn([5, 5, 5], 1.0)
        assert (policy.bonus, model.log_det > before) == (99, True)
        return rounds

    env = bl.Linear(3, horizon=30)
    measured = bl.compare(env, Counter(), seeds=1, metrics=meddle)
    assert list(measured.curves["meddle"]) == list(range(1, 31))
    assert measured.runs[TOTALS].equals(bl.compare(env, Counter(), seeds=1).runs[TOTALS])


def test_nor_does_a_named_metric_whose_look_would():
    class Fidget(bl.Agent):
        def start(self, problem, seed=0):
            self.rng = np.random.default_rng(seed)
            return self

        def scores(self, arms):
            return self.rng.random(len(arms))

        def recommend(self, arms):
            return self.scores(arms).argmax()

        def learn(self, x, reward):
            pass

    plain, measured = (
        bl.compare(bl.Linear(horizon=50), Fidget(), seeds=2, metrics=metrics).runs[TOTALS]
        for metrics in (None, NAMED)
    )
    assert measured.equals(plain)


def test_it_flows_into_every_table_and_figure(cli):
    env, name = bl.Drifting(2, switches=bl.sweep(20, 40, 80), horizon=80), "=‖θ̂ − θ‖ <b>1.0"
    agents = {"a": bl.OFUL(), "b": bl.Thompson(bl.Ridge("auto"))}
    results = bl.compare(env, agents, seeds=3, metrics=[{name: distance}, "switches"], out="kept")
    finals = results.runs[name].to_numpy().reshape(3, 2, 3)
    assert list(results.runs["env_switches"].unique()) == [20, 40, 80]
    assert list(results.summary()[f"{name}_mean"]) == pytest.approx(finals.mean(axis=2).ravel())
    difference = (finals[:, 1] - finals[:, 0]).mean(axis=1)
    assert list(results.versus("a", metric=name)["difference"]) == pytest.approx(difference)
    assert results.plot(metric=name).axes[0].lines[0].get_ydata()[-1] == finals[0, 0].mean()
    pd.testing.assert_frame_equal(bl.load("kept").curves, results.curves)
    assert f"'{name}" in pd.read_csv("kept/runs.csv")
    assert cli("report", "kept", "--metric", name).returncode == 0
    assert "<b>1.0" not in Path("kept/report.html").read_text(encoding="utf-8")


def test_a_changed_function_is_not_answered_from_stored_runs():
    def run(scale):
        metrics = {"m": lambda policy, env: scale * distance(policy, env)}
        return bl.compare(bl.Linear(horizon=9), bl.OFUL(), seeds=1, metrics=metrics, out="kept")

    once, again, doubled = run(1), run(1), run(2)
    assert again.summary().equals(once.summary())  # its time too, so it was not run again
    assert doubled.runs["m"][0] == 2 * once.runs["m"][0]


def test_a_function_never_passes_for_the_built_in_of_its_name(cli):
    def error(policy, env):
        return 7

    results = bl.compare(bl.Linear(horizon=5), bl.Uniform(), seeds=1, metrics=error, out="kept")
    assert results.runs["error"][0] == 7
    assert "unknown metric '<function error>'" in cli("run", "kept/study.toml").stderr


def test_flags_a_study_file_and_workers(cli):
    Path("lab.py").write_text("def log_det(policy, env):\n    return policy.model.log_det\n")
    flags = ["--metric", "switches", "--metric", "log_det", "--agent", "oful", "--horizon", 20]
    first = cli("run", *flags, "--seeds", 2, "--load", "lab.py", "--out", "a", "--jobs", 2)
    assert "Log det" in first.stdout
    assert cli("run", "a/study.toml", "--load", "a/plugins/lab.py", "--out", "b").returncode == 0
    pd.testing.assert_frame_equal(bl.load("a").curves, bl.load("b").curves)


@pytest.mark.parametrize(
    ("metrics", "cause"),
    [
        ("switchs", "did you mean 'switches'"),
        ({"regret": distance}, "use the name 'regret' already"),
        ({"Seeds": distance}, "use the name 'Seeds' already"),
        (["error", {"error": distance}], "two metrics have the name"),
        ([lambda policy, env: 0], "needs a name"),
        ({"m": 3}, "a name or a function"),
        ({"m": lambda policy: 0}, r"must take \(policy, env\)"),
    ],
)
def test_bad_metrics_are_refused_before_the_run(metrics, cause):
    with pytest.raises(ValueError, match=cause):
        bl.compare(bl.Linear(), bl.Uniform(), metrics=metrics)


def test_a_metric_that_fails_is_named_and_costs_only_that_agent():
    env = bl.Linear(horizon=9)
    with pytest.raises(bl.RunError, match=r"metric 'distance' failed.*return None") as failure:
        bl.compare(env, [bl.OFUL(), bl.Uniform()], seeds=1, metrics=distance)
    assert list(failure.value.results.runs["agent"]) == ["OFUL()"]
    with pytest.raises(bl.RunError, match=r"one real number or None, not shape \(10,\)"):
        bl.compare(env, bl.OFUL(), seeds=1, metrics={"m": lambda policy, env: env.theta})

    class Locked(bl.Uniform):
        def start(self, problem, seed=0):
            self.lock = threading.Lock()
            return self

    with pytest.raises(bl.RunError, match="measured on a copy"):
        bl.compare(env, Locked(), seeds=1, metrics={"m": lambda policy, env: policy.lock.locked()})
