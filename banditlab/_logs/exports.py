"""A simulated log as a table, in the shapes in which real ones are handed over."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from banditlab._core.seeding import make_rng
from banditlab._core.validate import Ints
from banditlab._logs.log import Log

_MEAN_VISITS = 5
Shape = Callable[[pd.DataFrame, np.random.Generator], tuple[Ints, dict[str, Any]]]


def _timed(table: pd.DataFrame, rng: np.random.Generator) -> tuple[Ints, dict[str, Any]]:
    return np.arange(len(table)), {"time": "round"}


def _sorted(table: pd.DataFrame, rng: np.random.Generator) -> tuple[Ints, dict[str, Any]]:
    return np.lexsort([table["reward"], table["arm"]]), {"drop": ["round"]}


def _users(table: pd.DataFrame, rng: np.random.Generator) -> tuple[Ints, dict[str, Any]]:
    """The worst case: each round is a user who comes back to the same arm and the same reward."""
    return np.arange(len(table)).repeat(rng.geometric(1 / _MEAN_VISITS, len(table))), {
        "user": "round"
    }


SHAPES: dict[str, Shape] = {"timed": _timed, "sorted": _sorted, "users": _users}


def exported(log: Log, shape: str, seed: int) -> Log:
    """Read again from a table, whose only context is three columns that mean nothing."""
    rows, rng = log._rows, make_rng(seed, "export")
    table = pd.DataFrame(
        {
            "round": np.arange(len(rows)),
            "age": rng.integers(18, 70, len(rows)),
            "device": rng.choice(["phone", "laptop", "tablet"], len(rows)),
            "score": rng.standard_normal(len(rows)),
            "arm": rows.actions,
            "reward": rows.rewards,
            "p": rows.propensities,
        }
    )
    places, roles = SHAPES[shape](table, rng)
    if len(rows.available) > 1:
        table = table.join(pd.DataFrame(rows.available).add_prefix("offered_"))
        roles["available"] = "offered_{arm}"
    read = Log(
        table.iloc[places],
        action="arm",
        reward="reward",
        propensity="p",
        arms=range(rows.n_arms),
        reward_range=log.reward_range,
        footer=0,
        **roles,
    )
    read._means = None if log._means is None else log._means[places[read._order.rows]]
    return read
