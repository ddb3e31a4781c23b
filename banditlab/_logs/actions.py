"""A log's arms: which there are, what describes them, and which one each row took."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from banditlab._core.validate import Floats, Ints
from banditlab._tables import doubts
from banditlab._tables.cells import as_cell, fold, spell, to_number
from banditlab._tables.columns import Column
from banditlab._tables.features import encode
from banditlab._tables.sources import Key, Keys, RawTable, Source, listed, load


class Catalogue(NamedTuple):
    """A second table, with a row for each arm."""

    names: list[str]
    traits: Floats
    outline: str
    remarks: list[str]


def read_catalogue(
    source: Source, key: str, picks: dict[str, Keys], standardise: bool, **reading: Any
) -> tuple[Catalogue, dict[str, Keys]]:
    """`picks` holds features=, drop=, text= and numbers=. Returns those left for the log itself."""
    with load(source, key, **reading) as table:
        table.findings.hint += "in arm_features, "
        label = table.find("the arms' labels need the name of the action's column", key)
        headings = {fold(c.name) for c in table.columns if c.name} - {fold(label.name)}
        own, rest = {}, {}
        for name, keys in picks.items():
            own[name] = [k for k in listed(keys) if isinstance(k, str) and fold(k) in headings]
            rest[name] = None if keys is None else [k for k in listed(keys) if k not in own[name]]
        for kind in ("text", "numbers"):
            for at, column in table.find_all(kind, own[kind]).items():
                table.columns[at] = replace(column, declared=kind)
        levels, names = replace(label, declared="text").labels()
        label.refuse(np.array([not name for name in names])[levels], "names no arm")
        label.refuse(levels != np.arange(len(levels)), "is there twice; give each arm one row")
        inputs = table.inputs([label], own["features"] or None, own["drop"])
        if not inputs:
            raise ValueError("no column describes the arms; add one, or list the arms in arms=")
        every = np.ones(len(names), dtype=bool)
        traits, made = encode(inputs, every, table.findings, standardise=standardise)
    return Catalogue(names, traits, made, table.findings.remarks), dict(rest)


def arm_labels(arms: Any) -> list[str]:
    if isinstance(arms, str) or not isinstance(arms, Iterable):
        raise ValueError(f"arms must list the actions' labels, such as [1, 2, 3], not {arms!r:.40}")
    names = [spell(as_cell(arm)) for arm in arms]
    if len(names) < 2 or len(set(names)) < len(names):
        raise ValueError("arms must list two or more labels, and none twice")
    return names


def labels_in(action: Column) -> list[str]:
    """The actions that occur, in ascending order."""
    names = [name for name in action.labels()[1] if name]
    if len(names) < 2:
        raise ValueError(f"{action} has fewer than two actions; list all the arms in arms=")
    if len(names) > max(20, len(action.cells) / 2):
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


def is_pattern(keys: object) -> bool:
    return isinstance(keys, str) and "{arm}" in keys


def shown(names: list[str], most: int = 12) -> str:
    return ", ".join(map(repr, names[:most])) + (", ..." if len(names) > most else "")
