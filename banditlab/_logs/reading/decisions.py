"""What a log's columns say of each decision, in the order of the file."""

from typing import Any, NamedTuple

import numpy as np

from banditlab._core.validate import Bools, Floats, Ints
from banditlab._logs.reading import actions, chances, roles
from banditlab._logs.reading.candidates import candidates_in, offered_in
from banditlab._tables.columns import Column
from banditlab._tables.sources import Keys, RawTable, listed


class Decisions(NamedTuple):
    arm_names: list[str]
    actions: Ints
    rewards: Floats  # NaN in the rows that are to be dropped
    propensities: Floats
    weights: Floats | None
    users: Ints | None
    available: Bools  # of length 1 if all arms always are
    per_arm: list[Floats]
    per_arm_columns: list[Column]
    policies: dict[str, Floats]
    columns: list[Column]  # all that have a role


def read_decisions(
    table: RawTable,
    found: dict[str, Column],
    names: list[str] | None,
    *,
    reward_range: tuple[float, float] | None = None,
    missing_rewards: float | str | None = None,
    available: Keys = None,
    per_arm: Any = None,
    policies: Any = None,
) -> Decisions:
    """`found` has the columns by role, and `names` the arms, unless they are those that occur."""
    action = found["action"]
    names, offered, masks = _offers(table, action, names, available)
    specifics = [actions.for_each_arm(table, "per_arm", key, names) for key in listed(per_arm)]
    targets = roles.policy_columns(table, policies, names)
    taken = actions.arms_named(action, names)
    if masks:
        action.refuse(~offered[np.arange(len(taken)), taken], "was taken while it was unavailable")
    if "propensity" in found:
        propensities = chances.propensities_in(found["propensity"])
    else:
        propensities = 1 / np.broadcast_to(offered.sum(axis=1), len(taken))
    paid = found.get("cost") or found["reward"]
    return Decisions(
        names,
        taken,
        roles.rewards_in(paid, "cost" in found, missing_rewards, reward_range),
        propensities,
        roles.weights_in(found["weight"]) if "weight" in found else None,
        roles.users_in(found["user"]) if "user" in found else None,
        offered,
        [roles.per_arm_values(columns, offered) for columns in specifics],
        [column for columns in specifics for column in columns],
        {label: chances.policy_in(columns, names) for label, columns in targets.items()},
        [c for group in (found.values(), masks, *specifics, *targets.values()) for c in group],
    )


def _offers(
    table: RawTable, action: Column, names: list[str] | None, available: Keys
) -> tuple[list[str], Bools, list[Column]]:
    """The arms, which of them each row had, and the columns that say so."""
    if actions.is_one_column(available):
        column = table.find("available", listed(available)[0])
        listing = candidates_in(column, names or action.labels()[1])
        names = names or actions.labels_in(action, listing.labels)
        return names, listing.offered(names), [listing.column]
    names = names or actions.labels_in(action, [])
    if available is None:
        return names, np.ones((1, len(names)), dtype=np.bool_), []
    masks = actions.for_each_arm(table, "available", available, names)
    return names, offered_in(masks), masks
