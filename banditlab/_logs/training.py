"""`train=`, and each policy's probabilities in the rows that may score it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from banditlab._compiler.instances import is_started
from banditlab._core.component import is_recipe
from banditlab._core.problem import encoding_of, with_facts
from banditlab._core.seeding import make_rng
from banditlab._core.validate import Bools, Floats, Ints, brief, number
from banditlab._logs import frozen
from banditlab._logs.log import Log
from banditlab._logs.overlap import refuse_overlap, users_keep_arms
from banditlab._logs.policies import as_table, is_player
from banditlab._logs.reading.chances import ROUNDING
from banditlab._logs.rows import Rows, as_index, taken_from
from banditlab._logs.splits import Split, split_at, split_before, split_by
from banditlab._logs.undo import copy_of

Training = float | Bools | Log | None  # a mask is in the file's order
_TRAINING_SHARE = 0.5
_LIKE = "read this one with like= that log, so that their features mean the same"


class Chances(NamedTuple):
    rows: Rows
    table: Floats  # π(b|x) for each of those rows and each arm


def checked_training(log: Log, train: Any) -> Training:
    if isinstance(train, Log):
        if encoding_of(train.problem) != encoding_of(log.problem):
            raise ValueError(f"train is another log; {_LIKE}")
        if train.problem.dim != log.problem.dim:
            raise ValueError("train must be another log, with the same features")
        refuse_overlap(train, log)
        return train
    if train is None or not np.ndim(train):
        share = "train, a share of the rows,"
        return None if train is None else number(share, train, at_least=0, below=1)
    rows = np.asarray(train)
    if rows.dtype == np.bool_ and rows.ndim == 1:
        is_labelled = isinstance(train, pd.Series)
        places = (
            log._index.by_label(train.index) if is_labelled else log._index.by_position(len(rows))
        )
        if places is not None:
            return rows[places]
    elif rows.dtype.kind in "iu" and rows.ndim == 1 and not isinstance(train, pd.Index | pd.Series):
        mask = np.isin(np.arange(len(log._index.kept)), rows)
        if mask.sum() == len(rows):
            return mask[log._index.kept]
    raise ValueError(
        "train must be a share of the rows, another log, True or False for each row, or rows' "
        "numbers from 0, none of them twice"
    )


def chances_of(
    log: Log, policies: Mapping[str, Any], train: Training, seed: int
) -> Iterator[tuple[str, Chances]]:
    tables = {}
    for label, policy in policies.items():
        with _naming(label):
            if not is_player(policy):
                tables[label] = as_table(log, policy)
    mixture = make_rng(0, "ties").random(len(log.arm_names))
    keys = [np.einsum("nk,k->n", table, mixture) for table in tables.values() if len(table) > 1]
    order = log._order.settled_by([train, *keys] if isinstance(train, np.ndarray) else keys)
    fitted = [
        policy
        for label, policy in policies.items()
        if (len(tables[label]) > 1 if label in tables else not _is_agent(policy))
    ]
    stated = _stated_split(log, train, order, fitted)
    if stated and users_keep_arms(log._rows, stated):
        raise ValueError(
            "train has users who keep their arm in the rows that are scored; give it all of a "
            "user's rows, or none"
        )
    for label, policy in policies.items():
        with _naming(label):
            learns = _is_agent(policy) and frozen.learns(policy)
            split = stated or (
                _split_for_agents(log, _TRAINING_SHARE) if learns else split_before(log._rows, 0)
            )
            rows = split.scored
            users = np.arange(len(log)) if log._rows.users is None else log._rows.users
            if len(rows) < 2 or not np.ptp(users[as_index(rows)]):
                raise ValueError("fewer than two rows, or users, are left to score; lower train")
            if label in tables:
                table = taken_from(tables[label], order[as_index(rows)])
            else:
                table = _played(log, policy, split, train, seed)
            yield label, Chances(rows, _distributions(log, table, rows, order))


@contextmanager
def _naming(label: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{brief(label)} cannot be scored: {error}") from error


def _is_agent(policy: Any) -> bool:
    return is_player(policy) and is_recipe(policy) and not is_started(policy)


def _stated_split(log: Log, train: Training, order: Ints, fitted: list[Any]) -> Split | None:
    """`fitted` are the policies that the user may have fitted on what they take for those rows."""
    rows = log._rows
    if train is None:
        return None
    if isinstance(train, Log):
        return split_before(rows, 0)
    if isinstance(train, np.ndarray):
        return split_by(train[order])
    if not (fitted and train):
        return _split_for_agents(log, train)
    if (times := log._order.times) is not None:
        # Which rows of one time came first is not known, so none of those is scored.
        first = int(np.searchsorted(times, times[max(int(train * len(log)) - 1, 0)], side="right"))
        if order[:first].max() < first or not any(map(is_player, fitted)):
            return split_before(rows, first)
    raise ValueError(
        f"train={train:g} would not leave out the file's first rows, so a policy might be scored "
        "on rows that it was fitted on; give those rows, as in train=range(700), or leave out train"
    )


def _split_for_agents(log: Log, share: float) -> Split:
    """If users keep their arm as time goes on: some users' past, and the others' future."""
    rows, by_time = log._rows, split_before(log._rows, int(share * len(log)))
    if log._order.times is None:
        return split_at(rows, share)
    if not users_keep_arms(rows, by_time):
        return by_time
    learnt, scored = map(np.asarray, split_at(rows, share))
    return Split(learnt[learnt < len(by_time.learnt)], scored[scored >= len(by_time.learnt)])


def _played(log: Log, policy: Any, split: Split, train: Training, seed: int) -> Floats:
    rows, layout = log._rows, log._rows.new_layout()
    if not _is_agent(policy):
        _check_started(log, policy)
    elif isinstance(train, Log):
        every = range(len(train))
        policy, _ = frozen.trained(train._rows, every, copy_of(policy, {}), train.problem, seed)
    else:
        problem = with_facts(log.problem, horizon=len(log))
        policy, layout = frozen.trained(rows, split.learnt, copy_of(policy, {}), problem, seed)
    return frozen.frozen_chances(rows, split.scored, policy, layout)


def _check_started(log: Log, policy: Any) -> None:
    if frozen.encodings_of(policy) - {encoding_of(log.problem)}:
        raise ValueError(f"it was started for another log; {_LIKE}")
    if getattr(policy, "_dim", log._rows.dim) != log._rows.dim:
        raise ValueError(
            f"it was started for dim={policy._dim}, and the log's arms have length "
            f"{log._rows.dim}; start it with log.problem"
        )


def _distributions(log: Log, chances: Floats, rows: Rows, order: Ints) -> Floats:
    """Refuses rows that are none, and mends those that miss by rounding."""

    def refuse(faulty: Any, complaint: str) -> None:
        if faulty.any():
            in_rows = np.broadcast_to(faulty.reshape(len(faulty), -1).any(axis=1), len(rows))
            row = np.flatnonzero(log._index.kept)[order[as_index(rows)][in_rows].min()]
            raise ValueError(f"in row {row}, counted from 0, its probabilities {complaint}")

    totals = np.einsum("nk->n", chances)
    refuse(chances < -1e-12, "are not all 0 or more")
    refuse(np.abs(totals - 1) > ROUNDING, "do not add up to 1")
    if not (available := taken_from(log._rows.available, as_index(rows))).all():
        refuse((chances > 0) & ~available, "are not 0 for an unavailable arm")
    mended = chances if np.abs(totals - 1).max() < 1e-12 else chances / totals[:, None]
    return np.broadcast_to(mended, (len(rows), chances.shape[1]))
