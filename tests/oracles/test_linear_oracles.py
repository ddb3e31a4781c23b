import joblib
import mpmath
import numpy as np
import pytest
from helpers import taught
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

import banditlab as bl

seeds = st.integers(0, 2**32)


def sample(seed, count, dim):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(count, dim)), 3 * rng.normal(size=count), rng.normal(size=(4, dim))


@given(seeds, st.integers(0, 60), st.integers(1, 40), st.sampled_from([0.01, 1, 30]))
def test_ridge_and_forward_solve_the_normal_equations(seed, count, dim, reg):
    X, y, arms = sample(seed, count, dim)
    gram = reg * np.eye(dim) + X.T @ X
    ridge, forward = (taught(kind(reg), bl.Problem(dim), X, y) for kind in (bl.Ridge, bl.Forward))
    assert ridge.coef == pytest.approx(np.linalg.solve(gram, X.T @ y), abs=1e-8)
    for x in arms:
        ahead = np.linalg.solve(gram + np.outer(x, x), x)
        assert ridge.width(x) ** 2 == pytest.approx(x @ np.linalg.solve(gram, x))
        assert forward.predict(x) == pytest.approx(ahead @ X.T @ y, abs=1e-8)
        assert forward.width(x) ** 2 == pytest.approx(x @ ahead)


@given(seeds, st.integers(1, 30), st.integers(1, 20), st.integers(1, 20))
def test_unregularised_forward_uses_the_pseudo_inverse(seed, count, dim, rank):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count + 1, rank)) @ rng.normal(size=(rank, dim))
    y = rng.normal(size=count)
    model = taught(bl.Forward(reg=0), bl.Problem(dim), X[:-1], y)
    expected = X[-1] @ np.linalg.pinv(X, rtol=1e-10) @ np.append(y, 0)
    assert model.predict(X[-1]) == pytest.approx(expected, abs=1e-7)
    assert model.coef == pytest.approx(np.linalg.pinv(X[:-1], rtol=1e-10) @ y, abs=1e-6)


@given(
    seeds,
    st.integers(1, 60),
    st.integers(1, 24),
    st.sampled_from([1e-5, 1]),
    st.sampled_from([0.01, 1, 1e3]),
)
def test_bounded_ridge_minimises_over_the_ball(seed, count, dim, reg, radius):
    X, y, _ = sample(seed, count, dim)
    left, values, right = np.linalg.svd(X, full_matrices=False)

    def solution(extra):
        return right.T @ (values * (left.T @ y) / (values**2 + reg + extra))

    extra = 0
    if np.linalg.norm(solution(0)) > radius:
        extra = optimize.brentq(lambda e: np.linalg.norm(solution(e)) - radius, 0, 1e9, xtol=1e-14)
    model = taught(bl.Ridge(reg, max_norm=radius), bl.Problem(dim), X, y)
    assert model.coef == pytest.approx(solution(extra), abs=1e-6 * radius)


@pytest.mark.parametrize("reg", [1, 1e-12])
def test_discounting_stays_accurate_when_a_direction_goes_unplayed_for_a_million_rounds(reg):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(10**6, 3)), rng.normal(size=10**6)
    X[50:, 1] = 0
    oracle, gamma = bl.Ridge(reg, discount=0.9), mpmath.mpf(0.9)
    data = bl.Dataset((X, y + X[:, 0]), standardise=False)
    found = bl.regress(data, oracle, seeds=1, trace=True).trace
    assert np.isfinite(found["prediction"]).all()
    with mpmath.workdps(60):  # older rounds weigh less than 1e-27
        gram, b = reg * mpmath.eye(3), mpmath.zeros(3, 1)
        for age, (x, target) in enumerate(
            zip(X[-2:-602:-1], found["target"][-2:-602:-1], strict=True)
        ):
            gram += gamma**age * mpmath.matrix(x) * mpmath.matrix(x).T
            b += gamma**age * target * mpmath.matrix(x)
        expected = float((mpmath.matrix(X[-1]).T * mpmath.lu_solve(gram, b))[0])
    assert found["prediction"].iloc[-1] == pytest.approx(expected, rel=1e-9)


def test_a_direction_that_is_no_longer_played_gets_its_prior_width_back():
    X = np.array([[1.0, 1.0]] * 5 + [[1.0, 0.0]] * 8000)
    model = taught(bl.Ridge(1e-12, discount=0.9), bl.Problem(2), X, np.ones(len(X)))
    assert model.width([0, 1]) == pytest.approx(1e6)
    assert model.width([1, 0]) == pytest.approx(np.sqrt(1 - 0.9))


