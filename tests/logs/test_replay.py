"""Learning agents on logs, by rejection."""

import copy
import dataclasses

import numpy as np
import pandas as pd
import pytest
from helpers import observe
from sample_logs import EXACT, ROLES, column, exact, exact_log, shop, timed
from scipy.stats import binom

import banditlab as bl
from banditlab._core.problem import laid_out
from banditlab._core.records import Rules
from banditlab._logs.replay import _Replayer
from banditlab._logs.undo import undoable
from banditlab._play.loop import ArmLoop
from banditlab._plugins.registry import built_ins
from banditlab.envs._block import stage_of
from banditlab.oracles._fits.bordered import Bordered

pytestmark = pytest.mark.filterwarnings("ignore:.*(too few for an agent|prior reaches)")
ROUNDS, SEEDS = 60, 150
FRESH = bl.Linear(dim=3, n_arms=4, availability=0.8, horizon=ROUNDS)
FIXED = bl.Linear(
    arms=[[1, 0], [0, 1], [0.6, 0.6]], theta=[0.2, 0.7], horizon=ROUNDS, noise_std=0.5
)
AGENTS = [cls.__name__ for cls in built_ins()["agents"]]


def built_in(name):
    """With an argument for those that cannot do without."""
    return bl.parse({"Guarded": "Guarded(Thompson)", "FixedArm": "FixedArm(1)"}.get(name, name))


