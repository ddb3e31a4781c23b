"""What it costs to trust a result, and how soon Ctrl-C is heard. Name the parts to run, if any."""

import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self
from unittest import mock

import click
import numpy as np
from benchmark import MyOFUL
from threadpoolctl import threadpool_limits

import banditlab as bl
from banditlab._play import rehearsal
from banditlab._study import execute, verdicts


def _seconds_inside(owner: Any, name: str, study: Callable[[], Any]) -> str:
    """The study's other seconds, and those in one function: the medians of five, when warm."""
    function, passes = getattr(owner, name), list[list[float]]()

    def timed(*arguments: Any) -> Any:
        started = time.process_time()
        answer = function(*arguments)
        passes[-1][1] += time.process_time() - started
        return answer

    for _ in range(6):
        passes.append([-time.process_time(), 0.0])
        with mock.patch.object(owner, name, timed), mock.patch.dict(verdicts._passed, clear=True):
            study()
        passes[-1][0] += time.process_time() - passes[-1][1]
    rest, inside = np.median(passes[1:], axis=0)
    return f"{rest:6.2f} + {inside:.2f} ({inside / rest:.0%})"


def comparing() -> None:
    """Comparing a compiled class with plain Python: seconds for its first study, of 20 seeds."""
    swept: Any = MyOFUL(delta=bl.sweep(np.linspace(0.01, 0.2, 20)))
    for agent, env in (
        (MyOFUL(), bl.Linear(10, horizon=1000)),
        (swept, bl.Linear(10, horizon=1000)),
        (MyOFUL(), bl.Linear(10, horizon=100_000)),
        (MyOFUL(), bl.Linear(1000, horizon=500)),
    ):
        taken = _seconds_inside(rehearsal, "_rehearse", partial(bl.compare, env, agent))
        click.echo(f"  {env!s:34}{'a sweep of 20' * (agent is swept):14}{taken}")


def reusing() -> None:
    """Checking stored runs by playing again: seconds to resume a finished sweep of 100 values."""
    agents = bl.OFUL(bl.Ridge(bl.sweep(range(1, 101))))
    with tempfile.TemporaryDirectory() as out:
        study = partial(bl.compare, bl.Linear(10, horizon=10_000), agents, seeds=5, out=out)
        click.echo(f"  {_seconds_inside(execute, 'reconciled', study)}")


@bl.compiled
@dataclass
class Stepping(bl.Agent):
    step: int = 0

    def start(self, problem: bl.Problem, seed: int = 0) -> Self:
        self.model, self.other = (bl.Ridge().start(problem) for _ in range(2))
        self.total = 0.0
        return self

    def scores(self, arms: Any) -> Any:
        return self.model.predict(arms)

    def learn(self, x: Any, reward: float) -> None:
        self.model.learn(x, reward)
        if self.step == 1:
            self.add(x)
        elif self.step == 2:
            self.other = self.model.copy()
        elif self.step == 3:
            self.other.reset()
            self.other.merge(self.model)
        elif self.step == 4:
            self.model.forget(x, reward, 0.5)

    @bl.python
    def add(self, x: Any) -> None:
        self.total += 1.0


def steps() -> None:
    """Rare steps at d = 10, called from compiled code: µs each."""
    names = ("nothing", "a Python method", "assigning a copy()", "reset() and merge()", "forget()")
    env = bl.Linear(10, horizon=5000)
    run = partial(bl.compare, env, seeds=1)
    for step, name in enumerate(names):
        figures = [run(Stepping(step)).summary()["microseconds_per_round"][0] for _ in range(3)]
        click.echo(f"  a round with {name:22}{sorted(figures)[1]:8.1f}")


_INTERRUPTED = """
import signal, banditlab as bl
signal.signal(signal.SIGINT, signal.default_int_handler)
@bl.compiled
class Endless(bl.Agent):
    def choose(self, arms, mask):
        while arms.shape[1] > 2: pass
        return 0
    def learn(self, x, reward): pass
study = lambda dim, horizon: bl.compare({}, seeds=1, horizon=horizon)
study(2, 2)
print(flush=True)
study({}, 10**5)
"""
_LONG_STUDIES = {
    "bl.Linear(dim, link='logistic'), bl.Thompson(bl.Logistic(exact=True)), batch=10**4": 20,
    "bl.Linear(dim, n_arms=100, link='logistic'), bl.OFUL(bl.Logistic())": 100,
    "bl.Ball(dim), bl.OFUL()": 1500,
    "bl.Ball(dim), bl.LinUCB()": 3000,
    "bl.Linear(dim, n_arms=10 * dim), bl.LinMED()": 300,
    "bl.Linear(dim, n_arms=10 * dim), bl.IDS(gap='difference')": 300,
    "bl.Linear(dim, n_arms=10 * dim, fixed_arms=True), bl.PhasedElimination()": 1000,
    "bl.Linear(dim), bl.OFUL(bl.Ridge(discount=0.99))": 3000,
    "bl.Linear(dim), bl.OFUL(bl.Ridge(max_norm=0.1))": 3000,
    "bl.Linear(dim), bl.Thompson(bl.SeqSEW(eta='practical'))": 3000,
    "bl.Linear(dim), Endless()": 3,
}


def interrupting() -> None:
    """Seconds from Ctrl-C to the end of the process: the longest of three moments."""
    for study, dim in _LONG_STUDIES.items():
        program = _INTERRUPTED.format(study, dim)
        longest = max(_seconds_to_end(program, wait) for wait in (2, 5, 12))
        click.echo(f"  {longest:5.2f}  dim = {dim}: {study}")


def _seconds_to_end(program: str, wait: float) -> float:
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
        assert process.stdout
        process.stdout.readline()
        time.sleep(wait)
        process.send_signal(signal.SIGINT)
        started = time.perf_counter()
        if b"KeyboardInterrupt" not in (complaint := process.communicate()[1]):
            raise click.ClickException(f"it was not interrupted: {complaint.decode()[-300:]}")
        return time.perf_counter() - started


PARTS = {part.__name__: part for part in (comparing, reusing, steps, interrupting)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts: tuple[str, ...]) -> None:
    with threadpool_limits(1):
        for name in parts or PARTS:
            click.echo(PARTS[name].__doc__)
            PARTS[name]()


if __name__ == "__main__":
    main()