@pytest.mark.parametrize("reg", [1e-5, 1e-8, 1e-12])
def test_bounded_ridge_is_accurate_when_a_direction_is_never_played(reg):
    rng = np.random.default_rng(0)
    arms = np.array([[1, 1, 1], [1, -1, 1]]) * 200 / np.sqrt(3)
    X = arms[rng.integers(2, size=300)]
    y = X @ [0.7, 0.5, 0.7] + rng.normal(size=300)
    span = np.linalg.qr(arms.T).Q  # in it, the problem is well conditioned
    gram, b = span.T @ X.T @ X @ span, span.T @ X.T @ y
    extra = optimize.brentq(
        lambda e: np.linalg.norm(np.linalg.solve(gram + e * np.eye(2), b)) - 1, 0, 1e9
    )
    expected = arms @ span @ np.linalg.solve(gram + extra * np.eye(2), b)
    model = taught(bl.Ridge(reg, max_norm=1), bl.Problem(3), X, y)
    assert model.predict(arms) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "oracle", ["Ridge", "Ridge(discount=0.5)", "Ridge(max_norm=1)", "Forward(0)"]
)
def test_a_model_saved_with_joblib_keeps_learning(oracle):
    model = taught(bl.parse(oracle), bl.Problem(2), [[1, 0]], [3])
    joblib.dump(model, "model")
    copy = joblib.load("model")
    for learner in (model, copy):
        learner.learn([0, 1], 5)
    assert copy.coef[1] == model.coef[1] > 0


def test_ridge_samples_from_its_posterior():
    X, y, _ = sample(0, 6, 3)
    model, rng = taught(bl.Ridge(2), bl.Problem(3, noise_std=0.5), X, y), np.random.default_rng(1)
    draws = np.array([model.sample(rng) for _ in range(20_000)])
    covariance = np.linalg.inv(2 * np.eye(3) + X.T @ X)
    assert draws.mean(axis=0) == pytest.approx(covariance @ X.T @ y, abs=0.01)
    assert np.cov(draws.T) == pytest.approx(0.25 * covariance, abs=0.003)


@pytest.mark.parametrize(
    ("x", "y"),
    [([np.nan, 0], 1), ([1, 0], np.inf), ([1e200, 0], 1), ([1], 1), ([1, 0], [1, 2]), ("ab", 1)],
)
def test_bad_input_leaves_the_model_usable(x, y):
    model = taught(bl.Ridge(), bl.Problem(2), [[1, 0]], [3])
    with pytest.raises(ValueError, match="must"):
        model.learn(x, y)
    assert model.predict([1, 0]) == 1.5


def test_a_model_has_only_the_methods_that_it_can_serve():
    model = bl.Forward().start(bl.Problem(2))
    assert hasattr(model, "width")
    assert not hasattr(model, "sample")
    with pytest.raises(ValueError, match="states no theta_norm"):
        model.regret_bound()


@pytest.mark.parametrize("kind", [bl.Ridge, bl.Forward])
@given(seeds, st.integers(0, 30), st.integers(1, 20), st.sampled_from([1, 0.9]))
def test_a_weighted_batch_gives_the_weighted_normal_equations(kind, seed, count, dim, discount):
    X, y, vectors = sample(seed, count, dim)
    weights = np.random.default_rng(seed).choice([0.1, 1, 7], count)
    together, apart = (kind(2, discount=discount).start(bl.Problem(dim)) for _ in range(2))
    together.learn(X, y, weight=weights)
    for x, target, weight in zip(X, y, weights, strict=True):
        apart.learn(x, target, weight)
    weights = weights * discount ** np.arange(count)[::-1]
    gram = 2 * np.eye(dim) + X.T * weights @ X
    for model in (together, apart):
        assert model.gram == pytest.approx(gram)
        assert model.log_det == pytest.approx(np.linalg.slogdet(gram / 2)[1])
        assert model.coef == pytest.approx(np.linalg.solve(gram, X.T @ (weights * y)))
        assert model.solve(vectors) == pytest.approx(np.linalg.solve(gram, vectors.T).T)
        assert model.solve(vectors[0]) == pytest.approx(np.linalg.solve(gram, vectors[0]))


def test_a_bad_batch_teaches_nothing():
    model = bl.Ridge().start(bl.Problem(2))
    for y, weight in (([1], 1), ([1, np.nan], 1), ([1, 2], [1, -1]), ([1, 2], [1])):
        with pytest.raises(ValueError, match="must"):
            model.learn(np.eye(2), y, weight)
    model.learn([1, 0], 5, weight=0)
    assert (list(model.coef), model.log_det) == ([0, 0], 0)
