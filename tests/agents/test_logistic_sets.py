"""OFUL on Logistic drops arms early and starts warm. Plain solvers of every arm must agree."""

import copy
from functools import partial

import numpy as np
import pytest
from scipy import optimize, special

import banditlab as bl
from banditlab.agents._confidence.level_set import LevelSet

pytestmark = pytest.mark.usefixtures("compiled_or_fail")
RADII = ["likelihood_ratio", "ofuglb"]


def started(radius, dim, size):
    problem = bl.Problem(dim, theta_norm=size, link="logistic")
    return bl.OFUL(bl.Logistic(), radius=radius).start(problem)


def loss(logits, y):
    return np.logaddexp(0, (1 - 2 * y) * logits).sum(axis=-1)


def limit_of(radius, X, y, size, least_loss):
    dim, limit = X.shape[1], np.log(20)
    if radius == "ofuglb":
        reach = size * np.linalg.norm(X, axis=1).max(initial=1)
        covering = 2 * np.e * reach * (1 + reach / 2) * len(X) / dim
        return limit + least_loss + dim * np.log(max(np.e, covering))
    model = bl.Logistic().start(bl.Problem(dim, theta_norm=size, link="logistic"))
    for x, reward in zip(X, y, strict=True):
        logit = x @ model.coef / np.sqrt(1 + np.pi * model.width(x) ** 2 / 8)
        limit += loss(np.array([logit]), reward)
        model.learn(x, reward)
    return limit


def by_slsqp(radius, X, y, size, arms):
    def total(theta):
        return loss(X @ theta, y)

    def gradient(theta):
        return (special.expit(X @ theta) - y) @ X

    def least(function, slope, start, *constraints):
        options = {"method": "SLSQP", "tol": 1e-12, "options": {"maxiter": 500}}
        return optimize.minimize(function, start, jac=slope, constraints=constraints, **options)

    ball = {"type": "ineq", "fun": lambda t: size**2 - t @ t, "jac": lambda t: -2 * t}
    centre = least(total, gradient, np.zeros(X.shape[1]), ball)
    limit = limit_of(radius, X, y, size, centre.fun)
    below = {"type": "ineq", "fun": lambda t: limit - total(t), "jac": lambda t: -gradient(t)}
    return np.array([-least(x.dot, lambda _, x=x: x, centre.x, ball, below).fun for x in -arms])


def least_between(function, ends):
    """Where convex functions are least within ±ends, and their values, by ever finer grids."""
    best, width = np.zeros_like(ends), ends
    for _ in range(22):
        grid = best[..., None] + width[..., None] * np.linspace(-1, 1, 9)
        grid = grid.clip(-ends[..., None], ends[..., None])
        values = function(grid)
        best = np.take_along_axis(grid, values.argmin(axis=-1)[..., None], -1)[..., 0]
        width = width / 4
    return best, values.min(axis=-1)


def by_chords(X, y, size, arms, limit_for):
    """In the plane: the farthest chord across each arm that meets the set. It needs no slopes."""
    lengths = np.linalg.norm(arms, axis=1)
    units = arms / lengths[:, None]
    along, across = units @ X.T, units[:, ::-1] * [1, -1] @ X.T

    def least_on_chords(levels):
        def losses(offsets):
            on_axis = levels[..., None, None] * along[:, None, None]
            return loss(on_axis + offsets[..., None] * across[:, None, None], y)

        return least_between(losses, np.sqrt((size - levels) * (size + levels)))[1]

    high = np.full(len(arms), float(size))
    low, least = least_between(least_on_chords, high)
    limit = limit_for(least.min())
    for _ in range(42):
        middle = (low + high) / 2
        meets = least_on_chords(middle[:, None])[:, 0] <= limit
        low, high = np.where(meets, middle, low), np.where(meets, high, middle)
    return low * lengths


def assert_plays_the_highest(policy, arms, mask, values, accuracy):
    """Arms within the reference's accuracy of the best may win, but equal arms win together."""
    chances = policy.probabilities(arms, mask)
    assert not chances[~mask | (values + accuracy < (values - accuracy)[mask].max())].any()
    winner = chances.argmax()
    assert (chances[mask & (arms == arms[winner]).all(axis=1)] == chances[winner]).all()


@pytest.mark.parametrize("radius", RADII)
@pytest.mark.parametrize(
    ("dim", "size", "is_fixed"), [(1, 6, False), (3, 8, False), (4, 5, True), (18, 12, False)]
)
def test_it_plays_as_slsqp_with_ties_masks_and_late_rewards(radius, dim, size, is_fixed):
    rng, policy = np.random.default_rng(dim), started(radius, dim, size)
    theta, waiting, X, y = np.full(dim, size / 3 / dim**0.5), [], np.empty((0, dim)), np.empty(0)
    for t in range(160):
        if t == 0 or not is_fixed:
            arms = (rng.normal(size=(4, dim)) / dim**0.5)[[0, 1, 2, 3, 0, 1]]
        mask = (rng.random(6) < 0.7) | (np.arange(6) == t % 6)
        if t % 13 == 0:
            assert_plays_the_highest(policy, arms, mask, by_slsqp(radius, X, y, size, arms), 1e-5)
        x = arms[policy.choose(arms, mask)]
        waiting.append((x, float(rng.random() < special.expit(x @ theta))))
        while waiting and rng.random() < 0.6:
            x, reward = waiting.pop(rng.integers(len(waiting)))
            policy.learn(x, reward)
            X, y = np.vstack([X, x]), np.append(y, reward)


