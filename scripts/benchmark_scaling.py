"""How time and memory grow with a study's sizes, and how long a command takes to start.

Name the parts to run, or none for all of them. Each prints ratios measured in this one run. With
--against, the parts from `start_up` on are also measured on that checkout of an earlier release.
"""

import logging
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from measuring import (
    HERE,
    Figures,
    after_warming_up,
    against,
    by_turns,
    fresh_process,
    side_by_side,
)

import banditlab as bl


def seconds(job: Callable[[], Any], passes: int = 3) -> float:
    timings = []
    for _ in range(passes):
        started = time.perf_counter()
        job()
        timings.append(time.perf_counter() - started)
    return min(timings)


def megabytes(job: Callable[[], Any]) -> float:
    """The peak of what Python and NumPy allocate. Compiled code allocates through Python."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def whole_process(*arguments: object) -> tuple[float, float]:
    return fresh_process(HERE, *arguments)[:2]


def show_growth(costs: dict[str, tuple[float, float]]) -> None:
    base_time, base_memory = next(iter(costs.values()))
    for name, (taken, memory) in costs.items():
        click.echo(f"  {name:24}{taken:8.2f} s ({taken / base_time:5.1f}×)", nl=False)
        click.echo(f"{memory:9.1f} MB ({memory / base_memory:4.1f}×)")


def cost(job: Callable[[], Any], passes: int = 3) -> tuple[float, float]:
    memory = megabytes(job)
    return seconds(job, passes), memory


def horizon() -> None:
    """Ten times the horizon: OFUL at d = 10."""
    run = partial(bl.compare, bl.Linear(10), bl.OFUL(), seeds=1)
    run()
    show_growth(
        {f"T = {rounds:,}": cost(partial(run, horizon=rounds)) for rounds in (10**6, 10**7)}
    )


def sharing() -> None:
    """Four agents at d = 10, together and one by one."""
    agents = [bl.OFUL(), bl.OFULf(), bl.LinUCB(), bl.OFUL(radius="tight")]
    for jobs in (1, 2):
        run = partial(bl.compare, bl.Linear(10, horizon=500_000), seeds=4, jobs=jobs)
        together, apart = (
            seconds(partial(run, agents)),
            sum(seconds(partial(run, one)) for one in agents),
        )
        click.echo(f"  {jobs} worker(s): {apart / together:.2f}× as fast together")


def seqsew() -> None:
    """SeqSEW with the practical η: 3 non-zeros, ±1 features, σ = 0.5."""
    oracle = bl.SeqSEW(eta="practical")

    def stream(dim: int, rounds: int) -> Callable[[], Any]:
        rng = np.random.default_rng(0)
        features = rng.choice([-1.0, 1.0], (rounds, dim))
        targets = features[:, :3].sum(axis=1) / 3**0.5 + 0.5 * rng.standard_normal(rounds)

        def learn_all() -> Any:
            model = oracle.start(bl.Problem(dim, noise_std=0.5, horizon=rounds))
            for x, y in zip(features, targets, strict=True):
                model.learn(x, y)
            return model

        return learn_all

    stream(3, 20)()
    sizes = [(100, 400), (1000, 400), (100, 4000)]
    show_growth(
        {
            f"d = {dim:,}, T = {rounds:,}": cost(stream(dim, rounds), passes=1)
            for dim, rounds in sizes
        }
    )
    posterior = stream(100, 2000)()._posteriors[0]
    sweep = partial(posterior.cloud.sweep, posterior.fresh_dice(), posterior.eta(16), posterior.tau)
    unit = 1e9 * seconds(sweep, 10) / (128 * 100 * 2000)
    click.echo(f"  a sweep at t = 2,000: {unit:.2f} ns × particles × d × t")
    env = bl.Linear(100, sparsity=3, arms="rademacher", noise_std=0.5, horizon=2000)
    run = partial(bl.compare, env, bl.Thompson(oracle), seeds=1)
    click.echo(f"  a run of the sparse bandit: {seconds(run):.1f} s")


def _labelled(rows: int, columns: int, classes: int) -> tuple[Any, Any]:
    rng, labels = np.random.default_rng(0), np.arange(rows) % classes
    return rng.normal(size=(classes, columns))[labels] + rng.normal(size=(rows, columns)), labels


def classes() -> None:
    """Ten times the classes of a table of 10 columns: CPU time of a run."""
    rounds = {"LinUCB": 20_000, "Guarded": 20_000, "IDS": 20_000}
    rounds |= {"IDS(gap='difference')": 400, "LinMED": 200}
    for agent, rows in rounds.items():
        tables = {f"{count}": bl.Table(_labelled(rows, 10, count)) for count in (10, 100)}
        runs = {name: partial(bl.compare, env, agent, seeds=1) for name, env in tables.items()}
        few, many = (1e6 * taken / rows for taken in by_turns(runs, 3).values())
        click.echo(f"  {agent:24}{few:8.1f} and {many:9.1f} µs a round ({many / few:5.1f}×)")


def columns() -> None:
    """Ten times the columns, for 10 arms: CPU time of replay, and of the log's rows as a table."""
    # Both make one choice a row, which needs O(Kp) for Greedy and O(Kp²) for the others.
    logging.getLogger("banditlab").setLevel(logging.ERROR)
    rows, envs = 20_000, dict[str, Any]()
    for count in (30, 300):
        features, labels = _labelled(rows, count, 10)
        taken = np.random.default_rng(1).integers(10, size=rows)
        logged = pd.DataFrame(features).add_prefix("x")
        logged = logged.assign(arm=taken, paid=1.0 * (taken == labels), chance=0.1)
        envs[f"log {count}"] = bl.Log(logged, action="arm", reward="paid", propensity="chance")
        envs[f"table {count}"] = bl.Table((features, labels))
    for agent in ("Greedy", "LinUCB", "Thompson", "Guarded"):
        runs = {name: partial(bl.compare, env, agent, seeds=1) for name, env in envs.items()}
        times = by_turns(runs, 1)
        for kind in ("log", "table"):
            few, many = (1e6 * times[f"{kind} {count}"] / rows for count in (30, 300))
            name = f"{agent} on the {kind}"
            click.echo(f"  {name:24}{few:8.1f} and {many:9.1f} µs a row ({many / few:5.1f}×)")


