import numpy as np
import pytest
from exact import EXACT, after, near
from helpers import step_through, taught
from scipy import optimize, special, stats

import banditlab as bl

PROBLEM = bl.Problem(2, theta_norm=3, link="logistic")
RNG = np.random.default_rng(0)
X, ARMS = RNG.uniform(-0.7, 0.7, (120, 2)), RNG.uniform(-0.7, 0.7, (5, 2))
Y = 1.0 * (RNG.random(120) < special.expit(X @ [2, -1]))
FIXED = {"n_arms": 8, "fixed_arms": True, "theta_norm": 3, "link": "logistic"}


def loss(theta, x=X, y=Y):
    return np.sum(np.logaddexp(0, x @ theta) - y * (x @ theta))


def ends(policy, arms):
    centres, halves = policy.interval(arms)
    return special.logit(centres - halves), special.logit(centres + halves)


@pytest.mark.parametrize(
    ("exact", "case"),
    [(True, case) for case in EXACT["logistic_mle"]]
    + [(False, case) for case in EXACT["logistic_one_pass"]],
)
def test_exact_values(exact, case):
    model, arms = after(bl.Logistic(case["reg"], exact=exact), case)
    assert model.coef == near(case["expected"]["coef"], case)
    assert model.width(arms) == near(case["expected"]["width"], case)
    assert model.predict(arms) == near(special.expit(arms @ case["expected"]["coef"]), case)


def test_repeated_arms_batches_and_weights_give_one_fit():
    x, y, oracle = np.repeat(X[:40], 3, axis=0), Y, bl.Logistic(exact=True)
    best = optimize.minimize(lambda theta: loss(theta, x) + theta @ theta / 9, [0, 0], tol=1e-10).x
    together, weighted = oracle.start(PROBLEM), oracle.start(PROBLEM)
    together.learn(x, y)
    weighted.learn(X[:40], y.reshape(40, 3).mean(axis=1), 3)
    for model in (taught(oracle, PROBLEM, x, y), together, weighted):
        assert model.coef == pytest.approx(best, abs=1e-5)


@pytest.mark.parametrize("exact", [False, True])
def test_separable_rewards_and_then_a_surprise_stay_finite(exact):
    model = taught(bl.Logistic(1e-8, exact=exact), PROBLEM, [[200, 0], [1, 1e-3]] * 50, [1] * 100)
    assert 0.999 < model.predict([200, 0]) <= 1
    model.learn([200, 0], 0)
    assert np.isfinite([*model.coef, *model.width(ARMS)]).all()
    assert model.predict([200, 0]) < 0.9999


def test_draws_follow_laplaces_approximation():
    model = taught(bl.Logistic(1, exact=True), PROBLEM, X, Y)
    slopes = special.expit(X @ model.coef) * special.expit(-X @ model.coef)
    spread = np.sqrt(ARMS[0] @ np.linalg.solve(np.eye(2) + X.T * slopes @ X, ARMS[0]))
    rng = np.random.default_rng(1)
    logits = [model.sample(rng) @ ARMS[0] for _ in range(2000)]
    assert stats.kstest(logits, stats.norm(ARMS[0] @ model.coef, spread).cdf).pvalue > 1e-3


def test_linucb_adds_its_bonus_to_the_logit():
    policy = taught(bl.LinUCB(bl.Logistic(), alpha=2), PROBLEM, X, Y)
    logits, widths = ARMS @ policy.model.coef, policy.model.width(ARMS)
    assert policy.scores(ARMS) == pytest.approx(special.expit(logits + 2 * widths))
    assert ends(policy, ARMS)[0] == pytest.approx(logits - 2 * widths)
    assert policy.choose(ARMS) == np.argmax(logits + 2 * widths)


@pytest.mark.parametrize("case", EXACT["logistic_ucb"])
def test_ofuglb(case):
    policy, arms = after(bl.OFUL(bl.Logistic(), radius="ofuglb", delta=case["delta"]), case)
    upper = case["expected"]["upper"]
    assert ends(policy, arms)[1] == near(upper, case)
    assert (ends(policy, arms)[1] >= np.array(upper) - 1e-8).all()
    assert policy.choose(arms) == np.argmax(upper)


def test_the_likelihood_ratio_set():
    model, limit = bl.Logistic().start(PROBLEM), np.log(20)
    for x, y in zip(X, Y, strict=True):
        forecast = special.expit(x @ model.coef / np.sqrt(1 + np.pi * model.width(x) ** 2 / 8))
        limit -= np.log(forecast if y else 1 - forecast)
        model.learn(x, y)
    inside = {"type": "ineq", "fun": lambda theta: [limit - loss(theta), 9 - theta @ theta]}

    def least(x):
        return optimize.minimize(x.dot, model.coef, constraints=inside, tol=1e-10).fun

    policy = taught(bl.OFUL(bl.Logistic()), PROBLEM, X, Y)
    lower, upper = ends(policy, ARMS)
    assert lower == pytest.approx([least(x) for x in ARMS], abs=1e-5)
    assert upper == pytest.approx([-least(-x) for x in ARMS], abs=1e-5)


