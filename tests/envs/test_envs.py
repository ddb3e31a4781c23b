import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import observe
from scipy import stats

import banditlab as bl

FRAME = pd.DataFrame({"size": 2 * np.arange(12.0), "kind": list("abc") * 4})
WORLDS = [
    "Linear(3, arms='gaussian', noise='student')",
    "Linear(4, arms='rademacher', noise='uniform', availability=0.5, sparsity=2)",
    "Linear(20, fixed_arms=True, noise='bernoulli', misspecification=0.1)",
    "Drifting(3, arms='cube', arm_norm=1, switches=7)",
    "Drifting(3, arms='sphere', drift='rotate', speed=0.1, until=20)",
    "Drifting(3, drift='walk', until=20)",
]


def column(infos, name):
    return np.array([info[name] for info in infos])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "options"),
    [("Linear", {"dim": 20}), ("Drifting", {}), ("Table", {"source": FRAME, "target": "kind"})],
)
def test_gymnasium_makes_and_accepts_each_environment(name, options):
    env = gymnasium.make(f"banditlab:banditlab/{name}-v0", **options)
    check_env(env.unwrapped)
    assert env.reset(seed=0)[0].shape == (env.unwrapped.problem.n_arms, env.unwrapped.problem.dim)


@pytest.mark.parametrize("world", WORLDS)
def test_neither_horizon_nor_block_length_changes_a_round(world, monkeypatch):
    arms, infos = observe(bl.parse(world, horizon=500), 5, 40)
    monkeypatch.setattr("banditlab.envs._block._LONGEST_BLOCK", 3)
    other_arms, other_infos = observe(bl.parse(world, horizon=40), 5, 40)
    assert np.array_equal(arms, other_arms)
    for name in ("reward", "means", "action_mask"):
        assert np.array_equal(column(infos, name), column(other_infos, name))
    bl.check_env(bl.parse(world))


@pytest.mark.parametrize("dim", [1, 3, 17])
def test_ball_arms_are_uniform_in_the_ball(dim):
    arms = observe(bl.Linear(dim, arm_norm=3), 0, 1000)[0].reshape(-1, dim) / 3
    assert stats.kstest(np.linalg.norm(arms, axis=1) ** dim, "uniform").pvalue > 1e-3
    coordinate = stats.beta((dim + 1) / 2, (dim + 1) / 2, loc=-1, scale=2)
    assert stats.kstest(arms[:, -1], coordinate.cdf).pvalue > 1e-3


def test_the_other_arms():
    def drawn(**options):
        return observe(bl.Linear(4, **options), 0, 300)[0]

    assert np.linalg.norm(drawn(arms="sphere", arm_norm=2), axis=2) == pytest.approx(
        np.full((300, 10), 2)
    )
    assert set(drawn(arms="rademacher").ravel()) == {-1, 1}
    assert set(drawn(arms="rademacher", arm_norm=1).ravel()) == {-0.5, 0.5}
    assert stats.kstest(drawn(arms="gaussian").ravel(), "norm").pvalue > 1e-3
    assert np.linalg.norm(drawn(arms="cube", arm_norm=1), axis=2).max() == pytest.approx(1)
    assert len(np.unique(drawn(fixed_arms=True), axis=0)) == 1


def test_own_arms_by_round():
    arms = np.arange(24.0).reshape(4, 3, 2)
    env = bl.Linear(arms=arms, theta=[1, 0], noise_std=0)
    seen, infos = observe(env, 0, 4)
    assert np.array_equal(seen, arms)
    assert list(column(infos, "reward")) == [0, 6, 12, 18]
    assert env.problem.horizon == 4


@pytest.mark.parametrize(
    ("noise", "law"),
    [
        ("gaussian", stats.norm(0, 2)),
        ("uniform", stats.uniform(-(12**0.5), 48**0.5)),
        ("student", stats.t(3, 0, 2 / 3**0.5)),
    ],
)
def test_rewards_are_linear_plus_noise(noise, law):
    env = bl.Linear(3, noise=noise, noise_std=2, horizon=4000)
    arms, infos = observe(env, 1, 4000)
    assert column(infos, "means") == pytest.approx(arms @ env.theta)
    assert stats.kstest(column(infos, "reward") - arms[:, 0] @ env.theta, law.cdf).pvalue > 1e-3


