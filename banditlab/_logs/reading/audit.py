"""Refuses a log whose columns, order or propensities contradict each other, and says which."""

import math
from typing import NamedTuple

import numpy as np

from banditlab._core.validate import Bools, Floats, Ints
from banditlab._logs.reading.balance import Balance
from banditlab._logs.reading.imbalance import imbalance
from banditlab._logs.reading.witness import Witness
from banditlab._logs.rows import LoggedRows
from banditlab._tables.columns import Column

_NO_ACCIDENT = math.log(1e9)
_LARGE_SHARE = 0.1


class Audit(NamedTuple):
    outcomes: list[Column]  # they only repeat the reward, and are to be left out
    slates: Ints | None  # each row's, if several rows were shown together


def audit(rows: LoggedRows, witnesses: list[Witness], action: Column, names: list[str]) -> Audit:
    """What it refuses goes to the table's findings."""
    earned = _earned(rows.rewards)
    outcomes = [one for one in witnesses if _is_outcome(one, earned)]
    witnesses = [one for one in witnesses if one not in outcomes]
    balance = Balance(rows.actions, rows.propensities, rows.available)
    slates = next((one.ids for one in witnesses if _is_slate(one, balance, rows.n_arms)), None)
    if not action.findings.problems:
        action.findings.problems += imbalance(rows, balance, witnesses, action, names)
    return Audit([one.column for one in outcomes], slates)


def _earned(rewards: Floats) -> Bools:
    """Whether each reward is other than that of nothing happening, which is at one end."""
    at_least, at_most = rewards == rewards.min(), rewards == rewards.max()
    return np.asarray(~max(at_least, at_most, key=np.count_nonzero))


def _is_outcome(one: Witness, earned: Bools) -> bool:
    """Refuses any other column of which a common value settles the reward."""
    if one.ids is None or one.role in ("time", "user") or not earned.any():
        return False
    sizes, hits, rate = np.bincount(one.ids), np.bincount(one.ids, earned), earned.mean()
    surprises = -sizes * np.log(np.where(hits == 0, 1 - rate, rate))
    settling = ((hits == 0) | (hits == sizes)) & (sizes >= _LARGE_SHARE * len(earned))
    if not (settling := settling & (surprises > _NO_ACCIDENT)).any():
        return False
    column, marked = one.column, one.ids == np.where(settling, sizes, 0).argmax()
    is_copy = (marked == earned).all() or (marked != earned).all()
    may_weigh = one.values.dtype.kind == "f" and not (one.values <= 0).any()
    if is_copy and not may_weigh and one.role != "feature":
        if one.role == "context":
            column.findings.remarks.append(
                f"{column} follows the reward, so it came after the action, and is left out; pass "
                f"drop=[{column.key}]"
            )
        return True
    if is_copy or one.role != "feature":
        fixes = [
            *[f"pass weight={column.key} if it says how many rows each stands for"] * may_weigh,
            f"pass drop=[{column.key}] if it came after the action",
            *["keep only the rows whose arm was shown, if it marks those"] * (not is_copy),
            *["list it in features= if it was known beforehand"] * (not is_copy),
        ]
        column.findings.problems.append(
            f"{column} settles the reward in {marked.sum():,} rows; {'; or '.join(fixes)}"
        )
    return False


def _is_slate(one: Witness, balance: Balance, n_arms: int) -> bool:
    """Two rows that are alike share their arm once in K times or more, but not in a slate."""
    if one.ids is None or one.count == len(one.ids):
        return False
    _, pairs, alike = balance.of_repeats(one.ids)
    if alike or pairs / n_arms < _NO_ACCIDENT:
        return False
    column, slots = one.column, int(np.bincount(one.ids).max())
    if one.role != "user" and len(one.ids) == one.count * n_arms:
        column.findings.problems.append(
            f"each value of {column} has a row for every arm; keep only the rows whose arm was "
            f"shown, or pass user={column.key} if all were"
        )
    else:
        column.findings.remarks.append(
            f"rows with one value of {column} never share an arm, as in a slate; so each estimate "
            f"is for one slot, since one arm cannot fill all {slots}"
        )
    return True
