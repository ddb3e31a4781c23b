"""Two papers' experiments and the example to copy, each against its regret worked out by hand."""

import runpy

import numpy as np
import pytest
from helpers import observe
from scipy.stats import kstest

import banditlab as bl
from banditlab._compiler.fallback import strictly


@pytest.fixture
def draft(root, tmp_path):
    def run(name):
        (script := tmp_path / f"{name}.py").write_text(
            (root / f"tests/drafts/{name}.txt").read_text()
        )
        return runpy.run_path(str(script))

    with strictly():
        yield run


def test_corruption_robust_oful(draft):
    made = draft("corruption")
    gram, b, regret, env = np.eye(5), np.zeros(5), 0.0, made["base"]
    arms, _ = env.reset(seed=0)
    for t in range(600):
        inverse, means = np.linalg.inv(gram), arms @ env.theta
        widths = np.sqrt(np.einsum("ki,ij,kj->k", arms, inverse, arms))
        arm = np.argmax(arms @ inverse @ b + 1.5 * widths)
        x, weight, (arms, reward, *_) = arms[arm], min(1, 0.2 / widths[arm]), env.step(arm)
        told = reward - 2 * means[arm] * (t < 150)
        gram, b = gram + weight * np.outer(x, x), b + weight * told * x
        regret += means.max() - means[arm]
    runs = bl.compare(bl.Corrupted(env, budget=150), made["CWOFUL"](), seeds=1, horizon=600).runs
    assert runs.loc[0, "pseudo_regret"] == pytest.approx(regret)


def test_safe_agents_are_measured_against_the_best_safe_action(draft):
    made = draft("safe")
    env, agents = made["env"], [made["SafeUCB"]("genop"), made["SafeUCB"]()]
    results = bl.compare(env, agents, seeds=3, horizon=500, trace=True)
    played = results.trace.groupby(["agent", "seed"], observed=True)[["x0", "x1"]].sum()
    for run in results.runs.itertuples():
        env.reset(seed=run.seed)
        actions = (np.linspace(0, 1, 100_001)[:, None, None] * env.rays).reshape(-1, 2)
        rng = bl.make_rng(run.seed, "constraint")
        best = (actions[actions @ rng.uniform(-1, 1, 2) <= rng.uniform(0.25, 1)] @ env.theta).max()
        expected = 500 * best - played.loc[run.agent, run.seed] @ env.theta
        assert run.pseudo_regret == pytest.approx(expected, abs=0.01)
        assert (run.pseudo_regret > 0, run.violation) == (True, 0)


def test_private_clicks_have_laplaces_noise_and_a_clean_regret(root):
    private = bl.load_plugins(root / "envs" / "private_clicks.py")["PrivateClicks"]
    env = bl.Linear(noise="bernoulli", horizon=2000)
    bl.check_env(private(env))
    clicks = np.array([info["reward"] for info in observe(env, 0, 2000)[1]])
    results = bl.compare([private(env, 2), env], bl.FixedArm(0), seeds=1, trace=True)
    assert kstest(results.trace["reward"][:2000] - clicks, "laplace", (0, 0.5)).pvalue > 0.001
    assert results.runs.loc[0, "clicks"] == clicks.sum()
    assert results.runs.loc[0, "regret"] == pytest.approx(results.runs.loc[1, "regret"])
