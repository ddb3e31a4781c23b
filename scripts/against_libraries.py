"""banditlab beside other libraries and a plain NumPy loop.

Each library plays the first rounds of the very stream that banditlab plays, drawn by banditlab, and
the time includes that drawing.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
import peers
from measuring import by_turns
from peers import Round

import banditlab as bl
from banditlab.envs._block import block_length

Player = Callable[[Iterable[Round], int, int], list[int]]

SHARED_MODEL: dict[str, Player] = {
    "Vowpal Wabbit (SquareCB)": peers.vowpal_wabbit,
    "MABWiser": peers.mabwiser_linucb,
    "coba": peers.coba_linucb,
    "contextualbandits, bare ridge": peers.contextualbandits_linucb,
}
PER_ARM: dict[str, Player] = {
    "MABWiser": peers.mabwiser_per_arm,
    "contextualbandits": peers.contextualbandits_per_arm,
    "contextualbandits, bare ridge": peers.contextualbandits_ridge_per_arm,
}
NOT_LINUCB = {"Vowpal Wabbit (SquareCB)"}
OWN_DRAWS = "NumPy loop, drawing with NumPy"


@dataclass
class Case:
    name: str
    env: Any
    peer_rounds: int
    libraries: dict[str, Player] = field(default_factory=dict)
    reg: float = 1.0
    delta: float = 0.05

    @property
    def is_table(self) -> bool:
        return isinstance(self.env, bl.Table)

    @property
    def shape(self) -> tuple[int, int]:
        """The length of one model's inputs, and the number of arms."""
        dim, n_arms = self.env.problem.dim, self.env.problem.n_arms
        return dim // n_arms if self.is_table else dim, n_arms

    def agents(self) -> dict[str, Any]:
        return {
            "LinUCB": bl.LinUCB(bl.Ridge(self.reg), alpha=1),
            "OFUL": bl.OFUL(bl.Ridge(self.reg), delta=self.delta),
            "OFUL^f": bl.OFULf(self.reg, delta=self.delta),
        }

    def blocks(self, count: int) -> Iterator[Any]:
        stream, length = self.env._stream(0), block_length(self.shape[0] * self.shape[1])
        return (stream.draw(min(length, count - first)) for first in range(0, count, length))

    def rounds(self, count: int) -> Iterator[Round]:
        for block in self.blocks(count):
            inputs = block.arms[:, 0] if self.is_table else block.arms
            yield from zip(itertools.cycle(inputs), block.rewards())

    def pseudo_regret(self, chosen: list[int]) -> float:
        blocks = self.blocks(len(chosen))
        means = np.concatenate([np.resize(b.values, b.rewards().shape) for b in blocks])
        return float(np.sum(means.max(axis=1) - means[np.arange(len(chosen)), chosen]))


def numpy_loop(rounds: Iterable[Round], dim: int, n_arms: int, reg: float = 1.0) -> list[int]:
    """LinUCB with Sherman–Morrison, as people write it."""
    inverse, b, chosen = np.eye(dim) / reg, np.zeros(dim), []
    for arms, rewards in rounds:
        solved = arms @ inverse
        leverages = np.einsum("ij,ij->i", solved, arms)
        arm = int(np.argmax(solved @ b + np.sqrt(np.maximum(leverages, 0))))
        inverse -= np.outer(solved[arm], solved[arm] / (1 + leverages[arm]))
        b += rewards[arm] * arms[arm]
        chosen.append(arm)
    return chosen


def numpy_rounds(count: int, dim: int, n_arms: int) -> Iterator[Round]:
    """The default `Linear`, drawn round by round as people draw it."""
    rng = np.random.default_rng(0)
    theta = rng.standard_normal(dim)
    theta /= np.linalg.norm(theta)
    for _ in range(count):
        arms = rng.standard_normal((n_arms, dim))
        arms *= (rng.random(n_arms) ** (1 / dim) / np.linalg.norm(arms, axis=1))[:, None]
        yield arms, arms @ theta + 0.1 * rng.standard_normal()