def obstructed(env, trace):
    """A log of an online run in which every other available arm comes before each one played."""
    arms, infos = observe(env, 0, ROUNDS)
    masks = np.array([env.reset(seed=0)[1]["action_mask"], *(i["action_mask"] for i in infos)]) == 1
    rows = [
        (t, arm, reward if arm == played else 99.0)
        for t, (played, reward) in enumerate(zip(trace["arm"], trace["reward"], strict=True))
        for arm in sorted(np.flatnonzero(masks[t]), key=lambda arm: arm == played)
    ]
    times, actions, rewards = map(np.array, zip(*rows * (ROUNDS * 12 // len(rows)), strict=True))
    log = copy.copy(bl.Log.simulate(env, bl.Uniform(), horizon=len(times)))
    own = log._rows.own if len(log._rows.own) == 1 else arms[times]
    log._rows = dataclasses.replace(
        log._rows,
        own=own,
        available=masks[times],
        actions=actions,
        rewards=rewards,
        propensities=np.full(len(times), 1 / arms.shape[1]),
        floor=1 / arms.shape[1],
    )
    return log


def assert_plays_as_online(env, agent, **timing):
    online = bl.compare(env, agent, seeds=1, trace=True, **timing).trace
    log = obstructed(env, online)
    replayed = bl.compare(log, agent, seeds=1, horizon=ROUNDS, trace=True, **timing).trace
    assert replayed["arm"].tolist() == online["arm"].tolist()
    assert replayed["reward"].tolist() == online["reward"].tolist()


@pytest.mark.parametrize("name", AGENTS)
def test_rejected_rows_change_nothing_in_a_built_in_agent(name):
    assert_plays_as_online(FIXED, built_in(name))
    if not getattr(built_in(name), "needs_fixed_arms", False):
        assert_plays_as_online(FRESH, built_in(name))


@pytest.fixture(scope="module")
def skewed():
    """Its logger learns, and takes the best arm eight times as often as each other."""
    return bl.Log.simulate(FIXED, bl.EpsilonGreedy(epsilon=0.3), horizon=160_000)


@pytest.mark.parametrize("name", AGENTS)
def test_replay_earns_what_the_online_run_does(name, skewed):
    online, replayed = (
        bl.compare(env, built_in(name), seeds=SEEDS, horizon=ROUNDS).runs["reward"]
        for env in (FIXED, skewed)
    )
    assert abs(online.mean() - replayed.mean()) < 3.5 * np.hypot(online.sem(), replayed.sem())


class Restless(bl.Agent):
    """Its `choose` changes a number, an array, a generator and its model."""

    def start(self, problem, seed=0):
        self.model, self.rng = bl.Ridge().start(problem, seed), np.random.default_rng(seed)
        self.asked, self.counts, self.last = 0, np.zeros(problem.n_arms), np.zeros(problem.dim)
        return self

    def choose(self, arms, mask):
        self.asked += 1
        scores = self.model.predict(arms)
        for arm in range(len(arms)):
            scores[arm] += (self.rng.random() * self.asked - self.counts[arm]) / 9 + self.last[0]
        arm = self.pick(scores, mask)
        self.counts[arm] += 1
        self.model.learn(arms[arm], 0.5)
        self.remember(arms[arm])
        return arm

    def remember(self, x):
        self.last[0] = x[0]

    def learn(self, x, reward):
        self.counts = self.counts * 0.9
        self.model.learn(x, reward)


@bl.compiled
class CompiledRestless(Restless):
    pass


@bl.compiled
class Reassigning(Restless):
    def remember(self, x):
        self.counts = self.counts + x[0] * np.arange(len(self.counts))


class RoundRobin:
    """A plug-in that is no `Agent`."""

    def start(self, problem, seed=0):
        self.history = []
        return self

    def choose(self, arms, mask=None):
        choices = range(len(arms)) if mask is None else np.flatnonzero(mask)
        self.history.append(int(choices[len(self.history) % len(choices)]))
        return self.history[-1]

    def learn(self, x, reward):
        pass


@pytest.mark.parametrize("agent", [Restless, CompiledRestless, Reassigning, RoundRobin])
def test_rejected_rows_change_nothing_in_a_users_agent(agent):
    assert_plays_as_online(FRESH, agent())
    is_undone_in_place = hasattr(undoable(agent().start(FRESH.problem), None), "bookmark")
    assert is_undone_in_place == (agent in (CompiledRestless, Reassigning))


def test_metrics_and_stopping_are_those_of_the_online_run():
    agent, metrics = bl.LinGapE(epsilon=0.5), {"norm": lambda policy, env: policy.model.coef[0]}
    online = bl.compare(FIXED, agent, seeds=1, trace=True, metrics=metrics)
    log = obstructed(FIXED, online.trace)
    replayed = bl.compare(log, agent, seeds=1, horizon=ROUNDS, metrics=metrics)
    assert 3 < online.runs["rounds"].item() < ROUNDS
    for name in ("round", "norm", "reward"):
        assert replayed.curves[name].tolist() == pytest.approx(online.curves[name].tolist())


def test_a_log_without_context_has_fixed_arms():
    log = bl.Log(shop(3000), **ROLES, drop="x")
    assert log.arms_at(5).tolist() == np.eye(3).tolist()
    assert bl.compare(log, bl.PhasedElimination(), seeds=1).runs["rounds"].item() > 200


@pytest.mark.parametrize(
    "agent",
    ["LinUCB", "OFULf", "Thompson", "Guarded(Greedy)", "LinUCB(BayesianRidge)", "Greedy(Logistic)"],
)
def test_blocks_with_shared_features_play_as_dense_arms_do(agent):
    rng, rows = np.random.default_rng(0), shop(3000)
    for name in [*range(21), "fit_a", "fit_b", "fit_c", "cost_a", "cost_b", "cost_c"]:
        rows[str(name)] = rng.normal(size=len(rows))
    options = {"per_arm": ["fit_{arm}", "cost_{arm}"], "standardise": False}
    items = pd.DataFrame(np.eye(3)).assign(action=["a", "b", "c"])
    logs = [bl.Log(rows, **ROLES, **options, arm_features=own) for own in (None, items)]
    fits = [bl.Ridge().start(laid_out(log.problem, log._rows.new_layout()))._fit for log in logs]
    assert [isinstance(fit, Bordered) for fit in fits] == [True, False]
    quick, dense = (bl.compare(log, agent, seeds=1, trace=True).trace["arm"] for log in logs)
    assert quick.tolist() == dense.tolist()


@pytest.mark.parametrize("radius", ["likelihood_ratio", "ofuglb"])
def test_a_warm_start_is_taken_back_with_its_choice(radius):
    env = bl.Linear(3, n_arms=4, availability=0.8, horizon=ROUNDS, theta_norm=6, link="logistic")
    assert_plays_as_online(env, bl.OFUL(bl.Logistic(), radius=radius, theta_norm=6))


def test_delay_and_batch_count_accepted_rounds():
    assert_plays_as_online(FRESH, bl.SquareCB(), delay=3, batch=4)


@pytest.mark.parametrize("case", EXACT, ids=lambda case: case["name"])
@pytest.mark.parametrize("rule", ["exact_greedy", "exact_epsilon"])
def test_exact_replays(case, rule):
    """One u decides both steps: the row passes if u < c/p, and its arm is chosen if u < cπ/p."""
    want, log = case["learning_agent"][rule], exact_log(case)
    u = column(case, "u") * log.propensities / exact(want["c_first"])
    passed, seen = np.flatnonzero(u < 1), []

    class Coupled:
        def __init__(self):
            agent = bl.EpsilonGreedy(bl.Ridge(1), epsilon=float(exact(want["epsilon"])))
            self.inner = agent.start(log.problem)

        def choose(self, arms):
            row = passed[len(seen)]
            seen.append(self.inner.probabilities(arms))
            arm = log.actions[row]
            return arm if u[row] < seen[-1][arm] else (arm + 1) % len(arms)

        def learn(self, x, reward):
            self.inner.learn(x, reward)

    playing = undoable(Coupled(), stage := stage_of(log._rows.new_layout()))
    dealer = _Replayer(playing, stage, log._rows.piece(passed), np.nan)
    loop = ArmLoop(playing, dealer, np.empty(0), (log.problem.dim, 1, len(log)), Rules())
    lines, accepted = np.empty((len(log), loop.width)), []
    for row in range(len(passed)):
        loop.play(lines, 0, row, row + 1)
        accepted += [passed[row]] * (loop.played - len(accepted))
    assert accepted == want["accepted_rows"]
    assert loop.reward / loop.played == pytest.approx(exact(want["replay_mean"]))
    assert np.array(seen) == pytest.approx(exact([want["trace"][row]["pi"] for row in passed]))


@pytest.fixture(scope="module")
def log():
    return bl.Log(shop(20_000), **ROLES)


def test_it_says_beforehand_how_many_rounds_there_are(log, caplog):
    sure = int(binom.ppf(1e-6, 4000, 0.1))
    assert log.replay_rounds(seeds=5) == sure
    runs = bl.compare(log, bl.Greedy(), seeds=5).runs
    assert "about 2,000 rounds" in caplog.text
    assert f"Each run plays {sure}" in caplog.text
    assert (runs["rounds"] == sure).all()
    assert runs[["pseudo_regret", "regret"]].isna().all(axis=None)
    with pytest.raises(ValueError, match=f"{sure} are all but sure in each of 5 parts"):
        bl.compare(log, bl.Greedy(), seeds=5, horizon=sure + 1)


def test_seeds_share_no_row_and_keep_their_own():
    rows = shop(20_000)
    log = timed(rows.assign(reward=rows.index))
    trace = bl.compare(log, bl.Uniform(), seeds=8, horizon=100, trace=True).trace
    assert (np.diff(trace["reward"]) > 0).all()
    assert trace["arm"].value_counts(normalize=True).tolist() == pytest.approx(
        [1 / 3] * 3, abs=0.05
    )
    alone = bl.compare(log, bl.Uniform(), seeds=[3], horizon=100, trace=True).trace
    assert alone["reward"].tolist() == trace["reward"][trace["seed"] == 3].tolist()


def test_a_replay_is_stored_resumed_and_shared_out(cli):
    shop(5000).to_csv("log.csv", index=False)
    env = "Log('log.csv', action='action', reward='reward', propensity='propensity')"
    flags = "--agent", "greedy", "--horizon", 50, "--seeds", 2, "--out", "a"
    assert "3 arms: 'a', 'b', 'c'" in cli("run", "--env", env, *flags).stderr
    assert "Reusing 2 stored runs" in cli("run", "a/study.toml", "--seeds", 4, "--out", "a").stderr
    assert cli("report", "a").returncode == 0
    apart = bl.compare(env, "greedy", seeds=4, horizon=50, jobs=2)
    assert apart.runs["reward"].tolist() == bl.load("a").runs["reward"].tolist()


def test_a_simulated_log_is_spelt_as_the_call_that_made_it():
    log = bl.Log.simulate(FIXED, bl.Uniform(), seed=2, horizon=500)
    assert repr(log).startswith("Log.simulate(Linear(")
    assert bl.parse(repr(log)).rewards.tolist() == log.rewards.tolist()


def test_logs_that_cannot_be_replayed_are_refused():
    rows = shop(3000)
    logs = {
        "and this one did not": bl.Log.simulate(FIXED, bl.Thompson(), horizon=300),
        "3 arms cannot each have had 0.7": bl.Log(rows.assign(propensity=0.7), **ROLES),
        "one arm was never taken": bl.Log(rows, **ROLES, arms=["a", "b", "c", "d"]),
    }
    for said, log in logs.items():
        assert log.replay_rounds() == 0
        with pytest.raises(ValueError, match=said):
            bl.compare(log, bl.Uniform(), seeds=1)


def test_a_uniform_propensity_that_was_rounded_up_promises_no_more_rounds():
    rows = shop(3000, chances=[1 / 3] * 3).assign(propensity=0.338)
    assert bl.Log(rows, **ROLES).replay_rounds() == binom.ppf(1e-6, 3000, 1 / 3)


def test_a_stored_run_belongs_to_the_logs_contents():
    rows = shop(2000)
    for own in (rows, rows.assign(reward=1)):
        runs = bl.compare(
            {"log": bl.Log(own, **ROLES)}, "uniform", seeds=1, horizon=50, out="a"
        ).runs
    assert runs["reward"].item() == 50


def test_a_floor_that_is_too_high_is_warned_of_and_a_short_run_fails():
    rows = shop(3000, chances=(0.02, 0.49, 0.49))
    log = bl.Log(rows, **ROLES, min_propensity=0.3)
    biased = f"biased: {(rows['action'] == 'a').sum()} of the rows"
    with pytest.warns(UserWarning, match=biased), pytest.raises(bl.RunError, match="ran out"):
        bl.compare(log, RoundRobin(), seeds=1)
