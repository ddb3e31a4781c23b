"""`evaluate`."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from banditlab._core.component import Sweep, spell
from banditlab._core.remarks import warn
from banditlab._core.validate import brief, number, whole
from banditlab._logs.estimates import write_estimates
from banditlab._logs.log import Log
from banditlab._logs.policies import labelled_policies
from banditlab._logs.scoring import score
from banditlab._logs.training import checked_training
from banditlab._plugins.expression import parse
from banditlab._results.outline import find_label
from banditlab.agents._agent import Agent
from banditlab.oracles import Ridge
from banditlab.oracles._starting import require_methods


def evaluate(
    log: Log,
    policies: Any = None,
    *,
    oracle: Any = None,
    train: Any = None,
    baseline: Any = None,
    level: float = 0.95,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
) -> pd.DataFrame:
    """What each frozen policy would earn a round, as a table with a row for each.

    `dr` is the doubly robust estimate, and `ci_low` to `ci_high` its approximate interval, which
    fails under extreme weights. `sure_low` to `sure_high` holds under any, and needs the log's
    `reward_range`. docs/logged.md explains every column. It warns if the log cannot answer.

    Args:
        policies: One, a list, or `{label: policy}`, beside any that the log holds. A policy is an
            arm's label; `{arm: probability}`; probabilities, (rows, K) or (K,), in the order of
            `log.arm_names`; a DataFrame, a Series or a `Path` of them or of chosen arms, matched by
            its index; a function from the log's columns to any of those; a started policy; or an
            agent, which learns some of the rows and is then frozen.
        oracle: The reward model, by default `Ridge()`. It sees only the log's `features`, and never
            the row that it predicts.
        train: What agents learn, and no policy is scored on: a share of the rows, the rows
            themselves as a mask or their numbers, or another log. By default agents learn half,
            and a policy that learns nothing is scored on all.
        baseline: The policy that `difference` is taken from. By default the log's own rewards.
        level: Of every interval.
        seed: For the agents and the oracle.
        out: A folder to write estimates.csv and estimates.png into.

    Example:
        >>> import banditlab as bl
        >>> log = bl.Log.simulate(bl.Linear(dim=3, noise="bernoulli"), bl.Uniform(), horizon=5000)
        >>> bl.evaluate(log, [bl.Greedy(), bl.Uniform()])["verdict"].tolist()
        ['better', 'cannot tell']
    """
    log, oracle = (parse(thing) if isinstance(thing, str) else thing for thing in (log, oracle))
    if not isinstance(log, Log):
        raise ValueError(f"evaluate takes one Log, not {brief(spell(log))}; see Log.simulate")
    if isinstance(oracle, Agent | Sweep):
        raise ValueError(f"oracle must be one such as Ridge(), not {brief(spell(oracle))}")
    require_methods(oracle := Ridge() if oracle is None else oracle, ())
    labelled = labelled_policies(log.policies, policies, list(log.arm_names))
    baseline = None if baseline is None else find_label(baseline, labelled)
    level = number("level", level, above=0, below=1)
    train = checked_training(log, train)
    seed = whole("seed", seed, at_least=0)
    if out is not None:
        Path(out).mkdir(parents=True, exist_ok=True)
    table, doubts = score(
        log, labelled, oracle=oracle, train=train, baseline=baseline, level=level, seed=seed
    )
    for label, own in doubts.items():
        for doubt in own:
            warn(f"{brief(label)} {doubt}")
    if out is not None:
        write_estimates(Path(out), table)
    return table
