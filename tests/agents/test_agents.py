import pickle

import numpy as np
import pytest
from helpers import taught
from scipy import stats

import banditlab as bl

PROBLEM = bl.Problem(3, noise_std=0.3, theta_norm=2)
RNG = np.random.default_rng(0)
X, Y, ARMS = RNG.normal(size=(15, 3)), RNG.normal(size=15), RNG.normal(size=(5, 3))
GRAM = np.eye(3) + X.T @ X
DEVIATIONS = np.sqrt(np.einsum("ij,ij->i", ARMS @ np.linalg.inv(GRAM), ARMS))
FORWARD_FORECASTS = np.array(
    [
        X[t] @ np.linalg.solve(np.eye(3) + X[: t + 1].T @ X[: t + 1], X[:t].T @ Y[:t])
        for t in range(15)
    ]
)


def least_penalised_loss(targets):
    theta = np.linalg.solve(GRAM, X.T @ targets)
    return theta, theta @ theta + np.sum((targets - X @ theta) ** 2)


def shares_played(policy, arms, mask=None, draws=6000):
    return np.bincount([policy.choose(arms, mask) for _ in range(draws)], minlength=len(arms))


def test_the_likelihood_ratio_set():
    theta, least = least_penalised_loss(Y)
    squared = np.sum((Y - FORWARD_FORECASTS) ** 2) - least + 4 + 2 * 0.09 * np.log(20)
    centres, halves = taught(bl.OFULf(1, radius="likelihood_ratio"), PROBLEM, X, Y).interval(ARMS)
    assert centres == pytest.approx(ARMS @ theta)
    assert halves == pytest.approx(np.sqrt(squared) * DEVIATIONS)


def test_the_regret_bound_conversion():
    bound = np.max(Y**2) * 3 * np.log(1 + 15 * np.max(np.sum(X**2, axis=1)) / 3) + 4
    theta, least = least_penalised_loss(FORWARD_FORECASTS)
    noise = 32 * 0.09 * np.log((0.3 * np.sqrt(8) + np.sqrt(1 + bound)) / 0.05)
    centres, halves = taught(bl.OFULf(1, radius="regret_bound"), PROBLEM, X, Y).interval(ARMS)
    assert centres == pytest.approx(ARMS @ theta)
    assert halves == pytest.approx(np.sqrt(4 + 1 + 2 * bound + noise - least) * DEVIATIONS)


def test_an_agents_own_facts_replace_the_problems():
    own = taught(bl.OFUL(noise_std=0.3, theta_norm=2), bl.Problem(3, noise_std=9), X, Y)
    assert np.array_equal(own.scores(ARMS), taught(bl.OFUL(), PROBLEM, X, Y).scores(ARMS))


def test_near_ties_are_settled_evenly_and_only_among_available_arms():
    policy = taught(bl.Greedy(), bl.Problem(1), [[1]], [2])
    arms = np.array([[1], [1 - 1e-10], [1 - 1e-8], [5], [1]])
    counts = shares_played(policy, arms, mask=[1, 1, 1, 0, 1])
    assert list(counts[2:4]) == [0, 0]
    assert stats.chisquare(counts[[0, 1, 4]]).pvalue > 1e-3


@pytest.mark.parametrize(
    ("agent", "expected"),
    [
        (bl.Uniform(), [1 / 3, 1 / 3, 1 / 3]),
        (bl.EpsilonGreedy(epsilon=0.3), [0.1, 0.8, 0.1]),
        (bl.SquareCB(gamma=2), [1 / 5, 1 - 1 / 5 - 1 / 9, 1 / 9]),
    ],
    ids=repr,
)
def test_random_agents_play_with_the_right_probabilities(agent, expected):
    policy = taught(agent, bl.Problem(1), [[1]], [2])  # it predicts x itself
    counts = shares_played(policy, np.array([[2], [3], [0], [9]]), mask=[1, 1, 1, 0])
    assert counts[3] == 0
    assert policy.probabilities([[2], [3], [0], [9]], [1, 1, 1, 0]) == pytest.approx([*expected, 0])
    assert stats.chisquare(counts[:3], 6000 * np.array(expected)).pvalue > 1e-3


def test_arms_that_tie_share_the_best_ones_probability():
    def chances(agent):
        return taught(agent, PROBLEM, [[1, 0, 0]], [2]).probabilities(
            np.outer([0.5, 0.5, 0.25, 0], [1, 0, 0])
        )

    assert chances(bl.SquareCB(bl.Ridge(1), gamma=10)) == pytest.approx(
        np.array([43, 43, 18, 13]) / 117
    )
    assert chances(bl.EpsilonGreedy(epsilon=0.2)) == pytest.approx([0.45, 0.45, 0.05, 0.05])
    for agent in (bl.Greedy(), bl.LinUCB(), bl.OFUL(), bl.Thompson(scale=0)):
        assert list(chances(agent)) == [0.5, 0.5, 0, 0]


