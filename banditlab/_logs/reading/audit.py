"""Refuses a log whose columns, order or propensities contradict each other, and says which."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from banditlab._core.validate import Bools, Floats, Ints
from banditlab._logs.reading.balance import REFUSED_ABOVE, Balance, log_mean_exp
from banditlab._logs.rows import LoggedRows, taken_from
from banditlab._tables.columns import Column

_NO_ACCIDENT = math.log(1e9)
_LARGE_SHARE = 0.1
_BINS, _MOST_GROUPS, _GLIMPSE = 8, 200, 4096


@dataclass(frozen=True, eq=False)
class Witness:
    """A column that may know more of the action or of the reward than it should."""

    column: Column
    values: Any  # in the log's order: floats, or the codes of labels
    role: Literal["feature", "context", "unused", "time", "user"]  # a feature was declared

    @cached_property
    def ids(self) -> Ints | None:
        """A code for each value, unless they are measurements that seldom repeat."""
        if self.values.dtype.kind == "i":
            return np.asarray(self.values)
        glimpse = self.values[:_GLIMPSE]
        if (glimpse % 1 > 0).any() and len(pd.unique(glimpse)) > 0.95 * len(glimpse):
            return None
        return np.asarray(pd.factorize(self.values, use_na_sentinel=False)[0])

    @property
    def count(self) -> int:
        return len(self.values) if self.ids is None else int(self.ids.max()) + 1

    def groups(self) -> Ints | None:
        """Its values if they are few; or else ranges of them, and the gaps."""
        are_labels = self.values.dtype.kind == "i" and self.role != "time"
        if self.count <= (_MOST_GROUPS if are_labels else 2 * _BINS):
            return self.ids
        if are_labels:
            return None
        glimpse = np.sort(self.values[:: 1 + len(self.values) // _GLIMPSE])
        groups = np.where(np.isnan(self.values), np.int8(_BINS), np.int8(0))
        for edge in glimpse[len(glimpse) * np.arange(1, _BINS) // _BINS]:
            groups += self.values > edge
        return groups.astype(np.int64)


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
        action.findings.problems += _imbalance(rows, witnesses, action, names)
    return Audit([one.column for one in outcomes], slates)


def _imbalance(
    rows: LoggedRows, witnesses: list[Witness], action: Column, names: list[str]
) -> list[str]:
    typical = np.flatnonzero(rows.is_typical)
    index = slice(None) if rows.weights is None else typical
    witnesses = [one for one in witnesses if one.role != "user"]
    culprits = _culprits(rows, index, witnesses)
    if culprits is not None and rows.users is not None and _keep_arms(rows, rows.users):
        index = typical[np.sort(np.unique(rows.users[typical], return_index=True)[1])]
        culprits = _culprits(rows, index, witnesses)
    if culprits is None:
        return []
    return _complaints(culprits, rows.n_arms) or [_miscount(*_taken(rows, index), action, names)]


def _keep_arms(rows: LoggedRows, users: Ints) -> bool:
    """Whether a user's rows differ in arm clearly less often than strangers' do."""
    _, pairs, alike = Balance(*_taken(rows, slice(None))).of_repeats(users)
    return bool(
        pairs - alike <= 0.9 * pairs * (1 - np.square(np.bincount(rows.actions) / len(rows)).sum())
    )


def _taken(rows: LoggedRows, index: Ints | slice) -> tuple[Ints, Floats, Bools]:
    return rows.actions[index], rows.propensities[index], taken_from(rows.available, index)


def _culprits(
    rows: LoggedRows, index: Ints | slice, witnesses: list[Witness]
) -> list[Witness] | None:
    """None if those rows are in balance. The list is empty if no column is to blame."""
    balance = Balance(*(taken := _taken(rows, index)))

    def evidence(one: Witness) -> float:
        """A column that nothing uses matters only if it tells that rows belong together."""
        is_used, bets = one.role != "unused", []
        if is_used and (groups := one.groups()) is not None:
            bets.append(balance.in_groups(groups[index]))
        if one.ids is not None and (is_used or one.count > rows.n_arms):
            bets.append(balance.of_repeats(one.ids[index]).evidence)
        return log_mean_exp(np.array(bets or [0.0]))

    overall = balance.in_groups(np.zeros(len(taken[0]), np.int64))
    found = {one: evidence(one) for one in witnesses}
    if log_mean_exp(np.array([overall, *found.values()])) <= REFUSED_ABOVE:
        return None
    # Wrong propensities show in every column. Users who keep their arm upset its count too.
    enough = 2 * overall if overall > REFUSED_ABOVE else REFUSED_ABOVE
    return [one for one, own_evidence in found.items() if own_evidence > enough]


def _miscount(
    actions: Ints, propensities: Floats, available: Bools, action: Column, names: list[str]
) -> str:
    offers = np.broadcast_to(available, (len(actions), len(names))).sum(axis=0)
    implied = np.bincount(actions, 1 / propensities, len(names))
    worst = int((implied - offers).argmax())
    return (
        f"{action} contradicts the propensities: {names[worst]!r} was taken "
        f"{np.count_nonzero(actions == worst):,} times in {offers[worst]:,}, which is "
        f"{implied[worst] / offers[worst]:.2g} times as often as they say; give the real ones. If "
        "they are, see available=, user= and weight="
    )


def _complaints(culprits: list[Witness], n_arms: int) -> list[str]:
    told = "which arm was taken, beyond what the propensities say"
    complaints, others = [], []
    for one in culprits:
        key = one.column.key
        if one.role == "time":
            complaints.append(
                f"the order of time, in {one.column}, tells {told}; give each row the propensity "
                f"of its own time, or pass user={key} too if an arm was drawn for each period"
            )
        elif one.ids is not None and one.count > n_arms:
            complaints.append(
                f"{one.column} tells {told}; pass user={key} if each of its values is a user who "
                f"keeps one arm, drop=[{key}] if it was filled in after the action, or see that no "
                "row is there twice"
            )
        else:
            others.append(one)
    if keys := ", ".join(dict.fromkeys(one.column.key for one in others if one.role != "time")):
        several = len({one.column.position for one in others}) > 1
        complaints.append(
            f"{'columns' if several else 'column'} {keys} {'tell' if several else 'tells'} {told}; "
            f"pass drop=[{keys}] for what describes the arm or came after the action, and see "
            "arm_features=. If the logger chose by it, give the real propensities"
        )
    return complaints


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
