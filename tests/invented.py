"""Results with figures of the test's own choosing, so that the right answers are known."""

from dataclasses import dataclass

import numpy as np

from banditlab._core.records import TOTALS, Run
from banditlab._results.outline import Cell, Outline
from banditlab._results.results import Results


@dataclass(frozen=True)
class WithMoreMetrics(Outline):
    @property
    def metrics(self):
        return (*TOTALS["bandit"], "theta_error", "best_arm_share")


def one(label):
    return [(label, label, {})]


def swept(call, name, values):
    family = f"{call}({name}=sweep({', '.join(map(str, values))}))"
    return [(f"{call}({name}={value})", family, {name: value}) for value in values]


def invented(envs, agents, figure, *, seeds=4, rounds=(1, 2, 3), outline=Outline):
    """`figure(agent=, seed=, **settings)` gives every metric's curve, its end alone, or None."""
    cells, runs = [], {}
    for env, env_family, env_settings in envs:
        for agent, family, settings in agents:
            key, both = str(len(cells)), env_settings | settings
            cells.append(Cell(key, env, agent, env_family, family, both, None))
    plan = outline(
        "bandit", cells, list(range(seeds)), {env[0]: [] for env in envs}, {}, [], {}, []
    )
    for cell in cells:
        for seed in plan.seeds:
            curve = figure(agent=cell.learner, seed=seed, **cell.settings)
            if curve is None:
                continue
            curve = np.asarray(curve, dtype=float)
            curve = curve if curve.ndim else curve * np.array(rounds) / rounds[-1]
            own = {"round": np.array(rounds[: len(curve)])} | dict.fromkeys(plan.metrics, curve)
            runs[cell.key, seed] = Run(1.0, own)
    return Results(plan, runs)


def from_finals(finals, **options):
    """One environment, and each agent's final figures by seed."""
    agents = [entry for label in finals for entry in one(label)]
    seeds = len(next(iter(finals.values())))
    return invented(
        one("E"), agents, lambda agent, seed: finals[agent][seed], seeds=seeds, **options
    )
