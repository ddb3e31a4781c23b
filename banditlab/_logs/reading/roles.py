"""The columns of a log that have a role, and their values."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from banditlab._core.validate import Bools, Floats, Ints, number
from banditlab._logs.reading import actions
from banditlab._tables.columns import Column
from banditlab._tables.sources import Key, Keys, RawTable, listed

_LARGEST = 1e50


def find_roles(table: RawTable, keys: Mapping[str, Key | None]) -> dict[str, Column]:
    roles: dict[str, Column] = {}
    for role, key in keys.items():
        if key is None:
            also = {"reward": " (or cost=)", "propensity": " (or 'uniform', if the logger was)"}
            raise ValueError(f"a log needs {role}={also.get(role, '')}; {table.choices()}")
        column = table.find(role, key)
        twin = next((name for name, other in roles.items() if other is column), None)
        if twin and {twin, role} != {"time", "user"}:  # arms may have been drawn day by day
            raise ValueError(f"{column} cannot be both the {twin} and the {role}")
        roles[role] = column
    return roles


def rewards_in(
    column: Column, is_cost: bool, missing: float | str | None, limits: tuple[float, float] | None
) -> Floats:
    """NaN in the rows that are to be dropped."""
    values = column.rewards()
    gaps = np.isnan(values)
    if missing is None:
        column.refuse(
            gaps,
            "is a missing reward; pass missing_rewards=0 if that means that nothing happened, or "
            "missing_rewards='drop' if rows lost theirs at random",
        )
    elif missing == "drop":
        column.remark(gaps, "is dropped, which inflates every estimate if it meant no reward")
    else:
        values = np.where(gaps, number("missing_rewards, unless 'drop',", missing), values)
    column.refuse(np.abs(values) > _LARGEST, "is too large; use a larger unit")
    rewards = 0.0 - values if is_cost else values
    if limits is not None:
        column.refuse(
            (rewards < limits[0]) | (rewards > limits[1]),
            f"is outside reward_range, {limits[0]:g} to {limits[1]:g}"
            + "; a reward is minus the cost" * is_cost,
        )
    if np.count_nonzero(~np.isnan(rewards)) < 2:
        raise ValueError("a log needs two or more rows with a reward")
    return rewards


def weights_in(column: Column) -> Floats:
    values = column.numbers()
    column.refuse(
        ~((values > 1 / _LARGEST) & (values < _LARGEST)),
        "is no weight; give the number of rows that this one stands for, which is above 0",
    )
    if values.min() < values.max() <= 1:
        raise ValueError(
            f"{column} is never above 1, as if it held the chance that a row was kept; give 1 over "
            "that, which is the number of rows that it stands for"
        )
    return values


def users_in(column: Column) -> Ints:
    """Numbered in the order of their labels."""
    labels = column.typed
    column.refuse(
        (labels.isna() | (labels == "")).to_numpy(bool),
        "names no user; give each unknown one a label of their own",
    )
    codes = pd.factorize(labels.astype(str) if labels.dtype == object else labels, sort=True)[0]
    if not codes.any():
        raise ValueError(f"{column} has one user alone; leave out user=")
    return codes


def per_arm_values(columns: list[Column], offered: Bools) -> Floats:
    """(rows, K). An unavailable arm needs no value, and has NaN."""
    values = np.column_stack([column.numbers() for column in columns])
    for arm, column in enumerate(columns):
        column.refuse(np.isnan(values[:, arm]) & offered[:, arm], "is missing; fill it in")
    return np.where(offered, values, np.nan)


def policy_columns(table: RawTable, policies: Any, names: list[str]) -> dict[str, list[Column]]:
    """By label: a column of chosen arms, or one of probabilities for each arm."""
    if not isinstance(policies, Mapping):
        policies = {
            str(key).replace("{arm}", "").strip("_-. ") or "policy": key for key in listed(policies)
        }
    return {str(label): _policy(table, keys, names) for label, keys in policies.items()}


def _policy(table: RawTable, keys: Keys, names: list[str]) -> list[Column]:
    if isinstance(keys, str | int) and not actions.is_pattern(keys):
        return [table.find("policies", keys)]
    return actions.for_each_arm(table, "policies", keys, names)