def assert_errs_outwards(level_set, arms, values, size):
    """In logits, since most of these probabilities would round to 0 or 1."""
    errors = [level_set.highest(x, 1.0) for x in arms] - values
    errors /= size * np.linalg.norm(arms, axis=1)
    assert errors.min() > -1e-11
    assert errors.max() < 1e-6


HARD = {
    "long and tiny arms": lambda x, rng: x * 10 ** rng.uniform(-5, 2, (len(x), 1)),
    "a tiny feature": lambda x, rng: x * [100, 1e-5],
    "all but parallel": lambda x, rng: [0.6, 0.8] + 1e-6 * x,
    "one line": lambda x, rng: x[:, :1] * [0.6, 0.8],
}


@pytest.mark.parametrize("shape", HARD)
@pytest.mark.parametrize(
    ("radius", "dim", "size", "is_separable"),
    [
        ("likelihood_ratio", 2, 30, True),
        ("likelihood_ratio", 5, 1e5, False),
        ("ofuglb", 2, 1e5, True),
        ("ofuglb", 20, 1e3, False),
    ],
)
def test_hard_sets_keep_their_accuracy(shape, radius, dim, size, is_separable):
    """All arms lie in one plane, so H is singular in more dimensions."""
    rng, policy = np.random.default_rng(dim), started(radius, dim, size)
    plane = np.linalg.qr(rng.normal(size=(dim, 2)))[0].T
    X, flat = np.split(HARD[shape](rng.normal(size=(23, 2)), rng), [20])
    y = 1.0 * (X @ [1, -0.5] > 0 if is_separable else rng.random(20) < 0.5)
    flat = np.vstack([flat, -flat, flat[0], rng.normal(size=2)])
    arms, reaches = flat @ plane, size * np.linalg.norm(flat, axis=1)
    for x, reward in zip(X @ plane, y, strict=True):
        policy.choose(arms)
        policy.learn(x, reward)
    values = by_chords(X, y, size, flat, partial(limit_of, radius, X @ plane, y, size))
    for mask in (np.arange(8) < count for count in (3, 7, 8)):
        assert_plays_the_highest(policy, arms, mask, values, 1e-8 * reaches)
    assert_errs_outwards(policy._confidence.set, arms, values, size)


@pytest.mark.parametrize("shape", HARD)
@pytest.mark.parametrize("size", [3, 1e3])
def test_a_set_that_is_all_but_empty(shape, size):
    rng, thin = np.random.default_rng(0), LevelSet(2, float(size))
    X, arms = HARD[shape](rng.normal(size=(20, 2)), rng), rng.normal(size=(8, 2))
    y = 1.0 * (X @ [1, -0.5] > 0)
    for x, reward in zip(X, y, strict=True):
        thin.add(x, reward)
    assert not thin.place(thin.least_loss())
    limit = thin.least_loss() + 1e-4
    assert thin.place(limit)
    values = by_chords(X, y, size, arms, lambda _: limit)
    assert_errs_outwards(thin, arms, values, size)


@pytest.mark.parametrize("slack", [1e-5, 1e-2, 3])
@pytest.mark.parametrize("size", [1e3, 1e5])
def test_floor_and_ceiling_meet_on_separable_rewards_in_many_dimensions(size, slack):
    rng, sharp = np.random.default_rng(0), LevelSet(10, size)
    for x in rng.normal(size=(30, 10)):
        sharp.add(x, float(x[0] > 0))
    assert sharp.place(sharp.least_loss() + slack)
    for x in rng.normal(size=(20, 10)):
        floor, ceiling = sharp.bracket(x, -np.inf, 1000)
        assert ceiling == pytest.approx(floor, abs=1e-6 * size * np.linalg.norm(x))


@pytest.mark.parametrize("radius", RADII)
@pytest.mark.parametrize("size", [3, 40, 1e4])
def test_symmetric_arms_tie_whatever_was_asked_before(radius, size):
    """Each of three orthogonal arms gets the same rewards, in turn."""
    arms = np.linalg.qr(np.random.default_rng(0).normal(size=(5, 3)))[0].T
    policy = started(radius, 5, size)
    for reward in [0, 1, 0, 0] * 10:
        assert policy.probabilities(arms) == pytest.approx([1 / 3] * 3)
        for x in arms:
            policy.choose(arms)
            policy.learn(x, reward)


@pytest.mark.parametrize("radius", RADII)
def test_asking_changes_no_later_answer(radius):
    rng, asked, unasked = np.random.default_rng(1), started(radius, 4, 5), started(radius, 4, 5)
    X, y, arms = rng.normal(size=(60, 4)) / 2, 1.0 * (rng.random(60) < 0.5), rng.normal(size=(5, 4))
    for x, reward in zip(X, y, strict=True):
        asked.interval(rng.normal(size=(2, 4)))
        asked.choose(arms)
        asked.learn(x, reward)
        unasked.learn(x, reward)
    for policy in (copy.deepcopy(asked), asked):
        assert np.array(policy.interval(arms)) == pytest.approx(
            np.array(unasked.interval(arms)), abs=1e-8
        )
        assert list(policy.probabilities(arms)) == list(unasked.probabilities(arms))