def test_theta_follows_its_law_and_is_redrawn():
    def thetas(**options):
        env = bl.Linear(5, theta_norm=2, horizon=1, **options)
        return np.array([env.reset(seed=seed) and env.theta for seed in range(300)])

    assert np.linalg.norm(thetas(), axis=1) == pytest.approx(np.full(300, 2))
    assert (
        stats.kstest((np.linalg.norm(thetas(theta="ball"), axis=1) / 2) ** 5, "uniform").pvalue
        > 1e-3
    )
    assert np.sort(np.abs(thetas(sparsity=4))) == pytest.approx(np.tile([0, 1, 1, 1, 1], (300, 1)))


def test_clicks_are_linear_in_arms_with_an_intercept():
    env = bl.Linear(2, arms="sphere", arm_norm=3, noise="bernoulli", horizon=4000)
    arms, infos = observe(env, 0, 4000)
    means, clicks = column(infos, "means"), column(infos, "reward")
    assert (arms[..., 2] == 1).all()
    assert means == pytest.approx(arms @ env.theta)
    assert (means.min(), means.max()) == pytest.approx((0, 1), abs=1e-4)
    assert np.linalg.norm(env.theta) == pytest.approx(env.problem.theta_norm)
    assert set(clicks) == {0, 1}
    assert np.polyfit(means[:, 0], clicks, 1) == pytest.approx([1, 0], abs=0.04)


def test_misspecification_is_bounded_and_not_linear():
    env = bl.Linear(3, misspecification=0.2)
    arms, infos = observe(env, 0, 300)
    ripple = (column(infos, "means") - arms @ env.theta).ravel()
    assert np.abs(ripple).max() == pytest.approx(0.2, abs=1e-4)
    assert np.sqrt(np.linalg.lstsq(arms.reshape(-1, 3), ripple)[1][0] / len(ripple)) > 0.1


def test_masks_leave_an_arm_and_an_unavailable_one_plays_as_the_worst():
    env = bl.Linear(3, n_arms=4, availability=0.3)
    mask, shares = env.reset(seed=0)[1]["action_mask"], []
    for _ in range(1000):
        assert mask.dtype == np.int8
        assert mask.any()
        info = env.step(0)[4]
        offered = info["means"][mask == 1]
        assert info["pseudo_regret"] == offered.max() - (
            info["means"][0] if mask[0] else offered.min()
        )
        mask = info["action_mask"]
        shares.append(mask.mean())
    assert np.mean(shares) == pytest.approx(0.3 + 0.7**4 / 4, abs=0.02)


def theta_path(rounds, **options):
    env = bl.Drifting(arms=np.eye(2), **options)
    return column(observe(env, 0, rounds)[1], "means")


def test_theta_switches_after_the_given_rounds():
    rows = [[1, 0], [0, 1], [-1, 0]]
    assert theta_path(5, theta=rows, switches=[2, 3]).tolist() == [rows[i] for i in (0, 0, 1, 2, 2)]
    assert theta_path(8, theta=rows, switches=2, until=4).tolist() == [
        rows[i] for i in (0, 0, 1, 1, 2, 2, 2, 2)
    ]


def test_by_default_theta_moves_within_the_horizon():
    assert len(np.unique(theta_path(1000), axis=0)) == 4


def test_theta_rotates_towards_its_second_row_and_then_stays():
    path = theta_path(4, theta=[[2, 0], [1, -1]], drift="rotate", speed=np.pi / 4, until=2)
    assert path == pytest.approx(np.array([[2, 0], [2**0.5, -(2**0.5)], [0, -2], [0, -2]]))


def test_theta_walks_on_its_sphere():
    path = theta_path(1000, drift="walk", speed=0.02, theta_norm=3)
    assert np.linalg.norm(path, axis=1) == pytest.approx(np.full(1000, 3))
    # Half of a step's squared length lies along the circle.
    assert np.mean(np.sum(np.diff(path, axis=0) ** 2, axis=1)) == pytest.approx(
        0.06**2 / 2, rel=0.15
    )


def test_a_table_plays_each_row_once_with_a_block_for_each_arm():
    env = bl.Table(FRAME, target="kind")
    arms, infos = observe(env, 0, 12)
    rows = arms[:, 0, :2]
    assert np.array_equal(arms, [np.kron(np.eye(3), row) for row in rows])
    sizes = np.rint(rows[:, rows.std(axis=0).argmax()] * np.arange(12).std() + 5.5)
    assert sorted(sizes) == list(range(12)) != list(sizes)
    assert np.array_equal(column(infos, "means"), np.eye(3)[sizes.astype(int) % 3])


