"""`evaluate`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from banditlab._core.component import Sweep, spell
from banditlab._core.remarks import warn
from banditlab._core.validate import brief, number, whole
from banditlab._logs.estimates import write_estimates
from banditlab._logs.log import Log
from banditlab._logs.scoring import score
from banditlab._plugins.entries import as_asked, expand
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
    train: float | None = None,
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
        policies: One, a list, or `{label: policy}`, beside any that the log holds. A policy is
            probabilities, (rows, K) or (K,), in the order of `log.arm_names`; a DataFrame or a
            `Path` of them, with columns named after the arms; a started policy; or an agent, which
            learns the earlier rows and is then frozen.
        oracle: The reward model, which predicts each row and then learns it. By default `Ridge()`.
        train: The share of the rows that agents learn, and that score no policy. By default agents
            learn half, and a policy that learns nothing is scored on all.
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
    labelled = labelled_policies(log.policies, policies)
    baseline = None if baseline is None else find_label(baseline, labelled)
    level = number("level", level, above=0, below=1)
    if train is not None:
        train = number("train, a share of the rows,", train, at_least=0, below=1)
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


def labelled_policies(held: dict[str, Any], policies: Any) -> dict[str, Any]:
    listed = (
        [] if policies is None else policies if isinstance(policies, list | tuple) else [policies]
    )
    if listed and all(isinstance(item, int | float | list | tuple) for item in listed):
        listed = [{"policy": listed}]  # one table of probabilities
    asked = [*filter(None, [held]), *map(_named, listed)]
    return {e.label: e.value for e in expand(as_asked(asked, "policy"), "policy", lambda p: p)}


def _named(policy: Any) -> Any:
    if isinstance(policy, os.PathLike):
        return {Path(policy).stem: policy}
    is_table = hasattr(policy, "shape") and not isinstance(policy, Mapping)
    return {"policy": policy} if is_table else policy
