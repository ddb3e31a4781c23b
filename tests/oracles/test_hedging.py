"""SeqSEW's default: exponential weights on the forecasts of the practical and the paper's η."""

import math

import numpy as np
import pytest
from helpers import taught
from hypothesis import given
from hypothesis import strategies as st

import banditlab as bl

COST = 8 * (1 + math.log(20))


def both(model, x):
    return np.array([model._forecast_of(at, x) for at in range(2)])


def squared_limit(targets, unit=1):
    return unit**2 * 2 ** np.ceil(np.log2(np.max(np.square(targets)) / unit**2))


def test_the_forecast_is_the_weighted_mean_of_two_exact_posteriors():
    rng, tau, unit = np.random.default_rng(0), 0.3, 0.6
    x = rng.normal(size=40)
    y = 0.8 * x + 0.3 * rng.normal(size=40)
    signed = np.linspace(-1, 1, 100_003)[1:-1]
    grid = np.sign(signed) * tau * ((1 - np.abs(signed)) ** (-1 / 3) - 1)
    model = bl.SeqSEW(tau, particles=10_000).start(bl.Problem(1, noise_std=unit / 2))
    model.learn(x[:1], y[0])
    losses, totals = 0.0 * grid, np.zeros(2)
    for t in range(1, 40):
        square = squared_limit(y[:t], unit)
        clipped = np.clip(grid * x[t], -(square**0.5), square**0.5)
        etas = min(2 / unit**2, 32 / square), 1 / (8 * square)
        pair = np.array([np.average(clipped, weights=np.exp(-eta * losses)) for eta in etas])
        shares = np.array([0.95, 0.05]) * np.exp(-totals / (8 * square))
        assert model.predict(x[[t]]) == pytest.approx(np.average(pair, weights=shares), abs=0.02)
        model.learn(x[[t]], y[t])
        losses, totals = losses + (y[t] - clipped) ** 2, totals + (y[t] - pair) ** 2
    assert model._shares == pytest.approx(np.array([0.95, 0.05]), abs=0.05)
    odds = 19 * np.exp((totals[1] - totals[0]) / (8 * squared_limit(y, unit)))
    assert model._shares[0] / model._shares[1] == pytest.approx(odds, rel=0.02)


ADVERSARIES = {
    "against the hedge": lambda pair, forecast, x, t: -forecast,
    "for the paper's": lambda pair, forecast, x, t: pair[1] - pair[0],
    "for the practical": lambda pair, forecast, x, t: pair[0] - pair[1],
    "changing sides": lambda pair, forecast, x, t: x[0] * (-1) ** int(math.log2(t + 1)),
}


@given(
    st.sampled_from(list(ADVERSARIES.values())),
    st.sampled_from([None, 400]),
    st.sampled_from([1, 1e3]),
    st.sampled_from([1e-3, 0.5, 40]),
    st.integers(0, 1000),
)
def test_no_adversary_breaks_the_bound(adversary, horizon, growth, noise_std, seed):
    X, sizes = np.random.default_rng(seed).normal(size=(400, 3)), np.geomspace(1, growth, 400) * 0.9
    problem = bl.Problem(3, noise_std=noise_std, theta_norm=2, horizon=horizon)
    model = bl.SeqSEW(particles=32).start(problem, seed)
    y, losses = np.empty(400), np.zeros(3)
    for t, x in enumerate(X):
        pair, forecast = both(model, x), model.predict(x)
        y[t] = math.copysign(sizes[t], adversary(pair, forecast, x, t))
        model.learn(x, y[t])
        losses += (y[t] - np.append(pair, forecast)) ** 2
    practical, paper, hedged = losses
    square = squared_limit(y, 2 * noise_std)
    assert hedged <= paper + COST * square
    assert hedged <= practical + 8 * (1 - math.log(0.95)) * square
    seen = {"max_target": sizes[-1], "trace": (X**2).sum(), "unit": 2 * noise_std, "theta_unit": 2}
    tau = "doubling" if horizon is None else 2 / math.sqrt(1200)
    for u in (np.linalg.lstsq(X, y)[0], np.zeros(3)):
        assert hedged - ((y - X @ u) ** 2).sum() <= bl.bounds.seqsew_hedged(u, tau=tau, **seen)


