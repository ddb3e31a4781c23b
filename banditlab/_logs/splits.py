"""Rows to learn from, and others to be scored on."""

from typing import NamedTuple

import numpy as np

from banditlab._core.validate import Bools
from banditlab._logs.rows import LoggedRows, Rows


class Split(NamedTuple):
    learnt: Rows
    scored: Rows


def split_at(log: LoggedRows, share: float) -> Split:
    """The first rows, which are the earliest or else random ones; or a random share of users."""
    if log.users is None:
        return split_before(log, int(share * len(log)))
    return split_by(log.users < int(share * (log.users.max() + 1)))


def split_before(log: LoggedRows, first: int) -> Split:
    return Split(range(first), range(first, len(log)))


def split_by(is_learnt: Bools) -> Split:
    return Split(np.flatnonzero(is_learnt), np.flatnonzero(~is_learnt))