def test_a_policy_shows_its_model():
    for agent in (bl.OFUL(), bl.OFUL(radius="likelihood_ratio"), bl.Thompson(), bl.SquareCB()):
        assert taught(agent, PROBLEM, X, Y).model.gram == pytest.approx(
            GRAM + (3 * 0.09 / 4 - 1) * np.eye(3)
        )


def test_thompson_plays_an_arm_as_often_as_it_may_be_best():
    policy = taught(bl.Thompson(bl.Ridge(1), scale=2), bl.Problem(1, noise_std=1), [[1]], [1])
    chance = stats.norm.cdf(0.5 / (2 * np.sqrt(0.5)))
    assert policy.probabilities([[1], [-1]])[0] == pytest.approx(chance, abs=0.05)
    assert (
        stats.binomtest(shares_played(policy, np.array([[1], [-1]]))[0], 6000, chance).pvalue > 1e-3
    )


def test_thompsons_scores_foretell_its_choice():
    policy = bl.Thompson().start(PROBLEM, seed=4)
    pairs = [(policy.scores(ARMS).argmax(), policy.choose(ARMS)) for _ in range(30)]
    assert all(foretold == chosen for foretold, chosen in pairs)
    assert len(set(pairs)) > 1


@pytest.mark.parametrize("agent", ["OFUL", "Thompson", "Thompson(SeqSEW(particles=16))"])
def test_a_pickled_policy_carries_on(agent):
    def play(pause):
        env = bl.Linear(4, horizon=200)
        policy, (arms, _), chosen = (
            bl.parse(agent).start(env.problem, seed=3),
            env.reset(seed=3),
            [],
        )
        for t in range(200):
            policy = pickle.loads(pickle.dumps(policy)) if t == pause else policy
            chosen.append(policy.choose(arms))
            x, (arms, reward, *_) = arms[chosen[-1]], env.step(chosen[-1])
            policy.learn(x, reward)
        return chosen

    assert play(pause=100) == play(pause=None)


def test_the_number_of_arms_may_change():
    policy = taught(bl.Greedy(), bl.Problem(1), [[1]], [1])
    assert [policy.choose(np.arange(count)[:, None]) for count in (1, 7, 3)] == [0, 6, 2]


@pytest.mark.parametrize(
    ("arms", "mask", "cause"),
    [
        (ARMS, [0] * 5, "mask is empty"),
        (ARMS, [1, 1], "each of the 5 arms"),
        (ARMS * np.nan, None, "NaN"),
        (ARMS[:, :2], None, r"shape \(K, 3\)"),
        (ARMS[:0], None, "at least 1"),
    ],
)
def test_bad_arms_are_refused(arms, mask, cause):
    for policy in (bl.OFUL().start(PROBLEM), taught(bl.OFUL(), PROBLEM, X, Y)):
        with pytest.raises(ValueError, match=cause):
            policy.choose(arms, mask)


def test_a_score_that_overflows_is_an_error():
    with pytest.raises(ValueError, match="score is not finite"):
        bl.OFUL(bl.Ridge(1e-100)).start(PROBLEM).choose(ARMS * 1e140)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("Ridge(reg=0)", "Forward"),
        ("Ridge(reg=-1)", "reg must be"),
        ("Ridge(discount=0.9, max_norm=1)", "does not combine"),
        ("Forward(reg=0, discount=0.9)", "does not combine"),
        ("Forward(discount=1.5)", "at most 1"),
        ("SeqSEW(eta='practicle')", "did you mean 'practical'"),
        ("SeqSEW('doubling', threshold=1)", "its own threshold"),
        ("Thompson(Forward)", "no sample method"),
        ("LinUCB(SeqSEW)", "no width method"),
        ("OFUL(SeqSEW(eta='practical'), radius='regret_bound')", "no regret_bound method"),
        ("OFUL(SeqSEW, radius='regret_bound', delta=0.3)", "at most 0.25"),
        ("OFUL(SeqSEW, radius='tight')", "likelihood_ratio"),
        ("OFULf(0, radius='paper')", "reg above 0"),
        ("OFUL(Ridge(discount=0.9), radius='tight')", "one radius"),
        ("OFUL(delta=1)", "below 1"),
        ("OFUL(0.1)", "oracle must be"),
        ("OFUL(Greedy)", "no predict method"),
        ("EpsilonGreedy(epsilon=True)", "epsilon must be"),
    ],
)
def test_what_makes_no_sense_is_refused_when_built(expression, cause):
    with pytest.raises(ValueError, match=cause):
        bl.parse(expression)


def test_oful_needs_to_be_told_the_noise():
    with pytest.raises(ValueError, match="states no noise_std"):
        bl.OFUL().start(bl.Problem(3))
