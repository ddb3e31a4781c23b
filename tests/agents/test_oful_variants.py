"""The mixture's radius, rare switching, and reg="auto"."""

import numpy as np
import pytest
from exact import EXACT, after, near
from helpers import step_through, taught

import banditlab as bl

FIXED = bl.Linear(dim=5, n_arms=20, fixed_arms=True, noise_std=0.5, horizon=2000)
FACTS = {"dim": 5, "reg": 1, "arm_norm": 1, "noise_std": 0.5, "theta_norm": 1, "delta": 0.05}


def oful(case, radius):
    return after(bl.OFUL(bl.Ridge(case["reg"]), radius=radius, delta=case["delta"]), case)


@pytest.mark.parametrize("case", [case for case in EXACT["amm"] if case["alpha"] == case["reg"]])
def test_amm_is_the_tight_radius(case):
    policy, arms = oful(case, "tight")
    expected = [case["expected"][name] for name in ("centre", "half_width")]
    assert np.array(policy.interval(arms)) == near(expected, case)


@pytest.mark.parametrize("case", EXACT["cmm"])
def test_the_mixture_is_four_ellipsoids_and_holds_the_exact_set(case):
    (policy, arms), expected = oful(case, "mixture"), case["expected"]
    centres, halves = policy.interval(arms)
    if expected["empty"]:
        assert (halves > 0).all()
        return
    x, y = np.reshape(case["features"], (-1, case["dim"])), np.array(case["rewards"])
    lower, upper = -np.inf, np.inf
    for alpha in case["reg"] * np.array([1, 4, 16, 64]):
        inverse = np.linalg.inv(alpha * np.eye(case["dim"]) + x.T @ x)
        theta = inverse @ x.T @ y
        least = np.sum((y - x @ theta) ** 2) + alpha * theta @ theta
        squared = expected["R2"] + alpha * case["theta_norm"] ** 2 - least
        half = np.sqrt(squared * np.diag(arms @ inverse @ arms.T))
        lower, upper = (
            np.maximum(lower, arms @ theta - half),
            np.minimum(upper, arms @ theta + half),
        )
    assert centres - halves == pytest.approx(lower)
    assert policy.scores(arms) == pytest.approx(upper)
    assert (centres + halves >= np.array(expected["upper"]) - 2e-6).all()
    assert (centres - halves <= np.array(expected["lower"]) + 2e-6).all()


def test_an_impossible_history_falls_back_on_the_tight_radius():
    problem = bl.Problem(1, noise_std=0.01, theta_norm=1)
    mixture, tight = (
        taught(bl.OFUL(radius=radius), problem, [[1]] * 9, [5] * 9).interval([[1]])
        for radius in ("mixture", "tight")
    )
    assert np.array(mixture) == pytest.approx(np.array(tight))


@pytest.mark.parametrize("radius", ["paper", "tight"])
def test_rare_switching_shows_the_intervals_of_its_last_refresh(radius):
    rng, problem = np.random.default_rng(0), bl.Problem(3, noise_std=0.5, theta_norm=1)
    arms, gram, then, refreshes = rng.normal(size=(4, 3)), 0.75 * np.eye(3), 0.75**3, 0
    rare, eager = (bl.OFUL(radius=radius, switch_after=c).start(problem) for c in (2, None))
    shown = eager.interval(arms)
    for x, y in zip(rng.normal(size=(300, 3)), rng.normal(size=300), strict=True):
        assert np.array(rare.interval(arms)) == pytest.approx(np.array(shown))
        rare.learn(x, y)
        eager.learn(x, y)
        gram = gram + np.outer(x, x)
        if np.linalg.det(gram) > 3 * then:
            shown, then, refreshes = eager.interval(arms), np.linalg.det(gram), refreshes + 1
    assert 5 < refreshes <= np.log(np.linalg.det(gram / 0.75)) / np.log(3)


def test_regrets_agree_with_independent_prototypes_and_bounds_are_drawn():
    agents = {
        "mixture": bl.OFUL(bl.Ridge(1), radius="mixture"),
        "rare": bl.OFUL(bl.Ridge(1), radius="tight", switch_after=1),
        "auto": bl.OFUL(bl.Ridge("auto"), radius="tight"),
    }
    results = bl.compare(FIXED, agents, seeds=20, audit=True)
    summary = results.summary()
    assert list(summary["pseudo_regret_mean"]) == pytest.approx([52, 98, 71], abs=15)
    assert (summary["covered_share"] >= 0.9).all()
    usual = bl.bounds.oful_bounded_rewards(2000, **FACTS)
    auto = bl.bounds.oful_bounded_rewards(2000, **FACTS | {"reg": 1.25})
    last = results.curves.query("round == 2000 and seed == 0")["bound"]
    assert list(last) == pytest.approx([usual, 2**0.5 * usual, auto])


