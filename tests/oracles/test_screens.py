"""Skipped widths and the short list leave out only arms that the plain way would not play."""

import copy
import pickle

import numpy as np
import pytest
from helpers import EveryScore, compiled_arms, step_through
from hypothesis import given, settings
from hypothesis import strategies as st

import banditlab as bl
from banditlab._core.problem import Layout, laid_out
from banditlab.oracles._fits.spectrum import bound_on_variance

seeds = st.integers(0, 2**32)
oracles = st.builds(
    lambda kind, reg: kind(reg), st.sampled_from([bl.Ridge, bl.Forward]), st.sampled_from([1e-3, 1])
)
optimists = st.builds(bl.OFUL, oracles, radius=st.sampled_from(["paper", "tight"])) | st.builds(
    bl.LinUCB, oracles, alpha=st.sampled_from([0.01, 0.2, 3])
)


@st.composite
def crowds(draw):
    """Many arms. ±1 entries repeat and tie, and a short θ leaves the widths to decide."""
    return bl.Linear(
        draw(st.integers(1, 12)),
        n_arms=draw(st.integers(33, 300)),
        horizon=1200,
        noise_std=draw(st.sampled_from([0, 0.1, 1])),
        theta_norm=draw(st.sampled_from([0.01, 1])),
        fixed_arms=draw(st.booleans()),
        arms=draw(st.sampled_from(["ball", "sphere", "gaussian", "rademacher"])),
        availability=draw(st.sampled_from([1, 0.6, 0.05])),
    )


@settings(max_examples=40)
@given(crowds(), optimists, seeds, st.sampled_from([0, 0, 9]), st.sampled_from([1, 1, 70]))
def test_optimists_among_many_arms_choose_as_if_all_were_scored(env, agent, seed, delay, batch):
    late = {"delay": delay, "batch": batch}
    plain = step_through(env, EveryScore(agent), seed, **late)[0]
    assert compiled_arms(env, agent, seed, **late) == plain


@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize(("dim", "n_arms"), [(100, 10), (100, 120), (10, 300)])
def test_the_slides_ill_conditioned_setting(dim, n_arms, fixed):
    sizes = {"n_arms": n_arms, "horizon": 2200, "arm_norm": 200, "noise_std": 0.3}
    env = bl.Linear(dim, theta="ball", fixed_arms=fixed, **sizes)
    for agent in (bl.OFUL(bl.Ridge(1e-5)), bl.OFULf(1e-5)):
        assert compiled_arms(env, agent, 0) == step_through(env, EveryScore(agent), 0)[0]


RADII = {
    "growing": lambda t, rng, count: 0.01 * t,
    "jumping": lambda t, rng, count: 30.0 if t % 50 == 49 else 0.05,
    "falling below 0": lambda t, rng, count: 1.0 - 0.005 * t,
    "one for each": lambda t, rng, count: rng.random(count) if t % 3 else 0.5,
}


@settings(max_examples=60)
@given(oracles, st.sampled_from(sorted(RADII)), st.booleans(), st.sampled_from([-3, 0, 3]), seeds)
def test_upper_keeps_its_promise_whatever_is_learnt(oracle, radii, fixed, level, seed):
    """With weights, examples that are no arms, some that are forgotten, and a θ that jumps."""
    rng, dim, count = np.random.default_rng(seed), 4, 90
    arms = np.column_stack([rng.integers(-2, 3, (count, dim - 1)), np.ones(count)])
    model = oracle.start(laid_out(bl.Problem(dim), Layout(arms if fixed else None)))
    gram, b = oracle.reg * np.eye(dim), np.zeros(dim)
    for t in range(400):
        if t % 150 == 0:
            theta = np.append(0.3 * rng.normal(size=dim - 1), level)
        radius, mask = RADII[radii](t, rng, count), rng.random(count) < 0.8
        solved = np.linalg.solve(gram, arms.T).T
        m, w = solved @ b, (solved * arms).sum(axis=1)
        share = 1 / (1 + w) if isinstance(oracle, bl.Forward) else 1
        exact, upper = (
            (m * share + radius * np.sqrt(w * share))[mask],
            model.upper(arms, radius, mask)[mask],
        )
        winners = exact >= exact.max() - 1e-10 * abs(exact.max())
        assert upper[winners] == pytest.approx(exact[winners], rel=1e-7, abs=1e-9)
        assert (upper > exact - 1e-7 * (1 + abs(exact))).all()
        assert (upper[exact < exact.max() - 1e-6] < upper[winners].min()).all()
        x = rng.normal(size=dim) if t % 17 == 0 else arms[mask][exact.argmax()]
        y, weight = x @ theta + 0.3 * rng.normal(), rng.choice([1, 1, 0.1, 5])
        model.learn(x, y, weight)
        if t % 61 == 60:
            model.upper(arms, radius, mask)
            model.forget(x, y, weight)
        else:
            gram, b = gram + weight * np.outer(x, x), b + weight * y * x


@pytest.mark.parametrize("fixed", [False, True])
def test_most_arms_are_left_out(fixed):
    env = bl.Linear(5, n_arms=500, fixed_arms=True)
    arms, theta = env.reset(seed=0)[0], env.theta
    model = bl.Ridge(1).start(laid_out(env.problem, Layout(arms if fixed else None)))
    for _ in range(2000):
        x = arms[model.upper(arms, 1.0).argmax()]
        model.learn(x, x @ theta)
    exact = model.predict(arms) + model.width(arms)
    assert np.isclose(model.upper(arms, 1.0), exact, rtol=1e-9).sum() < 100


@pytest.mark.parametrize("copier", [copy.deepcopy, lambda pair: pickle.loads(pickle.dumps(pair))])
def test_a_copy_that_keeps_no_views_goes_on_as_the_original(copier):
    rng = np.random.default_rng(0)
    arms = rng.normal(size=(50, 3))
    model = bl.Ridge(1).start(laid_out(bl.Problem(3), Layout(arms)))
    twin, its_arms = copier((model, arms))
    for _ in range(50):
        arm, y = model.upper(arms, 1.0).argmax(), rng.normal()
        assert twin.upper(its_arms, 1.0).argmax() == arm
        assert twin.width(its_arms) == pytest.approx(model.width(arms))
        for one in (model, twin):
            one.learn(arms[arm], y)


@given(st.integers(1, 70), st.sampled_from([1e-200, 1, 1e200]), st.sampled_from([0, 1, 9]), seeds)
def test_the_bound_on_the_eigenvalues_is_safe_and_close(dim, scale, spread, seed):
    rng = np.random.default_rng(seed)
    factor = np.eye(dim) + min(spread, 0.3) * np.tril(rng.normal(size=(dim, dim)), -1)
    variances = 10 ** (spread * rng.random(dim))
    largest = scale * np.linalg.eigvalsh(factor.T * variances @ factor)[-1]
    ratio = bound_on_variance(factor, scale * variances, dim) / largest
    assert 1 - 1e-12 < ratio < dim ** (1 / 32) + 1e-12
