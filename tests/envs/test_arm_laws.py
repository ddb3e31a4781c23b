"""Each law of arms against NumPy's own draws, and the means that are taken on the way."""

import numpy as np
import pytest
from helpers import observe
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import banditlab as bl


def with_numpy(kind, count, dim):
    rng = np.random.default_rng(0)
    normals = rng.standard_normal((count, dim))
    directions = normals / np.linalg.norm(normals, axis=1, keepdims=True)
    return {
        "ball": directions * rng.random((count, 1)) ** (1 / dim),
        "sphere": directions,
        "gaussian": normals,
        "rademacher": rng.choice([-1.0, 1.0], (count, dim)),
        "cube": rng.uniform(-1, 1, (count, dim)),
    }[kind]


def figures_of(arms):
    """Rounded, since a sphere's norms are all 1 but for that."""
    others = np.roll(arms, 1, axis=0)
    figures = arms[:, 0], arms[:, -1], arms.sum(axis=1), arms[:, 0] * arms[:, -1]
    figures += np.linalg.norm(arms, axis=1), np.abs(arms).max(axis=1), (arms * others).sum(axis=1)
    return np.round(figures, 12)


@pytest.mark.parametrize("dim", [1, 2, 10, 17, 40])
@pytest.mark.parametrize("kind", ["ball", "sphere", "gaussian", "rademacher", "cube"])
def test_arms_have_the_law_that_numpy_draws(kind, dim):
    arms = observe(bl.Linear(dim, n_arms=999, arms=kind, horizon=20), 0, 20)[0].reshape(-1, dim)
    pairs = zip(figures_of(arms), figures_of(with_numpy(kind, len(arms), dim)), strict=True)
    assert min(stats.ks_2samp(*pair, method="asymp").pvalue for pair in pairs) > 1e-4


def test_arms_are_independent_across_rounds_and_seeds():
    one, other = (observe(bl.Linear(3, n_arms=5, horizon=4000), seed, 4000)[0] for seed in (0, 1))
    columns = np.hstack([one[:-1], one[1:], other[:-1]]).reshape(3999, -1)
    scores = np.corrcoef(columns.T)[np.triu_indices(45, 1)] * np.sqrt(3999)
    assert np.abs(scores).max() < 4.5


@given(
    st.sampled_from(["ball", "sphere", "gaussian"]),
    st.integers(1, 50) | st.just(1700),
    st.integers(1, 300),
    st.integers(1, 5),
)
def test_any_shape_has_its_means_and_the_same_rounds_in_any_blocks(kind, dim, n_arms, length):
    env = bl.Linear(dim, n_arms=n_arms, arms=kind, arm_norm=3, horizon=7)
    arms, infos = observe(env, 0, 7)
    means = np.array([info["means"] for info in infos])
    assert means == pytest.approx(arms @ env.theta, rel=0, abs=1e-13)
    if kind == "sphere":
        assert np.abs(np.linalg.norm(arms, axis=2) - 3).max() < 1e-14
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("banditlab.envs._block._LONGEST_BLOCK", length)
        again, infos = observe(env, 0, 7)
    assert np.array_equal(again, arms)
    assert np.array_equal([info["means"] for info in infos], means)