@pytest.mark.parametrize("agent", [bl.OFUL(radius="mixture"), bl.OFUL(switch_after=1)], ids=repr)
@pytest.mark.parametrize("kind", ["few arms", "table"])
def test_a_run_plays_as_by_hand_and_conforms(agent, kind):
    rng = np.random.default_rng(0)
    if kind == "table":
        env = bl.Table((rng.normal(size=(150, 2)), rng.integers(3, size=150)))
    else:
        env = bl.Linear(8, n_arms=4, fixed_arms=True, availability=0.8, horizon=150)
    results = bl.compare(env, agent, seeds=1, trace=True, batch=3)
    assert list(results.trace["arm"]) == step_through(env, agent, 0, batch=3)[0]
    assert bl.check_agent(agent) is None


def test_auto_is_d_sigma_squared_over_s_squared():
    problem = bl.Problem(6, noise_std=0.5, theta_norm=2)
    assert bl.Ridge("auto").start(problem).gram == pytest.approx(0.375 * np.eye(6))
    assert bl.OFULf("auto", noise_std=1).start(problem).model.reg == pytest.approx(1.5)
    assert bl.Logistic().start(bl.Problem(6, theta_norm=2, link="logistic")).reg == pytest.approx(
        1.5
    )


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ("OFUL(Forward, radius='mixture')", "plain Ridge"),
        ("OFUL(Ridge(max_norm=1), switch_after=1)", "plain Ridge"),
        ("OFUL(radius='mixture', switch_after=1)", "'paper' or 'tight'"),
        ("OFUL(switch_after=0)", "above 0"),
        ("OFUL(radius='ofuglb')", "needs Logistic"),
        ("OFUL(Logistic, radius='tight')", "likelihood_ratio"),
        ("OFUL(Ridge('automatic'))", "auto"),
        ("OFUL(noise_std=1e100, theta_norm=1e-100)", "give reg a number"),
        ("OFUL(set_reg=1)", "keeps no ridge"),
        ("OFUL(radius='estimated')", "needs BayesianRidge"),
        ("SquareCB(gamma=1, unit=1)", "one or the other"),
    ],
)
def test_refusals(agent, cause):
    with pytest.raises(ValueError, match=cause):
        bl.compare(FIXED, bl.parse(agent))


@pytest.mark.parametrize(
    ("agent", "plays"),
    [
        ("OFUL(Ridge(max_norm=2), radius='tight')", True),
        ("OFUL(radius='regret_bound')", True),
        ("OFUL(switch_after=1)", False),
        ("OFUL(radius='mixture')", False),
        ("OFUL(Ridge(discount=0.9))", False),
        ("OFULf(radius='tight')", False),
        ("OFULf(radius='likelihood_ratio')", False),
    ],
)
def test_only_an_ellipsoid_on_ridge_plays_the_ball(agent, plays):
    assert hasattr(bl.parse(agent).start(FIXED.problem), "choose_in_ball") == plays


def overriding(oracle, name):
    """A subclass whose `predict` or `width` is the last feature."""
    return type("Own", (oracle,), {name: lambda self, x: np.asarray(x)[..., -1]})()


@pytest.mark.parametrize("oracle", [bl.Ridge, bl.Forward, bl.Logistic])
@pytest.mark.parametrize("name", ["predict", "width"])
def test_linucb_uses_a_subclasss_own_method(oracle, name):
    arms = np.array([[1.0, 0.0], [0.0, 0.5]])
    policy = bl.LinUCB(overriding(oracle, name), alpha=0.1).start(bl.Problem(2, theta_norm=1))
    assert policy.interval(arms)[name == "width"] == pytest.approx(
        [0, 0.05 if name == "width" else 0.5]
    )
    assert policy.choose(arms) == 1


def test_thompson_uses_a_subclasss_own_sample():
    own = type("Own", (bl.Ridge,), {"sample": lambda self, rng: np.arange(5.0)})
    assert list(bl.Thompson(own()).start(FIXED.problem).scores(np.eye(5))) == [0, 1, 2, 3, 4]


def test_oful_takes_a_new_model_only_if_its_ellipsoid_is_that_models():
    policy = bl.OFUL(radius="tight").start(FIXED.problem)
    with pytest.raises(ValueError, match="start a new policy"):
        policy.model = overriding(bl.Ridge, "predict").start(FIXED.problem)
    with pytest.raises(ValueError, match="one radius"):
        policy.model = bl.Ridge(discount=0.9).start(FIXED.problem)
    policy.model = bl.Forward().start(FIXED.problem)
    expected = bl.OFULf(radius="tight").start(FIXED.problem)
    assert list(policy.scores(np.eye(5))) == list(expected.scores(np.eye(5)))
