"""How often `evaluate`'s intervals hold the truth, over many simulated logs."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from banditlab._core.remarks import Remark
from banditlab._core.seeding import listed_seeds
from banditlab._core.validate import one_of, whole
from banditlab._logs.coverage_table import SIMULATED, coverage_table
from banditlab._logs.exports import SHAPES, exported
from banditlab._logs.log import Log
from banditlab._logs.policies import labelled_policies
from banditlab._logs.scoring import score
from banditlab._play.arena import fitted
from banditlab._plugins.entries import as_asked, expand
from banditlab._tables.sources import listed
from banditlab.oracles import Ridge

_KEYS = {"envs", "loggers", "agents", "horizon", "seeds", "problem", "exports"}
_SEEDS_AT_A_TIME = 50


def measure_coverage(
    study: dict[str, Any], call_all: Callable[[list[Any]], list[pd.DataFrame]]
) -> pd.DataFrame:
    """Each logger plays each environment on each seed, and the agents are scored on its log.
    `call_all` gives the results of some calls, in order."""
    if stray := study.keys() - _KEYS:
        raise ValueError(f"a study with loggers has no {min(stray)}; leave out one or the other")
    horizon = whole("horizon", study["horizon"]) if "horizon" in study else None
    fit = partial(fitted, game="bandit", horizon=horizon)
    envs = expand(as_asked(study["envs"], "environment", horizon), "environment", fit)
    loggers = expand(as_asked(study["loggers"], "logger"), "logger", lambda logger: logger)
    policies, seeds = (
        labelled_policies({}, study["agents"], []),
        listed_seeds(study.get("seeds", 20)),
    )
    settings = {"horizon": horizon, "problem": study.get("problem")}
    shapes = [one_of("exports", shape, tuple(SHAPES)) for shape in listed(study.get("exports"))]
    calls = [
        partial(_trials, env, logger, policies, seeds[at : at + _SEEDS_AT_A_TIME], shapes, settings)
        for env in envs
        for logger in loggers
        for at in range(0, len(seeds), _SEEDS_AT_A_TIME)
    ]
    return coverage_table(pd.concat(call_all(calls), ignore_index=True))


def _trials(
    env: Any,
    logger: Any,
    policies: dict[str, Any],
    seeds: list[int],
    shapes: list[str],
    settings: dict[str, Any],
) -> pd.DataFrame:
    def tables() -> Iterator[pd.DataFrame]:
        for seed in seeds:
            log = Log.simulate(env.value, logger.value, seed=seed, **settings)
            if log._means is None:
                raise ValueError(f"{env.label} states no means, so the truth is unknown")
            yield _scored(log, policies, seed).assign(export=SIMULATED)
            for shape in shapes:
                try:
                    read = exported(log, shape, seed)
                except ValueError:  # a false alarm, since the propensities are exact
                    yield pd.DataFrame({"policy": [*policies], "export": shape, "refused": True})
                else:
                    yield _scored(read, policies, seed).assign(export=shape)

    # With one thread for BLAS, every process rounds alike.
    with warnings.catch_warnings(action="ignore", category=Remark), threadpool_limits(1):
        return pd.concat(tables()).assign(env=env.label, logger=logger.label)


def _scored(log: Log, policies: dict[str, Any], seed: int) -> pd.DataFrame:
    table, _ = score(
        log, policies, oracle=Ridge(), train=None, baseline=None, level=0.95, seed=seed
    )
    return table.reset_index().assign(refused=False)
