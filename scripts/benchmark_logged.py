"""The time that a log takes to read and evaluate, beside what pandas takes to read its CSV.

    python scripts/benchmark_logged.py [--rows 1000000]

Times are CPU seconds, the median of several rounds in which the steps take turns. Each size has a
process of its own, so that its peak memory is its own.
"""

import argparse
import logging
import multiprocessing
import statistics
import tempfile
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

import banditlab as bl

ARMS = FEATURES = 10
REPEATS = 3


def softmax(scores: Any) -> Any:
    return np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)


def write_log(path: Path, rows: int) -> None:
    """A softmax logger's clicks, and beside them another policy's probabilities."""
    rng = np.random.default_rng(0)
    contexts = rng.normal(size=(rows, FEATURES))
    scores = contexts @ rng.normal(size=(FEATURES, ARMS)) / 6
    chances = softmax(scores)
    actions = (chances.cumsum(axis=1)[:, :-1] < rng.random((rows, 1))).sum(axis=1)
    taken = np.arange(rows), actions
    table = pd.DataFrame(contexts).add_prefix("x")
    clicks = 1 * (rng.random(rows) < 1 / (1 + np.exp(1 - scores[taken])))
    table.assign(action=actions, click=clicks, p=chances[taken]).to_csv(path, index=False)
    np.save(path.with_suffix(".npy"), softmax(2 * scores))


def write_test(path: Path, rows: int) -> None:
    """An A/B test in short cells, which pandas reads far faster. Each user keeps an arm."""
    rng = np.random.default_rng(0)
    users = rng.integers(rows // 5, size=rows)
    table = {
        "user": users,
        "time": pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(10**7, size=rows), "s"),
        "age": rng.integers(18, 70, rows),
        "device": rng.choice(["phone", "laptop", "tablet"], rows),
        "action": rng.choice(["control", "new"], rows)[users],
        "click": 1 * (rng.random(rows) < 0.1),
    }
    pd.DataFrame(table).assign(p=0.5).to_csv(path, index=False)
    np.save(path.with_suffix(".npy"), [0.0, 1.0])


def read(path: Path, **roles: Any) -> bl.Log:
    return bl.Log(
        path, action="action", reward="click", propensity="p", reward_range=(0, 1), **roles
    )


def peak_megabytes(work: Callable[[], object]) -> float:
    """Beyond what the process held before."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.002):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    work()
    done.set()
    watcher.join()
    return float(max(sizes) - sizes[0]) / 1e6


def measure(path: Path, small: Path, roles: dict[str, Any]) -> dict[str, float]:
    warm = read(small)
    bl.evaluate(warm, [np.load(small.with_suffix(".npy")), bl.LinUCB()])
    bl.compare(warm, bl.LinUCB(), seeds=1)
    policy = np.load(path.with_suffix(".npy"))
    memory = peak_megabytes(lambda: bl.evaluate(read(path, **roles), policy))
    log = read(path, **roles)
    steps: dict[str, Callable[[], object]] = {
        "pandas": lambda: pd.read_csv(path),
        "Log": lambda: read(path, **roles),
        "evaluate": lambda: bl.evaluate(log, policy),
        "evaluate LinUCB": lambda: bl.evaluate(log, bl.LinUCB()),
        "replay LinUCB": lambda: bl.compare(log, bl.LinUCB(), seeds=1),
    }
    times: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(REPEATS):
        for name, step in steps.items():
            started = time.process_time()
            step()
            times[name].append(time.process_time() - started)
    seconds = {name: statistics.median(taken) for name, taken in times.items()}
    ratio = (seconds["Log"] + seconds["evaluate"]) / seconds["pandas"]
    return seconds | {"(Log + evaluate) / pandas": ratio, "peak MB": memory}


def replay_with_shared_features() -> dict[str, float]:
    """Milliseconds a round of LinUCB, with 34 arms and 27 columns of context."""
    rng, arms, times = np.random.default_rng(0), 34, {}
    table = pd.DataFrame(rng.normal(size=(50_000, 27))).add_prefix("x")
    table = table.assign(a=rng.integers(arms, size=len(table)), r=rng.random(len(table)))
    prices = pd.DataFrame(rng.normal(size=(len(table), arms))).add_prefix("price_")
    for rows, per_arm in ((table, None), (table.join(prices), "price_{arm}")):
        log = bl.Log(rows, action="a", reward="r", propensity="uniform", per_arm=per_arm)
        bl.compare(log, bl.LinUCB(), seeds=1, horizon=10)
        started = time.process_time()
        bl.compare(log, bl.LinUCB(), seeds=1, horizon=1000)
        times[f"per_arm={per_arm}"] = round(time.process_time() - started, 2)
    return times


def quiet() -> None:
    logging.getLogger("banditlab").setLevel(logging.ERROR)
    warnings.simplefilter("ignore", UserWarning)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    most, table = parser.parse_args().rows, {}
    with tempfile.TemporaryDirectory() as folder:
        small, path = Path(folder, "small.csv"), Path(folder, "log.csv")
        write_log(small, 20_000)
        features = {"features": [f"x{at}" for at in range(FEATURES)]}
        cases: list[tuple[str, Callable[[Path, int], None], int, dict[str, Any]]] = [
            *((f"{rows:,} rows", write_log, rows, {}) for rows in (most // 4, most // 2, most)),
            ("with features=", write_log, most, features),
            ("an A/B test", write_test, most, {"user": "user", "time": "time"}),
        ]
        for name, write, rows, roles in cases:
            write(path, rows)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), quiet) as pool:
                table[name] = pool.submit(measure, path, small, roles).result()
    print(pd.DataFrame(table).round(2).to_string())
    quiet()
    print("Replay, ms a round:", replay_with_shared_features())


if __name__ == "__main__":
    main()