def cases(tables: Path | None) -> Iterator[Case]:
    yield Case("d = 10", bl.Linear(10, horizon=10**6), 3000, SHARED_MODEL)
    yield Case("d = 100", bl.Linear(100, horizon=10**5), 2000, SHARED_MODEL)
    slides = bl.Linear(
        100, horizon=10**5, arm_norm=200, theta="ball", noise_std=0.1**0.5, fixed_arms=True
    )
    yield Case("d = 100, fixed arms", slides, 5000, reg=1e-5, delta=1e-3)
    bare = {name: play for name, play in SHARED_MODEL.items() if "bare" in name}
    yield Case("d = 1,000", bl.Linear(1000, horizon=3000), 200, bare)
    yield Case("d = 10, K = 1,000", bl.Linear(10, n_arms=1000, horizon=20_000), 1000, bare)
    yield Case("d = 100, K = 1,000", bl.Linear(100, n_arms=1000, horizon=3000), 300, bare)
    if tables:
        yield Case("Shuttle", bl.Table(tables / "shuttle.trn", target=9), 1500, PER_ARM)
        yield Case("Mushroom", bl.Table(tables / "agaricus-lepiota.data", target=0), 1500, PER_ARM)


def measure(case: Case, passes: int) -> pd.DataFrame:
    """µs a round, and the pseudo-regret over the rounds that everyone plays."""
    players = (
        {} if case.is_table else {"NumPy loop": partial(numpy_loop, reg=case.reg)}
    ) | case.libraries
    jobs: dict[str, tuple[Callable[[], Any], int]] = {}
    regrets = {}
    for name, agent in case.agents().items():
        regrets[name] = bl.compare(case.env, agent, seeds=1, horizon=case.peer_rounds).runs[
            "pseudo_regret"
        ][0]
        jobs[name] = partial(bl.compare, case.env, agent, seeds=1), case.env.problem.horizon
    for name, play in players.items():
        try:
            regrets[name] = case.pseudo_regret(play(case.rounds(case.peer_rounds), *case.shape))
        except ImportError:
            click.echo(f"{name} is not installed; skipped.")
            continue
        jobs[name] = partial(_play, play, case.rounds, case), case.peer_rounds
    if case.env._stream(0).layout.arms is None:
        own_rounds = partial(numpy_rounds, dim=case.shape[0], n_arms=case.shape[1])
        jobs[OWN_DRAWS] = partial(_play, numpy_loop, own_rounds, case), case.peer_rounds
    seconds = by_turns({name: job for name, (job, _) in jobs.items()}, passes)
    times = {name: 1e6 * seconds[name] / count for name, (_, count) in jobs.items()}
    return pd.DataFrame({"µs a round": times, "pseudo-regret": regrets}).loc[list(jobs)]


def _play(play: Player, rounds: Callable[[int], Iterator[Round]], case: Case) -> None:
    play(rounds(case.peer_rounds), *case.shape)


def show(tables: Path | None, passes: int) -> None:
    disagreeing = []
    for case in cases(tables):
        table = measure(case, passes)
        times, ours = table["µs a round"], list(case.agents())
        for name in ours:
            table[f"× {name}"] = times / times[name]
        click.echo(
            f"\n{case.name}: T = {case.env.problem.horizon:,}, regret at {case.peer_rounds:,}"
        )
        click.echo(table.to_string(float_format="{:,.2f}".format, na_rep=""))
        linucbs = table["pseudo-regret"].drop([*ours[1:], *NOT_LINUCB], errors="ignore").dropna()
        # Untried arms of a table tie, and each library breaks ties in its own way.
        if not np.allclose(linucbs, linucbs["LinUCB"], rtol=0.2 if case.is_table else 1e-6):
            disagreeing.append(case.name)
    if disagreeing:
        raise click.ClickException(f"the LinUCBs disagree on regret: {'; '.join(disagreeing)}")
