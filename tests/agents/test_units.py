"""A change of unit changes no choice of a default agent, on any default oracle."""

import dataclasses
import inspect
import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import taught
from hypothesis import given, settings
from hypothesis import strategies as st

import banditlab as bl
from banditlab._plugins.registry import built_ins

AGENTS, ORACLES = built_ins()["agents"], built_ins()["oracles"]
ON_ORACLES = [agent for agent in AGENTS if "oracle" in inspect.signature(agent).parameters]
LINEAR = [oracle for oracle in ORACLES if oracle is not bl.Logistic]
VARIANTS = [
    *(f"OFUL(radius='{name}')" for name in ("tight", "mixture", "likelihood_ratio")),
    *("OFULf(radius='tight')", "OFULf(radius='regret_bound')", "OFUL(switch_after=1)"),
    *("OFUL(Ridge(discount=0.95))", "OFUL(SeqSEW, radius='regret_bound')", "OFULf(reg=0)"),
    *("OFUL(BayesianRidge, radius='estimated')", "Thompson(SeqSEW('doubling'))"),
    *("LinIMED(1)", "LinIMED(2)", "IDS(gap='difference', gain='full')"),
]
units = st.floats(-6, 6).map(lambda power: 10**power)
seeds = st.integers(0, 1000)


def pairings(oracles):
    for agent in ON_ORACLES:
        for oracle in oracles:
            lacks = {bl.LinUCB: [bl.SeqSEW], bl.Thompson: [bl.Forward]}.get(agent, [])
            yield from [] if oracle in lacks else [f"{agent.__name__}({oracle.__name__})"]


def everyone(*, fixed_arms):
    able = (agent for agent in AGENTS if fixed_arms or not hasattr(agent, "needs_fixed_arms"))
    return [*(one.__name__ for one in able if one not in ON_ORACLES), *pairings(LINEAR), *VARIANTS]


def played(env, names, seed, **options):
    results = bl.compare(env, {name: name for name in names}, seeds=[seed], trace=True, **options)
    return {name: list(arms) for name, arms in results.trace.groupby("agent", observed=True)["arm"]}


def differing(first, second):
    return [name for name in first if first[name] != second[name]]


@pytest.mark.parametrize(
    ("noise", "shape"),
    [
        (0.3, {"dim": 4, "n_arms": 12, "fixed_arms": True}),
        (0, {"dim": 4, "n_arms": 12, "fixed_arms": True}),
        (0.1, {"dim": 9, "n_arms": 5, "fixed_arms": True, "availability": 0.8}),
        (0.2, {"dim": 12, "arms": "rademacher", "sparsity": 2}),
        (0.5, {"dim": 3, "arms": "gaussian"}),
    ],
    ids=["fixed", "noiseless", "masked", "sparse", "unbounded"],
)
@settings(max_examples=3)
@given(arm_unit=units, reward_unit=units, seed=seeds)
def test_simulated_arms_and_rewards_may_have_any_unit(noise, shape, arm_unit, reward_unit, seed):
    def run(x, y):
        env = bl.Linear(**shape, horizon=120, arm_norm=x, theta_norm=y / x, noise_std=noise * y)
        return played(env, everyone(fixed_arms="fixed_arms" in shape), seed)

    assert differing(run(1, 1), run(arm_unit, reward_unit)) == []


@settings(max_examples=3)
@given(units, seeds)
def test_the_arms_of_a_logistic_problem_may_have_any_unit(unit, seed):
    names = [*pairings([bl.Logistic]), "OFUL(Logistic, radius='ofuglb')"]

    def run(x):
        shape = {"n_arms": 5, "fixed_arms": True, "link": "logistic", "horizon": 60}
        return played(bl.Linear(3, **shape, arm_norm=x, theta_norm=3 / x), names, seed)

    assert differing(run(1), run(unit)) == []


def table(kind, rows=150, arms=3):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 3))
    means = X @ rng.normal(size=(3, arms)) / 2
    noisy = means + rng.normal(size=means.shape) / 2
    return X, {"clicks": 1.0 * (noisy > 0), "stars": np.round(3 + noisy), "sales": np.exp(noisy)}[
        kind
    ]


