import numpy as np
import pytest
from helpers import step_through, taught
from scipy import stats

import banditlab as bl
from banditlab._core.problem import Layout, laid_out

pytestmark = pytest.mark.usefixtures("compiled_or_fail")


def refit_counts(most):
    counts = [1]
    while counts[-1] < most:
        counts.append(int(np.ceil(1.15 * counts[-1])))
    return counts


def examples(count, theta, noise=0.5, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, len(theta)))
    return X, X @ theta + noise * rng.normal(size=count)


def by_the_definition(X, y):
    """λ and σ from the density of y, a Student's t with next to no degrees of freedom."""
    unit, powers = (X**2).sum(axis=1).mean(), np.arange(-8, 2, 0.25)
    shapes = [np.eye(len(y)) + X @ X.T / (unit * 10**power) for power in powers]
    scores = np.array([stats.multivariate_t(shape=one, df=1e-9).logpdf(y) for one in shapes])
    scores += 0.5 * np.minimum(powers, 0)
    at = np.argmax(scores >= scores.max() - 1.000001)
    loss = y @ np.linalg.solve(shapes[at], y)
    reg = unit * min(10 ** powers[at], loss / (y @ y - loss))
    return reg, np.sqrt(loss / len(y)) * (1 + 2 / np.sqrt(2 * len(y)))


@pytest.mark.parametrize("count", refit_counts(60)[1::3])
def test_it_takes_the_least_plausible_regulariser_and_is_then_a_ridge(count):
    X, y = examples(count, np.linspace(-1, 1, 12))
    model = taught(bl.BayesianRidge(sparse=False), bl.Problem(12), X, y)
    reg, noise_std = by_the_definition(X, y)
    assert (model.reg, model.noise_std) == pytest.approx((reg, noise_std))
    gram = reg * np.eye(12) + X.T @ X
    assert model.gram == pytest.approx(gram)
    assert model.coef == pytest.approx(np.linalg.solve(gram, X.T @ y))
    assert model.width(X[0]) == pytest.approx(np.sqrt(X[0] @ np.linalg.solve(gram, X[0])))


@pytest.mark.parametrize("noise", [1e-3, 1, 1e3])
def test_it_learns_the_noise_level(noise):
    X, y = examples(3000, np.ones(5), noise)
    model = taught(bl.BayesianRidge(), bl.Problem(5), X, y)
    assert model.noise_std == pytest.approx(noise, rel=0.06)


def test_it_finds_a_sparse_theta_from_fewer_examples_than_features():
    theta = np.zeros(200)
    theta[[3, 50, 170]] = 1, -1, 2
    X, y = examples(60, theta, noise=0.1)
    oracles = bl.BayesianRidge(), bl.BayesianRidge(sparse=False)
    errors = [np.linalg.norm(taught(one, bl.Problem(200), X, y).coef - theta) for one in oracles]
    assert errors[0] < 0.1 < 1 < errors[1]


def test_a_feature_that_appears_late_is_still_learnt():
    X, _ = examples(1500, np.zeros(30))
    X[:1000, 7] = 0
    model = taught(bl.BayesianRidge(), bl.Problem(30), X, X[:, 0] + X[:, 7] + X[::-1, 1] / 10)
    assert model.coef[[0, 7]] == pytest.approx([1, 1], abs=0.02)


def test_a_weight_is_a_scaled_example():
    X, y = examples(40, np.ones(3))
    weights = np.linspace(0.1, 9, 40)
    weighted, scaled = (bl.BayesianRidge().start(bl.Problem(3)) for _ in range(2))
    weighted.learn(X, y, weights)
    scaled.learn(X * np.sqrt(weights)[:, None], y * np.sqrt(weights))
    assert [*weighted.coef, weighted.noise_std] == pytest.approx([*scaled.coef, scaled.noise_std])


@pytest.mark.parametrize("size", [0, 1e-60, 1, 1e60])
def test_degenerate_streams_give_finite_answers(size):
    X = np.random.default_rng(0).normal(size=(80, 9)) * [1, 1, 0, 1, 1, 1, 1, 1e-9, 1]
    X[:3], X[:, 1] = 0, X[:, 0]
    model = taught(bl.BayesianRidge(), bl.Problem(9), X, size * X[:, 0])
    assert model.predict(X) == pytest.approx(size * X[:, 0], abs=1e-4 * size)
    assert np.isfinite(model.width(X)).all()
    assert model.noise_std > 0