def test_a_table_outlasts_its_rows_only_by_resampling():
    with pytest.raises(ValueError, match="beyond the table's 12 rows; lower it, or pass resample"):
        bl.Table(FRAME, target="kind", horizon=13)
    arms, _ = observe(bl.Table(FRAME, target="kind", horizon=300, resample=True), 0, 300)
    assert len(np.unique(arms, axis=0)) == 12


def test_an_episode_is_truncated_and_refuses_bad_steps():
    env = bl.Linear(horizon=2)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    env.reset(seed=np.int64(0))
    for action in (-1, 10, 0.5):
        with pytest.raises(ValueError, match="action must be"):
            env.step(action)
    assert [env.step(0)[3], env.step(np.int64(0))[3]] == [False, True]
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_gymnasiums_own_tools_work():
    vector = gymnasium.make_vec("banditlab/Linear-v0", num_envs=2, dim=3, horizon=2)
    assert np.array_equal(vector.reset(seed=4)[0][1], bl.Linear(3).reset(seed=5)[0])
    assert [vector.step(np.array([0, 1]))[3].all() for _ in range(3)] == [False, True, False]
    wrappers = gymnasium.wrappers
    env = wrappers.RecordEpisodeStatistics(wrappers.FlattenObservation(bl.Linear(3, horizon=5)))
    arms, infos = observe(env, 0, 5)
    assert arms.shape == (5, 30)
    assert infos[-1]["episode"]["r"] == pytest.approx(column(infos, "reward").sum())


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("Linear(dim=0)", "dim must be a whole number"),
        ("Linear(dim=10**12)", "GiB of memory"),
        ("Linear(arms='spere')", "did you mean 'sphere'"),
        ("Linear(dim=3, arms=[[1, 0]])", "dim must be 2"),
        ("Linear(arms=[[1, 0], [1]])", "rectangular"),
        ("Linear(dim=3, theta=[1, 0])", "length dim = 3"),
        ("Linear(theta=[3, 4], theta_norm=1)", "norm 5"),
        ("Linear(dim=3, sparsity=4)", "at most dim"),
        ("Linear(noise_std=-1)", "at least 0"),
        ("Linear(noise='bernoulli', arms='gaussian')", "bounded arms"),
        ("Linear(availability=0)", "above 0"),
        ("Linear(fixed_arms='yes')", "True or False"),
        ("Drifting(switches=[5, 2])", "must increase"),
        ("Drifting(speed=0.1)", "needs drift="),
        ("Drifting(theta=[[1, 0], [2, 0]], drift='rotate')", "parallel"),
    ],
)
def test_bad_arguments_are_refused(expression, cause):
    with pytest.raises(ValueError, match=cause):
        bl.parse(expression)


def test_writing_into_theta_is_an_error():
    env = bl.Linear(2)
    env.reset(seed=0)
    with pytest.raises(ValueError, match="read-only"):
        env.theta[:] = 0


def test_a_seed_may_be_of_any_size():
    first, again, other = (bl.Linear(2).reset(seed=2**64 + n)[0] for n in (0, 0, 1))
    assert (first == again).all()
    assert (first != other).all()
    assert bl.Uniform().start(bl.Problem(2), seed=2**70).choose(first) in range(10)


@pytest.mark.parametrize("tiny", [{"arm_norm": 1e-200}, {"arms": [[1e-200, 0], [0, 1e-200]]}])
def test_arms_whose_squares_would_vanish_are_refused(tiny):
    with pytest.raises(ValueError, match="1e-100"):
        bl.Linear(**tiny)


def test_actions_may_start_at_any_number():
    class FromOne(gymnasium.Env):
        observation_space = gymnasium.spaces.Box(0, 1, (3, 3))
        action_space = gymnasium.spaces.Discrete(3, start=1)

        def reset(self, *, seed=None, options=None):
            return np.eye(3), {}

        def step(self, action):
            means = np.array([0, 0, 1.0])
            return np.eye(3), means[action - 1], False, False, {"means": means}

    run = bl.compare(FromOne(), bl.LinUCB(), seeds=1, horizon=100).runs.loc[0]
    assert run["pseudo_regret"] == 100 - run["reward"] <= 2
