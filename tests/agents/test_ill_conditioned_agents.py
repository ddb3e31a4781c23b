"""Six arms of length 200 in 16 dimensions, λ = 1e-5 and 100,000 plays: G's condition is 4e14."""

import functools
import json
from pathlib import Path

import mpmath
import numpy as np
import pytest
from helpers import taught

import banditlab as bl

_CASES = json.loads((Path(__file__).parents[1] / "reference" / "linear_exact.json").read_text())
CASE = next(case for case in _CASES["cases"] if case["name"] == "ill_conditioned")
PROBLEM, REG = bl.Problem(**CASE["problem"]), 1e-5
X, Y, COUNTS = (np.array(CASE[name]) for name in ("X", "y", "repeats"))
ARMS = np.vstack([X, X[5] + 1e-4 * X[1]])  # the last all but equals the most played
EVERY = np.ones(len(ARMS), dtype=bool)


@functools.cache
def exact(reg=REG):
    """m, the matrix of zᵀG⁻¹x, that of ‖z − x‖_{G⁻¹}, ln det(G/λ) and the least loss."""
    with mpmath.workdps(60):
        x, arms, y = (mpmath.matrix(values.tolist()) for values in (X, ARMS, Y))
        counts = mpmath.diag(COUNTS.tolist())
        gram = reg * mpmath.eye(16) + x.T * counts * x
        theta = gram**-1 * x.T * counts * y
        cross, rest = arms * gram**-1 * arms.T, y - x * theta
        every = range(len(ARMS))
        apart = [[cross[i, i] + cross[j, j] - 2 * cross[i, j] for i in every] for j in every]
        return (
            np.array((arms * theta).tolist(), dtype=float)[:, 0],
            np.array(cross.tolist(), dtype=float),
            np.sqrt(np.array(apart, dtype=float)),
            float(mpmath.log(mpmath.det(gram / reg))),
            float((rest.T * counts * rest + reg * theta.T * theta)[0]),
        )


M, CROSS, APART, LOG_DET, LEAST = exact()
W, NOISE = CROSS.diagonal(), 0.09 * (LOG_DET + 2 * np.log(20))
BETA = np.sqrt(4 * REG + NOISE)
UPPER = M + BETA * np.sqrt(W)


def experienced(agent):
    policy = agent.start(PROBLEM)
    policy.model.learn(np.repeat(X, COUNTS, axis=0), np.repeat(Y, COUNTS))
    return policy


def test_guarded_bounds_the_gap_between_near_twins():
    policy, twins = experienced(bl.Guarded(reg=REG)), np.arange(7) >= 5
    for mask in (EVERY, twins):
        expected = (M[mask, None] - M + BETA * APART[mask]).max(axis=0)[mask]
        found = [policy._gap_bound(ARMS, arm, mask) for arm in np.flatnonzero(mask).tolist()]
        assert found == pytest.approx(expected, rel=1e-6)


def test_ids():
    target, shares = UPPER.argmax(), np.linspace(0, 1, 1001)[:, None, None]
    gaps = UPPER.max() - M + BETA * np.sqrt(W)
    gains = -np.log1p(-(CROSS[target] ** 2) / (W[target] * (1 + W)))
    gap, gain = (shares * v[:, None] + (1 - shares) * v for v in (gaps, gains))
    chances = experienced(bl.IDS(reg=REG)).probabilities(ARMS)
    ratio = (chances @ gaps) ** 2 / (chances @ gains)
    assert ratio == pytest.approx((gap**2 / np.maximum(gain, 1e-300)).min(), rel=1e-4)


def test_linimed():
    index = (M.max() - M) ** 2 / (BETA**2 * W) - np.log(BETA**2 * W)
    assert -experienced(bl.LinIMED(1, reg=REG)).scores(ARMS) == pytest.approx(index, rel=1e-6)


def test_linmed():
    b, leader = (0.3 * np.sqrt(LOG_DET + 2 * np.log(100_001)) + 2 * REG**0.5) ** 2, M.argmax()
    f = np.exp(-((M.max() - M) ** 2) / (b * np.maximum(APART[leader], 1e-99) ** 2))
    policy = experienced(bl.LinMED(reg=REG, leader_share=0, design_share=0))
    assert policy.probabilities(ARMS) == pytest.approx(f / f.sum(), rel=1e-5, abs=1e-12)


def test_randucb():
    winners = (M + np.linspace(0, 1, 20)[:, None] * BETA * np.sqrt(W)).argmax(axis=1)
    chances = experienced(bl.RandUCB(reg=REG, spread=1e9)).probabilities(ARMS)
    assert chances == pytest.approx(np.bincount(winners[:-1], minlength=7) / 19, abs=2e-6)


def test_lingape():
    """Told a σ 100 times as large, or it would be done."""
    leader = M.argmax()
    rival = (M + 100 * BETA * APART[leader]).argmax()
    falls = (CROSS[leader] - CROSS[rival]) ** 2 / (1 + W)
    found = experienced(bl.LinGapE(reg=REG, noise_std=30)).scores(ARMS)
    assert found == pytest.approx(falls, rel=1e-6, abs=1e-12)


def test_the_mixture_and_rare_switching():
    history = np.repeat(X, COUNTS, axis=0), np.repeat(Y, COUNTS)
    upper = np.inf
    for reg in REG * np.array([1, 4, 16, 64]):
        m, cross, _, _, least = exact(float(reg))
        upper = np.minimum(upper, m + np.sqrt((LEAST + NOISE + 4 * reg - least) * cross.diagonal()))
    mixture = taught(bl.OFUL(bl.Ridge(REG), radius="mixture"), PROBLEM, *history)
    assert mixture.scores(ARMS) == pytest.approx(upper, rel=1e-6)
    rare = taught(bl.OFUL(bl.Ridge(REG), radius="tight", switch_after=1), PROBLEM, *history)
    rare._confidence.refresh()
    assert rare.scores(ARMS) == pytest.approx(UPPER, rel=1e-6)


@pytest.mark.parametrize("is_exact", [False, True])
def test_logistic(is_exact):
    """The arms are independent and λ is tiny, so each is fitted alone, with variance 1/(nμ′)."""
    shares, model = np.linspace(0.1, 0.8, 6), bl.Logistic(REG, exact=is_exact).start(PROBLEM)
    model.learn(np.repeat(X, COUNTS, axis=0), np.repeat(shares, COUNTS))
    assert model.predict(X) == pytest.approx(shares, rel=1e-6)
    assert model.width(X) == pytest.approx((COUNTS * shares * (1 - shares)) ** -0.5, rel=1e-6)


def test_phased_elimination_keeps_the_best_arm():
    theta = np.linalg.lstsq(X, Y)[0]
    policy = bl.PhasedElimination(unit=1, noise_std=0).start(PROBLEM)
    while policy.phase < 14:
        x = ARMS[policy.choose(ARMS)]
        policy.learn(x, x @ theta)
    assert list(policy.survivors) == [6]  # 0.0056 ahead of its twin
