"""A table as a bandit or as a regression problem."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from banditlab._core.validate import Bools, Floats, fits_in_memory, flag, number, one_of
from banditlab._tables import arms, doubts
from banditlab._tables.columns import Column
from banditlab._tables.features import encode, standardised
from banditlab._tables.findings import Findings, count
from banditlab._tables.sources import Key, Keys, RawTable, Source, load

Outcomes = tuple[Bools, Floats, list[str]]  # the rows that are kept, their rewards, the arms' names


@dataclass(frozen=True)
class Encoded:
    features: Floats  # (rows, p), in file order
    outcomes: Floats  # bandit: (rows, K) rewards, NaN where an arm is masked; regression: (rows,)
    arm_names: tuple[str, ...]  # empty for regression
    outline: str  # what was read, for the user to check
    remarks: tuple[str, ...]  # what was warned of
    has_rewards: bool = False  # the table gives them itself, and not a class

    @property
    def summary(self) -> str:
        return "\n".join([self.outline, *dict.fromkeys(self.remarks)])


def read_bandit(
    source: Source,
    *,
    target: Key | None = None,
    rewards: Keys = None,
    missing_rewards: float | str | None = None,
    bins: int | Iterable[float] | None = None,
    closed: str = "right",
    features: Keys = None,
    drop: Keys = None,
    **reading: Any,
) -> Encoded:
    """An arm for each class of `target`, each of its `bins`, or each column of `rewards`."""
    if missing_rewards not in (None, "drop", "mask"):
        missing_rewards = number("missing_rewards, unless 'drop' or 'mask',", missing_rewards)
    if one_of("closed", closed, ("right", "left")) == "left" and bins is None:
        raise ValueError("closed= says which edge a bin includes; give bins= too")
    with load(source, target if rewards is None else rewards, **reading) as table:
        findings, has_rewards = table.findings, rewards is not None or len(table.y) > 1
        if has_rewards:
            if target is not None or bins is not None:
                raise ValueError("the rewards already give the arms; leave out target= and bins=")
            if rewards is not None and table.y:
                raise ValueError("the rewards of an (X, y) pair are y; leave out rewards=")
            outputs = table.y or list(table.find_all("rewards", rewards).values())
            found = findings.attempt(lambda: _from_rewards(outputs, missing_rewards, findings))
        elif missing_rewards not in (None, "drop"):
            raise ValueError("missing_rewards= is for a reward column for each arm; give rewards=")
        else:
            outputs = [_target(table, target)]
            found = findings.attempt(lambda: _from_target(outputs[0], bins, closed))
        kept, outcomes, names = found or (_every_row(table), np.empty(0), [])
        inputs = table.inputs(outputs, features, drop)
        if found and features is None:
            best = np.nanargmax(outcomes, axis=1)
            for column in inputs:
                findings.attempt(partial(doubts.refuse_leak, column.keep(kept), best))
        matrix, made = encode(inputs, kept, findings, standardise=True)
    shown = ", ".join(map(repr, names[:30])) + (", ..." if len(names) > 30 else "")
    outline = f"{_rows_read(table, kept)}; {made}\n{len(names)} arms: {shown}"
    return Encoded(matrix, outcomes, tuple(names), outline, tuple(findings.remarks), has_rewards)


def read_regression(
    source: Source,
    *,
    target: Key | None = None,
    standardise: bool = True,
    features: Keys = None,
    drop: Keys = None,
    **reading: Any,
) -> Encoded:
    """A numeric `target`, standardised along with the features or left as it is."""
    standardise = flag("standardise", standardise)
    with load(source, target, **reading) as table:
        findings, output = table.findings, _target(table, target)
        found = findings.attempt(lambda: _from_numbers(output))
        kept, outcomes = found or (_every_row(table), np.empty(0))
        inputs = table.inputs([output], features, drop)
        matrix, made = encode(inputs, kept, findings, standardise=standardise)
        if matrix.shape[1] == standardise and not findings.problems:  # nothing but an intercept
            raise ValueError("no column is left to make features from; check features= and drop=")
    units = "in its own units"
    if standardise:
        outcomes = standardised(outcomes)
        units = "standardised, so losses are in units of the target's variance"
        units = units if outcomes.any() else "which is constant, so it is centred to 0"
    outline = f"{_rows_read(table, kept)}; {made}\nTarget: {output}, {units}"
    return Encoded(matrix, outcomes, (), outline, tuple(findings.remarks))


def _target(table: RawTable, target: Key | None) -> Column:
    if table.y and (target is not None or len(table.y) > 1):
        raise ValueError("the target of an (X, y) pair is y, one column; leave out target=")
    if not table.y and target is None:
        raise ValueError(f"no target column was given; {table.choices()}")
    return table.y[0] if table.y else table.find("target", target)


def _from_target(target: Column, bins: int | Iterable[float] | None, closed: str) -> Outcomes:
    if bins is None:
        levels, labels = target.labels()
        kept = _kept(target, np.array([label != "" for label in labels])[levels])
        right, names = arms.from_classes(target.keep(kept))
    else:
        kept = _kept(target, ~np.isnan(target.numbers()))
        right, names = arms.from_bins(target.keep(kept), bins, closed)
    fits_in_memory("the table of rewards", len(right) * len(names), fix="use fewer arms")
    return kept, (right[:, None] == np.arange(len(names))).astype(np.float64), names


def _from_rewards(
    columns: list[Column], missing: float | str | None, findings: Findings
) -> Outcomes | None:
    if len(columns) < 2 and not findings.problems:
        raise ValueError("rewards= needs a list of two or more columns, one for each arm")
    read = [values for c in columns if (values := findings.attempt(c.rewards)) is not None]
    if len(read) < max(len(columns), 2):
        return None
    rewards = np.column_stack(read)
    if missing is None:
        for column, values in zip(columns, read, strict=True):
            column.refuse(
                np.isnan(values),
                "is a missing reward; pass missing_rewards=0 if that means that nothing happened, "
                "'mask' if the arm was not on offer, or 'drop' if rows lost theirs at random",
            )
    elif not isinstance(missing, str):
        rewards[np.isnan(rewards)] = missing
    gaps = np.isnan(rewards)
    kept = gaps.sum(axis=1) < (len(columns) if missing == "mask" else 1)
    if not kept.all():
        lack = "any reward" if missing == "mask" else "a reward"
        findings.remarks.append(f"{count((~kept).sum(), 'row')} dropped for lack of {lack}")
    if not kept.any():
        fix = "choose other columns" if gaps.all() else "pass missing_rewards='mask'"
        raise ValueError(f"every row lacks a reward; {fix}")
    return kept, rewards[kept], [column.name or str(column) for column in columns]


def _from_numbers(target: Column) -> tuple[Bools, Floats]:
    values = target.numbers_unless_text()
    if values is None:
        raise ValueError(f"the target, {target}, holds labels; regression needs numbers")
    kept = _kept(target, ~np.isnan(values))
    return kept, values[kept]


def _kept(target: Column, known: Bools) -> Bools:
    if not known.any():
        raise ValueError(f"no row has a value under {target.key}; choose another column")
    # The cell is quoted, in case it was meant as a class.
    target.remark(~known, f"is no target, so {count((~known).sum(), 'row')} dropped")
    return known


def _every_row(table: RawTable) -> Bools:
    """Where the outcomes are refused, the features are still read, for their own problems."""
    return np.ones(len(table.columns[0].cells), dtype=bool)


def _rows_read(table: RawTable, kept: Bools) -> str:
    above = f" ({', '.join(table.above)})" if table.above else ""
    return f"Read {count(kept.sum(), 'row')}{above}"
