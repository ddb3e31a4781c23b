"""What the benchmarks share: timing by turns, and measuring two checkouts side by side."""

import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any, NamedTuple

import click
import psutil

HERE = Path(__file__).resolve().parents[1]


def by_turns(jobs: Mapping[str, Callable[[], Any]], passes: int) -> dict[str, float]:
    """Each job's median CPU seconds, after a pass that warms up."""

    def seconds(job: Callable[[], Any]) -> float:
        started = time.process_time()
        job()
        return time.process_time() - started

    turns = [{name: seconds(job) for name, job in jobs.items()} for _ in range(1 + passes)][1:]
    return {name: statistics.median(turn[name] for turn in turns) for name in jobs}


class Process(NamedTuple):
    seconds: float
    megabytes: float  # at the peak
    lines: list[tuple[float, str]]  # what it printed, and after how many seconds


def fresh_process(checkout: Path, *arguments: object, **more: str) -> Process:
    """Python with this checkout's banditlab, in an empty folder."""
    variables = os.environ | {"PYTHONPATH": str(checkout), "PYTHONIOENCODING": "utf-8"} | more
    command = [sys.executable, "-u", *map(str, arguments)]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as reader:
        started, peak = time.perf_counter(), 0
        child = psutil.Popen(command, stdout=PIPE, stderr=DEVNULL, cwd=scratch, env=variables)
        timed = ((time.perf_counter() - started, line.decode()) for line in child.stdout)
        lines = reader.submit(lambda: list(timed))
        while child.poll() is None:
            peak = max(peak, child.memory_info().rss)
            time.sleep(0.005)
        taken = time.perf_counter() - started
    if child.returncode:
        raise click.ClickException(f"python {arguments} failed in {checkout}")
    return Process(taken, peak / 1e6, lines.result())


Figures = dict[str, float]  # by name, with its unit


def after_warming_up(checkout: Path, program: str) -> Any:
    """What a program leaves in `found`, in a process that has compiled and imported all."""
    head = "import json, os, time, numpy as np, banditlab as bl\n"
    warm_up = "bl.compare(bl.Linear(horizon=10), bl.OFUL(), seeds=1, out='warm')\n"
    whole = f"{head}{warm_up}{program}\nprint(json.dumps(found))"
    return json.loads(fresh_process(checkout, "-c", whole).lines[-1][1])


def side_by_side(
    part: Callable[[Path], Figures], earlier_release: Path | None, passes: int
) -> None:
    """Medians of passes that take turns."""
    click.echo(part.__doc__)
    checkouts = [HERE, earlier_release] if earlier_release else [HERE]
    turns = [[part(checkout) for checkout in checkouts] for _ in range(passes)]
    for name in turns[0][0]:
        own, *earlier = (
            statistics.median(figures[name] for figures in measured)
            for measured in zip(*turns, strict=True)
        )
        beside = "".join(f"  against {other:9.2f}  ({own / other:.1%})" for other in earlier)
        click.echo(f"  {name:36}{own:9.2f}{beside}")


_PLAYER = """
import json, sys, time, banditlab as bl
for line in sys.stdin:
    started = time.process_time()
    bl.compare(**json.loads(line))
    print(time.process_time() - started, flush=True)
"""


@contextmanager
def player(checkout: Path) -> Iterator[Callable[[dict[str, Any]], float]]:
    """A process with this checkout's banditlab, which times one `compare` after another.

    Two that take short turns meet the same machine, so a difference of a few percent shows.
    """
    variables = os.environ | {"PYTHONPATH": str(checkout), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-P", "-c", _PLAYER]
    with psutil.Popen(command, stdin=PIPE, stdout=PIPE, text=True, env=variables) as child:

        def seconds(study: dict[str, Any]) -> float:
            print(json.dumps(study), file=child.stdin, flush=True)
            return float(child.stdout.readline())

        yield seconds


def _checkout(context: Any, option: Any, folder: Path | None) -> Path | None:
    if folder and not (folder / "banditlab").is_dir():
        raise click.BadParameter(f"{folder} is no checkout of banditlab")
    return folder


against = click.option(
    "--against",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    callback=_checkout,
    help="A checkout of an earlier release.",
)