def test_the_practical_eta_alone_breaks_what_the_hedge_keeps():
    """Each feature comes twice, with opposite targets. One example convinces the practical η."""
    X, y = np.repeat(np.eye(100), 2, axis=0), np.tile([1.0, -1.0], 100)
    oracles = bl.SeqSEW(0.01, eta=bl.sweep("hedged", "practical"))
    losses = bl.regress(bl.Dataset((X, y), standardise=False), oracles, seeds=1).runs["loss"]
    bound = 200 + bl.bounds.seqsew_hedged(np.zeros(100), tau=0.01, max_target=1, trace=200)
    assert losses[0] < bound < losses[1]


def test_the_bound_is_the_papers_and_the_cost_of_hedging():
    problem = bl.Problem(4, noise_std=1.5, theta_norm=2, sparsity=1)
    model = taught(bl.SeqSEW(0.5), problem, np.ones((3, 4)), [1, -4, 0])
    expected = 18 * (32 * np.log(5) + 16 + COST) + 0.25 * 12  # B² = 3²·2
    assert model.regret_bound() == pytest.approx(expected)
    seen = {"max_target": 4, "trace": 12, "unit": 3, "theta_unit": 2}
    assert bl.bounds.seqsew_hedged([2, 0, 0, 0], tau=0.5, **seen) == pytest.approx(expected)
    doubling = taught(bl.SeqSEW(), problem, np.ones((3, 4)), [1, -4, 0]).regret_bound()
    size = math.log(math.e + math.sqrt(12 * 4 / 9))
    regimes = 2 + math.log2(size)
    paper = 16 * (256 * size + (64 * math.log(2) + 38) * regimes) + 9 * regimes
    assert doubling == pytest.approx(paper + 18 * COST)
    assert bl.bounds.seqsew_hedged([2, 0], tau="doubling", **seen) == pytest.approx(doubling)


def test_a_draw_comes_from_each_posterior_by_its_share():
    model, rng = bl.SeqSEW(1, particles=1).start(bl.Problem(1)), np.random.default_rng(0)
    values, counts = np.unique([model.sample(rng)[0] for _ in range(4000)], return_counts=True)
    assert sorted(counts / 4000) == pytest.approx([0.05, 0.95], abs=0.015)
    assert model.coef[0] == pytest.approx(np.sort([0.05, 0.95]) @ values[np.argsort(counts)])


def test_it_learns_as_the_practical_eta_does():
    env = bl.Linear(200, n_arms=1, sparsity=3, arms="rademacher", horizon=150)
    summary = bl.regress(env, bl.SeqSEW(eta=bl.sweep("hedged", "practical", "paper")), seeds=5)
    hedged, practical, paper = summary.summary()["regret_mean"]
    assert hedged < 1.15 * practical < paper / 3


def test_the_regressor_learns_in_any_unit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 30))
    y = X[:, 0] - X[:, 1] + 0.1 * rng.normal(size=300)
    for x_unit, y_unit in [(1, 1), (1e-3, 1e3), (1e3, 1e-3)]:
        regressor = bl.SeqSEWRegressor().fit(x_unit * X[:200], y_unit * y[:200])
        assert regressor.score(x_unit * X[200:], y_unit * y[200:]) > 0.9


def test_a_threshold_means_the_papers_eta():
    X, y = np.ones((5, 1)), np.ones(5)
    oracles = bl.SeqSEW(1, threshold=2), bl.SeqSEW(1, threshold=2, eta=1 / 32)
    implied, given = (taught(oracle, bl.Problem(1), X, y).coef for oracle in oracles)
    assert implied == given