def test_dropping_arms_early_never_changes_the_choice():
    policy, rng = bl.OFUL(bl.Logistic()).start(PROBLEM), np.random.default_rng(2)
    for x, y in zip(X, Y, strict=True):
        arms, mask = rng.uniform(-0.7, 0.7, (6, 2)), np.append(rng.random(5) < 0.7, True)
        assert policy.choose(arms, mask) == np.where(mask, policy.scores(arms), 0).argmax()
        policy.learn(x, y)
    assert list(policy.probabilities([[1, 0], [0, 0], [1, 0]])) == [0.5, 0, 0.5]


def test_an_empty_set_leaves_it_greedy():
    policy = taught(bl.OFUL(bl.Logistic(0.1), theta_norm=0.01), PROBLEM, [[1, 0]] * 60, [1] * 60)
    centres, halves = policy.interval(ARMS)
    assert centres == pytest.approx(policy.model.predict(ARMS))
    assert not halves.any()
    assert policy.choose(ARMS) == ARMS[:, 0].argmax()


def test_both_sets_are_audited_on_a_logistic_problem_alone():
    agents = bl.OFUL(bl.Logistic(), radius=bl.sweep("likelihood_ratio", "ofuglb"))
    small = FIXED | {"n_arms": 3, "horizon": 60}
    summary = bl.compare(bl.Linear(2, **small), agents, seeds=8, audit=True).summary()
    assert list(summary["covered_promised"]) == [0.95, 0.95]
    assert (summary["covered_share"] >= 0.75).all()
    clicks = bl.Linear(2, noise="bernoulli", horizon=5)
    runs = bl.compare(clicks, agents, seeds=1, audit=True).runs
    assert "covered" not in runs.dropna(axis=1, how="all")


def test_every_rule_learns_on_it():
    rules = [bl.Thompson, bl.LinUCB, bl.Greedy, bl.EpsilonGreedy, bl.SquareCB]
    agents = [bl.Uniform(), bl.Thompson(bl.Logistic(exact=True))]
    agents += [rule(bl.Logistic()) for rule in rules]
    env = bl.Linear(3, theta_norm=3, link="logistic", horizon=300)
    uniform, *others = bl.compare(env, agents, seeds=4).summary()["pseudo_regret_mean"]
    assert max(others) < 0.6 * uniform


@pytest.mark.parametrize("agent", ["LinUCB(Logistic)", "Thompson(Logistic)", "OFUL(Logistic)"])
@pytest.mark.parametrize("dim", [3, 12])
def test_a_run_plays_as_by_hand_and_conforms(agent, dim):
    env, recipe = bl.Linear(dim, **FIXED, horizon=40, availability=0.8), bl.parse(agent)
    results = bl.compare(env, recipe, seeds=1, trace=True, delay=2)
    assert list(results.trace["arm"]) == step_through(env, recipe, 0, delay=2)[0]
    assert bl.check_agent(recipe) is None


def test_a_reward_that_is_no_probability_is_refused_and_nothing_is_learnt():
    model = bl.Logistic().start(PROBLEM)
    with pytest.raises(ValueError, match=r"rewards in \[0, 1\]"):
        model.learn(X[:2], [1, 1.5])
    assert not model.coef.any()


@pytest.mark.parametrize("exact", [False, True])
def test_on_rare_clicks_it_starts_and_stays_near_their_rate(exact):
    rng = np.random.default_rng(0)
    clicks = 1.0 * (rng.random((1000, 4)) < 0.018)
    env = bl.Table((rng.normal(size=(1000, 5)), clicks))
    model, (arms, _) = bl.Logistic(exact=exact).start(env.problem), env.reset(seed=0)
    assert model.predict(arms) == pytest.approx([clicks.mean()] * 4)
    played, rewards = [], []
    for t in range(1000):
        played.append(arms[t % 4])
        arms, reward, *_ = env.step(t % 4)
        rewards.append(reward)
    model.learn(played, rewards)
    assert model.predict(played).mean() == pytest.approx(0.018, rel=0.4)
    if exact:  # the gradient of the penalised loss is 0
        pull = np.array(played).T @ (rewards - model.predict(played))
        assert pull == pytest.approx(model.coef / clicks.sum(axis=1).mean(), abs=1e-7)


def test_on_a_table_it_beats_the_linear_model(real_data):
    env = bl.Table(real_data / "agaricus-lepiota.data", target=0, horizon=2000)
    summary = bl.compare(env, ["LinUCB(Logistic)", "LinUCB"], seeds=5).summary()
    logistic, linear = summary["pseudo_regret_mean"]
    assert logistic < 32 < linear