@pytest.mark.parametrize("seed", range(5))
def test_one_hot_features_of_low_rank_keep_their_exact_gram(seed):
    rng, count = np.random.default_rng(seed), refit_counts(200)[-1]
    X = np.eye(6)[rng.integers(6, size=(count, 20))].reshape(count, -1)
    model = taught(bl.BayesianRidge(sparse=False), bl.Problem(120), X, X[:, 0] + rng.random(count))
    assert model.gram == pytest.approx(model.reg * np.eye(120) + X.T @ X, abs=1e-9)
    assert np.count_nonzero(model._seen.roots[0].diagonal()) == np.linalg.matrix_rank(X)


@pytest.mark.parametrize("agent", ["LinUCB", "Thompson", "Greedy"])
@pytest.mark.parametrize(
    "env",
    [
        "Linear(30, sparsity=2)",
        "Linear(4, n_arms=20, fixed_arms=True)",
        "Linear(9, n_arms=3, fixed_arms=True)",
        "Table",
    ],
)
def test_a_run_plays_as_by_hand(agent, env):
    X = np.random.default_rng(0).normal(size=(700, 6))
    env = bl.Table((X, X[:, :3].argmax(1))) if env == "Table" else bl.parse(env, horizon=700)
    agent = bl.parse(f"{agent}(BayesianRidge)")
    results = bl.compare(env, agent, seeds=1, trace=True)
    assert list(results.trace["arm"]) == step_through(env, agent, 0)[0]


def test_blocks_stay_apart_until_an_example_joins_them():
    X, y = examples(90, np.arange(12.0) % 3)
    X[:60] *= np.kron(np.eye(3), np.ones(4))[np.arange(60) % 3]
    in_blocks = laid_out(bl.Problem(12), Layout(np.zeros((3, 12)), in_blocks=True))
    for count, blocks in [(60, 3), (90, 1)]:
        plain, model = (
            taught(bl.BayesianRidge(), problem, X[:count], y[:count])
            for problem in (bl.Problem(12), in_blocks)
        )
        assert len(model._seen.roots) == model._fit.blocks == blocks
        assert [*model.coef, model.noise_std] == pytest.approx([*plain.coef, plain.noise_std])


@pytest.mark.parametrize("env", ["Linear(5, fixed_arms=True)", "Ball(3)"])
def test_every_agent_on_it_learns_with_nothing_stated(env):
    env = bl.parse(env, horizon=500)
    names = ["LinUCB", "Thompson", "OFUL", "Greedy"]
    names += ["SquareCB", "EpsilonGreedy"] * isinstance(env, bl.Linear)
    agents = [*(f"{name}(BayesianRidge)" for name in names), "Uniform"]
    results = bl.compare(env, agents, seeds=10, problem=bl.Problem(env.problem.dim))
    *regrets, uniform = results.summary()["pseudo_regret_mean"]
    assert max(regrets) < 0.7 * uniform


def test_oful_on_it_promises_coverage_only_if_it_is_told_the_truth():
    env, agent = bl.Linear(3, horizon=50), bl.OFUL(bl.BayesianRidge())
    assert bl.compare(env, agent, seeds=2, audit=True).summary()["covered_promised"][0] == 0.95
    untold = bl.compare(env, agent, seeds=2, audit=True, problem=bl.Problem(3))
    assert untold.runs["covered"].isna().all()
    assert agent.start(bl.Problem(3)).promised_coverage is None


def test_linucb_takes_the_models_noise_level_in_place_of_the_problems():
    X, y = examples(50, np.ones(3))
    policy = taught(bl.LinUCB(bl.BayesianRidge()), bl.Problem(3, noise_std=100), X, y)
    assert policy.alpha == 2 * policy.model.noise_std < 2
    assert policy.interval(X)[1] == pytest.approx(policy.alpha * policy.model.width(X))


def test_under_linucb_it_halves_the_regret_on_a_sparse_problem():
    env = bl.Linear(100, sparsity=3, arms="rademacher", noise_std=0.5, horizon=2000)
    summary = bl.compare(env, ["LinUCB(BayesianRidge)", "LinUCB"], seeds=10).summary()
    learnt, told = summary["pseudo_regret_mean"]
    assert learnt < told / 2


@pytest.mark.parametrize("agent", ["LinUCB(BayesianRidge)", "Thompson(BayesianRidge)"])
def test_a_good_arm_does_not_keep_a_better_one_from_being_tried(agent):
    env = bl.Linear(arms=np.eye(20), theta=[1, 0.5] + [0] * 18)
    assert bl.compare(env, agent, seeds=20).runs["pseudo_regret"].max() < 100  # stuck, it is 500


def test_it_conforms():
    bl.check_oracle(bl.BayesianRidge())
    bl.check_agent(bl.LinUCB(bl.BayesianRidge()))