@pytest.mark.parametrize("kind", ["clicks", "stars", "sales"])
@settings(max_examples=3)
@given(unit=units, shift=st.sampled_from([100, -3, 1e4]), seed=seeds)
def test_a_tables_rewards_may_have_any_unit_and_origin(kind, unit, shift, seed):
    (X, Y), names = table(kind), everyone(fixed_arms=False)
    moved = bl.Table((X, unit * (Y + shift)))
    assert differing(played(bl.Table((X, Y)), names, seed), played(moved, names, seed)) == []


def test_so_may_those_of_a_log_and_of_a_corrupted_table():
    X, Y = table("sales", rows=900)
    arms = np.random.default_rng(1).integers(3, size=len(X))

    def both(Y):
        rows = pd.DataFrame(X).assign(arm=arms, paid=Y[np.arange(len(Y)), arms])
        log = bl.Log(rows, action="arm", reward="paid", propensity="uniform")
        runs = [played(env, ["LinUCB", "OFUL"], 0) for env in (log, bl.Corrupted(bl.Table((X, Y))))]
        return runs, bl.evaluate(log, bl.Greedy())[["dm", "dr"]].to_numpy()

    (runs, values), (moved_runs, moved_values) = both(Y), both(Y / 1000 + 100)
    assert moved_runs == runs
    assert (moved_values - 100) * 1000 == pytest.approx(values, rel=1e-6)


def test_forecasts_and_intervals_stay_in_the_rewards_own_unit():
    X, Y = table("sales")
    plain = bl.Problem(3, noise_std=1, theta_norm=1, n_arms=2, horizon=50)
    shifted = dataclasses.replace(plain, reward_offset=100)
    for name in everyone(fixed_arms=False):
        first, second = (bl.parse(name).start(problem) for problem in (plain, shifted))
        for x, y in zip(X[:20], Y[:20, 0], strict=True):
            first.learn(x, y)
            second.learn(x, y + 100)
        if hasattr(first, "model"):
            assert second.model.predict(X[:4]) == pytest.approx(first.model.predict(X[:4]) + 100)
        if hasattr(first, "interval"):
            expected = np.array(first.interval(X[:4])) + np.array([[100], [0]])
            assert np.array(second.interval(X[:4])) == pytest.approx(expected), name


def test_an_offset_reaches_upper_and_forget():
    model = bl.Ridge(1).start(bl.Problem(1, reward_offset=100))
    model.learn([[1], [1]], [104, 90])
    model.forget([1], 90)
    assert model.upper([[1]], 2**0.5) == pytest.approx([100 + 4 / 2 + 1])
    with pytest.raises(ValueError, match="reward_offset"):
        model.merge(bl.Ridge(1).start(bl.Problem(1)))


@pytest.mark.parametrize(
    ("facts", "reg"),
    [
        ({"noise_std": 3, "theta_norm": 2}, 9),
        ({"noise_std": 0, "theta_norm": 2, "arm_norm": 5}, 4 * 25e-8),
        ({"noise_std": 3, "theta_norm": 0, "arm_norm": 6}, 9),
        ({"arm_norm": 6}, 9),
        ({}, 1),
    ],
)
def test_the_default_regulariser(facts, reg):
    assert bl.Ridge().start(bl.Problem(4, **facts)).reg == pytest.approx(reg)


@pytest.mark.parametrize("noise", [0, 0.001, 0.1])
def test_no_default_sticks_at_low_noise(noise):
    env = bl.Linear(5, n_arms=20, fixed_arms=True, noise_std=noise, horizon=2000)
    agents = "LinUCB Thompson RandUCB OFUL LinMED IDS LinUCB(BayesianRidge) Thompson(BayesianRidge)"
    summary = bl.compare(env, [*agents.split(), "SquareCB", "Greedy"], seeds=20).summary()
    *explorers, squarecb, greedy = summary["pseudo_regret_mean"]
    assert max(explorers) < greedy / 10
    assert squarecb < greedy / 2


@pytest.mark.parametrize("agent", ["LinUCB", "SquareCB", "Greedy", "OFUL(BayesianRidge)"])
def test_with_nothing_stated_the_rewards_may_still_have_any_unit(agent):
    def run(y):
        env = bl.Linear(4, fixed_arms=True, horizon=300, theta_norm=y, noise_std=0.2 * y)
        return played(env, [agent], 0, problem=bl.Problem(4))

    assert run(1) == run(1e-3) == run(1e3)


