"""What the blocks of a table answer about differences of arms is what dense algebra gives."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import banditlab as bl
from banditlab._core.problem import Layout, laid_out
from banditlab.agents._design import design_of_orthogonal

seeds = st.integers(0, 2**32)


@settings(max_examples=60)
@given(st.integers(1, 20), st.integers(1, 18), st.integers(0, 30), st.booleans(), seeds)
def test_gaps_in_blocks_are_the_dense_ones(count, size, rounds, is_joined, seed):
    """Whole numbers, and arms that were never played, make ties. A stray x joins the blocks."""
    rng, dim = np.random.default_rng(seed), count * size
    *earlier, arms = (np.kron(np.eye(count), row) for row in rng.integers(0, 3, (rounds + 1, size)))
    xs = [*(own[rng.integers(count)] for own in earlier), np.full(dim, 1.0 * is_joined)]
    xs, ys = np.array(xs), rng.integers(0, 2, rounds + 1)
    problem = laid_out(bl.Problem(dim, noise_std=0.5, theta_norm=1), Layout(arms, in_blocks=True))
    policy = bl.Guarded(reg=2).start(problem)
    policy.model.learn(xs, ys)
    inverse = np.linalg.inv(2 * np.eye(dim) + xs.T @ xs)
    beta = np.sqrt(2 + 0.25 * (2 * np.log(20) - np.linalg.slogdet(2 * inverse)[1]))
    mask = rng.random(count) < 0.6
    mask[arm := int(rng.integers(count))] = True
    apart = arms - arms[arm]
    m, w = apart @ inverse @ xs.T @ ys, (apart @ inverse * apart).sum(axis=1)
    assert policy.model._are_orthogonal(arms) == (count > 1 and not is_joined)
    for asked in (arms, arms.copy()):  # the blocks know their arms by their address
        assert np.array(policy.model._moments_against(asked, arm)) == pytest.approx(
            np.array([m, w])
        )
        assert policy._gap_bound(asked, arm, mask) == pytest.approx(
            (m + beta * np.sqrt(w))[mask].max()
        )
        assert policy.model._covariances(asked, xs[0]) == pytest.approx(arms @ inverse @ xs[0])


@given(st.lists(st.sampled_from([0, 1e-12, 1e-3, 1, 1, 7]), min_size=1, max_size=9))
def test_orthogonal_arms_have_the_general_design(scales):
    norms = np.arange(1.0, 1 + len(scales))
    assert design_of_orthogonal(norms, np.array(scales, dtype=float)) == pytest.approx(
        bl.g_optimal(np.diag(norms * scales))
    )


@pytest.mark.parametrize(
    "agent", ["Guarded(Uniform, noise_std=0.01)", "IDS", "IDS(gap='difference')", "LinMED"]
)
@settings(max_examples=10)
@given(st.integers(2, 18), st.sampled_from([0, 0.4]), seeds)
def test_a_table_is_played_as_its_dense_arms_are(agent, count, missing, seed):
    rng = np.random.default_rng(seed)
    rewards = np.where(rng.random((60, count)) < missing, np.nan, rng.integers(0, 2, (60, count)))
    rewards[:2] = [[0], [1]]
    rewards[:, 0] = np.nan_to_num(rewards[:, 0])
    env = bl.Table((rng.integers(0, 3, (60, 2)), rewards), missing_rewards="mask")
    quick = bl.compare(env, agent, seeds=[seed], trace=True).trace["arm"]
    policy, (arms, info) = bl.parse(agent).start(env.problem, seed), env.reset(seed=seed)
    for arm in quick:
        assert policy.choose(arms, info["action_mask"]) == arm
        x, (arms, reward, _, _, info) = arms[arm], env.step(arm)
        policy.learn(x, reward)


@pytest.mark.parametrize("kind", [bl.Guarded, bl.IDS, bl.LinMED, bl.LinGapE])
def test_a_subclass_that_runs_as_python_asks_the_same(kind):
    class Plain(kind):
        def learn(self, x, reward):
            super().learn(x, reward)

    env = bl.Linear(3, fixed_arms=True, horizon=30)
    arms = [bl.compare(env, one(), seeds=1, trace=True).trace["arm"] for one in (kind, Plain)]
    assert arms[0].tolist() == arms[1].tolist()
