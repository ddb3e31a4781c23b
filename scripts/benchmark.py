"""Time banditlab beside other libraries and a plain NumPy loop, on one core, in one run.

The libraries come with `pip install '.[peers]'`; any that is missing is skipped. Each plays the
first rounds of the very stream that banditlab plays, drawn by banditlab, and the time includes
that drawing. Every figure is the median of several passes that take turns, after a warm-up.
"""

import cProfile
import itertools
import platform
import pstats
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
import peers
from peers import Round
from threadpoolctl import threadpool_limits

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
            "LinUCB": bl.LinUCB(bl.Ridge(self.reg)),
            "OFUL": bl.OFUL(bl.Ridge(self.reg), delta=self.delta),
            "OFUL^f": bl.OFULf(self.reg, delta=self.delta),
        }

    def blocks(self, count: int) -> Iterator[Any]:
        stream, length = self.env._stream(0), block_length(self.shape[0] * self.shape[1])
        return (stream.draw(min(length, count - first)) for first in range(0, count, length))

    def rounds(self, count: int) -> Iterator[Round]:
        for block in self.blocks(count):
            inputs = block.compact_arms[:, 0] if self.is_table else block.arms
            yield from zip(itertools.cycle(inputs), block.rewards)

    def pseudo_regret(self, chosen: list[int]) -> float:
        means = np.concatenate([block.means for block in self.blocks(len(chosen))])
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
    if not case.is_table and not case.env._layout:
        own_rounds = partial(numpy_rounds, dim=case.shape[0], n_arms=case.shape[1])
        jobs[OWN_DRAWS] = partial(_play, numpy_loop, own_rounds, case), case.peer_rounds
    timings = [
        {name: 1e6 * _seconds(job) / count for name, (job, count) in jobs.items()}
        for _ in range(passes)
    ]
    return pd.DataFrame(
        {"µs a round": pd.DataFrame(timings).median(), "pseudo-regret": regrets}
    ).loc[list(jobs)]


def _play(play: Player, rounds: Callable[[int], Iterator[Round]], case: Case) -> None:
    play(rounds(case.peer_rounds), *case.shape)


def _seconds(job: Callable[[], Any]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def show_profile(case: Case) -> None:
    """Where OFUL's time goes. `play` is the agent; the other kernels draw and add up the rounds."""
    run = partial(bl.compare, case.env, case.agents()["OFUL"], seeds=1)
    run()
    with cProfile.Profile() as profile:
        run()
    own_times = {
        name: entry.tottime
        for name, entry in pstats.Stats(profile).get_stats_profile().func_profiles.items()
    }
    parts = {
        name: own_times.pop(name, 0.0)
        for name in ("play", "fill_normal", "_onto_sphere", "_inner_products", "add_up")
    }
    parts["Python and NumPy"] = sum(own_times.values())
    shares = (f"{name} {taken / sum(parts.values()):.0%}" for name, taken in parts.items())
    click.echo(f"OFUL's profile: {', '.join(shares)}")


def matmul_rate() -> float:
    """Floating-point operations a second, in a large float64 product."""
    square = np.random.default_rng(0).standard_normal((1500, 1500))
    return 2 * 1500**3 / min(_seconds(lambda: square @ square) for _ in range(5))


@click.command(help=__doc__)
@click.option(
    "--tables",
    type=click.Path(exists=True, path_type=Path),
    help="A folder with UCI's shuttle.trn and agaricus-lepiota.data.",
)
@click.option("--only", default="", help="Run the cases whose name holds this text.")
@click.option("--passes", default=9, show_default=True)
def main(tables: Path | None, only: str, passes: int) -> None:
    disagreeing = []
    with threadpool_limits(1):
        rate = matmul_rate()
        click.echo(f"{platform.machine()}, one core: {rate / 1e9:.1f} GFLOP/s in matrix products")
        for case in (case for case in cases(tables) if only in case.name):
            table = measure(case, passes)
            times, ours = table["µs a round"], list(case.agents())
            for name in ours:
                table[f"× {name}"] = times / times[name]
            dim, n_arms = case.shape
            # The textbook's count: K widths and an update. Work that is skipped can pass 100%.
            table["% of matmul"] = 100 * 2 * dim**2 * (n_arms + 2) / (times * 1e-6) / rate
            click.echo(
                f"\n{case.name}: T = {case.env.problem.horizon:,}, regret at {case.peer_rounds:,}"
            )
            click.echo(table.to_string(float_format="{:,.2f}".format, na_rep=""))
            show_profile(case)
            linucbs = (
                table["pseudo-regret"].drop([*ours[1:], *NOT_LINUCB], errors="ignore").dropna()
            )
            # Untried arms of a table tie, and each library breaks ties in its own way.
            if not np.allclose(linucbs, linucbs["LinUCB"], rtol=0.2 if case.is_table else 1e-6):
                disagreeing.append(case.name)
    if disagreeing:
        raise click.ClickException(f"the LinUCBs disagree on regret: {'; '.join(disagreeing)}")


if __name__ == "__main__":
    main()