def test_linucbs_alpha_follows_the_noise_until_it_is_given():
    problem = bl.Problem(1, noise_std=3, theta_norm=1)
    assert bl.LinUCB().start(problem).alpha == 6
    assert bl.LinUCB(noise_std=2).start(problem).alpha == 4
    assert bl.LinUCB(bl.Logistic()).start(problem).alpha == 1
    policy = bl.LinUCB().start(bl.Problem(1))
    policy.learn([1], -7)
    assert policy.alpha == 7
    policy.alpha = 0.5
    policy.learn([1], 20)
    assert policy.interval([[1]])[1] == pytest.approx([0.5 / 3**0.5])


def test_squarecbs_gamma_is_in_units_of_the_noise_or_else_of_the_spread():
    for arguments, unit in [({}, 6), ({"noise_std": 0}, 2), ({"unit": 1}, 1)]:
        policy = bl.SquareCB(bl.Ridge(1), **arguments).start(bl.Problem(1, noise_std=3))
        policy.model.learn([1], 16)
        assert policy.probabilities([[1], [0]])[1] == pytest.approx(1 / (2 + 2**0.5 * 8 / unit))


@pytest.mark.parametrize("clicks", [False, True])
def test_among_a_tables_many_arms_a_good_one_does_not_hide_the_best(clicks):
    rng = np.random.default_rng(0)
    if clicks:
        rewards = 1.0 * (rng.random((3000, 30)) < [0.9] + [0.5] * 29)
    else:
        rewards = 0.1 * rng.normal(size=(3000, 30)) + ([1, 0.6] + [0] * 28)
    env = bl.Table((pd.DataFrame({"kind": rng.choice(list("abc"), 3000)}), rewards))
    trace = bl.compare(env, bl.LinUCB(), seeds=10, trace=True).trace.query("round > 2500")
    assert (trace["arm"] == 0).groupby(trace["seed"]).mean().min() > 0.5


@pytest.mark.parametrize("noise", [0.002, 0.1])
def test_told_the_noise_alone_they_still_explore(noise):
    env = bl.Linear(5, n_arms=20, fixed_arms=True, noise_std=noise, horizon=2000)
    told = bl.Problem(5, noise_std=noise)
    summary = bl.compare(env, ["LinUCB", "Thompson"], seeds=20, problem=told).summary()
    assert summary["pseudo_regret_mean"].max() < 15


@pytest.mark.parametrize("agent", [bl.LinUCB, bl.Thompson])
def test_only_a_narrow_prior_of_the_users_own_is_warned_of(agent):
    env = bl.Linear(5, fixed_arms=True, horizon=10)
    with pytest.warns(UserWarning, match="with reg=1 the prior reaches ‖θ‖ ≈ 0.22") as caught:
        bl.compare(env, agent(bl.Ridge(1)), seeds=3)
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings(action="error"):
        bl.compare(env, [agent(), bl.LinUCB(bl.Ridge(1), alpha=1)], seeds=1)
        bl.compare(bl.Linear(5, horizon=10), agent(bl.Ridge(1)), seeds=1)
        bl.Thompson(bl.Ridge(1), scale=0).start(env.problem)


def test_the_default_cures_a_narrow_prior():
    env = bl.Linear(dim=5, n_arms=20, fixed_arms=True, horizon=20_000)
    with pytest.warns(UserWarning, match="leave out reg"):
        narrow = bl.compare(env, bl.Thompson(bl.Ridge(1)), seeds=20).runs["pseudo_regret"]
    auto = bl.compare(env, bl.Thompson(), seeds=20).runs["pseudo_regret"]
    assert auto.max() < 20 < 500 < narrow.max()


@pytest.mark.parametrize("horizon", [None, 80])
def test_with_nothing_stated_seqsew_takes_its_units_from_the_first_example(horizon):
    X = np.random.default_rng(0).normal(size=(80, 6))
    y = np.append([0, 0], X[2:, 0] + X[2:, 1] / 9)

    def forecasts(x_unit, y_unit):
        model = taught(bl.SeqSEW(), bl.Problem(6, horizon=horizon), x_unit * X, y_unit * y)
        return model.predict(x_unit * X) / y_unit

    assert forecasts(1e3, 1e-3) == pytest.approx(forecasts(1, 1))
    assert np.mean((forecasts(1, 1) - y) ** 2) < 0.2 * np.mean(y**2)
