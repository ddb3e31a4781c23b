"""A table as a log: in each row a context, the arm taken, its reward and its propensity."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from banditlab._core.validate import Bools, Floats, Ints, flag, number
from banditlab._logs import actions, chances
from banditlab._tables.cells import as_cell, is_number
from banditlab._tables.columns import Column
from banditlab._tables.features import encode, standardised
from banditlab._tables.findings import count
from banditlab._tables.sources import Key, Keys, RawTable, Source, listed, load

_LARGEST_REWARD = 1e50


@dataclass(frozen=True)
class ReadLog:
    """Its arrays are in time order, and are those of `LoggedRows`."""

    contexts: Floats
    traits: Floats | None
    own: Floats
    available: Bools
    actions: Ints
    rewards: Floats
    propensities: Floats
    arm_names: list[str]
    policies: dict[str, Floats]  # in the source's order
    order: Ints | None  # each row's place in the source, unless that is its own
    source_rows: int
    outline: str
    remarks: list[str]


def read_log(
    source: Source,
    *,
    action: Key | None = None,
    reward: Key | None = None,
    cost: Key | None = None,
    propensity: Key | None = None,
    arms: Any = None,
    reward_range: tuple[float, float] | None = None,
    missing_rewards: float | str | None = None,
    time: Key | None = None,
    available: Keys = None,
    arm_features: Source | None = None,
    per_arm: Any = None,
    policies: Any = None,
    standardise: bool = True,
    features: Keys = None,
    drop: Keys = None,
    text: Keys = None,
    numbers: Keys = None,
    **reading: Any,
) -> ReadLog:
    standardise, catalogue = flag("standardise", standardise), None
    if reward is not None and cost is not None:
        raise ValueError("give reward= or cost=, not both")
    picks = {"features": features, "drop": drop, "text": text, "numbers": numbers}
    if arm_features is not None:
        if not isinstance(action, str):
            raise ValueError("with arm_features, give action= by the name that both tables use")
        alike = {name: reading[name] for name in reading.keys() & {"decimal", "encoding"}}
        catalogue, picks = actions.read_catalogue(arm_features, action, picks, standardise, **alike)
    is_uniform, paid = propensity == "uniform", "reward" if cost is None else "cost"
    keys = {"action": action, paid: reward if cost is None else cost}
    keys |= {} if is_uniform else {"propensity": propensity}
    keys |= {} if time is None else {"time": time}
    given = [key for key in keys.values() if key is not None]
    with load(source, given, text=picks["text"], numbers=picks["numbers"], **reading) as table:
        findings, roles = table.findings, _roles(table, keys)
        names, traits = _arms(roles["action"], arms, catalogue)
        masks = (
            [] if available is None else actions.for_each_arm(table, "available", available, names)
        )
        specifics = [actions.for_each_arm(table, "per_arm", key, names) for key in listed(per_arm)]
        targets = {label: _target(table, key, names) for label, key in _labelled(policies).items()}

        taken = actions.arms_named(roles["action"], names)
        offered = _availability(masks, roles["action"], taken, len(names))
        if is_uniform:
            propensities = chances.uniform_propensities(roles["action"], taken, offered, names)
        else:
            propensities = chances.propensities_in(roles["propensity"])
        rewards = _rewards(roles[paid], paid == "cost", missing_rewards, reward_range)
        tables = {label: chances.policy_in(columns, names) for label, columns in targets.items()}
        kept = ~np.isnan(rewards)
        if kept.sum() < 2:
            raise ValueError("a log needs two or more rows with a reward")

        used = [
            c for group in (roles.values(), masks, *specifics, *targets.values()) for c in group
        ]
        inputs = _context(table, used, picks["features"], picks["drop"])
        contexts, made = encode(inputs, kept, findings, standardise=standardise)
        own = [_per_arm(columns, offered, standardise) for columns in specifics]
        by_time = _time_order(roles["time"].keep(kept)) if "time" in roles else None

    order = None if kept.all() and by_time is None else np.flatnonzero(kept)
    if order is not None and by_time is not None:
        order, contexts = order[by_time], contexts[by_time]
    rows = slice(None) if order is None else order
    above = f" ({', '.join(table.above)})" if table.above else ""
    context = (
        f"{made}: {actions.shown([c.name or str(c) for c in inputs], 8)}" if inputs else "none"
    )
    lines = [f"Read {count(len(contexts), 'row')}{above}", f"Context: {context}"]
    lines += [f"{len(names)} arms: {actions.shown(names)}"]
    lines += [f"Arms' features: {catalogue.outline}"] if catalogue else []
    return ReadLog(
        contexts if contexts.size else np.ones((len(contexts), 1)),
        traits,
        np.stack(own, axis=2)[rows] if own else np.empty((1, len(names), 0)),
        offered[rows] if masks else offered,
        taken[rows],
        rewards[rows].copy(),  # a column's own values are read-only, which would compile anew
        propensities[rows].copy(),
        arm_names=names,
        policies=tables,
        order=order,
        source_rows=len(kept),
        outline="\n".join(lines),
        remarks=(catalogue.remarks if catalogue else []) + findings.remarks,
    )


def _roles(table: RawTable, keys: Mapping[str, Key | None]) -> dict[str, Column]:
    roles: dict[str, Column] = {}
    for role, key in keys.items():
        if key is None:
            also = {"reward": " (or cost=)", "propensity": " (or 'uniform', if the logger was)"}
            raise ValueError(f"a log needs {role}={also.get(role, '')}; {table.choices()}")
        column = table.find(role, key)
        if twin := next((name for name, other in roles.items() if other is column), None):
            raise ValueError(f"{column} cannot be both the {twin} and the {role}")
        roles[role] = column
    return roles


def _arms(
    action: Column, arms: Any, catalogue: actions.Catalogue | None
) -> tuple[list[str], Floats | None]:
    if catalogue is None:
        return actions.labels_in(action) if arms is None else actions.arm_labels(arms), None
    names = actions.arm_labels(catalogue.names if arms is None else arms)
    places = actions.places_among(names, catalogue.names)
    if (places < 0).any():
        raise ValueError(f"arm_features has no row for the arm {names[places.argmin()]!r}")
    return names, catalogue.traits[places]


def _labelled(policies: Any) -> dict[str, Keys]:
    if isinstance(policies, Mapping):
        return {str(label): keys for label, keys in policies.items()}
    return {
        str(key).replace("{arm}", "").strip("_-. ") or "policy": key for key in listed(policies)
    }


def _target(table: RawTable, keys: Keys, names: list[str]) -> list[Column]:
    if isinstance(keys, str | int) and not actions.is_pattern(keys):
        return [table.find("policies", keys)]
    return actions.for_each_arm(table, "policies", keys, names)


def _availability(masks: list[Column], action: Column, taken: Ints, n_arms: int) -> Bools:
    if not masks:
        return np.ones((1, n_arms), dtype=np.bool_)
    for column in masks:
        column.refuse(~np.isin(column.numbers(), (0, 1)), "must be 1 if it was available, else 0")
    offered = np.column_stack([column.numbers() == 1 for column in masks])
    action.refuse(~offered[np.arange(len(taken)), taken], "was taken while it was unavailable")
    return offered


def _rewards(
    column: Column, is_cost: bool, missing: float | str | None, limits: tuple[float, float] | None
) -> Floats:
    """NaN in the rows that are to be dropped."""
    values = column.numbers()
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
    column.refuse(np.abs(values) > _LARGEST_REWARD, "is too large; use a larger unit")
    rewards = 0.0 - values if is_cost else values
    if limits is not None:
        column.refuse(
            (rewards < limits[0]) | (rewards > limits[1]),
            f"is outside reward_range, {limits[0]:g} to {limits[1]:g}"
            + "; a reward is minus the cost" * is_cost,
        )
    return rewards


def _context(table: RawTable, used: list[Column], features: Keys, drop: Keys) -> list[Column]:
    positions = {column.position for column in used}
    for at, column in table.find_all("features", features).items():
        if at in positions:
            raise ValueError(f"{column} has another role in the log; take it out of features=")
    return table.inputs(used, features, drop)


def _per_arm(columns: list[Column], offered: Bools, standardise: bool) -> Floats:
    """(rows, K), on one scale. An unavailable arm needs no value."""
    values = np.column_stack([column.numbers() for column in columns])
    offered = np.broadcast_to(offered, values.shape)
    for arm, column in enumerate(columns):
        column.refuse(np.isnan(values[:, arm]) & offered[:, arm], "is missing; fill it in")
    scaled = np.zeros(values.shape)
    scaled[offered] = standardised(values[offered]) if standardise else values[offered]
    return scaled


def _time_order(column: Column) -> Ints | None:
    """None if the rows are in it already."""
    times: Any = column.cells
    if times.dtype.kind != "M":
        if is_number(as_cell(times.iloc[0])):
            times = pd.Series(column.numbers())
        else:
            times = pd.to_datetime(times, format="ISO8601", utc=True, errors="coerce")
    column.refuse(
        times.isna().to_numpy(bool),
        "is not a time; write a number or a date such as 2024-01-31 09:30, or sort the rows "
        "yourself and drop= this column",
    )
    return None if times.is_monotonic_increasing else times.argsort(kind="stable").to_numpy()
