"""Does anything tell which arm was taken, beyond what the propensities say?

Let g pick out rows, and b name an arm, both before the action. Then Z = g·(1{a = b}/p − 1) is at
least −1 and has a mean of at most 0. So Π(1 + λZ) is an e-value: its mean is at most 1, under any
weights, and on an adaptive log. So is any average of such, which therefore passes 10⁴ in at most
one log of 10⁴.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from banditlab._compiler.jit import kernel
from banditlab._core.validate import Bools, Floats, Ints
from banditlab._logs.rows import PROPENSITY_ROUNDING

REFUSED_ABOVE = math.log(1e4)
_BETS = 0.5 ** np.arange(1, 13)
_STEP = 1.01  # 1/p is rounded down to a power of this, so that few logarithms are needed


class Repeats(NamedTuple):
    evidence: float  # the logarithm of an e-value
    pairs: int  # rows that could have had the arm of their id's row before
    alike: int  # those that had


class Balance:
    def __init__(self, actions: Ints, propensities: Floats, available: Bools) -> None:
        self.actions, self._available = actions, available
        self.n_arms = available.shape[1]
        self._grades = (-np.log(propensities) / math.log(_STEP)).astype(np.int64)
        payoffs = _STEP ** np.arange(self._grades.max() + 1) / (1 + PROPENSITY_ROUNDING)
        # A row that is bet on brings log(1 − λ), and this much more if the arm was taken.
        self._wins = np.log1p(np.outer(payoffs, _BETS / (1 - _BETS)))

    def in_groups(self, groups: Ints) -> float:
        """The logarithm of the mean e-value over each group, each arm and each bet."""
        offers = np.zeros((groups.max() + 1, self.n_arms))
        if len(self._available) == 1:
            offers += np.bincount(groups)[:, None] * self._available
        else:
            _count_offers(groups, self._available, offers)
        logs = offers[:, :, None] * np.log1p(-_BETS)
        _add_wins(groups, self.actions, self._grades, self._wins, logs)
        return log_mean_exp(logs)

    def of_repeats(self, ids: Ints) -> Repeats:
        """Bets that a row has the arm of the last row with its id, however few rows each has."""
        alike = np.zeros(len(self._wins))
        last = np.full(ids.max() + 1, -1)
        pairs = _count_repeats(ids, self.actions, self._grades, self._available, last, alike)
        # In a shuffled log the last row may be a later one, whose arm a rare success has made the
        # favourite. So no single row may win much.
        highest = int(math.log(10 * self.n_arms) / math.log(_STEP))
        wins = self._wins[np.minimum(np.arange(len(alike)), highest)]
        return Repeats(
            log_mean_exp(pairs * np.log1p(-_BETS) + alike @ wins), pairs, int(alike.sum())
        )


def log_mean_exp(logs: Any) -> float:
    top = np.max(logs)
    return float(top + np.log(np.mean(np.exp(logs - top))))


@kernel
def _count_offers(groups: Ints, available: Bools, offers: Floats) -> None:
    for row in range(len(groups)):
        for arm in range(available.shape[1]):
            offers[groups[row], arm] += available[row, arm]


@kernel
def _add_wins(groups: Ints, actions: Ints, grades: Ints, wins: Floats, logs: Floats) -> None:
    for row in range(len(groups)):
        group, arm, grade = groups[row], actions[row], grades[row]
        for bet in range(wins.shape[1]):
            logs[group, arm, bet] += wins[grade, bet]


@kernel
def _count_repeats(
    ids: Ints, actions: Ints, grades: Ints, available: Bools, last: Ints, alike: Floats
) -> int:
    pairs = 0
    for row in range(len(ids)):
        before = last[ids[row]]
        if before >= 0 and available[row if len(available) > 1 else 0, before]:
            pairs += 1
            alike[grades[row]] += before == actions[row]
        last[ids[row]] = actions[row]
    return pairs
