import signal

import numpy as np
import pytest
from helpers import taught
from scipy import stats
from sklearn.utils.estimator_checks import check_estimator

import banditlab as bl


def prior_grid(tau, points=200_001):
    """Equally likely points of the prior, for integrals in one dimension."""
    signed = np.linspace(-1, 1, points + 2)[1:-1]
    return np.sign(signed) * tau * ((1 - np.abs(signed)) ** (-1 / 3) - 1)


def exact_forecasters(X, y, tau, eta_of):
    """The weights on a grid and the threshold of each round, straight from equation 10."""
    grid, losses, limit = prior_grid(tau), 0.0, 0.0
    for t in range(len(y) + 1):
        weights = np.exp(
            -(eta_of(limit) if limit else 0) * (losses - np.min(losses))
        ) * np.ones_like(grid)
        yield grid, weights / weights.sum(), limit
        if t < len(y):
            losses = losses + (y[t] - np.clip(grid * X[t, 0], -limit, limit)) ** 2
            limit = np.sqrt(2 ** np.ceil(np.log2(np.max(y[: t + 1] ** 2))))


@pytest.fixture
def line():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(25, 1))
    return X, 0.8 * X[:, 0] + 0.3 * rng.normal(size=25)


def test_particles_start_from_the_heavy_tailed_prior():
    model, rng = (
        bl.SeqSEW(0.5, eta="paper", particles=1).start(bl.Problem(50_000)),
        np.random.default_rng(0),
    )
    sizes = np.abs(model.sample(rng))
    assert stats.kstest(sizes, stats.lomax(3, scale=0.5).cdf).pvalue > 1e-3


def test_the_practical_eta_gives_its_exact_posterior(line):
    *_, (grid, weights, limit) = exact_forecasters(*line, 0.05, lambda B: min(8, 32 / B**2))
    oracle = bl.SeqSEW(0.05, eta="practical", particles=5000)
    model = taught(oracle, bl.Problem(1, noise_std=0.25), *line)
    assert model.predict([1.0]) == pytest.approx(weights @ np.clip(grid, -limit, limit), abs=0.01)
    assert model.coef == pytest.approx([weights @ grid], abs=0.01)
    assert 2500 <= model.effective_sample_size <= 5000 + 1e-6


def test_the_regressor_averages_the_forecasters_of_all_rounds(line):
    forecasters = list(exact_forecasters(*line, 1 / 5, lambda B: 1 / (8 * B**2)))[:-1]
    expected = np.mean([weights @ np.clip(2 * grid, -B, B) for grid, weights, B in forecasters])
    regressor = bl.SeqSEWRegressor(eta="paper", particles=50_000).fit(*line)
    assert expected > 0.02
    assert regressor.predict([[2.0]]) == pytest.approx([expected], abs=0.003)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_regressor_follows_scikit_learn():
    outcomes = check_estimator(bl.SeqSEWRegressor(particles=8), on_fail=None)
    assert [one["check_name"] for one in outcomes if one["status"] == "failed"] == []


@pytest.mark.parametrize("oracle", ["SeqSEW", "SeqSEW(eta='practical')", "SeqSEW('doubling')"])
@pytest.mark.parametrize("size", [0, 1e-8, 1, 1e8])
def test_degenerate_streams_give_finite_predictions(oracle, size):
    X = np.random.default_rng(0).normal(size=(60, 4)) * [1, 1, 0, 1]
    data = bl.Dataset((X, size * X[:, 0]), standardise=False)
    predictions = bl.regress(data, oracle, seeds=1, trace=True).trace["prediction"]
    assert (predictions.abs() <= np.sqrt(2) * size * np.abs(X[:, 0]).max() * (1 + 1e-12)).all()


def test_the_regret_bound_is_equation_11():
    problem = bl.Problem(4, theta_norm=2, sparsity=1)
    model = taught(bl.SeqSEW(0.5, eta="paper"), problem, np.ones((3, 4)), [1, -1.5, 0])
    assert model.regret_bound() == pytest.approx(32 * 4 * np.log(5) + 0.25 * 12 + 16 * 4)


def test_a_feature_that_appears_late_is_learnt_within_the_bound():
    rng = np.random.default_rng(0)
    X = rng.choice([-1.0, 1.0], (6000, 5))
    X[:3000, 0] = 0
    X[:3000, 1] *= 0.01
    y = X[:, 0] + 0.01 * X[:, 1]
    loss = bl.regress(bl.Dataset((X, y), standardise=False), bl.SeqSEW(eta="paper"), seeds=1).runs[
        "loss"
    ][0]
    bound = bl.bounds.seqsew_adaptive(
        [1, 0.01, 0, 0, 0], tau=30_000**-0.5, max_target=1.01, trace=(X**2).sum()
    )
    assert loss < bound < (y**2).sum()


def test_thompson_on_the_practical_eta_has_a_third_of_the_regret_of_the_papers_oful():
    env = bl.Linear(dim=100, n_arms=10, sparsity=3, arms="rademacher", noise_std=0.5, horizon=2000)
    agents = [bl.OFUL(bl.Ridge(1)), bl.Thompson(bl.SeqSEW(eta="practical"))]
    oful, thompson = bl.compare(env, agents, seeds=2).summary()["pseudo_regret_mean"]
    assert thompson <= oful / 3


def test_agents_on_seqsew_beat_oful_when_theta_is_sparse():
    env = bl.Linear(dim=100, n_arms=10, sparsity=3, arms="rademacher", noise_std=0.5, horizon=2000)
    oracle = bl.SeqSEW()
    summary = bl.compare(env, [bl.OFUL(), bl.Thompson(oracle), bl.OFUL(oracle)], seeds=4).summary()
    oful, thompson, optimist = summary["pseudo_regret_mean"]
    assert thompson <= oful / 2
    assert optimist < oful


def test_seldom_sweeps_still_follow_the_exact_posterior_on_a_long_run():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    y = np.where(np.arange(3000) < 2000, 0.3, 0.6) * x + 0.5 * rng.normal(size=3000)
    model = bl.SeqSEW(0.05, eta=2, threshold=4, particles=1000).start(bl.Problem(1))
    grid, losses = np.linspace(-1, 1, 4001), 0
    for stretch in np.split(np.arange(3000), 6):
        model.learn(x[stretch, None], y[stretch])
        losses += ((y[stretch] - np.clip(np.outer(grid, x[stretch]), -4, 4)) ** 2).sum(axis=1)
        weights = np.exp(-2 * (losses - losses.min())) / (1 + np.abs(grid) / 0.05) ** 4
        mean = np.average(grid, weights=weights)
        spread = np.sqrt(np.average((grid - mean) ** 2, weights=weights))
        draws = [model.sample(rng)[0] for _ in range(1000)]
        assert model.coef[0] == pytest.approx(mean, abs=0.25 * spread)
        assert np.std(draws) == pytest.approx(spread, rel=0.2)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="it needs a timer's signal")
def test_ctrl_c_is_heard_in_the_middle_of_a_sweep():
    oracle = bl.SeqSEW(0.1, threshold=1, particles=4000)
    taught(oracle, bl.Problem(1), [[1]], [1])  # so that nothing is left to compile
    model = oracle.start(bl.Problem(4000))
    before = model._posteriors[0].cloud.positions[[0, -1]]
    handler = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
    with pytest.raises(KeyboardInterrupt):
        model.learn(np.zeros(4000) + 1e-3, 0.5)
    signal.signal(signal.SIGVTALRM, handler)
    assert list((model._posteriors[0].cloud.positions[[0, -1]] != before).any(axis=1)) == [
        True,
        False,
    ]
