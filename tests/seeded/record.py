"""Seeded figures, through the public API alone. figures.json is this script's output.

A change that is meant to move them raises `STREAM_VERSION`, and records them again.
"""

import json
import sys

import gymnasium
import numpy as np

import banditlab as bl

ENVS = [
    "Linear(dim=6)",
    "Linear(dim=40, n_arms=14, arms='sphere', noise='uniform')",
    "Linear(dim=3, n_arms=30, fixed_arms=True, noise_std=0.5)",
    "Linear(dim=12, n_arms=4, fixed_arms=True, theta='ball', availability=0.7)",
    "Linear(dim=8, n_arms=5, fixed_arms=True, arms='rademacher', sparsity=2)",
    "Linear(dim=5, arms='gaussian', noise='student', misspecification=0.2)",
    "Linear(dim=4, arms='cube', noise='bernoulli', availability=0.5)",
    "Linear(arms=[[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0]], theta=[-0.5, 0.2, 0.3, 0])",
    "Drifting(dim=4, switches=60)",
    "Drifting(dim=4, drift='rotate', speed=0.02, fixed_arms=True)",
    "Drifting(dim=4, drift='walk', speed=0.05)",
    "Table",
]
AGENTS = [
    "OFUL",
    "OFUL(radius='tight')",
    "OFUL(radius='likelihood_ratio')",
    "OFUL(Ridge(max_norm=0.5))",
    "OFUL(Ridge(discount=0.97))",
    "OFULf",
    "OFULf(radius='tight')",
    "OFULf(radius='regret_bound')",
    "OFULf(0)",
    "OFUL(Forward(discount=0.97))",
    "LinUCB",
    "LinUCB(Forward(0.1), alpha=0.3)",
    "Thompson",
    "Thompson(scale=3, noise_std=0.3)",
    "Greedy",
    "EpsilonGreedy",
    "SquareCB",
    "SquareCB(Forward, gamma=30)",
    "Uniform",
    "Thompson(DenseRidge)",
    "OFUL(DenseRidge)",
]
ORACLES = ["Ridge", "Ridge(max_norm=0.5)", "Ridge(discount=0.9)", "Forward", "Forward(0)"]
SOURCES = ["fixed", "masked", "ball", "steps", "ball by steps", "log"]
# Its sampler may be improved, so these are held to their mean and not to their digits.
SAMPLED = ["Thompson(SeqSEW(eta='practical'))", "OFUL(SeqSEW(eta='practical'))"]


class DenseRidge:
    def start(self, problem, seed):
        self.gram, self.b = np.eye(problem.dim), np.zeros(problem.dim)
        return self

    def predict(self, x):
        return x @ np.linalg.solve(self.gram, self.b)

    def sample(self, rng):
        return np.linalg.solve(self.gram, self.b + 0.1 * rng.standard_normal(len(self.b)))

    def learn(self, x, y):
        self.gram, self.b = self.gram + np.outer(x, x), self.b + y * x


def environment(name):
    if name != "Table":
        return bl.parse(name, horizon=200)
    features = np.random.default_rng(0).integers(0, 5, (200, 4))
    return bl.Table((features, (features[:, 0] + features[:, 1] // 3) % 3))


def agent(name):
    kind, plain, _ = name.partition("(DenseRidge)")
    return getattr(bl, kind)(DenseRidge()) if plain else bl.parse(name)


def bandit_figures(env, **rules):
    agents = {name: agent(name) for name in AGENTS}
    runs = bl.compare(environment(env), agents, seeds=[7], **rules).runs
    return dict(zip(AGENTS, runs[["pseudo_regret", "reward"]].to_numpy().tolist(), strict=True))


def regression_figures():
    runs = bl.regress(environment(ENVS[0]), ORACLES, seeds=[7]).runs
    return runs[["loss", "regret", "hindsight_regret"]].to_numpy().tolist()


def sampled_figures():
    env = "Linear(dim=20, sparsity=2, arms='rademacher', noise_std=0.5, horizon=200)"
    summary = bl.compare(env, SAMPLED, seeds=10).summary()
    return summary[["pseudo_regret_ci_low", "pseudo_regret_ci_high"]].to_numpy().tolist()


class Halved(gymnasium.RewardWrapper):
    def reward(self, reward):
        return reward / 2


def source(name):
    """Each way in which rounds can arrive."""
    fixed = bl.Linear(dim=3, n_arms=6, fixed_arms=True, noise_std=0.3, horizon=300)
    if name == "log":
        return bl.Log.simulate(fixed, bl.Uniform(), horizon=3000)
    masked = bl.Linear(dim=4, availability=0.7, noise_std=lambda arms: abs(arms[..., 0]))
    ball = bl.Ball(dim=3, horizon=300)
    return {
        "fixed": fixed,
        "masked": masked,
        "ball": ball,
        "steps": Halved(masked),
        "ball by steps": Halved(ball),
    }[name]


def source_figures(name, **rules):
    """Every column of the runs, and the sum of each column of the trace."""
    agents = ["OFUL", "LinUCB", "Thompson(scale=3)", "Greedy", "Uniform"]
    agents += ["Guarded", "IDS", "LinIMED", "LinMED", "RandUCB", "FixedArm"] * ("ball" not in name)
    agents += ["LinGapE(0.3)", "PhasedElimination"] * (name in ("fixed", "log"))
    metrics = ["error", "switches", "best_arm_share", "simple_regret"]
    options = {"metrics": metrics, "audit": True, "trace": True, "horizon": 150} | rules
    results = bl.compare(source(name), agents, seeds=[1], **options)
    traces = results.trace.groupby("agent", observed=True, sort=False).sum(numeric_only=True)
    figures = results.runs.drop(columns="env").set_index("agent").join(traces.add_prefix("trace "))
    return figures.astype(float).fillna(-1).to_dict("list")


def logged_figures(name):
    log = bl.Log.simulate(source(name), bl.SquareCB(), horizon=400, seed=2)
    estimates = bl.evaluate(log, ["LinUCB", "Uniform", "Thompson(scale=3)"])
    return [log.actions.sum(), log.propensities.sum(), *estimates["dr"], *estimates["truth"]]


if __name__ == "__main__":
    figures = {
        "at once": {env: bandit_figures(env) for env in ENVS},
        "late": {env: bandit_figures(env, delay=3, batch=4) for env in ENVS[::3] + ENVS[-1:]},
        "regression": regression_figures(),
        "sampled": sampled_figures(),
        "sources at once": {name: source_figures(name) for name in SOURCES},
        "sources late": {name: source_figures(name, delay=3, batch=4) for name in SOURCES},
        "logged": {name: logged_figures(name) for name in ("fixed", "masked", "steps")},
    }
    json.dump(figures, sys.stdout, default=float)