def _study(out: str, *flags: object) -> tuple[float, float]:
    agents = ("--agent", "oful", "--agent", "oful-f")
    return whole_process("-m", "banditlab", "run", *agents, *flags, "--out", out)


def workers() -> None:
    """A study of about a minute, as a whole command."""
    study = ("--env", "Linear(dim=100)", "--horizon", 100_000, "--seeds", 56)
    with tempfile.TemporaryDirectory() as scratch:
        _study(f"{scratch}/warm", "--horizon", 10)
        for turn in range(3):
            one, two, unasked = (
                _study(f"{scratch}/{turn}-{at}", *study, *flags)[0]
                for at, flags in enumerate([("--jobs", 1), ("--jobs", 2), ()])
            )
            click.echo(
                f"  1 worker {one:.1f} s, 2 workers {two:.1f} s ({one / two:.2f}×), "
                f"by default {unasked:.1f} s ({one / unasked:.2f}×)"
            )


def many_runs() -> None:
    """Studies of 100-round runs, as whole commands, and then reloaded in a fresh process."""
    reload = "import banditlab, sys; r = banditlab.load(sys.argv[1]); r.summary(), r.curves"
    sizes = (2, 1000, 10_000)
    with tempfile.TemporaryDirectory() as scratch:
        _study(f"{scratch}/warm", "--horizon", 10)
        flags = ("--env", "Linear", "--horizon", 100, "--jobs", 1, "--seeds")
        show_growth(
            {f"run {runs:,}": _study(f"{scratch}/{runs}", *flags, runs // 2) for runs in sizes}
        )
        show_growth(
            {f"reload {runs:,}": whole_process("-c", reload, f"{scratch}/{runs}") for runs in sizes}
        )


def start_up(checkout: Path) -> Figures:
    """A warm `banditlab run`, with no arguments."""
    process = fresh_process(checkout, "-m", "banditlab", "run")
    return {"table on screen, s": process.lines[-1][0], "command done, s": process.seconds}


def overhead(checkout: Path) -> Figures:
    """Runs of 10 rounds, which are nearly all set-up: OFUL at d = 10."""
    program = """
def milliseconds(times, **options):
    env, started = bl.Linear(horizon=10), time.perf_counter()
    for _ in range(times):
        bl.compare(env, bl.OFUL(), **options)
    return 1000 * (time.perf_counter() - started) / times
found = {
    "a compare of one run, ms": milliseconds(300, seeds=1),
    "each of 2,000 runs, ms": milliseconds(1, seeds=2000) / 2000,
    "the same with a folder, ms": milliseconds(1, seeds=2000, out="out") / 2000,
}"""
    return dict(after_warming_up(checkout, program))


def sweep(checkout: Path) -> Figures:
    """An unlabelled sweep of OFUL's λ, on one seed of 100 rounds, with its folder and figure."""
    program = """
found = {}
for count in (100, 1000):
    started = time.perf_counter()
    agents = bl.OFUL(bl.Ridge(bl.sweep(np.geomspace(0.01, 100, count))))
    bl.compare(bl.Linear(horizon=100), agents, seeds=1, out=str(count))
    found[f"{count:,} values, s"] = time.perf_counter() - started
    found[f"{count:,} values, manifest MB"] = os.path.getsize(f"{count}/manifest.json") / 1e6"""
    return dict(after_warming_up(checkout, program))


def many_agents(checkout: Path) -> Figures:
    """The peak memory of a process in which OFUL plays 20 rounds at d = 3,000."""
    program = (
        "import banditlab as bl; agents = bl.OFUL(bl.Ridge(bl.sweep(range(1, 1 + {}))));"
        "bl.compare(bl.Linear(3000, horizon=20), agents, seeds=1)"
    )
    fresh_process(checkout, "-c", program.format(1))  # compiling takes memory too
    return {
        f"{count} agents, MB": fresh_process(checkout, "-c", program.format(count)).megabytes
        for count in (10, 100)
    }


def trace(checkout: Path) -> Figures:
    """The peak memory of `banditlab run --trace`: one run of OFUL at d = 10."""
    flags = ("run", "--env", "Linear", "--agent", "oful", "--seeds", 1, "--trace", "--horizon")
    fresh_process(checkout, "-m", "banditlab", *flags, 10)
    return {
        f"{rounds:,} rounds, MB": fresh_process(
            checkout, "-m", "banditlab", *flags, rounds
        ).megabytes
        for rounds in (5 * 10**6, 2 * 10**7)
    }


PARTS = {
    part.__name__: part for part in (horizon, sharing, seqsew, classes, columns, workers, many_runs)
}
# With how many passes each takes. Memory hardly varies, and a median ignores a pass that compiles.
COMPARED = {start_up: 9, overhead: 3, sweep: 1, many_agents: 1, trace: 1}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice([*PARTS, *(p.__name__ for p in COMPARED)]))
@against
def main(parts: tuple[str, ...], against: Path | None) -> None:
    for name, part in PARTS.items():
        if name in parts or not parts:
            click.echo(part.__doc__)
            part()
    for compared, passes in COMPARED.items():
        if compared.__name__ in parts or not parts:
            side_by_side(compared, against, passes)


if __name__ == "__main__":
    main()
