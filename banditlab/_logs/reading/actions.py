"""A log's arms: which there are, and which one each row took."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from banditlab._core.validate import Ints
from banditlab._tables import doubts
from banditlab._tables.cells import as_cell, fold, spell, to_number
from banditlab._tables.columns import Column
from banditlab._tables.sources import Key, Keys, RawTable, listed


def arm_labels(arms: Any) -> list[str]:
    if isinstance(arms, str) or not isinstance(arms, Iterable):
        raise ValueError(f"arms must list the actions' labels, such as [1, 2, 3], not {arms!r:.40}")
    names = [spell(as_cell(arm)) for arm in arms]
    if len(names) < 2 or len(set(names)) < len(names):
        raise ValueError("arms must list two or more labels, and none twice")
    return names


def labels_in(action: Column, offered: list[str]) -> list[str]:
    """The actions that occur, and any others that were offered, in ascending order."""
    names = [name for name in action.labels()[1] if name]
    others = zip(offered, places_among(offered, names), strict=True)
    names += dict.fromkeys(label for label, place in others if place < 0)
    if len(names) < 2:
        raise ValueError(f"{action} has fewer than two actions; list all the arms in arms=")
    if len(names) > max(20, len(offered), len(action.cells) / 2):
        raise ValueError(
            f"{action} looks like identifiers ({len(names):,} values in {len(action.cells):,} "
            "rows); choose the column of actions, or list the arms in arms="
        )
    doubts.refuse_twins(action, names)
    values = {name: to_number(name, action.decimal) for name in names}
    return sorted(names, key=str if None in values.values() else lambda name: values[name] or 0)


def arms_named(column: Column, names: list[str]) -> Ints:
    """Each row's arm. A label is never a position."""
    # A listed arm is itself, even if it is spelt like a gap.
    levels, labels = replace(column, declared=column.declared or "text").labels()
    arms = places_among(labels, names, column.decimal)[levels]
    column.refuse(np.array([not label for label in labels])[levels], "names no arm; fill it in")
    column.refuse(arms < 0, f"is not among the arms ({shown(names)}); correct it, or see arms=")
    return arms


def places_among(labels: list[str], names: list[str], decimal: str | None = None) -> Ints:
    """Where each label is among the names, or −1. Failing its text, 1.0 finds 1 by its value."""
    by_text = {name: at for at, name in enumerate(names)}
    by_value: dict[float | None, int] = {}
    for at, name in enumerate(names):
        value = _exact_value(name, None)
        by_value[value] = -1 if value is None or value in by_value else at
    found = [by_text.get(label, by_value.get(_exact_value(label, decimal), -1)) for label in labels]
    return np.array(found, dtype=np.int64)


def _exact_value(label: str, decimal: str | None) -> float | None:
    """Long identifiers would round to one float."""
    value = to_number(label, decimal)
    return value if value is not None and abs(value) < 2**53 else None


def for_each_arm(table: RawTable, argument: str, keys: Keys, names: list[str]) -> list[Column]:
    """The columns that a pattern such as "price_{arm}" names, or that are listed."""
    wanted: list[Key] = listed(keys)
    if is_pattern(keys):
        wanted = [str(keys).replace("{arm}", name) for name in names]
    elif len(wanted) != len(names):
        raise ValueError(
            f"{argument} takes a column for each of the {len(names)} arms: a list, or a pattern "
            f"such as 'x_{{arm}}', not {keys!r:.40}"
        )
    columns = [table.find(argument, key) for key in wanted]
    if is_pattern(keys):  # "{arm}" alone, for the arm 2, must not find the third column
        for key, column in zip(wanted, columns, strict=True):
            if fold(column.name) != fold(key):
                raise ValueError(f"{argument}: there is no column {key!r}")
    return columns


def is_one_column(keys: Keys) -> bool:
    return len(given := listed(keys)) == 1 and not is_pattern(given[0])


def is_pattern(keys: object) -> bool:
    return isinstance(keys, str) and "{arm}" in keys


def shown(names: list[str], most: int = 12) -> str:
    return ", ".join(map(repr, names[:most])) + (", ..." if len(names) > most else "")
