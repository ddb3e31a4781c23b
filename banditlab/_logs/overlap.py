"""Whether what a policy has learnt tells it which arm was taken in the rows that score it."""

from typing import Any

import numpy as np
import pandas as pd

from banditlab._core.seeding import make_rng
from banditlab._core.validate import Floats, Ints
from banditlab._logs.log import Log
from banditlab._logs.reading.balance import REFUSED_ABOVE, Balance
from banditlab._logs.rows import LoggedRows, as_index
from banditlab._logs.splits import Split


def users_keep_arms(rows: LoggedRows, split: Split) -> bool:
    if rows.users is None:
        return False
    learnt, scored = map(as_index, split)
    return _tell_arms(
        np.r_[rows.users[learnt], rows.users[scored]],
        np.r_[rows.actions[learnt], rows.actions[scored]],
        rows.propensities[scored],
    )


def refuse_overlap(learnt: Log, scored: Log) -> None:
    """Of two logs with one encoding."""
    actions = np.r_[learnt._rows.actions, scored._rows.actions]

    def is_told_by(*ids: Any) -> bool:
        return _tell_arms(np.concatenate(ids), actions, scored._rows.propensities)

    contents = [
        (_contexts(log._rows), log._rows.actions, log._rows.rewards) for log in (learnt, scored)
    ]
    if all(map(np.array_equal, *contents)) or is_told_by(*(own[0] for own in contents)):
        raise ValueError(
            "train has rows of the log that is scored, or users who keep their arm in both; take "
            "them out of one"
        )
    labels = [
        log._user_labels[log._order.rows]
        for log in (learnt, scored)
        if log._user_labels is not None
    ]
    if len(labels) == 2 and is_told_by(*(own.astype(str) for own in labels)):
        raise ValueError("train has users who keep their arm in both logs; take them out of one")


def _contexts(rows: LoggedRows) -> Floats:
    """One number for each row's features."""
    rng, total = make_rng(0, "contexts"), np.zeros(len(rows))
    for part in (rows.contexts, rows.own.reshape(len(rows.own), -1)):
        total += np.einsum("np,p->n", part, rng.random(part.shape[1]))
    return total


def _tell_arms(ids: Any, actions: Ints, propensities: Floats) -> bool:
    """The rows that were learnt come first, and the scored ones have the propensities."""
    codes, first = pd.factorize(ids)[0], len(ids) - len(propensities)
    learnt, scored = (np.unique(part, return_index=True)[1] for part in np.split(codes, [first]))
    rows, offered = np.r_[learnt, first + scored], np.ones((1, actions.max() + 1), np.bool_)
    balance = Balance(actions[rows], np.r_[np.ones(len(learnt)), propensities[scored]], offered)
    return balance.of_repeats(codes[rows]).evidence > REFUSED_ABOVE
